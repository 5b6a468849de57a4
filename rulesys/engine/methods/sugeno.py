"""Outputs whose rules conclude numbers: `average`, Tsukamoto's form of it, and `sum`."""

import math
from collections.abc import Mapping, Sequence

from rulesys.engine.ir.graph import Node
from rulesys.engine.ir.intervals import Interval, dot, total
from rulesys.engine.lower.conditions import Conditions
from rulesys.engine.lower.expressions import Computed
from rulesys.engine.lower.firing import Firing, any_fires
from rulesys.engine.lower.method_result import MethodResult
from rulesys.engine.lower.rounding import as_decimal
from rulesys.engine.methods.karnik_mendel import relative_firings, weighted_average
from rulesys.engine.methods.precedence import monotone_average
from rulesys.engine.methods.sums import sum_by_variable
from rulesys.model import Conclusion, NamedConclusion, Number, Shape, Variable
from rulesys.model.shapes import KINDS

_SURELY_BELOW_ONE = math.nextafter(1.0, 0.0)


def concluded(
    conditions: Conditions, firing: Firing, conclusion: Conclusion, strength: Interval | None = None
) -> Computed:
    """The number that a rule concludes: at its own strength, unless another is given."""
    graph, expression = conditions.graph, conclusion.expression
    if type(expression) is Number:
        return Computed(Interval.at(graph.value(expression.value)), graph.zero, graph.zero)
    output = conditions.rulebase.variables[conclusion.output]
    if expression:
        # A fuzzy rule's number is blended with others, and gains nothing from being a decimal.
        decimal = conditions.is_crisp(firing.rule.condition)
        return conditions.number(expression, conditions.rulebase.operators(output), decimal=decimal)
    assert isinstance(conclusion, NamedConclusion)
    return _where_reached(output.term(conclusion.name).shape, strength or firing.degree.strength)


def _where_reached(shape: Shape, strength: Interval) -> Computed:
    """Tsukamoto's conclusion: the value at which a term's degree equals the rule's strength."""
    graph, inverse = strength.graph, KINDS[shape.kind].inverse
    assert inverse
    # A silent rule must still give a number, for its weight of 0 to cancel.
    endless = shape.kind == "sigmoid"
    within = strength.clipped(1e-300, _SURELY_BELOW_ONE if endless else 1.0)
    interval = Interval.around([graph.value(inverse(end, *shape.parameters)) for end in within])
    if endless:
        return Computed(interval, strength.high >= 1.0, strength.low >= 1.0)
    return Computed(interval, graph.zero, graph.zero)


def faults(
    conditions: Conditions, firings: Sequence[Firing], live: Sequence[Node]
) -> tuple[Node, Node]:
    """Whether a conclusion may fail, and whether one must. Only rules that can fire count."""
    graph = conditions.graph
    may, must = [], []
    for firing, strength in zip(firings, live, strict=True):
        for conclusion in firing.conclusions:
            computed = concluded(conditions, firing, conclusion)
            if computed.may_fail is not graph.zero:
                # In the point program a silent rule's fault would still spoil the sum.
                fires = strength > 0.0 if conditions.with_bounds else graph.one
                may.append(graph.all([fires, computed.may_fail]))
                must.append(graph.all([fires, computed.must_fail]))
    return graph.any(may), graph.any(must)


def _values(conditions: Conditions, firings: Sequence[Firing]) -> list[Interval]:
    return [concluded(conditions, firing, firing.conclusions[0]).interval for firing in firings]


def average(
    conditions: Conditions, output: Variable, by_position: Mapping[int, Firing]
) -> MethodResult:
    graph, firings = conditions.graph, list(by_position.values())
    degrees, none_fire, underflows = relative_firings(conditions, output, firings)
    strengths = [degree.strength for degree in degrees]
    values = _values(conditions, firings)
    value = monotone_average(firings, values) if output.ordered else None
    value = bounds = value or weighted_average(graph, strengths, values)
    if output.name not in conditions.values_only and any(degree.hesitant for degree in degrees):
        reach = [
            concluded(conditions, f, f.conclusions[0], f.degree.extent).interval for f in firings
        ]
        bounds = weighted_average(graph, [degree.extent for degree in degrees], reach)
    whole = total(graph, strengths)
    fires = any_fires(firings, whole)
    if none_fire is not None and fires.low is not graph.one:
        fires = Interval(1.0 - none_fire, fires.high)
    result = MethodResult.of(value, [bounds], fires)
    live = [strength.high for strength in strengths]
    result.may_be_undefined, result.must_fail = faults(conditions, firings, live)
    result.needs_bounds = underflows
    result.total_strength = None if conditions.in_logarithms else whole
    return result


def _sum_columns(conditions: Conditions, firings: Sequence[Firing]) -> list[Interval]:
    """The value, its bounds, the total strength, and faults."""
    graph, values = conditions.graph, _values(conditions, firings)
    strengths = [firing.degree.strength for firing in firings]
    extents = [firing.degree.extent for firing in firings]
    return [
        dot(graph, list(zip(strengths, values, strict=True))),
        dot(graph, list(zip(extents, values, strict=True))),
        total(graph, strengths),
        Interval.at(faults(conditions, firings, [strength.high for strength in strengths])[0]),
    ]


def summed(conditions: Conditions, output: Variable, firings: Mapping[int, Firing]) -> MethodResult:
    graph, listed = conditions.graph, list(firings.values())
    (value, bounds, whole, failing), exact = sum_by_variable(
        conditions, output, firings, _sum_columns
    )
    largest = graph.value(
        max((abs(v.low.constant or 0) for v in _values(conditions, listed)), default=0)
    )
    value, bounds = (own.rising(lambda x: as_decimal(x, [x, largest])) for own in (value, bounds))
    # An empty sum is 0, which is an answer unless the author gave a default to use instead.
    fires = Interval.at(graph.one)
    if output.default is not None:
        fires = any_fires(listed, whole)
    result = MethodResult.of(value, [bounds], fires)
    result.must_fail = faults(conditions, listed, [f.degree.upper.high for f in listed])[1]
    result.may_be_undefined, result.total_strength, result.exact = failing.high > 0.0, whole, exact
    return result
