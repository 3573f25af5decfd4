"""The claim verifier against people's labels, minimal pairs, and sentences with one figure swapped.

--fit prints the coefficients and the threshold for verification/score.py, from the tuning rows.
"""

import hashlib
import json
import random
import re
import shelve
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import fmean

import data
import numpy as np

from folkmoot.nlp.markup import strip_markup
from folkmoot.nlp.neural.registry import ModelRegistry, ModelSpec
from folkmoot.nlp.protocols import NliClassifier
from folkmoot.nlp.sentences import split_sentences
from folkmoot.retrieval.corpus import Corpus
from folkmoot.state.evidence import Claim, Passage
from folkmoot.verification import score
from folkmoot.verification.assessment import Assessment
from folkmoot.verification.verifier import ClaimVerifier

DEVELOPMENT_SETS = ("ragtruth", "verifiability", "contractnli")
RAGTRUTH_ROWS = 240
MAX_FALSE_PASS_RATE = 0.15
FIGURE = re.compile(
    r"\b[0-9]+\b|\b(?:January|February|March|April|June|July|August|September|October|November|December)\b"
)


class CachedClassifier:
    def __init__(self, classifier: NliClassifier, name: str, cache: shelve.Shelf) -> None:
        self._classifier, self._name, self._cache = classifier, name, cache

    def predict(self, premise: str, claim: str) -> tuple[float, float]:
        key = hashlib.sha256(json.dumps([self._name, premise, claim]).encode()).hexdigest()
        if key not in self._cache:
            self._cache[key] = self._classifier.predict(premise, claim)
        return self._cache[key]


class CachingRegistry(ModelRegistry):
    def __init__(self, cache: shelve.Shelf) -> None:
        super().__init__(lambda _: True)
        self._cache = cache

    def load_model(self, spec: ModelSpec) -> object:
        model = super().load_model(spec)
        return CachedClassifier(model, spec.repository, self._cache) if hasattr(model, "predict") else model


def load_development_rows(directory: Path, name: str, is_tuning: bool) -> list[data.Row]:
    """Split by evidence text, so that no document is on both sides."""
    rows = [
        r
        for r in data.load_rows(directory, name)
        if (hashlib.sha256(f"split{r['evidence']}".encode()).digest()[0] % 2 == 0) == is_tuning
    ]
    random.Random(0).shuffle(rows)
    return rows[:RAGTRUTH_ROWS]


def open_corpus(files: dict[str, str], directory: Path, models: ModelRegistry) -> closing[Corpus]:
    for name, text in files.items():
        (directory / name).write_text(text, encoding="utf-8")
    corpus = Corpus(None, [str(directory / name) for name in files], models)
    corpus.refresh()
    return closing(corpus)


def verify_claim(claim: str, files: dict[str, str], directory: Path, models: ModelRegistry) -> Claim:
    with open_corpus(files, directory, models) as corpus:
        return ClaimVerifier(models, corpus.lookup_passages).verify_claim(claim, [])


def fit_score(rows_by_set: dict[str, list[data.Row]], directory: Path, models: ModelRegistry) -> None:
    """Logistic regression, with equal weight for each set and label. Then each rule's effect at the threshold."""
    features, groups, objections = [], [], []
    for name, row in ((name, row) for name, rows in rows_by_set.items() for row in rows):
        claim = strip_markup(row["claim"])
        with open_corpus({"evidence.txt": row["evidence"]}, directory, models) as corpus:
            passages = corpus.lookup_passages(claim)
        if passages and (assessment := Assessment(claim, passages)).cover:
            features.append(
                assessment.compute_features(models.load_nli_classifier().predict(assessment.premise, claim)[0])
            )
            objections.append({objection.code for objection in assessment.iter_objections()})
        else:
            features.append(score.Features(0, 0))
            objections.append(set())
        groups.append((name, row["supported"]))
    inputs, labels = (
        np.array([[score.compute_logit(f.entailment), f.coverage, 1] for f in features]),
        np.array([label for _, label in groups]),
    )
    counts = Counter(groups)
    weights = np.array([1 / counts[group] for group in groups]) / len(rows_by_set)
    coefficients = np.zeros(inputs.shape[1])
    for _ in range(30):  # Newton's method
        scores = 1 / (1 + np.exp(-inputs @ coefficients))
        hessian = (inputs.T * weights * scores * (1 - scores)) @ inputs
        coefficients += np.linalg.solve(hessian, inputs.T @ (weights * (labels - scores)))
    print("entailment weight, coverage weight, intercept:", coefficients.round(3).tolist())
    for found, own in zip(objections, features, strict=True):
        found.update(["min_entailment"] if own.entailment < score.MIN_ENTAILMENT else [])
    all_codes = set().union(*objections)
    variants = {"all rules": all_codes, "no rules": set()} | {
        f"without {code}": all_codes - {code} for code in sorted(all_codes)
    }
    threshold = None
    for variant, codes in variants.items():
        effective = np.where([bool(codes & found) for found in objections], 0, scores)
        threshold = threshold or min(
            t for t in effective if weights[~labels & (effective >= t)].sum() <= MAX_FALSE_PASS_RATE
        )
        true_rate, false_rate = (weights[(labels == label) & (effective >= threshold)].sum() for label in (True, False))
        print(
            f"{variant}: threshold {threshold:.3f}, balanced accuracy {(true_rate + 1 - false_rate) / 2:.1%},",
            f"unsupported passed {false_rate:.1%}",
        )


def report_outcomes(name: str, outcomes: list[tuple[bool, bool]]) -> tuple[float, float]:
    """`outcomes` are pairs of label and verdict. Returns the balanced accuracy and the false pass rate."""
    true, false = ([is_passed for label, is_passed in outcomes if label == expected] for expected in (True, False))
    accuracy = (fmean(true) + 1 - fmean(false)) / 2
    margin = 0.98 * sum(fmean(part) * (1 - fmean(part)) / len(part) for part in (true, false)) ** 0.5
    print(
        f"{name}: balanced accuracy {accuracy:.1%} ± {margin:.1%};",
        f"supported passed {data.format_share(true)}; others passed {data.format_share(false)}",
        flush=True,
    )
    return accuracy, fmean(false)


def iter_swapped_claims(rows: list[data.Row]) -> Iterator[tuple[str, Passage]]:
    """The replacement comes from the same passage, so that looking the figure up is not enough."""
    generator = random.Random(1)
    for passage in (passage for row in rows for passage in row["passages"] if passage["supporting"]):
        sentence = generator.choice([s for s in split_sentences(passage["text"]) if FIGURE.search(s)] or [""])
        if old := generator.choice([*FIGURE.finditer(sentence)] or [None]):
            others = sorted(
                {f for f in FIGURE.findall(passage["text"]) if f != old[0] and f.isdigit() == old[0].isdigit()}
            )
            alike = [f for f in others if not f.isdigit() or len(f) == len(old[0])]
            new = generator.choice(alike or [str(int(old[0]) + 1) if old[0].isdigit() else "May"])
            yield (
                sentence[: old.start()] + new + sentence[old.end() :],
                Passage(source="evidence", text=passage["text"], heading=passage["title"]),
            )


def main() -> None:
    parser = data.create_parser(__doc__)
    parser.add_argument("--documents", type=Path, required=True, help="the directory of the development sets")
    parser.add_argument("--cache", required=True, help="a file for the NLI model's outputs")
    parser.add_argument("--fit", action="store_true")
    parser.add_argument("--parts", nargs="+", default=["pairs", "development", "short", "swapped"])
    parser.add_argument("--pairs", type=Path, help="a file of pairs to use whole, in place of claim_pairs.jsonl")
    parser.add_argument("--false-passes", action="store_true", help="print each one on the development sets")
    args = parser.parse_args()
    with shelve.open(args.cache) as cache, data.create_workspace() as directory:
        models = CachingRegistry(cache)
        rows_by_set = {
            name: load_development_rows(args.documents, name, args.tune or args.fit) for name in DEVELOPMENT_SETS
        }
        if args.fit:
            return fit_score(rows_by_set, directory, models)
        if "pairs" in args.parts:
            path, outcomes = args.pairs or Path(__file__).with_name("claim_pairs.jsonl"), []
            pairs = data.load_rows(path.parent, path.stem)
            for pair in pairs if args.pairs else pairs[0 if args.tune else 1 :: 2]:
                for expected in ("supported", "unsupported"):
                    claim = verify_claim(pair[expected], pair["files"], directory, models)
                    outcomes.append((expected == "supported", claim.verdict == "supported"))
                    if claim.verdict != expected:
                        print(f"  {pair['kind']}: {claim.verdict} ({claim.reason}): {claim.text}")
            report_outcomes("pairs", outcomes)
        results = []
        for name, rows in rows_by_set.items() if "development" in args.parts else ():
            claims = [verify_claim(row["claim"], {"evidence.txt": row["evidence"]}, directory, models) for row in rows]
            results.append(
                report_outcomes(
                    name, [(r["supported"], c.verdict == "supported") for r, c in zip(rows, claims, strict=True)]
                )
            )
            for row, claim in zip(rows, claims, strict=True):
                if args.false_passes and claim.verdict == "supported" and not row["supported"]:
                    print(f"  {row['label']}: {claim.text} <= {[citation.quote[:200] for citation in claim.citations]}")
        if results:
            print("mean: balanced accuracy {:.1%}, unsupported passed {:.1%}".format(*np.mean(results, axis=0)))
        verifier = ClaimVerifier(models)
        wice = [row for row in data.load_rows(args.data, "claims-wice") if row["split"] == "test"]
        for name, rows in (
            {"Factcheck-GPT": data.load_rows(args.data, "claims-factcheck")[200:], "WiCE": wice}.items()
            if "short" in args.parts
            else ()
        ):
            start_time, outcomes = time.perf_counter(), []
            for row in rows:
                passage = Passage(source="evidence", text=row["evidence"].replace("\n", "\n\n"))
                outcomes.append(
                    (row["supported"], verifier.verify_claim(row["claim"], [passage]).verdict == "supported")
                )
            report_outcomes(f"{name} ({(time.perf_counter() - start_time) / len(rows):.2f} s a claim)", outcomes)
        if "swapped" in args.parts:
            swapped = iter_swapped_claims(data.select_split(data.load_rows(args.data, "qa-hotpot"), args.tune))
            print(
                "one figure swapped, passed:",
                data.format_share([verifier.verify_claim(c, [p]).verdict == "supported" for c, p in swapped]),
            )
    return None


if __name__ == "__main__":
    main()
