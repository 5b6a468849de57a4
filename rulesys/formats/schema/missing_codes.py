"""Numbers such as 999, -99 and 0 that a table has in place of a blank."""

import numpy as np

from rulesys.model import RulesysError
from rulesys.model.names import number_text

_HIGH = (
    *(88, 98, 99, 99.9, 99.99, 777, 888, 997, 998, 999, 999.9, 999.99),
    *(8888, 9998, 9999, 9999.9, 99999, 999999, 9999999),
)
_LOW = (-1, -2, -7, -8, -9, -9.9, -77, -88, -98, -99, -99.9, -888, -999, -999.9, -9999, -99999)
_MOST_CODES = 3
"""At either end of one column."""
_MEASURED = 10
"""With this many different values, the steps between them show what a gap is."""


def missing_codes(distinct: np.ndarray, counts: np.ndarray) -> list[float]:
    """Among a column's different values, in rising order, and their counts.

    A code is a usual one that lies far from the rest, however seldom it occurs. A lab that stops
    reading at 999 is different: its other values come close to that.
    """
    if len(distinct) < 3:
        return []
    low, high = _run(distinct, (*_LOW, 0)), _run(distinct[::-1], _HIGH)
    # The widest choice is tried first, since 998 hides the gap before 999.
    for above in range(high, -1, -1):
        rest = distinct[low if len(distinct) - above - low > 1 else 0 : len(distinct) - above]
        if not above or (len(rest) > 1 and distinct[-above] - rest[-1] > _reach(rest)):
            break
    end = len(distinct) - above
    for below in range(low, -1, -1):
        if not below or (end - below > 1 and _far_below(distinct[:end], counts[:end], below)):
            break
    return [*distinct[:below].tolist(), *distinct[end:].tolist()]


def refuse_codes(numbers: np.ndarray, subject: str) -> None:
    """For outcomes and times, where 0 is an ordinary amount however far it lies from the rest."""
    if codes := [code for code in missing_codes(*np.unique(numbers, return_counts=True)) if code]:
        raise RulesysError(
            f"in {subject}, {number_text(codes[0])} lies far from the other values, and looks "
            "like a code for unknown; leave those cells blank"
        )


def _run(values: np.ndarray, codes: tuple[float, ...]) -> int:
    """How many of the first values could be codes."""
    return next((at for at, v in enumerate(values[:_MOST_CODES]) if v not in codes), _MOST_CODES)


def _reach(rest: np.ndarray) -> float:
    """A few values, such as the doses 10, 20 and 40, say little of where the next may lie."""
    return float(np.ptp(rest)) * (1 if len(rest) >= _MEASURED else 3)


def _is_a_gap(gap: float, rest: np.ndarray) -> bool:
    return bool(gap >= 5 * np.median(np.diff(rest[:_MEASURED])))


def has_a_lone_zero(values: np.ndarray) -> bool:
    """Whether 0 lies well below the next values. It may be a code, or else a dose of nothing."""
    distinct = np.unique(values[~np.isnan(values)])
    return len(distinct) > _MEASURED and distinct[0] == 0 and _is_a_gap(distinct[1], distinct[1:])


def _far_below(distinct: np.ndarray, counts: np.ndarray, below: int) -> bool:
    code, rest = distinct[below - 1], distinct[below:]
    gap = rest[0] - code
    if code <= -7:
        return bool(gap > _reach(rest) or (rest[0] >= 0 and gap > 2 * np.diff(rest).min()))
    if len(rest) < _MEASURED or rest[0] < 0 or not _is_a_gap(gap, rest):
        return bool(code < 0 <= rest[0] and gap > _reach(rest))
    # A skewed amount, such as a dose or a count, can well be nothing. A blood pressure cannot.
    median = rest[np.searchsorted(counts[below:].cumsum(), counts[below:].sum() / 2)]
    return bool(code < 0 or (rest[0] > median / 4 and counts[below - 1] < counts.sum() / 2))
