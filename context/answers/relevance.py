"""Decides whether a text is about what a question asks, so that a mere best match is not given as an answer."""

from context.answers.questions import ParsedQuestion
from recall.terms import content_terms

# A text that has this many of a long question's terms is about it, however many more the question has.
_ENOUGH_TERMS = 3


def measure_coverage(question: ParsedQuestion, text: str) -> float:
    """Return the share of a question's topic that a text covers, or 0 if the text is not about that topic.

    A text is about the topic if it has most of its words, and half of its names. A name of several words counts as one
    word. Any text is about an empty topic.
    """
    if not question.topic_terms:
        return 1
    terms = set(content_terms(text))
    plain_terms = question.topic_terms.difference(*question.names)
    shared_names = sum(len(name & terms) / len(name) for name in question.names)
    shared_words = shared_names + len(plain_terms & terms)
    coverage = shared_words / (len(question.names) + len(plain_terms))
    if 2 * shared_names < len(question.names) or (2 * coverage <= 1 and shared_words < _ENOUGH_TERMS):
        return 0
    return coverage


def has_every_name(question: ParsedQuestion, text: str) -> bool:
    """Return whether a text has some word of each name in a question."""
    terms = set(content_terms(text))
    return all(name & terms for name in question.names)
