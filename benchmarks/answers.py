"""How often an answer is correct, and how often a `complete` one is wrong, by kind of question.

Each result is appended to `--output`, so an interrupted run continues where it stopped.
"""

import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import data
from answer_sets import KINDS, Question, is_correct, load_questions, load_two_hop_questions

from folkmoot import api

Method = Callable[[Question, str], data.Row]


def ask_folkmoot(question: Question, model: str) -> data.Row:
    result = api.run(question.text, [question.source], model=model, yes=True)
    return result.model_dump(include={"status", "stop_reason", "text", "usage"})


def load_method(name: str) -> Method:
    if name == "folkmoot":
        return ask_folkmoot
    from baselines import METHODS

    return METHODS[name]


def print_report(rows: list[data.Row]) -> None:
    groups = {kind: [row for row in rows if row["kind"] == kind] for kind in dict.fromkeys(r["kind"] for r in rows)}
    for name, group in (groups | {"suite": [row for row in rows if row["kind"] in KINDS]}).items():
        if not group:
            continue
        complete = [row for row in group if row["status"] == "complete"]
        print(
            f"{name}: correct {data.format_share([row['is_correct'] for row in group])}; "
            f"complete {len(complete)}, of which wrong {sum(not row['is_correct'] for row in complete)}; "
            f"no_evidence {sum(row['status'] == 'no_evidence' for row in group)}; "
            f"median {statistics.median(row['seconds'] for row in group):.1f} s"
        )


def main() -> None:
    parser = data.create_parser(__doc__)
    parser.add_argument("--documents", type=Path, required=True, help="the unpacked development sets")
    parser.add_argument("--model", required=True)
    parser.add_argument("--output", type=Path, required=True, help="a JSON Lines file")
    parser.add_argument("--method", default="folkmoot", choices=["folkmoot", "pipeline", "llamaindex"])
    parser.add_argument("--kinds", nargs="+", default=list(KINDS), help="also: answerable, two_hop")
    parser.add_argument("--rows", type=int, default=12, help="for each kind")
    parser.add_argument("--skip", type=int, default=0, help="the number of leading rows of each kind to leave out")
    args = parser.parse_args()
    args.output.touch()
    rows = {row["id"]: row for row in map(json.loads, args.output.read_text(encoding="utf-8").splitlines())}
    method, selected = load_method(args.method), []
    for kind in args.kinds:
        if kind == "two_hop":
            questions = load_two_hop_questions(args.data, args.documents / "hotpot", args.tune, args.skip + args.rows)
        else:
            questions = load_questions(args.documents, kind, args.tune, args.skip + args.rows)
        for question in questions[args.skip :]:
            if (key := f"{kind} {question.id}") not in rows:
                start_time = time.perf_counter()
                result = method(question, args.model)
                rows[key] = {"id": key, "kind": kind, "seconds": round(time.perf_counter() - start_time, 2), **result}
                rows[key] |= {"question": question.text, "answers": question.answers}
                with args.output.open("a", encoding="utf-8") as file:
                    print(json.dumps(rows[key], ensure_ascii=False), file=file)
            row = rows[key]
            selected.append(row | {"is_correct": is_correct(question, row["status"], row["text"])})
    print_report(selected)


if __name__ == "__main__":
    main()
