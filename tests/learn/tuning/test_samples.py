"""The search's short cut past the bounds gives what the whole engine gives."""

import numpy as np
import pandas as pd
import pytest

import rulesys
from rulesys.formats.bind import bind
from rulesys.learn import tune
from rulesys.learn.tuning.samples import candidate_outputs

INPUTS = """
input x range 0 to 10 term high = rises(2, 8)
input z range 0 to 10 term high = gaussian(10, 1)
population
  percentiles x (5%: 1, 50%: 4, 95%: 9)
  percentiles z (5%: 1, 50%: 6, 95%: 9)
  correlation x (z: 0.5)
"""
POINTS = """output y values no, yes method points
rule always y is yes with -1 points
rule if x is high then y is yes with 2 points
rule if z is high and x > 3 then y is yes with 1 points"""
SUM = "output y method sum rule always y = z rule if x is high then y = 3"
WITH_A_GAP = "output y method average rule if z is high then y = x"
WITH_A_STRAIGHT_GAP = "output y method average rule if x is high then y = z"
DOUBTED = """input w range 0 to 10
  term low = falls(2, 6) against rises(4, 8)
  term high = rises(4, 8) against falls(2, 6)
"""
VOTE = f"""{DOUBTED} output y values no, yes method vote
rule if w is low then y is no with (0.8, 0.1) and y is yes with (0.1, 0.8)
rule if w is high and x is high then y is yes with (0.6, 0.2) and y is no with (0.2, 0.6)
rule if w is high and x is not high then y is no with (0.5, 0.3) and y is yes with (0.3, 0.5)"""
CHAINED = f"""{DOUBTED} output s method average term big = rises(1, 9) output y method average
rule if w is low then s = 0 rule if w is high then s = x
rule if s is big then y = 7 rule if s is not big then y = z"""


def patients():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.uniform(0, 10, (200, 2)), columns=["x", "z"])
    return frame.mask(random.random(frame.shape) < 0.3).assign(w=random.uniform(0, 10, 200))


@pytest.mark.parametrize("rules", [POINTS, SUM, WITH_A_GAP, WITH_A_STRAIGHT_GAP, VOTE, CHAINED])
def test_tuning_sees_the_results_that_scoring_gives(rules):
    system, frame = rulesys.parse(INPUTS + rules), patients()
    found = candidate_outputs(system.model, "y", bind(system.engine, frame).read(slice(0, 200)))
    scored = system.score(frame)
    if rules in (POINTS, VOTE):
        np.testing.assert_allclose(found.scores[:, 1], scored["y_is_yes"])
    else:
        np.testing.assert_allclose(found.value, scored["y"].fillna(scored["y_estimate"]))


def test_an_estimate_is_not_counted_as_an_answer():
    frame = patients().assign(x=np.nan, z=lambda own: own.w, y=lambda own: own.w + 1)
    result = tune(rulesys.parse(INPUTS + SUM), frame, "y")
    assert (result.before["answered"], result.before["estimated"]) == (0, result.held_out_rows)
