"""One dimension of the search: where to cut it, and which values to try in it."""

import math
from collections.abc import Iterable

import numpy as np

from rulesys.engine.inputs.values import Reader
from rulesys.engine.symbolic import Cuts, category_cuts, cell_start
from rulesys.model import Variable

FAR = 1e15
"""How far an input with no `range` is searched, unless its rules reach further."""


class Axis:
    """A cut is the last number of the cell on its left, as in the engine."""

    def __init__(self, variable: Variable, cuts: Cuts, example: float | None) -> None:
        self.variable, self.name = variable, variable.name
        self.is_input, self.is_category = variable.role == "input", bool(variable.values)
        self.is_discrete = self.is_category or variable.whole
        self.missing = Reader(variable).missing_numbers if not variable.values else frozenset()
        corners = _corners(variable, self.missing)
        after = {cut: cell_start(cut, variable) for cut in cuts.crisp | cuts.fuzzy | set(corners)}
        if self.is_category:
            after = {cut: cut + 1 for cut in category_cuts(variable).crisp}
        self._meant = {}
        self.whole = variable.domain
        if variable.whole:
            around = (*after, *(corner - 1 for corner in corners))
            after = {float(math.floor(cut)): math.floor(cut) + 1.0 for cut in around}
            self.whole = float(np.ceil(self.whole[0])), float(np.floor(self.whole[1]))
        else:
            self._meant = _isolate(corners, after, skip=self.is_input)
        marks = [*after, *(variable.seen or ())] or [0.0]
        if self.is_input and math.isinf(self.whole[0]):
            far = min(max(FAR, 10 * max(map(abs, marks))), np.finfo(float).max / 4)
            self.whole = (-far, far)
        low, high = self.whole
        self.cuts = np.array(sorted(cut for cut in after if low <= cut < high))
        self._starts = np.array([min(after[cut], high) for cut in self.cuts])
        self.expected = self.whole
        """Where the rulebase claims to have answers."""
        if self.is_input and variable.seen and not variable.range:
            least, most = variable.seen
            self.expected = (
                (math.ceil(least), math.floor(most)) if variable.whole else (least, most)
            )
        self.focus = (low, high) if variable.range or variable.values else (min(marks), max(marks))
        self.usual = example if variable.typical is None else variable.code(variable.typical)

    def after(self, cuts: np.ndarray) -> np.ndarray:
        """The first value to the right of each cut, whether or not it is one of `cuts`."""
        if self.variable.whole:
            return np.floor(cuts) + 1
        at = np.searchsorted(self.cuts, cuts)
        own = np.append(self.cuts, np.nan)[at] == cuts
        return np.where(own, np.append(self._starts, 0)[at], np.nextafter(cuts, np.inf))

    def meant(self, end: float) -> float:
        """The number in the rulebase that a cell's end stands at or next to."""
        return self._meant.get(end, float(f"{end:.11g}") if abs(end) > 1e-300 else 0.0)

    def value(self, x: float) -> float | str:
        """As a patient would be given it."""
        return self.variable.categories[int(x)] if self.is_category else float(x)

    def cells(self, most: int) -> np.ndarray:
        """Rows low and high of cells that cover it."""
        cuts = self.cuts[:: -(-len(self.cuts) // most) or 1]
        return np.array([[self.whole[0], *self.after(cuts)], [*cuts, self.whole[1]]])

    def divide(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """Where to cut each span in two: at its middle cut, or else half way along."""
        first, last = np.searchsorted(self.cuts, [low, high])
        # Across several powers of ten, half way is taken on a logarithmic scale.
        wide = high - low > 16 * (1 + np.minimum(abs(low), abs(high)))
        middle = np.where(
            wide, np.sinh((np.arcsinh(low) + np.arcsinh(high)) / 2), low / 2 + high / 2
        )
        middle = np.clip(middle, low, np.nextafter(high, -np.inf))
        if self.variable.whole:
            middle = np.floor(middle)
        return np.where(first < last, np.append(self.cuts, 0)[(first + last) // 2], middle)

    def pick(self, low: np.ndarray, high: np.ndarray, along: np.ndarray) -> np.ndarray:
        """A round number about `along` (0 to 1) of the way through each span."""
        if self.is_category:
            return np.minimum(np.floor(low + along * (high - low + 1)), high)
        ends = low, high
        if not self.variable.range:
            first, last = (np.clip(end, low, high) for end in self.focus)
            reach = self.focus[1] - self.focus[0] or 1.0
            low = np.maximum(low, first - np.maximum(abs(first), reach) * (first == last))
            high = np.minimum(high, last + np.maximum(abs(last), reach) * (first == last))
            low, high = np.where(first < last, [first, last], [low, high])
        if (thin := high - low < 1e-8 * (self.focus[1] - self.focus[0])).any():
            # Around a corner there is little but the corner.
            low, high = np.where(thin, roundest(low, high), [low, high])
        start = low + (high - low) * (0.02 + 0.76 * along)
        picked = np.clip(roundest(start, start + (high - low) * 0.2), low, high)
        return np.clip(np.round(picked), *ends) if self.variable.whole else picked


def _corners(variable: Variable, missing: Iterable[float]) -> dict[float, float]:
    """Each corner of a term and each code for unknown, with the reach of rounding around it."""
    corners = dict.fromkeys(missing, 0.0)
    for term in variable.terms:
        xs = [x for x, _ in term.shape.outline or () if math.isfinite(x)]
        for x in xs:
            corners[x] = max(corners.get(x, 0.0), 1e-13 * abs(x), 2e-9 * (xs[-1] - xs[0]))
    return corners


def _isolate(
    corners: dict[float, float], after: dict[float, float], *, skip: bool
) -> dict[float, float]:
    """Makes each corner a cell, since a gap can be just the point at which two terms meet.

    With `skip`, the cells beside it stand off a little: no patient is so near a corner that a
    slope is below 1e-9, and counts as 0. Returns the corner that each new end belongs to.
    """
    meant: dict[float, float] = {}
    cuts = np.array(sorted(after))
    for x, reach in corners.items():
        below = min(x - reach * skip, math.nextafter(x, -math.inf))
        above = max(x + reach * skip, math.nextafter(x, math.inf))
        first, last = np.searchsorted(cuts, [below, above])
        for cut in cuts[first:last]:
            after.pop(cut, None)
        after |= {below: x, x: above}
        meant |= {below: x, x: x, above: x}
    return meant


def roundest(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """In each span, a number with as few digits as any."""
    chosen = low
    with np.errstate(all="ignore"):
        finest = np.floor(np.log10(high - low))
        for exponent in (finest, finest + 1):
            # Whole powers of ten are exact, and their reciprocals are not.
            power = 10.0 ** abs(exponent)
            tried = np.where(
                exponent < 0, np.ceil(low * power) / power, np.ceil(low / power) * power
            )
            chosen = np.where((low <= tried) & (tried <= high), tried, chosen)
    return chosen + 0.0
