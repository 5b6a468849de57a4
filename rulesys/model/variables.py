"""Inputs, derived values and outputs."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal

from rulesys.model.conditions import Condition
from rulesys.model.expressions import Expression, Reference
from rulesys.model.methods import Method
from rulesys.model.operators import Using
from rulesys.model.records import Coding, Duration, Since, Window
from rulesys.model.shapes import Generator, Shape
from rulesys.model.source import Commented, Placed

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
    label: str = ""


YES_NO = (Category("yes"), Category("no"))
"""The values of every named condition."""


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
    method: Method | None = None
    """As written; `Rulebase.method` gives the one in force."""
    ordered: bool = False
    default: float | str | None = None
    cutoffs: tuple[tuple[str, float], ...] = ()
    minimum: float | None = None
    using: Using = Using()
    condition: Condition | None = None
    """For a named condition: a `let` with no `expression`, whose `values` are `YES_NO`."""
    whole: bool = False
    internal: bool = False
    """Whether this output is left out of results unless it is asked for."""
    fresh: Duration | None = None
    window: Window | None = None
    since: Since | None = None
    codings: tuple[Coding, ...] = ()
    inherited: tuple[str, ...] = field(default=(), compare=False, repr=False, kw_only=True)
    """The keywords of the attributes that a window took from its source, and does not write."""
    used_from: str = field(default="", compare=False, kw_only=True)
    """The file that declares it, if `use` brought it here."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "method", Method(self.method) if self.method else None)

    @property
    def formula(self) -> Expression | Condition | None:
        """What follows the `=` of a `let`."""
        return self.expression or self.condition

    @property
    def is_yes_no(self) -> bool:
        return sorted(name.lower() for name in self.categories) == ["no", "yes"]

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

    @property
    def domain_if_undefined(self) -> tuple[float, float]:
        """What its readers may suppose of a number that has no value.

        A `range` says what is possible, so it still holds. But on a mere copy of another number,
        it says whom the rules are for, and the patient may really lie outside it.
        """
        return (-math.inf, math.inf) if isinstance(self.expression, Reference) else self.domain

    def code(self, value: float | str) -> float:
        """The number that stands for one of its values."""
        return float(self.categories.index(value)) if isinstance(value, str) else value

    def label_of(self, name: str) -> str:
        """What people read for one of its values or terms: the label, or else the name."""
        members: tuple[Category | Term, ...] = self.values or self.terms
        return next((member.label for member in members if member.name == name), "") or name

    def term(self, name: str) -> Term:
        return next(term for term in self.terms if term.name == name)
