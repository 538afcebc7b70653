import pytest

from recall.names import names_in


def nodes(caller, **fields):
    return {node["name"]: node for node in caller("graph.get", limit=100, **fields)["nodes"]}


def edges(caller, **fields):
    return {
        (e["source"], e["type"], e["target"]): e["weight"] for e in caller("graph.get", limit=100, **fields)["edges"]
    }


def meet(caller, session, *turns):
    events = [{"source": "transcript", "session": session, "actor": actor, "text": text} for actor, text in turns]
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
    assert {found.name: found.kind for found in names_in(text)} == names


def test_meetings_facts_and_decisions_give_weights_meeting_counts_and_typed_edges(campus):
    agent = campus.mia.agent()
    meet(agent, "one", ("Ada Okafor", "We decided to run Kafka ourselves."), ("Ben Ito", "Fine by me."))
    meet(agent, "two", ("Okafor, Ada", "Kafka is up."), ("Ben Ito", "Thanks, Ada."), ("Cy Dunn", "Lunch?"))
    agent("facts.set", subject="Ben Ito", predicate="works_on", value="Atlas")
    agent("facts.set", subject="Atlas", predicate="uses", value="Kafka")

    graph, decision = nodes(agent), "We decided to run Kafka ourselves."
    ada = graph["Ada Okafor"]
    assert (ada["kind"], ada["weight"], ada["meetings"], ada["aliases"]) == ("person", 3, 2, ["Ada", "Okafor, Ada"])
    assert [graph[name]["kind"] for name in ("Atlas", "Kafka", decision)] == ["project", "technology", "decision"]
    expected = {
        ("Ada Okafor", "met", "Ben Ito"): 2,
        ("Ada Okafor", "discussed", "Kafka"): 2,
        ("Ada Okafor", "decided", decision): 1,
        ("Ben Ito", "works on", "Atlas"): 1,
    }
    assert expected.items() <= edges(agent).items()
    assert set(nodes(agent, name="Cy Dunn")) == {"Cy Dunn", "Ada Okafor", "Ben Ito"}
    who = {
        topic: [each["name"] for each in agent("graph.who", topic=topic)["items"]]
        for topic in ("atlas", "Kafka", "lunch")
    }
    assert who == {"atlas": ["Ben Ito"], "Kafka": ["Ada Okafor"], "lunch": ["Cy Dunn"]}


def test_a_merge_can_be_undone_whoever_made_it(campus):
    mia = campus.mia
    meet(mia, "one", ("Ada Okafor", "hello"), ("Okafor, Ada", "hello"), ("A. Okafor", "hello"))
    mia("graph.merge", name="a. okafor", into="Okafor, Ada")
    assert {name: node["weight"] for name, node in nodes(mia, kind="person").items()} == {"Ada Okafor": 3}
    mia.refused("conflict", "graph.merge", name="Ada Okafor", into="A. Okafor")
    mia.refused("not_found", "graph.merge", name="Nobody", into="A. Okafor")
    for alias in ("A. Okafor", "Okafor, Ada"):
        mia("graph.split", name=alias)
    assert set(nodes(mia, kind="person")) == {"Ada Okafor", "Okafor, Ada", "A. Okafor"}


def test_team_pages_are_in_the_graph_only_while_and_where_they_may_be_read(campus):
    content = f"---\nowner: {campus.sam.email}\naliases: [The big move]\n---\nIt runs on Kubernetes."
    campus.sam("pages.put", vault="platform", path="projects/Zebrafinch.md", content=content)
    mia, agent = campus.mia, campus.mia.agent()
    assert nodes(agent, name="the big move")["Zebrafinch"]["path"] == "projects/Zebrafinch.md"
    assert [each["name"] for each in agent("graph.who", topic="Zebrafinch")["items"]] == ["Sam Okoro"]
    assert "Zebrafinch" not in nodes(mia.agent(folders=["runbooks"])) | nodes(campus.otto)
    campus.sam("zones.set", vault="platform", zones=["on-prem"])
    assert ("Zebrafinch" in nodes(agent), "Zebrafinch" in nodes(mia)) == (False, True)
    campus.sam("members.remove", team="platform", email=mia.email)
    assert nodes(mia) == {}
