"""The same measures within each level of a column, such as each sex or each hospital."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rulesys.evaluation.curves import FEWEST_SHOWN
from rulesys.evaluation.dataset import Cohort, Scored
from rulesys.evaluation.intervals import measure_with_intervals
from rulesys.evaluation.predictions import Observed
from rulesys.formats.target import split_target
from rulesys.model import RulesysError
from rulesys.model.names import counted, number_text
from rulesys.validation.comparators import Comparator, compared
from rulesys.validation.results import Subgroup

MOST_LEVELS = 60
_NOT_RECORDED = "not recorded"


def subgroups(
    by: str, scored: Scored, others: Sequence[Comparator], notes: list[str]
) -> list[Subgroup]:
    """`by` is a column, or a condition on one."""
    observed, found, too_small = scored.observed, [], 0
    name, levels, codes = _levels(by, scored.cohort)
    for code, level in enumerate(levels):
        if not len(rows := np.flatnonzero(codes == code)):
            continue
        part, ours = observed[rows], scored.predictions[rows]
        if _too_small(part):
            too_small += 1
            continue
        events = None if part.positive is None else int(part.counts[part.positive])
        against = [
            compared(part, ours, o._replace(predictions=o.predictions[rows])) for o in others
        ]
        measures = measure_with_intervals(part, ours)
        found.append(Subgroup(name, level, len(rows), events, measures, against))
    if too_small:
        lacking = "patients with the outcome, or without it" if observed.classes else "patients"
        notes.append(
            f"Left out {counted(too_small, 'subgroup')} of `{name}` with fewer than "
            f"{FEWEST_SHOWN} {lacking}."
        )
    return found


def _too_small(part: Observed) -> bool:
    if not part.classes:
        return len(part) < FEWEST_SHOWN
    counts = part.counts
    inside = counts.max() if part.positive is None else counts[part.positive]
    return min(inside, counts.sum() - inside) < FEWEST_SHOWN


def _levels(by: str, cohort: Cohort) -> tuple[str, list[str], np.ndarray]:
    """The column's name, its levels, and each row's position among them."""
    table = cohort.spec.table.reset_index(drop=True)
    assert cohort.target
    try:
        split = split_target(table, by)
    except RulesysError as error:
        raise RulesysError(f"cannot make subgroups by `{by}`: {error}") from None
    if split.column == cohort.target.column:
        raise RulesysError(f"`{split.column}` is the target, so it cannot define subgroups")
    if split.is_quantity:
        numbers = split.numbers()
        edges = np.unique(np.quantile(numbers, [1 / 3, 2 / 3], method="lower"))
        ends = [*map(number_text, edges)]
        middle = [f"over {ends[0]}, up to {ends[-1]}"] if len(ends) > 1 else []
        levels = [f"up to {ends[0]}", *middle, f"over {ends[-1]}"]
        codes = np.searchsorted(edges, numbers)
    elif len(split.classes) > MOST_LEVELS:
        raise RulesysError(
            f"`{split.name}` has {len(split.classes):,} different values, and the most that can "
            f"define subgroups is {MOST_LEVELS}"
        )
    else:
        levels, codes = split.classes, split.codes
    by_row = pd.Series(codes, split.labels.index)
    own = by_row.reindex(cohort.target.labels.index, fill_value=len(levels))
    return split.name, [*levels, _NOT_RECORDED], own.to_numpy()
