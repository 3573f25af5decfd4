import lxml.html
import pytest

from folkmoot.report.claim_links import render_linked_claims
from folkmoot.report.html import strip_references
from folkmoot.report.markdown import MarkdownReport
from folkmoot.state.evidence import Citation, Claim


@pytest.mark.parametrize(
    ("text", "sentences", "expected"),
    [
        ("**Rent rose. Tax fell.**", ["**Rent rose.", "Tax fell.**"], ["Rent rose.", "Tax fell."]),
        ("## Up 5%\n\n- Rent rose.", ["## Up 5%", "Rent rose."], ["Up 5%", "Rent rose."]),
        ("It is <b>so</b>.", ["It is <b>so</b>."], ["It is <b>so</b>."]),
        ("Tax fell. Income Tax fell.", ["Tax fell.", "Income Tax fell."], ["Tax fell.", "Income Tax fell."]),
        ("Run it.\n\n```\nls <a> [1]\n```", ["Run it.", "```\nls <a> [1]\n```"], ["Run it.", "ls <a> [1]\n"]),
        ("Read `rows[1]` first.", ["Read `rows[1]` first."], ["Read rows[1] first."]),
    ],
)
def test_each_claim_is_wrapped_and_followed_by_its_link(text, sentences, expected):
    citations = [Citation(source="a.md", quote="q")]
    claims = [Claim(text=sentence, verdict="supported", citations=citations) for sentence in sentences]
    report = MarkdownReport([])
    report.add_section("", text, claims)
    html = render_linked_claims(
        strip_references(report.render(), 1), claims, 1, "<a>{} {}</a>".format, "<button>{}</button>".format
    )
    root = lxml.html.fromstring(f"<div>{html}</div>")
    wrapped = ["".join(root.xpath(f"//span[@data-claim={index}]/text()")) for index in range(len(claims))]
    assert [part.strip("*\N{NO-BREAK SPACE}") for part in wrapped] == expected
    assert root.xpath("//a/text()") == [f"{index} ['1']" for index in range(len(claims))]
    assert not root.xpath("//b | //button")


def test_a_claim_that_the_opening_repeats_is_linked_in_both_positions():
    claims = [Claim(text=text, verdict="unsupported") for text in ("Rent rose.", "Tax fell.")]
    text = "Tax fell. **[unsupported]**\n\nRent rose. **[unsupported]** Tax fell. **[unsupported]**"
    html = render_linked_claims(text, claims, 0, "<a>{}</a>".format, str)
    assert lxml.html.fromstring(html).xpath("//a/text()") == ["1", "0", "1"]
