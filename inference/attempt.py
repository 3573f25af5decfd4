"""Pays for one attempt: reserved in the ledger before it is sent, and settled with its real cost."""

import asyncio
import json
import logging
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, replace

from ..state.events import CallFields, CallOutcome, Emit
from ..state.machine import ModelInfo
from ..state.settings import ModelServerSettings
from ..state.text import sanitize_text
from ..store.ledger import Ledger
from .backends.base import ChatBackend, ChatChunk, ChatRequest
from .backends.stream import ChatResponse, StreamTimeouts, read_chat_stream
from .errors import ModelCallError
from .prompts import estimate_tokens
from .reasoning import AnswerStream, has_reasoning_tag, split_reasoning

_logger = logging.getLogger(__name__)
_MIN_PROMPT_TOKENS_PER_SECOND, _MIN_LOAD_BYTES_PER_SECOND = 10, 50e6
_MIN_USEFUL_TOKENS, _TAG_TOKENS = 16, 8


@dataclass(frozen=True)
class Attempt:
    replay_key: str
    model: ModelInfo
    chat: ChatRequest
    reserved_tokens: int
    agent: str
    label: str
    context_keys: list[str]
    omitted_chars: int
    expects_reasoning: bool = False

    @property
    def generation_count(self) -> int:
        return 2 if self.model.generates_twice and self.chat.reasoning and self.chat.schema else 1

    @property
    def prompt_text(self) -> str:
        return "".join(text for _, text in self.chat.messages)


@dataclass(frozen=True)
class AttemptResult:
    """Stored in the ledger. Older stores lack the fields that have defaults."""

    content: str
    is_truncated: bool
    is_budget_limited: bool
    has_reasoning: bool = False
    is_answer_delimited: bool = False
    """A tag or the server marked where any reasoning ends, so `content` is certainly not reasoning."""
    max_tokens: int = 0
    """The cap that was asked for."""


async def execute_attempt(
    attempt: Attempt,
    host: ChatBackend,
    is_loaded: bool,
    timeout: float,
    settings: ModelServerSettings,
    ledger: Ledger,
    emit: Emit,
) -> AttemptResult | None:
    """Returns None when the budget in `ledger` cannot pay for `attempt`."""
    chat = attempt.chat
    passes, answer_stream = attempt.generation_count, AnswerStream(attempt.expects_reasoning)
    fields = CallFields(
        agent=attempt.agent,
        label=attempt.label,
        model=attempt.model.name,
        host=host.url,
        context_keys=attempt.context_keys,
        num_ctx=chat.options["num_ctx"],
        prompt_chars=len(attempt.prompt_text),
        omitted_chars=attempt.omitted_chars,
    )
    min_tokens = passes * min(chat.max_tokens, _MIN_USEFUL_TOKENS)
    reservation = await asyncio.to_thread(
        ledger.reserve_tokens,
        attempt.replay_key,
        {**fields},
        passes * chat.max_tokens,
        min_tokens,
        attempt.reserved_tokens,
    )
    if not reservation:
        return None
    max_tokens, start_time = reservation.tokens // passes, time.monotonic()
    startup_seconds = estimate_tokens(attempt.prompt_text) / _MIN_PROMPT_TOKENS_PER_SECOND
    startup_seconds += 0 if is_loaded else attempt.model.size / _MIN_LOAD_BYTES_PER_SECOND
    silence = settings.silence_timeout
    timeouts = StreamTimeouts(silence * (1 + startup_seconds / 30), silence, timeout, reservation.tokens)

    def build_outcome(code: str, is_estimated: bool) -> CallOutcome:
        return {"outcome": code, "seconds": round(time.monotonic() - start_time, 3), "estimated": is_estimated}

    async def settle_attempt(charged: int, outcome: CallOutcome, result: AttemptResult | None = None) -> None:
        await asyncio.to_thread(ledger.settle_reservation, reservation, charged, {**outcome}, result and asdict(result))
        _logger.debug("call %s to %s at %s: %s, charged=%d", attempt.label, chat.model, host.url, outcome, charged)
        emit({"kind": "call", **fields, **outcome, "eval_tokens": charged})

    def emit_token(chunk: ChatChunk) -> None:
        if not chat.schema and (text := answer_stream.filter_chunk(chunk.text, chunk.reasoning)):
            emit({"kind": "token", "label": attempt.label, "text": sanitize_text(text)})

    emit({"kind": "calling", **fields})
    try:
        response = await read_chat_stream(host, replace(chat, max_tokens=max_tokens), timeouts, emit_token)
    except ModelCallError as error:
        await settle_attempt(0 if error.is_free else reservation.tokens, build_outcome(error.code, not error.is_free))
        raise
    end, (reasoning, answer) = response.end, _split_response(response, chat)
    result = AttemptResult(
        sanitize_text(answer),
        end.is_truncated,
        is_budget_limited=max_tokens < chat.max_tokens,
        has_reasoning=bool(reasoning),
        is_answer_delimited=bool(response.reasoning) or has_reasoning_tag(response.content),
        max_tokens=chat.max_tokens,
    )
    is_usage_valid = 0 < end.eval_tokens <= max_tokens
    outcome: CallOutcome = {
        **build_outcome("cut_off" if end.is_truncated else "ok", not is_usage_valid or passes > 1),
        "prompt_tokens": end.prompt_tokens,
        "reply_chars": len(answer),
        "reasoning_chars": len(reasoning),
        "is_reasoning_forced": bool(reasoning) and not chat.reasoning,
        "load_seconds": end.load_seconds,
        "prompt_seconds": end.prompt_seconds,
        "eval_seconds": end.eval_seconds,
    }
    # The server does not report a first generation, which sends one frame for each token but its tags.
    unreported_tokens = min(response.reasoning_frames + _TAG_TOKENS, max_tokens) if passes > 1 and answer else 0
    await settle_attempt(end.eval_tokens + unreported_tokens if is_usage_valid else reservation.tokens, outcome, result)
    return result


def _split_response(response: ChatResponse, chat: ChatRequest) -> tuple[str, str]:
    """The reasoning and the answer."""
    inline_reasoning, answer = split_reasoning(response.content)
    if chat.schema and not answer.strip():
        # LM Studio can deliver the whole of a constrained reply in the reasoning field.
        with suppress(ValueError, RecursionError):
            json.loads(response.reasoning)
            return "", response.reasoning
    return response.reasoning.strip() + inline_reasoning, answer
