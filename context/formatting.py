"""The text formats that context packets and generated pages share."""

import re
from datetime import datetime, tzinfo

_MARKDOWN_LINK = re.compile(r"\[([^\[\]]*+)\]\([^\s()\[]*+\)")


def collapse_whitespace(text: str) -> str:
    """Put text on one line, so that stored text cannot start a heading or a list item of its own."""
    return " ".join(text.split())


def format_day(moment: datetime | None, time_zone: tzinfo) -> str:
    """Return the ISO date of a moment in a time zone, or an empty string if there is no moment."""
    if moment is None:
        return ""
    return moment.astimezone(time_zone).date().isoformat()


def remove_link_addresses(text: str) -> str:
    """Return a text with each Markdown link as its label alone."""
    return _MARKDOWN_LINK.sub(r"\1", text)
