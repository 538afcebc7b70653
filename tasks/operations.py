"""The operations of the task queue that a person's agents share.

Writes on one person's store are serialized, so a claim is atomic.
"""

import hashlib
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator
from sqlalchemy import ColumnElement
from sqlmodel import col, func, select
from sqlmodel.sql.expression import SelectOfScalar

from core.database import TenantSession
from core.errors import Conflict
from core.ids import new_id
from core.paging import Listing, PageRequest, fetch_page
from core.schemas import ById, Input, Line, Output, Timestamp
from memory import log, privacy
from memory.items import store
from memory.models import Commitment
from policy.call import Call
from policy.caller import Caller, Resource
from policy.operation import operation
from policy.privacy import is_private
from policy.resources import own_store
from tasks import commitments, sources
from tasks.entries import TaskEntry, TaskState, build_entries, build_entry
from tasks.models import Task
from tasks.queries import derive_state, load_task, select_tasks

TaskText = Annotated[str, Field(pattern=r"\S", max_length=10_000)]
LeaseSeconds = Annotated[int, Field(ge=10, le=86_400, description="How long the lease lasts without a heartbeat.")]

_DEFAULT_LEASE_SECONDS = 300
_NEVER = datetime.max.replace(tzinfo=UTC)


class NewTask(Input):
    text: TaskText | None = Field(
        default=None, description="Without it, the task has the text and the due date of its `commitment`."
    )
    due: Timestamp | None = None
    needs_go: bool = Field(
        default=False, description="No agent can claim the task until the person gives the go-ahead."
    )
    evidence: Line | None = Field(
        default=None, description="An event's id. If the event is a commitment, the task is tied to that."
    )
    commitment: Line | None = Field(
        default=None, description="A commitment's id. The task shares its state, so finishing the task closes it."
    )
    key: Line | None = Field(default=None, description="If a task has this key already, that task is returned instead.")
    private: bool = False

    @model_validator(mode="after")
    def _require_text_or_commitment(self) -> Self:
        """Refuse a task without text, unless it takes all that it says from a commitment."""
        if self.text is None and (self.commitment is None or self.due or self.evidence):
            raise ValueError("must have `text`, or else a `commitment` and neither `due` nor `evidence`")
        return self


class TaskFilter(PageRequest):
    state: TaskState | None = None


class ClaimRequest(Input):
    id: str | None = Field(
        default=None, max_length=100, description="The default is the task that is due first, or else the oldest."
    )
    seconds: LeaseSeconds = _DEFAULT_LEASE_SECONDS


class ByLease(ById):
    lease: str = Field(max_length=100)


class Heartbeat(ByLease):
    seconds: LeaseSeconds = _DEFAULT_LEASE_SECONDS


class TaskOutcome(ByLease):
    state: Literal["done", "failed", "ready", "waiting"] = Field(
        default="done",
        description="`ready` returns the task to the queue, and `waiting` asks for the person's go-ahead.",
    )
    result: TaskText | None = None


class TaskDecision(ById):
    state: Literal["ready", "skipped", "done"] = Field(
        description="`ready` is your go-ahead for agents, and `done` says that you did it yourself."
    )


class ClaimResult(Output):
    task: TaskEntry | None = Field(description="Null if no task is ready.")
    lease: str | None = Field(description="Pass this to tasks.heartbeat and tasks.finish.")


def _own_task(db: TenantSession, caller: Caller, args: ById | ClaimRequest) -> Resource:
    """Return the resource for the caller's task with the input's id, or for the caller's store if there is no id."""
    personal_store = own_store(db, caller, args)
    if not args.id:
        return personal_store
    return replace(personal_store, id=load_task(db, caller, args.id).id)


@operation("tasks.create", NewTask, "memory.write", own_store, agents=True, writes=True, quotes=True)
def create_task(call: Call, args: NewTask) -> TaskEntry:
    """Add a task to the queue that your agents share.

    Without `text`, a commitment that has a task already gets no second one, and that task is returned.
    """
    caller = call.caller
    text = call.runtime.screener.redact_text(args.text) if args.text else ""
    db = call.transaction()
    key_hash = hashlib.sha256(args.key.encode()).hexdigest() if args.key else None
    existing_task = _find_task(db, caller, Task.key == key_hash) if key_hash else None
    if existing_task is None and args.commitment and args.text is None:
        existing_task = _find_task(db, caller, commitments.stands_for(args.commitment))
    if existing_task:
        return build_entry(call, existing_task)

    cites_private_event = args.evidence is not None and log.load_event(db, caller, args.evidence).private
    last_position = db.exec(select(func.max(Task.position)).where(Task.person_id == caller.person_id)).one() or 0
    task = Task(
        person_id=caller.person_id,
        position=last_position + 1,
        key=key_hash,
        text=text,
        due=args.due,
        private=args.private or cites_private_event or is_private(text) or caller.has_read_private,
        inherits_privacy=cites_private_event and caller.kind == "human" and not (args.private or is_private(text)),
        evidence=args.evidence,
        state="waiting" if args.needs_go else "ready",
        created_at=call.now,
        created_by=caller.agent_name,
    )
    _tie_to_commitment(call, task, args)
    db.add(task)
    sources.link_task(db, task)
    call.audit_entry.resource = task.id
    return build_entry(call, task)


@operation("tasks.list", TaskFilter, "memory.read", own_store, agents=True)
def list_tasks(call: Call, args: TaskFilter) -> Listing[TaskEntry]:
    """List your tasks, oldest first."""
    query = select_tasks(call.caller)
    if args.state:
        query = query.where(derive_state(call.caller, call.now) == args.state)
    with call.read() as db:
        tasks, next_cursor = fetch_page(db, query, [Task.position], args)
        return Listing(items=build_entries(db, call, tasks), next=next_cursor)


@operation("tasks.claim", ClaimRequest, "memory.write", _own_task, agents=True, writes=True, quotes=True)
def claim_task(call: Call, args: ClaimRequest) -> ClaimResult:
    """Claim a task that is ready. No other agent gets the task while your lease lasts."""
    query = select_tasks(call.caller).where(derive_state(call.caller, call.now) == "ready")
    if args.id:
        query = query.where(Task.id == args.id)
    task = _find_first_due(call, query)
    if task is None:
        if args.id:
            raise Conflict("This task is not ready: it is claimed or finished, or waits for the person's go-ahead.")
        return ClaimResult(task=None, lease=None)
    task.state = "claimed"
    task.agent = call.caller.agent_name
    task.attempts += 1
    task.lease = new_id()
    task.lease_until = call.now + timedelta(seconds=args.seconds)
    commitments.review_commitment(call, task)
    call.audit_entry.resource = task.id
    return ClaimResult(task=build_entry(call, task), lease=task.lease)


@operation("tasks.heartbeat", Heartbeat, "memory.write", _own_task, agents=True, writes=True, quotes=True)
def renew_lease(call: Call, args: Heartbeat) -> TaskEntry:
    """Renew your lease on a task. A `conflict` error means that you have lost the lease."""
    task = _load_leased_task(call, args, unless=("skipped", "waiting", "done"))
    task.lease_until = call.now + timedelta(seconds=args.seconds)
    return build_entry(call, task)


@operation("tasks.finish", TaskOutcome, "memory.write", _own_task, agents=True, writes=True, quotes=True)
def finish_task(call: Call, args: TaskOutcome) -> TaskEntry:
    """End your lease on a task, and report the outcome."""
    result = call.runtime.screener.redact_text(args.result) if args.result else None
    # A commitment can close on the agent's own report of the work, and the agent may still hand in its result.
    task = _load_leased_task(call, args, unless=("skipped", "waiting"))
    task.result = result
    if result:
        # The result of a private task may hold anything that its agent has read.
        task.inherits_privacy = False
    if result and (is_private(result) or call.caller.has_read_private):
        task.private = True
        privacy.hide_dependents(call, [task.id])
    task.change_state(args.state)
    commitments.review_commitment(call, task)
    return build_entry(call, task)


@operation("tasks.decide", TaskDecision, "routines.manage", _own_task, writes=True, quotes=True)
def decide_task(call: Call, args: TaskDecision) -> TaskEntry:
    """Give a task your go-ahead, skip it, or mark it done. An agent that holds the task loses its lease."""
    task = load_task(call.transaction(), call.caller, args.id)
    if build_entry(call, task).state == "done":
        raise Conflict("This task is done already.")
    if args.state == "ready":
        task.attempts = 0
    task.change_state(args.state)
    commitments.review_commitment(call, task, is_go_ahead=args.state == "ready")
    return build_entry(call, task)


def _find_task(db: TenantSession, caller: Caller, condition: ColumnElement[bool] | bool) -> Task | None:
    """Return the person's first task that meets a condition, if there is one. Raise `NotFound` if it is hidden."""
    query = select(Task.id).where(Task.person_id == caller.person_id, condition).order_by(col(Task.position))
    task_id = db.exec(query).first()
    return load_task(db, caller, task_id) if task_id else None


def _tie_to_commitment(call: Call, task: Task, args: NewTask) -> None:
    """Tie a new task to the commitment that the input names, directly or by its event, if there is one.

    Making a task counts as a review of the commitment, unless the task only offers the commitment for a go-ahead.
    """
    db = call.transaction()
    commitment = None
    if args.commitment:
        commitment = store.load_item(db, call.caller, Commitment, args.commitment)
    elif args.evidence:
        commitment = commitments.find_commitment_of_event(db, call.caller, args.evidence)
    if commitment is None:
        return
    task.commitment = commitment.id
    if commitment.private and not args.private and args.text is None:
        task.inherits_privacy = True
    task.private = task.private or commitment.private
    if args.text is None:
        sources.copy_commitment(db, task, commitment, call.caller.time_zone)
    if args.text or not args.needs_go:
        commitments.review_commitment(call, task)


def _find_first_due(call: Call, query: SelectOfScalar[Task]) -> Task | None:
    """Return the query's task that is due first, or else the oldest. An automatic task is due with its commitment."""
    candidates: list[Task] = []
    for is_automatic, due in ((False, col(Task.due)), (True, col(Commitment.due))):
        first_due = query.where(Task.automatic == is_automatic).order_by(due.nulls_last(), col(Task.position))
        candidates += call.transaction().exec(first_due.limit(1))
    return min(candidates, key=lambda task: (build_entry(call, task).due or _NEVER, task.position), default=None)


def _load_leased_task(call: Call, args: ByLease, unless: tuple[TaskState, ...]) -> Task:
    """Load a task in the call's transaction, or raise `Conflict` if the input's lease is not the task's.

    A lapsed lease still counts, unless someone has claimed the task or decided on it since, or the task's
    commitment has put it in one of the states in `unless`.
    """
    task = load_task(call.transaction(), call.caller, args.id)
    if task.state != "claimed" or task.lease != args.lease or build_entry(call, task).state in unless:
        raise Conflict("You have lost this lease: the task was claimed again, closed or taken back. Stop work on it.")
    return task
