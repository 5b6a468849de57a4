"""A whole rulebase, and what follows from its declarations."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from graphlib import TopologicalSorter

from rulesys.model import walk
from rulesys.model.conditions import Otherwise
from rulesys.model.examples import Example
from rulesys.model.methods import Method
from rulesys.model.operators import DEFAULT_OPERATORS, Using
from rulesys.model.population import Population
from rulesys.model.provenance import Provenance
from rulesys.model.rules import NamedConclusion, Rule
from rulesys.model.source import Comment, Commented
from rulesys.model.units.mixed import MixedUnits, find_mixed_units
from rulesys.model.variables import Variable


@dataclass(frozen=True, slots=True)
class Header(Commented):
    title: str = ""
    version: str = ""
    about: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    using: Using = Using()
    learned: Provenance | None = None
    tunings: tuple[Provenance, ...] = ()


@dataclass(frozen=True, slots=True)
class Use(Commented):
    """`use age, pulse from "clinical"`."""

    names: tuple[str, ...]
    source: str
    variables: tuple[Variable, ...] = field(default=(), repr=False, kw_only=True)
    """The named variables and all that they read, but for any that an earlier `use` brought."""
    rules: tuple[Rule, ...] = field(default=(), repr=False, kw_only=True)
    """The rules for the outputs among them, named as in `ckd.low` and `ckd#3`."""


Declaration = Header | Use | Variable | Rule | Example | Population


@dataclass(frozen=True, slots=True)
class UsedFile:
    """A rulebase that another uses."""

    name: str
    """`labs.rules` for a user's file, or `clinical` for a shipped rulebase."""
    text: str
    rulebase: "Rulebase"


@dataclass(frozen=True)
class Rulebase:
    """A file's own declarations in their written order, each name spelt as it was declared.

    `variables` and `rules` also hold what `use` brings.
    """

    declarations: tuple[Declaration, ...]
    closing_comments: tuple[Comment, ...] = field(default=(), compare=False, repr=False)
    used_files: Mapping[str, UsedFile] = field(default_factory=dict, compare=False, repr=False)
    """By the text that follows `from`."""

    @cached_property
    def header(self) -> Header:
        return next((d for d in self.declarations if isinstance(d, Header)), Header())

    @cached_property
    def uses(self) -> tuple[Use, ...]:
        return tuple(d for d in self.declarations if isinstance(d, Use))

    @cached_property
    def all_used(self) -> dict[str, UsedFile]:
        """By name, the files that it uses, directly or not."""
        found: dict[str, UsedFile] = {}
        for used in self.used_files.values():
            found |= {used.name: used, **used.rulebase.all_used}
        return found

    @cached_property
    def population(self) -> Population | None:
        return next((d for d in self.declarations if isinstance(d, Population)), None)

    @cached_property
    def variables(self) -> dict[str, Variable]:
        variables: list[Variable] = []
        for declaration in self.declarations:
            if isinstance(declaration, Variable):
                variables.append(declaration)
            elif isinstance(declaration, Use):
                variables += declaration.variables
        return {variable.name: variable for variable in variables}

    @cached_property
    def inputs(self) -> tuple[Variable, ...]:
        return tuple(v for v in self.variables.values() if v.role == "input")

    @cached_property
    def outputs(self) -> tuple[Variable, ...]:
        return tuple(v for v in self.variables.values() if v.role == "output")

    @cached_property
    def shown_outputs(self) -> tuple[Variable, ...]:
        """Those that are not `internal`."""
        return tuple(output for output in self.outputs if not output.internal)

    @cached_property
    def own_rules(self) -> tuple[Rule, ...]:
        return tuple(d for d in self.declarations if isinstance(d, Rule))

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        """The file's own rules, then those that it uses."""
        return self.own_rules + tuple(rule for use in self.uses for rule in use.rules)

    @cached_property
    def examples(self) -> tuple[Example, ...]:
        return tuple(d for d in self.declarations if isinstance(d, Example))

    @cached_property
    def concluding(self) -> dict[str, list[int]]:
        """For each output, the positions in `rules` of its rules, rejected ones included."""
        positions: dict[str, list[int]] = {output.name: [] for output in self.outputs}
        for position, rule in enumerate(self.rules):
            for output in {conclusion.output for conclusion in rule.conclusions}:
                positions[output].append(position)
        return positions

    def active_rules(self, output: str) -> dict[int, Rule]:
        """The rules that can fire for an output, by their position in `rules`."""
        rules = self.rules
        return {at: rules[at] for at in self.concluding.get(output, ()) if not rules[at].rejected}

    def rank(self, rule: Rule, output: str) -> int:
        """How many of an output's rules come before this one, which is picked by identity.

        Rejected rules count, and `otherwise` comes last wherever it is written.
        """
        return self._ranks[output][id(rule)]

    @cached_property
    def _ranks(self) -> dict[str, dict[int, int]]:
        ranks = {}
        for output, positions in self.concluding.items():
            rules = [self.rules[at] for at in positions]
            rules.sort(key=lambda rule: isinstance(rule.condition, Otherwise))
            ranks[output] = {id(rule): rank for rank, rule in enumerate(rules)}
        return ranks

    def __getstate__(self) -> dict[str, object]:
        """A copy's rules have other `id`s."""
        return {name: value for name, value in vars(self).items() if name != "_ranks"}

    def rule_name(self, position: int) -> str:
        """What to call a rule: its name, or `#3` for an unnamed third rule."""
        return self.rules[position].name or f"#{position + 1}"

    def method(self, output: Variable) -> Method:
        if output.method:
            return output.method
        if output.values:
            return Method.STRONGEST
        for position in self.concluding[output.name][:1]:
            first = next(c for c in self.rules[position].conclusions if c.output == output.name)
            if isinstance(first, NamedConclusion):
                return Method.CENTROID
        return Method.AVERAGE

    def operators(self, variable: Variable) -> Using:
        """Those in force in an output's rules, or in the conditions of a `let`."""
        return variable.using.over(self.header.using).over(DEFAULT_OPERATORS)

    @cached_property
    def reads(self) -> dict[str, tuple[str, ...]]:
        """The variables that each variable reads directly."""
        reads = {}
        for name, variable in self.variables.items():
            named = list(walk.reads(variable))
            for rule in self.active_rules(name).values():
                named += walk.rule_reads(rule, name)
            reads[name] = tuple(dict.fromkeys(named))
        return reads

    @cached_property
    def order(self) -> tuple[str, ...]:
        """Every variable, after those that it reads."""
        return tuple(TopologicalSorter(self.reads).static_order())

    @cached_property
    def mixed_units(self) -> list[MixedUnits]:
        return find_mixed_units(self)

    @cached_property
    def refused_for_units(self) -> dict[walk.Tree, str]:
        """The formulas and comparisons that have no value, each with the reason."""
        return {found.node: found.message for found in self.mixed_units if found.refused}

    def upstream(self, *names: str) -> list[Variable]:
        """The named variables and all that they read, directly or not, in working order."""
        reached, waiting = set(names), list(names)
        while waiting:
            new = set(self.reads[waiting.pop()]) - reached
            reached |= new
            waiting += new
        return [self.variables[name] for name in self.order if name in reached]

    def replacing(self, old: Declaration, new: Declaration) -> "Rulebase":
        """A copy with one declaration, picked by identity, swapped for another."""
        return replace(self, declarations=tuple(new if d is old else d for d in self.declarations))
