"""Sends an export's events, and all that rests on them, to the server that the memory moves to."""

import base64
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from quadrangle import api
from quadrangle.client import Client
from quadrangle.full_export import get_attachment_path

Row = dict[str, Any]
Tables = dict[str, list[Row]]

_MAX_BATCH_ROWS = 100
# A batch of items grows past its usual size to keep together those that quote one event.
_MAX_ITEM_BATCH_ROWS = 1000
_MAX_BATCH_IDS = 1000
_MAX_LINKS = 1000
_EVENT_FIELDS = ("text", "at", "source", "type", "actor", "session", "private", "agent")
# A commitment names the completion that closed it, so completions go first.
_ITEM_TYPES = {
    "completions": api.MovedCompletion,
    "decisions": api.MovedDecision,
    "commitments": api.MovedCommitment,
    "entities": api.MovedEntity,
}
_TOMBSTONE = "tombstone"


class MemoryMover:
    """Moves the events, facts and extracted items of one export.

    Attributes:
        new_ids: The id on the server of each row that has arrived, by its id in the export.
        counts: How many rows of each table have arrived.
        refusals: How often the server gave each reason for refusing a row.
    """

    def __init__(self, client: Client, folder: Path, tables: Tables) -> None:
        self._client = client
        self._folder = folder
        self._tables = tables
        self._texts = {event["id"]: event["text"] for event in tables["events"]}
        self._links = _group_links(tables)
        self.new_ids: dict[str, str] = {}
        self.counts = Counter[str]()
        self.refusals = Counter[str]()

    def move(self) -> None:
        """Send everything. The server reads the events only at the end, once it has what was read before."""
        self._move_events()
        self._keep_events_private()
        self._move_facts()
        for table, row_type in _ITEM_TYPES.items():
            self._move_quoting_rows(table, self._tables[table], row_type)
        tombstones = [{"id": row["derived_id"]} for row in self._tables["provenance"] if _is_tombstone(row)]
        self._move_quoting_rows("tombstones", tombstones, api.MovedRow)
        self._move_guidance()
        self._move_keys()
        self._release_events()

    def _move_events(self) -> None:
        """Send the events in order, with their attachments."""
        for batch in _split_events(sorted(self._tables["events"], key=itemgetter("position"))):
            events = [self._build_event(row) for row in batch]
            if batch[0]["attachment"]:
                new_ids = [self._add_attachment(batch[0], events[0])]
            else:
                new_ids = self._client.call_with_retry("moves.add_events", events=events)["ids"]
            self.new_ids.update(zip((row["id"] for row in batch), new_ids, strict=True))
            self.counts["events"] += len(batch)

    def _keep_events_private(self) -> None:
        """Mark again the events that were made private by themselves, so that sharing their session leaves them."""
        ids = [self.new_ids[row["id"]] for row in self._tables["events"] if row.get("privacy_choice") == "private"]
        for start in range(0, len(ids), _MAX_BATCH_ROWS):
            self._client.call_with_retry("memory.make_private", ids=ids[start : start + _MAX_BATCH_ROWS])

    def _build_event(self, row: Row) -> Row:
        """Build the event for an exported row, replacing the ids of the events that it cites with their new ids."""
        data = dict(row["data"] or {})
        if isinstance(data.get("quotes"), list):
            data["quotes"] = [self.new_ids.get(str(old_id), old_id) for old_id in data["quotes"]]
        if "closes" in data:
            data["closes"] = self.new_ids.get(str(data["closes"]), data["closes"])
        event = {**pick(row, *_EVENT_FIELDS), "key": row["key"] or f"moved:{row['id']}", "data": data or None}
        return event | {"keep_shared": row.get("privacy_choice") == "shared", "corrected_at": row.get("corrected_at")}

    def _add_attachment(self, row: Row, event: Row) -> str:
        """Send an attachment, and return its event's id. An agent's is sent with a brief token of that agent's name."""
        content = base64.b64encode(get_attachment_path(self._folder, row).read_bytes()).decode()
        fields = {"name": row["text"], "content": content, **pick(event, "at", "source", "key", "private")}
        if row["agent"] is None:
            return str(self._client.call_with_retry("attachments.add", **fields)["id"])
        zone = self._client.call_with_retry("me.get")["zone"]
        token = self._client.call_with_retry("tokens.create", name=row["agent"], kind="agent", zone=zone, private=True)
        try:
            with Client(self._client.url, token["token"]) as agent:
                return str(agent.call_with_retry("attachments.add", **fields)["id"])
        finally:
            self._client.call_with_retry("tokens.revoke", id=token["id"])

    def _move_facts(self) -> None:
        """Send the asserted facts that were ever valid, and then the extracted facts.

        In the other order, an asserted fact could be taken for a confirmation of an extracted one.
        """
        asserted = []
        extracted = []
        for row in sorted(self._tables["facts"], key=itemgetter("position")):
            # The first release had no extractors, and no spelling keys.
            is_about_me = row.get("spelling_key", row["subject_key"]) == "me"
            fact = {"extractor": None, "extractor_version": None, **row, "about_me": is_about_me}
            if fact["extractor"] is None and fact["valid_until"] != fact["valid_from"]:
                asserted.append(fact)
            elif fact["extractor"] is not None and self._links[fact["id"]]:
                extracted.append(fact)
        for batch in _split([*asserted, *extracted], _MAX_BATCH_ROWS):
            self._send("facts", batch, api.MovedFact)

    def _move_quoting_rows(self, table: str, rows: list[Row], row_type: type) -> None:
        """Send items or tombstones. Those that quote one event go together, so that none is taken for another's rival.

        An item without links was withdrawn while the export was written.
        """
        linked_rows = [row for row in rows if self._links[row["id"]]]
        batch: list[Row] = []
        for _, siblings in groupby(sorted(linked_rows, key=self._get_first_source), self._get_first_source):
            batch.extend(siblings)
            if len(batch) >= _MAX_BATCH_ROWS:
                self._send(table, batch, row_type)
                batch = []
        self._send(table, batch, row_type)

    def _get_first_source(self, row: Row) -> str:
        """Return the export's id of the event that a row quotes first."""
        return str(self._links[row["id"]][0]["source_id"])

    def _send(self, table: str, rows: Sequence[Row], row_type: type) -> None:
        """Send rows of one table, with the fields of their type, and note what became of them."""
        for batch in _split(rows, _MAX_ITEM_BATCH_ROWS):
            moved_rows = [pick(self._relink(row), *row_type.__annotations__) for row in batch]
            reply = self._client.call_with_retry("moves.add_items", **{table: moved_rows})
            self.new_ids.update(reply["ids"])
            self.counts[table] += len(reply["ids"])
            self.refusals.update(refusal["reason"] for refusal in reply["refused"])

    def _relink(self, row: Row) -> Row:
        """Return a row with its evidence, and with the new ids of the rows that it names."""
        evidence = []
        for link in self._links[row["id"]][:_MAX_LINKS]:
            event_id = link["source_id"]
            entry = {"event": self.new_ids.get(event_id, event_id)}
            quote = self._texts.get(event_id, "")[link.get("quote_start") : link.get("quote_end")]
            if quote and link.get("quote_hash"):
                entry.update(pick(link, "quote_start", "quote_hash"), quote=quote)
            evidence.append(entry)
        references = {name: self.new_ids.get(row.get(name) or "") for name in ("closed_by", "closes")}
        return {**row, **references, "evidence": evidence}

    def _move_guidance(self) -> None:
        """Send the learned guidance, oldest first. A line's key has the id of its prompt between colons."""
        for batch in _split(sorted(self._tables["guidance_lines"], key=itemgetter("at", "key")), _MAX_BATCH_ROWS):
            lines = []
            for row in batch:
                key = ":".join(self.new_ids.get(part, part) for part in row["key"].split(":"))
                evidence = [link["event"] for link in self._relink(row)["evidence"]]
                lines.append({**pick(row, "text", "private"), "key": key, "evidence": evidence})
            self._client.call_with_retry("moves.add_guidance", lines=lines)

    def _move_keys(self) -> None:
        """Send the hashes of all keys, including those of what was forgotten."""
        rows = self._tables["event_keys"]
        salts = sorted({row["store_id"] for row in rows} | {row["salt"] for row in self._tables["key_salts"]})
        for batch in _split(rows, _MAX_BATCH_IDS):
            keys = [{"hash": row["hash"], "id": self.new_ids.get(row["event_id"])} for row in batch]
            self._client.call_with_retry("moves.add_keys", salts=salts, keys=keys)

    def _release_events(self) -> None:
        """Tell the server what has yet to read each event. In an export of the first release, nothing has read any."""
        entries = {row["event_id"]: row for row in self._tables["unread_events"]}
        was_read = bool(entries or self._tables["provenance"])
        for batch in _split(self._tables["events"], _MAX_BATCH_IDS):
            events = []
            for row in batch:
                entry = entries.get(row["id"])
                progress: Row = {"reader": None if was_read and entry is None else "built-in"}
                if entry and entry["reader"] == "model":
                    progress = pick(entry, "reader", "offset")
                events.append({"id": self.new_ids[row["id"]], **progress})
            self._client.call_with_retry("moves.release_events", events=events)


def pick(row: Row, *names: str) -> Row:
    """Return the named fields of a row."""
    return {name: row[name] for name in names}


def _is_tombstone(link: Row) -> bool:
    """Return whether a row of `provenance` marks the words of something that was forgotten."""
    return bool(link["derived_kind"] == _TOMBSTONE)


def _group_links(tables: Tables) -> defaultdict[str, list[Row]]:
    """Return the links to events by the id of what rests on them, the best first. The first release had `evidence`."""
    links_by_id = defaultdict[str, list[Row]](list)
    for link in sorted(tables["provenance"], key=itemgetter("rank")):
        if link["source_kind"] == "event":
            links_by_id[link["derived_id"]].append(link)
    for evidence in tables["evidence"]:
        links_by_id[evidence["fact_id"]].append({"source_id": evidence["event_id"]})
    return links_by_id


def _split(rows: Sequence[Row], size: int) -> Iterator[Sequence[Row]]:
    """Yield the rows in order, in batches of a size."""
    for start in range(0, len(rows), size):
        yield rows[start : start + size]


def _split_events(rows: Sequence[Row]) -> Iterator[list[Row]]:
    """Yield event rows in order, in batches.

    An attachment is sent alone. A row that cites other events starts a batch, so that their new ids are known.
    """
    batch: list[Row] = []
    for row in rows:
        data = row["data"] or {}
        starts_batch = row["attachment"] or "quotes" in data or "closes" in data
        if batch and (starts_batch or batch[0]["attachment"] or len(batch) == _MAX_BATCH_ROWS):
            yield batch
            batch = []
        batch.append(row)
    if batch:
        yield batch
