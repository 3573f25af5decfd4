from hypothesis import given
from hypothesis import strategies as st

from folkmoot.state.settings import Budgets


@given(st.integers(0, 99), st.integers(0, 99), st.integers(1, 99), st.sampled_from(["", " "]))
def test_a_duration_is_the_sum_of_its_parts(h, m, s, gap):
    assert Budgets(deadline=f"{h}h{gap}{m}m{gap}{s}s").deadline == 3600 * h + 60 * m + s
