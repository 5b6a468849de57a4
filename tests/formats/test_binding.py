"""One way from a table to inputs: wherever a unit is stated, it is used or refused."""

import io
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import KFold

import rulesys
from rulesys.cli.repl.session import Session
from rulesys.engine.inputs.values import near_seen
from rulesys.formats.bind import bind, relabel
from rulesys.formats.schema import infer_schema
from rulesys.formats.tables import read_table
from rulesys.model import RulesysError
from tests.support.ward import RULES

WARD = rulesys.parse(RULES)
LEARNED = rulesys.parse("""
rulebase "As a learner writes it"  learned from 200 rows
input albumin  seen 2 to 5.5
input bilirubin  seen 0.2 to 28
input glucose  unit "mg/dL"  seen 60 to 300
input smoker  values False, True
output y  rule always y = albumin + bilirubin + glucose + by smoker (False: 0, True: 1000)
""")
USUAL = {"albumin": 4, "bilirubin": 1, "glucose": 100, "smoker": False}


def bilirubins(cli, text):
    """As the command, a DataFrame and a Dask DataFrame all read them. -1 is an invalid value."""
    Path("t.csv").write_text(text, encoding="utf-8")
    WARD.save("w.rules")
    table = read_table("t.csv")
    results = [
        pd.read_csv(io.StringIO(cli("score", "w.rules", "t.csv", "--partial").out)),
        WARD.score(table, partial=True),
    ]
    if table.columns.is_unique:
        results.append(WARD.score(dd.from_pandas(table, npartitions=2), partial=True).compute())
    first, *others = (r["b"].mask(r["b_status"] == "invalid", -1).tolist() for r in results)
    assert all(other == first for other in others)
    return first


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("bilirubin,bilirubin unit\n17.1,umol/L\n34.2,\n2 mg/dL,\n", [1, -1, 2]),
        ("bilirubin (umol/L),bilirubin UOM\n17.1,\n2,mg/dL\n", [1, 2]),
        ("bilirubin,Units,alt,Units\n17.1 H,umol/L,40,U/L\n0.0342,mmol/L,9,U/L\n", [1, 2]),
        ("bilirubin,flag,unit\n17.1,H,umol/L\n34.2,H,\n3,,mEq/L\n", [1, -1, -1]),
        ("bilirubin,unit\n1,ICU\n2,\n", [1, 2]),
        ("bilirubin,LBORRESU\n12,umol/L\n9,umol/L\n", [-1, -1]),
        ("bilirubin,normal\n12,3-21 µmol/L\n9,3-21 µmol/L\n", [-1, -1]),
        ("bilirubin,normal\n1,0.2-1.2 mg/dL\n2,n/a\n", [1, 2]),
        ("bilirubin,creatinine\n1,80 umol/L\n2,90 umol/L\n", [1, 2]),
        ("bilirubin,units\n12,SI\n9,SI\n", [-1, -1]),
        ("bilirubin,care unit\n1,ICU\n2,\n", [1, 2]),
        ("bilirubin,bilirubin unit.1\n17.1,umol/L\n", [1]),
        ("bilirubin,urea unit,urea\n1,mmol/L,5\n", [1]),
        ("bilirubin,creatinine,unit\n1,80,umol/L\n2,90,umol/L\n", [1, 2]),
        ("bilirubin,creatinine,flag,unit\n1,80,H,umol/L\n2,90,,umol/L\n", [1, 2]),
        ("bilirubin,doctor,unit\n1,A,mg/dL\n2,B,ICU\n", [1, 2]),
        ("Units: SI\nid,alt,bilirubin (umol/L)\n1,4,17.1\n2,4,34.2\n", [1, 2]),
        ("Conventional units\nid,alt,bilirubin\n1,4,1\n2,4,2\n", [1, 2]),
        ("Units: mg/dL and mmol/L\nid,alt,bilirubin\n1,4,1\n2,4,2\n", [1, 2]),
        ("Creatinine over 133 umol/L\nid,alt,bilirubin\n1,4,1\n2,4,2\n", [1, 2]),
        ("Urea in mmol/L\nid,urea,bilirubin\n1,4,1\n2,4,2\n", [1, 2]),
        ("id,bilirubin,sex,stage,ward\nUnit,umol/L,code,grade,name\n1,17.1,M,2,a\n", [1]),
        ("Bilirubin is in µmol/L.\n\nid,alt,bilirubin\n1,4,17.1\n2,4,34.2\n", [1, 2]),
        ("id,bilirubin\n1,1\n2,1\n,umol/L\n3,12\n", [-1, -1, -1, -1]),
        ("id,bilirubin_mg_l\n1,10\n2,20 L\n", [1, 2]),
        ("id,bilirubin\n1,1\n\ufeffID,Bilirubin\n2,2\n", [1, 2]),
    ],
)
def test_a_unit_stated_anywhere_is_used_or_makes_values_invalid(cli, text, expected):
    assert bilirubins(cli, text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "id,bilirubin,alt\n1,1,4\nid,bilirubin (umol/L),alt\n2,12,4\n",
            "row 2 is a second header",
        ),
        ("id,bilirubin,alt\n1,1,4\n2,1,4\nid,alt,bilirubin\n3,4,1\n", "row 3 is a second header"),
        ("id,unit,bilirubin\n1,umol/L,12\n", "`unit` holds units, but does not follow"),
        ("alt,unit,bilirubin\n40,umol/L,12\n", "`unit` holds units, but does not follow"),
        ("id,bilirubin,lab unit\n1,12,umol/L\n", "`lab unit` holds units"),
        ("id,bilirubin\n1,12\nAll bilirubin values in umol/L\n", "put it in the header"),
        ("bilirubin,doctor,unit\n12,A,umol/L\n", "`unit` holds units"),
        ("bilirubin,died,Units used\n12,0,mg/L\n9,1,mg/L\n", "`Units used` holds units"),
        ("bilirubin,year,unit\n12,2024,umol/L\n", "`unit` holds units"),
        ("bilirubin,alt,unit\n12,40,umol/L\n", "`unit` holds units"),
        ("bilirubin,urea,unit system\n12,5,SI\n", "`unit system` holds units"),
        ("id,alt,bilirubin\n1,4,12\nUnits: SI\n", "says that its units are SI"),
        ("id,bilirubin (mg/dL)\n,umol/L\n1,12\n", "is also said to be in umol/L"),
    ],
)
def test_a_layout_that_would_lose_a_unit_is_refused(cli, text, message):
    Path("t.csv").write_text(text)
    WARD.save("w.rules")
    run = cli("score", "w.rules", "t.csv", "--partial")
    assert (run.code, run.out) == (2, "") and message in run.err


@pytest.mark.parametrize(
    "title",
    [
        *("Units: SI", "Units,SI,", "# units = si", "Results in S.I. units", "Liver panel (SI)"),
        *("All values in µmol/L", "Unit: mg/L", "Bili [umol/L]", "Export\nMetric units\n"),
    ],
)
def test_a_title_that_states_other_units_needs_each_columns_unit(cli, title):
    Path("t.csv").write_text(f"{title}\nid,alt,bilirubin\n1,4,17.1\n2,4,34.2\n", "utf-8")
    WARD.save("w.rules")
    run = cli("score", "w.rules", "t.csv", "--partial")
    assert (run.code, run.out) == (2, "") and "the text above the header" in run.err
    with pytest.raises(RulesysError, match="`bilirubin` states none"):
        WARD.score(read_table("t.csv"), partial=True)
    scored = WARD.score(read_table("t.csv"), partial=True, units={"bilirubin": "umol/L"})
    assert scored["b"].tolist() == [1, 2]


def test_a_stated_unit_that_the_rules_cannot_confirm():
    frame = pd.DataFrame([USUAL])
    odd = ("bilirubin (umol/L serum)", "bilirubin (mg/g creatinine)", "bilirubin (umol/ltr)")
    for header in ("bilirubin (umol/L)", "Bilirubin, µmol/L", "bilirubin_umol_l", *odd):
        with pytest.raises(RulesysError, match=r"cannot confirm one; .* add `unit"):
            LEARNED.score(frame.rename(columns={"bilirubin": header}))
    for change in ({"bilirubin unit": "umol/L"}, {"bilirubin": "5 umol/L"}, {"glucose uom": "mM"}):
        assert LEARNED.score(frame.assign(**change))["y_status"].tolist() == ["invalid"]
        with pytest.raises(RulesysError, match="row 1"):
            bind(LEARNED.engine, frame.assign(**change)).require_units()
    assert LEARNED.score(frame.assign(glucose="1 g/L"))["y"].tolist() == [105]


@pytest.mark.parametrize(
    ("name", "unusual", "far"),
    [
        ("albumin", [1.2, 7], [21, 0, -1, 999]),
        ("bilirubin", [0.1, 60], [0, 171]),
        ("glucose", [30, 700], [5.5, 15, 999]),
    ],
)
def test_a_value_far_outside_seen_gets_no_answer(name, unusual, far):
    for value in (*unusual, *far):
        frame, status = pd.DataFrame([USUAL] * 9), "invalid" if value in far else "ok"
        frame[name] = [value, *[USUAL[name]] * 8]
        assert LEARNED.score(frame)["y_status"].tolist() == [status, *["ok"] * 8]
        assert LEARNED.evaluate(USUAL | {name: value})["y"].status == status


@pytest.mark.parametrize(
    ("seen", "ordinary", "far"),
    [
        ("1 to 15", [0], [-1]),
        ("2 to 51", [0], [-9]),
        ("0.1 to 6", [0, 0.01], [-0.1]),
        ("0.01 to 0.9", [0], [-1]),
        ("0.6 to 310", [0, 0.02], [-1]),
        ("0.4 to 9", [0.2], [0, 0.07]),
        ("3 to 50000", [1], [0, 0.01]),
        ("1 to 1.2", [0.8], [0]),
    ],
)
def test_a_value_may_reach_zero_if_seen_starts_next_to_it(seen, ordinary, far):
    system = rulesys.parse(f'input x unit "U/L" seen {seen} output y rule always y = x')
    for value in (*ordinary, *far):
        status = "invalid" if value in far else "ok"
        assert system.evaluate(x=value)["y"].status == status
        assert system.score(pd.DataFrame({"x": [value]}))["y_status"].tolist() == [status]


def test_the_seen_of_another_tools_file_withholds_nothing():
    imported = rulesys.parse("input x seen 0 to 10 output y rule always y = x")
    assert imported.score(pd.DataFrame({"x": [50, 60, 70, 80]}))["y"].tolist() == [50, 60, 70, 80]


def test_a_column_mostly_outside_seen():
    def bound(*values):
        return bind(LEARNED.engine, pd.DataFrame([USUAL | {"bilirubin": v} for v in values]))

    micromolar = bound(9, 45, 51, 60, 70)
    assert micromolar.invalid == {"bilirubin": 5}
    with pytest.raises(RulesysError, match=r"4 of the 5 values .* outside the 0\.2 to 28"):
        micromolar.require_usable()
    # So a fold of a sorted table may lie, and an estimator must answer it.
    sicker = bound(27, 29, 30, 31)
    assert sicker.invalid == {"bilirubin": 4} and len(sicker.require_usable()) == 1
    assert sicker.patients.columns["bilirubin"].low.tolist() == [27, 29, 30, 31]
    stated = pd.DataFrame([USUAL] * 4).assign(glucose=[290, 310, 320, 330])
    assert bind(LEARNED.engine, stated, units={"glucose": "mg/dL"}).invalid == {"glucose": 3}
    assert not bound(1, 2, 3, 29, 30).invalid and not bound(29, 30).invalid


@pytest.mark.parametrize("header", ["glucose", "glucose (mg/dL)", "glucose_mg_dl"])
def test_a_column_far_outside_seen_is_refused_whatever_its_header_says(header):
    frame = pd.DataFrame([USUAL] * 5).assign(glucose=[5.5, 7.1, 12, None, None])
    with pytest.raises(RulesysError, match="another unit"):
        bind(LEARNED.engine, frame.rename(columns={"glucose": header})).require_usable()


def test_an_estimator_refuses_a_column_of_categories_in_other_words():
    def bound(words):
        return bind(LEARNED.engine, pd.DataFrame([USUAL] * 12).assign(smoker=words * 6))

    with pytest.raises(RulesysError, match="recode it"):
        bound(["never", "ever"]).require_usable()
    assert len(bound(["never", "never"]).require_usable()) == 1


def test_the_way_out_for_an_input_with_no_unit_keeps_approvals(cli):
    Path("t.csv").write_text("id,Age (years)\n1,50\n")
    Path("a.rules").write_text("input age\noutput y\nrule r always y = age\n")
    Session("a.rules").step('accept r by "A"')
    assert '`column "Age (years)"`' in cli("score", "a.rules", "t.csv").err
    mended = Path("a.rules").read_text().replace("input age", 'input age column "Age (years)"')
    Path("a.rules").write_text(mended)
    run = cli("score", "a.rules", "t.csv")
    assert run.code == 0 and "1 of 1 rule approved" in run.err


def test_a_learner_never_pools_units_that_stand_under_another_header():
    table = pd.DataFrame({"glucose": [5.5, 99, 7.1, 140], "LBORRESU": ["mmol/L", "mg/dL"] * 2})
    with pytest.raises(RulesysError, match=r"`LBORRESU` holds units.*`glucose unit`"):
        infer_schema(table)
    assert len(infer_schema(table.assign(LBORRESU=["iv/im", "oral"] * 2)).variables) == 2


def test_a_declared_header_in_another_unit_never_loses_that_unit():
    curb65 = rulesys.load("curb65")
    well = {"age": 40, "confusion": "no", "RR": 14, "SBP": 120, "DBP": 80}
    for header in ("Urea (mmol/L)", "urea_mmol_l"):
        assert curb65.score(pd.DataFrame([well | {header: 8}]))["score"].tolist() == [1]
        with pytest.raises(RulesysError, match="put the unit after the value"):
            curb65.evaluate(well | {header: 8})


def test_any_dash_spells_a_category():
    system = rulesys.parse("""input stage values early ("1-2"), late ("3–4")
        output y rule always y = by stage (early: 1, late: 2)""")
    assert [system.evaluate(stage=text)["y"].value for text in ("1–2", "3-4")] == [1, 2]


def test_a_lone_quotation_mark_means_inches():
    system = rulesys.parse('input height unit "cm"  output y  rule always y = height')
    heights = [system.evaluate(height=text)["y"].value for text in ('70"', "70″", '"70"')]
    assert heights == [177.8, 177.8, 70]


def test_what_an_estimator_raises_on_and_warns_of():
    frame = pd.DataFrame([USUAL] * 5).assign(smoker=[1, 0, "maybe", True, None])
    frame.loc[3, "albumin"] = 40
    table = bind(LEARNED.engine, frame)
    assert [(p.input, p.kind, p.count) for p in table.problems] == [
        ("albumin", "extreme", 1),
        ("smoker", "category", 1),
    ]
    assert table.patients.columns["smoker"].low[:2].tolist() == [1, 0]
    assert "row 4: `40` is far outside" in table.require_usable()[0]
    with pytest.raises(RulesysError, match=r"(?s)`bilirubin`, row 2: `x` .*`glucose`, row 1"):
        bind(
            LEARNED.engine, frame.assign(bilirubin=[1, "x", 1, 1, 1], glucose="hi")
        ).require_usable()


def test_relabelling_keeps_a_renamed_columns_unit_column():
    frame = pd.DataFrame({"TB": [17.1, 2], "TB unit": ["umol/L", "mg/dL"], "bilirubin": 9, "k": 4})
    named = relabel(frame, WARD.model, columns={"bilirubin": "TB"}, units={"k": "mmol/L"})
    assert WARD.score(named, partial=True)["b"].tolist() == [1, 2]
    assert bind(WARD.engine, named, partial=True).unused == ["bilirubin (unused)", "k (mmol/L)"]


cells = st.sampled_from([3, 51.3, -9, None, 9000, "<5", "2 mg/dL", "34.2 H", "x", "1..2", "-9"])


@settings(max_examples=40, deadline=None)
@given(st.lists(st.tuples(cells, st.sampled_from(["umol/L", "mg/dl", "", "U/L"])), min_size=1))
def test_a_row_of_a_table_reads_like_the_same_patient_alone(rows):
    table = bind(
        WARD.engine, pd.DataFrame(rows, columns=["bilirubin", "bilirubin unit"]), partial=True
    )
    column = table.patients.columns["bilirubin"]
    alone = [WARD.evaluate(table.cells(row)).readings["bilirubin"][:3] for row in range(len(rows))]
    np.testing.assert_array_equal(np.array(alone).T, [column.states, column.low, column.high])


def test_the_published_cases_read_as_they_stand(shared):
    system = rulesys.parse("""
    input age  unit "years"
    input sex  values male, female
    input bun  unit "mg/dL", "mmol/L" * 2.8
    input creatinine  unit "mg/dL", "umol/L" / 88.4
    input bilirubin  unit "mg/dL", "umol/L" / 17.1
    input haemoglobin  unit "g/dL"
    input sodium  unit "mmol/L", "mEq/L"
    input systolic  unit "mmHg"
    input diastolic  unit "mmHg"
    input pulse  unit "/min"
    input respiratory_rate  unit "/min"
    """)
    paths = sorted((shared / "data/scores").glob("*.csv"))
    tables = [bind(system.engine, read_table(path), partial=True) for path in paths]
    assert sum(table.count for table in tables) == 102
    assert [problem for table in tables for problem in table.problems] == []


def test_many_different_cells_read_as_each_does_alone():
    endings = ["", " umol/L", " mg/dl", " umol/L H", " mmol/L", " U/L", " to 70", " H"]
    texts = [f"{sign}{n / 4:g}{end}" for n in range(-40, 99) for end in endings for sign in "+<"]
    texts += [text.lstrip("+") for text in texts]
    frame = pd.DataFrame({"bilirubin (umol/L)": texts})
    column = bind(WARD.engine, frame, partial=True).patients.columns["bilirubin"]
    read, micromolar = WARD.engine.readers["bilirubin"].read, WARD.model.inputs[1].units[1]
    problems = [column.problems[code] for code in column.problem]
    together = list(zip(column.states, column.low, column.high, problems, strict=True))
    assert together == [(*r[:3], r.problem) for r in (read(text, micromolar) for text in texts)]


@pytest.mark.parametrize("header", ["dose (MU)", "dose_MU", "Dose in MU"])
def test_a_capital_in_a_header_can_change_its_unit(header):
    system = rulesys.parse('input dose unit "mU" output y rule always y = dose')
    assert system.score(pd.DataFrame({header.replace("MU", "mU"): [5]}))["y"].tolist() == [5]
    with pytest.raises(RulesysError):
        system.score(pd.DataFrame({header: [5]}))


def test_fewer_than_one_held_out_patient_in_200_is_far_outside_seen(shared):
    paths = sorted((shared / "data/cohorts").glob("*.csv.gz"))
    assert len(paths) == 7
    for path in paths:
        matrix = infer_schema(read_table(path).drop(columns=["time", "event"])).training
        values, withheld = matrix.values[:, matrix.levels == 0], 0
        for training, held_out in KFold(3, shuffle=True, random_state=0).split(values):
            ends = np.nanmin(values[training], axis=0), np.nanmax(values[training], axis=0)
            low, high = np.array([*map(near_seen, *ends)]).T
            withheld += ((values[held_out] < low) | (values[held_out] > high)).any(axis=1).sum()
        assert withheld < len(values) / 200, path.name
