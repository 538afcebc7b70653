"""What a question is taken to ask for. The questions are fictional."""

from datetime import date

import pytest

from context.answers.questions import Kind, parse_question
from context.answers.relevance import measure_coverage

MONDAY = date(2030, 3, 11)


@pytest.mark.parametrize(
    ("text", "kind", "topic"),
    [
        ("What do I owe anyone?", Kind.OWED_BY_OWNER, ""),
        ("what did I promise Ben", Kind.OWED_BY_OWNER, "ben"),
        ("What are my open action items?", Kind.OWED_BY_OWNER, ""),
        ("What am I still waiting for?", Kind.OWED_TO_OWNER, ""),
        ("What does Ben owe me?", Kind.OWED_TO_OWNER, "ben"),
        ("What has Ben Ruiz promised?", Kind.OWED_BY_OTHER, ""),
        ("What did we decide about the roof, and why?", Kind.DECISIONS, "roof"),
        ("Why did we choose Redis?", Kind.DECISIONS, "redi"),
        ("What\u2019s changed since December?", Kind.CHANGES, ""),
        ("What happened to the roof?", Kind.OTHER, "roof"),
        ("When is the next budget meeting?", Kind.NEXT_MEETING, "budget"),
        ("What is on my calendar on Friday?", Kind.AGENDA, ""),
        ("What do I need to reset a token?", Kind.OTHER, "need reset token"),
    ],
)
def test_a_question_has_a_kind_and_a_topic(text, kind, topic):
    question = parse_question(text, MONDAY)
    assert question.kind is kind
    assert question.topic_terms == set(topic.split())


def test_a_weekday_lies_ahead_only_in_a_question_about_plans():
    assert parse_question("What is on my calendar on Friday?", MONDAY).days.start == date(2030, 3, 15)
    assert parse_question("What did we decide on Friday?", MONDAY).days.start == date(2030, 3, 8)


def test_a_text_is_about_a_question_only_with_most_of_its_words_and_names():
    question = parse_question("When does the Elm roof repair start?", MONDAY)
    assert measure_coverage(question, "The Elm roof repair is in June.") == 0.75
    assert measure_coverage(question, "The Oak roof repair starts in June.") == 0
    assert measure_coverage(question, "Elm has a new roof.") == 0
