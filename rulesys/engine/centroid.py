"""The exact centroid of straight-sided terms under `min` and `max`, with no sort in any row.

Cut the range at every corner and crossing. On each piece the terms are lines in a fixed order
l1 ≥ l2 ≥ …, and with H_i the greatest of the first i heights,

    max_i min(h_i, l_i) = Σ_i [min(H_i, l_i) − min(H_(i−1), l_i)].

Take a line that climbs by Δ from m over a width w, cut off at height h, and let t = (h − m)/Δ, held
within 0 to 1. Its area is w(h − Δt²/2), and its moment about the high end is
w²(h/2 − Δt²/2 + Δt³/6). Both have the form that the kernel's CLIPPED adds to a running sum.
"""

from collections.abc import Sequence

import numpy as np

from rulesys.engine import kernel
from rulesys.engine.profiles import Profile, shared_knots
from rulesys.engine.tape import Value

NEGLIGIBLE = 1e-290
"""A set with less area than this, per unit of range, has too few digits left to have a centre."""


def exact_centroid(profiles: Sequence[Profile], heights: Sequence[Value]) -> Value:
    """NaN in a row where the set is empty."""
    tape = heights[0].tape
    low, high = profiles[0].low, profiles[0].high
    y = shared_knots(profiles, 1)
    ends = np.array([profile(y) for profile in profiles])
    area = moment = tape.zero
    for piece in np.flatnonzero(np.nextafter(y[:-1], np.inf) < y[1:]):
        left, right = ends[:, piece], ends[:, piece + 1]
        width = float(y[piece + 1] - y[piece])
        height = tape.zero
        for term in np.argsort(-(left + right), kind="stable"):
            bottom, top = sorted((float(left[term]), float(right[term])))
            if top <= 0:
                break
            climb = top - bottom
            rises = right[term] > left[term]
            arm = float(y[piece + rises]) - low
            inward = -width if rises else width
            of_area = np.array([1.0, -climb / 2, 0.0]) * width
            of_moment = arm * of_area + np.array([1 / 2, -climb / 2, climb / 6]) * width * inward
            side = (bottom, top, 1 / climb if climb > 1e-300 else 0.0)
            before, height = height, tape.any([height, heights[term]])
            for cut, sign in ((height, 1), (before, -1)):
                if cut is not tape.zero:
                    area = tape.record(kernel.CLIPPED, (cut, area), (*side, *sign * of_area))
                    moment = tape.record(kernel.CLIPPED, (cut, moment), (*side, *sign * of_moment))
    return tape.select(area > NEGLIGIBLE * (high - low), low + moment / area, np.nan)
