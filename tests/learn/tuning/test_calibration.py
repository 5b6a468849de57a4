"""`tune --only calibration`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit

import rulesys
from rulesys.analysis.seals import seal_of
from rulesys.evaluation.dataset import Cohort, DataSpec
from rulesys.learn import tune
from rulesys.learn.tuning.samples import split
from rulesys.model import RulesysError
from tests.support.patients_to_learn import new_drug

INPUTS = "input x range -9 to 9 term high = rises(-2, 2)\ninput z range -9 to 9\n"
CLASSES = INPUTS + "output ill values yes, no method "
RISKS = {
    "points": CLASSES + "points\nrule base always ill is yes with -2 points\n"
    "rule a if x is high then ill is yes with 3 points\n"
    "rule b if z > 0 then ill is no with 1 points",
    "no baseline": CLASSES + "points\nrule a if x is high then ill is yes with 3 points\n"
    "rule b if x is not high then ill is no with 2 + z points",
    "formula": CLASSES + "points\nlet total = x - z\nrule always ill is yes with total points",
    "table": INPUTS + 'output ill unit "%"\nrule always ill = by x (< -1: 10, < 1: 40, else: 85)',
    "risk": INPUTS + "output ill range 0 to 1\nrule always ill = 1 / (1 + exp(z - x))",
    "vote": CLASSES + "vote\n"
    "rule if x < 0 then ill is yes with (0.15, 0.75) and ill is no with (0.75, 0.15)\n"
    "rule if x >= 0 then ill is yes with (0.7, 0.2) and ill is no with (0.2, 0.7)",
}


def risk_of(system, table):
    scored = system.score(table)
    if "ill_is_yes" in scored:
        return scored.ill_is_yes.to_numpy()
    return scored.ill.to_numpy() / (100 if system.model.outputs[0].unit else 1)


def hospital(system, level, slope, rows=2000):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(0, 1.2, (rows, 2)), columns=["x", "z"])
    ill = rng.random(rows) < expit(level + slope * logit(risk_of(system, table)))
    return table.assign(ill=np.where(ill, "yes", "no"))


@pytest.mark.parametrize("kind", RISKS)
def test_the_risks_become_those_of_a_logistic_regression_on_their_log_odds(kind):
    system = rulesys.parse(RISKS[kind])
    table = hospital(system, -0.8, 0.6)
    result = tune(system, table, "ill", only="calibration")
    cohort = Cohort(system.engine, DataSpec(table, "", "ill"))
    seen = split(system.model, cohort, 0.25, 0, [])[0].rows
    odds = sm.add_constant(logit(risk_of(system, table)))
    fit = sm.Logit((table.ill == "yes").to_numpy()[seen], odds[seen]).fit(disp=0)
    assert risk_of(result.system, table) == pytest.approx(fit.predict(odds), abs=1e-3)
    assert result.after["auc"] == pytest.approx(result.before["auc"], abs=1e-4)


@pytest.mark.parametrize(
    "rules",
    [
        "output y\nrule if x is high then y = 9 - z\nrule if x is not high then y = 2",
        "output y method sum\nrule always y = z\nrule if x is high then y = 4",
    ],
)
def test_a_number_gets_a_new_level_and_slope(rules):
    system = rulesys.parse(INPUTS + rules)
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 2)), columns=["x", "z"])
    table["y"] = 30 + 2.5 * system.score(table).y
    tuned = tune(system, table, "y", only="calibration").system
    assert tuned.score(table).y.to_numpy() == pytest.approx(table.y, abs=0.02)


def test_the_command_says_which_approvals_are_outdated(cli):
    plain = rulesys.parse(RISKS["points"]).model
    text = RISKS["points"]
    for rule, ending in zip(plain.rules, ("-2 points", "3 points"), strict=False):
        mark = f' accepted by "A" on 2027-01-02 seal "{seal_of(plain, rule)}"'
        text = text.replace(ending, ending + mark)
    Path("r.rules").write_text(text)
    command = (
        "tune",
        "r.rules",
        "d.csv",
        "--target",
        "ill",
        "--only",
        "calibration",
        "-o",
        "t.rules",
    )
    hospital(rulesys.parse(text), -2.5, 0.5).to_csv("d.csv", index=False)
    run = cli(*command)
    assert run.code == 0 and "outdates 2 approvals" in run.out
    assert 'rule a, accepted by "A" on 2027-01-02' in run.out
    assert "sensitivity for yes" in run.out and "calibration slope" in run.out
    # Where only the level differs, the slope and the other rules stay.
    table = pd.DataFrame({"x": np.repeat([-3, 3], 400), "z": -1})
    ill = np.append(np.arange(400) < 7, np.arange(400) < 108)  # log odds of -4 and -1
    table.assign(ill=np.where(ill, "yes", "no")).to_csv("d.csv", index=False)
    run = cli(*command)
    assert "outdates 1 approval:\n  rule base," in run.out


def test_censored_patients_are_allowed_for():
    system, rng = rulesys.parse(RISKS["formula"]), np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(4000, 2)), columns=["x", "z"])
    risk = expit(table.x - table.z - 1)
    onset, loss = rng.exponential(-5 / np.log1p(-risk)), rng.exponential(5, 4000)
    table = table.assign(years=np.minimum(onset, loss), ill=np.where(onset < loss, "yes", "no"))
    tuned = tune(system, table, "ill", time="years", horizon=5, only="calibration").system
    assert risk_of(tuned, table).mean() == pytest.approx(risk.mean(), rel=0.06)


def test_tuning_does_not_take_short_follow_up_for_risk():
    X, died, years = new_drug(0.3)
    system = rulesys.parse(
        """input sign values no, yes  input drug values old, new
        output died values no ("0"), yes ("1") method points
        rule always died is yes with -2 points
        rule if sign then died is yes with 0.6 points
        rule if drug is new then died is yes with -0.7 points"""
    )
    table = X.assign(died=died, years=years)
    tuned = tune(system, table, "died", time="years", horizon=5).system
    risk = tuned.evaluate(sign="yes", drug="new")["died"].classes["yes"].degree
    assert risk == pytest.approx(1 - np.exp(-5 * 0.15 * 0.3), abs=0.08)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("output ill values yes, no default no\nrule if x is high then ill is yes", "strongest"),
        ("output ill range 0 to 7\nrule always ill = 3 + x / 3", "not a risk"),
    ],
)
def test_what_has_no_calibration_is_refused(rules, message):
    table = hospital(rulesys.parse(RISKS["points"]), 0, 1, 100)
    with pytest.raises(RulesysError, match=message):
        tune(rulesys.parse(INPUTS + rules), table, "ill", only="calibration")
