"""SIGKILL while an import is read, and while an agent holds a job."""

from datetime import timedelta

import pytest

from tests.support.backups import faults_in
from tests.support.extraction import cite, texts
from tests.support.process import eventually
from tests.support.server import START

pytestmark = pytest.mark.slow

MEETINGS = 150


def test_an_import_is_read_once_and_a_job_is_still_held_after_a_kill(launch):
    process, campus = launch(eager=True)
    mia = campus.mia
    events = []
    for number in range(MEETINGS):
        text = f"We decided to use Redis for Atlas {number}."
        at = (START - timedelta(days=number)).isoformat()
        events.append(
            {
                "text": text,
                "actor": "Ada Okafor",
                "source": "transcript",
                "private": False,
                "session": f"m{number}",
                "at": at,
            }
        )
    mia("memory.record", events=events)
    eventually(lambda: mia("extraction.status")["waiting"])
    agent = mia.agent()
    job = agent("model_jobs.claim")
    process.kill()

    process.start()
    eventually(lambda: not mia("extraction.status")["pending"])
    decision = {"text": "Atlas gets Redis.", "evidence": cite(job["input"]["events"], "use Redis")}
    assert agent("model_jobs.submit", id=job["id"], result={"decisions": [decision]})["accepted"] == 1
    stored = texts(mia, "decisions.list")
    assert len(stored) == MEETINGS
    assert len(set(stored)) == MEETINGS
    process.kill()
    assert faults_in(process.settings) == []
