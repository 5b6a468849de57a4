"""The forms in which an input is tested: a trend, a U, steps, and a small group at either end."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from rulesys.learn.core.training import Training

_STEPS = ndtri(np.arange(1, 8) / 8)
_TAIL, _FAR_TAIL = ndtri([0.96, 0.987])
_FEWEST_IN_TAIL = 10


def normal_scores(values: np.ndarray) -> np.ndarray:
    """The standard normal quantile of each value's rank. Equal values share their middle rank."""
    _, positions, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ndtri((counts.cumsum() - counts / 2) / len(values))[positions]


class Effect(NamedTuple):
    """One form that an input's effect may take."""

    columns: list[int]
    prior: float
    """Its share of the input's p-value."""


@dataclass(frozen=True)
class Basis:
    columns: np.ndarray
    effects: list[Effect]
    trends: list[int]
    """The columns that may be multiplied by another input's."""
    smooth: list[int]
    """The columns that an interaction must improve on."""


def basis_of(training: Training, at: int) -> Basis:
    known = ~training.unknown[:, at]
    values = training.values[known, at]
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= 2:
        columns, effects, trends = [values == distinct.max(initial=-np.inf)], [Effect([0], 1)], [0]
        smooth = trends
    elif training.variables[at].values:
        columns = [values == code for code in distinct[np.argsort(-counts, kind="stable")]]
        smooth, trends = list(range(1, len(columns))), list(range(min(len(columns), 6)))
        effects = [Effect([own], 0.4 / len(columns)) for own in range(len(columns))]
        effects.append(Effect(smooth, 0.6))
    else:
        z = normal_scores(values)
        levels = np.unique(z)
        cuts = np.searchsorted(levels, [-_TAIL, *_STEPS, _TAIL]).clip(1, len(levels) - 1)
        columns = [z, z * z / 2, *(z >= levels[cut] for cut in np.unique(cuts))]
        every = list(range(len(columns)))[-(len(distinct) - 1) :]
        trends, smooth = [0], [0, 1]
        effects = [Effect(trends, 0.7), Effect(smooth, 0.12), Effect(every, 0.1)]
        effects += [Effect([2], 0.04), Effect([len(columns) - 1], 0.04)]
        for far in (z < -_FAR_TAIL, z > _FAR_TAIL):
            if np.count_nonzero(far) >= _FEWEST_IN_TAIL:
                effects.append(Effect([len(columns)], 0.01))
                columns.append(far)
    # An unknown value is left at the mean of each column, where it says nothing.
    centred = np.zeros((len(columns), len(known)))
    if len(values):
        centred[:, known] = columns
        centred -= centred.sum(axis=1, keepdims=True) / len(values) * known
    if training.missing_indicators and not known.all():
        effects = [
            *(e._replace(prior=0.8 * e.prior) for e in effects),
            Effect([len(centred)], 0.2),
        ]
        centred = np.vstack([centred, known - known.mean()])
    return Basis(centred, effects, trends, smooth)
