"""The async functions in their blocking form, and a run as a stream of events."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import wraps
from typing import Any

from ..state.events import Event
from .extracting import aextract
from .resuming import aresume
from .running import aconsult, arun


def make_blocking[**P, T](function: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    @wraps(function)
    def call_blocking(*args: P.args, **kwargs: P.kwargs) -> T:
        if not _in_event_loop():
            return asyncio.run(function(*args, **kwargs))
        # A notebook's loop is busy with this very call, so the work gets a loop of its own.
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(asyncio.run, function(*args, **kwargs)).result()

    return call_blocking


def _in_event_loop() -> bool:
    try:
        return bool(asyncio.get_running_loop())
    except RuntimeError:
        return False


run, resume, consult = make_blocking(arun), make_blocking(aresume), make_blocking(aconsult)
extract = make_blocking(aextract)


async def stream(request: str, sources: Any = (), **options: Any) -> AsyncIterator[Event]:
    """The events of `arun`, ending with {"kind": "result", "result": RunResult}."""
    loop, queue = asyncio.get_running_loop(), asyncio.Queue[Event | None]()

    def put_event(event: Event | None) -> None:
        loop.call_soon_threadsafe(queue.put_nowait, event)

    task = asyncio.ensure_future(arun(request, sources, on_event=put_event, **options))
    task.add_done_callback(lambda _: put_event(None))
    try:
        while event := await queue.get():
            yield event
        yield {"kind": "result", "result": task.result()}
    finally:
        task.cancel()
        await asyncio.wait([task])
