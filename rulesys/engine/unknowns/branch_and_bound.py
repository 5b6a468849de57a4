"""Tightens an output's bounds by splitting each patient's box of unknowns.

All patients are split together, a round at a time, but no patient's rounds depend on another's.
A box is dropped once it lies within the hull of the probes and of the boxes that cannot be split.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rulesys.engine.runtime.dispatch import DISPATCHER
from rulesys.engine.runtime.search_steps import CELLS, MEASURES
from rulesys.engine.unknowns.bounds_program import BoundsProgram

_LONG_SEARCH = 12
"""Boxes. They cost about as much as the reserve of probes."""


class _Frontier(NamedTuple):
    """Boxes that have been measured, and those of their parts that have not."""

    boxes: np.ndarray
    results: np.ndarray
    patient: np.ndarray
    """For each box."""
    parent: np.ndarray
    """For each part."""


def search(
    bounds: BoundsProgram, sheet: np.ndarray, slots: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """What the status program gives for these columns. `slots` are the rows with its inputs."""
    count = len(columns)
    memory = bounds.program.allocate(count)
    DISPATCHER.search_steps.gather(sheet, slots, columns, memory)
    boxes, results = memory[: len(slots)], bounds.program.work(memory)
    (splittable,) = (results[CELLS] > 1).nonzero()
    if len(splittable):
        measures = results[bounds.measure_rows]
        # Rounding aside, the parts lie within the whole.
        np.maximum(_hull(bounds, boxes, results, splittable), measures, out=measures)
    return bounds.status.program.run(results[MEASURES:-1], count)


def _hull(
    bounds: BoundsProgram, boxes: np.ndarray, results: np.ndarray, splittable: np.ndarray
) -> np.ndarray:
    program, steps, count = bounds.program, DISPATCHER.search_steps, boxes.shape[1]
    hull = np.empty_like(results[bounds.measure_rows])
    hull.fill(np.inf)
    if bounds.probes:
        bounds.probes.add(hull, boxes, bounds.probe_rows, splittable)
    made, exact = np.zeros(count, np.int64), results[-1] == 0

    whole, has_reserve = boxes, exact.copy()

    def pruned(boxes: np.ndarray, results: np.ndarray, patient: np.ndarray) -> Iterator[_Frontier]:
        parent = steps.prune(results, patient, hull, made, exact)
        if bounds.probes and len(parent) and boxes is not whole:
            (slow,) = (has_reserve & (made > _LONG_SEARCH)).nonzero()
            if len(slow):
                has_reserve[slow] = False
                bounds.probes.add(hull, whole, bounds.probe_rows, slow, reserve=True)
        for part in _by_patient(parent, patient, program.widest):
            yield _Frontier(boxes, results, patient, part)

    waiting = list(pruned(boxes, results, np.arange(count)))
    while waiting:
        boxes, results, patient, parent = waiting.pop()
        memory = program.allocate(len(parent))
        steps.split(boxes, results, parent, bounds.slots, bounds.limits, memory)
        waiting += pruned(memory[: len(boxes)], program.work(memory), patient[parent])
    return hull


def _by_patient(parent: np.ndarray, patient: np.ndarray, most: int) -> list[np.ndarray]:
    """In batches of about `most`, each of which is followed to its end before the next."""
    if len(parent) <= most:
        return [parent] if len(parent) else []
    owners = patient[parent]
    starts = np.unique(np.searchsorted(owners, owners[::most]))
    return np.split(parent, starts[1:])
