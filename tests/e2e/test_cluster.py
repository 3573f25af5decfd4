"""`folkmoot serve`: several workers on a real PostgreSQL and Redis, with a scripted Ollama."""

import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import psycopg
import pytest
from cluster import QUICK_RECOVERY, Cluster, wait_until
from fake_ollama import FakeResponse, echo_first_sentence, get_prompt

from folkmoot.store.postgres import PostgresDatabase

pytestmark = pytest.mark.real
KEYS = {"first": "1" * 16, "second": "2" * 16}
RENT = {"request": "What is the rent?", "sources": ["."]}


def decision(kind):
    return {"resume": {"decisions": [{"type": kind}]}}


@pytest.fixture(scope="module")
def cluster():
    with Cluster() as started:
        yield started.start()


@pytest.fixture
def worker(cluster, ollama, notes):
    started = []

    def worker(users=KEYS):
        own = {"ollama": {"host": ollama.address}, "server": {"users": users}, "budgets": {"max_tokens": 4000}}
        started.append(cluster.worker(notes, QUICK_RECOVERY, **own))
        return started[-1]

    yield worker
    for one in started:
        one.process.kill()


def status_of(action):
    try:
        action()
    except httpx.HTTPStatusError as error:
        return error.response.status_code
    return 200


def test_a_run_outlives_its_worker_and_is_approved_through_the_other(worker, ollama):
    doomed = worker()
    client = doomed.client(KEYS["first"])
    ollama.queue_responses("writer", echo_first_sentence, FakeResponse("Never seen.", hold=threading.Event()))
    thread = client.threads.create()["thread_id"]
    asked = {**RENT, "request": "Write a brief on the flat, covering rent, risks and schedule", "review": True}
    run = client.runs.create(thread, "workflow", input=asked)["run_id"]
    ollama.wait_for_requests("writer", 2)
    other = worker().client(KEYS["first"])
    assert status_of(lambda: other.runs.create(thread, "workflow", input=RENT)) == 409
    doomed.process.kill()
    wait_until(lambda: other.runs.get(thread, run)["status"] not in ("pending", "running"))
    assert other.runs.get(thread, run)["status"] == "interrupted"

    done = other.runs.wait(thread, "workflow", command=decision("approve"))
    prompts = [get_prompt(body) for body in ollama.get_requests("writer")]
    assert done["status"] == "complete"
    assert all(fact in done["text"] for fact in ("850", "damp", "4 March"))
    assert (len(prompts), prompts.count(prompts[0]), prompts.count(prompts[1])) == (4, 1, 2), prompts
    assert ollama.chat_requests[1]["options"]["num_predict"] < done["usage"]["eval_tokens"] <= 4000


def test_two_workers_keep_users_apart_and_hold_the_servers_rules(worker, cluster, ollama):
    """One test, because workers take seconds to start."""
    one, two = worker(), worker()
    mine, also_mine, theirs = one.client(KEYS["first"]), two.client(KEYS["first"]), two.client(KEYS["second"])
    assert [status_of(one.client(key).threads.search) for key in (None, "wrong")] == [401, 401]

    thread = mine.threads.create()["thread_id"]
    mine.runs.wait(thread, "workflow", input={**RENT, "review": True}, context={"max_tokens": 10**6})
    assert theirs.threads.search() == []
    assert status_of(lambda: theirs.threads.get_state(thread)) == 404
    assert status_of(lambda: theirs.runs.wait(thread, "workflow", command=decision("approve"))) == 404
    own = theirs.threads.create()["thread_id"]
    posing = {"configurable": {"thread_id": thread}}
    assert theirs.runs.wait(own, "experts", input={"objective": "Move?"}, config=posing)["thread_id"] == own

    def decide(client, kind):
        return status_of(lambda: client.runs.wait(thread, "workflow", command=decision(kind)))

    with ThreadPoolExecutor() as pool:
        approved, rejected = pool.map(decide, (mine, also_mine), ("approve", "reject"))
    assert (approved == 200) != (rejected == 200)
    assert mine.threads.get_state(thread)["values"]["status"] == ("complete" if approved == 200 else "rejected")

    own = theirs.threads.create()["thread_id"]
    for sources, context, cause in (
        (["../"], {}, "outside"),
        ([], {"model": "x:cloud", "allow_cloud": ["x:cloud"]}, "CLOUD"),
    ):
        run = theirs.runs.create(own, "workflow", input={**RENT, "sources": sources}, context=context)["run_id"]
        assert cause in wait_until(lambda run=run: theirs.runs.get(own, run)["error_message"])

    ollama.default_responses["writer"] = FakeResponse(status=400)
    failed = mine.threads.create()["thread_id"]
    assert "__error__" in mine.runs.wait(
        failed, "workflow", input={**RENT, "request": "How is the rent paid?"}, raise_error=False
    )
    ollama.default_responses.clear()
    stopped = also_mine.threads.get_state(failed)["checkpoint"]["checkpoint_id"]
    assert also_mine.runs.wait(failed, "workflow", checkpoint_id=stopped)["usage"]["calls"] == 2

    with psycopg.connect(cluster.urls["database"], autocommit=True) as database:
        caps = "SELECT cap FROM folkmoot_store.requests WHERE thread_id = %s"
        assert database.execute(caps, [thread]).fetchall() == [(4000,)]
        mine.threads.delete(thread)
        for table in ("requests", "calls", "events"):
            assert not database.execute(
                f"SELECT 1 FROM folkmoot_store.{table} WHERE thread_id = %s", [thread]
            ).fetchall()


def test_locks_are_shared_between_workers_and_outlast_a_restart_of_postgresql(cluster):
    with (
        closing(PostgresDatabase(cluster.urls["database"])) as one,
        closing(PostgresDatabase(cluster.urls["database"])) as two,
    ):
        held = one.try_lock("x")
        assert held
        assert not one.try_lock("x")
        assert not two.try_lock("x")
        cluster.postgres.send_signal(signal.SIGINT)
        cluster.postgres.wait()
        cluster.start_postgres()
        with one.begin_transaction() as execute:
            assert execute("SELECT 1") == [(1,)]
        assert one.try_lock("y")
        assert not two.try_lock("x")
        held.release()
        assert two.try_lock("x")


def test_without_keys_it_serves_only_its_own_machine(worker, cluster):
    alone = worker(users={})
    assert alone.client().runs.wait(None, "workflow", input=RENT)["status"] == "complete"
    for headers in ({"origin": "https://page.example"}, {"host": "page.example"}):
        assert httpx.post(f"{alone.url}/threads", json={}, headers=headers, trust_env=False).status_code == 403
    refused = subprocess.run([*alone.process.args, "--host", "127.0.0.2"], capture_output=True, text=True)
    assert refused.returncode == 2
    assert "server.users" in refused.stderr
