"""Membership functions.

Each formula is written once, in NumPy's words. It runs on arrays, and the engine traces the same
formula into its program, so it may use only the functions that `engine.tape.Value` answers to.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any

import numpy as np

from rulesys.model.source import Placed

Vertex = tuple[float, float]


def ramp(x: Any, start: float, end: float) -> Any:
    """0 at `start` and 1 at `end`, in either direction, and level beyond them."""
    return np.clip((x - start) / (end - start), 0.0, 1.0)


def _rises(x: Any, a: float, b: float) -> Any:
    return ramp(x, a, b) if a < b else 1.0 * (x >= a)


def _falls(x: Any, a: float, b: float) -> Any:
    return ramp(x, b, a) if a < b else 1.0 * (x <= a)


def _trapezoid(x: Any, a: float, b: float, c: float, d: float) -> Any:
    return np.minimum(_rises(x, a, b), _falls(x, c, d))


def _vertices(*flat: float) -> list[Vertex]:
    return list(zip(flat[::2], flat[1::2], strict=True))


def _points(x: Any, *flat: float) -> Any:
    vertices = _vertices(*flat)
    degree = np.where(x < vertices[-1][0], vertices[0][1], vertices[-1][1])
    for (a, left), (b, right) in pairwise(vertices):
        if a < b:
            along = ramp(x, a, b)
            line = left if left == right else left * (1.0 - along) + right * along
            degree = np.where(np.minimum(x >= a, x < b), line, degree)
    for at, group in groupby(vertices, key=lambda vertex: vertex[0]):
        if len(heights := [y for _, y in group]) > 1:
            degree = np.where(np.equal(x, at), max(heights), degree)
    return degree


def _log_gaussian(x: Any, centre: float, sigma: float) -> Any:
    z = (x - centre) / sigma
    return -0.5 * (z * z)


def _softplus(t: Any) -> Any:
    """log(1 + e^t), without overflow."""
    return np.maximum(t, 0.0) + np.log(1.0 + np.exp(-np.abs(t)))


def _bell_exponent(x: Any, centre: float, width: float, slope: float) -> Any:
    return 2 * slope * np.log(np.abs((x - centre) / width))


def _in_order(*corners: float) -> str | None:
    return None if list(corners) == sorted(corners) else "its corners are out of order"


def _points_fault(*flat: float) -> str | None:
    if not all(0 <= y <= 1 for y in flat[1::2]):
        return "each point's degree must lie between 0 and 1"
    return _in_order(*flat[::2])


def _positive(**named: float) -> str | None:
    return next((f"its {name} must be above 0" for name, v in named.items() if v <= 0), None)


@dataclass(frozen=True)
class Kind:
    """A family of shapes. Every function takes the shape's parameters, after `x` if it has one."""

    parameters: tuple[str, ...]
    degree: Callable[..., Any]
    fault: Callable[..., str | None] = _in_order
    outline: Callable[..., list[Vertex]] | None = None
    """The vertices of a straight-sided shape."""
    landmarks: Callable[..., Sequence[float]] | None = None
    """For a curve: rising values that span its bend and include every place where it turns."""
    log_degree: Callable[..., Any] | None = None
    """For a curve whose tail underflows."""


KINDS: dict[str, Kind] = {
    "rises": Kind(("a", "b"), _rises, outline=lambda a, b: [(a, 0), (b, 1)]),
    "falls": Kind(("a", "b"), _falls, outline=lambda a, b: [(a, 1), (b, 0)]),
    "triangle": Kind(
        ("a", "b", "c"),
        lambda x, a, b, c: _trapezoid(x, a, b, b, c),
        outline=lambda a, b, c: [(a, 0), (b, 1), (c, 0)],
    ),
    "trapezoid": Kind(
        ("a", "b", "c", "d"),
        _trapezoid,
        outline=lambda a, b, c, d: [(a, 0), (b, 1), (c, 1), (d, 0)],
    ),
    "singleton": Kind(
        ("x",), lambda x, at: 1.0 * np.equal(x, at), outline=lambda at: [(at, 0), (at, 1), (at, 0)]
    ),
    "points": Kind(("(x, y)", "..."), _points, _points_fault, outline=_vertices),
    "gaussian": Kind(
        ("centre", "sigma"),
        lambda x, centre, sigma: np.exp(_log_gaussian(x, centre, sigma)),
        lambda centre, sigma: _positive(sigma=sigma),
        landmarks=lambda centre, sigma: [centre + k * sigma for k in (-3, -1, 0, 1, 3)],
        log_degree=_log_gaussian,
    ),
    "bell": Kind(
        ("centre", "width", "slope"),
        lambda x, *bell: 1.0 / (1.0 + np.exp(_bell_exponent(x, *bell))),
        lambda centre, width, slope: _positive(width=width, slope=slope),
        landmarks=lambda centre, width, slope: [
            centre + k * width * 10 ** (step / max(slope, 1))
            for k, step in ((-1, 1), (-1, 0), (-1, -1), (0, 0), (1, -1), (1, 0), (1, 1))
        ],
        log_degree=lambda x, *bell: -_softplus(_bell_exponent(x, *bell)),
    ),
    "sigmoid": Kind(
        ("centre", "slope"),
        lambda x, centre, slope: 1.0 / (1.0 + np.exp(-slope * (x - centre))),
        lambda centre, slope: None if slope else "its slope cannot be 0",
        landmarks=lambda centre, slope: [centre + k / abs(slope) for k in (-5, 0, 5)],
        log_degree=lambda x, centre, slope: -_softplus(-slope * (x - centre)),
    ),
}


@dataclass(frozen=True, slots=True)
class Shape(Placed):
    kind: str
    parameters: tuple[float, ...]
    """As written; for `points`, x and y in turn."""

    def degree(self, x: Any) -> Any:
        with np.errstate(all="ignore"):
            return KINDS[self.kind].degree(x, *self.parameters)

    @property
    def outline(self) -> list[Vertex] | None:
        """The vertices, if the sides are straight."""
        outline = KINDS[self.kind].outline
        return outline(*self.parameters) if outline else None

    @property
    def landmarks(self) -> list[float]:
        """Rising values between which the degree only rises or only falls.

        A vertical edge comes with the numbers next to it on either side.
        """
        if landmarks := KINDS[self.kind].landmarks:
            return sorted(set(landmarks(*self.parameters)))
        outline = self.outline or []
        edges = {a for (a, left), (b, right) in pairwise(outline) if a == b and left != right}
        beside = {math.nextafter(x, side) for x in edges for side in (-math.inf, math.inf)}
        return sorted({x for x, _ in outline} | beside)

    @property
    def turns(self) -> list[Vertex]:
        """One point of each peak and each valley."""
        xs = np.array([-math.inf, *self.landmarks, math.inf])
        path = zip(xs.tolist(), self.degree(xs).tolist(), strict=True)
        levels = [next(run) for _, run in groupby(path, key=lambda vertex: vertex[1])]
        return [
            here
            for before, here, after in zip(levels, levels[1:], levels[2:], strict=False)
            if (here[1] > before[1]) == (here[1] > after[1])
        ]

    def samples(self, steps: int) -> np.ndarray:
        """The landmarks with `steps` steps between neighbours, and a curve's tails."""
        marks = self.landmarks
        if self.outline is None:
            reach = (marks[-1] - marks[0]) * 2.0 ** np.arange(-2, 9)
            marks = [*(marks[0] - reach[::-1]), *marks, *(marks[-1] + reach)]
        between = [np.linspace(a, b, steps + 1) for a, b in pairwise(marks)]
        return np.unique(np.concatenate([marks, *between]))


@dataclass(frozen=True, slots=True)
class Generator(Placed):
    """Non-membership derived from membership: `sugeno(λ)` or `yager(w)`."""

    kind: str
    parameter: float

    def non_membership(self, membership: Any) -> Any:
        if self.kind == "sugeno":
            return (1.0 - membership) / (1.0 + self.parameter * membership)
        return np.power(1.0 - np.power(membership, self.parameter), 1 / self.parameter)


GENERATORS = ("sugeno", "yager")
