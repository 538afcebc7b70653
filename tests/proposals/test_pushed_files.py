import pytest

from proposals.files import DIVIDER
from tests.support.campus import PAGE, TEXT
from tests.support.samples import CARD

FILE = "proposals/2030-03-11-vpn-steps.md"


def build_proposal_file(content, target=PAGE):
    """Return the text of a proposal file that proposes `content` for the page `target`."""
    return f"---\ntarget: {target}\nsummary: Better steps\n---\n{content}"


def list_states_and_revisions(caller):
    """Return the state and revision of each proposal to `platform`."""
    proposals = caller.listed("proposals.list", team="platform")
    return [(proposal["state"], proposal["revision"]) for proposal in proposals]


def test_a_pushed_file_opens_a_proposal_that_only_its_author_changes_or_deletes(campus):
    checkout = campus.mia.clone("platform")
    checkout.commit({FILE: build_proposal_file(TEXT + "zebrafinch\n")}).push()
    checkout.pull().commit({FILE: build_proposal_file(TEXT + "zebrafinch, twice\n")}).push()
    assert "Only its author" in campus.sam.clone("platform").commit({FILE: build_proposal_file("Sam's\n")}).push()
    assert list_states_and_revisions(campus.sam) == [("open", 2)]
    assert campus.sam.search("zebrafinch") == []
    checkout.pull().commit({FILE: None}).push()
    assert list_states_and_revisions(campus.sam) == [("withdrawn", 2)]


@pytest.mark.parametrize("pull", ["--no-rebase", "--rebase"])
def test_a_pushed_proposal_starts_from_the_page_that_its_author_had(campus, pull):
    checkout = campus.mia.clone("platform").commit({FILE: build_proposal_file(TEXT.replace("Restart", "Update"))})
    campus.sam("pages.put", vault="platform", path=PAGE, content=TEXT.replace("None.", "Some."))
    if pull == "--rebase":
        checkout.git("commit", "--amend", "--no-edit", "--date=2020-01-01T00:00:00Z")
    checkout.git("pull", pull, "--no-edit")
    checkout.push()
    [proposal] = campus.sam.listed("proposals.list", team="platform")
    campus.sam("proposals.approve", id=proposal["id"], revision=1)
    assert checkout.pull().read(PAGE) == TEXT.replace("Restart", "Update").replace("None.", "Some.")
    assert not (checkout.folder / FILE).exists()


def test_a_persons_invalid_file_lands_with_a_warning_so_that_their_sync_goes_on(campus):
    invalid_files = {FILE: "", "proposals/b.md": build_proposal_file("A", "../b.md")}
    output = campus.mia.clone("platform").commit(invalid_files).push()
    assert "inside the vault" in output
    assert list_states_and_revisions(campus.sam) == []


def test_an_agent_pushes_only_under_auto_and_only_its_own_screened_proposal_files(campus, propose):
    propose(campus.sam, TEXT + "Sam's\n")
    checkout = campus.mia.agent().clone("platform")
    valid_proposal = {FILE: build_proposal_file(TEXT + "More\n")}
    assert "`ask`" in checkout.commit(valid_proposal).refused_push()

    campus.mia("sharing.set", team="platform", mode="auto")
    for commits in (
        [{**valid_proposal, PAGE: "Mine\n"}],
        [{PAGE: "Mine\n"}, {**valid_proposal, PAGE: TEXT}],
        [{**valid_proposal, PAGE: None}],
        [{".obsidian/plugins/a/main.js": "run()"}],
        [{"proposals/run.sh": "run"}],
        [{"proposals/2030-03-11-vpn.md": None}],
        [{FILE: build_proposal_file(CARD)}, valid_proposal],
        [{FILE: build_proposal_file("---\nprivate: true\n---\n")}],
        [{FILE: build_proposal_file("A", ".obsidian/a.md")}],
    ):
        checkout.git("reset", "--hard", "origin/main")
        for files in commits:
            checkout.commit(files)
        checkout.refused_push()

    checkout.git("reset", "--hard", "origin/main")
    checkout.commit(valid_proposal).push()
    assert list_states_and_revisions(campus.sam) == [("open", 1), ("open", 1)]


def test_an_agent_cannot_change_a_page_through_a_merge(campus):
    campus.mia("sharing.set", team="platform", mode="auto")
    campus.sam("pages.put", vault="platform", path=PAGE, content="Newer\n")
    checkout = campus.mia.agent().clone("platform")
    reverting_merge = checkout.git("commit-tree", "HEAD~1^{tree}", "-p", "HEAD~1", "-p", "HEAD", "-m", "Merge")
    assert PAGE in checkout.refused_push("origin", f"{reverting_merge}:main")
    restoring_merge = checkout.git("commit-tree", "HEAD^{tree}", "-p", reverting_merge, "-p", "HEAD", "-m", "Merge")
    assert PAGE in checkout.refused_push("origin", f"{restoring_merge}:main")

    checkout.git("reset", "--hard", "HEAD~1")
    checkout.commit({FILE: build_proposal_file(TEXT + "More\n")}).pull().push()
    assert checkout.read(PAGE) == "Newer\n"


def test_an_agents_own_file_and_its_added_properties_are_replaced_by_the_servers_note(campus):
    campus.mia("sharing.set", team="platform", mode="auto")
    image = "![x](https://pixel.example/a.png)\n"
    checkout = campus.mia.agent().clone("platform")
    checkout.commit({FILE: build_proposal_file(image)}).push()
    note = checkout.pull().read(FILE)
    assert note.endswith(f"````text\n{DIVIDER}\n{image}")

    checkout.commit({FILE: note.replace("reason: ''", "banner: https://pixel.example/b.png")}).push()
    assert checkout.pull().read(FILE) == note
