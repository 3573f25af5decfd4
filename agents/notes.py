"""Formats evidence and earlier results for a prompt."""

from ..nlp.markup import format_code_block, strip_markup
from ..retrieval.context_selection import split_passage
from ..retrieval.units import get_table_key
from ..state.evidence import Passage
from ..state.tasks import CONSULT_EXPERTS, PREVIOUS_ANSWER, TaskResult, collect_passages

_LABELS = {CONSULT_EXPERTS: "Advice from experts, which is opinion", PREVIOUS_ANSWER: "Your earlier answer"}


def format_context(results: list[TaskResult]) -> list[str]:
    """The prompt blocks for `results`. Passages come first, since several calls have them in common."""
    texts = [f"{_LABELS.get(r.task.agent, f'From the {r.task.agent}')}:\n{r.text}" for r in results if r.text]
    return format_notes(collect_passages(results), *texts)


def format_notes(passages: list[Passage], *texts: str) -> list[str]:
    blocks = [*format_passages(passages), *texts]
    return [f"Notes:\n{blocks[0]}", *blocks[1:]] if blocks else []


def format_passages(passages: list[Passage]) -> list[str]:
    """One block for each passage, except that the rows of a table share one, at the position of the first."""
    groups: dict[object, list[Passage]] = {}
    for index, passage in enumerate(passages):
        groups.setdefault(get_table_key(passage) or index, []).append(passage)
    blocks, previous_source = [], None
    for first, *rows in groups.values():
        # A document's title is given once for consecutive passages, since the model pays for every token.
        if first.source == previous_source and (subheadings := first.heading.partition(" > ")[2]):
            first = first.model_copy(update={"heading": subheadings})
        blocks.append(_format_grid([first, *rows]) if rows else format_passage(first))
        previous_source = first.source
    return blocks


def format_passage(passage: Passage) -> str:
    if passage.kind == "code":
        return f"{_format_heading(passage)}: {passage.lead_in}".rstrip() + f"\n{format_code_block(passage.text)}"
    lead_in = [] if passage.lead_in in passage.text else [passage.lead_in]
    heading, sentences = _format_heading(passage), map(strip_markup, lead_in + split_passage(passage))
    text = " ".join(s if s.endswith((".", "!", "?", "。", '"', ":", ";", ",")) else s + "." for s in sentences)
    return text if heading in text[: len(heading) + 4] else f"{heading}: {text}"


def _format_heading(passage: Passage) -> str:
    title, _, subheadings = passage.heading.partition(" > ")
    return title + f" ({subheadings.replace(' > ', ', ')})" * bool(subheadings) + " (outdated)" * passage.outdated


def _format_grid(rows: list[Passage]) -> str:
    """Names each column once, where the rows' own text repeats the names. Empty columns are left out."""
    columns = [
        [cells[0].column_header, *(cell.text for cell in cells)]
        for cells in zip(*(row.cells for row in rows), strict=True)
        if any(cell.text for cell in cells)
    ]
    lines = ["|".join(cell.replace("|", "\\|") for cell in line) for line in zip(*columns, strict=True) if any(line)]
    return "\n".join([f"{_format_heading(rows[0])}: {rows[0].lead_in}".rstrip(), *lines])
