"""Finds the decisions that free speech states outright, such as "we agreed to keep backups for 35 days"."""

import re
from collections.abc import Iterator

from extraction.built_in.clauses import (
    capitalize,
    count_naming_words,
    find_clause_end,
    has_condition,
    is_asserted,
    trim_clause,
)
from extraction.built_in.proper_names import is_name_word
from extraction.built_in.sentences import Sentence
from extraction.built_in.turns import Turn
from extraction.built_in.vocabulary import names_something
from extraction.results import FoundDecision

# A sentence without one of these, in lower case, states no decision.
CUE = re.compile(
    r"decided|decision|agree[dm]|chose|settled on|picked|opted|consensus|go(?:ing)? with|stick(?:ing)? with"
    r"|let(?:'|\u2019)s (?:use|switch)"
)

# A recap of an earlier meeting is taken to last this many sentences.
MAX_RECAP_SENTENCES = 2

_ADVERB = r"also|all|just|now|finally|already|therefore|then|both|ultimately|unanimously|definitely|actually"
_ADVERBS = rf"(?: (?:{_ADVERB})){{0,4}}"
_GROUP = r"(?:we|(?:the|our) (?:[\w-]+ ){0,2}(?:team|group|committee|board|council)|the (?-i:[A-Z]{2,5})|everyone)"
_HAVE = rf"{_ADVERBS}(?:'ve|'s| have| has)?{_ADVERBS}"
_DECIDED = r"decided,? (?:not to|to|on|that|against|(?=we |the ))"
_STATEMENT = re.compile(
    rf"\b(?:(?:{_GROUP}|(?P<singular>I)){_HAVE} (?:{_DECIDED}|settled on|opted (?:for|to)"
    r"|(?P<choice>chosen?(?: to)?|picked(?= (?:\S+ ){1,4}over )))"
    rf"|{_GROUP}{_HAVE} agreed,? (?:not to|to|on|that)"
    rf"|it(?: was| has been| is|'s been|'s){_ADVERBS} (?:decided|agreed) (?:not to|to|that)"
    rf"|^(?:decided|agreed) (?:not to|to|on|that)"
    rf"|(?P<preference>(?:let's|let us|we(?:'ll| will)|(?P<singular_present>I'm)|we(?:'re| are)){_ADVERBS}"
    r"(?: going to| gonna)? (?:go|going|stick|sticking) with)"
    rf"|(?P<adoption>let's{_ADVERBS} (?:use|switch to)|^going with)"
    r"|(?:(?:we|you)(?: do| now)? (?:have|(?:have |'ve )?reached)|there(?: is|'s| was)|^(?:general|rough|reached))"
    r"(?: a)?(?: general| rough| clear)? (?:consensus|agreement) (?:not to|for|on|to|that)"
    r"|(?:^consensus(?: is| was)?|consensus (?:is|was|has been) reached|the consensus (?:is|was)) "
    r"(?:not to|for|on|to|that)"
    r"|(?:(?:the|our)(?: final)? decision (?:is|was)|decision (?:was |has been )?made|we(?:'ve| have)? made "
    r"(?:a|the) decision)"
    r" (?:not to|to|that))(?:(?<= )|,? )",
    re.IGNORECASE,
)
_REASON = re.compile(r",? (?:because|'?cause|cuz)\b,? |, since ")
_COMPARISON = re.compile(r"\b(?:over|instead of|rather than|for|as (?:the|our))\b")
# An outcome that is a slip, that is about the meeting itself, or that starts with a pronoun in place of its subject.
_NO_OUTCOME = re.compile(
    r"(?:the wrong|what|which|how|whether|disagree|differ|the flow|(?:the )?next (?:item|topic|slide|question)|move on"
    r"|take a break|(?:\w+ )?(?:it|them|they|he|she|him|her)\b(?! is (?:time|best))"
    r"|(?:\w+ )?(?:this|that|these|those)(?: one)?(?:$|'s|,| (?:is|was|for|to|in|as|would|will|should|because)\b))",
    re.IGNORECASE,
)
# What follows a statement that is taken back, or that was not settled after all.
_RETRACTION = re.compile(
    r"\bbut (?:\w+ ){0,3}(?:changed (?:our|my) minds?|reversed|no longer|not (?:really|yet|sure))\b"
)
_EARLIER_MEETING = re.compile(r"\b(?:last|previous|earlier) (?:\w+ )?(?:meeting|time|plenary|call)\b|\boriginally\b")
# "We chose to follow that pattern" points at its subject, and does not name it.
_POINTING = re.compile(r"(?:[a-z]+ ){0,2}(?:this|that|these|those) [a-z]+")
# Captions without punctuation run on into the next sentence.
_PROMISE = re.compile(r" [Ii]'ll ")
_AMOUNT = re.compile(r"\d \w")
_DOUBT = re.compile(r"\b(?:think|guess|assume|believe|suggest|propose|say|probably|like)\b", re.IGNORECASE)


def find_decisions(turn: Turn) -> Iterator[FoundDecision]:
    """Yield the decisions that a turn states outright."""
    for number, sentence in turn.find_sentences(CUE):
        if turn.is_spoken and _is_recap(turn, number):
            continue
        statements = list(_STATEMENT.finditer(sentence.text))
        limits = [statement.start() for statement in statements[1:]] + [len(sentence.text)]
        for statement, limit in zip(statements, limits, strict=False):
            decision = _read_decision(turn, sentence, statement, limit)
            if decision:
                if len(statements) == 1 and not turn.is_spoken:
                    # What somebody wrote is its own best wording.
                    decision.text = sentence.text.rstrip(":")
                    decision.evidence = [sentence.quote()]
                yield decision


def _is_recap(turn: Turn, number: int) -> bool:
    """Return whether a sentence recalls an earlier meeting. What it says was decided may have changed since."""
    start = turn.spans[max(0, number - MAX_RECAP_SENTENCES)][0]
    return _EARLIER_MEETING.search(turn.lowered, start, turn.spans[number][1]) is not None


def _read_decision(turn: Turn, sentence: Sentence, statement: re.Match[str], limit: int) -> FoundDecision | None:
    """Return the decision of a statement that ends at `limit` at the latest, if it is meant and names its subject."""
    text = sentence.text[:limit]
    start = statement.start()
    if not is_asserted(sentence.text, start) or _DOUBT.search(text, 0, start) or _RETRACTION.search(text, start):
        return None
    # The first word of the outcome may be "we", which would otherwise look like the start of another clause.
    end = find_clause_end(text, statement.end() + 1)
    promise = _PROMISE.search(text, statement.end(), end)
    end = promise.start() if promise else end
    outcome = trim_clause(text[statement.end() : end])
    if has_condition(text[statement.end() : end]) or not _is_outcome(turn, statement, outcome):
        return None

    reason = None
    because = _REASON.match(text, end)
    if because:
        end = find_clause_end(text, because.end() + 1)
        reason = trim_clause(text[because.end() : end])
    return FoundDecision(
        text=capitalize(f"{text[start : statement.end()]}{outcome}."),
        reason=reason if reason and count_naming_words(reason) else None,
        evidence=[sentence.quote(start, end)],
    )


def _is_name(word: str) -> bool:
    """Return whether a word is a name or a piece of code, which names a subject by itself."""
    return word.startswith("`") or (is_name_word(word.rstrip(",")) and names_something(word))


def _is_outcome(turn: Turn, statement: re.Match[str], outcome: str) -> bool:
    """Return whether the words after a statement's verb name what was decided."""
    naming_words = count_naming_words(outcome)
    if naming_words == 0 or _NO_OUTCOME.match(outcome):
        return False
    if turn.is_spoken and _POINTING.fullmatch(outcome):
        return False
    is_singular = statement["singular"] or statement["singular_present"]
    if is_singular and not turn.is_note and turn.event.type not in ("reply", "message"):
        # In a conversation, "I decided to" mostly tells a story.
        return False
    has_name = any(_is_name(word) for word in outcome.split())
    if statement["adoption"]:
        # "Let's use the big room" is about the moment, so these words need a name and a purpose.
        return has_name and _COMPARISON.search(outcome) is not None
    is_comparison = _COMPARISON.search(outcome) is not None
    if is_singular and (statement["choice"] or statement["preference"] or turn.event.type == "prompt"):
        return has_name or is_comparison
    return has_name or not turn.is_spoken or naming_words >= 2 or _AMOUNT.search(outcome) is not None
