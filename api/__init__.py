"""Folkmoot's public functions. Each is imported on first use, so the quick ones never load LangGraph."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..state.errors import FolkmootError, OutsideFault, Refused
    from ..state.results import CheckResult, ConsultResult, RunResult, SearchResult
    from ..state.settings import Worker
    from .documents import acheck, asearch, check, search
    from .exporting import export
    from .extracting import aextract
    from .graph_factory import graph
    from .history import delete, rename, show, threads, trace
    from .indexes import list_index, remove_index
    from .resuming import aresume
    from .running import aconsult, arun
    from .sync import consult, extract, resume, run, stream

_EXPORTS = {
    "..state.errors": "FolkmootError OutsideFault Refused",
    "..state.results": "CheckResult ConsultResult RunResult SearchResult",
    "..state.settings": "Worker",
    ".sync": "consult extract resume run stream",
    ".documents": "acheck asearch check search",
    ".graph_factory": "graph",
    ".exporting": "export",
    ".extracting": "aextract",
    ".history": "delete rename show threads trace",
    ".indexes": "list_index remove_index",
    ".resuming": "aresume",
    ".running": "aconsult arun",
}
__all__ = [
    "CheckResult", "ConsultResult", "FolkmootError", "OutsideFault", "Refused", "RunResult", "SearchResult", "Worker",
    "acheck", "aconsult", "aextract", "aresume", "arun", "asearch", "check", "consult", "delete", "export",
    "extract", "graph", "list_index", "remove_index", "rename", "resume", "run", "search", "show", "stream", "threads",
    "trace",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    for module, names in _EXPORTS.items():
        if name in names.split():
            return getattr(import_module(module, __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
