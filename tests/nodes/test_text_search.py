"""Finding an author's lines in a page. The text is generated."""

import random

from nodes.edits import apply_edits, compute_edits
from nodes.text_search import TextSearch


def test_the_suffix_array_finds_what_a_scan_finds(monkeypatch):
    monkeypatch.setattr("nodes.text_search._MAX_SCANS", 0)
    generator = random.Random(1)
    for length in range(60):
        text = "".join(generator.choices("aa\0é🌿", k=length))
        search = TextSearch(text)
        for size in range(1, 12):
            sought = "".join(generator.choices("aa\0é🌿", k=size // 2 + 1))
            start = search.find(sought)
            assert text.startswith(sought, start) if sought in text else start == -1


def test_the_page_is_not_scanned_once_for_each_new_line():
    scans = []

    class CountedPage(str):
        def find(self, sought):
            scans.append(sought)
            return super().find(sought)

    page = CountedPage("Water the tansy bed daily.\nEnd\n")
    proposed_page = page + "".join(f"A new line, number {number}\n" for number in range(5000)) + "the tansy bed daily"
    edits = compute_edits(page, proposed_page)
    assert len(scans) <= 2000
    assert apply_edits(page, edits) == proposed_page
    assert "tansy" not in str(edits)
