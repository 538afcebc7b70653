"""What every command shares: `--json`, exit codes, and asking."""

import sys
from dataclasses import dataclass
from typing import Any

import click

from quadrangle import terminal
from quadrangle.errors import QuadrangleError

EXIT_CODES = {
    **dict.fromkeys(("unreachable", "rate_limited"), 3),
    "unauthenticated": 4,
    **dict.fromkeys(("forbidden", "residency"), 5),
    "not_found": 6,
    "conflict": 7,
    **dict.fromkeys(("invalid", "screened", "too_large"), 8),
}
PARTLY_IMPORTED, INTERRUPTED = 9, 130


@dataclass
class Output:
    as_json: bool = False
    detailed_exit_codes: bool = False


def _choose(context: click.Context, option: click.Parameter, chosen: bool) -> None:
    if chosen:
        setattr(context.ensure_object(Output), str(option.name), True)


class Command(click.Command):
    """Its options may stand before the command's name or after it."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        flag: dict[str, Any] = {"is_flag": True, "expose_value": False, "is_eager": True, "callback": _choose}
        self.params += [
            click.Option(["--json", "as_json"], help="Print JSON, for a program.", **flag),
            click.Option(["--detailed-exit-codes"], help="Exit with 3 to 9, by the cause, instead of 1.", **flag),
        ]


def chosen() -> Output:
    return click.get_current_context().ensure_object(Output)


def report(result: object, text: str) -> None:
    if chosen().as_json:
        terminal.say_json(result)
    else:
        terminal.say(text)


def tell(text: str) -> None:
    """Beside the result, and out of the way of a program that reads it."""
    terminal.say(text, sys.stderr)


def ask(question: str, choices: list[str], default: str) -> str:
    try:
        return str(click.prompt(question, default, type=click.Choice(choices, case_sensitive=False), err=True))
    except click.Abort:
        raise _unanswered() from None


def confirm(question: str, *, default: bool) -> bool:
    try:
        return click.confirm(question, default, err=True)
    except click.Abort:
        raise _unanswered() from None


def _unanswered() -> QuadrangleError:
    return QuadrangleError("invalid", "There was no answer, so nothing was done. --help lists flags that answer.")
