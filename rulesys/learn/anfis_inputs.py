"""Which inputs an ANFIS reads, and the standardised rows that it trains on."""

import math
from dataclasses import dataclass

import numpy as np

from rulesys.learn.anfis_network import NEVER, Network, Rows
from rulesys.learn.anfis_starts import extent, grid
from rulesys.learn.training import Training
from rulesys.model import Is, Variable

_MOST_COMPARED = 20_000
"""Rows enough to tell which inputs matter."""
_CURVE = 0.3
"""The scale of an input's square beside the input, which tempers its score."""

Choice = tuple[int, int | None]
"""A position in `Training.variables`, and for a category the code of one of its values."""


@dataclass(frozen=True)
class Layout:
    """What each row of `rows` stands for."""

    training: Training
    rows: Rows
    numbers: list[int]
    """Positions in `training.variables`, the most useful first."""
    centres: np.ndarray
    scales: np.ndarray
    flags: list[Is]
    sides: list[list[Is]]
    """Groups of clauses, each of which covers every patient. Chained, they are `rows.given`."""
    scored: list[int]
    """The classes other than the reference class."""
    offset: float
    scale: float
    """A regressor's target is `offset + scale × rows.target`."""

    @property
    def free(self) -> list[int]:
        """The positions in `numbers` of inputs that may be given terms."""
        variables = self.training.variables
        return [at for at, number in enumerate(self.numbers) if not variables[number].terms]

    def given(self, count: int | None = None) -> list[range]:
        """The first `count` sides, as positions in `rows.given`."""
        ends = np.cumsum([len(side) for side in self.sides]).tolist()
        return [range(end - len(s), end) for end, s in zip(ends, self.sides, strict=True)][:count]


def _standardised(column: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The numbers, centre and scale. A gross outlier, such as a typing slip, is drawn in."""
    low, centre, high = np.quantile(column, [0.01, 0.5, 0.99], method="nearest")
    ordered = np.sort(column)
    low, high = max(low, ordered[1]), min(high, ordered[-2])
    if high > low:
        column = np.clip(column, low - (high - low), high + (high - low))
    span = np.ptp(column)
    unit = (column - centre) / span
    scale = float(np.clip(unit, *extent(unit)).std())
    # Rounded, so that a change of unit leaves the very same numbers to train on.
    return np.round(unit / scale, 9), float(centre), scale * span


def _target(training: Training) -> tuple[np.ndarray, list[int], float, float]:
    target = training.target
    if not training.classes:
        offset, scale = float(target.mean()), float(target.std()) or 1.0
        return np.round((target[None] - offset) / scale, 12), [], offset, scale
    commonest = np.bincount(target).argmax()
    reference = 1 - training.positive if training.classes == 2 else commonest
    scored = [code for code in range(training.classes) if code != reference]
    return 1.0 * (target == np.array(scored)[:, None]), scored, 0.0, 1.0


def choose_inputs(training: Training, most: int | None, most_flags: int) -> list[Choice]:
    """Forward selection by the score test, the most useful first.

    A number competes together with its square, so that a U-shaped effect counts, and a pair of
    numbers competes by its product, so that one which matters only jointly is found. Selection
    ends when nothing beats chance; with `most=None` the remaining inputs then follow.
    """
    count = len(training.target)
    sample = np.sort(np.random.default_rng(training.seed).permutation(count)[:_MOST_COMPARED])
    target = _target(training)[0][:, sample]
    blocks: dict[Choice, np.ndarray] = {}
    for at, variable in enumerate(training.variables):
        column = training.values[:, at]
        if not variable.values:
            z = _standardised(column)[0]
            z = np.clip(z, *extent(z))[sample] - z.mean()
            blocks[at, None] = np.array([z, _CURVE * z * z])
        for code in set(range(len(variable.values))) - {variable.code(variable.typical or 0.0)}:
            if (column == code).any():
                blocks[at, code] = column[None, sample] == code
    chosen: list[Choice] = []
    terms = [np.zeros((0, len(sample)))]
    threshold = max(2.0, math.log(len(sample)) - 3) * len(target)

    def fits(*more: Choice) -> bool:
        inputs, flags = {at for at, _ in (*chosen, *more)}, [c for _, c in (*chosen, *more)]
        return len(inputs) <= (most or math.inf) and len(flags) - flags.count(None) <= most_flags

    while waiting := [choice for choice in blocks if choice not in chosen and fits(choice)]:
        test = _ScoreTest(np.vstack(terms), target, bool(training.classes))
        gains = {(choice,): test.gain(blocks[choice]) for choice in waiting}
        best: tuple[Choice, ...] = max(gains, key=lambda choices: round(gains[choices], 6))
        gain, new = gains[best[:1]], [blocks[best[0]]]
        numbers = [choice for choice in blocks if choice[1] is None]
        if len(numbers) > 1:
            pairs = test.pairs(np.array([blocks[choice][0] for choice in numbers]))
            open_ = np.array([choice in waiting for choice in numbers])
            pairs *= (open_ | open_[:, None]) & ~np.eye(len(numbers), dtype=bool)
            pair = [numbers[at] for at in sorted(divmod(int(pairs.argmax()), len(numbers)))]
            # Bonferroni's allowance, as there are many more pairs than inputs.
            joint = pairs.max() - 4 * math.log(len(numbers)) - 4 * len(target)
            if joint > max(gain, threshold) and fits(*(c for c in pair if c not in chosen)):
                best, gain = tuple(choice for choice in pair if choice not in chosen), joint
                new = [*(blocks[c] for c in best), blocks[pair[0]][:1] * blocks[pair[1]][:1]]
        if gain < threshold and chosen:
            break
        chosen += best
        terms += new
    for choice in blocks if most is None else ():
        chosen += [choice] * (choice not in chosen and fits(choice))
    return chosen


class _ScoreTest:
    """Rao's statistic for more terms beside those of a linear model, class by class."""

    def __init__(self, terms: np.ndarray, target: np.ndarray, classifies: bool) -> None:
        rows, network = Rows(terms[:0], terms, terms[:0], target), Network(classifies, 0, 1.0)
        expected = network.expected(network.settled(grid(rows, {}, [], False), rows)[1])
        self._design, self._errors = np.vstack([rows.affine, terms]), target - expected
        self._weights = expected * (1 - expected)
        if not classifies:
            noise = np.mean(self._errors**2) + 1e-9
            self._weights, self._errors = np.full_like(target, 1 / noise), self._errors / noise
        information = (self._design * self._weights[:, None]) @ self._design.T
        self._covariance = np.linalg.inv(information + np.eye(len(self._design)))

    def gain(self, block: np.ndarray) -> float:
        weighted, score = block * self._weights[:, None], (self._errors @ block.T)[..., None]
        shared = weighted @ self._design.T
        left = weighted @ block.T - shared @ self._covariance @ shared.mT + np.eye(len(block))
        return float((score * np.linalg.solve(left, score)).sum())

    def pairs(self, numbers: np.ndarray) -> np.ndarray:
        """The statistic for the product of each two numbers, unadjusted for the other terms."""
        squares = numbers**2
        return np.sum(
            [
                ((numbers * errors) @ numbers.T) ** 2 / ((squares * weights) @ squares.T + 1)
                for errors, weights in zip(self._errors, self._weights, strict=True)
            ],
            axis=0,
        )


def _expert_side(variable: Variable, x: np.ndarray, target: np.ndarray) -> dict[Is, np.ndarray]:
    """All of an expert's terms if they leave no gap; else the most telling one and its opposite."""
    strengths = {t.name: (t.membership(x) + 1 - t.non_membership(x)) / 2 for t in variable.terms}
    low, high = np.clip(variable.domain, -1e30, 1e30)
    probes = np.concatenate([[low, high], *(term.shape.samples(2) for term in variable.terms)])
    covered = sum(term.membership(np.clip(probes, low, high)) for term in variable.terms)
    if len(strengths) > 1 and np.all(covered > 0):
        return {Is(variable.name, (name,)): strength for name, strength in strengths.items()}

    def telling(name: str) -> float:
        centred = strengths[name] - strengths[name].mean()
        return ((target @ centred) ** 2).sum() / (centred @ centred + 1e-9)

    best = max(strengths, key=telling)
    clause, opposite = Is(variable.name, (best,)), Is(variable.name, (best,), ("not",))
    return {clause: strengths[best], opposite: 1 - strengths[best]}


def lay_out(training: Training, chosen: list[Choice], *, categories_as_sides: bool) -> Layout:
    """A category is either a side of a grid, or a flag for each of its chosen values."""
    target, scored, offset, scale = _target(training)
    flags: dict[Is, np.ndarray] = {}
    sides: dict[int, dict[Is, np.ndarray]] = {}
    for at, code in chosen:
        variable, column = training.variables[at], training.values[:, at]
        if code is None and variable.terms:
            sides[at] = _expert_side(variable, column, target)
        elif code is not None and categories_as_sides:
            names = enumerate(variable.categories)
            sides[at] = {Is(variable.name, (name,)): 1.0 * (column == c) for c, name in names}
        elif code is not None:
            flags[Is(variable.name, (variable.categories[code],))] = column == code

    def stacked(rows: list) -> np.ndarray:
        return np.array(rows, float).reshape(len(rows), target.shape[1])

    numbers = [at for at, code in chosen if code is None]
    columns = [_standardised(training.values[:, at]) for at in numbers]
    degrees = stacked([degree for side in sides.values() for degree in side.values()])
    given = np.log(degrees, out=np.full_like(degrees, NEVER), where=degrees > 0)
    rows = Rows(stacked([z for z, *_ in columns]), stacked([*flags.values()]), given, target)
    centres, scales = np.array([sizes for _, *sizes in columns]).reshape(-1, 2).T
    clauses = [list(side) for side in sides.values()]
    return Layout(
        training, rows, numbers, centres, scales, [*flags], clauses, scored, offset, scale
    )
