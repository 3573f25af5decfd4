"""Evaluates an arithmetic formula in decimal."""

import ast
import operator
import re
from decimal import Decimal

CONSTANTS = frozenset(map(Decimal, [1, 2, 3, 4, 12, 100, 365, 1000]))
"""Numbers that a formula may use without a source."""
_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
_SYMBOLS = str.maketrans("×÷−", "*/-", "$€£%")


def evaluate_formula(formula: str) -> Decimal | None:
    """None unless `formula` has only numbers, brackets and the four operators, and divides by no zero."""
    expression = re.sub(r"(?<=[0-9]),(?=[0-9]{3})", "", formula.translate(_SYMBOLS)).strip()

    def evaluate_node(node: ast.expr) -> Decimal:
        match node:
            case ast.Constant():
                return Decimal(ast.get_source_segment(expression, node) or "")
            case ast.UnaryOp(op=ast.USub()):
                return -evaluate_node(node.operand)
            case ast.BinOp() if type(node.op) in _OPERATORS:
                return _OPERATORS[type(node.op)](evaluate_node(node.left), evaluate_node(node.right))
        raise SyntaxError

    try:
        return (
            evaluate_node(ast.parse(expression, mode="eval").body)
            if re.fullmatch(r"[-+*/(). 0-9]+", expression)
            else None
        )
    except SyntaxError, ArithmeticError:
        return None
