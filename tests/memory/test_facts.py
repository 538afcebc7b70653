from datetime import timedelta

DESK = {"subject": "Mia Lindqvist", "predicate": "desk"}


def values(caller, **fields):
    return [fact["value"] for fact in caller.listed("facts.list", **fields)]


def searched(caller):
    return [hit["text"] for hit in caller.search("desk hotel", origin="fact")]


def test_a_new_value_supersedes_the_old_which_stays_answerable_whatever_order_they_arrive_in(campus):
    agent = campus.mia.agent()
    old = agent("facts.set", **DESK, value="Larch", valid_from="2028-01-01T00:00:00Z")
    new = agent("facts.set", subject="lindqvist, mia", predicate="Desk", value="Elm")
    assert (old["supersedes"], new["supersedes"]) == (None, old["id"])
    agent("facts.set", **DESK, value="Oak", valid_from="2029-01-01T00:00:00Z")
    agent("facts.set", **DESK, value="Yew", valid_from="2031-01-01T00:00:00Z")
    assert (values(agent), searched(agent)) == (["Elm"], ["lindqvist, mia Desk: Elm"])
    assert [values(agent, as_of=f"{year}-06-01T00:00:00Z") for year in (2027, 2028, 2029, 2031)] == [
        [],
        ["Larch"],
        ["Oak"],
        ["Yew"],
    ]
    assert values(agent, history=True, limit=1) == ["Larch", "Oak", "Elm", "Yew"]


def test_the_same_value_confirms_a_fact_and_adds_its_evidence(campus):
    agent = campus.mia.agent()
    events = agent("memory.record", events=[{"text": "Moved to Elm"}, {"text": "At Elm again"}])["ids"]
    first = agent("facts.set", **DESK, value="Elm", evidence=events[:1], confidence=0.5)
    assert agent("facts.set", **DESK, value=" elm", evidence=events, confidence=0.8) == first
    [fact] = agent.listed("facts.list")
    assert (fact["evidence"], fact["confidence"]) == (events, 0.8)
    others = campus.otto.listed("memory.list")[0]["id"]
    agent.refused("not_found", "facts.set", **DESK, value="Oak", evidence=[others])


def test_a_predicate_with_many_values_keeps_each_until_it_is_ended(campus, server):
    agent, speaks = campus.mia.agent(), {"subject": "Mia", "predicate": "speaks"}
    swedish = agent("facts.set", **speaks, value="Swedish", many=True)
    assert agent("facts.set", **speaks, value="English")["supersedes"] is None
    server.clock.now += timedelta(days=1)
    agent("facts.end", id=swedish["id"])
    assert (values(agent), values(agent, as_of="2030-03-11T12:00:00Z")) == (["English"], ["Swedish", "English"])


def test_a_temporary_fact_expires_at_the_end_of_the_persons_own_week(campus, server):
    campus.mia("me.update", time_zone="Asia/Tokyo")
    agent, hotel = campus.mia.agent(), {"subject": "Mia", "predicate": "hotel", "value": "The Heron"}
    agent.refused("invalid", "facts.set", **hotel, during="a while")
    agent.refused("invalid", "facts.set", **hotel, valid_until="2020-01-01T00:00:00Z")
    agent("facts.set", **hotel, during="this week")
    assert (agent.listed("facts.list")[0]["valid_until"], len(searched(agent))) == ("2030-03-17T15:00:00Z", 1)
    server.clock.now += timedelta(days=7)
    assert values(agent) == searched(agent) == []


def test_an_agent_cannot_change_what_a_human_asserted_and_the_owner_settles_it(campus):
    agent = campus.mia.agent()
    agent("facts.set", **DESK, value="Planned", valid_from="2031-01-01T00:00:00Z")
    mine = campus.mia("facts.set", **DESK, value="Elm")["id"]
    oak = agent("facts.set", **DESK, value="Oak")
    assert (oak["disputed"], oak["supersedes"]) == (True, None)
    assert agent("facts.set", **DESK, value="Oak") == oak
    agent("facts.set", **DESK, value="Elm", valid_until="2030-03-12T00:00:00Z", confidence=0.1)
    agent.refused("forbidden", "facts.end", id=mine)
    agent.refused("conflict", "facts.set", **DESK, value="Oak", many=True)
    assert values(agent) == values(agent, as_of="2032-01-01T00:00:00Z") == ["Elm"]
    assert searched(agent) == ["Mia Lindqvist desk: Elm"]

    disputes = campus.mia.listed("facts.list", disputed=True)
    assert [(fact["value"], fact["disputes"]) for fact in disputes] == [("Oak", mine), ("Planned", mine)]
    campus.mia("facts.settle", id=disputes[1]["id"], accept=False)
    campus.mia("facts.settle", id=oak["id"], accept=True)
    assert (values(agent), values(campus.mia, disputed=True)) == (["Oak"], [])
    assert agent("facts.set", **DESK, value="Yew")["disputed"]


def test_a_fact_from_private_evidence_is_private_and_cannot_be_guessed(campus):
    agent, clinic = campus.mia.agent(), {"subject": "Mia", "predicate": "clinic"}
    events = campus.mia("memory.record", events=[{"text": "#private At Fernside"}])["ids"]
    hidden = campus.mia("facts.set", **clinic, value="Fernside", evidence=events)["id"]
    agent.refused("not_found", "facts.get", id=hidden)
    assert "Fernside" not in str(
        [agent("facts.list", history=True), agent.search("clinic"), agent("context.get"), agent("graph.get")]
    )
    right, wrong = (agent("facts.set", **clinic, value=guess) for guess in ("Fernside", "Elsewhere"))
    assert {**right, "id": ""} == {**wrong, "id": ""}
    assert values(campus.mia.agent(private=True)) == ["Fernside"]


def test_setting_a_fact_again_can_hide_it_or_make_it_last(campus, server):
    mia, agent = campus.mia, campus.mia.agent()
    doctor, city = ({"subject": "me", "predicate": name, "value": "Voss"} for name in ("doctor", "city"))
    mia("facts.set", **doctor)
    mia("facts.set", **doctor, private=True)
    mia("facts.set", **city, during="today")
    mia("facts.set", **city)
    assert [(fact["predicate"], fact["valid_until"]) for fact in agent.listed("facts.list")] == [("city", None)]
    assert [hit["text"] for hit in agent.search("Voss")] == ["me city: Voss"]


def test_a_lock_holds_however_an_agent_names_the_owner(campus):
    campus.mia("facts.set", subject="me", predicate="desk", value="B-214")
    for subject in ("Mia Lindqvist", "Lindqvist, Mia", "User", campus.mia.email):
        assert campus.mia.agent()("facts.set", subject=subject, predicate="desk", value="D-5")["disputed"]
    assert not campus.mia.agent()("facts.set", subject="Mia Berg", predicate="desk", value="D-5")["disputed"]


def test_a_period_that_could_mean_the_past_or_the_future_is_refused(campus):
    trip = {"subject": "me", "predicate": "city", "value": "Oslo"}
    for phrase in ("until Friday", "on Monday", "in January", "2031-01-05 to 2031-01-09"):
        campus.mia.refused("invalid", "facts.set", **trip, during=phrase)
    made = campus.mia("facts.set", **trip, during="Next Friday")
    assert campus.mia("facts.get", id=made["id"])["valid_from"] == "2030-03-15T00:00:00Z"
    assert "with an offset" in campus.mia.refused("invalid", "facts.list", as_of="2030-01-01")["detail"]
