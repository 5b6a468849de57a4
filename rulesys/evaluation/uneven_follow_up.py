"""Notices censoring that goes with the predicted risk, and has the measures allow for it."""

import math
from dataclasses import replace

import numpy as np

from rulesys.evaluation.predictions import Observed, Predictions

_LEAST_RATIO = 1.5
_LEAST_LOST = 0.1


def _lost_faster(observed: Observed, predictions: Predictions) -> str:
    """`high` or `low`, if those above or below the mean predicted risk are plainly lost faster."""
    if observed.follow_up is None or observed.positive is None or predictions.scores is None:
        return ""
    rows = np.flatnonzero(predictions.is_scored)
    follow_up, risks = observed.follow_up[rows], predictions.score_of(observed.positive)[rows]
    if not len(rows) or 1 - follow_up.known.mean() < _LEAST_LOST:
        return ""
    ratio, error = follow_up.loss_ratio(risks > risks.mean())
    if not abs(ratio) > max(math.log(_LEAST_RATIO), 3 * error):
        return ""
    return "high" if ratio > 0 else "low"


def stratified_if_uneven(observed: Observed, *predictions: Predictions) -> Observed:
    """The outcomes to measure these predictions by. They all share one set of weights, from the
    first whose risks go with follow-up. A patient with no score is taken at the median."""
    uneven = next((own for own in predictions if _lost_faster(observed, own)), None)
    if uneven is None:
        return observed
    assert observed.follow_up is not None and observed.positive is not None
    risks = uneven.score_of(observed.positive)
    risks = np.where(uneven.is_scored, risks, np.median(risks[uneven.is_scored]))
    return replace(observed, follow_up=replace(observed.follow_up, risks=risks))


def uneven_follow_up_warning(observed: Observed, predictions: Predictions) -> str:
    """`observed` is what the measures used."""
    if not (side := _lost_faster(observed, predictions)):
        return ""
    found = f"Patients at {side} predicted risk were followed for less time than the others"
    if observed.follow_up is not None and observed.follow_up.strata:
        return f"{found}, so the measures allow for censoring within groups of like risk."
    return (
        f"{found}, and too few reach the horizon to allow for it. The measured AUC is probably too "
        f"{side}; choose a shorter horizon."
    )
