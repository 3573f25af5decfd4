"""A source sentence with the context that decides what it means."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import PurePath

from ..nlp.entities import extract_entities
from ..nlp.markup import strip_markup
from ..nlp.quantities import extract_quantities
from ..nlp.tokens import extract_terms
from ..retrieval.context_selection import split_passage
from ..state.evidence import Citation, Passage

type Keys = frozenset[object]
_ANAPHOR = re.compile(
    r"\W*(?:\w+,? )?(?:he|she|it|they|his|her|its|their|this|these|there|we|our|the (?:company|group|firm))\b", re.I
)
_REFERS_BACK = re.compile(
    r"\W*(?:(?:however|but|note),? )?(?:this|that|it|these|the (?:board|motion|proposal|claim))\b", re.I
)
_LIMITS = re.compile(r"\b(?:appl(?:y|ies)|only|not|false|untrue|rejected|down)\b", re.I)
_LIST_MARKER = re.compile(r"(?:[-*+•]|\(?(?:[0-9]{1,2}|[a-z]|[ivx]+)[.)])\s")


@dataclass(frozen=True)
class Sentence:
    passage: Passage
    position: int
    text: str
    """A question and the reply that follows it count as one sentence."""
    keys: Keys
    lead_in: str
    antecedents: tuple[str, ...]
    """If `text` opens with a pronoun: the sentences that may say what it stands for."""
    next_text: str
    context_keys: Keys
    """`keys`, and those of the file name, headings, lead-in and antecedents."""

    def to_citation(self) -> Citation:
        passage = self.passage
        return Citation(
            source=passage.source,
            page=passage.page,
            quote=passage.verbatim or self.text,
            context=passage.text if self.text in passage.text[:1500] and len(passage.text) <= 1500 else self.text,
            heading=passage.heading,
            outdated=passage.outdated,
            is_ocr=passage.is_ocr,
        )


def extract_keys(text: str) -> Keys:
    """Terms, and quantities by value."""
    return frozenset(
        [*extract_terms(text), *(value for quantity in extract_quantities(text) for value in quantity.values)]
    )


@lru_cache(maxsize=512)
def extract_sentences(passage: Passage) -> tuple[Sentence, ...]:
    texts = _join_replies(passage.text, split_passage(passage))
    passage_keys = extract_keys(f"{PurePath(passage.source).stem}. {passage.heading}")
    sentences, list_lead_in = [], ""
    for position, text in enumerate(texts):
        previous = texts[position - 1] if position else ""
        if previous.rstrip("*_").endswith(":"):
            list_lead_in = previous
        elif not _is_list_item(text, passage):
            list_lead_in = ""
        lead_in = list_lead_in or passage.lead_in
        antecedents = tuple(dict.fromkeys([texts[0], previous])) if position and _ANAPHOR.match(text) else ()
        keys = extract_keys(text)
        context_keys = keys | passage_keys | extract_keys(" ".join([lead_in, *antecedents]))
        next_text = texts[position + 1] if position + 1 < len(texts) else ""
        sentences.append(Sentence(passage, position, text, keys, lead_in, antecedents, next_text, context_keys))
    return tuple(sentences)


def _is_list_item(text: str, passage: Passage) -> bool:
    """The items of an HTML or Word list have no marker, so a line that is not a full sentence counts as one too."""
    is_fragment = text[:1].islower() or text[-1:].isalnum()
    return bool(_LIST_MARKER.match(text)) or (is_fragment and f"\n{text}" in passage.text)


def list_limiting_sentences(sentence: Sentence) -> list[str]:
    """The text of `sentence`, after its list's lead-in and before a sentence that limits or denies it."""
    opens_item = not sentence.position or _is_list_item(sentence.text, sentence.passage)
    has_lead_in = opens_item and not sentence.passage.cells and sentence.lead_in.rstrip("*_").endswith(":")
    return [*[sentence.lead_in] * has_lead_in, sentence.text, *[sentence.next_text] * is_comment(sentence.next_text)]


def is_comment(text: str) -> bool:
    """Whether `text` limits or denies the sentence before it, and not a "that" clause of its own."""
    return bool(
        _REFERS_BACK.match(text) and _LIMITS.search(text) and not re.search(r"(?:true|false|case) that\b", text)
    )


def format_premise(sentences: list[Sentence]) -> str:
    """`sentences` in order, each after its headings, lead-in and antecedents, none of which is repeated."""
    parts: dict[tuple[str, str], str] = {}
    for sentence in sentences:
        heading = sentence.passage.heading
        if heading:
            parts.setdefault((heading, ""), heading.replace(" > ", ", ") + ":")
        for text in filter(None, map(strip_markup, [*sentence.antecedents, sentence.lead_in, sentence.text])):
            parts.setdefault(
                (heading, text), text if text.endswith((".", "!", "?", '"', ":", ",", "。")) else text + "."
            )
    return " ".join(parts.values())


@lru_cache(maxsize=4096)
def get_entity_keys(sentence: Sentence) -> frozenset[Keys]:
    """The terms of each name in `sentence` and its antecedents."""
    names = (name for text in (sentence.text, *sentence.antecedents) for name in extract_entities(text))
    return frozenset(keys for name in names if (keys := frozenset(extract_terms(name))))


@lru_cache(maxsize=512)
def find_subject(passage: Passage) -> Keys:
    """The first word of its title that is no initial, if the text uses that word in a name."""
    name_terms = {
        term for sentence in extract_sentences(passage) for name in get_entity_keys(sentence) for term in name
    }
    return frozenset(name_terms.intersection([term for term in extract_terms(passage.heading) if len(term) > 1][:1]))


def _join_replies(passage_text: str, texts: list[str]) -> list[str]:
    joined: list[str] = []
    for text in texts:
        question = joined[-1] if joined and joined[-1].rstrip("*_").endswith("?") else ""
        if question and (match := re.search(rf"{re.escape(question)}\s*{re.escape(text)}", passage_text)):
            joined[-1] = match[0]
        else:
            joined.append(text)
    return joined
