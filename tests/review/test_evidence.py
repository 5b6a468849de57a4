"""The page's and the report's evidence neither misleads nor gives a patient away."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import rulesys
from rulesys.evaluation.dataset import DataSpec
from rulesys.review.recurrence import Refits
from rulesys.review.report import report_html
from rulesys.review.snapshot import RulebaseSnapshot
from rulesys.review.views.charts import UP
from rulesys.review.views.disclosure import EVERYTHING, NO_SMALL_COUNTS
from rulesys.review.views.distributions import _pooled
from tests.review.pages import Html, Page
from tests.support import clinic

DECLARED = """input x term low = falls(20, 40) input s values m, f
    let frail = x < 30 or s is f
    output y values common, rare
    """
# The rare class lies far below the others, but for one patient.
TABLE = pd.DataFrame(
    {
        "x": [*np.linspace(40, 50, 493), 15, 16, 17, 18, 19, 20, 47],
        "s": ["m", "f"] * 250,
        "y": ["common"] * 493 + ["rare"] * 7,
    }
)


def snapshot_of(rules, table=TABLE):
    return RulebaseSnapshot(rulesys.parse(rules), DataSpec(table, "table", "y"))


def plot_of(condition, name="x"):
    plots = snapshot_of(f"{DECLARED} rule if {condition} then y is rare").cards[0].plots
    return next(plot for plot in plots if plot.variable.name == name)


def test_no_class_vanishes_off_the_axis():
    drawn = plot_of("x > 45").distribution
    assert drawn.axis.low < 16 and drawn.counts.sum(axis=0).tolist() == [493, 7]
    assert [own.code for own in drawn.histograms(EVERYTHING)] == [0, 1]


@pytest.mark.parametrize(
    ("condition", "at_25", "at_45", "if_unknown"),
    [
        ("x is not low", 0.25, 1, False),
        ("x is very low and s is m", 0.5625, 0, False),
        ("not (x is low or s is m)", 0.25, 1, False),
        ("x > 30 and x <= 44", 0, 0, False),
        ("x is unknown or x < 30", 1, 0, True),
        ("frail", 1, 0, False),
    ],
)
def test_the_condition_itself_is_drawn(condition, at_25, at_45, if_unknown):
    plot = plot_of(condition)
    x, low, _, holds = plot.degrees
    assert np.interp([25, 45], x, low) == pytest.approx([at_25, at_45], abs=1e-3)
    assert plot.condition_curve and holds == if_unknown


def test_a_negated_category_picks_the_other_values():
    rows = plot_of("not (s is m and x > 1)", "s").rows(EVERYTHING)
    assert [(row.title, row.picked) for row in rows] == [("m", False), ("f", True)]


def test_a_rule_on_whether_a_value_is_known_shows_both_groups(tmp_path):
    rules = clinic.RULES + "rule if crp is unknown then verdict is well with 1 points"
    page = Page(*clinic.write(tmp_path, rules))
    assert "known 9 44% ill unknown 1 0% ill" in page.get("").text


def test_a_rule_about_another_output_has_no_precision(tmp_path):
    rules = clinic.RULES + "output tray values full, none rule if cough is yes then tray is full"
    last = Page(*clinic.write(tmp_path, rules)).get("").text.rpartition("tray is full.")[2]
    assert "Covers 4 of 10" in last and not re.search("right|Wrong for", last.partition("Add a")[0])


def test_a_class_that_is_a_number_stands_apart_from_its_count():
    table = pd.DataFrame({"x": range(30), "y": [1] * 10 + [2] * 20})
    rules = 'input x output y values a "1" ("1"), b "2" ("2") rule if x > 3 then y is b'
    assert "6 “1” 20 “2”" in Html(report_html(snapshot_of(rules, table), patients=True)).text


@pytest.mark.parametrize(
    ("condition", "told", "withheld"),
    [
        ("x < 16", "fewer than 5 of 500", "1 rare"),
        ("x < 30", "6 of 500", "6 rare"),  # or the seventh would be known to lie above 30
        ("x > 15", "all but fewer than 5 of 500", "493 common"),
    ],
)
def test_a_report_hides_small_counts_and_what_gives_them_away(condition, told, withheld):
    snapshot = snapshot_of(
        f"{DECLARED} rule if {condition} then y is rare rule otherwise y is common"
    )
    private, full = (
        Html(report_html(snapshot, patients=asked)).text.partition("#1 line")[2].partition("#2")[0]
        for asked in (False, True)
    )
    assert f"Covers {told}" in private and withheld in full and "Precision" in full
    assert not re.search(f"{withheld}|Precision|sensitivity", private)


def missing(count, rules):
    """A snapshot in which the rules miss this many of 32 ill patients, and 20 of 120 well ones."""
    x = [*np.linspace(2, 6, count), *np.linspace(60, 90, 32 - count)]
    x += [*np.linspace(0, 40, 100), *np.linspace(55, 70, 20)]
    table = pd.DataFrame({"x": x, "y": ["ill"] * 32 + ["well"] * 120})
    declared = "input x term high = rises(0, 100) output y values well, ill"
    return snapshot_of(f"{declared} {rules} rule otherwise y is well", table)


@pytest.mark.parametrize("condition", ["x is high", "x > 50"])
def test_no_measure_gives_a_hidden_cell_away(condition):
    rules = f"rule if {condition} then y is ill"
    html = report_html(missing(2, rules))
    text = Html(html).text
    # The matrix says "over 25" of 32, and "over 95" of 120.
    assert "Sensitivity at least 0.78" in text and "Specificity at least 0.79" in text
    assert "PPV hidden" in text and "A dot marks" not in text
    assert not any(f"{rate:.3f}" in text for rate in (30 / 32, 100 / 120, 100 / 102, 130 / 152))
    assert f" {UP(30 / 32)}" not in "".join(re.findall(r'class="line c\d" d="(.*?)"', html)[:1])
    assert ("AUC hidden" in text) == ("ROC curve" not in text) == (condition == "x > 50")
    assert ("Calibration" in text) == (condition == "x is high")
    assert "Sensitivity 0.938" in Html(report_html(missing(2, rules), patients=True)).text
    assert "Sensitivity 0.750" in Html(report_html(missing(8, rules))).text


@settings(max_examples=150)
@given(arrays(int, array_shapes(min_dims=2, max_dims=2, max_side=4), elements=st.integers(0, 9)))
def test_no_total_gives_a_hidden_count_away(table):
    hidden = NO_SMALL_COUNTS.hidden_cells(table)
    assert not ((table > 0) & (table < 5) & ~hidden).any()
    assert not EVERYTHING.hidden_cells(table).any()
    for counts, own in [*zip(table, hidden, strict=True), *zip(table.T, hidden.T, strict=True)]:
        assert own.all() or (own.sum() != 1 and counts[own].sum() not in (1, 2, 3, 4))


def test_bars_are_widened_until_each_holds_five():
    counts = np.array([0, 1, 0, 5, 0, 7, 2, 0])
    assert _pooled(counts, 5).tolist() == [0, 2, 2, 2, 0, 4.5, 4.5, 0]
    assert _pooled(np.array([1, 0, 3, 2, 0, 0, 1]), 5).tolist() == [0, 0, 2.5, 2.5, 0, 0, 0]
    assert _pooled(counts, 1).tolist() == counts.tolist()


def test_a_report_says_that_the_folds_are_not_done():
    snapshot = snapshot_of(f"{DECLARED} rule if x < 30 then y is rare")
    text = Html(report_html(snapshot, Refits(None, snapshot.cohort, 3))).text
    assert "“Recurs” is left out of this report: only 0 of 3 folds were done" in text


def test_learned_evidence_the_report_and_validate_agree(cli, tmp_path):
    cli("learn", "hepatitis", "--target", "outcome", "--sensitivity", 0.8, "-o", "h.rules")
    data = ["--data", "hepatitis", "--target", "outcome", "--folds", 0, "--patients"]
    cli("report", "h.rules", *data, "-o", "h.html")
    text = Html((tmp_path / "h.html").read_text("utf-8")).text
    rulebase = rulesys.load(tmp_path / "h.rules").model
    covers = [int(count) for count in re.findall(r"Covers (\d+) of", text)]
    assert covers == [rule.evidence.cases for rule in rulebase.rules]
    ((_, cutoff),) = rulebase.variables["outcome"].cutoffs
    assert float(re.search(r"cutoff of ([\d.]+)%", text)[1]) == pytest.approx(100 * cutoff, abs=0.1)

    found = json.loads(cli("validate", "h.rules", "hepatitis", "--target", "outcome", "--json").out)
    for name, title in (("auc", "AUC"), ("sensitivity", "Sensitivity"), ("brier", "Brier score")):
        own = found["measures"][name]
        assert f"{title} {own['value']:.3f} ({own['low']:.3f} to {own['high']:.3f})" in text


def test_a_patient_with_unknowns_shows_a_range_and_no_midpoint(tmp_path):
    # Jo's points run from -1 to 1.5, which are risks of 27% and 82%.
    text = Page(*clinic.write(tmp_path)).get("patient/9").text
    assert "undetermined" in text and "27% to 82%" in text and not re.search(r"54%|0\.54", text)
