"""Sensitivity, specificity and predictive values at a range of thresholds."""

import math
from collections.abc import Sequence

import numpy as np

from rulesys.evaluation.curves import decision_curve
from rulesys.evaluation.dataset import Scored
from rulesys.evaluation.intervals import measure_with_intervals
from rulesys.evaluation.matching import certainty_of
from rulesys.evaluation.predictions import Predictions
from rulesys.model import RulesysError
from rulesys.model.names import number_text
from rulesys.validation.results import ThresholdRow

AT_THRESHOLD = ("sensitivity", "specificity", "precision", "npv")
_ROUND_RISKS = np.array([0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 20, 30, 40, 50, 60, 70, 80, 90]) / 100
_MOST_STEPS = 15


def threshold_table(
    results: Scored, cutoff: float | None, asked: Sequence[float]
) -> list[ThresholdRow]:
    """By default at round values that divide these patients, and always at the cutoff.

    A patient with no score counts as a mistake, unless the score's bounds settle the call.
    """
    observed, predictions = results.observed, results.predictions
    positive, scored = observed.positive, predictions.is_scored
    if positive is None or predictions.scores is None or not scored.any():
        if asked:
            raise RulesysError("thresholds need a positive class, and a score that ranks it")
        return []
    scores, are_risks = predictions.scores[:, positive], predictions.are_probabilities
    for threshold in asked:
        if not (0 < threshold < 1 if are_risks else math.isfinite(threshold)):
            kind = "a risk between 0 and 1, such as 0.2 or 20%" if are_risks else "a number"
            raise RulesysError(f"a threshold must be {kind}, not {number_text(threshold)}")
    chosen = {*asked} or {*_round_thresholds(scores[scored], are_risks).tolist()}
    output, bounds = results.rulebase.variables[results.cohort.output], None
    if not output.values:
        bounds = results.open_bounds / (certainty_of(output, results.outcomes.value) or 1)
    binary = observed.one_against_rest(positive)
    rows = []
    for threshold in sorted(chosen | ({cutoff} if cutoff is not None else set())):
        called = Predictions(scores).as_ranking(1, threshold, bounds=bounds)
        benefit = math.nan
        if are_risks and threshold < 1:
            curve = decision_curve(observed, predictions, positive, np.array([threshold]))
            benefit = float(curve.model[0])
        measures = measure_with_intervals(binary, called, AT_THRESHOLD)
        flagged = float((called.value == 1).mean())
        rows.append(ThresholdRow(threshold, threshold == cutoff, flagged, measures, benefit))
    return rows


def _round_thresholds(scores: np.ndarray, are_risks: bool) -> np.ndarray:
    if are_risks:
        low, high = np.quantile(scores, [0.02, 0.98])
        if len(inside := _ROUND_RISKS[(low < _ROUND_RISKS) & (high >= _ROUND_RISKS)]) >= 3:
            return inside
    steps = np.unique(scores)[1:]
    if len(steps) <= _MOST_STEPS and (steps == steps.round(2)).all():
        return steps
    deciles = np.quantile(scores, np.arange(1, 10) / 10, method="higher")
    digits = 1 - math.floor(math.log10(np.ptp(deciles) or abs(deciles[0]) or 1))
    return np.unique(deciles.round(digits))
