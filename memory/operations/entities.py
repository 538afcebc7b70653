"""The operation that gathers what is known of one person, project, technology or vendor."""

from pydantic import Field
from sqlmodel import col, or_

from core.errors import NotFound
from core.schemas import Input, Line
from memory import facts, identity
from memory.aliases import OWNER_KEY
from memory.graph import items
from memory.graph.nodes import Node
from memory.graph.reader import GraphReader, rank_edges
from memory.items import store
from memory.items.status import derive_commitment_status
from memory.models import Commitment, Fact
from memory.operations.commitments import CommitmentEntry, build_commitment_entries
from memory.operations.decisions import DecisionEntry, build_decision_entries
from memory.operations.facts import FactEntry, build_fact_entries
from memory.operations.graph import NodeEntry, RelationEntry, build_node_entry, build_relation_entry
from policy.call import Call
from policy.operation import operation
from policy.resources import own_account
from recall.names import name_key
from recall.person_names import may_be_person

_MAX_FACTS = 100
_MAX_COMMITMENTS = 20
_MAX_RELATIONS = 15
_MAX_QUOTES_PER_RELATION = 2


class ByEntityName(Input):
    name: Line = Field(description="Any of the entity's names, or `me`.")


class EntityEntry(NodeEntry):
    summary: str | None = Field(description="Null, unless a summary has been written.")
    facts: list[FactEntry] = Field(description="Up to 100 current facts that have the entity as their subject.")
    decisions: list[DecisionEntry] = Field(description="The latest 20 current decisions about it, or by the person.")
    commitments: list[CommitmentEntry] = Field(
        description="Up to 20 that name it, or that the person owes or is owed. Those still to do come first."
    )
    relations: list[RelationEntry] = Field(description="Its 15 strongest edges. graph.get has the others.")
    withheld: list[str]


@operation("entities.get", ByEntityName, "organization.use", own_account, agents=True)
def get_entity(call: Call, args: ByEntityName) -> EntityEntry:
    """Get what is known of a person, a project, a technology or a vendor, by any of its names.

    The reply has its facts, decisions, commitments and relations, each with the quotes that it rests on.
    """
    with call.read() as db:
        graph = GraphReader(call, db)
        node = graph.nodes.find_by_name(args.name) or _find_unlisted_person(call, graph, args.name)
        weights = graph.count_edges_around(node)
        relations = []
        for edge in rank_edges(weights)[:_MAX_RELATIONS]:
            relations.append(build_relation_entry(graph, edge, weights[edge], _MAX_QUOTES_PER_RELATION))
        return EntityEntry(
            **build_node_entry(graph, node).model_dump(),
            summary=None,
            facts=build_fact_entries(db, call.caller, _list_facts(call, graph, node)),
            decisions=build_decision_entries(db, call.caller, graph.find_decisions(node)),
            commitments=build_commitment_entries(
                db, call, _list_commitments(call, graph, node), graph.nodes.identities
            ),
            relations=relations,
            withheld=graph.scope.withheld,
        )


def _find_unlisted_person(call: Call, graph: GraphReader, name: str) -> Node:
    """Return a node for the caller, or for someone whom only commitments name, or raise NotFound."""
    key = graph.nodes.identities.resolve(name_key(name))
    if key == OWNER_KEY:
        return Node(key, call.caller.name, "person", 0, {})
    node = Node(key, name, "person", 0, {})
    commitments = _list_commitments(call, graph, node)
    if not commitments:
        raise NotFound("name in the graph")
    is_owner = graph.nodes.identities.resolve(commitments[0].owner_key or "") == key
    stored_name = commitments[0].owner if is_owner else commitments[0].recipient
    return Node(key, stored_name or name, "person" if may_be_person(key) else "topic", 0, {})


def _list_facts(call: Call, graph: GraphReader, node: Node) -> list[Fact]:
    """Return the caller's current facts about a node."""
    view = graph.fact_view
    ends_at = view.derive("ends_at")
    query = facts.select_visible_facts(call.caller).where(
        col(Fact.spelling_key).in_(view.spelling_keys.get(node.key, ())),
        view.derive("disputes").is_(None),
        Fact.valid_from <= call.now,
        or_(ends_at.is_(None), ends_at > call.now),
    )
    return view.apply(graph.db.exec(query.order_by(Fact.predicate_key, col(Fact.position)).limit(_MAX_FACTS)).all())


def _list_commitments(call: Call, graph: GraphReader, node: Node) -> list[Commitment]:
    """Return the commitments that a person owes or is owed, or that name any other node."""
    if graph.scope.personal_store_id is None:
        return []
    status = derive_commitment_status(call.caller, call.now)
    query = store.select_visible_items(call.caller, Commitment).where(status != "dismissed")
    query = query.order_by(status != "open", col(Commitment.at).desc(), col(Commitment.id))
    if node.kind != "person" and node.spellings:
        return items.find_items_about(graph.db, query, Commitment, node, _MAX_COMMITMENTS)
    conditions = []
    for key_column in (Commitment.owner_key, Commitment.recipient_key):
        conditions.append(
            identity.match_person(graph.db, call.caller, graph.nodes.identities, node.key, col(key_column))
        )
    return list(graph.db.exec(query.where(or_(*conditions)).limit(_MAX_COMMITMENTS)))
