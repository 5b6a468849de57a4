"""How long the whole `rulesys check` command takes, and whether it finds planted gaps."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from random import Random

import rulesys
from benchmarks.systems import peer_speed, rules_text
from rulesys.analysis.check import check
from rulesys.api import shipped

PLANTED = 20


def _inputs(count: int, terms: int = 5) -> list[str]:
    """Each on 0 to 100, with triangles that cross at 0.5."""
    step = 100 / (terms - 1)
    shapes = [f"triangle({step * (k - 1)}, {step * k}, {step * (k + 1)})" for k in range(terms)]
    listed = "".join(f"\n  term t{k} = {shape}" for k, shape in enumerate(shapes))
    return [f"input x{i} range 0 to 100{listed}" for i in range(count)]


def grid(inputs: int = 4, terms: int = 5) -> str:
    """A rule for every combination of terms, so the absence of faults must be proved."""
    rules = [
        f"rule if {' and '.join(f'x{i} is t{k}' for i, k in enumerate(cell))} then y = {sum(cell)}"
        for cell in product(range(terms), repeat=inputs)
    ]
    return "\n".join([*_inputs(inputs, terms), "output y", *rules])


def _leaves(random: Random, count: int, inputs: int) -> list[list[tuple[float, float]]]:
    leaves = [[(0.0, 100.0)] * inputs]
    while len(leaves) < count:
        box, at = leaves.pop(0), random.randrange(inputs)
        low, high = box[at]
        cut = round(low + (high - low) * random.uniform(0.3, 0.7), 3)
        leaves += [[*box[:at], side, *box[at + 1 :]] for side in ((low, cut), (cut, high))]
    return leaves


def _limits(box: list[tuple[float, float]]) -> list[str]:
    lower = [f"x{i} >= {low}" for i, (low, _) in enumerate(box) if low > 0]
    return lower + [f"x{i} < {high}" for i, (_, high) in enumerate(box) if high < 100]


def tree(seed: int = 0, leaves: int = 500, inputs: int = 10, hole: bool = False) -> str:
    """The leaves of a random tree. A hole is 0.01% of the range wide in each of five inputs."""
    random = Random(seed)
    boxes = _leaves(random, leaves, inputs)
    conditions = [" and ".join(_limits(box)) for box in boxes]
    if hole:
        at = random.randrange(leaves)
        starts = [round(random.uniform(low, high - 0.02), 3) for low, high in boxes[at][:5]]
        outside = (f"x{i} < {a} or x{i} > {a + 0.01:.3f}" for i, a in enumerate(starts))
        conditions[at] += f" and ({' or '.join(outside)})"
    rules = [f"rule if {condition} then y is {random.choice('abc')}" for condition in conditions]
    declared = [f"input x{i} range 0 to 100" for i in range(inputs)]
    return "\n".join([*declared, "output y values a, b, c", *rules])


def fuzzy_hole(seed: int) -> str:
    """Five inputs, each with two terms that stop 0.01% of the range short of meeting."""
    random, lines = Random(seed), ["output y"]
    for i in range(5):
        a = round(random.uniform(10, 90), 4)
        lines += [
            f"input x{i} range 0 to 100 term low = falls({a - 5:.4f}, {a})",
            f"  term high = rises({a + 0.01:.4f}, {a + 5:.4f})",
            f"rule if x{i} is low then y = 1 rule if x{i} is high then y = 2",
        ]
    return "\n".join(lines)


def scattered(declaration: str, conclusion: str, clauses: int) -> str:
    """500 rules, each on a few of 20 inputs."""
    random, rules = Random(0), []
    for _ in range(500):
        read = sorted(random.sample(range(20), clauses))
        condition = " and ".join(f"x{i} is t{random.randrange(5)}" for i in read)
        then = conclusion.format(name=random.choice("abc"), number=random.randint(-9, 9) / 10)
        rules.append(f"rule if {condition} then {then}")
    return "\n".join([*_inputs(20), declaration, *rules])


def systems() -> Iterator[tuple[str, str]]:
    yield from ((name, rulesys.load(name).text) for name in shipped())
    if peers := peer_speed():
        for key, name in zip("bcd", ("Mamdani", "first-order Sugeno", "Sugeno"), strict=True):
            yield name, rules_text(peers.systems()[key])
    else:
        print("skipping the peers' systems: ../shared is absent")
    yield "full grid", grid()
    yield "tree", tree()
    yield "tree with a hole", tree(hole=True)
    yield "ordered list", scattered("output y values a, b, c ordered", "y is {name}", 3)
    points = "y is {name} with {number} points"
    yield "scorecard", scattered("output y values a, b, c method points", points, 2)
    terms = "".join(f" term {n} = triangle({k}, {k + 1}, {k + 2})" for k, n in enumerate("abc"))
    yield "large Mamdani", scattered(f"output y range 0 to 4{terms}", "y is {name}", 2)


def timed(path: Path) -> tuple[float, float, dict]:
    """Wall and CPU seconds of the command in a fresh process, and what it printed."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    command = [sys.executable, "-m", "rulesys", "check", str(path), "--json"]
    printed = subprocess.run(command, capture_output=True, check=False).stdout
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall, sum(after[:2]) - sum(before[:2]), json.loads(printed)


def finds_gap(text: str) -> bool:
    system = rulesys.parse(text)
    gaps = [finding for finding in check(system.engine).findings if finding.code == "gap"]
    return any(system.evaluate(gap.witness)["y"].status == "no_rule" for gap in gaps)


def main() -> None:
    print(f"{'rulebase':20}{'rules':>6}{'wall s':>8}{'CPU s':>7}  complete  findings")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "checked.rules")
        for name, text in systems():
            path.write_text(text, encoding="utf-8")
            wall, cpu, report = min((timed(path) for _ in range(2)), key=lambda run: run[1])
            counts = Counter(finding["code"] for finding in report["findings"])
            found = ", ".join(f"{count} {code}" for code, count in counts.items()) or "none"
            rules, complete = len(rulesys.parse(text).model.rules), report["complete"]
            print(f"{name:20}{rules:6}{wall:8.2f}{cpu:7.2f}  {complete!s:8}  {found}", flush=True)
    for name, plant in (
        ("between fuzzy terms", fuzzy_hole),
        ("in a tree of 500 leaves", lambda seed: tree(seed, hole=True)),
    ):
        found = sum(finds_gap(plant(seed)) for seed in range(PLANTED))
        print(f"gaps 0.01% wide in five inputs, {name}: {found} of {PLANTED} found")


if __name__ == "__main__":
    main()
