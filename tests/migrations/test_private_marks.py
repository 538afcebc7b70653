"""The upgrade hides what has a private mark that the first release overlooked. All the data is fictional."""

import pytest
from sqlalchemy import text

from tests.support.backups import faults_in
from tests.support.extraction import extract, note, rebuild_stale_names, texts
from tests.support.language_model import LanguageModel, completion

MARKED_TEXT = "\n---\nprivate: true\n---\nThe sneezewort plan.\n"


def mark_stale(server):
    """Mark every store as the upgrade does."""
    with server.overseer.begin() as connection:
        connection.execute(text("INSERT INTO stale_names SELECT DISTINCT org_id, store_id FROM shelves"))


@pytest.fixture
def store_as_first_release(monkeypatch):
    """Return a function that stores marked and unmarked content, with the marks overlooked."""

    def store(person):
        with monkeypatch.context() as patch:
            patch.setattr("policy.privacy.find_private_marks", lambda _: [])
            patch.setattr("memory.intake.has_private_field", lambda _: False)
            event_id = note(person, "We decided to treat the sneezewort.", data={"private": True})
            person("facts.set", subject="Mia", predicate="ailment", value="sneezewort", evidence=[event_id])
            note(person, MARKED_TEXT)
            note(person, "Ferns need water.")
            person("pages.put", vault="me", path="Health.md", content=MARKED_TEXT)
            person("pages.put", vault="me", path="Garden.md", content="Ferns like shade.\n")
        mark_stale(person.server)

    return store


def test_the_worker_hides_marked_events_and_pages_with_what_derives_from_them(campus, server, store_as_first_release):
    store_as_first_release(campus.mia)
    agent = campus.mia.agent()
    assert {hit["origin"] for hit in agent.search("sneezewort")} >= {"event", "fact", "page"}
    rebuild_stale_names(server)
    assert agent.search("sneezewort") == []
    assert texts(agent, "decisions.list") == []
    agent.refused("not_found", "pages.get", vault="me", path="Health.md")
    assert len(agent.search("ferns")) == 2
    assert {hit["origin"] for hit in campus.mia.search("sneezewort")} >= {"event", "fact", "page"}
    assert faults_in(server.settings) == []


def test_a_cloud_model_reads_nothing_before_the_marks_are_applied(start, snapshot, store_as_first_release):
    with LanguageModel(lambda _: completion("{}")) as model:
        server = start(models={"hosted": model.endpoint(zone="cloud")}, default_model="hosted")
        store_as_first_release(snapshot.campus.on(server).mia)
        extract(server)
        rebuild_stale_names(server)
        extract(server)
    assert "Ferns" in model.read
    assert "sneezewort" not in model.read
