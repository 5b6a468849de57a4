"""Another tool's variables, as a rulebase declares them."""

import re
from dataclasses import replace
from typing import Any

from rulesys.formats.systems.foreign import (
    ForeignSystem,
    ForeignVariable,
    Source,
    is_mamdani,
)
from rulesys.formats.systems.outlines import through
from rulesys.language import RulebaseError, parse_rulebase
from rulesys.model import Declaration, Method, Number, Shape, Term, Variable
from rulesys.model.identifiers import Namer

CARRIED = re.compile(r"^(?:%|#|//) rulesys (\w+) = (.*)", re.MULTILINE)
"""A comment in which our own export keeps what the format has no place for."""


def carried_declaration(source: Source, system: ForeignSystem, name: str) -> Declaration | None:
    if name not in system.carried:
        return None
    try:
        [declaration] = parse_rulebase(system.carried[name]).declarations
    except (RulebaseError, ValueError):
        start = re.search(rf"(?m)^\S+ rulesys {re.escape(name)} = ", source.text)
        place = source.line_place(source.text.count("\n", 0, start.start() if start else 0) + 1)
        source.fail(place, "this `rulesys` comment has been damaged", "restore it, or delete it")
    return declaration


def declared(
    source: Source, system: ForeignSystem, foreign: ForeignVariable, names: Namer
) -> tuple[Variable, dict[str, str]]:
    """The variable, and our name for each of its terms' keys."""
    carried = carried_declaration(source, system, foreign.name)
    if not (isinstance(carried, Variable) and carried.role == foreign.role and not carried.values):
        carried = None
    name = names(carried.name if carried else foreign.name, foreign.role)
    label = foreign.label or (foreign.name if name != foreign.name else "")
    method, shapes = _method_and_shapes(source, foreign)
    if method == Method.MEAN_OF_MAXIMA and (system.from_fuzzylite or (carried and carried.method)):
        method = Method.MEAN_OF_FIRST_MAXIMA  # which is what fuzzylite means by it
    term_names = Namer()
    own = {key: term_names(term.name, "term") for key, term in foreign.terms.items()}
    terms = []
    for key, shape in shapes.items():
        term = foreign.terms[key]
        spelt = term.name if own[key] != term.name else ""
        terms.append(Term(own[key], shape, None, spelt, place=term.place))
    variable = Variable(
        foreign.role, name, label, terms=tuple(terms), method=method, place=foreign.place
    )
    if foreign.role == "output":
        variable = replace(variable, default=_default(foreign))
    elif name != foreign.name and foreign.name.strip():
        variable = replace(variable, columns=(foreign.name,))

    mamdani = is_mamdani(variable)
    stated = carried and (carried.range or carried.seen)
    if carried and stated and stated[0] < stated[1] and foreign.range not in (stated, None):
        system.note(f"the range of `{name}` was edited, so any `typical` value was dropped")
        edited: dict[str, Any] = {"range" if carried.range else "seen": foreign.range}
        carried = replace(carried, typical=None, **edited)
    if carried and (carried.range or not mamdani):
        kept: tuple[str, ...] = ("label", "units", "range", "seen", "typical", "missing", "columns")
        kept += ("whole", "internal", "fresh", "since", "codings")
        variable = replace(variable, **{field: getattr(carried, field) for field in kept})
        if variable.default is None and not system.has_defaults:
            variable = replace(variable, default=carried.default)
    elif mamdani or (foreign.clipped and foreign.range):
        variable = replace(variable, range=foreign.range)
        if not mamdani:
            system.note("a value beyond a locked range is invalid here; it is never clipped")
    else:
        variable = replace(variable, seen=foreign.range)
    return _holding_its_numbers(source, variable), own


def _default(output: ForeignVariable) -> float | None:
    if output.default is not None and output.clipped and output.range:
        return min(max(output.default, output.range[0]), output.range[1])
    return output.default


def _method_and_shapes(
    source: Source, foreign: ForeignVariable
) -> tuple[Method | None, dict[str, Shape]]:
    definitions = {key: term.definition for key, term in foreign.terms.items()}
    shapes = {key: shape for key, shape in definitions.items() if isinstance(shape, Shape)}
    if foreign.role == "input" or not definitions:
        return None, shapes
    if not foreign.method:
        source.fail(foreign.place, f"`{foreign.name}` has no defuzzifier")
    numbers = {key: n.value for key, n in definitions.items() if isinstance(n, Number)}
    singletons = {key: Shape("singleton", (value,)) for key, value in numbers.items()}
    if is_mamdani(foreign):
        for key in definitions.keys() - shapes.keys() - numbers.keys():
            what = f"the {foreign.method} of `{foreign.terms[key].name}`, which is a formula"
            source.refuse(foreign.terms[key].place, what)
        return foreign.method, {key: (shapes | singletons)[key] for key in definitions}
    pooled = foreign.pooled and foreign.aggregation != "sum" and foreign.method == Method.AVERAGE
    if pooled and len(numbers) == len(definitions):
        return Method.CENTROID, singletons
    return foreign.method, shapes


def _holding_its_numbers(source: Source, variable: Variable) -> Variable:
    """With a range that takes in its default and its singletons, and no result changed by that."""
    singletons = [t.shape.parameters[0] for t in variable.terms if t.shape.kind == "singleton"]
    defaults = [variable.default] if isinstance(variable.default, float) else []
    if is_mamdani(variable) and len(singletons) == len(variable.terms):
        held = [*singletons, *defaults, *(variable.range or ())]
        low, high = min(held), max(held)
        margin = max(1.0, abs(low) / 2) * (low == high)
        return replace(variable, range=(low - margin, high + margin))
    if variable.range is None or not defaults:
        return variable
    low, high = variable.range
    if low <= defaults[0] <= high:
        return variable
    terms = []
    for term in variable.terms:
        if (outline := term.shape.outline) is None or not is_mamdani(variable):
            break
        at_ends = [(x, float(term.shape.degree(x))) for x in (low, high)]
        inside = [vertex for vertex in outline if low <= vertex[0] <= high]
        cut = through([(low, 0), at_ends[0], *inside, at_ends[1], (high, 0)])
        terms.append(replace(term, shape=cut))
    if not terms or len(terms) < len(variable.terms):
        what = f"the default of `{variable.name}`, which lies outside its range"
        source.refuse(variable.place, what, "give a default within the range, or none")
    widened = (min(low, defaults[0]), max(high, defaults[0]))
    return replace(variable, range=widened, terms=tuple(terms))
