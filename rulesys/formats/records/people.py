"""What is known of each patient apart from their results: sex, date of birth and the like."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from rulesys.engine import Engine, Patients
from rulesys.formats.bind import bind
from rulesys.formats.bind.headers import column_position, match_columns
from rulesys.formats.records.dates import UNTIMED, DateColumn
from rulesys.formats.records.long_table import HEADERS, role_position, texts_of
from rulesys.formats.records.source import RecordSource
from rulesys.formats.records.timeline import Timeline
from rulesys.formats.tables.reader import faults_of
from rulesys.formats.tables.source import TITLE_UNITS
from rulesys.model import RulesysError
from rulesys.model.names import counted, header_key

_BIRTH_DATE = ("birthdate", "dob", "dateofbirth", "born", "birthday")


@dataclass(frozen=True)
class People:
    """At least one row for each patient, in the order of their numbers."""

    name: str
    """Of their table."""
    patient: np.ndarray
    names: pa.Array
    """By patient's number in `Records`; in a selection of rows, by row."""
    given: Patients
    cells: dict[str, pa.Array]
    """As they were typed, for the inputs that have a column."""
    dates: dict[str, np.ndarray]
    """On the local clock, for the inputs that count from a date."""
    others: pa.Table
    """The columns that no input reads, such as an outcome."""
    asked: np.ndarray | None = None
    """Each row's time of evaluation, if a column gives it."""
    notes: list[str] = field(default_factory=list)
    selected: bool = False

    @property
    def inputs(self) -> set[str]:
        return {*self.cells, *self.dates}

    def __getitem__(self, rows: np.ndarray) -> "People":
        return replace(
            self,
            patient=self.patient[rows],
            names=self.names.take(rows if self.selected else self.patient[rows]),
            given=self.given[rows],
            cells={name: cells.take(rows) for name, cells in self.cells.items()},
            dates={name: dates[rows] for name, dates in self.dates.items()},
            others=self.others.take(rows) if self.others.num_columns else self.others,
            asked=None if self.asked is None else self.asked[rows],
            selected=True,
        )

    def at_column(self, header: str, timeline: Timeline) -> "People":
        """With that column as the times of evaluation."""
        with faults_of(self.name):
            at = column_position(self.others.column_names, header)
            column = DateColumn(f"the column `{header}`", timeline.order)
            times = column.read(texts_of(self.others.column(at)))
            asked = timeline.instants(column, times, asked=True)
        return replace(self, asked=asked)[np.lexsort((asked, self.patient))]

    def require_one_row_each(self) -> None:
        if len(twice := np.flatnonzero(np.diff(self.patient) == 0)):
            raise RulesysError(
                f"{self.name}: the patient `{self[twice[:1]].names[0]}` has two rows; keep one, or "
                "give the column with each row's time as `at=`"
            )


def read_people(
    engine: Engine,
    source: RecordSource,
    recorded: Iterable[str],
    table: tuple[str, pd.DataFrame] | None,
    timeline: Timeline,
    units: Mapping[str, str],
    columns: Mapping[str, Hashable],
) -> People:
    """For the `recorded` patients and those of the table, joined by name."""
    name, frame = table or (source.name, pd.DataFrame({"patient": []}))
    title_units = frame.attrs.get(TITLE_UNITS, ())
    with faults_of(name):
        frame = _by_patient(frame, columns.get("patient"), required=bool(recorded := set(recorded)))
        notes = []
        if table and (strangers := len(recorded - set(frame.index))):
            notes.append(f"{name}: it has no row for {counted(strangers, 'patient')} with results")
        if (own := source.details()) is not None:
            stated = {_meaning(engine, header) for header in frame.columns}
            own = own.set_index("patient")
            frame = frame.join(
                own[[h for h in own if _meaning(engine, h) not in stated]], how="outer"
            )
        names = sorted(recorded | set(frame.index), key=_natural)
        frame = pd.DataFrame(index=pd.Index(names, dtype=frame.index.dtype)).join(frame)
        patient = pd.Index(names, dtype=object).get_indexer(frame.index)
        frame = frame.iloc[order := np.argsort(patient, kind="stable")].reset_index(drop=True)

        present = {header_key(str(header)) for header in frame.columns}
        named = {
            k: h for k, h in columns.items() if k not in HEADERS and header_key(str(h)) in present
        }
        dates, taken = _dates(engine, frame, named, timeline)
        named = {key: header for key, header in named.items() if engine.binder.find(key)}
        given, cells, unread = Patients({}, len(frame)), {}, set(frame.columns)
        if named or any(map(engine.binder.input_of, frame.columns)):
            found = match_columns(engine.rulebase, frame.columns, True, None, named).sources
            stated_units = {key: unit for key, unit in units.items() if key in found}
            frame.attrs[TITLE_UNITS] = title_units
            bound = bind(engine, frame, partial=True, units=stated_units, columns=named)
            given, unread = bound.patients, set(bound.unused)
            cells = {key: texts_of(frame.iloc[:, at.position]) for key, at in found.items()}
            notes += [f"{name}: {problem.message}" for problem in bound.problems]
    unread -= {*taken, *(() if own is None else own.columns)}
    others = pa.table(
        {str(h): texts_of(frame.iloc[:, at]) for at, h in enumerate(frame) if h in unread}
    )
    names_array = pa.array(names, pa.string())
    return People(name, patient[order], names_array, given, cells, dates, others, None, notes)


def _meaning(engine: Engine, header: Hashable) -> str:
    key = header_key(str(header))
    return engine.binder.input_of(header) or (_BIRTH_DATE[0] if key in _BIRTH_DATE else key)


def _natural(name: str) -> tuple[bool, int, str]:
    """So that 2 comes before 10."""
    return not name.isdigit(), len(name) if name.isdigit() else 0, name


def _by_patient(frame: pd.DataFrame, header: Hashable | None, required: bool) -> pd.DataFrame:
    headers = [str(own) for own in frame.columns]
    is_here = header is not None and header_key(str(header)) in map(header_key, headers)
    at = column_position(headers, str(header)) if is_here else role_position(headers, "patient")
    if at is None and required:
        raise RulesysError(
            'no column names the patient; name it with `columns={"patient": "HEADER"}`'
        )
    if at is None:
        return frame.set_axis(pd.Index(map(str, range(1, len(frame) + 1)), dtype=object))
    names = texts_of(frame.iloc[:, at]).to_pylist()
    if "" in names:
        raise RulesysError(f"row {names.index('') + 1:,} names no patient in `{headers[at]}`")
    others = frame.iloc[:, [position for position in range(len(headers)) if position != at]]
    return others.set_axis(pd.Index(names, dtype=object))


def _dates(
    engine: Engine, frame: pd.DataFrame, named: Mapping[str, Hashable], timeline: Timeline
) -> tuple[dict[str, np.ndarray], list[Hashable]]:
    """By input, and the headers of the columns that they are from."""
    keys, dates, taken = [header_key(str(header)) for header in frame.columns], {}, []
    for variable in engine.rulebase.inputs:
        if since := variable.since:
            key = header_key(str(named.get(since.field, since.field)))
            wanted = (key, *_BIRTH_DATE) if key in _BIRTH_DATE else (key,)
            if (at := next((keys.index(own) for own in wanted if own in keys), None)) is not None:
                taken.append(header := frame.columns[at])
                column = DateColumn(f"the column `{header}`", timeline.order, since.unit == "years")
                times = column.read(texts_of(frame.iloc[:, at]))
                if (wall := column.wall(times)).max(initial=UNTIMED) != UNTIMED:
                    dates[variable.name] = wall
    return dates, taken
