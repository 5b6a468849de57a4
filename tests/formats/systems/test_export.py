"""Writing other tools' files, the `convert` command, and agreement with those tools."""

import json
import shutil

import numpy as np
import pytest

import rulesys
from rulesys.api import System
from rulesys.formats.systems import export_system, parse_system
from tests.support import other_tools
from tests.support.fuzz import ENDINGS, FIXTURES
from tests.support.other_tools import random_rows, relative_gap, values

INPUTS = """
input age "Age" range 0 to 100 unit "years", "months" / 12 typical 50
  term young = falls(20, 60) term old = rises(40, 80) term middle = gaussian(50, 15)
input größe seen 0 to 10
  term low = trapezoid(0, 0, 2, 9) term high = s_curve(1, 10) term odd = bell(5, 2, 3)
"""
SHAPES = "range 0 to 10 term a = falls(1, 5) term b = triangle(2, 5, 8) term c = sigmoid(7, 2)"
RULES = """
rule if age is young and größe is not very high then y is a
rule if age is old or größe is low then y is c weight 0.7
rule if age is middle then y is b
"""
SYSTEMS = {
    "mamdani": f"{INPUTS} output y {SHAPES} {RULES}",
    "larsen": f"{INPUTS} output y {SHAPES} using and = product, or = probabilistic, "
    f"implication = product, aggregation = sum {RULES}",
    "rewritten": f"""{INPUTS} output y {SHAPES} default 0
        rule if not (größe is high or (age is young and age >= 30)) then y is c
        rule if at least 2 of (age is middle, größe is odd, größe is odd) then y is b
        rule if age is one of (young, old) and größe <= 5 then y is a weight 0.5
        rule always y is b weight 0.1""",
    "otherwise": f"{INPUTS} output y {SHAPES} rule if age is old then y is c rule otherwise y is a",
    "sugeno": f"""{INPUTS} output y using and = product output z using and = product
        rule if age is young and größe is somewhat odd then y = (age - 2 * größe) / 4 - 1 and z = 3
        rule if age is middle then y = -2 and z = -age weight 0.5""",
    "points": f"{INPUTS} output y method sum rule if age > 60 then y = 2 rule always y = größe",
    "singletons": f"""{INPUTS} output y range 0 to 9 term a = singleton(1) term b = singleton(8)
        rule if age is young then y is a rule if größe is low then y is a
        rule if age is middle then y is b""",
}
ONLY_FOR_FUZZYLITE = {
    "formula": """input x range 1 to 5
          term t = concave(2, 4) term u = points((1, 1), (3, 0.2), (5, 0.9)) output y
        rule if x is extremely(t) then y = max(-x ^ 2, 1e-7 * x, -9)
        rule if x is u then y = log(x)""",
    "negated": SYSTEMS["mamdani"] + "rule if größe is odd then y is not b weight 0.3",
}
CASES = [(name, ending) for name in SYSTEMS for ending in ENDINGS]
CASES += [(name, ending) for name in ONLY_FOR_FUZZYLITE for ending in (".fcl", ".fll")]


def system_named(name):
    return rulesys.parse((SYSTEMS | ONLY_FOR_FUZZYLITE)[name])


def there_and_back(system, ending, dialect=None):
    text = export_system(system.model, ending, dialect=dialect).text
    return System.of_model(parse_system(text, ending).model)


@pytest.mark.parametrize(("name", "ending"), CASES)
def test_export_then_import_keeps_every_result(name, ending):
    system = system_named(name)
    rows = random_rows(system, 60)
    rows.iloc[:20] = rows.iloc[:20].round()  # on corners and thresholds
    rows.iloc[20:24, 0] = np.nan  # `typical` stands in
    rows.iloc[24:28, -1] = [-1e6, -1, 11, 1e6]  # beyond `seen`, or invalid
    before, after = system.score(rows), there_and_back(system, ending).score(rows)
    for output in (variable.name for variable in system.model.outputs):
        np.testing.assert_allclose(after[output], before[output], rtol=1e-12, atol=1e-9)
        assert list(after[f"{output}_status"]) == list(before[f"{output}_status"])


def test_units_labels_and_names_come_back_unless_the_range_was_edited():
    system = system_named("mamdani")
    assert there_and_back(system, ".fis").model.inputs == system.model.inputs
    text = export_system(system.model, ".fis").text.replace("Range=[0 100]", "Range=[0 40]")
    imported = parse_system(text, ".fis")
    assert (imported.model.inputs[0].range, imported.model.inputs[0].typical) == ((0, 40), None)
    assert any("was edited" in note for note in imported.notes)


def test_the_jfuzzylogic_dialect():
    original = rulesys.load(FIXTURES / "drip.fcl")
    weighted = rulesys.parse(original.text + "rule if pulse is slow then flow is full weight 0.3")
    with pytest.raises(rulesys.RulebaseError, match='dialect="jfuzzylogic"'):
        export_system(weighted.model, ".fcl")
    assert there_and_back(weighted, ".fcl", "jfuzzylogic").model == weighted.model
    curved = rulesys.parse(SYSTEMS["larsen"].replace("s_curve", "cosine").replace("very", ""))
    text = export_system(curved.model, ".fcl", dialect="jfuzzylogic").text
    assert all(part in text for part in ("GBELL 2 3 5", "COSINE 5 1", "SIGM 2 7", "ACCU : SUM"))
    assert there_and_back(curved, ".fcl", "jfuzzylogic").model.inputs == curved.model.inputs


@pytest.mark.parametrize(
    ("ending", "more", "message"),
    [
        (".fll", "input w term t = rises(0, 1) against sugeno(1)", "hesitation"),
        (".fis", "output z rule if y is a then z = 1", "chaining"),
        (".fcl", "input sex values male, female", "the categories of `sex`"),
        (".fll", "let ratio = age / 2", "`let ratio`"),
        (".fll", "output z ordered rule always z = 1", "`ordered`"),
        (".fll", "rule if age is unknown then y is a", "`is unknown`"),
        (".fll", "rule if age > größe then y is a", "`age > größe`"),
        (".fll", "rule if age is power(old, 3) then y is a", "`power 3`"),
        (".fll", "rule always y is very a", "`y is very a`"),
        (".fis", "rule if age is old and age is middle then y is a", "two terms of one input"),
        (".fis", "output z rule always z = 1", "different methods"),
        (".fis", "input w term t = cosine(1, 2)", "`cosine`"),
        (".fis", f"output z {SHAPES} default 1 rule if age is old then z is a", "`default` of `z`"),
    ],
)
def test_what_a_format_cannot_express_is_refused_by_name(ending, more, message):
    with pytest.raises(rulesys.RulebaseError) as caught:
        export_system(rulesys.parse(SYSTEMS["mamdani"] + more).model, ending)
    assert f"{ending} cannot express" in str(caught.value) and message in str(caught.value)


def test_a_rejected_rule_is_left_out_and_named():
    text = SYSTEMS["mamdani"] + 'rule odd always y is a rejected by "A" on 2024-01-02'
    exported = export_system(rulesys.parse(text).model, ".fll")
    assert exported.text.count("rule:") == 3 and any("out: odd" in n for n in exported.notes)


def test_convert_says_once_where_results_differ(cli, tmp_path):
    run = cli("convert", FIXTURES / "dose.fis", "dose.fll")
    assert (run.code, run.out) == (0, "dose.fll: 2 inputs, 1 output, 4 rules\n")
    assert run.err.count("exact centroid") == run.err.count("mid-range") == 1
    assert json.loads(cli("convert", "dose.fll", "dose.rules", "--json").out)["rules"] == 4
    assert cli("fmt", "--check", "dose.rules").code == 0
    assert "dose: 20" in cli("eval", "dose.rules", "body_weight_kg=90", "24h_pain=5").out


def test_convert_replaces_no_ones_work_and_writes_nothing_when_it_refuses(cli, tmp_path):
    (mine := tmp_path / "mine.rules").write_text(SYSTEMS["mamdani"], encoding="utf-8")
    assert cli("convert", mine, "mine.fll").code == cli("convert", mine, "mine.fll").code == 0
    assert "--force" in cli("convert", "mine.fll", mine).err
    assert "is an input" in cli("convert", mine, mine, "--force").err
    assert mine.read_text(encoding="utf-8") == SYSTEMS["mamdani"]
    assert cli("convert", "mine.fll", mine, "--force").code == 0
    for wrong in (["liver", "liver.fis"], [mine, "a.txt"], [mine, "a.fis", "--dialect", "excel"]):
        assert cli("convert", *wrong).code == 2 and not (tmp_path / wrong[1]).exists()


needs_fuzzylite = pytest.mark.skipif(
    not shutil.which("fuzzylite"), reason="needs the `fuzzylite` program (Debian: fuzzylite)"
)


@needs_fuzzylite
@pytest.mark.parametrize(("name", "ending"), CASES)
def test_fuzzylite_agrees_with_what_we_export(tmp_path, name, ending):
    system, path = system_named(name), tmp_path / f"system{ending}"
    path.write_text(export_system(system.model, ending).text, encoding="utf-8")
    rows = random_rows(system, 40)
    assert relative_gap(system, values(system, rows), other_tools.with_fuzzylite(path, rows)) < 1e-3


@needs_fuzzylite
def test_fuzzylite_agrees_with_what_we_import(tmp_path):
    system = rulesys.load(path := shutil.copy(FIXTURES / "ward.fll", tmp_path / "ward.fll"))
    rows = random_rows(system, 60)
    ours = values(system, rows, ["rest", "visits", "cost"])
    np.testing.assert_allclose(ours, other_tools.with_fuzzylite(path, rows), atol=1e-3)


def test_octave_agrees_with_what_we_export(tmp_path):
    if not other_tools.has_octave():
        pytest.skip("needs Octave's fuzzy-logic-toolkit (Debian: octave-fuzzy-logic-toolkit)")
    systems, jobs = {}, {}
    for name in SYSTEMS:
        system = systems[path := tmp_path / f"{name}.fis"] = system_named(name)
        path.write_text(export_system(system.model, ".fis", dialect="octave").text, "utf-8")
        jobs[path] = random_rows(system, 3)
    for path, theirs in other_tools.with_octave(jobs, 201).items():
        assert not isinstance(theirs, str), f"{path.name}: {theirs}"
        assert relative_gap(systems[path], values(systems[path], jobs[path]), theirs) < 1e-3


def test_the_public_files_and_their_tables(shared):
    converted = dict(other_tools.conversions())
    refused = {path.stem for path, result in converted.items() if isinstance(result, str)}
    assert refused == {"approximation", "juggler", "junit_shashankrao", "membershipWithVariables"}
    for table in (shared / "formats").rglob("*.fld"):
        if table.stem not in refused:
            assert not other_tools.fld_miss(table, converted[table.with_suffix(".fll")]), table.name
    for table in (shared / "formats" / "jfuzzylogic").rglob("*.txt"):
        assert other_tools.jfuzzylogic_gap(table) <= 0.01, table.name
    tipper = converted[shared / "formats/fuzzylite/original/mamdani/matlab/tipper.fis"]
    tips = [tipper.evaluate(service=s, food=f)["tip"].value for s, f in ((2, 1), (4, 5), (7, 8))]
    assert tips == pytest.approx([7.0151, 14.4530, 20.3445], abs=1e-4)


def test_an_edited_export_is_kept_and_its_new_range_still_guards(cli, tmp_path):
    rulesys.parse(SYSTEMS["mamdani"]).save("m.rules")
    assert cli("convert", "m.rules", "m.fis").code == 0
    export = tmp_path / "m.fis"
    export.write_text(export.read_text().replace("Range=[0 100]", "Range=[60 100]"))
    assert "--force" in cli("convert", "m.rules", "m.fis").err
    assert rulesys.load(export).evaluate(age=50, größe=3).invalid == ["age"]
