import pytest

from core.errors import Forbidden, Invalid
from tests.support import disk
from tests.support.callers import Checkout
from tests.support.campus import PAGE, TEXT

LEAK = "zebrafinch==>(7\\1"


def purge(campus, **fields):
    return campus.sam.server.operate(
        "north", "vaults.purge", **{"team": "platform", "steward": campus.sam.email} | fields
    )


def test_a_purge_reaches_history_proposals_and_the_disk_and_an_old_clone_cannot_undo_it(campus, server):
    sam, leaked = campus.sam, TEXT.replace("the desk", LEAK)
    old = campus.mia.clone("platform").commit({PAGE: leaked, "hr/pay.csv": "sandpiper"}, f"Add {LEAK}")
    old.push()
    change = {"team": "platform", "path": PAGE, "summary": f"Near {LEAK}"}
    made = campus.mia("proposals.create", **change, content=leaked.replace("None.", "Some."))
    campus.mia.agent()("proposals.create", **change, content=leaked + "Draft\n")
    sam("proposals.comment", id=made["id"], text=f"What is {LEAK}?")

    assert purge(campus, texts=[LEAK], paths=["hr"]).rewritten == 2
    repositories = map(Checkout, server.settings.data.glob("vaults/*/*.git"))
    everything = "".join(each.git("cat-file", "--batch-all-objects", "--batch") for each in repositories)
    assert "[purged]" in everything
    assert not any(word in everything or disk.holds(server, word) for word in ("zebrafinch", "sandpiper"))
    assert sam.search("zebrafinch") == []
    assert "vaults.purge" in [row["operation"] for row in sam.listed("audit.list", vault="platform")]

    fresh = sam.clone("platform")
    [file] = fresh.folder.glob("proposals/2*.md")
    fresh.commit({f"proposals/{file.name}": file.read_text().replace("status: open", "status: approved")}).push()
    assert fresh.pull().read(PAGE) == TEXT.replace("the desk", "[purged]").replace("None.", "Some.")

    assert "Clone the vault again" in old.refused_push("--force", "origin", "HEAD:main")
    old.git("pull", "--no-rebase", "--no-edit", "-X", "theirs")
    assert "Clone the vault again" in old.refused_push()
    assert "Clone the vault again" in fresh.commit({"copy.md": leaked}).refused_push()
    sam.clone("platform").commit({"hr/new.md": "Fine"}).push()


def test_a_purge_that_could_not_be_whole_changes_nothing(campus):
    checkout = campus.mia.clone("platform").commit({"a.md": "zebrafinch", "scan.bin": b"\0zebrafinch"})
    checkout.push()
    before = checkout.git("ls-remote", "origin")
    for fields, cause in (
        ({"texts": ["zebrafinch"]}, "scan.bin"),
        ({"texts": ["zebrafinch", "absent"], "paths": ["A.md"]}, "text number 2, A.md"),
    ):
        with pytest.raises(Invalid, match=cause):
            purge(campus, **fields)
    with pytest.raises(Forbidden):
        purge(campus, texts=["zebrafinch"], steward=campus.mia.email)
    assert checkout.git("ls-remote", "origin") == before
    purge(campus, texts=["zebrafinch"], paths=["scan.bin"])


def test_a_purged_page_takes_its_proposals_and_a_text_may_be_only_in_a_comment(campus):
    sam, change = campus.sam, {"team": "platform", "path": "hr/pay.md", "summary": "Ask O'Neil: now"}
    sam("pages.put", vault="platform", path="hr/pay.md", content="sandpiper\n")
    sam("proposals.approve", id=sam("proposals.create", **change, append="One")["id"], revision=1)
    gone = sam("proposals.create", **change, append="Two")
    kept = sam("proposals.create", **{**change, "path": PAGE}, append="Three")
    sam("proposals.comment", id=kept["id"], text="zebrafinch")
    purge(campus, paths=["hr/pay.md"], texts=["O'Neil"])
    purge(campus, texts=["zebrafinch"])
    fresh = sam.clone("platform")
    assert not any(word in fresh.git("log", "-p") for word in ("sandpiper", "Neil"))
    assert [file.name for file in fresh.folder.glob("proposals/2*")] == ["2030-03-11-vpn.md"]
    assert sam("proposals.get", id=gone["id"])["state"] == "withdrawn"
    assert sam("proposals.get", id=kept["id"])["comments"][0]["text"] == "[purged]"
