"""Analyzes a request without a model: for plain questions, in `pipeline` mode, and when the analyst's call fails.

The rules are English and favour precision, since the analyst's model can add to what they find but not veto it.
docs/commands.md lists them.
"""

import re
from collections.abc import Sequence

from ..nlp.language import is_english
from ..nlp.questions import find_operations
from ..nlp.tokens import extract_terms, mentions_any_topic
from ..state import limits
from ..state.analysis import AnswerForm, LengthChange, RequestAnalysis
from ..state.run_config import ExpertRequest

MAX_CHARS = 4000
"""Only the start of a request is analyzed; the rest is material, not instructions."""
_MAX_SECTIONS = 48
_QUESTION_MARK = re.compile(r"[?？؟]")
_INTERROGATIVE = re.compile(
    r"\W*(?:and |but |so )?(?:what|who|when|where|which|why|how|is|are|was|were|does|do(?! not)|did)\b", re.I
)
_POLITE_COMMAND = re.compile(r"\W*(?:can|could|would|will) (?:you|I (?:have|get))\b", re.I)
_OPEN_QUESTION = re.compile(
    r"\W*(?:how (?:do|does|can|should|is|are|to)|explain|describe|compare|list|tell)\b"
    r"|.*\band (?:who|what|when|where|which|why|how)\b",
    re.I,
)
_PRONOUN = re.compile(r"\b(?:it|its|he|she|his|her|they|their|them|that|this)\b", re.I)
_PAST_VERSION = re.compile(
    r"\b(?:previous(?:ly)?|original(?:ly)?|earlier|archived?|superseded|used to|changed|(?<!how )(?<![-0-9])old(?:er)?|v[0-9]+)\b",
    re.I,
)
_BRIEF = re.compile(
    r"(?:\b(?:write|draft|prepare|give|make|create|produce|need|want)(?: me| us)? (?:an? (?:[\w-]+ ){0,3}?|the )|^\W*(?:an? )?)"
    r"(?:brief(?:ing)?|report|memo|overview)\b",
    re.I,
)
_SUMMARY = re.compile(
    r"^\W*(?:(?:please|can you|could you) )?(?:summari[sz]e|list (?:all|every))|\b(?:write|give)\b.{0,25}\bsummary of\b",
    re.I,
)
_LIST_ITEM = re.compile(r"(?:^[ \t]*(?:[-*•]|[0-9]{1,2}[.)])|\([0-9a-h]\)|(?<=[:;,] )[0-9]\))\s+", re.M)
_LIST_OPENER = re.compile(
    r":\s+|\b(?:covering|that covers|to cover|cover|including|sections? (?:on|for|about))\s+", re.I
)
_TOPIC_OPENER = re.compile(r"\b(?:on|about|of|for)\s+", re.I)
_WHICH_DOCUMENTS = re.compile(r"\W*which (?:of (?:these|those|the|my|our) )?((?:\w+ )??\w+s) (\w+) (.+?)\??\s*", re.I)
_SINGULAR_AUXILIARIES = {
    "are": "Is",
    "is": "Is",
    "were": "Was",
    "was": "Was",
    "do": "Does",
    "does": "Does",
    "can": "Can",
}
_DOCUMENT_TERMS = frozenset(
    extract_terms("documents files contracts agreements licences licenses reports papers policies")
)
_WORD_COUNT = re.compile(r"\b([0-9]{2,5})[ -]words?\b", re.I)
_SHORTER = re.compile(r"\b(?:short(?:er|en)|briefer|concise|too long)\b", re.I)
_LONGER = re.compile(r"\b(?:longer|expand|too short)\b", re.I)
_RESTYLE = re.compile(r"\b(?:rewrite|rephrase|simplif\w+|simpler|translate|make it|bullets?)\b", re.I)
_COMMAND_START = r"(?:^|(?<=[,.;])|\b(?=and |also |then |but ))\s*(?:(?:and|also|then|but|please|can you|could you) )*"
_TOPIC = (
    r"\s+(?:(?:an? |some |the )?(?:section|notes?|part|paragraph) (?:on|about) )?(?:the )?"
    r"(.+?)(?=[,.;?]| and (?:add|remove|drop|make)\b|$)"
)
_ADD_TOPIC = re.compile(rf"{_COMMAND_START}(?:add|include|mention){_TOPIC}", re.I | re.M)
_REMOVE_TOPIC = re.compile(
    rf"{_COMMAND_START}(?:remove|drop|omit|leave out|(?:do not|don't) (?:include|mention)){_TOPIC}", re.I | re.M
)


def analyze_text(text: str, expert_names: Sequence[str] = ()) -> RequestAnalysis:
    """The analysis of `text` as a first request. `expert_names` are those of the available profiles."""
    head = text[:MAX_CHARS]
    is_command = not _INTERROGATIVE.match(head)
    intent = (
        "summary"
        if _SUMMARY.search(head[:400])
        else "brief"
        if is_command and _BRIEF.search(head[:400])
        else "question"
    )
    sections = (
        []
        if intent == "summary"
        else extract_enumeration(head) or (_extract_topic_list(head) if intent == "brief" else [])
    )
    word_count = _WORD_COUNT.search(head)
    return RequestAnalysis(
        intent=intent,
        question=text,
        search_query=text,
        answer_form=infer_answer_form(head) if intent == "question" else intent,
        topic=_extract_topic(head, sections, intent == "brief"),
        sections=sections,
        is_english=is_english(head),
        word_count=int(word_count[1]) if word_count else None,
        include_outdated=asks_for_past_version(head),
        experts=_find_expert_request(head, expert_names) if is_command else None,
    )


def analyze_follow_up(
    text: str, previous: RequestAnalysis, has_draft: bool, expert_names: Sequence[str] = ()
) -> RequestAnalysis:
    if has_draft and is_revision_request(text):
        return analyze_feedback(text, previous)
    analysis = analyze_text(text, expert_names)
    if not needs_history(text):
        return analysis
    search_query = f"{previous.search_query[-2000:]} {text}"
    return analysis.model_copy(update={"needs_history": True, "search_query": search_query})


def analyze_feedback(text: str, previous: RequestAnalysis) -> RequestAnalysis:
    """The analysis of `text` as a change to the draft that was written for `previous`."""
    head = text[:MAX_CHARS]
    remainder = re.sub(r"(?i)\bplease\b", "", _ADD_TOPIC.sub("", _REMOVE_TOPIC.sub(",", head)))
    word_count = _WORD_COUNT.search(head)
    return build_revision(
        previous,
        add_topics=_ADD_TOPIC.findall(head),
        remove_topics=_REMOVE_TOPIC.findall(head),
        length_change="shorter" if _SHORTER.search(head) else "longer" if _LONGER.search(head) else "same",
        needs_rewrite=bool(re.search(r"\w", remainder)),
        word_count=int(word_count[1]) if word_count else None,
    )


def build_revision(
    previous: RequestAnalysis,
    *,
    add_topics: list[str],
    remove_topics: list[str],
    length_change: LengthChange,
    needs_rewrite: bool,
    word_count: int | None,
) -> RequestAnalysis:
    """`previous` with these changes. Topics removed earlier stay removed, unless they are in `add_topics`."""
    still_removed = [topic for topic in previous.remove_topics if not mentions_any_topic(topic, add_topics)]
    return previous.model_copy(
        update={
            "intent": "revise",
            "add_topics": format_titles(add_topics),
            "remove_topics": format_titles(still_removed + remove_topics),
            "length_change": length_change,
            "needs_rewrite": needs_rewrite,
            "word_count": word_count or (previous.word_count if length_change == "same" else None),
            "analyzed_by": "rules",
        }
    )


def is_plain_request(text: str) -> bool:
    """Whether a first request needs no model: it asks direct questions, or enumerates its sections."""
    head = text[:MAX_CHARS]
    return (is_direct_question(head) and not _BRIEF.match(head)) or bool(extract_enumeration(head))


def is_direct_question(text: str) -> bool:
    """As opposed to a command in the form of a question, such as "Could you shorten it?"."""
    return bool(_QUESTION_MARK.search(text) or _INTERROGATIVE.match(text)) and not _POLITE_COMMAND.match(text)


def is_revision_request(text: str) -> bool:
    patterns = (_SHORTER, _LONGER, _RESTYLE, _ADD_TOPIC, _REMOVE_TOPIC)
    return not is_direct_question(text) and any(pattern.search(text[:400]) for pattern in patterns)


def asks_for_past_version(text: str) -> bool:
    return bool(_PAST_VERSION.search(text))


def find_question_for_each(question: str, documents: list[str]) -> str:
    """For "Which of these contracts renew?": the yes-or-no question to ask of each of `documents`."""
    if (
        not (match := _WHICH_DOCUMENTS.fullmatch(question[:400]))
        or not 1 < len(documents) <= limits.EXTRACTED_DOCUMENTS
    ):
        return ""
    noun, verb, predicate = match.groups()
    noun_terms = set(extract_terms(noun.split()[-1]))
    is_in_paths = 2 * sum(not noun_terms.isdisjoint(extract_terms(path)) for path in documents) > len(documents)
    is_ranking = not {"highest", "lowest"}.isdisjoint(find_operations(predicate))
    if is_ranking or not (noun_terms & _DOCUMENT_TERMS or is_in_paths):
        return ""
    auxiliary = _SINGULAR_AUXILIARIES.get(verb.lower())
    return f"{auxiliary or 'Does'} this document {f'{verb} ' * (not auxiliary)}{predicate}?"


def infer_answer_form(question: str) -> AnswerForm:
    return "explanation" if _OPEN_QUESTION.match(question) else "sentence"


def needs_history(question: str) -> bool:
    return len(question.split()) < 4 or bool(_PRONOUN.search(question[:400]))


def find_expert_names(text: str, expert_names: Sequence[str]) -> list[str]:
    """Those of `expert_names` that stand in `text` as whole words, and not as a possessive."""
    return [name for name in expert_names if re.search(rf"\b{re.escape(name)}\b(?!['’]s)", text, re.I)]


def extract_enumeration(text: str) -> list[str]:
    """The sections that the layout of `text` spells out: list items, or several independent questions."""
    items = [item.strip().split("\n")[0] for item in _LIST_ITEM.split(text)[1:]]
    if len(items) < 2:
        items = re.findall(r"[^.?!\n]+\?", text)
        if any(map(needs_history, items[1:])):
            return []
    return format_sections(items)


def format_sections(items: list[str]) -> list[str]:
    titles = format_titles(items)
    return titles if 2 <= len(titles) <= _MAX_SECTIONS else []


def format_titles(items: list[str]) -> list[str]:
    stripped = (re.sub(r"^(?:and |the |its )+|(?:[ ,;.]| and)+$", "", item.strip()) for item in items)
    return list(dict.fromkeys(item[:1].upper() + item[1:200] for item in stripped if item))


def _extract_topic_list(text: str) -> list[str]:
    brief, list_opener = _BRIEF.search(text), _LIST_OPENER.search(text)
    if not (opener := list_opener or _TOPIC_OPENER.search(text, brief.end() if brief else 0)):
        return []
    topics = re.sub(r",? in (?:\w+ ){0,2}[0-9]+ words", "", re.split(r"\.\s|\n", text[opener.end() :])[0])
    if ";" in topics:
        return format_sections(topics.split(";"))
    items = re.split(r",\s*", topics)
    if (len(items) > 1 or list_opener) and not items[-1].startswith("and "):
        items[-1:] = items[-1].split(" and ", 1)
    return format_sections(items)


def _extract_topic(text: str, sections: list[str], is_brief: bool) -> str:
    offsets = [offset for section in sections if (offset := text.lower().find(section.lower())) >= 0]
    opening = _LIST_OPENER.split(text[: min(offsets, default=len(text))][:300] + " ")[0]
    return _TOPIC_OPENER.split(opening, maxsplit=1)[-1].split(",")[0].strip(" .:\n") if is_brief else opening.strip()


def _find_expert_request(text: str, expert_names: Sequence[str]) -> ExpertRequest | None:
    addressee = "|".join(["experts", "swarm", "moe", *map(re.escape, expert_names)])
    pattern = (
        r"\b(?:team|panel|swarm|mixture|group) of (?:\w+ )?(?:experts|agents|specialists)|\bexpert opinions"
        rf"|\b(?:ask|consult|use|convene|run|have|get|want|with)\s+(?:\w+ )?(?:{addressee})\b(?!['’]s)"
        r"|^\W*(?:please )?(?:ask|consult|use|convene|have|get) (?:an?|the|your) (?:expert )?(?:team|panel)\b"
    )
    if not re.search(pattern, text, re.I):
        return None
    strategy = (
        "swarm" if "swarm" in text.lower() else "moe" if re.search(r"\b(?:mixture|moe)\b", text, re.I) else "team"
    )
    return ExpertRequest(strategy=strategy, names=find_expert_names(text, expert_names))
