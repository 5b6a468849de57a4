"""Reads one input's column of a table, each cell in the unit that is stated for it."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rulesys.engine.inputs.batch import Column
from rulesys.engine.inputs.quantities import (
    PLAIN_NUMBER,
    Unreadable,
    is_number,
    parse_quantity,
    stated_limit,
    widened,
)
from rulesys.engine.inputs.values import MISSING, Reader, State
from rulesys.formats.tables.cells import plain_numbers, whole
from rulesys.model import Unit
from rulesys.model.names import name_key
from rulesys.model.units import find_unit, is_unit, names_unit

Array = Any
"""A NumPy array, or one of pandas' extension arrays."""

NO_UNIT_IN_ROW = "has a blank in its unit column (fill it in, or give the column's unit)"
_FEW = 64
"""Up to this many different cells are sooner read one by one."""
_SAMPLED = 500
_STATEMENT = re.compile(r"(?:[0-9.,]+ ?[-–] ?[0-9.,]+ ?)?(.*[/°].*)")
"""A unit that nothing else could be taken for, alone or after a reference range."""

_parsed = lru_cache(1 << 14)(parse_quantity)


class Cells(NamedTuple):
    values: Array
    units: Array | None = None
    """The same rows of its unit column."""

    def rows(self, rows: slice | np.ndarray) -> "Cells":
        return Cells(self.values[rows], None if self.units is None else self.units[rows])


class Numbers(NamedTuple):
    """A column's cells before any unit is applied."""

    bare: np.ndarray
    """The number in each cell that names no unit, or its limit if censored. Others are NaN."""
    units: Counter[str]
    """How many cells name each unit."""
    headings: list[str]
    """Cells that are nothing but a unit."""


def array_of(column: pd.Series) -> Array:
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def read_column(reader: Reader, cells: Cells, unit: Unit | None = None) -> Column:
    """`unit` is the header's. A unit column's cell wins over it, and the cell's own over both."""
    if cells.units is None:
        return _in_unit(reader, cells.values, unit)
    codes, texts = unit_texts(cells.units)
    groups: dict[Unit | str | None, list[int]] = {}
    for code, text in enumerate(texts):
        groups.setdefault(_row_unit(reader, text, unit), []).append(code)
    parts = []
    for stated, members in groups.items():
        rows = np.flatnonzero(np.isin(codes, members))
        values = cells.values[rows]
        if isinstance(stated, str):
            bare = ~np.isnan(numbers_in(reader, values).bare)
            column = _in_unit(reader, values, None).replaced(bare, reader.invalid(stated))
        else:
            column = _in_unit(reader, values, stated)
        parts.append((rows, column))
    return _merged(parts)


def _row_unit(reader: Reader, text: str, otherwise: Unit | None) -> Unit | str | None:
    """The unit that a unit column's cell gives a bare number, or why that number is invalid."""
    variable = reader.variable
    if not variable.units:
        return reader.unit_problem if names_unit(text) else None
    if not text:
        return otherwise or (None if variable.unit == "ratio" else NO_UNIT_IN_ROW)
    return find_unit(variable.units, text) or reader.unit_problem


def unit_texts(units: Array) -> tuple[np.ndarray, list[str]]:
    """Each row's position among a unit column's different texts. A blank is empty."""
    codes, distinct = factorized(units)
    texts = (str(cell).strip() for cell in distinct)
    return codes + 1, ["", *("" if name_key(text) in (*MISSING, "-") else text for text in texts)]


def stated_units(column: pd.Series) -> list[str]:
    """The different units among the cells of what may be a unit column."""
    if column.dtype.kind in "fiub":
        return []
    return [text for text in unit_texts(array_of(column))[1] if names_unit(text)]


def holds_measurements(column: pd.Series) -> bool:
    """By its first cells. A column that is blank there may."""
    texts = {str(cell).strip() for cell in column.dropna().iloc[:_SAMPLED].tolist()} - {""}
    return not texts or any(is_number(text) and text not in ("0", "1") for text in texts)


def mentioned_units(column: pd.Series) -> set[str]:
    """What may be units among the first cells of a column whose header promises none."""
    if column.dtype.kind in "fiubmM":
        return set()
    texts = {str(cell).strip() for cell in column.iloc[:_SAMPLED].tolist()}
    found = (_STATEMENT.fullmatch(text) for text in texts if len(text) < 50)
    return {match[1] for match in found if match and re.search(r"[^\W\d]", match[1])}


def typed_cell(reader: Reader, cells: Cells, row: int, unit: Unit | None) -> object:
    """One cell as it would have to be typed on its own, so with its unit."""
    own = cells.rows(slice(row, row + 1))
    cell, name = own.values[0], unit.name if unit and unit.steps else ""
    if own.units is not None:
        codes, texts = unit_texts(own.units)
        stated = _row_unit(reader, text := texts[codes[0]], unit)
        if isinstance(stated, str):
            name = text or "(no unit)"
        else:
            name = stated.name if stated and stated.steps else ""
    if not name or np.isnan(numbers_in(reader, own.values).bare[0]):
        return cell
    quantity = parse_quantity(str(cell))
    return f"{str(cell).strip().removesuffix(quantity.flag if quantity else '').strip()} {name}"


def _in_unit(reader: Reader, values: Array, unit: Unit | None) -> Column:
    numeric = not reader.variable.values
    if numeric and values.dtype.kind in "fiu":
        return Column.of_numbers(reader, floats(values), unit)

    def one_by_one(cells: Array) -> Column:
        """With an unknown reading last, for the code of a blank."""
        return Column.of_readings([*(reader.read(cell, unit) for cell in cells), reader.unknown])

    codes, distinct = factorized(values)
    if not (numeric and len(distinct) > _FEW):
        return one_by_one(distinct)[codes]
    parts, left = [], np.ones(len(distinct), bool)
    for rows, numbers, stated in _simple_cells(reader, distinct):
        parts.append((rows, Column.of_numbers(reader, numbers, stated or unit)))
        left[rows] = False
    parts.append((np.append(np.flatnonzero(left), len(distinct)), one_by_one(distinct[left])))
    return _merged(parts)[codes]


def _simple_cells(
    reader: Reader, distinct: Array
) -> Iterator[tuple[np.ndarray, np.ndarray, Unit | None]]:
    """The cells that are just a number, then those with each unit: positions, numbers and unit."""
    texts = _texts(distinct)
    numbers = plain_numbers(texts)
    yield (rows := np.flatnonzero(~np.isnan(numbers))), numbers[rows], None
    if len(texts) - len(rows) <= _FEW:
        return
    parts = pc.extract_regex(texts, rf"^(?P<number>{PLAIN_NUMBER}) (?P<unit>[^0-9].{{0,40}})$")
    numbers, endings = plain_numbers(parts.field(0)), parts.field(1).dictionary_encode()
    usable = ~np.isnan(numbers) & ~np.isin(numbers, list(reader.missing_numbers))
    for code, ending in enumerate(endings.dictionary.to_pylist()[:_FEW]):
        quantity = parse_quantity(f"1 {ending}")
        named = quantity and quantity.is_exact and quantity.unit and not quantity.flag
        if named and (stated := find_unit(reader.variable.units, ending)):
            rows = np.flatnonzero(usable & (endings.indices.to_numpy() == code))
            yield rows, numbers[rows], stated


def _merged(parts: list[tuple[np.ndarray, Column]]) -> Column:
    """From parts of a column of numbers, each with the positions of its rows."""
    positions = np.concatenate([rows for rows, _ in parts])
    order = np.empty_like(positions)
    order[positions] = np.arange(len(positions))
    return reduce(Column.followed_by, [column for _, column in parts])[order]


def numbers_in(reader: Reader, values: Array) -> Numbers:
    """In range or not. A code for a missing value is no number."""
    units, headings = Counter[str](), []
    if values.dtype.kind in "fiub":
        bare = floats(values)
    else:
        codes, distinct = factorized(values)
        numbers = plain(distinct)
        worded = np.flatnonzero(np.isnan(numbers))
        counts = np.bincount(codes + 1, minlength=len(distinct) + 1)[worded + 1]
        for at, cell, count in zip(worded, distinct[worded], counts.tolist(), strict=True):
            if (quantity := _parsed(str(cell))) and quantity.unit:
                units[quantity.unit] += count
            elif quantity:
                with suppress(Unreadable):
                    numbers[at] = quantity.ends()[0]
            elif "/" in (text := str(cell).strip("()[] ")) and is_unit(text):
                headings.append(text)
        bare = np.append(numbers, np.nan)[codes]
    if reader.missing_numbers:
        bare = np.where(np.isin(bare, list(reader.missing_numbers)), np.nan, bare)
    return Numbers(bare, units, headings)


def at_limits(column: Column, domain: tuple[float, float]) -> np.ndarray:
    """One number for each row: a censored value's limit, a stretch's middle, or else NaN."""
    if column.state is None:
        return column.low
    values = np.where(column.state == State.KNOWN, column.low, np.nan)
    if len(vague := np.flatnonzero(column.state == State.INTERVAL)):
        low, high = column.low[vague], column.high[vague]
        with np.errstate(invalid="ignore"):
            middle = low / 2 + high / 2
        ends = np.where(low == domain[0], high, np.where(high == domain[1], low, middle))
        distinct, positions = np.unique(ends, return_inverse=True)
        values[vague] = np.array([stated_limit(end) for end in distinct])[positions]
    return values


def floats(values: Array) -> np.ndarray:
    if not isinstance(values, np.ndarray):
        kind = f"f{values.dtype.itemsize}" if values.dtype.kind == "f" else float
        values = values.to_numpy(kind, na_value=np.nan)
    return widened(values) if values.dtype == np.float32 else values.astype(float, copy=False)


def factorized(values: Array) -> tuple[np.ndarray, Array]:
    """Each row's position among the different cells, or −1 for a blank."""
    if values.dtype.kind in "mM":
        values = np.asarray(pd.Series(values).astype(object))
    try:
        return pd.factorize(values)
    except TypeError:  # a cell holds a list or the like
        return np.arange(len(values)), np.asarray(values, object)


def plain(distinct: Array) -> np.ndarray:
    """Each cell's number; NaN for every cell that says more, or less, than one number."""
    return plain_numbers(_texts(distinct))


def _texts(distinct: Array) -> pa.Array:
    if not isinstance(distinct.dtype, pd.StringDtype):
        distinct = [str(cell) for cell in distinct]
    return whole(pa.array(pd.array(distinct, dtype="string[pyarrow]")))
