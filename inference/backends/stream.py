"""Reads one chat stream from any backend, within its timeouts."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass, replace

import httpx

from ..errors import ModelCallError
from .base import ChatBackend, ChatChunk, ChatRequest, StreamEnd

_SPARE_FRAMES = 16


@dataclass(frozen=True)
class StreamTimeouts:
    first_frame: float
    between_frames: float
    total: float
    max_frames: int


@dataclass(frozen=True)
class ChatResponse:
    content: str
    reasoning: str
    reasoning_frames: int
    end: StreamEnd


async def read_chat_stream(
    host: ChatBackend, request: ChatRequest, timeouts: StreamTimeouts, on_chunk: Callable[[ChatChunk], None]
) -> ChatResponse:
    """Raises `ModelCallError` for whatever goes wrong. The error is free only if no frame had arrived."""
    chunks: list[ChatChunk] = []
    end: StreamEnd | None = None
    clock = asyncio.get_running_loop().time
    start_time = first_frame_time = clock()
    deadline = start_time + timeouts.total
    try:
        async with (
            asyncio.timeout(min(timeouts.first_frame, timeouts.total)) as timeout,
            aclosing(host.stream_chat(request)) as stream,
        ):
            async for item in stream:
                timeout.reschedule(min(clock() + timeouts.between_frames, deadline))
                if isinstance(item, StreamEnd):
                    end = item
                elif not end:
                    first_frame_time = first_frame_time if chunks else clock()
                    chunks.append(item)
                    on_chunk(item)
                    if len(chunks) > timeouts.max_frames + _SPARE_FRAMES:
                        end = StreamEnd(is_truncated=True)
                        break
    except TimeoutError as error:
        if clock() >= deadline - 0.01:
            raise ModelCallError("timeout", f"{request.model} did not finish within {timeouts.total:.0f} s.") from error
        message = f"{host.product} at {host.url} went silent. If it is only slow, raise {host.section}.silence_timeout."
        raise ModelCallError("silent", message, is_retryable=True) from error
    except ModelCallError as error:
        error.is_free = not chunks
        raise
    except (httpx.RequestError, ConnectionError) as error:
        if not chunks:
            raise host.build_unreachable_error() from error
    except ValueError, TypeError:
        pass  # An empty or garbled stream, which has no end either.
    if not end:
        raise ModelCallError(
            "broken_stream", f"The reply from {request.model} broke off before its end.", is_retryable=True
        )
    if end.needs_timings:
        prompt_seconds, eval_seconds = first_frame_time - start_time, clock() - first_frame_time
        end = replace(end, prompt_seconds=round(prompt_seconds, 3), eval_seconds=round(eval_seconds, 3))
    return ChatResponse(
        content="".join(chunk.text for chunk in chunks),
        reasoning="".join(chunk.reasoning for chunk in chunks),
        reasoning_frames=sum(not chunk.text for chunk in chunks),
        end=end,
    )
