"""Separates a model's reasoning from its answer, where the server has not."""

import re

from ..state.text import sanitize_text

REASONING_TOKENS = 1536
"""The allowance that is added to the cap of each call to a model that reasons."""
_START = re.compile(r"<think(?:ing)?>|\[THINK\]|<\|channel>|<\|channel\|>analysis|<\|START_THINKING\|>")
_END = re.compile(r"</think(?:ing)?>|\[/THINK\]|<channel\|>|<\|channel\|>final<\|message\|>|<\|END_THINKING\|>")


def split_reasoning(content: str) -> tuple[str, str]:
    """The reasoning in `content`, and the answer. A template that opens the block itself leaks only its closing tag."""
    *closed_blocks, remainder = _END.split(content)
    answer, *open_blocks = _START.split(remainder)
    return _START.sub("", "".join([*closed_blocks, *open_blocks])).strip(), answer


def strip_reasoning(content: str) -> str:
    return sanitize_text(split_reasoning(content)[1]).strip()


def has_reasoning_tag(content: str) -> bool:
    return bool(_START.search(content) or _END.search(content))


class AnswerStream:
    """Passes on the part of a streamed reply that is its answer."""

    def __init__(self, expects_reasoning: bool) -> None:
        self._is_in_reasoning = expects_reasoning

    def filter_chunk(self, text: str, reasoning: str) -> str:
        """`reasoning` is what the server has separated from `text` itself."""
        if reasoning or _END.search(text):
            self._is_in_reasoning = False
        text = _END.split(text)[-1]
        self._is_in_reasoning |= bool(_START.search(text))
        return "" if self._is_in_reasoning else text
