"""All the patients that one output could meet, and the engine's bounds over boxes of them.

Boxes are an array of lows and highs, by axis, by box. A derived value that rules read is an axis
too, on which a box holds only the patients whose value falls within its cell.
"""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from rulesys.analysis.check.findings import Patient
from rulesys.analysis.check.solver.axes import Axis
from rulesys.analysis.check.solver.rewriting import UNKNOWN
from rulesys.engine.symbolic import (
    Cuts,
    Degree,
    Firing,
    Lowering,
    Node,
    Program,
    find_cuts,
    formulas,
    influences,
)
from rulesys.model import Condition, Rule, Rulebase, Variable

# Work is counted in instructions × boxes, not timed, so that every machine finds the same.
_BOXES_PER_RUN = 1200
"""What starting a run costs, in boxes."""
_BOXES_TO_BUILD = 4000
"""What assembling a program costs, likewise."""
_SLICE_CELLS = 1 << 24
"""Slices × instructions, beyond which neighbouring slices are merged."""
_LEAST_SHARE = 2e7
"""What any search may spend, so that a hard question does not starve the easy ones after it."""
_INSTRUCTIONS_PER_AXIS = 40
"""What the search's own work on each axis costs, in instructions."""


@dataclass
class Budget:
    left: float

    def floor(self, share: float) -> float:
        """What will be left once a search has had its share."""
        return self.left - max(share * self.left, _LEAST_SHARE)


class Bounds(NamedTuple):
    """Each has a column for each box."""

    values: np.ndarray
    empty: np.ndarray
    """Whether the box is proved to hold no patient."""
    spans: np.ndarray
    """The boxes, with each derived value narrowed to what the inputs allow."""


class Space:
    def __init__(
        self, rulebase: Rulebase, output: Variable, usual: Mapping[str, float], budget: Budget
    ) -> None:
        """`rulebase` is a `Rewriting`. Example patients stay near the `usual` values."""
        rulebase, output = _plainly_aggregated(rulebase, output)
        self.rulebase, self.output, self.budget = rulebase, output, budget
        upstream = {variable.name for variable in rulebase.upstream(output.name)}
        cuts = find_cuts(rulebase, formulas(rulebase, upstream))
        self.axes = [
            Axis(variable, cuts.get(name, Cuts()), usual.get(name))
            for name, variable in sorted(rulebase.variables.items(), key=lambda v: v[1].role)
            if name in upstream - {output.name}
            and not variable.condition  # it has a degree, not one of its two values
            and (variable.role == "input" or variable.values or name in cuts)
        ]
        """Inputs come first."""
        self.is_input = np.array([axis.is_input for axis in self.axes], bool)
        self.feeds = np.zeros((len(self.axes), len(self.axes)))
        """1 where the row's input goes into the column's derived value."""
        for at in np.flatnonzero(~self.is_input):
            reads = {variable.name for variable in rulebase.upstream(self.axes[at].name)}
            self.feeds[:, at] = [axis.is_input and axis.name in reads for axis in self.axes]
        narrowed = {axis.name for axis in self.axes}
        self.lowering = lowering = Lowering(
            rulebase, [output.name], with_bounds=True, narrowed=narrowed
        )
        self.graph, self.result = lowering.graph, lowering.results[output.name]
        self.firings = lowering.firings[output.name]
        self.whole = np.array([axis.whole for axis in self.axes]).reshape(-1, 2).T
        self.expected = (
            np.array(
                [(0, 0) if axis.name.endswith(UNKNOWN) else axis.expected for axis in self.axes],
                float,
            )
            .reshape(-1, 2)
            .T
        )
        """The patients that must get an answer: with nothing unknown, and within `seen`."""
        self._programs: dict[tuple[Node, ...], BoxProgram] = {}

    def program(self, values: Sequence[Node]) -> "BoxProgram":
        key = tuple(dict.fromkeys(values))
        if key not in self._programs:
            self._programs[key] = BoxProgram(self, key)
        return self._programs[key]

    def degree(self, condition: Condition) -> Degree:
        return self.lowering.conditions.degree(condition, self.rulebase.operators(self.output))

    def doubts(self, conditions: Sequence[Condition]) -> list[Node]:
        """For each axis, how much of the doubt about these conditions it causes.

        Each condition counts as far as the program's input ("asked", its position) says.
        """
        asked = {}
        for at, condition in enumerate(conditions):
            share = Degree.at(self.graph.input(("asked", at)))
            asked[at] = Firing(Rule("", condition, ()), [], share, share, share)
        lowering = copy(self.lowering)
        lowering.firings = {**lowering.firings, self.output.name: asked}
        return self.influences(lowering)

    def influences(self, lowering: Lowering | None = None) -> list[Node]:
        """For each axis, how much of the doubt about the output it causes."""
        found = influences(lowering or self.lowering, self.output.name)
        return [found[axis.name] for axis in self.axes]

    def points(self, boxes: np.ndarray, along: np.ndarray, *, usual: bool = False) -> np.ndarray:
        """One patient for each box, as a box of its own. Derived values fall where they will."""
        points = np.repeat(self.whole[:, :, None], boxes.shape[2], axis=2)
        for at, axis in enumerate(self.axes):
            if axis.is_input:
                low, high = boxes[:, at]
                points[:, at] = axis.pick(low, high, along[at])
                preferred = 0.0 if axis.name.endswith(UNKNOWN) else axis.usual
                if usual and preferred is not None:
                    points[:, at, (low <= preferred) & (preferred <= high)] = preferred
        return points

    def sample(self, count: int) -> np.ndarray:
        """Seeded patients that must get an answer, by axis, by patient."""
        boxes = np.repeat(self.expected[:, :, None], count, axis=2)
        return self.points(boxes, np.random.default_rng(0).random(boxes.shape[1:]))[0]

    def patient(self, point: np.ndarray) -> Patient:
        """From one value for each axis."""
        values = {axis.name: float(x) for axis, x in zip(self.axes, point, strict=True)}
        return {
            axis.name: axis.value(x)
            for axis, x in zip(self.axes, values.values(), strict=True)
            if axis.is_input
            and not (axis.name.endswith(UNKNOWN) or values.get(axis.name + UNKNOWN))
        }


def _plainly_aggregated(rulebase: Rulebase, output: Variable) -> tuple[Rulebase, Variable]:
    """Only whether a Mamdani output has a value matters here, and min and max tell that soonest."""
    using = rulebase.operators(output)
    if using.aggregation == "max" or using.implication in ("lukasiewicz", "drastic"):
        return rulebase, output
    plain = replace(output, using=replace(using, implication="min", aggregation="max"))
    return rulebase.replacing(output, plain), plain


class BoxProgram:
    """A program that gives some of a space's recorded values over boxes."""

    def __init__(self, space: Space, values: Sequence[Node]) -> None:
        graph, own_bounds = space.graph, space.lowering.bounds
        self._space = space
        self.row = {value: row for row, value in enumerate(values)}
        self._derived = np.flatnonzero(~space.is_input)
        spans = [own_bounds[space.axes[at].name].interval for at in self._derived]
        empty = [span.low > span.high for span in spans]
        for axis in space.axes:
            span = own_bounds[axis.name].interval
            empty += [graph.all([span.holds(code), 1.0 - span.open]) for code in axis.missing]
        ends = [span[side] for side in (0, 1) for span in spans]
        self._program = Program([*values, graph.any(empty), *ends])
        # Under NumPy each run has a high fixed cost, so more memory is well spent here.
        self._program.widest *= 4
        self.size = self._program.instructions + _INSTRUCTIONS_PER_AXIS * (4 + len(space.axes))
        space.budget.left -= self._program.instructions * _BOXES_TO_BUILD
        self._sliced: dict[bytes, list[tuple[np.ndarray, Bounds]]] = {}
        self._axis = {axis.name: at for at, axis in enumerate(space.axes)}

    def sliced(self, within: np.ndarray) -> list[tuple[np.ndarray, Bounds]]:
        """For each axis: its cells, and the bounds over a box with that axis confined to each."""
        if within.tobytes() not in self._sliced:
            axes, cells = self._space.axes, []
            most = max(8, _SLICE_CELLS // (self.size * len(axes)))
            for axis, (low, high) in zip(axes, within.T, strict=True):
                own = axis.cells(most)
                cells.append(own[:, (own[0] <= high) & (own[1] >= low)].clip(low, high))
            owner = np.repeat(np.arange(len(axes)), [own.shape[1] for own in cells])
            slices = np.repeat(within[:, :, None], len(owner), axis=2)
            slices[:, owner, np.arange(len(owner))] = np.hstack(cells)
            bounds = self.run(slices)
            self._sliced[within.tobytes()] = [
                (own, Bounds(*(part[..., owner == at] for part in bounds)))
                for at, own in enumerate(cells)
            ]
        return self._sliced[within.tobytes()]

    def run(
        self, boxes: np.ndarray, asked: np.ndarray | None = None, rows: np.ndarray | None = None
    ) -> Bounds:
        """`rows` has a column for each box, with the only values that are wanted of it."""
        count, step, own = boxes.shape[2], self._program.widest, len(self.row)
        self._space.budget.left -= self.size * (_BOXES_PER_RUN * (1 + count // step) + count)
        values = np.empty((own if rows is None else len(rows), count))
        bounds = Bounds(values, np.empty(count, bool), boxes.copy())
        for start in range(0, count, step):
            part, size = slice(start, start + step), min(step, count - start)
            columns = [self._column(key, boxes, asked)[part] for key in self._program.inputs]
            results = self._program.run(columns, size)
            values[:, part] = results[:own] if rows is None else results[rows[:, part], range(size)]
            bounds.empty[part] = results[own] > 0
            bounds.spans[:, self._derived, part] = results[own + 1 :].reshape(
                2, len(self._derived), size
            )
        return bounds

    def _column(self, key: tuple[str, Any], boxes: np.ndarray, asked: Any) -> np.ndarray:
        what, name = key
        if what in ("low", "high"):
            return boxes[int(what == "high"), self._axis[name]]
        if what == "asked":
            return asked[name]
        return np.broadcast_to(np.inf if what.endswith("high") else -np.inf, boxes.shape[2])
