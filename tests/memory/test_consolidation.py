from datetime import timedelta


def test_what_recurs_on_several_days_is_promoted_once_unless_it_is_private(campus, server):
    days = [(server.clock.now - timedelta(days=days)).isoformat() for days in (1, 3, 5)]
    events = [{"text": text, "at": at} for at in days for text in ("The VPN dropped", "#private A job at Datadog")]
    campus.mia("memory.record", events=[*events, *[{"text": "Kafka, all in one day"}] * 4])
    assert campus.mia("memory.consolidate")["promoted"] == ["VPN"]
    assert campus.mia("memory.consolidate")["promoted"] == []
    [pattern] = campus.mia.listed("facts.list")
    assert (pattern["subject"], len(pattern["evidence"])) == ("VPN", 3)
    assert "VPN pattern: keeps coming up" in campus.mia.agent()("context.get")["text"]


def test_an_unused_fact_fades_from_the_brief_but_is_kept_and_comes_back_with_use(campus, server):
    agent = campus.mia.agent()
    campus.mia("facts.set", subject="Mia", predicate="birthplace", value="Umeå")
    for predicate, value in (("editor", "Helix"), ("keyboard", "Planck")):
        agent("facts.set", subject="Mia", predicate=predicate, value=value)

    def brief():
        return [value for value in ("Umeå", "Helix", "Planck") if value in agent("context.get")["text"]]

    server.clock.now += timedelta(days=200)
    assert brief() == ["Umeå", "Helix", "Planck"]
    agent.search("editor")
    run = agent("memory.consolidate")
    assert (run["reinforced"], run["faded"], brief()) == (1, 1, ["Umeå", "Helix"])
    assert agent("memory.consolidate")["reinforced"] == 0
    assert "Planck" in agent("context.get", prompt="Which keyboard?")["text"]
    agent("memory.consolidate")
    assert brief() == ["Umeå", "Helix", "Planck"]


def test_a_run_offers_at_most_eight_stubs_for_heavy_nodes_without_a_page(campus):
    mia, names = campus.mia, [f"Topic {letter}" for letter in "ABCDEFGHIJK"]
    mia("memory.record", events=[{"text": " ".join(f"[[{name}]]" for name in names)}] * 5 + [{"text": "[[Light]]"}])
    campus.sam("pages.put", vault="platform", path="Topic A.md", content="Written")
    assert [mia("memory.consolidate")["stubs"] for _ in range(3)] == [names[1:9], names[9:], []]
    stub = {"vault": "me", "path": "generated/stubs/Topic B.md"}
    assert "5 items mention" in mia("pages.get", **stub)["content"]
    mia("pages.put", vault="me", path="Topic B.md", content="Written")
    mia.refused("not_found", "pages.get", **stub)
