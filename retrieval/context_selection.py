"""Chooses the text that a writer reads: the best sentences, each extended to the whole unit that it belongs to."""

from collections.abc import Iterator
from typing import NamedTuple

from ..nlp.protocols import Embedder
from ..nlp.sentences import find_sentence_spans, split_sentences
from ..nlp.tokens import extract_terms
from ..state.evidence import Passage
from .clauses import find_clause_references
from .fusion import Candidate
from .query import Query
from .units import (
    TextRange,
    find_introduced_block,
    find_unit,
    get_table_key,
    join_ranges,
    list_table_rows,
    measure_passage,
)
from .view import IndexView

_BASE, _OPENING, _BRIDGE, _FIGURE, _CLAUSE, _SIMILARITY = 0.1, 0.15, 0.15, 0.08, 1.0, 0.2
"""What a sentence scores besides the weight of its query terms."""
_COVERED_TERM, _LOWER_RANK, _MIN_SHARE = 0.6, 0.8, 0.18
_MATCHED_COVERAGE = 0.7
_TABLE_SHARE = 0.75
"""Of the remaining characters, what the rows that complete a table may take."""


def split_passage(passage: Passage) -> list[str]:
    """A table row is never split: its cells mean nothing apart."""
    return [passage.text] if passage.verbatim else split_sentences(passage.text)


class _Sentence(NamedTuple):
    rank: int
    range: TextRange
    text: str
    terms: set[str]
    passage_weight: float
    bonus: float


class _Selection:
    """The text chosen so far, by passage position, and its cost in prompt characters."""

    def __init__(self, view: IndexView, max_chars: int) -> None:
        self._view, self._remaining_chars = view, max_chars
        self.passages: dict[int, Passage] = {}
        self._ranges: dict[int, list[TextRange]] = {}
        self._ranks: dict[object, int] = {}
        """By position or, for the rows of a table, by table key."""

    def add_sentence(self, candidate: Candidate, sentence: _Sentence, is_section: bool, is_whole: bool) -> bool:
        """Adds the largest unit around `sentence` that fits or, unless `is_whole`, the smallest. False if none fits."""
        is_first = not self.passages
        previous = self._ranges.get(candidate.position, [])
        # A section collects separate facts, whereas an answer depends on the text around its sentence.
        options = find_unit(candidate, sentence.range, with_neighbours=not is_section)
        for ranges in options if is_whole else options[-1:]:
            start = min(previous + ranges).start
            span = next(span for span in reversed(candidate.spans) if span.start <= start)
            text = join_ranges(candidate.passage.text, previous + ranges)
            passage = candidate.passage.model_copy(update={"text": text, "kind": span.kind, "lead_in": span.lead_in})
            if self._add_passage(candidate.position, passage, sentence.rank, is_first and ranges is options[-1]):
                self._ranges[candidate.position] = previous + ranges
                if is_whole and sentence.rank < 2 and not is_section:
                    self._complete_unit(candidate, sentence)
                return True
        return False

    def list_passages(self) -> list[Passage]:
        """By rank, with the rows of a table together and in their own order."""
        order = sorted((self._ranks[get_table_key(p) or i], i) for i, p in self.passages.items())
        passages = [self.passages[position] for _, position in order]
        # A table's summary repeats its caption and columns, which its rows show anyway.
        captions = {(p.source, p.heading, p.lead_in) for p in passages if p.cells}
        return [p for p in passages if p.kind != "table" or (p.source, p.heading, p.lead_in) not in captions]

    def _complete_unit(self, candidate: Candidate, sentence: _Sentence) -> None:
        others, max_chars = {}, int(_TABLE_SHARE * self._remaining_chars)
        if candidate.passage.cells or candidate.passage.kind == "table":
            others = list_table_rows(self._view, candidate.position, max_chars)
        elif max(self._ranges[candidate.position]).end == len(candidate.passage.text):
            others = find_introduced_block(self._view, candidate, max_chars)
        for position, passage in others.items():
            self._add_passage(position, passage, sentence.rank)

    def _add_passage(self, position: int, passage: Passage, rank: int, is_forced: bool = False) -> bool:
        key, previous = get_table_key(passage) or position, self.passages.get(position)
        cost = measure_passage(passage) - (measure_passage(previous) if previous else 0)
        if key not in self._ranks:
            cost += len(passage.heading) + sum(len(cell.column_header) + 1 for cell in passage.cells)
            cost += 0 if passage.lead_in in passage.text else len(passage.lead_in)
        if cost > self._remaining_chars and not is_forced:
            return False
        self._remaining_chars -= cost
        self.passages[position] = passage
        self._ranks[key] = min(rank, self._ranks.get(key, rank))
        return True


def select_context(
    query: Query,
    candidates: list[Candidate],
    view: IndexView,
    embedder: Embedder | None,
    max_chars: int,
    is_focused: bool,
) -> list[Passage]:
    """Up to `max_chars` characters of `candidates`. Only the best sentence, row or code block may exceed it."""
    is_section = query.topic is not None
    candidates = (_filter_by_heading(query, candidates) if is_section else candidates)[: max(6, max_chars // 150)]
    is_focused = is_focused and not is_section
    sentences = [s for rank in range(len(candidates)) for s in _list_sentences(query, candidates, rank, is_focused)]
    sentences = list({(s.text, candidates[s.rank].passage.heading): s for s in reversed(sentences)}.values())[::-1]
    if embedder and sentences:
        vectors = embedder.embed_texts([query.focus, *(sentence.text for sentence in sentences)])
        similarities = (vectors[1:] @ vectors[0]).clip(0).tolist()
        sentences = [s._replace(bonus=s.bonus + _SIMILARITY * x) for s, x in zip(sentences, similarities, strict=True)]
    # If no sentence has the question's terms, the answer is in other words, and may be any in the best passages.
    is_reworded = not is_section and all(
        query.compute_coverage(s.terms | candidates[s.rank].heading_terms) < _MATCHED_COVERAGE for s in sentences
    )
    selection, weights, min_score = _Selection(view, max_chars), dict(query.weights), 0.0
    selected: list[_Sentence] = []

    def score_sentence(sentence: _Sentence) -> float:
        score = sentence.passage_weight * (sentence.bonus + sum(weights[term] for term in sentence.terms))
        return max(score, min_score) if is_reworded and sentence.rank < 2 else score

    while sentences and (score := score_sentence(best := max(sentences, key=score_sentence))) >= min_score:
        sentences.remove(best)
        if selection.add_sentence(candidates[best.rank], best, is_section, is_whole=is_section or not selected):
            selected.append(best)
            min_score = min_score or score * _MIN_SHARE * (1 if is_section or is_focused else 0.8)
            # Covered terms count for less, so the next sentence tends to be about the rest of the question.
            weights |= {term: _COVERED_TERM * query.weights[term] for term in best.terms if is_focused}
    # The other units come last, so that they cannot displace the sentence that a second hop needs.
    for sentence in selected[1:]:
        selection.add_sentence(candidates[sentence.rank], sentence, is_section, is_whole=True)
    return selection.list_passages()


def _filter_by_heading(query: Query, candidates: list[Candidate]) -> list[Candidate]:
    """A document with a subheading that holds the section's title contributes only the text under it."""
    is_titled = [
        set() < set(query.terms) <= set(extract_terms(c.passage.heading.partition(" > ")[2])) for c in candidates
    ]
    sources = {c.passage.source for c, has_title in zip(candidates, is_titled, strict=True) if has_title}
    return [
        c for c, has_title in zip(candidates, is_titled, strict=True) if has_title or c.passage.source not in sources
    ]


def _list_sentences(query: Query, candidates: list[Candidate], rank: int, is_focused: bool) -> Iterator[_Sentence]:
    candidate, clause_numbers = candidates[rank], find_clause_references(query.text)
    passage = candidate.passage
    passage_weight = max(candidate.score / (candidates[0].score or 1), 0) / (1 + 0.1 * min(rank, 6))
    if is_focused and rank > 1 and not passage.verbatim:
        passage_weight *= _LOWER_RANK
    if query.topic is not None and passage.kind == "table":
        return
    bridges = {candidate.bridges.get(other.position) for other in candidates[:4]}
    # Minutes that touch on a section's title in one paragraph are not about it in the others.
    title_terms = set(query.terms) - candidate.heading_terms if query.topic is not None else set()
    is_mentioned = candidate.heading_terms.isdisjoint(query.terms) and not title_terms.isdisjoint(candidate.body_terms)
    for span in candidate.spans:
        span_text = passage.text[span.start : span.end]
        if is_mentioned and span.kind != "list_item" and title_terms.isdisjoint(extract_terms(span_text)):
            continue
        is_atomic = passage.verbatim or passage.kind == "code"
        is_clause = any(f"{span.number}.".startswith(f"{number}.") for number in clause_numbers)
        for start, end in [(0, len(span_text))] if is_atomic else find_sentence_spans(span_text):
            if (text := span_text[start:end]) == passage.heading != passage.text:
                continue
            has_figure, text_range = any(map(str.isdigit, text)), TextRange(span.start + start, span.start + end)
            if query.topic is not None:
                yield _Sentence(
                    rank, text_range, text, set(), passage_weight, 1 if has_figure else 0.2 if rank else 0.3
                )
                continue
            bonus = _BASE + _OPENING * (not text_range.start) + _BRIDGE * (text in bridges) + _FIGURE * has_figure
            # Every sentence is about its heading, so only the other terms tell them apart.
            terms = (query.weights.keys() & extract_terms(text)) - candidate.heading_terms
            yield _Sentence(rank, text_range, text, terms, passage_weight, bonus + _CLAUSE * is_clause)
