"""Recognizes the names in a sentence by their capitals, and tells them from everyday words that start a sentence."""

import re

from extraction.built_in.structure.words import may_be_name
from extraction.built_in.vocabulary import FUNCTION_WORDS
from recall.known_names import KNOWN_NAMES
from recall.names import is_name

MAX_NAME_WORDS = 3

_NAME_WORD = re.compile(r"@[\w-]{1,38}|[^\W\d_a-z][\w'-]{0,29}")
_NAME_PARTICLES = frozenset({"van", "von", "der", "de", "da", "bin"})
# Everyday words that often have a capital, at the start of a sentence or in a title.
_COMMON_WORD = re.compile(
    r"(?:manage(?:r|ment)?|lead(?:er)?|owner|plan|board|team|doc|folder|status|name|update|overview|structure|goal"
    r"|scope"
    r"|budget|finance|member|report|director|coordinator|summary|timeline|detail|file|note|people|folk|user|customer"
    r"|client|developer|student|staff|data|test|code|work|need|want|time|step|way|idea|issue|ticket|task|script|tool"
    r"|\w{3,6}days|weekend|many|most|several|neither|either|proposal|request|reminder|attempt|try|happy|good|nice|free"
    r"|ready|able|due|prior|agreed|decided|volunteered"
    r"|\w{3,}(?:tion|ment|ing|ility|ally))s?",
    re.IGNORECASE,
)


def is_name_word(word: str) -> bool:
    """Return whether a word has a capital or an @, and is no function word, day or month."""
    if not word or not (word[0].isupper() or word[0] == "@") or not _NAME_WORD.fullmatch(word):
        return False
    key = word.lower().partition("'")[0]
    return key not in FUNCTION_WORDS and is_name(key)


def is_proper_name(name: str) -> bool:
    """Return whether some capitalized words name somebody or something, which "Users" and "Ben's" do not."""
    if name.lower() in KNOWN_NAMES:
        return True
    words = name.split()
    if any(word.endswith("'s") for word in words) or _COMMON_WORD.fullmatch(words[0]):
        return False
    return is_name_word(words[0]) and is_name_word(words[-1]) and not words[-1].lower().endswith(("eered", "greed"))


def may_be_person(name: str) -> bool:
    """Return whether some capitalized words can be a person's name, which "Kafka", "CVE" and "Mainly" cannot."""
    if not name.strip() or name.lower() in KNOWN_NAMES or (name.isupper() and len(name) > 1):
        return False
    return is_proper_name(name) and may_be_name(name.split()[0])


def find_name_at_end(text: str) -> str | None:
    """Return the capitalized name or the @handle with which a text ends."""
    words = text.rsplit(" ", MAX_NAME_WORDS)[-MAX_NAME_WORDS:]
    name: list[str] = []
    while words and (is_name_word(words[-1]) or (name and words[-1] in _NAME_PARTICLES)):
        name.insert(0, words.pop())
    while name and name[0] in _NAME_PARTICLES:
        del name[0]
    return " ".join(name) or None


def find_name_at_start(words: list[str]) -> str | None:
    """Return the name with which some words start, unless it describes a thing, as in "Ben's plan" or "Atlas logs"."""
    name = []
    for word in words[:MAX_NAME_WORDS]:
        if not is_name_word(word.rstrip(",")):
            break
        name.append(word)
        if word.endswith(","):
            return " ".join(name).rstrip(",")
    following = words[len(name) : len(name) + 1]
    if not name or name[-1].endswith("'s") or not FUNCTION_WORDS.issuperset(following):
        return None
    return " ".join(name)
