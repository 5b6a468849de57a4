"""Outputs whose rules conclude terms."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, reduce

import numpy as np

from rulesys.engine.averages import weighted_average
from rulesys.engine.centroid import exact_centroid, scaled_centroid
from rulesys.engine.clipped_tables import MOST_TERMS, ClippedTables
from rulesys.engine.defuzzifier import Defuzzifier
from rulesys.engine.firing import Firing
from rulesys.engine.profiles import Profile
from rulesys.engine.spans import Degree, Span, combine, hull, total
from rulesys.engine.tape import Value
from rulesys.engine.truth import Truth
from rulesys.engine.verdict import Verdict
from rulesys.model import NamedConclusion, Using, Variable
from rulesys.model.operators import AGGREGATION


def profile_of(output: Variable, conclusion: NamedConclusion) -> Profile:
    return Profile(output.term(conclusion.name), conclusion.modifiers, *output.domain)


def defuzzified(truth: Truth, output: Variable, firings: Mapping[int, Firing]) -> Verdict:
    tape, rulebase = truth.tape, truth.rulebase
    method, using = rulebase.method(output), rulebase.operators(output)
    by_profile: dict[Profile, list[Degree]] = defaultdict(list)
    for firing in firings.values():
        for conclusion in firing.conclusions:
            if isinstance(conclusion, NamedConclusion):
                by_profile[profile_of(output, conclusion)].append(firing.degree)
    singletons = all(p.term.shape.kind == "singleton" and not p.modifiers for p in by_profile)
    if singletons and method == "centroid":
        return _of_singletons(truth, by_profile, using)

    # Rules that share a term can share one height if implication distributes over aggregation.
    additive = (using.implication, using.aggregation) == ("product", "sum")
    shared, merge = additive or using.aggregation == "max", tape.total if additive else tape.any
    layers = []
    strengths: list[Span] = []
    extents: list[Span] = []
    for profile, degrees in by_profile.items():
        for group in [degrees] if shared else [[degree] for degree in degrees]:
            layers.append(profile)
            for spans, heights in (
                ([degree.strength for degree in group], strengths),
                ([degree.extent for degree in group], extents),
            ):
                heights.append(Span(*map(merge, zip(*spans, strict=True))))

    general = cache(lambda: Defuzzifier(layers, method, using))
    tables = cache(lambda: ClippedTables(layers, using.aggregation == "max"))
    balanced = method in ("centroid", "bisector", "mean_of_maxima")
    centre_of = {p: p.centre_of_symmetry() if balanced else np.nan for p in by_profile}
    centres = [centre_of[layer] for layer in layers]

    def at(heights: Sequence[Value]) -> Value:
        value = None
        if method == "centroid" and using.implication == "product":
            value = scaled_centroid(layers, heights, using.aggregation)
        elif method == "centroid" and using.implication == "min":
            if using.aggregation == "max" and all(layer.straight for layer in layers):
                return exact_centroid(layers, heights)
            if using.aggregation in ("max", "sum") and len(by_profile) <= MOST_TERMS:
                (value,) = tape.call(tables().value, heights, 1)
        if value is None:
            (value,) = tape.call(general().value, heights, 1)
        settled, centre = _symmetry(centres, heights)
        return tape.select(tape.all([settled, tape.equal(value, value)]), centre, value)

    def over(heights: list[Span]) -> tuple[Span, Span]:
        """The value's span, and from whether the set must have some area to whether it can."""
        least, greatest = zip(*heights, strict=True)
        value = at(greatest)
        if least == greatest:
            return Span.at(value), Span.at(tape.equal(value, value))
        enclosure = Span(*tape.call(general().enclose, least + greatest, 2))
        settled, centre = _symmetry(centres, greatest)
        enclosure = enclosure.unless(settled, centre, centre)
        uncertain = tape.any(height.open for height in heights)
        fires = Span(at(least), value).rising(lambda v: tape.equal(v, v))
        return Span.at(value).unless(uncertain, *enclosure), fires

    value, fires = over(strengths)
    bounds = value if extents == strengths else over(extents)[0]
    return Verdict(value, fires.high, 1.0 - fires.low, tape.zero, [bounds], tape.zero, tape.zero)


def _symmetry(centres: Sequence[float], heights: Sequence[Value]) -> tuple[Value, Value]:
    """Whether all the sets that fire are symmetric about one point, and that point.

    They then balance on it exactly, however high they are.
    """
    tape = heights[0].tape
    spans = (
        Span(*map(tape.value, (-np.inf, np.inf) if np.isnan(centre) else (centre, centre))).only_if(
            height
        )
        for centre, height in zip(centres, heights, strict=True)
    )
    low, high = hull(tape, spans)
    return tape.equal(low, high), low


def _of_singletons(truth: Truth, by_profile: dict[Profile, list[Degree]], using: Using) -> Verdict:
    """Singletons have no area, so each counts as a mass of its height."""
    tape = truth.tape
    by_place: dict[Span, list[Degree]] = defaultdict(list)
    for profile, degrees in by_profile.items():
        by_place[Span.at(tape.value(profile.term.shape.parameters[0]))] += degrees

    def masses(spans_of: str) -> list[Span]:
        return [
            combine(
                [Degree.plain(getattr(degree, spans_of)) for degree in degrees],
                lambda ends: reduce(AGGREGATION[using.aggregation], ends),
            ).lower
            for degrees in by_place.values()
        ]

    value, bounds = (
        weighted_average(tape, masses(of), [*by_place]) for of in ("strength", "extent")
    )
    whole = total(tape, masses("strength"))
    zero = tape.zero
    return Verdict(value, whole.high > 0.0, whole.low <= 0.0, zero, [bounds], zero, zero)
