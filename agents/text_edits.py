"""Edits that code makes to a draft, sentence by sentence."""

import re

from ..nlp.markup import format_source_sentence, map_prose, strip_citations, strip_markup
from ..nlp.quantities import extract_quantities, find_missing_quantities
from ..nlp.tokens import collapse_whitespace, compute_jaccard_similarity, mentions_any_topic
from ..retrieval.context_selection import split_passage
from ..state.evidence import Passage
from ..state.tasks import Section, TaskResult
from ..verification.claims import find_claim_spans, split_claims

_REPEAT, _RETOLD = 0.8, 0.6
_MOST_ADDED = 5
_EMPTY_ITEM = re.compile(r"(?m)^[ \t]*(?:[-*+•]|[0-9]{1,2}[.)])?[ \t]*$")
_MATERIAL = r"(?:notes?|text|context|information|sources?|documents?|passages?)"
_LEAD_IN = re.compile(
    rf"(?:\A|(?<=[.!?] ))(?:Answer:|(?:According to|Based on|From) the (?:\w+ )?{_MATERIAL}(?: \w+)?,)\s*(\w)"
)
_ABSTAINS = re.compile(
    rf"\b{_MATERIAL}(?: \w+)? (?:do|does)(?: not|n't) (?:\w+ly )?(?:say|mention|contain|provide|specify|include|state|give|support)"
    rf"|\b(?:not (?:\w+ly )?(?:mentioned|specified|provided|stated|given|available)|no (?:information|mention).*)"
    rf" in the (?:\w+ )?{_MATERIAL}",
    re.I,
)


def clean_model_output(text: str, title: str) -> str:
    """Without headings, typed references or talk about the notes."""
    text = re.split(r"(?im)^\W*(?:references|sources)\W*$", strip_citations(text))[0]
    heading = re.compile(rf"(?im)^(?:#.*{f'|[*:_ ]*{re.escape(title)}[*:_ ]*' * bool(title)})$\n?")
    text = map_prose(text, lambda prose: heading.sub("", prose))
    text = _LEAD_IN.sub(lambda match: match[1].upper(), text.strip())
    if title:
        text = re.sub(rf"(?i)\A\W*{re.escape(title)}\W*:\W*", "", text)
    return text


def is_abstention(sentence: str) -> bool:
    return bool(_ABSTAINS.search(sentence))


def replace_claims(text: str, changes: dict[int, str]) -> str:
    """Replaces claims by their position. An empty replacement removes one."""
    for position, (start, end) in reversed(list(enumerate(find_claim_spans(text)))):
        if position in changes:
            text = text[:start] + changes[position] + (text[end:] if changes[position] else text[end:].lstrip(" "))
    return map_prose(text, lambda prose: re.sub(r"\n{3,}", "\n\n", _EMPTY_ITEM.sub("", prose))).strip()


def apply_revision(result: TaskResult) -> str:
    """The section's text once this entry of the writer's is applied."""
    task, new = result.task, clean_model_output(result.text, result.task.section)
    failing = {claim.text for claim in task.unsupported_claims}
    positions = [i for i, sentence in enumerate(split_claims(task.previous_text)) if sentence in failing]
    if not positions or not new or len(positions) == len(split_claims(task.previous_text)):
        return new
    return replace_claims(
        task.previous_text,
        dict.fromkeys(positions, "") | {positions[0]: " ".join(split_claims(new)[: len(positions) + 1])},
    )


def remove_duplicate_sentences(text: str, previous_sentences: list[str]) -> str:
    """Drops sentences that repeat one in `said` or before them, or only say that the notes are silent."""
    previous_sentences, dropped = list(previous_sentences), {}
    for position, sentence in enumerate(split_claims(text)):
        if is_abstention(sentence) or any(_is_duplicate(sentence, other) for other in previous_sentences):
            dropped[position] = ""
        else:
            previous_sentences.append(sentence)
    return replace_claims(text, dropped)


def find_repeated_claims(section: Section, before: list[Section]) -> list[int]:
    """The positions of sentences that rest wholly on quotes already used, and bring no new figure or few new words."""
    earlier = [claim for other in before for claim in other.claims if claim.verdict == "supported"]
    repeats = []
    for position, claim in enumerate(section.claims):
        used = {citation.quote for other in earlier for citation in other.citations}
        old = claim.verdict == "supported" and used.issuperset(citation.quote for citation in claim.citations)
        retold = extract_quantities(claim.text) or any(
            compute_jaccard_similarity(claim.text, other.text) >= _RETOLD for other in earlier
        )
        if old and retold and not find_missing_quantities(claim.text, " ".join(other.text for other in earlier)):
            repeats.append(position)
        earlier += [claim] if claim.verdict == "supported" else []
    return repeats if len(repeats) < len(section.claims) else repeats[1:]


def truncate_to_words(text: str, words: int) -> str:
    """Drops whole sentences from the end, once the text is well past its length. The first always stays."""
    ends = [end for _, end in find_claim_spans(text)]
    return replace_claims(text, {i: "" for i, end in enumerate(ends) if i and len(text[:end].split()) > 1.4 * words})


def find_omitted_quantities(passages: list[Passage], written: str) -> list[str]:
    """Source sentences with figures that the writer left out, so that a brief is no vaguer than its evidence."""
    added: list[str] = []
    # A table's rows read as fragments, so they are used only where there is no prose.
    for passage in [passage for passage in passages if not passage.verbatim] or passages:
        for sentence in split_passage(passage):
            counts = passage.kind == "table"
            whole = passage.verbatim or (sentence.endswith((".", "。")) and not strip_markup(sentence)[:1].islower())
            usable = whole and not passage.outdated and not counts and 25 < len(collapse_whitespace(sentence)) < 320
            if (
                usable
                and any(map(str.isdigit, sentence))
                and find_missing_quantities(sentence, " ".join([written, *added]))
            ):
                added.append(format_source_sentence(sentence))
    return added[:_MOST_ADDED]


def _is_duplicate(sentence: str, other: str) -> bool:
    same_figures = not extract_quantities(sentence) or not find_missing_quantities(sentence, other)
    return compute_jaccard_similarity(sentence, other) >= _REPEAT and same_figures


def remove_topics(text: str, topics: list[str]) -> str:
    """`text` without the sentences that mention one of `topics`."""
    matches = [index for index, sentence in enumerate(split_claims(text)) if mentions_any_topic(sentence, topics)]
    return replace_claims(text, dict.fromkeys(matches, "")) if matches else text
