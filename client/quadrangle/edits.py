"""Makes a page's new text from what a person supplies, so that the diff shows only what they changed."""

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
        text = text.replace("\r\n", "\n").replace("\n", "\r\n" if windows else "\n")
    return (_MARK if page.startswith(_MARK) else "") + text.removeprefix(_MARK)


def with_paragraph(page: str, paragraph: str) -> str:
    above = page.rstrip("\r\n")
    return saved_like(page, (f"{above}\n\n" if above else "") + paragraph.rstrip("\r\n") + "\n")
