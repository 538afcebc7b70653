"""A clone that has commits which a restore lost never drops them silently, and can push them again."""

import shlex

import pytest

from backups.create import back_up
from service.commands import maintenance
from tests.support import disk
from tests.support.backups import faults_in
from vaults.vault import open_repository_in

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("cluster", [None], ids=["sqlite"])]


def follow_advice(checkout, refusal):
    """Run the git commands that a refused pull has printed."""
    commands = [line for line in refusal.stderr.splitlines() if line.startswith("  git ")]
    assert commands, refusal.stderr
    for command in commands:
        checkout.git(*shlex.split(command)[1:])


@pytest.mark.parametrize(
    ("protocol", "is_edited"), [("0", True), ("2", False), pytest.param("0", False, marks=pytest.mark.thorough)]
)
def test_a_pull_is_refused_with_the_way_to_push_lost_commits(protocol, is_edited, campus, server, file, restore_campus):
    author, reader, bystander = [campus.mia.clone("platform") for _ in range(3)]
    back_up(server.settings, file)
    author.commit({"later.md": "A day's work\n"}).push()
    reader.pull()
    for number in range(20):
        author.git("commit", "--allow-empty", "-m", f"Unpushed {number}")
    bystander.commit({"unpushed.md": "Never pushed\n"})
    restored = restore_campus()
    if is_edited:
        restored.sam("pages.put", vault="platform", path="other.md", content="After the restore\n")
    for checkout in (author, reader, bystander):
        checkout.git("remote", "set-url", "origin", restored.mia.remote("platform"))
        checkout.git("config", "protocol.version", protocol)

    bystander.git("pull", "--rebase")
    for checkout in (reader, author, author):
        refusal = checkout.attempt("pull", "--rebase")
        assert refusal.returncode != 0
        assert checkout.read("later.md")
    follow_advice(author, refusal)
    assert restored.sam("pages.get", vault="platform", path="later.md")["content"] == "A day's work\n"
    reader.git("pull", "--rebase")
    assert reader.read("later.md")


def test_without_the_log_any_clone_with_unknown_commits_is_refused_once(campus, server, file, restore_campus):
    author, bystander = [campus.mia.clone("platform") for _ in range(2)]
    back_up(server.settings, file)
    author.commit({"later.md": "A day's work\n"}).push()
    (server.settings.data / "erasures.jsonl").unlink()
    restored = restore_campus(log_is_lost=True)
    for checkout in (author, bystander):
        checkout.git("remote", "set-url", "origin", restored.mia.remote("platform"))
    bystander.git("pull", "--rebase")
    bystander.commit({"unpushed.md": "Made after the restore\n"})
    follow_advice(author, author.attempt("pull", "--rebase"))
    bystander.git("pull", "--rebase")
    assert bystander.read("later.md")


def test_a_rewind_protects_clones_too(campus, server):
    author = campus.mia.clone("platform")
    before = author.git("rev-parse", "HEAD")
    author.commit({"later.md": "A day's work\n"}).push()
    [head] = [row for row in server.rows()["heads"] if row["commit"] == author.git("rev-parse", "HEAD")]
    open_repository_in(server.settings.data, head["org_id"], head["store_id"]).move(head["commit"], before)
    maintenance.rewind(head["store_id"], "north", server.settings.data)
    follow_advice(author, author.attempt("pull", "--rebase"))
    assert campus.sam("pages.get", vault="platform", path="later.md")


def test_a_purge_is_repeated_and_only_commits_without_what_it_removed_come_back(campus, server, file, restore_campus):
    sam = campus.sam
    sam("pages.put", vault="platform", path="leak.md", content="Café: the whimbrel code\n")
    sam("pages.put", vault="platform", path="dunlin/list.md", content="A sandpiper\n")
    proposal = campus.mia("proposals.create", team="platform", path="new.md", content="New\n", summary="Add")
    sam("proposals.comment", id=proposal["id"], text="Ask about the godwit case")
    campus.mia("pages.put", vault="me", path="diary.md", content="Saw a turnstone\n")
    back_up(server.settings, file)
    old_clone = sam.clone("platform")
    old_clone.commit({"later.md": "Before the purge\n"}).push()
    server.operate("north", "vaults.purge", team="platform", steward=sam.email, texts=["whimbrel"])
    server.operate("north", "vaults.purge", team="platform", steward=sam.email, texts=["godwit"], paths=["dunlin"])
    campus.mia("vaults.purge_mine", texts=["turnstone"])
    new_clone = sam.clone("platform")

    restored = restore_campus()
    for checkout in (old_clone, new_clone):
        checkout.git("remote", "set-url", "origin", restored.sam.remote("platform"))
    assert "cannot come back" in old_clone.attempt("pull", "--rebase").stderr
    assert "purged" in old_clone.refused_push("--force", "origin", "HEAD:main")
    follow_advice(new_clone, new_clone.attempt("pull", "--rebase"))
    assert restored.sam("pages.get", vault="platform", path="later.md")
    assert restored.sam("pages.get", vault="platform", path="leak.md")["content"] == "Café: the [purged] code\n"
    history = restored.sam.clone("platform").git("log", "-p") + restored.mia.clone("me").git("log", "-p")
    for word in ("whimbrel", "sandpiper", "godwit", "turnstone"):
        assert word not in history
        assert not disk.holds(restored.sam.server, word)
    assert "dunlin" not in (server.settings.data / "erasures.jsonl").read_text()
    assert faults_in(restored.sam.server.settings) == []
