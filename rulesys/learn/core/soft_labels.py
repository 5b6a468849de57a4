"""A smooth, shrunk additive model, which readable rules are then fitted to.

A search for rules on the outcomes themselves follows their noise. A search on this model's
predictions varies far less from one sample to the next.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from rulesys.learn.core.findings import Finding, strength
from rulesys.learn.core.glm import INTERCEPT_RIDGE, Fit, expectation, fit_glm
from rulesys.learn.core.naming import ranks
from rulesys.learn.core.partition import percentile_knots
from rulesys.learn.core.training import Training

_PERCENTILES = (1, 10, 30, 50, 70, 90, 99)
_TREND, _BEND, _FLAG = 0.2, 0.13, 0.27
"""Prior standard deviations, in log-odds or in standard deviations of a numeric target: of a trend
for each standard deviation of the input, of a step between two percentiles, and of a category."""
_PAIR = 3.0
"""Scales the product of two inputs' columns up to about the size of either."""
_PAIRED_COLUMNS = 4
_UPDATES = 5
_POOLING = 4.0
"""In coefficients: how firmly one input's scale is drawn towards the others'."""
_MOST_ROWS = 10_000
"""A third as many for several classes, where a row costs far more and rare ones are kept."""
_BINS, _BEYOND_CHANCE = 24, 52.0
"""χ² with 24 degrees of freedom exceeds 52 less than once in a thousand times."""
_MOST_CELLS = 1 << 21
LEAST_NOISE = 1e-8
"""As a share of a number's variance, so that exact data do not make every gain endless."""
_HALF_TRUST = 1000.0
"""With this much information, the outcomes and the model count equally. A rare event brings about
one unit."""

Columns = Callable[[np.ndarray], np.ndarray]
"""Gives columns × rows for an input's values."""


def expected_columns(training: Training, position: int, make: Columns) -> np.ndarray:
    """Averaged, where the value is unknown, over what it may be."""
    return training.expected(position, lambda values: make(values).T).T


def _number_columns(training: Training, at: int) -> Columns:
    """Ramps between percentiles. The prior expects a line, in the value or in its rank."""
    known = training.known(at)
    knots = percentile_knots(known, _PERCENTILES)
    prior = _BEND**2 * np.eye(len(knots) - 1)
    for heights in (knots, ranks(knots, known)):
        rises = np.diff(heights) / (np.interp(known, knots, heights).std() or np.inf)
        prior += _TREND**2 * np.outer(rises, rises)
    variances, directions = np.linalg.eigh(prior)
    mix = (directions * np.sqrt(variances)).T[::-1]
    starts, widths = knots[:-1, None], np.diff(knots)[:, None]
    return lambda values: mix @ np.clip((values - starts) / widths, 0, 1)


def _category_columns(training: Training, at: int) -> Columns:
    codes, counts = np.unique(training.values[:, at], return_counts=True)
    if len(codes) == 2:  # one flag has the prior of the difference between two
        return lambda values: np.sqrt(2) * _FLAG * (values[None] == codes[1])
    return lambda values: _FLAG * (values == codes[np.argsort(-counts, kind="stable"), None])


class _Design:
    """Its columns are scaled so that each coefficient has a prior of N(0, 1)."""

    def __init__(self, training: Training, proven: Mapping[tuple[Finding, ...], float]) -> None:
        self._proven = proven
        self._inputs = [
            (_category_columns if variable.values else _number_columns)(training, at)
            for at, variable in enumerate(training.variables)
        ]
        self._means = [own.mean(axis=1, keepdims=True) for own in self._uncentred(training)]
        self._flagged = training.unknown.any(axis=0) & training.missing_indicators

    def _uncentred(self, part: Training) -> list[np.ndarray]:
        return [expected_columns(part, at, make) for at, make in enumerate(self._inputs)]

    def blocks(self, part: Training) -> list[np.ndarray]:
        """The intercept, each input, interaction and proven rule, and any flags for unknowns."""
        count = len(part.target)
        own = [block - mean for block, mean in zip(self._uncentred(part), self._means, strict=True)]
        pairs = (
            _PAIR * (own[a][:_PAIRED_COLUMNS, None] * own[b][:_PAIRED_COLUMNS]).reshape(-1, count)
            for a, b in part.interactions
        )
        rules = (strength(rule, part)[None] / np.sqrt(r) for rule, r in self._proven.items())
        flags = _FLAG * part.unknown[:, self._flagged].T
        return [np.ones((1, count)), *own, *pairs, *rules, flags]


def _fitted(blocks: list[np.ndarray], labels: np.ndarray, weights: np.ndarray) -> tuple[Fit, float]:
    """The fit, and for a number the variance of its noise.

    Between Newton steps, each block's prior is rescaled to the size of its effect by MacKay's
    evidence update, drawn towards a scale between the first and that of all blocks together.
    """
    design = np.vstack(blocks)
    owners = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])
    scales, noise, is_number = np.ones(len(blocks)), 1.0, len(labels) == 1
    start = np.zeros((len(labels), len(design)))
    if not is_number:
        odds = np.log(labels @ weights + 0.5)
        start[:, 0] = odds - (odds[0] if len(labels) == 2 else odds.mean())
    for update in range(_UPDATES + 1):
        ridge = np.append(INTERCEPT_RIDGE, 1 / scales[owners[1:]])
        steps = 3 if update == _UPDATES else 1
        fit = fit_glm(design, labels, ridge, weights=weights / noise, start=start, steps=steps)
        start = fit.coefficients
        determined = (fit.free * (1 - ridge * fit.standard_errors**2)).sum(axis=0)
        squares = (fit.coefficients**2).sum(axis=0)
        usual = np.sqrt((squares[1:].sum() + 3) / (determined[1:].sum() + 3))
        sizes, counts = (np.bincount(owners, own, len(blocks)) for own in (squares, determined))
        scales = (sizes + _POOLING * usual) / (counts + _POOLING)
        if is_number:
            misfit = weights @ (labels - fit.expected)[0] ** 2
            noise = max(misfit / max(weights.sum() - determined.sum(), 1), LEAST_NOISE)
    return fit, noise


@dataclass(frozen=True)
class Reference:
    """The model's view of the training rows. Arrays are classes × rows, or 1 × rows for a number,
    which is standardised."""

    observed: np.ndarray
    expected: np.ndarray
    weights: np.ndarray
    """The rows' weights; for a number, divided by the variance of the noise."""
    offset: float = 0.0
    scale: float = 1.0
    """A numeric target is `offset + scale × observed`."""
    least_trust: float = 0.0

    def __getitem__(self, rows: np.ndarray) -> "Reference":
        observed, expected = self.observed[:, rows], self.expected[:, rows]
        return replace(self, observed=observed, expected=expected, weights=self.weights[rows])

    @property
    def is_number(self) -> bool:
        return len(self.observed) == 1

    @property
    def trust(self) -> float:
        """The share of the outcomes in `labels`. It grows with the data, so that a large table can
        show what the smooth model misses."""
        if self.is_number:
            information = self.weights.sum() ** 2 / len(self.weights)
        else:
            variances = self.expected * (1 - self.expected)
            information = (variances @ self.weights).sum() / len(variances)
        return max(float(information / (information + _HALF_TRUST)), self.least_trust)

    @property
    def labels(self) -> np.ndarray:
        """What rules are fitted to: between the model's predictions and the outcomes."""
        return self.expected + self.trust * (self.observed - self.expected)


def _missed_share(sample: Training, fit: Fit) -> float:
    """Where the residuals plainly still vary along an input, as they do at a sharp threshold: the
    share of that variation which is not noise (James and Stein's factor). Otherwise 0."""
    errors, found = (fit.labels - fit.expected) * fit.weights, 0.0
    spreads = fit.variances * (fit.weights if sample.classes else sample.weights)
    for variable, values in zip(sample.variables, sample.values.T, strict=True):
        if not variable.values:
            edges = percentile_knots(values, np.linspace(0, 100, _BINS + 1)[1:-1].tolist())
            bins, code = np.searchsorted(edges, values), sample.positive
            sums, variances = (np.bincount(bins, own[code]) for own in (errors, spreads))
            squares = float((sums**2 / (variances + 1)).sum())
            found = max(found, 1 - _BINS / squares if squares > _BEYOND_CHANCE else 0.0)
    return found


def sample_rows(training: Training, most: int) -> np.ndarray:
    """The positions of at most so many rows, in order."""
    count = len(training.target)
    return np.sort(np.random.default_rng(training.seed).permutation(count)[:most])


def standardised(training: Training) -> tuple[Training, float, float]:
    """With a numeric target in standard deviations; and its mean and standard deviation."""
    if training.classes:
        return training, 0.0, 1.0
    mean = float(np.average(training.target, weights=training.weights))
    spread = float(np.average((training.target - mean) ** 2, weights=training.weights)) ** 0.5 or 1
    # Rounded, so that a change of unit leaves the very same numbers to fit.
    return replace(training, target=np.round((training.target - mean) / spread, 12)), mean, spread


def soft_labels(
    training: Training, proven: Mapping[tuple[Finding, ...], float] | None = None
) -> Reference:
    """`proven` holds conditions that the outcomes leave no doubt of, each with its ridge. They let
    the model have an edge as sharp as theirs."""
    (training, offset, scale), count = standardised(training), len(training.target)
    sampled = training.as_sampled()
    sample = sampled.sample(_MOST_ROWS // (3 if training.classes > 2 else 1))
    design, weights = _Design(sample, proven or {}), sample.weights
    if training.classes:  # the sample favours rare classes
        whole, kept = (np.bincount(part.target)[sample.target] for part in (training, sample))
        weights = weights * whole / kept
    fit, noise = _fitted(design.blocks(sample), sample.labels, weights)
    expected = fit.expected
    if sample is not sampled:
        parts = np.array_split(np.arange(count), 1 + count * len(fit.design) // _MOST_CELLS)
        totals = [fit.coefficients @ np.vstack(design.blocks(training.subset(p))) for p in parts]
        expected = expectation(np.hstack(totals), training.labels)[0]
    if training.class_weights is not None and sampled is not training:
        expected = expected * training.class_weights[:, None]
        expected /= expected.sum(axis=0)
    return Reference(
        training.labels,
        expected,
        training.weights / noise,
        offset,
        scale,
        _missed_share(sample, fit),
    )
