"""Tightens an output's bounds by splitting each patient's box of unknowns.

All patients are split together, a round at a time, but no patient's result depends on another's.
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
_TABLE = 128
"""Fewer boxes than this are searched sooner than other rows' values are tried."""
_ROW_PROBES, _ROW_ROUNDS, _STILL_WAITING = 4, 4, 0.85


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
        DISPATCHER.search_steps.tighten(measures, _hull(bounds, boxes, results, splittable))
    return bounds.status.program.run(results[MEASURES:-1], count)


def _hull(
    bounds: BoundsProgram, boxes: np.ndarray, results: np.ndarray, splittable: np.ndarray
) -> np.ndarray:
    program, steps, count = bounds.program, DISPATCHER.search_steps, boxes.shape[1]
    hull = np.empty_like(results[bounds.measure_rows])
    hull.fill(np.inf)
    if bounds.probes:
        bounds.probes.add(bounds.probes.first, hull, boxes, bounds.probe_rows, splittable)
        if bounds.probes.can_reach and len(splittable) >= _TABLE:
            _reach_from_rows(bounds, boxes, results, hull)
    made, exact = np.zeros(count, np.int64), results[-1] == 0

    whole, has_reserve = boxes, exact.copy()

    def pruned(boxes: np.ndarray, results: np.ndarray, patient: np.ndarray) -> Iterator[_Frontier]:
        parent = steps.prune(results, patient, hull, made, exact)
        if bounds.probes and len(parent) and boxes is not whole:
            (slow,) = (has_reserve & (made > _LONG_SEARCH)).nonzero()
            if len(slow):
                has_reserve[slow] = False
                bounds.probes.add(bounds.probes.reserve, hull, whole, bounds.probe_rows, slow)
        for part in _by_patient(parent, patient, program.widest):
            yield _Frontier(boxes, results, patient, part)

    waiting = list(pruned(boxes, results, np.arange(count)))
    while waiting:
        boxes, results, patient, parent = waiting.pop()
        memory = program.allocate(len(parent))
        steps.split(boxes, results, parent, bounds.slots, bounds.limits, memory)
        waiting += pruned(memory[: len(boxes)], program.work(memory), patient[parent])
    return hull


def _reach_from_rows(
    bounds: BoundsProgram, boxes: np.ndarray, results: np.ndarray, hull: np.ndarray
) -> None:
    """Spares the search for each box whose bounds are reached with other rows' values.

    The search could not have narrowed those. The hull of any other box is left as it was, so that
    no result depends on the rest of the table.
    """
    assert bounds.probes
    whole, trial = results[bounds.measure_rows], hull.copy()
    (waiting,) = ((results[CELLS] > 1) & (hull > whole).any(axis=0)).nonzero()
    values = bounds.probes.from_rows(boxes, bounds.probe_rows, _ROW_PROBES * _ROW_ROUNDS)
    for own in np.hsplit(values, _ROW_ROUNDS):
        if len(waiting) < _TABLE:
            break
        bounds.probes.add(own.copy(), trial, boxes, bounds.probe_rows, waiting)
        before, waiting = len(waiting), DISPATCHER.search_steps.settle(trial, whole, waiting, hull)
        if len(waiting) > _STILL_WAITING * before:
            break


def _by_patient(parent: np.ndarray, patient: np.ndarray, most: int) -> list[np.ndarray]:
    """In batches of about `most`, each of which is followed to its end before the next."""
    if len(parent) <= most:
        return [parent] if len(parent) else []
    owners = patient[parent]
    starts = np.unique(np.searchsorted(owners, owners[::most]))
    return np.split(parent, starts[1:])
