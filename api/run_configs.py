"""Builds a run's configuration, refusing before any work whatever cannot be done."""

import asyncio

from pydantic import ValidationError

from ..agents.request_rules import is_revision_request
from ..config.profiles import load_profiles
from ..config.yamlfile import format_validation_error
from ..inference.catalog import ModelCatalog, require_consent
from ..inference.residency import SWAP_EVENT
from ..planner import roles, selection, tokens
from ..retrieval.corpus import resolve_sources
from ..state.base import JsonObject
from ..state.errors import Refused
from ..state.experts import ExpertSelection
from ..state.machine import ModelInfo
from ..state.run_config import RunConfig, RunRequest
from ..state.settings import ROLES, Settings
from ..state.text import require_text
from ..store.database import Database
from ..store.ledger import estimate_prompt_speed, list_recent_events

_SWAP_MAX_AGE_SECONDS = 7 * 24 * 3600


def parse_run_request(fields: JsonObject) -> RunRequest:
    try:
        return RunRequest.model_validate({**fields, "request": require_text(fields.get("request"), "request")})
    except ValidationError as error:
        raise Refused(f"Bad request: {format_validation_error(error)}.") from error


def build_run_config(
    request: RunRequest,
    settings: Settings,
    trusted: bool = True,
    previous: RunConfig | None = None,
    keep_models: bool = True,
) -> RunConfig:
    """All that can be decided without the model server.

    A follow-up to `previous` keeps its sources and consent and, with `keep_models`, its models."""
    fields = dict(request) | {
        key: getattr(settings, key) for key in ("mode", "budgets", "writing", "workers", "experts")
    }
    requested_models = settings.model_dump(include={"model", "models"})
    if previous:
        if previous.consultation and not request.consultation:
            raise Refused("This thread is a consultation, which has no follow-ups. Start another thread.")
        was_revision = previous.previous_request and is_revision_request(previous.request)
        fields["previous_request"] = (previous.previous_request if was_revision else previous.request)[:2000]
        fields["sources"] = previous.sources + request.sources
        fields["allow_cloud"] = list(dict.fromkeys(previous.allow_cloud + request.allow_cloud))
        trusted = trusted and previous.trusted
        if keep_models and previous.models:
            requested_models["models"] = {role: previous.models[role] for role in ROLES}
    fields["sources"] = resolve_sources(fields["sources"])
    config = RunConfig(**fields, trusted=trusted, requested_models=requested_models)
    if config.web:
        from ..retrieval.web.search import require_engine

        require_engine(settings.web)
    if config.consultation:
        if not config.experts.enabled:
            raise Refused("Experts are turned off. Set experts.enabled to true.")
        select_experts(config, settings)
    return config


def select_experts(config: RunConfig, settings: Settings) -> list[ExpertSelection]:
    assert config.consultation
    strategy, profiles = config.consultation.strategy, load_profiles(settings.agents.dir)[0]
    limit = selection.get_max_experts(strategy, config.experts)
    return selection.select_experts(config.request, strategy, config.consultation.names, profiles, limit)


async def list_chat_models(catalog: ModelCatalog) -> list[ModelInfo]:
    models = await asyncio.gather(*map(catalog.pool.find_model, await catalog.pool.list_model_names()))
    return [model for model in models if model and model.supports_chat and not model.needs_consent]


async def assign_models(config: RunConfig, catalog: ModelCatalog, database: Database) -> RunConfig:
    """`config` with a model for each role and worker, and the profile of the writer's model."""
    requested = Settings.model_validate(config.requested_models)
    names = {role: getattr(requested.models, role) or requested.model for role in ROLES}
    if not all(names.values()):
        installed = await list_chat_models(catalog)
        is_local = any(host.is_local for host in catalog.pool.hosts)
        selector = roles.RoleSelector(
            installed, catalog.machine, catalog.list_loaded_models(is_local), catalog.fits_in_memory
        )
        named, best = names["writer"] or next(filter(None, names.values()), None), selector.select_writer()
        writer = await catalog.pool.require_model(named) if named and (names["writer"] or not best) else best
        if not writer:
            host = catalog.pool.primary_host
            raise Refused(f"{host.product} at {host.url} has no local chat model. Load one, or name one with --model.")
        names["reviewer"] = names["reviewer"] or (await _select_reviewer(selector, writer, database)).name
        names = {role: name or writer.name for role, name in names.items()}
    names |= {worker.name: worker.model or names["writer"] for worker in config.workers}
    models = {role: await catalog.pool.require_model(name or "") for role, name in names.items()}
    for model in models.values():
        require_consent(model, config.allow_cloud)
        catalog.build_options(model)
    writer = models["writer"]
    prompt_speed = await asyncio.to_thread(estimate_prompt_speed, database, writer.name)
    context_length = catalog.get_context_length(writer)
    if not prompt_speed and catalog.runs_on_gpu(writer, context_length):
        prompt_speed = tokens.FAST_TOKENS_PER_SECOND
    profile = tokens.select_profile(writer, prompt_speed)
    return config.model_copy(
        update={
            "models": {role: model.name for role, model in models.items()},
            "model_profile": profile,
            "evidence_chars": tokens.choose_evidence_chars(profile, context_length, prompt_speed),
        }
    )


async def _select_reviewer(selector: roles.RoleSelector, writer: ModelInfo, database: Database) -> ModelInfo:
    """`writer` itself, if the other candidate has recently been seen to swap with it."""
    if (reviewer := selector.select_reviewer(writer)) == writer:
        return writer
    swaps = await asyncio.to_thread(list_recent_events, database, SWAP_EVENT, _SWAP_MAX_AGE_SECONDS)
    is_swapped = any({writer.name, reviewer.name} <= {swap["model"], *swap["evicted_models"]} for swap in swaps)
    return writer if is_swapped else reviewer
