"""The meaning of outputs and statuses, on cases worked by hand."""

import math
import pickle
from dataclasses import replace

import pandas as pd
import pytest

import rulesys
from rulesys.model import Header, Provenance

RAMPS = "".join(f"input {name} range 0 to 1 term on = rises(0, 1)\n" for name in "abc")


def outcome(rules, **patient):
    return rulesys.parse(RAMPS + rules).evaluate(patient)["y"]


@pytest.mark.parametrize(
    ("using", "condition", "degree"),
    [
        ("and = min", "not a is on and b is on", 0.4),
        ("and = min", "a is on and b is on or c is on", 0.6),
        ("and = product", "a is on and b is on", 0.48),
        ("and = lukasiewicz", "a is on and b is on", 0.4),
        ("and = einstein", "a is on and b is on", 0.48 / 1.08),
        ("and = hamacher", "a is on and b is on", 0.48 / 0.92),
        ("and = drastic", "a is on and b is on", 0),
        ("or = probabilistic", "a is on or b is on", 0.92),
        ("or = lukasiewicz", "a is on or c is on", 0.7),
        ("or = einstein", "a is on or b is on", 1.4 / 1.48),
        ("or = hamacher", "a is on or b is on", 0.44 / 0.52),
        ("or = drastic", "a is on or c is on", 1),
        ("and = min", "a is not very on", 0.64),
        ("and = min", "a is very not on", 0.16),
        ("and = min", "at least 2 of (c is on, b is on, a is on)", 0.6),
        ("and = min", "c + 0.2 <= 0.3 and c * 3 = 0.3", 1),
    ],
)
def test_connectives(using, condition, degree):
    rules = f"output y method sum using {using} rule if {condition} then y = 1"
    assert outcome(rules, a=0.6, b=0.8, c=0.1).value == pytest.approx(degree)


def test_ordered_rules_share_what_earlier_ones_leave():
    rules = """output y ordered
        rule if a is on then y = 90 rule if b is on then y = 10 rule otherwise y = 50"""
    assert outcome(rules, a=0.3, b=0.5).value == pytest.approx(0.3 * 90 + 0.5 * 10 + 0.2 * 50)
    assert outcome(rules, a=0.7, b=0.5).value == pytest.approx(0.7 * 90 + 0.3 * 10)
    assert outcome(rules, a=1).status == "ok"
    unknown = outcome(rules, b=1)
    assert (unknown.value, unknown.low, unknown.high, unknown.needs) == (None, 10, 90, ["a"])


def test_a_weight_scales_a_rule_but_does_not_wake_otherwise():
    assert outcome("output y rule always y = 10 rule always y = 40 weight 0.5").value == 20
    rules = (
        "output y values go, stay rule if a is on then y is go weight 0.4 rule otherwise y is stay"
    )
    assert outcome(rules, a=1).value == "go"


def test_hesitation_gives_bounds_around_an_ok_value():
    # At x = 1 the first rule fires [0.5, 0.75] against the second's 1.
    rules = """input x term high = rises(0, 2) against points((0, 0.5), (2, 0))
        output y rule if x is high then y = 1 rule always y = 0"""
    found = outcome(rules, x=1)
    assert found.status == "ok"
    assert (found.value, found.low, found.high) == pytest.approx((5 / 13, 1 / 3, 3 / 7))


@pytest.mark.parametrize("conjunction", ["product", "einstein", "hamacher"])
def test_an_average_survives_the_underflow_of_many_moderate_clauses(conjunction):
    """At x = 6 each clause is near 1.5e-8. Fifty of them multiply to less than any float."""
    left, right = (" and ".join([f"x is {term}"] * 50) for term in ("left", "right"))
    system = rulesys.parse(f"""input x term left = gaussian(0, 1) term right = gaussian(0.01, 1)
        output y using and = {conjunction}
        output side values l, r method vote using and = {conjunction}
        rule if {left} and x > 0 then y = 0 and side is l
        rule if {right} and x > 0 then y = 1 and side is r""")
    # Hamacher's `and` of n small equal degrees is 1/n of each, so their ratio is not raised.
    log_ratio = (6 * 0.01 - 0.01**2 / 2) * (1 if conjunction == "hamacher" else 50)
    result, share = system.evaluate(x=6), 1 / (1 + math.exp(-log_ratio))
    assert result["y"].value == pytest.approx(share)
    assert result["side"].classes["r"].degree == pytest.approx(share)
    assert system.evaluate(x="1..6")["y"].status == "undetermined"


@pytest.mark.parametrize("conjunction", ["min", "product"])
@pytest.mark.parametrize(
    ("output", "conclusion"),
    [
        ("", "= 3"),
        ("range 0 to 9 term t = triangle(1, 3, 5)", "is t"),
        ("values p, q method vote", "is p"),
        ("values p, q minimum 0", "is p"),
        ("values p, q method points", "is p with 1e12 points"),
    ],
)
def test_the_far_tail_of_a_term_fires_no_rule(conjunction, output, conclusion):
    """A Gaussian falls to 1e-9 at 6.44 sigmas."""
    rules = f"""input x term near = gaussian(0, 1) output y {output} using and = {conjunction}
        rule if x is near and a is on then y {conclusion}"""
    statuses = [outcome(rules, a=1, x=x).status for x in (6.4, 6.5, "7..50", "6..7")]
    assert statuses == ["ok", "no_rule", "no_rule", "undetermined"]


def test_weak_or_contrary_evidence_chooses_no_class():
    rules = (
        "output y values p, q rule if a is on then y is p with (0, 0.2) rule if b is on then y is q"
    )
    assert outcome(rules, a=1, b=0.05).status == "no_rule"
    assert outcome(rules, a=1, b=0.1).value == "q"


def test_a_tie_is_undetermined_and_a_cutoff_breaks_it():
    rules = "rule if a is on then y is p rule if b is on then y is q"
    result = rulesys.parse(f"{RAMPS} output y values p, q {rules}").evaluate(a=0.5, b=0.5)
    assert (result["y"].status, result["y"].needs) == ("undetermined", [])
    assert result.notes == ["y is undetermined: its classes tie"]
    assert outcome(f"output y values p, q cutoff q = 0.2 {rules}", a=0.9, b=0.2).value == "q"


def test_points_are_log_odds_and_votes_are_shares():
    rules = "output y values p, q method points rule if a is on then y is p with 2 points"
    assert outcome(rules, a=0.5).classes["p"].degree == pytest.approx(1 / (1 + math.exp(-1)))
    rules = """output y values p, q method vote rule if a is on then y is p with (0.6, 0.2)
        rule always y is q with (0.2, 0.5)"""
    # The votes are 0.7 and 0.35. The first may be as low as its belief, 0.6, but not above itself.
    assert outcome(rules, a=1).classes["p"] == pytest.approx((2 / 3, 4 / 7, 1 / 3, 2 / 21))


def test_no_firing_is_never_a_number():
    assert outcome("output y rule if a is on then y = 5", a=0).status == "no_rule"
    assert outcome("output y rule if a is on then y = 5").status == "undetermined"
    assert outcome("output y method sum rule if a is on then y = 5", a=0).value == 0
    fallback = outcome("output y default 2 rule if a is on then y = 5", a=0)
    assert (fallback.value, fallback.status) == (2, "default")
    assert outcome("output y default 5 rule if a is on then y = 5").status == "undetermined"


def test_an_output_with_no_value_is_unknown_to_its_readers():
    first = "output first range 0 to 9 rule if a is on then first = 5 output y "
    assert outcome(first + "rule always y = first", a=0).status == "undetermined"
    assert outcome(first + "rule if first < 10 then y = 1", a=0).value == 1
    tested = first + "rule if first is unknown then y = 1 rule otherwise y = 2"
    assert [outcome(tested, a=a).value for a in (0, 1, None)] == [1, 2, 1]


@pytest.mark.parametrize("sum_", ["1 / a", "sqrt(a - 1)", "log(a)", "0 * (1 / a)", "(a - 1) ^ 0.5"])
def test_an_arithmetic_fault_is_invalid(sum_):
    assert outcome(f"output y rule always y = {sum_}", a=0).status == "invalid"
    assert outcome(f"output y rule always y = {sum_}").status == "undetermined"
    through = f"let d = {sum_} output y rule if d > 1 then y = 1 rule otherwise y = 2"
    assert outcome(through, a=0).status == "invalid"
    guarded = f"output y rule if a > 0 then y = {sum_} rule otherwise y = 7"
    assert outcome(guarded, a=0).value == 7


def test_a_computed_value_outside_its_range_is_invalid_not_clipped():
    assert outcome("output y range 0 to 5 rule always y = 10 * a", a=0.6).status == "invalid"
    assert outcome("output y rule always y = exp(1000 * a)", a=1).status == "invalid"


def test_a_long_points_table_has_exact_bounds_with_nothing_known():
    inputs = "".join(f"input v{n} range 0 to 9 " for n in range(30))
    bands = """rule if {0} < 3 then y = 1 rule if {0} >= 3 and {0} < 6 then y = 2
        rule if {0} >= 6 then y = 4 """
    found = outcome(
        f"{inputs} output y method sum " + "".join(bands.format(f"v{n}") for n in range(30))
    )
    assert (found.low, found.high) == (30, 120)


def test_overlapping_terms_that_agree_are_proved_to():
    rules = "output y rule if a is on then y = 3 rule if a is not on then y = 3"
    assert outcome(rules).value == 3


def test_needs_leave_out_what_cannot_matter_and_put_the_decisive_first():
    rules = """output y values p, q ordered rule if b > 0.5 and c > 0.5 then y is p
        rule if a > 0.1 then y is p rule otherwise y is q"""
    assert outcome(rules).needs[0] == "a"
    assert outcome(rules, b=0).needs == ["a"]


TYPICAL = rulesys.parse("""
input x range 0 to 10 typical 4 seen 1 to 8
input z range 0 to 10
output y method sum
rule always y = x + z
rule if x is unknown then y = 100
rule always y = 1000 rejected by "A" on 2027-01-02
""")


def test_a_typical_value_is_used_and_owned_up_to():
    result = TYPICAL.evaluate(z=1)
    assert result["y"].to_dict() == {
        "value": 105,
        "low": 101,
        "high": 111,
        "status": "assumed",
        "needs": ["x"],
    }
    assert result.notes == ["y assumes the typical x = 4"]


@pytest.mark.parametrize(
    ("patient", "status"),
    [
        ({"x": 2}, "undetermined"),
        ({"x": ">2", "z": 1}, "undetermined"),
        ({"x": 11, "z": 1}, "invalid"),
    ],
)
def test_a_typical_value_stands_in_for_nothing_else(patient, status):
    assert TYPICAL.evaluate(patient)["y"].status == status


def test_nothing_is_assumed_when_nothing_is_known():
    assert outcome("input x typical 4 output y rule always y = x").status == "undetermined"


def test_a_value_beyond_what_was_seen_is_used_with_a_note():
    result = TYPICAL.evaluate(x=9, z=0)
    assert result["y"].value == 9
    assert result.notes == ["x = 9 is outside the 1 to 8 that the rules were made for"]


def test_a_table_names_what_each_row_needs():
    scores = TYPICAL.score(pd.DataFrame({"x": [2, 2, 11], "z": [1, None, 1]}, index=[7, 7, 3]))
    assert list(scores) == ["y", "y_low", "y_high", "y_status", "notes"]
    assert list(scores.index) == [7, 7, 3]
    assert list(scores["notes"]) == ["", "y needs z", "x is outside 0 to 10; y needs x"]
    assert TYPICAL.score(pd.DataFrame({"x": [], "z": []})).shape == (0, 5)


def test_a_system_and_an_outcome_can_be_pickled():
    copy = pickle.loads(pickle.dumps(TYPICAL))
    assert pickle.loads(pickle.dumps(copy.evaluate(x=1)["y"])).needs == ["z"]


def test_a_sum_with_a_default_is_never_bounded_by_the_empty_sum():
    rules = "rule if x >= 9 then y = 1.5 rule if x >= 9 then y = 0.5"
    y = rulesys.parse(f"input x output y method sum default 5 {rules}").evaluate({})["y"]
    assert (y.low, y.high) == (2, 5)


@pytest.mark.parametrize(
    "test",
    [
        "now / base >= 3 and now / base <= 3",
        "now - base - base * 2 >= 0 and now - 3 * base <= 0",
        "(now - base) / base = 2",
        "rise - 2 * base = 0",
    ],
)
def test_an_exact_tripling_is_found_whatever_the_unit(test):
    system = rulesys.parse(f"""input now unit "mg/dL", "umol/L" / 88.4
        input base unit "mg/dL", "umol/L" / 88.4 let rise = now - base
        output y method sum rule if {test} then y = 1""")
    base = pd.Series(range(30, 400))
    for unit, values in (("umol/L", base), ("mg/dL", base / 100)):
        table = pd.DataFrame({f"now ({unit})": (3 * values).round(2), f"base ({unit})": values})
        assert (system.score(table)["y"] == 1).all()


def test_sums_of_decimals_cancel_exactly():
    rules = "input x input z let rise = x - z output y range 0 to 1 rule always y = rise - 0.3"
    assert [outcome(rules, x=x, z=z).value for x, z in ((1.2, 0.9), (1000.3, 1000))] == [0, 0]
    assert outcome(rules, x=1.2, z=0.9000000001).status == "invalid"
    parts = "".join(f"rule always y = {number} " for number in (0.3, -0.1, -0.2))
    assert outcome(f"output y method sum {parts}").value == 0


@pytest.mark.parametrize("method", ["strongest", "vote"])
def test_under_ordered_shares_add_up_and_otherwise_needs_more_than_half(method):
    opening = f"output y values p, q, rest ordered method {method} rule otherwise y is rest "
    apart = opening + "rule if a is on then y is p rule if b is on then y is q "
    together = outcome(apart + "rule if c is on then y is p", a=0.2, b=0.3, c=0.2)
    assert (together.value, together.classes["p"].degree) == ("p", pytest.approx(0.4))
    assert outcome(apart, a=0.25, b=0.3).value == "q"
    assert outcome(apart, a=0.2, b=0.3).value == "q"
    assert outcome(apart, a=0.2, b=0.29).value == "rest"
    helped = apart + "rule if c is on then y is rest"
    assert outcome(helped, a=0.45, b=0, c=0.3).value == "rest"


def test_neighbouring_rules_of_one_class_prove_it_whatever_their_split():
    rules = """output y values p, q ordered
        rule if a is on then y is p rule if b is on then y is p rule otherwise y is q"""
    assert outcome(rules, b=1).classes["p"] == (1, 1, 0, 0)


def test_two_crisp_rules_that_hold_need_a_stated_method():
    rules = "rule if a > 0.5 then y = 2 rule if b > 0.5 then y = 4"
    result = rulesys.parse(f"{RAMPS} output y default 0 {rules}").evaluate(a=1, b=1)
    assert (result["y"].value, result["y"].status) == (None, "undetermined")
    assert result.notes == [
        "y has no value: several of its rules hold; write `method sum` or `method average`"
    ]
    assert outcome(f"output y {rules}", a=1, b=0).value == 2
    assert outcome(f"output y {rules.replace('4', '2')}", a=1).status == "undetermined"
    assert outcome(f"output y method average {rules}", a=1, b=1).value == 3
    assert outcome(f"output y ordered {rules}", a=1, b=1).value == 2
    assert outcome(f"output y {rules} weight 0.25", a=1, b=1).value == pytest.approx(2.4)
    assert outcome(f"output y {rules.replace('> 0.5', 'is on')}", a=1, b=1).value == 3


def test_a_starting_value_and_a_crisp_rule_are_not_averaged_unasked():
    rules = "rule always y = 2 rule if a > 0.5 then y = 5"
    assert outcome(f"output y {rules}", a=1).status == "undetermined"
    assert outcome(f"output y {rules}", a=0).value == 2
    assert outcome("output y rule always y = a rule always y = b", a=1, b=0).value is None
    assert outcome(f"output y method sum {rules}", a=1).value == 7
    assert outcome(f"output y method average {rules}", a=1).value == 3.5
    assert outcome(f"output y {rules.replace('> 0.5', 'is on')}", a=1).value == 3.5
    assert outcome(f"output y {rules.replace('2', '2 weight 0.5')}", a=1).value == 4


@pytest.mark.parametrize(
    "reader",
    [
        "values p, q ordered rule if score >= 1 then y is p rule otherwise y is q",
        "values p, q ordered rule if doubled >= 2 then y is p rule otherwise y is q",
        "values p, q rule if score is high then y is p rule if score is not high then y is q",
        "values p, q method points rule always y is p with score - 1 points",
        "method sum rule if score >= 1 then y = 5",
        "rule always y = by score (< 1: 0, else: 5)",
    ],
)
def test_what_reads_a_hesitant_number_must_hold_across_its_bounds(reader):
    system = rulesys.parse(f"""input sign values yes, no
        output score method sum term high = rises(0, 2) rule if sign is yes then score = 2
        let doubled = 2 * score output y {reader}""")
    # The score runs from 2 × belief to 2 × (1 − doubt).
    unsure, sure = (system.evaluate(sign=f"yes ({belief}, 0.1)") for belief in (0.4, 0.6))
    assert (unsure["score"].value, unsure["score"].status) == (pytest.approx(1.3), "ok")
    assert (unsure["y"].status, sure["y"].status) == ("undetermined", "ok")
    assert unsure.notes == [
        "y is undetermined: it differs within the hesitation of a number that it reads"
    ]
    doubled = unsure["doubled"]
    assert (doubled.value, doubled.low, doubled.high) == pytest.approx((2.6, 1.6, 3.6))


def test_a_result_out_of_range_is_given_in_the_note():
    system = rulesys.parse(
        "input x let d = x - 1 range 0 to 9 output y range 0 to 5 rule always y = d"
    )
    assert system.evaluate(x=7.5).notes == ["y comes to 6.5, which is outside its range of 0 to 5"]
    notes = system.score(pd.DataFrame({"x": [0, 2, 8]}))["notes"]
    assert [note.partition(",")[0] for note in notes] == ["d comes to -1", "", "y comes to 7"]


def test_an_open_class_lists_what_is_possible_and_has_no_degree():
    rules = """output y values p, q, r, s default s ordered
        rule if a > 0.8 then y is p rule if b > 0.5 then y is q rule if a > 0.9 then y is r"""
    assert outcome(rules, b=1).possible == ["p", "q"]
    assert outcome(rules).possible == ["p", "q", "s"]
    assert outcome(rules, a=0, b=0).possible == ["s"]
    assert outcome(rules.replace("default s", ""), a=0, b=0).possible == []
    found = outcome(rules, b=1).classes["p"]
    assert (found.degree, found.low, found.high) == (None, 0, 1)


def test_an_internal_output_is_given_only_when_asked_for():
    system = rulesys.parse(
        "input x output step internal output y rule always step = x + 1 and y = 2"
    )
    result = system.evaluate(x=1)
    assert (list(result), result["step"].value, len(result)) == (["y"], 2, 1)
    assert list(result.to_dict()["outputs"]) == ["y"]
    assert list(system.score(pd.DataFrame({"x": [None]}))["notes"]) == [""]


def test_a_result_can_be_pickled_and_still_explains_itself():
    result = TYPICAL.evaluate(z=1)
    explained, copy = result.explain(), pickle.loads(pickle.dumps(result))
    assert (copy.to_dict(), copy.explain()) == (result.to_dict(), explained)


def test_a_column_that_the_learner_found_no_use_for_is_accepted_with_a_note():
    model = rulesys.parse("input x output y rule always y = x").model
    header = Header("Learned", learned=Provenance(rows=9, unused=("Age group",)))
    system = rulesys.System.of_model(replace(model, declarations=(header, *model.declarations)))
    result = system.evaluate(x=1, age_group=60)
    assert result["y"].value == 1
    assert result.notes == [
        "the rules do not use age_group, which the learner found to add nothing"
    ]
    with pytest.raises(rulesys.RulesysError, match="sex"):
        system.evaluate(x=1, sex="male")


@pytest.mark.parametrize("condition", ["pleural > bilirubin", "bilirubin < pleural"])
@pytest.mark.parametrize(("pleural", "y"), [(10, 0), (40, 0), (41, 1)])
def test_two_variables_are_compared_in_one_unit(condition, pleural, y):
    system = rulesys.parse(
        'input pleural unit "umol/L"  input bilirubin unit "mg/dL", "umol/L" / 17.1 '
        f"output y method sum  rule if {condition} then y = 1"
    )
    assert system.evaluate(pleural=pleural, bilirubin="40 umol/L")["y"].value == y


def test_nothing_is_proved_of_a_patient_whom_the_rules_are_not_for():
    system = rulesys.parse("""input age range 0 to 120  let adult = age range 18 to 120
        output dose  output big values yes, no  rule always dose = 2 * adult
        rule if dose > 30 then big is yes  rule otherwise big is no""")
    for age, status in [(10, "invalid"), (None, "undetermined"), ("10..40", "undetermined")]:
        result = system.evaluate(age=age)
        assert (result["big"].status, result["big"].possible) == (status, ["yes", "no"])
        assert result["dose"].low <= 20
    assert system.evaluate(age="18..40")["big"].value == "yes"
    child = rulesys.load("ckd").evaluate(age=10, sex="male", creatinine=0.5, acr=10)
    assert (child["risk"].status, len(child["stage"].possible)) == ("invalid", 6)


def test_a_class_that_no_rule_gives_points_is_not_possible():
    rules = "output y method points values red, amber rule if a > 0.5 then y is amber with 4 points"
    assert outcome(rules).possible == ["amber"]
    assert outcome(rules + " rule always y is amber with 0 points").possible == ["red", "amber"]


def test_a_rule_of_a_sum_concludes_only_for_the_values_that_fire_it():
    found = outcome("output y method sum rule if a > 0.5 then y = by a (<= 0.5: -7, else: 2)")
    assert (found.low, found.high) == (0, 2)
