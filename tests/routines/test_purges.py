"""A purge takes back what routines derived from the purged pages and proposals, and nothing else."""

from datetime import timedelta

import pytest

from tests.support import disk
from tests.support.campus import PAGE, TEXT
from tests.support.rhythm import run

LEAK = "zebrafinch"


def purge(campus, **fields):
    """Purge `platform` as the operator, in Sam's name."""
    campus.sam.server.operate("north", "vaults.purge", team="platform", steward=campus.sam.email, **fields)


def read_briefs(person, **owner):
    """Return the text of all the briefs of a person, or of their team."""
    return "".join(
        person("inbox.get", id=brief["id"], **owner)["text"] for brief in person.listed("inbox.list", **owner)
    )


@pytest.fixture
def quote_pages(campus, server):
    """Return a function that has Mia's meeting prep quote two decision pages of a vault, one of them with the leak."""

    def write_brief(vault):
        for name, text in (("east", f"It opens with {LEAK}."), ("west", "It is painted blue.")):
            content = f"We decided on the {name} gateway rollout. {text}\n"
            campus.mia("pages.put", vault=vault, path=f"decisions/{name}.md", content=content)
        starts_at = (server.clock.now + timedelta(hours=1)).isoformat()
        campus.mia("memory.record", events=[{"text": "Gateway rollout", "source": "calendar", "at": starts_at}])
        assert LEAK in run(campus.mia, "meeting-prep")

    return write_brief


@pytest.mark.parametrize("selection", [{"texts": [LEAK]}, {"paths": ["decisions/east.md"]}])
def test_a_teams_purge_takes_the_lines_of_a_members_brief_that_drew_on_the_page(campus, server, quote_pages, selection):
    quote_pages("platform")
    purge(campus, **selection)
    assert "painted blue" in read_briefs(campus.mia)
    assert LEAK not in read_briefs(campus.mia)
    assert not disk.holds(server, LEAK)


def test_a_persons_purge_takes_the_lines_of_their_brief_that_drew_on_the_page(campus, quote_pages):
    quote_pages("me")
    campus.mia("vaults.purge_mine", texts=[LEAK])
    assert "painted blue" in read_briefs(campus.mia)
    assert LEAK not in read_briefs(campus.mia)


def test_a_purge_takes_the_lines_that_quote_a_suggestion_or_a_comment(campus, server):
    mia = campus.mia
    mia("proposals.create", team="platform", content="An idea", summary=f"Use {LEAK}")
    commented = mia("proposals.create", team="platform", content="Another", summary="Second idea")
    campus.sam("proposals.comment", id=commented["id"], text=f"Is it {LEAK}?")
    mia("proposals.create", team="platform", content="A third", summary="Paint it blue")
    assert LEAK in run(mia, "review-reminder")
    assert LEAK in run(campus.sam, "review-reminder")
    assert LEAK in campus.sam("routines.run", team="platform", name="review-reminder")["text"]

    purge(campus, texts=[LEAK])
    assert "Paint it blue" in read_briefs(campus.sam)
    assert "Paint it blue" in read_briefs(campus.sam, team="platform")
    assert not disk.holds(server, LEAK)


def test_a_purge_takes_the_guidance_that_names_a_purged_heading(campus, server):
    mia = campus.mia
    mia("pages.put", vault="platform", path=PAGE, content=f"{TEXT}\n## {LEAK}\n")
    for path, reason in ((PAGE, f"This belongs under {LEAK}."), ("other.md", "No.")):
        proposal = mia("proposals.create", team="platform", path=path, content="More\n", summary="More")
        campus.sam("proposals.reject", id=proposal["id"], reason=reason)
    assert LEAK in run(mia, "retrospective")

    purge(campus, texts=[LEAK])
    [kept_line] = mia.listed("guidance.list")
    assert "other.md" in kept_line["text"]
    assert kept_line["evidence"] == []
    assert not disk.holds(server, LEAK)


def test_a_routines_draft_of_a_purged_page_goes_and_is_written_again(campus):
    mia = campus.mia
    mia("pages.put", vault="platform", path=PAGE, content=f"{TEXT}\n{LEAK}\n")
    mia("memory.record", events=[{"text": "We decided to restart the VPN nightly."}])
    assert "nightly" in run(mia, "draft-proposals")
    purge(campus, texts=[LEAK])
    assert mia.listed("proposals.list", team="platform") == []
    assert "nightly" in run(mia, "draft-proposals")
