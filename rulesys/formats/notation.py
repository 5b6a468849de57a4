"""Whether a table writes 1.5 or 1,5, and so what `1,234` and `1.234` mean in it.

A column's own plain cases decide for it, and failing those the other columns', if they agree. A
cell with nothing to go by is left in a form that is read as invalid.
"""

import re
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from rulesys.formats.cells import holds, is_text, matching, whole

_BEFORE = r"^[\s<>=≤≥]*[-+−]?"
_AFTER = r"(?:[eE][-+]?[0-9]+)?(?:\s*[^\s0-9.,:;/-].*|\s+[0-9].*[^0-9]|\s*)$"
"""An exponent and a unit."""


def _plain_case(mark: str, other: str) -> str:
    """A number whose `mark` can only be its decimal sign."""
    fractions = rf"[0-9]*[{mark}](?:[0-9]{{1,2}}|[0-9]{{4,}})|(?:0?|[0-9]{{4,}})[{mark}][0-9]{{3}}"
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{other}][0-9]{{3}})+[{mark}][0-9]+"
    return rf"{_BEFORE}(?:{fractions}|{grouped})(?:[eE][-+]?[0-9]+)?\s*$"


_PLAIN = {".": _plain_case(".", ","), ",": _plain_case(",", ".")}
_EITHER = {mark: rf"({_BEFORE}[1-9][0-9]{{0,2}})[{mark}]([0-9]{{3}})({_AFTER})" for mark in ".,"}
_MILLIONS = rf"({_BEFORE}[1-9][0-9]{{0,2}})[.]([0-9]{{3}})[.]([0-9]{{3}}{_AFTER})"
_COMMA = rf"({_BEFORE}[0-9]*),([0-9]+{_AFTER})"
_GAPS = " '’\u00a0\u202f"
_GAPPED = rf"({_BEFORE}[1-9][0-9]{{0,2}})[{_GAPS}]([0-9]{{3}}(?:[.,][0-9]+)?)$"


@dataclass
class Notation:
    separator: str
    """Of a text table. Empty for a workbook or Parquet, whose own numbers tell nothing."""
    decimal: str | None = None
    """The user's word."""
    seen: dict[str, set[int]] = field(default_factory=lambda: {".": set(), ",": set()})
    """For each decimal sign, the columns that plainly have it."""

    def learn(self, block: pa.Table) -> None:
        for position, cells in enumerate(block.columns):
            for mark in ".," if self.separator else ",":
                if is_text(cells) and position not in self.seen[mark]:
                    cells = whole(cells)
                    if holds(cells, mark) and matching(cells, _PLAIN[mark]).any():
                        self.seen[mark].add(position)

    def _marks(self, position: int) -> tuple[set[str], set[str]]:
        """The decimal signs in use in this column, and those to go by."""
        if self.decimal:
            return {self.decimal}, {self.decimal}
        own = {mark for mark, columns in self.seen.items() if position in columns}
        return own, own or {mark for mark, columns in self.seen.items() if columns}

    def standard(self, position: int, cells: pa.Array) -> pa.Array:
        """Without stray spaces, and with numbers as `1234.5`."""
        if holds(cells, _GAPS + "\t\r\n"):
            cells = _replaced(pc.utf8_trim_whitespace(cells), _GAPPED, r"\1\2")
        own, marks = self._marks(position)
        if holds(cells, ".") and not self._point_is_decimal(own, marks):
            # Commas that separate the cells speak against decimal commas elsewhere in the file.
            grouping = marks == {","} and (bool(own) or self.separator != ",")
            cells = _replaced(cells, _EITHER["."], r"\1\2\3" if grouping else r"\1.\2 or \1\2\3")
            cells = _replaced(cells, _MILLIONS, r"\1\2\3") if grouping else cells
        if holds(cells, ","):
            if marks == {","} and (own or self.separator != ","):
                cells = _replaced(cells, _COMMA, r"\1.\2")
            elif marks == {"."}:
                cells = _replaced(cells, _EITHER[","], r"\1\2\3")
        return cells

    def _point_is_decimal(self, own: set[str], marks: set[str]) -> bool:
        if not self.separator or marks == {"."}:
            return True
        if "." in marks:
            return "." in own or self.separator != ";"
        return not marks and self.separator != ";"


def is_ambiguous(cell: str) -> bool:
    """For a cell as `Notation.standard` leaves it."""
    return bool(re.match(_EITHER[","], cell) or re.match(r"\S+\.[0-9]{3} or ", cell))


def _replaced(cells: pa.Array, pattern: str, replacement: str) -> pa.Array:
    """Each different cell is looked at once."""
    encoded = cells.dictionary_encode()
    return pc.replace_substring_regex(encoded.dictionary, pattern, replacement).take(
        encoded.indices
    )
