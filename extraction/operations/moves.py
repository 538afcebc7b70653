"""The operation that takes in what another server has extracted from a memory that moves here."""

from typing import Any

from pydantic import Field

from core.schemas import Input, Output
from extraction.moved_rows import MovedCommitment, MovedCompletion, MovedDecision, MovedEntity, MovedFact, MovedRow
from extraction.moving import MoveWriter, Refused
from extraction.storing import begin_reading
from llm.jobs import Refusal
from memory import fact_subjects
from memory.keys import KeyBatch, make_fact_key
from memory.redaction import redact_strings
from policy.call import Call
from policy.operation import operation
from policy.resources import own_store

_FREE_TEXT_FIELDS = {"text", "reason", "dissent", "owner", "recipient", "aliases", "subject", "predicate"}
_MAX_ROWS = 1000
_ROWS_PER_BATCH = 10


class MovedRows(Input):
    completions: list[MovedCompletion] = Field(default_factory=list, max_length=_MAX_ROWS)
    decisions: list[MovedDecision] = Field(default_factory=list, max_length=_MAX_ROWS)
    commitments: list[MovedCommitment] = Field(default_factory=list, max_length=_MAX_ROWS)
    entities: list[MovedEntity] = Field(default_factory=list, max_length=_MAX_ROWS)
    facts: list[MovedFact] = Field(default_factory=list, max_length=_MAX_ROWS)
    tombstones: list[MovedRow] = Field(default_factory=list, max_length=_MAX_ROWS)


class MoveResult(Output):
    ids: dict[str, str] = Field(description="The id here of each row that was not refused, by its id in the export.")
    stored: int = Field(description="How many of those were not known from an earlier call.")
    refused: list[Refusal]


@operation("moves.add_items", MovedRows, "memory.move", own_store, writes=True)
def add_moved_items(call: Call, args: MovedRows) -> MoveResult:
    """Add an export's decisions, commitments, completions, entities and facts, with their extractors and your reviews.

    Every quote is checked against its event. A tombstone marks the quote of something that you forgot, so that it is
    not extracted again. A row that was added before changes nothing, even if it has since been forgotten.
    """
    places = []
    sent_rows = []
    for list_name, listed_rows in args:
        places += [f"{list_name}.{number}" for number in range(len(listed_rows))]
        sent_rows += listed_rows
    rows = _redact(call, sent_rows)

    db = call.transaction()
    new_ids: dict[str, str] = {}
    refusals: list[Refusal] = []
    stored_count = 0
    with begin_reading(call, db, event_ids=[]):
        with db.unlocked(when=len(rows) > _ROWS_PER_BATCH):
            key_batch = KeyBatch(db, call.store.id, map(_list_keys, rows))
            writer = MoveWriter(call, rows, earlier_ids={key_batch.find_id(_list_keys(row)) or "" for row in rows})
        for batch in db.in_steps(zip(places, rows, strict=True), _ROWS_PER_BATCH):
            with db.in_one_step():
                result = _add_rows(writer, key_batch, batch)
                key_batch.save(db)
            new_ids |= result.ids
            refusals += result.refused
            stored_count += result.stored
    fact_subjects.join_subjects(db, call.store.id)
    return MoveResult(ids=new_ids, stored=stored_count, refused=refusals)


def _add_rows(writer: MoveWriter, key_batch: KeyBatch, placed_rows: list[tuple[str, MovedRow]]) -> MoveResult:
    """Store those of the rows whose keys are new. Each row comes with its place in the request."""
    new_ids = {}
    stored_count = 0
    refusals = []
    for place, row in placed_rows:
        row_id = key_batch.find_id(_list_keys(row))
        if row_id is None:
            try:
                row_id = key_batch.claim(_list_keys(row), writer.add(row))
            except Refused as refusal:
                refusals.append(Refusal(item=place, reason=str(refusal)))
                continue
            stored_count += 1
        new_ids[row.id] = row_id
    return MoveResult(ids=new_ids, stored=stored_count, refused=refusals)


def _list_keys(row: MovedRow) -> list[str]:
    """Return the key under which a moved row is known. A fact's is the one that facts.import would give it."""
    key = f"moved:{row.id}"
    return [make_fact_key(key) if isinstance(row, MovedFact) else f"\0item {key}"]


def _redact(call: Call, rows: list[MovedRow]) -> list[MovedRow]:
    """Return the rows without secrets in their words. A fact's value is screened as a field named for its predicate."""
    documents: list[Any] = []
    for row in rows:
        value_field = {row.predicate: row.value} if isinstance(row, MovedFact) else {}
        documents.append([row.model_dump(include=_FREE_TEXT_FIELDS), value_field])
    redacted_rows = []
    for row, (fields, value_field) in zip(rows, redact_strings(call.runtime.screener, documents), strict=True):
        if value_field:
            [fields["value"]] = value_field.values()
        redacted_rows.append(row.model_copy(update=fields))
    return redacted_rows
