"""Whether a table writes 1.5 or 1,5, and so what `1,234` and `1.234` mean in it.

A column's own plain cases decide for it, and failing those the other columns', if they agree. A
cell with nothing to go by is left in a form that is read as invalid.
"""

import re
from dataclasses import dataclass, field
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from rulesys.formats.tables.cells import holds, is_text, matching, whole

Meaning = Literal["decimal", "thousands"] | None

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
    """Of a text table. Empty for a workbook, whose own numbers have points in any country."""
    decimal: str | None = None
    """The user's word."""
    typed_points: frozenset[int] = frozenset()
    """A workbook's columns that have the likes of `1.234` as text, not as a number."""
    seen: dict[str, set[int]] = field(default_factory=lambda: {".": set(), ",": set()})
    """For each decimal sign, the columns that plainly have it."""

    def learn(self, block: pa.Table) -> None:
        for position, cells in enumerate(block.columns):
            for mark, columns in self.seen.items():
                if position not in columns and is_text(cells) and _shows(whole(cells), mark):
                    columns.add(position)

    def standard(self, position: int, cells: pa.Array) -> pa.Array:
        """Without stray spaces, and with numbers as `1234.5`."""
        if holds(cells, _GAPS + "\t\r\n"):
            cells = _replaced(pc.utf8_trim_whitespace(cells), _GAPPED, r"\1\2")
        point, comma = self._meanings(position)
        if point != "decimal" and holds(cells, "."):
            cells = _replaced(cells, _EITHER["."], r"\1\2\3" if point else r"\1.\2 or \1\2\3")
            cells = _replaced(cells, _MILLIONS, r"\1\2\3") if point else cells
        if comma == "decimal" and holds(cells, ","):
            return _replaced(cells, _COMMA, r"\1.\2")
        if comma and holds(cells, ","):
            return _replaced(cells, _EITHER[","], r"\1\2\3")
        return cells

    def _meanings(self, position: int) -> tuple[Meaning, Meaning]:
        """Of the point in `1.234` and of the comma in `1,234`."""
        own = {mark for mark, columns in self.seen.items() if position in columns}
        marks = own or {mark for mark, columns in self.seen.items() if columns}
        if self.decimal:
            own = marks = {self.decimal}
        if not self.separator:
            sure = position not in self.typed_points or own == {"."}
            if self.decimal == ".":
                return "decimal", "thousands"
            return "decimal" if sure else None, "decimal" if "," in own else None
        if marks == {"."}:
            return "decimal", "thousands"
        if marks == {","}:
            # Commas between the cells speak against what another column's decimal commas suggest.
            return ("thousands", "decimal") if own or self.separator != "," else (None, None)
        return None if self.separator == ";" or (marks and not own) else "decimal", None


def _shows(cells: pa.Array, mark: str) -> bool:
    if not holds(cells, mark):
        return False
    early = any(re.match(_PLAIN[mark], cell or "") for cell in cells[:4].to_pylist())
    return early or bool(matching(cells.unique(), _PLAIN[mark]).any())


def could_be_thousands(cell: str) -> bool:
    return "." in cell and bool(re.match(_EITHER["."], cell))


def is_grouped(cell: str) -> bool:
    """As `250 000` is."""
    return bool(re.match(_GAPPED, cell))


def is_ambiguous(cell: str) -> bool:
    """For a cell as `Notation.standard` leaves it."""
    return bool(re.match(_EITHER[","], cell) or re.match(r"\S+\.[0-9]{3} or ", cell))


def _replaced(cells: pa.Array, pattern: str, replacement: str) -> pa.Array:
    """Each different cell is looked at once."""
    encoded = cells.dictionary_encode()
    return pc.replace_substring_regex(encoded.dictionary, pattern, replacement).take(
        encoded.indices
    )
