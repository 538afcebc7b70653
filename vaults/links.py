"""Resolves a link to a page as Obsidian does."""

import posixpath
import re
from collections.abc import Iterable
from urllib.parse import unquote

from core.shapes import has_control_characters
from vaults.paths import fold

_ATTACHMENT = re.compile(
    r"\.(?:avif|bmp|gif|jpe?g|png|svg|webp|flac|m4a|mp3|ogg|wav|mkv|mov|mp4|ogv|webm|pdf|canvas|base)$", re.IGNORECASE
)
_ELSEWHERE = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:|//")
_LONGEST_TARGET = 500


def address_target(address: str) -> str:
    """What a Markdown link names in the vault, or nothing if it leads elsewhere."""
    return "" if _ELSEWHERE.match(address) else unquote(address.partition("#")[0])


def names_a_page(target: str) -> bool:
    return 0 < len(target) <= _LONGEST_TARGET and not _ATTACHMENT.search(target) and not has_control_characters(target)


def resolve(source: str, target: str, candidates: Iterable[str]) -> str | None:
    """Among pages of the target's name: the exact vault path, then beside the source, then the shortest path."""
    wanted = target if target.lower().endswith(".md") else f"{target}.md"
    beside = fold(posixpath.normpath(posixpath.join(posixpath.dirname(source), wanted)))
    pages = {fold(path): path for path in sorted(candidates, key=lambda path: (len(path), path))}
    if wanted.startswith(("./", "../")):
        return pages.get(beside)
    exact = fold(wanted.lstrip("/"))
    ending = (path for folded, path in pages.items() if folded.endswith(f"/{exact}"))
    return pages.get(exact) or pages.get(beside) or next(ending, None)
