"""Reads MATLAB's `.fis`, with what Octave's toolkit and fuzzylite add to it."""

import math
import re
from dataclasses import dataclass, field
from typing import Literal

from rulesys.formats.systems.fll.reader import default_in, range_in, refuse_previous, with_argument
from rulesys.formats.systems.foreign import (
    ForeignConclusion,
    ForeignRule,
    ForeignSystem,
    ForeignTerm,
    ForeignVariable,
    Source,
    T,
    is_mamdani,
)
from rulesys.formats.systems.formulas import formula_in, linear, numbers_in
from rulesys.formats.systems.outlines import never_negative
from rulesys.formats.systems.rule_text import joined
from rulesys.formats.systems.vocabulary import (
    BY_MAGNITUDE,
    FIS,
    FIS_SHAPES,
    OCTAVE_SHAPES,
    fuzzylite_shape,
    is_fuzzylites,
    spelt_shape,
)
from rulesys.model import (
    Always,
    And,
    Condition,
    Expression,
    Is,
    Method,
    Or,
    Shape,
    SourceSpan,
    Using,
)
from rulesys.model.names import number_text, suggestion

_SECTION = re.compile(r"\[\s*(system|rules|(?:input|output)\s*[0-9]{1,6})\s*\]", re.IGNORECASE)
_TERM = re.compile(r"'(.*)'\s*:\s*'([^']*+)'\s*,\s*\[([^]]*+)\](.*)")
_RULE = re.compile(r"([^()]*+)\(([^()]*+)\)\s*:\s*([12])(?:\.0*)?\s*")
_TYPES = ("mamdani", "sugeno", "takagi-sugeno", "larsen", "tsukamoto", "hybrid", "unknown")
_FUZZYLITE_HEDGES = {1: ("seldom",), 30: ("extremely",), 99: ()}
_FUZZYR_KEYS = ("mftype", "fuzzification.method", "fuzzification.params", "firing.method")
_VARIABLE_KEYS = (
    *("name", "range", "nummfs", "enabled", "default", "lockrange", "lockprevious", "lockvalid"),
    *_FUZZYR_KEYS[1:],
)
_MOST_QUOTES = 30
"""In one term's line. The pattern tries each as the end of the name."""

Tool = Literal["MATLAB", "Octave", "fuzzylite", "FuzzyR"]


@dataclass
class _Section:
    source: Source
    place: SourceSpan
    entries: dict[str, tuple[str, SourceSpan]] = field(default_factory=dict)
    terms: list[tuple[str, SourceSpan]] = field(default_factory=list)
    """Rules count them in the order listed; MATLAB's own examples misnumber them."""

    def entry(self, key: str, absent: str | None = None) -> tuple[str, SourceSpan]:
        """The value without its quotes or brackets, and its place."""
        if key.lower() not in self.entries and absent is None:
            self.source.fail(self.place, f"this section has no `{key}`")
        value, place = self.entries.get(key.lower(), (absent or "", self.place))
        return (value[1:-1] if value[:1] + value[-1:] in ("''", '""', "[]") else value), place

    def numbers(self, key: str, absent: str | None = None) -> list[float]:
        return numbers_in(self.source, *self.entry(key, absent))

    def check_count(self, key: str, found: int, what: str) -> bool:
        """Whether the count is right. Too few is the mark of a file that was cut short."""
        stated = self.numbers(key, str(found))
        if len(stated) != 1 or not stated[0] <= found:
            value, place = self.entry(key)
            self.source.fail(place, f"`{key}` is {value}, but the file lists {found} {what}")
        return stated[0] == found


def _tool_of(text: str, sections: dict[str, _Section]) -> Tool:
    """Which of the tools that share this format wrote the file. Each writes its own `Version`."""
    head = sections["system"]
    version = head.entry("Version", "")[0]
    if re.match(r"[5-9]\b", version) or is_fuzzylites(text):
        return "fuzzylite"
    if any(key in _FUZZYR_KEYS for section in sections.values() for key in section.entries):
        return "FuzzyR"
    operators = (head.entry(f"{role}Method", "")[0] for role in ("And", "Or", "Imp", "Agg"))
    is_octaves = re.match(r"1\b", version) or any("_" in operator for operator in operators)
    return "Octave" if is_octaves else "MATLAB"


def power_hedges(exponent: float) -> tuple[str, ...]:
    named = {1.0: (), 0.5: ("somewhat",), 2.0: ("very",)}
    twice = {0.25: ("somewhat",) * 2, 4.0: ("very",) * 2}
    return (named | twice).get(exponent, (f"power {number_text(exponent)}",))


def read_fis(source: Source) -> ForeignSystem:
    return _Reader(source).system


class _Reader:
    def __init__(self, source: Source) -> None:
        self._source = source
        sections, rules = self._sections()
        if "system" not in sections:
            source.fail(SourceSpan.on_line(1, 1), "this is not a `.fis` file: it has no `[System]`")
        self._head = head = sections["system"]
        self.system = system = ForeignSystem(head.entry("Name", "")[0], has_defaults=False)
        if (kind := head.entry("Type", "mamdani"))[0].lower() not in _TYPES:
            source.refuse(kind[1], f"a system of the type `{kind[0]}`", suggestion(kind[0], _TYPES))
        self._tool = _tool_of(source.text, sections)
        self._fuzzylite = system.from_fuzzylite = self._tool == "fuzzylite"
        for key, usual in (("mfType", "t1"), ("TypeReductionMethod", "")):
            if (setting := head.entry(key, usual))[0].lower() != usual:
                source.refuse(setting[1], f"`{key}`", "type-2 systems cannot be converted")
        self._inputs, self._outputs = (self._keys(sections, role) for role in ("input", "output"))
        for key in self._inputs + self._outputs:
            system.variables[key] = self._variable(sections[key], key in self._inputs)
        self._using = Using(
            self._word("AndMethod", FIS.conjunctions),
            self._word("OrMethod", FIS.disjunctions),
            self._word("ImpMethod", FIS.conjunctions),
        )
        if not head.check_count("NumRules", len(rules), "rules"):
            stated = head.entry("NumRules")[0]
            system.note(f"`NumRules` is {stated}, but all {len(rules)} listed rules were read")
        for text, place in rules:
            self._rule(text, place)
        for key in self._outputs if self._tool == "Octave" else ():
            self._merge_equal_conclusions(key)

    def _merge_equal_conclusions(self, key: str) -> None:
        """Octave joins Sugeno rules with one value by `AggMethod`. The other tools add them up."""
        output, rules = self.system.variables[key], self.system.rules
        if is_mamdani(output) or output.aggregation == "sum":
            return
        first = {term.definition: number for number, term in reversed(output.terms.items())}
        for rule in rules:
            rule.conclusions = [
                c._replace(term=first[output.terms[c.term].definition]) if c.output == key else c
                for c in rule.conclusions
            ]
        concluded = [c.term for rule in rules for c in rule.conclusions if c.output == key]
        if len(set(concluded)) < len(concluded):
            if output.method != Method.AVERAGE:
                what = f"a sum in which Octave merges the rules that give `{output.name}` one value"
                self._source.refuse(self._head.entry("AggMethod")[1], what)
            output.pooled = True
            self.system.note(
                "rules that conclude one value are merged by `AggMethod`, as in Octave"
            )

    def _sections(self) -> tuple[dict[str, _Section], list[tuple[str, SourceSpan]]]:
        source, name = self._source, ""
        sections: dict[str, _Section] = {}
        rules = []
        for number, line in enumerate(source.lines, 1):
            if not (line := line.strip()) or line.startswith(("%", "#", "//")):
                continue
            place = source.line_place(number)
            key, equals, value = (part.strip() for part in line.partition("="))
            if heading := _SECTION.fullmatch(line):
                if (name := "".join(heading[1].lower().split())) in sections:
                    source.fail(place, f"`{line}` is given twice", code="duplicate")
                sections[name] = _Section(source, place)
            elif name == "rules":
                rules.append((re.split("[%#]", line)[0], place))
                source.limit_rules(len(rules), place)
            elif not (name and equals):
                source.fail(place, "expected `Key=value`" if name else "expected `[System]`")
            elif key.lower() in sections[name].entries:
                source.fail(place, f"`{key}` is given twice", code="duplicate")
            else:
                start = SourceSpan.on_line(
                    number, place.column + len(line) - len(value), len(value)
                )
                if re.fullmatch(r"mf\s*[0-9]+", key.lower()):
                    sections[name].terms.append((value, start))
                else:
                    sections[name].entries[key.lower()] = (value, start)
        return sections, rules

    def _keys(self, sections: dict[str, _Section], role: str) -> list[str]:
        listed = [name for name in sections if name.startswith(role)]
        keys = [f"{role}{number}" for number in range(1, len(listed) + 1)]
        for stray in sorted(set(listed) - set(keys)):
            self._source.fail(sections[stray].place, f"the {role}s must be numbered 1, 2, 3 ...")
        self._head.check_count(f"Num{role.title()}s", len(keys), f"{role}s")
        # No name in a formula can be taken for one of these keys, which hold a space.
        sections |= {f"{key} ": sections[key] for key in keys}
        return [f"{key} " for key in keys]

    def _word(self, key: str, words: dict[str, T], absent: str | None = "") -> T:
        word, place = self._head.entry(key, absent)
        return self._source.choice(word, words, place, key)

    def _variable(self, section: _Section, is_input: bool) -> ForeignVariable:
        source, (name, place) = self._source, section.entry("Name")
        variable = ForeignVariable(name, "input" if is_input else "output", place)
        ends = section.numbers("Range") or [0.0, 0.0]
        variable.range = range_in(source, section.entry("Range")[1], ends)
        variable.clipped = section.numbers("LockRange", "0") == [1]
        variable.default = default_in(source, place, section.numbers("Default", "nan"))
        if section.numbers("Enabled", "1") != [1]:
            source.refuse(place, f"`{name}`, which is switched off with `Enabled=0`")
        for key in ("LockPrevious", "LockValid"):
            if section.numbers(key, "0") != [0]:
                refuse_previous(source, section.entry(key)[1], variable, key)
        for number, (value, at) in enumerate(section.terms, 1):
            variable.terms[str(number)] = self._term(value, at, variable)
        for key, (_, at) in section.entries.items():
            if "mf" in key and key != "nummfs":
                source.refuse(at, f"`{key}`", "type-2 terms cannot be converted")
            if key not in _VARIABLE_KEYS:
                source.refuse(at, f"the setting `{key}`", suggestion(key, _VARIABLE_KEYS))
        fuzzification, at = section.entry("fuzzification.method", "")
        if fuzzification and not fuzzification.startswith("singleton"):
            what = f"the fuzzification `{fuzzification}`, which takes `{name}` for a fuzzy set"
            source.refuse(at, what, "give a stretch such as 40..60 for an uncertain value")
        section.check_count("NumMFs", len(variable.terms), f"terms for `{name}`")
        if not is_input:
            variable.method = self._word("DefuzzMethod", FIS.methods, None)
            variable.aggregation = self._word("AggMethod", FIS.disjunctions)
            shapes = [isinstance(term.definition, Shape) for term in variable.terms.values()]
            if shapes and not any(shapes) and variable.method != Method.SUM:
                variable.method = Method.AVERAGE  # a hybrid system names only one of its methods
            self._choose_among_maxima(variable)
        return variable

    def _choose_among_maxima(self, output: ForeignVariable) -> None:
        """MATLAB's `som` and `lom` go by magnitude, and so do FuzzyR's. The others go by sign."""
        if output.method in BY_MAGNITUDE and output.range and output.range[0] < 0:
            by_magnitude = self._tool in ("MATLAB", "FuzzyR")
            output.method = BY_MAGNITUDE[output.method] if by_magnitude else output.method
            how = "magnitude" if by_magnitude else "value"
            self.system.note(f"maxima below 0 are ordered by {how}, as in {self._tool}")

    def _term(self, value: str, place: SourceSpan, variable: ForeignVariable) -> ForeignTerm:
        source = self._source
        match = _TERM.fullmatch(value) if value.count("'") < _MOST_QUOTES else None
        if match is None:
            source.fail(place, "expected a term such as `'low':'trimf',[0 1 2]`")
        name, kind, listed, rest = match.groups()
        if rest.strip(" \t;")[:1] not in ("", "%", "#"):
            source.refuse(
                place, f"`{rest.strip()}` after a term", "type-2 terms cannot be converted"
            )
        definition: Shape | Expression
        if kind == "function":
            start = SourceSpan.on_line(place.line, place.column + match.start(3), len(listed))
            definition = with_argument(source, formula_in(source, listed, start), variable)
        elif kind in ("linear", "constant"):
            numbers, read = numbers_in(source, listed, place), self._inputs * (kind == "linear")
            surplus = numbers[len(read) + 1 :]
            used = numbers if any(surplus) else numbers[: len(read) + 1]
            definition = linear(source, place, used, read)
        else:
            definition = self._shape(kind, numbers_in(source, listed, place), place, variable)
        return ForeignTerm(name, definition, place)

    def _shape(
        self, kind: str, numbers: list[float], place: SourceSpan, variable: ForeignVariable
    ) -> Shape:
        source, tool = self._source, self._tool
        shapes = FIS_SHAPES | OCTAVE_SHAPES if tool == "Octave" else FIS_SHAPES
        spelling = source.choice(kind, shapes, place, "membership function")
        if spelling.order and not any(numbers[len(spelling.order) :]):
            numbers = numbers[: len(spelling.order)]  # MATLAB pads some terms with zeros
        if tool == "fuzzylite":
            return fuzzylite_shape(source, place, spelling, numbers, variable)
        shape = spelt_shape(source, place, spelling, numbers, heights=tool == "FuzzyR")
        if tool != "FuzzyR" and spelling.order and any(numbers[len(spelling.order) :]):
            self.system.note(
                "a term's surplus numbers were ignored, as in MATLAB; none is a height"
            )
        if kind.lower() == "dsigmf" and not never_negative(shape):
            taken = "taken as 0" if tool == "Octave" else "made positive"
            self.system.note(f"where a `dsigmf` falls below 0, it is {taken}, as in {tool}")
        return shape

    def _rule(self, text: str, place: SourceSpan) -> None:
        source, system = self._source, self.system
        if (match := _RULE.fullmatch(text)) is None:
            source.fail(place, "expected a rule such as `1 2, 1 (1) : 1`")
        indices, weight = (
            numbers_in(source, match[1].replace(",", " "), place),
            numbers_in(source, match[2], place),
        )
        count = len(self._inputs)
        before_comma = (
            len(match[1].partition(",")[0].split()) if match[1].count(",") == 1 else count
        )
        if (before_comma, len(indices), len(weight)) != (count, len(system.variables), 1):
            message = f"a rule takes {count} numbers for the inputs, {len(self._outputs)} for the "
            source.fail(place, message + "outputs, and a weight")
        clauses: list[Condition] = []
        conclusions: list[ForeignConclusion] = []
        for key, index in zip(system.variables, indices, strict=True):
            if not math.isfinite(index):
                source.fail(place, f"`{index}` is not the number of a term")
            term, hedge = divmod(round(min(abs(index), 1e9) * 100), 100)
            variable = system.variables[key]
            if term and str(term) not in variable.terms:
                source.fail(place, f"`{variable.name}` has no term number {term}")
            if term and variable.role == "input":
                modifiers = ("not",) * (index < 0) + self._hedges(hedge)
                clauses.append(Is(key, (str(term),), modifiers, place=place))
            elif term:
                earlier = conclusions[-1].hedges if conclusions else ()
                conclusion = ForeignConclusion(key, str(term), place=place)
                conclusions.append(self._hedged(conclusion, index < 0, hedge, earlier))
            elif hedge == 99 and variable.role == "input":
                clauses.append(Always())  # fuzzylite's `any`
        if not conclusions or (not clauses and (self._fuzzylite or match[3] == "2")):
            lacks = "condition, so it never fires" if conclusions else "conclusion"
            system.note(f"the rule on line {place.line} has no {lacks}; it was left out")
            return
        condition = joined(And if match[3] == "1" else Or, clauses) if clauses else Always()
        system.rules.append(ForeignRule(condition, conclusions, weight[0], self._using, place))

    def _hedges(self, hundredths: int) -> tuple[str, ...]:
        """In Octave, `1.20` is term 1 to the power of 2.0."""
        if self._fuzzylite and hundredths in _FUZZYLITE_HEDGES:
            return _FUZZYLITE_HEDGES[hundredths]
        return power_hedges(hundredths / 10 or 1.0)

    def _hedged(
        self, conclusion: ForeignConclusion, negated: bool, hedge: int, earlier: tuple[str, ...]
    ) -> ForeignConclusion:
        modifiers = ("not",) * negated + self._hedges(hedge)
        if self._fuzzylite:
            return conclusion._replace(hedges=modifiers + earlier)
        if is_mamdani(self.system.variables[conclusion.output]):
            return conclusion._replace(modifiers=modifiers)
        if negated:
            self._source.refuse(conclusion.place, "a negated conclusion in a Sugeno system")
        # Octave takes the firing to the inverse of the hedge's power.
        return conclusion._replace(hedges=power_hedges(10 / hedge if hedge else 1.0))
