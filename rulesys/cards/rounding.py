"""Rounds an additive output on some patients, and relates a total to the outcome."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from rulesys.cards.additive import Sum
from rulesys.cards.candidates import candidate_rows
from rulesys.cards.chart import TOTAL
from rulesys.cards.search import Row, choose_rows
from rulesys.cards.writing import Link
from rulesys.engine import Column, Patients
from rulesys.evaluation.dataset import Scored
from rulesys.evaluation.predictions import Predictions
from rulesys.formats.schema import Matrix
from rulesys.learn.core.censoring import follow_up_shares
from rulesys.learn.core.glm import fit_glm
from rulesys.learn.core.header import output_for
from rulesys.learn.core.naming import readable
from rulesys.model import Method, RulesysError
from rulesys.model.identifiers import Namer

_FEWEST_PATIENTS = 20
_LARGEST_LOG_ODDS = 30.0
_SENSITIVITY_ALLOWANCE = 0.02
_EXACT = 1e5
_SUREST = 0.005
"""A risk nearer than this to 0 or 1 weighs no less, so that no part of a row is left to chance."""


def round_output(scored: Scored, most_rows: int) -> tuple[list[Row], Link]:
    """The rows follow the source's own scores. Outcomes only set the risk for a source without."""
    cohort, rulebase = scored.cohort, scored.rulebase
    output = rulebase.variables[cohort.output]
    event = "" if cohort.positive is None else cohort.classes[cohort.positive]
    source = Sum(rulebase, output.name, event)
    batch = scored.engine.evaluate_batch(_completed(scored), [output.name, *_derived(source)])
    scores, scale = batch.outcomes[output.name].value, 1.0
    if output.values:
        logs = np.log(np.maximum(batch.outcomes[output.name].degrees, np.exp(-_LARGEST_LOG_ODDS)))
        scores = logs[cohort.positive or 0] - logs[1 - (cohort.positive or 0)]
    elif cohort.kind == "ranks":
        fitted = link_to_outcomes(scored)
        output, event, scale = fitted.output, fitted.event, fitted.slope
        scores = fitted.intercept + scale * scores
    values = {name: batch.values(name) for name in source.variables}
    usable = np.isfinite([scores, *values.values()]).all(axis=0)
    _require_enough(int(usable.sum()), cohort.output)
    scores, values = scores[usable], {name: own[usable] for name, own in values.items()}
    risks, weights = expit(scores), np.ones(len(scores))
    if output.values:
        # Least squares with these weights is the second-order form of the logistic loss.
        weights = np.maximum(risks * (1 - risks), _SUREST)
    rows = []
    if np.ptp(scores) > 1e-12 * np.abs(scores).max():
        rows = choose_rows(candidate_rows(source, values, scale), scores, weights, most_rows)
    if not rows:
        raise RulesysError(
            f"`{cohort.output}` is about the same for all these patients, so a card has no rows"
        )
    totals = np.sum([row.points[row.candidate.cells] for row in rows], axis=0)
    if not output.values:
        # A straight line may pass the source's range at the lowest or highest totals.
        bare = replace(output, method=None, range=None, default=None, terms=(), internal=False)
        return rows, Link(bare, "", *_line(totals, scores, False))
    # Risks are exact, unlike outcomes, so the fit must go on however few events they add up to.
    exact = np.full(len(risks), _EXACT / max(risks @ (1 - risks), 1e-9))
    line = _line(totals, risks, True, exact)
    return rows, _with_cutoff(Link(output, event, *line), totals, risks)


def link_to_outcomes(scored: Scored) -> Link:
    """For a number that ranks two classes: a new output, by logistic regression on that number."""
    cohort, observed = scored.cohort, scored.cohort.observed
    assert cohort.target and cohort.positive is not None
    scores = Predictions.of_outcomes(scored.rulebase, cohort.output, scored.outcomes).value
    weights = follow_up_shares(observed, Matrix(scores[:, None], np.zeros(1, np.intp)))
    known = np.isfinite(scores) & (weights > 0)
    _require_enough(int(known.sum()), cohort.output)
    events, weights = 1.0 * (observed.values == cohort.positive)[known], weights[known]
    if not np.ptp(scores[known]) or not np.ptp(events):
        raise RulesysError(
            f"the patients with a value for `{cohort.output}` all have the same one, or the same "
            "outcome, so no risk can be fitted"
        )
    output = output_for(cohort.target.name, observed, None, (), cohort.spec.time or "")
    name = Namer(taken=[*scored.rulebase.variables, TOTAL])(output.name)
    output, risk = replace(output, name=name), float(np.average(events, weights=weights))
    event = output.categories[cohort.positive]
    output = replace(output, method=Method.POINTS, cutoffs=((event, _short_risk(risk)),))
    return Link(output, event, *_line(scores[known], events, True, weights))


def _short_risk(risk: float) -> float:
    return readable(risk, min(risk, 1 - risk))


def _require_enough(count: int, output: str) -> None:
    if count < _FEWEST_PATIENTS:
        raise RulesysError(
            f"`{output}` has a value for only {count} of these patients, and a card needs "
            f"{_FEWEST_PATIENTS}; `rulesys score` shows why any have none"
        )


def _derived(source: Sum) -> list[str]:
    return [name for name in source.variables if source.rulebase.variables[name].role != "input"]


def _completed(scored: Scored) -> Patients:
    """With each unknown value drawn from the known ones (a hot deck), in an order of their own.

    The source's score is then an exact function of the values, as it is for a patient on paper.
    """
    cohort, random = scored.cohort, np.random.default_rng(0)
    read = {name: cohort.known_values(name) for name in scored.engine.inputs_of(cohort.output)}
    order = np.lexsort([np.zeros(cohort.count), *read.values()])
    columns = dict(cohort.patients[order].columns)
    for name, values in read.items():
        values = values[order]
        unknown = np.isnan(values)
        if unknown.all():
            raise RulesysError(f"no patient has a value for `{name}`, which the rules read")
        values[unknown] = random.choice(values[~unknown], unknown.sum())
        columns[name] = Column(values, values)
    return Patients(columns, cohort.count)


def _line(
    totals: np.ndarray, targets: np.ndarray, are_risks: bool, weights: np.ndarray | None = None
) -> tuple[float, float]:
    """The intercept and slope, as short numbers. The intercept allows for the slope's rounding."""
    centre, spread = totals.mean(), totals.std()
    design = np.array([np.ones(len(totals)), (totals - centre) / spread])
    labels = np.array([1 - targets, targets] if are_risks else [targets])
    # The ridge keeps the slope finite where the total parts the classes completely.
    ridge = np.array([0, 0.01 if are_risks else 0])
    level, slope = fit_glm(design, labels, ridge, weights=weights).coefficients[-1]
    slope = readable(slope / spread, 0, 3)
    return readable(level - slope * centre, abs(slope) * spread, 3), slope


def _with_cutoff(link: Link, totals: np.ndarray, risks: np.ndarray) -> Link:
    """The source's cutoff, or a half. `risks` are the source's.

    Totals move in steps, so a stated cutoff is lowered if the card would find fewer of the expected
    events. One that every patient is on the same side of gives way to the mean risk.
    """
    own, ours = link.output, expit(link.intercept + link.slope * totals)
    name, cutoff = own.cutoffs[0] if own.cutoffs else (link.event, 0.5)
    cutoff = cutoff if name == link.event else round(1 - cutoff, 12)
    found = risks[risks >= cutoff].sum() / risks.sum() - _SENSITIVITY_ALLOWANCE
    if own.cutoffs and name == link.event and risks[ours >= cutoff].sum() / risks.sum() < found:
        from rulesys.learn.core.validation import cutoff_for  # it brings in scikit-learn

        cutoff = cutoff_for(found, ours * (1 - 1e-9), risks)
    if not ours.min() < cutoff <= ours.max():
        cutoff = _short_risk(float(ours.mean()))
    output = replace(own, cutoffs=((link.event, cutoff),), default=None, internal=False)
    return replace(link, output=output)
