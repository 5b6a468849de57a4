"""Reads the Fuzzy Control Language of IEC 61131-7, as jFuzzyLogic and fuzzylite also write it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import cast

from rulesys.formats.systems.fll.reader import default_in, range_in, refuse_previous, with_argument
from rulesys.formats.systems.foreign import (
    ForeignRule,
    ForeignSystem,
    ForeignTerm,
    ForeignVariable,
    Source,
    T,
    is_mamdani,
)
from rulesys.formats.systems.formulas import finite, joined, linear, parse_formula
from rulesys.formats.systems.outlines import drawn, extent, from_the_left
from rulesys.formats.systems.rule_text import Dialect, RuleParser
from rulesys.formats.systems.tokens import PROGRAM, Tokens
from rulesys.formats.systems.vocabulary import (
    DUALS,
    FCL,
    FUZZYLITE_SHAPES,
    JFUZZYLOGIC_SHAPES,
    fuzzylite_shape,
    is_fuzzylites,
    spelt_shape,
)
from rulesys.model import (
    Call,
    Chain,
    Expression,
    Method,
    Number,
    Power,
    Reference,
    Shape,
    SourceSpan,
    Using,
)

_SHAPES = JFUZZYLOGIC_SHAPES | FUZZYLITE_SHAPES | JFUZZYLOGIC_SHAPES
_TYPES = ("real", "lreal", "int", "sint", "dint", "lint", "uint", "usint", "udint", "ulint")
_RULE_BLOCK = ("and", "or", "act", "accu", "enabled", "rule", "end_ruleblock")
_SETTINGS = ("term", "range", "method", "default", "accu", "lock", "enabled")
_ORS = DUALS | {"hamacher": "einstein"}  # as jFuzzyLogic pairs them
_ANDS = {disjunction: conjunction for conjunction, disjunction in _ORS.items()}


def read_fcl(source: Source) -> list[ForeignSystem]:
    """One system for each function block."""
    tokens, dialect = (
        Tokens(source, source.text, SourceSpan.on_line(1, 1), PROGRAM),
        _dialect(source.text),
    )
    blocks = [_Block(tokens, dialect).system]
    while tokens.next.kind != "end":
        blocks.append(_Block(tokens, dialect).system)
    return blocks


def _dialect(text: str) -> Dialect:
    if is_fuzzylites(text):
        return "fuzzylite"
    comments, within = set(), ""
    for match in PROGRAM.finditer(text):
        word = match[0].upper()
        if match.lastgroup == "unclosed":
            break
        if match.lastgroup == "comment":
            comments.add(word[0])
        elif word in ("DEFUZZIFY", "END_DEFUZZIFY"):
            within = word
        elif word in JFUZZYLOGIC_SHAPES and match[0].isupper():
            return "jfuzzylogic"
        elif word == "ACCU" and within == "DEFUZZIFY":
            return "fuzzylite"
    return "iec" if comments == {"("} else "jfuzzylogic"


class _Block:
    def __init__(self, tokens: Tokens, dialect: Dialect) -> None:
        self._tokens, self._source, self._dialect = tokens, tokens.source, dialect
        self._drawn: dict[str, list[float]] = {}
        """Where each variable's terms begin and end, before they were made plainer."""
        self._has_fuzzylite_terms = is_fuzzylites(self._source.text)
        tokens.expect("function_block")
        parts = ("var_input", "var_output", "fuzzify", "defuzzify", "ruleblock", "option")
        self.system = ForeignSystem(self._title(*parts))
        self.system.reads_firings = self.system.from_fuzzylite = dialect == "fuzzylite"
        while not tokens.accept("end_function_block"):
            if tokens.at("var"):
                self._source.refuse(tokens.next.place, "local variables, declared with `VAR`")
            part = tokens.expect(*parts, "end_function_block")
            if part.startswith("var"):
                self._declarations(part == "var_input")
            elif part == "ruleblock":
                self._rule_block()
            elif part == "option":
                self._source.refuse(tokens.next.place, "an `OPTION` block, which is one vendor's")
            else:
                self._settings(part)
        for output in self.system.having("output"):
            self._complete(output)

    def _title(self, *following: str) -> str:
        tokens, title = self._tokens, ""
        line = tokens.next.place.line
        while tokens.next.place.line == line and not tokens.at(*following, ""):
            title += tokens.take().text
        return title

    def _declarations(self, inputs: bool) -> None:
        tokens, variables = self._tokens, self.system.variables
        while not tokens.accept("end_var"):
            names = [tokens.name()]
            while tokens.accept(","):
                names.append(tokens.name())
            tokens.expect(":")
            tokens.expect(*_TYPES)
            tokens.accept(";")
            ranged = tokens.after.text in (":=", "(") and tokens.accept("range")
            span = self._range() if ranged else None
            tokens.accept(";")
            for _, name, place in names:
                if name in variables:
                    self._source.fail(place, f"`{name}` is declared twice", code="duplicate")
                variables[name] = ForeignVariable(name, "input" if inputs else "output", place)
                variables[name].range = span

    def _range(self) -> tuple[float, float] | None:
        tokens = self._tokens
        tokens.accept(":=", ":", "=")
        place = tokens.next.place
        tokens.expect("(")
        low, _, high = tokens.number(), tokens.expect(".."), tokens.number()
        tokens.expect(")")
        return range_in(self._source, place, [low, high])

    def _variable(self, name: str, place: SourceSpan) -> ForeignVariable:
        variables = self.system.variables
        return variables[self._source.key(name, variables, place, "variable")]

    def _word(self, words: dict[str, T], what: str) -> T:
        word = self._tokens.name()
        return self._source.choice(word.text, words, word.place, what)

    def _settings(self, part: str) -> None:
        tokens, source, end = self._tokens, self._source, f"end_{part}"
        variable = self._variable(*tokens.name()[1:])
        while (setting := tokens.expect(*_SETTINGS, end)) != end:
            tokens.accept(":=", ":", "=")
            place = tokens.next.place
            if setting == "term":
                name = tokens.name()
                tokens.expect(":=", "=")
                defined = self._definition(variable, is_degree=part == "fuzzify")
                variable.add(ForeignTerm(name.text, defined, name.place))
            elif setting == "range":
                variable.range = self._range()
            elif setting == "method":
                variable.method = self._word(FCL.methods, "method")
            elif setting == "accu":
                variable.aggregation = self._word(FCL.disjunctions, "accumulation")
            elif setting == "enabled":
                self._enabled()
            elif setting == "lock":
                while lock := tokens.accept("range", "previous", "valid", "|"):
                    if lock in ("previous", "valid"):
                        refuse_previous(source, place, variable, "LOCK")
                variable.clipped = True
            else:
                if not tokens.at("nc"):
                    variable.default = default_in(source, place, [tokens.number()])
                if tokens.at("nc", "|"):
                    refuse_previous(source, place, variable, "NC")
            tokens.accept(";")

    def _enabled(self) -> None:
        if not self._tokens.accept("true"):
            self._source.refuse(self._tokens.next.place, "a part that `ENABLED` switches off")

    def _value(self) -> Expression:
        tokens = self._tokens
        if tokens.next.kind == "word" and not tokens.at("inf", "nan"):
            word = tokens.take()
            return Reference(word.text, place=word.place)
        return Number(tokens.number())

    def _definition(self, variable: ForeignVariable, is_degree: bool) -> Shape | Expression:
        tokens, source, place = self._tokens, self._source, self._tokens.next.place
        word = tokens.take().text if tokens.next.kind == "word" else ""
        if word.lower() == "function":
            if word == "Function":
                return with_argument(source, parse_formula(tokens), variable)
            return parse_formula(tokens, jfuzzylogic=True)
        values: list[Expression] = []
        points = tokens.at("(")
        while tokens.accept("("):
            values += [self._value(), (tokens.expect(","), self._value())[1]]
            tokens.expect(")")
            tokens.accept(",")
        while not points and not tokens.at(";", "", *_SETTINGS, "end_fuzzify", "end_defuzzify"):
            values.append(self._value())
            tokens.accept(",")
        numbers = [value.value for value in values if isinstance(value, Number)]
        if len(numbers) < len(values):
            if not is_degree:
                source.refuse(place, "an output's term whose shape depends on a variable")
            return self._moving("" if points else word.upper(), values, variable, place)
        if word in ("Linear", "Constant"):
            self._has_fuzzylite_terms = True
            inputs = [v.name for v in self.system.having("input")] if word == "Linear" else []
            return linear(source, place, numbers, inputs)
        if points:
            shape = drawn(source, place, "points", numbers)
            if is_degree and self._dialect != "iec":
                shape = from_the_left(numbers, closed=self._dialect == "fuzzylite")
            self._drawn.setdefault(variable.name, []).extend(numbers[::2])
            return shape
        if not word:
            if len(numbers) != 1:
                source.fail(place, "expected points such as `(0, 1) (4, 0)`, a shape or one number")
            number = finite(source, place, numbers[0])
            return Shape("singleton", (number.value,)) if is_degree else number
        spelling = _SHAPES.get(word) or source.choice(word, _SHAPES, place, "shape")
        fuzzylite = spelling is FUZZYLITE_SHAPES.get(word)
        if spelling.kind == "cosine" and not fuzzylite and numbers:
            numbers[0] *= 2  # jFuzzyLogic gives half the width
        if fuzzylite:
            self._has_fuzzylite_terms = True
            return fuzzylite_shape(source, place, spelling, numbers, variable)
        return spelt_shape(source, place, spelling, numbers, False)

    def _moving(
        self, kind: str, values: Sequence[Expression], variable: ForeignVariable, place: SourceSpan
    ) -> Expression:
        """The degree of one of jFuzzyLogic's terms whose corners are other inputs."""
        x, zero, one = Reference(variable.name, place=place), Number(0.0), Number(1.0)
        for value in values:
            if isinstance(value, Number):
                finite(self._source, place, value.value)
        if (kind, len(values)) == ("GAUSS", 2):
            z = joined(joined(x, "-", values[0]), "/", values[1])
            return Call("exp", (joined(Number(-0.5), "*", Power(z, Number(2.0))),))
        heights = {("TRIAN", 3): [zero, one, zero], ("TRAPE", 4): [zero, one, one, zero]}
        ys = heights.get((kind, len(values))) if kind else values[1::2]
        if not ys or not all(isinstance(y, Number) for y in ys):
            self._source.refuse(place, f"a `{kind or 'points'}` term with these variables in it")
        steps: list[tuple[str, Expression]] = []
        corners = zip(values if kind else values[::2], cast(list[Number], ys), strict=True)
        for (a, left), (b, right) in pairwise(corners):
            along: Expression = joined(joined(x, "-", a), "/", joined(b, "-", a))
            along = Call("min", (Call("max", (along, zero)), one))
            if (climb := abs(right.value - left.value)) != 0:
                part = along if climb == 1 else joined(Number(climb), "*", along)
                steps.append(("+" if right.value > left.value else "-", part))
        first = steps.pop(0)[1] if steps and (ys[0], steps[0][0]) == (zero, "+") else ys[0]
        return Chain(first, tuple(steps)) if steps else first

    def _rule_block(self) -> None:
        tokens = self._tokens
        self._title(*_RULE_BLOCK)
        chosen: dict[str, str] = {}
        rules: list[ForeignRule] = []
        while (item := tokens.expect(*_RULE_BLOCK)) != "end_ruleblock":
            name = "" if item != "rule" or tokens.at(":") else tokens.name().text
            tokens.expect(":", ":=")
            if item == "rule":
                rules += self._rule(name)
                self._source.limit_rules(len(self.system.rules) + len(rules), rules[-1].place)
            elif item == "enabled":
                self._enabled()
            else:
                words = FCL.conjunctions if item in ("and", "act") else FCL.disjunctions
                if item == "accu" and self._dialect == "iec":
                    words = words | {"NSUM": "sum"}  # scaling the whole set moves no defuzzifier
                chosen[item] = self._word(words, f"`{item.upper()}` operator")
            tokens.accept(";")
        conjunction = chosen.get("and") or _ANDS.get(chosen.get("or", ""), "")
        disjunction = chosen.get("or") or _ORS.get(conjunction, "")
        if self._dialect == "jfuzzylogic" and _ORS.get(conjunction, "") != disjunction:
            self.system.note("AND and OR were taken as stated; jFuzzyLogic lets the last set both")
        for rule in rules:
            rule.using = Using(conjunction, disjunction, chosen.get("act", ""))
            for conclusion in rule.conclusions:
                self._accumulate(conclusion.output, conclusion.place, chosen.get("accu", ""))
        self.system.rules += rules

    def _rule(self, name: str) -> list[ForeignRule]:
        parser = RuleParser(self._tokens, self._dialect)
        rules = parser.rules()
        if parser.precedence_mattered and self._dialect != "fuzzylite":
            jfuzzylogic = "from left to right, as in jFuzzyLogic"
            how = "with AND first, as in IEC 61131-7" if self._dialect == "iec" else jfuzzylogic
            self.system.note(f"AND and OR without brackets were read {how}")
        rules[0].name = "" if re.fullmatch(r"[\d.]*", name) else name
        return rules

    def _accumulate(self, name: str, place: SourceSpan, aggregation: str) -> None:
        output = self._variable(name, place)
        if aggregation and output.aggregation not in ("", aggregation):
            self._source.refuse(place, f"rule blocks with different `ACCU` for `{output.name}`")
        output.aggregation = aggregation or output.aggregation

    def _complete(self, output: ForeignVariable) -> None:
        terms = list(output.terms.values())
        shapes = [term.definition for term in terms if isinstance(term.definition, Shape)]
        if not shapes and output.method in (None, Method.CENTROID):
            output.method = Method.AVERAGE
        output.method = output.method or Method.CENTROID
        # fuzzylite 6 ignores `ACCU` in an average. Any other file means what it says.
        as_stated = bool(output.aggregation) and not self._has_fuzzylite_terms
        output.pooled = self._dialect != "fuzzylite" or as_stated
        if not output.aggregation and output.pooled:
            output.aggregation = "sum"
            if shapes and self.system.rules:
                self.system.note("with no `ACCU`, conclusions are added up, as in jFuzzyLogic")
        if output.range is None and shapes and is_mamdani(output):
            sloping = [shape for shape in shapes if len(set(shape.parameters[1::2])) > 1]
            sloping += [shape for shape in shapes if shape.kind != "points"]
            ends = [*self._drawn.get(output.name, ()), *(extent(sloping) if sloping else ())]
            if (low := min(ends, default=0.0)) < (high := max(ends, default=0.0)):
                output.range = (low, high)
            else:
                # Terms that are all drawn on one point can conclude nothing else.
                output.terms = {t.name: replace(t, definition=Number(low)) for t in terms}
                output.method = Method.AVERAGE
