"""Studies of numbers and of censored events, and what every model is given."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rulesys
from rulesys.studies import read_recipe, run_study
from rulesys.studies.report.page import report_html
from rulesys.studies.run.trials import prepare
from rulesys.validation import validate
from tests.support.patients_to_learn import new_drug


@pytest.fixture
def study(tmp_path):
    def run(text, table, **files):
        for name, content in files.items():
            (tmp_path / f"{name}.rules").write_text(content)
        (tmp_path / "r.yaml").write_text(text)
        found = run_study(tmp_path / "r.yaml", table, jobs=1)
        trial = prepare(read_recipe(tmp_path / "r.yaml"), table)[0]
        folds = [(trial.training_rows(at), test) for at, test in enumerate(trial.tests)]
        return found, {model.name: model for model in found.variants[0].models}, folds

    return run


def markers(rows, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(50, 10, (rows, 2)).round(3), columns=["a", "b"]), rng


def test_a_number_is_predicted_by_every_kind_of_model(study):
    table, rng = markers(150)
    table["cost"] = 2000 + 300 * table.a + rng.normal(0, 1000, 150)
    kinds = "linear, scorecard, iftree, anfis, tree, knn, svm, forest: {trees: 5}, boosting"
    text = f"target: cost\nsteps: [infogain: 2]\nprotocol: {{folds: 3}}\nmodels: [{kinds}]"
    found, models, folds = study(text, table)
    pipeline = make_pipeline(StandardScaler(), Ridge())
    expected = cross_val_score(pipeline, table[["a", "b"]], table.cost, cv=folds)
    assert models["linear"].by_split["r2"] == pytest.approx(expected)
    assert models.pop("mean").measures["r2"].mean < 0
    assert min(model.measures["r2"].mean for model in models.values()) > 0.7
    assert "Confusion" not in report_html(found) and "rmse_high" in found.to_frame()


def test_boosting_is_scikit_learns_with_its_blanks_left_blank(study):
    table, rng = markers(200)
    table["y"] = np.where((table.a - 50) * (table.b - 50) + rng.normal(0, 30, 200) > 0, "yes", "no")
    table.loc[::9, "a"] = np.nan
    _, models, folds = study(
        "target: y\nmodels: [boosting: {trees: 30}]\nprotocol: {folds: 2}", table
    )
    peer = HistGradientBoostingClassifier(max_iter=30, learning_rate=0.05, max_depth=3)
    expected = cross_val_score(peer, table[["a", "b"]], table.y, cv=folds, scoring="roc_auc")
    assert models["boosting"].by_split["auc"] == pytest.approx(expected)


def test_censored_patients_bias_no_model_and_the_time_is_no_input(study):
    table, rng = markers(1500)
    onset, loss = rng.exponential(8 * np.exp(5 - table.a / 10)), rng.exponential(4, 1500)
    table = table.assign(t=np.minimum(onset, loss), event=1 * (onset < loss))
    text = "target: event\ntime: t\nhorizon: 5\nprotocol: {folds: 3}\n"
    found, models, _ = study(text + "models: [logistic, knn: {k: 40}, scorecard]", table)
    assert found.variants[0].inputs == ["a", "b"]
    for name in ("logistic", "knn", "scorecard"):
        # Leaving the censored patients out would give a ratio of about 0.7.
        assert models[name].measures["observed_expected"].mean == pytest.approx(1, abs=0.08)
    truth = roc_auc_score(onset <= 5, table.a)
    assert models["logistic"].measures["auc"].mean == pytest.approx(truth, abs=0.03)
    assert json.dumps(found.to_dict(), allow_nan=False) and "by 5" in report_html(found)


def test_no_model_takes_short_follow_up_for_risk(study):
    """Weighting only the known outcomes would predict nearly twice the events."""
    X, died, years = new_drug(1, 3000)
    text = "target: died\ntime: t\nhorizon: 5\nprotocol: {folds: 3}\n"
    table = X.assign(died=died, t=years, age=np.random.default_rng(0).normal(60, 9, 3000))
    _, models, _ = study(text + "models: [logistic, tree: {max_depth: 2}, scorecard]", table)
    for name in ("logistic", "tree", "scorecard"):
        assert models[name].measures["observed_expected"].mean == pytest.approx(1, abs=0.08)


@pytest.mark.parametrize("protocol", ["{folds: 3}", "{holdout: 0.5}"])
def test_follow_up_that_goes_with_risk_does_not_move_the_auc(study, protocol):
    table, rng = markers(40_000)
    onset = rng.exponential(12 * np.exp(4 - table.a / 12.5))
    loss = rng.exponential(7 * np.exp(table.a / 12.5 - 4))
    table = table.assign(t=np.minimum(onset, loss), event=1 * (onset < loss))
    text = f"target: event\ntime: t\nhorizon: 5\nprotocol: {protocol}\nmodels: [logistic]"
    _, models, folds = study(text, table)
    truth = np.mean([roc_auc_score(onset[test] <= 5, table.a[test]) for _, test in folds])
    assert models["logistic"].measures["auc"].mean == pytest.approx(truth, abs=0.025)


def test_a_missing_code_is_a_blank_to_every_model(study):
    table, rng = markers(240)
    table["y"] = np.where(table.a + rng.normal(0, 5, 240) > 50, "yes", "no")
    coded, blank = table.copy(), table.copy()
    coded.loc[::8, "a"], blank.loc[::8, "a"] = -9999, np.nan
    text = "target: y\nmodels: [logistic, knn, scorecard]\nprotocol: {folds: 3}\n"
    with_code, with_blank = (study(text, own)[0].to_frame() for own in (coded, blank))
    pd.testing.assert_frame_equal(with_code, with_blank)
    assert study(text + "missing: {a: []}", coded)[1]["logistic"].measures["auc"].mean < 0.7


RAMP = """input a unit "mg/dL", "g/L" * 100 range 0 to 200 term high = rises(40, 60)
output y values no, yes default no
rule if a is high then y is yes"""


@pytest.mark.parametrize("protocol", ["folds: 5", "folds: 3, repeats: 3"])
def test_a_fixed_rulebase_has_the_figures_and_intervals_of_validate(study, protocol):
    table, rng = markers(300)
    table["y"] = np.where(table.a + rng.normal(0, 5, 300) > 55, "yes", "no")
    area = roc_auc_score(table.y, table.a.clip(40, 60))
    table["a unit"] = np.resize(["mg/dL", "g/L"], 300)
    table["a"] /= np.resize([1, 100], 300)
    text = f"target: y\ninputs: [a]\nmodels: [rules: ramp.rules]\nprotocol: {{{protocol}}}"
    found = study(text, table, ramp=RAMP)[1]["ramp"].measures
    assert found["auc"].mean == pytest.approx(area)
    for name, estimate in validate(rulesys.parse(RAMP), table, "y").measures.items():
        assert tuple(found[name]) == pytest.approx(tuple(estimate))


def test_a_variant_may_have_its_own_protocol(study):
    table, _ = markers(100)
    text = "target: a > 50\nmodels: knn\nprotocol: {folds: 4, seed: 3}\n"
    found = study(text + "variants: [{name: a}, {name: b, protocol: {holdout: 60%}}]", table)[0]
    folded, held = (variant.models[1] for variant in found.variants)
    assert (len(folded.by_split["auc"]), folded.training_rows) == (4, 75)
    assert (len(held.by_split["auc"]), held.training_rows) == (1, 40)
    assert "hold-out of 60%, seed 3" in report_html(found)
