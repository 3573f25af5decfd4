"""Seven experts on about 1,000 shared tokens: Folkmoot's prompt order against the same prompts with the role first."""

import argparse
import time
from dataclasses import replace

import data
import drives

from folkmoot import api
from folkmoot.agents import experts


def role_first(*given: object) -> object:
    prompt = shared_first(*given)
    return replace(prompt, system=f"{prompt.task}\n{prompt.system}", task="")


shared_first = experts.build_expert_prompt


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    model = parser.parse_args().model
    objective = "What should the board do first?\n" + "\n".join(drives.FERRIES.values())[:3300]
    with data.create_workspace() as directory:
        for name, field in (("accountant", "money and debt"), ("mariner", "ships and harbours")):
            (directory / "agents" / name).mkdir(parents=True)
            (directory / "agents" / name / "agent.yaml").write_text(f"description: Knows {field}.")
        (directory / "settings.yaml").write_text(
            f"agents: {{dir: '{directory}'}}\nexperts: {{max_eval_tokens: 150, timeout: 10m}}"
        )
        seconds = []
        for order in (shared_first, role_first):
            experts.build_expert_prompt = order
            # A new opening keeps one order's cached prefix from helping the other.
            result = api.consult(
                f"{time.time()}. {objective}", strategy="swarm", model=model, config=directory / "settings.yaml"
            )
            calls = [e for e in api.trace(result.thread_id) if e["kind"] == "call" and e["label"] != "synthesis"]
            seconds.append(sum(call["seconds"] - call["load_seconds"] for call in calls))
            read, written = (sum(call[key] for call in calls) // len(calls) for key in ("prompt_tokens", "eval_tokens"))
            print(
                f"{order.__name__}: {len(calls)} experts in {seconds[-1]:.0f} s; each read {read} tokens and wrote {written}",
                flush=True,
            )
        print(f"ratio {seconds[1] / seconds[0]:.2f}")


if __name__ == "__main__":
    main()
