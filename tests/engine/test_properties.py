"""What must hold for any rulebase. RULESYS_SEEDS=2000 runs a longer search."""

import itertools
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from random import Random

import numpy as np
import pandas as pd
import pytest

import rulesys
from rulesys.engine import compile_after, compile_now
from rulesys.engine.runtime.dispatch import DISPATCHER
from rulesys.formats.bind import bind
from rulesys.language import checked_text, format_rulebase, parse_rulebase
from tests.support.random_rulebases import random_patient, random_rulebase, random_value
from tests.support.reference import Reference, Unsettled

SEEDS = range(int(os.environ.get("RULESYS_SEEDS", 40)))


def close(found, wanted, within=1e-7):
    if wanted is None or isinstance(wanted, str):
        return found == wanted
    return found == pytest.approx(wanted, rel=within, abs=within)


def encloses(low, high, inner_low, inner_high, slack=1e-9):
    """Row by row; a row with no inner bounds passes."""
    with np.errstate(invalid="ignore"):
        below = inner_low >= low - slack * (1 + np.minimum(abs(low), 1e300))
        above = inner_high <= high + slack * (1 + np.minimum(abs(high), 1e300))
    return np.all((below & above) | np.isnan(inner_low))


def with_gaps(patient, random):
    """Some values unknown, censored or invalid."""
    gaps = {}
    for name, value in patient.items():
        forms = [value, value, value, None, None]
        if isinstance(value, float):
            forms += [f">={value}", f"<={value}", f"{value - 1.25}..{value + 0.5}"]
        gaps[name] = random.choice(forms)
    return gaps


@pytest.mark.parametrize("seed", SEEDS)
def test_engine_agrees_with_the_plain_reference(seed):
    system, random = rulesys.parse(random_rulebase(seed)), Random(seed)
    for _ in range(8):
        patient = random_patient(system.model, random)
        typed = dict(patient)
        if random.random() < 0.3:
            patient["sign"], typed["sign"] = ("no", 0.6, 0.25), "no (0.6, 0.25)"
        result, reference = system.evaluate(typed), Reference(system.model, patient)
        for output in system.model.outputs:
            try:
                wanted = reference.answer(output.name)
            except Unsettled:
                continue
            found = result[output.name]
            mamdani = system.model.method(output) == "centroid"
            assert found.status == wanted.status, (output.name, patient)
            assert close(found.value, wanted.value, 1e-4 if mamdani else 1e-7), (
                output.name,
                patient,
            )
            if wanted.bounds:
                assert close((found.low, found.high), wanted.bounds), (output.name, patient)
            for name, pair in wanted.pairs.items():
                assert close(found.classes[name][1:3], pair), (output.name, patient)
            for name, degree in wanted.degrees.items():
                assert close(found.classes[name].degree, degree), (output.name, patient)
            if mamdani:
                break  # the reference's grid is good to 1e-4, and later outputs would magnify that


def test_the_reference_answers_for_most_random_patients():
    """Or the test above would prove little."""
    answered = 0
    for seed in range(100):
        rulebase = parse_rulebase(random_rulebase(seed, methods=("average", "strongest")))
        try:
            answered += (
                Reference(rulebase, random_patient(rulebase, Random(0))).answer("out0").status
                == "ok"
            )
        except Unsettled:
            continue
    assert answered > 55


@pytest.mark.parametrize("seed", SEEDS)
def test_filling_in_unknowns_stays_within_bounds_and_keeps_ok_values(seed):
    methods = (
        "average",
        "sum",
        "centroid",
        "strongest",
        "vote",
        "points",
        "bisector",
        "mean_of_maxima",
    )
    system, random = rulesys.parse(random_rulebase(seed, methods=methods)), Random(seed)
    for _ in range(4):
        partial = system.evaluate(with_gaps(random_patient(system.model, random), random))
        completions = []
        for _ in range(12):
            completion = {}
            for variable in system.model.inputs:
                reading, value = partial.readings[variable.name], random_value(variable, random)
                if not variable.values:
                    value = min(max(value, reading.low), reading.high)
                elif reading.low == reading.high:
                    value = variable.categories[int(reading.low)]
                completion[variable.name] = value
            completions.append(system.evaluate(completion))
        for (name, wide), filled in itertools.product(partial.items(), completions):
            narrow, where = filled[name], (name, partial.patient, filled.patient)
            if wide.settled:
                assert narrow.status == wide.status and close(narrow.value, wide.value, 1e-9), where
            if narrow.classes and narrow.value:
                assert narrow.value in wide.possible, where
            if narrow.status == "invalid":
                continue
            if narrow.low is not None:
                assert encloses(wide.low, wide.high, narrow.low, narrow.high), where
            for label, (_, mu, nu, _) in narrow.classes.items():
                _, least, doubt, _ = wide.classes[label]
                assert encloses(least, 1 - doubt, mu, 1 - nu), where


@pytest.mark.parametrize("seed", SEEDS)
def test_bounds_are_exact_for_categories_and_thresholds(seed):
    methods = ("average", "sum", "strongest", "vote", "points")
    system = rulesys.parse(random_rulebase(seed, crisp=True, methods=methods, outputs=1))
    # Thresholds lie on halves, so the quarters reach every cell.
    grids = {"x": np.arange(41) / 4, "y": np.arange(41) / 4, "grade": ["mild", "fair", "grave"]}
    frame = pd.DataFrame(itertools.product(*grids.values()), columns=list(grids)).assign(
        z=5.0, sign="yes"
    )
    every, found = system.score(frame), system.evaluate(z=5, sign="yes")["out0"]
    outcomes = every[["out0", "out0_status"]].round(9).drop_duplicates()
    assert found.settled == (len(outcomes) == 1 and outcomes.iloc[0, 1] != "undetermined")
    if found.low is not None:
        assert close((found.low, found.high), (every["out0_low"].min(), every["out0_high"].max()))
    elif found.classes:
        batch = system.engine.evaluate_batch(bind(system.engine, frame).patients).outcomes["out0"]
        for code, (name, own) in enumerate(found.classes.items()):
            low, high = batch.bounds[2 * code : 2 * code + 2]
            assert close((own.low, own.high), (low.min(), high.max()))
            assert (name in found.possible) == batch.possible[code].any()


@pytest.mark.parametrize("seed", SEEDS)
def test_one_patient_equals_the_same_row_in_a_batch(seed):
    system, random = rulesys.parse(random_rulebase(seed)), Random(seed)
    patients = [random_patient(system.model, random) for _ in range(12)]
    patients[4:] = [with_gaps(patient, random) for patient in patients[4:]]
    patients[5]["x"], patients[6]["sign"] = "banana", "yes (0.7, 0.2)"
    frame = pd.DataFrame(patients)
    scores = system.score(frame[random.sample(list(frame), len(frame.columns))])
    for patient, (_, row) in zip(patients, scores.iterrows(), strict=True):
        for name, alone in system.evaluate(patient).items():
            expected = {"": alone.value, "_status": alone.status}
            expected |= {f"_is_{c}": d.degree for c, d in alone.classes.items()}
            expected |= {} if alone.classes else {"_low": alone.low, "_high": alone.high}
            for ending, value in expected.items():
                cell = row[name + ending]
                assert close(None if pd.isna(cell) else cell, value, 1e-11), (
                    name + ending,
                    patient,
                )


@pytest.mark.parametrize("seed", SEEDS)
def test_parsing_the_formatted_text_gives_the_same_model(seed):
    random = Random(seed)
    lines = random_rulebase(seed).split("\n")
    commented = [
        line
        + random.choice(
            ["", "", f" # after {n}", f"\n# own {n}", f"\n  # inner {n}\n", f"\n\n# apart {n}\n"]
        )
        for n, line in enumerate(lines)
    ]
    rulebase = parse_rulebase("\n".join(commented))
    text = format_rulebase(rulebase)
    assert parse_rulebase(text) == rulebase
    assert format_rulebase(parse_rulebase(text)) == text
    assert text.count("#") == "".join(commented).count("#")


@pytest.mark.parametrize("seed", SEEDS[:15])
def test_order_of_declarations_matters_only_under_ordered(seed):
    text, random = random_rulebase(seed).replace("\nordered", ""), Random(seed)
    system = rulesys.parse(text)
    declarations = random.sample(system.model.declarations, len(system.model.declarations))
    shuffled = rulesys.parse(checked_text(replace(system.model, declarations=tuple(declarations))))
    for _ in range(5):
        patient = random_patient(system.model, random)
        first, second = system.evaluate(patient), shuffled.evaluate(patient)
        for name in first:
            assert first[name].status == second[name].status
            assert close(first[name].value, second[name].value, 1e-6)


@pytest.mark.parametrize("seed", SEEDS[:10])
def test_numpy_and_compiled_kernels_agree(seed, monkeypatch):
    system, random = rulesys.parse(random_rulebase(seed)), Random(seed)
    frame = pd.DataFrame(
        with_gaps(random_patient(system.model, random), random) for _ in range(300)
    )
    compile_now()
    DISPATCHER.finish_compiling()
    compiled = system.score(frame)
    monkeypatch.setattr(DISPATCHER, "compiled", None)
    with compile_after(np.inf):
        interpreted = system.score(frame)
    assert DISPATCHER.compiled is None
    pd.testing.assert_frame_equal(compiled, interpreted, rtol=1e-9)


def test_threads_can_share_a_rulebase_from_its_first_use():
    random, alone = Random(1), rulesys.parse(random_rulebase(1))
    patients = [with_gaps(random_patient(alone.model, random), random) for _ in range(60)]
    shared = rulesys.parse(alone.text)
    compile_now()
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(lambda patient: shared.evaluate(patient).to_dict(), patients))
    assert together == [alone.evaluate(patient).to_dict() for patient in patients]


@pytest.mark.parametrize("seed", [*SEEDS[::4], 760])
def test_a_long_table_gives_each_row_what_a_short_one_does(seed):
    """Only in a long one are other rows' values tried for the unknowns. So this also shows up a
    search that leaves out a completion, as splitting a hesitant number would for seed 760."""
    system, random = rulesys.parse(random_rulebase(seed)), Random(seed)
    rows = [with_gaps(random_patient(system.model, random), random) for _ in range(600)]
    patients, engine = bind(system.engine, pd.DataFrame(rows)).patients, system.engine
    parts = [engine.evaluate_batch(patients[at : at + 100]).outcomes for at in range(0, 600, 100)]
    for name, whole in engine.evaluate_batch(patients).outcomes.items():
        for field in ("value", "status", "bounds", "possible"):
            apart = np.concatenate([getattr(part[name], field) for part in parts], axis=-1)
            np.testing.assert_array_equal(getattr(whole, field), apart)
