"""The default tree: grown on the reference model, fitted, and given terms with non-membership."""

from collections.abc import Mapping
from dataclasses import replace
from typing import assert_never

import numpy as np

from rulesys.analysis.rule_statistics import COVERS
from rulesys.learn.core.findings import InTerm, OneOf, Ramp, Unmeasured, strength
from rulesys.learn.core.soft_labels import Reference, sample_rows, soft_labels
from rulesys.learn.core.training import Training
from rulesys.learn.tree.fitting import CornerFit, FittedTree, calibrated, directed, fitted_leaves
from rulesys.learn.tree.growth import Fork, Grower
from rulesys.learn.tree.hesitation import hesitation
from rulesys.learn.tree.nodes import Branch, Limits, Node
from rulesys.learn.tree.questions import Path, codes_left, narrows
from rulesys.learn.tree.terms import learned_terms
from rulesys.model import Variable

_MOST_SEARCHED = 2500
"""The tree is grown on this many rows. Its leaves are fitted to more."""
_MOST_FITTED = 20_000


def _branch(path: Path, ramps: list[Ramp], variables: tuple[Variable, ...]) -> Branch:
    """The last answer as a condition, with the earlier answers that it narrows."""
    question, yes = path[-1]
    at, variable = question.position, variables[question.position]
    answers = [answer for answer in path if narrows(question, answer.question)]
    match question:
        case Ramp():
            own = [ramp for ramp in ramps if ramp.position == at]
            sides = [(own.index(q), up) for q, up in answers if isinstance(q, Ramp)]
            held = [
                t for p, t in enumerate(variable.terms) if all((p > r) == up for r, up in sides)
            ]
            left = [term for term in variable.terms if term not in held]
            return InTerm(at, False, held[0]) if len(held) == 1 else InTerm(at, True, left[0])
        case OneOf():
            return OneOf(at, False, tuple(sorted(codes_left(question, path, len(variable.values)))))
        case InTerm() | Unmeasured():
            return question if yes else question.opposite()
        case _:
            assert_never(question)


def _findings(path: Path, branches: Mapping[Path, Branch]) -> list[Branch]:
    return [
        branches[path[: at + 1]]
        for at, (question, _) in enumerate(path)
        if not any(narrows(later.question, question) for later in path[at + 1 :])
    ]


def _fitted(
    root: Fork, training: Training, reference: Reference
) -> tuple[Fork, CornerFit, FittedTree]:
    """Moving the corners can take a leaf's last case from it, and then the leaf goes."""
    fit = CornerFit(root, training, reference)
    tree = fit.fitted()
    placed = dict(zip(fit.corners, tree.knots.tolist(), strict=True))
    while empty := [
        leaf
        for leaf, shares in zip(root.leaves(), tree.shares, strict=True)
        if shares.max() < COVERS and leaf.answer.question.position not in training.forced
    ]:
        root = root.without(empty)
        fit = CornerFit(root, training, reference)
        tree = fit.with_corners(placed)
    return root, fit, tree


def distilled(training: Training, limits: Limits) -> tuple[Node, tuple[Variable, ...]]:
    """The tree, and the variables with their terms."""
    reference = soft_labels(training)
    rows = sample_rows(training, _MOST_SEARCHED)
    sample, part = training.subset(rows), reference[rows]
    root, fit, tree = _fitted(Grower(sample, part, limits).grow(), sample, part)
    tree = tree._replace(values=calibrated(tree.values, tree.shares, part))
    sampled = len(rows) / len(training.target)
    doubts = hesitation(tree, fit.doubt_effects(tree), part, sampled, training.positive)
    terms = learned_terms(fit, tree.knots, doubts, training)
    variables = tuple(
        replace(v, terms=terms.get(at, v.terms)) for at, v in enumerate(training.variables)
    )
    branches = {f.path: _branch(f.path, fit.ramps, variables) for f in root.forks() if f.path}

    def strengths(fork: Fork) -> np.ndarray:
        found = _findings(fork.path, branches)
        return strength(found, training) if found else np.ones(len(training.target))

    leaves = root.leaves()
    reach = np.array([strengths(leaf) for leaf in leaves])
    rows = sample_rows(training, _MOST_FITTED)
    values = directed(root, fitted_leaves(reach[:, rows], reference[rows]), training)
    margins = reference.scale * doubts.margins
    values = reference.offset + reference.scale * values
    counts = training.labels @ reach.T if training.classes else reach.sum(axis=1)[None]

    def node(fork: Fork) -> Node:
        path = tuple(_findings(fork.path, branches))
        if not fork.children:
            at = leaves.index(fork)
            return Node(path, counts[:, at], values[:, at], margins=margins[:, at])
        children = [node(child) for child in fork.children]
        shares = np.average([c.shares for c in children], 0, [c.weight for c in children])
        total = np.sum([child.counts for child in children], axis=0)
        return Node(path, total, shares, children, information=fork.gain)

    return node(root), variables
