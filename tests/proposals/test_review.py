import threading
from concurrent.futures import ThreadPoolExecutor

from tests.support.campus import PAGE, TEXT


def read(caller, path=PAGE):
    return caller("pages.get", vault="platform", path=path)


def at_once(*approvals):
    """The status of each (caller, proposal), all sent at the same moment."""
    together = threading.Barrier(len(approvals))

    def approve(caller, proposal):
        together.wait()
        return caller.post("proposals.approve", proposal).status_code

    with ThreadPoolExecutor(len(approvals)) as pool:
        return sorted(pool.map(approve, *zip(*approvals, strict=True)))


def test_approval_keeps_the_edits_made_since_the_author_read_the_page(campus, propose):
    base = read(campus.mia)["commit"]
    campus.sam("pages.put", vault="platform", path=PAGE, content=TEXT.replace("None.", "Some."))
    proposal = propose(campus.mia, TEXT.replace("Restart", "Update"), base=base)
    campus.sam("proposals.approve", **proposal)
    assert read(campus.rita)["content"] == TEXT.replace("None.", "Some.").replace("Restart", "Update")


def test_a_conflict_leaves_the_proposal_open_until_its_author_starts_from_the_new_page(campus, propose):
    proposal = propose(campus.mia, TEXT.replace("Restart", "Update"))
    edited = campus.sam("pages.put", vault="platform", path=PAGE, content=TEXT.replace("Restart", "Reinstall"))
    campus.sam.refused("conflict", "proposals.approve", **proposal)
    seen = campus.sam("proposals.get", id=proposal["id"])
    assert (seen["state"], seen["conflicts"], read(campus.sam)["commit"]) == ("open", True, edited["commit"])
    campus.mia("proposals.update", id=proposal["id"], content=TEXT.replace("Restart", "Update"))
    assert "-Reinstall the client." in campus.sam("proposals.get", id=proposal["id"])["diff"]
    campus.sam.refused("conflict", "proposals.approve", **proposal)
    campus.sam("proposals.approve", id=proposal["id"], revision=2)


def test_approval_does_not_bring_back_a_deleted_page(campus, propose):
    proposal = propose(campus.mia)
    campus.sam.clone("platform").commit({PAGE: None}).push()
    campus.sam.refused("conflict", "proposals.approve", **proposal)
    campus.sam("proposals.reject", id=proposal["id"], reason="The page is gone")
    assert campus.mia.agent()("proposals.get", id=proposal["id"])["reason"] == "The page is gone"


def test_the_owner_is_the_one_on_the_current_page_not_the_one_proposed(campus, propose):
    owned = f"---\nowner: {campus.mia.email}\n---\n{TEXT}"
    takeover = propose(campus.mia, owned)
    campus.mia.refused("forbidden", "proposals.approve", **takeover)
    campus.sam("proposals.approve", **takeover)
    campus.mia("proposals.approve", **propose(campus.sam, owned + "More\n"))


def test_of_two_approvals_that_race_exactly_one_wins(campus, start, snapshot, propose):
    second_server = snapshot.campus.on(start())
    for round_ in range(3):
        proposal = propose(campus.mia, f"Round {round_}\n")
        assert at_once((campus.sam, proposal), (second_server.sam, proposal)) == [200, 409]
    rivals = [propose(campus.mia, text) for text in ("One\n", "Other\n")]
    assert at_once((campus.sam, rivals[0]), (second_server.sam, rivals[1])) == [200, 409]
    assert len(campus.sam.clone("platform").git("log", "--oneline", "--grep=Approved-by").splitlines()) == 4
    assert len(campus.sam.listed("proposals.list", team="platform", state="open")) == 1


def test_approvals_of_different_pages_at_the_same_moment_all_succeed(campus, propose):
    paths = [f"page{number}.md" for number in range(5)]
    assert at_once(*((campus.sam, propose(campus.mia, path, path=path)) for path in paths)) == [200] * 5
    assert [read(campus.rita, path)["content"] for path in paths] == paths
    assert campus.sam("audit.verify", vault="platform")["intact"]
