"""Reads a trace: one line for each event, and the known ways in which teams of agents go wrong."""

from collections import Counter
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from ..state.base import JsonObject

_RELOAD_SECONDS = 1.0


def find_failure_modes(events: list[JsonObject]) -> list[JsonObject]:
    findings = []
    decisions = [event for event in events if event["kind"] == "decision"]
    turns = [frozenset(task["agent"] for task in event["tasks"]) for event in decisions if event["tasks"]]
    ping_pong = any(turns[i : i + 2] == turns[i + 2 : i + 4] for i in range(len(turns) - 3))
    if ping_pong or any(event.get("is_loop") for event in decisions):
        findings.append({"mode": "loop", "text": "The orchestrator handed out the same work again."})
    for review in (event for event in events if event["kind"] == "review" and event["model_verdict"] == "pass"):
        if refused := sum(claim["verdict"] == "unsupported" for claim in review["claims"]):
            findings.append(
                {"mode": "rubber_stamp", "text": f"The reviewer passed {refused} sentence(s) that the checks refused."}
            )
    calls = [event for event in events if event["kind"] == "call"]
    reloads = [
        call
        for i, (before, call) in enumerate(pairwise(calls))
        if call.get("load_seconds", 0) > _RELOAD_SECONDS and call["model"] in {c["model"] for c in [*calls[:i], before]}
    ]
    if reloads:
        lost = sum(call["load_seconds"] for call in reloads)
        text = f"A model was loaded again {len(reloads)} time(s), which cost {lost:.0f} s. One --model for all roles avoids swaps."
        findings.append({"mode": "model_swaps", "text": text})
    return findings


def describe_event(event: Mapping[str, Any]) -> tuple[str, str]:
    """Who, and what they did."""
    match event:
        case {"kind": "request"}:
            return "request", f"{event['text']} (mode {event['mode']})"
        case {"kind": "decision", "invalid": problem}:
            return "orchestrator", f"turn {event['turn']} wasted: {problem}"
        case {"kind": "decision"}:
            return (
                "orchestrator",
                f"turn {event['turn']}, by {event['by']}: {', '.join(map(_describe_task, event['tasks']))}",
            )
        case {"kind": "analysis", "analysis": analysis}:
            return "analyst", f"by {analysis['analyzed_by']}: {_describe_analysis(analysis)}"
        case {"kind": "outline"}:
            return "orchestrator", f"outline: {'; '.join(event['sections'])}"
        case {"kind": "call"}:
            given = f" given {', '.join(event['context_keys'])}" if event["context_keys"] else ""
            return event["agent"], f"{event['model']}{given}: {event['outcome'].replace('_', ' ')}"
        case {"kind": "review"}:
            counts = Counter(claim["verdict"] for claim in event["claims"])
            summary = ", ".join(f"{count} {verdict}" for verdict, count in sorted(counts.items())) or "no sentences"
            model_verdict = f"; the model said {event['model_verdict']}" * bool(event["model_verdict"])
            return (
                "reviewer",
                f"{summary}{model_verdict}{'; revising' * event['revising']}",
            )
        case {"kind": "approval"}:
            return "person", f"{event['decision']} {event['feedback']}".strip()
        case {"kind": "receipt"}:
            return event["name"], "reported"
        case {"kind": "consultation"}:
            return "experts", " ".join(event["summary"])
        case {"kind": "finished"}:
            return "stopped", ": ".join(filter(None, [event["status"], event["stop_reason"]]))
    return event["kind"], event.get("text", "")


def format_call_cost(call: Mapping[str, Any]) -> tuple[str, str]:
    """Tokens read and written; seconds loading, reading and writing."""
    seconds = " / ".join(f"{call.get(f'{part}_seconds', 0):.1f}" for part in ("load", "prompt", "eval"))
    return f"{call.get('prompt_tokens', 0)} / {'~' * call['estimated']}{call['eval_tokens']}", seconds


def _describe_task(task: Mapping[str, Any]) -> str:
    topic = task["section"] or task["text"]
    return task["agent"] + f" “{topic}”" * bool(topic)


def _describe_analysis(analysis: JsonObject) -> str:
    parts = [analysis["intent"]]
    if analysis["intent"] == "revise":
        parts += [f"add {topic}" for topic in analysis["add_topics"]]
        parts += [f"remove {topic}" for topic in analysis["remove_topics"]]
        parts += [analysis["length_change"]] * (analysis["length_change"] != "same")
    elif analysis["intent"] == "question" and analysis["analyzed_by"] == "model":
        parts[0] += f" “{analysis['question'][:200]}”"
    if analysis["experts"] and analysis["intent"] != "revise":
        parts.append(f"experts ({', '.join(analysis['experts']['names']) or analysis['experts']['strategy']})")
    return ", ".join(parts)
