"""One snapshot of CPUs, memory and VRAM."""

import os
import platform
import sys
from itertools import takewhile
from pathlib import Path

import psutil

from ...state.machine import Machine
from .cgroups import read_cgroup_limits

_MAC_SHARE = 0.6
"""macOS has no steady figure for available memory, so a share of the total stands in."""


def probe_machine(system: str = sys.platform, root: Path = Path("/"), gpu: bool = True) -> Machine:
    """`gpu` is false where the Ollama in use could not use a card."""
    try:
        memory, cpus = psutil.virtual_memory(), psutil.cpu_count()
        affinity = len(psutil.Process().cpu_affinity() or ()) if system == "linux" else None
    except OSError, psutil.Error:
        return Machine()
    if system == "darwin":
        share, unified = int(memory.total * _MAC_SHARE), platform.machine() == "arm64"
        return Machine(cpus=cpus, total_memory=memory.total, available_memory=share, unified=unified)
    if system not in ("linux", "win32"):
        return Machine(cpus=cpus)
    limits = read_cgroup_limits(root)
    allowed = min(filter(None, [cpus, affinity, limits.cpus]), default=None)
    return Machine(
        cpus=allowed,
        cpu_quota=bool(allowed and allowed < (psutil.cpu_count(logical=False) or 0)),
        total_memory=min(memory.total, limits.memory or memory.total),
        available_memory=memory.available if limits.available is None else min(memory.available, limits.available),
        free_vram=probe_free_vram() if gpu else 0,
    )


def probe_free_vram() -> int:
    import pynvml

    try:
        pynvml.nvmlInit()
        try:
            cards = map(pynvml.nvmlDeviceGetHandleByIndex, range(pynvml.nvmlDeviceGetCount()))
            free = {pynvml.nvmlDeviceGetUUID(card): int(pynvml.nvmlDeviceGetMemoryInfo(card).free) for card in cards}
        finally:
            pynvml.nvmlShutdown()
    except pynvml.NVMLError:
        return 0
    return sum(free[card] for card in _select_visible_devices(list(free)))


def _select_visible_devices(cards: list[str]) -> set[str]:
    """NVML lists every card. CUDA takes those named by number or UUID, up to the first name that it cannot find."""
    if (chosen := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return set(cards)
    matches = (
        next((card for n, card in enumerate(cards) if name == str(n) or (name and card.startswith(name))), "")
        for name in map(str.strip, chosen.split(","))
    )
    return set(takewhile(bool, matches))
