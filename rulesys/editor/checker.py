"""Runs a rulebase's tests and `check` in a process of its own, so that typing never waits."""

import asyncio
import gc
import pickle
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from rulesys.api import System
from rulesys.engine import compile_after
from rulesys.language import Diagnostic
from rulesys.model import RulesysError

_MOST_OF_A_KIND = 50
"""The whole list is sent again at every key."""


class Job(NamedTuple):
    text: str
    file: str
    used: Mapping[str, str]


class Checker:
    """Takes one rulebase at a time. The process is kept, since starting it takes the longest."""

    def __init__(self) -> None:
        self._process: asyncio.subprocess.Process | None = None
        self._turn = asyncio.Lock()

    async def run(self, job: Job, show: Callable[[list[Diagnostic], bool], None]) -> None:
        """Shows the failed tests, which are quick, and then all, with True for "complete".

        The text must have no faults. Cancelling this stops the work.
        """
        async with self._turn:
            try:
                questions, answers = await self._started()
                questions.write(pickle.dumps(tuple(job)))
                is_complete = False
                while not is_complete:
                    length = int.from_bytes(await answers.readexactly(8))
                    found, is_complete = pickle.loads(await answers.readexactly(length))
                    show(found, is_complete)
            except (OSError, EOFError):
                await self.stop()
                show([_not_checked("the checking process has stopped; save to try again")], True)
            except BaseException:  # its next answer would be taken for another job's
                await self.stop()
                raise

    async def _started(self) -> tuple[asyncio.StreamWriter, asyncio.StreamReader]:
        if self._process is None or self._process.returncode is not None:
            # With -P, a Python file among the user's rulebases is never imported.
            command = (sys.executable, "-P", "-m", __name__)
            pipe = asyncio.subprocess.PIPE
            self._process = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe)
        assert self._process.stdin and self._process.stdout
        return self._process.stdin, self._process.stdout

    async def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()


def _not_checked(reason: str) -> Diagnostic:
    return Diagnostic("unchecked", f"not checked: {reason}", severity="warning")


def _failed_tests(system: System) -> Iterator[Diagnostic]:
    from rulesys.analysis.examples import run_examples

    for result in run_examples(system.engine, coverage=False).failed:
        for expected, message in result.failures:
            yield Diagnostic("test", message, expected.place, help="\n".join(result.notes))


def _findings(system: System) -> Iterator[Diagnostic]:
    from rulesys.analysis.check import check

    checkup = check(system.engine)
    for found in checkup.findings:
        help = f"example: {found.witness_text}" if found.witness else found.help
        yield Diagnostic(found.code, found.message, found.place, help=help, severity=found.severity)
    if checkup.unsettled:  # or silence would pass for proof
        message = "the search was not complete; `rulesys check` can search for longer"
        help = "\n".join(f"not settled: {question}" for question in checkup.unsettled)
        top = system.model.declarations[0].place
        yield Diagnostic("unsettled", message, top, help=help, severity="note")


def _shortened(found: Iterable[Diagnostic], command: str) -> Iterator[Diagnostic]:
    seen = Counter[str]()
    for diagnostic in found:
        seen[diagnostic.code] += 1
        if seen[diagnostic.code] <= _MOST_OF_A_KIND:
            yield diagnostic
        elif seen[diagnostic.code] == _MOST_OF_A_KIND + 1:
            help = f"any more of this kind are not shown; `rulesys {command}` lists them"
            yield replace(diagnostic, help=help)


def _answers(job: Job) -> Iterator[tuple[list[Diagnostic], bool]]:
    from rulesys.analysis.check import PATIENCE

    failed: list[Diagnostic] = []
    try:
        system = System(job.text, job.file, used=job.used)
        with compile_after(PATIENCE):
            failed += _shortened(_failed_tests(system), "test")
            yield failed, False
            yield [*failed, *_shortened(_findings(system), "check --all")], True
    except RulesysError as error:
        yield [*failed, _not_checked(str(error))], True


def _serve() -> None:
    questions, answers = sys.stdin.buffer, sys.stdout.buffer
    sys.stdout = sys.stderr
    gc.set_threshold(200_000)
    with suppress(EOFError, BrokenPipeError, KeyboardInterrupt):  # the server has gone
        while True:
            for answer in map(pickle.dumps, _answers(Job(*pickle.load(questions)))):
                answers.write(len(answer).to_bytes(8) + answer)
                answers.flush()


if __name__ == "__main__":
    _serve()
