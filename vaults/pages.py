"""What a page says about itself, and the passages that it is searched by. Its bytes are never changed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from core.errors import Invalid
from policy.privacy import is_private
from vaults import links, markdown, paths, properties

_PARSER = markdown.parser()
_PASSAGE_CHARACTERS = 1200
_LONGEST_PROPERTY = 300
_HEADING = re.compile(r"^(?=#{1,6} )", re.MULTILINE)


@dataclass(frozen=True)
class Parsed:
    title: str
    owner: str | None
    locked: bool
    private: bool
    tags: list[str]
    targets: list[str]


def text_of(content: bytes) -> str:
    return content.decode(errors="replace")


def check_faithful(stored: bytes | None, content: str) -> None:
    """Refuse to write back the stand-ins that `text_of` gave for bytes that are not UTF-8."""
    if stored and "\ufffd" in content and text_of(stored).encode() != stored:
        raise Invalid(
            "content: the page is not saved as UTF-8, and this would lose its accents. Save it as UTF-8 first."
        )


def parse(path: str, text: str) -> Parsed:
    found, body = properties.split(text)
    tags = [tag.removeprefix("#") for tag in found.get("tags", ()) if not re.search(r"[\s,]", tag)]
    inside = (link for values in found.values() for value in values for link in markdown.WIKILINK.findall(value))
    targets = [markdown.wikilink_target(link) for link in inside]
    for token in (child for block in _PARSER.parse(markdown.affordable(body)) for child in block.children or ()):
        if token.type == "hashtag":
            tags.append(token.content)
        elif token.type == "wikilink":
            targets.append(markdown.wikilink_target(token.content))
        elif token.type == "link_open":
            targets.append(links.address_target(str(token.attrs["href"])))
    owner = properties.first(found, "owner")
    return Parsed(
        title=(properties.first(found, "title") or paths.stem(path))[:_LONGEST_PROPERTY],
        owner=owner.strip().lower()[:_LONGEST_PROPERTY] if owner else None,
        locked=(properties.first(found, "locked") or "").lower() in ("true", "yes", "on"),
        private=is_private(text) or is_private(" ".join(f"#{tag}" for tag in found.get("tags", ()))),
        tags=list({tag.casefold(): tag for tag in reversed(tags)}.values())[::-1],
        targets=[target for target in dict.fromkeys(targets) if links.names_a_page(target)],
    )


def passages(text: str) -> list[str]:
    """Sections, split at headings, and long ones again at the last paragraph, line or word that fits."""
    sections = _HEADING.split(text.removeprefix("\ufeff").replace("\0", " "))
    # Properties alone would often be the best match for a page's name, and they answer nothing.
    if not properties.split(sections[0])[1].strip():
        sections[:2] = ["".join(sections[:2])]
    return [piece for section in sections for piece in _pieces(section) if piece] or [""]


def _pieces(section: str) -> Iterator[str]:
    start = 0
    while len(section) - start > _PASSAGE_CHARACTERS:
        limit = start + _PASSAGE_CHARACTERS
        breaks = (section.rfind(mark, start + _PASSAGE_CHARACTERS // 2, limit) for mark in ("\n\n", "\n", " "))
        end = next((at for at in breaks if at > 0), limit)
        yield section[start:end].strip()
        start = end
    yield section[start:].strip()
