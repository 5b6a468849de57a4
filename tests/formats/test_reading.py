import csv
import datetime
import gzip
import io
import random
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rulesys
from rulesys.formats.schema import infer_schema
from rulesys.formats.tables import delimited, limits, read_table
from rulesys.formats.tables.reader import TableNote, open_table
from rulesys.model import RulesysError
from tests.support.ward import CLEAN, READ, RULES, outputs, rows_of

HEADER, BODY = CLEAN.split("\n", 1)
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
MICROMOLAR = "id,sex,alt,Bilirubin (µmol/L)\n007,M,40,8.55\nZoë,F,1234,55.575\n9,M,18,\n"

AS_SAVED = {
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": SEMICOLONS,
    "quoted decimal commas": CLEAN.replace("0.5", '"0,5"').replace("3.25", '"3,25"'),
    "thousands commas": CLEAN.replace("1234", '"1,234"'),
    "thousands points": SEMICOLONS.replace("1234", "1.234"),
    "thousands spaces": SEMICOLONS.replace("1234", "1\u202f234"),
    "three decimals": SEMICOLONS.replace("3,25", "3,250"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": MICROMOLAR.replace(",", "\t").encode("utf-16"),
    "windows": MICROMOLAR.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode()),
    "no last line end": CLEAN.rstrip(),
    "separator line": "sep=;\n" + SEMICOLONS,
    "titles": "Liver clinic, ward 3\nExported 2024-05-01\n\n" + CLEAN,
    "padded titles": "Liver clinic;;;\nExported:;2024-05-01;;\n;;;\n" + SEMICOLONS,
    "a title as wide as the header": "Ward,3 East,Printed by,admin\n\n" + CLEAN,
    "a title wider than the header": "Ward 3, East, May, draft, by admin\n" + CLEAN,
    "commas in headers and cells": SEMICOLONS.replace("id", "id, or name").replace("9;", "9, b;"),
    "grouped header": "patient,,labs,more\n" + CLEAN,
    "row of units": MICROMOLAR.replace(" (µmol/L)\n", "\n,,[U/L],[µmol/L]\n"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "spaces": CLEAN.replace(",", " , ").replace(" M ", ' "M"'),
    "letter case": CLEAN.swapcase(),
    "trailing separators": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "unit in a cell": CLEAN.replace("3.25", "55.575 µmol/L").replace("40", "40 U/L"),
    "missing code": MICROMOLAR.replace("18,", "18,-9"),
    "joined files": CLEAN.replace("9,M", HEADER + "\n9,M"),
}


@pytest.fixture
def score(cli):
    Path("ward.rules").write_text(RULES)

    def run(content, *options):
        Path("in.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return cli("score", "ward.rules", "in.csv", *options)

    return run


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def saved(book):
    book.save(file := io.BytesIO())
    return file.getvalue()


CELLS = [HEADER.split(","), [7, "M", 40, 0.5], ["Zoë", "F", 1234, 3.25], [9, "M", 18]]


@pytest.mark.parametrize("name", AS_SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(score, name):
    run = score(AS_SAVED[name])
    assert (run.code, outputs(run.out)) == (0, READ)
    assert next(iter(rows_of(run.out)[1].values())).strip().lower() == "zoë"
    results = rulesys.parse(RULES).score(read_table("in.csv"))
    assert results["a"].tolist() == [40, -1234, 18]
    np.testing.assert_array_equal(results["b"], [0.5, 3.25, np.nan])


@pytest.mark.parametrize("ending", ["(3 rows affected)\n", "Total,,1292,3.75\n"])
def test_what_stands_under_the_table_is_left_out_with_a_note(score, ending):
    run = score(CLEAN + ending)
    assert outputs(run.out) == READ and "left out" in run.err
    with pytest.warns(TableNote, match="left out"):
        assert len(read_table("in.csv")) == 3


PANEL = "name,sex,alt,bilirubin\nAnn,F,10,1\nBo,M,20,2\nCy,M,60,6\n"


@pytest.mark.parametrize(
    "ending",
    [
        *("Median,,20,2", "MEDIAN:,,21,", "Mean (SD),,30 (26.5),3 (2.6)", "IQR,,25,2.5"),
        *("SD,,26.5,2.65", "Std. Dev.,,26,3", "Min,,10,1", "Max,,60,6", "N,3,3,3", ",n =,3,3"),
        "count,,3,3\nmean,,30,3\nstd,,26,3\nmin,,10,1\n25%,,15,1.5\n50%,,20,2\nmax,,60,6",
    ],
)
def test_a_last_row_of_statistics_is_no_patient(tmp_path, ending):
    (path := tmp_path / "t.csv").write_text(f"{PANEL}{ending}\n")
    with pytest.warns(TableNote, match="left out"):
        assert read_table(path)["name"].tolist() == ["Ann", "Bo", "Cy"]


@pytest.mark.parametrize(
    ("text", "patients"),
    [
        (PANEL + "Max,M,60,6\n", 4),
        (PANEL + "Min,,10,4\n", 4),
        (PANEL + "SD,,26.5,7\n", 4),
        (PANEL + "Max,,5,1\nTotal,,95,10\n", 4),
        ("smoker,alt\nN,2\nY,9\nY,5\nN,3\n", 4),
        ("build,alt\naverage,2\nslim,4\naverage,3\n", 3),
        ("id,alt\nP1,2\nP2,4\nMax,9\n", 2),
    ],
)
def test_a_patient_is_not_taken_for_a_statistic(tmp_path, recwarn, text, patients):
    (path := tmp_path / "t.csv").write_text(text)
    assert len(read_table(path)) == patients


def test_thousands_are_not_split_at_the_spaces_of_a_header(tmp_path):
    path = tmp_path / "t.txt"
    path.write_text("platelet count\n250 000\n95 500\n900\n")
    assert read_table(path).to_dict("list") == {"platelet count": ["250000", "95500", "900"]}
    path.write_text("age platelet count\n40 95 500\n50 250 000\n")
    with pytest.raises(RulesysError, match="`250 000` under `platelet count` could be one"):
        read_table(path)
    path.write_text("age alt id\n40 120 007\n50 250 008\n")
    assert read_table(path)["alt"].tolist() == ["120", "250"]


def test_a_patient_called_total_is_kept(score):
    assert len(outputs(score(CLEAN + "Total,M,50,1\n").out)) == 4


@pytest.mark.parametrize(
    ("content", "cell", "as_comma", "as_point"),
    [
        ('sex,alt,bilirubin\nM,"1,234",2\n', "1,234", "1.234", "1234"),
        ("sex;alt;bilirubin\nM;1.234;2\n", "1.234", "1234", "1.234"),
        ('sex,alt,bilirubin\nM,1.234,"2,5"\n', "1.234", "1234", "1.234"),
    ],
)
def test_an_ambiguous_number_is_named_and_never_guessed(score, content, cell, as_comma, as_point):
    run = score(content)
    assert run.code == 1 and rows_of(run.out)[0]["a_status"] == "invalid"
    assert f"column alt: 1 invalid value\n  row 1: `{cell}` could have a decimal sign" in run.err
    with pytest.raises(RulesysError, match=f"`alt`, row 1: `{cell}"):
        infer_schema(read_table("in.csv"))
    assert outputs(score(content, "--decimal", ",").out)[0][0] == as_comma
    assert outputs(score(content, "--decimal", ".").out)[0][0] == as_point


def test_the_decimal_sign_may_show_only_in_the_last_block(score, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 16)
    run = score("sex;alt;bilirubin\nM;40;1,250\n" + "M;40;1\n" * 9 + "M;40;0,5\n")
    assert outputs(run.out)[0] == ("40", "1.25", "no")


def test_censored_cells_are_intervals_in_the_unit_of_their_column(score):
    rows = rows_of(score("sex;alt;bilirubin [umol/l]\nM;40;<3,42\nM;40;≥ 171\n").out)
    assert [row["flag"] for row in rows] == ["no", "yes"]
    assert float(rows[0]["b_high"]) == pytest.approx(0.2) and rows[1]["b_low"] == "10"


@pytest.mark.parametrize(
    ("content", "headers", "rows"),
    [
        ("id,sex,alt\n\nA,M,NA\nB,F,4\n", ["id", "sex", "alt"], 2),
        ("id,sex,alt\n\nA,M,\nB,F,4\n", ["id", "sex", "alt"], 2),
        ("id,sex,alt\n\nA,M,clotted\nB,M,4\n", ["id", "sex", "alt"], 2),
        ("a,b,,,\n1,2,x,y,z\n3,4,x,y,z\n", ["a", "b", "", "", ""], 2),
        ("Yearly,,,\nid,sex,2023,2024\nA,M,1,2\n", ["id", "sex", "2023", "2024"], 1),
        ("0,1\n5,6\n", ["0", "1"], 1),
    ],
)
def test_no_patient_is_taken_for_the_header(tmp_path, content, headers, rows):
    (tmp_path / "t.csv").write_text(content)
    table = read_table(tmp_path / "t.csv")
    assert (list(table), len(table)) == (headers, rows)


def test_one_column_with_decimal_commas(tmp_path):
    (tmp_path / "t.csv").write_text("bilirubin\n0,5\n3,25\n")
    assert read_table(tmp_path / "t.csv").to_dict("list") == {"bilirubin": ["0.5", "3.25"]}


@pytest.mark.parametrize(
    "first", ["M,Y,N", "m,y,s", "N/A,n/a,NA", "left/right,yes/no,up/down", "a,b,c"]
)
def test_a_first_patient_of_words_is_taken_for_no_header_or_units(tmp_path, first):
    (tmp_path / "t.csv").write_text(f"x,y,z\n{first}\nF,N,Y\nF,Y,Y\n")
    table = read_table(tmp_path / "t.csv")
    assert list(table) == ["x", "y", "z"] and len(table) == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        (CLEAN.replace("3.25", "3,25"), "line 3 has 5 cells, but the header has 4"),
        (CLEAN.replace(",F,", ","), "line 3 has 3 cells, but the header has 4"),
        (CLEAN.replace("Zoë", "Second ward\nZoë"), "line 3 has 1 cell"),
        (CLEAN.replace("0.5", '"0.5'), 'line 2: a quote (") opens a cell and is never closed'),
        (bytes(range(256)) * 8, "it is not a table"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "cannot be read as an .xls workbook"),
        (b"PK\x03\x04 cut short", "cannot be read as an .xlsx workbook"),
        (b"PAR1\x15\x04 cut short", "cannot read it"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cannot read it"),
    ],
)
def test_a_broken_file_is_refused_before_anything_is_written(score, content, message):
    run = score(content)
    assert (run.code, run.out) == (2, "")
    assert run.err.startswith("in.csv: ") and message in run.err


def test_another_encoding_can_be_named(score):
    run = score(CLEAN.replace("Zoë", "Зоя").encode("cp1251"), "--encoding", "cp1251")
    assert rows_of(run.out)[1]["id"] == "Зоя"
    assert "not all of it is utf-8" in score(CLEAN.encode("cp1252"), "--encoding", "utf-8").err


def test_a_workbook_with_a_cover_sheet_and_a_title(score):
    book = workbook(Cover=[["Audit"], ["Confidential"]], Labs=[["Ward 3"], [], *CELLS])
    book["Labs"]["A4"].number_format = "000"
    run = score(saved(book))
    assert outputs(run.out) == READ and rows_of(run.out)[0]["id"] == "007"


def test_a_sheet_is_chosen_by_name_and_others_are_mentioned(score):
    content = saved(workbook(May=CELLS, June=CELLS[:2]))
    assert "read the sheet `May`, and not `June`" in score(content).err
    assert outputs(score(content, "--sheet", "june").out) == READ[:1]
    assert "did you mean `June`?" in score(content, "--sheet", "Juni").err


def test_in_a_workbook_only_text_can_be_ambiguous(score):
    def first(cell):
        return rows_of(score(saved(workbook(S=[CELLS[0], [1, "M", cell, "0,5"]]))).out)[0]

    assert (first(1.234)["a"], first(1.234)["b"]) == ("1.234", "0.5")
    assert first("1.234")["a_status"] == first("1,234")["a_status"] == "invalid"


def test_dates_and_percentages_in_a_workbook(tmp_path):
    book = workbook(S=[["day", "protime"], [datetime.date(2024, 3, 5), 0.57]])
    book["S"]["B2"].number_format = "0%"
    book.save(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx").to_numpy().tolist() == [["2024-03-05", "57%"]]


def test_parquet_and_workbooks_come_through_standard_input_too(score, cli):
    frame = pd.read_csv(io.StringIO(CLEAN)).astype({"bilirubin": "float32", "sex": "category"})
    for content in (CLEAN, frame.to_parquet(), saved(workbook(S=CELLS))):
        assert outputs(cli("score", "ward.rules", "-", stdin=content).out) == READ


def test_limits(score, monkeypatch):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * (8 << 20))
    assert "would unpack to 8 MB" in score(packed.getvalue()).err
    assert "50,000 columns" in score("a," * limits.MOST_COLUMNS + "a\n").err
    assert "over the limit of" in score("a" * (limits.LONGEST_ROW + 1)).err
    monkeypatch.setattr(limits, "MOST_WORKBOOK_CELLS", 10)
    assert "more than 10 cells" in score(saved(workbook(S=CELLS))).err
    monkeypatch.setattr(limits, "MOST_CELLS_IN_MEMORY", 1000)
    with pytest.raises(RulesysError, match="hepatitis: it is too large to read whole"):
        read_table("hepatitis")


cell_texts = st.text('ab1 ,;"\n\t.é', max_size=6).filter(lambda text: not text.startswith(" "))


@settings(max_examples=80)
@given(
    st.lists(st.lists(cell_texts, min_size=2, max_size=2), max_size=8),
    st.sampled_from(",;\t"),
    st.sampled_from([1, 7, 1 << 20]),
)
def test_cells_come_back_as_written_wherever_blocks_end(tmp_path_factory, rows, separator, block):
    rows = [[str(number), *row] for number, row in enumerate(rows)]
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([["id", "x", "y"], *rows])
    with pytest.MonkeyPatch.context() as patch, open_table(path) as table:
        patch.setattr(delimited, "BLOCK", block)
        read = [list(row.values()) for part in table.blocks() for row in part.to_pylist()]
    assert (table.headers, read) == (["id", "x", "y"], rows)


@pytest.mark.filterwarnings("ignore::rulesys.formats.tables.TableNote")
def test_damaged_files_are_read_or_refused_cleanly(tmp_path):
    rng, path, read = random.Random(0), tmp_path / "damaged", 0
    seeds = [s if isinstance(s, bytes) else s.encode() for s in AS_SAVED.values()]
    seeds += [saved(workbook(S=CELLS)), pd.read_csv(io.StringIO(CLEAN)).to_parquet()] * 3
    for _ in range(400):
        data = bytearray(rng.choice(seeds))
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(data) + 1)
            data[at : at + rng.choice([0, 1, 1, 9])] = [rng.choice(b',;"\n\r\t 0.\x00\xe9(')]
        path.write_bytes(data)
        with suppress(RulesysError):
            table = read_table(path)
            read += 1
            infer_schema(table.iloc[:, 1:])
    assert read > 50
