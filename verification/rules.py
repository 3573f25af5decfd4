"""Named rules that refuse a claim whatever its score. Each returns the reason, or "" if it has no objection."""

import re
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from ..nlp.comparisons import is_comparison_unstated
from ..nlp.entities import extract_entities
from ..nlp.quantities import extract_quantities, find_missing_quantities
from ..nlp.tokens import extract_terms
from ..state.evidence import ReasonCode
from .premises import PremiseSelector
from .sentences import Keys, Sentence, extract_keys, format_premise, get_entity_keys

_ADDRESS = re.compile(r"https?://[^\s<>)\]]*[\w/]|[\w.+-]{1,64}@[\w.-]+\w")
_CONTRAST = re.compile(r"\b(?:instead|by contrast)\b(?! of)", re.I)
_ASIDE = re.compile(r"[0-9]|ly\b|\b(?:however|though|therefore|example|instance|etc)\b")


class RuleInput(NamedTuple):
    claim: str
    question: str
    cover: list[Sentence]
    selector: PremiseSelector


def check_quantities(case: RuleInput) -> str:
    premise = format_premise(case.cover)
    missing = [quantity.text for quantity in find_missing_quantities(case.claim, premise)]
    return _describe_missing(missing + [address for address in _ADDRESS.findall(case.claim) if address not in premise])


def check_entities(case: RuleInput) -> str:
    """One word of a name will do, as "Dr Okafor" for "Ngozi Okafor", unless the rest is a near miss."""
    known, premise = _collect_stems(case), format_premise(case.cover)
    stems = {name: {term[:5] for term in extract_terms(name) if len(term) > 2} for name in extract_entities(case.claim)}
    return _describe_missing(
        [name for name, own in stems.items() if own and (not own & known or _is_misspelled(name, premise))]
    )


def check_list_items(case: RuleInput) -> str:
    """NLI models pass an invented item among true ones."""
    items = re.split(r",(?: and| or)? | (?:such as|including) ", case.claim)[1:]
    short_items = [item.rstrip(".") for item in items if len(item.split()) <= 2 and not _ASIDE.search(item)]
    stems, known = {item: {term[:5] for term in extract_terms(item)} for item in short_items}, _collect_stems(case)
    return _describe_missing([item for item, own in stems.items() if own and not own & known and len(short_items) > 1])


def check_subject(case: RuleInput) -> str:
    """A quantity, a table row, or a sentence under another heading must be tied to the name that the claim gives it."""
    sentences = case.selector.sentences
    for name, statement in find_unlinked_names(case.selector):
        name_keys = frozenset(extract_terms(name))
        has_own_section = any(name_keys <= s.context_keys - s.keys and not s.antecedents for s in sentences)
        has_quantity = any(q.is_required and q.values & statement.keys for q in extract_quantities(case.claim))
        if has_own_section or has_quantity or statement.passage.verbatim:
            return f"the sources do not say this of {name}"
    return ""


def check_alternatives(case: RuleInput) -> str:
    """A sentence with "instead" opposes the one before it, so the two do not add up to one fact."""
    for first, second in pairwise(case.cover):
        is_adjacent = first.passage == second.passage and first.position + 1 == second.position
        if (
            is_adjacent
            and _CONTRAST.search(second.text)
            and len(case.selector.clauses) < 3
            and not _CONTRAST.search(case.claim)
        ):
            return f"it joins two alternatives: “{second.text}”"
    return ""


def check_comparison(case: RuleInput) -> str:
    """NLI models cannot tell which of two quantities is greater."""
    is_unstated = is_comparison_unstated(case.claim, [format_premise([s]) for s in case.cover], case.question)
    return "the sources do not make this comparison" if is_unstated else ""


def find_unlinked_names(selector: PremiseSelector) -> list[tuple[str, Sentence]]:
    """Each name whose clause is stated by a sentence that neither mentions it nor shares a name with one that does."""
    unlinked = []
    for clause in selector.clauses:
        for name in _extract_simple_names(clause):
            name_keys = frozenset(extract_terms(name))
            mentions = [s for s in selector.sentences if name_keys <= s.context_keys]
            predicate = extract_keys(clause) - name_keys
            best_count = max(len(predicate & s.context_keys) for s in selector.sentences)
            statements = [s for s in selector.ranked if len(predicate & s.context_keys) == best_count]
            if mentions and best_count > 1 and not any(_is_linked(s, name_keys, mentions) for s in statements):
                unlinked.append((name, statements[0]))
    return unlinked


RULES: dict[ReasonCode, Callable[[RuleInput], str]] = {
    "missing_quantity": check_quantities,
    "missing_entity": check_entities,
    "missing_list_item": check_list_items,
    "other_subject": check_subject,
    "joined_alternatives": check_alternatives,
    "unstated_comparison": check_comparison,
}
LANGUAGE_NEUTRAL_RULES: tuple[ReasonCode, ...] = ("missing_quantity",)


def _extract_simple_names(clause: str) -> list[str]:
    """Split at function words, so that "Revenue in Greater China" gives "Greater China". Dates are not names."""
    parts = [part for name in extract_entities(clause) for part in re.split(r" (?:[a-z]+ )+", name)]
    names = [part for part in parts if " " in part or not (clause.startswith(part) or extract_quantities(part))]
    return [name for name in names if len("".join(extract_terms(name))) > 1]


def _is_linked(statement: Sentence, name_keys: Keys, mentions: list[Sentence]) -> bool:
    names = get_entity_keys(statement)
    # As "Okafor said" does for "Ngozi Okafor".
    opens_with_short_form = not statement.passage.verbatim and name_keys.intersection(
        extract_terms(statement.text.partition(" ")[0])
    )
    if statement in mentions or opens_with_short_form or any(name < name_keys for name in names):
        return True
    return any(name <= mention.keys for mention in mentions for name in names)


def _collect_stems(case: RuleInput) -> set[str]:
    terms = extract_terms(" ".join(f"{s.passage.heading} {s.lead_in} {s.passage.text}" for s in case.cover))
    terms += [key for sentence in case.cover for key in sentence.context_keys if isinstance(key, str)]
    return {term[:5] for term in [*terms, *(t for q in extract_quantities(case.claim) for t in extract_terms(q.text))]}


def _is_misspelled(name: str, text: str) -> bool:
    """Small models lose their way in a rare name, as in "Ann Oddsworth" for "Ann Oddstone"."""
    text_terms = extract_terms(text)
    return any(
        first == before and word[:3] == other[:3] and not (word.startswith(other) or other.startswith(word))
        for first, word in pairwise(extract_terms(name))
        if word not in text_terms
        for before, other in pairwise(text_terms)
    )


def _describe_missing(items: list[str]) -> str:
    return f"the sources do not give {', '.join(dict.fromkeys(items))} here" if items else ""
