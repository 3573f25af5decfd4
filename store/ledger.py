"""Every attempt at a model call, written before it is sent. It holds the budget, replays replies, and is the trace."""

import hashlib
import json
import time
import uuid
from typing import NamedTuple

from ..state.base import JsonObject
from ..state.results import Usage
from .database import Database

_ROUND = "thread_id = ? AND round = ?"
_MAX_PROMPT_TO_EVAL_RATIO = 25


class Reservation(NamedTuple):
    id: str
    tokens: int


class Ledger:
    def __init__(self, database: Database, thread_id: str, run_number: int) -> None:
        self._db, self._run_key = database, [thread_id, run_number]

    def get_budget(self) -> tuple[int, int]:
        """The cap, and what is spent or reserved."""
        with self._db.begin_transaction(write=False) as execute:
            cap, spent = execute(f"SELECT cap, spent FROM requests WHERE {_ROUND}", self._run_key)[0]
        return cap, spent

    def get_remaining_tokens(self) -> int:
        cap, spent = self.get_budget()
        return max(cap - spent, 0)

    def set_cap(self, cap: int) -> None:
        with self._db.begin_transaction() as execute:
            execute(f"UPDATE requests SET cap = ? WHERE {_ROUND}", [cap, *self._run_key])

    def reserve_tokens(
        self, key: str, event: JsonObject, max_tokens: int, min_tokens: int, reserved_tokens: int = 0
    ) -> Reservation | None:
        """As much as can be had between `min_tokens` and `max_tokens`, leaving `reserved_tokens`, or two thirds of a small cap.

        It counts as spent until settled."""
        with self._db.begin_transaction() as execute:
            # The empty update locks the row, whatever the database.
            ((cap, spent),) = execute(
                f"UPDATE requests SET spent = spent WHERE {_ROUND} RETURNING cap, spent", self._run_key
            )
            granted = Reservation(uuid.uuid4().hex, min(max_tokens, cap - spent - min(reserved_tokens, cap * 2 // 3)))
            if granted.tokens < max(min_tokens, 1):
                return None
            execute(f"UPDATE requests SET spent = spent + ? WHERE {_ROUND}", [granted.tokens, *self._run_key])
            event = {**event, "reserved": granted.tokens, "outcome": "unfinished", "estimated": True}
            row = [granted.id, *self._run_key, key, time.time(), event["model"], granted.tokens, json.dumps(event)]
            execute("INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, 0, NULL, ?)", row)
        return granted

    def settle_reservation(
        self, reservation: Reservation, charged: int, event: JsonObject, response: JsonObject | None = None
    ) -> None:
        """The first settlement stands; whatever arrives later is dropped."""
        with self._db.begin_transaction() as execute:
            for (stored_event,) in execute("SELECT event FROM calls WHERE id = ? AND settled = 0", [reservation.id]):
                row = [
                    charged,
                    response and json.dumps(response),
                    json.dumps(json.loads(stored_event) | event),
                    reservation.id,
                ]
                execute("UPDATE calls SET settled = 1, charged = ?, reply = ?, event = ? WHERE id = ?", row)
                execute(
                    f"UPDATE requests SET spent = spent + ? WHERE {_ROUND}",
                    [charged - reservation.tokens, *self._run_key],
                )

    def get_cached_response(self, key: str) -> JsonObject | None:
        query = f"SELECT reply FROM calls WHERE {_ROUND} AND key = ? AND reply IS NOT NULL ORDER BY at DESC"
        with self._db.begin_transaction(write=False) as execute:
            return next((json.loads(response) for (response,) in execute(query, [*self._run_key, key])), None)

    def has_forced_reasoning(self, model: str) -> bool:
        """Whether `model` reasoned without being asked to in a recent call of any thread."""
        return any(call.get("is_reasoning_forced") for call in _list_recent_calls(self._db, model))

    def record_event(self, kind: str, data: JsonObject, key: str | None = None) -> bool:
        """Once per key, which is the data itself unless given, so a step that runs again adds nothing."""
        text = json.dumps(data)
        row = [
            *self._run_key,
            f"{kind}:{key or hashlib.sha256(text.encode()).hexdigest()[:24]}",
            time.time(),
            kind,
            text,
        ]
        with self._db.begin_transaction() as execute:
            return bool(execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING 1", row))

    def list_events(self, kind: str) -> list[JsonObject]:
        with self._db.begin_transaction(write=False) as execute:
            rows = execute(f"SELECT data FROM events WHERE {_ROUND} AND kind = ? ORDER BY at", [*self._run_key, kind])
        return [json.loads(data) for (data,) in rows]

    def list_warnings(self) -> list[str]:
        return [event["text"] for event in self.list_events("warning")]

    def list_calls(self) -> list[JsonObject]:
        with self._db.begin_transaction(write=False) as execute:
            rows = execute(f"SELECT at, charged, event FROM calls WHERE {_ROUND} ORDER BY at", self._run_key)
        return [{"kind": "call", "at": at, **json.loads(event), "eval_tokens": charged} for at, charged, event in rows]

    def get_usage(self) -> Usage:
        calls = self.list_calls()
        return Usage(
            calls=len(calls),
            prompt_tokens=sum(call.get("prompt_tokens", 0) for call in calls),
            eval_tokens=sum(call["eval_tokens"] for call in calls),
            estimated=any(call["estimated"] for call in calls),
        )

    def get_trace(self) -> list[JsonObject]:
        with self._db.begin_transaction(write=False) as execute:
            rows = execute(f"SELECT kind, at, data FROM events WHERE {_ROUND}", self._run_key)
        events = [*self.list_calls(), *({"kind": kind, "at": at, **json.loads(data)} for kind, at, data in rows)]
        return [{"round": self._run_key[1], **event} for event in sorted(events, key=lambda event: event["at"])]


def estimate_prompt_speed(database: Database, model: str) -> float | None:
    """Prompt tokens a second in recent calls.

    A cached prefix inflates the figure, so a low one is taken, and bounded by a multiple of the generation speed."""
    events = _list_recent_calls(database, model)
    speeds = sorted(
        e["prompt_tokens"] / e["prompt_seconds"] for e in events if e.get("prompt_seconds") and e["prompt_tokens"] > 100
    )
    if not speeds:
        return None
    timed = [event for event in events if event.get("eval_seconds")]
    eval_speed = max((event["eval_tokens"] / event["eval_seconds"] for event in timed), default=float("inf"))
    return min(speeds[len(speeds) // 5], _MAX_PROMPT_TO_EVAL_RATIO * eval_speed)


def list_recent_events(database: Database, kind: str, max_age_seconds: float) -> list[JsonObject]:
    """The events of `kind` in all threads."""
    with database.begin_transaction(write=False) as execute:
        rows = execute("SELECT data FROM events WHERE kind = ? AND at > ?", [kind, time.time() - max_age_seconds])
    return [json.loads(data) for (data,) in rows]


def _list_recent_calls(database: Database, model: str) -> list[JsonObject]:
    with database.begin_transaction(write=False) as execute:
        rows = execute("SELECT charged, event FROM calls WHERE model = ? ORDER BY at DESC LIMIT 12", [model])
    return [{**json.loads(event), "eval_tokens": charged} for charged, event in rows]
