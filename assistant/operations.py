"""Context for a prompt, and the reasons for a decision."""

from datetime import datetime
from typing import cast

from pydantic import Field

from assistant import decisions
from assistant.packet import Packet, Piece, key_of
from assistant.pieces import Pieces
from core import limits
from core.database import TenantSession
from core.shapes import Input, Line, Output
from policy.call import Call
from policy.operation import operation
from policy.resources import own_account
from recall import receipts
from recall.models import Receipt
from recall.reach import Reach
from recall.search import Hit, search

_PROMPT_READ, _TRIGGERED, _REMEMBERED = 2000, 12, 400


class Ask(Input):
    prompt: str | None = Field(None, description="What the person just asked. It calls up pages, facts and events.")
    budget: int = Field(8000, ge=0, le=200_000, description="The most characters of `text`.")
    project: Line | None = Field(None, description="Add where this project's work stands, to resume it.")
    cursor: str | None = Field(None, max_length=100, description="From an earlier reply: get only what has changed.")


class Included(Output):
    section: str
    origin: str = Field(description="`profile`, `event`, `fact` or `page`.")
    id: str | None
    vault: str
    path: str | None
    at: datetime | None


class Context(Output):
    text: str
    items: list[Included]
    brief_length: int = Field(description="So many characters of `text` are the same for every prompt, for caching.")
    complete: bool = Field(description="False if `text` has only what changed. True replaces all that came before.")
    withheld: list[str]
    cursor: str = Field(description="Also the id of this packet's receipt.")


class Choice(Input):
    topic: Line = Field(description="What was chosen, such as `PostgreSQL`.")
    limit: int = Field(5, ge=1, le=20)


class Explained(Output):
    decision: Hit
    discussion: list[Hit] = Field(description="The turns just before and after it.")


class Explanations(Output):
    items: list[Explained]
    withheld: list[str]


def _earlier(db: TenantSession, call: Call, cursor: str | None) -> Receipt | None:
    receipt = db.get(Receipt, cursor) if cursor else None
    own = receipt and receipt.token_id == call.caller.token_id and receipt.operation == call.entry.operation
    return receipt if receipt and own and any("version" in line for line in receipt.lines) else None


def _included(section: str, piece: Piece, reach: Reach) -> Included:
    id_, path = (piece.source if piece.origin in origins else None for origins in (("event", "fact"), ("page",)))
    vault = reach.vaults.get(piece.store_id, "me")
    return Included(section=section, origin=piece.origin, id=id_, vault=vault, path=path, at=piece.at)


@operation("context.get", "organization.use", own_account, agents=True)
def get_context(call: Call, args: Ask) -> Context:
    """What to know before you answer: a stable brief on the person, what is current for them, and the pages, facts
    and events that the prompt calls up. Use recall.search for more."""
    limits.PAGE.check(len((args.prompt or "").encode()), "prompt")
    reach, prompt = Reach.of(call), (args.prompt or "").strip()
    # A long prompt is mostly pasted material, with the request at one end.
    query = prompt if len(prompt) <= _PROMPT_READ else f"{prompt[: _PROMPT_READ // 2]}\n{prompt[-_PROMPT_READ // 2 :]}"
    triggered = search(call, reach, query, _TRIGGERED).relevant if query else []
    with call.read() as db:
        pieces, earlier = Pieces(call, db, reach), _earlier(db, call, args.cursor)
        held = [cast(receipts.Line, line) for line in (earlier.lines if earlier else []) if "version" in line]
        packet = Packet(args.budget, {key_of(line): line["version"] for line in held}, pieces.objection)
        packet.add("Profile", "in the brief", pieces.profile(), until=0.25)
        packet.add("Long-term facts", "in the brief", pieces.lasting_facts(), until=0.25)
        packet.add("Patterns", "in the brief", pieces.patterns(), until=0.3)
        packet.add("Yesterday", "in the brief", pieces.day(1), until=0.36, each=200)
        packet.add("Today", "in the brief", pieces.day(0), until=0.45, each=200)
        brief_length = len(packet.text)
        packet.add("Right now", "current", [*pieces.temporary_facts(), *pieces.commitments()], until=0.6)
        if earlier:
            _add_changes(packet, pieces, held, earlier.at)
        if args.project:
            packet.add("The project so far", receipts.RESUMED, pieces.project(args.project), until=0.8 if query else 1)
        packet.add("Related to the prompt", receipts.MATCHED, map(pieces.of_passage, triggered), each=1000)
    carried: list[receipts.Line] = [
        {**line, "included": False, "why": "given earlier"} for line in held if key_of(line) not in packet.lines
    ]
    return Context(
        text=packet.text,
        items=[_included(section, piece, reach) for section, piece in packet.pieces],
        brief_length=brief_length,
        complete=earlier is None,
        withheld=reach.withheld,
        cursor=receipts.leave(call, reach, query or None, [*packet.lines.values(), *carried[:_REMEMBERED]]),
    )


def _add_changes(packet: Packet, pieces: Pieces, held: list[receipts.Line], since: datetime) -> None:
    given, why = {key_of(line) for line in held}, "changed since the cursor"
    packet.add("No longer true", why, pieces.ended(line["source"] for line in held), until=0.7)
    pages = pieces.pages(line["source"] for line in held if line["origin"] == "page")
    packet.add("Pages that changed", why, (piece for piece in pages if piece.key in given), until=0.75, each=1000)
    packet.add("Newly recorded", why, pieces.recorded_since(since), until=0.8, each=200)


@operation("decisions.why", "organization.use", own_account, agents=True)
def why(call: Call, args: Choice) -> Explanations:
    """Why something was chosen: the decisions about it, in your log and your teams' pages, and what was said."""
    reach = Reach.of(call)
    found = decisions.about(call, reach, args.topic, args.limit)
    quoted = [passage for decision, turns in found for passage in (decision, *turns)]
    receipts.leave(call, reach, args.topic, [receipts.line_for(passage, True, receipts.MATCHED) for passage in quoted])
    items = [
        Explained(decision=Hit.of(decision, reach), discussion=[Hit.of(turn, reach) for turn in turns])
        for decision, turns in found
    ]
    return Explanations(items=items, withheld=reach.withheld)
