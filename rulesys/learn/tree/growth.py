"""Grows a fuzzy tree by orthogonal forward selection, on the reference model's labels.

A fuzzy patient reaches several leaves, so what a split adds depends on all of them. The tree is
linear in its leaves' values, and splitting a leaf of weight w by a degree d adds the column w·d.
The best split is the one whose column, less what the leaves already span, explains most of what
is still unexplained (Chen, Cowan and Grant's orthogonal least squares).
"""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from rulesys.analysis.rule_statistics import COVERS
from rulesys.learn.core.findings import Ramp
from rulesys.learn.core.soft_labels import Reference
from rulesys.learn.core.training import Training
from rulesys.learn.tree.nodes import Limits
from rulesys.learn.tree.questions import (
    Answer,
    Path,
    Question,
    conditions,
    degree,
    fits_beside,
    is_open,
    narrows,
    questions_of,
)

_MOST_INPUTS = 24
"""A tree has room for few inputs, so only the most useful are tried."""
_PRICE = 0.15
"""The log likelihood that a leaf must gain on the reference model, which has no noise."""
_RIDGE = 1.0
"""In patients. It tempers the gain of a split that few of them feel."""
_FEWEST_CASES = (3.0, 20.0)
"""A leaf needs half of `min_share`, within these limits. The upper one lets a small group at high
risk have its own leaf in a large table."""


@dataclass(eq=False)
class Fork:
    """A node of the tree as it grows, before its terms have names."""

    path: Path
    question: Question | None = None
    children: list["Fork"] = field(default_factory=list)
    """For no, then for yes."""
    gain: float = 0.0

    @property
    def answer(self) -> Answer:
        """The one that leads here."""
        return self.path[-1]

    def forks(self) -> list["Fork"]:
        return [self, *(fork for child in self.children for fork in child.forks())]

    def leaves(self) -> list["Fork"]:
        return [fork for fork in self.forks() if not fork.children]

    def without(self, leaves: Collection["Fork"], path: Path = ()) -> "Fork":
        """A copy in which the sibling of each of these leaves takes their parent's place."""
        kept = [child for child in self.children if child not in leaves]
        if len(kept) == 1:
            return kept[0].without(leaves, path)
        children = [child.without(leaves, (*path, child.answer)) for child in kept]
        return Fork(path, self.question if kept else None, children, self.gain)


@dataclass
class _Leaf:
    degrees: np.ndarray
    """How far each patient reaches it."""
    allowed: np.ndarray
    """For each question."""
    conditions: int
    unspanned: np.ndarray
    """For each column, the squared length of what the leaves do not span."""


class Grower:
    def __init__(self, training: Training, reference: Reference, limits: Limits) -> None:
        self._training, self._limits = training, limits
        inputs = sorted({*training.ranking[:_MOST_INPUTS], *training.forced})
        self._questions = [q for at in inputs for q in questions_of(training, reference, at)]
        self._positions = np.array([question.position for question in self._questions], int)
        self._is_forced = np.isin(self._positions, list(training.forced))
        self._weights = training.weights
        count = len(self._weights)
        self._degrees = np.reshape([degree(q, training) for q in self._questions], (-1, count))
        self._asks, paired = self._pair_columns()
        self._columns = np.vstack([self._degrees, *paired])
        self._squares = self._columns**2
        self._is_pair = np.arange(len(self._columns)) >= len(self._questions)
        self._ridges = _RIDGE / np.where(self._is_pair, 64, 16)  # one patient's column, squared
        self._open = np.ones(len(self._questions), bool)
        self._ramps: list[Ramp] = []

        labels = reference.labels
        means = labels @ self._weights / self._weights.sum()
        if reference.is_number:
            scales = np.sqrt([reference.weights.sum() / self._weights.sum()])
        else:  # Pearson's χ², so that a rare class counts
            scales = 1 / np.sqrt(np.maximum(means, 1e-9))
        self._roots = np.sqrt(self._weights)
        self._errors = (labels - means[:, None]) * scales[:, None] * self._roots
        self._basis = (self._roots / np.linalg.norm(self._roots))[None]
        freedom = max(len(labels) - 1, 1)
        chance = reference.trust**2 * (freedom / 2 + math.log(1 + len(self._columns)))
        self._price = _PRICE + chance

    def _pair_columns(self) -> tuple[np.ndarray, list[np.ndarray]]:
        """The question that each column asks, and a further column for each interaction.

        Neither of two inputs may gain anything alone. Their centred product shows what three
        splits would gain, and choosing it makes the first of them.
        """
        asks, columns = list(range(len(self._questions))), []
        centred = self._degrees - self._degrees.mean(axis=1, keepdims=True)
        for pair in self._training.interactions:
            for a, b in product(*(self._for_pairs(at) for at in pair)):
                asks.append(a)
                columns.append(centred[a] * centred[b])
        return np.array(asks, int), columns

    def _for_pairs(self, position: int) -> np.ndarray:
        """The few questions that divide the patients most evenly."""
        own = np.flatnonzero(self._positions == position)
        unevenness = np.abs(self._degrees[own].mean(axis=1) - 0.5).round(9)
        return own[np.argsort(unevenness, kind="stable")[:4]]

    def _leaf(self, path: Path, degrees: np.ndarray) -> _Leaf:
        weights, limits = self._weights * degrees, self._limits
        whole, total = weights.sum(), self._weights.sum()
        yes = self._degrees @ weights
        fewest = np.clip(limits.least_share * total / 2, *_FEWEST_CASES)
        allowed = (np.minimum(yes, whole - yes) >= fewest) & (whole >= limits.least_share * total)
        if self._training.classes:
            is_mixed = (self._training.labels @ weights).max() < limits.purity * whole
            allowed &= is_mixed | self._is_forced
        count = conditions(path)
        is_full, asked = count >= limits.depth, [answer.question for answer in path]
        is_read = (self._positions[:, None] == [question.position for question in asked]).any(1)
        allowed &= self._open & (is_read | (not is_full))
        for at in np.flatnonzero(allowed & is_read):
            question = self._questions[at]
            has_room = not is_full or any(narrows(question, earlier) for earlier in asked)
            allowed[at] = has_room and is_open(question, path, self._training)
        unspanned = np.zeros(len(self._columns))
        if len(live := np.flatnonzero(allowed[self._asks])):
            spanned = self._columns[live] @ (self._basis * (self._roots * degrees)).T
            unspanned[live] = (self._squares @ (weights * degrees))[live] - (spanned**2).sum(1)
        return _Leaf(degrees, allowed, count, unspanned)

    def _gains(self, leaves: dict[Fork, _Leaf], room: int) -> np.ndarray:
        """Leaves × columns: the log likelihood gained for each leaf that a split would add."""
        own = list(leaves.values())
        allowed = (np.array([leaf.allowed for leaf in own]) & self._open)[:, self._asks]
        gains, live = np.full(allowed.shape, -1.0), np.flatnonzero(allowed.any(axis=1))
        if not len(live):
            return gains
        felt = (self._errors * self._roots)[:, None] * np.array([own[at].degrees for at in live])
        scores = (felt.reshape(-1, felt.shape[2]) @ self._columns.T).reshape(*felt.shape[:2], -1)
        lengths = np.maximum([own[at].unspanned for at in live], 0) + self._ridges
        found = (scores**2).sum(axis=0) / lengths / 2
        for at, sign in self._training.directions.items():
            wrong = sign * scores[self._training.positive] < 0
            found[(self._positions[self._asks] == at) & (wrong | self._is_pair)] = 0
        gains[live] = found
        pairs_fit = [room >= 3 and leaf.conditions + 2 <= self._limits.depth for leaf in own]
        gains[:, self._is_pair] *= np.array(pairs_fit)[:, None] / 3
        return np.where(allowed, gains.round(9), -1)

    def _split(self, fork: Fork, asked: int, leaves: dict[Fork, _Leaf]) -> None:
        question, parent = self._questions[asked], leaves.pop(fork)
        yes = parent.degrees * self._degrees[asked]
        new = self._roots * yes
        new -= (self._basis @ new) @ self._basis
        new /= np.linalg.norm(new) + 1e-12
        self._basis = np.vstack([self._basis, new])
        explained = self._errors @ new
        self._errors -= np.outer(explained, new)
        if live := [leaf for leaf in leaves.values() if leaf.allowed.any()]:
            felt = new * self._roots * np.array([leaf.degrees for leaf in live])
            for leaf, spanned in zip(live, felt @ self._columns.T, strict=True):
                leaf.unspanned -= spanned**2
        fork.question, fork.gain = question, float(explained @ explained) / 2
        if isinstance(question, Ramp) and question not in self._ramps:
            self._ramps.append(question)
            for at in np.flatnonzero(self._positions == question.position):
                if isinstance(other := self._questions[at], Ramp):
                    self._open[at] = fits_beside(other, self._ramps)
        for answer, degrees in ((False, parent.degrees - yes), (True, yes)):
            fork.children.append(child := Fork((*fork.path, Answer(question, answer))))
            leaves[child] = self._leaf(child.path, degrees)

    def _has_cases(self, leaf: _Leaf, asked: int) -> bool:
        """Whether each answer has a patient who meets it by at least half. Many faint degrees
        can add up to a leaf's weight, but they give an expert no case to check it by."""
        yes = leaf.degrees * self._degrees[asked]
        return bool(min(yes.max(), (leaf.degrees - yes).max()) >= COVERS)

    def _room(self, leaves: dict[Fork, _Leaf], inputs: set[int]) -> int:
        """How many more splits there can be below the leaves that may ask about all of these."""
        free = (leaf for leaf in leaves.values() if inputs <= {*self._positions[leaf.allowed]})
        splits = sum(2 ** min(self._limits.depth - leaf.conditions, 30) - 1 for leaf in free)
        return min(splits, self._limits.leaves - len(leaves))

    def grow(self) -> Fork:
        root, most = Fork(()), self._limits.leaves
        leaves = {root: self._leaf((), np.ones(len(self._weights)))}
        unread = set(self._training.forced)
        while len(leaves) < most and self._questions:
            gains = self._gains(leaves, most - len(leaves))
            least = self._price
            if unread and (self._room(leaves, unread) <= len(unread) or gains.max() < least):
                gains[:, ~np.isin(self._positions[self._asks], list(unread))], least = -1, 0
            if gains.max() < least:
                break
            place, column = np.unravel_index(gains.argmax(), gains.shape)
            fork, asked = list(leaves)[place], int(self._asks[column])
            if not (self._is_forced[asked] or self._has_cases(leaves[fork], asked)):
                leaves[fork].allowed[asked] = False
                continue
            self._split(fork, asked, leaves)
            unread.discard(int(self._positions[asked]))
            self._training.progress(f"{len(leaves)} of at most {most} leaves")
        return root
