"""The `forget` command."""

from typing import Any

import click

from quadrangle.api import MemoryForgetReply, NamedEntry
from quadrangle.cli.output import Command, confirm, print_notice, print_result
from quadrangle.cli.periods import since_option, until_option
from quadrangle.client import Client


@click.command(cls=Command)
@click.argument("id", required=False)
@click.option("--source", help="Every event from this source.")
@click.option("--session", help="Every event of this meeting or conversation.")
@since_option
@until_option
@click.option("--preview", is_flag=True, help="Only show what would be erased.")
@click.option("--yes", is_flag=True, help="Erase without asking.")
def forget(preview: bool, yes: bool, **selection: Any) -> None:
    """Erase an event, a fact, a decision or a commitment by its ID, or all that the options select, for good."""
    client = Client.from_environment()
    if preview or not yes:
        plan = client.memory.forget(**selection, preview=True)
        if preview:
            print_result(plan, _format_reply(plan, is_done=False))
            return
        print_notice(_format_reply(plan, is_done=False))
        if not confirm("Forget this for good?", default=False):
            print_notice("Nothing was forgotten.")
            return
    receipt = client.memory.forget(**selection)
    print_result(receipt, _format_reply(receipt, is_done=True))


def _format_reply(reply: MemoryForgetReply, *, is_done: bool) -> str:
    """Return a preview or a receipt as lines of text."""
    erased_counts = {
        "events": len(reply["events"]),
        "facts": len(reply["facts"]),
        "decisions": len(reply["decisions"]),
        "commitments": len(reply["commitments"]),
    }
    derived_counts = {
        "other decisions and commitments": len(reply["rewritten"]),
        "briefs": reply["briefs"],
        "drafts": reply["drafts"],
        "tasks": reply["tasks"],
        "lines of guidance": reply["guidance"],
    }
    lines = [f"{'Erased' if is_done else 'To be erased'}: {_format_counts(erased_counts) or 'nothing'}"]
    lines += _format_entries(reply["erased"])
    unnamed_count = sum(erased_counts.values()) - len(reply["erased"])
    if unnamed_count and not is_done:
        lines.append(f"  and {unnamed_count:,} more")
    if any(derived_counts.values()):
        lines.append(f"Changed or deleted with it: {_format_counts(derived_counts)}")
    if reply["restored"]:
        lines.append("Holds again:" if is_done else "Will hold again:")
        lines += _format_entries(reply["restored"])
    for page in reply["pages"]:
        lines.append(f"Seems to repeat it, and stays until you edit it: {page['vault']} {page['path']}")
    return "\n".join(lines)


def _format_counts(counts: dict[str, int]) -> str:
    """Return the counts that are not zero, such as "events (2), facts (1)"."""
    return ", ".join(f"{label} ({count:,})" for label, count in counts.items() if count)


def _format_entries(entries: list[NamedEntry]) -> list[str]:
    """Return an indented line for each entry."""
    return [f"  {entry['kind']}: {entry['text']}" for entry in entries]


COMMANDS = [forget]
