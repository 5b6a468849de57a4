"""A number's `range` and `default`, which mean the same under every method."""

from collections.abc import Mapping

import numpy as np

from rulesys.engine.ir.intervals import Interval, hull
from rulesys.engine.lower.conditions import Conditions
from rulesys.engine.lower.firing import Firing
from rulesys.engine.lower.method_result import MethodResult, Reason
from rulesys.engine.lower.rounding import with_tolerance
from rulesys.model import Variable
from rulesys.model.names import number_text


def apply_limits(
    conditions: Conditions, variable: Variable, firings: Mapping[int, Firing], result: MethodResult
) -> None:
    graph, value, bounds = conditions.graph, result.value, result.bounds[0]
    low, high = variable.domain
    if variable.role == "let" or not conditions.rulebase.method(variable).is_mamdani:
        _check(conditions, variable, result)
        if variable.range:
            value, bounds = value.clipped(low, high), bounds.clipped(low, high)
    if conditions.with_bounds:
        anything = variable.domain_if_undefined
        value, bounds = (own.unless(result.may_be_undefined, *anything) for own in (value, bounds))
        value = value.only_if(result.may_fire)
    if variable.default is not None:
        # Within the hesitation, every firing can be 0 even though the strengths are not.
        silent = result.may_not_fire
        if any(firing.degree.hesitant for firing in firings.values()):
            least = graph.any(firing.degree.lower.low for firing in firings.values())
            silent = graph.any([silent, least <= 0.0])
        default = Interval.at(graph.value(variable.code(variable.default))).only_if(silent)
        bounds = hull(graph, [bounds.only_if(result.may_fire), default])
    elif conditions.with_bounds:
        bounds = bounds.only_if(result.may_fire)
    result.value, result.bounds = value, [bounds]


def _check(conditions: Conditions, variable: Variable, result: MethodResult) -> None:
    """A value outside the range is a fault, and is never clipped to it."""
    graph, value = conditions.graph, result.value
    low, high = variable.domain
    # No computed number is infinite, so a value beyond the largest float is outside too.
    floor, ceiling = np.nan_to_num([with_tolerance(low, -1), with_tolerance(high, 1)]).tolist()
    ends = value if variable.range or not conditions.with_bounds else value[::-1]
    outside = graph.all([result.may_fire, 1.0 - graph.all([ends[0] >= floor, ends[1] <= ceiling])])
    beyond = graph.all([outside, graph.any([value.high < floor, value.low > ceiling])])
    if variable.range:
        limits = f"{number_text(low)} to {number_text(high)}"
        text = f"{variable.name} comes to {{}}, which is outside its range of {limits}"
        exact = graph.all([beyond, 1.0 - value.open, 1.0 - result.may_be_undefined])
        result.reasons.append(Reason(text, exact, value.low))
    result.may_be_undefined = graph.any([result.may_be_undefined, outside])
    result.must_fail = graph.any([result.must_fail, beyond])
