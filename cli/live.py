"""The live view: the plan, each agent's state, the draft as it streams, verdicts, and what is left of the budgets."""

import threading
import time

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.text import Text

from ..state.events import Event
from ..state.text import sanitize_text

MARKS = {"supported": ("✓", "green"), "unsupported": ("✗", "red"), "unchecked": ("?", "yellow")}
_VISIBLE_ROWS = 6


def format_line(text: str, style: str = "") -> Text:
    """Text, unlike a plain string, is never read as Rich markup."""
    return Text(" ".join(sanitize_text(text).split()), style, no_wrap=True, overflow="ellipsis")


class LiveView:
    def __init__(self) -> None:
        self._console, self._lock, self._start_time = Console(stderr=True), threading.Lock(), time.monotonic()
        self._status = self._plan = self._draft = self._label = ""
        self._agents: dict[str, tuple[str, str]] = {}
        self._claims: dict[str, str] = {}
        self._budget: dict[str, int] = {}
        self._turn = 0

    def start(self) -> None:
        self._live = Live(console=self._console, get_renderable=self.render, transient=True, redirect_stdout=False)
        self._live.start()

    def stop(self) -> None:
        self._live.stop()

    def handle_event(self, event: Event) -> None:
        with self._lock:
            label = event.get("label", "")
            agent_label = self._agents.get(label, (event.get("agent", ""), ""))[0]
            match event["kind"]:
                case "status":
                    self._status = event["text"]
                case "progress":
                    unfinished = event["done"] < event["total"]
                    self._status = f"{event['what']}: {event['done'] / event['total']:.0%}" if unfinished else ""
                case "thread":
                    self._status = ""
                case "budget":
                    self._budget = {"turns": event["turns"], "tokens": event["tokens"]}
                case "outline":
                    self._plan = " · ".join(event["sections"])
                case "plan":
                    self._plan = " · ".join(event["summary"])
                case "decision":
                    self._turn = event["turn"]
                case "working":
                    self._agents[label] = f"{event['agent']} {event['section']}", "working"
                case "calling":
                    self._agents[label] = agent_label, f"reading · {event['model']}"
                    self._label, self._draft = label, ""
                case "token":
                    self._agents[label] = agent_label, self._agents[label][1].replace("reading", "writing", 1)
                    self._draft += event["text"] if label == self._label else ""
                case "call":
                    self._agents[label] = agent_label, f"done · {event['model']} · {event['seconds']:.0f} s"
                    self._budget["tokens"] = self._budget.get("tokens", 0) - event["eval_tokens"]
                case "worked" if not event["ok"] or self._agents.get(label, ("", "working"))[1] == "working":
                    self._agents[label] = agent_label, "done" if event["ok"] else "failed"
                case "claim":
                    self._claims[event["text"]], self._draft = event["verdict"], ""
                case "review":
                    self._agents.pop("review", None)

    def render(self) -> RenderableType:
        with self._lock:
            budget_text = (
                f"turn {self._turn}/{self._budget['turns']} · {self._budget['tokens']:,} tokens left"
                if self._budget
                else ""
            )
            rows = [
                format_line(
                    " · ".join(
                        filter(None, [f"{time.monotonic() - self._start_time:.0f} s", budget_text, self._status])
                    ),
                    "bold",
                )
            ]
            rows += [format_line(f"Plan: {self._plan}")] if self._plan else []
            agents = list(self._agents.values())[-_VISIBLE_ROWS:]
            rows += [
                format_line(f"{agent_label.strip()}: {state}", "dim" if state.startswith("done") else "cyan")
                for agent_label, state in agents
            ]
            rows += [
                format_line(f"{MARKS[v][0]} {text}", MARKS[v][1])
                for text, v in list(self._claims.items())[-_VISIBLE_ROWS:]
            ]
            tail = " ".join(sanitize_text(self._draft).split())[-4 * self._console.width :]
            return Group(*rows, *([Text(tail, "italic")] if tail else []))
