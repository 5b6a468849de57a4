"""Measures a rulebase on a table of patients whose outcome is known."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rulesys.api import System, load
from rulesys.evaluation import curves
from rulesys.evaluation.dataset import Cohort, DataSpec, Scored
from rulesys.evaluation.matching import certainty_of
from rulesys.evaluation.measures import coverage, measure
from rulesys.evaluation.overlap import overlap_warning
from rulesys.evaluation.predictions import Observed, Predictions, baseline
from rulesys.evaluation.uneven_follow_up import uneven_follow_up_warning
from rulesys.model import RulesysError
from rulesys.model.names import counted, number_text, parse_share
from rulesys.validation.case_mix import case_mix
from rulesys.validation.comparators import (
    Against,
    Comparator,
    OtherRules,
    column_comparator,
    compared,
    find_comparator,
    name_of,
    rules_comparator,
)
from rulesys.validation.results import Curves, PairedComparison, ValidationResult
from rulesys.validation.subgroups import subgroups
from rulesys.validation.thresholds import threshold_table

ENOUGH_EVENTS = 100
"""And as many without the event: the usual least for judging a model on new patients."""


def validate(
    rules: System | str | os.PathLike[str],
    table: pd.DataFrame,
    target: str,
    *,
    output: str | None = None,
    positive: str | None = None,
    time: str | None = None,
    horizon: float | None = None,
    by: str | Iterable[str] = (),
    against: Against | Iterable[Against] = (),
    cutoff: float | None = None,
    as_positive: str | Iterable[str] = (),
    thresholds: str | Sequence[float] = (),
    id_column: str | None = None,
    partial: bool = False,
    units: Mapping[str, str] | None = None,
    columns: Mapping[str, str] | None = None,
    source: str = "",
) -> ValidationResult:
    """How well one output of `rules` predicts `target`, a column or a condition on one.

    `by` names columns of subgroups, and `against` columns or rulebases to compare with. `source`
    is what to call the table.
    """
    if not isinstance(table, pd.DataFrame):
        raise RulesysError(f"the table must be a DataFrame, not a {type(table).__name__}")
    if not isinstance(target, str):
        raise RulesysError("the target must be the name of a column, or a condition on one")
    if isinstance(thresholds, str):
        thresholds = [_threshold(text.strip()) for text in thresholds.split(",") if text.strip()]
    system = rules if isinstance(rules, System) else load(rules)
    listed = [against] if isinstance(against, str | os.PathLike | System) else against
    rivals = [find_comparator(each, table) for each in listed]
    engines = [system.engine, *(r.system.engine for r in rivals if isinstance(r, OtherRules))]
    spec = DataSpec(
        table,
        source,
        target,
        output,
        None if positive is None else str(positive),
        partial,
        units,
        columns,
        id_column,
        time,
        horizon,
        cutoff,
        (as_positive,) if isinstance(as_positive, str) else tuple(as_positive),
    ).with_follow_up_of(system.model)
    cohort = Cohort(system.engine, spec.for_rulebase(*engines))
    assert cohort.target
    scored = Scored(system.engine, cohort, watched=(cohort.output,))
    observed, predictions = scored.observed, scored.predictions
    _require_something_to_measure(scored)
    others = [
        column_comparator(rival, cohort)
        if isinstance(rival, str)
        else rules_comparator(rival, spec.for_rulebase(rival.system.engine, *engines), cohort)
        for rival in rivals
    ]
    notes = [*cohort.notes, *(note for other in others for note in other.notes)]
    top, limit = _top_risk(observed, predictions), _cutoff(scored)
    return ValidationResult(
        rulebase=name_of(system),
        data=source or "a DataFrame",
        output=cohort.output,
        target=cohort.target.name,
        positive=None if observed.positive is None else observed.classes[observed.positive],
        horizon=spec.horizon,
        cutoff=limit,
        rows=cohort.count,
        patients=observed.patients,
        classes=dict(zip(observed.classes, observed.counts.tolist(), strict=True)),
        censored=int(np.count_nonzero(observed.row_weights == 0)),
        observed_risk=math.nan if observed.positive is None else observed.shares[observed.positive],
        coverage=coverage(predictions),
        measures=scored.intervals,
        baseline=measure(
            observed, baseline(observed, len(observed)), ("accuracy", "brier", "rmse")
        ),
        curves=_curves(observed, predictions, cohort.target.name, top),
        risks=_histogram(observed, predictions, top),
        top_risk=top,
        thresholds=threshold_table(scored, limit, thresholds),
        against=[_with_curves(other, scored, top) for other in others],
        subgroups=[
            subgroup
            for column in ([by] if isinstance(by, str) else by)
            for subgroup in subgroups(column, scored, others, notes)
        ],
        inputs=case_mix(scored),
        warnings=_warnings(scored),
        notes=notes,
    )


def _with_curves(other: Comparator, scored: Scored, top: float) -> PairedComparison:
    observed, ours = scored.observed, scored.predictions
    both = np.flatnonzero(ours.is_scored & other.predictions.is_scored)
    if not len(both):
        raise RulesysError(f"no patient has a score from both the rulebase and `{other.name}`")
    drawn = _curves(observed[both], other.predictions[both], other.name, top)
    return replace(compared(observed, ours, other), curves=drawn)


def _require_something_to_measure(scored: Scored) -> None:
    cohort = scored.cohort
    assert cohort.target
    if len(cohort.target.classes) < 2:
        cohort.target.require_classes()
    if not scored.predictions.is_scored.any():
        counts = scored.statuses(cohort.output).items()
        statuses = ", ".join(f"{count:,} {status}" for status, count in counts)
        raise RulesysError(
            f"`{cohort.output}` has no value for any of these patients ({statuses}), so there is "
            "nothing to measure; `rulesys score` shows why"
        )


def _cutoff(scored: Scored) -> float | None:
    """On the scale of the scores, so as a share if the output is a percentage."""
    cohort, output = scored.cohort, scored.rulebase.variables[scored.cohort.output]
    if cohort.spec.cutoff is not None:
        return cohort.spec.cutoff / (certainty_of(output, scored.outcomes.value) or 1)
    if cohort.kind == "classes" and cohort.positive is not None:
        return dict(output.cutoffs).get(cohort.classes[cohort.positive])
    return None


def _top_risk(observed: Observed, predictions: Predictions) -> float:
    """A round risk that hardly any patient passes, at which the pictures end."""
    if observed.positive is None or not predictions.are_probabilities:
        return math.nan
    risks = predictions.score_of(observed.positive)[predictions.is_scored]
    highest = max(np.quantile(risks, 0.99), observed.shares[observed.positive])
    return next((top for top in (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.6, 0.8) if top >= highest), 1.0)


def _histogram(observed: Observed, predictions: Predictions, top: float) -> np.ndarray | None:
    if observed.positive is None or math.isnan(top):
        return None
    risks = predictions.score_of(observed.positive)[predictions.is_scored]
    return np.histogram(risks, 50, (0, top))[0] / len(risks)


def _curves(observed: Observed, predictions: Predictions, target: str, top: float) -> Curves:
    if not observed.classes:
        return Curves({}, {target: curves.calibration(observed, predictions)}, None)
    drawn = {observed.classes[code]: code for code in curves.drawn_classes(observed)}
    roc = {name: curves.roc(observed, predictions, code) for name, code in drawn.items()}
    if not predictions.are_probabilities:
        return Curves(roc, {}, None)
    bins = {name: curves.calibration(observed, predictions, code) for name, code in drawn.items()}
    if observed.positive is None or math.isnan(top):
        return Curves(roc, bins, None)
    thresholds = np.linspace(0, top, 101)[1:-1]
    decision = curves.decision_curve(observed, predictions, observed.positive, thresholds)
    return Curves(roc, bins, decision)


def _warnings(scored: Scored) -> list[str]:
    observed, found = scored.observed, []
    if overlap := overlap_warning(scored.rulebase, scored.cohort):
        found.append(overlap)
    header = scored.rulebase.header
    own = next((run.horizon for run in (*header.tunings[::-1], header.learned) if run), None)
    if own is not None and own != scored.cohort.spec.horizon:
        found.append(
            f"The rulebase gives the risk by a horizon of {number_text(own)}. Unless the target is "
            "the outcome by then, give `time=` and `horizon=`."
        )
    if not observed.classes and observed.patients < ENOUGH_EVENTS:
        found.append(
            f"There are too few patients to judge it: {observed.patients}, where at least "
            f"{ENOUGH_EVENTS} are advised."
        )
    known = observed[np.flatnonzero(observed.row_weights > 0)]
    few = []
    for code, name in enumerate(observed.classes):
        if 0 < (count := known[np.flatnonzero(known.values == code)].patients) < ENOUGH_EVENTS:
            few.append(f"{counted(count, 'patient')} with `{name}`")
    if few:
        found.append(
            f"There are too few events to judge it: {', '.join(few)}. At least "
            f"{ENOUGH_EVENTS} of each class are advised."
        )
    if "auc" in scored.intervals and scored.intervals["auc"].high < 0.5:
        found.append(
            f"`{scored.cohort.output}` runs against the outcome: its AUC is below 0.5. Check "
            "which class is positive, and how the table codes the outcome."
        )
    if uneven := uneven_follow_up_warning(observed, scored.predictions):
        found.append(uneven)
    if (lost := 1 - scored.predictions.is_scored.mean()) > 0.1:
        found.append(
            f"The rulebase gives no score to {lost:.0%} of the patients, so its figures may not "
            "hold for them."
        )
    return found


def _threshold(text: str) -> float:
    try:
        return parse_share(text)
    except ValueError:
        raise RulesysError(f"`thresholds=` takes numbers such as 0.1,0.2, not `{text}`") from None
