"""Ridge regression by Newton's method, logistic or linear, and Rao's score test.

Arrays have the rows last. `design` is columns × rows, with the intercept's ones first. `labels` is
classes × rows, holding 0 and 1 or probabilities, and the coefficients are classes × columns. One
row of labels is a number, which is fitted by least squares; `weights` then carry 1 / variance.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

INTERCEPT_RIDGE = 0.01
"""Enough to keep a class with no rows finite."""
_CELLS_AT_ONCE = 1 << 17
"""Few enough to stay in the processor's cache."""


@dataclass(frozen=True)
class Fit:
    design: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    coefficients: np.ndarray
    expected: np.ndarray
    """Probabilities, or the fitted number."""
    loss: float
    """The negative log-likelihood plus the ridge penalty."""
    free: np.ndarray
    """Which of the coefficients were fitted. The rest are 0."""
    curvature: np.ndarray
    """The Hessian over the free coefficients, before the last step."""

    @property
    def misfit(self) -> float:
        """The loss without its penalty. It takes no account of an offset."""
        return float(expectation(self.coefficients @ self.design, self.labels)[1] @ self.weights)

    @property
    def variances(self) -> np.ndarray:
        """Classes × rows: how much each row tells of each class's coefficients."""
        if len(self.labels) == 1:
            return self.weights[None]
        return self.weights * self.expected * (1 - self.expected)

    @property
    def standard_errors(self) -> np.ndarray:
        errors = np.zeros(self.free.shape)
        errors[self.free] = np.sqrt(np.linalg.inv(self.curvature).diagonal())
        return errors


def against_first(classes: int, columns: int) -> np.ndarray:
    """The free coefficients if the first class is the reference, whose own are 0."""
    free = np.ones((classes, columns), bool)
    free[0] = classes == 1
    return free


def starting_intercepts(labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Classes × 1: about those of a model with no other column."""
    if len(labels) == 1:
        return np.zeros((1, 1))
    odds = np.log(labels @ weights + 0.5)[:, None]
    return odds - (odds[0] if len(labels) == 2 else odds.mean())


def expectation(totals: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What linear predictors expect, and each row's negative log-likelihood."""
    if len(labels) == 1:
        return totals, (totals[0] - labels[0]) ** 2 / 2
    if len(labels) == 2:  # the same as below, with half the exponentials
        lead = totals[1] - totals[0]
        odds = np.exp(-np.abs(lead))
        second = np.where(lead > 0, 1, odds) / (1 + odds)
        misfit = np.log1p(odds) + np.maximum(lead, 0) - labels[1] * lead
        return np.array([1 - second, second]), misfit
    totals = totals - totals.max(axis=0)
    odds = np.exp(totals)
    whole = odds.sum(axis=0)
    return odds / whole, np.log(whole) - (labels * totals).sum(axis=0)


def fit_glm(
    design: np.ndarray,
    labels: np.ndarray,
    ridge: np.ndarray,
    *,
    weights: np.ndarray | None = None,
    start: np.ndarray | None = None,
    free: np.ndarray | None = None,
    offset: np.ndarray | float = 0.0,
    steps: int = 50,
) -> Fit:
    """Newton's method with step halving.

    `ridge` has an entry for each column, or is a columns × columns penalty matrix. By default the
    first of two classes is the reference, and more classes are treated alike.
    """
    shape = len(labels), len(design)
    if free is None:
        free = against_first(*shape) if len(labels) == 2 else np.ones(shape, bool)
    weight = np.ones(design.shape[1]) if weights is None else weights
    classes, columns = np.nonzero(free)
    matrix = ridge if ridge.ndim == 2 else np.diag(ridge)
    penalty = matrix[columns[:, None], columns] * (classes[:, None] == classes)

    def assess(coefficients: np.ndarray) -> tuple[np.ndarray, float]:
        expected, misfit = expectation(coefficients @ design + offset, labels)
        own = coefficients[free]
        return expected, float(misfit @ weight + own @ penalty @ own / 2)

    coefficients = np.zeros(shape) if start is None else start * free
    expected, loss = assess(coefficients)
    for _ in range(steps):
        slope = (((labels - expected) * weight) @ design.T)[free] - penalty @ coefficients[free]
        curvature = _curvature(design, expected, weight, free) + penalty
        step = np.zeros(shape)
        step[free] = _solve(curvature, slope)
        promise = slope @ step[free]
        for _ in range(30):
            expected, trial = assess(coefficients + step)
            if trial <= loss + 1e-9 * abs(loss):
                break
            step /= 2
        coefficients, loss = coefficients + step, trial
        # Convergence is quadratic, so what is left is far smaller than the last step's promise.
        if promise < 0.02 or len(labels) == 1:
            break
    return Fit(design, labels, weight, coefficients, expected, loss, free, curvature)


def _solve(matrix: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    try:
        return np.linalg.solve(matrix, wanted)
    except np.linalg.LinAlgError:  # columns that repeat each other, with no ridge
        return np.linalg.lstsq(matrix, wanted)[0]


def _curvature(
    design: np.ndarray, expected: np.ndarray, weights: np.ndarray, free: np.ndarray
) -> np.ndarray:
    scored = np.flatnonzero(free.any(axis=1))
    size, count = design.shape
    if len(scored) == 1:
        variances = expected[scored[0]] * (1 - expected[scored[0]]) if len(expected) > 1 else 1
        scaled = design * np.sqrt(weights * variances)
        whole = scaled @ scaled.T
    else:
        # For classes a and b, the block is Σ w (δ p_a − p_a p_b) x xᵀ.
        whole, step = np.zeros((len(scored) * size,) * 2), max(_CELLS_AT_ONCE // free.size, 256)
        blocks, each = whole.reshape(len(scored), size, -1, size), np.arange(len(scored))
        for start in range(0, count, step):
            rows = slice(start, start + step)
            # Six digits are enough to steer Newton's method, and take half the time.
            scaled = (design[:, rows] * np.sqrt(weights[rows])).astype(np.float32)
            chances = expected[scored, None, rows].astype(np.float32)
            stacked = (chances * scaled).reshape(len(whole), -1)
            whole -= stacked @ stacked.T
            if len(scored) < len(expected):
                blocks[each, :, each] += (stacked @ scaled.T).reshape(-1, size, size)
        if len(scored) == len(expected):  # the p_b add up to 1, which spares that product
            blocks[each, :, each] -= blocks.sum(axis=2)
    kept = free[scored].ravel()
    return whole if kept.all() else whole[np.ix_(kept, kept)]


class ScoreTest:
    """How far new columns would lower a fit's loss, by Rao's score test.

    What the present columns could do in their place is taken out (the Schur complement). Classes
    are tested one at a time, which is exact for two. Twice a gain is χ² under the null hypothesis.
    Every coefficient of a class that has any must be free.
    """

    def __init__(self, fit: Fit) -> None:
        scored, size = np.flatnonzero(fit.free.any(axis=1)), len(fit.design)
        self._variances = fit.variances[scored]
        self._errors = ((fit.labels - fit.expected) * fit.weights)[scored]
        self._weighted = fit.design * self._variances[:, None]
        own = (slice(at * size, (at + 1) * size) for at in range(len(scored)))
        self._inverses = np.linalg.inv([fit.curvature[part, part] for part in own])
        self._scale = max(len(fit.labels) - 1, 1) / len(scored) / 2

    def scores(self, columns: np.ndarray) -> np.ndarray:
        """Fitted classes × columns. Each has the sign that the column's coefficient would take."""
        return self._errors @ columns.T

    def _shared(self, columns: np.ndarray) -> np.ndarray:
        """Classes × present columns × these. One product for all the classes is the quickest."""
        classes, present, count = self._weighted.shape
        return (self._weighted.reshape(-1, count) @ columns.T).reshape(classes, present, -1)

    def singles(self, candidates: np.ndarray, ridge: np.ndarray | float) -> np.ndarray:
        """Each candidate column alone."""
        shared = self._shared(candidates)
        explained = (shared * (self._inverses @ shared)).sum(axis=1)
        left = np.maximum(self._variances @ (candidates * candidates).T - explained, 0)
        return (self.scores(candidates) ** 2 / (left + ridge)).sum(axis=0) * self._scale

    def information(self, columns: np.ndarray, ridge: float) -> tuple[np.ndarray, np.ndarray]:
        """The columns' scores (classes × columns), and the covariance of those for each class."""
        shared = self._shared(columns)
        whole = (columns * self._variances[:, None]) @ columns.T
        left = whole - shared.mT @ self._inverses @ shared + ridge * np.eye(len(columns))
        return self.scores(columns), left

    def gains(
        self, scores: np.ndarray, covariance: np.ndarray, subsets: Sequence[list[int]]
    ) -> np.ndarray:
        """For each subset of the columns that `information` was given."""
        singly = (scores**2 / covariance.diagonal(axis1=1, axis2=2)).sum(axis=0)

        def jointly(own: list[int]) -> float:
            solved = np.linalg.solve(covariance[:, own][:, :, own], scores[:, own, None])
            return float(np.vdot(scores[:, own], solved))

        found = [singly[own[0]] if len(own) == 1 else jointly(own) for own in subsets]
        return np.array(found) * self._scale

    def products(self, columns: np.ndarray, ridge: float = 0.2) -> np.ndarray:
        """The product of each two columns. They are centred first, so that a product holds next to
        nothing of either alone, and its gain is that of their interaction."""
        gains = np.zeros((len(columns), len(columns)))
        for errors, variances in zip(self._errors, self._variances, strict=True):
            centred = columns - (columns @ variances / (variances.sum() + 1e-9))[:, None]
            slopes, squares = (centred * errors) @ centred.T, centred * centred
            gains += slopes**2 / ((squares * variances) @ squares.T + ridge)
        return gains * self._scale


def needed_coefficients(fit: Fit, least: float) -> np.ndarray:
    """`fit.free` without the coefficients that lower the loss by less than `least`.

    They go one at a time, the rest making up for each (Hassibi and Stork's optimal brain surgeon).
    The intercepts stay.
    """
    values, covariance = fit.coefficients[fit.free], np.linalg.inv(fit.curvature)
    kept = np.ones(len(values), bool)
    removable = np.nonzero(fit.free)[1] > 0
    while (open_ := kept & removable).any():
        worth = np.where(open_, values**2 / np.maximum(2 * covariance.diagonal(), 1e-300), np.inf)
        if worth[at := int(worth.argmin())] >= least:
            break
        along = covariance[at] / covariance[at, at]
        values = values - along * values[at]
        covariance = covariance - np.outer(along, covariance[at])
        kept[at] = False
    free = fit.free.copy()
    free[fit.free] = kept
    return free
