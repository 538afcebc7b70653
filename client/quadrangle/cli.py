"""The `quadrangle` command."""

import base64
import json
import sys
from dataclasses import dataclass
from datetime import datetime
from getpass import getpass
from pathlib import Path
from typing import Annotated, Any

import typer

from quadrangle import edits, exporting, importing, profile, terminal
from quadrangle.client import Client
from quadrangle.errors import QuadrangleError

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
vaults = typer.Typer(help="Move a vault in.", no_args_is_help=True)
app.add_typer(vaults, name="vault")

_EXCERPT = 300


@dataclass
class Output:
    """Whether this run prints for a program. `--json` may stand before the command or after it."""

    as_json: bool = False


def _choose_json(context: typer.Context, chosen: bool) -> bool:
    output = context.ensure_object(Output)
    output.as_json |= chosen
    return output.as_json


Json = Annotated[bool, typer.Option("--json", help="Print JSON, for a program.", callback=_choose_json)]
Private = Annotated[bool, typer.Option("--private", help="Hide it from agents without private access.")]
Team = Annotated[str, typer.Argument(help="The team's short name, as `whoami` lists it.")]
PagePath = Annotated[str, typer.Argument(help="Such as runbooks/vpn.md.")]


def _report(as_json: bool, result: object, text: str) -> None:
    if as_json:
        terminal.say_json(result)
    else:
        terminal.say(text)


@app.callback()
def options(as_json: Json = False) -> None:
    """Your memory and your teams' vaults. Uses QUADRANGLE_URL and QUADRANGLE_TOKEN, else what `login` saved."""


@app.command()
def login(url: str, as_json: Json = False) -> None:
    """Save a server's address and a token from its Tokens page. The token is asked for, or read from a pipe."""
    token = (getpass("Token: ") if sys.stdin.isatty() else sys.stdin.readline()).strip()
    client = Client(url, token)
    me = client.call("me.get")
    profile.save(profile.Profile(client.url, token))
    _report(as_json, me, f"Signed in as {me['email']}. The token is in {profile.location()}.")


@app.command()
def logout(as_json: Json = False) -> None:
    """Delete the saved profile."""
    profile.location().unlink(missing_ok=True)
    _report(as_json, {}, "No profile is saved now. Its token works until you revoke it on the Tokens page.")


@app.command()
def whoami(as_json: Json = False) -> None:
    """Show whose token this is, and its teams."""
    me = Client.from_environment().call("me.get")
    teams = terminal.table((team["team"], team["role"], team["name"]) for team in me["teams"])
    who = f"{me['name']} <{me['email']}> at {me['org_name']} ({me['kind']} token, zone {me['zone']})"
    _report(as_json, me, f"{who}\n{teams or 'No teams.'}")


@app.command()
def remember(
    text: Annotated[list[str], typer.Argument(help="The note, or - to read it from standard input.")],
    private: Private = False,
    as_json: Json = False,
) -> None:
    """Record a note in your private memory."""
    note = edits.decoded(sys.stdin.buffer.read(), "The input").strip() if text == ["-"] else " ".join(text)
    event = {"text": edits.saved_like("", note), "private": private, "source": "cli"}
    recorded = Client.from_environment().call("memory.record", events=[event])
    _report(as_json, recorded, f"Remembered as {recorded['ids'][0]}.")


@app.command()
def search(
    words: list[str],
    scope: Annotated[list[str] | None, typer.Option(help="A team, or me. May be repeated.")] = None,
    limit: int = 10,
    source: Annotated[str | None, typer.Option(help="Only events from this source.")] = None,
    type_: Annotated[str | None, typer.Option("--type", help="An event's or a page's type.")] = None,
    since: Annotated[datetime | None, typer.Option(help="In this computer's time zone.")] = None,
    until: Annotated[datetime | None, typer.Option(help="Exclusive.")] = None,
    tag: str | None = None,
    folder: Annotated[str | None, typer.Option(help="Only pages in this folder.")] = None,
    as_json: Json = False,
) -> None:
    """Search your memory and your teams' pages."""
    filters: dict[str, Any] = {"scope": scope or None, "limit": limit, "source": source, "tag": tag, "folder": folder}
    filters |= {name: at.astimezone().isoformat() for name, at in (("since", since), ("until", until)) if at}
    found = Client.from_environment().call("recall.search", query=" ".join(words), type=type_, **filters)
    lines = [_hit(hit) for hit in found["items"]] or ["Nothing found."]
    if found["withheld"]:
        lines.append(f"Not searched, since it may not reach this token's zone: {', '.join(found['withheld'])}")
    _report(as_json, found, "\n".join(lines))


def _hit(hit: dict[str, Any]) -> str:
    place = f"{hit['vault']} {hit['path']}" if hit["path"] else f"{hit['origin']} {hit['at'][:10]} {hit['id']}"
    text = " ".join(hit["text"].split())
    return f"{place}\n    {text[:_EXCERPT]}{'...' if len(text) > _EXCERPT else ''}"


@app.command()
def page(vault: Annotated[str, typer.Argument(help="A team, or me.")], path: PagePath, as_json: Json = False) -> None:
    """Print a page. Into a file or a pipe, it is exactly as stored."""
    found = Client.from_environment().call("pages.get", vault=vault, path=path)
    if as_json:
        terminal.say_json(found)
    else:
        terminal.say_exactly(found["content"])


@app.command()
def propose(
    team: Team,
    path: PagePath,
    summary: Annotated[str, typer.Option(help="One line for the reviewer: what changes, and why.")],
    file: Annotated[typer.FileBinaryRead | None, typer.Option(help="The whole new page, or - for a pipe.")] = None,
    append: Annotated[str | None, typer.Option(help="A paragraph to add at the end of the page.")] = None,
    section: Annotated[str | None, typer.Option(help="A heading: change or add to only that section.")] = None,
    base: Annotated[str | None, typer.Option(help="The commit that you read, so that later edits are kept.")] = None,
    as_json: Json = False,
) -> None:
    """Propose a change to a team's page, for a person to review."""
    if (file is None) == (append is None):
        raise typer.BadParameter("Give either --file or --append.")
    client, change = Client.from_environment(), {"append": append, "base": base}
    if file:
        read: dict[str, Any] = {"content": "", "commit": base}
        try:
            read = client.call("pages.get", vault=team, path=path, commit=base)
        except QuadrangleError as error:
            if error.code != "not_found":
                raise
        text = edits.decoded(file.read(), file.name)
        change = {"content": text if section else edits.replacing(read["content"], text), "base": read["commit"]}
    made = client.call("proposals.create", team=team, path=path, section=section, summary=summary, **change)
    standing = "It is a private draft until you submit it" if made["unsubmitted"] else "It is waiting for review"
    standing = f"This repeats a proposal that is {made['state']}" if made["repeats"] else f"Proposed. {standing}"
    lines = [f"Warning: {finding['kind']} on line {finding['line']}." for finding in made["findings"]]
    lines += [f"{standing}: {client.url}/proposals/{made['id']}", *filter(None, [made["reason"]])]
    _report(as_json, made, "\n".join(lines))


@app.command()
def proposals(
    team: Team,
    state: Annotated[str | None, typer.Option(help="draft, open, approved, rejected or withdrawn.")] = None,
    as_json: Json = False,
) -> None:
    """List a team's proposals, and your drafts for it."""
    items = list(Client.from_environment().items("proposals.list", team=team, state=state))
    rows = ([item[field] or "" for field in ("id", "state", "author_name", "path", "summary")] for item in items)
    _report(as_json, {"items": items}, terminal.table(rows) or "No proposals.")


@vaults.command("import")
def import_vault(
    source: Annotated[str, typer.Argument(help="A folder, a git checkout, or a repository's address.")],
    vault: Annotated[str, typer.Argument(help="A team, or me.")],
    history: Annotated[bool, typer.Option(help="Bring a repository's commits too.")] = True,
    allow: Annotated[list[str] | None, typer.Option(help="A secret's fingerprint, if it is only an example.")] = None,
    as_json: Json = False,
) -> None:
    """Move a folder or a repository into a vault, and report what screening finds in it."""
    client = Client.from_environment()
    for fingerprint in allow or ():
        client.call("findings.allow", team=vault, fingerprint=fingerprint)
    done = importing.import_vault(client, source, vault, history=history)
    commits = f" with {done['commits']:,} commits" if done["commits"] > 1 else ""
    lines = [f"Imported {done['files']:,} files{commits}: {client.url}/vaults/{vault}"]
    lines += ["Your team can now read {path}:{line}: {kind}".format_map(finding) for finding in done["findings"]]
    lines += [f"Kept, but not opened as a proposal: {path}" for path in done["unopened"]]
    _report(as_json, done, "\n".join([*lines, *done["notes"]]))


@app.command()
def attach(file: Path, private: Private = False, as_json: Json = False) -> None:
    """Keep a file in your memory. The text of PDF and Office files becomes searchable."""
    content = base64.b64encode(file.read_bytes()).decode()
    added = Client.from_environment().call(
        "attachments.add", name=file.name, content=content, private=private, source="cli"
    )
    _report(as_json, added, f"Attached as {added['id']}, with {added['characters']:,} characters of text.")


@app.command()
def export(
    markdown: Annotated[Path | None, typer.Option(help="Write a folder for Obsidian here instead.")] = None,
    as_json: Json = False,
) -> None:
    """Print every row that the server holds about you, as JSON Lines, or write your memory as Markdown."""
    client = Client.from_environment()
    if markdown:
        files = exporting.write_folder(client, markdown)
        _report(as_json, {"files": files}, f"Wrote {files:,} files to {markdown}.")
        return
    for record in client.items("me.export", limit=1000):
        terminal.say_json(record)


@app.command()
def call(
    operation: Annotated[str, typer.Argument(help="Such as members.set. The API reference lists them.")],
    fields: Annotated[str, typer.Argument(help="A JSON object, or - to read it from standard input.")] = "{}",
    as_json: Json = False,
) -> None:
    """Run any operation, and print its reply."""
    try:
        body = json.loads(sys.stdin.buffer.read() if fields == "-" else fields)
    except (ValueError, RecursionError) as error:
        raise QuadrangleError("invalid", f"The fields are not JSON: {error}") from None
    if not isinstance(body, dict):
        raise QuadrangleError("invalid", 'The fields must be a JSON object, such as {"team": "platform"}.')
    reply = Client.from_environment().call(operation, **body)
    _report(as_json, reply, json.dumps(reply, indent=2, ensure_ascii=False))


def main() -> None:
    output = Output()
    try:
        app(obj=output)
    except (QuadrangleError, OSError) as error:
        if output.as_json:
            terminal.say_json(getattr(error, "problem", {"code": "invalid", "detail": str(error)}))
        else:
            terminal.say(f"quadrangle: {error}", sys.stderr)
        sys.exit(1)
