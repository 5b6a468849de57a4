"""Runs every check on a rulebase."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from rulesys.analysis.check.chains import ChainShortcut
from rulesys.analysis.check.checks import inspection
from rulesys.analysis.check.checks.conflicts import find_conflicts
from rulesys.analysis.check.checks.counting import with_patients
from rulesys.analysis.check.checks.gaps import find_gap
from rulesys.analysis.check.checks.maxima import find_mean_between_peaks
from rulesys.analysis.check.checks.points_tables import find_band_slips, find_unstated_method
from rulesys.analysis.check.checks.reach import find_idle_rules, find_unreachable_classes
from rulesys.analysis.check.checks.totals import find_total_out_of_range, is_total, without_range
from rulesys.analysis.check.findings import Checkup, Finding
from rulesys.analysis.check.solver.rewriting import Rewriting
from rulesys.analysis.check.solver.space import Budget, Space
from rulesys.engine import Engine, State
from rulesys.model import Rulebase

if TYPE_CHECKING:
    import pandas as pd

    from rulesys.formats.bind import BoundTable

_BUDGET = 3e8
"""About half a second of NumPy."""
PATIENCE = 3.0
"""Seconds of NumPy for each file: the usual search is over before compiling would pay."""


def check(
    engine: Engine,
    table: "pd.DataFrame | BoundTable | None" = None,
    *,
    partial: bool = False,
    effort: float = 1.0,
) -> Checkup:
    """With a table, each finding says how many of its rows it touches.

    `effort` multiplies the work that the search may do before it leaves a question unsettled.
    """
    rulebase, budget = engine.rulebase, Budget(_BUDGET * effort)
    bound = None if table is None else _bound(engine, table, partial)
    checkup = Checkup(
        [
            *inspection.outdated_seals(rulebase),
            *inspection.units_that_differ(rulebase),
            *inspection.unused(rulebase),
            *inspection.falling_ends(rulebase),
        ]
    )
    rewriting, usual = Rewriting(rulebase), _first_example(engine)
    shortcut = ChainShortcut(engine, replace(budget))
    with np.errstate(all="ignore"):
        for output in rulebase.outputs:
            repeats = [] if output.used_from else list(inspection.repeats(rulebase, output))
            if shortcut.clears(output):
                checkup.findings += repeats
                continue
            space = Space(rewriting.rulebase, output, usual, budget)
            find_gap(engine, space, checkup)
            if output.used_from:
                continue  # its rules are checked with the file that declares them
            checkup.findings += repeats
            find_band_slips(engine, space, rewriting, checkup)
            find_unstated_method(engine, space, checkup)
            find_idle_rules(engine, space, rewriting, checkup)
            find_unreachable_classes(engine, space, checkup)
            find_conflicts(engine, space, checkup)
            find_mean_between_peaks(engine, space, checkup)
        flat = Rulebase((rulebase.header, *rulebase.variables.values(), *rulebase.rules))
        for total in rulebase.variables.values():
            checked = total.range and not total.used_from and is_total(rulebase, total)
            if checked and not shortcut.clears_range(total):
                space = Space(*without_range(rewriting.rulebase, total), usual, budget)
                find_total_out_of_range(space, flat, total, checkup)
    findings = _once_each(checkup.findings)
    if bound is not None:
        findings = with_patients(engine, findings, bound)
    findings = [own for finding in findings if (own := _in_this_file(rulebase, finding))]
    findings.sort(key=lambda finding: finding.line)
    return Checkup(findings, list(dict.fromkeys(checkup.unsettled)))


def _bound(engine: Engine, table: "pd.DataFrame | BoundTable", partial: bool) -> "BoundTable":
    from rulesys.formats.bind import BoundTable, bind

    bound = table if isinstance(table, BoundTable) else bind(engine, table, partial=partial)
    return bound.require_units()


def _in_this_file(rulebase: Rulebase, finding: Finding) -> Finding | None:
    """A finding on something that is used stands at its `use`, if this file can answer for it."""
    subject = (
        rulebase.rules[finding.rules[0]] if finding.rules else rulebase.variables[finding.variable]
    )
    for use in rulebase.uses:
        if any(subject is used for used in (*use.variables, *use.rules)):
            return None if finding.code == "end_term" else replace(finding, place=use.place)
    return finding


def _first_example(engine: Engine) -> dict[str, float]:
    """The first value that the rulebase's tests give each input."""
    usual: dict[str, float] = {}
    for example in engine.rulebase.examples:
        for name, value in example.patient.items():
            if (reading := engine.readers[name].read(value)).state == State.KNOWN:
                usual.setdefault(name, reading.low)
    return usual


def _once_each(findings: list[Finding]) -> list[Finding]:
    """A rule with several outputs is looked at for each, and a repeated rule is silenced too."""
    repeated = {(f.rules[0], f.variable) for f in findings if f.code == "repeats"}
    kept: dict[tuple, Finding] = {}
    for finding in findings:
        if finding.code != "silenced" or (finding.rules[0], finding.variable) not in repeated:
            about = finding.rules if finding.code == "repeats" else finding.message
            kept.setdefault((finding.code, finding.line, about), finding)
    return list(kept.values())
