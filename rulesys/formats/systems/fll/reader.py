"""Reads the FuzzyLite Language: lines of `key: value`."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from rulesys.formats.systems.foreign import (
    ForeignRule,
    ForeignSystem,
    ForeignTerm,
    ForeignVariable,
    Source,
)
from rulesys.formats.systems.formulas import finite, formula_in, linear, numbers_in, substituted
from rulesys.formats.systems.rule_text import RuleParser
from rulesys.formats.systems.tokens import SPACED, Tokens
from rulesys.formats.systems.vocabulary import FLL, FUZZYLITE_SHAPES, fuzzylite_shape
from rulesys.model import Expression, Reference, Shape, SourceSpan, Using
from rulesys.model.names import suggestion

_VARIABLE = ("description", "enabled", "range", "lock-range", "term")
_KEYS = {
    "Engine": ("description",),
    "InputVariable": _VARIABLE,
    "OutputVariable": (*_VARIABLE, "aggregation", "defuzzifier", "default", "lock-previous"),
    "RuleBlock": (
        *("description", "enabled", "conjunction", "disjunction"),
        *("implication", "activation", "rule"),
    ),
}
_BEFORE_VERSION_6 = {"accumulation": "aggregation", "lock-valid": "lock-previous"}
_SWITCHES = {"true": True, "false": False}


class _Line(NamedTuple):
    key: str
    value: str
    place: SourceSpan
    """Of the value."""


def read_fll(source: Source) -> ForeignSystem:
    system = ForeignSystem(reads_firings=True, from_fuzzylite=True)
    blocks = list(_blocks(source))
    inputs = [head.value for head, _ in blocks if head.key == "InputVariable"]
    for head, lines in blocks:
        for line in lines:
            if line.key == "enabled" and not _switch(source, line):
                what = f"`{head.value}`, which is switched off with `enabled: false`"
                source.refuse(line.place, what, "enable it, or delete it")
        if head.key == "Engine":
            system.title, system.about = head.value, " ".join(line.value for line in lines)
        elif head.key == "RuleBlock":
            system.rules += _rules(source, lines)
        elif head.value in system.variables or not head.value:
            source.fail(head.place, "each variable needs a name of its own", code="duplicate")
        else:
            system.variables[head.value] = _variable(source, head, lines, inputs)
    return system


def _blocks(source: Source) -> Iterator[tuple[_Line, list[_Line]]]:
    head: _Line | None = None
    lines: list[_Line] = []
    rules = 0
    for number, text in enumerate(source.lines, 1):
        text = text.partition("#")[0].rstrip()
        if not text:
            continue
        key, colon, value = (part.strip() for part in text.partition(":"))
        key = _BEFORE_VERSION_6.get(key, key)
        line = _Line(key, value, SourceSpan.on_line(number, len(text) - len(value) + 1, len(value)))
        allowed = [*_KEYS, *(_KEYS[head.key] if head else ())]
        if not colon or key not in allowed:
            message = f"`{key}` does not belong here" if colon else "expected `key: value`"
            source.fail(source.line_place(number), message, suggestion(key, allowed))
        source.limit_rules(rules := rules + (key == "rule"), line.place)
        if key in _KEYS:
            if head:
                yield head, lines
            head, lines = line, []
        else:
            lines.append(line)
    if head:
        yield head, lines


def _switch(source: Source, line: _Line) -> bool:
    return source.choice(line.value, _SWITCHES, line.place, "setting")


def _variable(
    source: Source, head: _Line, lines: list[_Line], inputs: list[str]
) -> ForeignVariable:
    is_input = head.key == "InputVariable"
    variable = ForeignVariable(head.value, "input" if is_input else "output", head.place)
    reading = ""
    for line in lines:
        key, value, place = line
        if key == "description":
            variable.label = value
        elif key == "range":
            variable.range = range_in(source, place, numbers_in(source, value, place))
        elif key == "lock-range":
            variable.clipped = _switch(source, line)
        elif key == "lock-previous" and _switch(source, line):
            refuse_previous(source, place, variable, "lock-previous")
        elif key == "aggregation":
            variable.aggregation = source.choice(value, FLL.disjunctions, place, "aggregation")
        elif key == "defuzzifier":
            name, reading, *_ = [*value.split(), "", ""]
            variable.method = source.choice(name, FLL.methods, place, "defuzzifier")
        elif key == "default":
            variable.default = default_in(source, place, numbers_in(source, value, place))
        elif key == "term":
            variable.add(_term(source, line, variable, inputs))
    for term in variable.terms.values():
        if reading == "TakagiSugeno" and isinstance(term.definition, Shape):
            source.refuse(term.place, f"`{term.name}`, a shape in a Takagi-Sugeno output")
    return variable


def range_in(source: Source, place: SourceSpan, ends: list[float]) -> tuple[float, float] | None:
    """None for one that is empty or has no end."""
    if len(ends) != 2 or ends[0] > ends[1]:
        source.fail(place, "a range is two numbers, the smaller first", code="range")
    if ends[0] == ends[1] or not all(map(math.isfinite, ends)):
        return None
    return finite(source, place, ends[0]).value, finite(source, place, ends[1]).value


def default_in(source: Source, place: SourceSpan, numbers: list[float]) -> float | None:
    if len(numbers) != 1:
        source.fail(place, "a default is one number")
    return None if math.isnan(numbers[0]) else finite(source, place, numbers[0]).value


def refuse_previous(
    source: Source, place: SourceSpan, variable: ForeignVariable, word: str
) -> None:
    what = f"`{word}`: it makes `{variable.name}` depend on the previous row"
    source.refuse(place, what, "each patient is evaluated alone; give a default instead")


def _term(source: Source, line: _Line, variable: ForeignVariable, inputs: list[str]) -> ForeignTerm:
    name, kind, rest, *_ = [*line.value.split(None, 2), "", "", ""]
    place = line.place
    if not kind:
        source.fail(place, "a term takes a name, a shape and its numbers")
    definition: Shape | Expression
    if kind == "Function":
        start = place._replace(column=place.column + len(line.value) - len(rest))
        definition = with_argument(source, formula_in(source, rest, start), variable)
    elif kind in ("Constant", "Linear"):
        read = inputs if kind == "Linear" else []
        definition = linear(source, place, numbers_in(source, rest, place), read)
    else:
        spelling = source.choice(kind, FUZZYLITE_SHAPES, place, "shape")
        numbers = numbers_in(source, rest, place)
        definition = fuzzylite_shape(source, place, spelling, numbers, variable)
    return ForeignTerm(name, definition, place)


def with_argument(source: Source, formula: Expression, variable: ForeignVariable) -> Expression:
    """In a fuzzylite `Function`, `x` is what the term is applied to, whatever else is so named."""

    def meaning(reference: Reference) -> Expression:
        if reference.variable != "x":
            return reference
        if variable.role == "output":
            source.refuse(reference.place, "an output's function of `x`, its rule's firing")
        return replace(reference, variable=variable.name)

    return substituted(formula, meaning)


def _rules(source: Source, lines: list[_Line]) -> list[ForeignRule]:
    chosen: dict[str, str] = {}
    rules: list[ForeignRule] = []
    for key, value, place in lines:
        if key == "activation" and value in FLL.conjunctions:
            if value not in ("", "none"):
                chosen["implication"] = FLL.conjunctions[value]  # its name before version 6
        elif key == "activation" and value != "General":
            what = f"`activation: {value}`, which picks some of the rules that fire"
            source.refuse(place, what, "only `General`, in which they all count, can be converted")
        elif key in ("conjunction", "disjunction", "implication"):
            words = FLL.disjunctions if key == "disjunction" else FLL.conjunctions
            chosen[key] = source.choice(value, words, place, key)
        elif key == "rule":
            tokens = Tokens(source, value, place, SPACED)
            rules += RuleParser(tokens, "fuzzylite").rules()
            tokens.finish()
    for rule in rules:
        rule.using = Using(**chosen)
    return rules
