"""Builds explanations. Every number in one is read from the engine's trace."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, assert_never

from rulesys.analysis.explain import classes, numbers
from rulesys.analysis.explain.data import Explanation, Part, Reasoning, Section
from rulesys.analysis.explain.findings import Findings
from rulesys.analysis.explain.totals import is_score
from rulesys.analysis.explain.trace import account_for, ready_for_json
from rulesys.analysis.explain.wording import OutcomeWording, short_title
from rulesys.analysis.explain.working import Working
from rulesys.engine import Evaluation
from rulesys.model.methods import Method

_MOST_FOLLOWED = 12
"""How many results are explained besides those asked for. Any other can be asked for by name."""
_MANY_READS = 3
"""A `let` that reads fewer variables, such as a ratio, is plain enough from its label."""


def explain(evaluation: Evaluation, names: Sequence[str] = ()) -> list[Explanation]:
    """For the named outputs or `let`s, or all that are shown; then for those that decided them."""
    waiting = list(dict.fromkeys(evaluation[name].name for name in names or evaluation))
    found, most = [], len(waiting) + _MOST_FOLLOWED
    for name in waiting:  # the list grows as explanations name further results
        working = Working(evaluation, name)
        found.append(explanation_of(working))
        waiting += [n for n in working.mentioned if n not in waiting and _needs_telling(working, n)]
        del waiting[most:]
    return found


def _needs_telling(working: Working, name: str) -> bool:
    variable = working.rulebase.variables[name]
    if not variable.expression:
        return variable.role == "output"
    reads_many = len(working.rulebase.reads[name]) >= _MANY_READS
    return reads_many or is_score(working, variable.expression)


def explanation_of(working: Working) -> Explanation:
    variable, title = working.variable, short_title(working.variable)
    sections, steps = _reasoning(working)
    answer = OutcomeWording(working.outcome, working.rulebase, prose=True).text()
    is_number = not variable.values and answer.lstrip("-")[:1].isdigit()
    # A name such as `eGFR` or `x1` is no word, and keeps its letters.
    if title != variable.label and title.replace(" ", "").isalpha() and title.islower():
        title = title.capitalize()
    return Explanation(variable.name, title, answer, sections, steps, is_number)


def _reasoning(working: Working) -> Reasoning:
    variable = working.variable
    if variable.condition:
        text = Findings(working).of_condition(working.traced(variable.condition, variable))
        return Reasoning((Section((Part(text),)),))
    if variable.expression:
        return numbers.of_formula(working, variable.expression)
    method = working.rulebase.method(variable)
    if working.outcome.status in ("default", "no_rule"):
        return classes.without_a_rule(working)
    match method:
        case Method.SUM:
            return numbers.of_sum(working)
        case Method.AVERAGE:
            return numbers.of_average(working)
        case Method.STRONGEST:
            return classes.of_strongest(working)
        case Method.VOTE:
            return classes.of_votes(working)
        case Method.POINTS:
            return classes.of_points(working)
        case (
            Method.CENTROID
            | Method.BISECTOR
            | Method.MEAN_OF_MAXIMA
            | Method.MEAN_OF_FIRST_MAXIMA
            | Method.SMALLEST_OF_MAXIMA
            | Method.LARGEST_OF_MAXIMA
            | Method.LEAST_MAGNITUDE_OF_MAXIMA
            | Method.GREATEST_MAGNITUDE_OF_MAXIMA
        ):
            return numbers.of_terms(working, method)
        case _:
            assert_never(method)


def explanation_data(evaluation: Evaluation, names: Sequence[str] = ()) -> dict[str, Any]:
    """Ready for JSON: each output's result, its explanation as `summary`, and its full trace."""
    data = {}
    for name in names or evaluation:
        working = Working(evaluation, name)
        told = explanation_of(working)
        summary = {"headline": told.headline} | ready_for_json(asdict(told))
        data[told.name] = account_for(working).to_dict() | {"summary": summary}
    return data
