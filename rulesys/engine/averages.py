"""The least and greatest weighted average, as each weight moves within its span.

The least takes the high weights of the small values and the low weights of the rest. Only the
switch point is in doubt, and each is tried (Karnik and Mendel, Information Sciences 132, 2001).
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from rulesys.engine.firing import Firing
from rulesys.engine.spans import Degree, Span, dot, total
from rulesys.engine.tape import Tape, Value
from rulesys.engine.truth import Truth
from rulesys.engine.underflow import FAINT, can_underflow, rescaled
from rulesys.model import Variable


def relative_firings(
    truth: Truth, output: Variable, firings: Sequence[Firing]
) -> tuple[list[Degree], Value | None, Value]:
    """Firings that are right in ratio; whether none may fire, if only logarithms can tell;
    and whether a row needs the careful program to get them."""
    degrees = [firing.degree for firing in firings]
    if not can_underflow(truth, firings):
        return degrees, None, truth.tape.zero
    if truth.careful:
        return *rescaled(truth, output, firings), truth.tape.zero
    return degrees, None, truth.tape.total(degree.strength.low for degree in degrees) < FAINT


def weighted_average(tape: Tape, weights: Sequence[Span], values: Sequence[Span]) -> Span:
    """Meaningless in a row where every weight is 0."""
    if len(set(values)) == 1:
        return values[0]
    if all(weight.is_point for weight in weights):
        summed = dot(tape, list(zip(weights, values, strict=True)))
        whole = tape.total(weight.low for weight in weights)
        average = summed.rising(lambda end: end / whole)
    else:
        by_value = defaultdict(list)
        for weight, value in zip(weights, values, strict=True):
            by_value[value].append(weight)
        merged = [total(tape, group) for group in by_value.values()]
        least = _least(tape, merged, [value.low for value in by_value])
        greatest = -_least(tape, merged, [-value.high for value in by_value])
        # The two differ by rounding even for one patient, which matters if the average is near 0.
        sizes = (
            tape.select(tape.all([weight.high > 0.0, abs(end) < np.inf]), abs(end), 0.0)
            for weight, value in zip(merged, by_value, strict=True)
            for end in value
        )
        apart = greatest - least > 1e-14 * tape.greatest(sizes)
        average = Span(least, tape.select(apart, greatest, least))
    constants = [end.constant for value in values for end in value if end.constant is not None]
    if len(constants) < 2 * len(values):
        return average
    return average.clipped(min(constants), max(constants))  # against rounding


def _least(tape: Tape, weights: list[Span], values: list[Value]) -> Value:
    rows = [(z, w.low, w.high) for z, w in zip(values, weights, strict=True)]
    unbounded = tape.any(tape.all([z <= -np.inf, high > 0.0]) for z, _, high in rows)
    rows = [(tape.select(z > -np.inf, z, 0.0), low, high) for z, low, high in rows]
    if all(z.constant is not None for z in values):
        rows.sort(key=lambda row: row[0].constant or 0.0)
    else:
        flat = tape.call(_sort_by_value, (v for row in rows for v in row), 3 * len(rows))
        rows = list(zip(flat[0::3], flat[1::3], flat[2::3], strict=True))
    lows_weight = [*accumulate((low for _, low, _ in rows[:0:-1]), initial=tape.zero)][::-1]
    lows_sum = [*accumulate((low * z for z, low, _ in rows[:0:-1]), initial=tape.zero)][::-1]
    weight = summed = tape.zero
    candidates = []
    for (z, _, high), rest_weight, rest_sum in zip(rows, lows_weight, lows_sum, strict=True):
        weight, summed = weight + high, summed + high * z
        candidates.append(tape.defined((summed + rest_sum) / (weight + rest_weight), np.inf))
    return tape.select(unbounded, -np.inf, tape.least(candidates))


def _sort_by_value(operands: np.ndarray) -> np.ndarray:
    triples = operands.reshape(-1, 3, operands.shape[1])
    order = np.argsort(triples[:, :1], axis=0, kind="stable")
    return np.take_along_axis(triples, order, axis=0).reshape(operands.shape)
