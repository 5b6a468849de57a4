"""Fits a grown tree's corners and leaves together.

The tree predicts Σ w_l v_l over its leaves. Giving each leaf the mean of its own patients would
smooth twice and pull every risk towards the average, so the leaves are fitted jointly.
"""

from collections.abc import Callable, Iterator, Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import softmax

from rulesys.learn.core.findings import OneOf, Ramp
from rulesys.learn.core.soft_labels import Reference
from rulesys.learn.core.training import Training
from rulesys.learn.tree.growth import Fork
from rulesys.learn.tree.questions import Question, corner_choices, degree
from rulesys.learn.tree.tails import Tail, tails_of

_PRIOR = 0.5
"""The precision with which a leaf's log-odds, or its standardised number, is drawn towards the
mean of its own patients."""
CORNER_PRIOR = 2.0
"""The precision with which a corner stays put, in widths of its ramp."""
_USUAL_DOUBT = 0.25
_ITERATIONS, _ROUNDS = 15, 3
_SHARPEST = 1.4
"""The most that calibration multiplies the leaves' log-odds by."""
_FLOOR = 3.0
"""No share is less than so many average patients would make it, so no leaf is certain."""
_LEAST = 1e-6


class Corner(NamedTuple):
    position: int
    value: float


def corners_of(ramp: Ramp) -> tuple[Corner, Corner]:
    return Corner(ramp.position, ramp.start), Corner(ramp.position, ramp.end)


def variances(expected: np.ndarray) -> np.ndarray:
    """Of one patient's outcome, in the units of `Reference.weights`."""
    return np.ones_like(expected) if len(expected) == 1 else expected * (1 - expected) + _LEAST


class _Leaves:
    """The loss as a function of the leaves' parameters, which are scaled to a curvature near 1."""

    def __init__(self, degrees: np.ndarray, reference: Reference) -> None:
        self._labels, self._weights = reference.labels, reference.weights
        self._is_number = reference.is_number
        sizes = degrees @ self._weights
        means = (self._labels * self._weights) @ degrees.T
        overall = means.sum(axis=1, keepdims=True) / sizes.sum()
        means = np.maximum((means + overall) / (sizes + 1), -np.inf if self._is_number else _LEAST)
        self._start = means if self._is_number else np.log(means)
        self._prior = _PRIOR * (2 if len(means) == 2 else 1)  # two logits make one log-odds
        self._scales = 1 / np.sqrt((degrees**2 @ self._weights) * variances(means) + self._prior)
        self.size = means.size

    def values(self, parameters: np.ndarray) -> np.ndarray:
        """Classes × leaves."""
        totals = self._start + self._scales * parameters.reshape(self._start.shape)
        return totals if self._is_number else softmax(totals, axis=0)

    def loss(
        self, parameters: np.ndarray, degrees: np.ndarray
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """The loss, its gradient, and its gradient by each row's prediction."""
        values = self.values(parameters)
        expected = values @ degrees
        if self._is_number:
            slopes = (expected - self._labels) * self._weights
            loss = float(np.vdot(slopes, expected - self._labels)) / 2
            by_value = slopes @ degrees.T
        else:
            weighted = self._labels * self._weights
            slopes, loss = -weighted / expected, -float(np.vdot(weighted, np.log(expected)))
            by_value = values * (slopes @ degrees.T)
            by_value -= values * by_value.sum(axis=0)
        moves = self._scales * parameters.reshape(values.shape)
        gradient = self._scales * (by_value + self._prior * moves)
        return loss + self._prior * float(np.vdot(moves, moves)) / 2, gradient.ravel(), slopes


def _minimised(
    loss: Callable[[np.ndarray], tuple[float, np.ndarray]], size: int, bounds: list | None = None
) -> np.ndarray:
    options = {"maxiter": _ITERATIONS, "ftol": 1e-12, "gtol": 0.1}
    found = minimize(
        loss, np.zeros(size), jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    return found.x


def _likeliest_values(shares: np.ndarray, reference: Reference) -> np.ndarray:
    leaves = _Leaves(shares, reference)
    return leaves.values(_minimised(lambda at: leaves.loss(at, shares)[:2], leaves.size))


def fitted_leaves(strengths: np.ndarray, reference: Reference) -> np.ndarray:
    """Classes × leaves, for rules with these strengths."""
    shares = strengths / strengths.sum(axis=0)
    return calibrated(_likeliest_values(shares, reference), shares, reference)


def calibrated(values: np.ndarray, shares: np.ndarray, reference: Reference) -> np.ndarray:
    """With the leaves sharpened until the tree's calibration slope on the labels is 1.

    A blend of probabilities is flatter on the log-odds scale than the risk that it follows, so
    maximum likelihood alone leaves the tree too cautious.
    """
    if reference.is_number:
        return values
    weighted = reference.labels * reference.weights

    totals, sizes = weighted.sum(axis=1), shares @ reference.weights
    floors = np.outer(totals / totals.sum(), _FLOOR / (sizes + _FLOOR))

    def sharpened(power: float) -> np.ndarray:
        found = values**power
        for _ in range(4):  # each class keeps its total
            found /= found.sum(axis=0)
            found *= (totals / (found @ sizes))[:, None]
            found = np.maximum(found, floors) + 1e-12
        return found / found.sum(axis=0)

    def caution(power: float) -> float:
        """The score for the calibration slope."""
        expected = sharpened(power) @ shares
        return float(np.vdot(weighted - expected * reference.weights, np.log(expected)))

    if len(shares) == 1 or caution(1) <= 0:
        return sharpened(1)
    power = _SHARPEST if caution(_SHARPEST) > 0 else brentq(caution, 1, _SHARPEST, xtol=0.01)
    return sharpened(power)


class FittedTree(NamedTuple):
    knots: np.ndarray
    """Each corner's value."""
    widths: np.ndarray
    """Of the narrower ramp at each corner."""
    values: np.ndarray
    """Classes × leaves."""
    shares: np.ndarray
    """Leaves × rows."""
    by_corner: np.ndarray
    """Classes × corners × rows: the derivatives of the prediction."""


class DoubtEffects(NamedTuple):
    """Each is classes × doubts × rows: for each corner a doubt of one width of its ramp, and then
    for each tail the greatest bend."""

    widening: np.ndarray
    """Of the prediction's range."""
    shift: np.ndarray
    """Of the prediction itself."""
    tails: list[Tail]


class CornerFit:
    """Moves the corners of the ramps, with the leaves, down the gradient of the loss."""

    def __init__(self, root: Fork, training: Training, reference: Reference) -> None:
        self._training, self._reference = training, reference
        self._splits, self._leaves = [f for f in root.forks() if f.children], root.leaves()
        self._root = root
        asked = dict.fromkeys(fork.question for fork in self._splits if fork.question)
        self._fixed = {q: degree(q, training) for q in asked if not isinstance(q, Ramp)}
        self.ramps = sorted((q for q in asked if isinstance(q, Ramp)), key=corners_of)
        self.corners = sorted({corner for ramp in self.ramps for corner in corners_of(ramp)})
        places = [self.corners.index(corner) for ramp in self.ramps for corner in corners_of(ramp)]
        self._starts, self._ends = np.array(places, int).reshape(-1, 2).T
        self._start = np.array([corner.value for corner in self.corners])
        self._values = training.values.T[[ramp.position for ramp in self.ramps]]

    def _forward(
        self, knots: np.ndarray
    ) -> tuple[dict[Question, np.ndarray], dict[Fork, np.ndarray]]:
        """Each question's degree, and how far each patient reaches each node."""
        starts, ends = knots[self._starts, None], knots[self._ends, None]
        along = np.clip((self._values - starts) / (ends - starts), 0, 1)
        answers = self._fixed | dict(zip(self.ramps, along, strict=True))
        return answers, self._reach(answers)

    def _reach(self, answers: Mapping[Question, np.ndarray]) -> dict[Fork, np.ndarray]:
        reach = {self._root: np.ones(len(self._training.target))}
        for fork in self._splits:
            no, yes = fork.children
            reach[yes] = reach[fork] * answers[yes.answer.question]
            reach[no] = reach[fork] - reach[yes]
        return reach

    def _by_corner(
        self,
        knots: np.ndarray,
        answers: Mapping[Question, np.ndarray],
        reach: Mapping[Fork, np.ndarray],
        values: np.ndarray,
    ) -> np.ndarray:
        """Corners × rows: the derivative of Σ w_l values_l. `values` has a row for each leaf."""
        below, by_ramp = dict(zip(self._leaves, values, strict=True)), np.zeros(self._values.shape)
        places = {ramp: place for place, ramp in enumerate(self.ramps)}
        for fork in reversed(self._splits):
            no, yes = fork.children
            question, lead = yes.answer.question, below[yes] - below[no]
            below[fork] = below[no] + answers[question] * lead
            if isinstance(question, Ramp):
                by_ramp[places[question]] += reach[fork] * lead
        along = np.reshape([answers[ramp] for ramp in self.ramps], by_ramp.shape)
        by_ramp *= ((along > 0) & (along < 1)) / (knots[self._starts] - knots[self._ends])[:, None]
        found = np.zeros((len(knots), len(self._training.target)))
        found[self._starts] += by_ramp * (1 - along)
        found[self._ends] += by_ramp * along
        return found

    def _room(self, knots: np.ndarray, place: int) -> tuple[float, float]:
        """Where a corner may go: within the data, and less than half way to its neighbours."""
        position, value = self.corners[place].position, knots[place]
        choices = corner_choices(self._training, position)
        others = knots[[corner.position == position for corner in self.corners]]
        low = max([choices[0], *(value + 0.47 * (o - value) for o in others if o < value)])
        high = min([choices[-1], *(value + 0.47 * (o - value) for o in others if o > value)])
        return low - value, high - value

    def _tree(self, knots: np.ndarray, values: np.ndarray) -> FittedTree:
        answers, reach = self._forward(knots)
        by_corner = [self._by_corner(knots, answers, reach, own[:, None]) for own in values]
        return FittedTree(
            knots, self._widths(knots), values, self._shares(reach), np.array(by_corner)
        )

    def doubt_effects(self, tree: FittedTree) -> DoubtEffects:
        """The engine lets each leaf's weight rise by itself, so leaves that pull in opposite ways
        add to the range, though they cancel in the prediction."""
        spans = list(zip(tree.knots[self._starts], tree.knots[self._ends], strict=True))
        tails = list(tails_of(self.ramps, spans, self._training))
        answers, expected = self._forward(tree.knots)[0], tree.values @ tree.shares

        def rises() -> Iterator[np.ndarray]:
            for step in np.diag(_USUAL_DOUBT * tree.widths):
                down, up = (self._shares(self._forward(tree.knots + s)[1]) for s in (-step, step))
                yield np.maximum(np.maximum(down, up) - tree.shares, 0) / _USUAL_DOUBT
            for tail in tails:
                at = self.ramps.index(tail.ramp)
                bent = self._reach(answers | {tail.ramp: tail.degree(self._values[at], spans[at])})
                yield np.maximum(self._shares(bent) - tree.shares, 0)

        pulls = np.abs(tree.values[:, :, None] - expected[:, None])
        classes, rows = expected.shape
        widening, shift = np.zeros((2, classes, len(tree.knots) + len(tails), rows))
        for place, own in enumerate(rises()):
            widening[:, place] = np.einsum("clr,lr->cr", pulls, own)
            # A hesitant leaf votes with the middle of its degree.
            shift[:, place] = (tree.values @ own - expected * own.sum(axis=0)) / 2
        return DoubtEffects(widening, shift, tails)

    def _shares(self, reach: Mapping[Fork, np.ndarray]) -> np.ndarray:
        return np.array([reach[leaf] for leaf in self._leaves])

    def _widths(self, knots: np.ndarray) -> np.ndarray:
        widths = np.full(len(knots), np.inf)
        for ends in (self._starts, self._ends):
            np.minimum.at(widths, ends, knots[self._ends] - knots[self._starts])
        return widths

    def _moved(self, start: np.ndarray) -> FittedTree:
        leaves = _Leaves(self._shares(self._forward(start)[1]), self._reference)
        first = self._tree(start, leaves.values(np.zeros(leaves.size)))
        prior = CORNER_PRIOR / first.widths**2
        precisions = self._reference.weights / variances(first.values @ first.shares)
        scales = 1 / np.sqrt(prior + (first.by_corner**2 * precisions[:, None]).mean(0).sum(1))

        def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            own, moves = parameters[: leaves.size], scales * parameters[leaves.size :]
            answers, reach = self._forward(knots := start + moves)
            total, gradient, slopes = leaves.loss(own, self._shares(reach))
            by_corner = self._by_corner(knots, answers, reach, leaves.values(own).T @ slopes)
            pull = prior * moves
            return total + pull @ moves / 2, np.append(gradient, scales * (by_corner.sum(1) + pull))

        room = [np.array(self._room(start, place)) / scale for place, scale in enumerate(scales)]
        best = _minimised(loss, leaves.size + len(room), [(None, None)] * leaves.size + room)
        knots = start + scales * best[leaves.size :]
        return self._tree(knots, leaves.values(best[: leaves.size]))

    def fitted(self) -> FittedTree:
        """If a corner has gone about as far as one round allows, there is another."""
        knots = self._start
        for _ in range(_ROUNDS):
            tree = self._moved(knots)
            if (np.abs(tree.knots - knots) < 0.4 * self._widths(knots)).all():
                break
            knots = tree.knots
        return tree

    def with_corners(self, placed: Mapping[Corner, float]) -> FittedTree:
        """Only the leaves are fitted."""
        knots = np.array([placed[corner] for corner in self.corners])
        shares = self._shares(self._forward(knots)[1])
        return self._tree(knots, _likeliest_values(shares, self._reference))


def _parting(one: Fork, other: Fork, position: int) -> bool:
    """Whether a patient can pass from the first leaf to the second as one input rises."""
    pairs = zip(one.path, other.path, strict=False)
    question = next(a.question for a, b in pairs if a != b)
    if question.position != position or not isinstance(question, Ramp | OneOf):
        return False
    elsewhere = {(q, not yes) for q, yes in one.path if q.position != position}
    return not elsewhere & set(other.path)


def directed(root: Fork, values: np.ndarray, training: Training) -> np.ndarray:
    """With the leaves in the order that the expert's directions ask for.

    Each leaf takes the mean of the least and the greatest values that are in order, so one that
    is in order already stays as it is.
    """
    leaves, positive = root.leaves(), training.positive
    order = [
        (a, b)[::sign]
        for position, sign in training.directions.items()
        for a, b in combinations(range(len(leaves)), 2)
        if _parting(leaves[a], leaves[b], position)
    ]
    if not order:
        return values
    lower, upper = np.array(order).T
    least, greatest = values[positive].copy(), values[positive].copy()
    for _ in leaves:
        np.minimum.at(least, lower, least[upper])
        np.maximum.at(greatest, upper, greatest[lower])
    wanted = (least + greatest) / 2
    values = values * (1 - wanted) / (1 - values[positive]) if len(values) > 1 else values.copy()
    values[positive] = wanted
    return values
