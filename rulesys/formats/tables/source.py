"""What the reader of each file format gives."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from rulesys.formats.tables.notation import Notation

CELLS_IN_BLOCK = 1 << 19
LABELS = "rulesys_labels"
"""The key in a DataFrame's `attrs` of each header's `ColumnLabels`, as plain lists."""
TITLE_UNITS = "rulesys_title_units"
"""The key there of `TableSource.title_units`."""


class ColumnLabels(NamedTuple):
    """What a statistics package knows of a column besides its name."""

    title: str
    codes: Mapping[str, float | str]
    """The code behind each label that stands in the cells."""


def labels_of(frame: pd.DataFrame) -> dict[str, ColumnLabels]:
    return {header: ColumnLabels(*own) for header, own in frame.attrs.get(LABELS, {}).items()}


class TableSource:
    headers: list[str]
    notation: Notation
    laid_out_for_people = False
    """Whether its cells are all text, among which may be empty rows, headers and totals."""
    title_units: tuple[str, ...] = ()
    """Units, or systems such as `SI`, that a title states without naming a column."""

    def __init__(self) -> None:
        self.notes: dict[str, None] = {}
        """In order, and once each however often the file is read."""
        self.labels: dict[str, ColumnLabels] = {}
        """By header."""

    def blocks(self) -> Iterator[pa.Table]:
        """The rows, from the start."""
        raise NotImplementedError


def text_block(rows: Sequence[Sequence[str]], width: int) -> pa.Table:
    """From rows of that width."""
    columns = zip(*rows, strict=True) if rows else [()] * width
    return pa.table([pa.array(cells, pa.string()) for cells in columns], [*map(str, range(width))])
