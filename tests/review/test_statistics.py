import io
import random

import numpy as np
import pandas as pd
import pytest

import rulesys
from rulesys.analysis.importance import importance
from rulesys.analysis.rule_statistics import CohortCoverage, claimed_classes, toggled, with_evidence
from rulesys.evaluation.dataset import Cohort, DataSpec, Scored
from rulesys.model import RulesysError, walk
from rulesys.review.recurrence import Refits, RuleProfile, profile_of
from rulesys.review.views import charts
from rulesys.review.views.disclosure import EVERYTHING
from tests.support import clinic
from tests.support.random_rulebases import random_patient, random_rulebase

TABLE = pd.read_csv(io.StringIO(clinic.PATIENTS), dtype=str, keep_default_na=False)


def scored_of(text=clinic.RULES, table=TABLE, target="truth", **options):
    engine = rulesys.parse(text).engine
    return Scored(engine, Cohort(engine, DataSpec(table, "table", target, **options)))


def test_scores_count_no_answer_as_wrong():
    # Ill: 3 of 4 found. Well: Cy is called ill, and Jo gets no answer.
    # Jo has no degree, and of the other 4 × 5 pairs, 18 are in order.
    assert scored_of().measures == pytest.approx(
        {"sensitivity": 3 / 4, "specificity": 4 / 6, "auc": 18 / 20, "accuracy": 7 / 10}
    )
    assert charts.confusion(scored_of()).tolist() == [[3, 1, 0], [1, 4, 1]]
    assert scored_of(positive="well").measures["sensitivity"] == pytest.approx(4 / 6)


def test_a_rules_cases_precision_and_mistakes():
    own = CohortCoverage.of(scored_of()).rule(1)
    assert np.flatnonzero(own.covered).tolist() == [0, 1, 2, 3]
    assert (own.by_class, own.unsure, own.precision, own.prevalence) == ((3, 1), 1, 0.75, 0.4)
    assert np.flatnonzero(own.wrong).tolist() == [2]
    assert own.interval == pytest.approx((0.3006, 0.9544), abs=1e-4)


def test_without_a_rule_and_with_a_rejected_one():
    scored = scored_of()
    without = toggled(scored, 1)
    assert (without.measures["sensitivity"], without.measures["specificity"]) == (0, 1)
    assert np.flatnonzero(without.flipped(scored)).tolist() == [0, 1, 2, 3, 9]
    assert CohortCoverage.of(without).rule(1).cases == 4
    assert toggled(without, 1).measures == scored.measures


@pytest.mark.parametrize(
    ("method", "conclusion", "claim"),
    [
        ("strongest", "y is b", (1,)),
        ("vote", "y is a with (0.2, 0.7) and y is c with (0.7, 0.2)", (2,)),
        ("points", "y is a with -1 points", (1, 2)),
        ("points", "y is a with x points", ()),
        ("points", "y is a with 0 points", ()),
    ],
)
def test_the_class_that_a_rule_speaks_for(method, conclusion, claim):
    text = f"input x output y values a, b, c method {method} rule if x > 1 then {conclusion}"
    rulebase = rulesys.parse(text).model
    assert claimed_classes(rulebase, rulebase.rules[0], "y") == claim


def test_precedence_limits_cover_and_weight_does_not():
    text = """input x output y values a, b ordered
        rule if x > 2 then y is a weight 0.3  rule if x > 1 then y is b  rule otherwise y is a"""
    coverage = CohortCoverage.of(scored_of(text, pd.DataFrame({"x": [3, 2, 1]}), None))
    assert [coverage.rule(at).covered.tolist() for at in range(3)] == np.eye(3, dtype=bool).tolist()


def test_in_an_average_a_faint_rule_covers_those_nearest_to_it():
    text = """input x term low = gaussian(0, 1) term high = gaussian(10, 1) output y
        rule if x is low then y = 0  rule if x is high then y = 1"""
    scored = scored_of(text, pd.DataFrame({"x": [4, 6, 7], "t": [0.5, 1.0, 1.5]}), "t")
    assert CohortCoverage.of(scored).rule(1).covered.tolist() == [False, True, True]
    assert scored.measures["rmse"] == pytest.approx((0.5 / 3) ** 0.5, abs=1e-4)


def test_units_and_rows_without_a_target():
    table = TABLE.assign(crp=pd.to_numeric(TABLE["crp"]) / 10).rename(columns={"crp": "c"})
    table = pd.concat([table.head(1).assign(truth=""), table])
    scored = scored_of(table=table, units={"crp": "mg/dL"}, columns={"crp": "c"})
    assert scored.measures == scored_of().measures
    assert (scored.cohort.name_of(0), scored.cohort.known_values("crp")[0]) == ("row 2", 90)
    with pytest.raises(RulesysError, match="no column for `crp`"):
        scored_of(table=table)


@pytest.mark.parametrize("seed", range(8))
def test_results_are_those_of_score_and_cover_agrees_with_explanations(seed):
    system, rng = rulesys.parse(random_rulebase(seed)), random.Random(seed)
    table = pd.DataFrame([random_patient(system.model, rng) for _ in range(6)], dtype=object)
    units = {v.name: v.unit for v in system.model.inputs if v.units and v.name in table}
    scored = scored_of(system.text, table, None, partial=True, units=units)
    coverage, results = CohortCoverage.of(scored), system.score(table, partial=True, units=units)
    for output in system.model.outputs:
        expected = results[output.name]
        if output.values:
            expected = expected.cat.codes.replace(-1, np.nan)
        np.testing.assert_allclose(scored.proof.outcomes[output.name].value, expected)
        for patient in range(len(table)):
            result = system.evaluate(scored.cohort.cells(patient))
            for rule in result.trace(output.name).rules:
                if rule.firing.low > 0.5 and result[output.name].status != "assumed":
                    assert coverage.rule(rule.position).covered[patient]


def test_importance_finds_the_input_that_matters():
    text = """input x input noise output y values a, b
        rule if x > 0 and noise > -9 then y is a  rule otherwise y is b"""
    table = pd.DataFrame({"x": [1, -1, -1, -1] * 250, "noise": range(1000), "t": [*"abbb"] * 250})
    found = importance(scored_of(text, table, "t"), "y")
    # A patient loses their class just when they are given the other class's x.
    assert (found["a"]["x"], found["b"]["x"]) == pytest.approx((0.75, 0.25), abs=0.04)
    assert found["a"]["noise"] == found["b"]["noise"] == 0


def test_calibration_keeps_ties_together():
    text = """input x output y values yes, no method vote
        rule if x > 0 then y is yes with (0.8, 0.2) and y is no with (0.2, 0.8)
        rule otherwise y is yes with (0.1, 0.9) and y is no with (0.9, 0.1)"""
    table = pd.DataFrame({"x": [1] * 40 + [0] * 60, "t": ["yes"] * 30 + ["no"] * 64 + ["yes"] * 6})
    (curve,) = charts.calibration_lines(scored_of(text, table, "t"), EVERYTHING)
    found = [(group.predicted, group.observed, group.size) for group in curve.bins]
    np.testing.assert_allclose(found, [(0.1, 0.1, 60), (0.8, 0.75, 40)])


def test_rules_resemble_by_inputs_class_and_patients():
    def rule(covered, claimed="1100", columns=(0,), mirrors=False):
        masks = (np.array([digit == "1" for digit in text]) for text in (covered, claimed))
        return RuleProfile(frozenset(columns), *masks, mirrors)

    assert rule("1100").resembles(rule("1110"))
    assert not rule("1100").resembles(rule("0110"))
    assert not rule("1100").resembles(rule("1100", columns=(1,)))
    assert not rule("1100").resembles(rule("0011", "0011"))
    assert rule("1100", mirrors=True).resembles(rule("0011", "0011"))


def test_a_real_rule_recurs_and_an_invented_one_does_not():
    from rulesys.learn import ScorecardClassifier

    x, noise = np.random.default_rng(0).normal(size=(2, 200)).round(2)
    table = pd.DataFrame({"x": x, "noise": noise, "t": np.where(x > 0.5, "yes", "no")})
    learned = ScorecardClassifier(max_rules=2).fit(table[["x", "noise"]], table["t"]).rulebase_
    declared = "" if "noise" in learned.model.variables else "input noise"
    text = f"{learned.text}\n{declared} rule if noise > 1 then t is yes with 1 points"
    scored = scored_of(text, table, "t")
    refits = Refits.of(rulesys.parse(text), scored.cohort, 3)
    refits.run()
    coverage, last = CohortCoverage.of(scored), len(scored.rulebase.rules) - 1
    real = next(at for at, r in enumerate(scored.rulebase.rules) if "x" in walk.reads(r))
    times = [refits.recurrences(profile_of(scored, at, coverage.rule(at))) for at in (real, last)]
    assert times == [3, 0]


def test_a_column_that_learning_left_out_stays_out_of_the_folds(cli, tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=200).round(2)
    truth = np.where(x + rng.normal(0, 0.5, 200) > 0.5, "yes", "no")
    pd.DataFrame({"x": x, "later": truth, "t": truth}).to_csv(tmp_path / "d.csv", index=False)
    cli("learn", "d.csv", "--target", "t", "--drop", "later", "--max-rules", 2, "-o", "d.rules")
    cli("report", "d.rules", "--data", "d.csv", "--target", "t", "--folds", 2, "-o", "d.html")
    assert "in <b>2</b> of 2 folds" in (tmp_path / "d.html").read_text("utf-8")


def test_a_filled_in_value_is_neither_covered_nor_evidence():
    scored = scored_of(clinic.RULES.replace("range 0 to 500", "range 0 to 500 typical 80"))
    own = CohortCoverage.of(scored).rule(1)
    assert (own.cases, own.unsure) == (4, 1)
    counted = with_evidence(scored.engine, scored.patients, "verdict", scored.cohort.observed)
    # `start` speaks for well. Ada, Di, Flo and Ida cough, and the first two are ill.
    evidence = [(rule.evidence.cases, rule.evidence.correct) for rule in counted.rules]
    assert evidence == [(10, 6), (4, 3), (4, 2)]


def test_each_patient_is_taken_by_the_first_rule_that_they_meet():
    text = """input x output y values a, b ordered
        rule if x > 8 then y is a  rule if x > 5 then y is a  rule if x > 2 then y is b"""
    coverage = CohortCoverage.of(scored_of(text, pd.DataFrame({"x": range(1, 11)}), None))
    assert [coverage.taken_by(at) for at in range(3)] == [{}, {0: 2}, {0: 2, 1: 3}]


def test_precision_allows_for_those_who_were_not_followed_to_the_horizon():
    text = "input x output y values yes, no rule if x > 0 then y is yes"
    table = pd.DataFrame({"x": 1, "days": [1, 2, 3, 9, 9], "y": ["yes", "no", "yes", "no", "yes"]})
    own = CohortCoverage.of(scored_of(text, table, "y", time="days", horizon=5)).rule(0)
    # The second is lost on day 2, so Kaplan-Meier gives a risk of 1 − 4/5 × 2/3.
    assert (own.cases, own.by_class) == (4, (2, 2)) and own.precision == pytest.approx(7 / 15)


def test_in_an_average_of_many_each_known_patient_has_a_leading_rule():
    terms = " ".join(f"term t{n} = gaussian({n}, 2)" for n in range(4))
    rules = " ".join(f"rule if x is t{n} and z is faint then y = {n}" for n in range(4))
    text = f"input x {terms} input z term faint = rises(0, 10) output y using and = product {rules}"
    table = pd.DataFrame({"x": [0.1, 1.2, 1.8, np.nan], "z": 0.1})
    coverage = CohortCoverage.of(scored_of(text, table, None))
    assert [np.flatnonzero(coverage.rule(at).covered).tolist() for at in range(4)] == [
        [0],
        [1],
        [2],
        [],
    ]
    assert [coverage.rule(at).unsure for at in range(4)] == [1] * 4
