import pytest
from hypothesis import given
from hypothesis import strategies as st

from folkmoot.planner import tokens
from folkmoot.state.machine import ModelInfo
from folkmoot.state.model_profile import CAPABLE_PROFILE, SMALL_PROFILE


@given(st.integers(-5, 10_000), st.integers(0, 9), st.integers(1, 2000))
def test_the_token_split_never_overspends_and_wastes_nothing(total, experts, ceiling):
    shares = tokens.split_tokens(total, experts, ceiling)
    assert len(shares) == max(min(experts, total), 0)
    assert all(1 <= share <= ceiling for share in shares)
    assert sum(shares) == min(max(total, 0), ceiling * len(shares))
    assert max(shares, default=0) - min(shares, default=0) <= 1


def test_a_fast_capable_model_is_given_more_to_read():
    slow, fast = (tokens.choose_evidence_chars(CAPABLE_PROFILE, 8192, speed) for speed in (30, 3000))
    assert tokens.choose_evidence_chars(SMALL_PROFILE, 4096, 3000) <= slow < fast


@pytest.mark.parametrize(
    ("parameter_count", "expected"), [(10**9, SMALL_PROFILE), (8 * 10**9, CAPABLE_PROFILE), (None, CAPABLE_PROFILE)]
)
def test_only_a_model_known_to_be_small_gets_the_small_profile(parameter_count, expected):
    model = ModelInfo(name="m", location="local", metadata={"general.parameter_count": parameter_count})
    assert tokens.select_profile(model) == expected
