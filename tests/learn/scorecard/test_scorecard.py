from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.metrics import roc_auc_score

from rulesys.language.printer import condition_text
from rulesys.learn import ScorecardClassifier, ScorecardRegressor
from rulesys.model import RulesysError
from rulesys.model.conditions import clauses
from tests.support.patients_to_learn import ward


def conditions(model):
    return [condition_text(rule.condition) for rule in model.rulebase_.model.rules[1:]]


def test_the_true_causes_are_found_and_said_the_natural_way_round():
    model = ScorecardClassifier(max_rules=4).fit(*ward(600))
    # Albumin's true effect is a line through all the patients, so it marks out no group.
    assert set(conditions(model)) == {"bilirubin is high", "albumin is lower", "ascites is yes"}
    conclusions = [rule.conclusions[0] for rule in model.rulebase_.model.rules[1:]]
    assert all(c.name == "die" and c.expression.value > 1 for c in conclusions)
    X, y = ward(4000, seed=1)
    assert model.predict_proba(X)[:, 0].mean() == pytest.approx(np.mean(y == "die"), abs=0.03)


def test_evidence_counts_the_cases():
    X, y = ward()
    rules = ScorecardClassifier().fit(X, y).rulebase_.model.rules
    evidence = next(rule.evidence for rule in rules if rule.name == "ascites_yes")
    fluid = X.ascites == "yes"
    assert (evidence.cases, evidence.correct) == (fluid.sum(), (fluid & (y == "die")).sum())


def test_sharp_edges_and_interactions_are_recovered():
    X = pd.DataFrame(np.random.default_rng(0).uniform(0, 100, (600, 5)), columns=list("abcde"))
    model = ScorecardClassifier().fit(X, ((X.a > 70) & (X.b < 35)) | (X.c > 90))
    assert set(conditions(model)) == {"a is high and b is low", "c is high"}
    edges = [np.mean(v.terms[0].shape.parameters) for v in model.rulebase_.model.inputs]
    assert edges == pytest.approx([70, 35, 90], abs=3)


def test_noise_gets_no_rules():
    rng = np.random.default_rng(0)
    fits = [
        ScorecardClassifier().fit(rng.random((200, 8)), rng.random(200) < 0.3) for _ in range(8)
    ]
    assert sum(not conditions(model) for model in fits) >= 6


def test_many_values_are_listed_together_and_a_telling_absence_is_flagged():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"site": rng.choice(list("ABCDEFGH"), 800), "lactate": rng.random(800)})
    X.loc[:199, "lactate"] = np.nan
    y = rng.logistic(size=800) < 3 * X.site.isin(["B", "E", "G"]) - 3 * X.lactate.isna() - 1
    model = ScorecardClassifier(max_rules=3, missing_indicators=True).fit(X, y)
    assert conditions(model) == ["site is one of (B, E, G)", "lactate is unknown"]
    assert "how the data were gathered" in model.rulebase_.model.rules[2].because


@pytest.mark.parametrize("most", [1, 2, 5, None])
def test_size_is_bounded_with_several_classes(most):
    X, y = load_wine(return_X_y=True, as_frame=True)
    model = ScorecardClassifier(max_rules=most).fit(X[::2], y[::2])
    rules = model.rulebase_.model.rules
    assert len(rules) <= (most or 10)
    assert sum(len(list(clauses(rule.condition))) for rule in rules) <= 14
    if most is None:
        assert roc_auc_score(y[1::2], model.predict_proba(X[1::2]), multi_class="ovr") > 0.98


def test_sampling_a_large_table_leaves_the_risks_true():
    X, y = ward(30_000)
    kept = (y == "live") | (np.arange(len(y)) % 20 == 0)
    model = ScorecardClassifier().fit(X[kept], y[kept])
    risks = model.predict_proba(X[kept])[:, 0]
    assert risks.mean() == pytest.approx(np.mean(y[kept] == "die"), rel=0.05)
    assert roc_auc_score(y[kept] == "die", risks) > 0.85


def test_points_count_towards_the_event_even_where_a_finding_protects():
    rng = np.random.default_rng(1)
    X = pd.DataFrame({"age": rng.uniform(45, 92, 1500), "arm": rng.choice(list("ABCD"), 1500)})
    X["treated"] = rng.choice(["no", "yes"], 1500)
    odds = (X.age - 70) / 12 - 1.2 * (X.treated == "yes") - 1.5 * (X.arm == "C")
    model = ScorecardClassifier().fit(X, np.where(rng.logistic(size=1500) < odds, "yes", "no"))
    assert set(conditions(model)) == {"age is higher", "treated is no", "arm is C"}
    assert {entry.category for entry in model.points_} == {"yes"}
    assert {e.rule for e in model.points_ if e.points < 0} == {"arm_C"}


def test_intervals_are_those_of_logistic_regression():
    X, y = pd.DataFrame({"sign": ["no"] * 200 + ["yes"] * 100}), np.zeros(300, int)
    y[:40] = y[200:260] = 1
    model = ScorecardClassifier().fit(X, y)
    # Woolf: log(60 × 160 / (40 × 40)) ± 1.96 √(1/60 + 1/40 + 1/40 + 1/160) is 1.26 to 2.32.
    ((_, _, points, low, high),) = model.points_
    assert (low, high) == (1.2, 2.4) and 1.5 <= points <= 1.8
    assert model.rulebase_.model.rules[1].because == "95% interval of the points: 1.2 to 2.4."


@pytest.mark.parametrize("rows, most", [(2500, None), (9000, None), (9000, 6)])
def test_a_small_group_at_high_risk_keeps_its_own_risk(rows, most):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, 6))).add_prefix("lab_")
    X["state"] = rng.choice(["alert", "drowsy", "unconscious"], rows, p=[0.76, 0.22, 0.02])
    odds = X.state.map({"alert": -2, "drowsy": -0.2, "unconscious": 1.7})
    died = rng.logistic(size=rows) < odds + 0.25 * X.filter(like="lab").sum(axis=1)
    risks = ScorecardClassifier(max_rules=most).fit(X, died).predict_proba(X)[:, 1]
    worst = X.state == "unconscious"
    assert risks[worst].mean() == pytest.approx(died[worst].mean(), abs=0.06)


@pytest.mark.parametrize("seed", range(4))
def test_no_two_terms_of_an_input_nearly_coincide(seed):
    rng = np.random.default_rng(seed)
    nodes = rng.geometric(0.2, 2500) - 1.0
    y = rng.logistic(size=2500) < 2 * np.log1p(nodes) - 3
    (variable,) = (
        ScorecardClassifier().fit(pd.DataFrame({"nodes": nodes}), y).rulebase_.model.inputs
    )
    degrees = [term.membership(np.linspace(0, 40, 400)) for term in variable.terms]
    assert len(degrees) > 1
    assert all(np.abs(a - b).max() > 0.4 for a, b in combinations(degrees, 2))


def test_an_input_can_be_forced_in_and_given_a_direction():
    X, y = ward(500)
    model = ScorecardClassifier(include=["Pulse", "sex"], lowers="pulse", max_rules=4).fit(X, y)
    assert {"pulse", "sex"} < {variable.name for variable in model.rulebase_.model.inputs}
    risks = model.predict_proba(X.iloc[[0] * 7].assign(pulse=np.arange(50, 120, 10)))[:, 0]
    assert (np.diff(risks) <= 0).all() and risks[-1] < risks[0]
    wrong_way = ScorecardClassifier(raises=["albumin", "ascites"]).fit(X, y)
    read = wrong_way.rulebase_.model.variables
    assert "albumin" not in read and "ascites" in read


def test_a_direction_keeps_only_its_own_arm_of_a_u():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"sodium": rng.uniform(120, 160, 800)})
    y = rng.logistic(size=800) < ((X.sodium - 137) / 9) ** 2 - 2
    model = ScorecardClassifier(positive=True, raises="sodium").fit(X, y)
    risks = model.predict_proba(X.sort_values("sodium"))[:, 1]
    assert (np.diff(risks) >= 0).all() and risks[-1] > 0.8


@pytest.mark.parametrize(
    "options, message",
    [
        ({"include": "puls"}, "did you mean `pulse`"),
        ({"include": "site"}, "cannot be included. Left out `site`: it has only one value"),
        ({"raises": "sex"}, "has no direction"),
        ({"raises": "pulse", "lowers": "pulse"}, "cannot both raise and lower"),
        ({"include": ["pulse", "sex"], "max_rules": 2}, "need 3 rules"),
    ],
)
def test_what_cannot_be_forced(options, message):
    X, y = ward(60)
    with pytest.raises(RulesysError, match=message):
        ScorecardClassifier(**options).fit(X.assign(site="A"), y)


@pytest.mark.parametrize("unit", [1e-3, 1, 1e4])
def test_a_number_gets_points_in_its_own_unit(unit):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"bmi": rng.uniform(18, 45, 600), "smoker": rng.choice(["no", "yes"], 600)})
    X["pulse"] = rng.normal(80, 10, 600)
    cost = 2 + (X.smoker == "yes") * (5 + 8 * (X.bmi > 30))
    model = ScorecardRegressor().fit(X, unit * (cost + rng.normal(size=600)))
    assert {variable.name for variable in model.rulebase_.model.inputs} == {"bmi", "smoker"}
    assert np.abs(model.predict(X) / unit - cost).mean() < 0.25
