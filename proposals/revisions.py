"""Makes a revision from an author's text: checked, screened and compared with the page that they read."""

from core import limits
from core.errors import Forbidden, Invalid
from core.ids import new_id
from policy.screening import refuse_blocked
from proposals.models import Draft, Revision
from tenancy.directory import full_names
from vaults.pages import check_faithful, text_of
from vaults.vault import Vault


def draft_of(vault: Vault, path: str, content: str, summary: str, base: str | None, earlier: Revision | None) -> Draft:
    """The first revision, or the one after `earlier`. `base` is None only in an empty vault."""
    call = vault.call
    limits.PAGE.check(len(content.encode()), "content")
    if not call.store.covers(path):
        raise Forbidden("path: lies outside the folders that this token reaches.")
    if base:
        vault.check_base(base)
    original = vault.repository.read(base, path)
    if original == content.encode():
        raise Invalid("content: is the same as the page, so there is nothing to propose.")
    vault.check_room(path)
    check_faithful(original, content)
    with call.read() as db:
        names = full_names(db)
    screener = call.runtime.screener
    findings = screener.screen(content, known=text_of(original or b""), names=names)
    refuse_blocked(findings, "content")
    for where, text in (("summary", summary), ("path", path)):
        refuse_blocked(screener.screen(text, contacts=False), where)
    return Draft(
        id=earlier.id if earlier else new_id(),
        team_id=call.store.id,
        author_id=call.caller.person_id,
        agent=call.caller.agent or (earlier.agent if earlier else None),
        state="draft",
        revision=earlier.revision + 1 if earlier else 1,
        path=path,
        summary=summary,
        content=content,
        base=base,
        diff=vault.repository.diff(original or b"", content.encode()),
        findings=[finding.model_dump() for finding in findings],
        created_at=earlier.created_at if earlier else call.now,
    )
