"""Finds the header among the first rows of a table that was laid out for people."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from rulesys.engine.inputs.names import split_header
from rulesys.engine.inputs.quantities import is_number, parse_quantity
from rulesys.engine.inputs.values import MISSING
from rulesys.model import RulesysError
from rulesys.model.units import is_unit, looks_like_unit, same_unit
from rulesys.model.units.systems import CONVENTIONAL, SI

FIRST_ROWS = 100
"""How many rows are looked at."""

_UNIT_AFTER = r"(?:\s+(?:values?|levels?|is|are|given|measured|in))*[\s:=(\[]+([^\s,;()\[\]]+)"
_SYSTEMS = {
    SI: r"(?<![\w-])S\.?I\b\.?(?:[\s-]*(?i:units?|einheiten|values|system)|\)|\s*$)"
    r"|(?i:\b(?:unit[eés]*|einheiten)\b.{0,12}\b(?:s\.?i|metric)\b|\b(?:si|metric) units)",
    CONVENTIONAL: r"(?i)\b(?:conventional|traditional|customary|imperial|US) units"
    r"|\bunits?\b.{0,12}\b(?:conventional|traditional|customary|imperial|(?-i:US))\b",
}

Row = Sequence[str]


class Layout(NamedTuple):
    headers: list[str]
    titles: int
    """Rows above the header, empty ones included."""
    start: int
    """Rows above the first patient."""
    lacks_header: bool
    """Whether `headers` are the first patient's values."""
    title_units: tuple[str, ...]

    def require_header(self) -> None:
        if self.lacks_header:
            shown = ", ".join(f"`{cell[:20]}`" for cell in self.headers[:5])
            raise RulesysError(
                f"it has no header: its first row ({shown}) is a patient's values; "
                "add a first row that names the columns"
            )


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
    if chosen and _numbers(headers):
        above = filled[chosen - 1][1]
        named = _width(above) > 1 and len(above) == len(headers) and not _numbers(above)
        if named or _numbers(headers) > _width(headers) / 2:
            # These are patients, under a header that leaves many columns without a name.
            at, headers = filled[chosen := chosen - 1]
            if len(headers) < widest:
                return None
    headers = [" ".join(header.split()) for header in headers]
    start, below = at + 1, [row for _, row in filled[chosen + 1 :]]
    unit_row = None
    for beside, row in [*filled[chosen + 1 : chosen + 2], *filled[max(chosen - 1, 0) : chosen]]:
        units = [cell.strip("()[] -–") for cell in row] + [""] * len(headers)
        if _is_unit_row(row, units, below[1:] if beside > at else None):
            pairs = zip(headers, units, strict=False)
            headers = [_with_unit(header, unit) for header, unit in pairs]
            start, unit_row = max(start, beside + 1), beside
            break
    title_units: list[str] = []
    for line, title in filled[:chosen]:
        text = " ".join(title)[:1000]
        headers = [_with_unit(header, _unit_named(text, header)) for header in headers]
        stated = _units_of_no_column(text, headers)
        title_units += [unit for unit in stated if line != unit_row or unit in _SYSTEMS]
    return Layout(headers, at, start, _is_patient(headers, below), tuple(title_units))


def _with_unit(header: str, unit: str) -> str:
    own = split_header(header)[1]
    if not looks_like_unit(unit) or (own and same_unit(own, unit)):
        return header
    if is_unit(own):
        raise RulesysError(f"the column `{header}` is also said to be in {unit}; correct one")
    return f"{header} ({unit})"


def _is_unit_row(row: Row, units: Row, patients: Sequence[Row] | None) -> bool:
    """`patients` are the rows below it, or None if it is above the header."""
    if _numbers(row):
        return False
    stated = [at for at, unit in enumerate(units) if _is_unit(unit)]
    mostly = len(stated) >= max(_width(units) / 2, 1)
    if patients is None:
        return (mostly or any(is_unit(units[at]) for at in stated)) and any(units[1:])
    if _width(row) > 1 and not _width(units):  # dashes stand for no unit, or rule off the header
        return True
    over_numbers = (
        is_unit(units[at]) and _numbers(later[at : at + 1]) for at in stated for later in patients
    )
    return (mostly and any(map(_numbers, patients))) or any(over_numbers)


def _unit_named(text: str, header: str) -> str:
    """The unit that a remark such as `Bilirubin in µmol/L` gives a column."""
    stem = split_header(header)[0]
    if not stem or stem.casefold() not in text.casefold():
        return ""
    match = re.search(rf"(?<!\w){re.escape(stem)}{_UNIT_AFTER}", text, re.IGNORECASE)
    unit = match[1].rstrip(".") if match else ""
    return unit if len(unit) > 1 and is_unit(unit) else ""


def _units_of_no_column(text: str, headers: Sequence[str]) -> list[str]:
    """What a remark such as `Units: SI` or `All values in mmol/L` says of the whole table."""
    named = {_unit_named(text, header) for header in headers}
    # A unit after a number is a threshold's or a reference range's.
    words = (
        word.rstrip(".")
        for word in re.findall(r"(?<![0-9] )(?<![^\s,;:=(\[])[^\s,;:=()\[\]]+", text)
    )
    units = [w for w in words if re.search("[/°]", w) and is_unit(w) and w not in named]
    return [system for system, pattern in _SYSTEMS.items() if re.search(pattern, text)] + units


def is_footer(text: str, fewest_words: int = 2) -> bool:
    """Such as `(583 rows affected)`, and not a patient's row with the wrong separator."""
    words = re.search(r"[^\W\d]{3}", text) and len(text.split()) >= fewest_words
    words = words or text.strip() == "```"  # the end of a table that was copied from Markdown
    return bool(words) and not any(text.count(separator) > 1 for separator in "\t;|")


def refuse_units_in(footer: str, headers: Sequence[str]) -> None:
    """The rows above it have been read by then."""
    for header in headers:
        if _with_unit(header, unit := _unit_named(footer[:1000], header)) != header:
            raise RulesysError(
                f"the text under the table gives the unit of `{header}`; "
                f"put it in the header, as `{header} ({unit})`"
            )
    stated = _units_of_no_column(footer[:1000], headers)
    if stated and not any("/" in split_header(header)[1] for header in headers):
        raise RulesysError(
            f"the text under the table says that its units are {stated[0]}; "
            "put each column's unit in its header"
        )


def _is_patient(headers: Row, below: Sequence[Row]) -> bool:
    """Whether the supposed header has a number over each column of numbers, and no names."""
    numbers = [header for header in headers if is_number(header)]
    if not numbers or not below:
        return False
    if all(number.isdecimal() for number in numbers) and len(numbers) > 1:
        steps = {int(second) - int(first) for first, second in pairwise(numbers)}
        if steps == {1} or (len(steps) == 1 and len(numbers) > 3 and min(steps) > 0):
            return False  # numbered columns, years or times
    words = [(at, h) for at, h in enumerate(headers) if h and not parse_quantity(h)]
    columns = [[row[at] for row in below if at < len(row)] for at, _ in words]
    if any(_numbers(cells) > len(cells) / 2 for cells in columns):
        return False
    return not words or any(h in cells for (_, h), cells in zip(words, columns, strict=True))


def _is_title(rows: Sequence[tuple[int, Row]]) -> bool:
    """Whether the first is a line such as `Exported, 2024-05-01`, with a better header below."""
    patient = next((n for n, (_, row) in enumerate(rows) if n and _numbers(row)), 0)
    first, cells = rows[0][1], rows[patient][1]
    for n in range(1, patient):
        at, row = rows[n]
        if _could_be_header(row, [later for _, later in rows[n + 1 :]]):
            # A header may lack a first name, over row numbers.
            lacking = _width(row) - _width(first) - (not first[0])
            set_apart = at > rows[n - 1][0] + 1 and lacking == 0 and all(row[1:])
            fits_better = len(first) != len(row) == len(cells) and all(row[1:])
            if lacking > 0 or (n == patient - 1 and (set_apart or fits_better)):
                return True
    return False


def _could_be_header(row: Row, below: Sequence[Row]) -> bool:
    """A patient with no numbers has missing ones, or words that come again further down."""
    names = [cell for cell in row if cell]
    if len(set(names)) < len(names) or any(map(_is_unit, names)):
        return False
    # `Na` is sodium.
    if any(name.lower() in MISSING and name != "Na" for name in names):
        return False
    return not any(a and a == b for later in below for a, b in zip(row, later, strict=False))


def _is_unit(text: str) -> bool:
    """Stricter than for a header's brackets: `y`, `m` and `01/02/2024` are patients' values."""
    lettered = text == "%" or (len(text) > 2 and re.search(r"[^\W\d]", text))
    numbered = re.match(r"(?!10[\^*eE⁰-⁹³])[<>≤≥=\s]*[0-9]", text)
    return bool(lettered) and looks_like_unit(text) and not numbered


def _width(row: Row) -> int:
    return sum(map(bool, row))


def _numbers(row: Row) -> int:
    return sum(map(is_number, row))
