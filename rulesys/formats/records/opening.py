"""Opens records of any kind."""

import os
from collections.abc import Callable, Hashable, Mapping
from pathlib import Path
from typing import Any, TypeAlias, cast

import pandas as pd
import pyarrow as pa

from rulesys.engine import Engine
from rulesys.formats.records.dates import DateOrder
from rulesys.formats.records.fhir import Fhir
from rulesys.formats.records.fhir_files import Resources, is_fhir
from rulesys.formats.records.long_table import LongTable, texts_of
from rulesys.formats.records.one_patient import PatientRecord
from rulesys.formats.records.source import RecordSource
from rulesys.formats.records.store import RESULTS_IN_PART, Records
from rulesys.formats.records.timeline import Timeline
from rulesys.formats.tables.notation import Notation
from rulesys.formats.tables.reader import faults_of, open_table, read_table
from rulesys.model import RulesysError

Table: TypeAlias = str | os.PathLike[str] | pd.DataFrame


def open_patient(
    engine: Engine,
    results: Table | Mapping[str, Any] | bytes | None,
    patient: Hashable | None,
    **reading: Any,
) -> PatientRecord:
    """The patient needs naming if there are several. No results give an empty record."""
    if results is None:
        return PatientRecord.empty(engine, Timeline(reading.get("timezone"), reading.get("dates")))
    with open_records(engine, results, **reading) as records:
        part = records.of_patient(None if patient is None else str(patient))
        scope = " (among all its patients)" if len(records.names) > 1 else ""
        return PatientRecord(engine, part, tuple(note + scope for note in records.notes))


def open_records(
    engine: Engine,
    results: Table | Mapping[str, Any] | bytes | None,
    *,
    patients: Table | None = None,
    units: Mapping[str, str] | None = None,
    columns: Mapping[str, Hashable] | None = None,
    timezone: str | None = None,
    dates: str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    progress: Callable[[int], None] = lambda _: None,
) -> Records:
    """`results` is a long table, or FHIR: a bundle, in a file or parsed, or a folder."""
    timeline, columns = Timeline(timezone, cast(DateOrder, dates)), columns or {}
    people = None
    if isinstance(patients, pd.DataFrame):
        people = "the patients", patients
    elif patients is not None:
        people = os.fspath(patients), read_table(patients, decimal=decimal, encoding=encoding)
    # Of the columns that are named, those in the table of patients are not the names of tests.
    own = {
        key: h
        for key, h in columns.items()
        if key == "patient" or people is None or h not in people[1]
    }

    def read(source: RecordSource) -> Records:
        return Records(
            engine, source, timeline, people, units=units, columns=columns, progress=progress
        )

    if results is None:
        return read(RecordSource(people[0] if people else "the results"))
    if isinstance(results, pd.DataFrame):
        headers = [str(header) for header in results.columns]
        blocks = (
            pa.table([texts_of(rows.iloc[:, at]) for at in range(len(headers))], headers)
            for start in range(0, len(results), RESULTS_IN_PART)
            for rows in [results.iloc[start : start + RESULTS_IN_PART]]
        )
        return read(LongTable(engine, "the results", headers, blocks, Notation(""), own))
    if isinstance(results, Mapping | bytes):
        bundle = results if isinstance(results, bytes) else dict(results)
        return read(Fhir(engine, "the bundle", Resources("the bundle", bundle)))
    if not isinstance(results, str | os.PathLike):
        raise RulesysError(
            f"records are a file, a DataFrame or a bundle, not a {type(results).__name__}"
        )
    name = os.fspath(results)
    if is_fhir(name):
        return read(Fhir(engine, name, Resources(name, Path(name).expanduser())))
    with open_table(name, sheet=sheet, decimal=decimal, encoding=encoding) as table:
        with faults_of(table.name):
            source = LongTable(
                engine, table.name, table.headers, table.blocks(), table.notation, own
            )
        source.title_units = table.title_units
        return read(source)
