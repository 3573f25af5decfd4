"""A prompt, and how it is fitted to a model's window."""

import re
from dataclasses import dataclass, field

_TEMPLATE_TOKENS = 64
_CONTROL_TOKEN = re.compile(
    r"<(?=[|｜][\w▁]+[|｜]?>|\w+\|>|/?(?:think|s|bos|eos)>|(?:start|end)_\w+>)"
    r"|\[(?=/?(?:INST|THINK|SYSTEM_PROMPT|TOOL_\w+|AVAILABLE_TOOLS)\])"
)


@dataclass(frozen=True)
class Prompt:
    """Sent in this order, from most shared to least, so that the server reads a common prefix once."""

    system: str
    context: list[str] = field(default_factory=list)
    """Most important first. What does not fit is dropped from the end."""
    task: str = ""

    def fit_messages(self, token_budget: int) -> tuple[list[tuple[str, str]], int]:
        """The messages, and how many characters were left out."""
        token_budget -= _TEMPLATE_TOKENS
        system = _truncate_middle(self.system, token_budget // 2)
        task = _truncate_middle(
            self.task,
            token_budget - estimate_tokens(system) - min(token_budget // 3, sum(map(estimate_tokens, self.context))),
        )
        token_budget -= estimate_tokens(system) + estimate_tokens(task)
        kept: list[str] = []
        for block in self.context:
            if estimate_tokens(block) > token_budget:
                kept += [_truncate_end(block, token_budget)] if token_budget > 40 else []
                break
            kept.append(block)
            token_budget -= estimate_tokens(block)
        sent = sum(map(len, [system, task, *kept]))
        omitted = sum(map(len, [self.system, self.task, *self.context])) - sent
        # A document that spells a template's control token would otherwise start a turn of its own.
        user = _CONTROL_TOKEN.sub(r"\g<0> ", "\n\n".join([*kept, task]))
        return [("system", system), ("human", user)], max(omitted, 0)


def estimate_tokens(text: str) -> int:
    """Errs high. Ollama has no tokenizer endpoint, and refuses a prompt that this underestimates."""
    extra_bytes = len(text.encode(errors="replace")) - len(text)
    return int(len(text) / 3.5 + 0.6 * extra_bytes + 0.7 * sum(map(text.count, "0123456789"))) + 2


def _truncate_end(text: str, token_budget: int) -> str:
    while text and estimate_tokens(text) > token_budget:
        text = text[: int(len(text) * min(max(token_budget, 0) / estimate_tokens(text), 0.95))]
    return text


def _truncate_middle(text: str, token_budget: int) -> str:
    """Instructions stand at the start or the end of a long text, so its middle goes."""
    if estimate_tokens(text) <= token_budget:
        return text
    return f"{_truncate_end(text, token_budget // 2 - 4)} […] {_truncate_end(text[::-1], token_budget // 2 - 4)[::-1]}"
