"""Asks the user for a decision, in the interrupt format that agent-chat-ui shows."""

from collections.abc import Callable
from typing import Any

from langgraph.types import interrupt

from ..state import limits
from ..state.text import sanitize_text
from ..state.workflow import UserDecision

_HELP = "Approve or reject it, or edit `text`. To have it revised, leave `text` and fill in `feedback`."


def request_user_decision(
    action: str, text: str, findings: str, clean_text: Callable[[str], str] = str
) -> tuple[UserDecision, str]:
    """Pauses the graph. Returns the decision, and the feedback or edited text that came with it.

    A reply is invalid if `clean_text` leaves nothing of it."""
    # An invalid reply is met by asking again. Raising would store it, and fail every later reply.
    prefix = ""
    while True:
        request = {"name": action, "args": {"text": text, "feedback": ""}, "description": f"{prefix}{findings} {_HELP}"}
        review_config = {"action_name": action, "allowed_decisions": ["approve", "edit", "reject"]}
        if decision := _parse_reply(
            interrupt({"action_requests": [request], "review_configs": [review_config]}), clean_text
        ):
            return decision
        prefix = "That answer was not understood. "


def _parse_reply(reply: Any, clean_text: Callable[[str], str]) -> tuple[UserDecision, str] | None:
    match reply:
        case {"decisions": [{"type": "approve" | "reject" as decision}]}:
            return decision, ""
        case {"decisions": [{"type": "revise", "message": str(text)}]}:
            decision = "revise"
        case {"decisions": [{"type": "edit", "edited_action": {"args": {"feedback": str(text)}}}]} if text.strip():
            decision = "revise"
        case {"decisions": [{"type": "edit", "edited_action": {"args": {"text": str(text)}}}]}:
            decision = "edit"
        case _:
            return None
    text = sanitize_text(text).strip()
    return (decision, text) if clean_text(text) and len(text.encode()) <= limits.TEXT_BYTES else None
