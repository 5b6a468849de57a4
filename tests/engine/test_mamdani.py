from random import Random

import numpy as np
import pandas as pd
import pytest
import skfuzzy
from skfuzzy import control

import rulesys
from tests.support.random_rulebases import random_patient, random_rulebase
from tests.support.reference import Reference, Unsettled

TWO_TERMS = """
input a range 0 to 1 term on = rises(0, 1)
input b range 0 to 1 term on = rises(0, 1)
output y range 0 to 100 method {} term low = {} term high = {}
rule if a is on then y is low
rule if b is on then y is high
"""


def value(method, low, high, a, b):
    return rulesys.parse(TWO_TERMS.format(method, low, high)).evaluate(a=a, b=b)["y"].value


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        # Cut at 0.5 and 0.8, the triangles have areas 7.5 and 9.6.
        ("centroid", (7.5 * 10 + 9.6 * 90) / 17.1),
        ("bisector", 80 + (20 * 1.05) ** 0.5),
        ("smallest_of_maxima", 88),
        ("mean_of_maxima", 90),
        ("largest_of_maxima", 92),
    ],
)
def test_straight_sides_are_exact(method, expected):
    found = value(method, "triangle(0, 10, 20)", "triangle(80, 90, 100)", 0.5, 0.8)
    assert found == pytest.approx(expected, abs=1e-9)


def test_a_narrow_term_is_not_lost():
    for shape in ("triangle(50.2, 50.3, 50.4)", "gaussian(50.3, 0.001)"):
        assert value("centroid", shape, "rises(60, 70)", 0.3, 0) == pytest.approx(50.3, abs=1e-9)


def test_equal_halves_balance_in_the_middle():
    for method in ("bisector", "mean_of_maxima"):
        assert value(method, "triangle(0, 10, 20)", "triangle(60, 70, 80)", 1, 1) == pytest.approx(
            40
        )


@pytest.mark.parametrize(
    ("low", "a", "b", "expected"),
    [
        ("triangle(0, 10, 40)", 0.5, 0.5, 15),  # a plateau from 5 to 25, before another
        ("triangle(0, 10, 40)", 0.4, 0.5, 70),
        ("triangle(0, 10, 40)", 1, 1, 10),
        ("trapezoid(0, 10, 70, 72)", 0.5, 0.5, 40),  # the plateaus join, from 5 to 75
        ("gaussian(20, 3)", 0.5, 0.5, 20),
        ("triangle(0, 10, 40)", 0, 0, None),
    ],
)
def test_the_mean_of_the_first_maxima(low, a, b, expected):
    found = value("mean_of_first_maxima", low, "triangle(60, 70, 80)", a, b)
    assert found == pytest.approx(expected, abs=1e-4)


def test_singletons_are_masses():
    assert value("centroid", "singleton(10)", "singleton(40)", 0.5, 1) == pytest.approx(30)
    assert value("mean_of_maxima", "singleton(10)", "singleton(40)", 0.5, 1) == 40


def test_a_faint_firing_still_has_the_right_centre():
    # Cut at 1e-40, the Gaussian is a plateau from 0 out to 13.57 sigmas, with a short tail.
    y = np.linspace(0, 100, 1_000_001)
    height = np.minimum(1e-40, np.exp(-0.5 * ((y - 5) / 2) ** 2))
    expected = np.trapezoid(height * y, y) / np.trapezoid(height, y)
    rules = TWO_TERMS.format("centroid using and = product", "gaussian(5, 2)", "rises(60, 70)")
    system = rulesys.parse(rules.replace("a is on", " and ".join(["a is on"] * 5)))
    assert system.evaluate(a=1e-8, b=0)["y"].value == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("terms", "least", "greatest"),
    [
        # Cut at a half, each triangle is a plateau over the middle of its base.
        (("triangle(-11, -5, 1)", "triangle(2, 4, 6)"), -2, -8),
        (("triangle(-6, -4, -2)", "triangle(2, 4, 6)"), -3, -5),
        (("triangle(-3, -1, 1)", "triangle(-2, 4, 10)"), 0, 7),
        (("triangle(-5, 1, 3)", "singleton(9)"), 0, 9),
    ],
)
def test_maxima_can_be_chosen_by_their_distance_from_zero(terms, least, greatest):
    for method, expected in (("least", least), ("greatest", greatest)):
        rules = TWO_TERMS.format(f"{method}_magnitude_of_maxima", *terms)
        found = rulesys.parse(rules.replace("0 to 100", "-12 to 12")).evaluate(a=0.5, b=0.5)["y"]
        assert found.value == pytest.approx(expected)


def test_a_mean_of_maxima_between_two_peaks_is_noted():
    peaks = ("mean_of_maxima", "triangle(0, 10, 20)", "triangle(60, 70, 80)")
    system = rulesys.parse(TWO_TERMS.format(*peaks))
    assert system.evaluate(a=0.3, b=0.3).notes == [
        "y = 40 lies between separate peaks, where no concluded term holds"
    ]
    assert system.evaluate(a=0.4, b=0.3).notes == []


def test_one_symmetric_term_settles_the_value_whatever_its_height():
    assert value("centroid", "triangle(0, 10, 20)", "rises(60, 70)", "0.2..0.9", 0) == 10


@pytest.mark.parametrize(
    "method", ["centroid", "bisector", "smallest_of_maxima", "largest_of_maxima"]
)
def test_any_shapes_and_operators_are_within_1e_5_of_the_range(method):
    compared = 0
    for seed in range(40):
        system = rulesys.parse(random_rulebase(seed, methods=(method,), outputs=1))
        patient = random_patient(system.model, Random(seed))
        output = system.model.outputs[0]
        # Where a curve or a sum is nearly level, a grid cannot tell where its top begins.
        if method.endswith("maxima") and (
            output.using.aggregation or not all(t.shape.outline for t in output.terms)
        ):
            continue
        try:
            wanted = Reference(system.model, patient).answer("out0")
        except Unsettled:
            continue
        if wanted.status == "ok":
            compared += 1
            assert system.evaluate(patient)["out0"].value == pytest.approx(
                wanted.value, abs=1e-4
            ), seed
    assert compared >= 4


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(("ours", "theirs"), [("centroid", "centroid"), ("bisector", "bisector")])
def test_scikit_fuzzy_agrees_within_its_grid_error(ours, theirs):
    service, food = (
        control.Antecedent(np.linspace(0, 10, 1001), name) for name in ("service", "food")
    )
    tip = control.Consequent(np.linspace(0, 30, 601), "tip", defuzzify_method=theirs)
    for name, centre in (("poor", 0), ("good", 5), ("excellent", 10)):
        service[name] = skfuzzy.gaussmf(service.universe, centre, 1.5)
    food["rancid"] = skfuzzy.trapmf(food.universe, [0, 0, 1, 3])
    food["delicious"] = skfuzzy.trapmf(food.universe, [7, 9, 10, 10])
    for name, start in (("cheap", 0), ("average", 10), ("generous", 20)):
        tip[name] = skfuzzy.trimf(tip.universe, [start, start + 5, start + 10])
    rules = [
        control.Rule(service["poor"] | food["rancid"], tip["cheap"]),
        control.Rule(service["good"], tip["average"]),
        control.Rule(service["excellent"] | food["delicious"], tip["generous"]),
    ]
    meals = pd.DataFrame(
        np.random.default_rng(0).uniform(0, 10, (40, 2)).round(2), columns=["service", "food"]
    )
    peer = control.ControlSystemSimulation(control.ControlSystem(rules))
    peer.inputs({name: meals[name].to_numpy(copy=True) for name in meals})
    peer.compute()
    system = rulesys.parse(rulesys.load("tipper").text.replace('unit "%"', f"method {ours}"))
    assert system.score(meals)["tip"].to_numpy() == pytest.approx(peer.output["tip"], abs=1e-3)


def test_a_trace_reads_a_chain_of_integrated_outputs():
    """One symmetric term that fires alone has its bisector at its centre."""
    terms = "range 0 to 10 method bisector term mid = gaussian(5, 2)"
    result = rulesys.parse(f"""
        input x
        output a {terms} rule if x > 1 then a is mid
        output b {terms} rule if a > 4 then b is mid
        output c rule if b > 4 then c = a + b
    """).evaluate(x=3)
    (rule,) = result.trace("c").rules
    assert rule.firing == (1, 1)
    assert rule.conclusions[0][1] == pytest.approx((10, 10), abs=1e-3)
