"""Learns hesitation: a margin for each leaf, and a doubt for each corner and tail of a term.

A patient's interval has a half width of about Σ w_l·margin_l + Σ widening_d·doubt_d / 2.
The margins and doubts are fitted so that this matches the error that is to be expected there.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import lsq_linear

from rulesys.learn.core.soft_labels import Reference
from rulesys.learn.tree.fitting import CORNER_PRIOR, DoubtEffects, FittedTree, variances
from rulesys.learn.tree.tails import Tail

_CHOICE = 3.0
"""Choosing a split costs about three degrees of freedom, and the delta method counts one."""
_MOST_DOUBT, _MOST_HARM = 0.5, 0.1
"""A corner's doubt, in widths of its ramp; and the log likelihood that it may cost."""
_LEAST_MARGIN, _LEAST_DOUBT = 0.3, 0.05
"""As shares of their own standard errors."""


class Hesitation(NamedTuple):
    margins: np.ndarray
    """Classes × leaves."""
    doubts: np.ndarray
    """For each corner."""
    tails: dict[Tail, float]
    """Each with its share of the greatest hesitation."""


def _bounded_fit(
    design: np.ndarray, wanted: np.ndarray, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    """Least squares, from the normal equations, with a slight pull towards the lower bounds."""
    pull = 1e-3 * (design**2).sum(axis=1) + 1e-12
    root = cholesky(design @ design.T + np.diag(pull))
    reduced = solve_triangular(root, design @ wanted + pull * low, trans="T")
    return lsq_linear(root, reduced, (low, high), method="bvls").x


def _harmless_doubts(
    shift: np.ndarray, expected: np.ndarray, reference: Reference, sampled: float
) -> np.ndarray:
    """Where many patients lie at a corner, as on a short scale, doubt would move their risk.

    A doubt d costs a·d² / 2 − b·d of the log likelihood; b > 0 if the move is for the better.
    """
    spreads = np.ones_like(expected) if reference.is_number else expected + 1e-6  # Pearson's χ²
    weights = reference.weights / sampled / spreads
    a = np.einsum("ckr,cr->k", shift**2, weights) + 1e-12
    b = np.einsum("ckr,cr->k", shift, weights * (reference.labels - expected))
    return (b + np.sqrt(b**2 + 2 * _MOST_HARM * a)) / a


def hesitation(
    tree: FittedTree, effects: DoubtEffects, reference: Reference, sampled: float, positive: int
) -> Hesitation:
    """`reference` holds the share `sampled` of the training rows.

    The expected error has two parts. One is the sampling variance of the tree's prediction, by the
    delta method. The other is what the tree is too small to say: its distance from the reference.
    """
    leaves, expected = len(tree.shares), tree.values @ tree.shares
    prior = np.append(np.ones(leaves), np.full(len(tree.widths), CORNER_PRIOR))
    sizes = [len(tree.widths), len(effects.tails)]
    most_doubts = _harmless_doubts(effects.shift, expected, reference, sampled)
    most_doubts = most_doubts.clip(1e-9, np.repeat([_MOST_DOUBT, 1.0], sizes))
    found = []
    for code, values in enumerate(tree.values):
        by_corner = tree.by_corner[code] * tree.widths[:, None]
        slopes = np.vstack([tree.shares, by_corner])
        precisions = reference.weights / sampled / variances(expected)[code]
        information = (slopes * precisions) @ slopes.T + np.diag(prior)
        sampling = (slopes * (np.linalg.inv(information) @ slopes)).sum(axis=0)
        errors = np.sqrt(_CHOICE * sampling + (expected[code] - reference.expected[code]) ** 2)
        room = np.full(leaves, np.inf) if reference.is_number else np.minimum(values, 1 - values)
        high = np.append(room, most_doubts)
        least = np.repeat([_LEAST_MARGIN, _LEAST_DOUBT], [leaves, len(tree.widths)])
        least = np.append(least / np.sqrt(information.diagonal()), np.zeros(len(effects.tails)))
        low = np.minimum(least, high / 2)
        design = np.vstack([tree.shares, effects.widening[code] / 2])
        found.append(_bounded_fit(design, errors, low, high))
    doubts, bends = np.split(found[positive][leaves:], sizes[:1])
    tails = dict(zip(effects.tails, bends.tolist(), strict=True))
    return Hesitation(np.array(found)[:, :leaves], doubts * tree.widths, tails)
