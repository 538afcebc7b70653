import pytest

from recall import cues


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("Where did I sit before the move?", True),
        ("What was our previous supplier?", True),
        ("Which desk did Ada use to have?", True),
        ("What do I check before an upgrade?", False),
        ("Which tool is used to deploy?", False),
        ("How old is the boiler?", False),
        ("How many outages in the past month?", False),
        ("What was the limit originally, and what is it now?", False),
    ],
)
def test_a_question_about_the_past_is_told_from_one_about_the_present(query, expected):
    assert cues.asks_about_past(query) is expected


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("Where did Ada Okafor park?", "Where did I park?"),
        ("what is ada's allergy", "what is my allergy"),
        ("Is Ada Okafor's adapter lost?", "Is my adapter lost?"),
        ("Ada Okafor", None),
    ],
)
def test_a_question_about_a_speaker_is_put_in_the_first_person(query, expected):
    assert cues.rewrite_in_first_person(query, ["Ada Okafor"]) == expected
