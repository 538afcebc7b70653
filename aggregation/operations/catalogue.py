"""The closed list of topics that a signal can name."""

from collections import Counter
from typing import Literal

from pydantic import Field
from sqlmodel import col, delete, select, tuple_

from aggregation import periods
from aggregation.models import Signal, Topic
from core.errors import Invalid
from core.paging import Listing, Paged, page_of
from core.shapes import Done, Input, Line, Output
from policy.call import Call
from policy.operation import operation
from policy.resources import administration, own_account

Kind = Literal["pain_point", "vendor", "use_case"]


class NewTopic(Input):
    kind: Kind
    topic: Line
    aliases: list[Line] = Field(default_factory=list, max_length=50)


class Catalogue(Input):
    topics: list[NewTopic] = Field(max_length=1000)


class TopicEntry(Output):
    kind: Kind
    topic: str
    aliases: list[str]


def names_of(topic: Topic | NewTopic) -> set[str]:
    return {name.casefold() for name in (topic.topic, *topic.aliases)}


@operation("catalogue.set", "organization.administer", administration, writes=True)
def set_catalogue(call: Call, args: Catalogue) -> Done:
    """Replace the catalogue. Pending signals for a topic that it drops are deleted; past releases stay as they are."""
    uses = Counter((topic.kind, name) for topic in args.topics for name in names_of(topic))
    if repeated := [name for (_, name), count in uses.items() if count > 1]:
        raise Invalid(f"topics: {repeated[0]!r} names two topics of one kind. Keep it in one.")
    db = call.transaction()
    db.lock(periods.LOCK)
    db.exec(delete(Topic))
    db.insert_many(Topic, [topic.model_dump() for topic in args.topics])
    kept = [(topic.kind, topic.topic) for topic in args.topics]
    db.exec(delete(Signal).where(tuple_(col(Signal.kind), col(Signal.topic)).not_in(kept)))
    return Done()


@operation("catalogue.list", "organization.use", own_account, agents=True)
def list_catalogue(call: Call, args: Paged) -> Listing[TopicEntry]:
    """The topics that a signal can name: the pain points, vendors and use cases that the organization counts."""
    with call.read() as db:
        topics, after = page_of(db, select(Topic), [Topic.kind, Topic.topic], args)
    return Listing(items=[TopicEntry.model_validate(topic) for topic in topics], next=after)
