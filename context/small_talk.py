"""Tells the greetings, thanks and go-aheads of an English conversation from the turns that say something."""

from recall.terms import content_terms

_SMALL_TALK_TERMS = frozenset(
    content_terms(
        "afternoon again ahead all anything awesome bye care cheers continue cool day else evening everybody everyone "
        "fine folks glad go good goodbye great happy hello help hey hi just know later let ll lot m morning much next "
        "nice night no now ok okay perfect please re right see soon sorry sounds sure take talk thank thanks then time "
        "today tomorrow very week weekend welcome well yeah yep yes"
    )
)
# A turn with a word of small talk needs this many other terms to say something, since one may be only a name.
_MIN_OTHER_TERMS = 2


def is_small_talk(text: str) -> bool:
    """Return whether a text has no content, or next to none beside its small talk."""
    terms = set(content_terms(text))
    other_terms = terms - _SMALL_TALK_TERMS
    return not other_terms or (other_terms != terms and len(other_terms) < _MIN_OTHER_TERMS)
