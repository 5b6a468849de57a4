"""Damages other tools' files at random. Each must load, or get an error that has a place.

For a long run:  python tests/systems_fuzz.py .fis 600 [SEED]
"""

import random
import re
import sys
import time
import traceback
from collections import Counter
from pathlib import Path

from rulesys import RulebaseError
from rulesys.api import System
from rulesys.formats.systems import export_system, parse_system

FIXTURES = Path(__file__).parent / "systems"
SHARED = Path(__file__).parents[2] / "shared" / "formats"
ENDINGS = (".fis", ".fcl", ".fll")

NUMBERS = "0 -0 1 -1 2 0.5 1.3 -1.05 0.99 1e-320 1e-30 1e30 -1e99 1e100 1e308 1e999 nan inf -inf pi"
WORDS = "not very extremely any if then and or is with rule output input x unknown NC sum é 中 ² ǅ"
NOISE = [*"()[]',;:=#%|~^\"\\\n\t\0\x85\u2028\ufeff", "(*", "/*", "//", "..", "(" * 300, "-" * 300]


def seeds(ending, public=False):
    texts = [path.read_text(encoding="utf-8") for path in sorted(FIXTURES.glob(f"*{ending}"))]
    for name in ("dose.fis", "clearance.fis"):
        model = parse_system((FIXTURES / name).read_text(encoding="utf-8"), ".fis").model
        texts.append(export_system(model, ending).text)
    if public:
        small = [path for path in sorted(SHARED.rglob(f"*{ending}")) if path.stat().st_size < 4000]
        texts = texts * 10 + [path.read_text(encoding="utf-8", errors="replace") for path in small]
    return texts


def damaged(text, other, rng):
    for _ in range(rng.choice([1, 1, 1, 2, 3, 8])):
        pattern = rng.choice([r"-?\d+\.?\d*", r"-?\d+\.?\d*", r"[A-Za-z_]\w*", r".+\n", r"\S"])
        if not (found := list(re.finditer(pattern, text))):
            continue
        match = rng.choice(found)
        alike = re.findall(pattern, rng.choice([text, other])) or [""]
        special = NUMBERS.split() if "\\d" in pattern else WORDS.split()
        more = [f"{rng.choice(alike + special)} {match[0]}", match[0] * 2, "", rng.choice(NOISE)]
        new = rng.choice([*rng.choices(alike, k=3), *rng.choices(special, k=3), *more])
        if rng.random() < 0.15 and "A-Z" in pattern:
            text = re.sub(rf"\b{match[0]}\b", lambda _, new=new: new, text)
        else:
            text = text[: match.start()] + new + text[match.end() :] * (rng.random() > 0.01)
    return text


def survives(text, ending, thoroughly):
    """Whether it loaded. What loads must also run, and be exported or refused."""
    try:
        model = parse_system(text, ending).model
    except RulebaseError as error:
        assert all(fault.line > 0 for fault in error.diagnostics[:200]), error
        assert str(error)
        return False
    system = System.of_model(model)
    if thoroughly:
        system.evaluate({variable.name: 0.7 for variable in model.inputs}).explain()
        for target in ENDINGS:
            try:
                written = export_system(model, target).text
            except RulebaseError:
                continue
            System.of_model(parse_system(written, target).model)
    return True


def main(ending, seconds, seed=0):
    rng, texts, counts = random.Random(int(seed)), seeds(ending, SHARED.is_dir()), Counter()
    deadline, slowest, faults = time.monotonic() + float(seconds), 0.0, set()
    while time.monotonic() < deadline:
        text, started = damaged(rng.choice(texts), rng.choice(texts), rng), time.process_time()
        try:
            counts["loaded" if survives(text, ending, rng.random() < 0.2) else "refused"] += 1
        except Exception as error:
            counts["faults"] += 1
            last = traceback.extract_tb(error.__traceback__)[-1]
            if (
                kind := (last.filename, last.lineno, str(error).partition(" ")[2][:12])
            ) not in faults:
                faults.add(kind)
                Path(name := f"fault-{seed}-{len(faults)}{ending}").write_text(
                    text, encoding="utf-8"
                )
                sys.stderr.write(f"{name}\n{traceback.format_exc(-3)}\n")
        slowest = max(slowest, time.process_time() - started)
    times = f"slowest {slowest:.2f} s, {time.process_time():.0f} CPU s in all"
    sys.stderr.write(f"{ending} {dict(counts)}, {times}\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
