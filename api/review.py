"""What a person needs to decide on a paused request: its outline, or the draft before the current one."""

from ..agents.request_rules import analyze_feedback
from ..nlp.tokens import mentions_any_topic
from ..state.analysis import RequestAnalysis
from ..state.errors import Refused
from ..state.results import RunResult
from .history import RunRecord, show


def get_paused_outline(run: RunRecord) -> list[str]:
    """The section titles if `run` is paused at its outline, otherwise an empty list."""
    if run.result.status != "awaiting_approval" or not isinstance(run.result, RunResult) or run.result.claims:
        return []
    return next((event["sections"] for event in reversed(run.events) if event["kind"] == "outline"), [])


def revise_outline(titles: list[str], feedback: str) -> list[str]:
    """`titles` with the sections that `feedback` adds and without those that it removes."""
    change = analyze_feedback(feedback, RequestAnalysis())
    kept = [title for title in titles if not mentions_any_topic(title, change.remove_topics)]
    revised = list(dict.fromkeys(kept + change.add_topics))
    if not revised or revised == titles:
        problem = "changes no section" if revised else "removes every section"
        raise Refused(
            f"This feedback {problem}. Write, for example, “add staffing, remove risks”, or edit the outline."
        )
    return revised


def get_previous_draft(run: RunRecord) -> list[str]:
    """The sentences that a person last saw before the current draft of `run`; empty for a first draft."""
    latest = previous = []
    for event in run.events:
        if event["kind"] == "review":
            latest = [claim["text"] for claim in event["claims"]]
        elif event["kind"] == "approval":
            previous = latest
    intents = [event["analysis"]["intent"] for event in run.events if event["kind"] == "analysis"]
    if previous or run.number == 1 or intents[:1] != ["revise"]:
        return previous
    earlier = show(run.result.thread_id or "", run.number - 1)
    return [claim.text for claim in earlier.claims] if isinstance(earlier, RunResult) else []
