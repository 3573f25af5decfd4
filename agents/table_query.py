"""The call in which the model fills a `TableQuery`. Its schema lists the table's own columns and values."""

import asyncio
import re
from typing import Any, get_args

from ..inference.gateway import ModelRequest
from ..inference.prompts import Prompt
from ..inference.responses import build_object_schema
from ..nlp.quantities import extract_quantities
from ..nlp.questions import extract_content_terms, find_operations
from ..nlp.tokens import compute_jaccard_similarity, extract_terms, tokenize_text
from ..retrieval.tables.answer import LocatedTable
from ..retrieval.tables.candidates import link_values, list_conditions, list_numbers
from ..retrieval.tables.typed_table import TypedTable
from ..state.tables import Condition, TableOperation, TableQuery
from .context import RunContext

_MAX_TOKENS, _MAX_CONDITIONS, _MAX_COLUMNS, _SAMPLE_ROWS, _MAX_CELL_CHARS = 120, 300, 60, 2, 30
_SYSTEM = """Turn the question into a query on the table, in JSON. "get" is the column to report.

Example table:
Date|Team|City|Goals
3 May 2020|Lions|Oslo|4
How many games had over 3 goals? {"op":"count","get":"Team","where":["Goals > 3"]}
Where did the Lions play in May 2020? {"op":"list","get":"City","where":["Team = Lions","Date = May 2020"]}
Who scored the most goals? {"op":"highest","get":"Team","by":"Goals","where":[]}
Which city hosted most often? {"op":"most_common","get":"City","where":[]}
Total goals outside Oslo? {"op":"sum","get":"Goals","where":["City != Oslo"]}
Which team is listed after the Lions? {"op":"next","get":"Team","where":["Team = Lions"]}
How many more goals had the Lions than the Owls? {"op":"difference","get":"Goals","where":["Team = Lions","Team = Owls"]}
What is the last city? {"op":"last","get":"City","where":[]}
Average goals per team? {"op":"average_each","get":"Team","by":"Goals","where":[]}"""
_OPERATION_WORDS = {
    "count": "number total times often count",
    "count_distinct": "number different distinct unique",
    "sum": "total sum altogether combined add",
    "average": "average mean",
    "count_each": "number count per",
    "sum_each": "total sum per",
    "average_each": "average mean per",
    "highest_total": "total combined",
    "lowest_total": "total combined",
    "difference": "difference less fewer gap",
    "first": "first top earliest",
    "last": "last bottom final latest",
    "next": "next below following",
    "previous": "previous above preceding prior",
    "most_common": "common often frequent appears times",
    "least_common": "least fewest common often frequent times",
}
_TABLE_WORDS = (
    "table chart list listed row entry sheet spreadsheet file only not except excluding than least above below"
)
_NEGATION = re.compile(r"\b(?:not|except|excluding|other than|besides|without|outside)\b|n't", re.I)
_MAX_UNEXPLAINED_TERMS = 1


async def request_table_query(
    question: str, located: LocatedTable, label: str, context: RunContext
) -> TableQuery | None:
    """None if the model finds that no query answers `question`."""
    table, question = located.table, question[-600:]
    links = await asyncio.to_thread(link_values, question, table)
    conditions = {str(c): c for c in list_conditions(question, table, links)[:_MAX_CONDITIONS]}
    names = table.names[:_MAX_COLUMNS]
    ordered_names = [name for name in names if table.get_column(name).keys]

    def parse_query(value: Any) -> TableQuery | None:
        try:
            if value["op"] == "none":
                return None
            operation, by = value["op"], value.get("by", "")
            is_ranked = operation in ("highest", "lowest") or operation.endswith(("_total", "sum_each", "average_each"))
            if not {value["get"], by} <= {*names, ""}:
                raise ValueError("the query names a column that the table does not have")
            if is_ranked and not by and value["get"] not in ordered_names:
                by = max(ordered_names, key=lambda name: compute_jaccard_similarity(name, question), default="")
            return TableQuery(
                operation=operation,
                column=value["get"],
                by=by if is_ranked else "",
                conditions=[conditions[text] for text in dict.fromkeys(value["where"])],
                matches_any=bool(value.get("any")),
            )
        except (KeyError, TypeError, AttributeError) as error:
            raise ValueError(f"the query is not valid: {error}") from error

    schema = build_object_schema(
        op={"type": "string", "enum": ["none", *get_args(TableOperation)]},
        get={"type": "string", "enum": names},
        by={"type": "string", "enum": ordered_names or names},
        where={
            "type": "array",
            "items": {"type": "string", "enum": [*conditions] or [""]},
            "maxItems": 5 * bool(conditions),
        },
    )
    schema["required"].remove("by")
    task = f"Question: {question}"
    if " or " in question and len({link.column for link in links}) > 1:
        schema["properties"]["any"] = {"type": "boolean"}
        task = f'Add "any":true if one condition is enough.\n{task}'
    hints = [
        next(str(c) for c in (*conditions.values(), link) if (c.column, c.value) == (link.column, link.value))
        for link in links
    ]
    blocks = [_format_sample(table), *[f"The question mentions: {'; '.join(hints[:8])}"] * bool(links)]
    request = ModelRequest(
        "writer",
        f"{label}-query",
        context.config.models["writer"],
        Prompt(_SYSTEM, blocks, task),
        _MAX_TOKENS,
        schema,
        parse_query,
        retries=0,
        context_keys=[label],
        describes_schema=True,
    )
    return (await context.gateway.generate(request)).value


def list_query_doubts(question: str, located: LocatedTable, query: TableQuery) -> list[str]:
    """What `question` says and `query` does not use."""
    table, conditions = located.table, query.conditions
    used_text = " ".join([located.name, query.column, query.by, *map(str, conditions)])
    used_terms = set(extract_terms(used_text))
    values = [link.value for link in link_values(question, table)] + list_numbers(question)
    unused = [value for value in values if not used_terms.issuperset(extract_terms(value))]
    known_terms = used_terms.union(extract_terms(f"{_TABLE_WORDS} {_OPERATION_WORDS.get(query.operation, '')}"))
    is_ranked = query.operation.startswith(("highest", "lowest"))
    words = [
        word
        for word in tokenize_text(question)
        if extract_content_terms(word) - known_terms and not (is_ranked and _names_direction(word, query))
    ]
    column_terms = set(extract_terms(" ".join(table.names)))
    unused += [word for word in words if column_terms.intersection(extract_terms(word)) and query.operation != "count"]
    unused += filter(extract_quantities, words)
    unused += words if len(words) > _MAX_UNEXPLAINED_TERMS else filter(find_operations, words)
    doubts = [f"the query does not use “{', '.join(dict.fromkeys(unused))}”"] * bool(unused)
    question_terms, used_names = set(extract_terms(question)), {query.column, query.by, *(c.column for c in conditions)}
    named = question_terms.intersection(extract_terms(query.column))
    rivals = [n for n in table.names if n not in used_names and question_terms.intersection(extract_terms(n)) == named]
    if named and rivals and query.operation != "count" and not question_terms.issuperset(extract_terms(query.column)):
        doubts.append(f"“{rivals[0]}” fits the question as well as “{query.column}”")
    if bool(_NEGATION.search(question)) != any(map(_is_negated, conditions)):
        doubts.append("the query and the question differ in a negation")
    if query.operation == "list" and {(c.column, c.operator) for c in conditions} == {(query.column, "=")}:
        doubts.append("the query only reports the value that it filters by")
    return doubts


def _names_direction(word: str, query: TableQuery) -> bool:
    return any(map(query.operation.startswith, find_operations(word)))


def _is_negated(condition: Condition) -> bool:
    return condition.operator in ("!=", "lacks")


def _format_sample(table: TypedTable) -> str:
    rows = [table.table.rows[index][:_MAX_COLUMNS] for index in table.record_indexes[:_SAMPLE_ROWS]]
    lines = ["|".join(" ".join(cell.split())[:_MAX_CELL_CHARS] for cell in row) for row in rows]
    return "\n".join(["Table:", "|".join(table.names[:_MAX_COLUMNS]), *lines])
