"""The steps that connect and disconnect an agent: issuing and revoking its token, and changing its settings."""

from dataclasses import dataclass
from typing import NamedTuple

from quadrangle import agents, connection
from quadrangle.agents import hermes, retirement
from quadrangle.agents.settings import AgentCommands
from quadrangle.api import MeGetReply
from quadrangle.client import Client
from quadrangle.connection import AGENT_NAMES
from quadrangle.errors import QuadrangleError


@dataclass(frozen=True)
class TokenAccess:
    """The zone of an agent's token, and whether the token may see private items."""

    zone: str
    private: bool


class Account(NamedTuple):
    """One person in one organization on one server."""

    url: str
    org: str
    email: str


def fetch_saved_access(agent: str, account: Account | None = None) -> TokenAccess | None:
    """Return the access of the agent's saved token, or None if no token works or the token is not `account`'s."""
    client = _create_agent_client(agent)
    if client is None:
        return None
    try:
        me = client.me.get()
    except QuadrangleError:
        return None
    if account is not None and account != Account(client.url, me["org"], me["email"]):
        return None
    return TokenAccess(me["zone"], me["sees_private"])


def require_allowed_zone(agent: str, zone: str, me: MeGetReply) -> None:
    """Raise an error if the person's memory may not reach the zone."""
    if zone not in me["zones"]:
        raise QuadrangleError(
            "residency",
            f"Your memory may only be in {', '.join(me['zones'])}, and not in {zone}. If the model that "
            f"{AGENT_NAMES[agent]} uses does run in one of those, name it with --zone.",
        )


def issue_token(agent: str, person_client: Client, me: MeGetReply, access: TokenAccess) -> None:
    """Create a new token for the agent, retire its previous one, and save the new one.

    The new token sends only those waiting turns that are known to have been typed while an earlier token worked.
    """
    path = connection.get_path(agent)
    state_folder = connection.get_state_folder(agent, person_client.url, f"{me['org']} {me['email']}")
    token = person_client.tokens.create(name=AGENT_NAMES[agent], kind="agent", zone=access.zone, private=access.private)
    retirement.retire(path)
    retirement.settle_waiting_turns(state_folder)
    connection.save(path, person_client.url, token["token"], state_folder)


def apply_settings(agent: str, commands: AgentCommands | None) -> None:
    """Change the agent's settings to run these commands, or remove Quadrangle from them if given None.

    The changes are planned again, since a running agent may have rewritten its files while the person was asked.
    """
    for change in agents.plan_changes(agent, commands):
        change.apply()
    agents.build_skill(agent).remove_empty_folders()
    if agent == "hermes" and commands is None:
        hermes.remove_plugin_folder()


def revoke_token(agent: str) -> list[str]:
    """Deliver the agent's spool, revoke its token and delete its connection file. Return notes on what failed."""
    path = connection.get_path(agent)
    notes = retirement.retire(path)
    path.unlink(missing_ok=True)
    return notes


def _create_agent_client(agent: str) -> Client | None:
    """Return a client with the agent's saved token, or None if the agent has no usable connection file."""
    try:
        saved = connection.read(connection.get_path(agent))
        return Client(saved.url, saved.token, timeout=retirement.TIMEOUT_SECONDS)
    except QuadrangleError:
        return None
