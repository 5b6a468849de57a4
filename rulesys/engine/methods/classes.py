"""Outputs whose rules conclude classes: `strongest`, `vote` and `points`."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from rulesys.engine.ir.graph import Graph, Node
from rulesys.engine.ir.intervals import Degree, Interval, combine, dot, hull, total
from rulesys.engine.lower.conditions import Conditions
from rulesys.engine.lower.firing import Firing, any_fires
from rulesys.engine.lower.method_result import MethodResult
from rulesys.engine.methods.karnik_mendel import relative_firings, weighted_average
from rulesys.engine.methods.precedence import is_a_decision_list, pooled
from rulesys.engine.methods.sugeno import concluded, faults
from rulesys.engine.methods.sums import sum_by_variable
from rulesys.model import NamedConclusion, Variable
from rulesys.model.variables import DEFAULT_MINIMUM

TIE = 1e-12
"""Degrees this close, relative to their size, differ only by rounding."""


class Candidate(NamedTuple):
    """A class as it competes to be the value."""

    degree: Interval
    qualifies: Interval
    """From whether it must have evidence enough to whether it can."""


def _named(firing: Firing) -> dict[str, NamedConclusion]:
    return {c.name: c for c in firing.conclusions if isinstance(c, NamedConclusion)}


def support(conclusion: NamedConclusion) -> float:
    """A conclusion's vote: the midpoint of its pair."""
    belief, doubt = conclusion.pair or (1.0, 0.0)
    return (belief + 1 - doubt) / 2


def _ends(conclusion: NamedConclusion) -> tuple[float, float]:
    """μ and 1 − ν."""
    belief, doubt = conclusion.pair or (1.0, 0.0)
    return belief, max(belief, 1 - doubt)


def strongest(
    conditions: Conditions, output: Variable, firings: Mapping[int, Firing]
) -> MethodResult:
    graph, conjunction = conditions.graph, conditions.rulebase.operators(output).conjunction
    least = (DEFAULT_MINIMUM if output.minimum is None else output.minimum) * (1 - TIE)
    stated: dict[str, list[Degree]] = {name: [Degree.at(graph.zero)] for name in output.categories}
    left_over: dict[str, list[Degree]] = {name: [] for name in output.categories}
    listed = list(firings.values())
    for firing in pooled(graph, listed) if output.ordered else listed:
        for name, conclusion in _named(firing).items():
            degree = firing.degree
            if conclusion.pair:
                pair = Degree(*(Interval.at(graph.value(end)) for end in _ends(conclusion)))
                degree = conditions.both([degree, pair], conjunction)
            (left_over if firing.is_otherwise else stated)[name].append(degree)

    def gathered(degrees: list[Degree]) -> Degree:
        if not output.ordered:
            return conditions.either(degrees, "max")
        return combine(degrees, lambda ends: graph.least([graph.total(ends), 1.0]))

    def candidate(pair: Degree) -> Candidate:
        ends = zip(pair.lower, pair.strength, strict=True)
        qualifies = Interval(*(graph.all([mu > 0.0, degree >= least]) for mu, degree in ends))
        return Candidate(pair.strength, qualifies)

    pairs = [gathered(stated[name] + left_over[name]) for name in output.categories]
    if output.ordered and is_a_decision_list(conditions, listed):
        return _first_match(pairs)
    candidates = [candidate(pair) for pair in pairs]
    rivals = list(candidates)
    for code, name, majority in _majorities(graph, output, listed):
        rivals[code] = _either(majority, candidates[code], candidate(gathered(stated[name])))
    result = decide(output, candidates, rivals)
    result.bounds = [pair.extent for pair in pairs]
    return result


def _first_match(pairs: list[Degree]) -> MethodResult:
    """For a decision list, which neither ties nor falls silent."""
    graph, shares = pairs[0].lower.graph, [pair.lower for pair in pairs]
    can_be = tuple(share.high for share in shares)
    if all(share.is_point for share in shares):
        value = Interval.at(graph.dot((can, graph.value(code)) for code, can in enumerate(can_be)))
    else:
        value, alone = code_interval(can_be), graph.total(can_be) <= 1.0
        shares = [Interval(graph.all([alone, can]), can) for can in can_be]
    result = MethodResult.of(value, shares, Interval.at(graph.one))
    result.can_be, result.degrees = can_be, shares
    return result


def _majorities(
    graph: Graph, output: Variable, firings: list[Firing]
) -> Iterator[tuple[int, str, Interval]]:
    """Under `ordered`, for each class that `otherwise` concludes: whether it has more than half.

    With less, what `otherwise` gives it does not count, since the stated rules have the rest.
    """
    fallbacks = {name for firing in firings if firing.is_otherwise for name in _named(firing)}
    for code, name in enumerate(output.categories):
        if output.ordered and name in fallbacks:
            share = total(graph, (f.applied.strength for f in firings if name in _named(f)))
            yield code, name, share.rising(lambda end: end > 0.5 * (1 + TIE))


def _either(test: Interval, then: Candidate, otherwise: Candidate) -> Candidate:
    """`then` must be at least as strong as `otherwise`."""
    select = test.graph.select
    return Candidate(
        *(Interval(*map(select, test, a, b)) for a, b in zip(then, otherwise, strict=True))
    )


def vote(
    conditions: Conditions, output: Variable, by_position: Mapping[int, Firing]
) -> MethodResult:
    graph, firings = conditions.graph, list(by_position.values())
    relative, none_fire, underflows = relative_firings(conditions, output, firings)

    def constant(low: float, high: float | None = None) -> Interval:
        return Interval(graph.value(low), graph.value(low if high is None else min(high, 1.0)))

    voters: list[tuple[Firing, float]] = []
    weights, extents = [constant(0)], [constant(0)]
    for firing, degree in zip(firings, relative, strict=True):
        if votes := sum(map(support, _named(firing).values())):
            voters.append((firing, votes))
            weights.append(degree.strength.times(constant(votes)))
            extents.append(degree.extent.times(constant(votes)))
        else:
            none_fire = None  # this rule can fire and still cast no vote
    cast = total(graph, weights)
    fires = Interval(cast.low > 0.0 if none_fire is None else 1.0 - none_fire, cast.high > 0.0)

    def degree_of(name: str, with_otherwise: bool = True) -> Interval:
        shares = [
            constant(support(c) / votes if c and (with_otherwise or not f.is_otherwise) else 0)
            for f, votes in voters
            for c in [_named(f).get(name)]
        ]
        return weighted_average(graph, weights, [constant(0), *shares])

    def pair_of(name: str) -> Interval:
        shares = [
            constant(*(end / votes for end in _ends(c))) if c else constant(0)
            for f, votes in voters
            for c in [_named(f).get(name)]
        ]
        return weighted_average(graph, extents, [constant(0), *shares])

    candidates = [Candidate(degree_of(name), fires) for name in output.categories]
    rivals = list(candidates)
    for code, name, majority in _majorities(graph, output, firings):
        rivals[code] = _either(majority, candidates[code], Candidate(degree_of(name, False), fires))
    result = decide(output, candidates, rivals)
    pairs = () if output.name in conditions.values_only else map(pair_of, output.categories)
    result.degrees, result.bounds = (
        [Interval(*map(partial(graph.select, otherwise=0.0), fires, own)) for own in intervals]
        for intervals in (result.degrees, pairs)
    )
    result.needs_bounds = underflows
    if not conditions.in_logarithms:
        result.total_strength = cast.over(constant(max((v for _, v in voters), default=1.0)))
    return result


def _points_columns(
    names: tuple[str, ...], conditions: Conditions, firings: Sequence[Firing]
) -> list[Interval]:
    """Total strength, faults, then each class's lead over each later class."""
    graph = conditions.graph
    none = Interval.at(graph.zero)
    strengths = [firing.degree.strength for firing in firings]
    points = [
        {name: concluded(conditions, f, c).interval for name, c in _named(f).items()}
        for f in firings
    ]
    failing = faults(conditions, firings, [strength.high for strength in strengths])[0]
    columns = [total(graph, strengths), Interval.at(failing)]
    for a, b in combinations(names, 2):
        leads = [
            (strength, total(graph, [given.get(a, none), given.get(b, none).negated()]))
            for strength, given in zip(strengths, points, strict=True)
            if a in given or b in given
        ]
        columns.append(dot(graph, leads))
    return columns


def points(conditions: Conditions, output: Variable, firings: Mapping[int, Firing]) -> MethodResult:
    graph, names = conditions.graph, output.categories
    columns = partial(_points_columns, names)
    (whole, failing, *leads), exact = sum_by_variable(conditions, output, firings, columns)
    # The softmax, as 1 / (1 + Σ e^(rival's lead)), so that each interval is used once.
    odds_against = {name: [Interval.at(graph.one)] for name in names}
    for (a, b), lead in zip(combinations(names, 2), leads, strict=True):
        odds_against[b].append(lead.rising(np.exp))
        odds_against[a].append(lead.negated().rising(np.exp))
    degrees = [total(graph, odds).falling(lambda x: 1.0 / x) for odds in odds_against.values()]
    listed = list(firings.values())
    fires = any_fires(listed, whole)
    result = decide(output, [Candidate(degree, fires) for degree in degrees])
    result.must_fail = faults(conditions, listed, [f.degree.upper.high for f in listed])[1]
    result.may_be_undefined = graph.any([result.may_be_undefined, failing.high > 0.0])
    result.total_strength, result.exact = whole, exact and len(names) <= 2
    return result


def yes_or_no(variable: Variable, degree: Degree) -> MethodResult:
    """A named condition as a result of its own."""
    pairs, always = (degree, degree.complement()), Interval.at(degree.lower.graph.one)
    result = decide(variable, [Candidate(pair.strength, always) for pair in pairs])
    result.bounds = [pair.extent for pair in pairs]
    return result


def decide(
    output: Variable, candidates: Sequence[Candidate], rivals: Sequence[Candidate] = ()
) -> MethodResult:
    """Which classes can be chosen. Where no cutoff is met they compete as `rivals`, if given."""
    graph, rivals = candidates[0].degree.graph, rivals or candidates
    by_cutoff = [graph.zero] * len(candidates)
    ceilings = [rival.degree.high for rival in rivals]
    uncut = graph.one  # whether it can be that no cutoff so far is met
    for name, cutoff in output.cutoffs:
        code = int(output.code(name))
        degree, qualifies = candidates[code]
        met = Interval(*(end >= cutoff * (1 - TIE) for end in degree))
        by_cutoff[code] = graph.all([uncut, qualifies.high, met.high])
        uncut = graph.all([uncut, 1.0 - graph.all([qualifies.low, met.low])])
        ceilings[code] = graph.least([ceilings[code], cutoff])

    sure = [graph.select(rival.qualifies.low, rival.degree.low, 0.0) for rival in rivals]
    to_beat = graph.greatest(sure) * (1 - TIE)
    tops = [
        graph.all([uncut, rival.qualifies.high, ceiling >= to_beat])
        for rival, ceiling in zip(rivals, ceilings, strict=True)
    ]
    can_be = tuple(graph.any(ways) for ways in zip(by_cutoff, tops, strict=True))
    must, can = zip(*(rival.qualifies for rival in rivals), strict=True)
    fires = Interval(graph.any([*must, 1.0 - uncut]), graph.any([*can, *by_cutoff]))
    degrees = [candidate.degree for candidate in candidates]
    result = MethodResult.of(code_interval(can_be), degrees, fires)
    result.can_be, result.degrees = can_be, degrees
    result.may_be_undefined = graph.total(tops) > 1.0
    return result


def possible(output: Variable, result: MethodResult) -> list[Node]:
    """Whether each class can be the value, by a rule or as the default."""
    graph = result.may_fire.graph
    return [
        graph.any([can, result.may_not_fire]) if name == output.default else can
        for name, can in zip(output.categories, result.can_be, strict=True)
    ]


def code_interval(can_be: Sequence[Node]) -> Interval:
    graph = can_be[0].graph
    return hull(graph, (Interval.at(graph.value(c)).only_if(can) for c, can in enumerate(can_be)))
