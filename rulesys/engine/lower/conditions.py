"""The degree of each condition and the value of each expression, given what is known."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import pairwise
from typing import NamedTuple, assert_never

import numpy as np

from rulesys import model
from rulesys.engine.ir.graph import Graph, Node
from rulesys.engine.ir.intervals import Degree, Interval, combine
from rulesys.engine.lower.expressions import Arithmetic, Computed
from rulesys.engine.lower.rounding import compare, is_computed
from rulesys.model import Condition, Expression, Rulebase, Using, Variable, walk
from rulesys.model.conditions import clauses
from rulesys.model.operators import AND, DEFAULT_OPERATORS, HEDGES, OR
from rulesys.model.units.mixed import in_one_unit


class VariableBounds(NamedTuple):
    """What its readers can see of a variable."""

    interval: Interval
    """Over the completions and the hesitation. For a category, of its codes."""
    possible: tuple[Node, ...] = ()
    """For a derived category, whether each value is possible. An input can have any code within
    its interval."""
    value: Interval | None = None
    """For a hesitant number: over the completions alone."""
    degree: Degree | None = None
    """For a named condition that can be partly true."""
    crisp: bool = True
    """False for a named condition that reads a sloping term."""

    @property
    def nodes(self) -> list[Node]:
        intervals = [self.interval, self.value or (), *(self.degree or ())]
        return [*self.possible, *(end for interval in intervals for end in interval)]

    def can_be(self, code: int) -> Node:
        return self.possible[code] if self.possible else self.interval.holds(code)

    @property
    def hesitant(self) -> bool:
        return bool(self.value or (self.degree and self.degree.hesitant))


@dataclass
class Conditions:
    rulebase: Rulebase
    graph: Graph
    bounds: Mapping[str, VariableBounds]
    with_bounds: bool = True
    """Whether rows may hold unknowns and faults. If not, such rows only need to be noticed."""
    judged: bool = False
    """Whether two-valued inputs may come with a clinician's (belief, doubt)."""
    in_logarithms: bool = True
    """Whether averages are guarded against underflow. If not, it only needs to be noticed."""
    at_values: bool = False
    """Whether terms and arithmetic read a hesitant number's value, and not all of its bounds.
    Thresholds always read the bounds."""
    values_only: Collection[str] = ()
    """The outputs whose hesitation nobody will ask for, so that it need not be recorded."""
    _clauses: dict[tuple, Degree] = field(default_factory=dict, init=False)
    _conditions: dict[tuple, tuple[Condition, Degree]] = field(default_factory=dict, init=False)
    _computed: dict[tuple, Computed] = field(default_factory=dict, init=False)
    _codes: dict[str, dict[str, int]] = field(default_factory=dict)

    def supposing(self, name: str, bounds: VariableBounds) -> "Conditions":
        """For rules that read this one variable and no other."""
        return replace(self, bounds={name: bounds})

    @cached_property
    def _thresholds(self) -> "Conditions":
        return replace(self, at_values=False) if self.at_values else self

    def interval(self, name: str) -> Interval:
        bounds = self.bounds[name]
        return bounds.value if self.at_values and bounds.value else bounds.interval

    def code(self, variable: str, category: str) -> int:
        if variable not in self._codes:
            names = self.rulebase.variables[variable].categories
            self._codes[variable] = {name: code for code, name in enumerate(names)}
        return self._codes[variable][category]

    def number(
        self, expression: Expression, using: Using = DEFAULT_OPERATORS, *, decimal: bool = True
    ) -> Computed:
        """In a row where it may fail, it may be anything."""
        key = (expression, using.conjunction, using.disjunction, decimal)
        if (computed := self._computed.get(key)) is None:
            computed = Arithmetic(self, using, decimal).whole(expression)
            if self.with_bounds:
                anything = computed.interval.unless(computed.may_fail, -np.inf, np.inf)
                computed = computed._replace(interval=anything)
            self._computed[key] = computed
        return computed

    def compared(self, condition: Condition, using: Using) -> list[Computed]:
        """The sides of every comparison in a condition."""
        comparisons = [c for c in clauses(condition) if type(c) is model.Comparison]
        return [side for comparison in comparisons for side in self._sides(comparison, using)]

    def _sides(self, comparison: model.Comparison, using: Using) -> list[Computed]:
        if refused := self.refused(comparison):
            return [refused, refused]
        return [
            self._thresholds.number(side, using) for side in (comparison.left, comparison.right)
        ]

    def refused(self, node: walk.Tree) -> Computed | None:
        """A failure, for arithmetic on two units that lacks their factor."""
        graph, refused = self.graph, self.rulebase.refused_for_units
        if not refused or node not in refused:
            return None
        anything = Interval(graph.value(-np.inf), graph.value(np.inf))
        return Computed(
            anything if self.with_bounds else Interval.at(graph.zero), graph.one, graph.one
        )

    def first_case_degree(self, by: model.ByCategory) -> Degree | None:
        """For a named condition or a judged input, whose two cases may each hold in part."""
        variable = self.rulebase.variables[by.variable]
        if self.bounds[by.variable].degree or (self.judged and takes_judgement(variable)):
            return self._category(variable, [self.code(by.variable, by.cases[0][0])])
        return None

    def branches(self, by: model.ByCategory | model.ByBand) -> list[tuple[Node, Expression]]:
        """Whether each branch can be taken, and its value."""
        bounds = self.bounds[by.variable]
        if isinstance(by, model.ByCategory):
            if first := self.first_case_degree(by):
                possible = (first.upper.high > 0.0, first.lower.low < 1.0)
                return [(can, value) for can, (_, value) in zip(possible, by.cases, strict=True)]
            return [(bounds.can_be(self.code(by.variable, name)), v) for name, v in by.cases]
        variable, branches, reached = self.rulebase.variables[by.variable], [], self.graph.one
        last = -math.inf
        for band in by.bands:
            edge = band.edge.value
            if variable.whole:
                before, last = (
                    last,
                    math.ceil(edge) - 1 if band.operator == "<" else math.floor(edge),
                )
                if last == before:
                    continue  # it holds no whole number
            limit = Interval.at(self.graph.value(edge))
            within = compare(bounds.interval, band.operator, limit, variable.role != "input")
            branches.append((self.graph.all([reached, within.high]), band.value))
            reached = 1.0 - within.low
        return [*branches, (reached, by.otherwise)]

    def is_crisp(self, condition: Condition) -> bool:
        """Whether its degree is always 0 or 1, unless a clinician's judgement is given."""
        for clause in clauses(condition):
            if isinstance(clause, model.Is):
                variable = self.rulebase.variables[clause.variable]
                terms = () if variable.values else map(variable.term, clause.names)
                if not (self.bounds[variable.name].crisp and all(map(_is_step, terms))):
                    return False
        return True

    def degree(self, condition: Condition, using: Using) -> Degree:
        if type(condition) is model.Is:
            own = (condition.variable, condition.names, condition.modifiers, using.disjunction)
            if (degree := self._clauses.get(own)) is None:
                degree = self._clauses[own] = self._is(condition, using)
            return degree
        key = (id(condition), using.conjunction, using.disjunction)
        if key not in self._conditions:
            # The condition is kept so that its id cannot pass to another.
            self._conditions[key] = (condition, self._degree(condition, using))
        return self._conditions[key][1]

    def _degree(self, condition: Condition, using: Using) -> Degree:
        match condition:
            case model.And():
                parts = [self.degree(part, using) for part in condition.operands]
                return self.both(parts, using.conjunction)
            case model.Or():
                parts = [self.degree(part, using) for part in condition.operands]
                return self.either(parts, using.disjunction)
            case model.Is():
                return self._is(condition, using)
            case model.AtLeast():
                parts = [self.degree(part, using) for part in condition.operands]
                return combine(parts, lambda ends: nth_largest(ends, condition.count))
            case model.Not():
                return self.degree(condition.operand, using).complement()
            case model.IsUnknown():
                unknown = Degree.at(self.graph.input(("unknown", condition.variable)))
                return unknown.complement() if condition.negated else unknown
            case model.Comparison():
                turned = in_one_unit(walk.constant_last(condition), self.rulebase.variables)
                left, right = (side.interval for side in self._sides(turned, using))
                tolerant = any(
                    is_computed(side, self.rulebase) for side in (turned.left, turned.right)
                )
                return Degree.plain(compare(left, turned.operator, right, tolerant))
            case model.Always():
                return Degree.at(self.graph.one)
            case model.Otherwise():
                raise ValueError("`otherwise` has a degree only among the rules of an output")
            case _:
                assert_never(condition)

    def both(self, degrees: Sequence[Degree], operator: str) -> Degree:
        fused = {"min": self.graph.all, "product": self.graph.product}.get(operator)
        return combine(degrees, fused or (lambda ends: reduce(AND[operator], ends)))

    def either(self, degrees: Sequence[Degree], operator: str) -> Degree:
        if operator == "max":
            return combine(degrees, self.graph.any)
        return combine(degrees, lambda ends: reduce(OR[operator], ends))

    def _is(self, clause: model.Is, using: Using) -> Degree:
        variable, names = self.rulebase.variables[clause.variable], [*dict.fromkeys(clause.names)]
        if variable.values:
            degree = self._category(variable, [self.code(variable.name, name) for name in names])
        else:
            x = self.interval(variable.name)
            terms = [_term_degree(variable.term(name), x) for name in names]
            degree = self.either(terms, using.disjunction)
        for modifier in reversed(clause.modifiers):
            degree = degree.complement() if modifier == "not" else degree.rising(HEDGES[modifier])
        return degree

    def _category(self, variable: Variable, codes: list[int]) -> Degree:
        graph, bounds = self.graph, self.bounds[variable.name]
        if bounds.degree and len(codes) == 1:
            return bounds.degree.complement() if codes[0] else bounds.degree
        named = [bounds.can_be(code) for code in codes]
        must = can = graph.any(named)
        if bounds.possible:
            must = graph.total(bounds.possible) <= graph.total(named)
        elif not bounds.interval.is_point:
            must = bounds.interval.high - bounds.interval.low < graph.total(named)
        stated = Interval(must, can)
        if not (self.judged and takes_judgement(variable) and len(codes) == 1):
            return Degree.plain(stated)
        belief, doubt = (graph.input((side, variable.name)) for side in ("belief", "doubt"))
        return Degree(
            stated.rising(lambda holds: graph.select(holds, belief, doubt)),
            stated.rising(lambda holds: 1.0 - graph.select(holds, doubt, belief)),
        )


def takes_judgement(variable: Variable) -> bool:
    return variable.role == "input" and len(variable.values) == 2


def constant_value(expression: Expression) -> float:
    """The value of an expression that reads no variable; NaN if its arithmetic fails."""
    if isinstance(expression, model.Number):
        return expression.value
    with np.errstate(all="ignore"):
        low, high = Conditions(Rulebase(()), Graph(), {}).number(expression).interval
    return low.constant if low is high and low.constant is not None else math.nan


def _is_step(term: model.Term) -> bool:
    """Whether its sides are vertical and its top is at 1."""
    outline = term.shape.outline
    if term.against or not outline or any(y not in (0, 1) for _, y in outline):
        return False
    return all(a == b or u == v for (a, u), (b, v) in pairwise(outline))


def _term_degree(term: model.Term, x: Interval) -> Degree:
    membership = x.through(term.shape)
    if term.against is None:
        return Degree.plain(membership)
    if isinstance(term.against, model.Shape):
        upper = x.through(term.against).falling(lambda nu: 1.0 - nu)
    else:
        generator = term.against
        upper = membership.rising(lambda mu: 1.0 - generator.non_membership(mu))
    # Rounding must not leave 1 − ν below μ.
    return Degree(membership, upper.at_least(membership))


def nth_largest(values: Sequence[Node], n: int) -> Node:
    """By insertion into the n largest so far."""
    graph = values[0].graph
    top: list[Node] = []
    for value in values:
        for at, kept in enumerate(top):
            top[at], value = graph.greatest([kept, value]), graph.least([kept, value])
        top = [*top, value][:n]
    return top[-1]
