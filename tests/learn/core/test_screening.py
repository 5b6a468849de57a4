"""No rules from noise, and no real effect lost, whichever learner is used."""

import numpy as np
import pandas as pd
import pytest

from rulesys.learn import AnfisClassifier, IFTreeClassifier, ScorecardClassifier, ScorecardRegressor
from tests.support.paths import ROOT

DATA = ROOT / "rulesys" / "formats" / "data"

every = pytest.mark.parametrize("Learner", [ScorecardClassifier, IFTreeClassifier, AnfisClassifier])


def table(rng, rows=400, width=20):
    return pd.DataFrame(rng.normal(size=(rows, width))).add_prefix("x")


def read(model):
    return {variable.name for variable in model.rulebase_.model.inputs}


@every
def test_real_inputs_are_found_among_noise(Learner):
    rng, false = np.random.default_rng(0), 0
    for _ in range(5):
        X = table(rng)
        found = read(Learner().fit(X, rng.logistic(size=400) < 1.2 * X.x3 - 1.2 * X.x8))
        assert found >= {"x3", "x8"}
        false += len(found) - 2
    assert false <= 3


def test_many_small_effects_are_kept_though_few_pass_alone():
    rng, found = np.random.default_rng(0), []
    for _ in range(5):
        X = table(rng, 500, 30)
        y = rng.logistic(size=500) < X @ rng.normal(0, 0.3, 30)
        found.append(len(read(AnfisClassifier().fit(X, y))))
    assert np.median(found) >= 20


@pytest.mark.parametrize("kind", ["classes", "rare flags", "skewed number"])
def test_pure_noise_seldom_gets_a_rule_and_is_called_what_it_is(kind):
    rng, models = np.random.default_rng(1), []
    for _ in range(15):
        X = table(rng, 200)
        if kind == "skewed number":
            models.append(ScorecardRegressor().fit(X, rng.lognormal(0, 1.5, 200)))
        else:
            X = X > 1.9 if kind == "rare flags" else X
            models.append(ScorecardClassifier().fit(X, rng.random(200) < 0.08))
    empty = [model for model in models if not read(model)]
    assert len(empty) >= 13
    assert all("No input predicts `target` better than chance" in m.notes_[-1] for m in empty)


@pytest.mark.parametrize(
    "odds, causes",
    [
        (lambda X: 1.5 * X.x2**2 - 1.5, {"x2"}),
        (lambda X: 2 * np.sign(X.x2 * X.x5), {"x2", "x5"}),
        (lambda X: 4.5 * (X.x2 > 1.7) - 2.5, {"x2"}),
        (lambda X: 2 * np.sign(np.sin(3 * X.x2)), {"x2"}),
        (lambda X: 9 * (X.now - X.x0), {"now", "x0"}),
    ],
    ids=["U", "pure interaction", "small group", "wave", "change from baseline"],
)
def test_an_effect_that_is_no_trend_is_kept(odds, causes):
    rng = np.random.default_rng(2)
    X = table(rng, 500)
    X["now"] = X.x0 + rng.normal(0, 0.12, 500)
    found = read(ScorecardClassifier().fit(X, rng.logistic(size=500) < odds(X).to_numpy()))
    assert found >= causes and len(found) <= len(causes) + 1


def test_large_weights_do_not_turn_chance_into_evidence():
    rng = np.random.default_rng(3)
    X, y = table(rng), rng.random(400) < 0.3
    assert not read(ScorecardClassifier().fit(X, y, np.where(y, 5000, 1000)))


def test_rules_that_fail_on_held_out_rows_are_said_to():
    rng = np.random.default_rng(4)
    X, y = table(rng, 200, 4), rng.random(200) < 0.5
    doubt = "On held-out rows these rules did no better than chance. Do not rely on them."
    assert doubt in ScorecardClassifier(include="x0", cv=3).fit(X, y).notes_
    assert doubt not in ScorecardClassifier(cv=3).fit(X, X.x0 + X.x1 > 0).notes_


def test_copies_and_repeated_visits_are_not_more_evidence():
    rng = np.random.default_rng(5)
    patient = np.repeat(np.arange(60), 8)
    X, y = table(rng, 60, 8).iloc[patient], rng.integers(0, 2, 60)[patient]
    visits = X + rng.normal(0, 0.05, X.shape)
    assert read(ScorecardClassifier().fit(visits, y))
    assert not read(ScorecardClassifier().fit(visits.assign(patient_id=patient), y))
    assert not read(ScorecardClassifier().fit(X, y))


def test_inputs_that_only_go_with_real_ones_are_not_kept():
    """Every pair has a correlation of a half, so each of the 22 others predicts by itself."""
    rng, false = np.random.default_rng(3), []
    for _ in range(20):
        X = (rng.normal(size=(400, 25)) + rng.normal(size=(400, 1))) / np.sqrt(2)
        y = rng.logistic(size=400) < 0.7 * X[:, :3].sum(axis=1)
        read = {v.name for v in ScorecardClassifier().fit(X, y).rulebase_.model.inputs}
        false.append(len(read - {"x0", "x1", "x2"}))
    assert np.mean(false) <= 1


def test_neighbours_of_real_inputs_are_not_kept_in_a_small_table():
    rng, false = np.random.default_rng(0), []
    covariance = 0.5 ** np.abs(np.subtract.outer(*[np.arange(20)] * 2))
    for _ in range(40):
        X = rng.multivariate_normal(np.zeros(20), covariance, 200)
        y = rng.logistic(size=200) < 0.9 * X[:, :12:4].sum(axis=1) - 0.7
        false.append(len(read(ScorecardClassifier().fit(X, y)) - {"x0", "x4", "x8"}))
    assert np.mean(false) <= 1


def test_effects_that_are_all_too_small_to_pass_alone_are_not_called_chance():
    """Each of the 40 is made to have a z-score of 2.3, where a first input needs 3.2."""
    rng = np.random.default_rng(4)
    columns = np.linalg.qr(np.column_stack([np.ones(600), rng.normal(size=(600, 41))]))[0][:, 1:]
    X, rest = columns[:, :40], columns[:, 40]
    y = 2.3 * X.sum(axis=1) + np.sqrt(600 - 40 * 2.3**2) * rest
    assert len(ScorecardRegressor().fit(X, y).rulebase_.model.inputs) >= 9


def test_a_rough_total_gives_way_to_its_parts_but_a_wave_stays_beside_its_neighbour():
    rng = np.random.default_rng(5)
    X = table(rng, 3000, 4)
    X["total"] = X.x0 + X.x1 + rng.normal(0, 0.6, 3000)
    X["near"] = X.x2 + rng.normal(0, 0.7, 3000)
    odds = X.x0 + X.x1 + 1.5 * np.sign(np.sin(4 * X.x2)) + 0.3 * X.near
    offered = []

    class Watched(ScorecardClassifier):
        def _learn(self, training):
            offered.extend(variable.name for variable in training.variables)
            return super()._learn(training)

    Watched().fit(X, rng.logistic(size=3000) < odds.to_numpy())
    assert set(offered) == {"x0", "x1", "x2", "near"}


def test_a_weak_input_gets_no_rule_that_runs_against_its_own_trend():
    """In the hepatitis data 10 of 32 with anorexia died, and 22 of 122 without. Only beside
    malaise, which goes with it, does it look protective."""
    X = pd.read_csv(DATA / "hepatitis.csv")
    y = X.pop("outcome")
    assert "anorexia" not in read(ScorecardClassifier(terms=DATA / "hepatitis.rules").fit(X, y))
