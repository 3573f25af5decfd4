import pytest

from folkmoot.nlp.comparisons import is_comparison_unstated


@pytest.mark.parametrize(
    ("claim", "source", "refused"),
    [
        ("Ann was born first, in 1933.", "Ann (born 1933) wrote her first novel after the war.", True),
        ("The mill was built more recently.", "The mill was built in 1974.", True),
        ("The mill had more staff.", "The mill had 40 staff.", True),
        ("The mill is taller, at 60 ft.", "The mill is 60 ft tall.", True),
        ("The mill is the cheapest.", "The mill costs £900.", True),
        ("The mill is cheaper.", "Bread is cheaper than cake.", True),
        ("The mill opened earlier than the dock.", "The mill opened before the dock.", False),
        ("The mill is the biggest in Kent.", "It is Kent's largest mill.", False),
        ("The lower floor is damp.", "Damp affects the mill's lower floor.", False),
        ("The mill has more than 40 staff.", "The mill has over 40 staff.", False),
        ("The first payment is due ten days later.", "Payment one is due in ten days.", False),
    ],
)
def test_an_order_must_be_one_that_the_source_gives(claim, source, refused):
    assert is_comparison_unstated(claim, [source]) == refused
