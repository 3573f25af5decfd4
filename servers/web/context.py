"""The state that the handlers of one server share."""

import threading
from dataclasses import dataclass, field

from starlette.requests import Request

from ...state.settings import Settings
from .jobs import JobRegistry
from .sources import SourceList


@dataclass
class AppContext:
    settings: Settings
    jobs: JobRegistry
    sources: SourceList
    closing: threading.Event = field(default_factory=threading.Event)
    """Set when the server shuts down, which ends the event streams."""


def get_context(request: Request) -> AppContext:
    return request.app.state.context
