"""The model servers, and their slots. Slots are locks, so every process on a home shares them."""

import asyncio
import hashlib
import random
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from ..state.errors import Refused
from ..state.experts import Admission
from ..state.machine import ModelInfo
from ..state.settings import ModelServerSettings
from ..store.database import Database, Lock
from .backends.base import ChatBackend
from .errors import ModelCallError
from .residency import ResidencyMonitor

_COOLDOWN_SECONDS = 20


def hash_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


async def poll_until[T](
    attempt: Callable[[], T | None], timeout: float, description: str, advice: str = "Try again."
) -> T:
    deadline, delay = time.monotonic() + timeout, 0.005
    while (result := await asyncio.to_thread(attempt)) is None:
        if time.monotonic() > deadline:
            raise ModelCallError(
                "timeout",
                f"Waited {timeout:.0f} s for {description}. {advice}",
            )
        delay = min(delay * 1.5, 0.25)
        await asyncio.sleep(delay * random.uniform(0.5, 1.5))
    return result


async def wait_in_queue[T](attempt: Callable[[], T | None], settings: ModelServerSettings, description: str) -> T:
    advice = f"Try again, or raise {settings.section}.queue_timeout."
    return await poll_until(attempt, settings.queue_timeout, description, advice)


class HostPool:
    def __init__(self, hosts: list[ChatBackend], database: Database, settings: ModelServerSettings) -> None:
        self.hosts, self._database, self._settings = hosts, database, settings
        self.residency = {host: ResidencyMonitor(host) for host in hosts}
        self._failure_times: dict[ChatBackend, float] = {}
        self._cached_prefixes: dict[tuple[ChatBackend, str], str] = {}
        """The prefix last sent, by host and weights."""

    @property
    def primary_host(self) -> ChatBackend:
        return self._filter_healthy(self.hosts)[0]

    async def close(self) -> None:
        for host in self.hosts:
            await self.residency[host].release_models()
            await host.close()

    async def refresh(self) -> None:
        """Reads every host's inventory again. Raises only if none answers."""

        async def read_inventory(host: ChatBackend) -> None:
            await host.list_installed(refresh=True)
            await self.residency[host].refresh()

        outcomes = await asyncio.gather(*map(read_inventory, self.hosts), return_exceptions=True)
        for host, outcome in zip(self.hosts, outcomes, strict=True):
            if isinstance(outcome, BaseException):
                if not isinstance(outcome, ModelCallError):
                    raise outcome
                self.mark_failed(host)
        if None not in outcomes and outcomes[0]:
            raise outcomes[0]

    async def list_model_names(self) -> list[str]:
        return sorted({name for host in self._filter_healthy(self.hosts) for name in await host.list_installed()})

    async def find_model(self, name: str) -> ModelInfo | None:
        return next(iter((await self.find_hosts_with_model(name)).values()), None)

    async def require_model(self, name: str) -> ModelInfo:
        if not (model := await self.find_model(name)):
            installed = ", ".join(await self.list_model_names()) or "none"
            raise Refused(f"The model {self.primary_host.describe_missing_model(name)}   (installed: {installed})")
        if not model.supports_chat:
            raise Refused(f"{name} is not a chat model. Choose another with --model.")
        return model

    def mark_failed(self, host: ChatBackend) -> bool:
        """Whether another host is left to try."""
        self._failure_times[host] = time.monotonic()
        return host not in self._filter_healthy(self.hosts)

    async def list_candidate_hosts(self, model: ModelInfo, admission: Admission) -> list[ChatBackend]:
        """The hosts that have `model`: of those, the ones that `admission` planned it on, if any."""
        # A name may be local on one host and forwarded on another; consent was judged on `model`.
        models = await self.find_hosts_with_model(model.name)
        hosts = [host for host, other in models.items() if other.needs_consent == model.needs_consent]
        planned = [host for host in hosts if (plan := admission.hosts.get(host.url)) and model.name in plan.models]
        return planned or hosts or self.hosts[:1]

    @asynccontextmanager
    async def acquire_slot(
        self, model: ModelInfo, prefix: str, hosts: list[ChatBackend], admission: Admission
    ) -> AsyncIterator[ChatBackend]:
        """A slot on one of `hosts`, by preference one that has `prefix` cached or `model` loaded."""

        def rank_host(host: ChatBackend) -> tuple[bool, bool]:
            return self._cached_prefixes.get((host, model.weights)) != prefix, not self.residency[host].is_loaded(model)

        def try_acquire() -> tuple[ChatBackend, Lock] | None:
            for host in sorted(self._filter_healthy(hosts), key=rank_host):
                plan = admission.hosts.get(host.url)
                for number in range(plan.concurrency if plan else 1):
                    if lock := self._database.try_lock(f"seat-{hash_text(host.identity)}-{number}"):
                        return host, lock
            return None

        host, lock = await wait_in_queue(try_acquire, self._settings, "other runs to finish with the model server")
        try:
            yield host
            self._cached_prefixes[host, model.weights] = prefix
        finally:
            await asyncio.to_thread(lock.release)

    async def find_hosts_with_model(self, name: str) -> dict[ChatBackend, ModelInfo]:
        models = {}
        for host in self._filter_healthy(self.hosts):
            try:
                if model := await host.describe_model(name):
                    models[host] = model
            except ModelCallError:
                if not self.mark_failed(host):
                    raise
        return models

    def _filter_healthy(self, hosts: list[ChatBackend]) -> list[ChatBackend]:
        cutoff_time = time.monotonic() - _COOLDOWN_SECONDS
        return [host for host in hosts if self._failure_times.get(host, cutoff_time) <= cutoff_time] or hosts
