"""The default tree: its accuracy, its terms, and the hesitation that it learns."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

import rulesys
from rulesys.learn import IFTreeClassifier, IFTreeRegressor
from rulesys.model import RulesysError, Shape


def patients(rows, seed=0):
    """With each one's true risk. `c` and `d` are noise."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 4)).clip(-3, 3), columns=list("abcd"))
    risk = expit(1.5 * X.a + 0.6 * X.b**2 - 1.5).to_numpy()
    return X, pd.Series(1 * (rng.random(rows) < risk), name="ill"), risk


def hesitations(system, X):
    degrees = [system.evaluate(row)["ill"].classes["yes"] for row in X.to_dict("records")]
    return np.array([degree.high - degree.low for degree in degrees])


def read_by(model, X):
    return X[[variable.name for variable in model.rulebase_.model.inputs]]


def test_it_is_calibrated_and_ranks_nearly_as_well_as_the_truth():
    X, y, risk = patients(6000, seed=1)
    found = IFTreeClassifier().fit(*patients(1500)[:2]).predict_proba(X)[:, 1]
    slope = LogisticRegression(C=1e6).fit(logit(found)[:, None], y).coef_[0, 0]
    assert 0.85 < slope < 1.15
    assert roc_auc_score(y, found) > roc_auc_score(y, risk) - 0.015


def test_hesitation_falls_as_data_grow_and_is_widest_where_the_tree_is_most_wrong():
    X, _, risk = patients(300, seed=1)
    means, ratios = [], []
    for rows in (300, 1500, 8000):
        model = IFTreeClassifier().fit(*patients(rows)[:2])
        widths = hesitations(model.rulebase_, read_by(model, X))
        errors = np.abs(model.predict_proba(X)[:, 1] - risk)[np.argsort(widths, kind="stable")]
        ratios.append(errors[-60:].mean() / errors[:60].mean())
        means.append(widths.mean())
    assert means[0] > means[1] > means[2] > 0.01
    assert min(ratios) > 1 and np.mean(ratios) > 2


def test_beyond_the_last_corner_risk_goes_on_rising_and_the_tree_hesitates():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(4000, 2)), columns=["urea", "age"])
    y = pd.Series(1 * (rng.logistic(size=4000) < 0.8 * X.urea + 0.6 * X.age), name="ill")
    model = IFTreeClassifier(max_rules=4).fit(X, y)
    corner = model.rulebase_.model.variables["urea"].terms[-1].shape.parameters[-1]
    new = pd.DataFrame({"urea": [0, corner + 0.1, corner + 0.6], "age": 0.0})
    risks, widths = model.predict_proba(new)[:, 1], hesitations(model.rulebase_, new)
    assert risks[0] < risks[1] < risks[2] - 0.002
    assert widths[1] > 1.5 * widths[0]


@pytest.mark.parametrize("seed", range(8))
def test_non_membership_stays_within_bounds_on_any_scale(seed):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(4, 500))
    columns = np.exp(2 * z[0]), np.round(10 + 3 * z[1]), 7.4 + z[2] / 20, z[3] * 1e-7
    X = pd.DataFrame(dict(zip("abcd", columns, strict=True)))
    text = IFTreeClassifier().fit(X, rng.logistic(size=500) < z.sum(axis=0)).rulebase_.text
    for variable in rulesys.parse(text).model.inputs:
        x = np.sort(X[variable.name])
        for term in variable.terms:
            assert (term.shape.degree(x) + term.against.degree(x)).max() <= 1 + 1e-9


def test_terms_add_to_the_hesitation_and_a_complete_patient_still_gets_a_class():
    model = IFTreeClassifier().fit(*patients(500)[:2])
    system, X = model.rulebase_, read_by(model, patients(60, seed=1)[0])
    assert all(isinstance(t.against, Shape) for v in system.model.inputs for t in v.terms)
    plain = system.model
    for variable in plain.inputs:
        terms = tuple(rulesys.model.Term(term.name, term.shape) for term in variable.terms)
        plain = plain.replacing(variable, replace(variable, terms=terms))
    assert hesitations(system, X).mean() > 1.05 * hesitations(system.edited(plain), X).mean()
    assert {system.evaluate(row)["ill"].status for row in X.to_dict("records")} == {"ok"}


def test_a_sharp_threshold_is_learned_as_a_narrow_ramp_with_little_doubt():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"lactate": rng.uniform(0, 10, 3000)})
    y = rng.random(3000) < np.where(X.lactate > 6.2, 0.8, 0.1)
    terms = IFTreeClassifier(max_rules=2).fit(X, y).rulebase_.model.inputs[0].terms
    assert terms[1].shape.parameters == pytest.approx((6.2, 6.2), abs=0.5)
    assert terms[1].against.parameters == pytest.approx(terms[1].shape.parameters, abs=0.25)


def test_two_interactions_without_any_main_effect_are_both_found():
    def table(seed):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.normal(size=(1500, 5)), columns=list("abcde"))
        X = X.assign(arm=rng.choice(["x", "y"], 1500), gene=rng.choice(["p", "q"], 1500))
        odds = 1.8 * X.b * X.e + np.where((X.arm == "x") == (X.gene == "p"), 1.2, -1.2)
        return X, rng.logistic(size=1500) < odds, odds

    (X, y, _), (new, new_y, odds) = table(0), table(1)
    found = roc_auc_score(new_y, IFTreeClassifier().fit(X, y).predict_proba(new)[:, 1])
    assert found > roc_auc_score(new_y, odds) - 0.03


@pytest.mark.parametrize("seed", range(6))
def test_a_class_in_the_middle_gets_the_middle_term(seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=345)
    x = rng.normal(size=(345, 3)) + np.outer(y, [6, 0, 0])
    assert IFTreeClassifier().fit(x[:45], y[:45]).score(x[45:], y[45:]) > 0.9


def test_a_small_group_at_high_risk_keeps_its_own_leaf():
    rng = np.random.default_rng(0)
    state = rng.choice(["alert", "drowsy", "coma"], 8000, p=[0.77, 0.22, 0.01])
    X = pd.DataFrame({"state": state, "age": rng.normal(70, 10, 8000).round()})
    odds = X.state.map({"alert": -2, "drowsy": -0.3, "coma": 1.7}) + 0.04 * (X.age - 70)
    y = rng.logistic(size=8000) < odds
    found = IFTreeClassifier().fit(X, y).predict_proba(X)[state == "coma", 1]
    assert found.mean() == pytest.approx(y[state == "coma"].mean(), abs=0.06)


@pytest.mark.parametrize("seed", range(3))
def test_a_direction_holds_for_every_patient_and_a_forced_input_is_read(seed):
    X, y, _ = patients(800, seed)
    model = IFTreeClassifier(raises=["a"], lowers=["b"], include=["d"]).fit(X, y)
    assert "d" in model.rulebase_.model.variables
    for name, sign in (("a", 1), ("b", -1)):
        sweep = [
            model.predict_proba(X[:50].assign(**{name: v}))[:, 1] for v in np.arange(-2, 2.1, 0.5)
        ]
        assert (sign * np.diff(sweep, axis=0)).min() >= -1e-12
    with pytest.raises(RulesysError, match="classic tree"):
        IFTreeClassifier(pruning="none", raises=["a"]).fit(X, y)


def test_the_regressor_fits_a_step_and_a_slope_and_draws_itself(tmp_path):
    def table(seed):
        X = patients(600, seed)[0]
        truth = 20 + 8 * (X.a > 0.3) + 2 * X.b
        return X, (truth + np.random.default_rng(seed + 9).normal(size=600)).rename("stay")

    model = IFTreeRegressor().fit(*table(0))
    assert model.score(*table(1)) > 0.92  # the truth explains 19 of 20
    outcome = model.rulebase_.evaluate(a=0.3, b=0.0)["stay"]
    assert outcome.status == "ok" and outcome.low < outcome.value < outcome.high
    assert any("leaf_1" in text.get_text() for text in model.plot(tmp_path / "t.png").axes[0].texts)


def signs_graded_0_to_3(rows=360):
    """Each of four diseases but the first has its own sign, which the others lack."""
    rng = np.random.default_rng(0)
    disease = rng.choice(4, rows, p=[0.5, 0.25, 0.19, 0.06])
    grades = {f"sign_{d}": (disease == d) * rng.integers(1, 4, rows) for d in (1, 2, 3)}
    return pd.DataFrame(grades), disease


def test_doubt_in_a_corner_does_not_blur_the_grades_of_a_short_scale():
    X, disease = signs_graded_0_to_3()
    model = IFTreeClassifier().fit(X, disease)
    assert (model.predict_proba(X)[np.arange(len(X)), disease] > 0.6).all()
    for variable in model.rulebase_.model.inputs:
        assert [term.name for term in variable.terms] == ["low", "high"]


def test_included_inputs_find_room_among_leaves_that_soon_turn_pure():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    included = ["mean radius", "mean texture"]
    model = IFTreeClassifier(include=included, raises=included[1:]).fit(X, y)
    assert {"mean_radius", "mean_texture"} <= {v.name for v in model.rulebase_.model.inputs}


@pytest.mark.parametrize("seed", range(12))
def test_rounding_does_not_undo_a_direction(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(40, 2)), columns=["a", "b"])
    y = 4.4 + 0.5 * X.a + 0.3 * X.b + rng.normal(0, 0.6, 40)
    model = IFTreeRegressor(include=["a", "b"], lowers=["b"]).fit(X, y)
    grid = pd.DataFrame(product([-1, 0, 1], np.linspace(-1, 1, 9)), columns=["a", "b"])
    assert np.diff(model.predict(grid).reshape(3, 9)).max() <= 1e-12


@pytest.mark.parametrize("seed", range(3))
def test_every_leaf_has_a_case_though_inputs_rise_together(seed):
    """No flower has wide petals that are short, though many are faintly so."""
    X, y = load_iris(return_X_y=True, as_frame=True)
    for train, _ in StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y):
        rules = IFTreeClassifier().fit(X.iloc[train], y[train]).rulebase_.model.rules
        assert len(rules) >= 3
        assert min(rule.evidence.cases for rule in rules) >= 1
