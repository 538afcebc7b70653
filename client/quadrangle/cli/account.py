"""Logging in and out, and calling any operation."""

import json
import sys
from contextlib import suppress
from getpass import getpass

import click

from quadrangle import profile, terminal
from quadrangle.cli.output import Command, report
from quadrangle.client import Client
from quadrangle.errors import QuadrangleError
from quadrangle.login import through_browser


@click.command(cls=Command)
@click.argument("url", envvar="QUADRANGLE_URL")
@click.option("--browser/--paste", default=None, help="Approve in a browser, or paste a token from the Tokens page.")
def login(url: str, browser: bool | None) -> None:
    """Sign in by approving in your browser. A token in a pipe is saved instead."""
    token = "" if browser or sys.stdin.isatty() else sys.stdin.readline().strip()
    token = getpass("Token: ") if browser is False and sys.stdin.isatty() else token
    by_browser = not token and browser is not False
    client = through_browser(url) if by_browser else Client(url, token)
    me = client.me.get()
    _end_saved_token(unless=client.token)
    profile.save(profile.Profile(client.url, client.token, own=by_browser))
    report(me, f"Signed in as {me['email']}. The token is in {profile.location()}.")


@click.command(cls=Command)
def logout() -> None:
    """Delete the saved profile, and revoke its token if `login` made it. Connected agents keep working."""
    if not profile.location().exists():
        report({"revoked": False}, "No profile is saved.")
        return
    ended = _end_saved_token()
    profile.location().unlink(missing_ok=True)
    standing = "Its token is revoked." if ended else "Its token was not revoked. The Tokens page does that."
    report({"revoked": ended}, f"No profile is saved now. {standing}")


def _end_saved_token(unless: str = "") -> bool:
    """A pasted token may be in use elsewhere, such as by git."""
    with suppress(QuadrangleError):
        if (saved := profile.read()) and saved.own and saved.token != unless:
            Client(saved.url, saved.token, timeout=10).tokens.surrender()
            return True
    return False


@click.command(cls=Command)
def whoami() -> None:
    """Show whose token this is, and its teams."""
    me = Client.from_environment().me.get()
    teams = terminal.table([("TEAM", "ROLE", "NAME"), *((t["team"], t["role"], t["name"]) for t in me["teams"])])
    who = f"{me['name']} <{me['email']}> at {me['org_name']} ({me['kind']} token, zone {me['zone']})"
    report(me, f"{who}\n{teams if me['teams'] else 'No teams.'}")


@click.command(cls=Command)
@click.argument("operation")
@click.argument("fields", default="{}")
def call(operation: str, fields: str) -> None:
    """Run any operation, such as members.set, and print its reply. FIELDS is a JSON object, or - for a pipe."""
    try:
        body = json.loads(sys.stdin.buffer.read() if fields == "-" else fields)
    except (ValueError, RecursionError) as error:
        raise QuadrangleError("invalid", f"The fields are not JSON: {error}") from None
    if not isinstance(body, dict):
        raise QuadrangleError("invalid", 'The fields must be a JSON object, such as {"team": "platform"}.')
    reply = Client.from_environment().call(operation, **body)
    report(reply, json.dumps(reply, indent=2, ensure_ascii=False))


COMMANDS = [login, logout, whoami, call]
