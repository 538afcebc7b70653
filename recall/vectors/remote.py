"""A Qdrant server, with one collection for each embedding model. Importing this module takes two seconds."""

import hashlib
from collections.abc import Iterable, Sequence

from qdrant_client import QdrantClient, models

from core.database import in_batches
from core.deadlines import call_with_deadline
from core.settings import Settings
from recall.vectors.qdrant import PARTITION_FIELD, Point, PointRange, unpack_vector

COLLECTION_PREFIX = "quadrangle"
_TIMEOUT_SECONDS = 5
_MAX_REQUEST_SECONDS = 30
_POINTS_PER_SCROLL = 10_000


def connect(settings: Settings) -> QdrantClient:
    """Return a client for the configured Qdrant server."""
    api_key = settings.qdrant_api_key.get_secret_value() if settings.qdrant_api_key else None
    # The environment's proxy could lead out of the server's zone.
    client = QdrantClient(url=settings.qdrant_url, api_key=api_key or None, timeout=_TIMEOUT_SECONDS, trust_env=False)
    client.http.client.add_middleware(
        lambda request, send: call_with_deadline(lambda: send(request), _MAX_REQUEST_SECONDS)
    )
    return client


class RemoteQdrant:
    """The `Qdrant` interface over one model's collection on a Qdrant server."""

    def __init__(self, client: QdrantClient, model_name: str, dimensions: int) -> None:
        model_hash = hashlib.sha256(model_name.encode()).hexdigest()[:16]
        self._client = client
        self._collection = f"{COLLECTION_PREFIX}-{model_hash}"
        self._dimensions = dimensions

    def upsert(self, points: Sequence[Point]) -> None:
        """Add points, replacing any with the same passage ids."""
        structs = []
        for point in points:
            payload = {PARTITION_FIELD: point.partition}
            structs.append(models.PointStruct(id=point.passage_id, vector=unpack_vector(point.vector), payload=payload))
        self._client.upsert(self._collection, structs)

    def delete(self, passage_ids: Sequence[int]) -> None:
        """Delete the points of these passages."""
        self._client.delete(self._collection, models.PointIdsList(points=list(passage_ids)))

    def find_nearest(
        self, vector: bytes, partitions: Sequence[str], among: Sequence[int] | None, limit: int, min_cosine: float
    ) -> dict[int, float]:
        """Return the cosines of the nearest points in these partitions and, if it is given, in `among`."""
        conditions: list[models.Condition] = [_match_partitions(partitions)]
        if among is not None:
            conditions.append(models.HasIdCondition(has_id=list(among)))
        response = self._client.query_points(
            self._collection,
            unpack_vector(vector),
            query_filter=models.Filter(must=conditions),
            limit=limit,
            score_threshold=min_cosine,
            with_payload=False,
        )
        return {int(point.id): point.score for point in response.points}

    def clear_partitions(self, partitions: Sequence[str]) -> None:
        """Delete every point in these partitions."""
        in_partitions = models.Filter(must=[_match_partitions(partitions)])
        self._client.delete(self._collection, models.FilterSelector(filter=in_partitions))

    def is_intact(self) -> bool:
        """Return whether the collection exists, and raise an error if the server is unavailable."""
        return self._client.collection_exists(self._collection)

    def restore(self, point_ranges: Iterable[PointRange]) -> None:
        """Compare the collection with these ranges, deleting its surplus points and adding the missing points."""
        self._ensure_collection()
        for point_range in point_ranges:
            stored_ids = self._list_passage_ids(point_range.id_range)
            expected_ids = set(point_range.passage_ids)
            for batch in in_batches(stored_ids - expected_ids):
                self.delete(batch)
            for points in point_range.load_points(expected_ids - stored_ids):
                self.upsert(points)

    def close(self, *, discard: bool = False) -> None:
        """Close the connection. With `discard`, delete the collection first."""
        if discard:
            self._client.delete_collection(self._collection)
        self._client.close()

    def _ensure_collection(self) -> None:
        """Create the collection and its index of partitions, where they are missing."""
        if not self.is_intact():
            vectors = models.VectorParams(
                size=self._dimensions, distance=models.Distance.DOT, datatype=models.Datatype.FLOAT16, on_disk=True
            )
            # Every search names its partitions, so each partition gets an HNSW graph and the whole collection none.
            graph_per_partition = models.HnswConfigDiff(m=0, payload_m=16)
            self._client.create_collection(self._collection, vectors, hnsw_config=graph_per_partition)
        partition_index = models.KeywordIndexParams(type=models.KeywordIndexType.KEYWORD, is_tenant=True)
        self._client.create_payload_index(self._collection, PARTITION_FIELD, partition_index)

    def _list_passage_ids(self, id_range: range) -> set[int]:
        """Return the ids within a range that have a point in the collection."""
        passage_ids: set[int] = set()
        offset: models.ExtendedPointId | None = id_range.start
        while offset is not None:
            points, offset = self._client.scroll(
                self._collection, limit=_POINTS_PER_SCROLL, offset=offset, with_payload=False
            )
            for point in points:
                passage_id = int(point.id)
                # Qdrant returns points in the order of their ids, so no later point is in the range either.
                if passage_id not in id_range:
                    return passage_ids
                passage_ids.add(passage_id)
        return passage_ids


def _match_partitions(partitions: Sequence[str]) -> models.FieldCondition:
    """Build the condition that a point is in one of these partitions."""
    return models.FieldCondition(key=PARTITION_FIELD, match=models.MatchAny(any=list(partitions)))
