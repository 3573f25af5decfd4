"""What a user might run instead: a fixed researcher-writer-reviewer pipeline, and LlamaIndex."""

import json
import os
import subprocess
from functools import cache
from pathlib import Path

import data
import ollama
from answer_sets import Question

_ROLES = {
    "researcher": "You do research. From the context, list as bullet points the facts that the task needs.",
    "writer": "You write the answer to the task, answer first, using the research you are given and nothing else.",
    "reviewer": "You review strictly. Hold the draft against the research, and name unsupported claims and gaps.",
}
_REVIEW_SCHEMA = {
    "type": "object",
    "properties": {"verdict": {"enum": ["pass", "revise"]}, "feedback": {"type": "string", "maxLength": 400}},
    "required": ["verdict", "feedback"],
}
_OPTIONS = {"num_ctx": 4096, "num_predict": 400, "temperature": 0, "repeat_penalty": 1.0}
_MAX_DRAFTS = 3


def ask_pipeline(question: Question, model: str) -> data.Row:
    """The researcher reads the whole of `question.source`, which must be a text file."""
    client = ollama.Client(_get_host(), trust_env=False)

    def call_role(role: str, context: str, schema: data.Row | None = None) -> str:
        task = f"{context}\n\nTask: {question.text}"
        messages = [{"role": "system", "content": _ROLES[role]}, {"role": "user", "content": task}]
        return client.chat(model, messages, format=schema, options=_OPTIONS, think=False).message.content or ""

    research, draft, feedback = call_role("researcher", question.source.read_text(encoding="utf-8")), "", ""
    for _ in range(_MAX_DRAFTS):
        draft = call_role("writer", f"Research:\n{research}{feedback}")
        review = json.loads(call_role("reviewer", f"Research:\n{research}\n\nDraft:\n{draft}", _REVIEW_SCHEMA))
        if review["verdict"] == "pass":
            break
        feedback = f"\n\nDraft:\n{draft}\n\nReview:\n{review['feedback']}"
    return {"status": "complete", "text": draft}


def ask_llamaindex(question: Question, model: str) -> data.Row:
    """Its `seconds` leave out imports and indexing."""
    process = _start_llamaindex(model)
    print(json.dumps({"question": question.text, "source": str(question.source)}), file=process.stdin, flush=True)
    return json.loads(process.stdout.readline())


@cache
def _start_llamaindex(model: str) -> subprocess.Popen[str]:
    command = [os.environ["LLAMAINDEX_PYTHON"], Path(__file__).with_name("llamaindex_peer.py"), _get_host(), model]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def _get_host() -> str:
    return "http://" + os.environ["OLLAMA_HOST"].removeprefix("http://")


METHODS = {"pipeline": ask_pipeline, "llamaindex": ask_llamaindex}
