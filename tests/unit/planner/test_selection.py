from hypothesis import given
from hypothesis import strategies as st

from folkmoot.config.profiles import BUILT_IN_PROFILES, load_profiles
from folkmoot.planner.selection import get_max_experts, select_experts
from folkmoot.state.experts import ExpertProfile
from folkmoot.state.settings import ExpertSettings


def chosen(objective, strategy, names=(), extra=(), limit=7):
    return [
        pick.profile.name
        for pick in select_experts(objective, strategy, list(names), [*BUILT_IN_PROFILES, *extra], limit)
    ]


def test_a_team_is_the_names_given_or_a_stable_group():
    assert chosen("x", "team", [" Verifier", "critic", "critic"]) == ["verifier", "critic"]
    assert (
        chosen("x", "team", limit=3) == chosen("security risks", "team", limit=3) == ["architect", "critic", "verifier"]
    )


def test_a_mixture_routes_by_use_cases_then_descriptions_then_the_generalist():
    extra = [ExpertProfile(name="a", description="knows taxes"), ExpertProfile(name="b", use_cases=["tax"])]
    assert chosen("Our taxes", "moe", extra=extra) == ["b", "a"]
    assert chosen("zebras", "moe") == ["generalist"]


def test_a_swarm_leads_with_relevance_and_skips_equivalent_contracts():
    twins = [
        ExpertProfile(name=name, description=text, use_cases=["tax"])
        for name, text in (("a", "Tax  law"), ("b", "tax law"))
    ]
    names = chosen("tax", "swarm", extra=twins)
    assert names[0] == "a"
    assert "b" not in names
    assert len(names) == 6


@given(st.text(), st.sampled_from(["team", "swarm", "moe"]), st.permutations(BUILT_IN_PROFILES), st.integers(1, 7))
def test_selection_is_deterministic_bounded_and_quotes_nothing(objective, strategy, profiles, limit):
    picks = select_experts(objective + " zyxxy", strategy, [], profiles, limit)
    assert picks == select_experts(objective + " zyxxy", strategy, [], BUILT_IN_PROFILES, limit)
    assert 1 <= len(picks) <= limit
    assert not any("zyxxy" in pick.reason for pick in picks)


def test_settings_only_lower_the_fan_out():
    assert [get_max_experts(strategy, ExpertSettings()) for strategy in ("team", "swarm", "moe")] == [3, 7, 4]
    assert [get_max_experts("team", ExpertSettings(max_team_experts=n)) for n in (2, 9)] == [2, 3]


def test_a_malformed_profile_is_named_and_the_rest_load(write, tmp_path):
    write("root/agents/good/agent.yaml", "")
    write("root/agents/bad/agent.yaml", "name: [")
    profiles, warnings = load_profiles(tmp_path / "root")
    assert "good" in [profile.name for profile in profiles]
    assert len(profiles) == 6
    assert "bad" in warnings[0]
