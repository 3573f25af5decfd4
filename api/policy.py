"""What the clients of a served graph or of the MCP server may ask for. They are not trusted."""

import os
from pathlib import Path

from ..config.paths import get_data_directory
from ..config.settings import apply_flags, load_settings
from ..ingestion.credentials import has_credential_name
from ..state.base import JsonObject
from ..state.errors import Refused
from ..state.run_config import RunRequest, is_url
from ..state.settings import Settings

STUDIO, LOOPBACK = "https://smith.langchain.com", r"https?://(localhost|127\.0\.0\.1|\[::1\])(:[0-9]+)?"
CORS = {
    "allow_origins": [STUDIO],
    "allow_origin_regex": LOOPBACK,
    "allow_methods": ["*"],
    "allow_headers": ["*"],
    "allow_credentials": True,
}


def load_server_settings(config: str | None, roots: list[str]) -> Settings:
    """With the roots made absolute, since a server may run in another folder."""
    settings = load_settings(config)
    directories = [Path(root).expanduser().resolve() for root in roots or settings.server.roots or [Path.cwd()]]
    if missing := [directory for directory in directories if not directory.is_dir()]:
        raise Refused(f"The root {missing[0]} is not a folder.")
    return apply_flags(
        settings, {"server.roots": directories, "agents.dir": settings.agents.dir.expanduser().resolve()}
    )


def limit_client_options(options: JsonObject, settings: Settings) -> JsonObject:
    """The flags for a graph's `ClientOptions`, with no budget above that in `settings`."""
    limits = settings.budgets.model_dump(exclude={"deadline"})
    budgets = {f"budgets.{key}": min(options[key], limit) for key, limit in limits.items() if key in options}
    return {"model": options.get("model"), "mode": options.get("mode"), **budgets}


class ClientPolicy:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        roots = [root.expanduser().resolve() for root in settings.server.roots or [Path.cwd()]]
        self.roots = [root for root in roots if not Path.home().resolve().is_relative_to(root)]

    def describe_roots(self) -> str:
        return ", ".join(map(str, self.roots)) or "none (start it in a project's folder, or pass --root)"

    def authorize_sources(self, sources: list[str]) -> list[str]:
        """Relative paths start at the first root."""
        return [self._authorize_source(source) for source in sources]

    def authorize_request(self, request: RunRequest) -> RunRequest:
        if request.web and not self._settings.server.web:
            raise Refused("This server was not started with the web allowed (server.web).")
        granted = {"sources": self.authorize_sources(request.sources), "allow_cloud": self._settings.server.allow_cloud}
        return request.model_copy(update=granted)

    def _authorize_source(self, source: str) -> str:
        if is_url(source):
            if not self._settings.server.urls:
                raise Refused("This server was not started with URL sources allowed (server.urls).")
            return source
        if not self.roots:
            raise Refused("This server reads no files: the home folder and / cannot be its root. Set server.roots.")
        path = Path(os.path.realpath(self.roots[0] / source.replace("\0", "")))
        below = [path.relative_to(root).parts for root in self.roots if path.is_relative_to(root)]
        # Hidden files such as .env, and Folkmoot's own threads, are no more a client's than other folders are.
        if all(any(part.startswith(".") for part in parts) for parts in below) or path.is_relative_to(
            get_data_directory()
        ):
            raise Refused(f"The source {source!r} is outside the folders that this server may read.")
        if has_credential_name(str(path)) and not path.is_dir():
            raise Refused(f"The source {source!r} is a private key or credential file, which clients may not read.")
        return str(path)
