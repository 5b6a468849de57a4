"""Each measure beside an outside implementation, and how patients without an answer count."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from sklearn import metrics as peer

from rulesys.evaluation import curves
from rulesys.evaluation.censoring import FollowUp
from rulesys.evaluation.intervals import interval, measure_with_intervals
from rulesys.evaluation.measures import MEASURES, coverage, measure
from rulesys.evaluation.predictions import Observed, Predictions
from rulesys.evaluation.statistics import Formulas
from tests.evaluation.simulated_risks import observed_by

NO_YES = ("no", "yes")
STORED = json.loads(Path(__file__).with_name("peer_figures.json").read_text())


def risks(values, cutoff=0.5):
    return Predictions(np.asarray(values, float)).as_ranking(1, cutoff, 1)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("seed", range(3))
def test_measures_of_classes_agree_with_scikit_learn(classes, seed, weighted):
    rng = np.random.default_rng(seed)
    truth = rng.integers(classes, size=90)
    counts = rng.integers(1, 5, size=(90, classes))  # few values, so many ties
    chances = counts / counts.sum(axis=1, keepdims=True)
    weights = rng.uniform(0.5, 3, 90) if weighted else None
    called, two, by = chances.argmax(axis=1), classes == 2, {"sample_weight": weights}
    average = {"average": "binary" if two else "macro", **by}
    errors = ((chances - np.eye(classes)[truth]) ** 2).sum(axis=1)
    squared = np.average(errors, weights=weights) / (1 + two)

    def of_the_rest(score):
        each = [score(truth == k, called == k, pos_label=0, **by) for k in range(classes)]
        return each[1] if two else np.mean(each)

    expected = {
        "accuracy": peer.accuracy_score(truth, called, **by),
        "balanced_accuracy": peer.balanced_accuracy_score(truth, called, **by),
        "sensitivity": peer.recall_score(truth, called, **average),
        "specificity": of_the_rest(peer.recall_score),
        "precision": peer.precision_score(truth, called, **average),
        "npv": of_the_rest(peer.precision_score),
        "f1": peer.f1_score(truth, called, **average),
        "auc": peer.roc_auc_score(
            truth, chances[:, 1] if two else chances, multi_class="ovr", **by
        ),
        "brier": squared,
        "rmse": math.sqrt(squared),
    }
    observed = Observed(truth, tuple("abcd"[:classes]), 1 if two else None, weights)
    found = measure(observed, Predictions.of_probabilities(chances), expected)
    assert found == pytest.approx(expected)


def test_measures_of_a_number_agree_with_scikit_learn():
    truth, noise = np.random.default_rng(0).normal(size=(2, 80))
    assert measure(Observed(truth), Predictions(truth + noise)) == pytest.approx(
        {
            "rmse": peer.root_mean_squared_error(truth, truth + noise),
            "mae": peer.mean_absolute_error(truth, truth + noise),
            "r2": peer.r2_score(truth, truth + noise),
        }
    )


def test_calibration_and_its_errors_agree_with_statsmodels():
    rng = np.random.default_rng(1)
    patient = np.arange(600) // 3
    odds = rng.normal(size=200)[patient] + rng.normal(0, 0.3, 600)
    event = (rng.random(200)[patient] < expit(0.7 * odds - 0.4)).astype(int)
    found = measure_with_intervals(Observed(event, NO_YES, 1, groups=patient), risks(expit(odds)))
    clustered = {"cov_type": "cluster", "cov_kwds": {"groups": patient, "use_correction": False}}
    family = sm.families.Binomial()
    slope = sm.GLM(event, sm.add_constant(odds), family).fit(use_t=True, **clustered)
    level = sm.GLM(event, np.ones(600), family, offset=odds).fit(use_t=True, **clustered)
    for name, fit in (("calibration_slope", slope), ("calibration_intercept", level)):
        assert found[name] == pytest.approx((fit.params[-1], *fit.conf_int()[-1]), abs=1e-5)
    assert found["observed_expected"].value == pytest.approx(event.sum() / expit(odds).sum())


def test_the_curves_agree_with_scikit_learn():
    from sklearn.calibration import calibration_curve

    rng = np.random.default_rng(2)
    risk = rng.random(500)
    event = (rng.random(500) < risk).astype(int)
    observed = Observed(event, NO_YES, 1)
    alarms, hits, _ = peer.roc_curve(event, risk.round(2), drop_intermediate=False)
    drawn = curves.roc(observed, risks(risk.round(2)), 1)
    np.testing.assert_allclose([drawn.false_positive_rate, drawn.sensitivity], [alarms, hits])
    seen, predicted = calibration_curve(event, risk, n_bins=10, strategy="quantile")
    bins = np.array(curves.calibration(observed, risks(risk), 1))
    np.testing.assert_allclose(bins[:, :2].T, [predicted, seen])


def test_no_calibration_point_is_of_fewer_than_five_patients():
    risk = np.array([0.1] * 97 + [0.8, 0.9, 0.95])
    bins = curves.calibration(Observed((risk > 0.5) * 1, NO_YES, 1), risks(risk), 1)
    assert [point.size for point in bins] == [100]


def test_censoring_agrees_with_lifelines():
    risk, time, event = map(np.array, STORED["patients"].values())
    follow_up = FollowUp(time, event == 1, STORED["horizon"])
    assert follow_up.risk == pytest.approx(STORED["risk"])
    assert follow_up.weights == pytest.approx(STORED["weights"])
    observed, by = observed_by(follow_up), {"sample_weight": STORED["weights"]}
    outcome = (event == 1) & (time <= STORED["horizon"])
    family, odds = sm.families.Binomial(), sm.add_constant(logit(risk))
    expected = {
        "auc": peer.roc_auc_score(outcome, risk, **by),
        "brier": peer.brier_score_loss(outcome, risk, **by),
        "sensitivity": peer.recall_score(outcome, risk >= 0.5, **by),
        "observed_expected": STORED["risk"] / risk.mean(),
        "calibration_slope": sm.GLM(outcome, odds, family, var_weights=by["sample_weight"])
        .fit()
        .params[1],
    }
    assert measure(observed, risks(risk), expected) == pytest.approx(expected)
    # lifelines forms its interval on another scale, from the same variance.
    share = interval(Formulas(observed, risks(risk)).mean(outcome), None, "proportion")
    assert share[1:] == pytest.approx(STORED["risk_interval"], abs=0.004)


def test_net_benefit_agrees_with_dcurves():
    risk, time, event = map(np.array, STORED["patients"].values())
    for key, observed in {
        "net_benefit": Observed(event, NO_YES, 1),
        "censored_net_benefit": observed_by(FollowUp(time, event == 1, 3.0)),
    }.items():
        curve = curves.decision_curve(observed, risks(risk), 1, np.array(STORED["thresholds"]))
        assert curve.model == pytest.approx(STORED[key]["risk"])
        assert curve.treat_all == pytest.approx(STORED[key]["all"])


@pytest.mark.parametrize("seed", range(5))
def test_the_weighted_outcome_is_kaplan_and_meiers_risk_despite_ties(seed):
    rng = np.random.default_rng(seed)
    follow_up = FollowUp(rng.integers(0, 9, 60) * 1.0, rng.random(60) < 0.5, 5.0)
    assert follow_up.weights.sum() == pytest.approx(60)
    assert follow_up.weights @ follow_up.outcome / 60 == pytest.approx(follow_up.risk)


def test_no_answer_is_wrong_for_either_class_and_has_no_place_in_auc():
    observed = Observed(np.array([0, 0, 1, 1]), NO_YES, 1)
    predictions = risks([0.2, np.nan, 0.9, np.nan])
    found = measure(observed, predictions)
    assert (found["sensitivity"], found["specificity"], found["precision"]) == (0.5, 0.5, 1)
    assert (found["auc"], found["brier"]) == pytest.approx((1, (0.04 + 0.01) / 2))
    assert coverage(predictions)[:5] == (4, 2, 0, 2, 2)
    assert "2 of 4 patients were answered" in coverage(predictions).sentence()


def test_undefined_figures_are_nan():
    found = measure(Observed(np.array([0, 0, 0, 1]), NO_YES, 1), risks([0.1, 0.2, 0.3, 0.4]))
    assert math.isnan(found["precision"]) and math.isnan(found["calibration_slope"])
    assert math.isnan(measure(Observed(np.array([1, 1]), NO_YES, 1), risks([0.1, 0.2]))["auc"])
    empty = measure_with_intervals(Observed(np.zeros(0, int), NO_YES, 1), risks([]))
    assert all(math.isnan(estimate.value) for estimate in empty.values())


def test_a_figure_short_of_perfect_is_never_printed_as_perfect():
    assert [MEASURES["auc"].text(x) for x in (0.9996, 1, math.nan)] == [">0.999", "1.000", "-"]


def test_a_lost_patient_counts_in_a_fit_by_the_odds_that_they_lived_through():
    """Kaplan and Meier's risk is 1/5 after day 2, and 1 − 4/5 · 2/3 = 7/15 after day 4."""
    time, event = np.array([1.0, 2, 3, 4, 6, 7]), np.array([0, 1, 0, 1, 0, 1], bool)
    shares = FollowUp(time, event, 5).shares()
    assert shares == pytest.approx([0, 1, (1 / 4) / (7 / 8), 1, 1, 1], rel=0.01)


def test_uneven_loss_has_the_log_rank_statistic():
    rng = np.random.default_rng(0)
    group = rng.random(300) < 0.4
    time = np.ceil(rng.exponential(np.where(group, 3, 6)))
    ratio, error = FollowUp(time, np.zeros(300, bool), 5.5).loss_ratio(group)
    statistic = sm.duration.survdiff(time, time < 5.5, group)[0]
    assert ratio > 0 and (ratio / error) ** 2 == pytest.approx(statistic)
