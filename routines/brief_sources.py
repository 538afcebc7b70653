"""Links each part of a brief to its sources, and takes a part out when it loses one.

A part is a line, a heading, or the model's whole summary. A line or a heading is stored with the `id` that its links
have. A personal page's privacy concerns a whole brief, so those pages are also linked to the brief itself.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from sqlalchemy import ColumnElement
from sqlmodel import select

from core.database import TenantSession
from memory import provenance
from memory.provenance import BRIEF, Link
from recall.citations import CitedText, Source
from routines.models import Brief
from routines.sections import Line, Section, list_heading_sources, merge_lines
from routines.source_tracing import PAGE, SourceTracer, load_privacy

LOST_HEADING = "Untitled"


@dataclass
class BriefContent:
    """What a run has written so far.

    Attributes:
        material: The lines that the model was given. Each statement of the summary draws on all of them.
    """

    sections: list[Section] = field(default_factory=list)
    summary: list[CitedText] = field(default_factory=list)
    material: list[CitedText] = field(default_factory=list)


def fill_brief(
    db: TenantSession, brief: Brief, content: BriefContent, reworded_ids: Collection[str], *, may_be_private: bool
) -> dict[str, list[Link]]:
    """Put a run's content into its brief, and return the links to store, by the id of each part.

    A part is left out if it has lost a source during the run, or has become private and `may_be_private` is false.
    """
    parts = _number_parts(brief, content)
    tracer = SourceTracer(db, brief.owner_id, parts.values())
    links_by_part: dict[str, list[Link]] = {brief.id: []}
    lost_ids = set()
    traces = {}
    for part_id, part in parts.items():
        trace = tracer.trace(part)
        is_reworded = any(link.source_id in reworded_ids for link in trace.links)
        if trace.is_lost or is_reworded or (trace.is_private and not may_be_private):
            lost_ids.add(part_id)
            continue
        # A page that has just been deleted may have been private.
        brief.private = brief.private or trace.is_private or (trace.lacks_page and may_be_private)
        traces[part_id] = trace
        links_by_part[part_id] = [link for link in trace.links if link.source_kind != PAGE]
        links_by_part[brief.id] += [link for link in trace.links if link.source_kind == PAGE]

    _drop_parts(brief, lost_ids)
    for part_id, stored_part in _list_stored_parts(brief):
        trace = traces[part_id]
        stored_part["private"] = trace.is_private or trace.lacks_page
        stored_part["pages"] = [link.source_id for link in trace.links if link.source_kind == PAGE]
    return {part_id: links_by_part[part_id] for part_id in _list_part_ids(brief) if links_by_part.get(part_id)}


def copy_shared_parts(db: TenantSession, brief: Brief) -> Brief:
    """Return an unsaved copy of a brief without the parts that drew on anything that was private then, or is now."""
    stored_parts = _list_stored_parts(brief)
    links_by_part = provenance.load_links(db, [part_id for part_id, _ in stored_parts])
    for part_id, stored_part in stored_parts:
        links_by_part[part_id] += [Link(PAGE, path) for path in stored_part.get("pages", ())]
    privacy = load_privacy(db, brief.owner_id, chain.from_iterable(links_by_part.values()))

    private_ids = set()
    for part_id, stored_part in stored_parts:
        # An earlier release did not record each part's privacy, and a source that is gone may have been private.
        was_private = stored_part.get("private", brief.private)
        if was_private or any(privacy.get(link, True) for link in links_by_part[part_id]):
            private_ids.add(part_id)
    shared = Brief(**brief.model_dump())
    _drop_parts(shared, private_ids)
    return shared


def save_brief(db: TenantSession, brief: Brief, links_by_part: dict[str, list[Link]]) -> None:
    """Store a brief with the links of its parts."""
    db.add(brief)
    for part_id, links in links_by_part.items():
        provenance.replace_links(db, brief.owner_id, BRIEF, part_id, links)


def has_private_source(db: TenantSession, brief: Brief) -> bool:
    """Return whether any part of a stored brief is linked to something that is private now."""
    links: set[Link] = set()
    for part_links in provenance.load_links(db, _list_part_ids(brief)).values():
        links.update(part_links)
    return any(load_privacy(db, brief.owner_id, links).values())


def remove_parts(db: TenantSession, brief: Brief, part_ids: Collection[str]) -> None:
    """Take parts out of a stored brief, and delete the brief if no line is left, or if it is named as a whole."""
    all_ids = _list_part_ids(brief)
    _drop_parts(brief, part_ids)
    if brief.id in part_ids or not brief.sections:
        provenance.remove_links(db, all_ids)
        db.delete(brief)
    else:
        provenance.remove_links(db, set(all_ids).difference(_list_part_ids(brief)))


def delete_briefs(db: TenantSession, *conditions: ColumnElement[bool]) -> None:
    """Delete the briefs that meet the conditions, with their links."""
    for brief in db.exec(select(Brief).where(*conditions)).all():
        remove_parts(db, brief, [brief.id])
    db.flush()


def _number_parts(brief: Brief, content: BriefContent) -> dict[str, Line]:
    """Set a brief's sections and summary, with an id on each part, and return what each part draws on by that id."""
    parts: dict[str, Line] = {}

    def add_part(lines: Sequence[CitedText] = (), sources: Sequence[Source] = ()) -> str:
        """Add a part that draws on these lines and sources, and return its id."""
        part_id = provenance.make_part_id(brief.id, str(len(parts)))
        parts[part_id] = merge_lines("", lines, sources)
        return part_id

    for section in content.sections:
        stored_lines = []
        for line in section.lines:
            stored_lines.append(line.model_dump() | {"id": add_part([line])})
            if isinstance(line, Line) and line.reports_finished:
                stored_lines[-1]["reports_finished"] = True
        heading_id = add_part(sources=list_heading_sources(section))
        brief.sections.append({"id": heading_id, "heading": section.heading, "lines": stored_lines})
    brief.summary = [statement.model_dump() for statement in content.summary]
    if brief.inputs:
        parts[_get_summary_id(brief)] = merge_lines("", content.material)
    return parts


def _drop_parts(brief: Brief, part_ids: Collection[str]) -> None:
    """Remove parts from a brief. A section outlives its heading, but not its last line."""
    kept_sections: list[dict[str, Any]] = []
    for section in brief.sections:
        kept_lines = [line for line in section["lines"] if line.get("id") not in part_ids]
        if not kept_lines:
            continue
        if section.get("id") in part_ids:
            kept_sections.append({"heading": LOST_HEADING, "lines": kept_lines})
        else:
            kept_sections.append(section | {"lines": kept_lines})
    brief.sections = kept_sections
    if _get_summary_id(brief) in part_ids:
        brief.summary = []
        brief.inputs = None


def _list_stored_parts(brief: Brief) -> list[tuple[str, dict[str, Any]]]:
    """Return each heading, line and statement of the summary, with the id of the part that it belongs to."""
    stored_parts = [(_get_summary_id(brief), statement) for statement in brief.summary]
    for section in brief.sections:
        stored_parts += [(part["id"], part) for part in (section, *section["lines"]) if "id" in part]
    return stored_parts


def _list_part_ids(brief: Brief) -> list[str]:
    """Return the id of a brief, and of each part that it has."""
    part_ids = [brief.id]
    if brief.inputs:
        part_ids.append(_get_summary_id(brief))
    for section in brief.sections:
        part_ids += [part["id"] for part in (section, *section["lines"]) if "id" in part]
    return part_ids


def _get_summary_id(brief: Brief) -> str:
    """Return the id of the part that is a brief's summary."""
    return provenance.make_part_id(brief.id, "summary")
