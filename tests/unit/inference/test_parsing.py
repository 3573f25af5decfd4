import json
from contextlib import suppress

import httpx
from hypothesis import given
from hypothesis import strategies as st

from folkmoot.inference.reasoning import strip_reasoning
from folkmoot.inference.responses import extract_json
from folkmoot.inference.setup.address import parse_host_url
from folkmoot.state.errors import Refused
from folkmoot.state.text import sanitize_text

WORD = st.text("bcdfgkz", min_size=3, max_size=8)
PIECES = [
    *"?.,:;()[]#*-\n ",
    "and ",
    "brief ",
    "covering ",
    "add ",
    "1. ",
    "Rent ",
    "İ",
    "ß",
    "漢",
    "<think>",
    "://",
    "@",
    "%",
]


MESS = st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join)
VALUES = st.recursive(
    st.none() | st.integers() | st.text().map(sanitize_text), lambda v: st.lists(v) | st.dictionaries(WORD, v)
)


@given(MESS)
def test_any_host_is_refused_or_becomes_a_url_that_a_client_takes(text):
    with suppress(Refused):
        url = parse_host_url(text)
        assert httpx.URL(url).scheme in ("http", "https")
        assert parse_host_url(url) == url


@given(st.dictionaries(WORD, VALUES), WORD, MESS)
def test_json_is_found_whatever_surrounds_it(value, before, after):
    assert extract_json(f"{before}\n```json\n{json.dumps(value)}{after}") == value


@given(MESS, WORD)
def test_thinking_is_never_visible(thought, said):
    assert strip_reasoning(f"{thought}</think> {said}") == said
