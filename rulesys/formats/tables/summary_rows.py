"""Rows such as `Total` and `Median` at the foot of a table, which are no patients."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulesys.engine.inputs.quantities import Unreadable, parse_quantity
from rulesys.engine.inputs.values import MISSING
from rulesys.formats.tables.cells import matching, plain_numbers, whole
from rulesys.formats.tables.notation import Notation
from rulesys.model.names import name_key

MOST_SUMMARIES = 12

_STATISTICS = {
    word: statistic
    for statistic, words in {
        "sum": "total totals grandtotal sum",
        "mean": "mean average avg",
        "min": "min minimum",
        "max": "max maximum",
        "count": "n count",
        "sd": "sd std stdev stddev deviation",
        "other": "median iqr interquartile quartile percentile variance range se sem missing q1 q3",
    }.items()
    for word in words.split()
}
_FILLERS = re.compile(
    r"grand|overall|standard|dev|values?|valid|of|all|patients|[0-9]+(?:st|rd|th)"
)
_ONLY_STATISTICS = re.compile(r"me(?:di)?an|iqr|quartile|percentile|variance|std|deviation")
"""The others may be a name, initials or a category, as `Max`, `SD` and `average` are."""


class Label(NamedTuple):
    column: int
    text: str
    statistic: str
    has_words_beside: bool
    """As a patient has a sex or a ward."""


def summary_labels(block: pa.Table) -> list[Label]:
    """Of the last rows, as far as they start with words such as `Total` and `Mean (SD)`."""
    labels: list[Label] = []
    for row in range(len(block) - 1, max(len(block) - MOST_SUMMARIES, 0) - 1, -1):
        cells = ((at, column[row].as_py().strip()) for at, column in enumerate(block.columns))
        filled = ((at, cell) for at, cell in cells if cell)
        at, text = next(filled, (0, ""))
        words = [w for w in re.findall(r"[^\W_]+", name_key(text)) if not _FILLERS.fullmatch(w)]
        if text in ("25%", "50%", "75%"):
            words = ["percentile"]
        if not words or not all(word in _STATISTICS for word in words):
            break
        worded = any(cell[0].isalpha() and name_key(cell) not in MISSING for _, cell in filled)
        labels.insert(0, Label(at, text, _STATISTICS[words[0]], worded))
    return labels


class _Patients:
    """Running figures of each column, and what stands above the labels."""

    def __init__(self, width: int, labels: list[Label], notation: Notation) -> None:
        self._labels, self._notation = labels, notation
        self._count, self._sum, self._squares = np.zeros((3, width))
        self._min, self._max = np.full(width, np.inf), np.full(width, -np.inf)
        self._rows = 0
        self._repeated = Counter[Label]()
        self._numbered = Counter[Label]()
        """The cells above each label that have a digit, as identifiers do."""

    def add(self, block: pa.Table) -> None:
        self._rows += len(block)
        for at, cells in enumerate(block.columns):
            numbers = plain_numbers(self._notation.standard(at, whole(cells)))
            numbers = numbers[~np.isnan(numbers)]
            self._count[at] += len(numbers)
            self._sum[at] += numbers.sum()
            self._squares[at] += np.square(numbers).sum()
            self._min[at] = numbers.min(initial=self._min[at])
            self._max[at] = numbers.max(initial=self._max[at])
        for label in set(self._labels):
            cells = pc.utf8_trim_whitespace(whole(block[label.column]))
            self._repeated[label] += int(np.count_nonzero(pc.equal(cells, label.text)))
            self._numbered[label] += int(np.count_nonzero(matching(cells, "[0-9]")))

    def _figures(self, statistic: str, at: int) -> list[float]:
        """What a row with this label may show for a column."""
        count, total = self._count[at], self._sum[at]
        spread = max(self._squares[at] - total * total / count, 0.0)
        return {
            "sum": [total],
            "mean": [total / count],
            "min": [self._min[at]],
            "max": [self._max[at]],
            "count": [count, self._rows],
            "sd": [(spread / (count - 1)) ** 0.5, (spread / count) ** 0.5],
        }.get(statistic, [])

    def are_summed_up_by(self, label: Label, row: pa.Table) -> bool:
        agreeing = []
        for at in np.flatnonzero(self._count > 1).tolist():
            text = self._notation.standard(at, whole(row[at]))[0].as_py()
            if text and at != label.column and (self._min[at] or self._max[at]):
                agreeing.append(any(_agrees(text, x) for x in self._figures(label.statistic, at)))
        if self._repeated[label]:
            return False  # a category
        if label.statistic in ("sum", "mean") and any(agreeing):
            return True
        if label.has_words_beside:
            return False
        is_word = len(label.text) > 1 and not re.search("[0-9]", label.text)
        among_numbers = is_word and self._numbered[label] == self._rows > 0
        is_plain = _ONLY_STATISTICS.search(name_key(label.text))
        return bool(is_plain or among_numbers or (agreeing and all(agreeing)))


def summary_rows(
    last: pa.Table, blocks: Callable[[], Iterable[pa.Table]], notation: Notation
) -> int:
    """How many rows at the end start with one that sums up the patients.

    A patient may be called Max, or even Total, so the table is read again to check the figures.
    """
    labels = summary_labels(last)
    if all(own.has_words_beside and own.statistic not in ("sum", "mean") for own in labels):
        return 0
    patients, first = _Patients(last.num_columns, labels, notation), len(last) - len(labels)
    with np.errstate(all="ignore"):
        for block, _ in pairwise(blocks()):
            patients.add(block)
        patients.add(last.slice(0, first))
        for at, label in enumerate(labels, first):
            if patients.are_summed_up_by(label, last.slice(at, 1)):
                return len(last) - at
            patients.add(last.slice(at, 1))
    return 0


def _agrees(text: str, figure: float) -> bool:
    """To the last digit that is shown."""
    if (quantity := parse_quantity(text)) and quantity.is_exact:
        with suppress(Unreadable):
            digits = len(quantity.first.partition(".")[2])
            return abs(quantity.ends()[0] - figure) <= 0.5 * 10.0**-digits + 1e-9 * abs(figure)
    return False
