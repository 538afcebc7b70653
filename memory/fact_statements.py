"""Recognizes a text that states a fact, though the fact may not cite it."""

import re

from memory import timeline
from memory.models import Fact
from recall.terms import content_terms


def states_value(text: str, fact: Fact) -> bool:
    """Return whether a normalized text has a fact's value as whole words."""
    value = timeline.value_key(fact.value)
    return value in text and re.search(rf"(?<![a-z0-9]){re.escape(value)}(?![a-z0-9])", text) is not None


def shares_topic(text: str, fact: Fact) -> bool:
    """Return whether a text has a content term of a fact's subject or predicate.

    If the fact's value is a plain word such as "done", only the predicate counts, because such a word stands beside
    the subject's name in many events that are about something else.
    """
    if fact.value.isalpha() and fact.value.islower():
        topic = fact.predicate_key
    else:
        topic = f"{fact.subject} {fact.subject_key} {fact.predicate_key}"
    return not set(content_terms(text)).isdisjoint(content_terms(topic))
