"""Whether censoring goes with the predicted risk, which the measures' weights do not allow for."""

import math

import numpy as np

from rulesys.evaluation.predictions import Observed, Predictions

_LEAST_RATIO = 1.5
_LEAST_LOST = 0.1


def uneven_follow_up_warning(observed: Observed, predictions: Predictions) -> str:
    """Empty unless those above the mean predicted risk, or those below, are plainly lost faster."""
    if observed.follow_up is None or observed.positive is None or predictions.scores is None:
        return ""
    rows = np.flatnonzero(predictions.is_scored)
    follow_up, risks = observed.follow_up[rows], predictions.score_of(observed.positive)[rows]
    if not len(rows) or 1 - follow_up.known.mean() < _LEAST_LOST:
        return ""
    ratio, error = follow_up.loss_ratio(risks > risks.mean())
    if not abs(ratio) > max(math.log(_LEAST_RATIO), 3 * error):
        return ""
    return (
        f"Patients at {'high' if ratio > 0 else 'low'} predicted risk were followed for less time "
        f"than the others, so the measured AUC is probably too {'high' if ratio > 0 else 'low'}. "
        "A shorter horizon would be safer."
    )
