"""The data sets of SPSS, Stata, SAS and Weka, with their labels and missing codes."""

import re
from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from itertools import count
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rulesys.engine.inputs.names import split_header
from rulesys.engine.inputs.quantities import widened
from rulesys.formats.tables import limits
from rulesys.formats.tables.notation import Notation
from rulesys.formats.tables.readstat import read_apart
from rulesys.formats.tables.source import CELLS_IN_BLOCK, ColumnLabels, TableSource
from rulesys.formats.tables.text import TextFile
from rulesys.model import RulesysError
from rulesys.model.names import number_text
from rulesys.model.units import is_unit

_SIGNATURES = {
    "sav": rb"\$FL[23]",
    "dta": rb"<stata_dta>|[\x68\x69\x6c\x6e-\x73][\x01\x02]\x01",
    "sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}
"""By the ending of pyreadstat's function."""
_NO_ANSWER = re.compile(
    r"missing|unknown|refused|no answer|n/?a|do(?:n.t| not) know"
    r"|not (?:done|known|recorded|measured|available|applicable|asked|assessed|stated)",
    re.IGNORECASE,
)


def package_format(start: bytes) -> str | None:
    return next((name for name, mark in _SIGNATURES.items() if re.match(mark, start)), None)


class _WholeTable(TableSource):
    def _keep(self, columns: list[pa.Array]) -> None:
        self._table = pa.table(columns, [*map(str, range(len(columns)))])
        self.notation = Notation(",")

    def blocks(self) -> Iterator[pa.Table]:
        rows = CELLS_IN_BLOCK // len(self.headers)
        return (self._table.slice(at, rows) for at in range(0, len(self._table), rows))


class PackageData(_WholeTable):
    """A code that the file declares as missing is blank."""

    def __init__(self, file: IO[bytes], kind: str, encoding: str | None) -> None:
        super().__init__()
        if not find_spec("pyreadstat"):
            raise RulesysError(
                "reading SPSS, Stata and SAS files needs pyreadstat: pip install pyreadstat"
            )
        if len(data := file.read(limits.MOST_BYTES_IN_MEMORY + 1)) > limits.MOST_BYTES_IN_MEMORY:
            raise RulesysError("it is too large to read whole; export it as CSV")
        try:
            frame, about = read_apart(data, kind, encoding, limits.MOST_CELLS_IN_MEMORY)
        except ValueError as error:
            raise RulesysError(f"it cannot be read as a .{kind} data set: {error}") from None
        if None in about.column_names:
            place = about.column_names.index(None) + 1
            raise RulesysError(f"it is damaged: variable {place} has no name")
        self.headers, columns = [], []
        for name, column in frame.items():
            if about.readstat_variable_types[name] == "float":  # Stata's usual 32 bits
                column = pd.Series(widened(column.to_numpy(np.float32)))
            title = about.column_names_to_labels.get(name) or ""
            cells, codes = _labelled(column, about.variable_value_labels.get(name, {}))
            unit = split_header(title)[1]
            stated = is_unit(unit) and not is_unit(split_header(name)[1])
            self.headers.append(f"{name} ({unit})" if stated else name)
            self.labels[self.headers[-1]] = ColumnLabels(title, codes)
            columns.append(pa.array(cells, from_pandas=True))
        self._keep(columns)


def _labelled(column: pd.Series, labels: Mapping[Any, str]) -> tuple[pd.Series, dict[str, Any]]:
    """The cells, and the code behind each label among them.

    A scale with labels only at its ends, as in `0 no pain`, keeps its numbers.
    """
    absent = [code for code, label in labels.items() if _NO_ANSWER.fullmatch(label.strip())]
    column = column.mask(column.isin(absent)) if absent else column
    present = [code for code in column.dropna().unique().tolist() if code != ""] if labels else []
    texts = {code: labels.get(code, "").strip() for code in present}
    if not present or "" in texts.values() or len(set(texts.values())) < len(texts):
        return column, {}
    return column.map(texts), {text: code for code, text in texts.items()}


class Arff(_WholeTable):
    def __init__(self, file: TextFile) -> None:
        import arff

        super().__init__()
        with file.opened() as text:
            whole = text.read(limits.LARGEST_WHOLE_FILE + 1)
        limits.require_small_file(len(whole), "CSV")
        numbers = count(1)
        lines = (
            _declaration(line) if line.lstrip().startswith("@") else line
            for line, _ in zip(whole.removeprefix("\ufeff").splitlines(), numbers, strict=False)
        )
        try:
            data = arff.load(lines, return_type=arff.DENSE_GEN)
            width, rows = len(data["attributes"]), []
            for cells, row in zip(count(width, width), data["data"]):
                if cells > limits.MOST_WORKBOOK_CELLS:
                    raise ValueError(f"it has more than {limits.MOST_WORKBOOK_CELLS:,} cells")
                rows.append(row)
        except arff.ArffException as error:  # whose own text fails on a cell with a percent sign
            cause = error.message.replace("line %d", f"line {next(numbers) - 1:,}")
            raise RulesysError(f"it cannot be read as ARFF: {cause}") from None
        except (ValueError, TypeError, IndexError) as error:
            raise RulesysError(f"it cannot be read as ARFF: {error}") from None
        self.headers = [name.strip() for name, _ in data["attributes"]]
        self._keep([pa.array([_text(row[at]) for row in rows], pa.string()) for at in range(width)])
        self.notation = Notation("")


def _declaration(line: str) -> str:
    """The library differs from Weka: it takes no tab after a keyword, reads no dates, and would cut
    2.9 to 2 in an `integer` attribute, which to Weka is any number."""
    line = re.sub(r"(?i)^(@attribute .* )integer$", r"\1numeric", " ".join(line.split()))
    return re.sub(r"(?i)^(@attribute .* )date(?: \S.*)?$", r"\1string", line)


def _text(value: float | str | None) -> str:
    return number_text(value) if isinstance(value, float) else "" if value is None else str(value)
