import pytest

from recall.spans import Span, split_into_spans, split_page

FILLER = "A sentence of some length. " * 10


def test_a_page_is_cut_at_headings_outside_code_and_short_sections_join_the_next():
    first = f"---\ntitle: A\n---\n\n# A\n\n## One\n{FILLER}\n```\n# a comment\n```"
    second = f"## Two\n{FILLER}".strip()
    assert split_into_spans(f"\ufeff{first}\n{second}\n") == [first, second]


def test_a_long_section_is_cut_between_words_and_loses_nothing():
    for text in (FILLER * 20, "長い文章です。" * 600):
        spans = split_into_spans(text)
        assert max(map(len, spans)) <= 800
        assert "".join(spans).replace(" ", "") == text.replace(" ", "")
        for span in spans:
            assert span.endswith((".", "。"))


@pytest.mark.parametrize(
    "text",
    [
        "Write `%%` twice, as `%%`.",
        "```sql\nLIKE '%%a%%'\n```",
        "100%% sure",
        "````\n```mermaid\nA\n```\n````",
        "a <!-- b",
    ],
)
def test_comment_marks_in_code_or_without_an_end_are_text(text):
    assert split_page(text) == [Span(text)]
