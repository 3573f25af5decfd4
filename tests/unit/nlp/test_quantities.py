import pytest
from hypothesis import given
from hypothesis import strategies as st

from folkmoot.nlp.quantities import find_missing_quantities


@pytest.mark.parametrize(
    ("a", "b"),
    [
        *[
            ("$85M", "85 million dollars"),
            ("€1.2bn", "EUR 1,200,000,000"),
            ("12%", "twelve percent"),
            ("40k", "40 000"),
        ],
        *[
            ("1.234,50", "1,234.5"),
            ("twenty-five", "25"),
            ("2027-03-04", "March 4th, 2027"),
            ("4 Mar 2027", "04/03/2027"),
        ],
    ],
)
def test_equal_figures_match_however_they_are_written(a, b):
    assert not find_missing_quantities(f"It is {a}.", f"It is {b}.")


@pytest.mark.parametrize(
    ("a", "b"),
    [
        *[
            ("21%", "12%"),
            ("$85M", "$85"),
            ("$85M", "€85M"),
            ("85 billion", "85 million"),
            ("-4", "4"),
            ("3 weeks", "3 months"),
        ],
        *[("4 May", "4 March and 9 May"), ("in June", "in July"), ("Monday", "Friday"), ("1.5", "15"), ("six", "60")],
    ],
)
def test_different_figures_do_not(a, b):
    assert find_missing_quantities(f"It is {a}.", f"It is {b}.")


@given(st.integers(0, 10**12), st.integers(0, 10**12))
def test_a_number_matches_itself_and_no_other(a, b):
    assert bool(find_missing_quantities(f"We sold {a:,} units.", f"Sales: {b}")) == (a != b)
