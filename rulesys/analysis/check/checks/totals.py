"""Totals of points that can leave their declared range, and so have no value."""

from dataclasses import replace

from rulesys import model
from rulesys.analysis.check.findings import Checkup, Finding
from rulesys.analysis.check.solver.search import Answers, Fact, Search
from rulesys.analysis.check.solver.space import Space
from rulesys.engine import Engine, Evaluation
from rulesys.engine.symbolic import Interval
from rulesys.model import Method, Rulebase, Variable, walk
from rulesys.model.names import number_text, short_number

_ROUNDING = 1e-9


def is_total(rulebase: Rulebase, variable: Variable) -> bool:
    """A formula's range is often a guard against absurd inputs. A total's states all its values."""
    if variable.role == "output" and rulebase.method(variable) is Method.SUM:
        return all(_is_points(rulebase, tree) for tree in _formulas(rulebase, variable))
    formulas = _formulas(rulebase, variable)
    return len(formulas) == 1 and _is_points(rulebase, formulas[0])


def _formulas(rulebase: Rulebase, variable: Variable) -> list[model.Expression | None]:
    rules = rulebase.active_rules(variable.name).values()
    concluded = [c.expression for r in rules for c in r.conclusions if c.output == variable.name]
    return concluded if variable.role == "output" else [variable.expression]


def _is_points(rulebase: Rulebase, formula: model.Expression | None) -> bool:
    """Whether no measurement enters it as a number."""
    waiting: list[walk.Tree | None] = [formula]
    followed: set[str] = set()
    while waiting:
        if (node := waiting.pop()) is None:
            return False
        if isinstance(node, model.Reference):
            if node.variable not in followed:
                followed.add(node.variable)
                waiting += _formulas(rulebase, rulebase.variables[node.variable])
        elif not isinstance(node, model.Count):
            waiting += walk.children(node)
    return True


def without_range(rulebase: Rulebase, total: Variable) -> tuple[Rulebase, Variable]:
    """A flat rulebase in which the total is an output that may have any value."""
    own = rulebase.variables[total.name]
    output = replace(own, role="output", range=None, seen=None, expression=None)
    declarations = rulebase.replacing(own, output).declarations
    if own.expression:
        conclusion = model.NumberConclusion(own.name, own.expression)
        declarations += (model.Rule("", model.Always(), (conclusion,)),)
    return Rulebase(declarations), output


def search_beyond_range(space: Space, total: Variable) -> Answers:
    """For a patient below the range, and one above it. `space` is that of `without_range`."""
    assert total.range
    (low, high), value = total.range, space.result.value
    facts = [
        Fact(Interval(low - value.high, low - value.low), _ROUNDING * max(1, abs(low))),
        Fact(Interval(value.low - high, value.high - high), _ROUNDING * max(1, abs(high))),
    ]
    return Search(space, facts, space.expected).ask()


def find_total_out_of_range(
    space: Space, flat: Rulebase, total: Variable, checkup: Checkup
) -> None:
    """`flat` is the rulebase as its author wrote it."""
    assert total.range
    (low, high), answers = total.range, search_beyond_range(space, total)
    stated = f"its range of {number_text(low)} to {number_text(high)}"
    if answers.unsettled.any() and not answers.found.any():
        checkup.unsettled.append(f"whether `{total.name}` stays within {stated}")
    for point in answers.points.T[answers.found]:
        witness = space.patient(point)
        reached = Evaluation(Engine(without_range(flat, total)[0]), witness)[total.name].value
        if reached is not None and not low <= reached <= high:
            message = f"`{total.name}` can be {short_number(reached)}, outside {stated}"
            checkup.findings.append(
                Finding("out_of_range", message, total.place, witness, variable=total.name)
            )
