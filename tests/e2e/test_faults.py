"""Runs killed at seeded moments, and other faults from outside. FAULT_RUNS=150 makes the long version."""

import json
import os
import random
import resource
import signal
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing, suppress

import crash_injector
import psutil
import pytest
from cluster import wait_until
from fake_ollama import FakeResponse, echo_first_sentence, get_prompt

from folkmoot import api

RUNS = int(os.environ.get("FAULT_RUNS", "15"))
BRIEF, RENT = "Write a brief on the flat, covering rent, risks and schedule", "What is the rent?"
JOBS = [
    ["run", BRIEF, "--review"],
    ["run", "Ask a team of experts about the rent", "--mode", "orchestrator", "--review"],
    ["consult", "Is the rent fair?", "--strategy", "swarm"],
]
COUNTED = {}


def kill_during(arguments, counts, moment, chance):
    delay = chance.choice([0, chance.uniform(0, 0.03)])
    process, _ = crash_injector.run_command(arguments, moment, chance.randint(1, counts[moment]), delay)
    if delay and process.exitcode != -signal.SIGKILL:
        pytest.skip("the command had ended before the signal came")
    assert process.exitcode == -signal.SIGKILL

    def survivors():
        for other in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if os.getsid(other.pid) == process.pid and other.status() != psutil.STATUS_ZOMBIE:
                    return True
        return False

    wait_until(lambda: not survivors(), 20)


def undisturbed(name, arguments, monkeypatch, decision=None):
    """Its result, and the moments in it. Worked out once, in a home of its own."""
    if name not in COUNTED:
        with monkeypatch.context() as patch:
            patch.setenv("FOLKMOOT_HOME", ".calm")
            counts = crash_injector.run_command(arguments)[1]
            thread = api.threads()[0].thread_id
            counts = crash_injector.run_command(["resume", thread, *decision])[1] if decision else counts
            COUNTED[name] = api.show(thread), counts
    return COUNTED[name]


def assert_sound(thread, ollama, home):
    sent, events = Counter(map(get_prompt, ollama.chat_requests)), api.trace(thread)
    in_flight = sum(event.get("outcome") == "unfinished" for event in events)
    assert sent.total() - len(sent) <= in_flight <= 1
    assert api.show(thread).usage.eval_tokens <= 6000
    for path in home.rglob("*.db"):
        with closing(sqlite3.connect(path)) as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@pytest.mark.parametrize("seed", range(RUNS))
def test_a_killed_run_ends_as_an_undisturbed_one_does(seed, ollama, notes, write, cli, monkeypatch, tmp_path):
    chance, ollama.latency, job = random.Random(seed), 0.01, JOBS[seed % 3]
    moment = ["indexing", "call", "checkpoint", "store", "checkpoint"][seed % 5]
    for number in range(20):
        write(f"notes/filler/{number}.{'html' if moment == 'indexing' else 'md'}", f"Memo {number} is on stationery.")
    command = [*job, "--source", notes, "--max-tokens", "6000"]
    calm, counts = undisturbed((seed % 3, moment == "indexing"), command, monkeypatch)
    ollama.chat_requests.clear()
    kill_during(command, counts, moment, chance)
    if not api.threads():
        cli(*command)
    result = api.resume(thread := api.threads()[0].thread_id)
    assert (result.status, result.text) == (calm.status, calm.text)
    assert_sound(thread, ollama, tmp_path / ".home")
    assert api.show(thread).status == calm.status


@pytest.mark.parametrize("seed", range(RUNS * 2 // 3))
def test_a_killed_decision_takes_effect_once_or_not_at_all(seed, ollama, notes, monkeypatch, tmp_path):
    chance, decision = random.Random(seed), [["--approve"], ["--revise", "add the deposit"]][seed % 2]
    command = [*JOBS[0], "--source", notes, "--max-tokens", "6000"]
    calm, counts = undisturbed(decision[0], command, monkeypatch, decision)
    ollama.chat_requests.clear()
    before = api.run(BRIEF, [notes], thread="t", review=True, max_tokens=6000)
    kill_during(["resume", "t", *decision], counts, chance.choice(["checkpoint", "checkpoint", "store"]), chance)
    result = api.resume("t")
    assert (result.status, result.text) in ((calm.status, calm.text), (before.status, before.text))
    if result.status == "awaiting_approval":
        # The person may think again, and what they said before the crash must not override that.
        rejected = api.resume("t", reject=True)
        assert (rejected.status, rejected.text) == ("rejected", result.text)
    assert_sound("t", ollama, tmp_path / ".home")


@pytest.mark.parametrize(
    "fault",
    [
        FakeResponse(status=500),
        FakeResponse(status=503),
        FakeResponse(status=404),
        FakeResponse("The", done=False),
        FakeResponse("The", delay=1),
    ],
)
def test_a_lasting_fault_is_tried_four_times_and_then_resumed(ollama, notes, configure, fault):
    configure(ollama={"silence_timeout": "100ms"})
    ollama.default_responses["writer"] = fault
    assert api.run(RENT, [notes], thread="t").status == "failed"
    assert len(ollama.get_requests("writer")) == 4
    configure()
    ollama.queue_responses("writer", *[fault] * (not fault.delay))
    ollama.default_responses["writer"] = echo_first_sentence
    assert api.resume("t").status == "complete"


@pytest.mark.parametrize("room", [0, 20_000, 70_000, 150_000, 400_000])
def test_a_full_disk_is_named_and_nothing_is_lost(notes, spawn, room):
    """A cap on the size of files fails writes as a full disk does."""
    kept = api.run(RENT, [notes], thread="kept")
    capped = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))}
    out, err = spawn("run", BRIEF, "--source", notes, "--thread", "t", "--json", **capped).communicate()
    assert "has room" in json.loads(out)["stop_reason"]
    assert "Traceback" not in err
    assert api.show("kept") == kept
    assert "folkmoot resume" in out or "writer:" not in err
    again = api.resume("t") if len(api.threads()) == 2 else api.run(BRIEF, [notes])
    assert again.status == "complete"


@pytest.mark.parametrize("command", [["run", RENT, "--source", "notes"], ["resume", "t", "--approve"], ["delete", "t"]])
def test_a_read_only_home_is_named_and_left_alone(notes, tmp_path, command):
    api.run(RENT, [notes], thread="t", review=True)
    home = tmp_path / ".home"
    before = {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}
    subprocess.run(["chmod", "-R", "a-w", home], check=True)
    unprivileged = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] * (os.getuid() == 0)
    program = [sys.executable, "-c", "from folkmoot.cli.main import main; main()"]
    done = subprocess.run([*unprivileged, *program, *command], capture_output=True, text=True)
    subprocess.run(["chmod", "-R", "u+w", home], check=True)
    assert done.returncode == 1
    assert "is writable" in done.stderr
    assert "Traceback" not in done.stderr
    assert {path: path.read_bytes() for path in before} == before


def test_a_store_damaged_within_is_named_and_left_alone(notes, tmp_path, cli):
    api.run(RENT, [notes], thread="t", review=True)
    store = tmp_path / ".home/threads.db"
    with closing(sqlite3.connect(store)) as db:
        page = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'checkpoints'").fetchone()[0]
    damaged = bytearray(store.read_bytes())
    damaged[(page - 1) * 4096 : page * 4096] = b"\xff" * 4096
    store.write_bytes(damaged)
    code, _, err = cli("resume", "t", "--approve")
    assert code == 1
    assert "is damaged" in err
    assert store.read_bytes() == damaged


def test_many_processes_on_one_home_lose_nothing_and_share_the_seats(ollama, notes, spawn, configure):
    configure(ollama={"hosts": [{"url": ollama.address}]})
    ollama.latency, count = 0.2, 16 if RUNS > 100 else 4
    processes = [spawn("run", RENT, "--source", notes, "--json") for _ in range(count)]
    results = [json.loads(process.communicate()[0]) for process in processes]
    assert ollama.peak == 1
    assert len(api.threads()) == count
    assert all(r["status"] == "complete" and api.show(r["thread_id"][:8]).to_dict() == r for r in results)
