"""Wall time, as the least of a few runs."""

import subprocess
import sys
import time
from collections.abc import Callable


def seconds(call: Callable[[], object], repeats: int = 3) -> float:
    laps = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        laps.append(time.perf_counter() - start)
    return min(laps)


def process_seconds(*arguments: str, stdin: str = "", repeats: int = 3) -> float:
    """Of a whole Python process. Exit code 1 means findings, so only a higher one is a failure."""

    def run() -> None:
        done = subprocess.run(
            [sys.executable, *arguments], input=stdin, capture_output=True, text=True
        )
        if done.returncode > 1 or "Traceback" in done.stderr:
            raise RuntimeError(done.stderr)

    return seconds(run, repeats)
