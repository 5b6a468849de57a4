"""The weights with which any model is fitted to an outcome by a horizon."""

import numpy as np

from rulesys.evaluation.predictions import Observed
from rulesys.formats.schema import Matrix
from rulesys.learn.core.glm import INTERCEPT_RIDGE, fit_glm

_ODDS_VARIANCE = 4.0
"""The prior variance of a patient's log-odds, which all the columns share."""


def follow_up_shares(observed: Observed, inputs: Matrix) -> np.ndarray:
    """`FollowUp.shares`, given the risks of a plain logistic model. All 1 if nobody was lost."""
    follow_up = observed.follow_up
    if follow_up is None or follow_up.known.all():
        return np.ones(len(observed))
    if not (len(inputs.levels) and follow_up.outcome.any()):
        return follow_up.shares()
    from rulesys.learn.core.design import design_matrix

    columns = design_matrix(inputs.levels).fit_transform(inputs.values).T
    fit = fit_glm(
        np.vstack([np.ones(len(observed)), columns]),
        np.array([1.0 - follow_up.outcome, follow_up.outcome]),
        np.append(INTERCEPT_RIDGE, np.full(len(columns), len(columns) / _ODDS_VARIANCE)),
        weights=follow_up.shares(),
    )
    return follow_up.shares(fit.expected[1])
