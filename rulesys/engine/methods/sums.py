"""Sums over rules, as in a points table.

Several rules often read one input, and only one of them can fire. Adding their intervals would
count them all. So the rules that read only one variable are added up case by case over that
variable's cells. The cost grows with the number of unknowns, where splitting would multiply.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from rulesys import model
from rulesys.engine.ir.graph import Node
from rulesys.engine.ir.intervals import Interval, hull, total
from rulesys.engine.lower.conditions import Conditions, VariableBounds
from rulesys.engine.lower.firing import Firing, fire
from rulesys.engine.unknowns.breakpoints import Cuts, cell_start, find_cuts, named_category_cuts
from rulesys.model import Rule, Variable, walk

Columns = Callable[[Conditions, Sequence[Firing]], list[Interval]]
"""Gives sums over some of an output's rules, which can be added to those over the rest."""

_MOST_CASES = 4096
"""Cells × rules for one variable."""


def sum_by_variable(
    conditions: Conditions, output: Variable, firings: Mapping[int, Firing], columns: Columns
) -> tuple[list[Interval], bool]:
    """Each column's sum over all the rules, and whether splitting could add nothing to it."""
    if not conditions.with_bounds or output.ordered:
        return columns(conditions, list(firings.values())), False
    groups: dict[str, dict[int, Rule]] = defaultdict(dict)
    rest, apart = [], True
    for position, firing in firings.items():
        reads = set(walk.rule_reads(firing.rule, output.name))
        if len(reads) == 1 and not firing.is_otherwise and _has_cells(conditions, *reads):
            groups[reads.pop()][position] = firing.rule
        else:
            rest.append(firing)
            apart &= not reads and isinstance(firing.rule.condition, model.Always)
    parts = []
    for name, rules in groups.items():
        variable = conditions.rulebase.variables[name]
        cells = list(_cells(conditions, variable, rules))
        apart &= variable.role == "input"
        if len(cells) * len(rules) > _MOST_CASES or (len(rules) == 1 and not variable.values):
            rest += [firings[position] for position in rules]
            apart &= len(rules) == 1 and _is_one_clause(rest[-1].rule, output)
            continue
        cases = []
        for bounds, possible in cells:
            supposed = conditions.supposing(name, bounds)
            sums = columns(supposed, list(fire(supposed, output, rules).values()))
            cases.append([interval.only_if(possible) for interval in sums])
        parts.append([hull(conditions.graph, column) for column in zip(*cases, strict=True)])
    parts.append(columns(conditions, rest))
    return [total(conditions.graph, column) for column in zip(*parts, strict=True)], apart


def _is_one_clause(rule: Rule, output: Variable) -> bool:
    """Whether its variable is read in that one place, so that intervals are exact."""
    concluding = (c for c in rule.conclusions if c.output == output.name)
    return isinstance(rule.condition, model.Clause) and not any(walk.reads(*concluding))


def _has_cells(conditions: Conditions, name: str) -> bool:
    bounds = conditions.bounds[name]
    return not (bounds.value or bounds.degree)


def _cells(
    conditions: Conditions, variable: Variable, rules: Mapping[int, Rule]
) -> Iterator[tuple[VariableBounds, Node]]:
    """The variable's bounds within each cell, and whether it can lie there."""
    graph, bounds = conditions.graph, conditions.bounds[variable.name]
    find = named_category_cuts if variable.values else find_cuts
    cuts = find(conditions.rulebase, rules.values()).get(variable.name, Cuts())
    ends = sorted(cuts.crisp | cuts.fuzzy)
    starts = [0.0 if variable.values else -np.inf, *(cell_start(cut, variable) for cut in ends)]
    for start, end in zip(starts, [*ends, np.inf], strict=True):
        possible = graph.all([bounds.interval.low <= end, bounds.interval.high >= start])
        if bounds.possible:
            possible = graph.any(
                bounds.possible[int(start) : int(min(end + 1, len(bounds.possible)))]
            )
        # The categories within a cell are not told apart, so the first stands for them all.
        within = (
            Interval.at(graph.value(start))
            if variable.values
            else bounds.interval.clipped(start, end)
        )
        yield VariableBounds(within), possible
