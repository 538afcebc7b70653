"""Renders again the files of open proposals that name no revision, as an earlier release stored them."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from sqlmodel import select

from core.errors import Problem
from core.schemas import ByTeam, Done, NoInput
from policy.call import Call
from policy.caller import Delegate
from policy.operation import operation
from policy.resources import administration, named_team
from proposals import files, landing
from proposals.models import Proposal
from tenancy.models import Team
from vaults.git import Repository
from vaults.vault import Vault, open_repository

_HAS_FILE = (Proposal.state == "open", Proposal.file != "")


@operation("proposals.check_files", NoInput, "server.operate", administration, only="operator")
def check_proposal_files(call: Call, args: NoInput) -> Done:
    """Have the outdated proposal files of each team rendered again.

    A vault that cannot be changed now is left for the next start. No decision in an outdated file counts meanwhile.
    """
    with call.read() as db:
        teams = db.exec(select(Team.id, Team.slug).where(Team.id == Proposal.team_id, *_HAS_FILE).distinct()).all()
    for team_id, team_slug in teams:
        repository = open_repository(call.runtime, call.caller.org_id, team_id)
        if repository.path.exists() and _find_outdated(repository, _load_open_proposals(call, team_id)):
            with suppress(Problem):
                call.call_as(Delegate(call.caller.org_id, team_id, "upgrade"), render_proposal_files, team=team_slug)
    return Done()


@operation("proposals.render_files", ByTeam, "team.hand_over", named_team, agents=True, writes=True, only="routine")
def render_proposal_files(call: Call, args: ByTeam) -> Done:
    """Replace each of this team's proposal files that does not name its proposal's current revision."""
    vault = Vault.lock(call)
    staged = vault
    for proposal in _find_outdated(vault.repository, _load_open_proposals(call, call.store.id)):
        staged = replace(staged, head=landing.commit_file(staged, proposal, "Name a proposal's revision in its file\n"))
    if staged.head and staged.head != vault.head:
        vault.land(staged.head)
    return Done()


def _load_open_proposals(call: Call, team_id: str) -> list[Proposal]:
    """Load a team's open proposals that have a file."""
    with call.read() as db:
        return list(db.exec(select(Proposal).where(Proposal.team_id == team_id, *_HAS_FILE)))


def _find_outdated(repository: Repository, proposals: Iterable[Proposal]) -> list[Proposal]:
    """Return the proposals whose files do not name their current revisions."""
    head = repository.head()
    outdated = []
    for proposal in proposals:
        content = repository.read(head, proposal.file)
        if content is not None and not files.parse(proposal.file, content).names_current_revision(proposal):
            outdated.append(proposal)
    return outdated
