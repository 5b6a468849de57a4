"""Measures where follow-up goes with risk, beside the same patients' uncensored outcomes."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import rulesys
from rulesys.evaluation.censoring import FollowUp
from rulesys.learn import ScorecardClassifier
from rulesys.validation import validate

RULES = """input x range -9 to 9
output risk range 0 to 1
rule always risk = 1 - exp(-0.3 * exp(0.8 * x))"""


def followed(slope, rows=12_000):
    """The table, and who had the event by time 1. Loss quickens with `slope` times x."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=rows).round(2)
    onset = rng.exponential(np.exp(-0.8 * x) / 0.3)
    loss = rng.exponential(1.5 * np.exp(-slope * x))
    return pd.DataFrame(
        {"x": x, "died": 1 * (onset <= loss), "t": np.fmin(onset, loss)}
    ), onset <= 1


@pytest.mark.parametrize("slope", [0.6, -0.8])
def test_validate_finds_the_uncensored_figures(slope):
    """One set of weights for all would miss the AUC by .03 and .06, and the risk by over 10%."""
    table, died = followed(slope)
    found = validate(rulesys.parse(RULES), table, "died", time="t", horizon=1)
    assert found.measures["auc"].value == pytest.approx(roc_auc_score(died, table.x), abs=0.015)
    assert found.observed_risk == pytest.approx(died.mean(), rel=0.04)
    assert "within groups of like risk" in " ".join(found.warnings)


def test_cross_validation_finds_the_uncensored_auc():
    table, died = followed(-0.8)
    model = ScorecardClassifier(cv=3).fit(table[["x"]], table.died, time=table.t, horizon=1)
    auc, _ = model.validation_.spread("rules", "auc")
    assert auc == pytest.approx(roc_auc_score(died, table.x), abs=0.02)


def test_weights_by_hand():
    """One of three is lost at low risk, and two of three at high risk."""
    time = np.array([1.0, 5, 5, 1, 1, 3])
    follow_up = FollowUp(time, time == 3, 4, np.repeat([0.1, 0.6], 3))
    assert follow_up.weights == pytest.approx([0, 1.5, 1.5, 0, 0, 3])
    assert follow_up.risk == pytest.approx(0.5)


def test_a_group_that_is_wholly_lost_is_no_stratum():
    time = np.array([1.0, 5, 3, 1, 1, 2])
    follow_up = FollowUp(time, time == 3, 4, np.repeat([0.1, 0.6], 3))
    assert follow_up.weights == pytest.approx([0, 3, 3, 0, 0, 0])
