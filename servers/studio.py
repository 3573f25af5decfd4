"""Starts LangGraph's dev server over the command's own threads, from any folder."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx

from ..api.policy import CORS
from ..config.paths import get_data_directory
from ..inference.setup.server import start_supervised_process, stop_process
from ..state.errors import OutsideFault
from ..state.settings import Settings
from ..store.database import SqliteDatabase
from ..store.threads import ThreadRepository

_PRIVATE = {"LANGGRAPH_CLI_NO_ANALYTICS": "1", "LANGGRAPH_NO_VERSION_CHECK": "true", "LANGSMITH_TRACING": "false"}
_START = "import json, sys; from langgraph_api.cli import run_server; run_server(**json.loads(sys.argv[1]))"
"""`langgraph dev` would drop disable_persistence from its configuration."""
CHECKPOINT_PORT = 50071
"""Fixed in the dev server. Two servers would both bind it, and reach each other's checkpoints."""


def build_server_config(module_path: str) -> dict[str, Any]:
    """What langgraph.json holds, for the file at `module_path`. An installed Folkmoot has no langgraph.json."""
    return {
        "dependencies": ["."],
        "graphs": {name: f"{module_path}:{name}" for name in ("workflow", "experts")},
        "checkpointer": {"path": f"{module_path}:checkpoints"},
        "http": {"cors": CORS},
        "env": _PRIVATE,
    }


def serve_studio(settings: Settings, port: int, open_browser: bool, on_ready: Callable[[], None]) -> None:
    """Returns only by raising, when the server stops or on Ctrl-C."""
    # The server writes in its working folder, so that is not the user's.
    directory = get_data_directory() / "studio" / str(port)
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    (directory / "settings.json").write_text(settings.model_dump_json(), encoding="utf-8")
    options = build_server_config(str(Path(__file__).with_name("graphs.py"))) | {
        "host": "127.0.0.1",
        "port": port,
        "reload": False,
        "open_browser": open_browser,
        "server_level": "WARNING",
        # Its own copy of requests and answers would outlive `folkmoot delete`.
        "disable_persistence": True,
    }
    keys = ("LANGSMITH_API_KEY", "LANGCHAIN_API_KEY", "LANGGRAPH_CLOUD_LICENSE_KEY")
    environment = {name: value for name, value in os.environ.items() if name not in keys or settings.tracing}
    environment |= {
        **_PRIVATE,
        "FOLKMOOT_HOME": str(get_data_directory()),
        "FOLKMOOT_CONFIG": str(directory / "settings.json"),
    }
    server = start_supervised_process(
        [sys.executable, "-c", _START, json.dumps(options)], environment, directory / "server.log", directory
    )
    try:
        _register_threads(server, f"http://127.0.0.1:{port}", on_ready)
    finally:
        stop_process(server)
    raise OutsideFault(f"The server stopped. Its log is {directory / 'server.log'}")


def _register_threads(server: subprocess.Popen[bytes], url: str, on_ready: Callable[[], None]) -> None:
    """The server sees only threads that are registered with it, so the terminal's are, as they appear."""
    threads, registered_ids, is_ready = ThreadRepository(SqliteDatabase(get_data_directory())), set[str](), False
    with httpx.Client(base_url=url, trust_env=False) as client:
        while server.poll() is None:
            with suppress(httpx.HTTPError):
                client.get("/ok").raise_for_status()
                for thread in (thread for thread in threads.list_threads() if thread.id not in registered_ids):
                    body = {"thread_id": thread.id, "metadata": {"graph_id": thread.graph}, "if_exists": "do_nothing"}
                    client.post("/threads", json=body).raise_for_status()
                    registered_ids.add(thread.id)
                if not is_ready:
                    is_ready = True
                    on_ready()
            time.sleep(1)
