"""Splits a doubted question into sub-questions, and answers each from its own search."""

import re
from typing import Any

from ..inference.gateway import ModelRequest
from ..inference.prompts import Prompt
from ..inference.responses import build_object_schema
from ..retrieval.protocols import ContextQuery
from ..state.answers import Answer, Step
from ..state.tasks import TaskResult, collect_passages
from ..state.workflow import WorkerInput
from .context import RunContext
from .sub_questions import SubAnswer, answer_sub_question

_MAX_STEPS = 4
_REFERENCE = re.compile(r"#([0-9])")
_SYSTEM = """Split the question into simple questions, in JSON. #1 stands for the answer to the first.
Where was the founder of Oslo Valves born? {"steps":["Who founded Oslo Valves?","Where was #1 born?"]}
Which is taller, the mast or the tower? {"steps":["How tall is the mast?","How tall is the tower?"]}
What is the rent? {"steps":[]}"""
_SCHEMA = build_object_schema(
    steps={"type": "array", "items": {"type": "string", "maxLength": 200}, "maxItems": _MAX_STEPS}
)


async def answer_steps(assignment: WorkerInput, context: RunContext) -> list[TaskResult]:
    """A chain whose every step is confirmed is the answer. Otherwise the steps' evidence goes to the writer."""
    task, analysis, config = assignment.task, assignment.analysis, context.config
    prompt = Prompt(_SYSTEM, [], f"Question: {analysis.question[-1000:]}")
    model = config.models["orchestrator"]
    request = ModelRequest("orchestrator", task.name, model, prompt, 200, _SCHEMA, _parse_steps, describes_schema=True)
    steps: list[Step] = (await context.gateway.generate(request)).value
    answers: list[SubAnswer] = []
    for index, step in enumerate(steps):
        question = _REFERENCE.sub(lambda match: answers[int(match[1]) - 1].value, step.question)
        query = ContextQuery(question, config.evidence_chars, include_outdated=analysis.include_outdated)
        if not (answer := await answer_sub_question(assignment, query, f"{task.name}-{index}", context)):
            break
        answers.append(answer)
        steps[index] = step.model_copy(update={"answer": answer.value})
    result = TaskResult(task=task, steps=steps)
    is_confirmed = len(answers) == len(steps) and not any(answer.list_issues() for answer in answers)
    if steps and steps[-1].depends_on and is_confirmed:
        claims = list({claim.text: claim for answer in reversed(answers) for claim in answer.section.claims}.values())
        return [result.model_copy(update={"answer": Answer(kind="steps", value=answers[-1].value), "claims": claims})]
    quotes = [citation.quote for answer in answers for claim in answer.section.claims for citation in claim.citations]
    seen = collect_passages(assignment.context.values())
    passages = [
        p for a in answers for p in a.evidence if p not in seen and any(q in (p.verbatim or p.text) for q in quotes)
    ]
    return [result.model_copy(update={"passages": list(dict.fromkeys(passages))})]


def _parse_steps(value: Any) -> list[Step]:
    questions = value.get("steps") if isinstance(value, dict) else None
    if not isinstance(questions, list):
        raise ValueError("`steps` must be a list of questions")
    steps = [
        Step(question=str(question), depends_on=[int(number) - 1 for number in _REFERENCE.findall(str(question))])
        for question in questions[:_MAX_STEPS]
    ]
    if any(not 0 <= other < index for index, step in enumerate(steps) for other in step.depends_on):
        raise ValueError("a step may refer only to an earlier step")
    return steps if len(steps) > 1 else []
