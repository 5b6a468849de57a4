"""Seals: fingerprints of what a rule means, which tell whether a review still holds.

Seals stay in users' files for ever, so the canonical form written here must never change.
It covers the condition, conclusions and weight; the shapes of the terms and the formulas of the
derived values that they name; units; and how the output takes the rule in. It also covers the rules
of each output that is used from another file, and how an input is found in a record. It leaves out
layout, letter case, notes, labels, the order of operands, the population, and the names of rules,
terms and derived values. A threshold counts by its converted value.

A new decision's seal also covers the settings of the rule's outputs, and its rank in an order.
Older decisions have the seal of the rule alone, which holds for as long as the rule is unchanged.
"""

import hashlib
import struct
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Literal, assert_never

from rulesys import model
from rulesys.model import Review, Rule, Rulebase, Variable, walk
from rulesys.model.names import name_key, unit_key
from rulesys.model.variables import DEFAULT_MINIMUM

ReviewState = Literal["open", "accepted", "outdated", "rejected"]


def seal_of(rulebase: Rulebase, rule: Rule) -> str:
    """Eight hex digits that change when the rule's meaning does."""
    return _digest(canonical_form(rulebase, rule))[:8]


def decision_seal(rulebase: Rulebase, rule: Rule) -> str:
    """Like `seal_of`, but it also changes with a cutoff, say, or the rule's place in an order."""
    form = canonical_form(rulebase, rule)
    rulebase, rule = _at_home(rulebase, rule)
    contexts = (_context(rulebase, rule, rulebase.variables[c.output]) for c in rule.conclusions)
    return _digest(_node("decision", form, *sorted(set(contexts))))[:8]


def outdated(rulebase: Rulebase, rule: Rule, review: Review) -> bool:
    """Whether the rule has changed since this review. One with no seal is never outdated."""
    return bool(review.seal) and _sealed_with(rulebase, rule, review) is None


def holds(rulebase: Rulebase, rule: Rule, review: Review) -> bool:
    """Whether the review has a seal, and it is of this rule as it is now."""
    return bool(review.seal) and not outdated(rulebase, rule, review)


def _sealed_with(
    rulebase: Rulebase, rule: Rule, review: Review
) -> Callable[[Rulebase, Rule], str] | None:
    written = review.seal.strip().lower()
    return next((s for s in (decision_seal, seal_of) if s(rulebase, rule) == written), None)


def review_state(rulebase: Rulebase, rule: Rule) -> ReviewState:
    """`accepted` if nobody rejects it, and someone's approval still holds."""
    if rule.rejected or not rule.reviews:
        return "rejected" if rule.rejected else "open"
    is_stale = all(outdated(rulebase, rule, review) for review in rule.reviews)
    return "outdated" if is_stale else "accepted"


def signed_variables(rulebase: Rulebase, rule: Rule) -> list[Variable]:
    """The variables that a rule reads and that its seal describes, each after those it reads."""
    signed = _covered(rulebase, walk.reads(rule))
    sources = [rulebase.variables[v.window.source] for v in signed if v.window]
    return list({variable.name: variable for variable in [*sources, *signed]}.values())


def resealed(old: Rulebase, new: Rulebase) -> Rulebase:
    """Carries the reviews that hold in `old` over to `new`, which must mean the same.

    Both have the same rules at the same positions, as a rulebase and its flat form do.
    """
    renewed = {}
    for before, after in zip(old.rules, new.rules, strict=True):
        reviews = tuple(
            replace(review, seal=seal(new, after))
            if (seal := _sealed_with(old, before, review))
            else review
            for review in after.reviews
        )
        renewed[id(after)] = replace(after, reviews=reviews)
    return replace(new, declarations=tuple(renewed.get(id(d), d) for d in new.declarations))


def canonical_form(rulebase: Rulebase, rule: Rule) -> str:
    rulebase, rule = _at_home(rulebase, rule)
    effects = []
    for conclusion in rule.conclusions:
        using = rulebase.operators(rulebase.variables[conclusion.output])
        writer = CanonicalWriter(rulebase, using, walk.rule_reads(rule, conclusion.output))
        effects.append(_node("if", writer.condition(rule.condition), writer.conclusion(conclusion)))
    return _node("rule", _number(rule.weight), *sorted(effects))


def _at_home(rulebase: Rulebase, rule: Rule) -> tuple[Rulebase, Rule]:
    """A rule that is used from another file was reviewed there."""
    if rule.original:
        return rulebase.all_used[rule.used_from].rulebase, rule.original
    return rulebase, rule


def _context(rulebase: Rulebase, rule: Rule, output: Variable) -> str:
    """What else decides the answer that a rule leads to. The first cutoff that is met decides."""
    words = [_node(name_key(name), _number(at)) for name, at in output.cutoffs]
    if output.minimum not in (None, DEFAULT_MINIMUM):
        words.append(_node("minimum", _number(output.minimum or 0.0)))
    if (default := output.default) is not None:
        value = name_key(default) if isinstance(default, str) else _number(default)
        words.append(_node("default", value))
    if rulebase.method(output).is_mamdani:
        words += [rulebase.operators(output).aggregation, *map(_number, output.domain)]
    if output.ordered:
        words.append(_node("rank", str(rulebase.rank(rule, output.name))))
    return _node(name_key(output.name), *words)


def _is_spelt_out(variable: Variable) -> bool:
    """Whether a seal holds its definition. The rules for a file's own outputs have their own."""
    return bool(variable.formula or (variable.role == "output" and variable.used_from))


def _covered(rulebase: Rulebase, names: Iterable[str]) -> list[Variable]:
    """The named variables, and all that those which are spelt out read, in working order."""
    reached = dict.fromkeys(names)
    waiting = [name for name in reached if _is_spelt_out(rulebase.variables[name])]
    if not waiting:
        return [rulebase.variables[name] for name in reached]
    while waiting:
        new = [name for name in rulebase.reads[waiting.pop()] if name not in reached]
        reached |= dict.fromkeys(new)
        waiting += [name for name in new if _is_spelt_out(rulebase.variables[name])]
    return [rulebase.variables[name] for name in rulebase.order if name in reached]


def _digest(form: str) -> str:
    return hashlib.sha256(form.encode()).hexdigest()


def _node(*words: str) -> str:
    return f"({' '.join(words)})"


def _number(number: float) -> str:
    """The bits of the IEEE 754 double, with one zero."""
    return struct.pack(">d", number + 0.0).hex()


def _amount(value: float, written: model.Quantity | None) -> str:
    """A converted number counts to 12 digits, so a seal owes nothing to how it was converted."""
    return _number(float(f"{value:.12g}") if written else value)


def _text(text: str) -> str:
    return text.encode().hex()


def _settings(output: Variable, using: model.Using) -> Iterator[str]:
    """What decides an output's value besides its rules and method."""
    yield _node("values", *map(name_key, output.categories))
    yield _node("range", *map(_number, output.range or ()))
    yield _node("cutoffs", *sorted(_node(name_key(c), _number(at)) for c, at in output.cutoffs))
    yield _node("minimum", _number(DEFAULT_MINIMUM if output.minimum is None else output.minimum))
    yield _node("aggregation", using.aggregation)
    if output.default is not None:
        yield _node("default", _number(output.code(output.default)))


def _modified(form: str, modifiers: tuple[str, ...]) -> str:
    for modifier in reversed(modifiers):
        form = _node(modifier, form)
    return form


def _shape(shape: model.Shape | model.Generator) -> str:
    if isinstance(shape, model.Generator):
        return _node(shape.kind, _number(shape.parameter))
    return _node(shape.kind, *map(_amount, shape.parameters, shape.quantities))


def _flattened(condition: model.And | model.Or) -> Iterator[model.Condition]:
    for operand in condition.operands:
        if isinstance(operand, model.And | model.Or) and type(operand) is type(condition):
            yield from _flattened(operand)
        else:
            yield operand


class CanonicalWriter:
    """Writes parts of rules that read the variables `reads`, under one output's operators."""

    def __init__(self, rulebase: Rulebase, using: model.Using, reads: Iterable[str]) -> None:
        self.rulebase = rulebase
        self.derived: dict[str, str] = {}
        """Digests, because formulas that share formulas would grow exponentially if spelt out."""
        for variable in filter(_is_spelt_out, _covered(rulebase, reads)):
            self.using = rulebase.operators(variable)
            self.derived[variable.name] = _digest(self._definition(variable))
        self.using = using

    def _definition(self, variable: Variable) -> str:
        if variable.expression:
            return self.expression(variable.expression)
        if variable.condition:
            return self.condition(variable.condition)
        effects = [
            _node("if", _number(rule.weight), self.condition(rule.condition), self.conclusion(c))
            for rule in self.rulebase.active_rules(variable.name).values()
            for c in rule.conclusions
            if c.output == variable.name
        ]
        return _node(
            "used", *self.output(variable), *_settings(variable, self.using), *sorted(effects)
        )

    def variable(self, name: str) -> str:
        if name in self.derived:
            return _node("let", self.derived[name])
        variable = self.rulebase.variables[name]
        unit = [_text(unit_key(variable.unit))] if variable.unit else []
        return _node(variable.role, name_key(name), *unit, *self._in_a_record(variable))

    def _in_a_record(self, variable: Variable) -> Iterator[str]:
        if window := variable.window:
            statistic = f"{window.statistic}-earlier" if window.earlier else window.statistic
            yield _node(statistic, self.variable(window.source), _number(window.span.seconds))
        if since := variable.since:
            yield _node("since", since.unit, _text(name_key(since.field)))
        if variable.fresh:
            yield _node("fresh", _number(variable.fresh.seconds))
        codes = {(c.system, code.lower()) for c in variable.codings for code in c.codes}
        yield from sorted(_node("code", _text(system), _text(code)) for system, code in codes)

    def member(self, variable: model.Variable, name: str) -> str:
        """One of a variable's classes or terms."""
        if variable.values:
            return name_key(name)
        term = variable.term(name)
        against = [_shape(term.against)] if term.against else []
        return _node("term", _shape(term.shape), *against)

    def output(self, output: model.Variable) -> list[str]:
        method = self.rulebase.method(output)
        words = [self.variable(output.name), method]
        if output.ordered:
            words.append("ordered")
        if method.is_mamdani:
            words.append(self.using.implication)
        return words

    def expression(self, expression: model.Expression) -> str:
        match expression:
            case model.Number(value):
                return _amount(value, expression.quantity)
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
            case model.Call("round", arguments):
                digits = arguments[1:] or (model.Number(0),)
                return _node("round", *map(self.expression, (arguments[0], *digits)))
            case model.Call(function, arguments):
                return _node(function, *sorted(map(self.expression, arguments)))
            case model.ByCategory(name, cases):
                listed = (_node(name_key(value), self.expression(case)) for value, case in cases)
                return _node("by", self.variable(name), *sorted(listed))
            case model.ByBand(name, bands, otherwise):
                listed = (
                    _node(band.operator, self.expression(band.edge), self.expression(band.value))
                    for band in bands
                )
                return _node("bands", self.variable(name), *listed, self.expression(otherwise))
            case model.Count(operands):
                return self._joined(operands, "count")
            case _:
                assert_never(expression)

    def condition(self, condition: model.Condition) -> str:
        match condition:
            case model.Is(name, names, modifiers):
                terms = sorted(self.member(self.rulebase.variables[name], n) for n in names)
                if len(terms) > 1 and not self.rulebase.variables[name].values:
                    terms.insert(0, self.using.disjunction)
                return _modified(_node("is", self.variable(name), *terms), modifiers)
            case model.IsUnknown(name, negated):
                unknown = _node("unknown", self.variable(name))
                return _node("not", unknown) if negated else unknown
            case model.Comparison(left, operator, right):
                sides = [self.expression(left), self.expression(right)]
                if operator in (">", ">="):
                    return _node(walk.MIRRORED[operator], *reversed(sides))
                return _node(operator, *(sorted(sides) if operator in ("=", "!=") else sides))
            case model.Not(operand):
                return _node("not", self.condition(operand))
            case model.And():
                return self._joined(_flattened(condition), "and", self.using.conjunction)
            case model.Or():
                return self._joined(_flattened(condition), "or", self.using.disjunction)
            case model.AtLeast(count, operands):
                return self._joined(operands, "at-least", _number(count))
            case model.Always():
                return "always"
            case model.Otherwise():
                return "otherwise"
            case _:
                assert_never(condition)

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
