"""Counts, ranks and proportions that measures are built from. An undefined figure is NaN."""

import math

import numpy as np

Z_95 = 1.959963984540054


def ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else math.nan


def confusion(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Counts by true class (rows) and predicted class. One more column counts -1, no answer."""
    width = classes + 1
    cells = np.asarray(truth, np.intp) * width + np.asarray(predicted, np.intp) % width
    return np.bincount(cells, minlength=classes * width).reshape(classes, width)


def placements(scores: np.ndarray, *samples: np.ndarray) -> list[np.ndarray]:
    """For each sample, given as weights on the rows: the share of it that each row outscores.

    A tie counts half.
    """
    places = np.unique(scores, return_inverse=True)[1]
    tied = [np.bincount(places, weights) for weights in samples]
    return [((part.cumsum() - part / 2) / part.sum())[places] for part in tied]


def auc(is_positive: np.ndarray, scores: np.ndarray) -> float:
    """The chance that a positive outscores a negative; a tie counts half."""
    is_positive = np.asarray(is_positive, bool)
    if np.isnan(scores).any() or is_positive.all() or not is_positive.any():
        return math.nan
    return float(placements(scores, ~is_positive)[0][is_positive].mean())


def wilson(successes: float, trials: float, z: float = Z_95) -> tuple[float, float]:
    """Wilson's score interval for a proportion. The counts may be sums of weights."""
    if trials <= 0:
        return 0.0, 1.0
    centre = successes + z * z / 2
    half = z * math.sqrt(max(successes * (trials - successes), 0) / trials + z * z / 4)
    scale = trials + z * z
    return max(0.0, (centre - half) / scale), min(1.0, (centre + half) / scale)
