"""The formulas of the curved shapes, and the places where they turn. See `shapes.py`."""

import math
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np


def ramp(x: Any, start: float, end: float) -> Any:
    """0 at `start` and 1 at `end`, in either direction, and level beyond them."""
    return np.clip((x - start) / (end - start), 0.0, 1.0)


def sharpen(degree: Any) -> Any:
    """Zadeh's contrast intensification: two parabolas that meet at a half."""
    rest = 1.0 - degree
    return np.where(degree <= 0.5, 2.0 * (degree * degree), 1.0 - 2.0 * (rest * rest))


def soften(degree: Any) -> Any:
    """The inverse of `sharpen`."""
    return np.where(degree <= 0.5, np.sqrt(0.5 * degree), 1.0 - np.sqrt(0.5 * (1.0 - degree)))


def spline(x: Any, start: float, end: float) -> Any:
    return sharpen(ramp(x, start, end))


def cosine(x: Any, centre: float, width: float) -> Any:
    """(1 + cos 2π(x − centre)/width) / 2, which is sin² of a quarter turn across each side.

    The kernel has no sine. On a quarter turn, eleven terms of Taylor's series give every digit.
    """
    along = ramp(np.abs(x - centre), width / 2, 0.0)
    angle = along * (math.pi / 2)
    square, series = angle * angle, 0.0
    for n in range(10, -1, -1):
        series = series * square + (-1) ** n / math.factorial(2 * n + 1)
    return np.where(along < 1.0, np.minimum(square * (series * series), 1.0), 1.0)


def log_spike(x: Any, centre: float, width: float) -> Any:
    return -10.0 * np.abs((x - centre) / width)


def log_gaussian(x: Any, centre: float, sigma: float) -> Any:
    z = (x - centre) / sigma
    return -0.5 * (z * z)


def log_two_gaussians(x: Any, c1: float, sigma1: float, c2: float, sigma2: float) -> Any:
    return log_gaussian(np.minimum(x, c1), c1, sigma1) + log_gaussian(np.maximum(x, c2), c2, sigma2)


def two_gaussians_landmarks(c1: float, sigma1: float, c2: float, sigma2: float) -> list[float]:
    marks = [c1 - 3 * sigma1, c1 - sigma1, c1, c2, c2 + sigma2, c2 + 3 * sigma2]
    if c1 > c2:
        # Sides that overlap multiply to one lower Gaussian between the centres.
        marks.append(c1 + (c2 - c1) * (sigma1 / math.hypot(sigma1, sigma2)) ** 2)
    return marks


def softplus(t: Any) -> Any:
    """log(1 + e^t), without overflow."""
    return np.maximum(t, 0.0) + np.log(1.0 + np.exp(-np.abs(t)))


def sigmoid(x: Any, centre: float, slope: float) -> Any:
    return 1.0 / (1.0 + np.exp(-slope * (x - centre)))


def log_sigmoid(x: Any, centre: float, slope: float) -> Any:
    return -softplus(-slope * (x - centre))


def sigmoid_landmarks(centre: float, slope: float) -> list[float]:
    return [centre + k / abs(slope) for k in (-5, 0, 5)]


def difference(x: Any, c1: float, s1: float, c2: float, s2: float) -> Any:
    """One sigmoid less another, as a(1 − b) − (1 − a)b, which keeps its digits in both tails."""
    return sigmoid(x, c1, s1) * sigmoid(x, c2, -s2) - sigmoid(x, c1, -s1) * sigmoid(x, c2, s2)


@lru_cache(maxsize=1024)
def product_landmarks(c1: float, s1: float, c2: float, s2: float) -> tuple[float, ...]:
    """The logarithm of the product is concave, so it has one peak at most."""
    marks = [*sigmoid_landmarks(c1, s1), *sigmoid_landmarks(c2, s2)]
    if (s1 > 0) != (s2 > 0):
        marks += _roots(
            lambda x: (
                (math.log(abs(s1)) + log_sigmoid(x, c1, -s1))
                - (math.log(abs(s2)) + log_sigmoid(x, c2, -s2))
            ),
            _reach(c1, s1, c2, s2),
        )
    return tuple(marks)


@lru_cache(maxsize=1024)
def difference_landmarks(c1: float, s1: float, c2: float, s2: float) -> tuple[float, ...]:
    """Two sigmoids cross once at most, and are equally steep once at most on each side of that."""
    low, high = _reach(c1, s1, c2, s2)
    crossing = [x for x in [(s1 * c1 - s2 * c2) / (s1 - s2)] if low < x < high] if s1 != s2 else []
    marks = [*sigmoid_landmarks(c1, s1), *sigmoid_landmarks(c2, s2), *crossing]

    def steepness(x: float, centre: float, slope: float) -> float:
        return math.log(abs(slope)) + log_sigmoid(x, centre, slope) + log_sigmoid(x, centre, -slope)

    if (s1 > 0) == (s2 > 0):
        marks += _roots(
            lambda x: steepness(x, c1, s1) - steepness(x, c2, s2), [low, *crossing, high]
        )
    return tuple(marks)


def _reach(c1: float, s1: float, c2: float, s2: float) -> list[float]:
    """The stretch beyond which both sigmoids are exactly 0 or 1 as floats."""
    ends = [c + side * 750 / s for c, s in ((c1, s1), (c2, s2)) for side in (-1, 1)]
    return [min(ends), max(ends)]


def _roots(function: Callable[[float], float], fences: list[float]) -> list[float]:
    """By bisection, where the function changes sign between neighbouring fences."""
    roots = []
    with np.errstate(all="ignore"):
        for low, high in pairwise(fences):
            if (starts_above := function(low) > 0) != (function(high) > 0):
                while low < (middle := (low + high) / 2) < high and high - low > 1e-200:
                    same = (function(middle) > 0) == starts_above
                    low, high = (middle, high) if same else (low, middle)
                roots.append(low)
    return roots
