"""One query's search by meaning."""

import logging
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass

from recall.vectors.embedding_index import EmbeddingIndex

log = logging.getLogger("quadrangle")


@dataclass
class VectorQuery:
    """A query's vector, which another thread computes while the query's keywords are looked up.

    If Qdrant is unavailable, `failed` becomes True and the search continues by keyword alone.
    """

    index: EmbeddingIndex
    vector: Future[bytes]
    failed: bool = False

    def find_nearest(
        self, partitions: Sequence[str], among: Sequence[int] | None, limit: int, min_similarity: float
    ) -> dict[int, float]:
        """Return the similarities of the nearest passages by passage id, or nothing once a lookup has failed.

        A similarity is a cosine on a scale that all models share: 0 for unrelated texts, and 1 for the same text.
        """
        if self.failed or not partitions or among == []:
            return {}
        floor = self.index.model.unrelated_cosine
        min_cosine = floor + min_similarity * (1 - floor)
        try:
            cosines = self.index.qdrant.find_nearest(self.vector.result(), partitions, among, limit, min_cosine)
        except Exception as error:
            log.warning("Qdrant failed with %s, so this search used keywords alone.", type(error).__name__)
            self.failed = True
            return {}
        return {passage_id: (cosine - floor) / (1 - floor) for passage_id, cosine in cosines.items()}
