"""What tuning found, and how its scores on the held-out rows are judged."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rulesys.api import System
from rulesys.evaluation.dataset import Cohort
from rulesys.evaluation.measures import MEASURES, measure
from rulesys.evaluation.plain_data import plain_data
from rulesys.evaluation.predictions import Predictions, baseline
from rulesys.evaluation.uneven_follow_up import stratified_if_uneven
from rulesys.learn.tuning.changes import MovedNumber
from rulesys.learn.tuning.samples import Sample
from rulesys.model.names import short_number

Figures = dict[str, float]

_OF_SCORES = ("auc", "calibration_slope", "observed_expected")
_OF_CLASSES = ("sensitivity", "specificity", "accuracy")


@dataclass(frozen=True)
class Tuning:
    system: System
    """What to save: the tuned rulebase, or the original if `applied` is false."""
    applied: bool
    output: str
    positive: str | None
    optimizer: str
    training_rows: int
    held_out_rows: int
    before: Figures
    after: Figures
    baseline: Figures
    """Held-out scores of the original, the tuned numbers, and the majority class or the mean."""
    worse: str
    """How the tuned numbers did worse on the held-out rows; empty if they did not."""
    slipped: str
    """Which of AUC, sensitivity and accuracy fell there, although the error did not rise."""
    changes: tuple[MovedNumber, ...]
    outdated: tuple[str, ...]
    """The approvals that no longer hold."""
    broken_tests: dict[str, list[str]]
    """By title, what is now wrong in each embedded test that used to pass."""
    notes: tuple[str, ...]
    convergence: tuple[float, ...]
    """The cost at the start, and after each iteration or epoch."""

    def to_dict(self) -> dict[str, Any]:
        return plain_data({name: value for name, value in vars(self).items() if name != "system"})


def held_out_figures(
    cohort: Cohort, training: Sample, testing: Sample, original: System, tuned: System
) -> list[Figures]:
    """Of the original, the tuned rulebase and the baseline.

    Measures of scores are over the rows that both score, and measures of classes over all rows.
    """
    fitted = [testing.predictions(system.model) for system in (original, tuned)]
    given = [testing.scored(system.engine, cohort).predictions for system in (original, tuned)]
    observed = stratified_if_uneven(cohort.observed[testing.rows], *given)
    wanted = replace(testing.observed, follow_up=observed.follow_up)
    both = np.flatnonzero(~np.isnan(fitted[0].value + fitted[1].value))
    error = "brier" if testing.output.values else "rmse"

    def figures(fit: Predictions, said: Predictions, of_scores: tuple[str, ...]) -> Figures:
        # Degrees are fitted as if they were probabilities, so their error is a Brier score.
        found = measure(wanted[both], replace(fit, are_probabilities=True)[both], [error])
        if observed.classes:
            rows = np.flatnonzero(given[0].is_scored & given[1].is_scored)
            found |= measure(observed[rows], said[rows], of_scores)
            if testing.output.values:
                found |= measure(observed, said, _OF_CLASSES)
        answered = np.count_nonzero(~np.isnan(fit.value) & ~fit.is_estimate)
        return found | {"answered": float(answered), "estimated": float(fit.is_estimate.sum())}

    before, after = (
        figures(fit, said, _OF_SCORES) for fit, said in zip(fitted, given, strict=True)
    )
    plain_fit = baseline(training.observed, len(testing))
    plain_said = baseline(cohort.observed[training.rows], len(testing))
    return [before, after, figures(plain_fit, plain_said, ("auc",))]


def how_worse(before: Figures, after: Figures) -> str:
    """Judged by the error that was minimised, and by how many patients get an answer."""
    was, now = (figures["answered"] + figures["estimated"] for figures in (before, after))
    if now < was:
        return f"{now:,.0f} rows get an answer, down from {was:,.0f}"
    error = "brier" if "brier" in before else "rmse"
    if after[error] > before[error]:
        old, new = (short_number(figures[error]) for figures in (before, after))
        return f"the {MEASURES[error].title} rose from {old} to {new}"
    return ""


def what_slipped(before: Figures, after: Figures) -> str:
    watched = [name for name in ("auc", "sensitivity", "accuracy") if name in before]
    fallen = (name for name in watched if round(after[name], 3) < round(before[name], 3))
    return " and ".join(MEASURES[name].title for name in fallen)


def compared_text(before: Figures, after: Figures) -> str:
    return ", ".join(
        f"{entry.title} {entry.text(before[name])} before and {entry.text(after[name])} after"
        for name, entry in MEASURES.items()
        if name in before and name in after and name != "specificity"
    )
