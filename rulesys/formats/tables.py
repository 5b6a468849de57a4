"""The one reader of patient tables."""

import os
from importlib.resources import files
from pathlib import Path

import pandas as pd

from rulesys.engine.readings import MISSING
from rulesys.model import RulesysError

SHIPPED = ("bupa", "hepatitis")


def read_table(source: str | os.PathLike[str]) -> pd.DataFrame:
    """A file or a shipped data set, with cells ready for `System.score` and `typed_table`."""
    path = Path(source).expanduser()
    if not path.is_file() and os.fspath(source) in SHIPPED:
        path = Path(str(files("rulesys.formats") / "data" / f"{source}.csv"))
    try:
        rows = pd.read_csv(path, header=None, dtype=str, na_filter=False, encoding="utf-8-sig")
    except OSError as error:
        raise RulesysError(f"{source}: cannot read it: {error.strerror}") from None
    except ValueError as error:
        raise RulesysError(f"{source}: cannot read it as a table: {error}") from None
    return rows.iloc[1:].set_axis(list(rows.iloc[0]), axis=1).reset_index(drop=True)


def typed_table(frame: pd.DataFrame) -> pd.DataFrame:
    """For learners: number columns as floats, the rest as text (dtype object), blanks as NaN."""
    typed = frame.copy(deep=False)
    for position in range(frame.shape[1]):
        column = frame.iloc[:, position]
        if column.dtype.kind in "fiu":
            typed.isetitem(position, column.astype(float))
            continue
        text = column.astype(str).str.strip().astype(object)
        text = text.mask(column.isna() | text.str.lower().isin(MISSING))
        numbers = pd.to_numeric(text, errors="coerce").astype(float)
        typed.isetitem(position, numbers if numbers.count() == text.count() else text)
    return typed
