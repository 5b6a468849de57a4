"""What a reader of records gives."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

ONGOING = "2200-12-31"
"""The end of a diagnosis or medicine that has none."""


class Result(NamedTuple):
    """One result for one input. All of it is text, as it was written."""

    patient: str
    input: str
    time: str
    value: str
    unit: str = ""
    until: str = ""
    """When a diagnosis or medicine ends. Empty for a measurement."""


def block_of(results: list[Result]) -> pa.Table:
    columns = zip(*results, strict=True) if results else [()] * len(Result._fields)
    return pa.table([pa.array(column, pa.string()) for column in columns], list(Result._fields))


class RecordSource:
    """One with no results. Readers of files extend it."""

    title_units: tuple[str, ...] = ()
    """What a table's title says of units."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.time_name = "the time"
        self.has_units = True
        """Whether a result with no unit should have had one."""
        self.patients = pa.array([], pa.string())
        """All that it names, even with no result that the rulebase reads."""
        self.left_out: Counter[str] = Counter()
        """How many results were passed over, by the reason."""
        self.unread: Counter[str] = Counter()
        """How many results are for no input, by their name."""

    def blocks(self) -> Iterator[pa.Table]:
        """With the fields of `Result`. The attributes are complete once all have been taken."""
        yield from ()

    def standard(self, values: pa.Array) -> pa.Array:
        """The values with their numbers in one notation, which only the whole source can show."""
        return values

    def details(self) -> pd.DataFrame | None:
        """What it says of each `patient`, such as sex and date of birth."""
        return None
