"""One worker of a server on Aegra. Start it on as many machines as you like, with one PostgreSQL and one Redis."""

import asyncio
import json
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import uvicorn
from starlette.responses import JSONResponse

from ..api.graph_factory import GRAPH_BUILDERS
from ..api.policy import CORS
from ..inference.pool import poll_until
from ..state.errors import OutsideFault, Refused
from ..state.settings import Settings
from ..store.aegra import ONE_RUN, attach_to_aegra
from ..store.postgres import PostgresDatabase
from . import auth, served_graph

_DEFAULTS = {"LOG_LEVEL": "WARNING", "WORKER_COUNT": "1", "N_JOBS_PER_WORKER": "30"}
_FIXED = {"REDIS_BROKER_ENABLED": "true", "AEGRA_CHECKPOINT_DURABILITY": "sync", "CRON_ENABLED": "false"}


def serve_worker(settings: Settings, host: str, port: int, on_ready: Callable[[], None]) -> None:
    server_settings = settings.server
    if not (server_settings.database and server_settings.redis):
        raise Refused("Set server.database and server.redis, or FOLKMOOT_DATABASE_URL and FOLKMOOT_REDIS_URL.")
    if not server_settings.users and host not in ("127.0.0.1", "::1", "localhost"):
        raise Refused(f"Serving on {host} needs authentication. Give each user a key in server.users.")
    _require_redis(server_settings.redis)
    with closing(PostgresDatabase(server_settings.database)) as database, TemporaryDirectory() as directory:
        config = Path(directory, "aegra.json")
        config.write_text(json.dumps(_build_aegra_config(bool(server_settings.users))), encoding="utf-8")
        # Aegra reads its settings when it is imported.
        urls = {
            "DATABASE_URL": server_settings.database,
            "REDIS_URL": server_settings.redis,
            "AEGRA_CONFIG": str(config),
        }
        private = {} if settings.tracing else {"OTEL_TARGETS": "", "LANGSMITH_TRACING": "false"}
        os.environ.update({**_DEFAULTS, **os.environ, **_FIXED, **private, **urls})
        served_graph.worker_config = served_graph.WorkerConfig(settings, database)
        app = import_module("aegra_api.main").app
        if not server_settings.users:
            app.middleware("http")(auth.require_loopback_origin)
        elif import_module("aegra_api.core.auth_middleware").get_auth_instance() is not auth.auth:
            # Aegra would only log this, and let everyone in.
            raise OutsideFault("Aegra did not take up the authentication, so the server was not started.")
        app.add_exception_handler(import_module("sqlalchemy.exc").IntegrityError, _handle_conflict)
        app.router.lifespan_context = _serialize_startup(app.router.lifespan_context, database, on_ready)
        uvicorn.run(app, host=host, port=port, log_config=None, access_log=False)


def _build_aegra_config(authenticated: bool) -> dict[str, Any]:
    graphs = {name: f"{Path(__file__).with_name('graphs.py')}:{name}" for name in GRAPH_BUILDERS}
    auth_config = {"auth": {"path": f"{auth.__name__}:auth"}} if authenticated else {}
    return {"graphs": graphs, "http": {"cors": CORS}, **auth_config}


def _require_redis(url: str) -> None:
    redis = import_module("redis")
    try:
        with redis.Redis.from_url(url, socket_connect_timeout=10) as client:
            client.ping()
    except (redis.RedisError, ValueError) as error:
        raise OutsideFault(f"Redis cannot be used: {error} Check server.redis.") from error


def _serialize_startup(lifespan: Any, database: PostgresDatabase, on_ready: Callable[[], None]) -> Any:
    @asynccontextmanager
    async def start_worker(app: Any) -> AsyncIterator[Any]:
        # Workers that start together would race to create the tables.
        startup_lock = await poll_until(lambda: database.try_lock("start-up"), 300, "another worker to start")
        async with lifespan(app) as state:
            await asyncio.to_thread(attach_to_aegra, database)
            startup_lock.release()
            on_ready()
            yield state

    return start_worker


async def _handle_conflict(_: Any, error: Exception) -> JSONResponse:
    busy = ONE_RUN in str(error)
    return JSONResponse({"message": "This thread is busy with another run." if busy else "That exists already."}, 409)
