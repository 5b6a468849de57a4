"""Expressions over intervals, with their faults."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, assert_never

import numpy as np

from rulesys import model
from rulesys.engine.ir.graph import Node
from rulesys.engine.ir.intervals import Degree, Interval, hull, total
from rulesys.engine.lower import rounding
from rulesys.engine.lower.trigonometry import wave

if TYPE_CHECKING:
    from rulesys.engine.lower.conditions import Conditions


class Computed(NamedTuple):
    interval: Interval
    """Meaningless in the rows where it may fail."""
    may_fail: Node
    must_fail: Node


class Arithmetic:
    """`using` is for the conditions within `count`. `decimal` takes rounding error out of sums."""

    def __init__(self, conditions: "Conditions", using: model.Using, decimal: bool) -> None:
        self._conditions, self._graph = conditions, conditions.graph
        self._using, self._decimal = using, decimal

    def whole(self, expression: model.Expression) -> Computed:
        """An expression that stands by itself. One that overflows has failed."""
        computed = self._compute(expression)
        interval = computed.interval
        if isinstance(expression, model.Number | model.Reference):
            return computed
        if interval.is_point:
            finite = abs(interval.low) < np.inf
        else:
            finite = self._graph.all([interval.low < np.inf, interval.high > -np.inf])
        overflows = self._graph.all([1.0 - finite, 1.0 - computed.may_fail])
        return self._from([computed], interval, (overflows, overflows))

    def _from(
        self, parts: Sequence[Computed], interval: Interval, fails: tuple[Node, Node] | None = None
    ) -> Computed:
        """`fails` is whether this step may fail, and whether it must."""
        graph = self._graph
        inherited = graph.any(part.may_fail for part in parts)
        may_fail, must_fail = [inherited], [part.must_fail for part in parts]
        if fails:
            may_fail.append(fails[0])
            must_fail.append(graph.all([fails[1], 1.0 - inherited]))
        return Computed(interval, graph.any(may_fail), graph.any(must_fail))

    def _compute(self, expression: model.Expression) -> Computed:
        graph = self._graph
        if refused := self._conditions.refused(expression):
            return refused
        match expression:
            case model.Number():
                return Computed(Interval.at(graph.value(expression.value)), graph.zero, graph.zero)
            case model.Reference():
                interval = self._conditions.interval(expression.variable)
                return Computed(interval, graph.zero, graph.zero)
            case model.Negative():
                operand = self._compute(expression.operand)
                return operand._replace(interval=operand.interval.negated())
            case model.Chain():
                return self._chain(expression)
            case model.Power():
                return self._power(*map(self._compute, (expression.base, expression.exponent)))
            case model.Call():
                return self._call(expression.function, [*map(self._compute, expression.arguments)])
            case model.ByCategory() | model.ByBand():
                return self._by(expression)
            case model.Count():
                return self._count(expression)
            case _:
                assert_never(expression)

    def _chain(self, chain: model.Chain) -> Computed:
        result = self._compute(chain.first)
        steps = [(sign, self._compute(operand)) for sign, operand in chain.steps]
        if steps[0][0] in "+-":
            signed = [p.interval if sign == "+" else p.interval.negated() for sign, p in steps]
            parts = [result, *(part for _, part in steps)]
            return self._from(parts, self._sum([result.interval, *signed]))
        for sign, part in steps:
            if sign == "*":
                result = self._from([result, part], result.interval.times(part.interval))
            else:
                zero = part.interval.holds(0.0)
                only_zero = self._graph.all([zero, 1.0 - part.interval.open])
                quotient = result.interval.over(part.interval)
                result = self._from([result, part], quotient, (zero, only_zero))
        return result

    def _sum(self, parts: list[Interval]) -> Interval:
        summed = total(self._graph, parts)
        if not self._decimal:
            return summed
        return Interval(*map(rounding.as_decimal, summed, zip(*parts, strict=True)))

    def _power(self, base: Computed, exponent: Computed) -> Computed:
        graph, x, y = self._graph, base.interval, exponent.interval
        interval = Interval.around([a**b for a in (*x, x.nearest_zero()) for b in y])
        sign = (-1.0) ** y.low  # a number only if the exponent is whole
        fixed = 1.0 - y.open
        whole = graph.all([fixed, graph.equal(sign, sign)])
        may = graph.any(
            [graph.all([x.low < 0.0, 1.0 - whole]), graph.all([x.holds(0.0), y.low < 0.0])]
        )
        root = graph.all([x.high < 0.0, fixed, 1.0 - whole])
        pole = graph.all([x.holds(0.0), 1.0 - x.open, y.high < 0.0])
        return self._from([base, exponent], interval, (may, graph.any([root, pole])))

    def _call(self, function: str, arguments: list[Computed]) -> Computed:
        graph, x, fails = self._graph, arguments[0].interval, None
        match function:
            case "min" | "max":
                extreme = graph.least if function == "min" else graph.greatest
                lows, highs = zip(*(argument.interval for argument in arguments), strict=True)
                # The kernel's min and max would pass over a side that is not a number.
                lost = 1.0 - graph.all(graph.equal(end, end) for end in lows + highs)
                interval, fails = Interval(extreme(lows), extreme(highs)), (lost, lost)
            case "sqrt":
                interval, fails = x.rising(np.sqrt), (x.low < 0.0, x.high < 0.0)
            case "log":
                interval, fails = x.rising(np.log), (x.low <= 0.0, x.high <= 0.0)
            case "log10":
                interval, fails = x.rising(_log10), (x.low <= 0.0, x.high <= 0.0)
            case "exp":
                interval = x.rising(np.exp)
            case "abs":
                interval = Interval.around([abs(end) for end in (*x, x.nearest_zero())])
            case "sin" | "cos":
                interval = wave(function, x)
            case "floor":
                interval = x.rising(rounding.floor)
            case "ceil":
                interval = x.rising(rounding.ceil)
            case "round":
                digits = [int(argument.interval.low.constant or 0) for argument in arguments[1:]]
                interval = x.rising(lambda end: rounding.rounded(end, *digits))
            case _:
                raise NotImplementedError(function)
        return self._from(arguments, interval, fails)

    def _by(self, by: model.ByCategory | model.ByBand) -> Computed:
        graph, bounds = self._graph, self._conditions.bounds[by.variable]
        cases = [(can, self._compute(value)) for can, value in self._conditions.branches(by)]
        intervals = [case.interval for _, case in cases]
        if isinstance(by, model.ByCategory) and (first := self._conditions.first_case_degree(by)):
            interval = _blend(self._weight(first), *intervals)
        elif bounds.interval.is_point and all(case.is_point for case in intervals):
            chosen = intervals[0].low
            for possible, case in cases[1:]:
                chosen = graph.select(possible, case.interval.low, chosen)
            interval = Interval.at(chosen)
        else:
            interval = hull(graph, (case.interval.only_if(possible) for possible, case in cases))
        may = graph.any(graph.all([possible, case.may_fail]) for possible, case in cases)
        must = graph.all(graph.any([1.0 - possible, case.must_fail]) for possible, case in cases)
        return Computed(interval, may, graph.all([may, must]))

    def _count(self, count: model.Count) -> Computed:
        conditions, using = self._conditions, self._using
        degrees = [self._weight(conditions.degree(part, using)) for part in count.operands]
        summed = self._sum(degrees)
        # A comparison whose arithmetic fails is unknown, as in a rule, and so widens the count.
        sides = [side for part in count.operands for side in conditions.compared(part, using)]
        failed = self._graph.any(side.must_fail for side in sides)
        if not conditions.with_bounds:
            return self._from(sides, summed)
        return Computed(summed, self._graph.zero, failed)

    def _weight(self, degree: Degree) -> Interval:
        return degree.strength if self._conditions.at_values else degree.extent


def _log10(x: Node) -> Node:
    logarithm = np.log(x) / math.log(10)
    return rounding.as_decimal(logarithm, [logarithm])


def _blend(weight: Interval, yes: Interval, no: Interval) -> Interval:
    """A straight line in the weight, so its extremes lie at the weight's ends."""
    graph = weight.graph

    def at(share: Node, a: Node, b: Node) -> Node:
        # A side with no weight may have failed, and must not be touched.
        return graph.select(share, graph.select(share < 1.0, share * a + (1.0 - share) * b, a), b)

    return hull(graph, (Interval(at(w, yes.low, no.low), at(w, yes.high, no.high)) for w in weight))
