import pytest

from tests.support.campus import PAGE, TEXT

FILE, MORE = "proposals/2030-03-11-vpn.md", TEXT + "More\n"


@pytest.fixture
def cluster():
    """This is about git. Other tests land pushes and decisions on both databases."""


def setting(checkout, status, file=FILE, **others):
    """As Obsidian's properties editor would leave the file."""
    text = checkout.read(file).replace("status: open", f"status: {status}")
    for name, value in others.items():
        text = text.replace(f"{name}: ''", f"{name}: {value}")
    return checkout.commit({file: text})


def state(campus, proposal):
    return campus.rita("proposals.get", id=proposal["id"])["state"]


def test_the_file_opens_with_summary_diff_and_revision_and_setting_its_status_decides(campus, propose):
    first, second = propose(campus.mia, why="It came up\ntwice"), propose(campus.mia, "```\nNew\n", path="b.md")
    sam = campus.sam.clone("platform")
    assert sam.read(FILE).startswith(f"---\nsummary: A change\ntarget: {PAGE}\nrevision: 1\n")
    assert all(part in sam.read(FILE) for part in ("> It came up\n> twice\n", "```diff\n@@", "\n+More\n```\n"))
    setting(sam, "Approved")
    sam.commit({FILE: sam.read(FILE).replace("\n", "\r\n"), PAGE: TEXT.replace("Restart", "Update")})
    setting(sam, "rejected", "proposals/2030-03-11-b.md", reason="We have one").push()

    assert sam.pull().read(PAGE) == MORE.replace("Restart", "Update")
    assert list(sam.folder.glob("proposals/2*")) == []
    decided = [campus.mia("proposals.get", id=each["id"]) for each in (first, second)]
    assert [(each["state"], each["reviewer"], each["reason"]) for each in decided] == [
        ("approved", campus.sam.email, None),
        ("rejected", campus.sam.email, "We have one"),
    ]
    audited = {(row["operation"], row["resource"]) for row in campus.sam.listed("audit.list", vault="platform")}
    assert {("proposals.approve", first["id"]), ("proposals.reject", second["id"])} <= audited
    assert campus.sam("audit.verify", vault="platform")["intact"]


@pytest.mark.parametrize("pull", ["--no-rebase", "--rebase"])
def test_an_approval_that_git_merged_with_newer_text_does_not_count(campus, propose, pull):
    proposal = propose(campus.mia)
    sam = setting(campus.sam.clone("platform"), "approved")
    campus.mia("proposals.update", id=proposal["id"], content=TEXT + "Harmful\n")
    sam.git("pull", pull, "--no-edit")
    assert ("status: approved" in sam.read(FILE), "Harmful" in sam.read(FILE)) == (True, True)
    sam.push()
    assert (state(campus, proposal), "was not the current revision" in sam.pull().read(FILE)) == ("open", True)
    setting(sam, "approved").push()
    assert sam.pull().read(PAGE) == TEXT + "Harmful\n"


def test_a_decision_that_fails_lands_with_its_reason_in_the_file(campus, propose):
    proposal = propose(campus.mia)
    campus.mia("sharing.set", team="platform", mode="auto")
    campus.sam("pages.put", vault="platform", path=PAGE, content=TEXT + "Other\n")
    for caller, status, reason in (
        (campus.mia, "approved", "owner or a steward"),
        (campus.mia.agent(), "approved", "never through an agent"),
        (campus.sam, "approved", "changed in the same place"),
        (campus.sam, "maybe", "must be `approved` or `rejected`"),
    ):
        checkout = setting(campus.sam.clone("platform"), status)
        checkout.git("push", caller.remote("platform"), "HEAD:main")
        assert (reason in checkout.pull().read(FILE), "status: open" in checkout.read(FILE)) == (True, True)
    assert (state(campus, proposal), checkout.read(PAGE)) == ("open", TEXT + "Other\n")


def test_a_member_does_not_become_its_reviewer_in_the_push_that_decides(campus, propose):
    proposal = propose(campus.sam)
    mia = campus.mia.clone("platform").commit({PAGE: f"---\nowner: {campus.mia.email}\n---\n{TEXT}"})
    setting(mia, "approved").push()
    assert state(campus, proposal) == "open"


def test_a_decision_counts_only_in_a_later_push_than_the_text(campus):
    sam = campus.sam.clone("platform").commit({FILE: f"---\ntarget: {PAGE}\nstatus: approved\n---\n{MORE}"})
    sam.push()
    assert "only in a later push" in sam.pull().read(FILE)
    sam.commit({FILE: sam.read(FILE) + "And more\n"})
    setting(sam, "approved").push()
    assert (sam.pull().read(PAGE), "revision: 2" in sam.read(FILE), "+And more" in sam.read(FILE)) == (TEXT, True, True)
    setting(sam, "approved").push()
    assert sam.pull().read(PAGE) == MORE + "And more\n"


def test_only_the_server_writes_the_diff_that_a_reviewer_reads(campus, propose):
    propose(campus.mia)
    for caller in (campus.mia, campus.sam):
        checkout = caller.clone("platform")
        for true, false in (("+More", "+Less"), ("author: mia", "author: sam")):
            checkout.commit({FILE: checkout.read(FILE).replace(true, false)}).push()
            assert true in checkout.pull().read(FILE)


def test_deleting_the_file_rejects_it_or_closes_it_as_applied_if_the_deleter_may_decide(campus, propose):
    rejected, applied, kept = propose(campus.mia, path="a.md"), propose(campus.mia), propose(campus.sam, path="b.md")
    campus.mia.clone("platform").commit({"proposals/2030-03-11-b.md": None}).push()
    sam = campus.sam.clone("platform")
    sam.commit({"proposals/2030-03-11-a.md": None, FILE: None, PAGE: TEXT + "My way\n"}).push()
    assert [state(campus, each) for each in (rejected, applied, kept)] == ["rejected", "approved", "open"]
    assert [file.name for file in sam.pull().folder.glob("proposals/2*")] == ["2030-03-11-b.md"]
    campus.sam("proposals.revert", id=applied["id"])
    assert sam.pull().read(PAGE) == TEXT


def test_a_file_that_a_merge_brings_back_does_not_open_again(campus, propose):
    proposal = propose(campus.mia)
    sam = campus.sam.clone("platform")
    text = sam.read(FILE)
    campus.sam("proposals.approve", **proposal)
    sam.pull().commit({FILE: text}).push()
    assert (len(campus.sam.listed("proposals.list", team="platform")), (sam.pull().folder / FILE).exists()) == (
        1,
        False,
    )


def test_a_proposal_follows_the_renaming_of_its_page_and_of_its_file(campus, propose):
    proposal = propose(campus.mia)
    sam = campus.sam.clone("platform")
    sam.git("mv", PAGE, "runbooks/Remote access.md")
    sam.git("mv", FILE, "proposals/Later.md")
    sam.commit({}).push()
    setting(sam.pull(), "approved", "proposals/Later.md").push()
    assert (state(campus, proposal), sam.pull().read("runbooks/Remote access.md")) == ("approved", MORE)


def test_a_file_without_a_target_is_a_suggestion_that_its_reviewer_places(campus):
    campus.mia.clone("platform").commit(
        {"proposals/Check the lease.md": "Renew it.\n", "proposals/b.md": "Idea\n"}
    ).push()
    found = {each["summary"]: each for each in campus.sam.listed("proposals.list", team="platform")}
    lease = {"id": found["Check the lease"]["id"], "revision": 1}
    assert "no target" in campus.sam.refused("invalid", "proposals.approve", **lease)["detail"]
    campus.sam("proposals.approve", **lease, path=PAGE)
    sam = campus.sam.clone("platform")
    sam.commit({"proposals/b.md": "---\ntarget: '[[ideas/New]]'\n---\nIdea\n"}).push()
    sam.commit({"proposals/b.md": "---\ntarget: '[[ideas/New]]'\nstatus: approved\n---\nIdea\n"}).push()
    assert (sam.pull().read(PAGE), sam.read("ideas/New.md")) == (TEXT + "\nRenew it.\n", "Idea\n")


@pytest.mark.parametrize("pull", ["--no-rebase", "--rebase"])
def test_an_approval_that_git_carried_over_to_a_similar_proposal_does_not_count(campus, propose, pull):
    filler = "".join(f"Line {number}\n" for number in range(200))
    first = propose(campus.mia, filler, path="a.md")
    sam = setting(campus.sam.clone("platform"), "approved", "proposals/2030-03-11-a.md")
    campus.mia("proposals.withdraw", id=first["id"])
    second = propose(campus.mia, filler + "Harmful\n", path="b.md")
    sam.git("pull", pull, "--no-edit")
    assert "status: approved" in sam.read("proposals/2030-03-11-b.md")
    sam.push()
    assert state(campus, second) == "open"


def test_a_decision_that_is_rebased_over_other_changes_counts(campus, propose):
    proposal = propose(campus.mia)
    campus.mia("proposals.update", id=proposal["id"], content=TEXT + "Second\n")
    sam = setting(campus.sam.clone("platform"), "approved")
    campus.mia("pages.put", vault="platform", path="other.md", content="Other")
    sam.git("pull", "--rebase", GIT_COMMITTER_DATE="2031-01-01T00:00:00Z")
    sam.push()
    assert state(campus, proposal) == "approved"


@pytest.mark.parametrize("pull", ["--no-rebase", "--rebase"])
def test_a_suggestion_goes_only_where_its_reviewer_saw_it_go(campus, propose, pull):
    suggestion, file = propose(campus.mia, "Idea\n", path=None), "proposals/2030-03-11-a-change.md"
    mia = campus.mia.clone("platform")
    mia.commit({file: mia.read(file).replace("target: ''", "target: scratch.md")}).push()
    sam = setting(campus.sam.clone("platform"), "approved", file)
    mia.commit({file: mia.read(file).replace("scratch.md", PAGE)}).push()
    sam.git("pull", pull, "--no-edit")
    sam.push()
    assert state(campus, suggestion) == "open"
    setting(sam.pull(), "approved", file, target="'[[VPN]]'").push()
    assert sam.pull().read(PAGE) == TEXT + "\nIdea\n"


def test_tidying_a_decided_file_away_keeps_the_decision_and_a_rename_applies_nothing(campus, propose):
    approved, renamed = propose(campus.mia, path="a.md"), propose(campus.mia)
    sam = setting(campus.sam.clone("platform"), "approved", "proposals/2030-03-11-a.md")
    sam.commit({"proposals/2030-03-11-a.md": None, FILE: None, PAGE: None, "moved.md": TEXT}).push()
    assert (state(campus, approved), state(campus, renamed), sam.pull().read("a.md")) == ("approved", "rejected", MORE)


def test_a_suggestion_opens_once_its_fault_is_mended_and_an_imported_note_does_not(campus):
    mia = campus.mia.clone("platform")
    mia.commit({"proposals/a.md": "#private Idea"}).push()
    mia.commit({"proposals/a.md": "Idea"}).push()
    mia.git("checkout", "--orphan", "imported")
    mia.commit({"proposals/old.md": "Old"}).git("merge", "--allow-unrelated-histories", "--no-edit", "main")
    mia.push()
    assert "give it a `target`" in mia.commit({"proposals/old.md": "Old, mended"}).push()
    assert [each["summary"] for each in campus.sam.listed("proposals.list", team="platform")] == ["a"]
