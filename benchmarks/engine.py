"""`score` and `evaluate`, input checks included, beside other engines on the same systems."""

import contextlib
import copy
import importlib.util
import io
import shutil
import warnings

import numpy as np
import pandas as pd

import rulesys
from benchmarks.clock import seconds
from benchmarks.systems import peer_speed, rules_text

PURE_PYTHON = ("scikit-fuzzy", "pyfuzzylite", "simpful", "fuzzytool")


def systems() -> dict[str, dict]:
    """The four shared systems; b with Gaussian output terms; and all four from another seed."""
    chosen = peer_speed().systems()
    curved = chosen["b, Gaussian"] = copy.deepcopy(chosen["b"])
    curved["output"]["terms"] = {f"o{k}": ["gauss", [25 * k, 9 + k]] for k in range(5)}
    return chosen | {f"{key}, seed 7": peer_speed().systems(7)[key] for key in "bcd"}


def peers(system: dict) -> dict[str, dict]:
    script, measured = peer_speed(), {}
    for name, (build, module) in script.PEERS.items():
        present = (
            importlib.util.find_spec(module.split(".")[0]) if module else shutil.which("fuzzylite")
        )
        with contextlib.suppress(script.Unsupported), contextlib.redirect_stdout(io.StringIO()):
            if present:
                measured[name] = script.measure(build, system, budget=0.15)
    return measured


def compare(key: str, system: dict) -> None:
    script, ours = peer_speed(), rulesys.parse(rules_text(system))
    rows = script.rows(system, 100_000)
    frame = pd.DataFrame(rows, columns=script.names(system))
    found = ours.score(frame)[system["output"]["name"]].to_numpy()[:100]
    error = np.nanmax(np.abs(found - script.reference(system, rows[:100])))
    patients = frame[:1000].to_dict("records")
    rate = len(frame) / seconds(lambda: ours.score(frame), 9)
    latency = 1e6 * seconds(lambda: [ours.evaluate(p) for p in patients]) / len(patients)
    line = f"{key:12} {rate:12,.0f} {latency:7.1f} {error / np.ptp(system['output']['range']):7.0e}"
    if others := peers(system):
        best = max(others, key=lambda name: others[name]["rows_per_wall_s"])
        theirs = others[best]["rows_per_wall_s"]
        line += f"  {best:13} {theirs:10,.0f} {rate / theirs:6.1f}x"
    if pure := {name: others[name]["latency_us"] for name in others if name in PURE_PYTHON}:
        best = min(pure, key=pure.__getitem__)
        line += f"  {best:12} {pure[best]:7.0f} {pure[best] / latency:6.1f}x"
    print(line, flush=True)


def main() -> None:
    if peer_speed() is None:
        print("skipped: needs ../shared/bench/peer_speed.py")
        return
    warnings.simplefilter("ignore")
    print(
        "system             rows/s  µs/one   error"
        "  fastest peer      rows/s   ratio  pure Python   µs/one   ratio"
    )
    for key, system in systems().items():
        compare(key, system)
