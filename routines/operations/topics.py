"""The operation with which the routine for trends turns a person's remarks into their matched signals."""

from pydantic import Field

from aggregation import matched_signals
from aggregation.ledger import Ledger
from aggregation.operations.catalogue import OneTopic
from aggregation.operations.signals import lock_open_period, open_signals_transaction
from core.paging import Listing
from core.schemas import Input, Line, Output
from policy.call import Call
from policy.operation import operation
from policy.resources import own_account
from routines import remarks
from routines.model_jobs import topics

MAX_CITED_EVENTS = 3


class MatchedRemark(Input):
    event: Line
    topics: list[OneTopic] = Field(max_length=1000)


class MatchedRemarks(Input):
    remarks: list[MatchedRemark] = Field(
        max_length=10_000, description="The person's own words, with or without topics."
    )


class NewTopic(Output):
    topic: str
    events: list[str] = Field(description="The ids of the latest events that raised the topic.")


@operation("signals.match", MatchedRemarks, "signals.emit", own_account, agents=True, writes=True, only="routine")
def match_remarks(call: Call, args: MatchedRemarks) -> Listing[NewTopic]:
    """Count the remarks that have not counted yet, ask a model to read them, and list the topics that are new."""
    person_id = call.caller.person_id
    db = open_signals_transaction(call)
    open_name = lock_open_period(db, call)
    period = Ledger.read(db).matching_period(call.now)
    topics_by_event = {}
    for remark in args.remarks:
        topics_by_event[remark.event] = [(str(match.kind), match.topic) for match in remark.topics]
    remarks.record_remarks(db, person_id, period, topics_by_event)
    matches_from = matched_signals.advance_start(db, person_id, call.now)
    remarks.delete_counted_before(db, person_id, matches_from, open_names=[open_name, period.name])
    topics.request_reading(db, person_id, call.now)

    events_by_topic = remarks.rank_topics(db, person_id, period, call.caller.time_zone)
    new_topics = []
    for kind, topic in matched_signals.replace_signals(db, person_id, period, list(events_by_topic)):
        new_topics.append(NewTopic(topic=topic, events=events_by_topic[kind, topic][:MAX_CITED_EVENTS]))
    return Listing(items=new_topics)
