"""What a request asks for. `analyze_request` writes it once, and later nodes read it instead of the request's text."""

from typing import Literal

from .base import FrozenModel
from .run_config import ExpertRequest

Intent = Literal["question", "brief", "summary", "revise"]
AnswerForm = Literal["sentence", "explanation", "brief", "summary"]
LengthChange = Literal["same", "shorter", "longer"]


class RequestAnalysis(FrozenModel):
    intent: Intent = "question"
    question: str = ""
    """The request in a form that needs no history. A revision keeps that of the draft that it changes."""
    search_query: str = ""
    needs_history: bool = False
    """`question` could not be made standalone, and refers to the previous answer."""
    answer_form: AnswerForm = "sentence"
    topic: str = ""
    """The subject of a brief, without its sections."""
    sections: list[str] = []
    language: str | None = None
    """The language that the user named for the answer."""
    is_english: bool = True
    word_count: int | None = None
    length_change: LengthChange = "same"
    add_topics: list[str] = []
    remove_topics: list[str] = []
    """Accumulated over the revisions of a draft."""
    needs_rewrite: bool = False
    """A revision asks for more than adding and removing topics."""
    include_outdated: bool = False
    fields: dict[str, str] = {}
    """The questions to ask of each document separately, by name."""
    experts: ExpertRequest | None = None
    analyzed_by: Literal["rules", "model"] = "rules"

    def get_question(self, title: str) -> str:
        """The question that the section `title` answers, or "" for a part of a brief or summary."""
        return title * title.endswith("?") if title else self.question * (self.intent == "question")
