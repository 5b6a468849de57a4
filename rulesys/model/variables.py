"""Inputs, derived values and outputs."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from rulesys.model.expressions import Expression
from rulesys.model.operators import Using
from rulesys.model.shapes import Generator, Shape
from rulesys.model.source import Commented, Placed

SUGENO_METHODS = ("average", "sum")
MAMDANI_METHODS = (
    "centroid",
    "bisector",
    "mean_of_maxima",
    "smallest_of_maxima",
    "largest_of_maxima",
)
CLASS_METHODS = ("strongest", "vote", "points")
DEFAULT_MINIMUM = 0.1

Role = Literal["input", "let", "output"]


@dataclass(frozen=True, slots=True)
class Term(Placed):
    name: str
    shape: Shape
    against: Shape | Generator | None = None
    label: str = ""

    def membership(self, x: Any) -> Any:
        return self.shape.degree(x)

    def non_membership(self, x: Any) -> Any:
        if isinstance(self.against, Shape):
            return self.against.degree(x)
        membership = self.shape.degree(x)
        return self.against.non_membership(membership) if self.against else 1.0 - membership


@dataclass(frozen=True, slots=True)
class Unit(Placed):
    name: str
    steps: tuple[tuple[str, float], ...] = ()
    """The arithmetic that turns a value in this unit into the file's unit."""


@dataclass(frozen=True, slots=True)
class Category(Placed):
    name: str
    spellings: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Variable(Commented):
    role: Role
    name: str
    label: str = ""
    expression: Expression | None = None
    units: tuple[Unit, ...] = ()
    range: tuple[float, float] | None = None
    seen: tuple[float, float] | None = None
    typical: float | str | None = None
    values: tuple[Category, ...] = ()
    missing: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    terms: tuple[Term, ...] = ()
    method: str = ""
    """As written, so possibly empty; `Rulebase.method` gives the one in force."""
    ordered: bool = False
    default: float | str | None = None
    cutoffs: tuple[tuple[str, float], ...] = ()
    minimum: float | None = None
    using: Using = Using()

    @property
    def unit(self) -> str:
        return self.units[0].name if self.units else ""

    @property
    def categories(self) -> tuple[str, ...]:
        return tuple(value.name for value in self.values)

    @property
    def domain(self) -> tuple[float, float]:
        """Every number that it can hold. A category is held as its position in `values`."""
        if self.values:
            return 0.0, len(self.values) - 1.0
        return self.range or (-math.inf, math.inf)

    def code(self, value: float | str) -> float:
        """The number that stands for one of its values."""
        return float(self.categories.index(value)) if isinstance(value, str) else value

    def term(self, name: str) -> Term:
        return next(term for term in self.terms if term.name == name)
