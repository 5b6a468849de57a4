"""Gathers each model's splits into figures with intervals."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from rulesys.evaluation import curves, metrics
from rulesys.evaluation.cross_validation import CrossValidation
from rulesys.evaluation.intervals import measure_with_intervals, over_splits, paired_differences
from rulesys.evaluation.measures import MEASURES, Estimate, coverage
from rulesys.evaluation.predictions import Observed, Predictions
from rulesys.evaluation.uneven_follow_up import uneven_follow_up_warning
from rulesys.studies.results import (
    CALIBRATION,
    GAIN,
    OF_CLASSES,
    OF_NUMBERS,
    MeanEstimate,
    ModelResult,
    SearchResult,
    VariantResult,
)
from rulesys.studies.run.fitting import SplitResult
from rulesys.studies.run.trials import Trial

_UNDEFINED = Estimate(math.nan, math.nan, math.nan)


def summarise(trial: Trial, splits: Sequence[dict[str, SplitResult]]) -> VariantResult:
    observed, notes = trial.observed, list(trial.notes)
    nowhere = np.empty(0, np.intp)  # measuring needs only the test rows
    run = CrossValidation(
        observed,
        [(nowhere, test) for test in trial.tests],
        [{name: result.fit.predictions for name, result in split.items()} for split in splits],
    ).stratified_if_uneven()
    described = [(trial.baseline, trial.baseline, (), ())] + [
        (model.name, model.kind, model.options, trial.variant.steps_of(model))
        for model in trial.variant.models
    ]
    models = []
    for name, kind, options, steps in described:
        results = [split[name] for split in splits]
        fits = [result.fit for result in results]
        by_split = _by_split(trial, run, name)
        rows, tested = run.tested_once(name)
        models.append(
            ModelResult(
                name=name,
                kind=kind,
                options=dict(options),
                steps=[str(step) for step in steps],
                measures=_estimates(trial, run, name, by_split),
                by_split=by_split,
                coverage=coverage(tested),
                confusion=_confusion(run, name),
                size={u: float(np.mean([fit.size[u] for fit in fits])) for u in fits[0].size},
                training_rows=float(np.mean([result.training_rows for result in results])),
                selected=_shares([result.selected for result in results]) if steps else {},
                used=_shares([fit.used for fit in fits]),
                roc=_mean_roc(run, name),
                search=_search(results),
                training_error=_mean_curve(fit.convergence for fit in fits),
            )
        )
        if models[-1].coverage.answered < len(tested):
            notes.append(f"`{name}`: {models[-1].coverage.sentence()}")
        if uneven := uneven_follow_up_warning(run.observed[rows], tested):
            notes.append(f"`{name}`: {uneven}")
        if (search := results[0].search) and (shortfall := search.shortfall()):
            notes.append(f"For `{name}`, {shortfall}.")
    return VariantResult(
        trial.variant.name,
        trial.target,
        trial.variant.horizon,
        trial.variant.protocol,
        len(observed),
        dict(zip(observed.classes, observed.counts.tolist(), strict=True)),
        None if observed.positive is None else observed.classes[observed.positive],
        trial.features.headers,
        notes,
        models,
    )


def _names(observed: Observed) -> Sequence[str]:
    return OF_CLASSES if observed.classes else OF_NUMBERS


def _weighted_as(run: CrossValidation, observed: Observed) -> Observed:
    """A fixed rulebase has its own classes, but the same censoring weights as the other models."""
    return replace(observed, follow_up=run.observed.follow_up)


def _by_split(trial: Trial, run: CrossValidation, model: str) -> dict[str, np.ndarray]:
    names = [name for name in _names(trial.observed) if name not in (*CALIBRATION, GAIN)]
    own = run
    if fixed := trial.fixed.get(model):
        parts = [{model: fixed.predictions[test]} for test in trial.tests]
        own = replace(run, observed=_weighted_as(run, fixed.observed), predictions=parts)
    found = own.per_fold(model, names)
    found = {name: found.get(name, np.full(len(trial.tests), math.nan)) for name in names}
    if trial.observed.classes:
        found[GAIN] = found["accuracy"] - run.per_fold(trial.baseline, ["accuracy"])["accuracy"]
    return found


def _estimates(
    trial: Trial, run: CrossValidation, model: str, by_split: dict[str, np.ndarray]
) -> dict[str, MeanEstimate]:
    """A fixed rulebase, or one model on one test set, has no training rows to allow for."""
    rows, tested = run.tested_once(model)
    observed, names = run.observed[rows], _names(trial.observed)
    fixed = trial.fixed.get(model)
    if fixed or len(trial.tests) == 1:
        own = observed, tested
        if fixed:
            own = _weighted_as(run, fixed.observed)[rows], fixed.predictions[rows]
        found = measure_with_intervals(*own, [name for name in names if name != GAIN])
        plain = run.tested_once(trial.baseline)[1]
        found[GAIN] = paired_differences(observed, tested, plain, ["accuracy"]).get(
            "accuracy", _UNDEFINED
        )
    else:
        per_split = np.mean([len(test) for test in trial.tests])
        ratio = per_split / (len(trial.observed) - per_split)
        sizes = _patients_behind(observed, tested)
        found = {
            name: _plausible(over_splits(values, ratio), name, sizes.get(name), observed)
            for name, values in by_split.items()
        }
        if model != trial.baseline:
            found |= _pooled_calibration(run, model, trial.variant.protocol.repeats)
    return {name: MeanEstimate(*found.get(name, _UNDEFINED)) for name in names}


def _pooled_calibration(run: CrossValidation, model: str, repeats: int) -> dict[str, Estimate]:
    """One small fold says little of calibration, so each repeat's test rows are taken together."""
    each, found = len(run.folds) // repeats, []
    for start in range(0, len(run.folds), each):
        own = slice(start, start + each)
        part = replace(run, folds=run.folds[own], predictions=run.predictions[own])
        rows, tested = part.tested_once(model)
        found.append(measure_with_intervals(run.observed[rows], tested, CALIBRATION))
    pooled = {}
    for name in CALIBRATION:
        defined = [one[name] for one in found if not math.isnan(one.get(name, _UNDEFINED).value)]
        pooled[name] = Estimate(*np.mean(defined or [_UNDEFINED], axis=0).tolist())
    return pooled


def _patients_behind(observed: Observed, tested: Predictions) -> dict[str, float]:
    """For each proportion, how many different patients it is a proportion of."""
    if not observed.classes:
        return {}
    known = observed.row_weights > 0
    counts = metrics.confusion(observed.values[known], tested.codes[known], len(observed.classes))
    counts = counts * observed.patients / len(observed)
    sizes = {"accuracy": counts.sum()}
    if (at := observed.positive) is not None:
        sizes["sensitivity"], sizes["precision"] = counts[at].sum(), counts[:, at].sum()
        sizes["specificity"] = counts.sum() - sizes["sensitivity"]
        sizes["npv"] = counts[:, :-1].sum() - sizes["precision"]
    return sizes


def _plausible(
    estimate: Estimate, name: str, patients: float | None, observed: Observed
) -> Estimate:
    """Within the measure's range. However alike the folds, a proportion is no surer than the
    number of its patients allows."""
    mean, low, high = estimate
    if patients is not None and not math.isnan(mean):
        least, most = metrics.wilson(mean * patients, patients)
        low, high = float(np.fmin(least, low)), float(np.fmax(most, high))
    if name in MEASURES and MEASURES[name].best == 0:
        limits = 0.0, 1.0 if len(observed.classes) == 2 else math.inf
    else:
        limits = {GAIN: -1.0, "r2": -math.inf}.get(name, 0.0), 1.0
    return Estimate(mean, *np.clip([low, high], *limits).tolist())


def _confusion(run: CrossValidation, model: str) -> np.ndarray | None:
    """Of the patients whose outcome is known."""
    observed = run.observed
    if not (observed.classes and run.predictions[0][model].gives_classes):
        return None
    rows = np.concatenate([test for _, test in run.folds])
    codes = np.concatenate([fold[model].codes for fold in run.predictions])
    known = observed.row_weights[rows] > 0
    return metrics.confusion(observed.values[rows][known], codes[known], len(observed.classes))


def _mean_roc(run: CrossValidation, model: str) -> np.ndarray | None:
    """Over the splits, and over the classes if there are more than two."""
    parts = (
        (run.observed[test], fold[model])
        for (_, test), fold in zip(run.folds, run.predictions, strict=True)
    )
    return _mean_curve(
        _mean_curve(curves.roc(part, given, code).on_grid() for code in curves.drawn_classes(part))
        for part, given in parts
        if part.classes
    )


def _shares(chosen: list[tuple[str, ...]]) -> dict[str, float]:
    counts = Counter(header for headers in chosen for header in headers)
    return {h: counts[h] / len(chosen) for h in sorted(counts, key=lambda h: (-counts[h], h))}


def _mean_curve(found: Iterable[np.ndarray | None]) -> np.ndarray | None:
    """A curve that stopped early stays at its last value."""
    if not (present := [curve for curve in found if curve is not None and len(curve)]):
        return None
    longest = max(map(len, present))
    return np.mean([np.pad(curve, (0, longest - len(curve)), "edge") for curve in present], axis=0)


def _search(results: list[SplitResult]) -> SearchResult | None:
    if not (searches := [result.search for result in results if result.search]):
        return None
    figures = [(s.fitness_, s.n_evaluations_, s.n_subsets_) for s in searches]
    fitness, evaluations, subsets = np.mean(figures, axis=0).tolist()
    curve, first = np.mean([search.convergence_ for search in searches], axis=0), searches[0]
    return SearchResult(first.optimizer, first.fitness, fitness, evaluations, subsets, curve)
