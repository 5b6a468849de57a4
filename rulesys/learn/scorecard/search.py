"""Chooses a scorecard's rules and their points.

The search first takes only the rules that are beyond doubt. Choosing among the rest on a few
hundred outcomes would mostly choose luck. So a smooth model turns each patient's outcome into a
probability, and the scorecard is the few rules that reproduce those best (Piironen, Paasiniemi and
Vehtari's projective inference, 2020). Last, the real outcomes show whether a rule has pooled a
group with others that fare differently.
"""

from typing import NamedTuple

import numpy as np

from rulesys.learn.core.findings import strength
from rulesys.learn.core.glm import (
    Fit,
    fit_glm,
    needed_coefficients,
)
from rulesys.learn.core.soft_labels import soft_labels, standardised
from rulesys.learn.core.training import Training
from rulesys.learn.scorecard.candidates import Candidate, Pool
from rulesys.learn.scorecard.card import Card, Room, Standard

_MOST_SEARCHED = 12_000
"""Rows. The points are then fitted to all of them."""
_MOST_SMOOTHED = 4_000
_SMOOTHING_BUDGET = 1e9
"""Rows × points², the work of one Newton step."""
_LEAST_NOISE = 0.002
"""As a share of a numeric target's variance, so that exact data do not make every gain endless."""


class Found(NamedTuple):
    rules: list[Candidate]
    fit: Fit
    """To every row. Its labels are the outcomes, or the smooth model's probabilities."""


def search(training: Training, room: Room) -> Found:
    """A number's points are in standard deviations of it."""
    training = standardised(training)[0]
    labels, sample = training.labels, training.thinned(_MOST_SEARCHED)
    pool, outcomes, noise = Pool(sample), sample.labels, 1.0
    if not training.classes:
        noise = max(sample.weights[0] / soft_labels(sample).weights[0], _LEAST_NOISE)
    weights = sample.weights / noise
    rows, width = len(training.target), len(pool.candidates)
    size = width * (training.classes if training.classes > 2 else 1)
    plain = Standard(max(pool.chance - 4, 1), 0.5, True)
    if width and rows <= _MOST_SMOOTHED and max(rows, 3 * size) * size**2 <= _SMOOTHING_BUDGET:
        proven = Card(
            pool, outcomes, outcomes, weights, Standard(pool.chance + 3, 0.5, True), room
        ).fill()
        proven.separate_groups()
        proven.relax()
        # The smooth model spans the plain rules already, and one given twice would be shrunk less.
        usual = {rule.findings for rule in pool.candidates if rule.is_plain}
        sharp = {rule.findings: rule.ridge for rule in proven.rules if rule.findings not in usual}
        labels = soft_labels(sample, sharp).labels
        card = Card(pool, outcomes, labels, weights, Standard(0.1, 0.1, False), room)
        card.offer(proven.rules)
        card.fill().drop_unsupported()
        least_point = 0.25
    else:
        card, least_point = Card(pool, outcomes, outcomes, weights, plain, room).fill(), 1.5
    card.separate_groups()
    card.relax()
    design = np.vstack([np.ones(rows), *(strength(r.findings, training) for r in card.rules)])

    def refit(start: np.ndarray, free: np.ndarray | None) -> Fit:
        ridge, weights = card.ridge(card.rules), training.weights / noise
        return fit_glm(design, labels, ridge, weights=weights, start=start, free=free)

    start, free, counts = card.fit.coefficients, card.fit.free.copy(), training.labels.sum(axis=1)
    if training.classes > 2 and counts.max() > rows / 2:
        # Every point is then a log odds ratio against the usual class, as in a paper's table.
        start, free[counts.argmax()] = start - start[counts.argmax()], False
    if training.classes and sample is not training:  # thinning moved the intercepts
        moved = np.log((counts + 0.5) / (sample.labels.sum(axis=1) + 0.5))
        start = start.copy()
        start[:, 0] += moved - moved[~free[:, 0]].sum()
    fit = refit(start, free)
    if training.classes > 2:
        fit = refit(fit.coefficients, needed_coefficients(fit, least_point))
    return Found(card.rules, fit)
