"""Reads a model's result into findings one by one, so that a malformed item costs no other."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic import ValidationError
from pydantic_core import from_json

from core.text import excerpt
from extraction import results
from extraction.results import MAX_ITEMS_PER_LIST, MAX_QUOTES_PER_ITEM, Finding, Findings
from llm.jobs import Refusal

_MODELS_BY_LIST: dict[str, type[Finding]] = {
    "decisions": results.FoundDecision,
    "commitments": results.FoundCommitment,
    "completions": results.FoundCompletion,
    "facts": results.FoundFact,
    "entities": results.FoundEntity,
    "relations": results.FoundRelation,
}
_MAX_LIST_NAME_CHARS = 40
_MAX_UNKNOWN_LISTS_NAMED = 10


class PlacedFinding(NamedTuple):
    """A finding, with its place in the result."""

    place: str
    finding: Finding


def list_findings(findings: Findings) -> list[PlacedFinding]:
    """Return the findings of all the lists."""
    placed = []
    for list_name in _MODELS_BY_LIST:
        for number, finding in enumerate(getattr(findings, list_name)):
            placed.append(PlacedFinding(f"{list_name}.{number}", finding))
    return placed


def parse_result(result: Mapping[str, Any]) -> tuple[list[PlacedFinding], list[Refusal]]:
    """Return the well-formed items of a result, and a refusal for each of the others."""
    unknown_names = [name for name in result if name not in _MODELS_BY_LIST and result[name]]
    refusals = []
    for name in unknown_names[:_MAX_UNKNOWN_LISTS_NAMED]:
        reason = f"There is no such list. Use {', '.join(_MODELS_BY_LIST)}."
        refusals.append(Refusal(item=excerpt(name, _MAX_LIST_NAME_CHARS), reason=reason))

    placed = []
    for list_name, model in _MODELS_BY_LIST.items():
        items = decode_json_text(result.get(list_name)) or []
        if not isinstance(items, list) or len(items) > MAX_ITEMS_PER_LIST:
            refusals.append(
                Refusal(item=list_name, reason=f"This must be a list of at most {MAX_ITEMS_PER_LIST} items.")
            )
            continue
        for number, item in enumerate(items):
            place = f"{list_name}.{number}"
            try:
                placed.append(PlacedFinding(place, model.model_validate(_tidy_item(item))))
            except ValidationError as error:
                refusals.append(Refusal(item=place, reason=_describe_error(error)))
    return placed, refusals


def decode_json_text(value: object) -> object:
    """Return the value that a string holds as JSON, as models often send nested values, or else the value itself."""
    if not isinstance(value, str):
        return value
    try:
        return from_json(value, allow_inf_nan=False)
    except ValueError:
        return value


def _tidy_item(item: object) -> object:
    """Return an item without its empty fields, its surplus quotes, and any line breaks or control characters."""
    if not isinstance(item, dict):
        return item
    fields: dict[str, object] = {}
    for name, value in item.items():
        if isinstance(value, str):
            value = excerpt(value, len(value))
        elif isinstance(value, list):
            value = [
                excerpt(each, len(each)) if isinstance(each, str) else each for each in value[:MAX_QUOTES_PER_ITEM]
            ]
        if value not in (None, ""):
            fields[name] = value
    return fields


def _describe_error(error: ValidationError) -> str:
    """Return a sentence that names an item's first malformed field."""
    first_error = error.errors()[0]
    field = ".".join(map(str, first_error["loc"])) or "item"
    return f"{field}: {first_error['msg']}."
