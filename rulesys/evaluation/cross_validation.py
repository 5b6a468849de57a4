"""Fits models on part of the rows and keeps what they say of the rest."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rulesys.evaluation.folds import Fold
from rulesys.evaluation.measures import measure
from rulesys.evaluation.predictions import Observed, Predictions
from rulesys.evaluation.uneven_follow_up import stratified_if_uneven


@dataclass(frozen=True, eq=False)
class CrossValidation:
    observed: Observed
    folds: Sequence[Fold]
    predictions: Sequence[Mapping[str, Predictions]]
    """For each fold, by model: the predictions for its test rows."""

    @property
    def models(self) -> list[str]:
        return list(self.predictions[0])

    def held_out(self, model: str) -> Predictions:
        """In the order of the rows, if the folds test each row once."""
        tested = np.concatenate([test for _, test in self.folds])
        whole = Predictions.joined([fold[model] for fold in self.predictions])
        return whole[np.argsort(tested, kind="stable")]

    def tested_once(self, model: str) -> tuple[np.ndarray, Predictions]:
        """The rows that were tested, each with the first prediction that it got."""
        rows, firsts = np.unique(np.concatenate([t for _, t in self.folds]), return_index=True)
        return rows, Predictions.joined([fold[model] for fold in self.predictions])[firsts]

    def stratified_if_uneven(self) -> "CrossValidation":
        """Judged on all folds together, since one is too small to show uneven follow-up."""
        if self.observed.follow_up is None:
            return self
        untested = Predictions.of_probabilities(np.full((1, 2), np.nan))
        wholes = []
        for rows, tested in map(self.tested_once, self.models):
            places = np.full(len(self.observed), len(rows))
            places[rows] = np.arange(len(rows))
            wholes.append(Predictions.joined([tested, untested])[places])
        return replace(self, observed=stratified_if_uneven(self.observed, *wholes))

    def per_fold(self, model: str, names: Iterable[str] | None = None) -> dict[str, np.ndarray]:
        """Each measure in each fold, or NaN where it is undefined."""
        names = None if names is None else list(names)
        found = [
            measure(self.observed[test], fold[model], names)
            for (_, test), fold in zip(self.folds, self.predictions, strict=True)
        ]
        keys = dict.fromkeys(name for figures in found for name in figures)
        return {name: np.array([f.get(name, math.nan) for f in found]) for name in keys}

    def spread(self, model: str, name: str) -> tuple[float, float]:
        """The mean and standard deviation over the folds in which the measure is defined."""
        figures = self.per_fold(model, [name]).get(name, np.empty(0))
        figures = figures[~np.isnan(figures)]
        if len(figures) < 2:
            return (float(figures[0]) if len(figures) else math.nan), math.nan
        return float(figures.mean()), float(figures.std(ddof=1))


def cross_validate(
    predict: Callable[[np.ndarray, np.ndarray], Mapping[str, Predictions]],
    observed: Observed,
    folds: Sequence[Fold],
    progress: Callable[[str], None] | None = None,
) -> CrossValidation:
    """`predict` takes the training rows and the test rows, and gives predictions by model."""
    predictions = []
    for number, (training, test) in enumerate(folds, 1):
        if progress:
            progress(f"fold {number} of {len(folds)}")
        predictions.append(predict(training, test))
    return CrossValidation(observed, folds, predictions).stratified_if_uneven()
