"""Converts a fetched wiki page into screened Markdown."""

import json
import re
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import urljoin

from bs4 import BeautifulSoup
from markdownify import MarkdownConverter

from core import limits
from policy.call import Call
from quadrangle.events import sanitize_text
from quadrangle.importers.html_text import keep_whole_tags

_MAX_HTML_CHARS = 4 * limits.PAGE.maximum
_MAX_NUMBERED_ITEMS = 100
_MAX_TABLE_SECTIONS = 10
_MAX_COLUMN_SPAN = 30
_ROOT_RELATIVE_LINK = re.compile("^/(?!/)")
_EMPHASIS_MARKS = re.compile(r"[*`]")


@dataclass(frozen=True)
class WikiPage:
    """A page as a wiki returned it.

    Attributes:
        key: The page's id in the wiki.
        version: The page's version, or an empty string to have the page fetched again in every sync cycle.
        html: The rendered body, or None if it could not be fetched.
    """

    key: str
    version: str
    title: str
    url: str
    changed_at: datetime
    html: str | None


def convert_to_markdown(page: WikiPage, title: str, *, keep_includes: bool) -> str:
    """Return the page as Markdown, with `title`, its address and its date as properties.

    Without `keep_includes`, text from other pages is dropped, since those pages may be restricted. Return an
    empty string if the page has no body, is too large, or is nested too deeply.
    """
    if page.html is None or len(page.html) > _MAX_HTML_CHARS:
        return ""
    soup = BeautifulSoup(keep_whole_tags(sanitize_text(page.html)), "html.parser")
    for link in soup("a", href=_ROOT_RELATIVE_LINK):
        link["href"] = urljoin(page.url, "/") + str(link["href"]).removeprefix("/")
    _replace_widgets_with_text(soup)
    _simplify_long_structures(soup)
    if not keep_includes:
        for include in soup.select('[data-macro-name$="include"]'):
            include.string = "(Included from another page.)"
    # An escaped underscore would hide a token from screening.
    converter = MarkdownConverter(
        heading_style="atx", bullets="-", strip=["img"], escape_underscores=False, escape_asterisks=False
    )
    try:
        body = converter.convert_soup(soup)
    except RecursionError:
        return ""
    markdown = (
        "---\n"
        f"title: {json.dumps(title, ensure_ascii=False)}\n"
        f"url: {json.dumps(page.url, ensure_ascii=False)}\n"
        f"date: {page.changed_at.date()}\n"
        "---\n"
        f"{body.strip()}\n"
    )
    return markdown if len(markdown.encode()) <= limits.PAGE.maximum else ""


def _replace_widgets_with_text(soup: BeautifulSoup) -> None:
    """Replace Confluence's emoticons, task checkboxes and Jira placeholders with text that survives conversion.

    Confluence shows emoticons as pictures and checkboxes by styles, and leaves a Jira issue for a script to fill in.
    """
    for emoticon in soup.select("img.emoticon"):
        emoticon.replace_with(str(emoticon.get("data-emoji-fallback") or emoticon.get("alt", "")))
    for task in soup.select("ul.inline-task-list > li"):
        is_checked = "checked" in task.get_attribute_list("class")
        task.insert(0, "[x] " if is_checked else "[ ] ")
    for issue in soup.select(".jira-issue:has(.issue-placeholder)"):
        issue.replace_with(issue.find("a") or "")


def _simplify_long_structures(soup: BeautifulSoup) -> None:
    """Rewrite the lists and tables on which the converter's work or result would outgrow the page.

    It counts the earlier items for each numbered item, and searches a table for each of its heads and bodies.
    """
    for numbered_list in soup("ol"):
        items = numbered_list("li", recursive=False)
        if len(items) > _MAX_NUMBERED_ITEMS:
            numbered_list.name = "ul"
            for number, item in enumerate(items, start=1):
                item.insert(0, f"({number}) ")
    for table in soup("table"):
        for section in table(["thead", "tbody"], recursive=False)[_MAX_TABLE_SECTIONS:]:
            section.name = "tfoot"
    for cell in soup(["td", "th"], colspan=True):
        span = str(cell["colspan"])
        cell["colspan"] = str(min(int(span[:4]), _MAX_COLUMN_SPAN)) if span.isdecimal() else "1"


def screen_markdown(call: Call, markdown: str) -> str:
    """Return the text with its secrets redacted.

    For a team's vault, return an empty string if the text holds anything else that would block a proposal.
    """
    screener = call.runtime.screener
    markdown = screener.redact_text(markdown)
    # Emphasis marks can separate a password from the word that gives it away, so the text is also tried without them.
    plain_text = _EMPHASIS_MARKS.sub("", markdown)
    redacted_plain_text = screener.redact_text(plain_text)
    if redacted_plain_text != plain_text:
        markdown = redacted_plain_text
    if call.store.is_personal:
        return markdown
    findings = screener.screen(markdown, contacts=False)
    return "" if any(finding.blocks for finding in findings) else markdown
