"""Ordered terms that cover an input, with degrees that add up to 1 (a Ruspini partition).

A partition is given by its ramps, in rising order. On each ramp one term falls as the next rises.
"""

from collections.abc import Sequence

import numpy as np

from rulesys.learn.core.naming import ranks, readable
from rulesys.model import Shape, Term

Span = tuple[float, float]

_BELOW = ("lowest", "very_low", "low")
_ABOVE = ("high", "very_high", "highest")
_MOST_FOR_GROUPS = 0.7
"""One ramp across more than this share of the patients is a trend, and marks out no group."""
_MOST_FOR_LOW = 0.6
"""An end term that holds for more than this share of the patients is not just low, or high."""


def percentile_knots(known: np.ndarray, percents: Sequence[float], beyond: int = 0) -> np.ndarray:
    """Distinct values of an input: its extremes, if nearly all patients have the same one.

    So many patients lie at or `beyond` the outer knots, so that no term is made for an outlier.
    """
    edge = min(100 * beyond / len(known), 15)
    places = np.clip(percents, edge, 100 - edge) / 100 * (len(known) - 1)
    knots = np.unique(np.sort(known)[places.round().astype(np.intp)])
    return knots if len(knots) > 1 else np.unique([known.min(), known.max()])


def readable_knots(knots: Sequence[float], known: np.ndarray) -> list[float]:
    """Rising knots with few digits, still distinct. An input of whole numbers gets whole ones."""
    gaps = np.diff(knots)
    nearest = np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps))
    spreads = np.minimum(nearest, 2 * known.std() or np.inf)
    short = [readable(float(k), float(spread)) for k, spread in zip(knots, spreads, strict=True)]
    whole = [float(round(knot)) for knot in short]
    is_whole = bool((known == known.round()).all()) and len(set(whole)) == len(whole)
    return whole if is_whole else short


def _names(ramps: Sequence[Span], known: np.ndarray) -> list[str]:
    """The term that holds for the median patient is in the middle, and the rest count outwards."""
    if len(ramps) == 1 and np.ptp(ranks(ramps[0], known)) > _MOST_FOR_GROUPS:
        return ["lower", "higher"]
    crossings = ranks([(start + end) / 2 for start, end in ramps], known)
    below, middle = int(np.count_nonzero(crossings < 0.5)), "medium"
    # The end of a scale is not `medium`, however many patients have it.
    if below == 0 and crossings[0] > _MOST_FOR_LOW and ramps[0][0] > known.min():
        middle = "low_to_medium"
    elif below == len(ramps) and crossings[-1] < 1 - _MOST_FOR_LOW and ramps[-1][1] < known.max():
        middle = "medium_to_high"
    elif len(ramps) == 1:
        return ["low", "high"]
    else:
        below = min(max(below, 1), len(ramps) - 1)
    above = len(ramps) - below
    if max(below, above) > len(_ABOVE):
        return [f"level_{number}" for number in range(1, len(ramps) + 2)]
    return [*_BELOW[len(_BELOW) - below :], middle, *_ABOVE[:above]]


def _shape(up: Span | None, down: Span | None) -> Shape:
    if up and down:
        corners = (*up, down[1]) if up[1] == down[0] else (*up, *down)
        return Shape("triangle" if len(corners) == 3 else "trapezoid", corners)
    return Shape("rises", up) if up else Shape("falls", down or ())


def partition_terms(ramps: Sequence[Span], known: np.ndarray) -> tuple[Term, ...]:
    """One more term than there are ramps."""
    sides = zip(_names(ramps, known), [None, *ramps], [*ramps, None], strict=True)
    return tuple(Term(name, _shape(up, down)) for name, up, down in sides)
