"""Operations that say which names are one thing, and which names are the caller's own."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from pydantic import Field
from sqlmodel import col, delete, select

from core.database import TenantSession
from core.errors import Conflict, Forbidden, Invalid, NotFound
from core.schemas import Done, Input, Line, NoInput, Output
from memory import fact_subjects, identity
from memory.aliases import OWNER_KEY
from memory.graph.nodes import Node, NodeIndex
from memory.models import Alias, Fact, OwnName
from policy.call import Call
from policy.operation import operation
from policy.resources import own_store
from recall.names import is_name, name_key
from recall.read_scope import ReadScope

MAX_OWN_NAMES = 20


class ByNodeName(Input):
    name: Line


class NodeMerge(ByNodeName):
    into: Line


class OwnNamesChange(Input):
    names: list[Line] = Field(
        max_length=MAX_OWN_NAMES, description="All your other names, handles and addresses. They replace the old list."
    )


class OwnNames(Output):
    names: list[str] = Field(description="Those beyond the name and the address of your account.")


@operation("graph.merge", NodeMerge, "memory.write", own_store, agents=True, writes=True)
def merge_names(call: Call, args: NodeMerge) -> Done:
    """Say that two names are one thing, so that their facts share a timeline. graph.split undoes all of that."""
    db = call.transaction()
    nodes = NodeIndex(db, call.caller, ReadScope.for_caller(call), also=[name_key(args.name), name_key(args.into)])
    key = _require_node(nodes, args.name).key
    target_key = _require_node(nodes, args.into).key
    if key == target_key:
        key, target_key = _find_shared_keys(call, args)
    with _change_aliases(call):
        # The owner keeps their key, whichever way they are merged.
        if key == OWNER_KEY:
            db.merge(Alias(store_id=call.store.id, key=target_key, into=OWNER_KEY))
        else:
            db.merge(Alias(store_id=call.store.id, key=key, into=target_key))
    return Done()


@operation("graph.split", ByNodeName, "memory.write", own_store, agents=True, writes=True)
def split_name(call: Call, args: ByNodeName) -> Done:
    """Make an alias a node of its own again, with its own facts, whether you merged it or the server did."""
    db = call.transaction()
    key = name_key(args.name)
    nodes = NodeIndex(db, call.caller, ReadScope.for_caller(call))
    node = _require_node(nodes, args.name)
    if nodes.identities.is_own_name(key):
        raise Conflict("name: is one of your own names. Your account and names.set say which those are.")
    if key == node.key or key not in nodes.identities.known_keys | set(nodes.identities.given_names):
        raise Conflict("name: must be one of the `aliases` that graph.get lists for a node.")
    with _change_aliases(call):
        db.merge(Alias(store_id=call.store.id, key=key, into=None))
    return Done()


@operation("names.get", NoInput, "memory.read", own_store, agents=True)
def get_own_names(call: Call, args: NoInput) -> OwnNames:
    """Get the other names, handles and addresses that you have said are yours."""
    with call.read() as db:
        return OwnNames(names=sorted(db.exec(select(OwnName.name).where(OwnName.store_id == call.store.id))))


@operation("names.set", OwnNamesChange, "memory.write", own_store, writes=True)
def set_own_names(call: Call, args: OwnNamesChange) -> OwnNames:
    """Say which other names are yours. Commitments and facts under them are then yours, whenever they were stored."""
    names_by_key: dict[str, str] = {}
    for number, name in enumerate(args.names):
        if not is_name(name) or not any(map(str.isalpha, name)):
            raise Invalid(f"names.{number}: must be a name, a handle or an address.")
        names_by_key.setdefault(name_key(name), name.strip())
    db = call.transaction()
    with _change_aliases(call):
        db.exec(delete(OwnName).where(col(OwnName.store_id) == call.store.id))
        db.add_all(OwnName(store_id=call.store.id, name=name) for name in names_by_key.values())
    return OwnNames(names=sorted(names_by_key.values()))


def _find_shared_keys(call: Call, args: NodeMerge) -> tuple[str, str]:
    """Return the keys of two names that only a private event or a page joins so far, or raise Conflict."""
    shared = identity.load_memory_identities(call.transaction(), call.store.id)
    key = shared.resolve(name_key(args.name))
    target_key = shared.resolve(name_key(args.into))
    if key == target_key or not shared.known_keys.issuperset((key, target_key)):
        raise Conflict("These are one node already.")
    return key, target_key


@contextmanager
def _change_aliases(call: Call) -> Iterator[None]:
    """Bring the facts' timelines up to date after the block, or raise Forbidden if an agent would end a locked fact."""
    db = call.transaction()
    ends_before = _load_locked_ends(call, db)
    yield
    if not ends_before:
        fact_subjects.join_in_steps(call, completes_call=True)
        return
    # The change may still be refused, so none of it may commit yet.
    fact_subjects.join_subjects(db, call.store.id)
    for fact_id, end in _load_locked_ends(call, db).items():
        end_before = ends_before[fact_id]
        if end is not None and (end_before is None or end < end_before):
            raise Forbidden("This would end a fact that your owner asserted, so only they can do it.")


def _load_locked_ends(call: Call, db: TenantSession) -> dict[str, datetime | None]:
    """Return when each fact that the caller may not change ends, by the fact's id."""
    if call.caller.kind == "human":
        return {}
    view = fact_subjects.load_view(
        db, call.store.id, identity.load_identities(db, call.caller), sees_private=call.caller.sees_private
    )
    locked_facts = db.exec(select(Fact).where(Fact.store_id == call.store.id, col(Fact.locked))).all()
    return {fact.id: fact.ends_at for fact in view.apply(locked_facts)}


def _require_node(nodes: NodeIndex, name: str) -> Node:
    """Return the node that a name stands for, or raise NotFound. The caller is one even if nothing mentions them."""
    node = nodes.find_by_name(name)
    if node is not None:
        return node
    if nodes.identities.resolve(name_key(name)) == OWNER_KEY:
        return Node(OWNER_KEY, nodes.identities.owner.name, "person", 0, {})
    raise NotFound("name in the graph")
