"""The hub's operations for moving a personal store to a home node: freezing it, and then erasing it."""

from pydantic import Field

from core.errors import Conflict
from core.schemas import Done, Input
from policy.call import Call
from policy.operation import operation
from policy.resources import own_account
from tenancy.hosting import refuse_on_home_node
from tenancy.lifecycle.erasure import ErasureConfirmation, ErasureReceipt, begin_own_erasure, erase_store
from tenancy.models import Organization, Person


class HostingChoice(Input):
    hosted: bool = Field(description="False freezes your personal store here, so that it can move to a home node.")


@operation("hosting.set", HostingChoice, "account.control", own_account, writes=True)
def set_hosting(call: Call, args: HostingChoice) -> Done:
    """Freeze or unfreeze your personal store.

    You can still read and export a frozen store, and forget what it holds.
    """
    db = call.transaction()
    organization = db.get_one(Organization, db.org_id)
    if args.hosted and organization.home_nodes:
        raise Conflict("The organization requires home nodes, so this server hosts no personal memory.")
    if not args.hosted:
        refuse_on_home_node(db, "This server is your home node. Do this on the hub.")
    db.get_one(Person, call.caller.person_id).frozen = not args.hosted
    return Done()


@operation("hosting.erase", ErasureConfirmation, "account.control", own_account, writes=True)
def erase_hosted_store(call: Call, args: ErasureConfirmation) -> ErasureReceipt:
    """Erase your frozen personal store, for good. Your account, teams, tokens, consent and signals stay."""
    db, person = begin_own_erasure(call, args)
    if not (person.frozen or db.get_one(Organization, db.org_id).home_nodes):
        raise Conflict("Your store is in use here. Freeze it with hosting.set, and copy it to your home node first.")
    return erase_store(call, person)
