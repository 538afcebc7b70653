"""Operations that read the graph."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from pydantic import Field

from core.errors import NotFound
from core.schemas import Input, Line, Output
from memory.graph import involvement, meetings
from memory.graph.edges import Edge
from memory.graph.evidence import EdgeEvidence, find_evidence
from memory.graph.involvement import Tie
from memory.graph.nodes import Node
from memory.graph.reader import GraphReader, rank_edges
from policy.call import Call
from policy.operation import operation
from policy.resources import own_account
from recall.names import EntityKind

_MAX_EVIDENCE_PER_PERSON = 5
_MAX_EDGES_PER_NODE = 10
# Everyone in a meeting has met everyone else, so these edges would crowd out the others.
_MAX_MET_EDGES_PER_NODE = 2


class GraphRequest(Input):
    name: Line | None = Field(
        default=None, description="Show this node and its neighbours. The default is the most mentioned nodes."
    )
    kind: EntityKind | Literal["topic"] | None = None
    limit: int = Field(default=25, ge=1, le=200)


class PeopleQuery(Input):
    topic: Line = Field(description="A project, a technology or a few words.")
    limit: int = Field(default=10, ge=1, le=100)


class EdgeQuery(Input):
    source: Line
    target: Line
    type: Line
    limit: int = Field(default=10, ge=1, le=50)


class NodeEntry(Output):
    name: str
    kind: str = Field(description="`person`, `technology`, `vendor`, `decision`, `project` or `topic`.")
    weight: int = Field(description="How many events, facts and pages mention the node.")
    meetings: int
    aliases: list[str]
    vault: str | None
    path: str | None = Field(description="The page about the node, if there is one.")


class EdgeEntry(Output):
    source: str
    target: str
    type: str = Field(description="A fact's predicate, or `met`, `discussed`, `decided`, `about`, `owns` and the like.")
    weight: int


class Graph(Output):
    nodes: list[NodeEntry]
    edges: list[EdgeEntry]
    withheld: list[str]


class RelationEntry(EdgeEntry):
    evidence: list[EdgeEvidence] = Field(description="Quotes from the items that state the relation.")


class InvolvedPerson(Output):
    name: str
    weight: int
    last_at: datetime | None
    reasons: list[str] = Field(
        description="A fact's predicate, `owns its page`, `took on work`, `decided` or `speaks of it`."
    )
    evidence: list[str] = Field(description="The ids of events and facts, and the paths of pages.")
    quotes: list[EdgeEvidence] = Field(description="The words of each of those, the strongest first.")


class InvolvedPeople(Output):
    items: list[InvolvedPerson]
    withheld: list[str]


@operation("graph.get", GraphRequest, "organization.use", own_account, agents=True)
def get_graph(call: Call, args: GraphRequest) -> Graph:
    """Get the graph of people, technologies, vendors, decisions and projects.

    The graph covers your memory and the pages that you may read.
    """
    with call.read() as db:
        graph = GraphReader(call, db)
        around: Counter[Edge] = Counter()
        if args.name:
            centre = graph.require_node(args.name)
            around = graph.count_edges_around(centre)
            neighbours = [node for node in graph.list_neighbours(centre, around) if args.kind in (None, node.kind)]
            shown = [centre, *neighbours][: args.limit]
        else:
            shown = graph.list_heaviest(args.kind, args.limit)
        weights = graph.count_edges_between(shown) | around
        node_entries = [build_node_entry(graph, node) for node in shown]

    edges = _choose_edges([*rank_edges(around), *rank_edges(weights)], shown, args.limit)
    return Graph(
        nodes=node_entries,
        edges=[_build_edge_entry(graph, edge, weights[edge]) for edge in edges],
        withheld=graph.scope.withheld,
    )


@operation("graph.evidence", EdgeQuery, "organization.use", own_account, agents=True)
def get_edge_evidence(call: Call, args: EdgeQuery) -> RelationEntry:
    """Get one edge of the graph, with quotes from the latest events, facts and pages that state it."""
    with call.read() as db:
        graph = GraphReader(call, db)
        source = graph.require_node(args.source)
        target = graph.require_node(args.target)
        weights = graph.count_edges_between([source, target])
        if args.type == meetings.MET:
            weights |= graph.count_edges_around(source) | graph.count_edges_around(target)
        edge = Edge(source.key, target.key, args.type)
        if args.type == meetings.MET and edge not in weights:
            edge = Edge(target.key, source.key, args.type)
        if edge not in weights:
            raise NotFound("edge in the graph")
        return build_relation_entry(graph, edge, weights[edge], args.limit)


@operation("graph.who", PeopleQuery, "organization.use", own_account, agents=True)
def find_people(call: Call, args: PeopleQuery) -> InvolvedPeople:
    """Find who works on something.

    These are the people whom a fact, a page, a commitment or a decision ties to it, or who keep speaking of it.
    """
    ties_by_person = defaultdict(list)
    with call.read() as db:
        graph = GraphReader(call, db)
        for tie in involvement.find_ties(graph, args.topic):
            ties_by_person[tie.person].append(tie)
    people = [_sum_ties(name, ties) for name, ties in ties_by_person.items()]
    people.sort(key=lambda person: (-person.weight, person.name))
    return InvolvedPeople(items=people[: args.limit], withheld=graph.scope.withheld)


def build_node_entry(graph: GraphReader, node: Node) -> NodeEntry:
    """Return a node as the API shows it."""
    return NodeEntry(
        name=node.name,
        kind=node.kind,
        weight=node.weight,
        meetings=meetings.count_meetings(graph.db, graph.scope, node),
        aliases=node.aliases,
        vault=node.page.vault if node.page else None,
        path=node.page.path if node.page else None,
    )


def build_relation_entry(graph: GraphReader, edge: Edge, weight: int, max_quotes: int) -> RelationEntry:
    """Return an edge with its evidence, as the API shows it."""
    fields = _build_edge_entry(graph, edge, weight).model_dump()
    return RelationEntry(**fields, evidence=find_evidence(graph, edge, max_quotes))


def _build_edge_entry(graph: GraphReader, edge: Edge, weight: int) -> EdgeEntry:
    """Return an edge as the API shows it."""
    source = graph.get_node(edge.source)
    target = graph.get_node(edge.target)
    return EdgeEntry(source=source.name, target=target.name, type=edge.type, weight=weight)


def _choose_edges(ranked_edges: Sequence[Edge], shown: Sequence[Node], limit: int) -> list[Edge]:
    """Return the first distinct edges between shown nodes, with only a few that say who met."""
    keys = {node.key for node in shown}
    edges = [edge for edge in dict.fromkeys(ranked_edges) if edge.source in keys and edge.target in keys]
    met_edges = [edge for edge in edges if edge.type == meetings.MET]
    surplus = set(met_edges[_MAX_MET_EDGES_PER_NODE * limit :])
    return [edge for edge in edges if edge not in surplus][: _MAX_EDGES_PER_NODE * limit]


def _sum_ties(name: str, ties: Sequence[Tie]) -> InvolvedPerson:
    """Sum up what ties one person to a topic. Each item counts once, by its strongest tie."""
    strongest_ties: dict[str, Tie] = {}
    for tie in sorted(ties, key=lambda tie: -tie.weight):
        strongest_ties.setdefault(tie.source, tie)
    return InvolvedPerson(
        name=name,
        weight=sum(tie.weight for tie in strongest_ties.values()),
        last_at=max((tie.evidence.at for tie in ties if tie.evidence.at), default=None),
        reasons=list(dict.fromkeys(tie.reason for tie in strongest_ties.values())),
        evidence=list(strongest_ties)[:_MAX_EVIDENCE_PER_PERSON],
        quotes=[tie.evidence for tie in strongest_ties.values()][:_MAX_EVIDENCE_PER_PERSON],
    )
