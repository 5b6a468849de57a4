"""What an output's method makes of its firings."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rulesys.engine.ir.graph import Node
from rulesys.engine.ir.intervals import Interval


class Reason(NamedTuple):
    """A note, and the rows that get it."""

    text: str
    applies: Node
    number: Node | None = None
    """What stands for `{}` in the text."""


@dataclass
class MethodResult:
    value: Interval
    """Over the completions in which a rule fires. For a class, the possible codes."""
    bounds: list[Interval]
    """One for a number. For a class output, [μ, 1 − ν] of each class."""
    may_fire: Node
    may_not_fire: Node
    """Whether no rule fires in some completion."""
    may_be_undefined: Node
    """Whether some completion ends in a tie or an arithmetic fault."""
    must_fail: Node
    may_withhold: Node
    """Whether rules fire in some completion but give no value, as in a hole between bands."""
    needs_bounds: Node
    """In the point program: whether only the bounds program can settle the row."""
    can_be: tuple[Node, ...] = ()
    degrees: Sequence[Interval] = ()
    """Each class's degree, over the completions."""
    total_strength: Interval | None = None
    """At most the sum of the rules' strengths, where the method has that at hand."""
    exact: bool = False
    """Whether splitting could tighten nothing in a box where some rule must fire. Elsewhere, only
    splitting can tell that a sum of 0 is always the empty one, which is no answer."""
    reasons: list[Reason] = field(default_factory=list)

    @staticmethod
    def of(value: Interval, bounds: list[Interval], fires: Interval) -> "MethodResult":
        """With nothing amiss. `fires` runs from whether a rule must fire to whether one can."""
        zero = value.graph.zero
        return MethodResult(value, bounds, fires.high, 1.0 - fires.low, zero, zero, zero, zero)
