"""What the index holds for an item grows with the sum of the item's parts, and not with their product."""

import pytest

from memory.event_names import list_stated_mentions
from recall.index import IndexItem, prepare_passages
from vaults import pages

SECTION = "\n\n## Section\n\n" + "plain words fill this section " * 10


def number_words(template, count):
    return [template.format(number) for number in range(count)]


def build_page_item(opening, body):
    text = opening + body
    return pages.to_index_item("store", "page.md", text, pages.parse("page.md", text), private=False)


def build_event_item(data, body):
    names = list_stated_mentions("Ada Whitlock", data, is_appointment=False)
    return IndexItem("store", "event", "id", body, private=False, tags=data.get("tags", []), names=names)


def measure(item):
    """Return roughly how many bytes an item's rows hold."""
    return sum(len(repr(passage)) for passage in prepare_passages(item))


LONG_ALIASES = number_words(" ".join(number_words("w{}x{{0}}", 30)), 40)
PARTS = {
    "tags": (build_page_item, " ".join(number_words("#rack-{}", 2000))),
    "aliases": (build_page_item, f"---\naliases: [{', '.join(LONG_ALIASES)}]\n---\n"),
    "title": (build_page_item, f"---\ntitle: {' '.join(number_words('t{}', 2000))}\n---\n"),
    "properties": (build_page_item, "---\n" + "".join(number_words("key{0}: value{0}\n", 500)) + "---\n"),
    "heading": (build_page_item, "# " + " ".join(number_words("h{}", 2000))),
    "links": (build_page_item, " ".join(number_words("[[Page {}]]", 1000))),
    "event tags": (build_event_item, {"tags": number_words("x" * 1000 + "{}", 30)}),
    "projects": (build_event_item, {"project": number_words("Project " * 12 + "{}", 30)}),
    "people": (build_event_item, {"people": number_words("Ada Whit{}lock", 200)}),
}


@pytest.mark.parametrize("part", PARTS)
def test_a_large_part_of_an_item_is_not_repeated_in_each_passage(part):
    build_item, large_part = PARTS[part]
    bytes_per_section = (
        measure(build_item(large_part, SECTION * 40)) - measure(build_item(large_part, SECTION * 20))
    ) / 20
    assert bytes_per_section < 12 * len(SECTION)
