"""`rulesys check`."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rulesys.analysis.explain.wording import wrapped
from rulesys.api import System, load
from rulesys.cli.common import AsJson, ManyRules, say, say_json, screen_width
from rulesys.cli.each_file import for_each
from rulesys.cli.options.dataset import Table, question_of
from rulesys.cli.options.tables import Columns, Partial, Units
from rulesys.engine import compile_after
from rulesys.model import RulesysError
from rulesys.model.names import counted

if TYPE_CHECKING:
    from rulesys.analysis.check import Checkup
    from rulesys.evaluation.dataset import DataSpec
    from rulesys.formats.bind import BoundTable

_SHOWN = 10
"""Findings of one kind, unless all are asked for."""


def check(
    rules: ManyRules,
    data: Table = None,
    partial: Partial = False,
    unit: Units = None,
    column: Columns = None,
    effort: Annotated[
        int, typer.Option("--effort", min=1, max=1000, help="Search this many times as long.")
    ] = 1,
    everything: Annotated[
        bool, typer.Option("--all", help=f"List more than {_SHOWN} findings of a kind.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Find gaps, conflicts and rules that cannot fire.

    With --data, each finding says how many of those patients it touches.
    """
    from rulesys.analysis import check as checking

    spec = question_of(data, None, None, None, partial, unit, column, None)
    findings: list[dict[str, Any]] = []
    files: list[dict[str, Any]] = []

    def is_clean(name: str) -> bool:
        system = load(name)
        table = None if spec is None else _bound(system, spec)
        with compile_after(checking.PATIENCE):
            checkup = checking.check(system.engine, table, effort=effort)
        if as_json:
            findings.extend(f.to_dict(system.model) | {"file": name} for f in checkup.findings)
            files.append(
                {"file": name, "complete": checkup.complete, "unsettled": checkup.unsettled}
            )
        else:
            rows = None if table is None else table.count
            for line in report_lines(system, checkup, rows, everything):
                say(line)
        return not checkup.findings

    ending = for_each(rules, is_clean)
    if as_json:
        complete = len(files) == len(rules) and all(file["complete"] for file in files)
        say_json({"findings": findings, "complete": complete, "files": files})
    raise ending


def _bound(system: System, spec: "DataSpec") -> "BoundTable":
    from rulesys.formats.bind import bind

    try:
        if not len(spec.table):
            raise RulesysError("there are no patients in it")
        return bind(
            system.engine, spec.table, partial=spec.partial, units=spec.units, columns=spec.columns
        ).require_units()
    except RulesysError as error:
        raise RulesysError(f"{spec.name}, read for {system.file}: {error}") from None


def report_lines(
    system: System, checkup: "Checkup", rows: int | None = None, everything: bool = False
) -> Iterator[str]:
    width, seen = screen_width(), Counter[str]()
    for finding in checkup.findings:
        seen[finding.code] += 1
        if everything or seen[finding.code] <= _SHOWN:
            yield f"{system.file}:{finding.line}: {finding.code}"
            yield wrapped(f"  {finding.message}", width)
            if finding.witness:
                yield f"  example: {finding.witness_text}"  # on one line, to be pasted
            if finding.patients is not None and rows is not None:
                yield f"  touches {finding.patients:,} of {counted(rows, 'patient')}"
    hidden = [
        f"{count - _SHOWN:,} more of {code}" for code, count in seen.items() if count > _SHOWN
    ]
    if hidden and not everything:
        yield wrapped(f"{system.file}: {', '.join(hidden)}; --all lists them", width)
    total = counted(len(checkup.findings), "finding") if checkup.findings else "no findings"
    if checkup.complete:
        yield f"{system.file}: {total}; the search was complete"
        return
    yield f"{system.file}: {total}; the search was not complete"
    yield from (wrapped(f"  not settled: {question}", width) for question in checkup.unsettled)
    yield "  --effort 10 searches ten times as long"
