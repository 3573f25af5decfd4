"""Runs the command in a forked process that kills itself at a chosen statement of its own databases."""

import multiprocessing
import os
import re
import signal
import sqlite3
import sys
import threading
from collections import Counter
from pathlib import Path

from folkmoot.cli.main import execute_command

CRASH_POINTS = {
    "indexing": r"INSERT INTO passages",
    "call": r"(INSERT INTO|UPDATE) calls",
    "checkpoint": r"INSERT OR \w+ INTO (checkpoints|writes)",
    "store": r"(INSERT INTO|UPDATE|DELETE FROM) (threads|requests|events|holds)",
}
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["crash_injector", "folkmoot.api.running", "folkmoot.api.resuming", "folkmoot.cli.runs"])


def run_command(arguments, crash_point=None, nth=0, delay=0.0):
    """Returns the process, and how often it came to each moment if it lived."""
    receive, send = _FORKS.Pipe(False)
    call_arguments = [*map(str, arguments)], dict(os.environ), Path.cwd(), crash_point, nth, delay, send
    process = _FORKS.Process(target=_run_child, args=call_arguments)
    process.start()
    process.join()
    return process, receive.recv() if receive.poll() else None


def _run_child(arguments, environment, directory, crash_point, nth, delay, send):
    os.setsid()
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(directory)
    seen, connect = Counter(), sqlite3.connect

    def trace_statement(statement):
        for name in (name for name, pattern in CRASH_POINTS.items() if re.match(pattern, statement)):
            seen[name] += 1
            if (name, seen[name]) == (crash_point, nth):
                timer = threading.Timer(delay, os.kill, [os.getpid(), signal.SIGKILL])
                timer.start() if delay else timer.run()

    def connect_with_trace(*given, **options):
        connection = connect(*given, **options)
        connection.set_trace_callback(trace_statement)
        return connection

    sqlite3.connect = connect_with_trace
    code = execute_command(arguments)
    send.send(seen)
    sys.exit(code)
