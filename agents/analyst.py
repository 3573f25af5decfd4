"""The analyst's prompt, schema and parser: one short call that says what a request asks for."""

import json
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel

from ..inference.errors import BudgetExceededError, InvalidResponseError, ModelCallError
from ..inference.gateway import ModelRequest
from ..inference.prompts import Prompt
from ..nlp.entities import extract_entities
from ..nlp.tokens import extract_terms, mentions_any_topic
from ..state.analysis import LengthChange, RequestAnalysis
from ..state.run_config import ExpertRequest
from ..state.settings import Writing
from . import request_rules as rules
from .context import RunContext
from .writer import RESERVED_WRITER_TOKENS

_MAX_TOKENS = 160
_MAX_PROMPT_CHARS = 1200
_TOPICS = {"type": "array", "items": {"type": "string", "maxLength": 80}, "maxItems": 8}
_REQUEST_FIELDS = {
    "topic": {"type": "string", "maxLength": 120},
    "sections": _TOPICS,
    "experts": {"type": "string", "enum": ["none", "team", "swarm", "moe"]},
}
_EDIT_FIELDS = {
    "add": _TOPICS,
    "remove": _TOPICS,
    "length": {"type": "string", "enum": ["same", "shorter", "longer"]},
    "style": {"type": "string", "maxLength": 40},
}
_FIRST_INSTRUCTION = """Classify a request about the user's documents. Reply in JSON.
"question": wants a fact or an explanation. "brief": wants a report written. "summary": wants whole documents summarised. \
"experts": wants several advisers' opinions."""
_FIRST_EXAMPLES = [
    ("Find the delivery date in the audit report", {"intent": "question"}),
    (
        "Put together a memo on the harbour: costs and safety. Be careful.",
        {"intent": "brief", "topic": "harbour", "sections": ["costs", "safety"]},
    ),
    ("The gist of these files, in French", {"intent": "summary", "language": "French"}),
    ("Get some independent views on our pricing", {"intent": "experts"}),
    ("Explain the team's refund policy", {"intent": "question"}),
    ("Study wind power and write it up", {"intent": "brief", "topic": "wind power"}),
]
_FOLLOW_UP_INSTRUCTION = """Classify the user's next message. Reply in JSON.
"question": wants information; rewrite it to stand alone. "edit": wants the last answer changed. \
"brief": wants a new report. "summary": wants whole documents summarised. "experts": wants several advisers' opinions.
Examples, after the question "When did the Oslo plant open?":"""
_FOLLOW_UP_EXAMPLES = [
    ("and Bergen", {"intent": "question", "question": "When did the Bergen plant open?"}),
    ("Way too wordy", {"intent": "edit", "length": "shorter"}),
    (
        "I'd like to know more about its staff",
        {"intent": "question", "question": "What is known about the Oslo plant's staff?"},
    ),
    ("Skip the history, put in the cost", {"intent": "edit", "add": ["cost"], "remove": ["history"]}),
    ("ok, is there a fee?", {"intent": "question", "question": "Is there a fee at the Oslo plant?"}),
    ("Friendlier, in French", {"intent": "edit", "style": "friendlier", "language": "French"}),
]
_FEEDBACK_INSTRUCTION = "Classify the user's feedback on a draft. Reply in JSON."
_FEEDBACK_EXAMPLES = [
    *(example for example in _FOLLOW_UP_EXAMPLES if example[1]["intent"] == "edit"),
    ("What about the staff?", {"intent": "edit", "add": ["staff"]}),
    ("Nobody cares about parking", {"intent": "edit", "remove": ["parking"]}),
]


@dataclass(frozen=True)
class AnalysisInput:
    text: str
    stage: Literal["first", "follow_up", "feedback"]
    previous: RequestAnalysis
    previous_answer: str = ""
    """Empty if there is no draft to revise."""
    expert_names: tuple[str, ...] = ()


class AnalystReply(BaseModel):
    intent: Literal["question", "edit", "brief", "summary", "experts"]
    question: str = ""
    topic: str = ""
    sections: list[str] = []
    experts: Literal["none", "team", "swarm", "moe"] = "none"
    add: list[str] = []
    remove: list[str] = []
    length: LengthChange = "same"
    style: str = ""
    language: str = ""


async def analyze_input(request: AnalysisInput, context: RunContext) -> RequestAnalysis:
    """Asks the model, except for a plain first request and in `pipeline` mode."""
    config = context.config
    has_outline_flag = request.stage == "first" and config.writing.outline
    if (
        config.mode == "pipeline"
        or has_outline_flag
        or (request.stage == "first" and rules.is_plain_request(request.text))
    ):
        return analyze_with_rules(request)
    model_request = ModelRequest(
        "analyst",
        "analysis",
        config.models["orchestrator"],
        build_analysis_prompt(request),
        _MAX_TOKENS,
        build_analysis_schema(request),
        AnalystReply.model_validate,
        retries=0,
        describes_schema=True,
        reserved_tokens=RESERVED_WRITER_TOKENS,
    )
    try:
        reply = (await context.gateway.generate(model_request)).value
        return merge_reply(request, reply if config.model_profile.trusts_analyst else _restrict_reply(request, reply))
    except (BudgetExceededError, InvalidResponseError, ModelCallError) as error:
        if isinstance(error, ModelCallError) and error.is_server_down:
            raise
        await context.record_warnings(f"The request was analyzed by rules, since the model's analysis failed: {error}")
        return analyze_with_rules(request)


def analyze_with_rules(request: AnalysisInput) -> RequestAnalysis:
    match request.stage:
        case "first":
            return rules.analyze_text(request.text, request.expert_names)
        case "follow_up":
            return rules.analyze_follow_up(
                request.text, request.previous, bool(request.previous_answer), request.expert_names
            )
        case "feedback":
            return rules.analyze_feedback(request.text, request.previous)


def build_analysis_prompt(request: AnalysisInput) -> Prompt:
    instruction, examples = {
        "first": (_FIRST_INSTRUCTION, _FIRST_EXAMPLES),
        "follow_up": (_FOLLOW_UP_INSTRUCTION, _FOLLOW_UP_EXAMPLES),
        "feedback": (_FEEDBACK_INSTRUCTION, _FEEDBACK_EXAMPLES),
    }[request.stage]
    system = "\n".join(
        [instruction, *(f"{text} => {json.dumps(reply, separators=(',', ':'))}" for text, reply in examples)]
    )
    history = [f"Last question: {request.previous.question[:200]}"] if request.stage == "follow_up" else []
    if history and request.previous_answer:
        history.append(f"Last answer: {request.previous_answer[:200]}")
    return Prompt(system, [], "\n".join([*history, f"Message: {_abbreviate(request.text)}"]))


def build_analysis_schema(request: AnalysisInput) -> dict[str, Any]:
    """Only `intent` is required, which keeps the reply short. The first value of each enum is the safe default."""
    intents, fields = ["question", "brief", "summary", "experts"], dict[str, Any](_REQUEST_FIELDS)
    if request.stage == "feedback":
        intents, fields = ["edit"], _EDIT_FIELDS
    elif request.stage == "follow_up":
        fields = {"question": {"type": "string", "maxLength": 240}, **fields}
        if request.previous_answer:
            intents, fields = [*intents, "edit"], fields | _EDIT_FIELDS
    properties = {
        "intent": {"type": "string", "enum": intents},
        **fields,
        "language": {"type": "string", "maxLength": 24},
    }
    return {"type": "object", "properties": properties, "required": ["intent"], "additionalProperties": False}


def merge_reply(request: AnalysisInput, reply: AnalystReply) -> RequestAnalysis:
    """What the rules find in `request`, and what `reply` adds. Strings that the user did not write are dropped."""
    analysis = analyze_with_rules(request)
    may_be_edit = request.previous_answer and analysis.intent == "question" and not analysis.experts
    if analysis.intent == "revise" or (
        reply.intent == "edit" and may_be_edit and not rules.is_direct_question(request.text)
    ):
        analysis = _merge_revision(request, reply)
    else:
        analysis = _merge_request(request, reply, analysis)
    # In "a brief on the German branch", the language is part of the subject.
    subject = " ".join([reply.topic, reply.question, *reply.sections, *reply.add, *reply.remove])
    languages = [
        name for name in _keep_grounded([reply.language], request.text) if not mentions_any_topic(subject, [name])
    ]
    language = languages[0] if languages else analysis.language
    return analysis.model_copy(update={"language": language, "analyzed_by": "model"})


def apply_writing_flags(analysis: RequestAnalysis, writing: Writing) -> RequestAnalysis:
    flags = {"sections": writing.outline, "word_count": writing.words, "language": writing.language}
    return analysis.model_copy(update={field: value for field, value in flags.items() if value})


def _restrict_reply(request: AnalysisInput, reply: AnalystReply) -> AnalystReply:
    """Drops the sections. Of a follow-up's reply, keeps only the rewritten question or a request to shorten."""
    if request.stage != "follow_up":
        return reply.model_copy(update={"sections": []})
    if reply.intent == "edit" and reply.length == "shorter":
        return AnalystReply(intent="edit", length="shorter")
    return AnalystReply(intent="question", question=reply.question)


def _merge_request(request: AnalysisInput, reply: AnalystReply, analysis: RequestAnalysis) -> RequestAnalysis:
    update: dict[str, Any] = {}
    intent = (
        reply.intent
        if analysis.intent == "question" and reply.intent in ("brief", "summary") and not analysis.experts
        else analysis.intent
    )
    if intent != "question":
        update |= {"intent": intent, "answer_form": intent}
    if intent == "brief":
        sections = rules.format_sections(_keep_grounded(reply.sections, request.text))
        update["sections"] = analysis.sections or sections
        update["topic"] = next(iter(_keep_grounded([reply.topic], request.text)), analysis.topic)
    if reply.intent == "experts" and intent == "question" and not analysis.experts:
        strategy = "team" if reply.experts == "none" else reply.experts
        update["experts"] = ExpertRequest(
            strategy=strategy, names=rules.find_expert_names(request.text, request.expert_names)
        )
    if (
        intent == "question"
        and request.stage == "follow_up"
        and not analysis.sections
        and _is_faithful_rewrite(request, reply.question)
    ):
        answer_form = (
            "explanation" if analysis.answer_form == "explanation" else rules.infer_answer_form(reply.question)
        )
        update |= {
            "question": reply.question,
            "search_query": reply.question,
            "answer_form": answer_form,
            "needs_history": False,
        }
    return analysis.model_copy(update=update)


def _merge_revision(request: AnalysisInput, reply: AnalystReply) -> RequestAnalysis:
    by_rules = rules.analyze_feedback(request.text, request.previous)
    removed_by_rules = [topic for topic in by_rules.remove_topics if mentions_any_topic(request.text, [topic])]
    rule_topics = by_rules.add_topics + removed_by_rules
    add_topics, remove_topics = (
        [topic for topic in _keep_grounded(topics, request.text) if not _overlaps(topic, rule_topics)]
        for topics in (reply.add, reply.remove)
    )
    is_restyled = bool(
        reply.length != "same"
        or _keep_grounded([reply.style, reply.language], request.text)
        or by_rules.length_change != "same"
    )
    return rules.build_revision(
        request.previous,
        add_topics=by_rules.add_topics + add_topics,
        remove_topics=removed_by_rules + [topic for topic in remove_topics if not _overlaps(topic, add_topics)],
        length_change=reply.length
        if by_rules.length_change == "same" and by_rules.needs_rewrite
        else by_rules.length_change,
        needs_rewrite=by_rules.needs_rewrite and (is_restyled or not (add_topics or remove_topics)),
        word_count=rules.analyze_text(request.text).word_count,
    )


def _abbreviate(text: str) -> str:
    """Instructions stand at the start or the end of a long request."""
    half = _MAX_PROMPT_CHARS // 2
    return text if len(text) <= _MAX_PROMPT_CHARS else f"{text[:half]} […] {text[-half:]}"


def _keep_grounded(phrases: list[str], text: str) -> list[str]:
    return [phrase.replace("_", " ").strip() for phrase in phrases if mentions_any_topic(text, [phrase])]


def _overlaps(topic: str, others: list[str]) -> bool:
    return mentions_any_topic(topic, others) or any(mentions_any_topic(other, [topic]) for other in others)


def _is_faithful_rewrite(request: AnalysisInput, question: str) -> bool:
    """It keeps half the message's terms and all its numbers, invents no name, and is not the previous question."""
    message_terms, terms = set(extract_terms(request.text)), set(extract_terms(question))
    known_terms = message_terms.union(extract_terms(f"{request.previous.question} {request.previous_answer}"))
    has_numbers = terms.issuperset(term for term in message_terms if term.isdigit())
    has_known_names = known_terms.issuperset(extract_terms(" ".join(extract_entities(question))))
    is_new = bool(terms) and terms != set(extract_terms(request.previous.question))
    return is_new and has_numbers and has_known_names and 2 * len(message_terms & terms) >= len(message_terms)
