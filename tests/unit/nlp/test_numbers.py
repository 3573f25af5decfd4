from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from folkmoot.nlp.numbers import parse_number_column


@given(st.lists(st.decimals(-(10**7), 10**7, places=2), min_size=1), st.sampled_from([",.", ".,", " ,", "'."]))
def test_a_column_reads_the_same_in_each_convention(values, marks):
    cells = [f"{value:,f}".translate(str.maketrans(",.", marks)) + " €" for value in values]
    assert [parse_number_column(cells).values[cell] for cell in cells] == values


@pytest.mark.parametrize("cells", [["1.200", "850"], ["$5", "€6"], ["5 kg", "6 g"], ["1,2,3"], ["2027-01-04"], [""]])
def test_a_column_with_two_readings_or_none_is_no_number(cells):
    assert parse_number_column(cells) is None
    assert parse_number_column(["1.200", "0.5"]).values["1.200"] == Decimal("1.2")
