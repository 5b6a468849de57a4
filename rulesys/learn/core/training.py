"""What a learner is given, and what it hands back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rulesys.model import Rule, Using, Variable

Progress = Callable[[str], None]
"""Is told, in a few words, how far a fit has got."""


class Guess(NamedTuple):
    """What one variable may be in the rows where it is unknown."""

    values: np.ndarray
    chances: np.ndarray
    """Those rows × values."""


@dataclass(frozen=True)
class Training:
    """The training rows, as the engine will see them when it predicts."""

    variables: tuple[Variable, ...]
    """One for each column of `values`; possibly none. A variable with `values` is a category.
    Terms are there only if an expert gave them, and then they are to be used as they stand.
    An expert's derived values (role `let`) are among the numbers."""
    values: np.ndarray
    """Rows × variables, all finite, in the user's units. A category is its position in the
    variable's `categories`. An unknown value is what the row's other inputs lead one to expect."""
    unknown: np.ndarray
    """Rows × variables: where the value was not known."""
    output: Variable
    """Named, and with `values` for a classifier; as yet without a method."""
    target: np.ndarray
    """Positions in `output.categories`, or a regressor's numbers. Within cross-validation a rare
    class may have no rows."""
    positive: int
    """The class of interest: `yes`, 1 beside 0, or the rarest. 0 for a regressor."""
    seed: int
    progress: Progress
    weights: np.ndarray
    """For each row, above 0. They are scaled to the evidence that the rows hold."""
    class_weights: np.ndarray | None = None
    """The factor in `weights` that is common to each class, as in a case-control sample."""
    forced: frozenset[int] = frozenset()
    """The variables that the rules must read."""
    directions: Mapping[int, int] = field(default_factory=dict)
    """1 where a larger value or code may only raise the positive class or the number, and −1
    where it may only lower it."""
    missing_indicators: bool = False
    """Whether a rule may ask if a value is unknown."""
    ranking: tuple[int, ...] = ()
    """The variables, the most useful first."""
    interactions: tuple[tuple[int, int], ...] = ()
    """Pairs of variables that do more together than their sum."""
    guesses: Mapping[int, Guess] = field(default_factory=dict)
    """For each variable that is sometimes unknown."""

    @property
    def classes(self) -> int:
        return len(self.output.values)

    def known(self, position: int) -> np.ndarray:
        """One variable's values, without the stand-ins."""
        known = self.values[~self.unknown[:, position], position]
        return known if len(known) else self.values[:, position]

    def expected(self, position: int, degree: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """A function of one variable for each row, averaged over what an unknown value may be."""
        degrees = np.array(degree(self.values[:, position]), float)
        if guess := self.guesses.get(position):
            degrees[self.unknown[:, position]] = guess.chances @ degree(guess.values)
        return degrees

    def commonest(self, position: int) -> int:
        """A category's commonest code."""
        return int(np.bincount(self.known(position).astype(np.intp)).argmax())

    @cached_property
    def labels(self) -> np.ndarray:
        """Classes × rows of 0 and 1, or for a number one row that holds it."""
        if not self.classes:
            return self.target[None]
        return 1.0 * (self.target == np.arange(self.classes)[:, None])

    def as_sampled(self) -> "Training":
        """Without `class_weights`. They move only a logistic model's intercepts (Prentice and Pyke,
        1979), and with them a stretch that happens to have no controls would look certain."""
        if not self.classes or self.class_weights is None or (self.class_weights == 1).all():
            return self
        weights = self.weights / self.class_weights[self.target]
        return replace(self, weights=weights, class_weights=None)

    def subset(self, rows: np.ndarray) -> "Training":
        values, unknown = (np.asfortranarray(m[rows]) for m in (self.values, self.unknown))
        target, weights = self.target[rows], self.weights[rows]
        guesses = {}
        for at, (choices, chances) in self.guesses.items():
            places = self.unknown[:, at].cumsum() - 1
            guesses[at] = Guess(choices, chances[places[rows][unknown[:, at]]])
        return replace(
            self, values=values, unknown=unknown, target=target, weights=weights, guesses=guesses
        )

    def sample(self, most: int) -> "Training":
        """At most so many rows. The commonest classes are thinned first, which moves only the
        intercept of a logistic model."""
        if len(self.target) <= most:
            return self
        strata = self.target if self.classes else np.zeros(len(self.target), np.intp)
        counts, ceiling = np.bincount(strata), most
        while np.minimum(counts, ceiling).sum() > most:
            ceiling = ceiling * 9 // 10
        rng = np.random.default_rng(self.seed)
        members = (np.flatnonzero(strata == code) for code in range(len(counts)))
        return self.subset(np.sort(np.concatenate([rng.permutation(m)[:ceiling] for m in members])))

    def thinned(self, most: int) -> "Training":
        """A sample to search on. Beyond a few rows for each of the next class, the commonest adds
        little."""
        if not self.classes or len(self.target) <= 4000:
            return self.sample(most)
        counts = np.sort(np.bincount(self.target))
        ceiling = max((3 if self.classes == 2 else 2) * int(counts[:-1].max(initial=0)), 1500)
        return self.sample(min(int(np.minimum(counts, ceiling).sum()), most))

    def select(self, positions: Sequence[int]) -> "Training":
        """With only these variables."""
        moved = {old: new for new, old in enumerate(positions)}
        pairs = (pair for pair in self.interactions if moved.keys() >= set(pair))
        return replace(
            self,
            variables=tuple(self.variables[at] for at in positions),
            values=np.asfortranarray(self.values[:, positions]),
            unknown=np.asfortranarray(self.unknown[:, positions]),
            forced=frozenset(moved[at] for at in self.forced if at in moved),
            directions={moved[at]: sign for at, sign in self.directions.items() if at in moved},
            ranking=tuple(moved[at] for at in self.ranking if at in moved),
            interactions=tuple((moved[a], moved[b]) for a, b in pairs),
            guesses={moved[at]: guess for at, guess in self.guesses.items() if at in moved},
        )


def effective_weights(weights: np.ndarray, classes: np.ndarray | None = None) -> np.ndarray:
    """Scaled so that their sum is Kish's effective number of rows. Large weights then cannot make
    chance look like evidence.

    Given each row's class, rows count by their squared residuals, as in a sandwich variance. The
    lightly weighted cases of a case-control sample then keep the evidence that they hold.
    """
    relative = felt = weights / weights.max()
    if classes is not None and np.ptp(classes):
        shares = np.bincount(classes, relative) / relative.sum()
        felt = relative * (1 - 2 * shares + shares @ shares)[classes]
    return relative * (felt.sum() / (felt @ relative))


@dataclass(frozen=True)
class Learned:
    rules: Sequence[Rule]
    variables: Sequence[Variable]
    """Those of `Training.variables` that gained terms, and any new `let`. Only what the rules
    read is written."""
    output: Variable
    """`Training.output` with its method."""
    description: str
    """Completes "Learned from 155 rows as ...", such as `a scorecard of 6 rules`."""
    using: Using = field(default_factory=Using)
    guide: str = ""
    """A sentence or two for the header on how to read the rules."""
    notes: Sequence[str] = ()
    """Warnings, which go to `notes_` and the header."""


def leaves_no_gap(variable: Variable, least: float = 0.0) -> bool:
    """Whether it has several terms, and their degrees add up to more than `least` everywhere."""
    marks = np.concatenate([[-1e50, 1e50], *(term.shape.samples(4) for term in variable.terms)])
    covered = sum(term.membership(np.clip(marks, *variable.domain)) for term in variable.terms)
    return len(variable.terms) > 1 and bool(np.min(covered) > least)
