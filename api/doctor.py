"""Says what works on this machine, and the command that fixes what does not."""

import asyncio
from importlib.util import find_spec
from typing import Unpack

from ..agents.consultation_plan import plan_consultation
from ..config.paths import get_data_directory, get_user_settings_path
from ..config.profiles import load_profiles
from ..inference.backends.base import ChatBackend
from ..inference.backends.ollama import parse_version
from ..inference.catalog import describe_location
from ..inference.setup.server import can_use_gpu
from ..ingestion.ocr import OcrEngine
from ..nlp.neural import registry
from ..planner.explain import format_bytes
from ..planner.probes.host import probe_machine
from ..state.base import FrozenModel
from ..state.errors import FolkmootError
from ..state.machine import Machine
from ..state.run_config import ExpertRequest, RunRequest
from ..state.settings import Settings
from .options import CommonOptions, resolve_options
from .run_configs import build_run_config, select_experts
from .services import Services, open_services


class Check(FrozenModel):
    name: str
    detail: str
    ok: bool = True
    skipped: bool = False


async def run_diagnostics(**options: Unpack[CommonOptions]) -> list[Check]:
    settings, emit, confirm_download = resolve_options(options)
    machine = probe_machine()
    memory = (
        f"{format_bytes(machine.available_memory)} of memory free" if machine.available_memory else "memory unknown"
    )
    gpu = (
        f"{format_bytes(machine.free_vram)} of VRAM free"
        if machine.free_vram
        else "Apple GPU"
        if machine.unified
        else "no NVIDIA GPU"
    )
    checks = [Check(name="machine", detail=f"{machine.cpus} CPUs, {memory}, {gpu}")]
    checks.append(
        Check(
            name="settings",
            detail=f"{get_user_settings_path()}{'' if get_user_settings_path().exists() else ' (none)'}",
        )
    )
    stage = "data"
    try:
        async with open_services(settings, emit, lambda _: False) as services:
            checks.append(
                Check(name=stage, detail=f"{get_data_directory()}, {len(services.threads.list_threads())} threads")
            )
            stage = settings.model_server.section
            checks += [await _check_host(host, machine) for host in (await services.get_catalog()).pool.hosts]
            stage = "models"
            checks += await _check_models(services, settings)
    except FolkmootError as problem:
        checks.append(Check(name=stage, detail=str(problem), ok=False))
    profiles, skipped = await asyncio.to_thread(load_profiles, settings.agents.dir)
    usable = "available" if all(check.ok for check in checks) else "not available until the above is fixed"
    state = usable if settings.experts.enabled else "turned off (experts.enabled)"
    checks.append(
        Check(
            name="experts", detail=" ".join([f"{state}; {len(profiles)} profiles; read-only, with no tools.", *skipped])
        )
    )
    models = registry.ModelRegistry(confirm_download, settings.checker)
    for name, spec in (
        ("checker", models.get_nli_spec()),
        ("reranker", registry.RERANKER_MODEL),
        ("embedder", registry.EMBEDDER_MODEL),
        ("language", registry.MULTILINGUAL_EMBEDDER_MODEL),
        ("reader", registry.EXTRACTIVE_READER_MODEL),
    ):
        is_loaded = await asyncio.to_thread(models.load_model, spec) is not None
        if failure := models.failures.get(spec):
            checks.append(Check(name=name, detail=f"{spec.repository}: {failure}", ok=False))
        else:
            detail = spec.repository if is_loaded else "not downloaded; get it with: folkmoot doctor --yes"
            checks.append(Check(name=name, detail=detail, skipped=not is_loaded))
    checks.append(_check_ocr(OcrEngine(get_data_directory(), confirm_download)))
    extras = {"studio": "langgraph_api", "mcp": "mcp", "web": "ddgs", "ollama": "rattler", "serve": "psycopg"}
    missing = ",".join(extra for extra, module in extras.items() if not find_spec(module))
    return [
        *checks,
        Check(name="extras", detail=f'to add them, in a clone: pip install ".[{missing}]"' if missing else "all"),
    ]


async def _check_host(host: ChatBackend, machine: Machine) -> Check:
    location = "private, started when needed" if host.is_private else host.url + " (REMOTE)" * (not host.is_local)
    if host.is_private and machine.free_vram and not can_use_gpu():
        location += ", on the CPU (for the GPU, install Ollama itself)"
    version = await host.get_version()
    if host.section != "ollama":
        return Check(
            name=host.section, detail=f"{f'{host.product} {version}'.strip()}, {location}, {host.slots} slot(s)"
        )
    is_outdated = (0, 0, 0) < parse_version(version) < (0, 12, 6)
    advice = "; upgrade it: before 0.12.6 it drops text silently when its window fills" * is_outdated
    return Check(name=host.section, detail=f"{version}, {location}, {host.slots} slot(s){advice}", ok=not is_outdated)


def _check_ocr(engine: OcrEngine) -> Check:
    """OCR is optional, so a missing Tesseract does not fail the diagnostics."""
    if executable := engine.find_executable():
        return Check(name="ocr", detail=executable)
    advice = "Folkmoot offers to fetch it when it meets a scan" if find_spec("rattler") else "install it to read scans"
    return Check(name="ocr", detail=f"Tesseract is not installed; {advice}", skipped=True)


async def _check_models(services: Services, settings: Settings) -> list[Check]:
    catalog, experts = await services.get_catalog(), settings.experts.model_copy(update={"enabled": True})
    config = build_run_config(
        RunRequest(request="advice", consultation=ExpertRequest()), settings.model_copy(update={"experts": experts})
    )
    config = await services.resolve_models(config)
    models = [await catalog.pool.require_model(name) for name in dict.fromkeys(config.models.values())]
    notices = [
        f"{model.name} has a context of {catalog.get_context_length(model):,} tokens"
        f"{', and cannot stop thinking' * model.always_reasons}. {describe_location(model)}".strip()
        for model in models
    ]
    roles = ", ".join(f"{role} {name}" for role, name in config.models.items())
    plan, _, _ = await plan_consultation(
        select_experts(config, settings), "team", config, config.budgets.max_tokens, catalog
    )
    return [
        Check(name="models", detail=" ".join([f"{roles}.", *notices])),
        Check(name="plan", detail=" ".join(plan.summary), ok=plan.fan_out > 0),
    ]
