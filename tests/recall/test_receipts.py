from datetime import timedelta

from tests.support.campus import PAGE


def test_a_search_leaves_a_receipt_that_its_owner_replays_while_they_may_read_it(campus, server):
    campus.mia("memory.record", events=[{"text": "The VPN is slow"}])
    campus.mia("zones.set", vault="me", zones=["on-prem"])
    cloud, local = campus.mia.agent(name="Cloud"), campus.mia.agent(name="Local", zone="on-prem")
    cloud.search(f"vpn {cloud.token}")
    server.clock.now += timedelta(minutes=1)
    receipt = local("recall.search", query="vpn escalation", limit=1)["receipt"]

    entries = campus.mia.listed("receipts.list", agents=True)
    assert [(each["agent"], each["query"], each["withheld"]) for each in entries] == [
        ("Local", "vpn escalation", []),
        ("Cloud", "vpn [secret removed]", ["me"]),
    ]
    lines = campus.mia("receipts.get", id=receipt)["lines"]
    assert [(line["why"], line["item"]["path"]) for line in lines] == [
        ("matched", PAGE),
        ("ranked below the limit", None),
    ]
    campus.mia("members.remove", team="platform", email=campus.mia.email)
    assert campus.mia("receipts.get", id=receipt)["lines"][0]["item"] is None

    server.clock.now += timedelta(days=30)
    server.operate("north", "recall.scrub")
    assert [each["id"] for each in campus.mia.listed("receipts.list")] == [receipt]
