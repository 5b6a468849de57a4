"""Seals: fingerprints of what a rule means, which tell whether a review still holds.

Seals stay in users' files for ever, so the canonical form written here must never change.
It covers the condition, conclusions and weight; the shapes of the terms and the formulas of the
derived values that they name; units; and how the output takes the rule in. It leaves out layout,
letter case, notes, labels, the order of operands, and the names of rules, terms and derived values.
"""

import hashlib
import struct
from collections.abc import Iterable, Iterator

from rulesys import model
from rulesys.model import Review, Rule, Rulebase
from rulesys.model.names import name_key, unit_key
from rulesys.model.variables import MAMDANI_METHODS

_MIRRORED = {">": "<", ">=": "<="}


def seal_of(rulebase: Rulebase, rule: Rule) -> str:
    """Eight hex digits that change when the rule's meaning does."""
    return _digest(canonical_form(rulebase, rule))[:8]


def outdated(rulebase: Rulebase, rule: Rule, review: Review) -> bool:
    """Whether the rule has changed since this review. One with no seal is never outdated."""
    return bool(review.seal) and review.seal.strip().lower() != seal_of(rulebase, rule)


def canonical_form(rulebase: Rulebase, rule: Rule) -> str:
    effects = []
    for conclusion in rule.conclusions:
        output = rulebase.variables[conclusion.output]
        writer = CanonicalWriter(rulebase, rulebase.operators(output), rule.reads(output.name))
        effects.append(_node("if", writer.condition(rule.condition), writer.conclusion(conclusion)))
    return _node("rule", _number(rule.weight), *sorted(effects))


def _digest(form: str) -> str:
    return hashlib.sha256(form.encode()).hexdigest()


def _node(*words: str) -> str:
    return f"({' '.join(words)})"


def _number(number: float) -> str:
    """The bits of the IEEE 754 double, with one zero."""
    return struct.pack(">d", number + 0.0).hex()


def _modified(form: str, modifiers: tuple[str, ...]) -> str:
    for modifier in reversed(modifiers):
        form = _node(modifier, form)
    return form


def _shape(shape: model.Shape | model.Generator) -> str:
    numbers = shape.parameters if isinstance(shape, model.Shape) else (shape.parameter,)
    return _node(shape.kind, *map(_number, numbers))


def _flattened(condition: model.And | model.Or) -> Iterator[model.Condition]:
    for operand in condition.operands:
        if isinstance(operand, model.And | model.Or) and type(operand) is type(condition):
            yield from _flattened(operand)
        else:
            yield operand


class CanonicalWriter:
    """Writes parts of rules that read the variables `reads`, under one output's operators."""

    def __init__(self, rulebase: Rulebase, using: model.Using, reads: Iterable[str]) -> None:
        self.rulebase, self.using = rulebase, using
        self.derived: dict[str, str] = {}
        if named := [name for name in reads if rulebase.variables[name].expression]:
            # Digests, because formulas that share formulas would grow exponentially if spelt out.
            for variable in rulebase.upstream(*named):
                if variable.expression:
                    self.derived[variable.name] = _digest(self.expression(variable.expression))

    def variable(self, name: str) -> str:
        if name in self.derived:
            return _node("let", self.derived[name])
        variable = self.rulebase.variables[name]
        unit = [unit_key(variable.unit).encode().hex()] if variable.unit else []
        return _node(variable.role, name_key(name), *unit)

    def member(self, variable: model.Variable, name: str) -> str:
        """One of a variable's classes or terms."""
        if variable.values:
            return name_key(name)
        term = variable.term(name)
        against = [_shape(term.against)] if term.against else []
        return _node("term", _shape(term.shape), *against)

    def output(self, output: model.Variable) -> list[str]:
        method = self.rulebase.method(output)
        words = [self.variable(output.name), method, *["ordered"] * output.ordered]
        return words + [self.using.implication] * (method in MAMDANI_METHODS)

    def expression(self, expression: model.Expression) -> str:
        match expression:
            case model.Number(value):
                return _number(value)
            case model.Negative(model.Number(value)):
                return _number(-value)
            case model.Negative(operand):
                return _node("-", self.expression(operand))
            case model.Reference(name):
                return self.variable(name)
            case model.Chain(first, steps):
                form = self.expression(first)
                for sign, operand in steps:
                    sides = [form, self.expression(operand)]
                    form = _node(sign, *(sorted(sides) if sign in "+*" else sides))
                return form
            case model.Power(base, exponent):
                return _node("^", self.expression(base), self.expression(exponent))
            case model.Call(function, arguments):
                return _node(function, *sorted(map(self.expression, arguments)))
            case model.ByCategory(name, cases):
                listed = (_node(name_key(value), self.expression(case)) for value, case in cases)
                return _node("by", self.variable(name), *sorted(listed))

    def condition(self, condition: model.Condition) -> str:
        match condition:
            case model.Is(name, names, modifiers):
                terms = sorted(self.member(self.rulebase.variables[name], n) for n in names)
                if len(terms) > 1 and not self.rulebase.variables[name].values:
                    terms.insert(0, self.using.disjunction)
                return _modified(_node("is", self.variable(name), *terms), modifiers)
            case model.IsUnknown(name, negated):
                return _modified(_node("unknown", self.variable(name)), ("not",) * negated)
            case model.Comparison(left, operator, right):
                sides = [self.expression(left), self.expression(right)]
                if operator in _MIRRORED:
                    return _node(_MIRRORED[operator], *reversed(sides))
                return _node(operator, *(sorted(sides) if operator in ("=", "!=") else sides))
            case model.Not(operand):
                return _node("not", self.condition(operand))
            case model.And():
                return self._joined(_flattened(condition), "and", self.using.conjunction)
            case model.Or():
                return self._joined(_flattened(condition), "or", self.using.disjunction)
            case model.AtLeast(count, operands):
                return self._joined(operands, "at-least", _number(count))
        return "always" if isinstance(condition, model.Always) else "otherwise"

    def _joined(self, operands: Iterable[model.Condition], *opening: str) -> str:
        return _node(*opening, *sorted(map(self.condition, operands)))

    def conclusion(self, conclusion: model.Conclusion) -> str:
        output = self.rulebase.variables[conclusion.output]
        words = self.output(output)
        if isinstance(conclusion, model.NamedConclusion):
            words.append(_modified(self.member(output, conclusion.name), conclusion.modifiers))
            if conclusion.pair not in (None, (1, 0)):
                words += map(_number, conclusion.pair or ())
        if conclusion.expression:
            words.append(self.expression(conclusion.expression))
        return _node("then", *words)
