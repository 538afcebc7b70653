import pytest

from tests.support.campus import PAGE, TEXT
from tests.support.samples import CARD

FILE = "proposals/2030-03-11-vpn-steps.md"


def file_for(page, target=PAGE):
    return f"---\ntarget: {target}\nsummary: Better steps\n---\n{page}"


def proposals(caller):
    return [(item["state"], item["revision"]) for item in caller.listed("proposals.list", team="platform")]


def test_a_pushed_file_opens_a_proposal_that_only_its_author_changes_or_deletes(campus):
    mia = campus.mia.clone("platform")
    mia.commit({FILE: file_for(TEXT + "zebrafinch\n")}).push()
    mia.commit({FILE: file_for(TEXT + "zebrafinch, twice\n")}).push()
    assert "Only its author" in campus.sam.clone("platform").commit({FILE: file_for("Sam's\n")}).push()
    assert proposals(campus.sam) == [("open", 2)]
    assert campus.sam.search("zebrafinch") == []
    mia.pull().commit({FILE: None}).push()
    assert proposals(campus.sam) == [("withdrawn", 2)]


@pytest.mark.parametrize("pull", ["--no-rebase", "--rebase"])
def test_a_pushed_proposal_starts_from_the_page_that_its_author_had(campus, pull):
    mia = campus.mia.clone("platform").commit({FILE: file_for(TEXT.replace("Restart", "Update"))})
    campus.sam("pages.put", vault="platform", path=PAGE, content=TEXT.replace("None.", "Some."))
    if pull == "--rebase":
        mia.git("commit", "--amend", "--no-edit", "--date=2020-01-01T00:00:00Z")
    mia.git("pull", pull, "--no-edit")
    mia.push()
    [proposal] = campus.sam.listed("proposals.list", team="platform")
    campus.sam("proposals.approve", id=proposal["id"], revision=1)
    assert mia.pull().read(PAGE) == TEXT.replace("Restart", "Update").replace("None.", "Some.")
    assert not (mia.folder / FILE).exists()


def test_a_persons_faulty_file_lands_with_a_warning_so_that_their_sync_goes_on(campus):
    printed = campus.mia.clone("platform").commit({FILE: "", "proposals/b.md": file_for("A", "../b.md")}).push()
    assert "inside the vault" in printed
    assert proposals(campus.sam) == []


def test_an_agent_pushes_only_under_auto_and_only_its_own_screened_proposal_files(campus, propose):
    propose(campus.sam, TEXT + "Sam's\n")
    agent, own = campus.mia.agent().clone("platform"), {FILE: file_for(TEXT + "More\n")}
    assert "`ask`" in agent.commit(own).refused_push()
    campus.mia("sharing.set", team="platform", mode="auto")
    for commits in (
        [{**own, PAGE: "Mine\n"}],
        [{PAGE: "Mine\n"}, {**own, PAGE: TEXT}],
        [{**own, PAGE: None}],
        [{".obsidian/plugins/a/main.js": "run()"}],
        [{"proposals/run.sh": "run"}],
        [{"proposals/2030-03-11-vpn.md": None}],
        [{FILE: file_for(CARD)}, own],
        [{FILE: file_for("---\nprivate: true\n---\n")}],
        [{FILE: file_for("A", ".obsidian/a.md")}],
    ):
        agent.git("reset", "--hard", "origin/main")
        for files in commits:
            agent.commit(files)
        agent.refused_push()
    agent.git("reset", "--hard", "origin/main")
    agent.commit(own).push()
    assert proposals(campus.sam) == [("open", 1)] * 2


def test_an_agent_cannot_change_a_page_through_a_merge(campus):
    campus.mia("sharing.set", team="platform", mode="auto")
    campus.sam("pages.put", vault="platform", path=PAGE, content="Newer\n")
    agent = campus.mia.agent().clone("platform")
    reverting = agent.git("commit-tree", "HEAD~1^{tree}", "-p", "HEAD~1", "-p", "HEAD", "-m", "Merge")
    assert PAGE in agent.refused_push("origin", f"{reverting}:main")
    restoring = agent.git("commit-tree", "HEAD^{tree}", "-p", reverting, "-p", "HEAD", "-m", "Merge")
    assert PAGE in agent.refused_push("origin", f"{restoring}:main")

    agent.git("reset", "--hard", "HEAD~1")
    agent.commit({FILE: file_for(TEXT + "More\n")}).pull().push()
    assert agent.read(PAGE) == "Newer\n"
