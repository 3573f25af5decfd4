"""How often `analyze_request` routes a request correctly: on model-labelled phrasings, and on MTRAG's follow-ups.

Replies are cached in the ledger of `--cache`, so a second run calls the model only for prompts that changed.
"""

import asyncio
import csv
import os
import time
from pathlib import Path

import data

from folkmoot.agents.analyst import AnalysisInput, analyze_input
from folkmoot.agents.request_rules import analyze_text
from folkmoot.api.services import open_services
from folkmoot.config.profiles import BUILT_IN_PROFILES
from folkmoot.config.settings import load_settings
from folkmoot.state.analysis import RequestAnalysis
from folkmoot.state.events import ignore_event
from folkmoot.state.run_config import RunRequest
from folkmoot.store.threads import derive_thread_id

EXPERT_NAMES = tuple(profile.name for profile in BUILT_IN_PROFILES)
PREVIOUS_TURN = "What are the terms of the lease?", "The rent is 850 euros a month. The deposit is 1,700 euros."


def load_phrasings(is_tuning: bool) -> list[tuple[AnalysisInput, str]]:
    """Even rows are for tuning; odd rows are held out."""
    with Path(__file__).with_name("routing.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))[0 if is_tuning else 1 :: 2]
    return [(build_input(row["text"], row["stage"], *PREVIOUS_TURN), row["route"]) for row in rows]


def load_follow_ups(directory: Path, is_tuning: bool) -> list[tuple[AnalysisInput, str]]:
    """Each asks for information, so its route is a new search. Its history is the nearest earlier turn in the set."""
    rows, cases = data.load_rows(directory, "mtrag"), []
    for row in rows:
        conversation, turn = row["id"].partition("<")[0], row["metadata"]["turn"]
        earlier = [r for r in rows if r["id"].startswith(conversation) and r["metadata"]["turn"] < turn]
        if earlier and (int(conversation, 16) % 3 == 0) == is_tuning:
            previous = max(earlier, key=lambda r: r["metadata"]["turn"])
            request = build_input(
                row["metadata"]["last_turn"], "follow_up", previous["question"], previous["answers"][0]
            )
            cases.append((request, "question"))
    return cases


def build_input(text: str, stage: str, previous_question: str, previous_answer: str) -> AnalysisInput:
    if stage == "first":
        return AnalysisInput(text, "first", RequestAnalysis(), "", EXPERT_NAMES)
    return AnalysisInput(text, stage, analyze_text(previous_question), previous_answer, EXPERT_NAMES)


def get_route(analysis: RequestAnalysis) -> str:
    if analysis.intent == "revise":
        changes = {
            "add": analysis.add_topics,
            "remove": analysis.remove_topics,
            "shorter": analysis.length_change == "shorter",
        }
        return "+".join(name for name, value in changes.items() if value) or "rewrite"
    return "experts" if analysis.experts else analysis.intent


async def main() -> None:
    parser = data.create_parser(__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--cache", required=True, help="a directory to use as FOLKMOOT_HOME")
    parser.add_argument("--mode", default="auto", help="pipeline measures the rules alone")
    parser.add_argument("--limit", type=int, help="the number of MTRAG follow-ups")
    args = parser.parse_args()
    os.environ["FOLKMOOT_HOME"] = args.cache
    settings = load_settings(flags={"model": args.model, "mode": args.mode, "budgets.max_tokens": 10**8})
    sets = {"phrasings": load_phrasings(args.tune), "mtrag": load_follow_ups(args.data, args.tune)[: args.limit]}
    async with open_services(settings, ignore_event, lambda _: False) as services:
        thread_id = derive_thread_id(f"{args.model} {args.mode}")
        if not services.threads.get_run(thread_id):
            await services.create_run(thread_id, RunRequest(request="routing"), {})
        context = await services.get_context(thread_id, 1)
        for name, cases in sets.items():
            outcomes, start_time = [], time.perf_counter()
            for request, expected in cases:
                analysis = await analyze_input(request, context)
                outcomes.append(get_route(analysis) == expected)
                if args.tune and not outcomes[-1]:
                    print(f"  {request.text!r}: {get_route(analysis)}, expected {expected}", flush=True)
            print(
                f"{name}: {data.format_share(outcomes)}, {(time.perf_counter() - start_time) / len(cases):.1f} s each",
                flush=True,
            )


if __name__ == "__main__":
    asyncio.run(main())
