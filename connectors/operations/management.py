"""The operations that list, create, update, sync and delete connectors."""

from datetime import datetime
from typing import Annotated, ClassVar

import httpx2
from pydantic import AfterValidator, Field
from sqlmodel import col, func, select

from connectors import calendars, credentials, documents, scheduler
from connectors.kinds import KINDS, KindName
from connectors.models import Connector, Credential
from connectors.operations.jobs import dispatch_sync_run
from connectors.operations.resources import ByConnectorName, find_connector_resource, load_connector, named_connector
from core import limits
from core.database import TenantSession
from core.errors import Conflict, Invalid
from core.paging import Listing
from core.schemas import Done, ForOwnerOrTeam, Input, Line, Output, validate_single_line
from memory.external_edits import apply_external_changes
from policy import revocations
from policy.call import Call
from policy.caller import Caller, Resource
from policy.operation import operation
from policy.resources import own_store, own_store_or_team
from tenancy.models import Person

_INVALID_ADDRESS_MESSAGE = "must start with https://, and have no user name in it"


def _validate_web_address(text: str) -> str:
    """Return the normalized form of an HTTP or HTTPS address. A calendar's `webcal://` address counts as HTTPS."""
    scheme, _, rest = validate_single_line(text).partition("://")
    if scheme.lower() in ("webcal", "webcals"):
        scheme = "https"
    try:
        url = httpx2.URL(f"{scheme}://{rest}")
    except httpx2.InvalidURL:
        raise ValueError(_INVALID_ADDRESS_MESSAGE) from None
    if url.scheme not in ("http", "https") or not url.host or url.userinfo:
        raise ValueError(_INVALID_ADDRESS_MESSAGE)
    return str(url)


WebAddress = Annotated[
    str,
    Field(max_length=2000, description="The source's address, as the service shows it."),
    AfterValidator(_validate_web_address),
]
AccessToken = Annotated[
    str,
    Field(pattern=r"^\s*[!-~]+\s*$", max_length=4000, description="An API token, or a personal access token."),
    AfterValidator(str.strip),
]


class ConnectorCredentials(ByConnectorName):
    url: WebAddress | None = Field(
        default=None, description="Only for a calendar or a feed, whose address is its credential."
    )
    user: Line | None = Field(
        default=None, description="For Confluence Cloud, the e-mail address that the token is for."
    )
    token: AccessToken | None = None


class ConnectorDeletion(revocations.StoreRevocation, frozen=True):
    """The deletion of a connector, for the revocation log."""

    kind: ClassVar[str] = "connector deleted"

    id: str


class NewConnector(ConnectorCredentials):
    kind: KindName
    url: WebAddress
    private: bool = Field(default=False, description="Make everything that the connector fetches private.")


class SignInCallback(Input):
    state: str = Field(max_length=200)
    code: str = Field(max_length=8000)


class ConnectorSetup(Output):
    sign_in: str | None = Field(description="For Teams, an address to open in the browser that you use Quadrangle in.")


class ConnectorEntry(Output):
    name: str
    kind: str
    place: str = Field(description="The source's address, or only its host if the address may be a secret.")
    private: bool
    given_by: str | None = Field(description="The e-mail address of the person whose credential the connector uses.")
    folder: str | None = Field(description="For a Confluence space, the folder in which pages.list shows its pages.")
    items: int = Field(description="How many pages, feed items or appointments the connector holds.")
    left_out: int = Field(
        description="How many pages were too large, restricted or blocked, or how many appointments were unreadable."
    )
    unfinished: bool = Field(description="Whether the connector has more to fetch, and continues at `next_at`.")
    synced_at: datetime | None
    next_at: datetime | None
    failure: str | None


def _connector_of_sign_in(db: TenantSession, caller: Caller, args: SignInCallback) -> Resource:
    """Return the resource for the caller's own connector that a sign-in's `state` names."""
    return find_connector_resource(db, own_store(db, caller, args), credentials.parse_connector_name(args.state))


def _build_entry(db: TenantSession, connector: Connector) -> ConnectorEntry:
    """Build the description of a connector and of its last sync."""
    counts = documents.count_documents(db, connector.id)
    credential_owner = select(Person.email).where(
        Person.id == Credential.person_id, Credential.connector_id == connector.id
    )
    return ConnectorEntry(
        name=connector.name,
        kind=connector.kind,
        place=connector.place,
        private=connector.private,
        given_by=db.exec(credential_owner).first(),
        folder=f"{documents.SOURCES_FOLDER}/{connector.name}" if KINDS[connector.kind].is_wiki else None,
        items=counts.stored,
        left_out=counts.left_out + connector.state.get("left_out", 0),
        unfinished=bool(connector.state.get("paused_at")),
        synced_at=connector.synced_at,
        next_at=connector.next_at,
        failure=connector.failure,
    )


@operation("connectors.list", ForOwnerOrTeam, "routines.read", own_store_or_team, agents=True)
def list_connectors(call: Call, args: ForOwnerOrTeam) -> Listing[ConnectorEntry]:
    """List your connectors, or the spaces that are attached to a team, with the outcome of each one's last sync."""
    # A caller who is limited to some of the vault's folders sees no connectors.
    if call.store.folders is not None:
        return Listing(items=[])
    query = select(Connector).where(Connector.store_id == call.store.id).order_by(Connector.name)
    if not call.caller.sees_private:
        query = query.where(~col(Connector.private))
    with call.read() as db:
        return Listing(items=[_build_entry(db, connector) for connector in db.exec(query).all()])


@operation("connectors.create", NewConnector, "connectors.manage", own_store_or_team, writes=True)
def create_connector(call: Call, args: NewConnector) -> ConnectorSetup:
    """Follow a Confluence space, a Teams channel, a calendar or a feed.

    With `team`, a steward attaches a space, and every member can then search its pages that are not restricted.
    """
    if args.team and (args.private or not KINDS[args.kind].is_wiki):
        raise Invalid("team: only a Confluence space can be attached to a team, and it cannot be private.")
    connector = Connector(store_id=call.store.id, name=args.name, kind=args.kind, private=args.private, place="")
    credential, sign_in_url = credentials.accept_credential(
        call, connector, url=args.url, user=args.user, token=args.token
    )
    db = call.transaction()
    in_store = Connector.store_id == call.store.id
    if db.exec(select(Connector).where(in_store, Connector.name == args.name)).first():
        raise Conflict("name: there is a connector of this name already.")
    connector_count = db.exec(select(func.count()).select_from(Connector).where(in_store)).one()
    limits.CONNECTORS.check(connector_count + 1)
    db.add(connector)
    db.flush()
    db.add(credential)
    call.audit_entry.resource = connector.id
    return ConnectorSetup(sign_in=sign_in_url)


@operation("connectors.update", ConnectorCredentials, "connectors.manage", named_connector, writes=True)
def update_connector(call: Call, args: ConnectorCredentials) -> ConnectorSetup:
    """Replace a connector's credential with one of yours. For Teams, this starts a new sign-in."""
    scheduler.hold_sync_lock(call)
    db = call.transaction()
    connector = load_connector(db, call)
    is_url_the_credential = KINDS[connector.kind].parse_address is None
    has_url = args.url is not None
    if has_url != is_url_the_credential:
        raise Invalid("url: give it for a calendar or a feed, and for no other kind.")
    credential, sign_in_url = credentials.accept_credential(
        call, connector, url=args.url or connector.place, user=args.user, token=args.token
    )
    db.merge(credential)
    return ConnectorSetup(sign_in=sign_in_url)


@operation("connectors.authorize", SignInCallback, "connectors.manage", _connector_of_sign_in, writes=True, only="web")
def authorize_connector(call: Call, args: SignInCallback) -> Done:
    """Finish a sign-in with Microsoft, using the state and the code that Microsoft sent the browser back with."""
    scheduler.hold_sync_lock(call)
    with call.read() as db:
        connector = load_connector(db, call)
        pending_ciphertext = db.get_one(Credential, connector.id).sealed
    ciphertext = credentials.finish_sign_in(call, connector, pending_ciphertext, state=args.state, code=args.code)
    db = call.transaction()
    connector = load_connector(db, call)
    connector.next_at = call.now
    connector.failure = None
    db.get_one(Credential, connector.id).sealed = ciphertext
    return Done()


@operation("connectors.delete", ByConnectorName, "connectors.manage", named_connector, writes=True, deletes=True)
def delete_connector(call: Call, args: ByConnectorName) -> Done:
    """Delete a connector with its credential, pages, feed items and upcoming appointments. Its other events stay."""
    if call.store.is_personal:
        # A sync run that is under way would go on recording events.
        scheduler.hold_sync_lock(call)
    _delete(call, load_connector(call.transaction(), call))
    return Done()


def replay_deletion(call: Call, deletion: ConnectorDeletion) -> None:
    """Delete a connector again after a restore."""
    connector = call.transaction().get(Connector, deletion.id)
    if connector:
        _delete(call, connector)


def _delete(call: Call, connector: Connector) -> None:
    """Delete a connector and what goes with it, in the call's transaction, and log that."""
    db = call.transaction()
    if connector.kind == "calendar":
        apply_external_changes(call, calendars.find_erasable_keys(db, connector, call.now), {})
    documents.remove_documents(call, db, connector)
    db.delete(connector)
    revocations.record(db, ConnectorDeletion(store_id=connector.store_id, id=connector.id))


@operation("connectors.sync", ByConnectorName, "connectors.manage", named_connector)
def sync_connector(call: Call, args: ByConnectorName) -> ConnectorEntry:
    """Fetch now, for up to about a minute, unless the service has asked for a pause. The reply holds any failure."""
    with call.read() as db:
        connector = load_connector(db, call)
    dispatch_sync_run(call, connector)
    with call.read() as db:
        return _build_entry(db, load_connector(db, call))
