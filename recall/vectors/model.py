"""A local embedding model. Importing this module takes a second."""

import json
import re

import numpy as np
from numpy.typing import NDArray

from recall.vectors.encoder import POOLING_FILE, Encoder
from recall.vectors.qdrant import VECTOR_DTYPE

# Models of the E5 family expect each text to start with "query: " or "passage: ".
_E5_MODEL_NAME = re.compile(r"\be5-")
# None of these queries has anything to do with any of these passages.
_UNRELATED_QUERIES = ("How do I renew a certificate?", "soup recipe", "Who won the match?", "train timetable")
_UNRELATED_PASSAGES = (
    "The budget review moved to Thursday.",
    "Ferns grow well in damp shade.",
    "She plays the cello in a small orchestra.",
    "Copper conducts heat better than steel does.",
)


class EmbeddingModel:
    """A model that turns a text into a vector of length 1. `Encoder` says what `name` may be.

    `unrelated_cosine` is the usual cosine of unrelated texts, which is near 0 for some models and 0.7 for others.
    """

    def __init__(self, name: str) -> None:
        self._encoder = Encoder(name)
        self._needs_prefix = _E5_MODEL_NAME.search(name) is not None
        pooling_file = self._encoder.folder / POOLING_FILE
        pooling = json.loads(pooling_file.read_bytes()) if pooling_file.exists() else {}
        self._uses_first_token = bool(pooling.get("pooling_mode_cls_token"))
        queries = np.array([self._embed("query: ", text) for text in _UNRELATED_QUERIES])
        passages = np.array([self._embed("passage: ", text) for text in _UNRELATED_PASSAGES])
        self.dimensions: int = queries.shape[1]
        self.unrelated_cosine = max(0.0, float((queries @ passages.T).mean()))

    def embed_query(self, text: str) -> bytes:
        """Return the vector of a search query, in its stored form."""
        return self._embed("query: ", text).astype(VECTOR_DTYPE).tobytes()

    def embed_passage(self, text: str) -> bytes:
        """Return the vector of a passage, in its stored form."""
        return self._embed("passage: ", text).astype(VECTOR_DTYPE).tobytes()

    def _embed(self, prefix: str, text: str) -> NDArray[np.float32]:
        """Return a text's normalized vector, which is its first token's or the mean of all its tokens'."""
        token_vectors = np.atleast_2d(self._encoder.encode(prefix + text if self._needs_prefix else text))
        vector = token_vectors[0] if self._uses_first_token else token_vectors.mean(axis=0)
        return np.asarray(vector / (np.linalg.norm(vector) or 1), np.float32)
