"""What the scorecard and the tree share: the estimator's contract, real tables, readable files."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import rulesys
from rulesys.evaluation.folds import make_folds
from rulesys.formats.schema.missing_codes import missing_codes
from rulesys.formats.target import class_codes, split_target
from rulesys.learn import (
    AnfisClassifier,
    AnfisRegressor,
    IFTreeClassifier,
    InfoGainSelector,
    ScorecardClassifier,
    ScorecardRegressor,
)
from rulesys.learn.core.naming import enclosing, level_names, readable
from rulesys.learn.core.provenance import learner_of
from rulesys.learn.core.validation import cutoff_for
from rulesys.model import RulesysError
from tests.support.patients_to_learn import ward

both = pytest.mark.parametrize("Learner", [ScorecardClassifier, IFTreeClassifier])


def file_degrees(system, table):
    output = system.model.outputs[0]
    return system.score(table)[[f"{output.name}_is_{c}" for c in output.categories]].to_numpy()


@parametrize_with_checks([ScorecardClassifier(), ScorecardRegressor(), IFTreeClassifier()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@both
def test_in_a_pipeline_and_a_grid_search(Learner):
    X, y = ward()
    steps = make_pipeline(SimpleImputer(), Learner())
    grid = {f"{Learner.__name__.lower()}__max_rules": [1, 6]}
    search = GridSearchCV(steps, grid, cv=2, scoring="roc_auc").fit(X[["bilirubin", "albumin"]], y)
    assert list(search.best_params_.values()) == [6]
    assert search.best_score_ > 0.75


@pytest.mark.parametrize("Learner", [ScorecardClassifier, IFTreeClassifier, AnfisClassifier])
@pytest.mark.parametrize("hidden", [0, 0.2])
def test_predictions_are_the_same_before_and_after_the_text_is_made(Learner, hidden):
    X, y = ward()
    X = X.mask(np.random.default_rng(0).random(X.shape) < hidden)
    model = Learner().fit(X, y)
    before = model.predict_proba(X)
    assert model.rulebase_.model.inputs
    np.testing.assert_array_equal(model.predict_proba(X), before)


@both
def test_evidence_is_of_the_rows_as_fitted_and_a_pickle_holds_none_of_them(Learner):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2, 400)).T
    y = 1 * (rng.logistic(size=400) < 2 * X[:, 0])
    text, model = Learner().fit(X, y).rulebase_.text, Learner().fit(X, y)
    cells = [value.tobytes() for value in X[:, 0]]
    X[:], y[:] = 0, 0
    stored = pickle.dumps(model)
    assert pickle.loads(stored).rulebase_.text == model.rulebase_.text == text
    assert not any(cell in stored for cell in cells)


def test_the_saved_files_give_the_same_probabilities_in_a_new_process(tmp_path):
    X, y = ward()
    X.loc[::7, "albumin"], X.loc[::11, "ascites"] = np.nan, None
    X.to_csv(tmp_path / "ward.csv", index=False)
    models = [ScorecardClassifier().fit(X, y), IFTreeClassifier().fit(X, y)]
    for number, model in enumerate(models):
        model.rulebase_.save(tmp_path / f"{number}.rules")
    script = (
        "import pandas, rulesys; table = pandas.read_csv('ward.csv');"
        "print([rulesys.load(f'{n}.rules').score(table).outcome_is_die.tolist() for n in (0, 1)])"
    )
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    for model, degrees in zip(models, json.loads(run.stdout), strict=True):
        assert degrees == pytest.approx(model.predict_proba(X)[:, 0], abs=1e-12)


@both
@pytest.mark.parametrize("seed", range(3))
def test_column_order_and_units_change_only_the_printed_numbers(Learner, seed):
    X, y = ward(200, seed)
    model = Learner().fit(X, y)
    backwards = X[X.columns[::-1]]
    assert Learner().fit(backwards, y).rulebase_.text == model.rulebase_.text
    assert np.array_equal(model.predict_proba(backwards), model.predict_proba(X))
    scaled = X.assign(bilirubin=X.bilirubin * 1000, albumin=X.albumin / 1000)
    other = Learner().fit(scaled, y)
    assert other.rulebase_.model.rules == model.rulebase_.model.rules
    assert other.predict_proba(scaled) == pytest.approx(model.predict_proba(X))


@both
@pytest.mark.parametrize(
    "headers, labels",
    [
        (["blood pressure (mmHg)", "if", "2nd"], ["not ill", "ok"]),
        (["CD4+", "CD4-", "CD4"], ["0=Blood Donor", "1"]),
        (["Age", "x", "y", "age"], ["-1", "1"]),
        (["γ-GT", "体重", 'say "no"', "Outcome"], ["très bien", "mort"]),
    ],
)
def test_awkward_names_are_kept_and_the_file_scores_the_original_table(Learner, headers, labels):
    X, y = ward(150)
    X["ascites"] = X.ascites.map({"no": "0 (none)", "yes": "very"})
    X = X.rename(columns=dict(zip(X.columns, headers, strict=False)))
    y = y.map(dict(zip(["die", "live"], labels, strict=True)))
    model = Learner().fit(X, y)
    system, table = rulesys.parse(model.rulebase_.text), X.assign(outcome=y)
    assert file_degrees(system, table) == pytest.approx(model.predict_proba(X))
    codes = class_codes(system.model.outputs[0], split_target(table, "outcome"))
    assert list(model.classes_[codes]) == list(y)
    assert model.score(X, y) > y.value_counts(normalize=True).max() + 0.1


@settings(max_examples=25)
@given(st.lists(st.text(min_size=1, max_size=8), min_size=4, max_size=4, unique=True))
def test_any_text_can_be_a_header_or_a_value(texts):
    X = pd.DataFrame({texts[0]: [1.5, 2.5, 7.5, 8.5] * 6, texts[1]: [texts[2], texts[3]] * 12})
    y = pd.Series([0, 1, 1, 1] * 6)
    model = ScorecardClassifier().fit(X, y)
    assert model.predict_proba(X)[0, 0] > model.predict_proba(X)[3, 0]


def test_useless_columns_are_left_out_with_a_note_and_a_giveaway_is_reported():
    X, y = ward()
    order = np.argsort(y.to_numpy(), kind="stable")
    X, y = X.iloc[order].reset_index(drop=True), y.iloc[order].reset_index(drop=True)
    X = X.assign(
        row=np.arange(len(X)),
        name=[f"P{n}" for n in range(len(X))],
        site="A",
        blank=np.nan,
        copy=X.albumin,
        admitted=pd.date_range("2020-01-01", periods=len(X)),
        autopsy=np.where(y == "die", "done", "none"),
    )
    model = ScorecardClassifier().fit(X, y)
    assert sorted(model.notes_) == [
        "Left out `admitted`: it holds dates or times.",
        "Left out `blank`: it has no values.",
        "Left out `copy`: it repeats `albumin`.",
        "Left out `name`: with 300 different texts it looks like an identifier.",
        "Left out `row`: it looks like an identifier.",
        "Left out `site`: it has only one value.",
        "`autopsy` alone nearly gives away `outcome`. Drop it unless it is known before the "
        "target is.",
    ]
    assert set(model.notes_) <= set(model.rulebase_.model.header.about)
    assert ScorecardClassifier().fit(*ward()).notes_ == []


@both
def test_what_is_unseen_unknown_or_censored_gets_an_answer(Learner):
    X, y = ward()
    model = Learner().fit(X, y)
    with pytest.warns(UserWarning, match="`ascites`, row 1: `tense`"):
        risks = model.predict_proba(X.iloc[[0] * 4].assign(ascites=["tense", None, "no", "yes"]))
    assert risks[2, 0] < risks[0, 0] == risks[1, 0] < risks[3, 0]
    risks = model.predict_proba(X.iloc[[0] * 3].assign(bilirubin=["1.5", ">=1.5", "9"]))[:, 0]
    assert risks[0] <= risks[1] <= risks[2]
    with pytest.warns(UserWarning, match="`albumin`, row 2: `380"):
        model.predict(X[:20].assign(albumin=X.albumin.mask(X.index == 1, 380)))
    with pytest.raises(RulesysError, match=r"row 2: `low` .*correct it or leave it blank"):
        model.predict(X[:20].assign(albumin=X.albumin.astype(object).mask(X.index == 1, "low")))
    with pytest.raises(RulesysError, match=r"`albumin`.*another unit, convert it"):
        model.predict(X.assign(albumin=10 * X.albumin))
    with pytest.raises(RulesysError, match="no column `albumin`"):
        model.predict(X.drop(columns="albumin"))


def test_text_cells_give_the_file_that_typed_cells_do():
    X, y = ward()
    X.loc[::9, "albumin"] = np.nan
    text = X.astype(object).where(X.notna(), "?").astype(str)
    text.loc[::5, "ascites"] = text.ascites[::5].str.upper() + " "
    files = [ScorecardClassifier().fit(table, y).rulebase_.text for table in (X, text)]
    assert files[0] == files[1]


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda X, y: (X, y.map(lambda _: "live")), "only one class, `live`"),
        (lambda X, y: (X[:9], y[:9]), "too few rows: 9 samples"),
        (lambda X, y: (X, y.mask(y.index < 3)), "3 of the rows have no target"),
        (lambda X, y: (X, X.albumin), "need a regressor"),
        (lambda X, y: (X.rename(columns={"pulse": "albumin"}), y), "both called `albumin`"),
        (
            lambda X, y: (X.assign(pulse=X.pulse.astype(object).mask(y.index == 4, "fast")), y),
            "`pulse`, row 5: `fast` is not a number",
        ),
    ],
)
def test_what_cannot_be_learned_from_gets_a_clear_message(change, message):
    with pytest.raises(RulesysError, match=message):
        ScorecardClassifier().fit(*change(*ward(60)))


@both
def test_one_outlier_does_not_make_jaundice_low(Learner):
    X, y = ward()
    X.loc[0, "bilirubin"] = 900
    model = Learner().fit(X, y).rulebase_.model
    bilirubin = model.variables["bilirubin"]
    assert bilirubin.seen == (X.bilirubin.min(), 900)
    assert bilirubin.terms
    for term in bilirubin.terms:
        normal, jaundiced = term.membership(np.array([0.5, 6.0]))
        assert jaundiced > normal + 0.5 if "high" in term.name else jaundiced == 0
    assert all(rule.evidence for rule in model.rules)


EXPERT = """
input bili unit "umol/L", "mg/dL" * 17.1 range 0 to 2000 column "bilirubin"
  term raised = rises(20, 40)
  term jaundiced = rises(40, 80) against falls(30, 60)
input albumin typical 3.8
input platelets
let ratio = bili / albumin  term high = rises(3, 25)
let needs_platelets = albumin * platelets
"""


@both
def test_an_experts_inputs_units_derived_values_and_terms_are_used(Learner):
    X, y = ward()
    X = X.rename(columns={"bilirubin": "bilirubin (mg/dL)"})
    expert = rulesys.parse(EXPERT)
    model = Learner(terms=expert).fit(X, y)
    variables = model.rulebase_.model.variables
    assert set(variables) - {"pulse"} == {"bili", "albumin", "ratio", "ascites", "outcome"}
    assert variables["albumin"].typical is None
    assert variables["bili"].terms == expert.model.variables["bili"].terms
    assert variables["bili"].seen[1] == pytest.approx(X.iloc[:, 0].max() * 17.1, rel=1e-3)
    assert roc_auc_score(y == "die", model.predict_proba(X)[:, 0]) > 0.75
    assert file_degrees(model.rulebase_, X) == pytest.approx(model.predict_proba(X))
    with pytest.warns(UserWarning, match="albumin"):
        assert model.predict_proba(X[:1].assign(albumin=0)).sum(axis=1) == pytest.approx(1)


def test_the_cutoff_comes_from_held_out_predictions_and_holds_for_new_patients():
    X, y = ward(500)
    model = ScorecardClassifier(sensitivity=0.9).fit(X, y)
    ((name, cutoff),) = model.rulebase_.model.outputs[0].cutoffs
    held_out = model.validation_.held_out[y == "die", 0]
    assert name == "die"
    assert 0.9 <= np.mean(held_out >= cutoff) < 0.93
    X, y = ward(3000, seed=1)
    assert np.array_equal(model.predict(X) == "die", model.predict_proba(X)[:, 0] >= cutoff)
    assert np.mean(model.predict(X)[y == "die"] == "die") == pytest.approx(0.9, abs=0.05)


@given(st.floats(0.01, 1), st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_a_cutoff_always_finds_its_share(share, degrees):
    cutoff = cutoff_for(share, np.array(degrees))
    assert 0 <= cutoff <= 1
    assert np.mean(np.array(degrees) >= cutoff) >= share - 1e-9


def test_noise_scores_as_noise_with_copied_rows_and_a_selector():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 20)), np.arange(60) % 2
    model = ScorecardClassifier(
        cv=4, include=[f"x{at}" for at in range(20)], selector=InfoGainSelector(keep=5)
    )
    model.fit(np.tile(X, (6, 1)), np.tile(y, 6))
    assert model.score(X, y) > 0.7
    assert model.validation_.spread("rules", "auc")[0] < 0.65


def test_folds_are_stratified_and_keep_only_true_copies_together():
    X, y = ward(100)
    doubled, classes = pd.concat([X, X]), np.tile(y == "die", 2)
    folds = make_folds(doubled, classes, 5, seed=3)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(200))
    assert all(not set(train % 100) & set(test % 100) for train, test in folds)
    assert np.ptp([classes[test].sum() for _, test in folds]) <= 2
    assert [len(test) for _, test in make_folds(X[["sex"]], None, 5, seed=3)] == [20] * 5


def test_the_header_says_what_made_the_file():
    model = IFTreeClassifier(max_depth=2, selector=InfoGainSelector(keep=3), random_state=7, cv=3)
    rulebase = model.fit(*ward(), source="ward.csv").rulebase_.model
    origin = rulebase.header.learned
    assert (origin.rows, origin.data, origin.target, origin.seed) == (300, "ward.csv", "outcome", 7)
    assert learner_of(rulebase).fit(*ward()).rulebase_.model.rules == rulebase.rules
    auc = np.mean(model.validation_.scores["rules"]["auc"])
    assert f"3-fold cross-validation (mean ± SD): AUC {auc:.3f}" in origin.validation
    assert learner_of(rulesys.load("liver").model) is None


def test_readable_numbers_and_names():
    assert [readable(n, s) for n, s in [(1.234, 1), (7.384, 0.1), (187.3, 120)]] == [1.2, 7.38, 190]
    assert level_names([9, 1], np.array([*range(11), 1e6])) == ["high", "low"]


@given(st.lists(st.floats(-1e9, 1e9), min_size=2, max_size=2))
def test_seen_encloses_the_data(ends):
    least, most = enclosing(min(ends), max(ends))
    assert least <= min(ends) and max(ends) <= most


def test_a_patients_visits_stay_in_one_fold():
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(60), 8)
    X = pd.DataFrame(rng.normal(size=(60, 8))[patient] + rng.normal(0, 0.05, (480, 8)))
    X, y = X.add_prefix("lab_"), rng.integers(0, 2, 60)[patient]
    leaky, honest = (ScorecardClassifier(cv=5).fit(t, y) for t in (X, X.assign(patient_id=patient)))
    assert honest.validation_.spread("rules", "auc")[0] < 0.65
    assert leaky.validation_.spread("rules", "auc")[0] > 0.7
    assert any("same `patient_id`" in note for note in honest.notes_)


def test_codes_for_unknown_and_censored_cells_do_not_distort_a_column():
    rng = np.random.default_rng(0)
    bmi, troponin = rng.uniform(18, 40, 400).round(1), rng.lognormal(2, 1.2, 400).round()
    y = 1 * (bmi / 5 + np.log(troponin + 1) + rng.normal(size=400) > 8.5)
    X = pd.DataFrame({"bmi": np.where(np.arange(400) % 10, bmi, 999), "troponin": troponin})
    X["troponin"] = np.where(troponin < 14, "<14", troponin.astype(str))
    system = ScorecardClassifier().fit(X, y).rulebase_
    read = system.model.variables
    assert read["bmi"].missing == ("999",) and read["bmi"].seen[1] <= 40
    assert read["troponin"].seen[0] == 14
    assert not system.evaluate(bmi=25, troponin="<14").notes
    assert system.evaluate(bmi=999, troponin=20)["target"].status != "ok"
    assert system.model.outputs[0].categories == ("no", "yes")


@pytest.mark.parametrize(
    "values, codes",
    [
        ([1, 2, 5, 99, 99, 99], [99]),
        ([20, 50, 97, 99, 99, 99], []),
        ([20, 50, 97, *[99, 999] * 3], [999]),
        ([60, 90, 130, *[-99, 888, 999] * 3], [-99, 888, 999]),
        ([-4, 0, 6, -9, -9, -9], []),
        ([1, 2, 5, 999], [999]),
    ],
)
def test_which_numbers_are_codes(values, codes):
    assert missing_codes(*np.unique(np.array(values, float), return_counts=True)) == codes


def test_a_code_for_unknown_is_not_learned_as_a_class():
    X, y = ward()
    labels = np.unique(y, return_inverse=True)[1]
    labels[:8] = 999
    with pytest.raises(RulesysError, match="in the target, 999 lies far"):
        ScorecardClassifier().fit(X, labels)


def test_selection_for_a_number_and_a_class_that_is_never_given():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 4)), columns=list("abcd"))
    stay = (100 * X.c + rng.normal(0, 20, 300)).round().rename("stay")
    model = AnfisRegressor(selector=InfoGainSelector(keep=1)).fit(X, stay)
    assert [variable.name for variable in model.rulebase_.model.inputs] == ["c"]
    rare = ScorecardClassifier(cv=3).fit(X, np.where(np.arange(300) % 20, "well", "ill"))
    assert any("No held-out patient was given `ill`" in note for note in rare.notes_)


def test_a_unit_in_a_header_or_a_unit_column_is_written_and_then_checked():
    X, y = ward()
    X = X.rename(columns={"bilirubin": "bilirubin (mg/dL)"})
    litres = X.index % 2 == 0
    mixed = X.assign(albumin=X.albumin.mask(litres, X.albumin * 10))
    mixed["albumin unit"] = np.where(litres & (X.index > 0), "g/L", "g/dL")
    mixed.loc[0, "albumin"] = X.albumin[0]
    model = ScorecardClassifier().fit(mixed, y)
    variables = model.rulebase_.model.variables
    assert (variables["bilirubin"].unit, variables["albumin"].unit) == ("mg/dL", "g/dL")
    assert model.predict_proba(mixed) == pytest.approx(
        ScorecardClassifier().fit(X, y).predict_proba(X)
    )
    with pytest.raises(RulesysError, match="umol/L"):
        model.predict(X.rename(columns={"bilirubin (mg/dL)": "bilirubin (umol/L)"}))


def test_flags_that_were_true_and_false_may_come_as_ones_and_zeros():
    X, y = ward()
    X["ascites"] = X.ascites == "yes"
    model = ScorecardClassifier().fit(X, y)
    assert "ascites" in model.rulebase_.model.variables
    assert np.array_equal(model.predict_proba(X.astype({"ascites": int})), model.predict_proba(X))


def test_whole_number_codes_are_not_silently_ramps():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"scan": rng.choice([3, 6, 7], 600), "pain": rng.integers(1, 5, 600)})
    y = rng.logistic(size=600) < 2 * (X.scan == 6) + 2 * (X.pain == 4) - 1.5
    model = ScorecardClassifier().fit(X, y)
    assert "if scan is code_6" in model.rulebase_.text
    assert any("`pain` holds only 1, 2, 3, 4, which were taken as steps" in n for n in model.notes_)
    assert "if pain is code_4" in ScorecardClassifier(categories="pain").fit(X, y).rulebase_.text


@both
def test_a_derived_value_that_cannot_be_worked_out_still_gets_an_estimate(Learner):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"found": rng.uniform(0, 9, 300), "taken": rng.integers(0, 40, 300), "k": 2})
    y = X.found / X.taken.clip(1) + rng.normal(0, 0.05, 300) > 0.25
    terms = rulesys.parse("input found\ninput taken\ninput k\nlet share = k * found / taken")
    model = Learner(terms=terms).fit(X, y)
    assert "share" in model.rulebase_.model.variables and (X.taken == 0).any()
    assert model.predict_proba(X.assign(k=np.nan)).sum(axis=1) == pytest.approx(1)


def test_a_notebook_shows_the_rules_once_there_are_any():
    model = ScorecardClassifier()
    assert "ascites" not in model._repr_mimebundle_()["text/html"]
    assert "ascites" in model.fit(*ward())._repr_mimebundle_()["text/html"]


@pytest.mark.parametrize("Learner", [IFTreeClassifier, AnfisClassifier])
def test_the_other_learners_keep_forced_inputs_and_directions_too(Learner):
    X, y = ward(500)
    model = Learner(include="pulse", raises=["pulse", "albumin"]).fit(X, y)
    assert "pulse" in model.rulebase_.model.variables
    for name in ("pulse", "albumin"):
        low, high = (X.assign(**{name: X[name].quantile(share)}) for share in (0.1, 0.9))
        risks = [model.predict_proba(table)[:, 0] for table in (low, high)]
        assert (risks[1] >= risks[0] - 1e-9).all()
