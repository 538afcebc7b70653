from tests.support.campus import PAGE


def record(caller, *texts, **fields):
    caller("memory.record", events=[{"text": text, **fields} for text in texts])


def found(caller, query, **fields):
    return [hit["path"] or hit["text"] for hit in caller.search(query, **fields)]


def test_words_are_found_across_forms_accents_and_scripts(campus):
    cases = {
        "renewing certificate": "The certificates were renewed",
        "cafe": "Met at the CAFÉ",
        "ADR-204": "See adr-204.",
        "ПРИВЕТ": "привет, мир",
        "東京": "来週は東京で会議です",
        "🦤": "Extinct 🦤",
        "to be": "To be, or not",
    }
    record(campus.mia, *cases.values())
    assert {query: found(campus.mia, query, scope=["me"]) for query in cases} == {q: [t] for q, t in cases.items()}


def test_no_character_in_a_query_is_an_operator(campus):
    record(campus.mia, "The gateway restarted")
    for query in ('"gateway', "gateway*", "NOT gateway", "-gateway", "text:gateway", "gateway'); --", "(gateway & !"):
        assert found(campus.mia, query, scope=["me"]) == ["The gateway restarted"]
    assert found(campus.mia, "%") == found(campus.mia, " ") == []


def test_a_rare_word_outranks_a_common_one_whatever_others_or_private_events_hold(campus):
    agent = campus.mia.agent()
    record(agent, "kestrel lease", "plover one", "plover two", "plover three")
    ranking = found(agent, "plover kestrel")
    assert ranking[0] == "kestrel lease"

    for other in (campus.sam, campus.stranger):
        record(other, *["kestrel again"] * 30)
    record(campus.mia, *["kestrel again"] * 30, private=True)
    assert found(agent, "plover kestrel") == ranking
    assert found(campus.mia, "plover kestrel")[0].startswith("plover")


def test_a_page_is_one_item_that_quotes_its_best_section(campus):
    content = "# Gateways\n\nA lease is short." + " And more." * 30 + "\n\n## Renewal\n\nRenew the lease at night.\n"
    campus.sam("pages.put", vault="platform", path="Gateways.md", content=content)
    [hit] = campus.mia.search("lease at night")
    assert (hit["origin"], hit["vault"], hit["path"]) == ("page", "platform", "Gateways.md")
    assert hit["text"] == "## Renewal\n\nRenew the lease at night."


def test_scope_and_limit_narrow_a_search(campus):
    record(campus.mia, "VPN note")
    assert (found(campus.mia, "vpn", scope=["me"]), found(campus.mia, "vpn", scope=["platform"])) == (
        ["VPN note"],
        [PAGE],
    )
    assert len(found(campus.mia, "vpn", limit=1)) == 1
    assert found(campus.mia, "vpn", scope=[]) == []
    hidden, missing = (campus.mia.refused("not_found", "recall.search", query="vpn", scope=[v]) for v in ("desk", "no"))
    assert hidden == missing


def test_search_follows_edits_renames_and_deletions(campus):
    checkout = campus.mia.clone("platform")
    checkout.commit({PAGE: None, "Tunnel.md": "Restart nothing.\n", "Empty page.md": ""}).push()
    assert (found(campus.sam, "restart"), found(campus.sam, "escalation")) == (["Tunnel.md"], [])
    assert found(campus.sam, "empty") == ["Empty page.md"]
    assert campus.sam("recall.status").items() >= {"pending": 0, "semantic": False}.items()


def test_identifiers_and_punctuated_names_are_found_whole(campus):
    texts = ["ADR-204 is done", "ADR-7 cites 204 pages", "We use C++", "Vitamin C", "Ping 10.0.0.1", "Ping 10.0.1.0"]
    record(campus.mia, *texts)
    assert [found(campus.mia, query)[0] for query in ("adr-204", "c++", "10.0.0.1")] == texts[::2]


def test_an_answer_is_found_by_its_question_but_never_by_a_private_one(campus):
    turns = ["Which supplier won the catering tender?", "Bramble and Sons, by a wide margin."]
    record(campus.mia, *turns, session="open")
    record(campus.mia, "Who gets the promotion?", session="closed", private=True)
    record(campus.mia, "Probably Otto.", session="closed")
    agent = campus.mia.agent()
    assert set(found(agent, "catering supplier")) == set(turns)
    assert found(agent, "promotion") == []
    assert "Probably Otto." in found(campus.mia, "promotion")


def test_the_person_named_and_the_day_named_in_ones_own_time_zone_come_first(campus):
    said = [("Ada Okafor", "05T12"), ("Ben Ito", "05T12"), ("Ada Okafor", "06T02"), ("Ada Okafor", "08T12")]
    events = [{"text": "The budget is late", "actor": actor, "at": f"2030-03-{at}:00:00Z"} for actor, at in said]
    ids = campus.mia("memory.record", events=[*events, {"text": "Swam", "at": "2030-03-10T18:00:00Z"}])["ids"]

    def first(query, count):
        return {ids.index(hit["id"]) for hit in campus.mia.search(query, scope=["me"])[:count]}

    assert first("what did Ben say about the budget", 1) == {1}
    assert first("budget last Wednesday", 1) == {2}
    assert first("what did I do yesterday", 9) == {4}
    campus.mia.refused("invalid", "me.update", time_zone="../etc/passwd")
    campus.mia("me.update", time_zone="America/Chicago")
    assert first("budget last Tuesday", 3) == {0, 1, 2}


def test_filters_narrow_by_time_source_type_tag_and_folder(campus):
    record(campus.mia, "VPN one #net/vpn", source="mail", at="2030-01-01T00:00:00Z")
    record(campus.mia, "VPN two #network", type="decision", data={"tags": ["100%"]})
    campus.mia("pages.put", vault="me", path="daily/2030-01-02.md", content="---\ntags: [Net]\ntype: log\n---\nVPN")
    one, two, daily = "VPN one #net/vpn", "VPN two #network", "daily/2030-01-02.md"
    for filters, expected in (
        ({"until": "2030-02-01T00:00:00Z"}, {one, daily}),
        ({"since": "2030-02-01T00:00:00Z"}, {two}),
        ({"source": "mail"}, {one}),
        ({"type": "decision"}, {two}),
        ({"type": "log"}, {daily}),
        ({"tag": "#NET"}, {one, daily}),
        ({"tag": "1%"}, set()),
        ({"folder": "runbooks"}, {PAGE}),
        ({"origin": "page"}, {PAGE, daily}),
    ):
        assert set(found(campus.mia, "vpn", **filters)) == expected, filters


def test_common_terms_still_count_when_only_the_rare_ones_choose_the_candidates(campus, monkeypatch):
    record(campus.mia, "kestrel plover", "kestrel heron", *["plover"] * 8)
    monkeypatch.setattr("recall.keywords._POSTINGS_READ", 5)
    assert found(campus.mia, "plover kestrel") == ["kestrel plover", "kestrel heron"]
