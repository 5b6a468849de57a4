"""The shape behind an array of degrees."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy.optimize import least_squares

from rulesys.formats.systems.outlines import through
from rulesys.model import Shape
from rulesys.model.shapes import KINDS

_FEW_CORNERS = 12
_CLOSE = 1e-3
"""How far a curve may stray from the straight lines that scikit-fuzzy draws between samples."""


def sampled_shape(x: np.ndarray, y: np.ndarray) -> Shape:
    """Straight lines through the samples; or, where those are many, the curve that gave them."""
    corners = _corners(x, y)
    if len(corners) > _FEW_CORNERS:
        middles, between = (x[1:] + x[:-1]) / 2, (y[1:] + y[:-1]) / 2
        for curve in _fitted_curves(x, y):
            exact = np.abs(curve.degree(x) - y).max() < 1e-7
            if exact and np.abs(curve.degree(middles) - between).max() <= _CLOSE:
                return curve
    # `np.arange(0, 1, 0.1)` leaves 0.30000000000000004, but a vertical edge needs every digit.
    crowded = np.diff(x[corners]).min() < 1e-9 * (x[-1] - x[0])
    digits = 17 if crowded else 13
    return through([(float(f"{x[at]:.{digits}g}"), round(float(y[at]), 12)) for at in corners])


def _corners(x: np.ndarray, y: np.ndarray) -> list[int]:
    """The samples that lie off the line between the kept ones (Douglas and Peucker, 1973)."""
    kept, waiting = {0, len(x) - 1}, [(0, len(x) - 1)]
    while waiting:
        a, b = waiting.pop()
        off = np.abs(y[a : b + 1] - np.interp(x[a : b + 1], x[[a, b]], y[[a, b]]))
        if off.max() > 1e-11:
            kept.add(worst := a + int(off.argmax()))
            waiting += [(a, worst), (worst, b)]
    # The furthest from a line may be any sample of a side that runs parallel to it.
    corners = [0]
    ordered = sorted(kept)
    for at, following in pairwise(ordered[1:]):
        ends = [corners[-1], following]
        if abs(y[at] - np.interp(x[at], x[ends], y[ends])) > 1e-11:
            corners.append(at)
    return [*corners, ordered[-1]]


def _fitted_curves(x: np.ndarray, y: np.ndarray) -> Iterator[Shape]:
    upper, top = x[y >= (y.min() + y.max()) / 2], x[y >= y.max() - 1e-9]
    left, right, peak = upper[0], upper[-1], top.mean()
    half = max(right - left, x[1] - x[0]) / 2
    slopes = np.gradient(y, x)
    steepest = np.abs(slopes).argmax()
    turn, slope = x[steepest], slopes[steepest]
    up, down = (1 / max(side.max(), 1e-12) for side in (slopes, -slopes))
    starts = {
        "gaussian": (peak, half),
        "sigmoid": (turn, 4 * slope),
        "bell": (peak, half, 2.0),
        "s_curve": (turn - up, turn + up),
        "z_curve": (turn - down, turn + down),
        "pi_curve": (left - up, left + up, right - down, right + down),
        "two_gaussians": (top[0], 0.6 * up, top[-1], 0.6 * down),
        "sigmoid_product": (left, 4 / up, right, -4 / down),
        "sigmoid_difference": (left, 4 / up, right, 4 / down),
    }
    for kind, start in starts.items():
        with np.errstate(all="ignore"):
            found = least_squares(
                lambda p, kind=kind: np.nan_to_num(KINDS[kind].degree(x, *p) - y),
                start, x_scale="jac", xtol=1e-14, ftol=1e-14, gtol=1e-14, max_nfev=60,
            ).x  # fmt: skip
        numbers = tuple(float(f"{p:.9g}") * (abs(p) > 1e-10 * half) + 0.0 for p in found.tolist())
        if np.isfinite(numbers).all() and not KINDS[kind].fault(*numbers):
            yield Shape(kind, numbers)
