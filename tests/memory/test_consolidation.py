from datetime import timedelta


def test_what_recurs_on_several_days_is_promoted_once_unless_it_is_private(campus, server):
    events = []
    for days_ago in (1, 3, 5):
        at = (server.clock.now - timedelta(days=days_ago)).isoformat()
        events.append({"text": "The VPN dropped", "at": at})
        events.append({"text": "#private A job at Datadog", "at": at})
    events += [{"text": "Kafka, all in one day"}] * 4
    campus.mia("memory.record", events=events)
    assert campus.mia("memory.consolidate")["promoted"] == ["VPN"]
    assert campus.mia("memory.consolidate")["promoted"] == []
    [pattern] = campus.mia.listed("facts.list")
    assert pattern["subject"] == "VPN"
    assert len(pattern["evidence"]) == 3
    assert "keeps coming up" not in campus.mia.agent()("context.get")["text"]


def test_a_recurring_capitalized_name_is_a_pattern_but_no_node(campus, server):
    times = [(server.clock.now - timedelta(days=days_ago)).isoformat() for days_ago in (1, 3, 5)]
    campus.mia("memory.record", events=[{"text": "I met with Jun about Kestrel.", "at": at} for at in times])
    assert campus.mia("memory.consolidate")["promoted"] == ["Kestrel"]
    assert "Kestrel" not in str(campus.mia("graph.get"))


def test_an_unused_fact_fades_from_the_brief_but_is_kept_and_comes_back_with_use(campus, server):
    agent = campus.mia.agent()
    campus.mia("facts.set", subject="Mia", predicate="birthplace", value="Umeå")
    for predicate, value in (("editor", "Helix"), ("keyboard", "Planck")):
        agent("facts.set", subject="Mia", predicate=predicate, value=value)

    def values_in_brief():
        """Return the facts' values that the agent's brief mentions."""
        return [value for value in ("Umeå", "Helix", "Planck") if value in agent("context.get")["text"]]

    server.clock.now += timedelta(days=200)
    assert values_in_brief() == ["Umeå", "Helix", "Planck"]
    agent.search("editor")
    consolidation = agent("memory.consolidate")
    assert consolidation["reinforced"] == 1
    assert consolidation["faded"] == 1
    assert values_in_brief() == ["Umeå", "Helix"]
    assert agent("memory.consolidate")["reinforced"] == 0
    assert "Planck" in agent("context.get", prompt="Which keyboard?")["text"]
    agent("memory.consolidate")
    assert values_in_brief() == ["Umeå", "Helix", "Planck"]
