"""To and from a scikit-fuzzy `ControlSystem`, whose terms are sampled arrays."""

from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from typing import Any

import numpy as np
from skfuzzy import control

from rulesys.engine import OutputSet
from rulesys.formats.systems.exporting import Refusals, exported, refuse_needed_defaults
from rulesys.formats.systems.foreign import (
    ForeignConclusion,
    ForeignRule,
    ForeignSystem,
    ForeignTerm,
    ForeignVariable,
    Source,
    is_mamdani,
)
from rulesys.formats.systems.importing import Imported, imported
from rulesys.formats.systems.rule_text import joined
from rulesys.formats.systems.sampled import sampled_shape
from rulesys.formats.systems.tokens import DEEPEST
from rulesys.formats.systems.vocabulary import FIS, note_differences, word_for
from rulesys.model import And, Condition, Is, Not, Or, Rulebase, Shape, Term, Using
from rulesys.model.conditions import parts
from rulesys.model.operators import AND, OR, Connective
from rulesys.model.source import NOWHERE

_SOURCE = Source("", "<ControlSystem>")
_PROBES = [(a, b) for a in (0.0, 0.13, 0.58, 0.91, 1.0) for b in (0.0, 0.27, 0.66, 1.0)]


def from_control_system(original: Any) -> Imported:
    """Takes a `ControlSystem`, or a simulation of one."""
    original = getattr(original, "ctrl", original)
    if not isinstance(original, control.ControlSystem):
        _SOURCE.fail(NOWHERE, f"expected a ControlSystem, but got a {type(original).__name__}")
    system = ForeignSystem("scikit-fuzzy", reads_firings=True)
    try:
        rules = list(original.rules)
    except RuntimeError:
        _SOURCE.refuse(NOWHERE, "rules that read each other's conclusions in a circle")
    operators: dict[tuple[int, int], Using] = {}
    known: dict[str, Any] = {}
    for rule in rules:
        for term in (*rule.antecedent_terms, *(weighted.term for weighted in rule.consequent)):
            if known.setdefault(str(term.parent.label), term.parent) is not term.parent:
                _SOURCE.refuse(NOWHERE, f"two variables called `{term.parent.label}`")
        if (key := (id(rule.and_func), id(rule.or_func))) not in operators:
            both, either = _operator(rule.and_func, AND, "and"), _operator(rule.or_func, OR, "or")
            operators[key] = Using(both, either, "min")
        by_weight: dict[float, list[ForeignConclusion]] = {}
        for weighted in rule.consequent:
            stated = ForeignConclusion(str(weighted.term.parent.label), str(weighted.term.label))
            by_weight.setdefault(float(weighted.weight), []).append(stated)
        condition, name = _condition(rule.antecedent), rule.label if type(rule.label) is str else ""
        for weight, conclusions in by_weight.items():
            system.rules.append(
                ForeignRule(condition, conclusions, weight, operators[key], name=name)
            )
    if not rules:
        _SOURCE.refuse(NOWHERE, "a system without rules")
    concluded = {stated.output for rule in system.rules for stated in rule.conclusions}
    for name, variable in known.items():
        system.variables[name] = _variable(variable, name in concluded, system)
    note_differences(system, "scikit-fuzzy")
    return imported(_SOURCE, [system])


def _operator(function: Callable, choices: Mapping[str, Connective], role: str) -> str:
    """By what it does, since any function may be given."""
    theirs = [float(function(a, b)) for a, b in _PROBES]
    for name, ours in choices.items():
        with np.errstate(all="ignore"):
            if np.allclose(theirs, ours(*np.transpose(_PROBES)), rtol=0, atol=1e-12):
                return name
    what = f"`{getattr(function, '__name__', function)}` as the operator for {role}"
    _SOURCE.refuse(NOWHERE, what, f"it must work like one of {', '.join(choices)}")


def _condition(antecedent: Any, depth: int = 0) -> Condition:
    if depth > DEEPEST:
        _SOURCE.fail(NOWHERE, f"a condition is nested more than {DEEPEST} deep", code="limit")
    if isinstance(antecedent, control.term.Term):
        return Is(str(antecedent.parent.label), (str(antecedent.label),))
    if (kind := antecedent.kind) == "not":
        return Not(_condition(antecedent.term1, depth + 1))
    operands = []
    while getattr(antecedent, "kind", "") == kind:
        operands.append(_condition(antecedent.term2, depth + 1))
        antecedent = antecedent.term1
    return joined(
        And if kind == "and" else Or, [_condition(antecedent, depth + 1), *operands[::-1]]
    )


def _variable(original: Any, is_output: bool, system: ForeignSystem) -> ForeignVariable:
    name, x = str(original.label), np.asarray(original.universe, float)
    if x.ndim != 1 or len(x) < 2 or not (np.diff(x) > 0).all() or not np.isfinite(x).all():
        _SOURCE.refuse(NOWHERE, f"the universe of `{name}`, which is not a list of rising numbers")
    variable = ForeignVariable(name, "output" if is_output else "input")
    variable.range = (float(f"{x[0]:.13g}"), float(f"{x[-1]:.13g}"))
    for label, term in original.terms.items():
        if not np.isfinite(y := np.asarray(term.mf, float)).all():
            _SOURCE.refuse(NOWHERE, f"`{name} is {label}`, some of whose degrees are not numbers")
        shape = sampled_shape(x, np.clip(y, 0, 1))
        variable.add(ForeignTerm(str(label), shape))
        if shape.outline is None:
            # Straight sides hold their end values, which is the same as clipping. Curves go on.
            variable.clipped = True
            system.note("finely sampled curves were recognised; they differ by 0.001 at most")
    if is_output:
        methods = {word: m for word, m in FIS.methods.items() if m and m.is_mamdani}
        variable.method = _SOURCE.choice(original.defuzzify_method, methods, NOWHERE, "method")
        accumulate = getattr(original, "accumulation_method", np.fmax)
        variable.aggregation = _operator(accumulate, {"max": OR["max"]}, "accumulation")
    return variable


def to_control_system(rulebase: Rulebase, samples: int, file: str) -> control.ControlSystem:
    """Each universe has `samples` even steps, and every corner besides."""
    refusals = Refusals(file, "scikit-fuzzy")
    system = exported(rulebase, refusals, None)
    refuse_needed_defaults(rulebase, system, refusals)
    for output in system.having("output"):
        implications = {
            r.using.implication
            for r in system.rules
            for c in r.conclusions
            if c.output == output.name
        }
        if not is_mamdani(output):
            refusals.add(output.place, f"`{output.name}`, whose rules conclude numbers, not shapes")
        elif not word_for(output.method, FIS.methods):
            refusals.add(output.place, f"`method {output.method}`")
        elif implications - {"min"} or output.aggregation != "max":
            what = f"any implication but min, or aggregation but max, as for `{output.name}`"
            refusals.add(output.place, what)
    refusals.raise_any()
    variables = {key: _sampled(v, samples) for key, v in system.variables.items()}

    def term(key: str, name: str, modifiers: tuple[str, ...]) -> Any:
        """A hedged term is sampled as one of its own."""
        label, variable = " ".join([*modifiers, name]), variables[key]
        if label not in variable.terms:
            shape = system.variables[key].terms[name].definition
            assert isinstance(shape, Shape)
            variable[label] = OutputSet(Term(name, shape), modifiers, 0, 0)(variable.universe)
        return variable[label]

    def antecedent(condition: Condition) -> Any:
        if isinstance(condition, Is):
            negated = condition.modifiers[:1] == ("not",)
            own = term(condition.variable, condition.names[0], condition.modifiers[negated:])
            return ~own if negated else own
        join = (lambda a, b: a & b) if isinstance(condition, And) else (lambda a, b: a | b)
        return reduce(join, map(antecedent, parts(condition)))

    def rules() -> Iterator[control.Rule]:
        for rule in system.rules:
            stated = [term(*c[:3]) % rule.weight for c in rule.conclusions]
            both, either = _quiet(AND[rule.using.conjunction]), _quiet(OR[rule.using.disjunction])
            yield control.Rule(antecedent(rule.condition), stated, and_func=both, or_func=either)

    for key, variable in system.variables.items():
        for name in variable.terms:
            term(key, name, ())
    return control.ControlSystem(list(rules()))


def _quiet(connective: Connective) -> Connective:
    if isinstance(connective, np.ufunc):
        return connective

    def operator(a: Any, b: Any) -> Any:
        with np.errstate(all="ignore"):
            return connective(np.asarray(a, float), np.asarray(b, float))[()]

    return operator


def _sampled(variable: ForeignVariable, samples: int) -> Any:
    low, high = variable.range or (0.0, 1.0)
    shapes = [t.definition for t in variable.terms.values() if isinstance(t.definition, Shape)]
    corners = np.clip([x for shape in shapes for x in shape.landmarks], low, high)
    universe = np.union1d(np.linspace(low, high, samples), corners)
    if variable.role == "input":
        return control.Antecedent(universe, variable.name)
    return control.Consequent(universe, variable.name, word_for(variable.method, FIS.methods))
