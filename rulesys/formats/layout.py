"""Finds the header among the first rows of a table that was laid out for people."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rulesys.engine.binding import looks_like_unit

FIRST_ROWS = 100
"""How many rows are looked at."""

NUMBER = re.compile(r"[<>≤≥]?=?\s*[-+−]?[.,]?[0-9][0-9.,]*(?:[eE][-+]?[0-9]+)?")

Row = Sequence[str]


class Layout(NamedTuple):
    headers: list[str]
    titles: int
    """Rows above the header, empty ones included."""
    start: int
    """Rows above the first patient."""


def find_layout(rows: Sequence[Row]) -> Layout | None:
    """None if no row can be a header."""
    filled = [
        (at, [cell.strip() for cell in row]) for at, row in enumerate(rows) if "".join(row).strip()
    ]
    if not filled:
        return None
    widest = max(_width(row) for _, row in filled)
    chosen = next(n for n, (_, row) in enumerate(filled) if _width(row) > widest / 2)
    while _is_title(filled[chosen:]):
        chosen += 1
    at, headers = filled[chosen]
    if chosen and _numbers(headers) > _width(headers) / 2:
        # Patients, under a header with few names or none.
        at, headers = filled[chosen := chosen - 1]
        if len(headers) < widest:
            return None
    headers = [" ".join(header.split()) for header in headers]
    for below, row in filled[chosen + 1 : chosen + 2]:
        units = [cell.strip("()[] -–") for cell in row] + [""] * len(headers)
        # Dashes stand for no unit, or rule off the header.
        stated = sum(map(_is_unit, units)) >= max(_width(units) / 2, 1) and not _numbers(row)
        stated &= any(_numbers(later) for _, later in filled[chosen + 2 :])
        if stated or (_width(row) > 1 and not _width(units)):
            pairs = zip(headers, units, strict=False)
            headers = [f"{header} ({unit})" if unit else header for header, unit in pairs]
            return Layout(headers, at, below + 1)
    return Layout(headers, at, at + 1)


def _is_title(rows: Sequence[tuple[int, Row]]) -> bool:
    """Whether the first is a line such as `Exported, 2024-05-01`, with a better header below."""
    if len(rows) < 3:
        return False
    (_, first), numeric = rows[0], (n for n, (_, row) in enumerate(rows) if n and _numbers(row))
    patient = next(numeric, 0)
    for n in range(1, patient):
        at, row = rows[n]
        names = [cell for cell in row if cell]
        if len(set(names)) == len(names) and not any(map(_is_unit, names)):
            # A header may lack a first name, over row numbers.
            lacking = _width(row) - _width(first) - (not first[0])
            if lacking > 0 or (lacking == 0 and at > rows[n - 1][0] + 1 and n == patient - 1):
                return True
    return False


def _is_unit(text: str) -> bool:
    """Stricter than for a header's brackets: `y`, `m` and `01/02/2024` are patients' values."""
    lettered = text == "%" or (len(text) > 2 and re.search(r"[^\W\d]", text))
    numbered = re.match(r"(?!10[\^*eE⁰-⁹³])[<>≤≥=\s]*[0-9]", text)
    return bool(lettered) and looks_like_unit(text) and not numbered


def _width(row: Row) -> int:
    return sum(map(bool, row))


def _numbers(row: Row) -> int:
    return sum(bool(NUMBER.fullmatch(cell)) for cell in row)
