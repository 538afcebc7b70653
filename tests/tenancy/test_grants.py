from datetime import timedelta

from tests.support.campus import PAGE, TEXT

HIDDEN = "sandpiper"


def test_a_grant_shows_nothing_outside_its_folders(campus):
    sam, otto = campus.sam, campus.otto
    files = {f"decisions/{HIDDEN}.md": "---\naliases: [Plan]\n---\nThe VPN, see [[vpn]]", PAGE: TEXT + "[[Plan]]\n"}
    files |= {f"runbooks-old/{HIDDEN}.md": "VPN", f"{HIDDEN}.png": "A"}
    sam.clone("platform").commit(files, f"About {HIDDEN}").push()
    made = sam("proposals.create", team="platform", path=PAGE, content=HIDDEN, summary=HIDDEN)
    grant = sam("grants.create", team="platform", to_team="desk", folders=["runbooks"])

    for guest in (otto, otto.agent()):
        page, changes = guest("pages.get", vault="platform", path=PAGE), guest.listed("pages.history", vault="platform")
        assert (page["unresolved"], [each["count"] for each in changes]) == (["Plan"], [1, 1])
        views = [page, changes, guest("pages.list", vault="platform"), guest.search("VPN"), guest("graph.get")]
        assert HIDDEN not in str([*views, guest("context.get", prompt="VPN")])
        hidden = {"vault": "platform", "path": f"decisions/{HIDDEN}.md"}
        guest.refused("not_found", "pages.get", **hidden, commit=page["commit"])
        guest.refused("not_found", "pages.history", **hidden)
        guest.refused("not_found", "pages.diff", **hidden, commit=changes[0]["commit"])
        guest.refused("not_found", "files.get", vault="platform", path=f"{HIDDEN}.png")
        guest.refused("not_found", "proposals.get", id=made["id"])
        guest.refused("forbidden", "pages.put", vault="platform", path=PAGE, content="Mine")
        for operation in ("proposals.list", "vaults.health", "members.list", "grants.list", "findings.list"):
            guest.refused("forbidden", operation, team="platform")
    assert otto("me.get")["granted"] == [{"team": "platform", "name": "Platform", "folders": ["runbooks"]}]
    otto.agent(teams=["desk"]).refused("not_found", "pages.get", vault="platform", path=PAGE)
    otto.agent(folders=["decisions"]).refused("not_found", "pages.get", **hidden)
    otto.refused("not_found", "grants.revoke", id=grant["id"])
    sam("grants.revoke", id=grant["id"])
    otto.refused("not_found", "pages.get", vault="platform", path=PAGE)


def test_grants_add_up_expire_give_no_clone_and_do_not_narrow_a_member(campus, server):
    sam, otto = campus.sam, campus.otto
    sam("pages.put", vault="platform", path="index.md", content="A")
    otto("members.set", team="desk", email=campus.mia.email, role="reader")
    sam("grants.create", team="platform", to_team="desk", folders=["runbooks"])
    sam("grants.create", team="platform", to_team="desk", expires_at="2030-03-12T09:00:00Z")
    assert len(otto.listed("pages.list", vault="platform")) == 2
    assert "not the repository" in otto.try_clone("platform")[1].stderr
    server.clock.now += timedelta(days=1)
    assert [len(each.listed("pages.list", vault="platform")) for each in (otto, campus.mia)] == [1, 2]
    assert sorted(grant["expired"] for grant in sam.listed("grants.list", team="platform")) == [False, True]
    sam("zones.set", vault="platform", zones=["on-prem"])
    otto.agent().refused("residency", "pages.get", vault="platform", path=PAGE)
