"""The one way to call a model: budgeted, fitted, recorded, retried, and replayed after a crash."""

import asyncio
import json
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from tenacity import AsyncRetrying, before_sleep_log, retry_if_exception, stop_after_attempt, wait_chain, wait_fixed

from ..state.events import Emit
from ..state.experts import Admission
from ..state.machine import ModelInfo
from ..state.run_config import RunConfig
from ..state.stop import StopCode
from ..store.ledger import Ledger
from .attempt import Attempt, AttemptResult, execute_attempt
from .backends.base import ChatBackend, ChatRequest
from .catalog import ModelCatalog, describe_location, locate_model, require_consent
from .errors import BudgetExceededError, InvalidResponseError, ModelCallError
from .lease import ModelLease
from .limiter import ConcurrencyLimiter
from .pool import hash_text
from .prompts import Prompt
from .reasoning import REASONING_TOKENS, strip_reasoning
from .residency import SWAP_EVENT, Swap
from .responses import extract_json

_logger = logging.getLogger(__name__)
_RETRY_DELAYS = (0.5, 1.5, 4.0)
_REASONING_TIMEOUT_FACTOR = 3
_PROBE_PROMPT, _PROBE_TOKENS = Prompt("You follow instructions exactly.", task="Reply with the single word OK."), 32
_MAX_CONCURRENT_CALLS = 64
_GREEDY_SAMPLING = {"seed": 1, "temperature": 0, "repeat_penalty": 1.0}
"""Ollama's default penalty steers a model away from the very names and figures that it should copy."""
_RETRY_SAMPLING = {"seed": 1, "temperature": 0.3, "repeat_penalty": 1.15}
"""For a second try, which often follows a reply that went round in circles."""
_REASONING_SAMPLING = {"temperature": 0.6}
"""Greedy decoding makes reasoning loop."""


@dataclass(frozen=True)
class ModelRequest:
    agent: str
    label: str
    """Names this call within its request. The same label and prompt get the same reply again, unpaid."""
    model: str
    prompt: Prompt
    max_tokens: int
    schema: dict[str, Any] | None = None
    parse: Callable[[Any], Any] | None = None
    """Takes the JSON value. Its ValueError goes back to the model."""
    retries: int = 1
    """For an unusable reply. Outside faults have their own."""
    reserved_tokens: int = 0
    """Tokens to leave in the budget for later calls."""
    context_keys: list[str] = field(default_factory=list)
    describes_schema: bool = False
    """`prompt` already shows the form of the reply."""
    is_retry: bool = False
    allows_truncation: bool = False
    """A reply that reaches the cap is still of use."""
    timeout: float | None = None
    limiter: ConcurrencyLimiter | None = None
    """An expert's, whose consultation holds the lease."""
    adds_reasoning_allowance: bool = True
    """False makes `max_tokens` and `timeout` final, even for a model that cannot stop reasoning."""


@dataclass(frozen=True)
class ModelResponse:
    text: str
    value: Any = None
    is_truncated: bool = False


class InferenceConnection(NamedTuple):
    catalog: ModelCatalog
    lease: ModelLease


class ModelGateway:
    def __init__(
        self, config: RunConfig, ledger: Ledger, connect: Callable[[], Awaitable[InferenceConnection]], emit: Emit
    ) -> None:
        self.connect = connect
        """Called only when a model is needed, so that approving a draft needs no server."""
        self._config, self._ledger, self._emit = config, ledger, emit
        self._limiter: ConcurrencyLimiter | None = None
        self._reasons_unasked: dict[str, bool] = {}
        """By model name, once known."""
        self._budget_lock, self._probe_lock = asyncio.Lock(), asyncio.Lock()
        self._deadline = time.monotonic() + (config.budgets.deadline or float("inf"))

    @property
    def remaining_seconds(self) -> float:
        return self._deadline - time.monotonic()

    async def generate(self, request: ModelRequest) -> ModelResponse:
        model = await self._resolve_model(request)
        if request.schema and not request.describes_schema and (model.supports_thinking or model.needs_consent):
            # These can ignore `format`, so they are also told.
            request = _append_instruction(
                request, f"Reply with JSON that matches this schema: {json.dumps(request.schema)}"
            )
        # Reasoning multiplies the wait, so it is as low as the model allows.
        think = model.lowest_reasoning
        for tries_left in range(request.retries, -1, -1):
            result, text = await self._generate_answer(request, model, think)
            try:
                return _parse_response(request, text, result)
            except ValueError as error:
                problem = " ".join(str(error).split())[:300]
            if result.is_truncated and result.is_budget_limited:
                raise await self.build_budget_error()
            if not tries_left:
                raise InvalidResponseError(problem)
            if result.is_truncated:
                request = replace(request, max_tokens=2 * request.max_tokens + (0 if text else REASONING_TOKENS))
            elif request.schema and think is False:
                think = True
            request = _append_instruction(
                replace(request, is_retry=True), f"Your last reply failed: {problem}. Try again, briefly."
            )
        raise AssertionError("unreachable")

    async def _resolve_model(self, request: ModelRequest) -> ModelInfo:
        pool = (await self.connect()).catalog.pool
        if not (model := await pool.find_model(request.model)):
            raise ModelCallError("model_missing", pool.primary_host.describe_missing_model(request.model))
        is_replaceable = request.agent == "reviewer" and not self._config.is_model_requested("reviewer")
        if is_replaceable and any(monitor.causes_swaps(model) for monitor in pool.residency.values()):
            model = await pool.find_model(self._config.models["writer"]) or model
        require_consent(model, self._config.allow_cloud)
        return model

    async def _generate_answer(
        self, request: ModelRequest, model: ModelInfo, think: bool | str | None
    ) -> tuple[AttemptResult, str]:
        """The result, and its text without reasoning. A model found to reason is asked again, with an allowance."""
        is_reasoning = bool(think) or await self._is_known_to_reason(model)
        result = await self._generate_fitted(request, model, think, is_reasoning)
        if not is_reasoning and await self._detect_reasoning(request, model, think, result):
            is_reasoning = True
            if result.is_truncated and request.adds_reasoning_allowance and not result.is_budget_limited:
                result = await self._generate_fitted(request, model, think, is_reasoning)
        is_inside_reasoning = is_reasoning and result.is_truncated and not result.is_answer_delimited
        return result, "" if is_inside_reasoning else strip_reasoning(result.content)

    async def _is_known_to_reason(self, model: ModelInfo) -> bool:
        if model.name not in self._reasons_unasked and (
            model.always_reasons or await asyncio.to_thread(self._ledger.has_forced_reasoning, model.name)
        ):
            self._reasons_unasked[model.name] = True
        return self._reasons_unasked.get(model.name, False)

    async def _detect_reasoning(
        self, request: ModelRequest, model: ModelInfo, think: bool | str | None, result: AttemptResult
    ) -> bool:
        """Whether `model`, which gave `result` without being asked to reason, reasons all the same."""
        is_json = bool(request.schema) and result.content.lstrip().startswith("{")
        is_ambiguous = result.is_truncated and not (result.is_answer_delimited or is_json)
        if result.has_reasoning:
            self._reasons_unasked[model.name] = True
        elif is_ambiguous and model.may_reason_unasked:
            async with self._probe_lock:
                if model.name not in self._reasons_unasked:
                    self._reasons_unasked[model.name] = await self._probe_reasoning(request, model, think)
        return self._reasons_unasked.get(model.name, False)

    async def _probe_reasoning(self, request: ModelRequest, model: ModelInfo, think: bool | str | None) -> bool:
        """Reasoning that is cut off before its closing tag looks like an answer. A one-word task tells them apart."""
        probe = ModelRequest(
            request.agent, "reasoning-probe", model.name, _PROBE_PROMPT, _PROBE_TOKENS, limiter=request.limiter
        )
        result = await self._generate_fitted(probe, model, think, is_reasoning=False)
        return result.has_reasoning or (result.is_truncated and not result.is_answer_delimited)

    async def _generate_fitted(
        self, request: ModelRequest, model: ModelInfo, think: bool | str | None, is_reasoning: bool
    ) -> AttemptResult:
        """Fits the prompt to the context length, and shortens it again whenever the server finds it too long."""
        catalog, _ = await self.connect()
        if is_reasoning and request.adds_reasoning_allowance:
            timeout = request.timeout and request.timeout * _REASONING_TIMEOUT_FACTOR
            request = replace(request, max_tokens=request.max_tokens + REASONING_TOKENS, timeout=timeout)
        context_length = catalog.get_context_length(model)
        max_tokens = min(request.max_tokens, context_length // 2)
        # An allowance common to most calls keeps their shared context cut at the same offset.
        prompt_budget = context_length - max(max_tokens, context_length // 8)
        sampling = _RETRY_SAMPLING if request.is_retry else _GREEDY_SAMPLING
        options = catalog.build_options(model) | sampling | (_REASONING_SAMPLING if is_reasoning else {})
        while True:
            messages, omitted_chars = request.prompt.fit_messages(prompt_budget)
            if omitted_chars:
                await self.record_warning(
                    f"About {omitted_chars:,} characters of the {request.agent}'s context were left out to fit "
                    f"{model.name}'s window of {context_length:,} tokens. "
                    f"{catalog.pool.primary_host.context_advice} to include them."
                )
            attempt = Attempt(
                replay_key=hash_text(json.dumps([request.label, model.name, messages, request.schema, think])),
                model=model,
                chat=ChatRequest(model.name, messages, options, max_tokens, request.schema, think),
                reserved_tokens=request.reserved_tokens,
                agent=request.agent,
                label=request.label,
                context_keys=request.context_keys,
                omitted_chars=omitted_chars,
                expects_reasoning=is_reasoning,
            )
            try:
                return await self._run_with_retries(request, attempt)
            except ModelCallError as error:
                if self.remaining_seconds <= 0:
                    raise await self.build_budget_error() from error
                if error.code != "too_long" or prompt_budget <= context_length // 8:
                    raise
                prompt_budget = int(min(prompt_budget, len(attempt.prompt_text) / 3) * 0.65)

    async def _run_with_retries(self, request: ModelRequest, attempt: Attempt) -> AttemptResult:
        def should_retry(error: BaseException) -> bool:
            is_transient = (
                isinstance(error, ModelCallError) and error.is_retryable and (error.is_free or not request.limiter)
            )
            return is_transient and self.remaining_seconds > 0

        retrying = AsyncRetrying(
            retry=retry_if_exception(should_retry),
            stop=stop_after_attempt(len(_RETRY_DELAYS) + 1),
            wait=wait_chain(*map(wait_fixed, _RETRY_DELAYS)),
            before_sleep=before_sleep_log(_logger, logging.INFO),
            reraise=True,
        )
        return await retrying(self._run_attempt, request, attempt)

    async def _run_attempt(self, request: ModelRequest, attempt: Attempt) -> AttemptResult:
        if replayed := await self._find_replay(request, attempt):
            return replayed
        catalog, lease = await self.connect()
        pool, model = catalog.pool, attempt.model
        limiter = request.limiter or await self._get_worker_limiter(catalog)
        try:
            async with asyncio.timeout(self._config.budgets.deadline and self.remaining_seconds + 1):
                hosts = await pool.list_candidate_hosts(model, limiter.admission)
                if not request.limiter:
                    hosts = await lease.use_model(model.weights, hosts)
                async with (
                    await self._select_budget_lock(attempt, limiter.admission),
                    limiter.acquire_slot(model.weights),
                    pool.acquire_slot(model, hash_text(attempt.prompt_text[:600]), hosts, limiter.admission) as host,
                ):
                    result = await self._call_host(request, attempt, catalog, host)
        except TimeoutError:
            result = None
        if not result:
            raise await self.build_budget_error()
        return result

    async def _find_replay(self, request: ModelRequest, attempt: Attempt) -> AttemptResult | None:
        """A truncated reply is not replayed if there may now be more room for it."""
        if not (stored := await asyncio.to_thread(self._ledger.get_cached_response, attempt.replay_key)):
            return None
        result = AttemptResult(**stored)
        is_usable = request.allows_truncation and not attempt.expects_reasoning
        has_more_room = 0 < result.max_tokens < attempt.chat.max_tokens and attempt.expects_reasoning
        return (
            None if result.is_truncated and (has_more_room or (result.is_budget_limited and not is_usable)) else result
        )

    async def _select_budget_lock(self, attempt: Attempt, admission: Admission) -> AbstractAsyncContextManager[Any]:
        """Reasoning calls run serially when their reservations, mostly returned unused, would starve each other."""
        if not attempt.expects_reasoning:
            return nullcontext()
        reserved_at_once = attempt.generation_count * attempt.chat.max_tokens * admission.concurrency
        remaining_tokens = await asyncio.to_thread(self._ledger.get_remaining_tokens)
        return self._budget_lock if reserved_at_once > remaining_tokens else nullcontext()

    async def _call_host(
        self, request: ModelRequest, attempt: Attempt, catalog: ModelCatalog, host: ChatBackend
    ) -> AttemptResult | None:
        settings, monitor, model = catalog.settings.model_server, catalog.pool.residency[host], attempt.model
        if (timeout := min(request.timeout or settings.call_timeout, self.remaining_seconds)) <= 0:
            return None
        await self.record_warning(describe_location(locate_model(model, [host])))
        attempt = replace(attempt, chat=replace(attempt.chat, keep_alive=monitor.get_keep_alive(model)))
        try:
            async with monitor.observe_call(model, self._record_swap):
                is_loaded = monitor.is_loaded(model)
                return await execute_attempt(attempt, host, is_loaded, timeout, settings, self._ledger, self._emit)
        except ModelCallError as failure:
            if failure.is_server_down or failure.code in ("broken_stream", "model_missing"):
                failure.is_retryable |= catalog.pool.mark_failed(host)
            raise

    async def _record_swap(self, swap: Swap) -> None:
        await asyncio.to_thread(self._ledger.record_event, SWAP_EVENT, swap._asdict())
        if swap.evicted_models:
            await self.record_warning(swap.text)

    async def _get_worker_limiter(self, catalog: ModelCatalog) -> ConcurrencyLimiter:
        if not self._limiter:
            models = [m for name in set(self._config.models.values()) if (m := await catalog.pool.find_model(name))]
            admitted = await catalog.admit_models(models * _MAX_CONCURRENT_CALLS, self._config.experts)
            # Models that do not fit together can still take turns, since the server swaps them.
            serial = admitted.fan_out < len(models)
            self._limiter = self._limiter or ConcurrencyLimiter(Admission(fan_out=1) if serial else admitted)
        return self._limiter

    async def build_budget_error(self) -> BudgetExceededError:
        if self.remaining_seconds <= 0:
            return BudgetExceededError(StopCode.DEADLINE, f"the deadline of {self._config.budgets.deadline:g} s passed")
        max_tokens, _ = await asyncio.to_thread(self._ledger.get_budget)
        return BudgetExceededError(StopCode.TOKEN_BUDGET, f"the token budget of {max_tokens:,} is spent")

    async def record_warning(self, text: str) -> None:
        if text and await asyncio.to_thread(self._ledger.record_event, "warning", {"text": text}):
            self._emit({"kind": "warning", "text": text})


def _append_instruction(request: ModelRequest, instruction: str) -> ModelRequest:
    return replace(request, prompt=replace(request.prompt, task=f"{request.prompt.task}\n\n{instruction}"))


def _parse_response(request: ModelRequest, text: str, result: AttemptResult) -> ModelResponse:
    if not text:
        is_spent_on_reasoning = result.is_truncated and (result.has_reasoning or result.content.strip())
        raise ValueError("reasoning used up the token cap" if is_spent_on_reasoning else "the reply was empty")
    if request.schema:
        value = extract_json(text)
        return ModelResponse(text, request.parse(value) if request.parse else value)
    if result.is_truncated and not request.allows_truncation:
        raise ValueError("the reply was too long and was cut off")
    return ModelResponse(text, is_truncated=result.is_truncated)
