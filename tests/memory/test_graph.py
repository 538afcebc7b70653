from datetime import timedelta

import pytest

from recall.names import find_mentions
from tests.support.extraction import meet, note
from tests.support.server import START


def get_nodes(caller, **fields):
    """Return the nodes of the caller's graph, by name."""
    return {node["name"]: node for node in caller("graph.get", limit=100, **fields)["nodes"]}


def get_edge_weights(caller):
    """Return the weight of each edge in the caller's graph, by (source, type, target)."""
    edges = caller("graph.get", limit=100)["edges"]
    return {(edge["source"], edge["type"], edge["target"]): edge["weight"] for edge in edges}


def who_knows(caller, topic):
    """Return the names of the people whom the graph connects with the topic."""
    return [person["name"] for person in caller("graph.who", topic=topic)["items"]]


def record_meeting(caller, session, *turns):
    """Record a transcript, given as (speaker, text) pairs."""
    meeting = {"source": "transcript", "session": session, "private": False}
    events = [meeting | {"actor": actor, "text": text} for actor, text in turns]
    caller("memory.record", events=events)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Met with Dr. Ada Okafor about kafka.", {"Ada Okafor": "person", "Kafka": "technology"}),
        ("The quote from Heronsoft beats Zoom.", {"Heronsoft": "vendor", "Zoom": "vendor"}),
        (
            "Ben works on Project Atlas with [[people/Jun Ito|Jun]].",
            {"Ben": "person", "Atlas": "project", "Jun Ito": None},
        ),
        ("Please zoom in on Monday, then run `Kafka Admin` from https://Example.org/Docker.", {}),
    ],
)
def test_names_and_their_kinds_come_from_capitals_links_and_cues(text, names):
    assert {mention.name: mention.kind for mention in find_mentions(text)} == names


def test_meetings_facts_and_decisions_give_weights_meeting_counts_and_typed_edges(campus):
    agent = campus.mia.agent()
    record_meeting(agent, "one", ("Ada Okafor", "We decided to run Kafka ourselves."), ("Ben Ito", "Fine by me."))
    record_meeting(agent, "two", ("Okafor, Ada", "Kafka is up."), ("Ben Ito", "Thanks, Ada."), ("Cy Dunn", "Lunch?"))
    agent("facts.set", subject="Ben Ito", predicate="works_on", value="Atlas")
    agent("facts.set", subject="Atlas", predicate="uses", value="Kafka")

    nodes = get_nodes(agent)
    [decision] = [each["text"] for each in agent.listed("decisions.list")]
    ada = nodes["Ada Okafor"]
    assert ada["kind"] == "person"
    assert ada["weight"] == 3
    assert ada["meetings"] == 2
    assert ada["aliases"] == ["Ada", "Okafor, Ada"]
    assert nodes["Atlas"]["kind"] == "project"
    assert nodes["Kafka"]["kind"] == "technology"
    assert nodes[decision]["kind"] == "decision"
    expected = {
        ("Ada Okafor", "met", "Ben Ito"): 2,
        ("Ada Okafor", "discussed", "Kafka"): 2,
        ("Ada Okafor", "decided", decision): 1,
        ("Ben Ito", "works on", "Atlas"): 1,
    }
    assert expected.items() <= get_edge_weights(agent).items()
    assert set(get_nodes(agent, name="Cy Dunn")) == {"Cy Dunn", "Ada Okafor", "Ben Ito"}
    assert who_knows(agent, "atlas") == ["Ben Ito"]
    assert who_knows(agent, "Kafka") == ["Ada Okafor"]
    assert who_knows(agent, "lunch") == []
    assert set(get_nodes(agent, name=decision)) == {decision, "Ada Okafor", "Kafka"}


def test_capital_letters_alone_make_no_node_but_count_for_a_name_that_is_stated(campus):
    mia = campus.mia
    for text in ("Ask about Sandpiper and the Release Notes.", "Sandpiper needs Release Notes."):
        note(mia, text, actor="Speaker 1", data={"people": ["Platform team", "noreply@heron.example"]})
    mia("facts.set", subject="me", predicate="role", value="Database lead")
    assert set(get_nodes(mia)) == {"Mia Lindqvist", "VPN"}
    note(mia, "A recap", data={"project": "Sandpiper"})
    assert get_nodes(mia)["Sandpiper"]["weight"] == 3


def test_two_names_in_one_passage_make_no_edge(campus):
    note(campus.mia, "[[Kestrel]] and Kafka")
    assert set(get_nodes(campus.mia)) >= {"Kestrel", "Kafka"}
    assert get_edge_weights(campus.mia) == {}


def test_an_appointment_names_its_people_and_shows_nothing_as_discussed(campus):
    for days_ago in (-7, -14):
        note(campus.mia, "Kafka review", days_ago, source="calendar", actor="Ada Park", data={"people": ["Ben Ito"]})
    assert {name: node["weight"] for name, node in get_nodes(campus.mia, kind="person").items()} == {
        "Ada Park": 1,
        "Ben Ito": 1,
    }
    assert get_edge_weights(campus.mia) == {}
    assert who_knows(campus.mia, "Kafka") == []


def test_an_edge_lasts_only_while_its_fact_holds_or_its_decision_is_current(campus, server):
    mia = campus.mia
    tomorrow = (START + timedelta(days=1)).isoformat()
    mia("facts.set", subject="Ben Ito", predicate="manager", value="Ada Park")
    mia("facts.set", subject="Ben Ito", predicate="manager", value="Cy Dunn", valid_from=tomorrow)
    note(mia, "Use Kafka.", type="decision")
    assert set(get_edge_weights(mia)) == {("Ben Ito", "manager", "Ada Park"), ("Use Kafka.", "about", "Kafka")}
    server.clock.now += timedelta(days=2)
    mia("decisions.update", id=mia.listed("decisions.list")[0]["id"], status="replaced")
    assert set(get_edge_weights(mia)) == {("Ben Ito", "manager", "Cy Dunn")}
    assert "Ada Park" not in get_nodes(mia)


def test_every_edge_shows_the_words_that_state_it(campus):
    mia = campus.mia
    turns = ("Ada Okafor: Good morning. We decided to run Kafka ourselves.", "Ben Ito: I work on Atlas.")
    first, second = meet(mia, "one", *turns)
    fact_id = mia("facts.set", subject="Atlas", predicate="uses", value="Redis")["id"]
    content = f"---\nowner: {campus.sam.email}\n---\nIt is big. It needs Docker. See [the VPN](../runbooks/vpn.md)."
    campus.sam("pages.put", vault="platform", path="projects/Atlas.md", content=content)

    evidence = {}
    for source, type_, target in get_edge_weights(mia):
        [evidence[type_, target], *_] = mia("graph.evidence", source=source, type=type_, target=target)["evidence"]
    types = {type_ for type_, _ in evidence}
    assert types == {"works on", "uses", "decided", "about", "owns", "links to", "mentions", "discussed", "met"}
    assert evidence["discussed", "Kafka"]["quote"] == "We decided to run Kafka ourselves."
    assert evidence["about", "Kafka"]["event"] == first
    assert evidence["works on", "Atlas"]["event"] == second
    assert evidence["uses", "Redis"]["fact"] == fact_id
    assert evidence["mentions", "Docker"]["quote"] == "It needs Docker."
    assert evidence["owns", "Atlas"]["path"] == "projects/Atlas.md"
    mia.refused("not_found", "graph.evidence", source="Ben Ito", type="uses", target="Redis")


def test_private_turns_add_nothing_for_a_token_without_private_access(campus):
    agent = campus.mia.agent()
    meet(campus.mia, "open", "Ada Okafor: Kafka is up.", "Ben Ito: Good.")

    def read_all():
        """Return all that the token can learn of the graph."""
        return [agent("graph.get"), agent("entities.get", name="Ada"), agent("graph.who", topic="Kafka")]

    before = read_all()
    meet(campus.mia, "closed", "Ada Okafor: We decided to drop Kafka.", "Ben Ito: I maintain Kafka.", private=True)
    assert read_all() == before
    assert get_edge_weights(campus.mia)["Ada Okafor", "met", "Ben Ito"] == 2


def test_only_evidence_of_work_ties_a_person_to_a_topic(campus):
    mia = campus.mia
    note(mia, "Priya Nair works on Atlas.")
    note(mia, "I asked [[Omar Haddad]] about Atlas, but he has nothing to do with it.")
    mia("facts.set", subject="Omar Haddad", predicate="desk", value="Beside the Atlas room")
    meet(mia, "one", "Ben Ito: I'll send the Atlas plan by Friday.", "Cy Dunn: Atlas is late.", "Di Eze: Is Atlas up?")
    meet(mia, "two", "Cy Dunn: Atlas is on time.", "Di Eze: Is Atlas up?", "Ed Fox: Atlas is new to me.")
    reasons = {person["name"]: person["reasons"] for person in mia("graph.who", topic="Atlas")["items"]}
    assert reasons == {"Priya Nair": ["works on"], "Ben Ito": ["took on work"], "Cy Dunn": ["speaks of it"]}


def test_an_entity_has_its_facts_decisions_commitments_and_relations(campus):
    mia = campus.mia
    meet(
        mia,
        "one",
        "Ada Okafor: We decided to move Atlas to Kafka.",
        "Ben Ito: I work on Atlas. I'll send the Atlas plan by Friday.",
        "Ben Ito: I'll order the Atlases for the library by Friday.",
    )
    mia("facts.set", subject="atlas", predicate="status", value="late")
    atlas = mia.agent()("entities.get", name="ATLAS")
    assert atlas["kind"] == "project"
    assert atlas["summary"] is None
    assert [fact["value"] for fact in atlas["facts"]] == ["late"]
    assert ["Kafka" in decision["evidence"][0]["quote"] for decision in atlas["decisions"]] == [True]
    assert ["plan" in commitment["text"] for commitment in atlas["commitments"]] == [True]
    [work] = [relation for relation in atlas["relations"] if relation["type"] == "works on"]
    assert work["evidence"][0]["quote"] == "I work on Atlas."
    assert len(mia("entities.get", name="Ben")["commitments"]) == 2
    assert len(mia("entities.get", name="Ada")["decisions"]) == 1
    mia.refused("not_found", "entities.get", name="Nobody")


def test_someone_whom_only_a_commitment_names_can_be_looked_up(campus):
    note(campus.mia, "Send the plan", type="commitment")
    campus.mia("commitments.update", id=campus.mia.listed("commitments.list")[0]["id"], owner="Wren Hale")
    assert campus.mia("entities.get", name="hale, wren")["name"] == "Wren Hale"


def test_an_entity_has_nothing_from_a_memory_that_is_outside_the_callers_zone(campus):
    mia = campus.mia
    agent = mia.agent()
    meet(mia, "one", "Ada Okafor: We decided to keep the VPN. I'll renew the VPN licence by Friday.")
    mia("facts.set", subject="VPN", predicate="status", value="slow")
    assert "Ada" in str(agent("entities.get", name="VPN"))
    mia("zones.set", vault="me", zones=["on-prem"])
    vpn = agent("entities.get", name="VPN")
    assert vpn["withheld"] == ["me"]
    for field in ("facts", "decisions", "commitments", "relations", "meetings"):
        assert not vpn[field], field


def test_the_stored_totals_equal_a_fresh_count_after_edits_and_forgetting(campus, server):
    mia = campus.mia
    long_text = "Ada Okafor: " + "Kafka feeds [[Atlas]]. " * 50 + "Atlas runs on Redis. " * 50
    ids = meet(mia, "one", long_text, long_text, "Ben Ito: Kafka is up.", data={"people": ["Cy Dunn"]})
    for value in ("Kafka", "Redis"):
        mia("facts.set", subject="Atlas", predicate="built with", value=value)
        mia("pages.put", vault="me", path="projects/Atlas.md", content=f"It needs {value}.")
    mia("memory.forget", id=ids[0])

    def read_totals():
        """Return the rows of the stored graph, without the times of conversations."""
        rows = server.rows()
        conversations = [row | {"at": None} for row in rows["conversation_names"]]
        return [sorted(map(str, table)) for table in (rows["name_totals"], rows["edge_totals"], conversations)]

    kept_up = read_totals()
    position = ""
    while position := server.operate("north", "recall.rebuild", after=position).store:
        pass
    assert read_totals() == kept_up
    assert get_nodes(mia)["Kafka"]["weight"] == 2


def test_a_merge_can_be_undone_whoever_made_it(campus):
    mia = campus.mia
    record_meeting(mia, "one", ("Ada Okafor", "hello"), ("Okafor, Ada", "hello"), ("A. Okafor", "hello"))
    mia("graph.merge", name="a. okafor", into="Okafor, Ada")
    assert {name: node["weight"] for name, node in get_nodes(mia, kind="person").items()} == {"Ada Okafor": 3}
    mia.refused("conflict", "graph.merge", name="Ada Okafor", into="A. Okafor")
    mia.refused("not_found", "graph.merge", name="Nobody", into="A. Okafor")
    for alias in ("A. Okafor", "Okafor, Ada"):
        mia("graph.split", name=alias)
    assert set(get_nodes(mia, kind="person")) == {"Ada Okafor", "Okafor, Ada", "A. Okafor"}


def test_team_pages_are_in_the_graph_only_while_and_where_they_may_be_read(campus):
    content = f"---\nowner: {campus.sam.email}\naliases: [The big move]\n---\nIt runs on Kubernetes."
    campus.sam("pages.put", vault="platform", path="projects/Zebrafinch.md", content=content)
    mia = campus.mia
    agent = mia.agent()
    assert get_nodes(agent, name="the big move")["Zebrafinch"]["path"] == "projects/Zebrafinch.md"
    assert who_knows(agent, "Zebrafinch") == ["Sam Okoro"]
    assert "Zebrafinch" not in get_nodes(mia.agent(folders=["runbooks"]))
    assert "Zebrafinch" not in get_nodes(campus.otto)
    campus.sam("zones.set", vault="platform", zones=["on-prem"])
    assert "Zebrafinch" not in get_nodes(agent)
    assert "Zebrafinch" in get_nodes(mia)
    campus.sam("members.remove", team="platform", email=mia.email)
    assert get_nodes(mia) == {}
