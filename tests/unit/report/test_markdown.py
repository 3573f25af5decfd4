import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from folkmoot.report.markdown import escape_markdown


@given(st.text("`~![]()<>a:\\\n /", max_size=30))
def test_escaped_text_has_no_link_image_or_html(text):
    html = MarkdownIt("commonmark").render(escape_markdown(f"x{text}![a](b)<img src=c>"))
    assert "<img" not in html
    assert "<a" not in html


@pytest.mark.parametrize(
    "text",
    ["```\n<img src=x>\n```", "```\n ```\n<img src=x>\n```", "~~~\n```\n~~~\n<img src=x>\n```", "a ```\n<img src=x>"],
)
def test_a_fence_never_lets_html_through(text):
    assert "<img" not in MarkdownIt("commonmark").render(escape_markdown(text))


def test_code_is_not_escaped():
    assert escape_markdown("Run:\n\n```\nf(a[0])(<b>)\n```") == "Run:\n\n```\nf(a[0])(<b>)\n```"
