"""The limits that Linux control groups, v1 or v2, put on this process."""

import math
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple


class Limits(NamedTuple):
    cpus: int | None
    memory: int | None
    available: int | None


def read_cgroup_limits(root: Path = Path("/")) -> Limits:
    """The tightest of each limit, from the process's own group up to the top of its hierarchy."""
    cpus: list[int] = []
    memory: list[tuple[int, int]] = []
    for directory in _list_cgroup_directories(root):
        quota = _read_file(directory / "cpu.max").split() or [
            _read_file(directory / f"cpu.cfs_{n}_us") for n in ("quota", "period")
        ]
        if len(quota) == 2 and all(value.isdecimal() and int(value) for value in quota):
            cpus.append(max(math.floor(int(quota[0]) / int(quota[1])), 1))
        if count := _count_cpus(
            _read_first(directory, "cpuset.cpus.effective", "cpuset.effective_cpus", "cpuset.cpus")
        ):
            cpus.append(count)
        limit = _read_first(directory, "memory.max", "memory.limit_in_bytes")
        if limit.isdecimal() and int(limit) < 2**60:
            used = _read_first(directory, "memory.current", "memory.usage_in_bytes")
            stat = dict(re.findall(r"(\w+) ([0-9]+)", _read_file(directory / "memory.stat")))
            # Usage includes file cache, and the idle part of that is given up on demand.
            idle = stat.get("total_inactive_file") or stat.get("inactive_file", "")
            in_use = (int(used) if used.isdecimal() else 0) - (int(idle) if idle.isdecimal() else 0)
            memory.append((int(limit), max(int(limit) - max(in_use, 0), 0)))
    return Limits(
        min(cpus, default=None), min((m[0] for m in memory), default=None), min((m[1] for m in memory), default=None)
    )


def _list_cgroup_directories(root: Path) -> Iterator[Path]:
    groups = [line.split(":", 2) for line in _read_file(root / "proc/self/cgroup").splitlines() if line.count(":") >= 2]
    for line in _read_file(root / "proc/self/mountinfo").splitlines():
        mount, _, system = (part.split() for part in line.partition(" - "))
        if len(mount) < 5 or len(system) < 3 or system[0] not in ("cgroup", "cgroup2"):
            continue
        for _, controllers, group in groups:
            is_member = (
                set(controllers.split(",")) <= set(system[2].split(",")) if controllers else system[0] == "cgroup2"
            )
            if is_member:
                # In a container, the mount shows only the part of the hierarchy below its own root.
                path = PurePosixPath(group)
                inside = path.relative_to(mount[3]) if path.is_relative_to(mount[3]) else PurePosixPath()
                yield from (root / mount[4].lstrip("/") / level for level in [inside, *inside.parents])


def _count_cpus(cpuset: str) -> int:
    ranges = [part.split("-") for part in cpuset.split(",")]
    return sum(int(r[-1]) - int(r[0]) + 1 for r in ranges if all(map(str.isdecimal, r)) and int(r[-1]) >= int(r[0]))


def _read_first(directory: Path, *names: str) -> str:
    return next(filter(None, (_read_file(directory / name) for name in names)), "")


def _read_file(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""
