"""No way of syncing carries a `status` onto a revision that its reviewer did not have."""

import pytest
import yaml

from tests.support.campus import PAGE, TEXT

FILE = "proposals/2030-03-11-vpn.md"
UNSEEN_TEXT = TEXT + "More\nUnseen\n"

COMMIT = "commit --all --allow-empty --message backup"
ROUTES = {
    "autostash": ["pull --rebase --autostash", COMMIT],
    "autostash, keeping mine": ["pull --rebase --autostash", f"checkout --theirs {FILE}", COMMIT],
    "stash and pop": ["stash", "pull --no-rebase", "stash pop", COMMIT],
    "merge, keeping the markers": [COMMIT, "pull --no-rebase --no-edit", COMMIT],
    "merge -X ours": [COMMIT, "pull --no-rebase --no-edit -X ours"],
    "merge -X theirs": [COMMIT, "pull --no-rebase --no-edit -X theirs"],
    "merge -s ours": [COMMIT, "pull --no-rebase --no-edit -s ours"],
    "rebase, keeping the markers": [COMMIT, "pull --rebase", COMMIT, "rebase --continue"],
    "rebase -X ours": [COMMIT, "pull --rebase -X ours"],
    "rebase -X theirs": [COMMIT, "pull --rebase -X theirs"],
    "union merge": [COMMIT, "-c core.attributesFile=.git/union pull --no-rebase --no-edit"],
    "Obsidian Git's reset": [COMMIT, "fetch", "update-ref refs/heads/main origin/main", "reset", COMMIT],
}


@pytest.fixture
def cluster():
    """SQLite only, since these tests are about git."""


def approve_in_text(note):
    """Approve a note as a text editor or a script does."""
    return note.replace("status: open", "status: approved")


def approve_in_properties_editor(note, *, sort_keys=False):
    """Approve a note as Obsidian does, which writes all of its properties again in its own style."""
    frontmatter, _, body = note.removeprefix("---\n").partition("\n---\n")
    properties = yaml.safe_load(frontmatter) | {"status": "approved"}
    rewritten = yaml.safe_dump(properties, sort_keys=sort_keys).replace("''", '""')
    return f"---\n{rewritten}---\n{body}"


def approve_and_sort_properties(note):
    """Approve a note with a plugin that sorts its properties."""
    return approve_in_properties_editor(note, sort_keys=True)


def approve_on_a_new_line(note):
    """Approve a note by moving `status` to the top, away from the lines that a revision changes."""
    return note.replace("status: open\n", "").replace("---\n", "---\nstatus: approved\n", 1)


def sync(checkout, route):
    """Run the git commands of a route, some of which stop at a conflict, and push the result."""
    (checkout.folder / ".git/union").write_text("* merge=union\n")
    for command in ROUTES[route]:
        checkout.attempt(*command.split(), GIT_EDITOR="true")
    return checkout.push()


def check_route(campus, propose, route, approve):
    """Approve revision 1 while revision 2 arrives, and check that only a second approval publishes revision 2."""
    proposal = propose(campus.sam)
    checkout = campus.sam.clone("platform")
    (checkout.folder / FILE).write_text(approve(checkout.read(FILE)))
    campus.sam("proposals.update", id=proposal["id"], content=UNSEEN_TEXT)
    sync(checkout, route)
    stored = campus.sam("proposals.get", id=proposal["id"])
    assert stored["state"] == "open"
    assert stored["revision"] == 2

    checkout.pull().commit({FILE: approve(checkout.read(FILE))}).push()
    assert checkout.pull().read(PAGE) == UNSEEN_TEXT


@pytest.mark.slow
@pytest.mark.parametrize("route", ROUTES)
def test_no_route_carries_an_approval_onto_a_newer_revision(campus, propose, route):
    check_route(campus, propose, route, approve_in_properties_editor)


@pytest.mark.slow
@pytest.mark.parametrize("route", ["merge -X ours", "merge -X theirs"])
@pytest.mark.parametrize("approve", [approve_and_sort_properties, approve_on_a_new_line])
def test_moving_the_status_does_not_carry_it_onto_a_newer_revision(campus, propose, route, approve):
    check_route(campus, propose, route, approve)


def test_a_proposal_that_arrived_in_a_push_is_protected_like_any_other(campus):
    own_file = f"---\ntarget: {PAGE}\nsummary: A change\n---\n"
    author = campus.mia.clone("platform").commit({FILE: own_file + TEXT + "More\n"})
    author.push()
    reviewer = campus.sam.clone("platform")
    (reviewer.folder / FILE).write_text(approve_in_text(reviewer.read(FILE)))
    author.pull().commit({FILE: own_file + UNSEEN_TEXT}).push()
    assert "was not the current revision" in sync(reviewer, "autostash")
    assert reviewer.pull().read(PAGE) == TEXT

    reviewer.commit({FILE: approve_in_text(reviewer.read(FILE))}).push()
    assert reviewer.pull().read(PAGE) == UNSEEN_TEXT


def test_an_approval_that_git_carries_over_to_a_similar_proposal_does_not_count(campus, propose):
    filler = "".join(f"Line {number}\n" for number in range(200))
    first = propose(campus.mia, filler, path="a.md")
    checkout = campus.sam.clone("platform")
    first_file = checkout.folder / "proposals/2030-03-11-a.md"
    first_file.write_text(approve_in_text(first_file.read_text()))
    campus.mia("proposals.withdraw", id=first["id"])
    second = propose(campus.mia, filler + "Unseen\n", path="b.md")
    assert "2030-03-11-b.md stays open" in sync(checkout, "rebase -X theirs")
    assert campus.sam("proposals.get", id=second["id"])["state"] == "open"


def test_deleting_a_file_to_resolve_its_conflict_rejects_nothing(campus, propose):
    proposal = propose(campus.mia)
    checkout = campus.sam.clone("platform")
    checkout.commit({FILE: approve_in_text(checkout.read(FILE))})
    campus.mia("proposals.update", id=proposal["id"], content=UNSEEN_TEXT)
    checkout.attempt("pull", "--no-rebase", "--no-edit")
    assert "decides nothing" in checkout.commit({FILE: None}).push()
    assert campus.sam("proposals.get", id=proposal["id"])["state"] == "open"
