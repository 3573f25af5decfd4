"""A query over all rows of one table. Its columns and values come from that table."""

from typing import Literal

from .base import FrozenModel

Operator = Literal["=", "!=", ">", ">=", "<", "<=", "contains", "lacks", "covers"]
""""lacks" negates "contains". "covers" matches a cell that spells a range, such as "10-20%", which holds the value."""
TableOperation = Literal[
    "list", "count", "count_distinct", "sum", "average", "highest", "lowest", "first", "last", "next", "previous",
    "difference", "most_common", "least_common", "highest_total", "lowest_total", "count_each", "sum_each",
    "average_each",
]  # fmt: skip


class Condition(FrozenModel):
    column: str
    operator: Operator
    value: str

    def __str__(self) -> str:
        return f"{self.column} {self.operator} {self.value}"


class TableQuery(FrozenModel):
    operation: TableOperation
    column: str
    """The column whose cells are the answer, are aggregated, or name the groups."""
    by: str = ""
    """The column that ranks the rows, or that is aggregated within each group."""
    conditions: list[Condition] = []
    """All must hold, except that several "=" or "contains" conditions on one column are alternatives."""
    matches_any: bool = False
    """One of `conditions` is enough."""
