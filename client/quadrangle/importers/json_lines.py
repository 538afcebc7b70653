"""JSON Lines of events, facts, and a graph's nodes and edges, in any mix. Nodes and edges are stored as facts."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from quadrangle.events import digest, events_of, is_marked_private
from quadrangle.importers.records import Bad, Item, Job, Note, Record, events, json_objects, lines_of

Line = dict[str, Any]

_EVENT = ("text", "at", "source", "type", "actor", "session", "key", "private", "data")
_FACT = (
    "subject",
    "predicate",
    "value",
    "evidence",
    "confidence",
    "valid_from",
    "valid_until",
    "many",
    "private",
    "key",
)
# What other programs call a field.
_ALSO = {"text": ("memory", "content"), "at": ("timestamp", "created_at", "date"), "value": ("object",)}
_NODE = ("id", "name", "label", "type", "kind", "entityType", "observations", "description", "private")
_MARKERS = ("node", "entity", "edge", "relation", "fact")


def read(path: Path, job: Job) -> Iterator[Record]:
    if next(filter(str.strip, lines_of(path, job)), "").strip("\ufeff \n") in ("{", "["):
        raise ValueError("It is one JSON document, and not JSON Lines. For a list, `jq -c '.[]'` converts it.")
    node_names = cache(lambda: _node_names(path, job))
    for found in json_objects(path, lines_of(path, job), job):
        if isinstance(found, Bad):
            yield found
            continue
        try:
            yield from _records(*found, job, node_names)
        except ValueError as error:
            yield Bad(found[0], str(error))


def _records(place: str, line: Line, job: Job, node_names: Callable[[], dict[str, str]]) -> Iterator[Record]:
    key = f"jsonl:{digest(json.dumps(line, sort_keys=True))}"
    if isinstance(line.get("row"), dict) and "table" in line:
        if line["table"] not in ("events", "facts") or line["row"].get("disputes"):
            yield Note("Rows of an export left out, as they are neither events nor settled facts")
            return
        line = {name: value for name, value in line["row"].items() if name in (*_EVENT, *_FACT) and value is not None}
    for name, others in _ALSO.items():
        if line.get(name) is None and (other := next((other for other in others if other in line), None)):
            line[name] = line.pop(other)
    private = line.get("private") or job.is_private(False)
    if "text" in line:
        yield from _event(place, {**line, "private": private}, key, job)
    elif "subject" in line:
        yield _fact(place, {"key": key, **line, "private": private}, job)
    elif ends := _ends(line):
        source, target = (node_names().get(end, end) for end in ends)
        predicate = (
            _first(line, "relationType", "relationship", "relation", "predicate", "label", "type", "kind")
            or "related to"
        )
        edge = {"subject": source, "predicate": predicate, "value": target, "many": True}
        period: Line = {name: line[name] for name in ("at", "valid_from", "valid_until", "confidence") if name in line}
        yield _fact(place, {**edge, **period, "key": key, "private": private}, job)
    elif node := _node_name(line):
        yield from _node(place, node, {**line, "private": private}, job)
    else:
        raise ValueError("It needs `text` (an event), `subject` (a fact), `name` (a node) or `source` and `target`.")


def _event(place: str, line: Line, key: str, job: Job) -> Iterator[Record]:
    if not (isinstance(line["text"], str) and line["text"].strip()):
        raise ValueError("text: must be text, and not blank.")
    if not isinstance(line["private"], bool) or not isinstance(line.get("data") or {}, dict):
        raise ValueError("`private` must be true or false, and `data` an object.")
    fields: Line = {"source": "jsonl"} | {name: value for name, value in line.items() if name in _EVENT}
    if others := {name: value for name, value in line.items() if name not in _EVENT}:
        fields["data"] = others | (line.get("data") or {})
        yield Note("Events with unknown fields, which are kept in their `data`")
    fields |= _times(fields, job, "at")
    yield from events(place, events_of(fields.pop("text"), [str(fields.pop("key", None) or key)], **fields))


def _fact(place: str, line: Line, job: Job) -> Item:
    fields = {name: value for name, value in line.items() if name in _FACT and value is not None}
    if isinstance(fields.get("value"), int | float):
        fields["value"] = json.dumps(fields["value"])
    fields.setdefault("valid_from", line.get("at"))
    return Item(place, "facts", fields | _times(fields, job, "valid_from", "valid_until"))


def _node(place: str, name: str, line: Line, job: Job) -> Iterator[Record]:
    kind, observed = _first(line, "entityType", "kind", "type") or "topic", line.get("observations") or []
    if not isinstance(observed, list):
        raise ValueError("observations: must be a list.")
    stated = {"subject": name, "predicate": "is a", "value": kind, "key": f"jsonl:{digest(name, kind)}"}
    yield _fact(place, {**stated, "private": line["private"] or is_marked_private(name)}, job)
    others = [f"{field}: {value}" for field, value in line.items() if field not in _NODE and value is not None]
    for said in filter(None, [*observed, line.get("description"), ", ".join(others)]):
        yield from _event(
            place, {"text": f"{name}: {said}", "private": line["private"]}, f"jsonl:{digest(name, said)}", job
        )


def _node_names(path: Path, job: Job) -> dict[str, str]:
    """By id, from a pass of its own, since an edge may come before its nodes."""
    lines = (found[1] for found in json_objects(path, lines_of(path, job), job) if not isinstance(found, Bad))
    nodes = (line for line in lines if "id" in line and not _ends(line))
    return {str(line["id"]): name for line in nodes if (name := _first(line, "name", "label"))}


def _node_name(line: Line) -> str | None:
    """An id or a label alone is in lines of every sort, so then the line must say that it is a node."""
    declared = line.get("type") in ("node", "entity") or "kind" in line or "entityType" in line
    plain = line.keys() <= {"id", "label", "type"}
    return _first(line, "name", *(("label", "id") if plain or (declared and "properties" not in line) else ()))


def _ends(line: Line) -> tuple[str, str] | None:
    source, target = _first(line, "from", "source"), _first(line, "to", "target", "destination")
    return (source, target) if source and target else None


def _first(line: Line, *names: str) -> str | None:
    """A `type` or `kind` that only says what sort of line this is does not count."""
    given = ((name, str(line[name])) for name in names if isinstance(line.get(name), str | int))
    return next((text for name, text in given if text and not (name in ("type", "kind") and text in _MARKERS)), None)


def _times(fields: Line, job: Job, *names: str) -> Line:
    """A time without an offset is local. The server says what is wrong with one that cannot be read."""
    times = {}
    for name in names:
        with suppress(KeyError, TypeError, ValueError, OverflowError):
            times[name] = job.aware(datetime.fromisoformat(fields[name])).isoformat()
    return times
