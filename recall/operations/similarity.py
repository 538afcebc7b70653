"""The operation that matches events to the labels closest to them in meaning."""

from pydantic import Field
from sqlmodel import col, select

from core.database import in_batches
from core.paging import Listing
from core.schemas import Input, Line, Output
from policy.call import Call
from policy.operation import operation
from policy.resources import own_store
from recall.models import Embedding, Passage
from recall.read_scope import ReadScope
from recall.vectors.qdrant import VECTOR_DTYPE
from recall.vectors.semantic import SemanticSearch

# Some models find any two texts alike, so a passage's mean cosine with these remarks is subtracted as a baseline.
_EVERYDAY_REMARKS = (
    "A note about work",
    "Thanks, see you tomorrow",
    "Something went wrong today",
    "What should I do next?",
)


class ClosestLabelsRequest(Input):
    labels: list[str] = Field(max_length=1000)
    events: list[Line] = Field(max_length=10_000)


class ClosestLabel(Output):
    event: str
    label: int
    likeness: float


@operation("recall.closest", ClosestLabelsRequest, "memory.read", own_store, agents=True, only="routine")
def find_closest_labels(call: Call, args: ClosestLabelsRequest) -> Listing[ClosestLabel]:
    """Find the closest label for each passage of these events. Passages that have no vector yet are left out.

    `label` is a position in `labels`, and `likeness` is how much closer that label is than everyday remarks are.
    """
    import numpy as np

    index = call.runtime.get_component(SemanticSearch).get_index(call.caller.org_id)
    if index is None or not args.labels:
        return Listing(items=[])
    texts = [*args.labels, *_EVERYDAY_REMARKS]
    text_vectors = np.array([np.frombuffer(index.embed_label(text), VECTOR_DTYPE) for text in texts], np.float32)
    query = select(Passage.source, Embedding.vector).where(
        Passage.store_id == call.store.id,
        Passage.origin == "event",
        ReadScope.for_caller(call).unindexed_condition,
        Embedding.passage_id == Passage.id,
        Embedding.model == index.model_name,
    )
    matches = []
    with call.read() as db:
        for batch in in_batches(args.events):
            for event_id, vector in db.exec(query.where(col(Passage.source).in_(batch))):
                cosines = text_vectors @ np.frombuffer(vector, VECTOR_DTYPE).astype(np.float32)
                label_cosines, everyday_cosines = np.split(cosines, [len(args.labels)])
                likeness = (label_cosines.max() - everyday_cosines.mean()) / (1 - index.model.unrelated_cosine)
                matches.append(ClosestLabel(event=event_id, label=int(label_cosines.argmax()), likeness=likeness))
    return Listing(items=matches)
