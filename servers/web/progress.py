"""Folds a run's events, live or from the ledger, into what its page shows."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, Literal

from ...state.evidence import Passage, Verdict
from ...state.tasks import CONSULT_EXPERTS, EXTRACT, FINISH, QUERY_TABLE

_ACTIVITIES = {
    "analyst": "Reading the request",
    "orchestrator": "Planning",
    "researcher": "Finding evidence",
    "writer": "Writing",
    "reviewer": "Checking the draft",
    QUERY_TABLE: "Querying a table",
    EXTRACT: "Reading a document",
    CONSULT_EXPERTS: "Consulting experts",
}
EVIDENCE_COUNT, _DRAFT_COUNT = 3, 20
PREVIEW_LABEL = "preview search"


@dataclass
class Step:
    activity: str
    section: str = ""
    state: Literal["running", "done", "failed"] = "running"
    model: str = ""
    seconds: float = 0
    draft: str = ""


@dataclass
class RunProgress:
    started_at: float = field(default_factory=time.time)
    status: str = ""
    meter: tuple[int, int] | None = None
    """The completed and total counts of what `status` names."""
    plan: list[str] = field(default_factory=list)
    steps: dict[str, Step] = field(default_factory=dict)
    evidence: dict[str, list[Passage]] = field(default_factory=dict)
    """By the label of the task that found it."""
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    spent_tokens: int = 0
    token_cap: int = 0

    def apply_stored_events(self, events: Iterable[Mapping[str, Any]], token_cap: int) -> None:
        self.token_cap = token_cap
        for event in events:
            self.apply_event(event)

    def apply_event(self, event: Mapping[str, Any]) -> None:
        # A status lasts until the next step, and a meter until it is full or replaced.
        if event["kind"] in ("status", "progress", "thread") or not (self.meter or event["kind"] == "token"):
            self.status, self.meter = "", None
        match event:
            case {"kind": "status", "text": text}:
                self.status = text
            case {"kind": "progress", "what": what, "done": done, "total": total} if done < total:
                self.status, self.meter = what, (done, total)
            case {"kind": "budget", "tokens": remaining_tokens}:
                self.token_cap = self.spent_tokens + remaining_tokens
            case {"kind": "outline", "sections": lines} | {"kind": "plan", "summary": lines}:
                self.plan = lines
            case {"kind": "decision", "tasks": tasks}:
                self._finish_steps()
                for task in (task for task in tasks if task["agent"] != FINISH):
                    subject = PurePath(task["text"]).name if task["agent"] == EXTRACT else task["section"]
                    self._start_step(task["name"], task["agent"], subject)
            case {"kind": "working", "label": label, "agent": agent, "section": section}:
                self._start_step(label, agent, self.steps[label].section if label in self.steps else section)
            case {"kind": "worked", "label": label, "ok": is_ok} if label in self.steps:
                self.steps[label].state = "done" if is_ok else "failed"
            case {"kind": "evidence", "label": label, "passages": passages}:
                self.evidence[label] = [Passage.model_validate(passage) for passage in passages[:EVIDENCE_COUNT]]
            case {"kind": "calling" | "call", "label": label, "agent": agent, "model": model}:
                step = self.steps.get(label) or self._start_step(label, agent, "")
                step.model, step.seconds = model, step.seconds + event.get("seconds", 0)
                step.state = "running" if event.get("outcome", "unfinished") == "unfinished" else "done"
                step.draft = "" if event["kind"] == "calling" else step.draft
                self.spent_tokens += event.get("eval_tokens", 0)
            case {"kind": "token", "label": label, "text": text} if label in self.steps:
                self.steps[label].draft += text
            case {"kind": "claim", "text": text, "verdict": verdict}:
                self.verdicts[text] = verdict
            case {"kind": "review", "claims": claims}:
                self._finish_steps()
                self.verdicts = {claim["text"]: claim["verdict"] for claim in claims}

    def list_best_evidence(self) -> list[Passage]:
        """The first passage of each search, then the second, and so on. The preview counts only while it is alone."""
        searches = [found for label, found in self.evidence.items() if label != PREVIEW_LABEL] or self.evidence.values()
        ranked = [(rank, passage) for found in searches for rank, passage in enumerate(found)]
        return list(dict.fromkeys(passage for _, passage in sorted(ranked, key=lambda pair: pair[0])))[:EVIDENCE_COUNT]

    def split_drafts(self) -> list[tuple[str, list[tuple[str, Verdict | None]]]]:
        """Each draft's section title and its text in pieces. A piece with no verdict is unverified."""
        drafts, shown = [], set[str]()
        for step in [step for step in self.steps.values() if step.draft.strip()][-_DRAFT_COUNT:]:
            pieces, offset = [], 0
            for start, text in sorted((step.draft.find(text), text) for text in self.verdicts):
                if start >= offset:
                    pieces += [(step.draft[offset:start], None), (text, self.verdicts[text])]
                    offset = start + len(text)
                    shown.add(text)
            drafts.append((step.section, [*pieces, (step.draft[offset:], None)]))
        # A sentence that code wrote, or that a model gave under a schema, was never streamed.
        if others := [(f"{text} ", verdict) for text, verdict in self.verdicts.items() if text not in shown]:
            drafts.append(("", others[-_DRAFT_COUNT:]))
        return drafts

    def _start_step(self, label: str, agent: str, section: str) -> Step:
        self.steps[label] = Step(_ACTIVITIES.get(agent, f"Asking the {agent}"), section)
        return self.steps[label]

    def _finish_steps(self) -> None:
        for step in self.steps.values():
            step.state = "done" if step.state == "running" else step.state
