"""Plans a consultation from the live inventory and one snapshot of the machine. Calls no model."""

from ..inference.catalog import ModelCatalog, describe_location, locate_model, require_consent
from ..planner import selection, tokens
from ..planner.explain import explain_admission
from ..state.errors import Refused
from ..state.experts import ConsultationPlan, ExpertResult, ExpertSelection
from ..state.machine import ModelInfo
from ..state.run_config import RunConfig
from ..state.settings import Strategy

SYNTHESIS_TOKENS, _REPORT_TOKENS = 500, 768


async def plan_consultation(
    selections: list[ExpertSelection],
    strategy: Strategy,
    config: RunConfig,
    remaining_tokens: int,
    catalog: ModelCatalog,
    finished_count: int = 0,
) -> tuple[ConsultationPlan, list[ExpertResult], list[ModelInfo]]:
    """The plan, a result for each of `selections`, and the admitted models. `finished_count` experts have reported."""
    await catalog.refresh()
    results: dict[str, ExpertResult] = {}
    candidates: list[tuple[str, ModelInfo]] = []
    for selected in selections:
        name, model_name = selected.profile.name, selected.profile.model or config.models["writer"]
        model = await catalog.pool.find_model(model_name)
        result = ExpertResult(
            name=name,
            model=model_name,
            location="unknown",
            reason=selected.reason,
            status="failed",
            error="model_missing",
        )
        if model and model.supports_chat:
            known = {"model": model.name, "location": model.location, "notice": describe_location(model)}
            try:
                require_consent(model, config.allow_cloud)
                candidates.append((name, model))
                result = result.model_copy(update={**known, "status": "skipped", "error": "not_admitted"})
            except Refused as refusal:
                result = result.model_copy(update={**known, "error": "consent_required", "notice": str(refusal)})
        results[name] = result

    candidates = candidates[: max(selection.get_max_experts(strategy, config.experts) - finished_count, 0)]
    admission = await catalog.admit_models([model for _, model in candidates], config.experts)
    total = remaining_tokens - min(SYNTHESIS_TOKENS, remaining_tokens // 4)
    shares = tokens.split_tokens(total, admission.fan_out, config.experts.max_eval_tokens or _REPORT_TOKENS)
    for i, (name, model) in enumerate(candidates[: admission.fan_out]):
        model = locate_model(model, await catalog.pool.list_candidate_hosts(model, admission))
        location = {"location": model.location, "notice": describe_location(model)}
        change = (
            {"status": "planned", "error": None, "max_tokens": shares[i]} if i < len(shares) else {"error": "budget"}
        )
        results[name] = results[name].model_copy(update=change | location)
    if len(shares) < admission.fan_out:
        limited = {"fan_out": len(shares), "bottleneck": "the token budget", "advice": "Raise --max-tokens."}
        admission = admission.model_copy(update=limited)
    plan = ConsultationPlan(
        **admission.model_dump(),
        strategy=strategy,
        selected=len(selections),
        summary=explain_admission(admission, len(selections)),
    )
    return plan, list(results.values()), [model for _, model in candidates[: len(shares)]]
