import shutil

from tests.support import disk
from tests.support.campus import MARKERS, PAGE, TEXT


def fill(campus):
    """Give Mia something in every part of the personal tier, and one proposal that her team has."""
    mia = campus.mia
    campus.admin("catalogue.set", topics=[{"kind": "vendor", "topic": "Heronsoft"}])
    campus.admin("departments.update", slug="its", signals=True, lead=mia.email)
    mia("memory.record", events=[{"text": f"sandpiper {number}", "key": str(number)} for number in range(5)])
    mia("pages.put", vault="me", path="Diary.md", content="sandpiper [[Plans]]\n")
    mia.agent()("proposals.create", team="platform", path=PAGE, content="sandpiper\n", summary="A draft")
    mia("proposals.create", team="platform", path=PAGE, content=TEXT + "Shared.\n", summary="For the team")
    mia("consent.set", signals=True)
    mia("signals.emit", kind="vendor", topic="Heronsoft")
    [person] = [row["id"] for row in campus.mia.server.rows()["people"] if row["email"] == mia.email]
    return person


def test_an_export_holds_all_of_ones_own_rows_and_no_secret_or_other_persons(campus, server):
    fill(campus)
    records = campus.mia.listed("me.export", limit=4)
    tables = {record["table"] for record in records}
    assert tables >= {"people", "memberships", "tokens", "audit", "events", "drafts", "proposals", "signals"}
    events = sorted(record["row"]["text"] for record in records if record["table"] == "events")
    assert events == [f"sandpiper {number}" for number in range(5)]
    hashes = [row["hash"] for row in server.rows()["tokens"]]
    assert [text for text in (*MARKERS, *hashes, campus.sam.email) if text in repr(records)] == []


def test_erasure_takes_the_personal_tier_off_the_disk_and_leaves_what_the_team_was_given(campus, server):
    person = fill(campus)
    assert disk.holds(server, "sandpiper")
    campus.mia.refused("invalid", "me.erase", email=campus.sam.email)

    erased = campus.mia("me.erase", email=campus.mia.email)["erased"]
    assert (erased["events"], erased["drafts"], erased["signals"], erased["pages"]) == (5, 1, 1, 1)
    campus.mia.refused("unauthenticated", "me.get")
    assert not disk.holds(server, "sandpiper")
    assert list(server.settings.data.rglob(f"{person}.git")) == []
    naming = {table for table, rows in server.rows().items() if person in repr(rows)}
    assert naming == {"stores", "people", "proposals", "audit"}
    assert [row for row in server.rows()["audit"] if row["chain"] == person] == []

    [proposal] = campus.sam.listed("proposals.list", team="platform")
    campus.sam("proposals.approve", id=proposal["id"], revision=1)
    assert campus.sam("audit.verify", vault="platform")["intact"]
    assert len(campus.otto.search("interview")) == 1


def test_a_vault_that_a_crash_left_behind_after_erasure_goes_with_the_daily_work(campus, server, tmp_path):
    [vault] = server.settings.data.rglob(f"{fill(campus)}.git")
    shutil.copytree(vault, tmp_path / "copy")
    campus.mia("me.erase", email=campus.mia.email)
    shutil.copytree(tmp_path / "copy", vault)
    campus.rita("pages.put", vault="me", path="Kept.md", content="Kept\n")
    campus.admin("people.deactivate", email=campus.rita.email)
    others = set(vault.parent.iterdir()) - {vault}

    server.operate("north", "vaults.tidy")
    assert set(vault.parent.iterdir()) == others


def test_the_only_steward_cannot_erase_themselves_and_loses_nothing(campus):
    campus.sam("pages.put", vault="me", path="Diary.md", content="Kept\n")
    campus.sam.refused("conflict", "me.erase", email=campus.sam.email)
    assert campus.sam("pages.get", vault="me", path="Diary.md")["content"] == "Kept\n"
