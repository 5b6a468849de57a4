"""What a table's columns hold, where no rulebase says."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rulesys
from rulesys.formats.bind import bind
from rulesys.formats.schema import infer_schema, missing_codes
from rulesys.formats.tables import read_table
from rulesys.formats.target import split_target
from rulesys.language import format_rulebase
from rulesys.model import RulesysError

NAN = np.nan
TERMS = rulesys.parse("""
input glucose  unit "mg/dL", "mmol/L" * 18
input absent
let double = 2 * glucose
let never = absent + glucose
""").model


def typed(*cells):
    """Numbers, or the text that each category stands for."""
    schema = infer_schema(pd.DataFrame({"x": cells}))
    (variable,), values = schema.variables, schema.training.values[:, 0]
    texts = [(*value.spellings, value.name)[0] for value in variable.values]
    return [texts[int(code)] for code in values] if texts else values.tolist()


def test_columns_are_typed_for_learners():
    np.testing.assert_array_equal(typed("1", " 2,5", "?", None), [1, 2.5, NAN, NAN])
    assert typed("40 U/L", "50u/l") == [40, 50] and typed("2.5 H", "1.5", "0.5*") == [2.5, 1.5, 0.5]
    assert typed("Male", "male ", "male", "F") == ["male", "male", "male", "F"]
    assert typed("01", "02", "01") == typed("1", "2 H", "1") == [1, 2, 1]
    stages = ("1", "2", "3a", "3b", "1", "1", "2", "2")
    for words in (("<40", ">=40"), ("01/02/2024", "03/04/2024"), ("0", "mild", "severe"), stages):
        assert tuple(typed(*words)) == words
    assert typed("<0.2", "1.5", "<0.2") == [0.2, 1.5, 0.2]
    notes = infer_schema(pd.DataFrame({"x": ["<0.2", "1.5", "<0.2"]})).notes
    assert notes == ("In 2 of the rows `x` is censored: taken at its limit.",)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (("1", "2", "haemolysed"), "row 3: `haemolysed` is not a number"),
        ((*["not done"] * 40, *map(str, range(20))), "row 1: `not done` is not a number"),
        (("1", "1", "85 umol/L"), "row 3: `85 umol/L` does not state the same unit"),
        (("5 mg/dL", "85 umol/L"), "partly in mg/dL and partly in umol/L"),
        ((1.0, 2.0, np.inf), "infinite"),
    ],
)
def test_a_stray_cell_never_turns_numbers_into_categories(cells, message):
    with pytest.raises(RulesysError, match=message):
        typed(*cells)


def test_every_bad_cell_is_named_at_once():
    table = pd.DataFrame({"a": np.arange(9) / 2, "b": np.arange(9) / 4}).astype(str)
    table.loc[[1, 6], "a"], table.loc[2, "b"] = "#REF!", "2.5."
    with pytest.raises(RulesysError, match=r"(?s)`a`, row 2: .* row 7: .*`b`, row 3: `2\.5\.`"):
        infer_schema(table)


def test_shipped_data_sets():
    hepatitis, bupa = read_table("hepatitis"), read_table("bupa")
    shapes = [infer_schema(table).training.values.shape for table in (hepatitis, bupa)]
    assert shapes == [(155, 20), (345, 7)]
    assert hepatitis["outcome"].value_counts().to_dict() == {"live": 123, "die": 32}
    with pytest.raises(RulesysError, match="did you mean `hepatitis`"):
        read_table("hepatitus")


@pytest.mark.parametrize(
    "columns",
    [
        {"glucose (mg/dL)": [90, 120.5, 200]},
        {"glucose_mg_dl": [90, 120.5, 200]},
        {"glucose": ["90 mg/dL", "1.205 g/L", "200 mg/dL"]},
        {"glucose": [90, 1.205, 200], "glucose unit": ["mg/dL", "g/L", "mg/dL"]},
        {"glucose": [90, 120.5, 200], "Unit": "mg/dL"},
    ],
)
def test_a_unit_is_taken_from_wherever_it_is_stated(columns):
    schema = infer_schema(pd.DataFrame(columns))
    assert [(v.name, v.unit, v.columns) for v in schema.variables] == [("glucose", "mg/dL", ())]
    assert schema.training.values.T.tolist() == [[90, 120.5, 200]]
    assert schema.matrix(pd.DataFrame({"Glucose [g/L]": [1.5]})).values.tolist() == [[150]]


def test_terms_declare_some_inputs_and_the_rest_are_inferred():
    table = pd.DataFrame(
        {"glucose": [5, 100, 6], "glucose unit": ["mmol/L", "mg/dL", "mmol/L"], "age": [3, 9, 4]}
    )
    with pytest.raises(RulesysError, match="factor between them is not known"):
        infer_schema(table)
    schema = pickle.loads(pickle.dumps(infer_schema(table, TERMS)))
    assert [v.name for v in schema.variables] == ["glucose", "double", "age"]
    assert schema.matrix(table).values.T.tolist() == [[90, 100, 108], [180, 200, 216], [3, 9, 4]]


PRESSURES, AMOUNTS = np.arange(60.0, 180, 2), np.round(np.geomspace(0.1, 60, 60), 1)


@pytest.mark.parametrize(
    ("values", "codes", "found"),
    [
        *((PRESSURES, [code], True) for code in (0, -1, -9, -99, 999, 9999)),
        (PRESSURES, [-1, 0, 998, 999], True),
        (np.arange(-20.0, 15), [-99], True),
        (AMOUNTS, [-1, 999], True),
        (np.array([1.0, 2]), [99], True),
        (AMOUNTS, [0], False),
        (AMOUNTS, [99], False),
        (np.arange(1.0, 30), [0], False),
        (np.arange(0.0, 30), [-1], False),
        (np.arange(-8.0, 9), [-9], False),
        (np.array([10.0, 20, 40]), [0, 99], False),
    ],
)
def test_a_round_code_far_from_the_rest_however_seldom(values, codes, found):
    distinct, counts = np.unique([*values, *values, *codes], return_counts=True)
    assert missing_codes(distinct, counts) == (codes if found else [])


def test_codes_can_be_given_or_denied():
    table = pd.DataFrame({"bp": [0, 77, *PRESSURES], "flag": [9, *[0, 1] * 30, 1]})

    def unknown(**options):
        return np.isnan(infer_schema(table, **options).training.values).sum(axis=0).tolist()

    assert unknown() == [1, 0] and "0 lies far" in infer_schema(table).notes[0]
    assert unknown(missing={"BP": []}) == [0, 0] and unknown(missing={"*": [0, 77]})[0] == 2
    assert infer_schema(table, missing={"flag": [9]}).variables[1].categories == ("no", "yes")


def test_a_doubtful_zero_is_pointed_out_where_other_columns_use_it_for_unknown():
    insulin = [0] * 20 + [*range(14, 26), *range(60, 330, 9)]
    table = pd.DataFrame({"bp": [0, 77, *PRESSURES], "insulin": insulin, "births": range(62)})
    table["births"] %= 13
    doubts = [note for note in infer_schema(table).notes if "0 was taken as a value" in note]
    assert len(doubts) == 1 and "`insulin`" in doubts[0]
    assert not infer_schema(table.drop(columns="bp")).notes


def test_uneven_whole_numbers_are_codes_and_even_ones_amounts():
    assert typed(*[3, 6, 7] * 5)[:3] == ["3", "6", "7"] and typed(*[1, 2, 3] * 5, 9)[-1] == 9
    assert typed(*[0] * 90, 1, *[2, 3] * 9)[-1] == 3  # a rare grade leaves a scale a scale


HEADERS = ["Hb", "hb", "Hb (g/L)", "Hb%", "Hb (day 7)", "if", "1st", "Lp(a)", "age_years", "a b"]


@settings(max_examples=40, deadline=None)
@given(st.lists(st.sampled_from([*HEADERS, "a_b", "Na (mmol/L)"]), min_size=1, unique=True))
def test_each_written_input_finds_its_own_column_again(headers):
    table = pd.DataFrame({h: np.arange(4) * 1.5 + len(h) + sum(map(ord, h)) for h in headers})
    schema = infer_schema(table)
    assert infer_schema(table.iloc[:, ::-1]).variables == schema.variables
    for variables in (schema.variables, *((v,) for v in schema.variables)):
        system = rulesys.parse(format_rulebase(rulesys.model.Rulebase(variables)))
        assert bind(system.engine, table).headers.items() <= schema.headers.items()


def test_a_unit_column_leaves_with_its_numbers():
    columns = ["age", "urea", "unit", "glucose", "glucose unit"]
    table = pd.DataFrame(
        [[50, 5, "mmol/L", 90, "mg/dL"], [60, 6, "mM", 7, "mmol/L"]], columns=columns
    )
    assert list(split_target(table, "urea > 5", drop=["glucose"]).inputs) == ["age"]
    with pytest.raises(RulesysError, match="partly in mg/dL and partly in mmol/L"):
        split_target(table, "glucose > 126")


def test_a_missing_code_does_not_meet_a_targets_condition():
    target = split_target(pd.DataFrame({"x": 1, "stay": [*range(20), 999]}), "stay > 9")
    assert (target.unlabelled, target.labels.tolist()) == (1, ["no"] * 10 + ["yes"] * 10)
