import pytest
from hypothesis import given
from hypothesis import strategies as st

from folkmoot.agents.request_rules import analyze_text
from folkmoot.nlp.entities import extract_entity_candidates
from folkmoot.nlp.tokens import extract_terms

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


@given(st.lists(WORD, min_size=2, max_size=12, unique=True), st.sampled_from([" and ", ", and "]))
def test_a_briefs_topics_become_its_sections(topics, joint):
    asked = f"Write a brief on the flat, covering {', '.join(topics[:-1])}{joint}{topics[-1]}."
    assert analyze_text(asked).sections == [topic.capitalize() for topic in topics]


@given(MESS)
def test_any_request_has_distinct_parts_and_any_text_has_safe_terms(text):
    parts = analyze_text(text).sections
    assert len(parts) != 1
    assert len(set(parts)) == len(parts)
    assert all(parts)
    assert not set('" \n') & set("".join(extract_terms(text)))
    assert all(name.split()[0] in text for name in extract_entity_candidates(text))


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("Write a brief on the move, covering cost, the schedule and risks.", ["Cost", "Schedule", "Risks"]),
        ("Write a brief on the move, covering costs and risks", ["Costs", "Risks"]),
        ("Write a brief on research and development", []),
        ("Brief me:\n1. Funding\n2. Research and development", ["Funding", "Research and development"]),
        ("Cover (1) sales, (2) staff and (3) debt", ["Sales", "Staff", "Debt"]),
        ("What is the rent? When does the lease end?", ["What is the rent?", "When does the lease end?"]),
        ("Who owns the flat? When did she buy it?", []),
        ("Which of Paris, Rome and Oslo is largest?", []),
    ],
)
def test_a_request_is_split_only_where_it_lists_parts(text, parts):
    assert analyze_text(text).sections == parts


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ask a team about pricing", ("team", [])),
        ("We want a swarm for the launch", ("swarm", [])),
        ("Use a mixture of experts", ("moe", [])),
        ("Consult the critic", ("team", ["critic"])),
        ("Have a swarm judge the critic's review", ("swarm", [])),
        ("Get the critic's address", None),
        ("Who leads the sales team?", None),
        ("How do I ask the team for leave?", None),
    ],
)
def test_experts_are_requested_only_by_a_command(text, expected):
    experts = analyze_text(text, ["critic"]).experts
    assert (experts and (experts.strategy, experts.names)) == expected


@pytest.mark.parametrize(
    ("text", "intent", "sections", "topic"),
    [
        ("Give me the fee from the audit report", "question", [], "Give me the fee from the audit report"),
        ("Study the history of canals, write a short report, and check it.", "brief", [], "canals"),
        (
            "A brief: staff and pay; sites, leases and rents",
            "brief",
            ["Staff and pay", "Sites, leases and rents"],
            "A brief",
        ),
    ],
)
def test_a_brief_is_the_object_of_the_request(text, intent, sections, topic):
    analysis = analyze_text(text)
    assert (analysis.intent, analysis.sections, analysis.topic) == (intent, sections, topic)
