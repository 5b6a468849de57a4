"""Turns other tools' systems into a rulebase that gives the same results."""

import math
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from graphlib import CycleError
from typing import NamedTuple, cast

from rulesys import model
from rulesys.formats.systems.defaults import idle_by_tails
from rulesys.formats.systems.firings import TRUE, Firing, Firings
from rulesys.formats.systems.foreign import (
    ForeignConclusion,
    ForeignRule,
    ForeignSystem,
    ForeignTerm,
    Source,
    is_mamdani,
)
from rulesys.formats.systems.formula_terms import with_true_degrees
from rulesys.formats.systems.formulas import substituted
from rulesys.formats.systems.rule_text import joined
from rulesys.formats.systems.variables import carried_declaration, declared
from rulesys.language.diagnostics import Faults
from rulesys.language.resolve.methods import check_methods
from rulesys.model import (
    Always,
    And,
    Condition,
    Is,
    Method,
    Or,
    Rulebase,
    Shape,
    SourceSpan,
    Using,
    Variable,
)
from rulesys.model.identifiers import Namer
from rulesys.model.operators import DEFAULT_OPERATORS, OPERATORS

_MADE_UP = re.compile(r"(out\d*_?)?(mf|cluster)?\d*|value_.*", re.IGNORECASE)
"""Names that a tool gave to its Sugeno terms, which tell a reader nothing."""


class Imported(NamedTuple):
    model: Rulebase
    notes: tuple[str, ...]
    """Where results may differ from the other tool's, and how doubtful text was read."""


def imported(source: Source, systems: Sequence[ForeignSystem]) -> Imported:
    names, rule_names = Namer(), Namer()
    firings = Firings(names)
    importers = [_Importer(source, system, names, firings, rule_names) for system in systems]
    variables = [v for importer in importers for v in importer.variables()] + firings.outputs
    rules = firings.rules + [rule for importer in importers for rule in importer.rules]
    source.limit_rules(len(rules), rules[-1].place if rules else SourceSpan())
    if not variables:
        source.fail(SourceSpan.on_line(1, 1), "this file declares no variables")
    notes = dict.fromkeys(note for system in systems for note in system.notes)
    if len(systems) > 1:
        notes[f"the {len(systems)} function blocks stand side by side in one rulebase"] = None
    if firings.outputs:
        notes["the outputs called `firing_1` and so on hold firings that other rules read"] = None

    shared = _most_used(variable.using for variable in variables)
    variables = [
        replace(v, using=v.using.beyond(shared.over(DEFAULT_OPERATORS))) for v in variables
    ]
    about = tuple(system.about for system in systems if system.about)
    header = carried_declaration(source, systems[0], "0")
    if not isinstance(header, model.Header):
        header = model.Header(", ".join(s.title for s in systems if s.title), about=about)
    header = replace(header, using=shared.beyond(DEFAULT_OPERATORS))
    rulebase = Rulebase((header, *variables, *rules))

    faults = Faults(source.text, source.file)
    check_methods(rulebase, faults)
    faults.raise_any()
    try:
        _ = rulebase.order
    except CycleError as error:
        output = rulebase.variables[error.args[1][0]]
        source.refuse(output.place, f"`{output.name}`, which depends on its own previous value")
    rulebase = with_true_degrees(rulebase)
    for output in idle_by_tails(rulebase, {n for i in importers for n in i.counting_tails()}):
        rulebase = rulebase.replacing(output, replace(output, default=None))
        note = f"the default of `{output.name}` was left out, since some rule always fires"
        notes[f"{note}; where each is below 1e-9, rulesys gives no value"] = None
    comments = tuple(model.Comment(f"# {line}") for note in notes for line in _wrapped(note))
    return Imported(rulebase.replacing(header, replace(header, comments=comments)), tuple(notes))


def _wrapped(note: str) -> list[str]:
    return textwrap.wrap("Note: " + "".join(c if c.isprintable() else " " for c in note), 96)


def _most_used(usings: Iterable[Using]) -> Using:
    columns = zip(*(using.names for using in usings), strict=True)
    counts = [Counter(filter(None, column)).most_common(1) for column in columns]
    return Using(*(found[0][0] if found else "" for found in counts))


class _Importer:
    def __init__(
        self, source: Source, system: ForeignSystem, names: Namer, firings: Firings, rules: Namer
    ) -> None:
        self._source, self._system, self._firings = source, system, firings
        self._rule_names = rules
        self._own: dict[str, Variable] = {}
        self._term_names: dict[str, dict[str, str]] = {}
        for key, foreign in system.variables.items():
            self._own[key], self._term_names[key] = declared(source, system, foreign, names)
        self._keys = {foreign.name: key for key, foreign in system.variables.items()}
        self._position = {key: at for at, key in enumerate(system.variables)}
        self._lets = {
            (key, term_key): self._let(key, term, names)
            for key, foreign in system.variables.items()
            for term_key, term in foreign.terms.items()
            if foreign.role == "input" and not isinstance(term.definition, Shape)
        }
        self._concluded: dict[tuple[str, str], list[Firing]] = {}
        self._usings: dict[str, Using] = {}
        self.rules: list[model.Rule] = []
        for rule in system.rules:
            self._rule(rule)
        self._pool()

    def variables(self) -> list[Variable]:
        inputs = [variable for variable in self._own.values() if variable.role == "input"]
        outputs = [self._output(key) for key, v in self._own.items() if v.role == "output"]
        return [*inputs, *self._lets.values(), *outputs]

    def counting_tails(self) -> list[str]:
        """The variables for which any firing above 0 counts. Our own exports mean what we do."""
        system = self._system
        foreign = [key for key, v in system.variables.items() if v.name not in system.carried]
        return [] if system.from_fuzzylite else [self._own[key].name for key in foreign]

    def _output(self, key: str) -> Variable:
        output, using = self._own[key], self._usings.get(key, Using())
        if not is_mamdani(output):
            using = Using(using.conjunction, using.disjunction)
        return replace(output, using=using)

    def _let(self, key: str, term: ForeignTerm, names: Namer) -> Variable:
        name, formula = self._own[key].name, self._formula(term, key)
        let = names(f"{name}_{term.name}", "term")
        return Variable("let", let, f"{name} is {term.name}", formula, terms=(TRUE,))

    def _formula(self, term: ForeignTerm, owner: str) -> model.Expression:
        source, variables = self._source, self._system.variables

        def meaning(reference: model.Reference) -> model.Expression:
            key, place = reference.variable, reference.place
            if key not in variables:
                if key.lower() == "pi" and key not in self._keys:
                    return model.Number(math.pi)
                key = self._keys[source.key(key, self._keys, place, "variable")]
            earlier = self._position[key] < self._position[owner]
            if variables[key].role == "output" and not (
                earlier and variables[owner].role == "output"
            ):
                name = variables[key].name
                source.refuse(place, f"a formula that reads `{name}` from the previous row")
            return model.Reference(self._own[key].name)

        return substituted(cast(model.Expression, term.definition), meaning)

    def _term(self, name: str, term_name: str, place: SourceSpan) -> tuple[str, str, ForeignTerm]:
        source, variables = self._source, self._system.variables
        key = source.key(name, variables, place, "variable")
        foreign = variables[key]
        term_key = source.key(term_name, foreign.terms, place, f"term of `{foreign.name}`")
        if foreign.terms[term_key].ambiguous:
            what = f"a rule on `{term_name}`: `{foreign.name}` has different terms of that name"
            source.refuse(place, what, "give each term a name of its own")
        return key, term_key, foreign.terms[term_key]

    def _condition(self, condition: Condition, using: Using, place: SourceSpan) -> Condition:
        if isinstance(condition, And | Or):
            operands = [self._condition(part, using, place) for part in condition.operands]
            stated = [operand for operand in operands if not isinstance(operand, Always)]
            if not stated or (isinstance(condition, Or) and len(stated) < len(operands)):
                return Always()
            return joined(type(condition), stated)
        if isinstance(condition, model.Not):
            operand = self._condition(condition.operand, using, place)
            if isinstance(operand, Always):
                self._source.refuse(place, "`not any`, which never holds")
            if isinstance(operand, Is):
                return replace(operand, modifiers=("not", *operand.modifiers))
            return model.Not(operand)
        return self._is(condition, using) if isinstance(condition, Is) else condition

    def _is(self, clause: Is, using: Using) -> Condition:
        source, place = self._source, clause.place
        variables = self._system.variables
        foreign = variables[source.key(clause.variable, variables, place, "variable")]
        if clause.names == ("any",) and "any" not in foreign.terms and not clause.modifiers:
            return Always()
        key, term_key, _ = self._term(clause.variable, clause.names[0], place)
        own, term_name = self._own[key], self._term_names[key][term_key]
        if let := self._lets.get((key, term_key)):
            return Is(let.name, (TRUE.name,), clause.modifiers)
        if own.role == "output" and self._system.reads_firings:
            self._system.note(
                "a condition on an output means how far earlier rules concluded that term, "
                "so it was rewritten with those rules' conditions"
            )
            firing = self._aggregated(key, term_key, using, place)
            return self._firings.as_clause(self._firings.hedged(firing, clause.modifiers), using)
        if own.role == "output":
            if not any(term.name == term_name for term in own.terms):
                source.refuse(place, f"a condition on `{foreign.name}`, whose terms are numbers")
            self._system.note("a condition on an output reads that output's value for the same row")
        return Is(own.name, (term_name,), clause.modifiers)

    def _aggregated(self, key: str, term_key: str, using: Using, place: SourceSpan) -> Firing:
        foreign = self._system.variables[key]
        subject = f"`{foreign.name} is {foreign.terms[term_key].name}`"
        if (key, term_key) not in self._concluded:
            self._source.refuse(place, f"a condition on {subject}, which no earlier rule concludes")
        aggregation = foreign.aggregation or "sum"
        firing = self._firings.aggregated(self._concluded[key, term_key], aggregation, using)
        if firing is None:
            what = f"the firing of {subject}, which several rules build up by `{aggregation}`"
            self._source.refuse(
                place, what, "`max`, or the same operator as `or`, can be converted"
            )
        return firing

    def _using(self, key: str, rule: ForeignRule) -> Using:
        """The operators of an output, which are those of the first rule that concludes it."""
        foreign, mamdani = self._system.variables[key], is_mamdani(self._own[key])
        using = replace(rule.using, aggregation=foreign.aggregation).over(DEFAULT_OPERATORS)
        for (role, choices), name in zip(OPERATORS.items(), using.names, strict=True):
            if name not in choices and (mamdani or role in ("and", "or")):
                self._source.refuse(rule.place, f"`{name}` as the operator for `{role}`")
        first = self._usings.setdefault(key, using)
        if mamdani and first.implication != using.implication:
            self._source.refuse(
                rule.place, f"rules with different implications for `{foreign.name}`"
            )
        return first

    def _is_pooled(self, key: str) -> bool:
        foreign = self._system.variables[key]
        return (
            foreign.pooled
            and foreign.aggregation != "sum"
            and self._own[key].method == Method.AVERAGE
        )

    def _rule(self, rule: ForeignRule) -> None:
        if not 0 <= rule.weight <= 1:
            self._source.refuse(rule.place, f"the weight {rule.weight:g}", "it must be from 0 to 1")
        using = rule.using.over(DEFAULT_OPERATORS)
        whole = Firing(self._condition(rule.condition, using, rule.place), rule.weight, using)
        # Conclusions stay in one rule, unless their firings differ or they share an output.
        groups: dict[tuple, list[tuple[model.Conclusion, str]]] = {}
        repeats: Counter[str] = Counter()
        for stated in rule.conclusions:
            key, term_key, term = self._term(stated.output, stated.term, stated.place)
            if self._own[key].role != "output":
                self._source.fail(stated.place, f"`{stated.output}` is an input, not an output")
            firing = self._firings.hedged(whole, stated.hedges)
            firing = self._firings.under(firing, self._using(key, rule))
            self._concluded.setdefault((key, term_key), []).append(firing)
            conclusion = self._conclusion(stated._replace(output=key, term=term_key))
            if not self._is_pooled(key):
                repeats[key] += 1
                groups.setdefault((*firing[:2], repeats[key]), []).append((conclusion, term.name))
        for (condition, weight, _), group in groups.items():
            self._add(condition, weight, group, rule.name, rule.place)

    def _pool(self) -> None:
        """One rule for each term of an average in which a term counts once."""
        for key, term_key in self._concluded:
            if self._is_pooled(key):
                term = self._system.variables[key].terms[term_key]
                firing = self._aggregated(key, term_key, self._usings[key], term.place)
                conclusion = self._conclusion(ForeignConclusion(key, term_key, place=term.place))
                self._add(
                    firing.condition, firing.weight, [(conclusion, term.name)], "", term.place
                )

    def _add(
        self,
        condition: Condition,
        weight: float,
        group: list[tuple[model.Conclusion, str]],
        name: str,
        place: SourceSpan,
    ) -> None:
        # A number has no name, so the name that it had stays beside it.
        terms = [term for c, term in group if isinstance(c, model.NumberConclusion)]
        text = " ".join("".join(filter(str.isprintable, ", ".join(terms))).split())
        comments = ()
        if text and not all(map(_MADE_UP.fullmatch, terms)):
            comments = (model.Comment(f"# {text}", "then", trailing=True),)  # type: ignore[assignment]
        name = name and self._rule_names(name, "rule")
        conclusions = tuple(conclusion for conclusion, _ in group)
        self.rules.append(
            model.Rule(name, condition, conclusions, weight, place=place, comments=comments)
        )

    def _conclusion(self, stated: ForeignConclusion) -> model.Conclusion:
        key, place = stated.output, stated.place
        own, foreign = self._own[key], self._system.variables[key]
        term = foreign.terms[stated.term]
        if is_mamdani(own):
            widened = foreign.range not in (own.range, None) or foreign.method == Method.AVERAGE
            if widened and "not" in stated.modifiers:
                self._source.refuse(place, "`not` beside singletons or a default out of range")
        elif stated.modifiers:
            self._source.refuse(place, f"`{stated.modifiers[0]}` before a number")
        elif not isinstance(term.definition, Shape):
            return model.NumberConclusion(own.name, self._formula(term, key), place=place)
        name = self._term_names[key][stated.term]
        return model.NamedConclusion(own.name, name, stated.modifiers, place=place)
