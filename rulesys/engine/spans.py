"""Interval arithmetic on recorded values.

Two kinds of uncertainty are kept apart. A `Span` is what a number could be as the unknown inputs
are filled in. A `Degree` is an intuitionistic pair as the interval [μ, 1 − ν], each end of which
has its own span.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from rulesys.engine.tape import Tape, Value
from rulesys.model import Shape


class Span(NamedTuple):
    low: Value
    high: Value

    @staticmethod
    def at(value: Value) -> "Span":
        return Span(value, value)

    @staticmethod
    def around(values: Sequence[Value]) -> "Span":
        tape = values[0].tape
        return Span(tape.least(values), tape.greatest(values))

    @property
    def tape(self) -> Tape:
        return self.low.tape

    @property
    def is_point(self) -> bool:
        """Whether it is one number for every row, as can be told before any row is seen."""
        return self.low is self.high

    @property
    def open(self) -> Value:
        """1 for the rows in which it is more than one number."""
        return self.low < self.high

    def rising(self, function: Callable[[Any], Any]) -> "Span":
        return Span(function(self.low), function(self.high))

    def falling(self, function: Callable[[Any], Any]) -> "Span":
        return Span(function(self.high), function(self.low))

    def negated(self) -> "Span":
        return self.falling(lambda x: -x)

    def holds(self, number: float) -> Value:
        if self.is_point:
            return self.tape.equal(self.low, number)
        return self.tape.all([self.low <= number, self.high >= number])

    def clipped(self, low: Value | float, high: Value | float) -> "Span":
        tape = self.tape
        return self.rising(lambda x: tape.least([tape.greatest([x, low]), high]))

    def at_least(self, other: "Span") -> "Span":
        return Span(*(self.tape.greatest(ends) for ends in zip(self, other, strict=True)))

    def unless(self, condition: Value, low: Value | float, high: Value | float) -> "Span":
        """Itself, but from `low` to `high` in the rows where the condition holds."""
        select = self.tape.select
        return Span(select(condition, low, self.low), select(condition, high, self.high))

    def only_if(self, condition: Value) -> "Span":
        """Itself where the condition holds, and elsewhere the empty span, which no hull feels."""
        select = self.tape.select
        return Span(select(condition, self.low, np.inf), select(condition, self.high, -np.inf))

    def times(self, other: "Span") -> "Span":
        for span, factor in ((self, other), (other, self)):
            if factor.is_point and (scale := factor.low.constant) is not None:
                scaled = span.rising(lambda x, scale=scale: x * scale)  # type: ignore[misc]
                return scaled if scale >= 0 else Span(scaled.high, scaled.low)
        return self._corners(other, lambda a, b: a * b)

    def over(self, other: "Span") -> "Span":
        """Right only where `other` does not hold 0."""
        if other.is_point and other.low.constant is not None:
            quotient = self.rising(lambda x: x / other.low)
            return quotient if other.low.constant >= 0 else Span(quotient.high, quotient.low)
        return self._corners(other, lambda a, b: a / b)

    def _corners(self, other: "Span", operation: Callable[[Value, Value], Value]) -> "Span":
        if self.is_point and other.is_point:
            return Span.at(operation(self.low, other.low))
        # An infinite end is never reached, so 0 × ∞ and ∞ / ∞ may both count as 0.
        return Span.around([self.tape.defined(operation(a, b), 0.0) for a in self for b in other])

    def nearest_zero(self) -> Value:
        return self.low if self.is_point else np.clip(self.tape.zero, self.low, self.high)  # type: ignore[call-overload]

    def through(self, shape: Shape, formula: Callable[[Any], Any] | None = None) -> "Span":
        """The shape's degrees over the span, or those of a formula that turns where it does."""
        formula = formula or shape.degree
        reached = [formula(self.low)]
        if not self.is_point:
            reached.append(formula(self.high))
            for x, _ in shape.turns:
                turn = formula(self.tape.value(x))
                reached.append(self.tape.select(self.holds(x), turn, reached[0]))
        return Span.around([self.tape.value(value) for value in reached])


def hull(tape: Tape, spans: Iterable[Span]) -> Span:
    listed = list(spans)
    return Span(tape.least(s.low for s in listed), tape.greatest(s.high for s in listed))


def total(tape: Tape, spans: Iterable[Span]) -> Span:
    listed = list(spans)
    low = tape.total(span.low for span in listed)
    if all(span.is_point for span in listed):
        return Span.at(low)
    return Span(low, tape.total(span.high for span in listed))


def dot(tape: Tape, pairs: Sequence[tuple[Span, Span]]) -> Span:
    if all(a.is_point and b.is_point for a, b in pairs):
        return Span.at(tape.dot((a.low, b.low) for a, b in pairs))
    return total(tape, (a.times(b) for a, b in pairs))


class Degree(NamedTuple):
    lower: Span
    """μ."""
    upper: Span
    """1 − ν."""

    @staticmethod
    def plain(span: Span) -> "Degree":
        """A degree without hesitation."""
        return Degree(span, span)

    @staticmethod
    def at(value: Value) -> "Degree":
        return Degree.plain(Span.at(value))

    @property
    def strength(self) -> Span:
        """The midpoint, μ + π/2."""
        if self.lower == self.upper:
            return self.lower
        return Span(*((a + b) * 0.5 for a, b in zip(self.lower, self.upper, strict=True)))

    @property
    def extent(self) -> Span:
        """From the least μ to the greatest 1 − ν."""
        return Span(self.lower.low, self.upper.high)

    @property
    def openness(self) -> Value:
        """How far filling in the unknowns could move it."""
        return self.lower.tape.any(span.high - span.low for span in self)

    def rising(self, function: Callable[[Any], Any]) -> "Degree":
        return combine([self], lambda ends: function(ends[0]))

    def complement(self) -> "Degree":
        return Degree(*(span.falling(lambda x: 1.0 - x) for span in (self.upper, self.lower)))


def combine(degrees: Sequence[Degree], rising: Callable[[Sequence[Value]], Value]) -> Degree:
    """Applies, end by end, a function that rises with each of its arguments."""
    corners = list(zip(*[(*degree.lower, *degree.upper) for degree in degrees], strict=True))
    results = {corner: rising(corner) for corner in dict.fromkeys(corners)}
    a, b, c, d = (results[corner] for corner in corners)
    return Degree(Span(a, b), Span(c, d))
