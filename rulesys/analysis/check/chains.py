"""Clears an output far down a chain without searching all that lies before it.

The outputs that it reads are cut loose as inputs, which may take any value in their ranges. That
only adds patients, so a gap or a conflict that is absent there is absent altogether. That a rule
can fire needs a real patient, and one sample of patients serves every output. An output that is
not cleared gets the full search.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from rulesys.analysis.check.checks.conflicts import find_conflicts
from rulesys.analysis.check.checks.gaps import find_gap
from rulesys.analysis.check.checks.maxima import find_mean_between_peaks
from rulesys.analysis.check.checks.points_tables import find_band_slips, find_unstated_method
from rulesys.analysis.check.checks.reach import is_all_reached
from rulesys.analysis.check.checks.totals import search_beyond_range, without_range
from rulesys.analysis.check.findings import Checkup
from rulesys.analysis.check.patients import evaluate_all
from rulesys.analysis.check.solver.axes import Axis
from rulesys.analysis.check.solver.rewriting import UNKNOWN, Rewriting
from rulesys.analysis.check.solver.space import Budget, Space
from rulesys.engine import BatchResult, Engine
from rulesys.engine.symbolic import Cuts, find_cuts, formulas
from rulesys.model import Rulebase, Variable, walk

_FAR_DOWN = 3
"""With fewer outputs in a line before it, the full search costs little more."""
_SAMPLES = 256


class ChainShortcut:
    def __init__(self, engine: Engine, budget: Budget) -> None:
        self._engine, self._rulebase, self._budget = engine, engine.rulebase, budget
        variables, reads = self._rulebase.variables, self._rulebase.reads
        self._depth: dict[str, int] = {}
        self._hesitant: set[str] = set()
        for name in self._rulebase.order:
            before = (self._depth[r] + (variables[r].role == "output") for r in reads[name])
            self._depth[name] = max(before, default=0)
            if any(t.against for t in variables[name].terms) or self._hesitant & {*reads[name]}:
                self._hesitant.add(name)

    def clears(self, output: Variable) -> bool:
        """Whether the search of its rules is proved to find nothing."""
        if not self._applies(output):
            return False
        alone, found = _cut_loose(self._rulebase, output), Checkup()
        engine, rewriting = Engine(alone), Rewriting(alone)
        space = Space(rewriting.rulebase, output, {}, self._budget)
        find_gap(engine, space, found)
        if not output.used_from:
            if not is_all_reached(alone, space, rewriting, self._sampled(space)):
                return False
            find_band_slips(engine, space, rewriting, found)
            find_unstated_method(engine, space, found)
            find_conflicts(engine, space, found, any_numbers=self._concludes_from_outputs(alone))
            find_mean_between_peaks(engine, space, found)
        return found == Checkup()

    def clears_range(self, total: Variable) -> bool:
        """Whether a total is proved to stay within its range."""
        if not self._applies(total):
            return False
        alone = Rewriting(_cut_loose(self._rulebase, total)).rulebase
        space = Space(*without_range(alone, total), {}, self._budget)
        return bool(search_beyond_range(space, total).impossible.all())

    def _applies(self, variable: Variable) -> bool:
        """An input cannot stand in for an output that passes on hesitation."""
        return self._depth[variable.name] >= _FAR_DOWN and variable.name not in self._hesitant

    def _concludes_from_outputs(self, alone: Rulebase) -> bool:
        """Such numbers overlap more once cut loose, which could hide that they are opposite."""
        concluded = walk.reads(*(c for rule in alone.rules for c in rule.conclusions))
        variables = self._rulebase.variables
        return any(variables[v.name].role == "output" for v in alone.upstream(*concluded))

    @cached_property
    def _sample(self) -> BatchResult:
        """Each input falls in each of its cells equally often, however narrow the cell."""
        rulebase, random = self._rulebase, np.random.default_rng(0)
        cuts = find_cuts(rulebase, formulas(rulebase, set(rulebase.variables)))
        columns = {}
        for variable in rulebase.inputs:
            axis = Axis(variable, cuts.get(variable.name, Cuts()), None)
            low, high = random.choice(axis.cells(_SAMPLES), _SAMPLES, axis=1)
            picked = axis.pick(low, high, random.random(_SAMPLES))
            columns[variable.name] = map(axis.value, picked)
        rows = zip(*columns.values(), strict=True)
        patients = [dict(zip(columns, row, strict=True)) for row in rows]
        return evaluate_all(self._engine, patients or [{}])

    def _sampled(self, space: Space) -> np.ndarray:
        """As boxes: the sampled patients in whom all that the space reads has a value."""
        boxes = np.repeat(space.whole[:, :, None], _SAMPLES, axis=2)
        random = np.random.default_rng(0)
        for at, axis in enumerate(space.axes):
            if axis.name.endswith(UNKNOWN):
                boxes[:, at] = random.integers(0, 2, _SAMPLES)
            elif axis.is_input:
                boxes[:, at] = self._sample.values(axis.name)
        return boxes[:, :, ~np.isnan(boxes).any(axis=(0, 1))]


def _cut_loose(rulebase: Rulebase, variable: Variable) -> Rulebase:
    """The variable and its rules, with the outputs that they read as inputs."""
    kept, waiting = {variable.name: variable}, list(rulebase.reads[variable.name])
    while waiting:
        if (read := rulebase.variables[waiting.pop()]).name not in kept:
            if read.role == "output":
                read = Variable(
                    "input", read.name, range=read.range, values=read.values, terms=read.terms
                )
            else:
                waiting += rulebase.reads[read.name]
            kept[read.name] = read
    rules = (
        replace(rule, conclusions=tuple(c for c in rule.conclusions if c.output == variable.name))
        for rule in rulebase.active_rules(variable.name).values()
    )
    return Rulebase((rulebase.header, *kept.values(), *rules))
