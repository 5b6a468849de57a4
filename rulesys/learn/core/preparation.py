"""From some rows of a table to what a learner is given. Each fold takes every step anew."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from rulesys.evaluation.folds import copies, joined, repeated_patients
from rulesys.evaluation.predictions import Observed
from rulesys.formats.schema import Schema, infer_schema
from rulesys.learn.core.cautions import follow_up_columns, follow_up_note
from rulesys.learn.core.censoring import follow_up_shares
from rulesys.learn.core.inputs import directions_of, listed, positions_of, selected, training_rows
from rulesys.learn.core.population import with_guesses
from rulesys.learn.core.screening import screened
from rulesys.learn.core.training import Progress, Training, effective_weights
from rulesys.model import Rulebase, RulesysError, Variable


@dataclass(frozen=True)
class Preparation:
    """An estimator's settings, as far as they bear on its training rows."""

    output: Variable
    terms: Rulebase | None
    missing: Mapping[str, Sequence[float]] | None
    include: Sequence[str]
    raises: Sequence[str]
    lowers: Sequence[str]
    missing_indicators: bool
    selector: Any
    screening_rate: float | None
    seed: int

    def offered(self, schema: Schema, observed: Observed, headers: list[str]) -> np.ndarray:
        """The positions of the schema's variables, but for follow-up time and what reads it."""
        forced = positions_of(self.include, schema, headers)
        times = follow_up_columns(schema, observed)
        late = {name for name, header in schema.headers.items() if header in times}
        kept = [
            at
            for at, variable in enumerate(schema.variables)
            if at in forced
            or late.isdisjoint(v.name for v in (variable, *schema.rulebase.upstream(variable.name)))
        ]
        return np.array(kept, np.intp)

    def prepare(
        self, table: pd.DataFrame, observed: Observed, progress: Progress, final: bool = False
    ) -> tuple[Schema, Training, list[str]]:
        """With notes on the inputs that were passed over. In the `final` fit, an included column
        that is of no use is an error; a fold may just lack its rare values."""
        schema = infer_schema(table, self.terms, taken=[self.output.name], missing=self.missing)
        headers = list(table.columns)
        for name in listed(self.include) if final else ():
            if not positions_of(name, schema, headers):
                why = " ".join(note for note in schema.notes if name.lower() in note.lower())
                raise RulesysError(f"`{name}` cannot be included. {why}".strip())
        offered = self.offered(schema, observed, headers)
        shares = follow_up_shares(observed, schema.training.columns(offered))
        rows, weights, class_weights = _independent(table, schema, observed, shares)
        nothing = np.empty((len(rows), 0))
        target, positive = observed.values[rows], observed.positive or 0
        task = Training(
            (), nothing, nothing, self.output, target, positive, self.seed, progress, weights
        )
        training = training_rows(schema, rows, task)
        raising, lowering = (positions_of(n, schema, headers) for n in (self.raises, self.lowers))
        training = replace(
            training,
            forced=frozenset(positions_of(self.include, schema, headers)),
            directions=directions_of(training, raising, lowering),
            missing_indicators=self.missing_indicators,
            class_weights=class_weights,
        )
        notes = [
            follow_up_note(schema.headers[variable.name])
            for at, variable in enumerate(schema.variables)
            if at not in offered and variable.role == "input"
        ]
        if len(offered) < len(schema.variables):
            training = training.select(offered.tolist())
        if self.selector is not None and training.variables:
            chosen = selected(training, clone(self.selector))
            names = ", ".join(f"`{training.variables[at].name}`" for at in chosen)
            notes.append(f"{type(self.selector).__name__} chose {names}.")
            training = training.select(sorted({*chosen, *training.forced}))
        return schema, with_guesses(screened(training, self.screening_rate)), notes


def _independent(
    table: pd.DataFrame, schema: Schema, observed: Observed, shares: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows to learn from, their weights, and `Training.class_weights`.

    Copies of a row become one heavier row, and a patient's visits count for as much as their
    outcomes vary (the design effect). Otherwise either would make chance look like evidence.
    """
    rows = np.flatnonzero(shares > 0)
    weights, shares, target = observed.sample_weights[rows], shares[rows], observed.values[rows]
    values = schema.training.values
    sums = np.nan_to_num(values) @ np.sqrt(np.arange(2, values.shape[1] + 2))
    if len(pd.unique(sums)) < len(sums):  # else no two rows are alike
        alike = pd.factorize(copies(values)[rows] * len(rows) + pd.factorize(target)[0])[0]
        firsts = np.unique(alike, return_index=True)[1]
        shares = np.bincount(alike, weights * shares) / np.bincount(alike, weights)
        rows, weights, target = rows[firsts], np.bincount(alike, weights), target[firsts]
    weights = effective_weights(weights, target if observed.classes else None)
    class_weights = np.ones(len(observed.classes))
    for code in np.unique(target) if observed.classes else ():
        own = weights[target == code]
        class_weights[code] = own @ own / own.sum()  # dividing by it leaves Kish's number of rows
    weights = weights * shares
    if patients := repeated_patients(table):
        outcome = target == observed.positive if observed.classes else target
        errors = weights * (outcome - np.average(outcome, weights=weights))
        by_patient = np.bincount(joined(*patients.values())[rows], errors)
        weights = weights / max(by_patient @ by_patient / (errors @ errors or 1), 1)
    return rows, weights, class_weights
