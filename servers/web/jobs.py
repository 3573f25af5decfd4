"""Work that outlives the request, and the tab, that started it. Each job has a thread and an event loop of its own."""

import asyncio
import logging
import queue
import threading
import uuid
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from ...api.history import load_runs
from ...state.errors import FolkmootError
from ...state.events import Event
from .progress import RunProgress

type Operation = Callable[[dict[str, Any]], Awaitable[Any]]
"""Calls a function of `folkmoot.api` with the given options."""
_MAX_FINISHED_JOBS = 100
_logger = logging.getLogger(__name__)


class Job:
    def __init__(self, title: str, sources: list[str]) -> None:
        self.id, self.title, self.sources = uuid.uuid4().hex, title, sources
        self.progress, self.progress_lock = RunProgress(), threading.Lock()
        self.thread_id: str | None = None
        self.result: Any = None
        self.error = ""
        self.is_stopped = False
        self.finished = threading.Event()
        self.questions: dict[str, queue.SimpleQueue[bool]] = {}
        """The downloads that wait for consent, each with the queue for its answer."""
        self._cancel_task: Callable[[], object] = lambda: None

    def execute(self, operation: Operation, config: str | None) -> None:
        async def run_operation() -> Any:
            task, loop = asyncio.current_task(), asyncio.get_running_loop()
            assert task
            self._cancel_task = lambda: loop.call_soon_threadsafe(task.cancel)
            options = {"on_event": self._handle_event, "yes": self._confirm_download, "config": config}
            return None if self.is_stopped else await operation(options)

        try:
            self.result = asyncio.run(run_operation())
            self.thread_id = self.thread_id or getattr(self.result, "thread_id", None)
        except asyncio.CancelledError:
            _logger.debug("job %s was stopped", self.id)
        except FolkmootError as error:
            self.error = str(error)
        except Exception as error:  # Without this the page would wait for ever.
            _logger.exception("job %s failed", self.id)
            self.error = f"Folkmoot failed unexpectedly ({type(error).__name__}). The terminal has the details."
        finally:
            self.finished.set()

    def stop(self) -> None:
        if self.is_stopped:
            return
        self.is_stopped = True
        with suppress(RuntimeError):  # The loop has closed.
            self._cancel_task()
        for question in list(self.questions):
            self.answer_question(question, False)

    def answer_question(self, question: str, is_allowed: bool) -> None:
        if answers := self.questions.pop(question, None):
            answers.put(is_allowed)

    def _confirm_download(self, question: str) -> bool:
        answers = self.questions[question] = queue.SimpleQueue()
        if self.is_stopped:
            self.answer_question(question, False)
        if is_allowed := answers.get():
            self._handle_event({"kind": "status", "text": "Downloading"})
        return is_allowed

    def _handle_event(self, event: Event) -> None:
        # Cancelling a task does not end the worker thread that it awaits, but this does.
        if self.is_stopped and event["kind"] == "progress":
            raise asyncio.CancelledError
        with self.progress_lock:
            if event["kind"] == "thread":
                (run,) = load_runs(event["thread_id"])
                self.progress.apply_stored_events(run.events, run.token_cap)
                self.thread_id, self.sources = event["thread_id"], run.config.sources
            self.progress.apply_event(event)


class JobRegistry:
    def __init__(self, config: str | None) -> None:
        """`config` is the settings file that every job is given."""
        self.config = config
        self._jobs: dict[str, Job] = {}
        self._lock = threading.Lock()

    def start_job(self, title: str, sources: list[str], operation: Operation) -> Job:
        job = Job(title, sources)
        with self._lock:
            for expired in [other for other in self._jobs.values() if other.finished.is_set()][:-_MAX_FINISHED_JOBS]:
                del self._jobs[expired.id]
            self._jobs[job.id] = job
        threading.Thread(target=job.execute, args=[operation, self.config], daemon=True).start()
        return job

    def list_jobs(self) -> list[Job]:
        with self._lock:
            return list(self._jobs.values())

    def find_job(self, job_id: str) -> Job | None:
        return self._jobs.get(job_id)

    def find_thread_job(self, thread_id: str) -> Job | None:
        """The latest job that worked on the thread, finished or not."""
        return next((job for job in reversed(self.list_jobs()) if job.thread_id == thread_id), None)

    def stop_jobs(self, timeout: float) -> None:
        """Waits up to `timeout` seconds for each job to end."""
        jobs = self.list_jobs()
        for job in jobs:
            job.stop()
        for job in jobs:
            job.finished.wait(timeout)
