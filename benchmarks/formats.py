"""How many public files convert, and how well we agree with the tools that they came from.

python -m benchmarks.formats [--verbose]
"""

import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import rulesys
from benchmarks.systems import SHARED
from rulesys.api import System
from rulesys.formats.systems import export_system, parse_system, read_system
from rulesys.model.variables import MAMDANI_METHODS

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
        if (method := system.model.method(output)) in MAMDANI_METHODS:
            allowed = 5e-4 * (output.range[1] - output.range[0])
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


def _firm(system: System, rows: pd.DataFrame) -> np.ndarray:
    """The rows in which fuzzylite's dropping of firings below 1e-6 cannot matter."""
    accounts = (system.evaluate(row).explanation().values() for row in rows.to_dict("records"))
    tops = [[max([0, *(r["strength"] for r in a["rules"])]) for a in own] for own in accounts]
    return np.array([not any(0 < top < 1e-3 for top in own) for own in tops])


def _summary(title: str, found: dict[str, float | str], allowed: float) -> None:
    close = [gap for gap in found.values() if not isinstance(gap, str) and gap <= allowed]
    worst = max(close, default=0)
    print(f"{title}: {len(close)} of {len(found)} within {allowed:g}, at worst {worst:.1e}")
    for name, gap in found.items():
        if isinstance(gap, str) or gap > allowed:
            print(f"    {name}: {gap if isinstance(gap, str) else format(gap, '.1e')}")


def _exports(systems: dict[Path, System], folder: Path, verbose: bool) -> None:
    """Each system once: fuzzylite's twins and older copies would only repeat its .fll files."""
    fuzzylite, octave = shutil.which("fuzzylite"), has_octave()
    trips: dict[str, float | str] = {}
    peers: dict[str, dict[str, float | str]] = {ending: {} for ending in ENDINGS}
    faint: dict[str, int] = {}
    jobs, expected, refused = {}, {}, Counter[str]()
    for number, (path, system) in enumerate(systems.items()):
        twin = "fuzzylite" in path.parts and not (
            path.suffix == ".fll" and path.with_suffix(".fld").exists()
        )
        if twin or not system.model.rules:
            continue
        name, rows = "/".join(path.parts[-2:]), random_rows(system, 30)
        ours = values(system, rows)
        for ending in ENDINGS:
            try:
                text = export_system(system.model, ending).text
            except rulesys.RulebaseError as error:
                refused[ending] += 1
                if verbose:
                    print(f"    {name}: {cause(error)}")
                continue
            again = System.of_model(parse_system(text, ending).model)
            trips[f"{name} as {ending}"] = relative_gap(system, ours, values(again, rows))
            (file := folder / f"system{number}{ending}").write_text(text, encoding="utf-8")
            if fuzzylite:
                theirs = with_fuzzylite(file, rows)
                if (gap := relative_gap(system, ours, theirs)) > 1e-2:
                    firm = _firm(system, rows)
                    if not firm.all():
                        faint[name] = np.count_nonzero(~firm)
                    gap = relative_gap(system, ours[firm], theirs[firm])
                peers[ending][name] = gap
            if octave and ending == ".fis":
                file.write_text(export_system(system.model, ending, dialect="octave").text, "utf-8")
                fired = np.flatnonzero(np.isfinite(ours).all(axis=1))[:3]  # Octave is slow
                jobs[file], expected[file] = rows.iloc[fired], (name, system, ours[fired])
    print(f"Exports refused by name: {dict(refused)}. Differences are shares of an output's range.")
    _summary("Export, then import", trips, 1e-9)
    for ending in ENDINGS if fuzzylite else ():
        _summary(f"fuzzylite on our {ending}", peers[ending], 1e-2 if ending != ".fll" else 1e-3)
    if faint:
        rows_of = f"{sum(faint.values())} rows of {len(faint)} systems"
        print(
            f"Left out of those: {rows_of}, with no firing above 1e-3; fuzzylite drops below 1e-6"
        )
    if jobs:
        found = {}
        for file, theirs in with_octave(jobs, 201).items():
            name, system, ours = expected[file]
            found[name] = theirs if isinstance(theirs, str) else relative_gap(system, ours, theirs)
        _summary("Octave on our .fis", found, 1e-2)
    for peer, present in (("fuzzylite", fuzzylite), ("Octave's fuzzy-logic-toolkit", octave)):
        if not present:
            print(f"{peer}: skipped, since it is not installed")


def main() -> None:
    if not PUBLIC.is_dir():
        print("formats: skipped, since ../shared/formats is absent")
        return
    converted = dict(conversions())
    for ending in ENDINGS:
        own = {path: result for path, result in converted.items() if path.suffix == ending}
        refused = {path: why for path, why in own.items() if isinstance(why, str)}
        done = len(own) - len(refused)
        print(f"{ending}: {done} of {len(own)} convert ({done / len(own):.1%})")
        for path, why in refused.items():
            print(f"    {path.name}: {why}")
    misses = {}
    for table in (tables := sorted(PUBLIC.rglob("*.fld"))):
        system = converted[table.with_suffix(".fll")]
        if miss := system if isinstance(system, str) else fld_miss(table, system):
            misses[table.name] = miss
    print(f"fuzzylite's tables: {len(tables) - len(misses)} of {len(tables)} match")
    for name, miss in misses.items():
        print(f"    {name}: {miss}")
    tables = sorted((PUBLIC / "jfuzzylogic").rglob("*.txt"))
    _summary("jFuzzyLogic's tables", {table.name: jfuzzylogic_gap(table) for table in tables}, 0.01)
    systems = {path: system for path, system in converted.items() if isinstance(system, System)}
    with tempfile.TemporaryDirectory() as folder:
        _exports(systems, Path(folder), "--verbose" in sys.argv)


if __name__ == "__main__":
    main()
