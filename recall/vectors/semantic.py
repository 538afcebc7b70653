"""The component that owns the embedding models and their indexes for the life of the process.

Until the component runs, search is by keyword alone.
"""

import logging
import math
import shutil
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from sqlmodel import col, func, select

from core.database import Database
from core.locks import ProcessLock
from core.settings import Settings
from recall.models import Embedding
from recall.terms import partition_id
from recall.vectors import backlog
from recall.vectors.embedding_index import EmbeddingIndex
from recall.vectors.query import VectorQuery

log = logging.getLogger("quadrangle")

_BUSY_PAUSE_SECONDS = 0.001
_IDLE_PAUSE_SECONDS = 0.25
_HEALTH_CHECK_SECONDS = 5
_MAX_RELOAD_WAIT_SECONDS = 600
_SHUTDOWN_WAIT_SECONDS = 10
_SCRUB_INTERVAL_SECONDS = 24 * 3600
_NEVER = -math.inf
_UNAVAILABLE = "The embedding model or Qdrant is unavailable; the log says why."


class SemanticSearch:
    """Search by meaning, and the background thread that embeds new passages.

    Every process searches a Qdrant server, but only one worker, the writer, fills it. Embedded Qdrant admits one
    process, which is the writer.

    After the configured model changes, an organization is searched with its previous model's vectors until the new
    vectors are complete.

    `unavailable_reason` is the reason why search by meaning is unavailable, or None while it works. `scrub_due` says
    that a deleted vector may still be on the disk.
    """

    def __init__(self, settings: Settings, database: Database) -> None:
        self.unavailable_reason: str | None = "No embedding model is configured."
        self.is_loading = False
        self.scrub_due = False
        self._settings = settings
        self._database = database
        self._configured_model = settings.embedding_model
        self._indexes_by_model: dict[str, EmbeddingIndex] = {}
        # The organizations that still have a previous model's vectors, and that model where it could be loaded.
        self._migrating_org_ids: set[str] = set()
        self._previous_model_by_org: dict[str, str] = {}
        # This lock serializes batches, scrubs, and the opening and closing of indexes.
        self._index_lock = threading.RLock()
        self._writer_lock = ProcessLock(settings.data, "vectors")
        self._stopping = threading.Event()
        self._scheduler = backlog.BacklogScheduler()
        self._query_executor = ThreadPoolExecutor(thread_name_prefix="query")
        self._last_health_check = _NEVER
        self._last_scrub = _NEVER

    def get_model_name(self, org_id: str) -> str | None:
        """Return the model that an organization is searched with, or None if search by meaning is unavailable."""
        if self.unavailable_reason:
            return None
        return self._previous_model_by_org.get(org_id, self._configured_model)

    def get_index(self, org_id: str) -> EmbeddingIndex | None:
        """Return the index that an organization is searched with, or None if search by meaning is unavailable."""
        model_name = self.get_model_name(org_id)
        if model_name is None:
            return None
        return self._indexes_by_model.get(model_name)

    def start_query(self, org_id: str, query: str) -> VectorQuery | None:
        """Start embedding a query on another thread, or return None if search by meaning is unavailable."""
        index = self.get_index(org_id)
        if index is None:
            return None
        return VectorQuery(index, self._query_executor.submit(index.model.embed_query, query))

    @contextmanager
    def running(self) -> Iterator[None]:
        """Run the background thread, which loads the model and embeds passages, for the duration of the block."""
        self.is_loading = self._configured_model != "off"
        if self.is_loading:
            self.unavailable_reason = "The embedding model is loading."
        thread = threading.Thread(target=self._run, name="embedding", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._stopping.set()
            self._query_executor.shutdown()
            # A download cannot be interrupted, and need not be waited for.
            thread.join(_SHUTDOWN_WAIT_SECONDS)

    def scrub(self) -> None:
        """Bring Qdrant in line with SQL, which takes deleted vectors off the disk. Only the writer does anything.

        With a Qdrant server, the writer also scrubs once a day by itself.
        """
        with self._index_lock:
            if not self._writer_lock.is_held:
                return
            for index in self._indexes_by_model.values():
                index.restore()
            self.scrub_due = False
            self._last_scrub = time.monotonic()

    def scrub_if_due(self) -> None:
        """Scrub if a vector was deleted since the last scrub and Qdrant is available."""
        if self.scrub_due and not self.unavailable_reason:
            self.scrub()

    def erase(self, store_id: str) -> None:
        """Delete all of a store's vectors from Qdrant.

        The store's rows have left SQL already, so if Qdrant is unavailable, the scrub on its return deletes them.
        """
        partitions = [partition_id(store_id, private=False), partition_id(store_id, private=True)]
        try:
            for index in list(self._indexes_by_model.values()):
                index.qdrant.clear_partitions(partitions)
        except Exception as error:
            log.warning("Qdrant failed with %s, so an erased store's vectors go later.", type(error).__name__)
        if not self._settings.qdrant_url:
            self.scrub()

    def _run(self) -> None:
        """Load the indexes and work until the process stops, retrying a failed load after ever longer waits."""
        retry_wait_seconds = 0
        while not self._stopping.wait(retry_wait_seconds):
            try:
                self._load_indexes()
                while self._indexes_by_model and not self._stopping.is_set():
                    pause_seconds = self._work_once()
                    self._stopping.wait(pause_seconds)
                return
            except Exception as error:
                self._mark_unavailable()
                log.warning("Search is by keyword alone, since %s could not be used: %s", self._configured_model, error)
            finally:
                self._close_indexes()
            retry_wait_seconds = min(_MAX_RELOAD_WAIT_SECONDS, max(_HEALTH_CHECK_SECONDS, 2 * retry_wait_seconds))

    def _mark_unavailable(self) -> None:
        """Switch searches to keywords alone after a failure."""
        self.unavailable_reason = _UNAVAILABLE
        self.is_loading = False

    def _load_indexes(self) -> None:
        """Open the configured model's index, and the index of each previous model that an organization still needs."""
        if not self._settings.qdrant_url:
            self._take_over_embedded_qdrant()
        if self._configured_model == "off":
            return
        self._open_index(self._configured_model)
        for org_id in self._database.read_org_ids_by_slug().values():
            previous_model = self._find_previous_model(org_id)
            if previous_model:
                self._begin_migration(org_id, previous_model)

    def _take_over_embedded_qdrant(self) -> None:
        """Become the writer, and delete the files of an earlier process, which may hold forgotten vectors."""
        if not self._writer_lock.try_acquire():
            raise OSError("another server has Qdrant Edge open, and only one process may use it")
        folder = self._settings.data / "vectors"
        if folder.exists():
            shutil.rmtree(folder)

    def _find_previous_model(self, org_id: str) -> str | None:
        """Return a model, other than the configured model, of which an organization has vectors.

        The first and last names each take one index lookup, whereas a search for any other name would read every row.
        """
        with self._database.read(org_id) as db:
            for aggregate in (func.min, func.max):
                model_name: str | None = db.exec(select(aggregate(Embedding.model))).one()
                if model_name != self._configured_model:
                    return model_name
        return None

    def _open_index(self, model_name: str) -> None:
        """Load a model and open its Qdrant, unless the model's index is open already."""
        if model_name in self._indexes_by_model:
            return
        index = EmbeddingIndex(model_name, self._settings, self._database)
        with self._index_lock:
            self._indexes_by_model[model_name] = index

    def _begin_migration(self, org_id: str, previous_model: str) -> None:
        """Search an organization with its previous model, if that model loads, until the new vectors are complete."""
        self._migrating_org_ids.add(org_id)
        try:
            self._open_index(previous_model)
        except Exception as error:
            log.warning("The earlier model %s cannot serve while the new one catches up: %s", previous_model, error)
        else:
            self._previous_model_by_org[org_id] = previous_model

    def _finish_migration(self, org_id: str) -> None:
        """Switch an organization to the configured model, and close the indexes that no organization uses any more."""
        with self._index_lock:
            self._migrating_org_ids.discard(org_id)
            self._previous_model_by_org.pop(org_id, None)
            models_in_use = {self._configured_model, *self._previous_model_by_org.values()}
            for model_name in self._indexes_by_model.keys() - models_in_use:
                index = self._indexes_by_model.pop(model_name)
                index.qdrant.close(discard=self._writer_lock.is_held)

    def _work_once(self) -> float:
        """Check Qdrant if a check is due, process a batch for each due store, and return the seconds to pause."""
        try:
            if time.monotonic() > self._last_health_check + _HEALTH_CHECK_SECONDS:
                self._check_health()
            if not self._writer_lock.is_held:
                return _HEALTH_CHECK_SECONDS
            return self._process_backlogs()
        except Exception as error:
            status_code = getattr(error, "status_code", None)
            cause = f"HTTP {status_code}" if status_code else type(error).__name__
            log.warning("Embedding or Qdrant failed with %s, and will be tried again.", cause)
            if self._settings.qdrant_url or self.is_loading:
                self._mark_unavailable()
                self._last_health_check = _NEVER
            return _HEALTH_CHECK_SECONDS

    def _check_health(self) -> None:
        """Try to become the writer, check that Qdrant responds and has its points, and update `unavailable_reason`.

        The writer compares Qdrant with SQL when it is new, after an outage, and once a day on a Qdrant server.
        """
        if self._settings.worker:
            self._writer_lock.try_acquire()
        # The writer may be another process, and may have deleted a previous model's vectors.
        for org_id in list(self._migrating_org_ids):
            if not self._find_previous_model(org_id):
                self._finish_migration(org_id)
        damaged_indexes = [index for index in self._indexes_by_model.values() if not index.qdrant.is_intact()]
        is_intact = not damaged_indexes
        if self._writer_lock.is_held and (self.unavailable_reason or self._is_daily_scrub_due() or not is_intact):
            self._resynchronize(is_intact=is_intact)
        self.unavailable_reason = None if self._writer_lock.is_held or is_intact else _UNAVAILABLE
        self.is_loading = False
        self._last_health_check = time.monotonic()

    def _is_daily_scrub_due(self) -> bool:
        """Return whether Qdrant is a server that this process has not scrubbed within the last day."""
        return bool(self._settings.qdrant_url) and time.monotonic() > self._last_scrub + _SCRUB_INTERVAL_SECONDS

    def _resynchronize(self, *, is_intact: bool) -> None:
        """Queue every passage that lacks a vector, and bring Qdrant in line with SQL."""
        for org_id in self._database.read_org_ids_by_slug().values():
            self._indexes_by_model[self._configured_model].queue_missing(org_id)
        # The points that a Qdrant server holds already can be searched during the scrub.
        if self._settings.qdrant_url and is_intact:
            self.unavailable_reason = None
            self.is_loading = False
        self.scrub()

    def _process_backlogs(self) -> float:
        """Process one batch for each store that is due, and return the seconds to pause."""
        pause_seconds = _IDLE_PAUSE_SECONDS
        for org_id in self._database.read_org_ids_by_slug().values():
            with self._database.read(org_id) as db:
                is_due_by_store = self._scheduler.poll_stores(db)
            model_names = {self._configured_model, self._previous_model_by_org.get(org_id, self._configured_model)}
            indexes = [self._indexes_by_model[model_name] for model_name in model_names]
            for store_id, is_due in is_due_by_store.items():
                if is_due and not self._stopping.is_set():
                    self._process_batch(org_id, store_id, indexes)
                    pause_seconds = _BUSY_PAUSE_SECONDS
            # An empty backlog means that every passage has a vector of the configured model.
            if not is_due_by_store and org_id in self._migrating_org_ids:
                with self._index_lock, self._database.write(org_id) as db, db.allow_steps():
                    # An index finds the rows for `<` and `>`, whereas each `!=` would read the kept rows again.
                    db.delete_in_steps(Embedding, col(Embedding.model) < self._configured_model)
                    db.delete_in_steps(Embedding, col(Embedding.model) > self._configured_model)
                self._finish_migration(org_id)
        return pause_seconds

    def _process_batch(self, org_id: str, store_id: str, indexes: list[EmbeddingIndex]) -> None:
        """Process one batch of a store's backlog, and note that a scrub is due if the batch deleted a vector."""
        with self._index_lock:
            deleted_vectors = backlog.process_batch(self._database, org_id, store_id, indexes)
            if deleted_vectors:
                self.scrub_due = True

    def _close_indexes(self) -> None:
        """Close every index, and stop being the writer."""
        with self._index_lock:
            while self._indexes_by_model:
                _, index = self._indexes_by_model.popitem()
                index.qdrant.close()
            self._writer_lock.release()
