"""A learner's rules as a whole rulebase, with its text and its predictions."""

import warnings
from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple, TypeGuard

import numpy as np
import pandas as pd

from rulesys.analysis.rule_statistics import with_evidence
from rulesys.api import System
from rulesys.engine import Column, Engine, Estimates, Patients, State
from rulesys.evaluation.predictions import Observed, Predictions
from rulesys.formats.bind import BoundTable, bind
from rulesys.formats.bind.cells import at_limits
from rulesys.formats.schema import Schema
from rulesys.language import format_rulebase
from rulesys.language.checksum import with_checksum
from rulesys.learn.core.glm import INTERCEPT_RIDGE, fit_glm
from rulesys.learn.core.inputs import with_seen
from rulesys.learn.core.population import summarise
from rulesys.learn.core.tables import without_repeats
from rulesys.learn.core.training import Learned, effective_weights
from rulesys.model import (
    Always,
    Chain,
    Conclusion,
    Header,
    Method,
    NamedConclusion,
    Number,
    Rulebase,
    RulesysError,
    Variable,
)
from rulesys.model.provenance import rows_fingerprint
from rulesys.model.rulebase import Declaration

_LEAST_SHIFT = 0.02
"""In log-odds. A smaller one is not worth a change to the baseline."""
_FEW_GAPS = 0.06
"""A share of an input's values that is too small to move the mean risk."""
_MOST_UNUSED = 100
"""Inputs that the header lists by name. Nobody types a patient from a wider table."""


class _Rows(NamedTuple):
    """What evidence is counted on."""

    patients: Patients
    output: str
    observed: Observed


class Fitted:
    """Learned rules that can predict at once.

    Counting the evidence and reading the text back take a third of a small fit, and a fold or a
    parameter search needs neither. So they wait until `system` is asked for.
    """

    def __init__(
        self, rules: Engine | System, headers: dict[str, str], rows: _Rows | None = None
    ) -> None:
        self._state = rules, rows
        self.headers = headers
        """Each input's column in the training table."""

    @property
    def system(self) -> System:
        """The text, with its evidence. Once there is one, the training rows are let go."""
        rules, rows = self._state
        if isinstance(rules, Engine):
            model = with_evidence(rules, *rows) if rows else rules.rulebase
            rules = System(with_checksum(format_rulebase(model)))
            self._state = rules, None
        return rules

    def __reduce__(self) -> tuple:
        """A pickle holds the text, and so no patient."""
        return Fitted, (self.system, self.headers)

    def predictions(self, table: pd.DataFrame, checked: bool = True) -> Predictions:
        """For every row: the proved answer, or else the file's estimate.

        If `checked`, a column in another unit or with text among its numbers is an error, and any
        other value that cannot be used gets a warning. Such a value counts as unknown.
        """
        rules = self._state[0]
        bound = _bound(rules if isinstance(rules, Engine) else rules.engine, self.headers, table)
        for remark in bound.require_usable() if checked else ():
            warnings.warn(remark, stacklevel=4)
        return _estimates(bound)


def _bound(engine: Engine, headers: dict[str, str], table: pd.DataFrame) -> BoundTable:
    table = without_repeats(table, set(headers.values()))
    columns = {name: header for name, header in headers.items() if header in table.columns}
    bound = bind(engine, table, partial=True, columns=columns)
    if absent := [header for name, header in headers.items() if name not in bound.headers]:
        raise RulesysError(f"there is no column `{absent[0]}`, which the rules read")
    return bound


def _estimates(bound: BoundTable) -> Predictions:
    output = bound.engine.rulebase.outputs[0]
    value, degrees = bound.engine.estimate(bound.count, bound.read, output.name)
    if (failed := np.flatnonzero(np.isnan(degrees[0] if output.values else value))).size:
        value[failed], degrees[:, failed] = _without_derived(bound, failed)
    estimated = np.zeros(bound.count, bool)
    for column in bound.patients.columns.values():
        estimated |= column.states != State.KNOWN
    if not output.values:
        return Predictions(value, estimated=estimated)
    if (tied := np.isnan(value)).any():
        value = np.where(tied, degrees.argmax(axis=0), value)
    return Predictions(value, np.ascontiguousarray(degrees.T), estimated=estimated)


def _without_derived(bound: BoundTable, rows: np.ndarray) -> Estimates:
    """Where a derived value cannot be worked out, as after a division by zero, the inputs that it
    reads count as unknown."""
    rulebase, columns = bound.engine.rulebase, bound.patients[rows].columns
    derived = [name for name, variable in rulebase.variables.items() if variable.role == "let"]
    blank = np.full(len(rows), np.nan)
    unknown = {
        variable.name: Column.of_numbers(bound.engine.readers[variable.name], blank)
        for variable in rulebase.upstream(*derived)
        if variable.role == "input" and not variable.values
    }
    patients = Patients({**columns, **unknown}, len(rows))
    return bound.engine.estimate(len(rows), patients.__getitem__, rulebase.outputs[0].name)


def assemble(
    schema: Schema,
    learned: Learned,
    table: pd.DataFrame,
    observed: Observed,
    header: Header | None = None,
) -> Fitted:
    """`table` and `observed` are the training rows. A model for one fold needs no `header`, and
    then has no evidence either."""
    rulebase = _declarations(schema, learned, table, observed, header or Header())
    headers = {variable.name: schema.headers[variable.name] for variable in rulebase.inputs}
    bound = _bound(Engine(rulebase), headers, table)
    if header:
        known = {
            name: np.where(column.states == State.KNOWN, column.low, np.nan)
            for name, column in bound.patients.columns.items()
        }
        if origin := rulebase.header.learned:
            unused = [v.name for v in schema.variables if v.role == "input" and v.name not in known]
            unused = unused if len(unused) <= _MOST_UNUSED else []
            origin = replace(origin, fingerprint=rows_fingerprint(known), unused=tuple(unused))
            rulebase = rulebase.replacing(rulebase.header, replace(rulebase.header, learned=origin))
    # A copy, since the columns may be views of a table that its owner goes on to change.
    rows = deepcopy(_Rows(bound.patients, learned.output.name, observed)) if header else None
    return Fitted(Engine(_recalibrated(rulebase, bound, observed)), headers, rows)


def _declarations(
    schema: Schema, learned: Learned, table: pd.DataFrame, observed: Observed, header: Header
) -> Rulebase:
    """Only the variables that the rules read, with a summary of the inputs among them."""
    output = learned.output
    values = dict(zip((v.name for v in schema.variables), schema.training.values.T, strict=True))
    variables = schema.rulebase.variables | {v.name: v for v in learned.variables}
    whole = Rulebase((*variables.values(), output, *learned.rules))
    read = {variable.name for variable in whole.upstream(output.name)}
    if spare := [v for v in schema.rulebase.inputs if v.name in read - values.keys()]:
        # A derived value reads them, though they repeat another input or never vary.
        columns = schema.bind(table).patients.columns
        values |= {v.name: at_limits(columns[v.name], v.domain) for v in spare}
    used = [
        # An expert's typical value would give a class that is not proved.
        replace(with_seen(variable, values[name]) if name in values else variable, typical=None)
        for name, variable in variables.items()
        if name in read and variable.role != "output"
    ]
    # The target is the first output; any others are steps on the way to it.
    steps = [
        replace(v, internal=True) for n, v in variables.items() if n in read and v.role == "output"
    ]
    declarations: tuple[Declaration, ...] = (
        replace(header, using=learned.using),
        *used,
        output,
        *steps,
        *learned.rules,
    )
    if not (inputs := [v for v in used if v.role == "input"]):
        return Rulebase(declarations)
    weights = effective_weights(observed.sample_weights)
    matrix = np.array([values[variable.name] for variable in inputs]).T
    return Rulebase((*declarations, summarise(inputs, matrix, weights)))


def _recalibrated(rulebase: Rulebase, bound: BoundTable, observed: Observed) -> Rulebase:
    """With the baseline moved so that the file's own estimates match the training outcomes.

    A learner fits the risk at an unknown value's mean effect, but the file averages the risk over
    what the value may be. For a rare event the second is the larger.
    """
    output, columns = rulebase.outputs[0], bound.patients.columns.values()
    gaps = max((np.mean(column.states != State.KNOWN) for column in columns), default=0)
    if output.method != Method.POINTS or gaps <= _FEW_GAPS:
        return rulebase
    for rule in rulebase.rules:
        scored = [c.name for c in rule.conclusions if _gives_points(c, output)]
        if isinstance(rule.condition, Always) and len(set(scored)) == len(output.values) - 1:
            break
    else:
        return rulebase
    chances = _estimates(bound).scores
    if chances is None or np.isnan(chances).any():
        return rulebase
    weights = effective_weights(observed.sample_weights)
    if observed.follow_up is not None:
        weights = weights * observed.follow_up.shares(chances[:, observed.positive])
    shifts = fit_glm(
        np.ones((1, len(observed))),
        1.0 * (observed.values == np.arange(len(output.values))[:, None]),
        np.array([INTERCEPT_RIDGE]),
        weights=weights,
        offset=np.log(chances.T + 1e-300),
    ).coefficients[:, 0]
    shifts -= shifts[[name not in scored for name in output.categories]]

    def moved(conclusion: Conclusion) -> Conclusion:
        if not _gives_points(conclusion, output) or not conclusion.expression:
            return conclusion
        shift, points = (
            round(float(shifts[int(output.code(conclusion.name))]), 2),
            conclusion.expression,
        )
        if abs(shift) < _LEAST_SHIFT:
            return conclusion
        if isinstance(points, Number):
            return replace(conclusion, expression=Number(round(points.value + shift, 10)))
        step = ("-" if shift < 0 else "+", Number(abs(shift)))
        return replace(conclusion, expression=Chain(points, (step,)))

    return rulebase.replacing(rule, replace(rule, conclusions=tuple(map(moved, rule.conclusions))))


def _gives_points(conclusion: Conclusion, output: Variable) -> TypeGuard[NamedConclusion]:
    return isinstance(conclusion, NamedConclusion) and conclusion.output == output.name
