"""Folds for cross-validation that never test a row on a copy of itself."""

from typing import Any

import numpy as np
import pandas as pd

Fold = tuple[np.ndarray, np.ndarray]
"""The positions of the training rows, and of the held-out rows."""


def copies(inputs: Any) -> np.ndarray:
    """A number for each row of a table or matrix, which it shares with its duplicates.

    Where the columns have so few values that strangers often match, matching rows are not taken
    for duplicates: holding out every patient of one kind would measure something else.
    """
    table = pd.DataFrame(inputs)
    groups, chance = np.zeros(len(table), np.int64), 1.0
    for _, column in table.items():
        codes = pd.factorize(column if column.dtype != object else column.astype(str))[0] + 1
        groups = pd.factorize(groups * (codes.max(initial=0) + 1) + codes)[0]
        chance *= ((np.bincount(codes) / len(table)) ** 2).sum()
    return groups if chance * len(table) < 0.5 else np.arange(len(table))


def make_folds(inputs: Any, classes: np.ndarray | None, count: int, seed: int) -> list[Fold]:
    """Shuffled folds, each with its share of every class and with duplicates kept together.

    `classes` is None for a regression. Fewer than `count` folds come back only if there are
    fewer different rows.
    """
    groups = copies(inputs)
    firsts, sizes = np.unique(groups, return_index=True, return_counts=True)[1:]
    order = np.random.default_rng(seed).permutation(len(firsts))
    strata = np.zeros(len(firsts)) if classes is None else np.asarray(classes)[firsts]
    # Dealt like cards: class by class, and within a class from the largest group down.
    order = order[np.lexsort((-sizes[order], strata[order]))]
    dealt = np.empty(len(firsts), np.intp)
    dealt[order] = np.arange(len(firsts)) % count
    fold = dealt[groups]
    return [(np.flatnonzero(fold != at), np.flatnonzero(fold == at)) for at in np.unique(fold)]
