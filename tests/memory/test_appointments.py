"""A calendar's place in search, in the timeline and in the graph. The meetings are fictional."""

import pytest

from tests.support.calendars import record_series

NOTE = "Atlas is blocked on the firewall change."


@pytest.fixture
def mia(campus):
    """Return Mia on Monday 11 March 2030, with a note and a daily meeting from 1 March, declined on the 12th."""
    campus.mia("memory.record", events=[{"text": NOTE}])
    record_series(campus.mia, "Atlas sync", days=130, declined=["2030-03-12"], cancelled=["2030-03-11"])
    return campus.mia


def find_days(person, query, **filters):
    """Return the day of each appointment that a search finds."""
    hits = person("recall.search", query=query, **filters)["items"]
    return [hit["at"][:10] for hit in hits if hit["source"] == "calendar"]


def test_a_series_is_one_hit_at_the_occurrence_that_is_meant_and_buries_nothing(mia):
    assert NOTE in [hit["text"] for hit in mia("recall.search", query="Atlas")["items"]]
    assert find_days(mia, "Atlas") == ["2030-03-13"]
    assert find_days(mia, "when was the last Atlas sync") == ["2030-03-10"]
    assert find_days(mia, "Atlas sync on 2030-05-02") == ["2030-05-02"]
    assert find_days(mia, "Atlas", since="2030-04-01T00:00:00Z") == ["2030-04-01"]


def test_the_past_has_no_future_meeting_and_the_plan_none_that_is_declined_or_cancelled(mia):
    past = mia("memory.list", calendar="past", newest_first=True, limit=2)["items"]
    assert [event["text"] for event in past] == [NOTE, "Atlas sync"]
    [planned] = mia("memory.list", calendar="planned", since="2030-03-11T00:00:00Z", limit=1)["items"]
    assert planned["at"].startswith("2030-03-13")


def test_an_invitation_is_no_discussion(mia):
    assert mia("graph.get")["edges"] == []
