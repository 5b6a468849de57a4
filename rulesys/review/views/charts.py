"""The report's pictures of how well a rulebase does: ROC, calibration and influence."""

from typing import NamedTuple

import numpy as np

from rulesys.analysis.importance import importance
from rulesys.evaluation import curves, metrics
from rulesys.evaluation.dataset import Scored
from rulesys.evaluation.measures import MEASURES
from rulesys.review.views.disclosure import EVERYTHING, Disclosure
from rulesys.review.views.drawing import PlotAxis, path

ACROSS, UP = PlotAxis(0, 1, 44, 288), PlotAxis(0, 1, 254, 10)
_MOST_INPUTS = 8


class RocLine(NamedTuple):
    code: int
    line: str
    roc: curves.Roc


class CalibrationLine(NamedTuple):
    code: int
    line: str
    bins: list[curves.CalibrationBin]


def confusion(scored: Scored) -> np.ndarray:
    cohort = scored.cohort
    rows = cohort.observed.row_weights > 0
    return metrics.confusion(
        cohort.truth[rows], scored.predictions.codes[rows], len(cohort.classes)
    )


def withheld_measures(scored: Scored, disclosure: Disclosure) -> dict[str, str]:
    """What stands for each measure from which a hidden cell could be worked out.

    A bound is taken from the rough counts alone, so it tells nothing that they do not.
    """
    cohort = scored.cohort
    if disclosure is EVERYTHING or not (cohort.classes and scored.predictions.gives_classes):
        return {}
    counts, predictions = confusion(scored), scored.predictions
    if not (hidden := disclosure.hidden_cells(counts)).any():
        return {}
    # With one score for each answer, the AUC and the like only retell the table.
    scores = (predictions.score_of(code)[predictions.is_scored] for code in range(len(counts)))
    few = all(len(np.unique(own)) <= counts.shape[1] for own in scores)
    withheld = {name: "hidden" for name, own in MEASURES.items() if few or own.needs == "classes"}
    if cohort.spec.time:
        return withheld  # the measures allow for censoring, and the counts do not
    right, sizes = counts.diagonal(), counts.sum(axis=1)
    right = np.where(hidden.diagonal(), [*map(disclosure.floor, right)], right)
    recalls = right / np.maximum(sizes, 1)
    least = {"accuracy": right.sum() / sizes.sum(), "sensitivity": recalls[sizes > 0].mean()}
    if cohort.positive is not None:
        least["sensitivity"] = recalls[cohort.positive]
        least["specificity"] = recalls[1 - cohort.positive] if len(sizes) == 2 else 0
    return withheld | {n: f"at least {x * 100 // 1 / 100:.2f}" for n, x in least.items() if x}


def roc_lines(scored: Scored, disclosure: Disclosure) -> list[RocLine]:
    """Beside a hidden cell, a curve has no dot, and skips each point that has a small count."""
    observed, lines = scored.observed, []
    withheld = withheld_measures(scored, disclosure)
    for code in curves.drawn_classes(observed):
        roc = curves.roc(observed, scored.predictions, code)
        if np.isnan(roc.auc) or "auc" in withheld:
            continue
        rates = np.array([roc.false_positive_rate, roc.sensitivity])
        if withheld:
            inside = observed.values[scored.predictions.is_scored] == code
            sizes = np.bincount(inside, minlength=2)[:, None]
            cells = np.vstack([rates * sizes, (1 - rates) * sizes]).round()
            inner = (not disclosure.hides(*own) for own in cells.T[1:-1])
            rates = rates[:, [True, *inner, True]]
            roc = roc._replace(working_point=None)
        lines.append(RocLine(code, path(ACROSS(rates[0]), UP(rates[1])), roc))
    return lines


def calibration_lines(scored: Scored, disclosure: Disclosure) -> list[CalibrationLine]:
    """A group that is a column with a hidden cell is left out, as its share would tell that."""
    observed, counts, lines = scored.observed, confusion(scored), []
    telling = counts.sum(axis=0)[disclosure.hidden_cells(counts).any(axis=0)]
    for code in curves.drawn_classes(observed):
        groups = curves.calibration(observed, scored.predictions, code)
        if bins := [own for own in groups if own.size not in telling]:
            predicted, seen = np.array([(own.predicted, own.observed) for own in bins]).T
            lines.append(CalibrationLine(code, path(ACROSS(predicted), UP(seen)), bins))
    return lines


class Influence(NamedTuple):
    output: str
    by_class: dict[str, list[tuple[str, float]]]
    """The inputs that matter most, first."""
    largest: float


def influences(scored: Scored) -> list[Influence]:
    found = []
    for output in scored.featured:
        by_class = {
            name: sorted(((n, x) for n, x in moves.items() if x > 1e-9), key=lambda item: -item[1])
            for name, moves in importance(scored, output).items()
        }
        if largest := max((ranked[0][1] for ranked in by_class.values() if ranked), default=0):
            tops = {name: ranked[:_MOST_INPUTS] for name, ranked in by_class.items()}
            found.append(Influence(output, tops, largest))
    return found
