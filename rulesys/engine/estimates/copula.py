"""Draws likely values for what is unknown of each patient, given what is known.

With Q the inverse of the scores' correlations, the unknown scores u given the known ones k are
normal, with covariance (Q_uu)⁻¹ and mean −(Q_uu)⁻¹ Q_uk z_k (Bishop, Pattern Recognition and
Machine Learning, 2006, section 2.3.1). The draws are the same for every patient, so an estimate is
repeatable and owes nothing to other rows.
"""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from rulesys.engine.estimates.marginals import (
    REACH,
    SCORES,
    Marginal,
    mean_score,
    score_at,
    share_below,
)
from rulesys.engine.inputs.batch import Patients
from rulesys.engine.inputs.values import State
from rulesys.model import Population, Rulebase

DRAWS = 32
_CELLS_AT_ONCE = 1 << 17
_PER_SCORE = (len(SCORES) - 1) / (2 * REACH)


class Completions(NamedTuple):
    rows: np.ndarray
    values: np.ndarray
    """By input in their declared order, then row, then draw."""


class Copula:
    def __init__(self, rulebase: Rulebase) -> None:
        population = rulebase.population or Population()
        described = {own.variable: own for own in population.distributions}
        self._inputs = rulebase.inputs
        self._drawn = np.array(
            [at for at, v in enumerate(self._inputs) if v.name in described], int
        )
        """The positions of the inputs that the population describes."""
        variables = [self._inputs[at] for at in self._drawn]
        self._described = [(v, described[v.name]) for v in variables]
        self._precision = np.linalg.inv(population.correlation_matrix([v.name for v in variables]))
        self._shares = _stratified_shares(len(variables))
        self._noise = score_at(self._shares)
        self.lacking = [
            v.name for v in self._inputs if v.name not in described and v.typical is None
        ]
        """The inputs for which nothing can stand in."""

    @cached_property
    def _marginals(self) -> list[Marginal]:
        return [Marginal(*own) for own in self._described]

    @cached_property
    def _tables(self) -> np.ndarray:
        # Where an author has chosen a typical value, that is what an unknown input gets.
        tables = (
            own.values if v.typical is None else np.full(len(SCORES), v.code(v.typical))
            for (v, _), own in zip(self._described, self._marginals, strict=True)
        )
        return np.array(list(tables)).ravel()

    def complete(self, patients: Patients, spare: int = 0) -> Iterator[Completions]:
        """Every patient once, a few at a time. One with nothing to draw gets one completion.

        The values come with `spare` rows below them, for a program to work in.
        """
        columns = [patients.columns[variable.name] for variable in self._inputs]
        shape = len(columns), patients.count
        low, high = (
            np.array([getattr(c, end) for c in columns]).reshape(shape) for end in ("low", "high")
        )
        states = np.array([column.states for column in columns]).reshape(shape)[self._drawn]
        stand_ins = np.array([v.code(v.typical or 0.0) for v in self._inputs])
        given = np.clip(stand_ins[:, None], low, high)
        unknown, censored = states >= State.UNKNOWN, states == State.INTERVAL
        any_censored = censored.any(axis=0)
        kinds = np.where(unknown.any(axis=0) | any_censored, unknown.sum(axis=0), -1)
        if (kinds >= 0).any():
            pulls = self._pulls(given[self._drawn], unknown, censored, low, high)
        # Patients who lack the same inputs are put side by side.
        patterns = np.einsum("i,ir->r", 0.5 ** np.arange(len(unknown)), unknown)
        for kind in np.unique(kinds).tolist():
            own, draws = np.flatnonzero(kinds == kind), 1 if kind < 0 else DRAWS
            own = own[patterns[own].argsort()]
            step = max(1, _CELLS_AT_ONCE // (draws * (len(columns) + 1)))
            for rows in np.split(own, range(step, len(own), step)):
                values = np.empty((len(columns) + spare, len(rows), draws))
                values[: len(columns)] = given.take(rows, axis=1)[:, :, None]
                if kind > 0:
                    which, drawn = self._draw(unknown.take(rows, axis=1), pulls.take(rows, axis=1))
                    places = self._drawn[which] * len(rows) + np.arange(len(rows))[:, None]
                    values.reshape(-1, draws)[places.ravel()] = drawn.reshape(-1, draws)
                if any_censored[rows].any():
                    self._draw_censored(
                        values, censored[:, rows], kind, low[:, rows], high[:, rows]
                    )
                yield Completions(rows, values)

    def _pulls(
        self,
        given: np.ndarray,
        unknown: np.ndarray,
        censored: np.ndarray,
        low: np.ndarray,
        high: np.ndarray,
    ) -> np.ndarray:
        """Q z, with 0 for each unknown score."""
        scores = np.zeros(given.shape)
        for at, (marginal, position) in enumerate(zip(self._marginals, self._drawn, strict=True)):
            known, vague = np.flatnonzero(~unknown[at]), np.flatnonzero(censored[at])
            scores[at, known] = marginal.scores(given[at, known])
            ends = marginal.stretch(low[position, vague], high[position, vague])
            scores[at, vague] = mean_score(*ends)
        return np.einsum("ij,jk->ik", self._precision, scores)

    def _draw(self, unknown: np.ndarray, pulls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For patients who lack equally many inputs: which each lacks, and the draws for them."""
        # Neighbours who lack the same inputs share the work on the matrices.
        starts = np.append(True, (unknown[:, 1:] != unknown[:, :-1]).any(axis=0))
        pattern = starts.cumsum() - 1
        lacked = np.nonzero(unknown.T[starts])[1].reshape(pattern[-1] + 1, -1)
        covariance = np.linalg.inv(self._precision[lacked[:, :, None], lacked[:, None, :]])
        spread = np.linalg.cholesky(covariance) @ (self._noise[: lacked.shape[1]] * _PER_SCORE)
        which, places = lacked.take(pattern, axis=0), spread.take(pattern, axis=0)
        pulls = pulls[which, np.arange(len(which))[:, None]]
        means = -np.einsum("rij,rj->ri", covariance.take(pattern, axis=0), pulls)
        places += ((means + REACH) * _PER_SCORE + 0.5)[:, :, None]
        steps = np.clip(places, 0, len(SCORES) - 1, out=places).astype(np.intp)
        steps += (which * len(SCORES))[:, :, None]
        return which, self._tables.take(steps, out=places, mode="clip")

    def _draw_censored(
        self, values: np.ndarray, censored: np.ndarray, used: int, low: np.ndarray, high: np.ndarray
    ) -> None:
        """Evenly over the share of patients within each stretch, such as `>1000`."""
        dimension = used + np.cumsum(censored, axis=0) - 1
        for at in np.flatnonzero(censored.any(axis=1)):
            rows, position, marginal = (
                np.flatnonzero(censored[at]),
                self._drawn[at],
                self._marginals[at],
            )
            ends = low[position, rows, None], high[position, rows, None]
            first, last = map(share_below, marginal.stretch(*ends))
            scores = score_at(first + (last - first) * self._shares[dimension[at, rows]])
            steps = ((scores + REACH) * _PER_SCORE + 0.5).astype(np.intp)
            values[position, rows] = np.clip(marginal.values[steps], *ends)


@lru_cache(32)
def _stratified_shares(dimensions: int) -> np.ndarray:
    """A Latin hypercube of `DRAWS` points in mirrored pairs, whose rows are nearly uncorrelated."""
    random = np.random.RandomState(0)  # its stream is fixed for every version of NumPy
    half = (np.arange(DRAWS // 2) + 0.5) / DRAWS
    chosen = np.empty((0, len(half)))
    for _ in range(dimensions):
        candidates = half[random.rand(400, len(half)).argsort(axis=1)]
        candidates = np.where(random.rand(*candidates.shape) < 0.5, candidates, 1 - candidates)
        overlap = ((score_at(candidates) @ score_at(chosen).T) ** 2).sum(axis=1)
        chosen = np.vstack([chosen, candidates[overlap.round(9).argmin()]])
    return np.hstack([chosen, 1 - chosen])
