"""Changes a proposal's row together with its file. The row travels in the vault's intent, so a crash loses neither."""

from collections.abc import Iterable
from typing import Any

from sqlmodel import select

from core.ids import new_id
from proposals import files
from proposals.models import Draft, Proposal
from tenancy.models import Person
from vaults.git import Signature
from vaults.vault import Landed, Vault

_NOTE = "proposals"


def notes_for(proposals: Iterable[Proposal]) -> dict[str, Any]:
    return {_NOTE: [proposal.model_dump(mode="json") for proposal in proposals]}


def opened(draft: Draft, file: str) -> Proposal:
    return Proposal(**draft.model_dump(exclude={"state"}), state="open", file=file)


def share(vault: Vault, draft: Draft, earlier: Proposal | None) -> Proposal:
    """Put a revision before the team. From here on, the call is on the team's audit chain."""
    call = vault.call
    call.entry.chain, call.entry.resource = call.store.id, draft.id
    proposal = opened(draft, earlier.file if earlier else _free_name(vault, draft.path))
    vault.check_room(proposal.file)
    message = f"{'Update the proposal for' if earlier else 'Propose a change to'} {draft.path}\n\n{draft.summary}\n"
    vault.land(vault.commit({proposal.file: files.render(proposal, call.caller.email)}, message), notes_for([proposal]))
    return proposal


def close(vault: Vault, proposal: Proposal, state: str, page: bytes | None = None) -> None:
    """One commit that removes the proposal's file and, for an approval, writes the page."""
    call = vault.call
    call.entry.chain = call.store.id
    with call.read() as db:
        author = db.get_one(Person, proposal.author_id)
    trailers = {
        "Proposal": f"{proposal.id} revision {proposal.revision}",
        "Proposed-by": f"{author.name} <{author.email}>",
        "Agent": proposal.agent,
        f"{state.capitalize()}-by": f"{call.caller.name} <{call.caller.email}>",
    }
    subject = proposal.summary if page is not None else f"Close the proposal for {proposal.path} as {state}"
    message = f"{subject}\n\n" + "".join(f"{name}: {value}\n" for name, value in trailers.items() if value)
    changes: dict[str, bytes | None] = {} if vault.read(proposal.file) is None else {proposal.file: None}
    if page is not None:
        changes[proposal.path] = page
    signature = None if page is None else Signature(author.name, author.email, call.now)
    proposal.commit = vault.commit(changes, message, signature)
    proposal.state, proposal.decided_at = state, call.now
    vault.land(proposal.commit, notes_for([proposal]))


def record(landed: Landed) -> None:
    db = landed.db
    for row in landed.notes.get(_NOTE, ()):
        proposal = db.merge(Proposal.model_validate(row))
        if draft := db.get(Draft, proposal.id):
            db.delete(draft)
            # A private update that was never submitted is not lost when the proposal moves on without it.
            if draft.content != proposal.content:
                db.add(Draft(**draft.model_dump(exclude={"id"}), id=new_id()))


def _free_name(vault: Vault, path: str) -> str:
    with vault.call.read() as db:
        of_team = select(Proposal.file).where(Proposal.team_id == vault.call.store.id, Proposal.state == "open")
        taken = set(db.exec(of_team))
    names = files.names_for(path, vault.call.now)
    return next(name for name in names if name not in taken and not vault.holds(name))
