"""One awkward table gives the same inputs and figures through every entry point.

Each is compared with what a clean copy of the table gives, or with figures worked out here.
"""

import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import rulesys
from rulesys.formats.tables import read_table
from rulesys.learn import ScorecardClassifier

RULES = """
input albumin unit "g/dL" range 0.5 to 7 term low = falls(2, 5)
input age range 0 to 120 missing "999" typical 60 term old = rises(30, 90)
output sick values no, yes method points
rule base always sick is yes with -3 points
rule low if albumin is low then sick is yes with 4 points
rule old if age is old then sick is yes with 2 points
"""
RENAMED = ("--column", "albumin=ALB2")
TARGET = ("--target", "sick")


def tables(seed):
    """The clean table, and the same patients as a hospital might export them."""
    rng, rows = np.random.default_rng(seed), 240
    clean = pd.DataFrame(
        {
            "name": [f"p{row}" for row in range(rows)],
            "albumin": rng.integers(8, 21, rows) / 4,
            "age": rng.integers(30, 91, rows) * 1.0,
            "platelets": rng.normal(250, 40, rows).round(),
        }
    )
    odds = -3 + 4 * (5 - clean.albumin) / 3 + 2 * (clean.age - 30) / 60
    clean["sick"] = np.where(odds + rng.logistic(size=rows) > 0, "yes", "no")
    for header in ("age", "platelets"):
        clean.loc[rng.choice(rows, 12, replace=False), header] = np.nan
    clean = pd.concat([clean, clean.sample(20, random_state=seed)], ignore_index=True)
    in_si = clean.name.isin(clean.name.sample(60, random_state=seed))
    awkward = clean.fillna({"age": 999, "platelets": -99}).rename(columns={"albumin": "ALB2"})
    awkward["ALB2"] *= np.where(in_si, 10, 1)
    awkward["ALB2 unit"] = np.where(in_si, "g/L", "g/dL")
    total = awkward.sum(numeric_only=True).to_frame().T.assign(name="Total")
    awkward = pd.concat([awkward, total])[["name", *rng.permutation(awkward.columns[1:])]]
    return clean, awkward


@pytest.fixture(params=range(2))
def clean(request, cli):
    table, awkward = tables(request.param)
    table.to_csv("clean.csv", index=False)
    awkward.to_csv("awkward.csv", index=False)
    Path("r.rules").write_text(RULES)
    return table


def json_of(run):
    assert run.code == 0, run.err
    return json.loads(run.out)


def risks(cli, rules):
    return pd.read_csv(io.StringIO(cli("score", rules, "awkward.csv", *RENAMED).out)).sick_is_yes


def test_a_rulebase_has_one_risk_for_each_patient_and_one_set_of_figures(cli, clean):
    risk = expit(-3 + 4 * (5 - clean.albumin) / 3 + 2 * (clean.age.fillna(60) - 30) / 60)
    scored = risks(cli, "r.rules")
    assert scored.to_numpy() == pytest.approx(risk.to_numpy())

    data = ("--data", "awkward.csv", *TARGET, *RENAMED)
    validated = json_of(cli("validate", "r.rules", *data[1:], "--json"))
    auc, accuracy = (validated["measures"][name] for name in ("auc", "accuracy"))
    assert auc["value"] == pytest.approx(roc_auc_score(clean.sick, risk), abs=1e-3)
    assert (validated["rows"], validated["patients"]) == (260, 240)

    Path("s.rules").write_text(RULES.replace("-3 points", "-2 points"))
    compared = json.loads(cli("diff", "r.rules", "s.rules", *data, "--json").out)["data"]
    assert compared["patients"] == 260
    for name, figures in compared["measures"].items():
        assert figures["before"] == pytest.approx(validated["measures"][name]["value"])

    Path("s.yaml").write_text("target: sick\nmodels: [rules: r.rules]\nprotocol: {folds: 4}")
    studied = json_of(cli("study", "s.yaml", *data, "--json"))["variants"][0]["models"][1]
    for name, figures in validated["measures"].items():
        assert list(studied["measures"][name].values()) == pytest.approx(list(figures.values()))

    assert cli("report", "r.rules", *data, "--patients", "-o", "r.html").code == 0
    page = " ".join(re.sub("<[^>]*>", " ", Path("r.html").read_text(encoding="utf-8")).split())
    for figures in (auc, accuracy):
        assert re.search(r"{value:.3f}\D+{low:.3f}\D+{high:.3f}".format(**figures), page)


def test_learn_and_predict_read_it_as_they_read_the_clean_table(cli, clean):
    terms = (*TARGET, "--terms", "r.rules", "--folds", 3, "--json")
    plain = json_of(cli("learn", "clean.csv", *terms, "-o", "plain.rules"))
    awkward = json_of(cli("learn", "awkward.csv", *terms, *RENAMED, "-o", "awkward.rules"))
    assert awkward["cross_validation"] == plain["cross_validation"]
    first, second = (rulesys.load(f"{name}.rules").model for name in ("plain", "awkward"))
    assert first.rules == second.rules and len(first.rules) > 1
    assert first.header.learned.fingerprint == second.header.learned.fingerprint
    warned = cli("validate", "plain.rules", "awkward.csv", *TARGET, *RENAMED).out
    assert "these same rows" in " ".join(warned.split())

    table = read_table("awkward.csv").rename(columns=lambda h: h.replace("ALB2", "albumin"))
    inputs = table.drop(columns="sick")
    predicted = ScorecardClassifier(terms="r.rules").fit(inputs, table.sick).predict_proba(inputs)
    assert predicted[:, 1] == pytest.approx(risks(cli, "plain.rules").to_numpy())


def test_tune_select_and_study_read_it_as_they_read_the_clean_table(cli, clean):
    tuning = (*TARGET, "--only", "conclusions", "-o", "t.rules", "--json")
    plain = json_of(cli("tune", "r.rules", "clean.csv", *tuning))
    awkward = json_of(cli("tune", "r.rules", "awkward.csv", *tuning, *RENAMED))
    assert awkward["changes"] == plain["changes"]
    assert awkward["after"] == pytest.approx(plain["after"])

    plain, awkward = (
        json_of(cli("select", name, *TARGET, "--method", "correlation", "--json"))["ranking"]
        for name in ("clean.csv", "awkward.csv")
    )
    gains = [[row["score"] for row in ranking if row["score"]] for ranking in (plain, awkward)]
    assert gains[1] == pytest.approx(gains[0]) and awkward[0]["feature"] == "ALB2"

    models = "models: [logistic, boosting: {trees: 10}, scorecard: {terms: r.rules}]"
    Path("s.yaml").write_text(f"target: sick\n{models}\nprotocol: {{folds: 3}}")
    plain, awkward = (
        pd.read_csv(io.StringIO(cli("study", "s.yaml", "--data", *more, "--csv", "-j", 1).out))
        for more in (["clean.csv"], ["awkward.csv", *RENAMED])
    )
    pd.testing.assert_frame_equal(awkward, plain, rtol=1e-4)
    assert plain.auc[1:].min() > 0.7


def followed_up(rows=300):
    rng = np.random.default_rng(4)
    age = rng.integers(30, 91, rows)
    event, lost = rng.exponential(400 * np.exp((60 - age) / 20)), rng.uniform(0, 700, rows)
    days = np.ceil(np.minimum(event, lost))
    return pd.DataFrame({"age": age, "days": days, "died": (event < lost).astype(int)})


def test_diff_and_validate_allow_for_the_follow_up_that_a_file_was_learned_with(cli):
    followed_up().to_csv("t.csv", index=False)
    timed = ("--target", "died", "--time", "days", "--horizon", "150")
    cli("learn", "t.csv", *timed, "--folds", "0", "-o", "m.rules")
    stated = cli("validate", "m.rules", "t.csv", *timed).out
    followed_up().rename(columns=str.upper).to_csv("t.csv", index=False)
    auc = re.search(r"AUC +([0-9.]+)", stated)[1]
    assert re.search(f"AUC +{auc}", cli("validate", "m.rules", "t.csv", "--target", "DIED").out)
    moved = cli("diff", "m.rules", "m.rules", "--data", "t.csv", "--target", "DIED").out
    assert f"AUC: {auc}" in moved and "by 150" in moved


@pytest.mark.parametrize(
    ("column", "code", "command"),
    [
        ("died", 99, "learn t.csv --target died"),
        ("died", -99, "select t.csv --target died"),
        ("days", 9999, "learn t.csv --target died --time days --horizon 150"),
        ("days", 9999, "validate y.rules t.csv --target days"),
        ("days", -99, "tune y.rules t.csv --target days -o tuned.rules"),
    ],
)
def test_a_code_for_unknown_is_never_an_outcome_or_a_time(cli, column, code, command):
    table = followed_up()
    table.loc[:2, column] = code
    table.to_csv("t.csv", index=False)
    Path("y.rules").write_text("input age output y rule always y = 500 - 4 * age")
    run = cli(*command.split())
    assert run.code == 2 and f"`{column}`, {code} lies far" in run.err
