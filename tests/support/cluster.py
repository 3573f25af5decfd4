"""A real PostgreSQL, Redis and `folkmoot serve` workers on loopback. The servers are fetched from conda-forge."""

import asyncio
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import httpx
import rattler
from langgraph_sdk import get_sync_client

COMMAND = Path(sys.executable).with_name("folkmoot")
QUICK_RECOVERY = {"LEASE_DURATION_SECONDS": "4", "HEARTBEAT_INTERVAL_SECONDS": "1", "REAPER_INTERVAL_SECONDS": "1"}


def install(directory, *specs):
    async def fetch():
        records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, directory, show_progress=False)

    asyncio.run(fetch())
    return directory / "bin"


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(ready, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := ready()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return value


class Cluster(ExitStack):
    def start(self):
        self.directory = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.programs = install(self.directory / "servers", "postgresql", "redis-server")
        # PostgreSQL refuses to run as root.
        self.user = {"user": "nobody"} if os.getuid() == 0 else {}
        if self.user:
            shutil.chown(self.directory, "nobody")
        self.port, redis = find_free_port(), find_free_port()
        assert self.run("initdb", "-D", "data", "-U", "folkmoot", "-A", "trust", "-E", "UTF8", "-N").wait() == 0
        self.run("redis-server", "--port", redis, "--bind", "127.0.0.1", "--save", "")
        self.urls = {
            "database": f"postgresql://folkmoot@127.0.0.1:{self.port}/postgres",
            "redis": f"redis://127.0.0.1:{redis}/0",
        }
        self.start_postgres()
        return self

    def start_postgres(self):
        self.postgres = self.run("postgres", "-D", "data", "-h", "127.0.0.1", "-p", self.port, "-k", "")
        wait_until(lambda: self.run("pg_isready", "-h", "127.0.0.1", "-p", self.port, "-U", "folkmoot").wait() == 0)

    def run(self, program, *arguments):
        command = [self.programs / program, *map(str, arguments)]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = self.enter_context(subprocess.Popen(command, cwd=self.directory, **quiet, **self.user))
        self.callback(process.send_signal, signal.SIGINT)
        return process

    def worker(self, root, environment=None, **settings):
        """Each has a home of its own, as it would on another machine."""
        port = find_free_port()
        config = self.directory / f"{port}.yaml"
        config.write_text(json.dumps(settings | {"server": self.urls | settings.get("server", {})}))
        own = {"FOLKMOOT_HOME": str(self.directory / f"home-{port}"), "OLLAMA_HOST": "", **(environment or {})}
        log = self.enter_context(config.with_suffix(".log").open("w"))
        command = [COMMAND, "serve", "--root", root, "--port", str(port), "--config", config]
        process = self.enter_context(subprocess.Popen(command, env=os.environ | own, stdout=log, stderr=log))
        self.callback(process.kill)
        return Worker(process, f"http://127.0.0.1:{port}", Path(log.name))


class Worker:
    def __init__(self, process, url, log):
        self.process, self.url, self.log = process, url, log

    def client(self, key=None):
        def answers():
            assert self.process.poll() is None, self.log.read_text()
            try:
                return httpx.get(f"{self.url}/live", trust_env=False).is_success
            except httpx.TransportError:
                return False

        wait_until(answers)
        return get_sync_client(url=self.url, api_key=key, timeout=900)
