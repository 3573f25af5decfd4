"""Runs a `TableQuery`, and states its result and the query in words."""

from collections.abc import Iterable
from decimal import ROUND_HALF_UP, Decimal
from typing import Any, NamedTuple

from ...state.tables import Condition, TableQuery
from .typed_table import Column, TypedTable, normalize_cell

_MAX_VALUES = 40
_OPERATOR_WORDS = {
    "=": "is", "!=": "is not", ">": "is more than", ">=": "is at least", "<": "is less than", "<=": "is at most",
    "contains": "contains", "lacks": "does not contain", "covers": "covers",
}  # fmt: skip
_DATE_WORDS = {">": "is after", ">=": "is from", "<": "is before", "<=": "is up to", "=": "is in", "!=": "is not in"}
_ROW_QUERIES = {
    "list": ("SELECT id FROM selected", "the {column}"),
    "first": ("SELECT min(id) FROM selected", "the first {column}"),
    "last": ("SELECT max(id) FROM selected", "the last {column}"),
    "next": ("SELECT min(id) FROM records WHERE id > (SELECT max(id) FROM selected)", "the next {column}"),
    "previous": (
        "SELECT max(id) FROM records WHERE id < (SELECT min(id) FROM selected)",
        "the previous {column}",
    ),
    "highest": ("SELECT id FROM selected WHERE key1 = (SELECT max(key1) FROM selected)", "the highest {by}"),
    "lowest": ("SELECT id FROM selected WHERE key1 = (SELECT min(key1) FROM selected)", "the lowest {by}"),
}
_GROUP_AGGREGATES = {
    "most_common": "count", "least_common": "count", "count_each": "count", "highest_total": "sum",
    "lowest_total": "sum", "sum_each": "sum", "average_each": "avg",
}  # fmt: skip
_AGGREGATE_WORDS = {"count": "number of rows", "sum": "total of {}", "avg": "average of {}"}


class QueryResult(NamedTuple):
    value: str
    subject: str
    """What `value` is, in words."""
    scope: str
    """The table and the conditions, in words."""
    row_indexes: list[int]
    """The rows that meet the conditions."""
    source_row: int | None
    """The one row that `value` is from."""

    @property
    def description(self) -> str:
        return f"{self.subject} {self.scope}"

    @property
    def sentence(self) -> str:
        return f"{self.subject[0].upper()}{self.subject[1:]} is {self.value}, {self.scope}."


def execute_table_query(table: TypedTable, query: TableQuery, table_name: str) -> QueryResult | None:
    """None if the columns do not suit the operation, or no row has a value."""
    row_indexes = table.select_rows(query.conditions, query.matches_any)
    if query.operation in _ROW_QUERIES:
        outcome = _select_cells(table, query)
    elif query.operation in _GROUP_AGGREGATES:
        outcome = _aggregate_groups(table, query)
    else:
        outcome = _aggregate_rows(table, query, len(row_indexes))
    if not outcome or not outcome[0]:
        return None
    value, subject, source_row = outcome
    conditions = _describe_conditions(table, query)
    total = f"{len(table.record_indexes):,} rows of {table_name}"
    scope = f"in {len(row_indexes):,} of the {total}, where {conditions}" if conditions else f"in all {total}"
    if query.operation == "count":
        scope = f"in {table_name}" + f" where {conditions}" * bool(conditions)
    elif query.operation in ("next", "previous"):
        scope = f"{'below' if query.operation == 'next' else 'above'} the row of {table_name} where {conditions}"
    return QueryResult(value, subject, scope, row_indexes, source_row)


type _Outcome = tuple[str, str, int | None] | None


def _run_sql(table: TypedTable, query: TableQuery, sql: str) -> list[Any]:
    return table.execute_sql(sql, [query.column, query.by or query.column], query.conditions, query.matches_any)


def _select_cells(table: TypedTable, query: TableQuery) -> _Outcome:
    sql, subject = _ROW_QUERIES[query.operation]
    column, by, rows = table.get_column(query.column), table.get_column(query.by or query.column), table.table.rows
    indexes = [index for (index,) in _run_sql(table, query, sql) if index is not None]
    if not indexes or (query.operation in ("list", "next", "previous") and not query.conditions):
        return None
    subject = subject.format(column=column.name, by=by.name)
    if by.is_date:
        subject = subject.replace("the highest", "the latest", 1).replace("the lowest", "the earliest", 1)
    if query.operation in ("highest", "lowest") and by != column:
        subject = f"the {column.name} with {subject} ({rows[indexes[0]][by.index_]})"
    elif query.operation in ("highest", "lowest") and column.index_:
        subject += f" ({table.names[0]} {_join_values(rows[index][0] for index in indexes)})"
    return (
        _join_values(rows[index][column.index_] for index in indexes),
        subject,
        indexes[0] if len(indexes) == 1 else None,
    )


def _aggregate_rows(table: TypedTable, query: TableQuery, row_count: int) -> _Outcome:
    column = table.get_column(query.column)
    if query.operation == "count":
        return f"{row_count:,}", "the number of rows", None
    if query.operation == "count_distinct":
        ((count,),) = _run_sql(table, query, "SELECT count(DISTINCT nullif(text0, '')) FROM selected")
        return f"{count:,}", f"the number of different values of {column.name}", None
    sql = "SELECT count(key0), sum(key0), avg(key0), min(key0), max(key0) FROM selected"
    ((count, total, mean, lowest, highest),) = _run_sql(table, query, sql)
    if column.is_date or not count or (query.operation == "difference" and count < 2):
        return None
    omitted = f" (leaving out {row_count - count:,} with no number)" * (count < row_count)
    if query.operation == "difference":
        operands = f"{_format_number(column, highest)} − {_format_number(column, lowest)}"
        return _format_number(column, highest - lowest), f"the difference in {column.name} ({operands}){omitted}", None
    if query.operation == "sum":
        return _format_number(column, total), f"the total of {column.name}{omitted}", None
    return _format_number(column, mean, min_decimals=2), f"the average of {column.name}{omitted}", None


def _aggregate_groups(table: TypedTable, query: TableQuery) -> _Outcome:
    function = _GROUP_AGGREGATES[query.operation]
    column, by = table.get_column(query.column), table.get_column(query.by or query.column)
    if function != "count" and (by.is_date or not by.keys or by == column):
        return None
    sql = f"SELECT min(id), {function}({'*' if function == 'count' else 'key1'}) AS value FROM selected"
    groups = _run_sql(table, query, f"{sql} WHERE text0 != '' GROUP BY text0 HAVING value IS NOT NULL ORDER BY 1")
    values = {
        table.table.rows[index][column.index_]: (
            value, f"{value:,}" if function == "count" else _format_number(by, value, 2 * (function == "avg"))
        )
        for index, value in groups
    }  # fmt: skip
    measure = _AGGREGATE_WORDS[function].format(by.name)
    if not values or query.operation.endswith("_each"):
        parts = [f"{name} {text}" for name, (_, text) in values.items()]
        return "; ".join(parts) * (len(parts) <= _MAX_VALUES), f"the {measure} for each {column.name}", None
    is_highest = query.operation in ("most_common", "highest_total")
    best = (max if is_highest else min)(values.values())
    subject = f"the {column.name} with the {'highest' if is_highest else 'lowest'} {measure} ({best[1]})"
    return _join_values(name for name, value in values.items() if value[1] == best[1]), subject, None


def _describe_conditions(table: TypedTable, query: TableQuery) -> str:
    groups: dict[object, list[Condition]] = {}
    for condition in query.conditions:
        groups.setdefault((condition.column, condition.operator), []).append(condition)
    parts = []
    for first, *others in groups.values():
        words = _OPERATOR_WORDS | (_DATE_WORDS if table.get_column(first.column).is_date else {})
        conjunction = " or " if first.operator in ("=", "!=", "contains", "lacks") else " and "
        parts.append(f"{first.column} {words[first.operator]} {conjunction.join(c.value for c in (first, *others))}")
    return (" or " if query.matches_any else " and ").join(parts)


def _format_number(column: Column, value: float, min_decimals: int = 0) -> str:
    """Rounded to the column's own precision, which removes the error of floating-point sums."""
    exact = column.numbers.values.values() if column.numbers else [Decimal(f"{k:.12g}") for k in column.keys.values()]
    exponent = min([-min_decimals, *(int(number.as_tuple().exponent) for number in exact)])
    rounded = Decimal(f"{value:.15g}")
    if rounded.adjusted() - exponent < 25:
        rounded = rounded.quantize(Decimal(1).scaleb(exponent), ROUND_HALF_UP)
    return column.numbers.format_value(rounded) if column.numbers else f"{rounded:,f}"


def _join_values(cells: Iterable[str]) -> str:
    values = list({normalize_cell(cell): " ".join(cell.split()) for cell in cells if cell}.values())
    if len(values) > _MAX_VALUES:
        return f"{', '.join(values[:_MAX_VALUES])} and {len(values) - _MAX_VALUES:,} more"
    return " and ".join(filter(None, [", ".join(values[:-1]), *values[-1:]]))
