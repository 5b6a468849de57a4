import io

import pandas as pd
import pytest

import rulesys


@pytest.mark.parametrize("name", ["liver", "child_pugh", "stroke", "tipper", "symptoms"])
def test_a_shipped_rulebase_is_tested_sourced_and_unreviewed(name, cli):
    model = rulesys.load(name).model
    run = cli("test", name)
    assert run.code == 0 and model.examples and "no test fires" not in run.out
    assert "no clinician has reviewed" in " ".join(model.header.about).lower()
    assert model.header.sources or any(rule.sources for rule in model.rules)
    assert not any(rule.reviews for rule in model.rules)
    assert cli("fmt", "--check", name).code == 0


def test_the_shared_cases_pass(shared, cli):
    files = [*sorted(shared.glob("cases/*.rules")), *sorted(shared.glob("language/*.rules"))]
    run = cli("test", *files)
    assert len(files) >= 11 and run.code == 0, run.out + run.err


def test_liver_scores_every_ilpd_patient(shared, cli):
    run = cli("score", "liver", shared / "data/ilpd.csv", "--partial")
    scores = pd.read_csv(io.StringIO(run.out))
    assert (run.code, len(scores)) == (0, 583)
    for output in rulesys.load("liver").model.outputs:
        status = scores[f"{output.name}_status"]
        assert set(status) <= {"ok", "undetermined"}
        assert all(f"{output.name} needs platelets" in n for n in scores["notes"][status != "ok"])
    assert set(scores["action"][scores["Total_Bilirubin"] >= 3]) == {"refer"}


def test_stroke_reproduces_the_trials_classes(shared):
    trial = pd.read_csv(shared / "data/ist_diagnosis.csv")
    found = rulesys.load("stroke").score(trial)["syndrome"]
    assert len(trial) == 19_409 and list(found) == list(trial["STYPE"])
