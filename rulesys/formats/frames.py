"""Patients from a DataFrame, and their results as one."""

from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from rulesys.engine import Engine, batches
from rulesys.engine.patients import Column, Patients
from rulesys.engine.readings import Reader, Reading, widened
from rulesys.model import Rulebase, RulesysError
from rulesys.model.names import STATUSES

_STATUS = pd.CategoricalDtype(STATUSES)
_PLAIN_NUMBER = r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,2})?"


def score_frame(
    engine: Engine, frame: pd.DataFrame, *, partial: bool = False
) -> tuple[pd.DataFrame, Counter[Any]]:
    """The result columns on the frame's index, and the count of invalid values by header."""
    if not isinstance(frame, pd.DataFrame):
        raise RulesysError(f"score takes a pandas DataFrame, not a {type(frame).__name__}")
    positions = engine.binder.columns(frame.columns, partial)
    scores = batches.score(engine.programs, len(frame), patient_reader(engine, frame, positions))
    invalid = Counter({frame.columns[positions[name]]: n for name, n in scores.invalid.items()})
    return _result_frame(engine.rulebase, scores, frame.index), invalid


def predict_frame(engine: Engine, frame: pd.DataFrame) -> dict[str, batches.OutputScores]:
    """Each output as an estimator needs it: typical values stand in for all that is not known."""
    read = patient_reader(engine, frame, engine.binder.columns(frame.columns, partial=True))
    return batches.score(engine.programs, len(frame), read, forced=True).outputs


def patient_reader(
    engine: Engine, frame: pd.DataFrame, positions: dict[str, int]
) -> Callable[[slice], Patients]:
    """Reads a slice of the rows at a time, so that a large frame is never copied whole."""
    columns = {name: frame.iloc[:, position] for name, position in positions.items()}
    cells = {
        name: column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
        for name, column in columns.items()
    }
    remembering = {
        name: lru_cache(1 << 14, typed=True)(engine.readers[name].read) for name in positions
    }

    def read(rows: slice) -> Patients:
        count, read_columns = len(range(len(frame))[rows]), {}
        for name, reader in engine.readers.items():
            if name in cells:
                read_columns[name] = _column(reader, remembering[name], cells[name][rows])
            else:
                read_columns[name] = Column.of_readings([reader.unknown])[np.zeros(count, np.intp)]
        return Patients(read_columns, count)

    return read


def _column(reader: Reader, read: Callable[[Any], Reading], cells: Any) -> Column:
    numeric = not reader.variable.values
    if numeric and cells.dtype.kind in "fiub":
        if not isinstance(cells, np.ndarray):
            cells = cells.to_numpy(
                f"f{cells.dtype.itemsize}" if cells.dtype.kind == "f" else float, na_value=np.nan
            )
        return Column.of_numbers(
            reader, widened(cells) if cells.dtype == np.float32 else cells.astype(float, copy=False)
        )
    if cells.dtype.kind in "mM":
        cells = np.asarray(pd.Series(cells).astype(object))
    try:
        codes, distinct = pd.factorize(cells)
    except TypeError:  # a cell holds a list or the like
        return Column.of_readings([reader.read(cell) for cell in cells])
    if not (numeric and len(distinct) > 64):
        return Column.of_readings([*map(read, distinct), reader.unknown])[codes]
    # Most cells of a number column are plain numbers, which need not be read one by one.
    texts = pd.Series(distinct).astype("string[pyarrow]")
    plain = texts.str.fullmatch(_PLAIN_NUMBER).to_numpy(bool, na_value=False)
    numbers = Column.of_numbers(reader, texts[plain].astype("float64[pyarrow]").to_numpy(float))
    others = Column.of_readings([*map(read, distinct[~plain]), reader.unknown])
    order = np.where(plain, np.cumsum(plain) - 1, plain.sum() + np.cumsum(~plain) - 1)
    return numbers.followed_by(others)[np.append(order, -1)[codes]]


def result_columns(rulebase: Rulebase) -> list[str]:
    names = []
    for output in rulebase.outputs:
        classes = [f"is_{name}" for name in output.categories]
        endings = ["status", *classes] if classes else ["low", "high", "status"]
        names += [output.name, *(f"{output.name}_{ending}" for ending in endings)]
    names.append("notes")
    for name, count in Counter(names).items():
        if count > 1:
            raise RulesysError(f"two results would share the column `{name}`; rename that output")
    return names


def _result_frame(rulebase: Rulebase, scores: batches.Scores, index: pd.Index) -> pd.DataFrame:
    def categorical(codes: np.ndarray, dtype: pd.CategoricalDtype) -> pd.Categorical:
        return pd.Categorical.from_codes(codes, dtype=dtype, validate=False)

    columns: list[Any] = []
    for output in rulebase.outputs:
        status, value, details = scores.outputs[output.name]
        if output.values:
            codes = np.fmax(value, -1).astype(np.int32)
            chosen = categorical(codes, pd.CategoricalDtype(output.categories))
            columns += [chosen, categorical(status, _STATUS), *details]
        else:
            columns += [value, *details, categorical(status, _STATUS)]
    columns.append(categorical(scores.note, pd.CategoricalDtype(scores.notes)))
    return pd.DataFrame(
        dict(zip(result_columns(rulebase), columns, strict=True)), index, copy=False
    )
