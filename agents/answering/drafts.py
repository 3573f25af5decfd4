"""An answer as code has built it, before verification."""

from typing import NamedTuple

from ...state.answers import Answer
from ...state.evidence import Claim


class AnswerDraft(NamedTuple):
    answer: Answer
    claims: list[Claim]
    """One that is still "unchecked" quotes its citation, which `verify_claims` has yet to judge in context."""
    text: str = ""
    """Set where the claims are not simply one paragraph."""

    def format_text(self) -> str:
        return self.text or " ".join(claim.text for claim in self.claims)

    def add_issue(self, issue: str) -> AnswerDraft:
        return self._replace(answer=self.answer.model_copy(update={"issue": issue}))
