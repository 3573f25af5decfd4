import pytest
from hypothesis import given
from hypothesis import strategies as st

from folkmoot.planner.admission import Demand, admit_demands, compute_required_memory
from folkmoot.planner.memory import estimate_kv_bytes, estimate_memory
from folkmoot.planner.roles import select_model_to_offer
from folkmoot.state.errors import Refused
from folkmoot.state.machine import LoadedModel, Machine, ModelInfo
from folkmoot.state.settings import ExpertSettings, Resources

GIB = 2**30
LARGE = Machine(cpus=32, total_memory=64 * GIB, available_memory=60 * GIB)


def model(name="a", gib=1, location="local", architecture="x", **shape):
    shape = {"block_count": 2, "embedding_length": 64, "attention.head_count": 4} | {
        f"attention.{k}": v for k, v in shape.items()
    }
    metadata = {"general.architecture": architecture} | {f"{architecture}.{key}": value for key, value in shape.items()}
    external = location == "cloud"
    return ModelInfo(
        name=name, weights=name, size=gib * GIB, location=location, needs_consent=external, metadata=metadata
    )


def admitted(models, machine=LARGE, residents=(), slots=4, resources=None, **caps):
    return admit_demands(
        [Demand(m, 1024) for m in models],
        list(residents),
        machine,
        slots,
        ExpertSettings(**caps),
        resources or Resources(),
    )


def test_kv_size_follows_the_metadata():
    per_head = 2 * 16 * 2
    assert estimate_kv_bytes(model(), 1000) == 1000 * 2 * 4 * per_head
    assert estimate_kv_bytes(model(head_count_kv=1), 1000, slots=2) == 2000 * 2 * per_head
    assert estimate_kv_bytes(model(head_count_kv=[0, 3]), 1000) == 1000 * 3 * per_head
    assert estimate_kv_bytes(model(architecture="gptoss", sliding_window=128), 4096) == (4096 + 640) * 4 * per_head
    assert estimate_kv_bytes(ModelInfo(name="?", location="local"), 1000) >= 1000 * 192 * 1024


def test_the_three_limits_are_separate():
    one = admitted([model()] * 7, slots=2)
    assert (one.fan_out, one.shared_concurrency, one.distinct_concurrency, one.concurrency) == (7, 2, 1, 2)
    many = admitted([model(name) for name in "abc"], slots=1, max_concurrent_distinct_models=2)
    assert (many.fan_out, many.shared_concurrency, many.distinct_concurrency) == (3, 1, 2)


def test_serial_calls_do_not_make_weights_free_and_residents_count():
    models = [model("a", 40), model("b", 40), model("a", 40)]
    assert admitted(models, max_concurrent_inference=1).fan_out == 1
    assert admitted(models[:1], residents=[LoadedModel(name="c", weights="c", size=30 * GIB)]).fan_out == 0
    assert (
        admitted(models[:1], residents=[LoadedModel(name="z", weights="a", size=41 * GIB, context_length=1024)]).fan_out
        == 1
    )


def test_vram_adds_to_what_fits():
    assert admitted([model(gib=70)]).fan_out == 0
    assert admitted([model(gib=70)], LARGE.model_copy(update={"free_vram": 24 * GIB})).fan_out == 1


def test_unknown_small_and_external_hosts_are_serial():
    small = Machine(cpus=2, total_memory=8 * GIB, available_memory=4 * GIB)
    for result in (
        admitted([model()] * 3, Machine()),
        admitted([model()] * 3, small),
        admitted([model("c", 900, "cloud")] * 3),
    ):
        assert (result.fan_out, result.concurrency) == (3, 1)
    assert admitted([model("c", 900, "cloud"), model(gib=90)]).fan_out == 1


@pytest.mark.parametrize(
    "resources", [Resources(reserve_cpus=32), Resources(threads=33), Resources(reserve_cpus=30, threads=3)]
)
def test_impossible_cpu_settings_fail_closed(resources):
    with pytest.raises(Refused, match="resources"):
        admitted([model()], resources=resources)


@given(
    st.lists(st.integers(1, 30), min_size=1, max_size=8),
    st.integers(1, 64),
    st.integers(1, 64),
    st.integers(1, 8),
    st.integers(1, 20),
)
def test_admission_fits_is_the_longest_prefix_and_is_only_lowered_by_caps(sizes, free, cpus, slots, cap):
    models = [model(str(size), size) for size in sizes]
    machine = Machine(cpus=cpus, total_memory=64 * GIB, available_memory=free * GIB)
    auto, capped = (admitted(models, machine, slots=slots, max_concurrent_inference=n) for n in (0, cap))
    costs = [
        compute_required_memory([Demand(m, 1024) for m in models[:n]], [], slots)
        for n in (auto.fan_out, auto.fan_out + 1)
    ]
    assert costs[0] <= free * GIB
    assert auto.fan_out == len(models) or costs[1] > auto.available_bytes
    assert 1 <= capped.concurrency <= min(auto.concurrency, cap)
    assert auto.shared_concurrency <= slots


def test_missing_head_counts_do_not_inflate_the_estimate():
    metadata = {"general.architecture": "x", "x.block_count": 36, "x.embedding_length": 4096}
    heads = {"x.attention.head_count": 32, "x.attention.head_count_kv": 8}
    without_heads, with_heads = (
        ModelInfo(name="m", location="local", metadata=m) for m in (metadata, metadata | heads)
    )
    assert estimate_kv_bytes(without_heads, 8192) == estimate_kv_bytes(with_heads, 8192)
    assert estimate_memory(without_heads, 8192) <= estimate_memory(with_heads, 8192)


@pytest.mark.parametrize(("vram_gib", "expected"), [(2, 1), (24, 3)])
def test_cpu_limit_is_lifted_only_for_a_model_that_fits_the_gpu(vram_gib, expected):
    machine = LARGE.model_copy(update={"cpus": 4, "free_vram": vram_gib * GIB})
    assert admitted([model(gib=8)] * 3, machine).concurrency == expected


@pytest.mark.parametrize(
    ("machine", "expected"),
    [
        (Machine(), "qwen3:4b"),
        (Machine(total_memory=4 * GIB), "qwen3:1.7b"),
        (Machine(total_memory=64 * GIB, free_vram=2 * GIB), "qwen3:4b"),
        (Machine(total_memory=16 * GIB, available_memory=9 * GIB, unified=True), "qwen3:8b"),
        (Machine(total_memory=32 * GIB, free_vram=16 * GIB), "gemma3:12b"),
    ],
)
def test_offered_model_suits_the_machine(machine, expected):
    assert select_model_to_offer(machine).name.startswith(expected)
