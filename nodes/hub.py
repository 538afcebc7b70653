"""A node's only connection to its hub. Whatever the node sends, beyond ids and its token, is logged first."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import httpx2
from pydantic import ValidationError
from sqlmodel import func, select

from core.deadlines import call_with_deadline
from core.schemas import Output
from nodes import protocol
from nodes.models import SentMessage
from policy.call import Call
from quadrangle.api import HubRelayFields, HubSignalFields, HubWithdrawFields
from quadrangle.client import Client
from quadrangle.errors import PERMANENT_ERROR_CODES, QuadrangleError
from vaults.git import GitError, Repository

Reply = TypeVar("Reply", bound=Output)

TIMEOUT_SECONDS = 30

_VERSION_MISMATCH = "The hub and this node are of versions that do not work together. Upgrade {older}."
_TOKEN_REJECTED = "The hub does not accept the node token. Make a new one there, and link again."
_UNREADABLE_REPLY = "The hub's reply does not have the form that this node knows. Upgrade the older of the two."


class HubUnavailable(Exception):
    """The sync cannot continue. Everything that is queued stays queued."""


class TokenRejected(HubUnavailable):
    """The hub no longer accepts the node token."""


class MessageRefused(Exception):
    """The hub will not accept this one message, however often it is sent."""


class HubClient(Client):
    """A client whose timeout covers a whole call, however slowly the hub's reply arrives."""

    def __init__(self, url: str, token: str) -> None:
        super().__init__(url, token, timeout=TIMEOUT_SECONDS)

    def post(self, path: str, body: object, headers: dict[str, str]) -> httpx2.Response:
        """Post `body` as JSON to a path on the hub and return the raw response."""
        try:
            return call_with_deadline(partial(super().post, path, body, headers), TIMEOUT_SECONDS)
        except TimeoutError:
            raise QuadrangleError("unreachable", f"Cannot reach {self.url}: timed out") from None


@dataclass(frozen=True)
class HubConnection:
    """The requests that a node makes to its hub. All but `fetch_vault` may raise `HubUnavailable`."""

    call: Call
    client: Client

    def fetch_state(self) -> protocol.HubState:
        """Fetch the hub's state for the node's owner, after checking that the hub speaks this protocol version."""
        try:
            with _translate_errors(refusal_codes={"not_found"}):
                reply = self.client.hub.state()
        except MessageRefused:
            raise HubUnavailable(_VERSION_MISMATCH.format(older="the hub")) from None
        version = reply.get("version")
        if isinstance(version, int) and version != protocol.VERSION:
            older = "this node" if version > protocol.VERSION else "the hub"
            raise HubUnavailable(_VERSION_MISMATCH.format(older=older))
        return _parse_reply(protocol.HubState, reply)

    def fetch_proposal(self, team_slug: str, proposal_id: str) -> protocol.HubProposal:
        """Fetch the hub's version of a relayed proposal, by the id that the proposal has on the node."""
        with _translate_errors():
            reply = self.client.hub.proposal(team=team_slug, id=proposal_id)
        return _parse_reply(protocol.HubProposal, reply)

    def fetch_vault(self, repository: Repository, org_slug: str, team_slug: str) -> str | None:
        """Fetch a team's commits into `repository`, and return the hub's head, or None if git failed."""
        url = f"{self.client.url}/git/{org_slug}/{team_slug}.git"
        header = f"Authorization: Bearer {self.client.token}"
        try:
            return repository.with_remote(url, header).fetch()
        except GitError:
            return None

    def send_proposal(self, fields: HubRelayFields, author_words: str) -> protocol.HubProposal:
        """Send a proposal's revision, and return the hub's version of the proposal.

        The log outlives the replica, so it gets `author_words` in place of the page, which is mostly the team's text.
        """
        logged_fields = {name: value for name, value in fields.items() if name not in ("content", "addition")}
        logged_fields["words"] = author_words
        with self._log_message("proposal", logged_fields):
            reply = self.client.hub.relay(**fields)
        return _parse_reply(protocol.HubProposal, reply)

    def send_withdrawal(self, fields: HubWithdrawFields) -> protocol.HubProposal:
        """Withdraw a relayed proposal, and return the hub's version of the proposal."""
        with self._log_message("withdrawal", fields):
            reply = self.client.hub.withdraw(**fields)
        return _parse_reply(protocol.HubProposal, reply)

    def send_signal(self, fields: HubSignalFields) -> None:
        """Send a signal, or retract one."""
        with self._log_message("signal", fields):
            self.client.hub.signal(**fields)

    @contextmanager
    def _log_message(self, kind: str, fields: Mapping[str, object]) -> Iterator[None]:
        """Log a message before the enclosed request sends it, and log the outcome afterwards.

        If the hub refuses the message for good, this raises `MessageRefused`. After any other failure, the outcome
        stays `unanswered`.
        """
        message = self._add_log_entry(kind, fields)
        try:
            with _translate_errors(refusal_codes={*PERMANENT_ERROR_CODES, "forbidden"}):
                yield
        except MessageRefused as refusal:
            self._record_outcome(message, "refused", detail=str(refusal))
            raise
        self._record_outcome(message, "arrived")

    def _add_log_entry(self, kind: str, fields: Mapping[str, object]) -> SentMessage:
        """Commit a new entry at the end of the log of sent messages, and return it."""
        person_id = self.call.caller.person_id
        with self.call.write() as db:
            db.lock(person_id)
            positions = select(func.max(SentMessage.position)).where(SentMessage.person_id == person_id)
            last_position = db.exec(positions).one() or 0
            message = SentMessage(
                person_id=person_id,
                position=last_position + 1,
                at=self.call.runtime.clock(),
                hub=self.client.url,
                what=kind,
                fields=dict(fields),
            )
            db.add(message)
        return message

    def _record_outcome(self, message: SentMessage, outcome: str, detail: str | None = None) -> None:
        """Commit the outcome of a logged message."""
        with self.call.write() as db:
            stored_message = db.get_one(SentMessage, message.id)
            stored_message.outcome = outcome
            stored_message.detail = detail


@contextmanager
def _translate_errors(refusal_codes: Collection[str] = ()) -> Iterator[None]:
    """Raise a client error as `MessageRefused` if it has one of `refusal_codes`, and otherwise as `HubUnavailable`."""
    try:
        yield
    except QuadrangleError as error:
        if error.code in refusal_codes:
            raise MessageRefused(str(error)) from None
        if error.code == "unauthenticated":
            raise TokenRejected(_TOKEN_REJECTED) from None
        if error.code == "unreachable":
            raise HubUnavailable(f"{str(error).rstrip('.')}.") from None
        raise HubUnavailable(f"The hub says: {error}") from None


def _parse_reply(model: type[Reply], reply: Mapping[str, object]) -> Reply:
    """Validate the hub's reply as a protocol model, or raise `HubUnavailable`."""
    try:
        return model.model_validate(reply)
    except ValidationError:
        raise HubUnavailable(_UNREADABLE_REPLY) from None
