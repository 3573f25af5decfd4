"""What the grammar of an English question says about its answer. In other languages the model alone decides."""

import re
from typing import NamedTuple

from ..state.answers import Operation
from .sentences import split_sentences
from .tokens import extract_terms

_CHANGE = r"chang\w+|increas\w+|decreas\w+|gr[eo]w\w*|declin\w+|r[io]se|f[ae]ll|drop\w*"
_PERCENT = r"percent(?:age)?|per cent|rate"
_OPERATION_CUES: dict[Operation, str] = {
    "percent_change": rf"(?:{_PERCENT}|%) (?:of )?(?:{_CHANGE})|(?:{_CHANGE}) rate|by what (?:{_PERCENT})",
    "percent_of": r"percent(?:age)?|proportion|share of|fraction",
    "ratio": "ratio",
    "difference": rf"{_CHANGE}|difference|gap|how (?:much|many) (?:more|less|fewer|higher|lower)",
    "average": "average|mean",
    "sum": "total|sum|altogether|combined",
    "highest": r"(?:high|larg|bigg|great|long|lat|tall)e(?:r|st)|more|most|maximum|last|youngest|younger",
    "lowest": r"(?:low|small|few|short|earli|cheap)e(?:r|st)|less|least|minimum|first|oldest|older",
}
_CUE_PATTERNS: dict[Operation, re.Pattern[str]] = {
    operation: re.compile(rf"(?<!\w)(?:{cue})\b", re.I) for operation, cue in _OPERATION_CUES.items()
}
_AUXILIARY = r"(?:am|is|are|was|were|do|does|did|has|have|had|can|could|may|must|shall|should|will|would)(?:n't)?"
_POLAR = re.compile(rf"(?:^\W*|, )(?!(?:can|could|would) you (?:please|tell|show|give|find)){_AUXILIARY} ", re.I)
_OPEN = re.compile(rf"^\W*(?:\w+ )?(?:what|who|whom|whose|which|where|why|how)\b|\bwhen {_AUXILIARY}\b", re.I)
_QUANTITY = re.compile(r"\bhow (?:many|much|old|far|tall|high)\b|\b(?:what|which) (?:year|date|percentage)\b", re.I)
_ALTERNATIVE = re.compile(r"\bor\b(?! not)")
_QUESTION_MARKS = ("?", "？", "؟")
_QUESTION_END = re.compile(r"\?(?=\s|[A-Z][a-z]|$)|[？؟]")
_INVERSION = re.compile(
    rf"(?:^\W*|, )(?:(?P<auxiliary>{_AUXILIARY}) (?P<subject>I|we|you|he|she|it|they|there|(?:my|our) \w+)|do|does|did) ",
    re.I,
)
_SECOND_PERSON = {"i": "you", "we": "you", "me": "you", "us": "you", "my": "your", "our": "your", "am": "are"}
_FIRST_PERSON = re.compile(r"\b(?:I|[Ww]e|me|us|[Mm]y|[Oo]ur|am)\b")
_GENERIC_TERMS = frozenset(
    extract_terms(
        "amount value figure number name called give tell find show please company year fiscal ended compared versus "
        "vs respectively period"
    )
)


class RequestParts(NamedTuple):
    before: str
    questions: list[str]
    after: str
    """What follows the last question. It is usually an instruction on the answer's format."""


def split_request(text: str) -> RequestParts:
    """A text with no question mark is one question."""
    end = max((match.end() for match in _QUESTION_END.finditer(text)), default=0)
    sentences = split_sentences(text[max(end - 2000, 0) : end])
    if not (questions := [sentence for sentence in sentences if sentence.endswith(_QUESTION_MARKS)]):
        return RequestParts("", [text], "")
    return RequestParts(" ".join(s for s in sentences if s not in questions), questions, text[end:].strip())


def get_focus(question: str) -> str:
    """The sentence that asks. The others give background."""
    return split_request(question).questions[0]


def format_statement(question: str) -> str:
    """A polar question as the statement that "yes" affirms, in the second person that guidance uses for its reader."""
    if not (match := _INVERSION.search(focus := get_focus(question))):
        return focus
    words = [match["subject"], match["auxiliary"].lower()] if match["subject"] else []
    statement = " ".join([*words, focus[match.end() :].strip(" ?")])
    return _FIRST_PERSON.sub(lambda word: _SECOND_PERSON[word[0].lower()], statement) + "."


def extract_content_terms(question: str) -> set[str]:
    """The terms of the focus that an answer's source must account for."""
    return set(extract_terms(get_focus(question))) - _GENERIC_TERMS


def is_polar_question(question: str) -> bool:
    """Whether it asks for a yes or a no."""
    focus = get_focus(question)
    return bool(_POLAR.search(focus)) and not is_open_question(question)


def is_open_question(question: str) -> bool:
    return bool(_OPEN.search(get_focus(question)))


def asks_for_quantity(question: str) -> bool:
    return bool(_QUANTITY.search(get_focus(question)))


def offers_alternatives(question: str) -> bool:
    return bool(_ALTERNATIVE.search(get_focus(question)))


def find_operations(text: str) -> list[Operation]:
    """The operations that `text` has a word for, the most specific first."""
    return [operation for operation, pattern in _CUE_PATTERNS.items() if pattern.search(text)]


def asks_for_arithmetic(question: str) -> bool:
    return bool(set(find_operations(get_focus(question))) - {"highest", "lowest"})


def strip_operation(text: str, operation: Operation) -> str:
    """`text` without the words that name `operation`."""
    text = _CUE_PATTERNS[operation].sub(" ", text)
    return strip_operation(text, "difference") if operation == "percent_change" else text
