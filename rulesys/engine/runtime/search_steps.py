"""The bookkeeping of branch and bound, written like `kernel` to run under NumPy or numba.

Boxes are columns. `patient` gives each box's column of `hull`, and never falls.

Even plain copying is done here. Each NumPy call would hand the interpreter's lock to another
thread, and wait to get it back.
"""

from typing import Any

import numpy as np

from rulesys.engine.runtime.kernel import greater, lesser, pick, rows

EXACT_BOXES = 4096
"""How many boxes one patient may have for one output, if splitting can end in exact bounds."""
PROVING_BOXES = 96
"""If an unknown meets a slope or arithmetic, where splitting need never end."""
NARROWING_BOXES = 16
"""The same once two completions are known to differ, so that only the bounds are left to gain."""
WIDEST_SPLIT = 8
ROUNDING = 1e-14
"""A box that passes the hull by no more than this share joins it, and uses up no further boxes."""

# A box's results begin with these, and go on to its other measures. Each high is negated, so that
# the hull of several boxes is the minimum of their measures.
FIRST_CELL, CELLS, MEASURES = range(3)
VALUE_LOW, VALUE_HIGH, NO_VALUE = range(3)

least_at, add_at = np.minimum.at, np.add.at


def gather(source: Any, slots: Any, columns: Any, target: Any) -> None:
    """Copies these rows and columns of `source` to the top of `target`."""
    for slot in range(len(slots)):
        own, into = source[slots[slot]], target[slot]
        for i in rows(len(columns)):
            into[i] = own[columns[i]]


def scatter(source: Any, columns: Any, target: Any) -> None:
    """Copies each row of `source` to these columns of `target`."""
    for slot in range(len(source)):
        own, into = source[slot], target[slot]
        for i in rows(len(columns)):
            into[columns[i]] = own[i]


def place_probes(values: Any, boxes: Any, ends: Any, columns: Any, points: Any) -> None:
    """Writes the point of each of these boxes that is nearest to each probe, probe by probe.

    `values` has a column for each probe. `ends` has the rows of each input's low and high.
    """
    count = len(columns)
    low, high = np.empty(count), np.empty(count)
    for slot in range(len(values)):
        for i in rows(count):
            low[i], high[i] = boxes[ends[0, slot], columns[i]], boxes[ends[1, slot], columns[i]]
        for probe in range(values.shape[1]):
            value, into = values[slot, probe], points[slot, probe * count :]
            for i in rows(count):
                into[i] = lesser(greater(value, low[i]), high[i])


def add_probes(measures: Any, columns: Any, hull: Any) -> None:
    """Adds to these columns of the hull the measures of the points of `place_probes`."""
    count = len(columns)
    least = np.empty(count)
    for m in range(len(hull)):
        for i in rows(count):
            least[i] = hull[m, columns[i]]
        for start in range(0, measures.shape[1], count):
            own = measures[m, start:]
            for i in rows(count):
                least[i] = lesser(own[i], least[i])
        for i in rows(count):
            hull[m, columns[i]] = least[i]


def settle(trial: Any, whole: Any, columns: Any, hull: Any) -> Any:
    """Where the trial reaches all of the box's own measures, so does the hull. Gives the rest."""
    short = np.zeros(len(columns), np.bool_)
    for m in range(len(hull)):
        for i in rows(len(columns)):
            short[i] |= trial[m, columns[i]] > whole[m, columns[i]]
    for m in range(len(hull)):
        for i in rows(len(columns)):
            hull[m, columns[i]] = pick(short[i], hull[m, columns[i]], whole[m, columns[i]])
    return columns[np.nonzero(short)[0]]


def tighten(whole: Any, hull: Any) -> None:
    """Gives a box the measures of its parts' hull, where that gains more than rounding would."""
    for m in range(len(hull)):
        own, parts = whole[m], hull[m]
        for i in rows(len(own)):
            gains = parts[i] > own[i] + ROUNDING * lesser(np.abs(own[i]), 1e300)
            own[i] = pick(gains, parts[i], own[i])


def prune(results: Any, patient: Any, hull: Any, made: Any, exact: Any) -> Any:
    """Adds to the hull each box that cannot be split, or whose patient has had boxes enough.

    A box that lies within the hull is dropped. Gives each other box once for each of its parts.
    """
    count = len(patient)
    parts, spent = np.zeros(count, np.int64), np.zeros(count, np.bool_)
    leaves = np.nonzero(results[CELLS] < 2)[0]
    for m in range(len(hull)):
        own = hull[m]
        for i in rows(len(leaves)):
            least_at(own, patient[leaves[i]], results[MEASURES + m, leaves[i]])
    for m in range(len(hull)):
        for i in rows(count):
            measure, reached = results[MEASURES + m, i], hull[m, patient[i]]
            spent[i] |= measure < reached
            parts[i] |= measure + ROUNDING * lesser(np.abs(measure), 1e300) < reached
    for i in rows(count):
        parts[i] = parts[i] * lesser(results[CELLS, i], WIDEST_SPLIT)
        add_at(made, patient[i], parts[i])
    for i in rows(count):
        low, high = hull[VALUE_LOW, patient[i]], -hull[VALUE_HIGH, patient[i]]
        differ = (low + 1e-9 * lesser(np.abs(low), 1e300) < high) | (
            (hull[NO_VALUE, patient[i]] < 0) & (low < np.inf)
        )
        most = pick(exact[patient[i]], EXACT_BOXES, pick(differ, NARROWING_BOXES, PROVING_BOXES))
        spent[i] &= (made[patient[i]] > most) | (parts[i] == 0)
        parts[i] = pick(spent[i], 0, parts[i])
    leaves = np.nonzero(spent)[0]
    for m in range(len(hull)):
        own = hull[m]
        for i in rows(len(leaves)):
            least_at(own, patient[leaves[i]], results[MEASURES + m, leaves[i]])
    return np.repeat(np.arange(count), parts)


def split(boxes: Any, results: Any, parent: Any, slots: Any, limits: Any, children: Any) -> None:
    """Writes the parts of boxes into `children`, each with an even share of its parent's cells.

    Each cell has a column in `slots` and in `limits`: the rows that hold its variable's low and
    high, and its own first and last value.
    """
    count = len(parent)
    for slot in range(len(boxes)):
        for i in rows(count):
            children[slot, i] = boxes[slot, parent[i]]
    child, eldest = np.arange(count), np.full(boxes.shape[1], count)
    for i in rows(count):
        least_at(eldest, parent[i], child[i])
    for i in rows(count):
        first, cells = np.int64(results[FIRST_CELL, parent[i]]), results[CELLS, parent[i]]
        share, nth = cells / lesser(cells, WIDEST_SPLIT), child[i] - eldest[parent[i]]
        start, end = first + np.int64(nth * share), first + np.int64((nth + 1) * share) - 1
        low, high = slots[0, start], slots[1, start]
        children[low, child[i]] = greater(children[low, child[i]], limits[0, start])
        children[high, child[i]] = lesser(children[high, child[i]], limits[1, end])
