from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta


def test_agents_that_race_never_get_the_same_task(campus):
    made = [campus.mia("tasks.create", text=f"Task {number}")["id"] for number in range(5)]
    agent = campus.mia.agent()
    with ThreadPoolExecutor(8) as pool:
        claimed = [reply["task"] for reply in pool.map(lambda _: agent("tasks.claim"), range(8))]
    assert sorted(task["id"] for task in claimed if task) == sorted(made)


def test_a_heartbeat_keeps_a_lease_and_one_that_lapses_is_lost_to_the_next_claim(campus, server):
    one, other = campus.mia.agent(name="One"), campus.mia.agent(name="Other")
    task = one("tasks.create", text="Renew", key="renew")["id"]
    assert one("tasks.create", text="Renew", key="renew")["id"] == task
    held = {"id": task, "lease": one("tasks.claim", seconds=60)["lease"]}
    for beating in (True, True, False):
        server.clock.now += timedelta(seconds=50)
        assert other("tasks.claim")["task"] is None
        if beating:
            one("tasks.heartbeat", **held, seconds=60)
    server.clock.now += timedelta(seconds=10)
    assert other("tasks.claim")["task"]["attempts"] == 2
    one.refused("conflict", "tasks.finish", **held)

    for _ in range(4):
        server.clock.now += timedelta(hours=1)
        other("tasks.claim")
    assert [each["id"] for each in one.listed("tasks.list", state="failed")] == [task]


def test_a_task_waits_for_a_go_is_as_private_as_its_commitment_and_closes_it(campus):
    mia, trusted = campus.mia, campus.mia.agent(private=True)
    [promise] = mia("memory.record", events=[{"text": "Send the logs", "type": "commitment", "private": True}])["ids"]
    task = trusted("tasks.create", text="Send the logs", evidence=promise, needs_go=True)["id"]
    trusted.refused("conflict", "tasks.claim", id=task)
    mia("tasks.decide", id=task, state="ready")
    assert (mia.agent()("tasks.claim")["task"], mia.agent().listed("tasks.list")) == (None, [])

    trusted("tasks.finish", id=task, lease=trusted("tasks.claim")["lease"], state="waiting", result="To whom?")
    assert (trusted("tasks.claim")["task"], "Send the logs" in trusted("context.get")["text"]) == (None, True)
    mia("tasks.decide", id=task, state="ready")
    trusted("tasks.finish", id=task, lease=trusted("tasks.claim")["lease"])
    assert "Send the logs" not in trusted("context.get")["text"]
