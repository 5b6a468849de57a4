"""What a learner scored on rows that it had not seen, beside two plain models."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rulesys.evaluation.cross_validation import CrossValidation, cross_validate
from rulesys.evaluation.folds import Fold, folds_of, patient_groups
from rulesys.evaluation.intervals import measure_with_intervals
from rulesys.evaluation.measures import MEASURES
from rulesys.evaluation.predictions import Observed, Predictions, baseline
from rulesys.formats.schema import Matrix
from rulesys.learn.core.censoring import follow_up_shares
from rulesys.learn.core.fitted import assemble
from rulesys.learn.core.naming import readable
from rulesys.learn.core.preparation import Preparation
from rulesys.learn.core.rows import Rows
from rulesys.learn.core.training import Learned, Progress, Training
from rulesys.model import RulesysError

RULES = "rules"
"""The model that was learned, among those that are compared."""


@dataclass(frozen=True, eq=False)
class Validation:
    run: CrossValidation

    @property
    def folds(self) -> int:
        return len(self.run.folds)

    @cached_property
    def scores(self) -> dict[str, dict[str, list[float]]]:
        """By model, then measure: one figure for each fold. The first model is the `rules`."""
        names = ("auc", "accuracy", "brier") if self.run.observed.classes else ("rmse", "r2")
        return {
            model: {name: own.tolist() for name, own in self.run.per_fold(model, names).items()}
            for model in self.run.models
        }

    @property
    def held_out(self) -> np.ndarray:
        """Each row's probabilities or number, from the rules that were learned without it."""
        found = self.run.held_out(RULES)
        return found.value if found.scores is None else found.scores

    @property
    def tested(self) -> Observed:
        """The outcomes of the rows of `held_out`."""
        return self.run.observed[np.sort(np.concatenate([test for _, test in self.run.folds]))]

    def spread(self, model: str, measure: str) -> tuple[float, float]:
        """The mean and standard deviation over the folds in which the measure is defined."""
        return self.run.spread(model, measure)

    def beats_chance(self) -> bool:
        """Whether the 95% interval of the AUC lies above a half, or that of R² above 0."""
        name, chance = ("auc", 0.5) if self.run.observed.classes else ("r2", 0.0)
        pooled = measure_with_intervals(self.tested, self.run.held_out(RULES), [name])[name]
        # Pooling ranks patients of different folds by those folds' baselines, so it gives only
        # the interval's width.
        margin = pooled.value - pooled.low
        return not self.spread(RULES, name)[0] - (0 if math.isnan(margin) else margin) <= chance

    def figure(self, model: str, measure: str) -> str:
        text, (mean, deviation) = MEASURES[measure].text, self.spread(model, measure)
        if math.isnan(mean):
            return "undefined"
        return text(mean) if math.isnan(deviation) else f"{text(mean)} ± {text(deviation)}"

    def table(self) -> list[list[str]]:
        measures = list(self.scores[RULES])
        rows = [[model, *(self.figure(model, m) for m in measures)] for model in self.scores]
        return [["", *(MEASURES[measure].title for measure in measures)], *rows]

    def sentence(self) -> str:
        def told(model: str) -> str:
            skipped = {"majority class": ("brier", "auc"), "mean": ("r2",)}.get(model, ("brier",))
            measures = (measure for measure in self.scores[model] if measure not in skipped)
            return ", ".join(f"{MEASURES[m].title} {self.figure(model, m)}" for m in measures)

        others = " ".join(f"{model.capitalize()}: {told(model)}." for model in [*self.scores][1:])
        return f"In {self.folds}-fold cross-validation (mean ± SD): {told(RULES)}. {others}"

    def to_dict(self) -> dict[str, Any]:
        def entry(model: str, measure: str) -> dict[str, Any]:
            figures = [*self.spread(model, measure), *self.scores[model][measure]]
            mean, deviation, *folds = (f if math.isfinite(f) else None for f in figures)
            return {"mean": mean, "sd": deviation, "folds": folds}

        return {
            model.replace(" ", "_"): {measure: entry(model, measure) for measure in measures}
            for model, measures in self.scores.items()
        }


def validate(
    learn: Callable[[Training], Learned],
    preparation: Preparation,
    rows: Rows,
    folds: int | list[Fold],
    progress: Progress,
) -> tuple[Validation, list[str]]:
    """With notes on the rows that were kept together."""
    table, observed, _, kept = rows
    groups, notes = patient_groups(table)
    if isinstance(folds, list):
        places = kept.cumsum() - 1
        folds = [(places[a][kept[a]], places[b][kept[b]]) for a, b in folds]
    else:
        folds = folds_of(
            groups, observed.values if observed.classes else None, folds, preparation.seed
        )
    if not all(observed.row_weights[seen].any() for seen, _ in folds):
        raise RulesysError("there are too few different patients to cross-validate")
    stages: list[str] = []

    def announce(stage: str) -> None:
        stages.append(stage)
        progress(stage)

    def predict(seen: np.ndarray, unseen: np.ndarray) -> dict[str, Predictions]:
        known, outcomes, new = table.iloc[seen], observed[seen], table.iloc[unseen]
        schema, training, _ = preparation.prepare(
            known, outcomes, lambda words: progress(f"{stages[-1]}: {words}")
        )
        own = assemble(schema, learn(training), known, outcomes).predictions(new, checked=False)
        offered = preparation.offered(schema, outcomes, list(table.columns))
        matrices = (matrix.columns(offered) for matrix in (schema.training, schema.matrix(new)))
        return {RULES: own, **_plain_models(outcomes, *matrices)}

    run = cross_validate(predict, replace(observed, groups=groups), folds, announce)
    return Validation(run), notes


def _plain_models(observed: Observed, seen: Matrix, unseen: Matrix) -> dict[str, Predictions]:
    """What a linear model and a constant, fitted to the same variables, predict."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression, Ridge

    from rulesys.learn.core.design import design_matrix

    linear = constant = baseline(observed, len(unseen.values))
    weights = observed.sample_weights * follow_up_shares(observed, seen)
    rows = weights > 0
    target, weights = observed.values[rows], weights[rows]
    if len(seen.levels) and len(np.unique(target)) > 1:
        design = design_matrix(seen.levels)
        known, new = design.fit_transform(seen.values[rows]), design.transform(unseen.values)
        model = LogisticRegression(max_iter=300) if observed.classes else Ridge(1.0)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(known, target, weights / weights.mean())
        if observed.classes:
            chances = np.zeros((len(new), len(observed.classes)))
            chances[:, model.classes_] = model.predict_proba(new)
            linear = Predictions.of_probabilities(chances)
        else:
            linear = Predictions(model.predict(new))
    if observed.classes:
        return {"logistic regression": linear, "majority class": constant}
    return {"linear regression": linear, "mean": constant}


def cutoff_for(sensitivity: float, degrees: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The highest short cutoff that this share of the positives' `degrees` reaches."""
    order = np.argsort(-degrees)
    found = (np.ones(len(degrees)) if weights is None else weights)[order].cumsum()
    limit = float(degrees[order[np.searchsorted(found, sensitivity * found[-1] * (1 - 1e-12))]])
    cutoff = readable(limit, 1 - limit)
    if cutoff > limit:
        step = 10.0 ** (math.floor(math.log10(min(limit, 2 * (1 - limit)))) - 1)
        cutoff = float(f"{cutoff - step:.12g}")
    return min(cutoff, limit)
