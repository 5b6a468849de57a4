"""Averages the outputs over likely completions of each patient."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from rulesys.engine.batch import BatchResult, judgement
from rulesys.engine.estimates.copula import Copula
from rulesys.engine.inputs.batch import Patients
from rulesys.engine.inputs.values import State
from rulesys.engine.ir.graph import Node
from rulesys.engine.ir.program import Program
from rulesys.engine.lower.rulebase import Key, Lowering
from rulesys.engine.methods.classes import TIE, possible
from rulesys.engine.outcomes import Status
from rulesys.engine.programs import Programs
from rulesys.model import Variable


class Estimates(NamedTuple):
    """Each has a column for each patient, with NaN for one who has no estimate."""

    value: np.ndarray
    """A number or a class's code."""
    degrees: np.ndarray
    """One row for each class, and none for a number."""


def copula_of(programs: Programs) -> Copula:
    return programs.once("copula", partial(Copula, programs.rulebase))


class Estimator:
    """For each target, its program gives whether a completion counts, and then the number, or each
    class's degree and whether it wins."""

    def __init__(self, programs: Programs, targets: tuple[str, ...], judged: bool) -> None:
        self._programs, rulebase = programs, programs.rulebase
        unread = set(targets).difference(*(rulebase.reads[name] for name in rulebase.order))
        lowering = Lowering(
            rulebase,
            targets,
            with_bounds=False,
            judged=judged,
            in_logarithms=True,
            values_only=unread,
        )
        graph = lowering.graph
        outputs: list[Node] = []
        broken: dict[str, Node] = {}
        for name, result in lowering.results.items():
            variable = rulebase.variables[name]
            silent = result.may_not_fire if variable.default is None else graph.zero
            inherited = (broken[read] for read in rulebase.reads[name] if read in broken)
            broken[name] = graph.any([result.must_fail, result.may_withhold, silent, *inherited])
        self._rows: dict[str, slice] = {}
        for name in targets:
            variable, result = rulebase.variables[name], lowering.results[name]
            if variable.values:
                parts = [*(degree.middle for degree in result.degrees), *possible(variable, result)]
            else:
                default = variable.code(variable.default or 0.0)
                parts = [graph.select(result.may_fire, result.value.middle, default)]
            counts = 1.0 - broken[name]
            self._rows[name] = slice(len(outputs), len(outputs) + 1 + len(parts))
            outputs += [counts, *(graph.select(counts, part, 0.0) for part in parts)]
        self._height = len(outputs)
        self.program = Program(outputs, [graph.input(("low", v.name)) for v in rulebase.inputs])

    @staticmethod
    def of(programs: Programs, targets: tuple[str, ...], judged: bool) -> "Estimator":
        return programs.once(
            ("estimator", targets, judged), partial(Estimator, programs, targets, judged)
        )

    def estimate(self, patients: Patients) -> Mapping[str, Estimates]:
        programs, copula = self._programs, copula_of(self._programs)
        inputs = len(programs.rulebase.inputs)
        flags = [self._flag(patients, key) for key in self.program.inputs[inputs:]]
        sums = np.empty((self._height, patients.count))
        for rows, memory in copula.complete(patients, self.program.height - inputs):
            for slot, flag in enumerate(flags, inputs):
                memory[slot] = flag[rows, None]
            results = self.program.work(memory.reshape(len(memory), -1))
            sums[:, rows] = np.einsum("mrd->mr", results.reshape(-1, *memory.shape[1:]))
        found = {}
        for name, own in self._rows.items():
            counted, parts = sums[own][0], sums[own][1:]
            for read in set(copula.lacking).intersection(programs.inputs_of(name)):
                counted = counted * (patients.columns[read].states == State.KNOWN)
            means = parts / np.where(counted > 0, counted, np.nan)
            found[name] = _estimates(programs.rulebase.variables[name], means)
        return found

    def _flag(self, patients: Patients, key: Key) -> np.ndarray:
        what, name = key
        if what != "unknown":
            return judgement(patients, key)
        states = [patients.columns[read].states for read in self._programs.inputs_of(name)]
        return np.max([np.zeros(patients.count), *states], axis=0) >= State.UNKNOWN


def _estimates(variable: Variable, means: np.ndarray) -> Estimates:
    """The class follows from the mean degrees, among the classes that some completion gives."""
    if not variable.values:
        return Estimates(means[0], means[:0])
    degrees, wins = np.split(means, 2)
    value = np.where(wins > 0, degrees, -1).argmax(axis=0).astype(float)
    for name, cutoff in reversed(variable.cutoffs):
        code = int(variable.code(name))
        value[(degrees[code] >= cutoff * (1 - TIE)) & (wins[code] > 0)] = code
    value[np.isnan(degrees[0])] = np.nan
    return Estimates(value, degrees)


def add_estimates(batch: BatchResult, assume: bool) -> None:
    """For the rows in which an unknown input matters. `assume` makes each estimate the value."""
    wanted = {}
    for name, own in batch.outcomes.items():
        if own.influences is not None:
            chosen = own.influences.any(axis=0) & (own.status != Status.INVALID)
            if not len(own.degrees):
                chosen &= own.status == Status.UNDETERMINED
            wanted[name] = chosen if own.typical is None else chosen & ~own.typical
    rows = np.flatnonzero(np.logical_or.reduce(list(wanted.values())))
    if not len(rows):
        return
    patients = batch.patients[rows]
    found = Estimator.of(batch.programs, batch.targets, patients.judged).estimate(patients)
    for name, chosen in wanted.items():
        own, (value, degrees) = batch.outcomes[name], found[name]
        usable = chosen[rows] & ~np.isnan(value)
        at, value = rows[usable], value[usable]
        # Rounding aside, these lie within the bounds already.
        low, high = own.bounds[0::2, at], own.bounds[1::2, at]
        if len(degrees):
            own.degrees[:, at] = np.clip(degrees[:, usable], low, high)
        else:
            value = np.clip(value, low[0], high[0])
        own.estimate[at] = np.where(np.isnan(own.value[at]), value, own.value[at])
        if assume:
            at = at[own.status[at] == Status.UNDETERMINED]
            own.value[at], own.status[at] = own.estimate[at], Status.ASSUMED
