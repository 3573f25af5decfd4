"""Answers "what changed" by aligning two documents, and citing both sides of each difference."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import PurePath

from ...nlp.markup import strip_markup
from ...nlp.questions import extract_content_terms
from ...nlp.tokens import compute_jaccard_similarity, extract_terms
from ...retrieval.corpus import Corpus
from ...state.answers import Answer
from ...state.evidence import Claim
from ...verification.sentences import Sentence, extract_sentences
from .drafts import AnswerDraft

_COMPARISON = re.compile(
    r"\bwhat(?:'s| has| have| was| is)? (?:changed|new)\b|\bdiffer\w*|\bchanges\b|\bcompare\b", re.I
)
_FRAME_TERMS = frozenset(
    extract_terms(
        "change new old differ difference different compare two version document file draft edition made list"
    )
)
_MAX_PASSAGES, _MAX_DIFFERENCES, _MAX_ALIGNED = 20_000, 60, 200
_MIN_SIMILARITY, _MIN_SHARED = 0.4, 0.3


def compare_documents(question: str, corpus: Corpus) -> AnswerDraft | None:
    """None unless `question` asks only for the differences between two documents that are largely the same."""
    if not _COMPARISON.search(question) or len(sources := corpus.find_document_pair(question)) != 2:
        return None
    (old, old_count), (new, new_count) = (corpus.list_source_passages(source, _MAX_PASSAGES) for source in sources)
    titles = [*sources, *(passage.heading.partition(" > ")[0] for passage in (*old[:1], *new[:1]))]
    if extract_content_terms(question) - _FRAME_TERMS.union(*map(extract_terms, titles)):
        return None
    sides = [[s for p in passages if p.kind != "table" for s in extract_sentences(p)] for passages in (old, new)]
    pairs = list(_align_sentences(*sides))
    if sum(None in pair for pair in pairs) > (1 - _MIN_SHARED) * sum(map(len, sides)) or not pairs:
        return None
    paths = list(map(PurePath, sources))
    names = [path.name if paths[0].name != paths[1].name else f"{path.parent.name}/{path.name}" for path in paths]
    claims = [_describe_difference(pair, names) for pair in pairs[:_MAX_DIFFERENCES]]
    issue = f"only the first {len(claims)} differences are listed" * (len(pairs) > _MAX_DIFFERENCES)
    if max(old_count, new_count) > _MAX_PASSAGES:
        issue = f"only the first {_MAX_PASSAGES:,} passages of each document were compared"
    answer = Answer(kind="comparison", issue=issue)
    return AnswerDraft(answer, claims, "\n".join(f"- {claim.text}" for claim in claims))


def _align_sentences(old: list[Sentence], new: list[Sentence]) -> Iterator[tuple[Sentence | None, Sentence | None]]:
    """The sentences that differ, each with its counterpart if it has one. A sentence that only moved is no change."""
    old_texts, new_texts = ([strip_markup(sentence.text) for sentence in side] for side in (old, new))
    blocks = [block for block in SequenceMatcher(None, old_texts, new_texts).get_opcodes() if block[0] != "equal"]
    removed = [sentence for _, start, end, _, _ in blocks for sentence in old[start:end]]
    added = [sentence for _, _, _, start, end in blocks for sentence in new[start:end]]
    moved = set(map(_get_identity, removed)).intersection(map(_get_identity, added))
    added = [sentence for sentence in added if _get_identity(sentence) not in moved]
    for sentence in (sentence for sentence in removed if _get_identity(sentence) not in moved):
        similarities = [_compute_similarity(sentence, other) for other in added[:_MAX_ALIGNED]]
        is_matched = similarities and max(similarities) >= _MIN_SIMILARITY
        yield sentence, added.pop(similarities.index(max(similarities))) if is_matched else None
    yield from ((None, sentence) for sentence in added)


def _get_identity(sentence: Sentence) -> tuple[str, str]:
    return sentence.passage.heading.partition(" > ")[2], strip_markup(sentence.text)


def _compute_similarity(first: Sentence, second: Sentence) -> float:
    """Table rows correspond only if they have the same row header."""
    if first.passage.cells or second.passage.cells:
        return float(first.passage.cells[:1] == second.passage.cells[:1])
    return compute_jaccard_similarity(first.text, second.text)


def _describe_difference(pair: tuple[Sentence | None, Sentence | None], names: list[str]) -> Claim:
    old, new = pair
    if old and new and old.passage.cells:
        changed = [
            "; ".join(
                f"{cell.column_header}: {cell.text}" for cell in row.passage.cells if cell not in other.passage.cells
            )
            for row, other in ((old, new), (new, old))
        ]
        text = f"{old.passage.cells[0].text}: {names[0]} has “{changed[0]}”, and {names[1]} has “{changed[1]}”."
    else:
        parts = [f"{name} says “{strip_markup(s.text)}”" for name, s in zip(names, pair, strict=True) if s]
        text = ", and ".join(parts) if old and new else f"Only {parts[0]}"
    return Claim(text=text, verdict="supported", citations=[sentence.to_citation() for sentence in pair if sentence])
