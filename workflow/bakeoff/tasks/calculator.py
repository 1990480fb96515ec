"""Arithmetic without `eval`. Lengths and sizes are bounded, and so its time is."""

import ast
import math
import operator
import re
import unicodedata
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any

from bakeoff.tools.tool import ToolError

VERSION = 1

_MOST_CHARACTERS = 400
_MOST_BITS = 2000

_SIGNS = str.maketrans({"×": "*", "÷": "/", "−": "-", "^": "**", "$": "", "€": "", "£": "", "¥": "", "\n": " "})


def _power(base: Fraction, exponent: Fraction) -> Any:
    if _bits(base) * abs(exponent) > 2 * _MOST_BITS:
        raise OverflowError
    return base**exponent


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "sqrt": math.sqrt,
    "abs": abs,
    "min": min,
    "max": max,
    "floor": math.floor,
    "ceil": math.ceil,
    "round": lambda value, digits=0: round(value, max(min(int(digits), 50), -50)),
}


def _bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def _value(node: ast.expr) -> Fraction:
    """In fractions, so that 0.1 + 0.2 is 0.3."""
    match node:
        case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
            result = Fraction(str(number))
        case ast.UnaryOp(op=sign, operand=operand) if type(sign) in _OPERATORS:
            result = _OPERATORS[type(sign)](_value(operand))
        case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _OPERATORS:
            result = Fraction(_OPERATORS[type(sign)](_value(left), _value(right)))
        case ast.Call(func=ast.Name(id=name), args=args, keywords=[]) if name in _FUNCTIONS:
            result = Fraction(_FUNCTIONS[name](*map(_value, args)))
        case _:
            raise ValueError
    if _bits(result) > _MOST_BITS:
        raise OverflowError
    return result


def calculator(expression: str) -> str:
    """Work out an arithmetic expression, such as (3 + 4) * 2.5."""
    if len(expression) > _MOST_CHARACTERS:
        raise ToolError(f"the expression is over {_MOST_CHARACTERS} characters.")
    text = (
        unicodedata.normalize("NFKC", expression.replace("²", "**2").replace("³", "**3")).translate(_SIGNS).strip(" =")
    )
    # Inside a function's brackets, a comma separates arguments.
    if not re.search(r"(min|max|round)\s*\(", text):
        text = re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", text)
    text = re.sub(r"(\d+(?:\.\d+)?)%(?!\s*[\d(])", r"(\1/100)", text)
    try:
        # Python would read the rest of `2 + #E1` as a comment.
        result = _value(ast.parse(text.replace("#", "?"), mode="eval").body)
    except ZeroDivisionError:
        raise ToolError("division by zero.") from None
    except OverflowError:
        raise ToolError("the number is too large.") from None
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise ToolError(f"that is no arithmetic. Use numbers, + - * / ** ( ) and {', '.join(_FUNCTIONS)}.") from None
    if result.denominator == 1:
        return str(result.numerator)
    return f"{Decimal(f'{Decimal(result.numerator) / result.denominator:.12g}').normalize():f}"
