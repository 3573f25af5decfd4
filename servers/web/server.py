"""Serves the app on loopback."""

import socket
from typing import override

import uvicorn

from ...config.settings import load_settings
from ...state.errors import Refused
from .app import create_app
from .context import AppContext
from .jobs import JobRegistry
from .security import Credentials
from .sources import SourceList

DEFAULT_PORT = 2025
_HOST, _STOP_SECONDS = "127.0.0.1", 3


class WebServer(uvicorn.Server):
    def __init__(self, sources: list[str], port: int | None = None, config: str | None = None) -> None:
        """Binds `port` at once; with None, the default port if it is free, or else any. `config` is a settings file."""
        jobs = JobRegistry(config)
        self.context = AppContext(load_settings(config), jobs, SourceList(jobs, sources))
        self._socket = _bind_socket([DEFAULT_PORT, 0] if port is None else [port])
        port = int(self._socket.getsockname()[1])
        credentials, self.origin = Credentials(port), f"http://{_HOST}:{port}"
        self.url = f"{self.origin}/?token={credentials.token}"
        self.launch_url = f"{self.origin}/?token={credentials.launch_token}"
        super().__init__(
            uvicorn.Config(
                create_app(self.context, credentials),
                loop="asyncio",
                ws="none",
                lifespan="off",
                log_config=None,
                access_log=False,
                proxy_headers=False,
                server_header=False,
                timeout_graceful_shutdown=_STOP_SECONDS,
            )
        )

    def serve_forever(self) -> None:
        """Until a signal, or `should_exit`. Runs that are stopped by it can be resumed."""
        self.context.sources.index_all()
        self.run([self._socket])

    @override
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.context.closing.set()
        await super().shutdown(sockets)
        self.context.jobs.stop_jobs(_STOP_SECONDS)


def _bind_socket(ports: list[int]) -> socket.socket:
    """On the first of `ports` that is free."""
    try:
        return socket.create_server((_HOST, ports[0]))
    except (OSError, OverflowError) as error:
        if ports[1:]:
            return _bind_socket(ports[1:])
        raise Refused(f"Port {ports[0]} on {_HOST} cannot be used. Choose another with --port.") from error
