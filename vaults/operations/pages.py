"""Reading, listing and writing pages."""

from collections import defaultdict
from collections.abc import Sequence

from pydantic import Field
from sqlalchemy import ColumnElement
from sqlmodel import and_, col, select

from core import limits
from core.database import TenantSession, in_batches
from core.errors import Conflict, Forbidden, Invalid, NotFound
from core.paging import Listing, Paged, decode_cursor, encode_cursor, page_of
from core.shapes import Folder, Input, Output, VaultName
from policy.call import Call
from policy.operation import operation
from policy.resources import named_vault, within_folders
from policy.screening import SECRET, Finding, refuse_blocked
from tenancy.directory import full_names
from vaults import generated, links, pages, paths
from vaults.models import Link, Page
from vaults.paths import Commit, PagePath
from vaults.vault import Vault


class OnePage(Input):
    vault: VaultName
    path: PagePath


class GetPage(OnePage):
    commit: Commit | None = Field(None, description="Read the page as it was at this commit.")


class PutPage(OnePage):
    content: str = Field(description="The whole page.")
    base: Commit | None = Field(None, description="The commit that you read. Refused if the page has changed since.")


class ListPages(Paged):
    vault: VaultName
    folder: Folder | None = None


class PageEntry(Output):
    path: str
    title: str
    owner: str | None = Field(description="The `owner` property. Stewards own pages without one.")
    tags: list[str]
    generated: bool = Field(default=False, description="Rendered from your memory, and not in git.")


class WholePage(PageEntry):
    content: str = Field(description="Exactly as stored.")
    links: list[str]
    backlinks: list[str]
    unresolved: list[str] = Field(description="Targets, as written, that name no page that you may read.")
    commit: str | None = Field(description="Null for a generated page.")


class Written(Output):
    commit: str
    findings: list[Finding] = Field(description="What screening warns that your team can now read.")


def _visible(call: Call) -> ColumnElement[bool]:
    in_reach = and_(Page.store_id == call.store.id, within_folders(Page.path, call.store.folders))
    return in_reach if call.caller.sees_private else and_(in_reach, ~col(Page.private))


def _resolver(db: TenantSession, call: Call, names: Sequence[str]) -> dict[str, list[str]]:
    """The paths of the visible pages with each of these link names."""
    candidates: dict[str, list[str]] = defaultdict(list)
    for batch in in_batches(set(names)):
        for name, path in db.exec(select(Page.name, Page.path).where(_visible(call), col(Page.name).in_(batch))):
            candidates[name].append(path)
    return candidates


def _generated_page(call: Call, args: GetPage) -> WholePage:
    text = None if args.commit else generated.content_of(call, args.path)
    if text is None:
        raise NotFound("page")
    page = pages.parse(args.path, text)
    linked = [f"{target}.md" for target in page.targets if generated.covers(call, target)]
    entry = {"path": args.path, "title": page.title, "owner": None, "tags": page.tags, "generated": True}
    return WholePage.model_validate(
        {**entry, "content": text, "links": linked, "backlinks": [], "unresolved": [], "commit": None}
    )


@operation("pages.get", "vault.read", named_vault, agents=True)
def get(call: Call, args: GetPage) -> WholePage:
    """One page with its links. Pass its `commit` as `base` when you change it or propose a change."""
    vault, name = Vault.open(call), paths.link_name(args.path)
    commit = args.commit or vault.head
    content = vault.repository.read(commit, args.path) if commit and vault.has_commit(commit) else None
    if not call.store.covers(args.path):
        raise NotFound("page")
    if content is None:
        return _generated_page(call, args)
    text = pages.text_of(content)
    page = pages.parse(args.path, text)
    with call.read() as db:
        current = db.get(Page, (call.store.id, args.path))
        if (
            call.store.personal
            and not call.caller.sees_private
            and (page.private or current is None or current.private)
        ):
            raise NotFound("page")
        candidates = _resolver(db, call, [name, *map(paths.link_name, page.targets)])
        sources = and_(Page.store_id == Link.store_id, Page.path == Link.path)
        inbound = db.exec(select(Link).join(Page, sources).where(_visible(call), Link.name == name)).all()
    resolved = {
        target: links.resolve(args.path, target, candidates[paths.link_name(target)]) for target in page.targets
    }
    backlinks = {link.path for link in inbound if links.resolve(link.path, link.target, candidates[name]) == args.path}
    return WholePage(
        path=args.path,
        title=page.title,
        owner=page.owner,
        tags=page.tags,
        content=text,
        links=list(dict.fromkeys(path for path in resolved.values() if path)),
        backlinks=sorted(backlinks),
        unresolved=[target for target, path in resolved.items() if path is None],
        commit=commit,
    )


@operation("pages.list", "vault.read", named_vault, agents=True)
def list_pages(call: Call, args: ListPages) -> Listing[PageEntry]:
    """The pages of a vault, or of one folder and those below it, by path. In `me`, the folder `generated` has
    journals, the decision log, facts and stubs, and is listed only when you name it."""
    query = select(Page).where(_visible(call), within_folders(Page.path, [args.folder] if args.folder else None))
    with call.read() as db:
        found, after = page_of(db, query, [Page.path], args)
    entries = {page.path: PageEntry.model_validate(page) for page in found}
    if not (rendered := generated.paths_in(call, args.folder or "")):
        return Listing(items=list(entries.values()), next=after)
    [start] = decode_cursor(args.cursor, [Page.path]) if args.cursor else [""]
    for path in (path for path in rendered if path > str(start)):
        entries.setdefault(path, PageEntry(path=path, title=paths.stem(path), owner=None, tags=[], generated=True))
    shown = sorted(entries)[: args.limit]
    more = after or len(entries) > len(shown)
    return Listing(items=[entries[path] for path in shown], next=encode_cursor((shown[-1],)) if more else None)


@operation("pages.put", "vault.write", named_vault, agents=True, writes=True)
def put(call: Call, args: PutPage) -> Written:
    """Write a page as one commit. An agent may write only to `me`; for a team's page it uses proposals.create."""
    content = args.content.encode()
    limits.PAGE.check(len(content), "content")
    if not call.store.covers(args.path):
        raise Forbidden("path: lies outside the folders that this token reaches.")
    vault = Vault.lock(call)
    with call.read() as db:
        page = db.get(Page, (call.store.id, args.path))
    if page and ((page.locked and call.caller.kind == "agent") or (page.private and not call.caller.sees_private)):
        raise Forbidden("This token may not change that page. Choose another path, or ask the vault's owner.")
    current = vault.read(args.path)
    if current is None and generated.covers(call, args.path):
        raise Invalid("path: pages in generated/ are rendered from your memory. Write to another folder.")
    if vault.head and content == current:
        return Written(commit=vault.head, findings=[])
    if args.base:
        vault.check_base(args.base)
        if vault.repository.read(args.base, args.path) != current:
            raise Conflict("The page has changed since `base`. Read it again and redo your edit.")
    vault.check_room(args.path)
    pages.check_faithful(current, args.content)
    findings = [] if call.store.personal else _screen_own_edit(call, args, current)
    commit = vault.commit({args.path: content}, f"{'Add' if current is None else 'Update'} {args.path}\n")
    vault.land(commit)
    return Written(commit=commit, findings=findings)


def _screen_own_edit(call: Call, args: PutPage, current: bytes | None) -> list[Finding]:
    """As for a person's push: secrets block, and the rest warns."""
    with call.read() as db:
        names = full_names(db)
    screener = call.runtime.screener
    refuse_blocked([finding for finding in screener.screen(args.path) if finding.kind == SECRET], "path")
    findings = [
        finding.model_copy(update={"blocks": finding.blocks and finding.kind == SECRET})
        for finding in screener.screen(args.content, known=pages.text_of(current or b""), names=names)
    ]
    refuse_blocked(findings, "content")
    return findings
