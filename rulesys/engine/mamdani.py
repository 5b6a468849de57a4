"""Outputs whose rules conclude terms."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, reduce

from rulesys.engine.averages import weighted_average
from rulesys.engine.centroid import exact_centroid
from rulesys.engine.defuzzifier import Defuzzifier
from rulesys.engine.firing import Firing
from rulesys.engine.profiles import Profile
from rulesys.engine.spans import Degree, Span, combine, total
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
    clipped = (method, using.implication, using.aggregation) == ("centroid", "min", "max")

    def at(heights: Sequence[Value]) -> Value:
        if clipped and all(profile.straight for profile in layers):
            return exact_centroid(layers, heights)
        return tape.call(general().value, heights, 1)[0]

    def over(heights: list[Span]) -> tuple[Span, Span]:
        """The value's span, and from whether the set must have some area to whether it can."""
        least, greatest = zip(*heights, strict=True)
        value = at(greatest)
        if least == greatest:
            return Span.at(value), Span.at(tape.equal(value, value))
        enclosure = Span(*tape.call(general().enclose, least + greatest, 2))
        uncertain = tape.any(height.open for height in heights)
        fires = Span(at(least), value).rising(lambda v: tape.equal(v, v))
        return Span.at(value).unless(uncertain, *enclosure), fires

    value, fires = over(strengths)
    bounds = value if extents == strengths else over(extents)[0]
    return Verdict(value, fires.high, 1.0 - fires.low, tape.zero, [bounds], tape.zero, tape.zero)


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
