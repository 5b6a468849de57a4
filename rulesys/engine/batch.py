"""Gives each patient each output's value, bounds and status, without assuming anything."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from rulesys.engine.inputs.batch import Patients, Rows
from rulesys.engine.inputs.values import State
from rulesys.engine.ir.graph import Node
from rulesys.engine.ir.intervals import Interval
from rulesys.engine.ir.program import Program
from rulesys.engine.lower.rulebase import Key, Lowering
from rulesys.engine.outcomes import Outcomes, ResultRows, Status, split_result
from rulesys.engine.programs import Programs
from rulesys.engine.runtime.dispatch import DISPATCHER
from rulesys.engine.taps import Bounds, Label, Quantity, probed, rule_intervals
from rulesys.engine.unknowns.worksheet import Worksheet
from rulesys.model import Condition, Expression

_SEARCHED_AT_ONCE = 8192
"""Enough patients for the compiled steps to outweigh the Python between them."""
_MOST_CELLS = 1 << 22
"""Of one sheet."""


class _Searched(NamedTuple):
    """What is kept of a sheet, besides its results."""

    rows: Rows
    passed_on: np.ndarray
    influences: np.ndarray


class BatchResult:
    """Every row goes through the point program, and those that it cannot settle are searched.

    `unknown` holds `is unknown` as it stood before typical values were put in, if they were.
    """

    def __init__(
        self,
        programs: Programs,
        patients: Patients,
        targets: tuple[str, ...],
        unknown: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        self.programs, self.patients, self.targets = programs, patients, targets
        self._unknown = unknown or {}
        self._point = point = programs.point(targets, patients.judged)
        self.tested = point.tested
        """The variables that some rule asks `is unknown` of."""
        columns = [self._column(key) for key in point.program.inputs]
        self._results = point.program.run(columns, patients.count)
        self._searched: list[_Searched] = []
        self._reasons: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
        for rows, judged in self._open_rows():
            self._search(rows, judged)

    @cached_property
    def outcomes(self) -> dict[str, Outcomes]:
        """Those of the targets: what was asked for, and the outputs that it reads."""
        found, statuses = {}, self._results[self._point.status_rows].astype(np.int8)
        for name, status in zip(self.targets, statuses, strict=True):
            _, value, bounds, degrees, possible = self._parse(name, self._results)
            found[name] = Outcomes(value, status, bounds, degrees, possible > 0)
        if self._searched:
            worksheet, count = self._worksheet, self.patients.count
            influences = np.zeros((len(worksheet.influence_rows), count), np.float32)
            failed = np.zeros((len(self.targets), count), bool)
            for part in self._searched:
                influences[:, part.rows] = part.influences
                failed[:, part.rows] = part.passed_on[-len(self.targets) :]
            for (name, own), fails in zip(found.items(), failed, strict=True):
                own.inputs, own.reasons = self.programs.inputs_of(name), self._reasons[name]
                own.influences = influences[worksheet.influences[name]]
                own.failed = fails & (own.status == Status.INVALID)
        return found

    def first_result(self, name: str) -> ResultRows[float]:
        """The first patient's outcome, as plain numbers."""
        result: ResultRows[float] = ResultRows(*self._parse(name, self._first_column))
        if "outcomes" in vars(self):  # which an assumption may have changed
            return result._replace(status=self.outcomes[name].status.item(0))
        return result

    @cached_property
    def _first_column(self) -> list[float]:
        return self._results[:, 0].tolist()

    def _parse(self, name: str, results: Any) -> Any:
        classes = len(self.programs.rulebase.variables[name].values)
        return split_result(results[self._point.rows[name]], classes)

    @cached_property
    def _worksheet(self) -> Worksheet:
        build = partial(Worksheet, self.programs, self.targets)
        return self.programs.once(("worksheet", self.targets), build)

    def _column(self, key: Key) -> np.ndarray:
        what, name = key
        if what == "low":
            return self.patients.columns[name].low
        if what != "unknown":
            return judgement(self.patients, key)
        if name in self._unknown or name in self.patients.columns:
            return self.is_unknown(name)
        return np.zeros(self.patients.count)

    def _open_rows(self) -> Iterator[tuple[np.ndarray, bool]]:
        """Those to be searched, in groups that either all have a judgement or have none."""
        columns, statuses = self.patients.columns.values(), self._results[self._point.status_rows]
        is_open = (statuses == int(Status.UNDETERMINED)).any(axis=0)
        for name in self.tested:
            if name in self.targets:
                is_open |= statuses[self.targets.index(name)] > int(Status.DEFAULT)
        for column in columns:
            if column.state is not None:
                np.logical_or(is_open, column.state, out=is_open)
        groups = [(is_open, False)]
        if beliefs := [c.judgement[0] for c in columns if c.judgement is not None]:
            judged = np.min(beliefs, axis=0) < 1
            groups = [(is_open & ~judged, False), (is_open & judged, True)]
        elif 2 * np.count_nonzero(is_open) > len(is_open):
            is_open[:] = True  # settled rows are passed over anyway, and need no copying out
        for chosen, has_judgement in groups:
            (rows,) = chosen.nonzero()
            if not len(rows):
                continue
            step = min(_SEARCHED_AT_ONCE, _MOST_CELLS // self._worksheet.height + 1)
            for start in range(0, len(rows), step):
                yield rows[start : start + step], has_judgement

    def _search(self, rows: np.ndarray, judged: bool) -> None:
        chosen: Rows = slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] < len(rows) else rows
        worksheet, results = self._worksheet, self._results[:, chosen]
        sheet = worksheet.fill(self.patients, chosen, results, self._unknown)
        for name, text, columns, numbers in worksheet.settle(sheet, judged, self._unknown):
            own = self._reasons[name].setdefault(text, np.full(self.patients.count, np.nan))
            own[rows[columns]] = numbers
        DISPATCHER.search_steps.scatter(
            sheet.take(worksheet.result_rows, axis=0), rows, self._results
        )
        influences = sheet.take(worksheet.influence_rows, axis=0).astype(np.float32)
        self._searched.append(_Searched(chosen, sheet[worksheet.passed_on_rows], influences))

    def is_unknown(self, name: str) -> np.ndarray:
        if name in self._unknown:
            return self._unknown[name]
        if name in self.patients.columns:
            return self.patients.columns[name].states >= State.UNKNOWN
        return self.outcomes[name].status > Status.DEFAULT

    def firings(self, output: str, what: Quantity) -> dict[int, Bounds[np.ndarray]]:
        """For each of an output's rules, by position: how far `what` can range in each row."""
        return self._tap((output, what), lambda own: rule_intervals(own, output, what))

    def probe(self, name: str, nodes: Sequence[Expression | Condition]) -> list[Bounds[np.ndarray]]:
        """The value of each expression, or the degree of each condition, that `name` reads."""
        found = self._tap((name, tuple(nodes)), lambda own: probed(own, name, nodes))
        return list(found.values())

    def bounds(self, name: str) -> Bounds[np.ndarray]:
        """What a variable's readers see of it. A category is given by its codes."""
        if column := self.patients.columns.get(name):
            return Bounds(column.low, column.high)

        def intervals(lowering: Lowering) -> dict[str, Interval]:
            lowering.record(name)
            return {name: lowering.bounds[name].interval}

        return self._tap(name, intervals)[name]

    def values(self, name: str) -> np.ndarray:
        """Any variable's number or category code; NaN where it has no one value."""
        if name in self.outcomes:
            return self.outcomes[name].value
        low, high = self.bounds(name)
        return np.where(low == high, low, np.nan)

    def _tap(
        self, key: Hashable, intervals: Callable[[Lowering], Mapping[Label, Interval]]
    ) -> dict[Label, Bounds[np.ndarray]]:
        programs, judged = self.programs, self.patients.judged

        def build() -> tuple[list[Label], Program]:
            found = intervals(programs.working(judged))
            return list(found), Program([end for interval in found.values() for end in interval])

        labels, program = programs.once(("tap", key, judged), build)
        known = self.known(program.inputs, slice(None))
        ends = program.run(known, known.shape[1])
        return dict(zip(labels, map(Bounds, ends[0::2], ends[1::2]), strict=True))

    def known(self, keys: Sequence[Key], rows: slice) -> np.ndarray:
        """The inputs for a program that reads what has been proved of these patients."""
        return self._whole_sheet[self._worksheet.rows(keys), rows]

    @cached_property
    def first_as_read(self) -> dict[Node, float]:
        """For the first patient, what readers see of each derived variable in `programs.working`.

        Traces start from these, so that none works out a long chain of outputs again.
        """
        programs, judged = self.programs, self.patients.judged

        def build() -> tuple[list[Node], Program]:
            rulebase, lowering = programs.rulebase, programs.working(judged)
            read = {name for names in rulebase.reads.values() for name in names}
            derived = [n for n, v in rulebase.variables.items() if n in read and v.role != "input"]
            lowering.record(*derived)
            nodes = [node for name in derived for node in lowering.bounds[name].nodes]
            return nodes, Program(nodes)

        nodes, program = programs.once(("as read", judged), build)
        numbers = program.run(self.known(program.inputs, slice(0, 1)), 1)
        return dict(zip(nodes, numbers[:, 0].tolist(), strict=True))

    @cached_property
    def _whole_sheet(self) -> np.ndarray:
        own = self._worksheet
        sheet = own.fill(self.patients, slice(None), self._results, self._unknown)
        for rows, passed_on, _ in self._searched:
            for row, values in zip(own.passed_on_rows, passed_on, strict=True):
                sheet[row, rows] = values
        return sheet


def judgement(patients: Patients, key: Key) -> np.ndarray:
    """The belief or the doubt in an input's value, which are 1 and 0 unless a clinician says."""
    pairs, doubt = patients.columns[key[1]].judgement, key[0] == "doubt"
    return np.full(patients.count, float(not doubt)) if pairs is None else pairs[int(doubt)]
