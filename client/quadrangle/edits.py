"""Makes a page's new text from what a person supplies, so that the diff shows only what they changed."""

import re

from quadrangle.errors import QuadrangleError

_MARK = "\ufeff"


def decoded(content: bytes, name: str) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise QuadrangleError("invalid", f"{name} is not UTF-8 text. Save it as UTF-8 and try again.") from None


def saved_like(page: str, text: str) -> str:
    """`text` with the page's byte-order mark and line ends. A page that mixes line ends gives no rule for them."""
    windows = page.count("\r\n")
    if windows in (0, page.count("\n")):
        text = re.sub(r"\r\n?|\n", "\r\n" if windows else "\n", text)
    return (_MARK if page.startswith(_MARK) else "") + text.removeprefix(_MARK)


def replacing(page: str, text: str) -> str:
    """Editors add and drop blank lines at the end of a file, so the page keeps its own ending."""
    if not text.strip():
        raise QuadrangleError("invalid", "The file is empty. Give the whole new page.")
    ending = page[len(page.rstrip()) :] if page.strip() else "\n"
    return saved_like(page, text.rstrip() + ending)
