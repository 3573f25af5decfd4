"""The residency lease: a consultation has a host to itself, then unloads only what it alone loaded."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from itertools import count

from ..state.errors import OutsideFault
from ..state.machine import LoadedModel
from ..state.settings import ModelServerSettings
from ..store.database import Database, Lock
from .backends.base import ChatBackend
from .errors import ModelCallError
from .pool import HostPool, hash_text, wait_in_queue

_CLEAN_UP_SECONDS = 15
_WAIT_DESCRIPTION = "a consultation to end"


class HostLease:
    """Rows in the `holds` table say who wants which weights. One counts while its lock is held."""

    def __init__(self, database: Database, host: ChatBackend, settings: ModelServerSettings) -> None:
        self._db, self._host, self._settings = database, host, settings
        self._key = hash_text(host.identity)
        self._uses: dict[str, tuple[str, Lock]] = {}
        self._lease: Lock | None = None
        self._registration_lock = asyncio.Lock()

    def is_free(self) -> bool:
        if lock := self._try_lock():
            lock.release()
        return bool(lock)

    async def protect_model(self, weights: str) -> None:
        async with self._registration_lock:
            if weights not in self._uses:
                await asyncio.to_thread(self._register_use, weights)

    async def acquire(self) -> None:
        self._lease = self._lease or await wait_in_queue(self._try_lock, self._settings, _WAIT_DESCRIPTION)

    async def record_pending_loads(self, weights: Iterable[str], loaded_models: list[LoadedModel]) -> None:
        """Written before anything loads, so that the consultation after a crash cleans up in this one's place."""
        await asyncio.to_thread(
            self._record_expert_loads, set(weights) - {loaded_model.weights for loaded_model in loaded_models}
        )

    async def release(self) -> list[str]:
        """Returns warnings."""
        if not (lease := self._lease):
            return []
        try:
            async with asyncio.timeout(_CLEAN_UP_SECONDS):
                unused_weights = await asyncio.to_thread(self._find_unused_weights)
                for name in await self._list_loaded_names(unused_weights):
                    await self._host.unload_model(name)
                # Ollama answers before the model has left.
                while await self._list_loaded_names(unused_weights):
                    await asyncio.sleep(0.1)
                await asyncio.to_thread(self._delete_holds, "experts")
        except ModelCallError, TimeoutError:
            return [
                f"A model loaded for the experts could not be unloaded from {self._host.product} at {self._host.url}."
            ]
        finally:
            self._lease = None
            await asyncio.to_thread(lease.release)
        return []

    async def close(self) -> None:
        await self.release()
        for name, held_lock in self._uses.values():
            # A row without its lock counts for nothing, so a full disk here must not cost the user the result.
            with suppress(OutsideFault):
                await asyncio.to_thread(self._delete_holds, name)
            await asyncio.to_thread(held_lock.release)
        self._uses = {}

    def _try_lock(self) -> Lock | None:
        return self._db.try_lock(f"lease-{self._key}")

    async def _list_loaded_names(self, weights: set[str]) -> list[str]:
        loaded_models = await self._host.list_loaded_models() if weights else []
        return [loaded_model.name for loaded_model in loaded_models if loaded_model.weights in weights]

    def _register_use(self, weights: str) -> None:
        names = (f"use-{self._key}-{n}" for n in count())
        name, held_lock = next((name, lock) for name in names if (lock := self._db.try_lock(name)))
        self._delete_holds(name)
        self._uses[weights] = name, held_lock
        with self._db.begin_transaction() as execute:
            # Ordinary use ends the experts' claim on these weights, even once that user has gone.
            execute("DELETE FROM holds WHERE host = ? AND weights = ? AND holder = 'experts'", [self._key, weights])
            execute("INSERT INTO holds VALUES (?, ?, ?)", [self._key, weights, name])

    def _record_expert_loads(self, loading: set[str]) -> None:
        with self._db.begin_transaction() as execute:
            for weights in loading:
                execute("INSERT INTO holds VALUES (?, ?, 'experts')", [self._key, weights])

    def _find_unused_weights(self) -> set[str]:
        with self._db.begin_transaction(write=False) as execute:
            rows = execute("SELECT weights, holder FROM holds WHERE host = ?", [self._key])
        unused_weights = {weights for weights, holder in rows if holder == "experts"}
        for weights, holder in rows:
            if holder == "experts":
                continue
            if abandoned := self._db.try_lock(holder):
                self._delete_holds(holder)
                abandoned.release()
            else:
                unused_weights.discard(weights)
        return unused_weights

    def _delete_holds(self, holder: str) -> None:
        with self._db.begin_transaction() as execute:
            execute("DELETE FROM holds WHERE host = ? AND holder = ?", [self._key, holder])


class ModelLease:
    """The leases of a pool. Among several hosts only local ones have one, since only their memory is planned."""

    def __init__(self, database: Database, pool: HostPool, settings: ModelServerSettings) -> None:
        self._pool, self._settings = pool, settings
        # A fixed order of acquisition keeps two consultations from deadlocking.
        hosts = sorted((h for h in pool.hosts if h.is_local or len(pool.hosts) == 1), key=lambda h: h.identity)
        self._leases = {host: HostLease(database, host, settings) for host in hosts}

    async def use_model(self, weights: str, hosts: list[ChatBackend]) -> list[ChatBackend]:
        """Protects `weights` for ordinary work, and returns those of `hosts` that no consultation holds, once any."""

        def list_free_hosts() -> list[ChatBackend] | None:
            return [host for host in hosts if host not in self._leases or self._leases[host].is_free()] or None

        await self.protect_model(weights)
        return await wait_in_queue(list_free_hosts, self._settings, _WAIT_DESCRIPTION)

    async def protect_model(self, weights: str) -> None:
        for lease in self._leases.values():
            await lease.protect_model(weights)

    async def acquire(self) -> None:
        for lease in self._leases.values():
            await lease.acquire()

    async def record_pending_loads(self, names: Iterable[str], kept_name: str) -> None:
        """Marks the models in `names` for unloading, except those that share their weights with `kept_name`."""
        kept_models = await self._pool.find_hosts_with_model(kept_name)
        for name in names:
            for host, model in (await self._pool.find_hosts_with_model(name)).items():
                is_kept = host in kept_models and kept_models[host].weights == model.weights
                if host in self._leases and not (is_kept or model.needs_consent):
                    await self._leases[host].record_pending_loads(
                        [model.weights], self._pool.residency[host].loaded_models
                    )

    async def release(self) -> list[str]:
        """Returns warnings."""
        return [warning for lease in self._leases.values() for warning in await lease.release()]

    async def close(self) -> None:
        for lease in self._leases.values():
            await lease.close()
