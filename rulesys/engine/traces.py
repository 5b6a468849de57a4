"""The engine's working for one patient: every clause, firing and conclusion."""

from collections.abc import Callable, Collection, Hashable, Iterator
from functools import partial
from typing import NamedTuple

from rulesys.engine.batch import BatchResult
from rulesys.engine.ir.graph import Node
from rulesys.engine.ir.intervals import Interval
from rulesys.engine.ir.program import Program
from rulesys.engine.ir.schedule import reached
from rulesys.engine.lower.firing import Firing
from rulesys.engine.lower.rulebase import Lowering
from rulesys.engine.methods.sugeno import concluded
from rulesys.engine.programs import without_garbage_collection
from rulesys.engine.taps import Bounds, relative_degrees
from rulesys.model import Conclusion, Condition, Is, Method, Rule
from rulesys.model.conditions import parts


class ConditionTrace(NamedTuple):
    condition: Condition
    degree: Bounds
    parts: tuple["ConditionTrace", ...]

    def leaves(self) -> Iterator["ConditionTrace"]:
        if not self.parts:
            yield self
        for part in self.parts:
            yield from part.leaves()


class RuleTrace(NamedTuple):
    position: int
    rule: Rule
    condition: ConditionTrace
    room: Bounds
    """The most that earlier rules left it, under `ordered`."""
    firing: Bounds
    """After precedence and weight. Its middle is the rule's strength."""
    relative: float
    """Its strength, times a factor common to the output's rules if they would underflow."""
    conclusions: tuple[tuple[Conclusion, Bounds | None], ...]
    """Each with its number or points, if it has any."""

    @property
    def is_only_hesitant(self) -> bool:
        """For a patient of whom all is known."""
        return self.firing.low == 0 < self.firing.high


class Trace(NamedTuple):
    rules: tuple[RuleTrace, ...]
    values: dict[str, Bounds]
    """What the rules saw of each variable. A category is given by its codes."""


def trace(batch: BatchResult, name: str) -> Trace:
    """For the first of the batch's patients."""
    programs, judged, given = batch.programs, batch.patients.judged, batch.first_as_read
    build = partial(_Tracer, programs.working(judged), name, given)
    tracer = programs.once(("trace", name, judged), build)
    with without_garbage_collection():
        return tracer.trace(batch)


class _Tracer:
    def __init__(self, lowering: Lowering, output: str, given: Collection[Node]) -> None:
        rulebase = lowering.conditions.rulebase
        self._lowering, self._output = lowering, rulebase.variables[output]
        if self._output.formula:
            lowering.record(output)
        self._firings = lowering.record_firings(self._output)
        self._relative = relative_degrees(lowering, self._output)
        self._upstream = [variable.name for variable in rulebase.upstream(output)]
        taps: dict[Node, None] = {}
        self._trace(lambda value: taps.setdefault(value) or 0.0)
        self._taps = [tap for tap in taps if tap not in given]
        self._given = [node for node in reached(self._taps, given) if node in given]
        self._program = Program(self._taps, self._given)

    def trace(self, batch: BatchResult) -> Trace:
        given, keys = batch.first_as_read, self._program.inputs[len(self._given) :]
        known = batch.known(keys, slice(0, 1))[:, 0].tolist()
        numbers = self._program.run_one([*map(given.__getitem__, self._given), *known])
        return self._trace((given | dict(zip(self._taps, numbers, strict=True))).__getitem__)

    def _trace(self, look_up: Callable[[Node], float]) -> Trace:
        """Walks the recorded working: once to learn what to tap, then for each patient."""
        lowering, output = self._lowering, self._output
        conditions, rulebase = lowering.conditions_of(output), lowering.conditions.rulebase
        using, firings = rulebase.operators(output), self._firings
        tsukamoto = bool(firings) and rulebase.method(output) is Method.AVERAGE

        shared: dict[Hashable, ConditionTrace] = {}  # many rules have the same clauses

        def ends(interval: Interval) -> Bounds[float]:
            return Bounds(look_up(interval.low), look_up(interval.high))

        def condition(part: Condition) -> ConditionTrace:
            key = (
                (part.variable, part.names, part.modifiers, part.bare)
                if type(part) is Is
                else id(part)
            )
            if (traced := shared.get(key)) is None:
                degree = ends(conditions.degree(part, using).extent)
                traced = shared[key] = ConditionTrace(
                    part, degree, tuple(map(condition, parts(part)))
                )
            return traced

        def number(conclusion: Conclusion, firing: Firing) -> Bounds[float] | None:
            if conclusion.expression or tsukamoto:
                return ends(concluded(conditions, firing, conclusion).interval)
            return None

        def value(name: str) -> Bounds[float]:
            if rulebase.variables[name].condition:
                return ends(conditions.degree(Is(name, ("yes",)), using).extent)
            return ends(conditions.interval(name))

        relative = self._relative or [f.degree for f in firings.values()]
        rules = []
        for (position, firing), scaled in zip(firings.items(), relative, strict=True):
            if firing.is_otherwise:
                traced = ConditionTrace(firing.rule.condition, ends(firing.condition.extent), ())
            else:
                traced = condition(firing.rule.condition)
            conclusions = tuple((c, number(c, firing)) for c in firing.conclusions)
            room, degree = ends(firing.room.extent), ends(firing.degree.extent)
            strength = ends(scaled.extent).middle
            rules.append(
                RuleTrace(position, firing.rule, traced, room, degree, strength, conclusions)
            )
        # No rule reads the output's own value, and its bounds would be most of the program.
        seen = (name for name in self._upstream if name != output.name or output.formula)
        return Trace(tuple(rules), {name: value(name) for name in seen})
