"""Reads what an English query says about itself: whom it is about, and whether it asks about the past."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from recall.terms import content_terms

_PAST_WORDS = re.compile(
    r"\b(?:previous(?:ly)?|original(?:ly)?|initial(?:ly)?|former(?:ly)?|at first|back then|in the past(?! \w)"
    r"|(?:my|our|the|his|her|their|its) (?:old|earlier)|(?:i|we|you|he|she|they|it) used to"
    r"|used to be|did (?:\w+ ){1,3}used? to)\b"
)
_PAST_TENSE = re.compile(r"\b(?:was|were|did|had)\b")
# These words also order the steps of a procedure, so they count only in the past tense.
_ORDER_WORDS = re.compile(r"\b(?:before|earlier|first|prior)\b")
_EPISODE_WORDS = re.compile(r"\b(?:did|when was|when were|who was|why was)\b")
_PRESENT_WORDS = re.compile(r"\b(?:now|current(?:ly)?|latest|recent(?:ly)?|so far|finally|in the end)\b")
# What was decided, agreed or said last can still be brought up to date.
_OUTCOME_WORDS = re.compile(r"\b(?:last|decide|agree|choose|pick|settle)\b")
_WORD = re.compile(r"(?P<word>\w++)(?P<possessive>['\u2019]s\b)?")
_REPEATED_PRONOUN = re.compile(r"\bI (?=(?:I|my)\b)")


def asks_about_past(query: str) -> bool:
    """Return whether a query asks how something was before it changed, and not also how it is now."""
    lowered_query = query.lower()
    if _PRESENT_WORDS.search(lowered_query):
        return False
    if _PAST_WORDS.search(lowered_query):
        return True
    return bool(_PAST_TENSE.search(lowered_query) and _ORDER_WORDS.search(lowered_query))


def asks_about_episode(query: str) -> bool:
    """Return whether a query asks about something that happened once, which no later statement brings up to date."""
    lowered_query = query.lower()
    if _PRESENT_WORDS.search(lowered_query) or _OUTCOME_WORDS.search(lowered_query):
        return False
    return _EPISODE_WORDS.search(lowered_query) is not None


def find_named_speakers(query_terms: Collection[str], actors: Iterable[str | None]) -> set[str]:
    """Return the speakers whose names share the most terms with a query."""
    speakers_by_overlap: dict[int, set[str]] = defaultdict(set)
    for speaker in filter(None, set(actors)):
        overlap = len(set(content_terms(speaker)).intersection(query_terms))
        if overlap:
            speakers_by_overlap[overlap].add(speaker)
    return speakers_by_overlap[max(speakers_by_overlap, default=0)]


def rewrite_in_first_person(query: str, speakers: Iterable[str]) -> str | None:
    """Return a query with "I" and "my" for the speakers' names, or None if it has nothing but those names.

    People say "I" of themselves. An embedding model takes a name for the subject, and so prefers any turn that greets
    its bearer to the bearer's own answer.
    """
    name_terms = set(content_terms(" ".join(speakers)))
    if name_terms.issuperset(content_terms(query)):
        return None

    def replace_name(match: re.Match[str]) -> str:
        """Return the pronoun for a word of a name, and any other word as it is."""
        if name_terms.isdisjoint(content_terms(match["word"])):
            return match[0]
        return "my" if match["possessive"] else "I"

    return _REPEATED_PRONOUN.sub("", _WORD.sub(replace_name, query))
