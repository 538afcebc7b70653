"""Has the operator's model do one person's jobs, through the same operations and checks as the person's own agent."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from core.errors import NotFound
from extraction.job_input import to_json
from extraction.operations.model_jobs import MAX_INPUT_CHARS, MIN_INPUT_CHARS, Job, claim_job, release_job, submit_job
from llm.errors import BadReply, ModelUnavailable, TooLong
from llm.gateway import ModelClient
from llm.prompts import load_prompt
from policy.call import Call
from policy.caller import Delegate

# One person's turn ends after this long, so that a large import keeps nobody else waiting.
_TURN_SECONDS = 60
_TOO_SMALL_RETRY = timedelta(days=1)


@dataclass(frozen=True)
class _Reader:
    """The operator's model, and the credential that reads only what may be sent to it."""

    call: Call
    model: ModelClient
    delegate: Delegate
    deadline: float

    def work(self) -> int:
        """Do jobs until none waits or the turn is over, and return how many were tried.

        A window that is too long for the model is given back and claimed again in halves.
        """
        full_size = min(MAX_INPUT_CHARS, self.model.max_prompt_chars - len(load_prompt("extract")))
        if full_size < MIN_INPUT_CHARS:
            detail = f"The model {self.model.name} has too few `context_tokens` for extraction."
            raise ModelUnavailable(detail, retry_at=self.call.now + _TOO_SMALL_RETRY)
        size = full_size
        job_count = 0
        while size < full_size or time.monotonic() < self.deadline:
            job = self.call.call_as(self.delegate, claim_job, max_characters=size, compact=True)
            if job.id is None:
                break
            job_count += 1
            smaller_size = min(size, len(to_json(job.input))) // 2
            # Forgetting ends a job while its model is at work. Its events then wait for the next claim.
            with suppress(NotFound):
                fits = self._do_job(job, may_split=smaller_size >= MIN_INPUT_CHARS)
                size = self._choose_size(size, full_size) if fits else smaller_size
        return job_count

    def _do_job(self, job: Job, *, may_split: bool) -> bool:
        """Send a job to the model and submit its result, and return False if the job has to be split."""
        assert job.id
        assert job.kind
        assert job.instructions
        assert job.result_schema
        try:
            result = self.model.complete_json(
                job.kind, job.instructions, to_json(job.input), job.result_schema, background=True
            )
        except (TooLong, BadReply) as error:
            must_split = may_split and isinstance(error, TooLong)
            self.call.call_as(self.delegate, release_job, id=job.id, failed=not must_split)
            return not must_split
        except ModelUnavailable:
            self.call.call_as(self.delegate, release_job, id=job.id)
            raise
        self.call.call_as(self.delegate, submit_job, id=job.id, result=result)
        return True

    def _choose_size(self, size: int, full_size: int) -> int:
        """Return the size of the next job. A size that has worked is kept until the turn is over."""
        return size if time.monotonic() < self.deadline else full_size


def do_waiting_jobs(call: Call, model: ModelClient, people_waiting: int) -> int:
    """Give a model one turn at the caller's jobs, and return how many were tried.

    The people who wait share the endpoint's concurrency. Raise `ModelUnavailable` if the model is down or the
    person's budget is spent.
    """
    caller = call.caller
    delegate = Delegate(caller.org_id, caller.person_id, model.name, model.zone, sees_private=model.may_read_private)
    reader = _Reader(call, model, delegate, deadline=time.monotonic() + _TURN_SECONDS)
    concurrency = max(1, call.runtime.settings.models[model.name].background_concurrency // max(1, people_waiting))
    with ThreadPoolExecutor(concurrency) as pool:
        workers = [pool.submit(reader.work) for _ in range(concurrency)]
    return sum(worker.result() for worker in workers)
