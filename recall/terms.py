"""Turns text into the terms that are indexed and sought. Punctuation is never an operator."""

import hashlib
import unicodedata

import regex
import Stemmer

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\u30fc]"
_TOKEN = regex.compile(rf"(?V1)({_UNSPACED}+)|([[\p{{L}}\p{{N}}\p{{M}}]--{_UNSPACED}]+|\p{{So}})")
_ACCENTS = regex.compile(r"(?<=\p{Latin})\p{Mn}+|\ufe0f")
_STOP_WORDS = frozenset(
    regex.split(
        " ",
        "a about an and are as at be been by can did do does for from had has have he her his how i if in is it its "
        "me my of on or our s she should so t that the their them they this to us was we were what when where which "
        "who why will with would you your",
    )
)
_MOST_QUERY_TERMS = 64


def terms_of(text: str) -> list[str]:
    return _stems(_words(text))


def query_terms(query: str) -> list[str]:
    """Distinct terms, without stop words unless the query has nothing else."""
    words = _words(query)
    return list(dict.fromkeys(_stems([word for word in words if word not in _STOP_WORDS] or words)))[:_MOST_QUERY_TERMS]


def term_key(store_id: str, term: str) -> int:
    return int.from_bytes(hashlib.blake2b(f"{store_id} {term}".encode(), digest_size=8).digest(), signed=True)


def _words(text: str) -> list[str]:
    """Scripts without spaces give each character and each pair of neighbours."""
    plain = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()))
    words: list[str] = []
    for run, word in _TOKEN.findall(plain):
        words += [word] if word else [*run, *(run[at : at + 2] for at in range(len(run) - 1))]
    return words


def _stems(words: list[str]) -> list[str]:
    # A stemmer is not safe to share between threads, and is cheap to make.
    return list(Stemmer.Stemmer("english", 0).stemWords(words))
