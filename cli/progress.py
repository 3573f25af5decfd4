"""Shows a run's events on standard error: a live view on a terminal, plain lines anywhere else."""

import sys
import threading
from argparse import Namespace
from typing import Any, Self

from ..report.diagnosis import describe_event
from ..state.events import Event
from .terminal import is_interactive, print_stderr, prompt_user


class Progress:
    def __init__(self, args: Namespace) -> None:
        self._yes, self._config = args.yes, args.config
        self._lock = threading.RLock()
        self._tenths: dict[str, int] = {}
        self._view: Any = None
        self.thread_id: str | None = None

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            from .live import LiveView

            self._view = LiveView()
            self._view.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._view:
            self._view.stop()

    @property
    def api_options(self) -> dict[str, Any]:
        return {"on_event": self.handle_event, "yes": self._yes or self.confirm_download, "config": self._config}

    def confirm_download(self, question: str) -> bool:
        if not is_interactive():
            return False
        with self._lock:
            self._view.stop()
            try:
                return prompt_user(f"{question} [Y/n]").lower() in ("", "y", "yes")
            except EOFError:
                return False
            finally:
                self._view.start()

    def handle_event(self, event: Event) -> None:
        self.thread_id = event.get("thread_id", self.thread_id)
        if self._view:
            self._view.handle_event(event)
        elif line := self.format_event(event):
            print_stderr(line)

    def format_event(self, event: Event) -> str:
        match event:
            case {"kind": "thread"}:
                return f"thread {event['thread_id']}"
            case {"kind": "status"}:
                return event["text"]
            case {"kind": "progress", "what": what, "done": done, "total": total} if total >= 50:
                before, self._tenths[what] = self._tenths.get(what), 10 * done // total
                return f"{what}: {100 * done // total}%" if before != self._tenths[what] else ""
            case {"kind": "analysis" | "decision" | "outline" | "review" | "call"}:
                return ": ".join(describe_event(event)) + (
                    f" in {event['seconds']:.1f} s" if "seconds" in event else ""
                )
            case {"kind": "plan"}:
                return " ".join(event["summary"])
        return ""
