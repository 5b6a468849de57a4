"""Checks a term's shapes and builds it."""

from dataclasses import replace

from rulesys.language.diagnostics import Faults
from rulesys.language.drafts import ShapeDraft, TermDraft
from rulesys.language.limits import LARGEST
from rulesys.language.resolve.quantities import check_unit_on_each, in_own_unit
from rulesys.model import Generator, Number, Shape, SourceSpan, Term, Variable
from rulesys.model.names import short_number
from rulesys.model.shapes import GENERATORS, KINDS

_UNUSABLE = Shape("rises", (0.0, 1.0))
"""Stands in for a faulty shape, so that rules which name its term raise no further fault."""


def build_term(draft: TermDraft, place: SourceSpan, variable: Variable, faults: Faults) -> Term:
    shape = _shape(draft.shape, variable, faults)
    against: Shape | Generator | None = None
    if draft.against and draft.against.kind in GENERATORS:
        against = _generator(draft.against, faults)
    elif draft.against:
        against = _shape(draft.against, variable, faults)
        if shape and against:
            _check_overlap(draft.name, shape, against, faults)
    return Term(draft.name, shape or _UNUSABLE, against, draft.label, place=place)


def _shape(draft: ShapeDraft, variable: Variable, faults: Faults) -> Shape | None:
    kind = KINDS.get(draft.kind)
    if kind is None:
        faults.unknown(draft.place, f"there is no shape called `{draft.kind}`", draft.kind, KINDS)
        return None
    usage = f"write `{draft.kind}({', '.join(kind.parameters)})`"
    numbers = [a for a in draft.arguments if not isinstance(a, tuple)]
    pairs = [a for a in draft.arguments if isinstance(a, tuple)]
    if draft.kind == "points":
        if numbers or len(pairs) < 2:
            usage = "write `points((x, y), ...)`"
            faults.add("shape", draft.place, "`points` takes two or more pairs", usage)
            return None
        numbers = [number for pair in pairs for number in pair]
    elif pairs or len(numbers) != len(kind.parameters):
        message = f"`{draft.kind}` takes {len(kind.parameters)} numbers, but has {len(numbers)}"
        faults.add("shape", draft.place, message, usage)
        return None
    shape = _converted(draft, numbers, variable, faults)
    if shape is None:
        return None
    too_large = max(map(abs, shape.parameters)) > LARGEST
    if fault := "its numbers are too large" if too_large else kind.fault(*shape.parameters):
        help = "list them from the smallest to the largest" if "order" in fault else usage
        faults.add("shape", draft.place, f"this `{draft.kind}` cannot be drawn: {fault}", help)
        return None
    return shape


def _converted(
    draft: ShapeDraft, numbers: list[Number], variable: Variable, faults: Faults
) -> Shape | None:
    """In the variable's own unit. None if a number cannot be converted."""
    shape = Shape(draft.kind, tuple(number.value for number in numbers), place=draft.place)
    if not any(number.written for number in numbers):
        return shape
    converted, on_scale = [], []
    for number, role in zip(numbers, shape.roles, strict=True):
        own = number
        if role in ("position", "width"):
            own = in_own_unit(number, variable, faults, distance=role == "width")
            on_scale.append(own)
        elif number.written:
            faults.add("unit", number.place, f"a shape's {role} takes no unit")
        if number.written and not own.written:
            return None
        converted.append(own)
    check_unit_on_each(on_scale, faults, rising="width" not in shape.roles)
    parameters = tuple(number.value for number in converted)
    return replace(shape, parameters=parameters, written=tuple(n.written for n in converted))


def _generator(draft: ShapeDraft, faults: Faults) -> Generator | None:
    match draft.kind, draft.arguments:
        case ("sugeno", [Number(value, written=None)]) if value >= 0:
            return Generator(draft.kind, value, place=draft.place)
        case ("yager", [Number(value, written=None)]) if 0 < value <= 1:
            return Generator(draft.kind, value, place=draft.place)
    allowed = "0 or more" if draft.kind == "sugeno" else "above 0 and at most 1"
    help = "with any other, membership and non-membership add up to more than 1"
    faults.add("overlap", draft.place, f"`{draft.kind}` takes one number, {allowed}", help)
    return None


def _check_overlap(name: str, shape: Shape, against: Shape, faults: Faults) -> None:
    if (x := shape.overlap(against)) is not None:
        at, yes, no = (short_number(v, 6) for v in (x, shape.degree(x), against.degree(x)))
        message = (
            f"`{name}` has membership and non-membership that add up to more than 1: "
            f"at {at}, μ = {yes} and ν = {no}"
        )
        faults.add("overlap", against.place, message, "move the `against` shape further away")
