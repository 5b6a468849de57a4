"""What holds for a table as a whole, and reading any part of it accordingly.

A table is surveyed, in as many parts as need be, and the surveys add up. The `Binding` that follows
is small enough to send to a worker, and reads a row the same way however the table is cut up.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from rulesys.engine import Engine
from rulesys.engine.inputs.batch import Column, Patients
from rulesys.engine.inputs.values import Reader, State
from rulesys.formats.bind.cells import (
    Cells,
    array_of,
    holds_measurements,
    mentioned_units,
    numbers_in,
    read_column,
    stated_units,
)
from rulesys.formats.bind.headers import ColumnMatch, Source, option_text
from rulesys.formats.bind.unit_check import Doubt, Tallies, Tally, doubts, rivals
from rulesys.model import RulesysError, Unit
from rulesys.model.names import number_text
from rulesys.model.units import converted, find_unit
from rulesys.model.units.systems import SI, speaks_against

ColumnAt = Callable[[int], pd.Series]
"""Gives a column of some rows of the table, by its position."""

_COUNTED_AT_ONCE = 1 << 16
"""Few enough rows to stay in the processor's cache."""
FEWEST_OUTSIDE = 3


@dataclass
class Survey:
    """Counts by input, but for `with_units`."""

    tallies: Tallies = field(default_factory=dict)
    bare: Counter[str] = field(default_factory=Counter)
    """Numbers whose cells name no unit."""
    named: Counter[tuple[str, str]] = field(default_factory=Counter)
    """Cells that name a unit, by input and unit."""
    headed: set[tuple[str, str]] = field(default_factory=set)
    """Units that stand alone in a cell, as in a row of units among the patients."""
    beside: set[tuple[str, str]] = field(default_factory=set)
    """Units that the next column mentions."""
    numbers: Counter[str] = field(default_factory=Counter)
    """Numbers that were compared with `seen`."""
    outside: Counter[str] = field(default_factory=Counter)
    well_outside: Counter[str] = field(default_factory=Counter)
    """Beyond `seen` by half its width, or by a factor of two."""
    with_units: set[int] = field(default_factory=set)
    """The columns called just `unit` that do hold units."""
    misplaced: set[int] = field(default_factory=set)
    """Those with a unit that does not suit the input before them, but does another."""

    def add(self, other: "Survey") -> None:
        for key, tally in other.tallies.items():
            self.tallies[key] = self.tallies[key] + tally if key in self.tallies else tally
        self.bare += other.bare
        self.named += other.named
        self.headed |= other.headed
        self.beside |= other.beside
        self.numbers += other.numbers
        self.outside += other.outside
        self.well_outside += other.well_outside
        self.with_units |= other.with_units
        self.misplaced |= other.misplaced


class Shift(NamedTuple):
    """A column that lies mostly outside `seen`."""

    outside: int
    numbers: int
    states_unit: bool
    """If not, the values within `seen` may be in another unit too, and none is trusted."""
    is_far: bool
    """Whether most lie well outside, and not just beyond, as a fold of a sorted table does."""


def needs_survey(engine: Engine, match: ColumnMatch) -> bool:
    """False if each row speaks for itself."""
    bare = (name for name, s in match.sources.items() if not s.states_unit)
    return bool(
        match.unnamed_units
        or match.distant_units
        or any(engine.readers[name].seen for name in match.sources)
        or any(engine.rulebase.variables[name].units for name in bare)
    )


def survey(engine: Engine, match: ColumnMatch, column_at: ColumnAt) -> Survey:
    """Of some of the table's rows."""
    found = Survey()
    for at in match.unnamed_units:
        if texts := stated_units(column_at(at)):
            found.with_units.add(at)
            if _suits_another_input(engine, match, at, texts):
                found.misplaced.add(at)
    bare = [engine.rulebase.variables[n] for n, s in match.sources.items() if not s.states_unit]
    for at, owner in match.distant_units:
        texts = stated_units(column_at(at))
        if texts and owner is not None and holds_measurements(column_at(owner)):
            texts = [text for text in texts if text == SI]
        if any(speaks_against(text, variable.units) for text in texts for variable in bare):
            found.misplaced.add(at)
    for name, source in match.sources.items():
        reader = engine.readers[name]
        if source.position + 1 in match.neighbours:
            found.beside |= {(name, t) for t in mentioned_units(column_at(source.position + 1))}
        # Such a column may turn out to hold wards, so the bare numbers are counted meanwhile.
        if source.unit_column in match.unnamed_units:
            source = source._replace(unit_column=None)
        if not (reader.seen or (reader.variable.units and not source.states_unit)):
            continue
        cells = _cells(source, column_at)
        for start in range(0, len(cells.values), _COUNTED_AT_ONCE):
            _count(found, engine, name, source, cells.rows(slice(start, start + _COUNTED_AT_ONCE)))
    return found


def _suits_another_input(engine: Engine, match: ColumnMatch, at: int, texts: list[str]) -> bool:
    def readable(name: str) -> set[str]:
        return {text for text in texts if find_unit(engine.rulebase.variables[name].units, text)}

    sources = match.sources.items()
    bare = [readable(name) for name, s in sources if not s.states_unit]
    before = [readable(name) for name, s in sources if s.unit_column == at]
    return bool(set().union(*bare).difference(*before))


def _count(found: Survey, engine: Engine, name: str, source: Source, cells: Cells) -> None:
    reader = engine.readers[name]
    if source.states_unit:
        column = read_column(reader, cells, source.unit)
        values = np.where(column.states == State.KNOWN, column.low, np.nan)
    else:
        values, named, headings = numbers_in(reader, cells.values)
        found.bare[name] += int(np.count_nonzero(values == values))
        found.headed.update((name, text) for text in headings)
        found.named.update({(name, unit): count for unit, count in named.items()})
        for rival in rivals(engine, {name: source}):
            found.tallies.setdefault((name, rival.unit.name), Tally()).count(rival, values)
    if reader.seen:
        least, most = reader.seen
        found.numbers[name] += int(np.count_nonzero(values == values))
        outside = values[(values < least) | (values > most)]
        margin = (most - least) / 2
        low = max(least - margin, least / 2) if least > 0 else least - margin
        found.outside[name] += len(outside)
        found.well_outside[name] += int(
            np.count_nonzero((outside < low) | (outside > most + margin))
        )


def _cells(source: Source, column_at: ColumnAt) -> Cells:
    units = None if source.unit_column is None else array_of(column_at(source.unit_column))
    values = column_at(source.position)
    if codes := source.codes:
        values = values.astype(object).map(lambda label: codes.get(label, label))
    return Cells(array_of(values), units)


@dataclass(frozen=True)
class Binding:
    match: ColumnMatch
    doubts: Mapping[str, Doubt]
    shifts: Mapping[str, Shift]

    @staticmethod
    def of(engine: Engine, match: ColumnMatch, surveys: Iterable[Survey]) -> "Binding":
        """From the surveys of all the rows."""
        whole = Survey()
        for part in surveys:
            whole.add(part)
        sources, by_row = _with_real_unit_columns(match, whole)
        doubted = doubts(engine, sources, whole.tallies, _named_units(engine, sources, whole))
        shifts = {}
        for name, outside in whole.outside.items():
            half, source = whole.numbers[name] / 2, sources[name]
            if outside > half and outside >= FEWEST_OUTSIDE and name not in {*doubted, *by_row}:
                far = whole.well_outside[name] > half
                shifts[name] = Shift(outside, whole.numbers[name], source.states_unit, far)
        return Binding(ColumnMatch(match.headers, sources, ()), doubted, shifts)

    def cells(self, column_at: ColumnAt) -> dict[str, Cells]:
        return {name: _cells(source, column_at) for name, source in self.match.sources.items()}

    def reader(
        self, engine: Engine, cells: Mapping[str, Cells], total: int
    ) -> Callable[[slice], Patients]:
        """Reads a slice of the rows at a time, so that a large table is never copied whole."""

        def read(rows: slice) -> Patients:
            count, columns = len(range(total)[rows]), {}
            for name, reader in engine.readers.items():
                if name in cells:
                    columns[name] = self.column(reader, cells[name].rows(rows))
                else:
                    columns[name] = Column.of_readings([reader.unknown])[np.zeros(count, np.intp)]
            return Patients(columns, count)

        return read

    def column(self, reader: Reader, cells: Cells) -> Column:
        variable = reader.variable
        column = read_column(reader, cells, self.match.sources[variable.name].unit)
        if doubt := self.doubts.get(variable.name):
            otherwise = converted(numbers_in(reader, cells.values).bare, doubt.unit)
            rows = (otherwise >= variable.domain[0]) & (otherwise <= variable.domain[1])
            problem = f"that may be in {doubt.unit.name}, not {variable.unit} (give its unit)"
        elif (shift := self.shifts.get(variable.name)) and reader.seen:
            rows = (column.high < reader.seen[0]) | (column.low > reader.seen[1])
            if not shift.states_unit:
                rows |= ~np.isnan(numbers_in(reader, cells.values).bare)
            problem = f"that lies mostly outside {_seen(reader)}"
        else:
            return column
        rows &= column.states <= State.INTERVAL
        return column.replaced(rows, reader.invalid(f"is in a column {problem}"))

    def warning(self, reader: Reader) -> str:
        """What is wrong with an input's column as a whole, if anything, and the way out."""
        name, own = reader.variable.name, reader.variable.unit
        if doubt := self.doubts.get(name):
            other = doubt.unit.name
            return (
                f"the column `{self.match.header(name)}` seems to be in {other}, not {own}: "
                f"{doubt.reason}; say which in its header, or with "
                f"{option_text('units', name, other)} or {option_text('units', name, own)}"
            )
        if shift := self.shifts.get(name):
            return (
                f"{shift.outside:,} of the {shift.numbers:,} values in the column "
                f"`{self.match.header(name)}` lie outside {_seen(reader)}; if it is in another "
                "unit, convert it; if the rules hold for these patients too, widen the input's "
                "`seen`"
            )
        return ""


def _seen(reader: Reader) -> str:
    stretch = f"{' to '.join(map(number_text, reader.seen or ()))} {reader.variable.unit}"
    return f"the {stretch.rstrip()} that the rules were made for"


def _with_real_unit_columns(
    match: ColumnMatch, whole: Survey
) -> tuple[dict[str, Source], list[str]]:
    """Without the `unit` columns that hold no units; and the inputs of those that do."""
    with_units, claimed = whole.with_units, {s.unit_column for s in match.sources.values()}
    for at in sorted(with_units - claimed | whole.misplaced):
        raise RulesysError(
            f"the column `{match.headers[at]}` holds units, but does not follow the numbers that "
            "they belong to, or name their column; call it after that, as in `bilirubin unit`"
        )
    wards = set(match.unnamed_units) - with_units
    sources = {
        name: source._replace(unit_column=None) if source.unit_column in wards else source
        for name, source in match.sources.items()
    }
    return sources, [name for name, source in sources.items() if source.unit_column in with_units]


def _named_units(engine: Engine, sources: Mapping[str, Source], whole: Survey) -> dict[str, Doubt]:
    """The columns with another unit alone in or beside them, or in three of every four cells."""
    units, counts = dict[tuple[str, object], Unit](), Counter[tuple[str, object]]()
    for (name, text), count in sorted(whole.named.items()):
        unit = whole.bare[name] and find_unit(engine.rulebase.variables[name].units, text)
        if unit and unit.steps and sources[name].unit_column is None:
            units.setdefault((name, unit.steps), unit)
            counts[name, unit.steps] += count
    found = {
        name: Doubt(unit, f"{counts[name, steps]:,} of its cells say so")
        for (name, steps), unit in units.items()
        if counts[name, steps] >= 3 * whole.bare[name]
    }
    for stated, where in (
        (whole.beside, "the next column has"),
        (whole.headed, "one of its cells is just"),
    ):
        for name, text in sorted(stated):
            if (unit := find_unit(engine.rulebase.variables[name].units, text)) and unit.steps:
                found[name] = Doubt(unit, f"{where} `{text}`")
    return found
