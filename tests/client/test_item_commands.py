"""The commands that show decisions and commitments. The meeting is fictional."""

import json

import pytest

from tests.support.extraction import do_job, meet

TURNS = (
    "Ada Okafor: So the tansy contract, we are not renewing it.",
    "Ben Ruiz: Right, it ends. The seed order is mine, by Friday.",
    "Mia Lindqvist: And the \x1b]0;owned\x07 roof repair is mine.",
)


@pytest.fixture
def mia(campus):
    """Return Mia, whose agent has found a decision and two commitments in a meeting."""
    meet(campus.mia, "budget", *TURNS)
    decision = {"text": "The tansy supplier agreement ends.", "quotes": ["we are not renewing it", "Right, it ends"]}
    commitments = [
        {"text": "Place the seed order.", "owner": "Ben Ruiz", "due": "2030-03-15", "quotes": ["seed order is mine"]},
        {"text": "Arrange the roof repair.", "owner": "Mia Lindqvist", "quotes": [TURNS[2].partition(": ")[2]]},
    ]
    assert do_job(campus.mia.agent(), decisions=[decision], commitments=commitments)["accepted"] == 3
    return campus.mia


def test_decisions_shows_the_best_quote_or_all_quotes(mia, quadrangle):
    output = quadrangle(mia, "decisions")
    assert '(current) budget\n    The tansy supplier agreement ends.\n    > Ada Okafor: "we are not renewing' in output
    assert "Right, it ends" not in output
    assert "Right, it ends" in quadrangle(mia, "decisions", "--all-quotes")


def test_decisions_are_filtered_by_period(mia, quadrangle):
    assert "No decisions were found" in quadrangle(mia, "decisions", "--until", "2030-03-01")
    assert "tansy" in quadrangle(mia, "decisions", "--since", "2030-03-01")


def test_commitments_are_filtered_by_owner_and_cannot_control_the_terminal(mia, quadrangle):
    output = quadrangle(mia, "commitments", "--owner", "me")
    assert "\\x1b]0;owned\\x07 roof repair" in output
    assert "seed" not in output
    assert "(open, due 2030-03-15)" in quadrangle(mia, "commitments", "--owner", "Ben Ruiz")


def test_a_list_that_was_cut_says_so(mia, quadrangle):
    cut_list = json.loads(quadrangle(mia, "commitments", "--limit", "1", "--json"))
    assert [item["text"] for item in cut_list["items"]] == ["Arrange the roof repair."]
    assert cut_list["more"]
    assert "--limit" not in quadrangle(mia, "commitments", "--limit", "2")


def test_search_shows_an_extracted_item_with_its_quote(mia, quadrangle):
    output = quadrangle(mia, "search", "supplier", "agreement")
    assert output.startswith("decision ")
    assert '> Ada Okafor: "we are not renewing it"' in output


def test_the_generated_page_lists_commitments_by_status_without_the_dismissed(mia):
    seeds, roof = mia.listed("commitments.list")
    mia("commitments.update", id=seeds["id"], status="done")
    mia("commitments.update", id=roof["id"], status="dismissed")
    content = mia("pages.get", vault="me", path="generated/commitments.md")["content"]
    assert "## Done\n\n- **Ben Ruiz** Place the seed order. (said [[" in content
    assert "> seed order is mine" in content
    assert "roof" not in content


def test_an_import_ends_by_saying_how_far_the_reading_has_got(campus, quadrangle, home):
    lines = [json.dumps({"text": f"Note {number}"}) for number in range(60)]
    (home / "notes.jsonl").write_text("\n".join(lines))
    output = quadrangle(campus.mia, "import", "jsonl", home / "notes.jsonl")
    assert "goes on in the background: 0 of 60 events" in output
    assert "`quadrangle decisions`" in output


def test_search_says_what_has_replaced_a_hit_and_when_nothing_matches(campus, quadrangle):
    locker = {"subject": "Key", "predicate": "locker"}
    campus.mia("facts.set", **locker, value="north", valid_from="2029-01-01T00:00:00Z")
    campus.mia("facts.set", **locker, value="south")
    assert "Key locker: north\n    Replaced by: Key locker: south" in quadrangle(campus.mia, "search", "north")
    assert quadrangle(campus.mia, "search", "xyzzy").strip() == "Nothing matches."
