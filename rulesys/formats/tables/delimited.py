"""CSV, TSV and their relatives, a block of rows at a time, with every cell as it was typed."""

import csv
import io
import re
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import IO

import pyarrow as pa
import pyarrow.csv

from rulesys.engine.inputs.quantities import is_number
from rulesys.formats.tables.cells import matching
from rulesys.formats.tables.layout import (
    FIRST_ROWS,
    Layout,
    find_layout,
    is_footer,
    refuse_units_in,
)
from rulesys.formats.tables.limits import LONGEST_ROW
from rulesys.formats.tables.notation import Notation, is_grouped
from rulesys.formats.tables.source import TableSource, text_block
from rulesys.formats.tables.text import TextFile, rest_of_line
from rulesys.model import RulesysError
from rulesys.model.names import counted
from rulesys.model.units import is_unit

BLOCK = 1 << 21
"""Characters."""

_RARE_IN_CELLS = "\t;|"
_SEPARATORS = _RARE_IN_CELLS + ","
_NO_SEPARATOR = "\x1f"
_CELLS_COMPARED = 30
_CODE_HEADER = re.compile(r"(?i)(?:id|no|nr|number|code)\.?$")
_FIELD_LIMIT = threading.Lock()


class Delimited(TableSource):
    laid_out_for_people = True

    def __init__(self, file: TextFile) -> None:
        super().__init__()
        self._file = file
        with file.opened() as text:
            lines = _first_lines(text)
        if declared := re.fullmatch(r'"?sep=([ -~\t])"?\s*', "".join(lines[:1]), re.IGNORECASE):
            lines[0] = "\n"
        self.separator, layout, self._lines_above = _dialect(lines, declared and declared[1])
        layout.require_header()
        self.headers, self.title_units = layout.headers, layout.title_units
        if self.separator == " " and not declared:
            _refuse_split_thousands(self.headers, lines[self._lines_above :])
        self.notation = Notation(self.separator)
        separator = f"\\x{ord(self.separator):02x}"
        # A quote opens a cell only at the cell's start; elsewhere it is an inch mark.
        piece = rf'[^"\r\n]+|(?<=[^{separator}\r\n])"|"(?>(?:[^"]+|"")*)"'
        self._whole_rows = re.compile(rf"(?:(?>(?:{piece})*)(?:[\r\n]|\Z))*")
        cell = rf'(?:"(?:[^"]|"")*"|[^"{separator}\r\n]*)'
        self._tidy_quotes = rf"^{cell}(?:[{separator}\r\n]{cell})*$"
        self._padded_quote = re.compile(rf'{separator} +"')

    def blocks(self) -> Iterator[pa.Table]:
        names = [str(position) for position in range(len(self.headers))]
        footers: list[int] = []
        for line, block in self._text_blocks():
            if table := None if footers else self._regular(block, names):
                yield table
            elif rows := self._irregular(block, line, footers):
                yield text_block(rows, len(names))
        if footers:
            self.notes[f"left out the text under the table, from line {footers[0]:,}"] = None

    def _text_blocks(self) -> Iterator[tuple[int, str]]:
        """Whole rows, with the number of their first line."""
        with self._file.opened() as text:
            line = 1 + sum(1 for _ in islice(text, self._lines_above))
            unfinished = ""
            while more := text.read(BLOCK) + rest_of_line(text, line):
                block = unfinished + more
                end = self._end_of_whole_rows(block)
                block, unfinished = block[:end], block[end:]
                yield line, block
                line += _line_ends(block)
                if len(unfinished) > LONGEST_ROW:
                    break
            if unfinished:
                raise RulesysError(f'line {line:,}: a quote (") opens a cell and is never closed')

    def _end_of_whole_rows(self, block: str) -> int:
        # Arrow's test of the usual case is several times faster than finding the place.
        if '"' not in block or matching(pa.array([block.encode()]), self._tidy_quotes)[0]:
            return len(block)
        return match.end() if (match := self._whole_rows.match(block)) else 0

    def _regular(self, block: str, names: list[str]) -> pa.Table | None:
        """Arrow's parser is the fast one, but wants the same number of cells in every row."""
        if self.separator == " " or ('"' in block and self._padded_quote.search(block)):
            return None
        data = block.encode()
        try:
            return pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(
                    use_threads=False, block_size=len(data) + 1, column_names=names
                ),
                pyarrow.csv.ParseOptions(delimiter=self.separator, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False, column_types=dict.fromkeys(names, pa.string())
                ),
            )
        except pa.ArrowInvalid:
            return None

    def _irregular(self, block: str, first_line: int, footers: list[int]) -> list[list[str]]:
        width, rows = len(self.headers), []
        named = max(at + 1 for at, header in enumerate(self.headers) if header)
        for last, row in _rows(list(io.StringIO(block, newline="")), self.separator):
            line = first_line + last - 1
            if not "".join(row).strip():
                continue
            if len(row) == 1 < named and is_footer(row[0]):
                refuse_units_in(row[0], self.headers)
                footers.append(line)
            elif footers:
                raise _ragged(footers[0], 1, named)
            elif len(row) < named or "".join(row[width:]).strip():
                raise _ragged(line, len(row), named)
            else:
                rows.append((row + [""] * width)[:width])
        return rows


def _ragged(line: int, cells: int, columns: int) -> RulesysError:
    cause = (
        "put quotes around a cell that holds the separator, or name the extra column"
        if cells > columns
        else "which cells are missing cannot be told, so add separators for the empty ones"
    )
    found = counted(cells, "cell")
    return RulesysError(f"line {line:,} has {found}, but the header has {columns}; {cause}")


def _first_lines(text: IO[str]) -> list[str]:
    lines: list[str] = []
    size = 0
    while len(lines) < FIRST_ROWS and (size < BLOCK or len(lines) < 5):
        lines.append(rest_of_line(text, len(lines) + 1))
        size += len(lines[-1])
    return [line.removeprefix("\ufeff") for line in lines if line]


def _line_ends(block: str) -> int:
    return block.count("\n") or block.count("\r")


def _rows(lines: list[str], separator: str) -> list[tuple[int, list[str]]]:
    """Each with the number of its last line."""
    if separator == " ":
        lines = [line.strip() + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    with _long_cells(sum(map(len, lines))):
        return [(reader.line_num, row) for row in reader]


@contextmanager
def _long_cells(longest: int) -> Iterator[None]:
    """The limit is the whole process's, so it is raised only while it would be in the way."""
    with _FIELD_LIMIT:
        before = csv.field_size_limit(max(csv.field_size_limit(), longest))
        try:
            yield
        finally:
            csv.field_size_limit(before)


def _is_spaced(rows: list[list[str]]) -> bool:
    """Whether spaces part columns, and not the words of one column or `85 umol/L`."""
    body = [row for row in rows if row][1:]
    numbers = sum(map(is_number, chain.from_iterable(body)))
    width, count = Counter(map(len, body)).most_common(1)[0] if body else (0, 0)
    joined = [" ".join(row) for row in body]
    if all(map(is_number, joined)):  # as `< 0.2` and `2.1 H` are
        return False
    if any(" 000" in cell for cell in joined) and all(
        is_number(c) or is_grouped(c) for c in joined
    ):
        return False
    same = width > 1 and count > len(body) / 2
    return (
        same and numbers >= len(body) / 2 and not any(len(r) == 2 and is_unit(r[1]) for r in body)
    )


def _refuse_split_thousands(headers: list[str], lines: list[str]) -> None:
    """`250 000` under `platelet count` fills two columns. Only a code would start with a 0."""
    rows = [row for _, row in _rows(lines, " ") if len(row) == len(headers)]
    for at, header in enumerate(headers[1:], 1):
        pairs = [f"{row[at - 1]} {row[at]}" for row in rows]
        split = next((pair for pair in pairs if " 0" in pair), None)
        if split and all(map(is_grouped, pairs)) and not _CODE_HEADER.search(header):
            raise RulesysError(
                f"spaces part its columns, so `{split}` under `{headers[at - 1]} {header}` could "
                "be one number or two; put commas or tabs between the columns"
            )


def _dialect(lines: list[str], declared: str | None) -> tuple[str, Layout, int]:
    """The separator, the layout, and how many lines come before the first patient."""
    best, most = None, -1
    present = [separator for separator in _SEPARATORS if any(separator in line for line in lines)]
    # Commas that stand only between digits, and never in the first line, may be decimal signs.
    if present == [","] and "," not in lines[0] and not re.search(r"\D,|,\D", "".join(lines)):
        present.insert(0, " ")
    for separator in declared or [*present, " ", _NO_SEPARATOR]:
        if best and " " in (separator, best[0]):
            continue
        numbered = _rows(lines, separator)
        rows = [row for _, row in numbered]
        if separator == " " and not declared and not _is_spaced(rows):
            continue
        layout = find_layout(rows)
        if layout is None or (
            len(layout.headers) == 1 and separator != _NO_SEPARATOR and not declared
        ):
            continue
        # With the right separator, few cells hold another. Commas are common in any cell.
        body = (row[:_CELLS_COMPARED] for row in rows[layout.titles :] if len(row) > 1)
        tidy = sum(set(cell).isdisjoint(_RARE_IN_CELLS) for row in body for cell in row)
        if tidy > most:
            # Some programs end each row of patients, but not the header, with a separator.
            patients = [row for row in rows[layout.start :] if row]
            usual = Counter(map(len, patients)).most_common(1)[0][0] if patients else 0
            if not any("".join(row[len(layout.headers) :]).strip() for row in patients):
                layout.headers.extend([""] * (usual - len(layout.headers)))
            best, most = (separator, layout, numbered[layout.start - 1][0]), tidy
    if best is None:
        raise RulesysError("it is empty")
    return best
