"""A DataFrame whose columns are bound to a rulebase's inputs."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from rulesys.engine import Engine
from rulesys.engine.inputs.batch import Column, Patients
from rulesys.engine.inputs.names import Binder, split_header
from rulesys.engine.inputs.values import NOT_WHOLE, Reader, State
from rulesys.formats.bind.binding import FEWEST_OUTSIDE, Binding, survey
from rulesys.formats.bind.cells import NO_UNIT_IN_ROW, Cells, factorized, typed_cell
from rulesys.formats.bind.headers import (
    ColumnMatch,
    column_position,
    match_columns,
)
from rulesys.formats.tables.source import TITLE_UNITS, labels_of
from rulesys.model import Rulebase, RulesysError
from rulesys.model.names import counted
from rulesys.model.units import is_unit, same_unit

ProblemKind = Literal["unit", "text", "category", "extreme"]


class ColumnProblem(NamedTuple):
    """Why some of a column's cells are invalid."""

    input: str
    header: str
    kind: ProblemKind
    """Another unit, text among numbers, an undeclared category, or a number beyond the limits."""
    count: int  # type: ignore[assignment]
    message: str


def bind(
    engine: Engine,
    frame: pd.DataFrame,
    *,
    partial: bool = False,
    units: Mapping[str, str] | None = None,
    columns: Mapping[str, Hashable] | None = None,
) -> "BoundTable":
    """An input with no column is an error, unless `partial` takes it as unknown.

    `units` and `columns` give an input's unit and header, where the table does not.
    """
    if not isinstance(frame, pd.DataFrame):
        raise RulesysError(f"a table is a pandas or Dask DataFrame, not a {type(frame).__name__}")
    match = match_columns(
        engine.rulebase,
        frame.columns,
        partial,
        units,
        columns,
        labels_of(frame),
        engine.binder,
        frame.attrs.get(TITLE_UNITS, ()),
    )
    return BoundTable(engine, frame, match)


class BoundTable:
    """A value that cannot be used, or is in a doubted column, is read as invalid."""

    def __init__(self, engine: Engine, frame: pd.DataFrame, match: ColumnMatch) -> None:
        arrays = {at: frame.iloc[:, at] for at in match.positions}
        self.engine, self.count, self.index = engine, len(frame), frame.index
        self._binding = Binding.of(engine, match, [survey(engine, match, arrays.__getitem__)])
        self._cells = self._binding.cells(arrays.__getitem__)
        self.headers = {name: frame.columns[s.position] for name, s in match.sources.items()}
        """By input, for those that have a column."""
        read = set(self._binding.match.positions)
        self.unused = [header for at, header in enumerate(frame.columns) if at not in read]

    def read(self, rows: slice) -> Patients:
        if "patients" in vars(self):
            return self.patients[rows]
        return self._binding.reader(self.engine, self._cells, self.count)(rows)

    @cached_property
    def patients(self) -> Patients:
        return self.read(slice(None))

    def cells(self, row: int) -> dict[str, object]:
        """A patient, by position, as `evaluate` takes one."""
        readers, sources = self.engine.readers, self._binding.match.sources
        return {
            name: typed_cell(readers[name], cells, row, sources[name].unit)
            for name, cells in self._cells.items()
        }

    @cached_property
    def invalid(self) -> dict[str, int]:
        """How many values cannot be used, for each input that has any."""
        counts: Counter[str] = Counter()
        for problem in self.problems:
            counts[problem.input] += problem.count
        return dict(counts)

    @cached_property
    def problems(self) -> list[ColumnProblem]:
        return [
            problem
            for name, cells in self._cells.items()
            for problem in self._problems(name, cells, self.patients.columns[name])
        ]

    def require_units(self) -> Self:
        """Raises if a column is in another unit, or in one that cannot be told."""
        self._refuse("unit")
        return self

    def require_usable(self) -> list[str]:
        """Raises on another unit and on text among numbers. Gives warnings of the rest.

        It is for an estimator, which must answer. So from now on, a column that lies just outside
        `seen` is read as it stands: as unknown, the sickest patients would get an average risk.
        """
        self._refuse("unit", "text")
        readers, binding = self.engine.readers, self._binding
        shifted = [binding.warning(readers[name]) for name in binding.shifts]
        if shifted:
            self._binding = replace(binding, shifts={})
            for cached in ("patients", "problems", "invalid"):
                vars(self).pop(cached, None)
            self._refuse("unit", "text")
        return [*shifted, *(f"{problem.message}; taken as unknown" for problem in self.problems)]

    def _refuse(self, *kinds: ProblemKind) -> None:
        if messages := [problem.message for problem in self.problems if problem.kind in kinds]:
            raise RulesysError("\n".join(messages))

    def _problems(self, name: str, cells: Cells, column: Column) -> Iterator[ColumnProblem]:
        if column.problem is None or not column.problem.any():
            return
        reader, header = self.engine.readers[name], str(self.headers[name])
        if message := self._binding.warning(reader):
            shift = self._binding.shifts.get(name)
            kind: ProblemKind = "unit"
            if shift and (shift.states_unit or not shift.is_far):
                kind = "extreme"
            yield ColumnProblem(name, header, kind, int(np.count_nonzero(column.problem)), message)
            return
        kinds = np.array([_kind(reader, text) if text else "" for text in column.problems])
        for kind in dict.fromkeys(kinds[np.unique(column.problem)].tolist()):
            if kind:
                rows = np.flatnonzero((kinds == kind)[column.problem])
                cell = typed_cell(reader, cells, rows[0], self._binding.match.sources[name].unit)
                message = (
                    f"the column `{header}`, row {rows[0] + 1:,}: `{str(cell)[:60]}` "
                    f"{column.problems[column.problem[rows[0]]]}"
                )
                if len(rows) > 1:
                    message += f" (and {counted(len(rows) - 1, 'more cell')})"
                if kind == "text" and ";" not in message:
                    message += "; correct it or leave it blank"
                elif kind == "unit" and reader.variable.units and "blank" not in message:
                    message += "; convert it, or add that unit with its factor to the input"
                elif kind == "extreme" and _is_whole_column(column, rows):
                    kind = "unit"
                    message += (
                        "; if the column is in another unit, convert it or correct its header"
                    )
                elif kind == "category" and _is_recoded(reader, cells, column):
                    kind = "text"
                    message += "; no cell of the column is, so recode it, or add its spellings"
                yield ColumnProblem(name, header, kind, len(rows), message)


def _is_whole_column(column: Column, rows: np.ndarray) -> bool:
    """Whether these values beyond the limits are most of the column, and so no lone slips."""
    filled = int(np.count_nonzero(column.states != State.UNKNOWN))
    return len(rows) >= max(FEWEST_OUTSIDE, filled // 2 + 1)


def _is_recoded(reader: Reader, cells: Cells, column: Column) -> bool:
    """Whether other words stand for all the categories. A fold of new sites has fewer."""
    if (column.states == State.KNOWN).any():
        return False
    words = factorized(cells.values[column.states == State.INVALID])[1]
    return len(words) == len(reader.variable.values) and len(column.low) >= 5 * len(words)


def _kind(reader: Reader, problem: str) -> ProblemKind:
    if reader.variable.values:
        return "category"
    if problem in (*reader.limit_problems, NOT_WHOLE):
        return "extreme"
    return "unit" if problem in (reader.unit_problem, NO_UNIT_IN_ROW) else "text"


def relabel(
    frame: pd.DataFrame,
    rulebase: Rulebase | None,
    *,
    units: Mapping[str, str] | None = None,
    columns: Mapping[str, Hashable] | None = None,
) -> pd.DataFrame:
    """The same cells, under headers that say what `units` and `columns` do.

    A key of `units` that is no input of the rulebase is taken for a header.
    """
    rulebase, headers = rulebase or Rulebase(()), [str(header) for header in frame.columns]
    binder, own = Binder(rulebase), {}
    for key, unit in (units or {}).items():
        if binder.find(key):
            own[key] = unit
        else:
            at = column_position(headers, key)
            headers[at] = _with_unit(headers[at], unit)
    if own or columns:
        headers = _named_for_inputs(rulebase, headers, own, columns or {})
    pairs = zip(frame.columns, headers, strict=True)
    return frame.set_axis([old if str(old) == new else new for old, new in pairs], axis=1)


def _with_unit(header: str, unit: str) -> str:
    ending = split_header(header)[1]
    if not is_unit(unit):
        raise RulesysError(f"`{unit}` is not known as a unit; declare it in the terms")
    if is_unit(ending) and not same_unit(ending, unit):
        raise RulesysError(f"the header `{header}` says {ending}, but the unit is given as {unit}")
    return header if is_unit(ending) else f"{header} ({unit})"


def _named_for_inputs(
    rulebase: Rulebase,
    headers: list[str],
    units: Mapping[str, str],
    columns: Mapping[str, Hashable],
) -> list[str]:
    binder, match = Binder(rulebase), match_columns(rulebase, headers, True, units, columns)
    chosen = {binder.require(key) for key in (*units, *columns)}
    # A column that was passed over must not be taken for its input later.
    named = [f"{h} (unused)" if binder.input_of(h) in chosen else h for h in headers]
    for name in chosen:
        position, unit, unit_column, _ = match.sources[name]
        # An input's name may be another's `column`, which would win.
        stems = (name, *rulebase.variables[name].columns)
        stem = next((text for text in stems if binder.find(text) == name), headers[position])
        named[position] = f"{stem} [{unit.name}]" if unit else stem
        if unit_column is not None and unit_column not in match.unnamed_units:
            named[unit_column] = f"{stem} unit"
    return named
