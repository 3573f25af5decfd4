"""How often a search finds the labelled evidence, stage by stage, and how often it refuses an unrelated question."""

import hashlib
import math
import shelve
import statistics
from collections import Counter
from collections.abc import Callable, MutableMapping
from functools import cache
from pathlib import Path

import data
import retrieval_sets
import shared_drive
from retrieval_sets import DOCUMENT_SETS, Question

from folkmoot.nlp.neural.registry import ModelRegistry
from folkmoot.nlp.protocols import Reranker
from folkmoot.nlp.tokens import extract_terms
from folkmoot.retrieval.corpus import Corpus
from folkmoot.retrieval.fusion import DEFAULT_WEIGHTS
from folkmoot.retrieval.protocols import ContextQuery
from folkmoot.state.evidence import Passage

Search = Callable[[Question], list[Passage]]
STAGES = {
    "BM25 with headings": ["bm25"],
    "+ embeddings": ["embedding"],
    "+ page and document": ["page", "document"],
    "+ names, clauses, links": ["name", "title", "clause", "link"],
    "+ phrases, redundancy": ["phrase", "redundancy"],
    "+ reranker": ["reranker"],
    "+ other languages": ["cross_language"],
}


class CachingRegistry(ModelRegistry):
    """Also stands in for its reranker, whose scores it keeps in `logits`."""

    def __init__(self, logits: MutableMapping[str, float]) -> None:
        super().__init__(lambda _: True)
        self._logits = logits

    def load_reranker(self) -> Reranker:
        return self

    def score_texts(self, question: str, texts: list[str]) -> list[float]:
        keys = [hashlib.sha256(f"{question}\n{text}".encode()).hexdigest() for text in texts]
        if missing := {key: text for key, text in zip(keys, texts, strict=True) if key not in self._logits}:
            logits = super().load_reranker().score_texts(question, list(missing.values()))
            self._logits.update(zip(missing, logits, strict=True))
        return [self._logits[key] for key in keys]


class Benchmark:
    def __init__(self, cache_directory: Path, logits: MutableMapping[str, float]) -> None:
        self.weights = dict(DEFAULT_WEIGHTS)
        self._index_directory, self._models = cache_directory / "home" / "indexes", CachingRegistry(logits)
        self.open_corpus, self._create_baseline = cache(self._open_corpus), cache(self._create_baseline)

    def search_pipeline(self, question: Question) -> list[Passage]:
        return self.open_corpus(question.source).search_passages(question.text, 5)

    def search_baseline(self, question: Question) -> list[Passage]:
        return self._create_baseline(question.source)(question.text)

    def _open_corpus(self, source: Path) -> Corpus:
        corpus = Corpus(self._index_directory, [str(source.resolve())], self._models, weights=self.weights)
        corpus.refresh()
        return corpus

    def _create_baseline(self, source: Path) -> Callable[[str], list[Passage]]:
        """Textbook BM25 (k1 1.2, b 0.75) over the same passages, headings and stemmed terms."""
        passages, _ = self.open_corpus(source).list_passages("", 10**9)
        counts = [Counter(extract_terms(f"{passage.heading} {passage.text}")) for passage in passages]
        mean_length, postings = statistics.mean(c.total() for c in counts), {}
        for index, term_counts in enumerate(counts):
            saturation = 1.2 * (0.25 + 0.75 * term_counts.total() / mean_length)
            for term, count in term_counts.items():
                postings.setdefault(term, []).append((index, count / (count + saturation)))

        def search(text: str) -> list[Passage]:
            scores = Counter()
            for matches in (postings.get(term, []) for term in extract_terms(text)):
                rarity = math.log(1 + (len(passages) - len(matches) + 0.5) / (len(matches) + 0.5))
                scores.update({index: rarity * weight for index, weight in matches})
            return [passages[index] for index, _ in scores.most_common(5)]

        return search


def print_scores(label: str, search: Search, sets: dict[str, list[Question]]) -> None:
    scores = {name: 100 * statistics.mean(q.is_hit(search(q)) for q in questions) for name, questions in sets.items()}
    mean = statistics.mean([scores[name] for name in DOCUMENT_SETS if name in scores] or [math.nan])
    print(f"{label:28}", *(f"{score:13.1f}" for score in [*scores.values(), mean]), flush=True)


def print_refusals(
    benchmark: Benchmark, sets: dict[str, list[Question]], rows: list[data.Row], directory: Path
) -> None:
    for name, questions in sets.items():
        print(
            f"{name}, answerable but refused:", data.format_share([not benchmark.search_pipeline(q) for q in questions])
        )
    drive = directory / "drive" if (directory / "drive").exists() else shared_drive.build(directory / "drive")
    for index in range(len(rows)):
        if not (directory / f"other{rows[index]['id']}").exists():
            data.write_passages([rows[index - 1], rows[index - 2]], directory / f"other{rows[index]['id']}")
    for label, sources in {
        "the ferry drive": [drive] * len(rows),
        "two other questions' passages": [directory / f"other{row['id']}" for row in rows],
    }.items():
        results = [
            benchmark.open_corpus(s).search_passages(r["question"], 4) for s, r in zip(sources, rows, strict=True)
        ]
        print(f"unrelated and refused, over {label}:", data.format_share([not passages for passages in results]))


def main() -> None:
    parser = data.create_parser(__doc__)
    parser.add_argument("--documents", type=Path, required=True, help="the directory of the real-document sets")
    parser.add_argument("--cache", type=Path, required=True, help="keeps the index and the reranker's scores")
    parser.add_argument("--sets", nargs="+", default=[*DOCUMENT_SETS, "xquad", "qa-hotpot", "qa-2wiki"])
    reports = ["stages", "search", "context", "refusals"]
    parser.add_argument("--report", nargs="+", choices=reports, default=reports)
    args = parser.parse_args()
    args.cache.mkdir(parents=True, exist_ok=True)

    def load_set(name: str) -> list[Question]:
        if name.startswith("qa-"):
            return retrieval_sets.load_two_hop_questions(args.data, name, args.cache / name, args.tune)
        if name in ("from-english", "to-english"):
            return retrieval_sets.load_cross_language_questions(args.documents, args.tune, name == "from-english")
        return retrieval_sets.load_questions(args.documents, name, args.tune)

    sets = {name: load_set(name) for name in args.sets}
    with shelve.open(args.cache / "logits") as logits:
        benchmark = Benchmark(args.cache, logits)
        print(f"{'':28}", *(f"{name:>13}" for name in [*sets, "mean"]))
        print(f"{'questions':28}", *(f"{len(questions):13}" for questions in sets.values()))
        if "stages" in args.report:
            print_scores("textbook BM25", benchmark.search_baseline, sets)
            benchmark.weights |= dict.fromkeys(DEFAULT_WEIGHTS, 0)
            for label, stages in STAGES.items():
                benchmark.weights |= {stage: DEFAULT_WEIGHTS[stage] for stage in stages}
                print_scores(label, benchmark.search_pipeline, sets)
            benchmark.weights |= {"embedding": 0, "reranker": 0, "cross_language": 0}
            print_scores("no neural model", benchmark.search_pipeline, sets)
            benchmark.weights |= DEFAULT_WEIGHTS
        if "search" in args.report:
            print_scores("all stages", benchmark.search_pipeline, sets)
        for max_chars in (1200, 3000) if "context" in args.report else ():

            def retrieve_context(question: Question, max_chars: int = max_chars) -> list[Passage]:
                query = ContextQuery(question.text, max_chars, is_focused=max_chars <= 1500)
                return benchmark.open_corpus(question.source).retrieve_context(query)

            print_scores(f"context of {max_chars} characters", retrieve_context, sets)
        if "refusals" in args.report:
            print_refusals(
                benchmark, sets, data.select_split(data.load_rows(args.data, "qa-hotpot"), args.tune)[:100], args.cache
            )


if __name__ == "__main__":
    main()
