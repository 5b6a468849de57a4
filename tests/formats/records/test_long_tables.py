import io
import json
from pathlib import Path

import pandas as pd
import pytest

import rulesys
from rulesys.records import evaluate_record, score_records
from tests.support.loopback import two_workers

HEADER = "patient,time,test,value,unit\n"
LABS = (
    HEADER
    + "A,2024-01-13 08:00,Creatinine,80,umol/L\n"
    + "A,2024-01-14 20:30,Creatinine,1.9,mg/dL\n"
    + "B,2024-01-02 09:00,2160-0,1.1,mg/dL\n"
)
PEOPLE = (
    "patient,sex,DOB,admitted,died\nB,F,1960-02-29,2024-01-03,no\nA,M,1964-01-15,2024-01-14,yes\n"
)


@pytest.fixture
def score(cli):
    def run(rules, labs, *options, people=None):
        Path("labs.csv").write_text(labs, encoding="utf-8")
        if people:
            Path("people.csv").write_text(people, encoding="utf-8")
            options += ("--patients", "people.csv")
        done = cli("score", rules, "labs.csv", "--long", *options)
        rows = done.out and pd.read_csv(io.StringIO(done.out), dtype=str, keep_default_na=False)
        return rows, done

    return run


def test_the_result_begins_with_the_inputs_as_they_were_used(score):
    rows, done = score("aki", LABS, "--at", "each")
    assert list(rows)[:6] == ["patient", "at", "creatinine", "low_48h", "low_7d", "stage"]
    assert list(rows["at"]) == ["2024-01-13 08:00:00", "2024-01-14 20:30:00", "2024-01-02 09:00:00"]
    assert list(rows["stage"]) == ["", "stage_2", ""]
    assert float(rows["low_7d"][1]) == pytest.approx(80 / 88.4)
    assert done.code == 0 and "2 patients scored, at 3 times" in done.err


def test_padding_does_not_make_two_patients_of_one(score):
    rows, _ = score("aki", LABS.replace("A,", "A\0\0,", 1), "--at", "each")
    assert list(rows["stage"]) == ["", "stage_2", ""]


def test_a_refusal_names_the_file(score, cli):
    assert score("aki", LABS.replace("B,", ","))[1].err.startswith("labs.csv: the result `1.1`")
    Path("beds.csv").write_text("patient,bed\nA,4\n")
    assert cli("score", "aki", "beds.csv", "--at", "now").err.startswith("beds.csv: ")


def test_a_stale_result_is_unknown_and_the_note_gives_its_age(score):
    rows, _ = score("ckd", LABS, "--at", "2024-01-15", people=PEOPLE)
    assert list(rows["age"]) == ["60", "63"] and list(rows["creatinine"]) == ["1.9", ""]
    assert rows["notes"][1].startswith("creatinine is 12 days old, and is fresh for 7 days; ")


def test_a_column_of_the_patients_gives_their_times_and_their_outcomes_follow(score):
    rows, _ = score(
        "ckd", LABS, "--at", "admitted", people=PEOPLE + "A,M,1964-01-15,2024-01-01,no\n"
    )
    assert list(rows["at"]) == ["2024-01-01", "2024-01-14", "2024-01-03"]
    assert [cell[:4] for cell in rows["creatinine"]] == ["", "0.90", "1.1"]
    assert list(rows["age"]) == ["59", "59", "63"] and list(rows["died"]) == ["no", "yes", "no"]


@pytest.mark.parametrize(
    "first, second, options",
    [
        ("13/01/2024 8:00", "14/01/2024 20:30", ()),
        ("1/13/24 8:00 AM", "1/14/24 8:30 PM", ()),
        ("13.01.2024 08:00", "14.1.2024 20:30:00", ()),
        ("13 Jan 2024 08:00", '"January 14, 2024 8:30 pm"', ()),
        ("2024/01/13T08:00", "20240114T2030", ()),
        ("2024-01-13T08:00Z", "2024-01-14 21:30+01:00", ("--timezone", "UTC")),
        ("2024-01-13T03:00-0500", "2024-01-14 20:30", ("--timezone", "Europe/London")),
    ],
)
def test_dates_as_people_save_them(first, second, options, score):
    labs = f"{HEADER}A,{second},SCr,2,mg/dL\nA,{first},SCr,1,mg/dL\n"
    rows, _ = score("aki", labs, "--at", "each", *options)
    assert [at[:16] for at in rows["at"]] == ["2024-01-13 08:00", "2024-01-14 20:30"]


@pytest.mark.parametrize(
    "first, second, options, said",
    [
        ("01/02/2024", "03/02/2024", (), "say which with --dates dmy or --dates mdy"),
        ("13/02/2024", "02/14/2024", (), "the day first in `13/02/2024`"),
        ("13/02/2024", "14/02/2024", ("--dates", "mdy"), "which is not mdy"),
        ("2024-01-13 08:00Z", "2024-01-14 08:00", (), "states no time zone"),
        ("2024-10-27 01:30", "2024-10-28", ("--timezone", "Europe/London"), "change of the clocks"),
        ("2024-03-31 01:30", "2024-10-28", ("--timezone", "Europe/London"), "change of the clocks"),
        ("2024-02-30", "2024-03-01", (), "`2024-02-30` is not a date"),
        ("45304", "45305", (), "is not a date"),
        ("13 Jan", "14 Jan", (), "is not a date"),
        ("13 Jan 2024 08:00 CST", "2024-03-01", (), "is not a date"),
        ("2024-01-13", "2024-01-14", ("--timezone", "Mars"), "not a time zone"),
    ],
)
def test_a_date_is_never_guessed(first, second, options, said, score):
    _, done = score("aki", f"{HEADER}A,{first},SCr,1,mg/dL\nA,{second},SCr,2,mg/dL\n", *options)
    assert (done.code, done.out) == (2, "") and said in done.err


def test_the_order_of_day_and_month_can_be_given(score):
    labs = f"{HEADER}A,01/02/2024,SCr,1,mg/dL\n"
    for order, at in (("dmy", "2024-02-01"), ("mdy", "2024-01-02")):
        assert list(score("aki", labs, "--at", "each", "--dates", order)[0]["at"]) == [at]


@pytest.mark.parametrize(
    "labs, options",
    [
        ("MRN;Date;Time;Analyte;Result;Units\nA;14.01.2024;08:00;Creatinine;1,5;mg/dL\n", ()),
        ("id,date,test,value\nA,2024-01-14,Creatinine (umol/L),132.6\n", ()),
        ("id,date,test,value\nA,2024-01-14,Creatinine,132.6 umol/L\n", ()),
        ("id,date,test,value\nA,2024-01-14,Creatinine,132.6\n", ("--unit", "creatinine=umol/L")),
        (
            "who,date,test,value\nA,2024-01-14,KREA,1.5\n",
            ("--column", "patient=who", "--column", "creatinine=KREA"),
        ),
        (
            "id,date,loinc,test,value\nA,2024-01-14,2160-0,x,1.5\nA,2024-01-15,2161-8,Creatinine,9\n",
            (),
        ),
        (
            "id,date,test,value,status\nA,2024-01-14,SCr,1.5,final\nA,2024-01-15,SCr,9,Cancelled\n",
            (),
        ),
        ("id,date,test,value\nA,2024-01-14,SCr,1.5\nA,2024-01-14,SCr,1.5\nA,2024-01-15,SCr,\n", ()),
    ],
)
def test_exports_as_laboratories_write_them(labs, options, score):
    rows, done = score("aki", labs, "--at", "2024-01-16", *options)
    assert done.code == 0 and [float(cell) for cell in rows["creatinine"]] == [pytest.approx(1.5)]


@pytest.mark.parametrize("result", ["1.5,", "1.5,mg/L/h", "132,mg/dL", "see note,mg/dL"])
def test_an_unusable_result_is_invalid_and_is_not_replaced_by_an_older_one(result, score):
    rows, done = score("aki", f"{LABS}A,2024-01-15,Creatinine,{result}\n", "--at", "latest")
    assert done.code == 1 and rows["stage_status"][0] == "invalid"
    assert rulesys.load("aki").evaluate(creatinine=rows["creatinine"][0]).invalid == ["creatinine"]


def test_a_diagnosis_is_yes_from_its_date_and_otherwise_unknown(score):
    labs = f"{HEADER}A,2020-05-01,E11.9,,\nA,2025-01-01,I50.0,,\nB,2020-05-01,E03.9,,\n"
    rows, _ = score("cha2ds2_vasc", labs, "--at", "2024-01-01")
    assert rows[["diabetes", "heart_failure"]].to_numpy().tolist() == [["yes", ""], ["", ""]]


def test_two_categories_at_one_time_are_invalid(score):
    labs = f"{HEADER}A,2024-01-01,ACVPU,A,\nA,2024-01-01,ACVPU,U,\n"
    assert list(score("news2", labs, "--at", "each")[0]["consciousness"]) == ["(results disagree)"]


@pytest.mark.parametrize(
    "labs, people, options, said",
    [
        ("a,b,c\n1,2,3\n", None, (), "no column is called `patient`"),
        (f"{HEADER}A,2024-01-01,KREA,1,mg/dL\n", None, (), "it has `KREA`"),
        (f"{HEADER},2024-01-01,SCr,1,mg/dL\n", None, (), "has no patient"),
        (LABS, PEOPLE + "A,F,1990-01-01,,\n", (), "`A` has two rows"),
        (LABS, PEOPLE.replace("1964-01-15", "15/01/64"), (), "either century"),
        (LABS, PEOPLE, ("--at", "discharged"), "none of now, latest"),
        (LABS, PEOPLE, ("-o", "people.csv"), "this is an input"),
    ],
)
def test_what_cannot_be_read_is_named(labs, people, options, said, score):
    _, done = score("ckd", labs, *options, people=people)
    assert done.code == 2 and said in done.err


def test_a_birthday_on_a_leap_day_comes_on_the_first_of_march(cli):
    Path("people.csv").write_text("birth_date,on\n2000-02-29,2023-02-28\n2000-02-29,2023-03-01\n")
    done = cli("score", "cha2ds2_vasc", "people.csv", "--at", "on", "--json")
    assert [row["age"] for row in json.loads(done.out)["results"]] == ["22", "23"]


def test_an_explanation_says_which_result_was_used():
    table = pd.read_csv(io.StringIO(LABS))
    result = evaluate_record(rulesys.load("aki"), table, patient="A", at="latest")
    said = " ".join(result.explain().split())
    assert "0.905 mg/dL, the lowest of 1 result, taken 2024-01-13 08:00:00, 36 hours before" in said
    assert result.to_dict()["record"]["inputs"]["creatinine"]["taken"] == "2024-01-14 20:30:00"


def test_a_long_table_scores_as_its_wide_form_does(shared):
    labs, people = (pd.read_csv(shared / f"data/pbc_{name}.csv") for name in ("long", "patients"))
    wide = labs.pivot(index=["patient", "time"], columns="test", values="value")
    wide = wide.groupby("patient").ffill().reset_index().merge(people)
    now, born = pd.to_datetime(wide["time"]).dt, pd.to_datetime(wide["birth_date"]).dt
    wide["age"] = now.year - born.year - (now.strftime("%m%d") < born.strftime("%m%d"))
    liver = rulesys.load("liver")
    expected = liver.score(wide, partial=True)
    found = score_records(liver, shared / "data/pbc_long.csv", patients=people, at="each")
    pd.testing.assert_frame_equal(found[list(expected)].astype(object), expected.astype(object))


def test_a_cluster_gives_the_same_rows(score):
    with two_workers() as cluster:
        there, _ = score("aki", LABS, "--at", "each", "--scheduler", cluster.scheduler_address)
    pd.testing.assert_frame_equal(there, score("aki", LABS, "--at", "each")[0])


def test_a_result_with_no_time_may_be_the_latest(score):
    labs = HEADER + "".join(
        f"{patient},{time},creatinine,{value},mg/dL\n"
        for patient, time, value in [
            *((p, t, 1) for p in "ABC" for t in ("2024-01-13", "2024-01-14")),
            ("A", "", 3.4),
            ("C", "", 1),
        ]
    )
    rows, _ = score("aki", labs, "--at", "latest")
    assert list(rows["creatinine"]) == ["1..3.4", "1", "1"]
    assert list(rows["stage"]) == ["", "none", "none"]
    result = evaluate_record(rulesys.load("aki"), "labs.csv", patient="A", at="latest")
    assert "a result with no time" in result.origins_text()


def test_a_title_that_states_other_units_is_not_ignored(score):
    labs = "Units: SI\npatient,time,test,value\nA,2024-01-13,Creatinine,17.68\n"
    _, done = score("aki", labs, "--at", "each")
    assert (done.code, done.out) == (2, "") and "labs.csv: the text above the header" in done.err
    rows, _ = score("aki", labs, "--at", "each", "--unit", "creatinine=umol/L")
    assert list(rows["creatinine"]) == ["0.2"]
    _, done = score("ckd", LABS, people="Units: SI\npatient,sex,age,acr\nA,M,60,4\nB,F,50,9\n")
    assert done.code == 2 and "the column `acr` states none" in done.err
