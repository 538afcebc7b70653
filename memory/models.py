"""The tables of a personal store: the event log, attached files, what was extracted, and where each thing came from."""

from datetime import date, datetime
from typing import Any

from sqlmodel import JSON, Field, Index, UniqueConstraint

from core.ids import new_id
from core.models import TenantTable


class Event(TenantTable, table=True):
    """One entry of a person's append-only log.

    Attributes:
        position: The event's number in its store, in the order of recording.
        at: When the event happened, which an import may put long before `recorded_at`.
        agent: The name of the agent token that recorded the event.
        turn: The event's number in its `session`.
        attachment: The hash of the event's `Blob`.
        inherits_privacy: Whether the event is private only because its session, or an event that it quotes, is.
        privacy_choice: `shared` if the owner chose to share the event, so that recording it again does not hide it.
            `private` if it was hidden by itself, so that sharing its session does not share it.
        corrected_at: When the owner recorded a correction, from which time the event is offered to nobody as current.
    """

    __tablename__ = "events"
    __table_args__ = (
        UniqueConstraint("store_id", "position"),
        Index(None, "store_id", "at", "position"),
        Index(None, "store_id", "session", "turn"),
        Index(None, "store_id", "type", "at"),
    )

    id: str = Field(default_factory=new_id, primary_key=True)
    store_id: str = Field(foreign_key="stores.id")
    position: int
    at: datetime
    recorded_at: datetime
    agent: str | None
    source: str | None
    type: str | None
    actor: str | None
    session: str | None
    turn: int | None
    key: str | None
    private: bool
    inherits_privacy: bool = False
    privacy_choice: str | None = None
    corrected_at: datetime | None = None
    attachment: str | None
    text: str
    data: dict[str, Any] | None = Field(sa_type=JSON)

    @property
    def is_correctable(self) -> bool:
        """Whether the event is a note that has not been corrected yet."""
        return self.corrected_at is None and (self.type == "note" or (self.type is None and self.session is None))


class EventKey(TenantTable, table=True):
    """The hash of an event's or a fact's `key`, with that item's id in `event_id`.

    The row outlives the item, so that a second import does not bring a forgotten item back.
    """

    __tablename__ = "event_keys"

    store_id: str = Field(primary_key=True, foreign_key="stores.id")
    hash: str = Field(primary_key=True)
    event_id: str


class KeySalt(TenantTable, table=True):
    """The id of a store that this memory has moved from. That id is part of the hash of each key from there."""

    __tablename__ = "key_salts"

    store_id: str = Field(primary_key=True, foreign_key="stores.id")
    salt: str = Field(primary_key=True)


class Blob(TenantTable, table=True):
    """An attached file and its extracted text, stored under the file's SHA-256.

    Stores share no blobs, so a hash reveals nothing about other people's files.
    """

    __tablename__ = "blobs"

    store_id: str = Field(primary_key=True, foreign_key="stores.id")
    hash: str = Field(primary_key=True)
    text: str
    content: bytes


class Fact(TenantTable, table=True):
    """A subject, a predicate and a value, with the period in which the value holds.

    `ends_at` and `disputes` are computed from all the facts that have the same subject and predicate. Their
    `shared_` twins are computed from the shared facts alone, for callers without private access.

    Attributes:
        position: The fact's number in its store, in the order of recording.
        spelling_key: The key of `subject` as it is written.
        subject_key: The key that the subject's spellings share. It changes when they are merged or split.
        many: Whether the predicate takes many values at once.
        inherits_privacy: Whether the fact is private only because its evidence is, and so is shared again with that.
        locked: Whether a human asserted the fact, so that no agent can change it.
        unaided: Whether the fact was ever asserted without evidence, so that it outlives the events that it cites.
        valid_until: The end that was asserted.
        ends_at: The effective end: `valid_until`, or the earlier time at which another value took over.
        disputes: The id of the locked fact that this agent's fact disagrees with.
        confirmed_at: When the fact was last asserted.
        used_at: When a search or a prompt last called up the fact. Consolidation updates this, `uses` and `strength`.
        extractor: What drew the fact from its evidence, as in `Item`. It is None if someone asserted the fact.
        strength: A weight that decays from 1 toward 0 while the fact is neither confirmed nor used.
    """

    __tablename__ = "facts"
    __table_args__ = (
        UniqueConstraint("store_id", "position"),
        Index(None, "store_id", "predicate_key", "subject_key"),
        Index(None, "store_id", "spelling_key", "subject_key", "org_id"),
        Index(None, "store_id", "disputes"),
    )

    id: str = Field(default_factory=new_id, primary_key=True)
    store_id: str = Field(foreign_key="stores.id")
    position: int = 0
    subject: str
    spelling_key: str
    subject_key: str = ""
    predicate: str
    predicate_key: str
    value: str
    many: bool = False
    confidence: float = 1
    private: bool = False
    inherits_privacy: bool = False
    agent: str | None
    locked: bool
    unaided: bool = False
    valid_from: datetime
    valid_until: datetime | None = None
    ends_at: datetime | None = None
    disputes: str | None = None
    shared_ends_at: datetime | None = None
    shared_disputes: str | None = None
    recorded_at: datetime
    confirmed_at: datetime
    used_at: datetime | None = None
    uses: int = 0
    strength: float = 1
    extractor: str | None = None
    extractor_version: str | None = None


class Item(TenantTable):
    """The base of what is extracted from events, other than facts. An item's quotes are its `Provenance` rows.

    Attributes:
        at: When the item was stated. This, `session` and `source` are those of the event that it quotes first.
        position: That event's position, which orders the items that have the same time.
        inherits_privacy: Whether the item is private only because its events are, and so is shared again with those.
        extractor: `recorded` for an event of the item's own type, `built-in`, or the model or agent that found it.
        verbatim: Whether `text` has no word beyond its first event's. Search then prefers that event.
        choice: The status that the owner or their agent last set.
        reviewed_at: When the owner or their agent last confirmed, edited or dismissed the item. No extractor changes
            such an item.
        locked: Whether a human reviewed the item, so that no agent can overrule them.
    """

    id: str = Field(default_factory=new_id, primary_key=True)
    store_id: str = Field(foreign_key="stores.id")
    text: str
    at: datetime
    position: int
    recorded_at: datetime
    session: str | None
    source: str | None
    private: bool
    inherits_privacy: bool = False
    extractor: str
    extractor_version: str
    verbatim: bool = False
    choice: str | None = None
    reviewed_at: datetime | None = None
    locked: bool = False


class Decision(Item, table=True):
    """One statement of what was decided.

    Attributes:
        topic: A key that the statements on one question share.
        outcome: A key that those of them share which give the same answer.
        replaced_by: The id of the later decision that took over. This and `repeat_of` are computed from the topic.
        repeat_of: The id of the earlier decision that this one only restates.
        shared_replaced_by: `replaced_by` for callers without private access, computed from the shared decisions alone.
        shared_repeat_of: `repeat_of` for those callers.
    """

    __tablename__ = "decisions"
    __table_args__ = (Index(None, "store_id", "at"), Index(None, "store_id", "session"), Index(None, "topic"))

    reason: str | None = None
    dissent: str | None = None
    topic: str = Field(default_factory=new_id)
    outcome: str = Field(default_factory=new_id)
    replaced_by: str | None = None
    repeat_of: str | None = None
    shared_replaced_by: str | None = None
    shared_repeat_of: str | None = None


class Commitment(Item, table=True):
    """Work that someone took on. `memory.items.status` derives its status.

    Attributes:
        recipient: Who is waiting for the work.
        tentative: Whether the extractor was unsure, so that the commitment is only suggested.
        topic: A key that the commitments to one piece of work share.
        replaced_by: The id of the later commitment to the same work. It is computed from the topic.
        shared_replaced_by: `replaced_by` for callers without private access, computed from the shared ones alone.
        closed_by: The id of the `Completion` that reported the work as done. A shared one goes before a private one.
    """

    __tablename__ = "commitments"
    __table_args__ = (Index(None, "store_id", "at"), Index(None, "store_id", "session"), Index(None, "topic"))

    owner: str | None = None
    owner_key: str | None = None
    recipient: str | None = None
    recipient_key: str | None = None
    due: date | None = None
    tentative: bool = False
    topic: str = Field(default_factory=new_id)
    replaced_by: str | None = None
    shared_replaced_by: str | None = None
    closed_by: str | None = Field(default=None, index=True)


class Completion(Item, table=True):
    """A report that some work is done. It is stored because its commitment may be imported after it.

    Attributes:
        closes: The id of the commitment, or of that commitment's event, if the report named one.
    """

    __tablename__ = "completions"
    __table_args__ = (Index(None, "store_id", "at"),)

    owner_key: str | None = None
    closes: str | None = None


class Entity(Item, table=True):
    """One statement that a name, which is in `text`, stands for a person, a project, a technology or a vendor."""

    __tablename__ = "entities"
    __table_args__ = (Index(None, "store_id", "key"),)

    key: str
    kind: str
    aliases: list[str] = Field(default_factory=list, sa_type=JSON)


class Provenance(TenantTable, table=True):
    """A link from something that was derived to one of its sources. Privacy and forgetting follow these links.

    Attributes:
        rank: The link's place among the derived thing's links. The best source comes first.
        derived_kind: What was derived, such as `fact`, `decision` or `brief`.
        source_kind: `event`, `fact`, a kind of item or `task`, `proposal`, `page` if `source_id` is a personal page's
            path, or `page_history` if it is the id under which a purge names a page of any vault.
        quote_start: Where the quoted words start in an event's text. A link that quotes nothing has none.
        quote_hash: The hash of the quoted words, which are not copied.
    """

    __tablename__ = "provenance"
    __table_args__ = (Index(None, "store_id", "source_id"),)

    derived_id: str = Field(primary_key=True)
    rank: int = Field(primary_key=True)
    store_id: str = Field(foreign_key="stores.id")
    derived_kind: str
    source_kind: str
    source_id: str
    quote_start: int | None = None
    quote_end: int | None = None
    quote_hash: str | None = None


class UnreadEvent(TenantTable, table=True):
    """An event that waits for an extractor. `session`, `private` and `at` are copies of the event's.

    Attributes:
        reader: `built-in` at first, and `model` once the built-in extractor has read the event. It is `held` while the
            event moves here from another server.
        offset: How many characters a model has read of an event that is too long for one window.
        failures: How many model jobs with this event have failed.
    """

    __tablename__ = "unread_events"
    __table_args__ = (
        # The columns after `at` let a count of a large queue read the index alone.
        Index(None, "reader", "store_id", "at", "org_id", "private", "failures"),
        Index(None, "store_id", "session", "reader"),
    )

    event_id: str = Field(primary_key=True, foreign_key="events.id", ondelete="CASCADE")
    store_id: str = Field(foreign_key="stores.id")
    session: str | None
    private: bool
    at: datetime
    queued_at: datetime
    reader: str
    offset: int = 0
    failures: int = 0


class Alias(TenantTable, table=True):
    """The owner's correction to the graph: the name `key` stands for the name `into`.

    Without `into`, the name is a node of its own, even though it looks like another node's name.
    """

    __tablename__ = "aliases"

    store_id: str = Field(primary_key=True, foreign_key="stores.id")
    key: str = Field(primary_key=True)
    into: str | None


class OwnName(TenantTable, table=True):
    """A name, a handle or an address that the owner has said is theirs, beyond those of their account."""

    __tablename__ = "own_names"

    store_id: str = Field(primary_key=True, foreign_key="stores.id")
    name: str = Field(primary_key=True)


class Summary(TenantTable, table=True):
    """What a model wrote about the entity with the name key `key`. Its `Provenance` rows name all that the model saw.

    Attributes:
        private: Whether this is the summary of all the sources. The other is of the shared sources alone.
        has_private_words: Whether its writer may have added something private.
        statements: Each has its `text`, and as `sources` the fingerprint of each source that it cites, by id.
        author: `model:` or `agent:` and a name. It is None, like `written_at`, while nothing is written.
        sources_hash: The hash of the sources from which it was written.
        checked_at: When those were last compared with the current ones.
    """

    __tablename__ = "summaries"
    __table_args__ = (UniqueConstraint("store_id", "key", "private"),)

    id: str = Field(default_factory=new_id, primary_key=True)
    store_id: str = Field(foreign_key="stores.id")
    key: str
    private: bool
    has_private_words: bool = False
    statements: list[dict[str, Any]] = Field(default_factory=list, sa_type=JSON)
    author: str | None = None
    written_at: datetime | None = None
    sources_hash: str | None = None
    checked_at: datetime
