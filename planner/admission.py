"""What fits in the machine, and what may run at once."""

from typing import NamedTuple

from ..state.errors import Refused
from ..state.experts import Admission, HostAdmission
from ..state.machine import LoadedModel, Machine, ModelInfo
from ..state.settings import ExpertSettings, Resources
from .memory import estimate_kv_bytes, estimate_memory

_HEADROOM = 256 * 2**20
_THREADS_PER_CALL = 4
_SLOTS_ADVICE = (
    "Give the server more slots (OLLAMA_NUM_PARALLEL), and declare them as ollama.parallel or openai.parallel."
)
_MEMORY_ADVICE = "Use fewer or smaller models, lower ollama.num_ctx, or unload one: ollama stop NAME"
_UNKNOWN_CAPACITY_LIMIT = (
    1,
    "the capacity of an outside service is unknown",
    "Set ollama.parallel or openai.parallel for a host of yours.",
)

type _Limit = tuple[int, str, str]
"""A concurrency, the bottleneck that imposes it, and the advice for raising it."""


class Demand(NamedTuple):
    model: ModelInfo
    num_ctx: int


class HostDemands(NamedTuple):
    """One host, and those of the demands whose models it has."""

    url: str
    demands: list[Demand]
    loaded_models: list[LoadedModel]
    """Empty for another machine's host."""
    slots: int
    max_loaded_models: int | None = None


def admit_across_hosts(
    names: list[str], hosts: list[HostDemands], machine: Machine, caps: ExpertSettings, resources: Resources
) -> Admission:
    """Accepts the longest run of model `names`, from the first, each of which some host admits."""
    admissions: list[Admission] = []
    plans: dict[str, HostAdmission] = {}
    for host in [host for host in hosts if host.demands] or hosts[:1]:
        distinct_cap = min(filter(None, [caps.max_concurrent_distinct_models, host.max_loaded_models]), default=0)
        host_caps = caps.model_copy(update={"max_concurrent_distinct_models": distinct_cap})
        slots = min((get_slot_count(demand.model, host.slots) for demand in host.demands), default=host.slots)
        admission = admit_demands(host.demands, host.loaded_models, machine, slots, host_caps, resources)
        admissions.append(admission)
        if accepted := list(dict.fromkeys(demand.model.name for demand in host.demands[: admission.fan_out])):
            plans[host.url] = HostAdmission(concurrency=admission.concurrency, models=accepted)
            # Hosts on this machine share its memory.
            if machine.available_memory is not None:
                remaining_bytes = machine.available_memory - (admission.needed_bytes or 0)
                machine = machine.model_copy(update={"available_memory": remaining_bytes})
    if len(admissions) == 1:
        return admissions[0].model_copy(update={"hosts": plans})

    admitted_names = {name for plan in plans.values() for name in plan.models}
    fan_out = next((index for index, name in enumerate(names) if name not in admitted_names), len(names))
    limits = [
        _limit_to_calls(fan_out),
        (sum(plan.concurrency for plan in plans.values()) or 1, f"the capacity of {len(plans)} host(s)", _SLOTS_ADVICE),
        *_list_configured_limits(caps),
    ]
    if all(demand.model.needs_consent for host in hosts for demand in host.demands):
        limits.append(_UNKNOWN_CAPACITY_LIMIT)
    concurrency, bottleneck, advice = _select_bottleneck(limits, is_short_of_memory=fan_out < len(names))
    return Admission(
        fan_out=fan_out,
        concurrency=concurrency,
        shared_concurrency=min(concurrency, sum(admission.shared_concurrency for admission in admissions)),
        distinct_concurrency=min(
            concurrency,
            caps.max_concurrent_distinct_models or concurrency,
            sum(admission.distinct_concurrency for admission in admissions),
        ),
        needed_bytes=sum(a.needed_bytes or 0 for a in admissions if a.fan_out or fan_out < len(names)),
        available_bytes=admissions[0].available_bytes,
        bottleneck=bottleneck,
        advice=advice,
        hosts=plans,
    )


def admit_demands(
    demands: list[Demand],
    loaded_models: list[LoadedModel],
    machine: Machine,
    slots: int,
    caps: ExpertSettings,
    resources: Resources,
) -> Admission:
    """For one host: accepts the longest run of `demands`, from the first, whose weights all fit together."""
    by_cpu = _count_cpu_slots(machine, resources)
    available = compute_spare_memory(machine, loaded_models)
    accepted = len(demands)
    while available is not None and compute_required_memory(demands[:accepted], loaded_models, slots) > available:
        accepted -= 1
    local = [demand for demand in demands[:accepted] if demand.model.location in ("local", "unknown")]
    weights = len({demand.model.weights for demand in demands[:accepted]})
    known = all(model.is_preallocated or (model.size and available is not None) for model, _ in local)
    declared = slots > 1 and not any(demand.model.needs_consent for demand in demands[:accepted])

    limits = [_limit_to_calls(accepted)]
    if not local:
        limits.append((slots, f"the host's {slots} slot(s)", _SLOTS_ADVICE) if declared else _UNKNOWN_CAPACITY_LIMIT)
    if local and not known:
        limits.append((1, "memory use cannot be measured here", ""))
    if local and not fits_on_gpu(local, loaded_models, machine, slots):
        limits.append(
            (by_cpu, f"{machine.cpus or 'an unknown number of'} CPU cores", "A GPU or more cores would help.")
        )
    limits += _list_configured_limits(caps)
    ceiling = min(limit for limit, _, _ in limits)
    distinct = max(min(ceiling, weights, caps.max_concurrent_distinct_models or ceiling), 1)
    shared = min(ceiling, slots)
    limits.append((shared * distinct, f"the server's {slots} slot(s) for each of {distinct} model(s)", _SLOTS_ADVICE))
    concurrency, bottleneck, advice = _select_bottleneck(limits, is_short_of_memory=accepted < len(demands))
    return Admission(
        fan_out=accepted,
        concurrency=concurrency,
        shared_concurrency=shared,
        distinct_concurrency=distinct,
        needed_bytes=compute_required_memory(demands[: max(accepted, 1)], loaded_models, slots),
        available_bytes=available,
        bottleneck=bottleneck,
        advice=advice,
    )


def get_slot_count(model: ModelInfo, declared: int) -> int:
    return 1 if model.has_single_slot else declared


def compute_vram_capacity(machine: Machine, loaded_models: list[LoadedModel]) -> int:
    """Free VRAM, plus what the server holds and can reuse. The latter also reveals a card that NVML cannot see."""
    return machine.free_vram + sum(loaded_model.size_vram for loaded_model in loaded_models)


def fits_on_gpu(demands: list[Demand], loaded_models: list[LoadedModel], machine: Machine, slots: int) -> bool:
    """Whether no layer of the models in `demands` would be left to the CPU."""
    if machine.unified or all(model.is_preallocated for model, _ in demands):
        return machine.is_accelerated
    on_gpu = {model.weights for model in loaded_models if 0 < model.size <= model.size_vram}
    return all(model.weights in on_gpu for model, _ in demands) or (
        compute_required_memory(demands, [], slots) <= compute_vram_capacity(machine, loaded_models)
    )


def compute_spare_memory(machine: Machine, loaded_models: list[LoadedModel]) -> int | None:
    if machine.available_memory is None or machine.total_memory is None:
        return None
    # Mapped weights still look available, so what is resident also comes off the total.
    loaded_bytes = sum(
        loaded_model.size - (0 if machine.unified else loaded_model.size_vram) for loaded_model in loaded_models
    )
    ceiling = machine.available_memory if machine.unified else machine.total_memory
    return max(min(machine.available_memory, ceiling - loaded_bytes) + machine.free_vram - _HEADROOM, 0)


def compute_required_memory(demands: list[Demand], loaded_models: list[LoadedModel], slots: int) -> int:
    """The memory that these would add. Names that share weights count once, and other machines' not at all."""
    loaded = {loaded_model.weights: loaded_model.context_length for loaded_model in loaded_models}
    costs: dict[str, int] = {}
    for model, num_ctx in demands:
        if model.location in ("local", "unknown") and not model.is_preallocated:
            cost = estimate_memory(model, num_ctx, slots)
            if model.weights in loaded:
                cost = estimate_kv_bytes(model, num_ctx, slots) - estimate_kv_bytes(
                    model, loaded[model.weights] or num_ctx, slots
                )
            costs[model.weights] = max(costs.get(model.weights, 0), cost)
    return sum(costs.values())


def choose_thread_count(machine: Machine, resources: Resources) -> int | None:
    """None leaves it to Ollama, which counts the machine's cores even where a container allows fewer."""
    _count_cpu_slots(machine, resources)
    if machine.cpus and (machine.cpu_quota or resources.reserve_cpus):
        return resources.threads or machine.cpus - resources.reserve_cpus
    return resources.threads or None


def _select_bottleneck(limits: list[_Limit], is_short_of_memory: bool) -> _Limit:
    lowest = min(limits, key=lambda limit: limit[0])
    return (lowest[0], "memory", _MEMORY_ADVICE) if is_short_of_memory else lowest


def _limit_to_calls(call_count: int) -> _Limit:
    return max(call_count, 1), "nothing: every call runs at once", ""


def _list_configured_limits(caps: ExpertSettings) -> list[_Limit]:
    cap = caps.max_concurrent_inference
    return [(cap, "experts.max_concurrent_inference", "Raise that setting.")] if cap else []


def _count_cpu_slots(machine: Machine, resources: Resources) -> int:
    if machine.cpus is None:
        return 1
    usable = machine.cpus - resources.reserve_cpus
    if usable < 1:
        raise Refused(f"resources.reserve_cpus is {resources.reserve_cpus}, but there are only {machine.cpus} CPUs.")
    if resources.threads > usable:
        raise Refused(f"resources.threads is {resources.threads}, but only {usable} CPUs can be used.")
    return max(usable // (resources.threads or _THREADS_PER_CALL), 1)
