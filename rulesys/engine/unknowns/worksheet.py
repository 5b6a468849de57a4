"""Settles the rows that the point program cannot, output by output in working order."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rulesys.engine.inputs.batch import Patients, Rows
from rulesys.engine.inputs.values import State
from rulesys.engine.lower.rulebase import Key
from rulesys.engine.outcomes import Status
from rulesys.engine.programs import Programs
from rulesys.engine.runtime.dispatch import DISPATCHER
from rulesys.engine.unknowns.bounds_program import BoundsProgram
from rulesys.engine.unknowns.branch_and_bound import search
from rulesys.engine.unknowns.status import PASSED_ON

_OF_INPUTS = ("low", "high", "state", "unknown", "belief", "doubt")
_CONSTANTS = np.array([[-np.inf], [np.inf], [0.0]])
_STATES = np.array([State.INTERVAL, State.INVALID], float)[:, None, None]


class _Plan(NamedTuple):
    """Where one output's search finds its inputs, and puts its influences."""

    program: BoundsProgram
    inputs: np.ndarray
    """Rows of the sheet."""
    direct: np.ndarray
    """Two rows: each input's position among the program's sources, and among the influences."""
    indirect: list[tuple[int, str, np.ndarray]]
    """For each output taken as given: its position among the sources, its name, and the positions
    of its own inputs among the influences."""


class Worksheet:
    """The layout of a sheet: a matrix of all that is known of some patients, one to a column.

    The inputs come first. Then each target has a block, in the order in which its status program
    writes: its result, what it passes on to its readers, and the influence of each of its inputs.
    """

    def __init__(self, programs: Programs, targets: tuple[str, ...]) -> None:
        self._programs, self._targets = programs, targets
        self._inputs = inputs = [variable.name for variable in programs.rulebase.inputs]
        keys = [(what, name) for what in _OF_INPUTS for name in inputs]
        keys += [("invalid", name) for name in targets]
        self._row = {key: row for row, key in enumerate(keys)}
        self._invalid = slice(len(keys) - len(targets), len(keys))
        self._reads = np.zeros((len(targets), len(inputs)), np.float32)
        self._blocks: dict[str, slice] = {}
        self._influences: dict[str, slice] = {}
        self.influences: dict[str, slice] = {}
        """Each target's part of `influence_rows`."""
        results: list[int] = []
        influences: list[int] = []
        start, ends = len(keys), []
        for at, name in enumerate(targets):
            classes, reads = len(programs.rulebase.variables[name].values), programs.inputs_of(name)
            passed_on = start + 2 + (4 * classes or 2)
            first = passed_on + len(PASSED_ON)
            self._row |= {(what, name): row for row, what in enumerate(PASSED_ON, passed_on)}
            self._reads[at, [self._row["low", read] for read in reads]] = 1
            self._blocks[name] = slice(start, stop := first + len(reads))
            self._influences[name] = slice(first, stop)
            self.influences[name] = slice(len(influences), len(influences) + len(reads))
            ends.append([start + row for row in ((1, 1, 1, 1) if classes else (1, 1, 2, 3))])
            results += range(start, passed_on)
            influences += range(first, stop)
            start = stop
        self.height = start + len(_CONSTANTS)
        self.result_rows = np.array(results, np.intp)
        """In the order of the point program's."""
        self.influence_rows = np.array(influences, np.intp)
        self.passed_on_rows = self.rows([(what, name) for what in PASSED_ON for name in targets])
        self._statuses = np.array([block.start for block in self._blocks.values()], np.intp)
        self._passed_on = self.passed_on_rows.reshape(len(PASSED_ON), len(targets))
        self._ends = np.array(ends, np.intp).reshape(-1, 4).T
        self._plans: dict[tuple[str, bool], _Plan] = {}

    def rows(self, keys: Sequence[Key]) -> np.ndarray:
        """Of any other key nothing is known, so it gets one of the constants at the foot."""
        nothing = (-3 if w.endswith("low") else -2 if w.endswith("high") else -1 for w, _ in keys)
        return np.array(list(map(self._row.get, keys, nothing)), np.intp)

    def fill(
        self,
        patients: Patients,
        columns: Rows,
        results: np.ndarray,
        unknown: Mapping[str, np.ndarray],
    ) -> np.ndarray:
        """A sheet for some of the patients, given the point program's `results` for them."""
        sheet = np.zeros((self.height, results.shape[1]))
        shape = len(_OF_INPUTS), len(self._inputs), results.shape[1]
        low, high, state, is_unknown, belief, doubt = sheet[: self._invalid.start].reshape(shape)
        belief[:] = 1.0
        for at, name in enumerate(self._inputs):
            column = patients.columns[name]
            low[at], high[at] = column.low[columns], column.high[columns]
            if column.state is not None:
                state[at] = column.state[columns]
            if column.judgement is not None:
                belief[at], doubt[at] = column.judgement[:, columns]
        is_unknown[:] = state >= float(State.UNKNOWN)
        sheet[self.result_rows], sheet[-len(_CONSTANTS) :] = results, _CONSTANTS
        ends = sheet.take(self._ends, axis=0)
        sheet[self._passed_on[0:4:2]] = np.fmax(ends[0::2], -np.inf)
        sheet[self._passed_on[1:4:2]] = np.fmin(ends[1::2], np.inf)
        sheet[self._passed_on[4]] = sheet.take(self._statuses, axis=0) > float(Status.DEFAULT)
        for name, flags in unknown.items():
            sheet[self._row["unknown", name]] = flags[columns]
        return sheet

    def settle(
        self, sheet: np.ndarray, judged: bool, fixed: Mapping[str, np.ndarray]
    ) -> Iterator[tuple[str, str, np.ndarray, np.ndarray]]:
        """Works in place, and yields each reason that applies: its output, its text, the columns
        that were searched, and their numbers. The variables in `fixed` keep their `is unknown`."""
        states = sheet[2 * len(self._inputs) : 3 * len(self._inputs)]
        at_least = (states >= _STATES).astype(np.float32)
        # Not `@`, which wakes BLAS's threads. They then spin on the cores that are scoring.
        vague, sheet[self._invalid] = np.einsum("ti,sip->stp", self._reads, at_least) > 0
        is_open = vague | (sheet.take(self._statuses, axis=0) == float(Status.UNDETERMINED))
        tested = self._programs.point(self._targets, judged).tested
        for name, chosen in zip(self._targets, is_open, strict=True):
            columns, flags = chosen.nonzero()[0], sheet[self._row["unknown", name]]
            if len(columns):
                plan = self._plans.get((name, judged)) or self._plan(name, judged)
                kept = flags.copy() if name in fixed else None
                found = search(plan.program, sheet, plan.inputs, columns)
                reasons = plan.program.status.reasons
                block = found[: len(found) - len(reasons)]
                if plan.indirect:
                    block = self._with_influence_passed_back(name, plan, block, sheet, columns)
                DISPATCHER.search_steps.scatter(block, columns, sheet[self._blocks[name]])
                if kept is not None:
                    flags[:] = kept
                for at, text in enumerate(reasons, -len(reasons)):
                    if not np.isnan(np.fmax.reduce(found[at])):
                        yield name, text, columns, found[at]
            if name in tested:
                # The point program ran before it was known which derived values have none.
                is_open |= flags > 0

    def _with_influence_passed_back(
        self, name: str, plan: _Plan, found: np.ndarray, sheet: np.ndarray, columns: np.ndarray
    ) -> np.ndarray:
        """That of an output taken as given passes to the inputs that have influence on it."""
        own = self._influences[name]
        head, of_sources = np.split(found, [own.start - self._blocks[name].start])
        of_inputs = np.zeros((own.stop - own.start, found.shape[1]))
        of_inputs[plan.direct[1]] = of_sources[plan.direct[0]]
        for source, read, positions in plan.indirect:
            matters = sheet[self._influences[read]].take(columns, axis=1) > 0
            of_inputs[positions] += of_sources[source] * matters
        return np.vstack([head, of_inputs])

    def _plan(self, name: str, judged: bool) -> _Plan:
        program, inputs_of = self._programs.bounds(name, judged), self._programs.inputs_of
        position = {read: at for at, read in enumerate(inputs_of(name))}
        sources = list(enumerate(program.status.sources))
        direct = [(at, position[read]) for at, read in sources if read in position]
        indirect = [
            (at, read, np.array([position[own] for own in inputs_of(read)], np.intp))
            for at, read in sources
            if read not in position
        ]
        rows = self.rows(program.program.inputs)
        plan = _Plan(program, rows, np.array(direct, np.intp).reshape(-1, 2).T, indirect)
        return self._plans.setdefault((name, judged), plan)
