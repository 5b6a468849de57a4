"""Explanations as a doctor reads them. Each expected number was worked out by hand."""

import json

import pytest

import rulesys

VITALS = """
input rate "Respiratory rate" unit "/min" range 0 to 80
input spo2 "SpO2" unit "%" range 40 to 100
input pulse "Pulse" unit "/min" range 0 to 300
input confusion "New confusion" values yes, no
"""
TABLE = f"""{VITALS}
output score "Warning score" method sum
rule if rate <= 20 then score = 0
rule if rate > 20 and rate <= 24 then score = 2
rule if rate > 24 then score = 3
rule if spo2 > 91 and spo2 <= 93 then score = 2
rule if spo2 <= 91 then score = 3
rule if pulse <= 40 then score = 3
rule if pulse > 90 and pulse <= 110 then score = 1
rule if pulse > 110 then score = 2
rule if confusion is yes then score = 1
"""
BANDS = f"""{VITALS}
let rate_points = by rate (<= 20: 0, <= 24: 2, else: 3)
let oxygen_points = by spo2 (<= 91: 3, <= 93: 2, else: 0)
let breathing = rate_points + oxygen_points
output score "Warning score"
rule always score = breathing + by pulse (<= 40: 3, <= 90: 0, <= 110: 1, else: 2) + count(confusion)
"""
SCORECARD = """
input albumin "Albumin" unit "g/dL" range 1 to 6 term low = falls(2.5, 4)
input age "Age" unit "years" range 0 to 120
input ascites values yes, no
output outcome values die, live method points cutoff die = 0.2
rule always outcome is die with -2 points
rule thin if albumin is low then outcome is die with 1.5 points
rule wet if ascites is yes then outcome is die with 1.2 points
rule young if age < 40 then outcome is live with 0.5 points
"""
TRIAGE = """
input alt "ALT" unit "U/L" range 1 to 20000 term raised = rises(40, 120)
input bilirubin "Bilirubin" unit "mg/dL", "umol/L" / 17.1 range 0 to 90 term high = rises(1, 2)
output action "Next step" values refer "See today", repeat_tests, reassure ordered
rule injury if alt >= 1000 then action is refer because "It may be toxic."
rule jaundice if bilirubin >= 3 then action is refer
rule both if alt is raised and bilirubin is high then action is repeat_tests
rule clear otherwise action is reassure
"""


def told(text, *outputs, **patient):
    return rulesys.parse(text).evaluate(patient).explain(*outputs, width=200)


@pytest.mark.parametrize("rules", [TABLE, BANDS], ids=["table", "bands"])
def test_a_score_reads_like_its_chart_however_it_is_written(rules):
    assert told(rules, rate=26, spo2=93, pulse=115, confusion="yes") == (
        "Warning score 8: respiratory rate 26 (+3), SpO2 93% (+2), pulse 115 (+2), "
        "new confusion (+1)"
    )
    assert told(rules, rate=12, spo2=99, pulse=70, confusion="no") == (
        "Warning score 0: nothing scores"
    )


@pytest.mark.parametrize("rules", [TABLE, BANDS], ids=["table", "bands"])
def test_an_unknown_adds_the_range_of_its_bands(rules):
    assert told(rules, rate=26, spo2=99, confusion="no") == (
        "Warning score 3 to 6 (undetermined: needs pulse): respiratory rate 26 (+3), "
        "pulse unknown (0 to +3)"
    )
    assert "pulse >100 (+1 to +2)" in told(rules, rate=26, spo2=99, confusion="no", pulse=">100")


def test_named_conditions_and_cases_are_opened():
    rules = """
    input age "Age" input sex values male, female input hb "Haemoglobin"
    let frail "Frail" = age >= 80 or hb < 8
    output score
    rule always score = by frail (yes: 2, no: 0)
      + by sex (male: by hb (< 13: 1, else: 0), female: by hb (< 12: 1, else: 0))
    output plan values admit, home
    rule if frail and score >= 3 then plan is admit  rule otherwise plan is home
    """
    assert told(rules, "plan", age=84, sex="male", hb=12.5) == (
        "Plan: admit, because frail (age 84 is at least 80) and score 3 is at least 3\n"
        "Score 3: frail (age 84) (+2), haemoglobin 12.5 (+1)"
    )
    assert "sex unknown (0 to +1)" in told(rules, "score", age=84, hb=12.5)


def test_a_part_is_named_by_the_band_that_scored_and_not_by_the_case_around_it():
    rules = """input sex values male, female  input hb "Haemoglobin"  input age
    let for_men = by hb (< 10: 6, < 13: 1, else: 0)  let for_women = by hb (< 10: 6, else: 0)
    let blood = by sex (male: for_men, female: for_women)
    output score  rule always score = blood + count(age > 60)"""
    assert told(rules, sex="male", hb=12, age=50) == "Score 1: haemoglobin 12 (+1)"


def test_the_highest_of_several_bands_is_told_by_the_one_that_gives_it():
    rules = f"""{BANDS} output alarm values yes, no
    rule if max(oxygen_points, rate_points) >= 3 then alarm is yes  rule otherwise alarm is no"""
    assert told(rules, "alarm", rate=26, spo2=99) == (
        "Alarm: yes, because respiratory rate 26 gives 3, which is at least 3"
    )


def test_a_formula_is_written_with_its_labels_and_then_its_numbers():
    rules = """input age "Age" input ast "AST" input platelets "Platelets" output index
    rule always index = age * ast / platelets"""
    assert told(rules, age=50, ast=40, platelets=200) == (
        "Index 10: age × AST / platelets = 50 × 40 / 200"
    )


def test_a_step_of_a_ladder_gives_both_of_its_edges():
    rules = """input gfr output stage values one, two, three ordered
    rule if gfr >= 90 then stage is one  rule if gfr >= 60 then stage is two
    rule if gfr >= 30 then stage is three"""
    assert told(rules, gfr=40) == "Stage: three, because gfr 40 is at least 30 and is below 60"


def test_points_add_up_to_a_total_then_a_risk_then_the_cutoff():
    # -2 + 1.2 + 1.5 × (4 - 3.5) / 1.5 - 0.5 = -0.8, and 1 / (1 + e^0.8) = 0.310.
    assert told(SCORECARD, albumin=3.5, ascites="yes", age=30) == (
        "Outcome: die (31%, cutoff 20%)\n"
        "      -2  baseline\n"
        "    +1.2  ascites\n"
        "    +0.5  albumin 3.5 is low to degree 0.33: 0.33 × 1.5\n"
        "    -0.5  age 30\n"
        "  = -0.8  points for die\n"
        "  as log-odds, that is a risk of 31%\n"
        "  die at 31% reaches the cutoff of 20%"
    )


def test_an_undetermined_patient_gets_ranges_and_no_midpoint():
    result = rulesys.parse(SCORECARD).evaluate(ascites="no", age=50)
    text = result.explain(width=200)
    assert text.startswith("Outcome: undetermined: die 12% to 38%, cutoff 20%; needs albumin\n")
    assert "0 to +1.5  albumin unknown" in text and "= -2 to -0.5  points for die" in text
    thin = result.explanation()["outcome"]["rules"][1]
    assert (thin["firing"], thin["strength"], thin["adds"]) == ([0, 1], None, {})


def test_close_is_judged_against_the_cutoff():
    # The totals -1.5 and 0.1 give risks of 18% and 52%.
    assert "live (die 18%, cutoff 20%; close to the cutoff)" in told(
        SCORECARD, albumin=3.5, ascites="no", age=50
    )
    assert "die (52%, cutoff 20%)\n" in told(SCORECARD, albumin=3.1, ascites="yes", age=50)


def test_a_number_is_never_rounded_across_the_limit_that_it_is_compared_with():
    assert "bilirubin 2.99996 mg/dL is below 3" in told(TRIAGE, alt=20, bilirubin=2.99996)
    # -2 + 0.61 = -1.39 is a risk of 19.94%.
    assert "die at 19.9% is below the cutoff of 20%" in told(
        SCORECARD, albumin=3.39, ascites="no", age=50
    )


def test_thirds_are_rounded_so_that_they_add_up():
    rules = "input x term t = rises(0, 3) output y method sum" + " rule if x is t then y = 1" * 3
    summary = rulesys.parse(rules).evaluate(x=1).explanation()["y"]["summary"]
    (section,) = json.loads(json.dumps(summary))["sections"]
    assert [part["effect"] for part in section["parts"]] == ["+0.334", "+0.333", "+0.333"]
    assert (summary["headline"], section["total"]) == ("Y 1", "1")


def test_a_sugeno_rule_shows_its_formulas_value():
    rules = """input x term high = rises(0, 4) term low = falls(0, 4) output dose unit "mg"
    rule if x is high then dose = 10 * x + 2  rule if x is low then dose = 0"""
    assert told(rules, x=3) == (
        "Dose 24 mg\n"
        "    +24  x 3 is high to degree 0.75: 75% of 32, which is 10 × x 3 + 2\n"
        "      0  x 3 is low to degree 0.25: 25% of 0\n"
        "  =  24  total"
    )


def test_a_class_leads_with_what_decided_it():
    assert told(TRIAGE, alt=1500) == (
        "Next step: See today, because ALT 1500 U/L is at least 1000\n  It may be toxic."
    )
    assert told(TRIAGE, bilirubin=5) == (
        "Next step: See today, because bilirubin 5 mg/dL is at least 3"
    )


@pytest.mark.parametrize(
    ("operator", "said"), [("min", "(the lowest is 0.75)"), ("product", "(their product is 0.6)")]
)
def test_the_operator_is_named_only_where_it_matters(operator, said):
    rules = f'rulebase "T" using and = {operator}' + TRIAGE
    assert said in told(rules, alt=100, bilirubin=1.8)
    one_graded = told(rules, alt=100, bilirubin=2.5)
    assert "ALT 100 U/L is raised to degree 0.75 and bilirubin 2.5 mg/dL is high\n" in one_graded


def test_why_not_gives_the_nearest_miss_first():
    system = rulesys.parse(TRIAGE)
    near_jaundice = system.evaluate(alt=20, bilirubin=2.8).why_not("refer").split("\n")
    assert near_jaundice[1] == "  rule jaundice does not fire: bilirubin 2.8 mg/dL is below 3"
    near_injury = system.evaluate(alt=950, bilirubin=0.5).why_not("See today").split("\n")
    assert near_injury[1] == "  rule injury does not fire: ALT 950 U/L is below 1000"
    assert "nearest to See today: ALT 950 U/L is below 1000" in told(TRIAGE, alt=950, bilirubin=0.5)


def test_an_open_class_names_the_classes_that_are_left():
    assert told(TRIAGE, alt=20).startswith(
        "Next step: undetermined: See today or reassure; needs bilirubin\n"
        "  See today: bilirubin (unknown) may be at least 3\n"
    )


def test_small_votes_that_come_only_from_hesitation_share_a_line():
    rules = """input x term high = rises(0, 4) term low = falls(0, 2) against rises(0, 10)
    output ill values no, yes method vote
    rule if x is high then ill is yes with (0.8, 0.2) and ill is no with (0.2, 0.8)
    rule if x is low then ill is yes with (0.2, 0.8) and ill is no with (0.8, 0.2)
    rule if x is low then ill is yes with (0.6, 0.4) and ill is no with (0.4, 0.6)"""
    # At 9 the strengths are 1, 0.05 and 0.05; at 5 they are 1, 0.25 and 0.25.
    assert told(rules, x=9).splitlines()[1:] == [
        "    73%  x 9 is high: 90.9% of the votes, at 80%",
        "     3%  2 other rules",
        "  = 76%  risk of yes",
    ]
    assert told(rules, x=5).count("16.7% of the votes") == 2


def test_votes_add_up_to_the_risk():
    rules = """input x term high = rises(0, 4) output ill values no, yes method vote
    rule if x is high then ill is yes with (0.8, 0.2) and ill is no with (0.2, 0.8)
    rule if x is not high then ill is yes with (0.2, 0.8) and ill is no with (0.8, 0.2)"""
    assert told(rules, x=3) == (
        "Ill: yes (65%)\n"
        "    60%  x 3 is high to degree 0.75: 75% of the votes, at 80%\n"
        "     5%  x 3 is not high to degree 0.25: 25% of the votes, at 20%\n"
        "  = 65%  risk of yes"
    )


@pytest.mark.parametrize(
    ("method", "said"),
    [
        ("centroid", "75%  x 3 is high to degree 0.75: gives large"),
        ("mean_of_maxima", "\n  x 3 is high to degree 0.75 (gives large)\n"),
    ],
)
def test_rules_share_an_area_only_where_the_area_counts(method, said):
    rules = f"""input x term high = rises(0, 4)  output y range 0 to 10 method {method}
    term small = trapezoid(0, 0, 2, 2)  term large = trapezoid(8, 8, 10, 10)
    rule if x is high then y is large  rule if x is not high then y is small"""
    assert said in told(rules, x=3)


def test_each_of_several_classes_has_its_own_total():
    # e² : e : 1 is 67% : 24% : 9%.
    rules = """input x output y values a, b, c method points
    rule always y is a with 1 points  rule if x > 1 then y is b with 2 points"""
    assert told(rules, x=2) == (
        "Y: b (67%)\n"
        "  points for b 2: x 2\n"
        "  points for a 1: baseline\n"
        "  as log-odds, these points, with 0 for c, give b 67%, a 24%, c 9%"
    )


def test_a_total_outside_its_range_is_not_given_as_an_answer():
    rules = "input x output y range 0 to 5 method sum rule if x > 0 then y = 4 rule always y = 3"
    assert told(rules, x=1).startswith("Y: invalid\n  baseline: +3\n  x 1: +4\nnote:")


def test_lets_that_each_name_the_last_twice_are_explained_briefly():
    doubling = " ".join(f"let c{n + 1} = c{n} and c{n}" for n in range(60))
    rules = f"input x let c0 = x > 1 {doubling} output y values a, b rule if c60 then y is a"
    assert len(told(rules, x=2)) < 200


def test_an_internal_output_is_told_after_the_result_that_it_decided():
    rules = """input x output unused internal output hidden internal output y values a, b
    rule always unused = 1  rule always hidden = 2 * x
    rule if hidden > 5 then y is a  rule otherwise y is b"""
    assert told(rules, x=3) == "Y: a, because hidden 6 is above 5\nHidden 6: 2 × x 3"


def test_a_long_sum_keeps_its_total_when_the_small_parts_are_merged():
    rules = "input x output y method sum " + " ".join(
        f"rule if x > 0 then y = {points}" for points in range(1, 101)
    )
    text = " ".join(told(rules, x=1).split())
    assert text.startswith("Y 5050: x 1 (+100)") and text.endswith("80 other rules (+3240)")
