"""Any Mamdani output, in NumPy: curves, other operators, the bisector and the maxima.

Each row gets its own knots: the terms' corners and crossings, and the places where a term meets a
clip height. Between two knots the set is sampled at the two Gauss-Legendre points. That is exact
where the set is a line there, as it is for straight sides under `min` and `max`.
"""

from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np

from rulesys.engine.methods.mamdani.centroid import NEGLIGIBLE
from rulesys.engine.methods.mamdani.output_sets import (
    GAUSS,
    Cells,
    OutputSet,
    even_knots,
    gauss_points,
)
from rulesys.model import Method, Using
from rulesys.model.operators import AGGREGATION, AND

_CELLS_AT_ONCE = 1 << 15
_TAIL = np.exp(-np.array([0.7, 1.5, 2.5, 4.0, 6.0, 10.0]))
"""Levels below a clip height, which follow a curve down from a plateau far out on its tail."""


class Defuzzifier:
    """Takes one row of heights for each of `layers`, the sets that are aggregated."""

    def __init__(self, layers: Sequence[OutputSet], method: Method, using: Using) -> None:
        self._layers, self._method = layers, method
        self._imply, self._aggregate = AND[using.implication], AGGREGATION[using.aggregation]
        self._implication, self._by_max = using.implication, using.aggregation == "max"
        self._sets = list(dict.fromkeys(layers))
        self._own = [self._sets.index(layer) for layer in layers]
        self._low, self._high = layers[0].low, layers[0].high
        clipped = using.implication == "min" and using.aggregation in ("max", "sum")
        self._straight = clipped and all(fuzzy_set.straight for fuzzy_set in layers)
        self._knots = even_knots(layers, 1 if self._straight else 16 if clipped else 64)

        coarse = [fuzzy_set.knots(8) for fuzzy_set in self._sets]
        self._edges = np.unique(np.concatenate([*coarse, np.linspace(self._low, self._high, 129)]))
        at_edges = np.array([fuzzy_set(self._edges) for fuzzy_set in layers])
        self._floors = np.minimum(at_edges[:, :-1], at_edges[:, 1:])
        self._ceilings = np.maximum(at_edges[:, :-1], at_edges[:, 1:])
        self.cells = Cells(self._edges, self._floors, self._ceilings)
        self._meetings = [] if using.implication == "product" else list(self._find_meetings())

    def _find_meetings(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
        """Each slope, as degrees and places; then the layers whose clip heights can put a corner
        on it, and the share of each height at which they do."""
        slopes = {fuzzy_set: fuzzy_set.slopes() for fuzzy_set in self._sets}
        # The maxima of clipped terms end where a term meets its own height.
        alone = not self._by_max or (self._method.uses_maxima and self._implication == "min")
        for at, fuzzy_set in enumerate(self._layers):
            for degrees, places in slopes[fuzzy_set]:
                beside = (self._edges[1:] > places.min()) & (self._edges[:-1] < places.max())
                met = [at] if alone else np.flatnonzero(self._ceilings[:, beside].any(axis=1))
                tail = () if fuzzy_set.straight else _TAIL
                layers = np.array([*met, *[at] * len(tail)], np.intp)
                yield degrees, places, layers, np.append(np.ones(len(met)), tail)

    def _set(self, heights: np.ndarray, degrees: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        implied = (self._imply(h[:, None], d) for h, d in zip(heights, degrees, strict=True))
        return reduce(self._aggregate, implied)

    def _set_at(self, heights: np.ndarray, y: np.ndarray) -> np.ndarray:
        degrees = [fuzzy_set(y) for fuzzy_set in self._sets]
        return self._set(heights, [degrees[own] for own in self._own])

    def _row_knots(self, heights: np.ndarray) -> np.ndarray:
        levels = 1.0 - heights if self._implication == "lukasiewicz" else heights
        knots = [np.broadcast_to(self._knots, (heights.shape[1], len(self._knots)))]
        for degrees, places, layers, shares in self._meetings:
            knots.append(np.interp(levels[layers].T * shares, degrees, places))
        return np.sort(np.hstack(knots), axis=1)

    def value(self, heights: np.ndarray) -> list[np.ndarray]:
        """NaN in a row where the set is empty."""
        knots = len(self._knots) + sum(len(shares) for *_, shares in self._meetings)
        step = max(1, _CELLS_AT_ONCE // knots)
        starts = range(0, heights.shape[1], step)
        return [np.concatenate([self._value(heights[:, at : at + step]) for at in starts])]

    def _value(self, heights: np.ndarray) -> np.ndarray:
        y = self._row_knots(heights)
        if self._method.uses_maxima and not self._by_max and not self._straight:
            y = self._zoomed(heights, self._zoomed(heights, y))
        width = np.diff(y, axis=1)
        near, far = gauss_points(y)
        a, b = self._set_at(heights, near), self._set_at(heights, far)
        if self._method.uses_maxima:
            return self._of_maxima(y, self._set_at(heights, y), np.minimum(a, b))
        areas = (a + b) * width / 2
        area = areas.sum(axis=1)
        if self._method is Method.CENTROID:
            arms = a * (near - self._low) + b * (far - self._low)
            value = self._low + (arms * width).sum(axis=1) / 2 / area
        else:
            # From both sides, so that an empty stretch between equal halves gives its middle.
            cells = y, a, b, areas, areas.cumsum(axis=1)
            value = (_reaching(*cells, 0.5 - 1e-14) + _reaching(*cells, 0.5 + 1e-14)) / 2
        return np.where(area > NEGLIGIBLE * (self._high - self._low), value, np.nan)

    def _zoomed(self, heights: np.ndarray, y: np.ndarray) -> np.ndarray:
        """With more knots around the highest, since summed terms can peak between knots."""
        best = np.take_along_axis(y, self._set_at(heights, y).argmax(axis=1)[:, None], axis=1)
        before = np.where(y < best, y, self._low).max(axis=1)
        after = np.where(y > best, y, self._high).min(axis=1)
        return np.sort(np.hstack([y, np.linspace(before, after, 48, axis=1)]), axis=1)

    def _of_maxima(self, y: np.ndarray, at_knots: np.ndarray, between: np.ndarray) -> np.ndarray:
        top = np.maximum(at_knots.max(axis=1), between.max(axis=1))
        level = top[:, None] * (1 - 1e-13)
        tiny = 1e-9 * (self._high - self._low)
        width = np.diff(y, axis=1)
        flat, peaks = between >= level, at_knots >= level
        peaks[:, :-1] |= flat
        peaks[:, 1:] |= flat
        if self._method is Method.SMALLEST_OF_MAXIMA:
            value = np.where(peaks, y, np.inf).min(axis=1)
        elif self._method is Method.LARGEST_OF_MAXIMA:
            value = np.where(peaks, y, -np.inf).max(axis=1)
        elif self._method is Method.MEAN_OF_FIRST_MAXIMA:
            # As in the mean of them all, a lone point counts only if there is no plateau.
            plateaus, stretch = flat & (width > tiny), (~flat & (width > tiny)).cumsum(axis=1)
            plateaus &= stretch == np.take_along_axis(stretch, plateaus.argmax(axis=1)[:, None], 1)
            start = np.where(plateaus, y[:, :-1], np.inf).min(axis=1)
            end = np.where(plateaus, y[:, 1:], self._low).max(axis=1)
            value = np.where(start < end, (start + end) / 2, np.where(peaks, y, np.inf).min(axis=1))
        elif self._method is not Method.MEAN_OF_MAXIMA:
            # The knots rise, so of two that are equally far from 0 the negative one comes first.
            least = self._method is Method.LEAST_MAGNITUDE_OF_MAXIMA
            rank = np.where(peaks, np.abs(y) if least else -np.abs(y), np.inf)
            first = (rank <= rank.min(axis=1, keepdims=True) + tiny).argmax(axis=1)
            value = y[np.arange(len(y)), first]
            if least:
                value[(flat & (y[:, :-1] <= 0) & (y[:, 1:] >= 0)).any(axis=1)] = 0.0
        else:
            last_peak = np.maximum.accumulate(np.where(peaks, y, -np.inf), axis=1)
            peaks[:, 1:] &= y[:, 1:] - last_peak[:, :-1] > tiny
            length = (flat * width).sum(axis=1)
            of_plateaus = (flat * width * (y[:, :-1] + width / 2)).sum(axis=1) / length
            value = np.where(
                length > tiny, of_plateaus, (peaks * y).sum(axis=1) / peaks.sum(axis=1)
            )
        return np.where(top > NEGLIGIBLE, value, np.nan)

    def enclose(self, operands: np.ndarray) -> list[np.ndarray]:
        """Bounds on the value, given each layer's least heights and then each one's greatest.

        They are not worked out for a row whose heights are certain.
        """
        least, greatest = np.split(operands, 2)
        bounds = np.full((2, operands.shape[1]), np.nan)
        rows = np.flatnonzero((least < greatest).any(axis=0))
        step = max(1, _CELLS_AT_ONCE // len(self._edges))
        for start in range(0, len(rows), step):
            some = rows[start : start + step]
            below = self._set(least[:, some], self._floors)
            above = self._set(greatest[:, some], self._ceilings)
            bounds[0, some] = self._least(self._edges, below, above)
            bounds[1, some] = -self._least(-self._edges[::-1], below[:, ::-1], above[:, ::-1])
        return list(bounds)

    def _least(self, edges: np.ndarray, below: np.ndarray, above: np.ndarray) -> np.ndarray:
        """A lower bound over all sets that stay between `below` and `above` in each cell."""
        left, width = edges[:-1], np.diff(edges)
        if self._method.uses_maxima:
            possible = (above > 0) & (above >= below.max(axis=1, keepdims=True) * (1 - 1e-12))
            return np.where(possible, left, np.inf).min(axis=1)
        sure, most = below * width, above * width
        if self._method is Method.BISECTOR:
            to_the_left = most.cumsum(axis=1)
            to_the_right = sure.sum(axis=1, keepdims=True) - sure.cumsum(axis=1)
            possible = (to_the_left > 0) & (to_the_left >= to_the_right * (1 - 1e-12))
            return np.where(possible, left, np.inf).min(axis=1)
        # Karnik and Mendel's switch point, with each cell's doubtful area at its left edge.
        extra = most - sure
        area = sure.sum(axis=1, keepdims=True) + extra.cumsum(axis=1)
        moment = (sure * (left + width / 2)).sum(axis=1, keepdims=True) + (extra * left).cumsum(
            axis=1
        )
        return np.where(area > 0, moment / area, np.inf).min(axis=1)


def _reaching(
    y: np.ndarray,
    a: np.ndarray,
    b: np.ndarray,
    areas: np.ndarray,
    running: np.ndarray,
    share: float,
) -> np.ndarray:
    """Where the area from the left reaches a share of the whole."""
    wanted = running[:, -1] * share
    cell = np.arange(len(y)), (running >= wanted[:, None]).argmax(axis=1)
    start, end, near, far, own, through = (
        values[cell] for values in (y[:, :-1], y[:, 1:], a, b, areas, running)
    )
    part = np.clip(1 - (through - wanted) / own, 0, 1)
    # Scaled to mean 1 on the unit interval, the set is the line `first + tilt × u`.
    tilt = np.clip((far - near) / ((near + far) / 2) / (1 - 2 * GAUSS), -2, 2)
    first = 1 - tilt / 2
    root = first + np.sqrt(np.maximum(first * first + 2 * tilt * part, 0))
    return start + (end - start) * np.where(root > 0, 2 * part / root, 0)
