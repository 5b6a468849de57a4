"""Many patients at once: the tap on rules' firings, exact bounds, and long chains of outputs."""

import itertools

import numpy as np
import pandas as pd
import pytest

import rulesys
from rulesys.engine.runtime.search_steps import prune
from rulesys.formats.bind import bind


def batch_of(system, table):
    return system.engine.evaluate_batch(bind(system.engine, pd.DataFrame(table)).patients)


def test_firings_can_be_tapped_at_each_stage():
    system = rulesys.parse("""input a range 0 to 1 typical 0 term on = rises(0, 1)
        input b range 0 to 1 term on = rises(0, 1) let twice = 2 * a output y ordered
        rule if a is on then y = 1
        rule if twice > 0.9 then y = 2 rejected by "A" on 2027-01-02
        rule if b is on then y = 3 weight 0.5""")
    batch = batch_of(system, {"a": [0.6, None], "b": [0.8, 0.8]})

    def tapped(what, row):
        return {at: (low[row], high[row]) for at, (low, high) in batch.firings("y", what).items()}

    wanted = {"condition": 0.8, "room": 0.4, "applied": 0.4, "strength": 0.2, "share": 0.25}
    assert {what: tapped(what, 0)[2][0] for what in wanted} == pytest.approx(wanted)
    assert (tapped("applied", 0)[1], 1 in tapped("strength", 0)) == ((1, 1), False)
    # The typical value gives the result, but leaves the working open.
    assert (batch.values("y")[1], tapped("applied", 1)[2]) == (3, (0, 0.8))
    assert np.array(batch.bounds("twice")).tolist() == [[1.2, 0], [1.2, 2]]


def test_news2_has_exact_bounds_and_classes_whatever_is_missing():
    """Against a complete table that has every combination of the chart's bands."""
    cells = {
        "respiratory_rate": [8, 10, 16, 22],
        "spo2": [80, 85, 87, 90, 92, 93, 94, 95, 96, 98],
        "spo2_scale": ["scale_1", "scale_2"],
        "oxygen": ["yes", "no"],
        "systolic": [80, 95, 105, 120],
        "pulse": [35, 45, 70, 120],
        "consciousness": ["A", "V"],
        "temperature": [34, 35.5, 37, 40],
    }
    system, shape = rulesys.load("news2"), [len(own) for own in cells.values()]
    every = batch_of(system, pd.DataFrame(itertools.product(*cells.values()), columns=list(cells)))
    score, risk = (every.values(name).reshape(shape) for name in ("score", "risk"))
    random = np.random.default_rng(0)
    patients = [
        tuple(
            slice(None) if hide else random.integers(n) for hide, n in zip(mask, shape, strict=True)
        )
        for mask in itertools.product([False, True], repeat=len(cells))
        for _ in range(8)
    ]
    table = {
        name: [None if isinstance(p[at], slice) else own[p[at]] for p in patients]
        for at, (name, own) in enumerate(cells.items())
    }
    found = batch_of(system, table).outcomes
    assert found["score"].bounds.T.tolist() == [[score[p].min(), score[p].max()] for p in patients]
    possible = [np.flatnonzero(own).tolist() for own in found["risk"].possible.T]
    assert possible == [np.unique(risk[p]).tolist() for p in patients]


def test_bounds_needs_and_faults_pass_down_a_long_chain():
    links = "".join(f"output y{n + 1} rule always y{n + 1} = y{n} + 1 " for n in range(20))
    system = rulesys.parse(
        f"input x range 0 to 4 input z output y0 rule always y0 = 4 / (4 - x) {links}"
    )
    last = system.evaluate(x="0..2")["y20"]
    assert (last.low, last.high, last.status, last.needs) == (21, 22, "undetermined", ["x"])
    assert [system.evaluate(x=x)["y20"].status for x in (3, 4, 5)] == ["ok", "invalid", "invalid"]


def test_only_the_categories_that_rules_name_are_told_apart():
    names = ", ".join(f"c{n}" for n in range(6000))
    rules = "".join(f"rule if code is c{n} then y = {n} " for n in (7, 3000, 5999))
    found = rulesys.parse(
        f"input code values {names} output y {rules} rule otherwise y = 9"
    ).evaluate({})["y"]
    assert (found.low, found.high) == (7, 5999)


def test_a_box_that_passes_the_hull_only_by_rounding_joins_it_and_is_not_split():
    """Splitting it would use up the boxes that the patient's real doubts need."""
    near = np.nextafter(2.0, 0)
    results = np.array([[0, 3, near, -5, 0], [3, 2, 1.5, -5, 0], [5, 2, 3, -4, 0]]).T.copy()
    hull, made = np.array([[2.0], [-5.0], [0.0]]), np.zeros(1, np.int64)
    parents = prune(results, np.zeros(3, np.int64), hull, made, np.zeros(1, bool))
    assert parents.tolist() == [1, 1] and hull[:, 0].tolist() == [near, -5, 0]


@pytest.mark.parametrize("seed", range(3))
def test_no_row_with_unknowns_depends_on_the_rest_of_its_table(seed):
    """In a long table, other rows' values stand in for the unknowns, to spare the search."""
    random, system = np.random.default_rng(seed), rulesys.load("liver")
    usual = {"alt": 30, "ast": 32, "alp": 95, "bilirubin": 0.9, "albumin": 3.9}
    usual |= {"platelets": 230, "age": 50}
    table = pd.DataFrame({n: m * random.lognormal(0, 0.3, 1500) for n, m in usual.items()})
    table = table.assign(sex="male").mask(random.random((1500, 8)) < 0.3)
    whole = batch_of(system, table).outcomes
    parts = [batch_of(system, table[start : start + 100]).outcomes for start in range(0, 1500, 100)]
    for name, own in whole.items():
        for field in ("value", "status", "bounds", "possible"):
            apart = np.concatenate([getattr(part[name], field) for part in parts], axis=-1)
            np.testing.assert_array_equal(getattr(own, field), apart)
