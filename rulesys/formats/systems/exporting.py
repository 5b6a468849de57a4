"""Turns a rulebase into a system that other tools can hold, or names what they cannot."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NoReturn

from rulesys import model
from rulesys.formats.systems.conditions import InexpressibleError, plain
from rulesys.formats.systems.defaults import needed_defaults
from rulesys.formats.systems.foreign import (
    ForeignConclusion,
    ForeignRule,
    ForeignSystem,
    ForeignTerm,
    ForeignVariable,
    is_mamdani,
)
from rulesys.formats.systems.formulas import substituted
from rulesys.formats.systems.outlines import FOREVER, extent, through
from rulesys.formats.systems.rule_text import joined
from rulesys.language import Diagnostic, RulebaseError, format_declaration
from rulesys.language.diagnostics import MOST_FAULTS
from rulesys.model import Condition, Is, Method, Rulebase, Shape, SourceSpan, Using, Variable
from rulesys.model.conditions import clauses, parts
from rulesys.model.identifiers import Namer
from rulesys.model.source import NOWHERE
from rulesys.model.walk import nodes, reads


class Refusals:
    """Gathers all that a target cannot express, so that its author sees it at once."""

    def __init__(self, file: str, target: str) -> None:
        self._file, self.target = file, target
        self._found: dict[str, tuple[SourceSpan, str]] = {}

    def add(self, place: SourceSpan, what: str, help: str = "") -> None:
        self._found.setdefault(what, (place, help))

    @contextmanager
    def at(self, place: SourceSpan) -> Iterator[None]:
        try:
            yield
        except InexpressibleError as error:
            self.add(place, *error.args)

    def raise_any(self) -> None:
        if self._found:
            found = sorted(self._found.items(), key=lambda item: item[1])[:MOST_FAULTS]
            opening = f"{self.target} cannot express"
            raise RulebaseError(
                Diagnostic(
                    "unsupported",
                    f"{opening} {what}",
                    place._replace(file=place.file or self._file),
                    help=help,
                )
                for what, (place, help) in found
            )


def refuse(what: str, help: str = "") -> NoReturn:
    raise InexpressibleError(what, help)


def exported(
    rulebase: Rulebase, refusals: Refusals, reserved: Collection[str] | None
) -> ForeignSystem:
    """With `reserved`, names are made ASCII and kept apart from those words."""
    _refuse_features(rulebase, refusals)
    refusals.raise_any()
    return _Exporter(rulebase, refusals, reserved).system


def _refuse_features(rulebase: Rulebase, refusals: Refusals) -> None:
    if not (rulebase.inputs and any(not rule.rejected for rule in rulebase.rules)):
        refusals.add(NOWHERE, "a system without inputs or without rules")
    for found in (own for own in rulebase.mixed_units if own.refused):
        refusals.add(found.declaration.place, "arithmetic on two units", found.message)
    for variable in rulebase.variables.values():
        name, place = f"`{variable.name}`", variable.place
        if variable.role == "let":
            kind = "named condition" if variable.condition else "derived value"
            refusals.add(place, f"the {kind} `let {variable.name}`")
        elif variable.values:
            refusals.add(
                place, f"the {'classes' if variable.role == 'output' else 'categories'} of {name}"
            )
        if variable.ordered:
            refusals.add(place, f"the `ordered` rules of {name}")
        for term in variable.terms:
            if term.against:
                refusals.add(term.place, f"hesitation (`against`) in the terms of {name}")
        for rule in rulebase.active_rules(variable.name).values():
            for read in reads(rule.condition):
                if rulebase.variables[read].role == "output":
                    what = f"chaining: the rules for {name} read the value of the output `{read}`"
                    refusals.add(rule.place, what)
            if any(isinstance(clause, model.IsUnknown) for clause in clauses(rule.condition)):
                refusals.add(rule.place, f"`is unknown` in the rules for {name}")
            for node in nodes(rule):
                if isinstance(node, model.ByBand):
                    refusals.add(rule.place, f"the bands of `by {node.variable}`")
                elif isinstance(node, model.Count):
                    refusals.add(rule.place, f"`count` in the rules for {name}")
                elif isinstance(node, model.Call) and node.function == "round":
                    refusals.add(rule.place, f"`round` in the rules for {name}")


def refuse_needed_defaults(rulebase: Rulebase, system: ForeignSystem, refusals: Refusals) -> None:
    """For a target without defaults. One that provably never applies within the ranges may stay."""
    if all(output.default is None for output in rulebase.outputs):
        return
    for variable, foreign in zip(rulebase.inputs, system.having("input"), strict=True):
        within = replace(variable, range=foreign.range, typical=None)
        rulebase = rulebase.replacing(variable, within)
    for output in needed_defaults(rulebase):
        what = f"the `default` of `{output.name}`, which may apply where no rule fires"
        refusals.add(output.place, what, "close the gaps that `rulesys check` finds, or delete it")


def complemented(system: ForeignSystem, refusals: Refusals) -> None:
    """For a target whose conclusions take no hedges: `y is not low` gets a term of its own."""
    for rule in system.rules:
        for at, stated in enumerate(rule.conclusions):
            if not stated.modifiers:
                continue
            terms = system.variables[stated.output].terms
            outline = getattr(terms[stated.term].definition, "outline", None)
            notched = outline and any(
                a[0] == b[0] for a, b in zip(outline, outline[2:], strict=False)
            )
            if stated.modifiers != ("not",) or not outline or notched:
                hedged = " ".join([stated.output, "is", *stated.modifiers, stated.term])
                refusals.add(rule.place, f"the hedged conclusion `{hedged}`")
                continue
            opposite = through([(x, 1.0 - y) for x, y in outline])
            name = f"not_{stated.term}"
            while name in terms and terms[name].definition != opposite:
                name += "_"
            terms[name] = ForeignTerm(name, opposite, rule.place)
            rule.conclusions[at] = ForeignConclusion(stated.output, name)


def merge_singletons(system: ForeignSystem, refusals: Refusals) -> None:
    """For a target whose averages add every rule up: rules that share a singleton become one."""
    for key, output in system.variables.items():
        if not output.pooled:
            continue
        sharing: dict[object, list[tuple[ForeignRule, ForeignConclusion]]] = {}
        for rule in system.rules:
            for stated in (c for c in rule.conclusions if c.output == key):
                sharing.setdefault(output.terms[stated.term].definition, []).append((rule, stated))
        for group in (group for group in sharing.values() if len(group) > 1):
            (first, stated), weights = group[0], {rule.weight for rule, _ in group}
            same = output.aggregation == first.using.disjunction
            if not (
                same and (weights == {1} or (len(weights) == 1 and output.aggregation == "max"))
            ):
                what = f"the {output.aggregation} of these rules on one singleton of `{key}`"
                refusals.add(first.place, what, 'a .fcl file with `dialect="jfuzzylogic"` can')
            either = joined(model.Or, [rule.condition for rule, _ in group])
            system.rules.append(replace(first, condition=either, conclusions=[stated]))
            for rule, own in group:
                rule.conclusions.remove(own)
        output.pooled, output.aggregation = False, "sum"
    system.rules = [rule for rule in system.rules if rule.conclusions]


def _one_line(declaration: model.Declaration) -> str:
    return " ".join(line.strip() for line in format_declaration(declaration).split("\n"))


class _Exporter:
    def __init__(
        self, rulebase: Rulebase, refusals: Refusals, reserved: Collection[str] | None
    ) -> None:
        self._rulebase = rulebase
        names = Namer(keywords=reserved or (), ascii_only=reserved is not None)
        title = Namer(keywords=reserved or (), ascii_only=True)(rulebase.header.title, "system")
        self.system = system = ForeignSystem(title)
        system.carried["0"] = _one_line(replace(rulebase.header, using=Using(), comments=()))
        # Outputs come after those that their conclusions read, since fuzzylite works in order.
        reads_outputs = any(
            rulebase.variables[r].role == "output"
            for v in rulebase.outputs
            for r in rulebase.reads[v.name]
        )
        outputs = (
            [rulebase.variables[n] for n in rulebase.order] if reads_outputs else rulebase.outputs
        )
        variables = [*rulebase.inputs, *(v for v in outputs if v.role == "output")]
        self._keys = {v.name: names(v.name, v.role) for v in variables}
        self._names = {
            v.name: Namer(keywords=reserved or (), ascii_only=reserved is not None)
            for v in variables
        }
        self._terms: dict[tuple[str, object], str] = {}
        for variable in variables:
            self._declare(variable)
        for rule in rulebase.rules:
            if not rule.rejected:
                with refusals.at(rule.place):
                    self._rule(rule)
        for foreign in system.variables.values():
            foreign.range = foreign.range or _estimated_range(foreign)
        self._note_the_rest()

    def _declare(self, variable: Variable) -> None:
        key, rulebase = self._keys[variable.name], self._rulebase
        role = "input" if variable.role == "input" else "output"
        foreign = ForeignVariable(key, role, variable.place, variable.label)  # type: ignore[arg-type]
        self.system.variables[key] = foreign
        # No file's word tells this method from the mean of all maxima.
        method = variable.method if variable.method == Method.MEAN_OF_FIRST_MAXIMA else None
        bare = replace(variable, terms=(), method=method, using=Using(), comments=())
        bare = replace(bare, window=None, inherited=())  # a window cannot be read on its own
        self.system.carried[key] = _one_line(bare)
        span = variable.range or variable.seen
        foreign.range = span if span and span[0] < span[1] else None
        points = False
        if role == "output":
            foreign.method, foreign.aggregation = rulebase.method(variable), "sum"
            foreign.default = variable.default if isinstance(variable.default, float) else None
            if is_mamdani(foreign):
                foreign.aggregation = rulebase.operators(variable).aggregation
            rules = rulebase.active_rules(variable.name).values()
            own = [c for rule in rules for c in rule.conclusions if c.output == variable.name]
            named = [c for c in own if isinstance(c, model.NamedConclusion)]
            points = foreign.method == Method.CENTROID and all(
                variable.term(c.name).shape.kind == "singleton" and not c.modifiers for c in named
            )
            if points and named:
                foreign.method, foreign.pooled = Method.AVERAGE, foreign.aggregation != "sum"
            if not is_mamdani(foreign):
                # Terms that no rule concludes could not stand among numbers.
                used = {c.name for c in named}
                variable = replace(
                    variable, terms=tuple(t for t in variable.terms if t.name in used)
                )
        for term in variable.terms:
            single = points and foreign.method == Method.AVERAGE
            definition = model.Number(term.shape.parameters[0]) if single else term.shape
            self._term(variable.name, term.name, ForeignTerm(term.name, definition, term.place))

    def _term(self, variable: str, key: object, term: ForeignTerm) -> str:
        if (variable, key) not in self._terms:
            term.name = self._terms[variable, key] = self._names[variable](term.name, "term")
            self.system.variables[self._keys[variable]].terms[term.name] = term
        return self._terms[variable, key]

    def _add_term(self, variable: str | None, name: str, shape: Shape) -> Is:
        variable = variable or self._rulebase.inputs[0].name
        own = self._term(variable, shape, ForeignTerm(name, shape))
        # Under a key that no term of the rulebase can have, for `_renamed` to find.
        self._terms[variable, f"+{own}"] = own
        return Is(variable, (f"+{own}",))

    def _renamed(self, condition: Condition) -> Condition:
        if isinstance(condition, Is):
            name = self._terms[condition.variable, condition.names[0]]
            return Is(self._keys[condition.variable], (name,), condition.modifiers)
        return type(condition)(tuple(map(self._renamed, parts(condition))))  # type: ignore[arg-type, call-arg]

    def _rule(self, rule: model.Rule) -> None:
        rulebase = self._rulebase
        numbers = [c for c in rule.conclusions if isinstance(c, model.NumberConclusion)]
        # An import leaves each number's former name in a comment after the rule.
        said = [c.text.lstrip("# ").split(", ") for c in rule.comments if c.trailing]
        former = said[0] if said and len(said[0]) == len(numbers) else []
        names = {c.output: n for c, n in zip(numbers, former, strict=False) if n.count(" ") < 2}
        groups: dict[tuple[Condition, Using], list[ForeignConclusion]] = {}
        for conclusion in rule.conclusions:
            using = replace(
                rulebase.operators(rulebase.variables[conclusion.output]), aggregation=""
            )
            stated = rule.condition
            if isinstance(stated, model.Otherwise):
                others = [r.condition for r in rulebase.active_rules(conclusion.output).values()]
                others = [other for other in others if not isinstance(other, model.Otherwise)]
                stated = model.Not(model.AtLeast(1, tuple(others))) if others else model.Always()
            condition = self._renamed(plain(stated, using, self._add_term))
            own = self._conclusion(conclusion, names.get(conclusion.output))
            groups.setdefault((condition, using), []).append(own)
        for (condition, using), conclusions in groups.items():
            self.system.rules.append(
                ForeignRule(condition, conclusions, rule.weight, using, rule.place)
            )

    def _conclusion(self, conclusion: model.Conclusion, name: str | None) -> ForeignConclusion:
        output, key = conclusion.output, self._keys[conclusion.output]
        if isinstance(conclusion, model.NamedConclusion):
            return ForeignConclusion(
                key, self._terms[output, conclusion.name], conclusion.modifiers
            )
        formula = substituted(
            conclusion.expression, lambda x: model.Reference(self._keys[x.variable])
        )
        name = name or f"value_{len(self.system.variables[key].terms) + 1}"
        term = ForeignTerm(name, formula, conclusion.place)
        return ForeignConclusion(key, self._term(output, formula, term))

    def _note_the_rest(self) -> None:
        rulebase, note = self._rulebase, self.system.note
        variables, rules = rulebase.variables.values(), rulebase.rules
        if renamed := [f"`{old}` is `{new}`" for old, new in self._keys.items() if old != new]:
            note("under the target's rules for names, " + ", ".join(renamed))
        if any(v.typical is not None or v.units[1:] or v.missing for v in variables):
            note(
                "the other tool needs every input, in the file's own unit: "
                "only rulesys acts on `typical`, `missing` and other units"
            )
        if rulebase.population or any(variable.window for variable in variables):
            note("the population and any windows over a record are only in the .rules file")
        if rejected := [rulebase.rule_name(at) for at, rule in enumerate(rules) if rule.rejected]:
            note(f"rejected rules never fire, and were left out: {', '.join(rejected)}")
        noted = any(r.name or r.because or r.sources or r.evidence or r.reviews for r in rules)
        if noted or rulebase.examples:
            note("tests, and the rules' names, reasons and reviews, are only in the .rules file")


def _estimated_range(variable: ForeignVariable) -> tuple[float, float]:
    definitions = [term.definition for term in variable.terms.values()]
    shapes = [shape for shape in definitions if isinstance(shape, Shape)]
    ends = [number.value for number in definitions if isinstance(number, model.Number)]
    ends = [end for end in (*ends, *(extent(shapes) if shapes else ())) if abs(end) < FOREVER]
    low, high = min(ends, default=0.0), max(ends, default=1.0)
    return (low, high) if low < high else (low - 1 - abs(low), high + 1 + abs(high))
