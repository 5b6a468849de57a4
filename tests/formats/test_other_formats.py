"""Workbooks, statistics packages' data sets, JSON Lines and text with spaces."""

import csv
import io
import json
import random
import subprocess
import sys
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
import xlwt

import rulesys
from rulesys.formats.tables import TableNote, delimited, read_table
from rulesys.formats.tables.workbooks.cells import cell_text
from rulesys.model import RulesysError
from tests.support.data_files import ARFF, SAMPLES
from tests.support.fuzz import damaged_data, is_read, sample
from tests.support.ward import CLEAN, READ, RULES, outputs, rows_of

WARD = rulesys.parse(RULES)
FRAME = pd.read_csv(io.StringIO(CLEAN), dtype={"id": str})


@pytest.fixture
def score(cli):
    Path("ward.rules").write_text(RULES)

    def run(content, *options):
        if content is not None:
            Path("in").write_bytes(content if isinstance(content, bytes) else content.encode())
        return cli("score", "ward.rules", "in", *options)

    return run


RECORDS = [
    {"id": "007", "sex": "M", "alt": 40, "bilirubin": 0.5},
    {"sex": "F", "id": "Zoë", "alt": "1234 U/L", "bilirubin": 3.25, "visits": [1]},
    {"id": 9, "sex": "M", "alt": 18, "bilirubin": None},
]
TEXTS = {
    "arff": ARFF,
    "json lines": "\n".join(map(json.dumps, RECORDS)) + "\n\n",
    "json": json.dumps(RECORDS, indent=2),
    "spaces": "id sex alt bilirubin\n007 M 40 0.5\nZoë F 1234 3.25\n9 M 18 NA\n",
    "aligned": '  id sex  alt bilirubin\n 007   M   40       0,5 \n"Zoë K" F 1234 3,25\n9 M 18 ?',
}


@pytest.mark.parametrize("name", TEXTS)
def test_other_kinds_of_text(score, name):
    run = score(TEXTS[name])
    assert (run.code, outputs(run.out), rows_of(run.out)[0]["id"]) == (0, READ, "007")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            ARFF.replace("9,M", "9,5%"),
            "ARFF: Data value 5% not found in nominal declaration, at line 11",
        ),
        ('{"alt": 1}\n{"alt": 2\n', "line 2, column 10"),
        ('{"alt": 1}\n[2]\n', "line 2: a patient is an object"),
        ('{"alt": 1, "alt": 2}', "the same key twice"),
        ("sex alt bilirubin\nM 40 1\nF 3\nM 5 1\n", "line 3 has 2 cells"),
        ("<html><table><tr><td>alt</td>", "web page"),
        ("52,1.2,0\n61,0.8,1\n", "it has no header"),
        ("M,40,0.5\nF,18,1\nM,20,2\n", "it has no header"),
    ],
)
def test_text_that_cannot_be_used(score, content, message):
    run = score(content)
    assert run.code == 2 and message in run.err


def test_an_integer_in_arff_is_any_number_as_it_is_to_weka(tmp_path):
    (tmp_path / "t").write_text(ARFF.replace(",40,", ",2.9,").replace(",18,", ",1e999,"), "utf-8")
    assert read_table(tmp_path / "t")["alt"].tolist() == ["2.9", "1234", "inf"]


@pytest.mark.parametrize(
    "cells", ["85 umol/L\n9 umol/L", "85\n9", "85\n9\n2.1 H", "< 0.2\n> 3", "2.1 H\n3 H\n4 to 6"]
)
def test_one_column_with_spaces_stays_one(tmp_path, cells):
    (tmp_path / "t").write_text(f"total bilirubin\n{cells}\n")
    assert list(read_table(tmp_path / "t")) == ["total bilirubin"]


@pytest.mark.parametrize("kind", ["sav", "xport"])
def test_a_statistics_packages_data_set(score, kind):
    write = getattr(pytest.importorskip("pyreadstat"), f"write_{kind}")
    write(FRAME.rename(columns={"bilirubin": "v4"}), "in", column_labels={"v4": "Bilirubin"})
    assert outputs(score(None).out) == READ
    assert WARD.score(read_table("in"))["b"].tolist()[:2] == [0.5, 3.25]


@pytest.mark.parametrize("version", [114, 118])
def test_statas_short_floats_and_labels(tmp_path, version):
    pytest.importorskip("pyreadstat")
    frame = pd.DataFrame({"inr": [2.3, None], "sex": ["M", "F"]})
    frame.astype({"inr": "float32", "sex": "category"}).to_stata(tmp_path / "t", version=version)
    table = read_table(tmp_path / "t")
    assert (table["inr"].fillna(0).tolist(), table["sex"].tolist()) == ([2.3, 0], ["M", "F"])


def test_a_damaged_data_set_is_refused(score):
    pytest.importorskip("pyreadstat").write_sav(FRAME, "in")
    run = score(Path("in").read_bytes()[:200])
    assert run.code == 2 and "cannot be read as a .sav data set" in run.err


def test_a_variable_with_no_name_is_refused(score):
    pytest.importorskip("pyreadstat")
    run = score(sample(".dta").replace(b"bilirubin", b"\0ilirubin"))
    assert run.code == 2 and "variable 4 has no name" in run.err


def test_labels_units_and_missing_codes_in_spss(tmp_path):
    frame = pd.DataFrame({"sex": [1, 2, 8], "bili": [51.3, 77, 99], "pain": [0, 4, 10]})
    frame["ascites"], frame["eyes"] = [1, 2, 2], [1, 4, 4]
    pytest.importorskip("pyreadstat").write_sav(
        frame,
        tmp_path / "t.sav",
        column_labels={"bili": "Bilirubin (umol/L)"},
        missing_ranges={"bili": [77]},
        variable_value_labels={
            "sex": {1: "Male", 2: "Female", 8: "Refused"},
            "bili": {99: "not measured"},
            "pain": {0: "none", 10: "worst"},
            "ascites": {1: "nein", 2: "ja"},
            "eyes": {1: "never", 4: "spontaneously"},
        },
    )
    table = read_table(tmp_path / "t.sav")
    assert table["sex"].tolist() == ["Male", "Female", ""] and table["pain"].tolist() == [0, 4, 10]
    assert WARD.score(table, partial=True)["b"].fillna(-1).tolist() == [3, -1, -1]
    rules = "input eyes input ascites values {} output y rule always y = eyes * by ascites {}"
    spelt = rulesys.parse(rules.format('yes ("2"), no ("1")', "(yes: 10, no: 1)"))
    assert spelt.score(table)["y"].tolist() == [1, 40, 40]
    # The code of `nein` is 1, which must not be read as the usual 1 for yes.
    plain = rulesys.parse(rules.format("yes, no", "(yes: 10, no: 1)"))
    assert set(plain.score(table)["y_status"]) == {"invalid"}


def test_an_old_excel_workbook(score):
    book = xlwt.Workbook()
    sheet, micromolar = book.add_sheet("Labs"), xlwt.easyxf(num_format_str='0.0" umol/L"')
    for row, cells in enumerate([list(FRAME), ["a", "M", 40], ["b", "F", 1234], ["c", "M", 18]]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    sheet.write(1, 3, 0.5)
    sheet.write(2, 3, 55.575, micromolar)
    book.save("in")
    assert outputs(score(None).out) == READ


def test_an_opendocument_workbook(score):
    FRAME.assign(note="x").to_excel("t.ods", index=False)
    assert outputs(score(Path("t.ods").read_bytes()).out) == READ
    with zipfile.ZipFile("t.ods") as source, zipfile.ZipFile("in", "w") as edited:
        for name in source.namelist():
            xml = source.read(name).replace(b'"3.25"', b'"55.575"')
            xml = xml.replace(b">3.25<", ">55,6 µmol/L<".encode())
            endless = b'<table:table-row table:number-rows-repeated="1000000"><table:table-cell '
            endless += b'table:number-columns-repeated="1024"/></table:table-row></table:table>'
            edited.writestr(name, xml.replace(b"</table:table>", endless))
    assert outputs(score(None).out) == READ


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (12, '0.0" umol/L"_)', "12 umol/L"),
        (12.25, '[Red]0.0\\ "umol/L";\\-0.0" umol/L"', "12.25 umol/L"),
        (12, "General\\ \\m\\g\\/\\d\\L", "12 mg/dL"),
        (12, "0\\ [$µmol/L-407]", "12 µmol/L"),
        (0.57, "0.0%_)", "57%"),
        (57, '0"%"', "57 %"),
        (3, '"<"0.0', "<3"),
        (3, '[<=3]"<"0" U/L";0" U/L"', "<3 U/L"),
        (4, '[<=3]"<"0" U/L";0" U/L"', "4 U/L"),
        (-1234.5, "#,##0.00_);[Red](#,##0.00)", "-1234.5"),
        (7, '"No. "0', "7"),
    ],
)
def test_what_a_number_format_adds(value, number_format, text):
    assert cell_text(value, number_format) == text


def sheet_of(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def test_merged_cells_belong_to_each_of_their_rows(score):
    book = sheet_of(["sex", "alt", "bilirubin", None], ["M", 1, 17.1, "umol/L"], [None, 2, 34.2])
    for cells in ("C1:D1", "A2:A3", "D2:D3"):
        book.active.merge_cells(cells)
    book.save("in")
    assert outputs(score(None).out) == [("1", "1", "no"), ("2", "2", "no")]


def test_a_formula_without_a_saved_value_is_invalid_and_named(score):
    sheet_of(["sex", "alt", "bilirubin"], ["M", 40, "=85/17.1"], ["F", 9, 1]).save("in")
    run = score(None)
    assert run.code == 1 and "row 1: `formula in C2 with no saved value`" in run.err


@pytest.mark.parametrize("block", [16, 1 << 20])
@pytest.mark.parametrize("ending", ["Total;;820;\n", "Mean;;20,5;0,5\nMax;;40;0,5\n"])
def test_totals_under_a_table_of_many_blocks(tmp_path, monkeypatch, block, ending):
    monkeypatch.setattr(delimited, "BLOCK", block)
    rows = "".join(f"p{alt};M;{alt};0,5\n" for alt in range(1, 40)) + "Max;M;40;0,5\n"
    (tmp_path / "t").write_text("id;sex;alt;bilirubin\n" + rows + ending)
    with pytest.warns(TableNote, match="of totals"):
        assert read_table(tmp_path / "t")["alt"].tolist() == [str(n) for n in range(1, 41)]


def test_a_long_cell_leaves_the_csv_modules_limit_as_it_was(tmp_path):
    (tmp_path / "t").write_text(f"id,note\n1,{'x' * 200_000}\n")
    before = csv.field_size_limit()
    assert len(read_table(tmp_path / "t")["note"][0]) == 200_000
    assert csv.field_size_limit() == before
    program = (
        "import csv; a = csv.field_size_limit(); import rulesys.formats.tables.delimited;"
        "assert csv.field_size_limit() == a"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_an_excel_result_keeps_each_kind_of_cell(cli):
    texts = ["007", "1.50", "2.05", "0.0001", "-3", " a<b & c\r\n", "x\x01", "123456789012", ""]
    frame = pd.DataFrame({"text": texts, "big": 10**15, "flag": True, "alt": 5, "x": float("inf")})
    frame.assign(visits=[[1]] * 9, nothing=None).to_parquet("in.parquet")
    Path("ward.rules").write_text(RULES)
    assert cli("score", "ward.rules", "in.parquet", "--partial", "-o", "out.xlsx").code == 0
    rows = list(openpyxl.load_workbook("out.xlsx").active.iter_rows(min_row=2, values_only=True))
    expected = ["007", "1.50", 2.05, 0.0001, -3, " a<b & c\r\n", "x\ufffd", "123456789012", None]
    assert [row[0] for row in rows] == expected
    assert rows[0][1:7] == ("1000000000000000", True, 5, "inf", "[1]", None)


def test_damaged_files_of_each_format_are_read_or_refused_cleanly(tmp_path):
    path = tmp_path / "t"
    seeds = [text.encode() for text in TEXTS.values()]
    refused = 0
    for seed in seeds:
        for at in range(1, len(seed), len(seed) // 25):
            for damaged in (seed[:at], seed[:at] + b'"{' + seed[at + 2 :]):
                path.write_bytes(damaged)
                try:
                    read_table(path)
                except RulesysError:
                    refused += 1
    assert refused > 50


@pytest.mark.parametrize("kind", SAMPLES)
def test_a_command_answers_for_a_damaged_file_or_names_it(kind):
    rng, tries = random.Random(0), 2 if kind in (".sav", ".dta") else 15  # those start a process
    assert is_read(sample(kind), kind)
    for _ in range(tries):
        is_read(damaged_data(kind, rng), kind)
