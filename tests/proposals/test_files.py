from datetime import UTC, datetime

import pytest
from markdown_it import MarkdownIt

from core.errors import Problem
from proposals import file_rendering, files
from proposals.models import Proposal

MARKUP = '![x](https://pixel.example/a.png) <iframe src="https://pixel.example"></iframe> ![[pixel]] ``` %%'


def build_proposal(**fields):
    """Return a fictional open proposal."""
    defaults = {"id": "p1", "revision": 1, "revised_at": datetime(2030, 3, 11, tzinfo=UTC), "path": "a.md"}
    texts = {"summary": "A change", "content": "New\n", "diff": "+New\n", "outside_links": [], "findings": []}
    return Proposal(**defaults | texts | fields)


def render(proposal, failure=None):
    """Return the text of a proposal's file."""
    return file_rendering.render(proposal, "mia@example.edu", failure).decode()


def parse(note):
    """Parse the text of a proposal's file."""
    return files.parse("proposals/a.md", note.encode())


@pytest.mark.parametrize(
    "line",
    [
        "status:approved",
        "status: Approved.",
        "Status : APPROVED!",
        'status: "approved" # by Sam',
        "status:\n  - approved",
    ],
)
def test_an_approval_is_understood_however_it_is_spelled(line):
    note = render(build_proposal()).replace("status: open", line)
    assert parse(note).decision == "approved"


@pytest.mark.parametrize(
    "line",
    [
        "status: aproved",
        "status: approved?",
        "status: not approved",
        "status: [approved",
        "status: [approved, rejected]",
        "status approved",
        "staus: approved",
        "  status: approved",
        "status:",
    ],
)
def test_a_status_that_is_not_understood_is_an_error(line):
    note = render(build_proposal())
    parse(note).check_status()
    with pytest.raises(Problem, match="not understood"):
        parse(note.replace("status: open", line)).check_status()


def test_nothing_that_an_author_wrote_is_outside_a_code_block():
    text = f"{MARKUP}\n````\n{MARKUP}\r~~~\n\n{files.DIVIDER}\n{MARKUP}"
    diff = "".join(f"+{line}\n" for line in text.split("\n"))
    proposal = build_proposal(summary=MARKUP, why=text, content=text, diff=diff, outside_links=[text])
    note = render(proposal, failure=text)
    tokens = MarkdownIt().parse(note.split("\n---\n", 1)[1])
    live_text = "".join(token.content for token in tokens if token.type != "fence")
    assert "To decide" in live_text
    assert "pixel" not in live_text
    assert "%%" not in live_text
    assert parse(note).page == text


def test_a_fence_that_a_formatter_adds_is_not_part_of_the_page_but_a_reviewers_code_block_is():
    note = render(build_proposal())
    assert parse(note + "````\n").page == "New\n"
    assert parse(note + "````\ncode\n````\n").page == "New\n````\ncode\n````\n"


@pytest.mark.parametrize("fields", [{"id": "p2"}, {"revision": 2}, {"revised_at": datetime(2030, 3, 12, tzinfo=UTC)}])
def test_a_file_names_no_revision_but_its_own(fields):
    file = parse(render(build_proposal()))
    assert file.names_current_revision(build_proposal())
    assert not file.names_current_revision(build_proposal(**fields))
