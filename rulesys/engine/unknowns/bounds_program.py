"""The bounds program of one output: what the output can be within a box of inputs."""

from collections import deque
from typing import NamedTuple

import numpy as np

from rulesys.engine.ir.graph import Node
from rulesys.engine.ir.intervals import Interval
from rulesys.engine.ir.program import Program
from rulesys.engine.lower.rulebase import Lowering, upstream
from rulesys.engine.runtime.search_steps import MEASURES
from rulesys.engine.unknowns import breakpoints
from rulesys.engine.unknowns.breakpoints import Cuts, cell_start
from rulesys.engine.unknowns.influence import influences
from rulesys.engine.unknowns.measures import Measures
from rulesys.engine.unknowns.probes import Probes
from rulesys.engine.unknowns.status import StatusProgram
from rulesys.model import Rulebase, Variable

_MOST_OUTPUTS = 16
"""With more outputs than this behind the target, only the nearest are worked out afresh in each
box. The rest are taken at their proved bounds, so that each link of a long chain costs the same."""
_NEAREST_OUTPUTS = 3


class SplitAxis(NamedTuple):
    """A way to split a box."""

    variable: Variable
    cuts: list[float]
    crisp: bool


class BoundsProgram:
    """For each box it gives the cells to split, the measures, and then `status.extras`."""

    def __init__(self, rulebase: Rulebase, target: str, judged: bool) -> None:
        given = _distant_outputs(rulebase, target)
        variables = upstream(rulebase, [target], given)
        worked = [variable for variable in variables if variable.name not in given]
        trees = list(breakpoints.formulas(rulebase, (variable.name for variable in worked)))
        cuts = breakpoints.find_cuts(rulebase, trees)
        continuous = breakpoints.read_continuously(trees, cuts)
        cuts |= breakpoints.named_category_cuts(rulebase, trees)
        lowering = Lowering(rulebase, [target], judged=judged, narrowed=cuts, given=given)
        graph, result = lowering.graph, lowering.results[target]
        influence = influences(lowering, target)
        read = [v for v in rulebase.variables.values() if v.name in influence]
        sources = [v for v in read if v.role == "input" or v.name in given]

        unsplit = breakpoints.read_once(rulebase, worked)
        # One patient can have all of a hesitant number's stretch at once, so no part of it will do.
        unsplit |= {n for n, own in lowering.bounds.items() if own.degree or own.hesitant}
        inexact = result.may_not_fire if result.exact else graph.one
        self.axes = [
            axis
            for variable in read
            if inexact is not graph.zero and variable.name not in unsplit
            for axis in _axes(variable, cuts.get(variable.name, Cuts()))
        ]
        measures = Measures.of(lowering, rulebase.variables[target])
        kept = measures.distinct()
        self.measure_rows = slice(MEASURES, MEASURES + len(kept))
        self.status = StatusProgram(
            lowering, measures, {v.name: influence[v.name] for v in sources}
        )
        derived = [lowering.bounds[v.name].interval for v in read if v.role != "input"]
        filled = 1.0 - graph.any(interval.low > interval.high for interval in derived)
        first, cells = self._best_axis(lowering, influence)
        outputs = [first, graph.select(filled, graph.select(inexact, cells, 1.0), 0.0)]
        flat = measures.flat()
        outputs += [graph.select(filled, flat[at], np.inf) for at in kept]
        # Splitting can end in exact bounds unless an unknown meets a slope or arithmetic.
        endless = graph.any(influence[v.name] > 0.0 for v in sources if v.name in continuous)
        ends = [(side, axis.variable.name) for axis in self.axes for side in ("low", "high")]
        self.probes = Probes(rulebase, target, judged, cuts, kept) if ends and not given else None
        probed = self.probes.ends if self.probes else []
        outputs += [*self.status.extras, endless]
        self.program = Program(outputs, [graph.input(key) for key in ends + probed])

        slot = {key: at for at, key in enumerate(self.program.inputs)}
        slots: list[tuple[int, int]] = []
        limits: list[tuple[float, float]] = []
        for variable, own, _ in self.axes:
            starts = [-np.inf, *(cell_start(cut, variable) for cut in own)]
            slots += [(slot["low", variable.name], slot["high", variable.name])] * len(starts)
            limits += zip(starts, [*own, np.inf], strict=True)
        self.slots = np.ascontiguousarray(np.array(slots, np.int64).T)
        self.limits = np.ascontiguousarray(np.array(limits, np.float64).T)
        self.probe_rows = np.array([slot[key] for key in probed], np.int64).reshape(2, -1)

    def _best_axis(self, lowering: Lowering, influence: dict[str, Node]) -> tuple[Node, Node]:
        """The first cell that the box meets on that axis, among all axes' cells, and how many."""
        graph = lowering.graph
        best = first = cells = graph.zero
        offset = 0
        for variable, cuts, crisp in self.axes:
            own: Interval = lowering.bounds[variable.name].interval
            if variable.values and len(cuts) == len(variable.values) - 1:
                start, end = own
            else:
                start, end = (graph.total(x > cut for cut in cuts) for x in own)
            priority = graph.select(end - start, influence[variable.name], 0.0)
            if crisp and variable.role == "input":
                # These come first: a derived value's cell may hold no patient.
                priority = priority * 1e12
            better = priority > best
            best = graph.greatest([best, priority])
            first = graph.select(better, start + float(offset), first)
            cells = graph.select(better, end - start, cells)
            offset += len(cuts) + 1
        return first, cells + 1.0


def _distant_outputs(rulebase: Rulebase, target: str) -> set[str]:
    """The outputs at which a walk back from the target stops, having passed the nearest ones."""
    if sum(v.role == "output" for v in rulebase.upstream(target)) <= _MOST_OUTPUTS + 1:
        return set()
    seen, waiting, distant, passed = {target}, deque([target]), set(), 0
    while waiting:
        for name in rulebase.reads[waiting.popleft()]:
            if name not in seen:
                seen.add(name)
                is_output = rulebase.variables[name].role == "output"
                passed += is_output
                if is_output and passed > _NEAREST_OUTPUTS:
                    distant.add(name)
                else:
                    waiting.append(name)
    return distant


def _axes(variable: Variable, cuts: Cuts) -> list[SplitAxis]:
    low, high = variable.domain
    axes = [
        SplitAxis(variable, sorted(cut for cut in points if low <= cut < high), crisp)
        for crisp, points in ((True, cuts.crisp), (False, cuts.fuzzy))
    ]
    return [axis for axis in axes if axis.cuts]
