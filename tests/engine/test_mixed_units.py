"""Arithmetic on two variables whose units differ in size."""

import pandas as pd
import pytest

import rulesys
from rulesys.formats.systems import export_system

INPUTS = """
input creatinine unit "mg/dL", "umol/L" / 88.4   input baseline unit "umol/L"
input scr unit "umol/L", "mg/dL" * 88.4          input bun unit "mg/dL"
input urine unit "mL"                            input intake unit "L"
input albumin unit "mg/L"                        input ucr unit "g/L"
input calcium unit "mg/dL"                       input protein unit "g/dL"
input dose unit "mg"                             input weight unit "kg"
output y method sum
"""
PATIENT = {"creatinine": 2, "baseline": 88.4, "scr": 88.4, "bun": 44.2, "urine": 500, "intake": 2}
PATIENT |= {"albumin": 60, "ucr": 2, "calcium": 8, "protein": 3, "dose": 140, "weight": 70}


def results(rules):
    system = rulesys.parse(INPUTS + rules)
    alone, row = system.evaluate(PATIENT), system.score(pd.DataFrame([PATIENT])).iloc[0]
    assert row["y_status"] == alone["y"].status
    return alone


@pytest.mark.parametrize(
    "rules",
    [
        "rule always y = creatinine - baseline",
        "rule always y = 1 + baseline + abs(creatinine)",
        "rule always y = max(0, creatinine, baseline)",
        "rule always y = intake - urine",
        "rule always y = urine / intake",
        "rule always y = creatinine / baseline",
        "rule always y = creatinine / scr",
        "rule always y = 100 * baseline / creatinine",
        "rule always y = 100 * creatinine / baseline",
        "rule always y = creatinine - 1.5 * baseline",
        "rule if creatinine >= 1.5 * baseline then y = 1",
        "rule if creatinine >= baseline + 0.3 then y = 1",
        "rule if 100 * creatinine / baseline >= 150 then y = 1",
        "rule if 2 * creatinine > 3 * baseline then y = 1",
        'output z unit "mg/day" rule if creatinine / baseline > 2 then y = 1 and z = 5',
        "let old = baseline rule always y = creatinine - old",
        "let worse = creatinine > 2 * baseline rule if worse then y = 1",
        'let r = creatinine / baseline unit "ratio" rule if r >= 1.5 then y = 1',
        "let r = creatinine / baseline term up = rises(1, 3) rule if r is up then y = 1",
    ],
)
def test_arithmetic_that_lacks_the_factor_has_no_value(rules):
    result = results(rules)
    assert (result["y"].value, result["y"].status) == (None, "invalid")
    assert any("declare them in one unit, or write the factor" in note for note in result.notes)
    assert "invalid" in result.explain() and result.explain(full=True)


@pytest.mark.parametrize(
    ("rules", "value"),
    [
        ("rule always y = creatinine - baseline / 88.4", 1),
        ("rule always y = 1000 * intake - urine", 1500),
        ("rule always y = intake - urine * (1 / 1000)", 1.5),
        ("rule always y = 88.4 * creatinine / baseline", 2),
        ("rule always y = (creatinine / baseline) * 88.4", 2),
        ("rule always y = 100 * creatinine / (baseline / 88.4)", 200),
        ("rule always y = urine / intake / 10", 25),
        ("let old = baseline / 88.4 rule always y = creatinine / old", 2),
        (
            "let k = 88.4 rule always y = creatinine / (baseline / k) + creatinine * k - baseline",
            90.4,
        ),
        ("let raw = creatinine / baseline rule always y = raw * 88.4", 2),
        ("let raw = creatinine / baseline rule if raw >= 0.017 then y = 1", 1),
        ("let raw = creatinine / baseline rule always y = by raw (< 0.017: 0, else: 1)", 1),
        ('let raw = urine / intake unit "mL/L" rule always y = raw', 250),
        ("rule if creatinine >= 0.017 * baseline then y = 1", 1),
        ("rule if creatinine > baseline then y = 1", 1),
        ("rule always y = 0.5 * creatinine + 0.25 * baseline", 23.1),
        ("rule always y = albumin / ucr", 30),
        ("rule always y = bun / scr", 0.5),
        ("rule always y = dose / weight", 2),
        ("rule always y = calcium + 0.8 * (4 - protein)", 8.8),
    ],
)
def test_a_written_factor_and_a_published_formula_keep_their_values(rules, value):
    assert results(rules)["y"].value == pytest.approx(value)


def test_a_count_does_not_count_such_a_comparison():
    result = results("rule always y = count(bun > 1, creatinine > 2 * baseline)")
    assert (result["y"].value, result["y"].low, result["y"].high) == (None, 1, 2)
    assert any("write the factor" in note for note in result.notes)


def test_a_rule_that_does_not_need_the_faulty_formula_still_decides():
    system = rulesys.parse(
        INPUTS
        + """output act values refer, wait ordered  rule if bun > 40 then act is refer
        rule if creatinine - baseline > 0.3 then act is refer  rule otherwise act is wait"""
    )
    assert system.evaluate(PATIENT)["act"].value == "refer"
    assert system.evaluate(PATIENT | {"bun": 10})["act"].status == "invalid"


def test_it_is_not_exported_to_a_tool_that_would_work_it_out():
    system = rulesys.parse("""input a unit "mL" range 0 to 900  input b unit "L" range 0 to 9
        output y range 0 to 999  rule always y = a + b""")
    with pytest.raises(rulesys.RulebaseError, match="arithmetic on two units"):
        export_system(system.model, ".fll")
