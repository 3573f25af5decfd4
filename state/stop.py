"""Why a run did not end `complete`. Code acts on the `StopCode`; the message is for people."""

from enum import StrEnum, auto
from typing import Annotated

from pydantic import BeforeValidator

from .base import FrozenModel


class StopCode(StrEnum):
    TOKEN_BUDGET = auto()
    DEADLINE = auto()
    TURN_LIMIT = auto()
    NO_EVIDENCE = auto()
    UNREAD_SOURCES = auto()
    WEB_SEARCH_FAILED = auto()
    TABLE_CAVEAT = auto()
    NO_DRAFT = auto()
    MISSING_SECTION = auto()
    UNVERIFIED_CLAIMS = auto()
    SOURCES_CONFLICT = auto()
    ANSWER_DOUBTED = auto()
    REVISION_FAILED = auto()
    REVIEW_OBJECTION = auto()
    REVIEW_FAILED = auto()
    EXPERT_FAILED = auto()
    SYNTHESIS_FAILED = auto()
    REJECTED = auto()
    OUTSIDE_FAULT = auto()
    UNSPECIFIED = auto()
    """Stored by format 1, which had only messages."""


class StopReason(FrozenModel):
    code: StopCode
    message: str


def _upgrade_message(value: object) -> object:
    if isinstance(value, str):
        return {"code": StopCode.UNSPECIFIED, "message": value} if value else None
    return value


OptionalStopReason = Annotated[StopReason | None, BeforeValidator(_upgrade_message)]


def join_messages(reasons: list[StopReason]) -> str | None:
    return "; ".join(dict.fromkeys(reason.message for reason in reasons)) or None


def list_codes(reasons: list[StopReason]) -> list[StopCode]:
    return list(dict.fromkeys(reason.code for reason in reasons))
