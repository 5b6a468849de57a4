"""Outcomes by a horizon, when some patients were not followed for that long.

In a measure, each patient whose outcome is known also stands for those who were lost earlier, with
a weight of one over the chance of still being followed (Robins and Rotnitzky, 1992). This assumes
that being lost says nothing about the outcome; or, given `risks`, nothing among patients of like
risk. At equal times an event comes before a censoring.

Those `weights` will not do for fitting. Of patients who enrolled late, or had a new drug, only
those with an event have a known outcome, so a model would learn that the drug kills. It is fitted
with `shares` instead, which hold however follow-up depends on the inputs.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rulesys.evaluation.metrics import placements

_MOST_STRATA = 5
"""Five remove about nine tenths of the bias from one covariate (Cochran, 1968)."""
_ODDS_SCALES = np.append(0, np.geomspace(1e-5, 1e3, 120))
_QUANTILES = (np.arange(200) + 0.5) / 200


def kaplan_meier(time: np.ndarray, event: np.ndarray, at: float) -> float:
    """The chance of having had no event by the time `at`."""
    return float(_survival_curve(time, event, at)[1][-1])


def _survival_curve(time: np.ndarray, event: np.ndarray, end: float) -> tuple[np.ndarray, ...]:
    """The times of events; and the chance of having had none, at first and after each of them."""
    times, events = np.unique(time[event & (time <= end)], return_counts=True)
    at_risk = len(time) - np.searchsorted(np.sort(time), times)
    return times, np.append(1.0, np.cumprod(1 - events / at_risk))


@dataclass(frozen=True, eq=False)
class FollowUp:
    time: np.ndarray
    """Of the event, or of the last contact."""
    event: np.ndarray
    """Booleans."""
    horizon: float
    risks: np.ndarray | None = None
    """Scores that follow-up goes with. Censoring is then estimated within strata of them."""

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: np.ndarray) -> "FollowUp":
        """Its weights are estimated anew, from these rows alone."""
        risks = None if self.risks is None else self.risks[rows]
        return FollowUp(self.time[rows], self.event[rows], self.horizon, risks)

    @cached_property
    def strata(self) -> list[tuple[np.ndarray, "FollowUp"]]:
        """The rows of each, and their follow-up; or none, if all patients are taken together.

        There are as many as leave someone in each to stand for those who were lost from it.
        """
        if self.risks is None or not len(self):
            return []
        (ranks,) = placements(self.risks, np.ones(len(self)))
        for count in range(_MOST_STRATA, 1, -1):
            places = (ranks * count).astype(np.intp)
            members = [np.flatnonzero(places == place) for place in np.unique(places)]
            parts = [FollowUp(self.time[own], self.event[own], self.horizon) for own in members]
            if len(parts) > 1 and all(part._outlasts_its_losses for part in parts):
                return list(zip(members, parts, strict=True))
        return []

    @property
    def _outlasts_its_losses(self) -> bool:
        return bool(self.known[self.time == self.time.max()].all())

    @cached_property
    def outcome(self) -> np.ndarray:
        """1 for an event by the horizon, and otherwise 0."""
        return (self.event & (self.time <= self.horizon)).astype(np.intp)

    @cached_property
    def known(self) -> np.ndarray:
        """The patients who had the event, or were followed to the horizon."""
        return self.event | (self.time >= self.horizon)

    @cached_property
    def risk(self) -> float:
        """Kaplan and Meier's risk by the horizon. It is also the weighted mean of `outcome`."""
        if self.strata:
            return sum(len(part) * part.risk for _, part in self.strata) / len(self)
        return 1 - kaplan_meier(self.time, self.event, self.horizon)

    @cached_property
    def weights(self) -> np.ndarray:
        """Inverse probability of censoring weights; 0 for a patient who was lost."""
        if self.strata:
            return self._by_stratum(lambda _, part: part.weights)
        outlived, lost, exposed = self._losses
        followed = np.append(1.0, np.cumprod(1 - lost / exposed))[outlived]
        return np.divide(1, followed, out=np.zeros(len(self)), where=self.known)

    def shares(self, risks: np.ndarray | None = None) -> np.ndarray:
        """How much of a patient each counts for in a fit: 1 if the outcome is known.

        One lost at time c counts as having no event, by the odds of an event by c over the odds by
        the horizon. With risks p(c) and p, the logistic score then has the mean
        p(c)(1 − p) − share·(1 − p(c))p = 0. Under proportional odds (Bennett, 1983) that share is
        the same for all inputs. It is found by scaling the patients' `risks`, or else equal ones,
        until their mean is Kaplan and Meier's.
        """
        times, survival = _survival_curve(self.time, self.event, self.horizon)
        chances = np.array([0.5]) if risks is None else np.quantile(risks, _QUANTILES)
        odds = chances / np.maximum(1 - chances, 1e-9) + 1e-9
        mean_survival = (1 / (1 + np.outer(_ODDS_SCALES, odds / np.median(odds)))).mean(axis=1)
        scales = np.interp(-survival, -mean_survival, _ODDS_SCALES)
        reached = scales[np.searchsorted(times, self.time, "right")]
        return np.where(self.known, 1.0, reached / scales[-1] if len(times) else 1.0)

    def loss_ratio(self, group: np.ndarray) -> tuple[float, float]:
        """The log of how much faster a group is lost than the rest, and its standard error: Peto's
        estimate from the log-rank test."""
        outlived, lost, exposed = self._losses
        lost_inside = np.bincount(outlived[~self.known], group[~self.known], len(lost))
        inside = (lost_inside + _beyond(outlived, 1.0 * group, len(lost))) / exposed
        ties = (exposed - lost) / np.maximum(exposed - 1, 1)
        variance = float(lost @ (inside * (1 - inside) * ties)) or np.nan
        return float(lost_inside.sum() - lost @ inside) / variance, variance**-0.5

    @cached_property
    def _losses(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """How many of the times of loss each patient outlived; and for each of those times, how
        many patients were lost and how many could have been."""
        times, lost = np.unique(self.time[~self.known], return_counts=True)
        outlived = np.searchsorted(times, self.time)
        return outlived, lost, lost + _beyond(outlived, np.ones(len(self)), len(times))

    def with_weights_estimated(self, influence: np.ndarray) -> np.ndarray:
        """Each patient's influence on a weighted statistic, given that the weights were estimated
        from the same patients. Without this term, intervals would be too wide."""
        if self.strata:
            return self._by_stratum(lambda rows, part: part.with_weights_estimated(influence[rows]))
        outlived, lost, exposed = self._losses
        carried = _beyond(outlived, influence, len(lost))
        if_lost = np.append(carried / exposed, 0.0)
        if_kept = np.append(0.0, np.cumsum(if_lost[:-1] * lost / np.maximum(exposed - lost, 1)))
        return influence + np.where(self.known, 0.0, if_lost[outlived]) - if_kept[outlived]

    def _by_stratum(self, of: Callable[[np.ndarray, "FollowUp"], np.ndarray]) -> np.ndarray:
        found = np.empty(len(self))
        for rows, part in self.strata:
            found[rows] = of(rows, part)
        return found


def _beyond(outlived: np.ndarray, values: np.ndarray, times: int) -> np.ndarray:
    """For each time of loss, the sum of the values of the patients who outlived it."""
    return np.bincount(outlived, values, times + 1)[::-1].cumsum()[::-1][1:]
