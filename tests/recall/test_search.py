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
    content = "# Gateways\n\nA lease is short.\n\n## Renewal\n\nRenew the lease at night.\n"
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
    assert campus.sam("recall.status") == {"pending": 0, "semantic": False}
