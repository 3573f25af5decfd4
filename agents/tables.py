"""Answers a question from all rows of a table: by rules where they account for every word, or else by the model."""

import asyncio
from pathlib import PurePath

from ..inference.errors import InvalidResponseError
from ..nlp.dates import extract_periods
from ..nlp.questions import find_operations, is_polar_question
from ..nlp.tokens import extract_terms
from ..retrieval.corpus import Corpus
from ..retrieval.sources import SourceRetriever
from ..retrieval.tables.answer import LocatedTable, TableAnswer, answer_table_queries, parse_table_question
from ..retrieval.tables.parser import is_aggregate_question
from ..state.evidence import Passage
from ..state.stop import StopCode, StopReason
from ..state.tasks import TaskResult
from ..state.workflow import WorkerInput
from .answering import calculation, lookup
from .context import RunContext
from .table_query import list_query_doubts, request_table_query

_SPREADSHEET_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods")
_NO_RESULT = "this could not be worked out from all rows of the table"


async def query_tables(assignment: WorkerInput, context: RunContext) -> list[TaskResult]:
    (result,) = assignment.context.values()
    question, corpus = result.pending_table_question, await asyncio.to_thread(lambda: context.retriever.corpus)
    result = result.model_copy(update={"pending_table_question": ""})
    rows = [passage for passage in result.passages if passage.verbatim]
    answer, table = await asyncio.to_thread(_apply_rules, question, result.passages, corpus)
    leads_with_table = result.passages[:1] == rows[:1]
    if table and leads_with_table:
        try:
            query = await request_table_query(question, table, assignment.task.name, context)
        except InvalidResponseError:
            query = None
        computed = query and await asyncio.to_thread(answer_table_queries, question, [(table, query)])
        if query and computed and computed.passages:
            answer = TableAnswer(computed.passages, computed.caveats + list_query_doubts(question, table, query))
            result = result.model_copy(update={"table_query": query})
        elif query:
            answer = TableAnswer([], answer.caveats or [_NO_RESULT])
    if table and leads_with_table and answer.caveats and not answer.passages:
        # An aggregate is never answered from the few rows that were retrieved.
        reason = StopReason(code=StopCode.TABLE_CAVEAT, message="; ".join(answer.caveats))
        return [result.model_copy(update={"passages": [], "incomplete_reason": reason})]
    if not answer.passages:
        return [_add_caveats(result, answer.caveats if rows else [])]
    # Prose that ranks above the rows may state the figure, so the writer still reads it.
    prose = [] if leads_with_table else [passage for passage in result.passages if not passage.verbatim]
    update = {"passages": [*prose, *answer.passages], "table_question": "" if prose else question}
    return [_add_caveats(result.model_copy(update=update), answer.caveats)]


def refresh_result(result: TaskResult, retriever: SourceRetriever) -> TaskResult:
    """`result` as the sources stand now: without passages that are gone, and with a table's answer recomputed."""
    if not result.table_question:
        return result.model_copy(update={"passages": retriever.filter_current_passages(result.passages)})
    if query := result.table_query:
        names = {query.column, query.by, *(condition.column for condition in query.conditions)} - {""}
        tables = [t for t in retriever.corpus.find_tables(result.passages)[:1] if names <= set(t.table.names)]
        passages = answer_table_queries(result.table_question, [(table, query) for table in tables]).passages
        return result.model_copy(update={"passages": passages})
    answer, _ = _apply_rules(result.table_question, result.passages, retriever.corpus)
    return _add_caveats(result.model_copy(update={"passages": answer.passages}), answer.caveats)


def _apply_rules(question: str, evidence: list[Passage], corpus: Corpus) -> tuple[TableAnswer, LocatedTable | None]:
    """The rules' answer or, if they have none, the table on which the model should try."""
    # No table has words like "highest", so retrieval may have missed the right one.
    rows = [p for p in evidence if p.verbatim] or [
        p for p in corpus.lookup_passages(question) if p.verbatim and not p.outdated
    ]
    if not rows and len(sources := corpus.list_current_sources()) == 1 and _is_spreadsheet(sources[0]):
        rows = [passage for passage in corpus.list_source_passages(sources[0], 2)[0] if passage.verbatim]
    if not (readings := parse_table_question(question, corpus.find_tables(rows) if rows else [])):
        return TableAnswer([], []), None
    if single_rows := [reading for _, reading in readings if reading.names_one_row]:
        has_hidden_rows = any(r.operation == "total" and r.table.hidden_rows and not r.conditions for r in single_rows)
        return TableAnswer(
            [], ["the table's total may include rows that the spreadsheet hides"] * has_hidden_rows
        ), None
    table = readings[0][0]
    is_shown_whole = sum(bool(row.cells) for row in evidence) >= len(table.table.table.rows)
    if is_shown_whole and (
        lookup.quote_named_cell(question, evidence) or calculation.calculate_named_cells(question, evidence)
    ):
        return TableAnswer([], []), None
    answer = answer_table_queries(
        question, [(t, query) for t, reading in readings for query in reading.build_queries()]
    )
    if answer.passages:
        caveats = [caveat for _, reading in readings for caveat in reading.list_caveats()]
        return TableAnswer(answer.passages, answer.caveats + caveats), None
    is_spreadsheet = _is_spreadsheet(table.head.source)
    # A statement with a column for each year is compared across columns, which a query cannot do.
    has_records = not extract_periods(" ".join(table.table.names))
    compares_cells = not {"difference", "percent_change", "percent_of", "ratio"}.isdisjoint(find_operations(question))
    is_aggregate = is_aggregate_question(question) and (has_records or not compares_cells)
    names_column = not set(extract_terms(question)).isdisjoint(extract_terms(" ".join(table.table.names)))
    is_ranked = not {"highest", "lowest"}.isdisjoint(find_operations(question))
    is_about_rows = has_records and names_column and (is_ranked or not evidence)
    needs_query = is_spreadsheet or is_about_rows or (is_aggregate and not is_shown_whole)
    needs_query = needs_query and not is_polar_question(question)
    invalid_names = [r.table.header[index] for _, r in readings for index in r.invalid_columns][:1]
    cause = "".join(f": “{name}” has text, mixed units or numbers that can be read two ways" for name in invalid_names)
    caveats = [_NO_RESULT + cause] * (is_aggregate and needs_query)
    return TableAnswer([], caveats), table if needs_query else None


def _is_spreadsheet(source: str) -> bool:
    return PurePath(source).suffix.lower() in _SPREADSHEET_SUFFIXES


def _add_caveats(result: TaskResult, caveats: list[str]) -> TaskResult:
    reason = StopReason(code=StopCode.TABLE_CAVEAT, message="; ".join(dict.fromkeys(caveats))) if caveats else None
    return result.model_copy(update={"table_caveat": reason})
