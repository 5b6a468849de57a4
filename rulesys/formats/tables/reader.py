"""The one reader of patient tables, in any format."""

import gzip
import os
import re
import shutil
import sys
import tempfile
import warnings
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa

from rulesys.formats.tables import limits
from rulesys.formats.tables.cells import is_text, whole
from rulesys.formats.tables.limits import TableNote
from rulesys.formats.tables.notation import Notation
from rulesys.formats.tables.other_rows import patient_rows
from rulesys.formats.tables.source import LABELS, TITLE_UNITS, TableSource, text_block
from rulesys.formats.tables.summary_rows import summary_rows
from rulesys.model import RulesysError
from rulesys.model.names import nearest

__all__ = ["SHIPPED", "Table", "TableNote", "open_table", "read_table"]

SHIPPED = ("bupa", "hepatitis")
STANDARD_INPUT = "-"


def read_table(
    source: str | os.PathLike[str],
    *,
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """A file, `-` or a shipped data set, with cells ready for `System.score` and the learners.

    Cells are text, trimmed, with numbers in one notation; Parquet's columns keep their types.
    Headers are kept even if they repeat. What was left out is reported as a `TableNote` warning.
    """
    with open_table(source, sheet=sheet, decimal=decimal, encoding=encoding) as table:
        blocks, cells, size = [], 0, 0
        for block in table.blocks():
            cells, size = cells + len(block) * block.num_columns, size + block.nbytes
            if cells > limits.MOST_CELLS_IN_MEMORY or size > limits.MOST_BYTES_IN_MEMORY:
                raise RulesysError(
                    f"{table.name}: it is too large to read whole: the limits are "
                    f"{limits.MOST_CELLS_IN_MEMORY:,} cells and {limits.MOST_BYTES_IN_MEMORY >> 30}"
                    " GB; take a sample of it (`score` has no such limit)"
                )
            table.notation.learn(block)
            blocks.append(block)
    for remark in table.notes:
        warnings.warn(f"{table.name}: {remark}", TableNote, stacklevel=2)
    columns: dict[int, pd.Series] = {}
    for position, header in enumerate(table.headers):
        parts = [ready(block, position, table.notation) for block in blocks]
        column = as_series(pa.chunked_array(parts))
        if header or not column.isin([""]).all():
            columns[position] = column
    frame = pd.DataFrame(columns, copy=False)
    frame = frame.set_axis([table.headers[position] for position in columns], axis=1)
    if table.labels:
        frame.attrs[LABELS] = {header: list(own) for header, own in table.labels.items()}
    if table.title_units:
        frame.attrs[TITLE_UNITS] = list(table.title_units)
    return frame


def ready(block: pa.Table, position: int, notation: Notation) -> pa.Array:
    """A column's cells as the engine reads them."""
    cells = whole(block.column(position))
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if pa.types.is_decimal(cells.type):
        return cells.cast(pa.string())
    return notation.standard(position, cells) if is_text(cells) else cells


def as_series(cells: pa.Array | pa.ChunkedArray) -> pd.Series:
    """Text stays in Arrow's form, which is several times smaller than Python's."""
    if is_text(cells):
        return pd.Series(_text_type().__from_arrow__(cells.fill_null("")), copy=False)
    return cells.to_pandas()


@cache
def _text_type() -> Any:
    """pandas' own from version 3, where that is Arrow's."""
    usual = pd.Series([""]).dtype
    return usual if isinstance(usual, pd.StringDtype) else pd.StringDtype("pyarrow")


class Table:
    """An open table, which can be read more than once. Its columns are known by position."""

    def __init__(self, name: str, source: TableSource, decimal: str | None) -> None:
        self.name, self.headers, self.labels = name, source.headers, source.labels
        if not 0 < len(self.headers) <= limits.MOST_COLUMNS:
            raise RulesysError(f"it must have from 1 to {limits.MOST_COLUMNS:,} columns")
        self.notation = replace(source.notation, decimal=decimal)
        """It knows what it has been shown with `learn`."""
        self.title_units = source.title_units
        self._source = source
        self._totals: int | None = None

    @property
    def notes(self) -> list[str]:
        return list(self._source.notes)

    def blocks(self) -> Iterator[pa.Table]:
        """Cells as typed. There is at least one block, though it may have no rows."""
        with faults_of(self.name):
            blocks = self._rows()
            last = next(blocks, None)
            for block in blocks:
                yield last
                last = block
            if last is None:
                last = text_block([], len(self.headers))
            elif self._source.laid_out_for_people:
                last = self._without_totals(last)
        yield last

    def _rows(self) -> Iterator[pa.Table]:
        blocks = self._source.blocks()
        return patient_rows(self.headers, blocks) if self._source.laid_out_for_people else blocks

    def _without_totals(self, last: pa.Table) -> pa.Table:
        if self._totals is None:
            self.notation.learn(last)
            self._totals = summary_rows(last, self._rows, self.notation)
        if self._totals:
            rows = "row" if self._totals == 1 else f"{self._totals} rows"
            self._source.notes[f"left out the {rows} of totals"] = None
        return last.slice(0, len(last) - self._totals)


@contextmanager
def open_table(
    source: str | os.PathLike[str],
    *,
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Iterator[Table]:
    """The format is told from the content, as exports often have the wrong file ending."""
    if decimal not in (None, ".", ","):
        raise RulesysError(f"the decimal sign is `.` or `,`, not `{decimal}`")
    name = "standard input" if source == STANDARD_INPUT else os.fspath(source)
    with ExitStack() as stack:
        with faults_of(name):
            table = Table(name, _source(_opened(source, stack), sheet, encoding), decimal)
        yield table


def _opened(source: str | os.PathLike[str], stack: ExitStack) -> IO[bytes]:
    if source == STANDARD_INPUT:
        if sys.stdin.isatty():
            raise RulesysError("it is a terminal; pipe a table in, or name a file")
        file: IO[bytes] = sys.stdin.buffer
    else:
        file = stack.enter_context(_path(source).open("rb"))
    if source == STANDARD_INPUT or not file.seekable():
        # It has no name on disk, so nothing is left behind even if the process is killed.
        copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(file, copy)
        file = copy
    if _signature(file).startswith(b"\x1f\x8b"):
        return stack.enter_context(gzip.GzipFile(fileobj=file, mode="rb"))  # type: ignore[arg-type]
    return file


def _path(source: str | os.PathLike[str]) -> Path:
    path, name = Path(source).expanduser(), os.fspath(source)
    if not path.is_file() and name in SHIPPED:
        return Path(str(files("rulesys.formats") / "data" / f"{name}.csv"))
    if not path.exists():
        beside = [other.name for other in path.parent.glob("*.*")]
        close = nearest(path.name, beside) or nearest(path.stem, SHIPPED)
        help = f"did you mean `{close}`?" if close else f"shipped data sets: {', '.join(SHIPPED)}"
        raise RulesysError(f"there is no such file or shipped data set; {help}")
    return path


def _signature(file: IO[bytes]) -> bytes:
    file.seek(0)
    start = file.read(32)
    file.seek(0)
    return start


def _source(file: IO[bytes], sheet: str | None, encoding: str | None) -> TableSource:
    """Each format's library is imported only for its own files."""
    from rulesys.formats.tables.statistics import Arff, PackageData, package_format

    start = _signature(file)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from rulesys.formats.tables.workbooks.sheet import Workbook

        return Workbook(file, start.startswith(b"PK"), sheet)
    if sheet is not None:
        raise RulesysError("a sheet is named, but this is not a workbook")
    if start.startswith(b"PAR1\x15"):  # its mark, and the first byte of any page or footer
        from rulesys.formats.tables.parquet import Parquet

        return Parquet(file)
    if kind := package_format(start):
        return PackageData(file, kind, encoding)
    from rulesys.formats.tables.delimited import Delimited
    from rulesys.formats.tables.json_lines import JsonLines
    from rulesys.formats.tables.text import TextFile

    source = TextFile(file, encoding)
    with source.opened() as text:
        opening = text.read(1 << 16).lstrip("\ufeff \t\r\n")
    if re.match(r'(?:(?://|```).*\s++)?(?:\{\s*["}]|\[\s*[{\]])', opening):
        return JsonLines(source, is_list=opening[0] == "[")
    if re.match(r"(?:%[^\r\n]*+\s*+)*+@relation\b", opening, re.IGNORECASE):
        return Arff(source)
    if re.match(r"<(?:!doctype|html|table|\?xml)\b", opening, re.IGNORECASE):
        raise RulesysError("it is a web page or XML; open it in a spreadsheet and save it as CSV")
    return Delimited(source)


@contextmanager
def faults_of(name: str) -> Iterator[None]:
    try:
        yield
    except RulesysError as error:
        raise RulesysError(f"{name}: {error}") from None
    except (OSError, EOFError, zlib.error, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or error
        raise RulesysError(f"{name}: cannot read it: {cause}") from None
