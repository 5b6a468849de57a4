"""Reading .fis, .fcl and .fll. Expected values are worked out by hand."""

import math
import random

import pytest

import rulesys
from rulesys.api import System
from rulesys.formats.systems import parse_system, read_system
from tests.support.fuzz import ENDINGS, FIXTURES, damaged, seeds, survives


def fixture(name):
    return (FIXTURES / name).read_text(encoding="utf-8")


def edited(name, old="", new=""):
    assert old in fixture(name)
    return parse_system(fixture(name).replace(old, new), name[-4:], name)


def value(imported, output, **inputs):
    return System.of_model(imported.model).evaluate(inputs)[output].value


def test_a_mamdani_fis():
    system = rulesys.load(FIXTURES / "dose.fis")
    # Weight 90 is half `very-heavy`. Pain 5 is wholly the second `mild`, whose rule weighs 0.5.
    assert system.evaluate({"body weight (kg)": 90, "24h_pain": 5})["dose"].value == pytest.approx(
        20
    )
    assert 'input body_weight_kg "body weight (kg)"' in system.text
    assert 'term mild_2 "mild" = gaussian(5, 1.5)' in system.text
    assert "body_weight_kg is not light and input_24h_pain is very mild" in system.text


def test_a_sugeno_fis_with_a_wrong_rule_count_and_odd_ranges():
    imported = edited("clearance.fis")
    young, old = 1 / 2, math.exp(-0.5 * (20 / 15) ** 2)
    rate = (young * (120 - 25 + 0.2) + old * 60) / (young + old)
    assert value(imported, "rate", age=50, tilt=0.1) == pytest.approx(rate)
    assert imported.model.variables["tilt"].seen == (-math.pi / 4, math.pi / 4)
    assert any("all 3 listed rules" in note for note in imported.notes)


def test_an_input_or_a_sugeno_result_beyond_the_designed_range_is_evaluated_with_a_note():
    text = fixture("clearance.fis").replace("[0 1]", "[0 0.2]")
    result = System.of_model(parse_system(text, ".fis").model).evaluate(age=85, tilt=0)
    assert result["risk"].value > 0.7 and len(result.notes) == 2


def test_octave_takes_a_sugeno_firing_to_the_inverse_of_a_conclusions_hedge():
    imported = edited("clearance.fis", "1 1, 1 1 (1)", "1 1, 1.20 1 (0.5)")
    young, old = math.sqrt(0.5 / 2), math.exp(-0.5 * (20 / 15) ** 2)
    rate = (young * 95 + old * 60) / (young + old)
    assert value(imported, "rate", age=50, tilt=0) == pytest.approx(rate)


@pytest.mark.parametrize(
    ("version", "hedge"), [("2.0", "power(mild, 3)"), ("6.0", "extremely(mild)")]
)
def test_octave_and_fuzzylite_mean_different_hedges_by_one_index(version, hedge):
    text = fixture("dose.fis").replace("1.20", "1.3").replace("=2.0", f"={version}")
    assert hedge in System.of_model(parse_system(text, ".fis").model).text


def test_standard_fcl_takes_the_strongest_rule_for_each_singleton():
    # low 0.25, high 0.25, fast 0.25, slow 0.75: `full` at 0.25, and `off` at 0.5 × 0.75.
    assert value(edited("drip.fcl"), "flow", pressure=110, pulse=70) == pytest.approx(40)
    summed = edited("drip.fcl", "ACCU : MAX", "ACCU : SUM")
    assert value(summed, "flow", pressure=110, pulse=70) == pytest.approx(50 / 0.875)


def test_and_binds_first_in_the_standard_and_not_in_jfuzzylogic():
    standard, jfuzzylogic = edited("drip.fcl"), edited("drip.fcl", "END_VAR", "END_VAR // hm")
    assert "high or (pulse is slow and" in System.of_model(standard.model).text
    assert "(pressure is high or pulse is slow) and" in System.of_model(jfuzzylogic.model).text
    assert any("left to right" in note for note in jfuzzylogic.notes)


def test_a_weight_is_for_one_conclusion_in_the_standard_and_for_the_rule_in_jfuzzylogic():
    both = "flow IS full, flow IS off WITH 0.5"
    text = fixture("drip.fcl").replace("flow IS off WITH 0.5", both)
    for comment, weights in (("", [1, 1, 1, 0.5]), ("// hm", [1, 1, 0.5, 0.5])):
        assert [r.weight for r in parse_system(text + comment, ".fcl").model.rules] == weights


def test_jfuzzylogic_functions_and_a_term_that_moves_with_an_input():
    imported = edited("fever.fcl")
    normal, raised, hot, warm = math.exp(-4.5), 0.5, 1 / (1 + math.exp(1.5)), 0.5
    extra = max(0.8 * raised, (hot + warm - hot * warm) * (1 - normal))
    fluid = (normal * 2 + extra * 2.75) / (normal + extra)
    assert value(imported, "fluid", temp=38.5, usual=37) == pytest.approx(fluid)
    assert value(imported, "worry", temp=37, usual=37) == pytest.approx(2)


def test_a_default_out_of_range_changes_no_other_result():
    text = fixture("fever.fcl").replace("GAUSS 37 0.5", "TRIAN 36 37 38")
    shoulder = parse_system(text.replace("TRIAN 1 2 3", "(1, 1) (4, 0)"), ".fcl")
    assert value(shoulder, "worry", temp=37, usual=37) == pytest.approx(2)
    assert value(shoulder, "worry", temp=-100, usual=37) == 0


def test_function_blocks_keep_their_own_variables():
    imported = parse_system(fixture("drip.fcl") * 2, ".fcl")
    assert value(imported, "flow_2", pressure_2=110, pulse_2=70) == pytest.approx(40)


def test_fuzzylite_chains_firings_and_hedges_them():
    # loud 2/3, so `rest is poor` fires 0.8 × 2/3; humming 0; `any` fires 0.1.
    poor = 0.8 * 2 / 3
    cost = (poor * (math.sqrt(70) + 0.01) + 0.1 * 10) / (poor + 0.1)
    assert value(edited("ward.fll"), "cost", noise=70, light=0.1) == pytest.approx(cost)
    assert value(edited("ward.fll"), "visits", noise=70, light=0.1) == pytest.approx(2 + 4 * poor)


def test_a_locked_range_is_never_clipped():
    assert (
        rulesys.load(FIXTURES / "ward.fll").evaluate(noise=101, light=0)["cost"].status == "invalid"
    )


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        (
            "ward.fll",
            "  default: nan",
            "  lock-previous: true",
            "`rest` depend on the previous row",
        ),
        ("ward.fll", "General", "Highest 2", "`activation: Highest 2`"),
        (
            "ward.fll",
            "good PiShape",
            "poor PiShape 1 2 3 4\n term: good PiShape",
            "different terms",
        ),
        ("ward.fll", "sqrt(noise)", "cost", "reads `cost` from the previous row"),
        ("ward.fll", "sqrt(noise)", "tanh(noise)", "the function `tanh`"),
        ("ward.fll", "Spike 0.5 1", "Spike 0.5 1 0.7", "height 0.7"),
        ("ward.fll", "noise is loud", "noise is lowd", "did you mean `loud`"),
        ("ward.fll", "with 0.8", "with 8", "the weight 8"),
        ("ward.fll", "noise is any", "(" * 99 + "noise is any" + ")" * 99, "nested more than 32"),
        ("drip.fcl", ":= -1", ":= NC", "`flow` depend on the previous row"),
        ("drip.fcl", "RULE 2", "(* RULE 2", "never closed"),
        ("drip.fcl", "(80, 1), (120, 0)", "(120, 1), (80, 0)", "out of order"),
        ("fever.fcl", "TRIAN 1 2 3", "TRIAN 1 usual 3", "depends on a variable"),
        ("dose.fis", "'zmf'", "'mymf'", "the membership function `mymf`"),
        ("dose.fis", "'mamdani'", "'mamdanitype2'", "`mamdanitype2`"),
        ("dose.fis", "2 3, 3", "2 4, 3", "`24h_pain` has no term number 4"),
        ("dose.fis", "2 3, 3", "2, 3 3", "2 numbers for the inputs"),
        ("dose.fis", "NumRules=4", "NumRules=9", "lists 4 rules"),
        ("dose.fis", "[0 5 10]", "[0 5,5 10]", "decimal comma"),
        ("dose.fis", "[20 25 30]", "[40 45 50]", "outside the range"),
    ],
)
def test_what_cannot_be_converted_is_named_with_its_place(name, old, new, message):
    with pytest.raises(rulesys.RulebaseError) as caught:
        edited(name, old, new)
    [fault] = caught.value.diagnostics
    assert message in str(fault) and fault.file == name
    assert fault.source and fault.source in fixture(name).replace(old, new).split("\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1251"])
def test_cyrillic_names_as_windows_saves_them(tmp_path, encoding):
    english = "body weight (kg),light,very-heavy,24h_pain,mild,severe,dose,low,usual,high"
    russian = "масса тела,низкая,большая,боль,слабая,сильная,доза,малая,обычная,высокая"
    text = fixture("dose.fis")
    for old, new in zip(english.split(","), russian.split(","), strict=True):
        text = text.replace(f"'{old}'", f"'{new}'")
    (tmp_path / "a.FIS").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert "масса_тела is not низкая" in rulesys.load(tmp_path / "a.FIS").text


def test_limits(tmp_path):
    with pytest.raises(rulesys.RulebaseError, match="100,000 rules"):
        parse_system(fixture("dose.fis") + "1 1, 1 (1) : 1\n" * 100_000, ".fis")
    (tmp_path / "big.fll").write_bytes(b"#" * 20_000_001)
    with pytest.raises(rulesys.RulebaseError, match="20 MB"):
        read_system(tmp_path / "big.fll")


def test_chained_firings_do_not_grow_exponentially():
    terms = "".join(f"  term: t{n} Triangle 0 1 2\n" for n in range(41))
    rules = "".join(f"  rule: if y is t{n} and y is t{n} then y is t{n + 1}\n" for n in range(40))
    text = (
        "InputVariable: x\n  term: up Ramp 0 1\nOutputVariable: y\n  range: 0 2\n"
        f"  defuzzifier: Centroid\n{terms}RuleBlock:\n  rule: if x is up then y is t0\n{rules}"
    )
    assert len(System.of_model(parse_system(text, ".fll").model).text) < 20_000


@pytest.mark.parametrize("ending", ENDINGS)
def test_damaged_files_load_or_get_a_located_error(ending):
    rng, texts = random.Random(0), seeds(ending)
    tried = (damaged(rng.choice(texts), rng.choice(texts), rng) for _ in range(200))
    loaded = [survives(text, ending, thoroughly=at % 10 == 0) for at, text in enumerate(tried)]
    assert 10 < sum(loaded) < 190
