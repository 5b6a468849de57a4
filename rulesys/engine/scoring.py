"""Scores any number of patients, a batch at a time, on every core."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np

from rulesys.engine.batch import BatchResult
from rulesys.engine.estimates.estimator import Estimates, Estimator
from rulesys.engine.inputs.batch import Patients
from rulesys.engine.notes import NoteColumn, combined, note_columns
from rulesys.engine.outcomes import Outcomes
from rulesys.engine.programs import Programs
from rulesys.engine.runtime.dispatch import DISPATCHER
from rulesys.model import Rulebase, Variable

T = TypeVar("T")

_LARGEST_BATCH = 1 << 16
_SMALLEST_BATCH = 1 << 11
_MOST_THREADS = 8
_CELLS_IN_FLIGHT = 1 << 22
"""Rows × (inputs + results) over all threads, which bounds the memory that scoring needs."""


class OutputScores(NamedTuple):
    """Each has a column for each patient. See `Outcomes`."""

    status: np.ndarray
    value: np.ndarray
    details: np.ndarray
    """The bounds of a number, or the degrees of the classes."""
    possible: np.ndarray | None
    bounds: np.ndarray
    """Those of the classes' degrees. It has rows only if they are probabilities or estimates."""
    estimate: np.ndarray | None
    """None if the file has no population."""

    def write(self, rows: slice, outcomes: Outcomes) -> None:
        self.status[rows], self.value[rows] = outcomes.status, outcomes.value
        if len(self.bounds):
            self.bounds[:, rows] = outcomes.bounds
        if self.possible is None:
            self.details[:, rows] = outcomes.bounds
        else:
            self.details[:, rows], self.possible[:, rows] = outcomes.degrees, outcomes.possible
        if self.estimate is not None:
            self.estimate[rows] = outcomes.estimate


def has_probabilities(rulebase: Rulebase, variable: Variable) -> bool:
    return variable.role == "output" and rulebase.method(variable).gives_probabilities


def _empty_scores(rulebase: Rulebase, names: Sequence[str], count: int) -> dict[str, OutputScores]:
    """The numbers share one block, which the system can then supply in a few large pages."""
    variables, estimated = [rulebase.variables[n] for n in names], rulebase.population is not None
    heights = []
    for variable in variables:
        classes, bounded = len(variable.values), estimated or has_probabilities(rulebase, variable)
        heights += [1, classes or 2, 2 * classes * bounded, int(estimated)]
    ends = np.cumsum(heights, dtype=np.intp)
    parts, found = iter(np.split(np.empty((ends.max(initial=0), count)), ends)), {}
    for variable in variables:
        (value,), details, bounds, estimate = islice(parts, 4)
        possible = np.empty(details.shape, bool) if variable.values else None
        found[variable.name] = OutputScores(
            np.empty(count, np.int8), value, details, possible, bounds, next(iter(estimate), None)
        )
    return found


@dataclass
class Scores:
    outputs: dict[str, OutputScores]
    note: np.ndarray
    """For each row, a position in `notes`."""
    notes: list[str] = field(default_factory=list)
    invalid: Counter[str] = field(default_factory=Counter)
    """How many invalid values each input had."""


def score(
    programs: Programs,
    names: tuple[str, ...],
    count: int,
    read: Callable[[slice], Patients],
    evaluate: Callable[[Patients], BatchResult],
) -> Scores:
    rulebase, targets = programs.rulebase, programs.targets(names)
    outputs = _empty_scores(rulebase, names, count)
    scores = Scores(outputs, np.zeros(count, np.int32))

    def work(rows: slice) -> tuple[NoteColumn, Counter[str]]:
        batch = evaluate(read(rows))
        for name, own in outputs.items():
            own.write(rows, batch.outcomes[name])
        columns = batch.patients.columns.items()
        invalid = {n: int(np.count_nonzero(c.problem)) for n, c in columns if c.problem is not None}
        return combined(list(note_columns(batch, names, None)), "; "), Counter(invalid)

    DISPATCHER.announce(programs.point(targets, False).program.instructions, count)
    width = len(rulebase.inputs) + sum(
        4 + 4 * len(rulebase.variables[name].values) + len(programs.inputs_of(name)) // 8
        for name in targets
    )
    positions = {"": 0}
    for rows, (notes, invalid) in _in_batches(work, count, width):
        if len(notes.texts) > 1:
            codes = [positions.setdefault(text, len(positions)) for text in notes.texts]
            scores.note[rows] = np.array(codes)[notes.codes]
        scores.invalid += invalid
    scores.notes = list(positions)
    return scores


def estimate(
    programs: Programs, name: str, count: int, read: Callable[[slice], Patients]
) -> Estimates:
    rulebase = programs.rulebase
    found = Estimates(np.empty(count), np.empty((len(rulebase.variables[name].values), count)))

    def work(rows: slice) -> Estimates:
        patients = read(rows)
        return Estimator.of(programs, (name,), patients.judged).estimate(patients)[name]

    DISPATCHER.announce(Estimator.of(programs, (name,), False).program.instructions, count)
    for rows, part in _in_batches(work, count, 8 * len(rulebase.inputs)):
        found.value[rows], found.degrees[:, rows] = part
    return found


def _in_batches(work: Callable[[slice], T], count: int, width: int) -> Iterator[tuple[slice, T]]:
    """In order. `width` is how many numbers the work holds for each row."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    threads = min(cores or 1, _MOST_THREADS)
    largest = min(_LARGEST_BATCH, _CELLS_IN_FLIGHT // (threads * (width + 1)))
    rounds = max(1, -(-count // (threads * max(largest, 1))))
    size = max(-(-count // (threads * rounds)), min(_SMALLEST_BATCH, max(largest, 256)))
    batches = [slice(start, min(start + size, count)) for start in range(0, count, size)]
    pool = ThreadPoolExecutor(threads)
    try:
        results = pool.map(work, batches) if len(batches) > 1 else map(work, batches)
        yield from zip(batches, results, strict=True)
    finally:
        pool.shutdown(cancel_futures=True)
