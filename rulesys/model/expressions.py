"""Arithmetic, as it stands in `let`, comparisons and conclusions."""

from collections.abc import Iterator
from dataclasses import dataclass

from rulesys.model.source import Placed

FUNCTIONS = ("sqrt", "log", "exp", "abs", "min", "max", "sin", "cos")


@dataclass(frozen=True, slots=True)
class Number(Placed):
    value: float


@dataclass(frozen=True, slots=True)
class Reference(Placed):
    variable: str


@dataclass(frozen=True, slots=True)
class Negative(Placed):
    operand: "Expression"


@dataclass(frozen=True, slots=True)
class Chain(Placed):
    """A run of `+` and `-`, or of `*` and `/`, worked from left to right."""

    first: "Expression"
    steps: tuple[tuple[str, "Expression"], ...]


@dataclass(frozen=True, slots=True)
class Power(Placed):
    base: "Expression"
    exponent: "Expression"


@dataclass(frozen=True, slots=True)
class Call(Placed):
    function: str
    arguments: tuple["Expression", ...]


@dataclass(frozen=True, slots=True)
class ByCategory(Placed):
    """`by sex (male: 33, female: 25)`."""

    variable: str
    cases: tuple[tuple[str, "Expression"], ...]


Expression = Number | Reference | Negative | Chain | Power | Call | ByCategory


def operands(expression: Expression) -> tuple[Expression, ...]:
    match expression:
        case Negative():
            return (expression.operand,)
        case Chain():
            return (expression.first, *(operand for _, operand in expression.steps))
        case Power():
            return (expression.base, expression.exponent)
        case Call():
            return expression.arguments
        case ByCategory():
            return tuple(operand for _, operand in expression.cases)
    return ()


def expression_reads(expression: Expression) -> Iterator[str]:
    """Each variable that it names, as often as it names it."""
    if isinstance(expression, Reference | ByCategory):
        yield expression.variable
    for operand in operands(expression):
        yield from expression_reads(operand)


def signed(sign: str, term: Expression) -> tuple[str, Expression]:
    """A step of a sum, with `+ -2 * x` written as `- 2 * x`."""
    other = "-" if sign == "+" else "+"
    match term:
        case Number(value) if value < 0:
            return other, Number(-value)
        case Chain(Number(value), steps) if value < 0 and steps[0][0] in "*/":
            return other, Chain(Number(-value), steps)
    return sign, term
