"""The commands that make stored events or meetings private, and share them again."""

from typing import Any

import click

from quadrangle.cli.output import Command, print_result
from quadrangle.client import Client

_ids_argument = click.argument("ids", nargs=-1, metavar="[ID]...")
_session_option = click.option("--session", help="A whole meeting or conversation, in place of events' ids.")
_series_option = click.option("--series", help="A calendar's series, as the import names it.")


@click.command("make-private", cls=Command)
@_ids_argument
@_session_option
@_series_option
def make_private(ids: tuple[str, ...], session: str | None, series: str | None) -> None:
    """Hide events, or a meeting, from agents without private access."""
    reply = Client.from_environment().memory.make_private(**_build_selection(ids, session, series))
    print_result(reply, f"Events made private: {reply['changed']:,}.")


@click.command(cls=Command)
@_ids_argument
@_session_option
@_series_option
def share(ids: tuple[str, ...], session: str | None, series: str | None) -> None:
    """Let all your own agents read private events, or a private meeting. No colleague gets them."""
    reply = Client.from_environment().memory.share(**_build_selection(ids, session, series))
    message = f"Events shared with your agents: {reply['changed']:,}."
    if reply["still_private"]:
        message += (
            f" Still private: {reply['still_private']:,}. Each has a mark such as #private, quotes a private event, or"
            " was made private by itself."
        )
    print_result(reply, message)


def _build_selection(ids: tuple[str, ...], session: str | None, series: str | None) -> dict[str, Any]:
    """Return the fields that select the events, refusing a command that names none or names them in two ways."""
    fields = {"ids": list(ids), "session": session, "series": series}
    selection = {name: value for name, value in fields.items() if value}
    if len(selection) != 1:
        raise click.UsageError("Give events' ids, or --session, or --series.")
    return selection


COMMANDS = [make_private, share]
