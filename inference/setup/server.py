"""A private Ollama on loopback, for a machine that has none running."""

import asyncio
import atexit
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

import httpx
from filelock import FileLock

from ...planner.probes.host import probe_machine
from ...state.errors import OutsideFault, Refused

_START_SECONDS = 60
_starting = threading.Lock()
_running: dict[int, tuple[subprocess.Popen[bytes], str]] = {}


def is_server_running(url: str) -> bool:
    try:
        return httpx.get(f"{url}/api/version", timeout=3, trust_env=False, verify=False).is_success
    except httpx.HTTPError:
        return False


def ensure_private_server(data_directory: Path, slots: int, confirm_download: Callable[[str], bool]) -> str:
    """Its URL. It serves this process until the process ends."""
    with _starting:
        if slots not in _running or _running[slots][0].poll() is not None:
            _running[slots] = start_server(
                find_executable(data_directory) or install_ollama(data_directory, confirm_download),
                data_directory / "ollama.log",
                slots,
            )
            atexit.register(stop_process, _running[slots][0])
        return _running[slots][1]


def can_use_gpu() -> bool:
    """The copy that Folkmoot fetches, where there is no other, is built for the CPU."""
    return bool(shutil.which("ollama"))


def find_executable(data_directory: Path) -> str | None:
    install_directory = data_directory / "ollama"
    directories = os.pathsep.join(str(install_directory / directory) for directory in ("bin", "Library/bin"))
    return shutil.which("ollama") or (
        shutil.which("ollama", path=directories) if (install_directory / "installed").exists() else None
    )


def install_ollama(data_directory: Path, confirm_download: Callable[[str], bool]) -> str:
    advice = "Install Ollama from https://ollama.com/download"
    try:
        import rattler
    except ImportError:
        raise Refused(
            f'Ollama is not installed. {advice}, or in a clone of Folkmoot: pip install ".[ollama]"'
        ) from None
    if not confirm_download("Ollama is not installed. Download conda-forge's build for the CPU (about 100 MB)?"):
        raise Refused(f"Ollama is not installed. {advice}, or add --yes to let Folkmoot fetch it.")

    async def install_packages() -> None:
        records = await rattler.solve(
            ["conda-forge"], ["ollama * cpu*"], virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, data_directory / "ollama", show_progress=sys.stderr.isatty())

    with FileLock(data_directory / "locks" / "install"):
        try:
            asyncio.run(install_packages())
        except Exception as error:  # rattler's errors share no base class.
            raise OutsideFault(f"Ollama could not be fetched from conda-forge: {error}. {advice}.") from error
        # Written last, so that an interrupted install is done again instead of being used.
        (data_directory / "ollama" / "installed").touch()
    return find_executable(data_directory) or "ollama"


def start_server(executable: str, log: Path, slots: int) -> tuple[subprocess.Popen[bytes], str]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    # Without NOPRUNE, a starting server deletes the files of another's download in progress.
    overrides = {"OLLAMA_HOST": address, "OLLAMA_NUM_PARALLEL": str(slots), "OLLAMA_NOPRUNE": "1"}
    # On a CPU, flash attention writes more slowly and reads no faster.
    flash = {"OLLAMA_FLASH_ATTENTION": str(int(probe_machine(gpu=can_use_gpu()).is_accelerated))}
    process = start_supervised_process([executable, "serve"], {**flash, **os.environ, **overrides}, log)
    deadline = time.monotonic() + _START_SECONDS
    while not is_server_running(f"http://{address}"):
        if process.poll() is not None or time.monotonic() > deadline:
            stop_process(process)
            raise OutsideFault(f"Ollama did not start. Its log is {log}")
        time.sleep(0.03)
    return process, f"http://{address}"


def start_supervised_process(
    command: list[str], environment: dict[str, str], log: Path, directory: Path | None = None
) -> subprocess.Popen[bytes]:
    """Starts a server that cannot outlive this process. Its own session keeps Ctrl-C from reaching it first."""
    with log.open("wb") as output:
        supervisor_command = [sys.executable, "-P", str(Path(__file__).with_name("supervisor.py")), *command]
        return subprocess.Popen(
            supervisor_command,
            env=environment,
            cwd=directory,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )


def stop_process(process: subprocess.Popen[bytes]) -> None:
    if process.stdin:
        process.stdin.close()
    process.wait()
