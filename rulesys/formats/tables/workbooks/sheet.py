"""The table on one sheet of a workbook, in any of their formats."""

import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import IO, NamedTuple

import pyarrow as pa

from rulesys.formats.tables import limits
from rulesys.formats.tables.layout import FIRST_ROWS, find_layout, is_footer, refuse_units_in
from rulesys.formats.tables.notation import Notation, could_be_thousands
from rulesys.formats.tables.source import CELLS_IN_BLOCK, TableSource, text_block
from rulesys.formats.tables.workbooks.cells import TypedText
from rulesys.model import RulesysError
from rulesys.model.names import name_key, suggestion
from rulesys.model.units import is_unit

MOST_ROWS, MOST_COLUMNS = 1 << 20, 1 << 14
"""Excel's own limits."""


class Merge(NamedTuple):
    """Cells that show the value of the first of them. Positions count from 0."""

    rows: range
    columns: range


class Sheet(NamedTuple):
    title: str
    visible: bool
    rows: Callable[[], Iterable[list[str]]]
    merges: Callable[[], Iterable[Merge]]


class Workbook(TableSource):
    laid_out_for_people = True

    def __init__(self, file: IO[bytes], is_archive: bool, sheet: str | None) -> None:
        super().__init__()
        self._cells = 0
        self._typed_points: set[int] = set()
        kind = ".xlsx" if is_archive else ".xls"
        try:
            with warnings.catch_warnings():
                # They are of styles and extensions, which do not matter to the cells.
                warnings.simplefilter("ignore")
                if not is_archive:
                    from rulesys.formats.tables.workbooks.xls import sheets_of
                elif "content.xml" in _modest_archive(file):
                    from rulesys.formats.tables.workbooks.ods import sheets_of

                    kind = ".ods"
                else:
                    from rulesys.formats.tables.workbooks.xlsx import sheets_of
                self._read(self._choose(sheets_of(file), sheet))
        except RulesysError:
            raise
        except Exception as error:  # the libraries pass on whatever a damaged file leads to
            help = "" if is_archive else "; if it has a password, save a copy without one"
            raise RulesysError(f"it cannot be read as an {kind} workbook: {error}{help}") from None
        self.notation = Notation("", typed_points=frozenset(self._typed_points))

    def blocks(self) -> Iterator[pa.Table]:
        return iter(self._blocks)

    def _choose(self, sheets: list[Sheet], wanted: str | None) -> Sheet:
        if wanted is not None:
            for sheet in sheets:
                if name_key(sheet.title) == name_key(wanted):
                    return sheet
            help = suggestion(wanted, (sheet.title for sheet in sheets))
            raise RulesysError(f"there is no sheet `{wanted}`" + (help and f"; {help}"))
        visible = [sheet for sheet in sheets if sheet.visible]
        if len(visible) == 1:
            return visible[0]
        # A cover sheet has a few lines of text; the table has rows of several cells.
        tables = [
            sheet
            for sheet in visible
            if sum(sum(map(bool, row)) > 1 for row in islice(self._rows(sheet), FIRST_ROWS)) > 1
        ]
        if len(tables) > 1:
            others = ", ".join(f"`{sheet.title}`" for sheet in tables[1:6])
            self.notes[f"read the sheet `{tables[0].title}`, and not {others}"] = None
        return next(chain(tables, visible, sheets))

    def _rows(self, sheet: Sheet) -> Iterator[list[str]]:
        for number, cells in enumerate(sheet.rows()):
            self._count(len(cells))
            if number >= MOST_ROWS:
                raise RulesysError(f"the sheet `{sheet.title}` has more rows than Excel allows")
            while cells and not cells[-1]:
                cells.pop()
            yield cells

    def _count(self, cells: int) -> None:
        self._cells += cells
        if self._cells > limits.MOST_WORKBOOK_CELLS:
            raise RulesysError(
                f"it has more than {limits.MOST_WORKBOOK_CELLS:,} cells, which is the limit for a "
                "workbook; save the sheet as CSV"
            )

    def _read(self, sheet: Sheet) -> None:
        merges, rows = list(sheet.merges()), self._rows(sheet)
        first = list(islice(rows, FIRST_ROWS))
        for merge in merges:  # one unit over several columns
            at, columns = merge.rows.start, merge.columns
            if at < len(first) and is_unit(unit := "".join(first[at][columns.start :][:1])):
                first[at][columns.start : columns.stop] = [unit] * len(columns[:MOST_COLUMNS])
        width = max(map(len, first), default=0)
        layout = find_layout([row + [""] * (width - len(row)) for row in first])
        if layout is None:
            raise RulesysError(f"the sheet `{sheet.title}` has no header in its first rows")
        layout.require_header()
        self.title_units = layout.title_units
        body = self._filled_down(chain(first[layout.start :], rows), layout.start, merges)
        body, parts, total = self._above_footers(filter(None, body), layout.headers), [], 0
        while block := list(islice(body, max(CELLS_IN_BLOCK // width, 1))):
            width, total = max(width, *map(len, block)), total + len(block)
            self._cells = max(self._cells, width * total)
            self._count(0)
            self._typed_points.update(
                position
                for row in block
                for position, cell in enumerate(row)
                if type(cell) is TypedText and could_be_thousands(cell)
            )
            parts.append(text_block([row + [""] * (width - len(row)) for row in block], width))
        self.headers = layout.headers + [""] * (width - len(layout.headers))
        self._blocks = [
            pa.table(
                part.columns + [pa.repeat("", len(part))] * (width - part.num_columns),
                [*map(str, range(width))],
            )
            for part in parts
        ]

    def _filled_down(
        self, rows: Iterable[list[str]], start: int, merges: list[Merge]
    ) -> Iterator[list[str]]:
        """A cell that is merged over several patients belongs to each of them."""
        starting: dict[int, list[Merge]] = {}
        for merge in merges:
            starting.setdefault(merge.rows.start, []).append(merge)
        shared: dict[int, tuple[int, str]] = {}
        for number, row in enumerate(rows, start):
            shared = {at: held for at, held in shared.items() if number < held[0]}
            for at, (_, text) in shared.items() if row else ():
                self._count(max(at + 1 - len(row), 0))
                row += [""] * (at + 1 - len(row))
                row[at] = text
            for merge in starting.get(number, ()):
                if merge.columns.start < len(row):
                    shared[merge.columns.start] = merge.rows.stop, row[merge.columns.start]
            yield row

    def _above_footers(self, rows: Iterable[list[str]], headers: list[str]) -> Iterator[list[str]]:
        """A patient may have only a name, so a footer must be a last line of several words."""
        held: list[list[str]] = []
        for row in rows:
            held.append(row)
            if not (len(row) == 1 < len(headers) and is_footer(row[0], fewest_words=4)):
                yield from held
                held = []
        for (text,) in held:
            refuse_units_in(text, headers)
            self.notes["left out the text under the table"] = None


def _modest_archive(file: IO[bytes]) -> list[str]:
    """Its files' names. It is judged by the sizes that it states, which `zipfile` holds it to."""
    packed = file.seek(0, 2)
    with zipfile.ZipFile(file) as archive:
        entries = archive.infolist()
    unpacked = sum(entry.file_size for entry in entries)
    if unpacked > min(limits.LARGEST_WORKBOOK, max(packed * limits.TIGHTEST_PACKING, 1 << 22)):
        raise RulesysError(
            f"it would unpack to {unpacked >> 20:,} MB; the limit for a workbook is "
            f"{limits.LARGEST_WORKBOOK >> 20} MB, and {limits.TIGHTEST_PACKING} times its own "
            "size; save the sheet as CSV"
        )
    return [entry.filename for entry in entries]
