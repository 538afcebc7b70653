import pytest

from aggregation import mechanism
from service import worker
from tests.support.departments import TOPICS, raise_vpn, staffed

VPN = {"kind": "pain_point", "topic": "vpn"}


@pytest.fixture
def noise_of_one(monkeypatch):
    """Stands in for chance, where a test is about what is counted."""
    shifted = mechanism.Noise(lambda counts: [count + 1 for count in counts], rho=0.375)
    monkeypatch.setattr(mechanism, "gaussian_noise", lambda: shifted)


def test_a_signal_needs_the_switch_the_consent_and_a_catalogue_topic_and_three_is_the_most(campus, server):
    agent = campus.mia.agent()
    campus.admin("catalogue.set", topics=TOPICS)
    campus.mia("consent.set", signals=True)
    agent.refused("forbidden", "signals.emit", **VPN)
    campus.admin("departments.update", slug="its", signals=True)
    campus.sam.refused("forbidden", "signals.emit", **VPN)
    agent.refused("invalid", "signals.emit", kind="pain_point", topic="My manager")
    for topic in (VPN, VPN, *TOPICS[1:3]):
        agent("signals.emit", **topic)
    agent.refused("conflict", "signals.emit", **TOPICS[3])
    assert [signal["topic"] for signal in campus.mia("consent.get")["pending"]] == [
        "Heronsoft",
        "Larkspur",
        "VPN drops",
    ]
    assert not {"consent.set", "signals.emit"} & {entry["operation"] for entry in campus.admin.listed("audit.list")}
    campus.mia("consent.set", signals=False)
    assert server.rows()["signals"] == []


def test_a_release_is_noisy_frozen_and_leaves_no_signal(campus, server):
    people = staffed(campus.admin, "library", 24)
    campus.admin("catalogue.set", topics=TOPICS + [{"kind": "use_case", "topic": f"Unused {n}"} for n in range(50)])
    raise_vpn(people)
    assert people[0]("trends.get", department="library")["items"] == []
    campus.admin("trends.release")

    rows = server.rows()
    assert (rows["signals"], len(rows["noisy_counts"])) == ([], 54)
    assert len({row["estimate"] for row in rows["noisy_counts"] if row["kind"] == "use_case"}) > 2
    released = people[0]("trends.get", department="library")
    assert released["items"][0]["topic"] == "VPN drops"
    assert abs(released["items"][0]["estimate"] - 24) < 14
    assert (released["period"], released["rho_spent"], released["epsilon_spent"]) == ("2030-03", 0.375, 4.0)

    campus.admin.refused("conflict", "trends.release")
    assert people[0]("signals.emit", **VPN)["period"] == "2030-04"
    campus.admin("people.deactivate", email=people[1].email)
    campus.admin("catalogue.set", topics=[])
    assert people[0]("trends.get", department="library") == released


def test_each_person_counts_once_and_a_small_department_gets_nothing(campus, server, noise_of_one):
    large, small = staffed(campus.admin, "large", 19), staffed(campus.admin, "small", 20)
    raise_vpn([*large[:6], *large[:6], *small])
    campus.admin("people.update", email=small[0].email, department="large")
    for person in large[:6]:
        person("signals.emit", **TOPICS[1])
    server.clock.now = server.clock.now.replace(month=5)
    assert worker.run_daily(server.dispatcher)

    shown = campus.admin("trends.get", department="large", period="2030-03")
    assert [(item["topic"], item["low"], item["estimate"], item["high"]) for item in shown["items"]] == [
        ("VPN drops", 4, 8, 12)
    ]
    assert (shown["periods"], shown["rho_spent"]) == (["2030-03", "2030-04"], 0.75)
    withheld = campus.admin("trends.get", department="small", period="2030-03")
    assert (withheld["included"], withheld["items"]) == (False, [])


def test_the_campus_shows_what_three_departments_share_from_their_stored_counts(campus, noise_of_one):
    rosters = [staffed(campus.admin, slug, 20) for slug in ("a", "b", "c")]
    for people in rosters:
        raise_vpn(people[:5])
    for person in rosters[0] + rosters[1]:
        person("signals.emit", **TOPICS[1])
    campus.admin("trends.release")
    [trend] = campus.rita("trends.get")["items"]
    assert (trend["topic"], trend["estimate"], trend["departments"]) == ("VPN drops", 18, ["a", "b", "c"])
    assert campus.stranger("trends.get")["items"] == []
    campus.admin("zones.set", zones=["on-prem"])
    campus.rita.agent().refused("residency", "trends.get")
