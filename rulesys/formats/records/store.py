"""Many patients' records, cut by patient into parts that fit in memory."""

import io
import tempfile
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import IO, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rulesys.engine import Engine
from rulesys.formats.bind.headers import require_unit_under_title
from rulesys.formats.records.dates import UNTIMED, DateColumn, WallTimes
from rulesys.formats.records.people import People, read_people
from rulesys.formats.records.source import RecordSource
from rulesys.formats.records.timeline import Timeline
from rulesys.formats.tables.cells import whole
from rulesys.formats.tables.reader import faults_of
from rulesys.model import RulesysError
from rulesys.model.names import counted

RESULTS_IN_PART = 250_000
_IN_MEMORY = 32 << 20
_AS_READ, _NUMBERED = -1, -2
"""Keys of what is spilled before the parts, whose keys count from 0."""

RESULTS = pa.schema(
    {
        "patient": pa.int64(),
        "input": pa.int32(),
        "time": pa.int64(),
        "until": pa.int64(),
        "value": pa.string(),
        "unit": pa.string(),
    }
)
"""A patient is a position in `Records.names`, and an input one in the rulebase's `inputs`."""


@dataclass(frozen=True)
class Part:
    """All that is known of some patients, in a form that can be sent to a worker."""

    results: pa.Table
    """In no order."""
    people: People
    timeline: Timeline
    units: Mapping[str, str]
    """By input, for results that state none."""
    has_units: bool


class _Spill:
    """Tables that wait in memory or, once they are many, in a file that has no name on disk."""

    def __init__(self) -> None:
        self._file: IO[bytes] = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self._places: dict[int, list[tuple[int, int]]] = {}

    def add(self, key: int, table: pa.Table) -> None:
        data = pa.BufferOutputStream()
        with pa.ipc.new_stream(data, table.schema) as writer:
            writer.write_table(table)
        start = self._file.seek(0, io.SEEK_END)
        self._places.setdefault(key, []).append((start, self._file.write(data.getvalue())))

    def tables(self, key: int) -> Iterator[pa.Table]:
        for start, size in self._places.get(key, ()):
            self._file.seek(start)
            yield pa.ipc.open_stream(self._file.read(size)).read_all()

    def close(self) -> None:
        self._file.close()


class Records:
    """The source is read once. Only when it has ended are its dates and decimal signs certain, and
    only then are its results dealt out to the parts."""

    def __init__(
        self,
        engine: Engine,
        source: RecordSource,
        timeline: Timeline,
        people: tuple[str, pd.DataFrame] | None = None,
        *,
        units: Mapping[str, str] | None = None,
        columns: Mapping[str, Hashable] | None = None,
        progress: Callable[[int], None] = lambda _: None,
    ) -> None:
        """`people` is a table of patients with its name. `progress` is told the results read."""
        self.engine, self.source, self.timeline = engine, source, timeline
        self._units = {engine.binder.require(key): unit for key, unit in (units or {}).items()}
        self._inputs = pa.array([variable.name for variable in engine.rulebase.inputs], pa.string())
        self._spill, self._dates = _Spill(), DateColumn(source.time_name, timeline.order)
        self.read: set[str] = set()
        """The inputs that have any result."""
        self.untimed = 0
        self._take_in(progress)
        self.people = read_people(
            engine,
            source,
            source.patients.to_pylist(),
            people,
            timeline,
            self._units,
            columns or {},
        )
        self.names = self.people.names
        sizes = np.bincount(self.people.patient, minlength=len(self.names))
        for patient in self._number_patients():
            sizes += np.bincount(patient, minlength=len(sizes))
        self._part_of = (sizes.cumsum() - sizes) // RESULTS_IN_PART
        with faults_of(source.name):
            self._deal_out()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._spill.close()

    def _take_in(self, progress: Callable[[int], None]) -> None:
        done = 0
        for block in self.source.blocks():
            with faults_of(self.source.name):
                times = {name: self._dates.read(whole(block[name])) for name in ("time", "until")}
                if self.source.title_units and not self.source.has_units:
                    self._require_units(block)
            self.timeline.learn(times["time"])
            block = block.drop_columns(list(times))
            for name, own in times.items():
                for field, part in own._asdict().items():
                    block = block.append_column(f"{name} {field}", pa.array(part))
            self._spill.add(_AS_READ, block)
            self.read.update(pc.unique(block["input"]).to_pylist())
            progress(done := done + len(block))

    def _require_units(self, block: pa.Table) -> None:
        bare = pc.unique(block["input"].filter(pc.equal(block["unit"], ""))).to_pylist()
        for name in (name for name in bare if name not in self._units):
            variable = self.engine.rulebase.variables[name]
            require_unit_under_title(variable, f"the test `{name}`", self.source.title_units)

    def _number_patients(self) -> Iterator[np.ndarray]:
        for block in self._spill.tables(_AS_READ):
            patient = whole(pc.index_in(block["patient"], self.names))
            self._spill.add(_NUMBERED, pa.table({"patient": patient}))
            yield patient.to_numpy()

    def _deal_out(self) -> None:
        for block, numbered in zip(*map(self._spill.tables, (_AS_READ, _NUMBERED)), strict=True):
            time, until = (self._instants(block, name) for name in ("time", "until"))
            self.untimed += int(np.count_nonzero((time == UNTIMED) & (until == UNTIMED)))
            patient = numbered["patient"].to_numpy().astype(np.int64)
            inputs = pc.index_in(block["input"], self._inputs)
            values = self.source.standard(whole(block["value"]))
            results = pa.table(
                [patient, inputs, time, until, values, block["unit"]], schema=RESULTS
            )
            order = np.argsort(parts := self._part_of[patient], kind="stable")
            keys, starts = np.unique(parts[order], return_index=True)
            for key, rows in zip(keys.tolist(), np.split(order, starts[1:]), strict=False):
                self._spill.add(key, results.take(rows))

    def _instants(self, block: pa.Table, name: str) -> np.ndarray:
        times = WallTimes(*(block[f"{name} {field}"].to_numpy() for field in WallTimes._fields))
        return self.timeline.instants(self._dates, times)

    def parts(self, people: People) -> Iterator[Part]:
        """`people` are its own, or those of them who are to be evaluated."""
        parts = self._part_of[people.patient]
        keys, starts = np.unique(parts, return_index=True)
        for key, rows in zip(
            keys.tolist(), np.split(np.arange(len(parts)), starts[1:]), strict=False
        ):
            results = pa.concat_tables([RESULTS.empty_table(), *self._spill.tables(key)])
            yield self.part(results, people[rows])

    def part(self, results: pa.Table, people: People) -> Part:
        return Part(results, people, self.timeline, self._units, self.source.has_units)

    def of_patient(self, name: str | None = None) -> Part:
        """The name may be left out if there is only one."""
        names = self.names.to_pylist()
        if name is None and len(names) == 1:
            name = names[0]
        if name not in names:
            listed = ", ".join(names[:5]) + (", ..." if len(names) > 5 else "")
            wanted = "say which with `patient=`" if name is None else f"none is `{name}`"
            held = f"it holds {counted(len(names), 'patient')} ({listed}); {wanted}"
            raise RulesysError(f"{self.source.name}: {held if names else 'it holds no patient'}")
        number = names.index(name)
        (part,) = self.parts(self.people[np.flatnonzero(self.people.patient == number)[:1]])
        return self.part(
            part.results.filter(pc.equal(part.results["patient"], number)), part.people
        )

    @property
    def absent(self) -> list[str]:
        """The inputs of which nothing is known for any patient."""
        found = self.read | self.people.inputs
        inputs = self.engine.rulebase.inputs
        return [v.name for v in inputs if not found & {v.name, v.window and v.window.source}]

    @property
    def notes(self) -> list[str]:
        left_out = self.source.left_out.items()
        notes = [f"left out {counted(n, 'result')}: {reason}" for reason, n in left_out if n]
        if self.untimed:
            notes.append(
                f"no time is given for {counted(self.untimed, 'result')}, which count as fresh but "
                "enter no window"
            )
        return [f"{self.source.name}: {remark}" for remark in notes] + self.people.notes
