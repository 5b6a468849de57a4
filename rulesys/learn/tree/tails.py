"""Hesitation for the patients beyond an input's outermost corners.

The terms are flat there, so if the risk goes on changing, that is where the tree is most wrong.
The inner term's non-membership may therefore bend away from its ramp, and reach 1 only at the far
end of the data. Until then that term is hesitant, and the risk goes on along its trend.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rulesys.learn.core.findings import Ramp
from rulesys.learn.core.partition import Span, percentile_knots
from rulesys.learn.core.training import Training

_AFTER_BEND = 0.2
"""The most of a ramp that lies beyond its bend."""
_FAR_ENDS = (0.1, 99.9)
_SHORTEST = 0.1
"""A tail's length, in widths of its ramp."""


class Tail(NamedTuple):
    ramp: Ramp
    is_upper: bool
    end: float

    def corners(self, span: Span) -> Span:
        """The ramp's inner corner, then its outer one."""
        return span if self.is_upper else span[::-1]

    def length(self, span: Span) -> float:
        """In widths of the ramp."""
        inner, outer = self.corners(span)
        return (self.end - outer) / (outer - inner)

    def degree(self, values: np.ndarray, span: Span) -> np.ndarray:
        """The ramp's, at its greatest bend."""
        inner, outer = self.corners(span)
        path = [0, 1 - _AFTER_BEND, 1 + self.length(span)], [0, 1 - _AFTER_BEND, 1]
        bent = np.interp((values - inner) / (outer - inner), *path)
        return bent if self.is_upper else 1 - bent

    def bend(self, span: Span, share: float) -> float:
        """How far along the ramp to bend, for this share of the greatest hesitation.

        A bend with b of the ramp left, before a tail of length l, leaves b·l / (b + l) at the
        outer corner.
        """
        if (length := self.length(span)) <= 0:
            return 1.0
        peak = share * _AFTER_BEND * length / (_AFTER_BEND + length)
        return 1 - peak * length / (length - peak)


def tails_of(ramps: Sequence[Ramp], spans: Sequence[Span], training: Training) -> Iterator[Tail]:
    """The ramps are in rising order, and `spans` has their fitted corners."""
    placed = dict(zip(ramps, spans, strict=True))
    for position in dict.fromkeys(ramp.position for ramp in ramps):
        own = [ramp for ramp in ramps if ramp.position == position]
        low, high = percentile_knots(training.known(position), _FAR_ENDS)[[0, -1]].tolist()
        both = Tail(own[0], False, low), Tail(own[-1], True, high)
        yield from (tail for tail in both if tail.length(placed[tail.ramp]) > _SHORTEST)
