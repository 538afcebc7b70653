"""The text of HTML, as a reader sees it."""

from bs4 import BeautifulSoup

_BLOCKS = ["br", "p", "div", "li", "tr", "h1", "h2", "h3", "h4", "blockquote"]


def visible_text(markup: str) -> str:
    page = BeautifulSoup(" ".join(markup.split()), "html.parser")
    for hidden in page(["head", "script", "style"]):
        hidden.decompose()
    for element in page([*_BLOCKS, "td", "th"]):
        gap = "\n" if element.name in _BLOCKS else " "
        element.insert_before(gap)
        element.insert_after(gap)
    return "\n".join(filter(None, (" ".join(line.split()) for line in page.get_text().split("\n"))))
