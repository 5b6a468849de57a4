"""A fitted tree's terms, with short numbers and the non-membership that was learned for them."""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import groupby

import numpy as np

from rulesys.learn.core.naming import readable
from rulesys.learn.core.partition import Span, partition_terms, readable_knots
from rulesys.learn.core.training import Training
from rulesys.learn.tree.fitting import CornerFit, corners_of
from rulesys.learn.tree.hesitation import Hesitation
from rulesys.learn.tree.tails import Tail
from rulesys.model import Shape, Term
from rulesys.model.shapes import Vertex

_LATEST_BEND = 0.97
"""A later one would lengthen the term's text, and hardly change a result."""


def _side(span: Span, doubts: Mapping[float, float], tails: Mapping[Tail, float]) -> list[Vertex]:
    """A term's non-membership from the corner where the term is full to where it ends, had each
    corner lain further out by its doubt."""
    outward = 1 if span[1] > span[0] else -1
    inner, outer = (float(f"{knot + outward * doubts[knot]:.12g}") for knot in span)
    for tail, share in tails.items():
        if tail.is_upper == (outward > 0):
            moved, width = tail.corners((inner, outer)), outer - inner
            end = readable(tail.end, abs(tail.end - outer))
            bend = readable(inner + tail.bend(moved, share) * width, abs(width) / 5)
            # Rounded down, so that μ + ν stays within 1.
            height = math.floor(round(100 * (bend - inner) / width, 9)) / 100
            if height <= _LATEST_BEND and outward * (end - outer) > 0:
                return [(inner, 0.0), (bend, height), (end, 1.0)]
    return [(inner, 0.0), (outer, 1.0)]


def _against(below: list[Vertex], above: list[Vertex]) -> Shape:
    vertices = [vertex for vertex, _ in groupby([*below[::-1], *above])]
    if len(vertices) > 2:
        return Shape("points", tuple(number for vertex in vertices for number in vertex))
    return Shape("falls" if below else "rises", tuple(x for x, _ in vertices))


def learned_terms(
    fit: CornerFit, knots: np.ndarray, hesitation: Hesitation, training: Training
) -> dict[int, tuple[Term, ...]]:
    """By the variable's position."""
    found = {}
    for position in dict.fromkeys(ramp.position for ramp in fit.ramps):
        own = [at for at, corner in enumerate(fit.corners) if corner.position == position]
        known = training.known(position)
        short = readable_knots(knots[own].tolist(), known)
        moved = dict(zip((fit.corners[at] for at in own), short, strict=True))
        ramps = [ramp for ramp in fit.ramps if ramp.position == position]
        spans = [(moved[start], moved[end]) for start, end in map(corners_of, ramps)]
        found[position] = terms = partition_terms(spans, known)
        if training.directions:
            continue  # hesitant terms share a patient out unevenly, which could bend a direction
        errors = (readable(error, 0.0, 1) for error in hesitation.doubts[own])
        doubts = dict(zip(short, errors, strict=True))
        below, above = [list[Vertex]()], []
        for ramp, span in zip(ramps, spans, strict=True):
            tails = {tail: share for tail, share in hesitation.tails.items() if tail.ramp == ramp}
            below.append(_side(span[::-1], doubts, tails))
            above.append(_side(span, doubts, tails))
        shapes = map(_against, below, [*above, []])
        found[position] = tuple(replace(t, against=s) for t, s in zip(terms, shapes, strict=True))
    return found
