"""Who is consulted. Pure and lexical: the same objective and profiles always give the same experts."""

from ..nlp.tokens import extract_terms
from ..state.errors import Refused
from ..state.experts import ExpertProfile, ExpertSelection
from ..state.settings import ExpertSettings, Strategy

_POLICY = {"team": 3, "swarm": 7, "moe": 4}
_TEAM = ("architect", "critic", "verifier")
_MAX_KEYWORDS, _MAX_CHARS = 64, 8000
_IGNORED_TERMS = frozenset(extract_terms("ask team swarm expert give look find"))


def get_max_experts(strategy: Strategy, settings: ExpertSettings) -> int:
    cap = {"team": settings.max_team_experts, "swarm": settings.max_swarm_workers, "moe": settings.max_moe_experts}
    return min(_POLICY[strategy], cap[strategy] or _POLICY[strategy])


def select_experts(
    objective: str, strategy: Strategy, names: list[str], profiles: list[ExpertProfile], limit: int
) -> list[ExpertSelection]:
    """Named experts come back in full, even past `limit`, so that the plan can say who was left out."""
    by_name = {profile.name.casefold(): profile for profile in sorted(profiles, key=lambda p: p.name)}
    requested_names = list(dict.fromkeys(name.strip().casefold() for name in names))
    if unknown := [name for name in requested_names if name not in by_name]:
        valid = ", ".join(profile.name for profile in by_name.values())
        raise Refused(f"There is no expert named {unknown[0]!r}. Choose from: {valid}.")
    if requested_names:
        return [ExpertSelection(profile=by_name[name], reason="requested by name") for name in requested_names]
    if strategy == "team":
        group = [by_name[name] for name in dict.fromkeys([*_TEAM, *by_name]) if name in by_name]
        return [ExpertSelection(profile=profile, reason="member of the standing team") for profile in group[:limit]]
    keywords = set(_extract_keywords(objective)[:_MAX_KEYWORDS])
    route = _select_swarm if strategy == "swarm" else _select_mixture
    return route(keywords, list(by_name.values()), limit)


def _extract_keywords(text: str) -> list[str]:
    return [term for term in dict.fromkeys(extract_terms(text[:_MAX_CHARS])) if term not in _IGNORED_TERMS]


def _score_relevance(keywords: set[str], profile: ExpertProfile) -> int:
    cases = keywords.intersection(_extract_keywords(" ".join(profile.use_cases)))
    return 3 * len(cases) + len(keywords.intersection(_extract_keywords(profile.description)) - cases)


def _get_contract(profile: ExpertProfile) -> tuple[object, ...]:
    def normalize_text(text: str) -> str:
        return " ".join(text.casefold().split())

    cases = frozenset(map(normalize_text, profile.use_cases))
    return (
        normalize_text(profile.model or ""),
        normalize_text(profile.description),
        cases,
        normalize_text(profile.system_prompt),
    )


def _select_mixture(keywords: set[str], profiles: list[ExpertProfile], limit: int) -> list[ExpertSelection]:
    matching = sorted(
        (p for p in profiles if _score_relevance(keywords, p)), key=lambda p: -_score_relevance(keywords, p)
    )
    selections = [
        ExpertSelection(profile=p, reason=f"matches the objective (score {_score_relevance(keywords, p)})")
        for p in matching
    ]
    fallback = [ExpertSelection(profile=p, reason="no specialist matches") for p in profiles if p.name == "generalist"]
    return selections[:limit] or fallback


def _select_swarm(keywords: set[str], profiles: list[ExpertProfile], limit: int) -> list[ExpertSelection]:
    distinct = {_get_contract(profile): profile for profile in reversed(profiles)}
    remaining = sorted(distinct.values(), key=lambda p: p.name)
    profile_keywords = {
        p.name: set(_extract_keywords(" ".join([p.description, *p.use_cases, p.system_prompt]))) for p in remaining
    }
    selections: list[ExpertSelection] = []
    covered = set[str]()
    while remaining and len(selections) < limit:
        best = max(
            remaining,
            key=lambda p: (
                (1 + _score_relevance(keywords, p))
                * (1 + len(profile_keywords[p.name] - covered))
                / (1 + len(profile_keywords[p.name]))
            ),
        )
        reason = "relevant to the objective" if _score_relevance(keywords, best) else "adds a different view"
        selections.append(ExpertSelection(profile=best, reason=reason))
        covered |= profile_keywords[best.name]
        remaining.remove(best)
    return selections
