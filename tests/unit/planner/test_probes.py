import pytest
from hypothesis import given
from hypothesis import strategies as st

from folkmoot.inference.setup import server
from folkmoot.planner.probes.cgroups import _count_cpus, read_cgroup_limits
from folkmoot.planner.probes.host import probe_free_vram, probe_machine


@given(st.lists(st.integers(0, 9), min_size=1))
def test_a_cpuset_counts_each_core(spans):
    ranges = [f"{10 * i}-{10 * i + span}" if span else f"{10 * i}" for i, span in enumerate(spans)]
    assert _count_cpus(",".join(ranges)) == sum(spans) + len(spans)


GIB = 2**30


def test_cgroup_v2_limits_are_inherited(write, tmp_path):
    write("proc/self/cgroup", "0::/pod/app\n")
    write("proc/self/mountinfo", "1 0 0:1 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n")
    files = {
        "cpu.max": "350000 100000",
        "memory.max": "1000",
        "memory.current": "700",
        "memory.stat": "inactive_file 100",
    }
    files |= {
        "app/cpu.max": "max 100000",
        "app/memory.max": "900",
        "app/memory.current": "1",
        "app/cpuset.cpus.effective": "0-3,8",
    }
    for name, text in files.items():
        write(f"sys/fs/cgroup/pod/{name}", text)
    assert read_cgroup_limits(tmp_path) == (3, 900, 400)
    assert probe_machine("linux", tmp_path).available_memory == 400


def test_cgroup_v1_in_a_container(write, tmp_path):
    mounts = ["cpu,cpuacct", "cpuset", "memory"]
    write("proc/self/cgroup", "".join(f"{i}:{name}:/docker/x\n" for i, name in enumerate(mounts)))
    write(
        "proc/self/mountinfo",
        "".join(f"1 0 0:1 /docker/x /cg/{name} rw - cgroup cgroup rw,{name}\n" for name in mounts),
    )
    files = {
        "cpu,cpuacct/cpu.cfs_quota_us": "-1",
        "cpu,cpuacct/cpu.cfs_period_us": "100000",
        "cpuset/cpuset.cpus": "2-3",
    }
    for name, text in (files | {"memory/memory.limit_in_bytes": "500", "memory/memory.usage_in_bytes": "600"}).items():
        write(f"cg/{name}", text)
    assert read_cgroup_limits(tmp_path) == (2, 500, 0)
    write("cg/cpu,cpuacct/cpu.cfs_quota_us", "50000")
    assert read_cgroup_limits(tmp_path).cpus == 1


def test_macos_is_estimated_and_other_systems_are_unknown(tmp_path):
    mac = probe_machine("darwin")
    assert 0 < mac.available_memory < mac.total_memory
    assert probe_machine("sunos5").available_memory is None
    assert read_cgroup_limits(tmp_path) == (None, None, None)


@pytest.fixture
def two_cards(monkeypatch):
    import pynvml

    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    for name, answer in {
        "nvmlInit": lambda: None,
        "nvmlShutdown": lambda: None,
        "nvmlDeviceGetCount": lambda: 2,
        "nvmlDeviceGetHandleByIndex": lambda n: n,
        "nvmlDeviceGetUUID": lambda n: ["GPU-aa11", "GPU-bb22"][n],
        "nvmlDeviceGetMemoryInfo": lambda n: pynvml.c_nvmlMemory_t(free=[8, 24][n] * GIB),
    }.items():
        monkeypatch.setattr(pynvml, name, answer)


@pytest.mark.parametrize(
    ("visible", "gib"),
    [(None, 32), ("1", 24), ("1, 0", 32), ("GPU-aa", 8), ("0,-1,1", 8), ("-1", 0), ("", 0), ("7", 0)],
)
def test_vram_is_summed_over_the_cards_that_cuda_may_use(two_cards, monkeypatch, visible, gib):
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert probe_free_vram() == gib * GIB


@pytest.mark.parametrize(("installed", "slots"), [(True, 2), (False, 1)])
def test_a_card_is_not_planned_with_when_the_private_ollama_is_the_cpu_build(
    two_cards, ollama, cli, write, tmp_path, monkeypatch, installed, slots
):
    monkeypatch.delenv("OLLAMA_HOST")
    monkeypatch.setattr(server, "is_server_running", lambda _: False)
    monkeypatch.setattr(server, "ensure_private_server", lambda *_: f"http://{ollama.address}")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    if installed:
        write("bin/ollama", "").chmod(0o700)
    ollama.models = {}
    _, out, _ = cli("doctor", "--json")
    details = {check["name"]: check["detail"] for check in out["checks"]}
    assert f"{slots} slot(s)" in details["ollama"]
    assert ("on the CPU" in details["ollama"]) != installed
    assert ("pull gemma3:12b" in details["models"]) == installed
