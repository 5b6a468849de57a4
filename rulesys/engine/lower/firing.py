"""How strongly each rule fires for an output: precedence, `otherwise` and weights."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rulesys import model
from rulesys.engine.ir.intervals import Degree, Interval, combine
from rulesys.engine.lower.conditions import Conditions
from rulesys.model import Conclusion, Rule, Variable

_ROUNDING_RESIDUE = 1e-14
"""What rounding can leave of 1 − (0.7 + 0.2 + 0.1). It must not let a silenced rule fire."""


class Firing(NamedTuple):
    rule: Rule
    conclusions: list[Conclusion]
    """Those for this output."""
    condition: Degree
    room: Degree
    """The most that earlier rules leave it, under `ordered`."""
    degree: Degree
    """After precedence and weight."""

    @property
    def is_otherwise(self) -> bool:
        return isinstance(self.rule.condition, model.Otherwise)

    @property
    def applied(self) -> Degree:
        """After precedence, but before its weight."""
        return combine([self.condition, self.room], self.room.lower.graph.all)


def fire(conditions: Conditions, output: Variable, rules: Mapping[int, Rule]) -> dict[int, Firing]:
    graph, using = conditions.graph, conditions.rulebase.operators(output)
    full = room = Degree.at(graph.one)
    taken = Degree.at(graph.zero)
    stated: dict[int, tuple[Degree, Degree]] = {}
    for position, rule in rules.items():
        if not isinstance(rule.condition, model.Otherwise):
            condition = conditions.degree(rule.condition, using)
            stated[position] = (condition, room)
            if output.ordered:
                taken = combine([taken, condition], lambda ends: ends[0] + ends[1])
                room = taken.complement().rising(
                    lambda left: np.where(left > _ROUNDING_RESIDUE, left, 0.0)
                )
    if not output.ordered and stated and len(stated) < len(rules):
        room = conditions.either(
            [condition for condition, _ in stated.values()], "max"
        ).complement()

    firings = {}
    for position, rule in rules.items():
        condition, own_room = stated.get(position, (room, full))
        degree = condition if own_room is full else conditions.both([condition, own_room], "min")
        if rule.weight != 1:
            degree = degree.rising(lambda end, weight=rule.weight: end * weight)  # type: ignore[misc]
        conclusions = [c for c in rule.conclusions if c.output == output.name]
        firings[position] = Firing(rule, conclusions, condition, own_room, degree)
    return firings


def any_fires(firings: Sequence[Firing], strength: Interval) -> Interval:
    """From whether some rule must fire to whether one can, given their total strength."""
    catches_all = any(isinstance(f.rule.condition, model.Always | model.Otherwise) for f in firings)
    if catches_all and all(f.rule.weight > 0 for f in firings):
        return Interval.at(strength.graph.one)
    return strength.rising(lambda end: end > 0.0)
