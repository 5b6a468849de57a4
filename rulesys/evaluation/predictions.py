"""What happened to some patients, and what a model said of them. Every measure takes these two."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rulesys.engine import Outcomes, Status
from rulesys.evaluation.censoring import FollowUp
from rulesys.model import Rulebase


@dataclass(frozen=True, eq=False)
class Observed:
    values: np.ndarray
    """Positions in `classes`, or numbers if there are no classes."""
    classes: tuple[str, ...] = ()
    positive: int | None = None
    """The class that sensitivity is about. None gives means over the classes."""
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    """A number that the rows of one patient share."""
    follow_up: FollowUp | None = None

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: np.ndarray) -> "Observed":
        return replace(
            self,
            values=self.values[rows],
            weights=None if self.weights is None else self.weights[rows],
            groups=None if self.groups is None else self.groups[rows],
            follow_up=None if self.follow_up is None else self.follow_up[rows],
        )

    @property
    def sample_weights(self) -> np.ndarray:
        return np.ones(len(self)) if self.weights is None else self.weights

    @cached_property
    def row_weights(self) -> np.ndarray:
        """What each row counts for in a measure, after censoring."""
        weights = self.sample_weights
        return weights if self.follow_up is None else weights * self.follow_up.weights

    @property
    def shares(self) -> np.ndarray:
        """Of each class."""
        totals = np.bincount(self.values, self.row_weights, len(self.classes))
        return totals / (totals.sum() or np.nan)

    @property
    def counts(self) -> np.ndarray:
        """How many rows are known to be in each class."""
        if not self.classes:
            return np.zeros(0, np.intp)
        return np.bincount(self.values[self.row_weights > 0], minlength=len(self.classes))

    @property
    def patients(self) -> int:
        return len(self if self.groups is None else np.unique(self.groups))

    def one_against_rest(self, code: int) -> "Observed":
        inside = (self.values == code).astype(np.intp)
        return replace(self, values=inside, classes=("rest", self.classes[code]), positive=1)


@dataclass(frozen=True, eq=False)
class Predictions:
    value: np.ndarray
    """A class's position or a number, as a float. NaN is neither an answer nor an estimate."""
    scores: np.ndarray | None = None
    """A column for each class. A row is NaN if nothing is known of the patient's degrees."""
    are_probabilities: bool = True
    """If not, the scores only rank the patients."""
    estimated: np.ndarray | None = None
    """The rows that have no proved answer, and whose value is that of an estimate."""
    gives_classes: bool = True
    """False for a number that ranks two classes without a cutoff. `value` is then that number."""

    @staticmethod
    def of_probabilities(scores: np.ndarray, value: np.ndarray | None = None) -> "Predictions":
        """`value` is by default the likeliest class."""
        return Predictions((scores.argmax(axis=1) if value is None else value) * 1.0, scores)

    @staticmethod
    def of_outcomes(rulebase: Rulebase, name: str, outcomes: Outcomes) -> "Predictions":
        """An undetermined patient is taken at the estimate, if the rulebase gives one."""
        output, unanswered = rulebase.variables[name], np.isnan(outcomes.value)
        value = np.where(unanswered, outcomes.estimate, outcomes.value)
        estimated = (outcomes.status == Status.ASSUMED) | (unanswered & outcomes.estimated)
        if not output.values:
            return Predictions(value, estimated=estimated)
        # A tie, or degrees too faint to give a class, are still known exactly.
        low, high = outcomes.bounds[0::2], outcomes.bounds[1::2]
        exact = np.isnan(value) & (low == high).all(axis=0) & (outcomes.status != Status.INVALID)
        scores = np.where(exact, low, outcomes.degrees).T
        are_probabilities = rulebase.method(output).gives_probabilities
        if are_probabilities:
            # Where no rule fired the degrees are all 0, which is no probability.
            scores[outcomes.status == Status.NO_RULE] = np.nan
            default = outcomes.status == Status.DEFAULT
            scores[default] = value[default, None] == np.arange(scores.shape[1])
        return Predictions(value, scores, are_probabilities, estimated)

    @staticmethod
    def joined(parts: Sequence["Predictions"]) -> "Predictions":
        scores = [part.scores for part in parts if part.scores is not None]
        return Predictions(
            np.concatenate([part.value for part in parts]),
            np.concatenate(scores) if scores else None,
            all(part.are_probabilities for part in parts),
            np.concatenate([part.is_estimate for part in parts]),
            parts[0].gives_classes,
        )

    def __len__(self) -> int:
        return len(self.value)

    def __getitem__(self, rows: np.ndarray) -> "Predictions":
        scores = None if self.scores is None else self.scores[rows]
        return replace(
            self, value=self.value[rows], scores=scores, estimated=self.is_estimate[rows]
        )

    @property
    def is_estimate(self) -> np.ndarray:
        return np.zeros(len(self), bool) if self.estimated is None else self.estimated

    @property
    def codes(self) -> np.ndarray:
        """Each patient's class, or -1 for none."""
        return np.fmax(self.value, -1).astype(np.intp)

    @cached_property
    def is_scored(self) -> np.ndarray:
        """The rows that count in AUC, calibration and errors."""
        return ~np.isnan(self.value if self.scores is None else self.scores.sum(axis=1))

    def score_of(self, code: int) -> np.ndarray:
        """What ranks the patients for one class. Of two degrees, the other's counts against it."""
        assert self.scores is not None
        if self.scores.shape[1] == 2 and not self.are_probabilities:
            return self.scores[:, code] - self.scores[:, 1 - code]
        return self.scores[:, code]

    def as_ranking(
        self,
        positive: int,
        cutoff: float | None = None,
        certainty: float | None = None,
        bounds: np.ndarray | None = None,
    ) -> "Predictions":
        """These numbers as predictions of two classes: the higher, the likelier `positive` is.

        From `cutoff` up, they call it. If they are probabilities, `certainty` is 1 or 100. A
        patient with no number is still called if its `bounds` lie on one side of the cutoff.
        """
        risk = self.value / (certainty or 1)
        other = 1 - risk if certainty else 0 * risk
        scores = np.column_stack([other, risk] if positive else [risk, other])
        value = self.value
        if cutoff is not None:
            ends = np.where(np.isnan(value), np.nan if bounds is None else bounds, value)
            ends = np.broadcast_to(ends, (2, len(value)))
            reached = (ends >= cutoff) | np.isclose(ends, cutoff, rtol=1e-12, atol=0)
            settled = (reached[0] == reached[1]) & ~np.isnan(ends).any(axis=0)
            value = np.where(settled, np.where(reached[0], positive, 1 - positive), np.nan)
        return Predictions(value, scores, bool(certainty), self.estimated, cutoff is not None)

    def regrouped(self, meanings: np.ndarray, classes: int) -> "Predictions":
        """Over other classes. `meanings` gives the new position of each class, or -1 for none."""
        assert self.scores is not None
        value = self.value
        if self.gives_classes:
            value = np.append(np.where(meanings < 0, np.nan, meanings), np.nan)[self.codes]
        members = meanings[:, None] == np.arange(classes)
        scores = self.scores @ members
        if not self.are_probabilities:
            # Probabilities add up, but degrees of truth combine by `or`.
            for code in np.flatnonzero(members.sum(axis=0) > 1):
                scores[:, code] = self.scores[:, members[:, code]].max(axis=1)
        return replace(self, value=value, scores=scores)


def baseline(training: Observed, rows: int) -> Predictions:
    """Always answers with the training rows' commonest class, or with their mean."""
    if training.classes:
        return Predictions.of_probabilities(np.tile(training.shares, (rows, 1)))
    return Predictions(np.full(rows, np.average(training.values, weights=training.row_weights)))
