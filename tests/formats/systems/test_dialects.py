"""Where tools read one construct differently, a file gives the value of the tool that it is for."""

import math
import shutil

import pandas as pd
import pytest

import rulesys
from rulesys.api import System
from rulesys.formats.systems import export_system, parse_system
from tests.support.other_tools import with_fuzzylite


def value(text, ending, x):
    return System.of_model(parse_system(text, ending).model).evaluate(x=x)["y"].value


def fis(term, *, method="wtaver", head="Version=2.0", setting=""):
    """Under `wtaver`, y is 6μ / (μ + 1). Otherwise the highest stretch of y is from -7 to 3."""
    sugeno = method == "wtaver"
    outputs = ("'constant',[6]", "'constant',[0]")
    if not sugeno:
        outputs = ("'trapmf',[-8 -7 3 4]", "'trimf',[5 6 7]")
    return f"""[System]\nType='{"sugeno" if sugeno else "mamdani"}'\n{head}
        ImpMethod='prod'\nAggMethod='max'\nDefuzzMethod='{method}'
        [Input1]\nName='x'\nRange=[0 8]\n{setting}\nMF1='a':{term}\nMF2='b':'trapmf',[-1 0 8 9]
        [Output1]\nName='y'\nRange=[-9 9]\nMF1='a':{outputs[0]}\nMF2='b':{outputs[1]}
        [Rules]\n1, 1 (1) : 1\n2, 2 ({1 if sugeno else 0.5}) : 1"""


def fcl(term="(0, 1) (9, 1)", number="6", then="y IS a", comment=""):
    return f"""{comment} FUNCTION_BLOCK f VAR_INPUT x : REAL; END_VAR VAR_OUTPUT y : REAL; END_VAR
        FUZZIFY x TERM a := {term}; TERM b := (0, 1) (9, 1); END_FUZZIFY
        DEFUZZIFY y TERM a := {number}; TERM b := 0; METHOD : COGF; END_DEFUZZIFY
        RULEBLOCK r
        RULE 1 : IF x IS a THEN {then}; RULE 2 : IF x IS b THEN y IS b; END_RULEBLOCK
        END_FUNCTION_BLOCK"""


def fll(term, condition="x is a", conjunction="AlgebraicProduct"):
    return f"""Engine: e\nInputVariable: x\nrange: 0 8\nterm: a {term}\nterm: b Ramp 9 0
        OutputVariable: y\nrange: 0 6\ndefuzzifier: WeightedAverage Automatic
        term: a Constant 6\nterm: b Constant 1
        RuleBlock: r\nconjunction: {conjunction}\ndisjunction: Maximum\nactivation: General
        rule: if {condition} then y is a\nrule: if x is b then y is b"""


@pytest.mark.parametrize(
    "head, smallest, largest",
    [("Version=2.0", 0, -7), ("mfType='t1'", 0, -7), ("Version=1.0", -7, 3), ("Version=6", -7, 3)],
)
def test_maxima_below_zero(head, smallest, largest):
    texts = (fis("'trapmf',[-1 0 8 9]", method=method, head=head) for method in ("som", "lom"))
    assert [value(text, ".fis", 1) for text in texts] == pytest.approx([smallest, largest])


@pytest.mark.parametrize(
    "term, method", [("'dsigmf',[2 6 2 1]", "wtaver"), ("'trimf',[0 3 8]", "lom")]
)
@pytest.mark.parametrize(
    "head, own, other", [("Version=2.0", "matlab", "octave"), ("Version=1.0", "octave", "matlab")]
)
def test_an_export_is_refused_for_a_tool_that_would_misread_it(term, method, head, own, other):
    text = fis(term, method=method, head=head)
    model = parse_system(text, ".fis").model
    again = export_system(model, ".fis", dialect=own).text
    assert value(again, ".fis", 3) == pytest.approx(value(text, ".fis", 3))
    with pytest.raises(rulesys.RulebaseError, match=f"the dialect `{own}` can"):
        export_system(model, ".fis", dialect=other)


@pytest.mark.parametrize("second", ["'constant',[6]", "'linear',[0 6]"])
@pytest.mark.parametrize(("head", "share"), [("Version=1.0", 0.5), ("Version=2.0", 0.5 + 0.4)])
def test_only_octave_merges_sugeno_rules_with_one_value(second, head, share):
    text = fis("'trimf',[0 4 8]", head=head).replace("[Rules]", f"MF3='c':{second}\n[Rules]")
    assert value(text + "\n2, 3 (0.4) : 1", ".fis", 2) == pytest.approx(6 * share / (share + 1))


def test_a_difference_of_sigmoids_below_zero():
    size = 1 / (1 + math.exp(-4)) - 1 / (1 + math.exp(6))
    term = "'dsigmf',[2 6 2 1]"
    assert value(fis(term), ".fis", 3) == pytest.approx(6 * size / (size + 1))
    assert value(fis(term, head="Version=1.0"), ".fis", 3) == 0


@pytest.mark.parametrize("head, y", [("mfType='t1'", 2), ("Version=6", 2), ("Version=2.0", 3)])
def test_a_fourth_number_is_a_height_where_the_tool_has_heights(head, y):
    assert value(fis("'trimf',[0 4 8 0.5]", head=head), ".fis", 4) == pytest.approx(y)


@pytest.mark.parametrize(
    "change, named",
    [
        ({"setting": "fuzzification.method='gbell'"}, "the fuzzification `gbell`"),
        ({"setting": "Scale=2"}, "the setting `scale`"),
        ({"head": "mfType='it2'"}, "type-2"),
    ],
)
def test_a_setting_that_would_change_results_is_refused(change, named):
    with pytest.raises(rulesys.RulebaseError, match=named):
        parse_system(fis("'trimf',[0 4 8]", **change), ".fis")


@pytest.mark.parametrize(
    "formula, number", [("x ^ 3 ^ 2", 64), ("-3 ^ 2", 9), ("0 - 3 ^ 2", -9), ("x ^ -1 ^ 2", 0.25)]
)
def test_jfuzzylogics_powers(formula, number):
    assert value(fcl(number=f"FUNCTION {formula}"), ".fcl", 2) == pytest.approx(number / 2)


@pytest.mark.parametrize(
    "points, at_edge, beyond", [("(2, 0) (2, 1)", 0, 3), ("(0, 1) (2, 1) (2, 0)", 3, 0)]
)
def test_a_vertical_edge_has_the_degree_on_its_left_in_jfuzzylogic(points, at_edge, beyond):
    assert [value(fcl(points), ".fcl", x) for x in (2, 2.000001)] == [at_edge, beyond]


@pytest.mark.parametrize("then", ["(y IS a)", "((y IS a))", "(y IS a) WITH 1"])
def test_a_conclusion_may_stand_in_brackets(then):
    assert value(fcl(then=then), ".fcl", 1) == 3
    with pytest.raises(rulesys.RulebaseError, match="expected"):
        parse_system(fcl(then="(" + then), ".fcl")


def test_accumulation_is_followed_wherever_it_is_stated():
    text = fcl().replace("END_RULEBLOCK", "RULE 3 : IF x IS b THEN y IS a; END_RULEBLOCK")
    assert value(text, ".fcl", 1) == 4
    assert value(text.replace("METHOD : COGF;", "ACCU : MAX; METHOD : COGS;"), ".fcl", 1) == 3


@pytest.mark.skipif(not shutil.which("fuzzylite"), reason="needs the `fuzzylite` program")
@pytest.mark.parametrize(
    "term, condition",
    [
        ("Function ~x ^ 2 / 64", "x is a"),
        ("Function 2 ^ ~x ^ 1", "x is a"),
        ("Function x * x", "x is a"),
        ("Function x", "x is a and x is b and x is a"),
        ("Function x - 4", "x is a"),
        ("Discrete 0 0 3 0 3 1 8 1", "x is a"),
        ("Discrete 3 0 3 1 5 1 5 0", "x is a"),
        ("Discrete 0 0 3 0.2 3 1 3 0.5 5 0.5 5 1", "x is a"),
        ("SShape 3 3", "x is a"),
        ("ZShape 3 3", "x is a"),
    ],
)
def test_formulas_and_edges_give_what_fuzzylite_gives(term, condition, tmp_path):
    text = fll(term, condition, "AlgebraicProduct" if "and" in condition else "Minimum")
    (path := tmp_path / "a.fll").write_text(text)
    rows = pd.DataFrame({"x": [0.0, 2, 3, 4, 5, 7]})
    theirs = with_fuzzylite(path, rows)[:, 0]
    assert rulesys.load(path).score(rows)["y"].to_numpy() == pytest.approx(theirs)


@pytest.mark.parametrize("condition", ["x is not a", "x is very a", "x is a or x is b"])
def test_a_degree_above_1_that_cannot_be_scaled_is_never_clipped(condition):
    text = fll("Function x / 4", condition)
    assert value(text, ".fll", 2) is not None and value(text, ".fll", 6) is None


def test_signs_in_a_name_are_spelt_out():
    text = fis("'trimf',[0 4 8]").replace("MF1='a'", "MF1='>=4'", 1)
    assert parse_system(text, ".fis").model.variables["x"].terms[0].name == "at_least_4"


def with_default(term):
    return f"""FUNCTION_BLOCK f VAR_INPUT x : REAL; END_VAR VAR_OUTPUT y : REAL; END_VAR
        FUZZIFY x TERM a := {term}; TERM b := TRIAN 0 1 2; RANGE := (0 .. 9); END_FUZZIFY
        DEFUZZIFY y TERM a := TRIAN 5 6 7; METHOD : COG; DEFAULT := 0; RANGE := (0 .. 9);
        END_DEFUZZIFY RULEBLOCK r ACCU : MAX; RULE 1 : IF x IS a THEN y IS a; END_RULEBLOCK
        END_FUNCTION_BLOCK"""


@pytest.mark.parametrize("term", ["GAUSS 1 1", "SIGM -4 2", "GBELL 1 8 1"])
def test_a_default_never_stands_in_for_jfuzzylogics_value_on_a_far_tail(term):
    # At 9 each degree is above 0 and below 1e-9, so jFuzzyLogic gives 6.
    text = with_default(term)
    assert [value(text, ".fcl", x) for x in (1, 9)] == [pytest.approx(6), None]
    exported = export_system(parse_system(text, ".fcl").model, ".fis").text
    assert [value(exported, ".fis", x) for x in (1, 9)] == [pytest.approx(6), None]


def test_a_default_that_can_apply_is_kept_and_refused_for_a_fis():
    gap = with_default("GAUSS 1 1").replace("x IS a THEN", "x IS a AND x IS b THEN")
    fuzzylite = "// generated with fuzzylite\n" + with_default("Gaussian 1 1")
    ours = export_system(parse_system(fuzzylite, ".fcl").model, ".fcl", dialect="jfuzzylogic").text
    for text in (gap, fuzzylite, ours):
        assert value(text, ".fcl", 9) == 0
        with pytest.raises(rulesys.RulebaseError, match="the `default` of `y`"):
            export_system(parse_system(text, ".fcl").model, ".fis")


def test_a_locked_range_holds_the_default_too(tmp_path):
    locked = "range: 0 6\nlock-range: true\ndefault: 20"
    text = fll("Triangle 0 1 2").replace("range: 0 6", locked)
    assert value(text, ".fll", 9) == 6
    if shutil.which("fuzzylite"):
        (path := tmp_path / "locked.fll").write_text(text)
        assert with_fuzzylite(path, pd.DataFrame({"x": [9]})) == 6


TIED_PEAKS = """input x range 0 to 1 term on = rises(0, 1)
    output y range 0 to 100 method {} term a = triangle(0, 10, 40) term b = triangle(60, 70, 80)
    rule if x is on then y is a rule if x is on then y is b"""


@pytest.mark.parametrize(
    "ending, dialect, first",
    [
        (".fll", None, True),
        (".fcl", None, True),
        (".fcl", "jfuzzylogic", False),
        (".fis", None, False),
    ],
)
def test_a_mean_of_maxima_is_written_only_as_its_tool_means_it(tmp_path, ending, dialect, first):
    # At 0.5 the plateaus run from 5 to 25 and from 65 to 75.
    methods = ["mean_of_first_maxima", "mean_of_maxima"][:: 1 if first else -1]
    theirs, other = (rulesys.parse(TIED_PEAKS.format(method)).model for method in methods)
    text = export_system(theirs, ending, dialect=dialect).text
    assert value(text, ending, 0.5) == pytest.approx(15 if first else (20 * 15 + 10 * 70) / 30)
    with pytest.raises(rulesys.RulebaseError, match=f"cannot express `method {methods[1]}`"):
        export_system(other, ending, dialect=dialect)
    if first and shutil.which("fuzzylite"):
        (path := tmp_path / f"tied{ending}").write_text(text)
        assert with_fuzzylite(path, pd.DataFrame({"x": [0.5]})) == pytest.approx(15, abs=0.5)


def test_a_fis_from_fuzzylite_takes_the_first_maxima():
    text = export_system(rulesys.parse(TIED_PEAKS.format("mean_of_maxima")).model, ".fis").text
    assert value(text.replace("Version=2.0", "Version=6.0"), ".fis", 0.5) == pytest.approx(15)
