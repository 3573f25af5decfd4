"""Each feature at its usual size and at ten times it, through each interface, with an instant stand-in for the model."""

import json
import os
import subprocess
import sys
import time
import uuid
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import data
from langgraph_sdk import get_sync_client
from langgraph_sdk.client import SyncLangGraphClient

from folkmoot import api
from folkmoot.config.paths import get_data_directory
from folkmoot.store.database import SqliteDatabase
from folkmoot.store.threads import ThreadRepository

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from cluster import find_free_port
from fake_ollama import FakeOllamaServer

Ways = list[Callable[[], object]]
QUESTION = "What is the rent of unit 1007?"


def fact(number: int) -> str:
    return f"The rent of unit {1000 + number} is {5000 + number} euros."


def units(count: int) -> str:
    """A new folder, so that reading it is part of the time."""
    (directory := Path(uuid.uuid4().hex).resolve()).mkdir()
    for number in range(count):
        (directory / f"{number}.md").write_text(f"# Unit {1000 + number}\n\n{fact(number)}")
    return str(directory)


class Features:
    def __init__(self, server: SyncLangGraphClient) -> None:
        self._server = server

    def files(self, count: int) -> Ways:
        return self._run(QUESTION, count)

    def sections(self, count: int) -> Ways:
        return self._run("Write a brief:\n" + "".join(f"- Unit {1000 + n}\n" for n in range(count)), 50)

    def expert_profiles(self, count: int) -> Ways:
        for name in (f"expert{n}" for n in range(count)):
            (directory := Path("agents/agents", name)).mkdir(parents=True, exist_ok=True)
            (directory / "agent.yaml").write_text(f"description: Knows {name}")
        return [
            lambda: data.run_folkmoot("consult", "Move?", "--strategy", "swarm"),
            lambda: api.consult("Move?", strategy="swarm"),
            lambda: self._server.runs.wait(None, "experts", input={"objective": "Move?", "strategy": "swarm"}),
        ]

    def follow_ups(self, count: int) -> Ways:
        thread, directory = self._server.threads.create()["thread_id"], units(10)
        for _ in range(count):
            api.run(QUESTION, [directory], thread=thread)
        return [
            lambda: data.run_folkmoot("run", QUESTION, "--thread", thread),
            lambda: api.run(QUESTION, thread=thread),
            lambda: self._server.runs.wait(thread, "workflow", input={"request": QUESTION, "sources": [directory]}),
        ]

    def exported_follow_ups(self, count: int) -> Ways:
        thread = api.run(QUESTION, [units(10)]).thread_id
        for _ in range(count - 1):
            api.run(QUESTION, thread=thread)
        return [lambda: data.run_folkmoot("export", thread, "-o", "x.html"), lambda: api.export(thread, "x.html")]

    def checked_sentences(self, count: int) -> Ways:
        directory, draft = units(200), " ".join(map(fact, range(count)))
        Path("draft.md").write_text(draft)
        api.search("rent", [directory])
        return [
            lambda: data.run_folkmoot("check", "draft.md", "--source", directory),
            lambda: api.check(draft, [directory]),
        ]

    def listed_threads(self, count: int) -> Ways:
        with closing(SqliteDatabase(get_data_directory())) as database:
            store = ThreadRepository(database)
            job = store.get_run(store.list_threads()[0].id).config
            for _ in range(count - len(store.list_threads())):
                store.record_status(thread := str(uuid.uuid4()), store.create_run(thread, None, job), "complete")
        return [lambda: data.measure_command([Path(sys.executable).with_name("folkmoot"), "threads"]), api.threads]

    def _run(self, request: str, files: int) -> Ways:
        a, b, c = (units(files) for _ in range(3))
        return [
            lambda: data.run_folkmoot("run", request, "--source", a),
            lambda: api.run(request, [b]),
            lambda: self._server.runs.wait(None, "workflow", input={"request": request, "sources": [c]}),
        ]


def seconds(way: Callable[[], object]) -> str:
    began, result = time.perf_counter(), way()
    status = result.get("status") if isinstance(result, dict) else getattr(result, "status", None)
    return f"{time.perf_counter() - began:.2f}" + f" ({status})" * (status not in (None, "complete"))


def report(features: Features, **sizes: int) -> None:
    for name, size in sizes.items():
        small, large = ([*map(seconds, getattr(features, name)(count))] for count in (size, 10 * size))
        cells = " | ".join(f"{a}; {b}" for a, b in zip(small, large, strict=True))
        print(f"| {name.replace('_', ' ').capitalize()}: {size}; {10 * size} | {cells} |", flush=True)


def main() -> None:
    with data.create_workspace() as directory:
        os.chdir(directory)
        Path("own.yaml").write_text(json.dumps({"agents": {"dir": "agents"}}))
        os.environ |= {"OLLAMA_HOST": FakeOllamaServer().address, "FOLKMOOT_CONFIG": "own.yaml"}
        command = [
            Path(sys.executable).with_name("folkmoot"),
            "studio",
            "--no-browser",
            "--port",
            str(port := find_free_port()),
        ]
        with subprocess.Popen(command, stderr=subprocess.PIPE) as studio:
            try:
                studio.stderr.readline()
                features = Features(get_sync_client(url=f"http://127.0.0.1:{port}", api_key=None))
                for warm_up in features.files(10):
                    warm_up()
                print("| Feature | Command | Python | Dev server |\n|---|---|---|---|")
                report(features, files=100, sections=4, expert_profiles=10, follow_ups=3)
            finally:
                studio.terminate()
        report(features, exported_follow_ups=3, checked_sentences=20, listed_threads=500)


if __name__ == "__main__":
    main()
