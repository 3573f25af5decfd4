"""Reads the JSON of store format 1.

Checkpoints may lie in SQLite, in Aegra's PostgreSQL or in an application's own checkpointer, so they are converted
as they are loaded. Channel names and node ids are stored keys too; they cannot be converted here, and do not change.
"""

from pydantic import AliasChoices, AliasGenerator, ConfigDict

_FORMAT_1_KEYS = {
    "incomplete_reason": "gap",
    "is_edited": "edited",
    "is_full_document": "whole",
    "merged_task_names": "merged",
    "parallel_task_count": "share",
    "previous_request": "earlier",
    "previous_text": "prior",
    "requested_by_user": "by_person",
    "requested_models": "wanted",
    "review_issue": "objection",
    "table_caveat": "caveat",
    "table_question": "tallied",
    "unsupported_claims": "failing",
    "validation_issue": "doubt",
}

ACCEPT_FORMAT_1_KEYS = ConfigDict(
    alias_generator=AliasGenerator(
        validation_alias=lambda name: AliasChoices(name, _FORMAT_1_KEYS[name]) if name in _FORMAT_1_KEYS else name
    )
)

_FORMAT_1_STOP_PHRASES = {"no_draft": "no draft", "token_budget": "token budget"}


def infer_stop_codes(stop_reason: str | None) -> list[str]:
    """A format 1 result has only a message. These are the codes that the command acts on."""
    return [code for code, phrase in _FORMAT_1_STOP_PHRASES.items() if phrase in (stop_reason or "")]
