"""Creates runs and gives a graph its services: for the command, a server, or a user's own application."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import NamedTuple

from langsmith import tracing_context

from ..agents.context import RunContext
from ..config.paths import get_data_directory
from ..config.profiles import load_profiles
from ..config.settings import apply_flags
from ..inference.backends.factory import create_backends
from ..inference.catalog import ModelCatalog
from ..inference.gateway import InferenceConnection, ModelGateway
from ..inference.lease import ModelLease
from ..inference.pool import HostPool
from ..ingestion.ocr import OcrEngine
from ..nlp.neural.registry import ModelRegistry
from ..retrieval.sources import SourceRetriever
from ..state.base import JsonObject
from ..state.errors import OutsideFault, Refused
from ..state.events import Emit
from ..state.machine import Machine
from ..state.run_config import RunConfig, RunRequest
from ..state.settings import Settings
from ..store.database import Database, SqliteDatabase, build_storage_error
from ..store.ledger import Ledger
from ..store.threads import ThreadRepository
from ..verification.validator import EvidenceAnswerValidator
from ..verification.verifier import ClaimVerifier
from .policy import ClientPolicy, limit_client_options
from .run_configs import assign_models, build_run_config, list_chat_models, parse_run_request

ConfirmDownload = Callable[[str], bool]


class NewRun(NamedTuple):
    number: int
    config: RunConfig
    fault: OutsideFault | None
    """The model server did not answer. The run is stored all the same, so that `resume` can start it."""


class Services:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        emit: Emit,
        confirm_download: ConfirmDownload,
        policy: ClientPolicy | None,
    ) -> None:
        """`policy` is set when the callers are a server's clients."""
        self.settings, self.database, self.threads = settings, database, ThreadRepository(database)
        self.emit, self._confirm_download, self._policy = emit, confirm_download, policy
        self.exit_stack = AsyncExitStack()
        self._models = ModelRegistry(confirm_download, settings.checker)
        self._ocr = OcrEngine(get_data_directory(), confirm_download)
        self._catalog: ModelCatalog | None = None
        self._connection: InferenceConnection | None = None
        self._locked_thread_ids: set[str] = set()
        self._contexts: dict[tuple[str, int], RunContext] = {}
        self._context_lock, self._connection_lock = asyncio.Lock(), asyncio.Lock()

    async def lock_thread(self, thread_id: str) -> None:
        if thread_id not in self._locked_thread_ids:
            lock = await asyncio.to_thread(self.threads.acquire_lock, thread_id)
            self.exit_stack.push_async_callback(asyncio.to_thread, lock.release)
            self._locked_thread_ids.add(thread_id)

    def build_config(
        self, request: RunRequest, options: JsonObject | None = None, previous: RunConfig | None = None
    ) -> RunConfig:
        """Applies `options`, which are a graph's `ClientOptions`, and the client policy to `request`."""
        settings = apply_flags(self.settings, limit_client_options(options or {}, self.settings))
        if self._policy:
            request = self._policy.authorize_request(request)
            self._policy.authorize_sources(previous.sources if previous else [])
        return build_run_config(
            request, settings, not self._policy, previous, keep_models=not (options or {}).get("model")
        )

    async def create_run(
        self,
        thread_id: str,
        request: RunRequest,
        options: JsonObject,
        name: str | None = None,
        task_id: str | None = None,
    ) -> NewRun:
        """The one place where a run is created. On a thread that has runs, it is a follow-up."""
        await self.lock_thread(thread_id)
        previous = await asyncio.to_thread(self.threads.get_run, thread_id)
        config, fault = await asyncio.to_thread(self.build_config, request, options, previous and previous.config), None
        try:
            config = await self.resolve_models(config)
        except OutsideFault as error:
            fault = error
        return NewRun(await asyncio.to_thread(self.threads.create_run, thread_id, name, config, task_id), config, fault)

    async def open_run(self, thread_id: str, task_id: str, graph_input: JsonObject, options: JsonObject) -> int:
        await self.lock_thread(thread_id)
        request = parse_run_request(
            {**graph_input, "web": bool(options.get("web")), "allow_cloud": self.settings.server.allow_cloud}
        )
        latest = await asyncio.to_thread(self.threads.get_run, thread_id)
        # The runner creates its run before the graph starts, and a crash can make this step run twice.
        if latest and latest.config.request == request.request and latest.opened_by in (None, task_id):
            await asyncio.to_thread(self.threads.set_opening_task, thread_id, latest.number, task_id)
            return latest.number
        run = await self.create_run(thread_id, request, options, task_id=task_id)
        if run.fault:
            raise run.fault
        return run.number

    async def get_catalog(self) -> ModelCatalog:
        if not self._catalog:
            hosts = await asyncio.to_thread(create_backends, self.settings, self._confirm_download, self.emit)
            pool = HostPool(hosts, self.database, self.settings.model_server)
            self.exit_stack.push_async_callback(pool.close)
            catalog = ModelCatalog(pool, self.settings)
            await catalog.refresh()
            self._catalog = catalog
        return self._catalog

    async def resolve_models(self, config: RunConfig) -> RunConfig:
        """Offers to download a chat model into Ollama if none is named or installed."""
        catalog, requested = await self.get_catalog(), Settings.model_validate(config.requested_models)
        if not (
            self.settings.openai.url or requested.model or requested.models.writer or await list_chat_models(catalog)
        ):
            from ..inference.setup.models import provide_model

            host = catalog.pool.primary_host
            machine = catalog.machine if host.is_local else Machine()
            await asyncio.to_thread(provide_model, host.url, machine, self._confirm_download, self.emit)
            await catalog.refresh()
        return await assign_models(config, catalog, self.database)

    async def get_context(self, thread_id: str, run_number: int) -> RunContext:
        async with self._context_lock:
            if (thread_id, run_number) not in self._contexts:
                await self.lock_thread(thread_id)
                self._contexts[thread_id, run_number] = await self._create_context(thread_id, run_number)
        return self._contexts[thread_id, run_number]

    async def _create_context(self, thread_id: str, run_number: int) -> RunContext:
        if not (stored := await asyncio.to_thread(self.threads.get_run, thread_id, run_number)):
            raise Refused(f"Thread {thread_id} has no request {run_number}.")
        await asyncio.to_thread(self.threads.record_status, thread_id, run_number, "running")
        config = stored.config
        if not config.models:
            config = await self.resolve_models(config)
            await asyncio.to_thread(self.threads.update_run_config, thread_id, run_number, config)
        ledger = Ledger(self.database, thread_id, run_number)
        remaining_tokens = await asyncio.to_thread(ledger.get_remaining_tokens)
        self.emit({"kind": "budget", "turns": config.budgets.max_turns, "tokens": remaining_tokens})
        retriever = await asyncio.to_thread(self._create_retriever, config)
        context = RunContext(
            thread_id=thread_id,
            config=config,
            ledger=ledger,
            gateway=ModelGateway(config, ledger, self._get_connection, self.emit),
            retriever=retriever,
            verifier=ClaimVerifier(self._models, retriever.lookup_passages),
            validator=EvidenceAnswerValidator(self._models, config.model_profile),
            models=self._models,
            emit=self.emit,
            load_profiles=partial(load_profiles, self.settings.agents.dir),
            save_result=lambda result: self.threads.record_status(thread_id, run_number, result.status, result),
        )
        self.exit_stack.push_async_callback(asyncio.to_thread, retriever.close)
        self.exit_stack.callback(lambda: context.consultation_session and context.consultation_session.cancel())
        return context

    def _create_retriever(self, config: RunConfig) -> SourceRetriever:
        directory, web = get_data_directory() / "indexes", self.settings.web if config.web else None
        return SourceRetriever(
            directory,
            config.sources,
            self._models,
            self.emit,
            self.threads.has_result_text,
            web,
            config.trusted,
            self._ocr,
        )

    async def _get_connection(self) -> InferenceConnection:
        async with self._connection_lock:
            if not self._connection:
                catalog = await self.get_catalog()
                lease = ModelLease(self.database, catalog.pool, self.settings.model_server)
                self._connection = InferenceConnection(catalog, lease)
                self.exit_stack.push_async_callback(lease.close)
        return self._connection


@asynccontextmanager
async def open_services(
    settings: Settings,
    emit: Emit,
    confirm_download: ConfirmDownload,
    policy: ClientPolicy | None = None,
    shared_database: Database | None = None,
) -> AsyncIterator[Services]:
    database = shared_database or await asyncio.to_thread(lambda: SqliteDatabase(get_data_directory()))
    services = Services(settings, database, emit, confirm_download, policy)
    async with services.exit_stack:
        if not shared_database:
            services.exit_stack.push_async_callback(asyncio.to_thread, database.close)
        # LANGSMITH_TRACING alone, perhaps set for another project, must not upload anyone's documents.
        with tracing_context(enabled=None if settings.tracing else False):
            try:
                yield services
            except sqlite3.Error as error:
                raise build_storage_error(error, get_data_directory()) from error
