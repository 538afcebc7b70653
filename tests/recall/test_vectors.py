"""Search with the real model, on Qdrant Edge and on the adapter for a Qdrant server.

That adapter runs against QDRANT_TEST_URL if it is set, and otherwise against a stand-in.
"""

import os
import shutil
import struct
import threading
from uuid import uuid4

import pytest

from recall.vectors import remote
from recall.vectors.model import EmbeddingModel
from recall.vectors.semantic import SemanticSearch
from tests.support import qdrant
from tests.support.campus import MARKERS, PAGE
from tests.support.models import DEFAULT, model_folder, settle, until
from tests.support.server import Server

NOTES = ["My dentist appointment is on the ninth", "The printer on floor two jams", "Bought a bicycle for commuting"]
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
pytestmark = pytest.mark.filterwarnings("ignore:Api key is used with an insecure connection")


@pytest.fixture(params=["sqlite-edge", pytest.param("postgresql-server", marks=pytest.mark.slow)])
def kind(request):
    """Name the database and the Qdrant adapter that the test runs on."""
    return request.param


@pytest.fixture
def cluster(request, kind):
    """Return the PostgreSQL to make databases in, or None for SQLite."""
    return request.getfixturevalue("postgres") if kind.startswith("postgresql") else None


@pytest.fixture
def settings(kind, monkeypatch):
    """Yield the server settings for search by meaning, with a Qdrant server running if the test needs one."""
    model_folder()
    monkeypatch.setattr("recall.vectors.embedding_index._MAX_IDS_PER_RANGE", 2)
    monkeypatch.setattr("recall.vectors.semantic._HEALTH_CHECK_SECONDS", 0.1)
    if kind.endswith("edge"):
        yield {"embedding_model": DEFAULT}
        return
    monkeypatch.setattr("recall.vectors.remote.COLLECTION_PREFIX", f"test-{uuid4().hex}")
    with qdrant.Qdrant() as stand_in:
        url = os.environ.get("QDRANT_TEST_URL", stand_in.url)
        yield {"embedding_model": DEFAULT, "qdrant_url": url, "qdrant_api_key": qdrant.KEY}


@pytest.fixture
def server(settings, start):
    """Start a server that searches by meaning."""
    return start(**settings)


def raise_connection_error(*_):
    """Stand in for any call to a Qdrant that is unavailable."""
    raise ConnectionError


def record(caller, texts, **fields):
    """Record one event for each text, all with these fields, and return the events' ids."""
    return caller("memory.record", events=[{"text": text, **fields} for text in texts])["ids"]


def search(caller, query, **fields):
    """Return the caller's hits, best first: the path of a page, or the text of anything else."""
    return [hit["path"] or hit["text"] for hit in caller.search(query, **fields)]


def test_events_facts_and_pages_are_found_without_a_shared_word_and_only_within_the_read_scope(campus):
    record(campus.mia, NOTES)
    record(campus.mia, ["Physiotherapy for my knee"], private=True, source="mail")
    campus.mia("facts.set", subject="Mia", predicate="allergy", value="peanuts")
    agent = campus.mia.agent()
    scoped = campus.mia.agent(folders=["decisions"])
    settle(campus.mia, campus.otto, campus.stranger)
    assert search(agent, "teeth checkup")[0] == NOTES[0]
    assert search(agent, "which food makes her ill")[0] == "Mia allergy: peanuts"
    assert search(agent, "remote access tunnel")[0] == PAGE
    assert PAGE not in search(scoped, "remote access tunnel")
    assert search(campus.mia, "leg injury treatment", source="mail") == ["Physiotherapy for my knee"]
    assert search(campus.mia, "teeth checkup", source="nowhere") == []
    assert search(agent, "quantum chromodynamics") == []
    for query in ("leg injury treatment", "VPN interview note"):
        hits = str(agent.search(query, limit=100))
        for hidden_text in (*MARKERS, "Physiotherapy"):
            assert hidden_text not in hits


def test_an_identifier_or_another_script_beats_what_only_looks_alike(campus):
    texts = [
        "ADR-204 keeps the cache",
        "ADR-205 covers ADR numbering",
        "ADR-240",
        "会議は東京です",
        "大阪は雨でした",
        "Сервер упал",
        "Обед в полдень",
    ]
    record(campus.mia, texts)
    settle(campus.mia)
    assert search(campus.mia, "ADR-204")[0] == "ADR-204 keeps the cache"
    assert search(campus.mia, "東京")[0] == "会議は東京です"
    assert search(campus.mia, "серверы")[0] == "Сервер упал"


def test_writes_do_not_wait_for_the_model_and_an_import_does_not_starve_others(campus, monkeypatch):
    settle(campus.mia, campus.sam)
    permits = threading.Semaphore(0)
    embed = EmbeddingModel.embed_passage

    def embed_with_permit(model, text):
        """Embed the text once the test has released a permit."""
        if not permits.acquire(timeout=20):
            raise TimeoutError("The test released no permit to embed.")
        return embed(model, text)

    monkeypatch.setattr(EmbeddingModel, "embed_passage", embed_with_permit)
    record(campus.sam, [f"Imported line {number}" for number in range(300)])
    record(campus.mia, NOTES)
    assert campus.mia("recall.status")["pending"] == 3
    assert search(campus.mia, "dentist")[0] == NOTES[0]
    permits.release(100)
    settle(campus.mia)
    assert campus.sam("recall.status")["pending"] >= 200
    permits.release(300)


def test_a_forgotten_vector_leaves_qdrant_and_after_the_scrub_the_disk(campus, server):
    [forgotten, _, _] = record(campus.mia, NOTES)
    settle(campus.mia)
    [passage_id] = [row["id"] for row in server.rows()["passages"] if row["source"] == forgotten]
    [vector] = [row["vector"] for row in server.rows()["embeddings"] if row["passage_id"] == passage_id]
    store_ids = [row["store_id"] for row in server.rows()["shelves"]]
    float16_prefix = vector[:64]
    float32_prefix = struct.pack("<32f", *struct.unpack("<32e", float16_prefix))

    def is_in_qdrant():
        """Return whether a vector search finds the passage."""
        org_id = server.database.read_org_ids_by_slug()["north"]
        query = server.dispatcher.runtime.get_component(SemanticSearch).start_query(org_id, NOTES[0])
        return passage_id in query.find_nearest(store_ids, None, 9, 0)

    def is_on_disk():
        """Return whether a file of the embedded Qdrant holds the start of the vector, at either precision."""
        for file in server.settings.data.glob("vectors/**/*"):
            if not file.is_file():
                continue
            content = file.read_bytes()
            if float16_prefix in content or float32_prefix in content:
                return True
        return False

    qdrant_is_embedded = server.settings.qdrant_url is None
    assert is_in_qdrant()
    assert is_on_disk() == qdrant_is_embedded
    campus.mia("memory.forget", id=forgotten)
    assert NOTES[0] not in search(campus.mia, "teeth checkup")
    server.operate("north", "recall.scrub")
    assert not is_in_qdrant()
    assert not is_on_disk()
    assert search(campus.mia, "paper stuck")[0] == NOTES[1]


def test_deleting_the_indexes_and_rebuilding_gives_the_same_results(store, snapshot, screener, settings, start):
    queries = ("teeth checkup", "VPN escalation", "what did Ada say yesterday about the printer", "desk")

    def search_all(mia):
        """Wait for indexing to finish, and return the hits for each query."""
        settle(mia)
        return {query: mia.search(query) for query in queries}

    with Server(store.data, store.database_url, screener, **settings) as first:
        mia = snapshot.campus.on(first).mia
        record(mia, NOTES * 2, session="one", actor="Ada Okafor", at="2030-03-10T10:00:00Z")
        mia("attachments.add", name="desk.txt", content="VGhlIGRlc2sgcGxhbg==")
        for value in ("Larch Hall", "Elm Annex"):
            mia("facts.set", subject="Mia", predicate="desk", value=value)
        hits_before = search_all(mia)
        graph_before = mia("graph.get")
        for query in queries:
            assert hits_before[query], query
    with first.overseer.begin() as connection:
        for table in ("passages", "shelves", "backlog"):
            connection.exec_driver_sql(f"DELETE FROM {table}")
    first.overseer.dispose()

    second = start(**settings)
    mia = snapshot.campus.on(second).mia
    assert mia.search("desk") == []
    position = ""
    while position := second.operate("north", "recall.rebuild", after=position).store:
        pass
    assert search_all(mia) == hits_before
    assert mia("graph.get") == graph_before


def test_a_new_model_is_indexed_beside_the_live_one_and_then_takes_over(
    store, snapshot, screener, settings, start, tmp_path, monkeypatch
):
    with Server(store.data, store.database_url, screener, **settings) as first:
        record(snapshot.campus.on(first).mia, NOTES)
        settle(*vars(snapshot.campus.on(first)).values())
    new_model = str(shutil.copytree(model_folder(), tmp_path / "other-model"))
    may_embed = threading.Event()
    embed = EmbeddingModel.embed_passage

    def embed_when_allowed(model, text):
        """Embed the text once the test allows embedding."""
        if not may_embed.wait(20):
            raise TimeoutError("The test did not allow embedding.")
        return embed(model, text)

    monkeypatch.setattr(EmbeddingModel, "embed_passage", embed_when_allowed)
    server = start(**{**settings, "embedding_model": new_model})
    mia = snapshot.campus.on(server).mia
    until(lambda: mia("recall.status")["semantic"])
    assert mia("recall.status")["model"] == DEFAULT
    assert search(mia, "teeth checkup")[0] == NOTES[0]

    may_embed.set()
    until(lambda: {row["model"] for row in server.rows()["embeddings"]} == {new_model})
    until(lambda: mia("recall.status")["model"] == new_model)
    assert search(mia, "teeth checkup")[0] == NOTES[0]


def test_without_its_model_or_its_qdrant_a_server_runs_on_keywords_and_says_so(
    campus, server, start, snapshot, monkeypatch
):
    record(campus.mia, NOTES)
    settle(campus.mia)

    monkeypatch.setattr("recall.vectors.embedded.EmbeddedQdrant.find_nearest", raise_connection_error)
    if server.settings.qdrant_url:
        monkeypatch.setattr("recall.vectors.remote.RemoteQdrant.find_nearest", raise_connection_error)
    mia_without_model = snapshot.campus.on(start(embedding_model="/no/such/folder")).mia
    until(lambda: "unavailable" in mia_without_model("recall.status")["reason"])
    assert mia_without_model("recall.status")["pending"] == 0
    for mia in (campus.mia, mia_without_model):
        reply = mia("recall.search", query="dentist")
        assert reply["semantic"] is False
        assert reply["items"][0]["text"] == NOTES[0]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["postgresql-server"])
def test_replicas_search_what_one_worker_embeds_and_recover_when_qdrant_returns_empty(
    store, snapshot, screener, settings, start, monkeypatch
):
    mia = snapshot.campus.on(start(**settings, worker=False)).mia
    with Server(store.data, store.database_url, screener, **settings):
        record(mia, NOTES[:1])
        until(lambda: NOTES[0] in search(mia, "teeth checkup"))
    start(**settings)
    with monkeypatch.context() as outage:
        for method in ("is_intact", "upsert", "find_nearest", "clear_partitions"):
            outage.setattr(remote.RemoteQdrant, method, raise_connection_error)
        until(lambda: not mia("recall.status")["semantic"])
        record(mia, NOTES[1:])
        assert search(mia, "printer") == NOTES[1:2]
        remote.RemoteQdrant(remote.connect(mia.server.settings), DEFAULT, 0).close(discard=True)
    until(lambda: NOTES[0] in search(mia, "teeth checkup") and NOTES[1] in search(mia, "paper stuck"))

    settle(*vars(snapshot.campus.on(mia.server)).values())
    rows = mia.server.rows()
    store_ids = [row["store_id"] for row in rows["shelves"]]
    index = remote.RemoteQdrant(remote.connect(mia.server.settings), DEFAULT, 0)
    mia("me.erase", email=mia.email)
    left_in_qdrant = index.find_nearest(rows["embeddings"][0]["vector"], store_ids, None, 100, -1)
    assert left_in_qdrant.keys() == {row["passage_id"] for row in mia.server.rows()["embeddings"]}


@pytest.mark.parametrize("kind", ["sqlite-edge"])
def test_nonsense_matches_nothing_and_a_speakers_own_answer_beats_a_greeting(campus):
    answer = "I commute by bicycle these days."
    record(campus.mia, ["Hello Ada!", "Thanks, Ada.", "Bye, Ada!"], actor="Ben Ruiz")
    record(campus.mia, ["Good morning.", answer, "Ada here.", "See you."], actor="Ada Okafor")
    settle(campus.mia)
    assert search(campus.mia, "How does Ada travel to the office?", scope=["me"])[0] == answer
    for nonsense in ("xyzzy", "qwxz plmk", "flurble wibbet snork"):
        assert search(campus.mia, nonsense) == []


@pytest.mark.slow
@pytest.mark.thorough
@pytest.mark.parametrize("kind", ["sqlite-edge"])
def test_a_multilingual_model_finds_notes_across_languages(snapshot, start):
    model_folder(MULTILINGUAL)
    mia = snapshot.campus.on(start(embedding_model=MULTILINGUAL)).mia
    notes_by_query = {
        "dentist appointment": "Am Neunten muss ich zum Zahnarzt.",
        "l'imprimante est en panne": "Принтер на втором этаже сломался.",
        "自転車を買った": "Compré una bicicleta para ir al trabajo.",
        "когда собрание по бюджету": "预算会议改到星期四了。",
    }
    record(mia, notes_by_query.values())
    settle(mia)
    for query, text in notes_by_query.items():
        assert search(mia, query)[0] == text
    assert search(mia, "quantum chromodynamics") == []
