"""Sample weights, censoring, and follow-up time among the inputs."""

import itertools

import numpy as np
import pandas as pd
import pytest

from rulesys.learn import AnfisClassifier, IFTreeClassifier, ScorecardClassifier, ScorecardRegressor
from rulesys.model import RulesysError
from tests.support.patients_to_learn import new_drug, ward

every = pytest.mark.parametrize("Learner", [ScorecardClassifier, IFTreeClassifier, AnfisClassifier])


def followed(rows=3000):
    """The hazard is 0.1 a year, or 0.3 with the sign. Most are lost before five years."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"sign": rng.choice(["no", "yes"], rows), "pulse": rng.normal(80, 9, rows)})
    death, loss = rng.exponential(np.where(X.sign == "yes", 1 / 0.3, 10)), rng.uniform(0, 9, rows)
    return X, pd.Series(1 * (death < loss), name="died"), pd.Series(np.minimum(death, loss))


@every
def test_the_risk_by_a_horizon_allows_for_censoring(Learner):
    X, died, years = followed()
    model = Learner(cv=2).fit(X.assign(years=years), died, time="years", horizon=5)
    risks = model.predict_proba(pd.DataFrame({"sign": ["no", "yes"], "pulse": 80}))[:, 1]
    assert risks == pytest.approx(1 - np.exp([-0.5, -1.5]), abs=0.035)
    learned = model.rulebase_.model.header.learned
    assert (learned.time, learned.horizon) == ("years", 5)
    assert [variable.name for variable in model.rulebase_.model.inputs] == ["sign"]


@every
@pytest.mark.parametrize("hazard_ratio", [1, 0.5])
def test_short_follow_up_is_not_taken_for_risk(Learner, hazard_ratio):
    X, died, years = new_drug(hazard_ratio)
    model = Learner().fit(X, died, time=years, horizon=5)
    new = pd.DataFrame(itertools.product(["no", "yes"], ["old", "new"]), columns=list(X))
    hazards = np.array([0.05, 0.05 * hazard_ratio, 0.15, 0.15 * hazard_ratio])
    assert model.predict_proba(new)[:, 1] == pytest.approx(1 - np.exp(-5 * hazards), abs=0.04)
    assert len(model.rulebase_.model.inputs) == (1 if hazard_ratio == 1 else 2)


def test_scores_are_doubted_where_follow_up_goes_with_risk():
    def notes(X, died, years):
        return " ".join(ScorecardClassifier(cv=2).fit(X, died, time=years, horizon=5).notes_)

    assert "at low predicted risk were followed for less time" in notes(*new_drug(0.2))
    assert "less time" not in notes(*followed())


def test_the_event_may_be_the_first_class_but_is_never_guessed():
    X, died, years = followed(600)
    words = died.map({1: "dead", 0: "living"})
    with pytest.raises(RulesysError, match="cannot tell whether `dead` or `living` is the event"):
        ScorecardClassifier().fit(X, words, time=years, horizon=5)
    named = ScorecardClassifier(positive="dead").fit(X, words, time=years, horizon=5)
    coded = ScorecardClassifier().fit(X, died, time=years, horizon=5)
    assert named.predict_proba(X)[:, 0] == pytest.approx(coded.predict_proba(X)[:, 1])


@pytest.mark.parametrize(
    "model, given, message",
    [
        (ScorecardClassifier(), {"horizon": None}, "go together"),
        (ScorecardClassifier(), {"horizon": 500}, "no patient was followed to the horizon"),
        (ScorecardClassifier(), {"time": [1, 2]}, "100 rows but 2 times"),
        (ScorecardClassifier(), {"sample_weight": [-1] * 100}, "from 0 up"),
        (ScorecardRegressor(), {}, "needs a classifier"),
    ],
)
def test_unusable_times_and_weights(model, given, message):
    X, died, years = followed(100)
    with pytest.raises(RulesysError, match=message):
        model.fit(X, died, **{"time": years, "horizon": 5, **given})


@pytest.mark.parametrize("header", ["time", "futime", "Follow-up (days)", "survival_months"])
def test_follow_up_time_is_not_learned_from_unless_it_is_included(header):
    X, died, years = followed(400)
    X[header] = years
    model = ScorecardClassifier().fit(X, died)
    assert [variable.name for variable in model.rulebase_.model.inputs] == ["sign"]
    assert any(f"`{header}`: it looks like follow-up time" in note for note in model.notes_)
    assert len(ScorecardClassifier(include=[header]).fit(X, died).rulebase_.model.inputs) == 2


@pytest.mark.parametrize("header", ["prothrombin time", "time_to_treatment", "days"])
def test_other_times_are_inputs(header):
    X, died, years = followed(400)
    model = ScorecardClassifier().fit(X.assign(**{header: years}), died)
    assert len(model.rulebase_.model.inputs) == 2
    assert any("may be follow-up time" in note for note in model.notes_) == (header == "days")


@every
def test_weights_undo_a_biased_sample(Learner):
    X, y = ward(3000)
    kept = (y == "die") | (np.arange(3000) % 4 == 0)
    model = Learner().fit(X[kept], y[kept], sample_weight=np.where(y[kept] == "die", 1, 4))
    assert model.predict_proba(X)[:, 0].mean() == pytest.approx(np.mean(y == "die"), abs=0.025)


@every
def test_the_cases_of_a_case_control_sample_keep_their_evidence(Learner):
    """Each control stands for 30, so by weight the 300 or so cases would count as ten."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(12_000, 20))).add_prefix("x")
    risk = 1 / (1 + np.exp(4 - 0.6 * X.x0 + 0.6 * X.x1))
    ill = rng.random(12_000) < risk
    kept = ill | (np.arange(12_000) % 30 == 0)
    model = Learner().fit(X[kept], ill[kept], sample_weight=np.where(ill[kept], 1, 30))
    assert {variable.name for variable in model.rulebase_.model.inputs} == {"x0", "x1"}
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(risk.mean(), rel=0.15)


def test_a_weight_of_zero_drops_a_row_and_the_weights_scale_is_nothing():
    X, y = ward()
    weights = np.arange(300) % 3
    first = ScorecardClassifier().fit(X, y, weights)
    second = ScorecardClassifier().fit(X[weights > 0], y[weights > 0], 1000 * weights[weights > 0])
    assert first.rulebase_.text == second.rulebase_.text
