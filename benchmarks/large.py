"""The time of a search over 200,000 passages: HotpotQA's own, among filler made from their words."""

import random
import statistics
import time

import data

from folkmoot.nlp.neural.registry import ModelRegistry
from folkmoot.retrieval.corpus import Corpus
from folkmoot.retrieval.fusion import DEFAULT_WEIGHTS


def main() -> None:
    parser = data.create_parser(__doc__)
    parser.add_argument("--copies", action="store_true", help="fill with copies of the real passages instead")
    parser.add_argument("--count", type=int, default=100, help="the number of questions")
    args, chance = parser.parse_args(), random.Random(1)
    rows = data.load_rows(args.data, "qa-hotpot")
    real = list({p["title"]: p for row in rows for p in row["passages"]}.values())
    words = [word for passage in real for word in passage["text"].split()]

    def filler(name: str) -> str:
        passage = chance.choice(real)
        text = passage["text"][:900] if args.copies else " ".join(chance.choices(words, k=80))
        return f"# {passage['title'] if args.copies else 'Note'} {name}\n\n{text}\n\n"

    with data.create_workspace() as directory:
        data.write_passages(rows, directory / "large")
        for i in range(197):
            (directory / "large" / f"{i}.md").write_text("".join(filler(f"{i}-{n}") for n in range(1000)), "utf-8")
        index_directory, sources = directory / "home" / "indexes", [str(directory / "large")]
        models, weights = ModelRegistry(lambda _: True), dict(DEFAULT_WEIGHTS)
        for label in ("first indexing and search", "opening the index and a search"):
            start_time = time.perf_counter()
            corpus = Corpus(index_directory, sources, models, weights=weights)
            corpus.refresh()
            corpus.search_passages(rows[0]["question"], 4)
            print(f"{label}: {time.perf_counter() - start_time:.1f} s", flush=True)
        for label, weight in (("before reranking", 0), ("with reranking", DEFAULT_WEIGHTS["reranker"])):
            weights["reranker"], durations = weight, []
            for row in data.select_split(rows, args.tune)[: args.count]:
                start_time = time.perf_counter()
                corpus.search_passages(row["question"], 4)
                durations.append(1000 * (time.perf_counter() - start_time))
            median, percentile = statistics.median(durations), statistics.quantiles(durations, n=20)[-1]
            print(f"{label}: median {median:.0f} ms, 95th percentile {percentile:.0f} ms", flush=True)


if __name__ == "__main__":
    main()
