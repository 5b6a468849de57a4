"""The rows that tuning fits to, those that it holds out, and a rulebase's errors on them."""

from dataclasses import dataclass, replace

import numpy as np

from rulesys.engine import Engine, Patients, State, Status
from rulesys.evaluation.dataset import Cohort, Scored
from rulesys.evaluation.folds import copies, holdout, joined
from rulesys.evaluation.predictions import Observed, Predictions
from rulesys.formats.schema import Matrix
from rulesys.learn.core.censoring import follow_up_shares
from rulesys.model import Always, IsUnknown, Rulebase, RulesysError, Shape, Variable, walk
from rulesys.model.names import name_key, number_text

FEWEST_ROWS = 20
_MOST_ROWS = 5000


def outputs_of(rulebase: Rulebase, name: str, patients: Patients) -> Predictions:
    """Any output's results as tuning fits them: a default class has all of the degree."""
    outcomes = Engine(rulebase).evaluate_batch(patients, (name,)).outcomes[name]
    found = Predictions.of_outcomes(rulebase, name, outcomes)
    if found.scores is not None:
        default = outcomes.status == Status.DEFAULT
        found.scores[default] = found.value[default, None] == np.arange(found.scores.shape[1])
    return found


def candidate_outputs(rulebase: Rulebase, name: str, patients: Patients) -> Predictions:
    """The values and degrees of `outputs_of`, for a search. Where it can, it proves no bounds,
    which are most of the work."""
    if not _needs_no_proof(rulebase, name):
        return outputs_of(rulebase, name, patients)
    value, degrees = Engine(rulebase).estimate(patients.count, patients.__getitem__, name)
    return Predictions(value, degrees.T if len(degrees) else None)


def _needs_no_proof(rulebase: Rulebase, name: str) -> bool:
    """Whether the estimates are the results. They count the faint tail of a curve as evidence, so
    a search could open a gap unnoticed, unless some rule always fires or no term has such a tail.
    """
    upstream = rulebase.upstream(name)
    shapes = (own for v in upstream for term in v.terms for own in (term.shape, term.against))
    is_straight = all(own.outline for own in shapes if isinstance(own, Shape))
    return rulebase.population is not None and all(
        (is_straight and v.default is None)
        or any(isinstance(r.condition, Always) for r in rulebase.active_rules(v.name).values())
        for v in upstream
        if v.role == "output"
    )


@dataclass(frozen=True, eq=False)
class Sample:
    output: Variable
    patients: Patients
    observed: Observed
    """What the output should come to: a class's position, or a number."""
    rows: np.ndarray
    """Their positions in the cohort."""
    weights: np.ndarray
    """What each counts for in the fit."""
    spread: float
    """The standard deviation of the training rows' target, or 1 for classes."""

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: np.ndarray) -> "Sample":
        patients, observed = self.patients[rows], self.observed[rows]
        return Sample(
            self.output, patients, observed, self.rows[rows], self.weights[rows], self.spread
        )

    def predictions(self, rulebase: Rulebase) -> Predictions:
        return outputs_of(rulebase, self.output.name, self.patients)

    def candidate(self, rulebase: Rulebase) -> Predictions:
        return candidate_outputs(rulebase, self.output.name, self.patients)

    def scored(self, engine: Engine, cohort: Cohort) -> Scored:
        return Scored(engine, cohort, self.patients, (self.output.name,))

    def errors(self, given: Predictions) -> np.ndarray:
        """No answer counts as a bad one, so that tuning gains nothing by opening a gap."""
        truth = self.observed.values
        if given.scores is None:
            errors = (given.value - truth)[None] / self.spread
            unanswered = 2 + np.abs(truth - truth.mean()) / self.spread
        else:
            errors = given.scores.T - (np.arange(given.scores.shape[1])[:, None] == truth)
            unanswered = np.sqrt(2 / len(errors))
        lacking = np.isnan(given.value) | ~given.is_scored
        return np.where(lacking, unanswered, errors) * np.sqrt(self.weights)


def _quantities(output: Variable, cohort: Cohort, notes: list[str]) -> np.ndarray:
    """What a number output should come to. Yes and no stand for the ends of its range."""
    target = cohort.target
    assert target
    is_yes_no = [name_key(label) for label in target.classes] in (["no", "yes"], ["false", "true"])
    named = cohort.spec.positive is not None or cohort.observed.follow_up is not None
    ends = output.range or ((0.0, 100.0) if output.unit == "%" else None)
    if ends and cohort.kind == "ranks" and (is_yes_no or named):
        bottom, top = map(number_text, ends)
        where = f"`{target.name}` is `{cohort.classes[cohort.positive or 0]}`"
        notes.append(f"`{output.name}` is fitted to {top} where {where}, else to {bottom}.")
        return np.array(ends)[(cohort.truth == cohort.positive) * 1]
    if cohort.observed.follow_up is not None:
        raise RulesysError(f"`{output.name}` needs a `range` to be fitted to an event by a horizon")
    low, high = output.domain
    if (
        cohort.kind == "ranks"
        and output.range
        and target.classes != [*map(number_text, (low, high))]
    ):
        raise RulesysError(
            f"`{output.name}` is a number, but `{target.name}` has two classes; say for which it "
            f"should be high, as in `{target.column} = {target.classes[0]}`"
        )
    numbers = target.numbers()
    if (outside := (numbers < low) | (numbers > high)).mean() > 0.25:
        raise RulesysError(
            f"the target `{target.name}` is outside the range of `{output.name}`, "
            f"{number_text(low)} to {number_text(high)}, in {outside.sum():,} rows; is it in "
            "another unit?"
        )
    return numbers


def split(
    rulebase: Rulebase, cohort: Cohort, held_out: float, seed: int, notes: list[str]
) -> tuple[Sample, Sample]:
    """The training and held-out rows, with every class in both and each patient in one."""
    output, observed = rulebase.variables[cohort.output], cohort.observed
    assert cohort.target and observed.groups is not None
    if cohort.count < FEWEST_ROWS:
        raise RulesysError(f"too few rows: {cohort.count}, where tuning needs {FEWEST_ROWS}")
    if len(cohort.target.classes) < 2:
        cohort.target.require_classes()
    notes += cohort.notes
    read = [v.name for v in rulebase.upstream(output.name) if v.role == "input"]
    notes += [
        f"`{name}` is invalid in {cohort.invalid[name]:,} of the rows, and counts as unknown."
        for name in read
        if name in cohort.invalid
    ]
    values = np.array([*map(cohort.known_values, read)]).reshape(-1, cohort.count).T
    groups = joined(observed.groups, copies(values))
    seen, unseen = holdout(groups, observed.values if observed.classes else None, held_out, seed)
    if not output.values:
        numbers = _quantities(output, cohort, notes)
        observed = replace(observed, values=numbers, classes=(), positive=None)
    if not (len(seen) and len(unseen)):
        raise RulesysError("the rows are of too few different patients to hold some out")
    spread = 1.0 if output.values else float(observed.values[seen].std()) or 1.0
    inputs = Matrix(values, np.array([len(rulebase.variables[name].values) for name in read]))

    def part(rows: np.ndarray) -> Sample:
        own = observed[rows]
        weights = own.sample_weights * follow_up_shares(own, inputs.rows(rows))
        return Sample(output, cohort.patients[rows], own, rows, weights, spread)

    return part(seen), part(unseen)


def require_answers(rulebase: Rulebase, training: Sample) -> None:
    if np.isnan(training.predictions(rulebase).value).all():
        raise RulesysError(
            f"`{training.output.name}` has no value for any of these rows, so there is nothing to "
            "improve on; `rulesys score` shows why"
        )


def for_search(rulebase: Rulebase, training: Sample, rng: np.random.Generator) -> Sample:
    """The training rows as the search runs them, thousands of times.

    Proving what holds for every completion of a patient is ten times dearer than running one. So
    typical values are put in beforehand, and a few incomplete rows are passed over.
    """
    if len(training) > _MOST_ROWS:
        training = training[np.sort(rng.choice(len(training), _MOST_ROWS, replace=False))]
    columns, complete = dict(training.patients.columns), np.ones(len(training), bool)
    every_node = walk.nodes(*rulebase.rules, *rulebase.variables.values())
    asked = {node.variable for node in every_node if isinstance(node, IsUnknown)}
    tested = {variable.name for variable in rulebase.upstream(*asked)}
    for variable in rulebase.upstream(training.output.name):
        if variable.role == "input" and variable.name not in tested:
            columns[variable.name] = columns[variable.name].at_typical(variable, State.UNKNOWN)
            complete &= columns[variable.name].states == State.KNOWN
    training = replace(training, patients=Patients(columns, len(training)))
    return training[np.flatnonzero(complete)] if complete.mean() >= 0.9 else training
