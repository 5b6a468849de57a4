"""The cases in which rules fire, but a value would mislead."""

from collections.abc import Sequence
from typing import assert_never

from rulesys import model
from rulesys.engine.ir.graph import Node
from rulesys.engine.ir.intervals import Interval
from rulesys.engine.lower.conditions import Conditions, nth_largest
from rulesys.engine.lower.firing import Firing
from rulesys.engine.lower.method_result import MethodResult, Reason
from rulesys.engine.methods.bands import find_bands
from rulesys.model import Condition, Method, Rulebase, Using, Variable, walk
from rulesys.model.names import number_text

NEGLIGIBLE_DEGREE = 1e-9
"""A rule with a clause below this is not evidence, however much weaker the other rules are."""


def ignore_far_tails(
    conditions: Conditions, output: Variable, firings: Sequence[Firing], result: MethodResult
) -> None:
    """No rule has fired if each has a negligible clause."""
    graph, using = conditions.graph, conditions.rulebase.operators(output)
    stated = [firing.rule.condition for firing in firings]
    if result.may_not_fire is graph.zero and result.may_fire is graph.one:
        return
    if any(isinstance(c, model.Otherwise) for c in stated) or all(map(conditions.is_crisp, stated)):
        return
    enough, total = NEGLIGIBLE_DEGREE * len(firings), result.total_strength
    if not conditions.with_bounds:
        most = total.low if total else graph.any(f.degree.upper.low for f in firings)
        weak = graph.all([result.may_fire, most < enough])
        result.needs_bounds = graph.any([result.needs_bounds, weak])
        return
    weakest = [_weakest_clause(conditions, condition, using) for condition in stated]
    must, can = (graph.any(ends) >= NEGLIGIBLE_DEGREE for ends in zip(*weakest, strict=True))
    if total:
        must = graph.any([must, total.low >= enough])
    result.may_fire = graph.all([result.may_fire, can])
    result.may_not_fire = graph.any([result.may_not_fire, 1.0 - must])
    if result.can_be:
        result.can_be = tuple(graph.all([chosen, can]) for chosen in result.can_be)
        result.value = result.value.only_if(can)
        result.may_be_undefined = graph.all([result.may_be_undefined, can])


def _weakest_clause(conditions: Conditions, condition: Condition, using: Using) -> Interval:
    """The condition's 1 − ν as it would be under `and = min`."""
    graph, own = conditions.graph, conditions.degree(condition, using).upper
    if using.conjunction == "min":
        return own
    match condition:
        case model.And() | model.Or() | model.AtLeast():
            parts = [_weakest_clause(conditions, part, using) for part in condition.operands]
            ends = zip(*parts, strict=True)
            if isinstance(condition, model.AtLeast):
                return Interval(*(nth_largest(end, condition.count) for end in ends))
            if isinstance(condition, model.And):
                return Interval(*map(graph.all, ends))
            return Interval(*map(graph.any, ends)).at_least(own)
        case model.Is() | model.IsUnknown() | model.Comparison() | model.Not():
            return own
        case model.Always() | model.Otherwise():
            return own
        case _:
            assert_never(condition)


def withhold(
    conditions: Conditions, output: Variable, firings: Sequence[Firing], result: MethodResult
) -> None:
    """Gives no value for a sum with a hole, or for what may have been meant as a sum."""
    graph, method = conditions.graph, conditions.rulebase.method(output)
    cases = []
    if method is Method.SUM:
        cases = _holes(conditions, output)
    elif method is Method.AVERAGE and not (output.method or output.ordered):
        cases = _unstated_method(conditions, output, firings)
    if cases:
        result.may_withhold = graph.any(case.high for _, case in cases)
        result.may_fire = graph.all([result.may_fire, *(1.0 - case.low for _, case in cases)])
        result.reasons += [Reason(f"{output.name} has no value: {t}", c.low) for t, c in cases]


def explain_mixed_units(rulebase: Rulebase, variable: Variable, result: MethodResult) -> None:
    """Says why arithmetic on two units has failed."""
    if refused := rulebase.refused_for_units:
        nodes = walk.nodes(variable, *rulebase.active_rules(variable.name).values())
        texts = dict.fromkeys(refused[node] for node in nodes if node in refused)
        result.reasons += [Reason(text.replace("`", ""), result.value.graph.one) for text in texts]


def _holes(conditions: Conditions, output: Variable) -> list[tuple[str, Interval]]:
    rulebase, cases = conditions.rulebase, []
    for bands in find_bands(rulebase, output, with_zero_only=True):
        for hole in bands.holes:
            degree = conditions.degree(bands.uncovered(hole), rulebase.operators(output))
            ends = " and ".join(dict.fromkeys(map(number_text, (hole.low, hole.high))))
            text = f"{bands.variable} falls between its bands, at {ends}"
            cases.append((text, degree.strength.rising(_holds)))
    return cases


def _unstated_method(
    conditions: Conditions, output: Variable, firings: Sequence[Firing]
) -> list[tuple[str, Interval]]:
    held = [
        firing.degree.strength.rising(_holds)
        for firing in firings
        if firing.rule.weight == 1
        and not isinstance(firing.rule.condition, model.Otherwise)
        and conditions.is_crisp(firing.rule.condition)
    ]
    if len(held) < 2:
        return []
    several = Interval(*(conditions.graph.total(ends) > 1.0 for ends in zip(*held, strict=True)))
    return [("several of its rules hold; write `method sum` or `method average`", several)]


def _holds(strength: Node) -> Node:
    return strength > 0.5
