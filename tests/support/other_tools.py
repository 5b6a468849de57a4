"""Runs fuzzylite and Octave, and compares our results with theirs and with public tables."""

import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import rulesys
from rulesys.api import System
from rulesys.formats.systems import read_system
from tests.support.paths import SHARED

PUBLIC = SHARED / "formats"
ENDINGS = (".fis", ".fcl", ".fll")

ON_LINE_CORNERS = {"4": (3.0, 4.0, 5.0), "5": (4.0, 5.0, 6.0), "6": (5.0, 6.0, 7.0)}
"""The inputs behind jFuzzyLogic's on_line_variable tables, read off the feet and peak of `good`."""


def cause(error: rulesys.RulebaseError) -> str:
    return error.diagnostics[0].message


def values(system: System, rows: pd.DataFrame, outputs: list[str] | None = None) -> np.ndarray:
    """NaN where an output has no value."""
    scores = system.score(rows)
    return scores[outputs or [output.name for output in system.model.outputs]].to_numpy(float)


def gaps(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """For each output, the largest difference. Infinite if only one side has a value."""
    mine, other = np.isfinite(ours), np.isfinite(theirs)
    with np.errstate(invalid="ignore"):
        apart = np.where(mine & other, np.abs(ours - theirs), np.where(mine == other, 0, np.inf))
    return apart.max(axis=0)


def conversions() -> Iterator[tuple[Path, System | str]]:
    for path in sorted(p for p in PUBLIC.rglob("*") if p.suffix in ENDINGS):
        try:
            yield path, System.of_model(read_system(path).model)
        except rulesys.RulebaseError as error:
            yield path, cause(error)


def fld_miss(table: Path, system: System) -> str:
    """Empty if the system matches fuzzylite's table within TOLERANCES.md."""
    expected = pd.read_csv(table, sep=r"\s+")
    count = len(system.model.inputs)
    rows = expected.iloc[:, :count].set_axis([v.name for v in system.model.inputs], axis=1)
    outputs = system.model.outputs[: expected.shape[1] - count]
    ours = values(system, rows, [output.name for output in outputs])
    for output, gap in zip(outputs, gaps(ours, expected.to_numpy()[:, count:]), strict=True):
        allowed = 2e-3 if table.stem.startswith("invkine") else 1e-4
        if (method := system.model.method(output)).is_mamdani:
            # A maximum lies on the table's grid of 500 points, up to half a step away.
            allowed = (1.001e-3 if method.uses_maxima else 5e-4) * (
                output.range[1] - output.range[0]
            )
        if gap > allowed:
            return f"`{output.name}` ({method}) differs by {gap:.2g}, beyond {allowed:.2g}"
    return ""


def jfuzzylogic_gap(table: Path) -> float:
    """The largest difference from one of its tables, whose integers are hundredths."""
    moving, _, number = table.stem.rpartition("_")
    system = rulesys.load(table.with_name(f"{moving if number.isdigit() else table.stem}.fcl"))
    if table.stem == "tipper":
        expected = pd.read_csv(table, sep=r"\s+", names=["service", "food", "tip"])
    else:
        expected = pd.read_csv(table, sep=r"\s+") / 100
    names = ("inputZeroMin", "inputZeroMed", "inputZeroMax")
    expected = expected.assign(**dict(zip(names, ON_LINE_CORNERS.get(number, ()), strict=False)))
    variables, worst = system.model.variables, 0.0
    rows = expected[[variable.name for variable in system.model.inputs]]
    for column in expected.columns.difference(rows.columns):
        if column in variables:
            ours = values(system, rows, [column])[:, 0]
        elif f"inVar_{column}" in variables:
            ours = [
                system.evaluate(row)[f"inVar_{column}"].value for row in rows.to_dict("records")
            ]
        else:
            ours = variables["inVar"].term(column).membership(rows["inVar"].to_numpy())
        worst = max(worst, float(gaps(np.array(ours, float), expected[column].to_numpy())))
    return worst


def random_rows(system: System, count: int) -> pd.DataFrame:
    rng, columns = np.random.default_rng(0), {}
    for variable in system.model.inputs:
        marks = [x for term in variable.terms for x in term.shape.landmarks] or [0, 1]
        low, high = variable.range or variable.seen or (min(marks), max(marks))
        columns[variable.name] = rng.uniform(low, high, count).round(6).clip(low, high)
    return pd.DataFrame(columns)


def with_fuzzylite(path: Path, rows: pd.DataFrame) -> np.ndarray:
    data, result = path.with_suffix(".in"), path.with_suffix(".fld")
    np.savetxt(data, rows.to_numpy(), fmt="%.9f")
    command = ["fuzzylite", "-i", path, "-if", path.suffix[1:], "-o", result, "-of", "fld"]
    command += ["-d", data, "-decimals", "12", "-dheader", "false", "-dinputs", "false"]
    result.unlink(missing_ok=True)
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    if not result.exists() or not result.read_text().strip():
        raise RuntimeError(f"fuzzylite did not read {path.name}: {run.stdout}{run.stderr}")
    return np.loadtxt(result, ndmin=2)


def has_octave() -> bool:
    command = ["octave-cli", "--quiet", "--eval", "pkg load fuzzy-logic-toolkit"]
    return (
        bool(shutil.which(command[0]))
        and not subprocess.run(command, capture_output=True).returncode
    )


def with_octave(jobs: dict[Path, pd.DataFrame], points: int) -> dict[Path, np.ndarray | str]:
    """Each file's results or error, from one run of Octave. The files share a folder."""
    script = ["pkg load fuzzy-logic-toolkit"]
    for path, rows in jobs.items():
        np.savetxt(path.with_suffix(".in"), rows.to_numpy(), fmt="%.9f")
        work = f"evalfis(load('{path.stem}.in'), readfis('{path.name}'), {points})"
        script.append(
            f"try, y = {work}; save('-ascii', '-double', '{path.stem}.out', 'y'); "
            f"catch e, f = fopen('{path.stem}.err', 'w'); fputs(f, e.message); fclose(f); end"
        )
    folder = next(iter(jobs)).parent
    (folder / "jobs.m").write_text("\n".join(script))
    subprocess.run(
        ["octave-cli", "--quiet", "jobs.m"], cwd=folder, capture_output=True, check=False
    )
    return {
        path: np.loadtxt(out, ndmin=2)
        if (out := path.with_suffix(".out")).exists()
        else path.with_suffix(".err").read_text().strip()
        for path in jobs
    }


def relative_gap(system: System, ours: np.ndarray, theirs: np.ndarray) -> float:
    """As a share of each output's range; or, where it has none, of its largest value."""
    sizes = np.maximum(np.nan_to_num(np.abs(ours)).max(axis=0), 1e-9)
    outputs = zip(system.model.outputs, sizes, strict=True)
    spans = [v.range[1] - v.range[0] if v.range else size for v, size in outputs]
    return float((gaps(ours, theirs) / spans).max())
