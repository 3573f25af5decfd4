"""Holds one run's calls to what the planner admitted."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from ..state.experts import Admission


class ConcurrencyLimiter:
    def __init__(self, admission: Admission) -> None:
        self.admission = admission
        self._active = Counter[str]()
        self._waiting: list[tuple[str, object]] = []
        self._last = ""
        self._changed = asyncio.Condition()

    @asynccontextmanager
    async def acquire_slot(self, weights: str) -> AsyncIterator[None]:
        ticket = weights, object()
        async with self._changed:
            self._waiting.append(ticket)
            try:
                await self._changed.wait_for(lambda: self._select_next() is ticket)
            finally:
                self._waiting.remove(ticket)
                self._changed.notify_all()
            self._active[weights] += 1
            self._last = weights
        try:
            yield
        finally:
            self._active -= Counter([weights])
            async with self._changed:
                self._changed.notify_all()

    def _select_next(self) -> tuple[str, object] | None:
        """First come, except that calls for the model just used go first, so each model is loaded once."""
        return min(
            (t for t in self._waiting if self._has_capacity(t[0])), key=lambda t: t[0] != self._last, default=None
        )

    def _has_capacity(self, weights: str) -> bool:
        limits = self.admission
        return (
            self._active.total() < limits.concurrency
            and self._active[weights] < limits.shared_concurrency
            and len({*self._active, weights}) <= limits.distinct_concurrency
        )
