"""What an output's method makes of its firings."""

from collections.abc import Sequence
from dataclasses import dataclass

from rulesys.engine.spans import Degree, Span
from rulesys.engine.tape import Value


@dataclass
class Verdict:
    value: Span
    """Over the completions in which a rule fires. For a class, the span of the possible codes."""
    may_fire: Value
    may_idle: Value
    """Whether no rule fires in some completion."""
    may_void: Value
    """Whether some completion ends in a tie or an arithmetic fault."""
    bounds: list[Span]
    """One for a number. For a class output, [μ, 1 − ν] of each class."""
    must_fail: Value
    needs_care: Value
    """In the quick program: whether the row holds something that only the careful one can do."""
    can_be: tuple[Value, ...] = ()
    relative: Sequence[Degree] = ()
    """For an average or a vote: the firings, rescaled if they would underflow."""
    exact: bool = False
    """Whether splitting could tighten nothing."""
