"""Membership functions.

Each formula is written once, in NumPy's words. It runs on arrays, and the engine traces the same
formula into its program, so it may use only the functions that the engine's `Node` answers to.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import cycle, groupby, islice, pairwise
from typing import Any, Literal

import numpy as np

from rulesys.model import curves
from rulesys.model.curves import log_gaussian, log_sigmoid, ramp, sigmoid, softplus
from rulesys.model.source import Placed, Quantity

Vertex = tuple[float, float]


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


def _apart(a: float, b: float) -> str | None:
    return "a curve needs some width to bend in" if a == b else _in_order(a, b)


def _sloping(*slopes: float) -> str | None:
    return None if min(map(abs, slopes)) > 1e-100 else "its slope cannot be 0"


def _both_sloping(*both: float) -> str | None:
    return _sloping(*both[1::2])


def _halved(a: float, b: float) -> list[float]:
    return [a, (a + b) / 2, b]


ParameterRole = Literal["position", "width", "slope", "exponent", "degree"]
"""A position lies on the variable's scale, a width is a distance along it, and a slope is per unit
of it. An exponent and a degree have no unit."""


def _positions(*names: str) -> dict[str, ParameterRole]:
    return dict.fromkeys(names, "position")


_CENTRE_AND_WIDTH: dict[str, ParameterRole] = {"centre": "position", "width": "width"}
_SIGMOID: dict[str, ParameterRole] = {"centre": "position", "slope": "slope"}
_TWO_SIGMOIDS: dict[str, ParameterRole] = {
    **_SIGMOID,
    "other_centre": "position",
    "other_slope": "slope",
}


@dataclass(frozen=True)
class ShapeKind:
    """A family of shapes. Every function takes the shape's parameters, after `x` if it has one."""

    roles: dict[str, ParameterRole]
    """Each parameter's, by its name. For `points` they repeat."""
    degree: Callable[..., Any]
    fault: Callable[..., str | None] = _in_order
    outline: Callable[..., list[Vertex]] | None = None
    """The vertices of a straight-sided shape."""
    landmarks: Callable[..., Sequence[float]] | None = None
    """For a curve: rising values that span its bend and include every place where it turns."""
    log_degree: Callable[..., Any] | None = None
    """For a curve whose tail underflows."""
    inverse: Callable[..., Any] | None = None
    """For a shape that only rises or only falls: where it has a degree. It takes that for `x`."""

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(self.roles)


KINDS: dict[str, ShapeKind] = {
    "rises": ShapeKind(
        _positions("a", "b"),
        _rises,
        outline=lambda a, b: [(a, 0), (b, 1)],
        inverse=lambda degree, a, b: a + (b - a) * degree,
    ),
    "falls": ShapeKind(
        _positions("a", "b"),
        _falls,
        outline=lambda a, b: [(a, 1), (b, 0)],
        inverse=lambda degree, a, b: b + (a - b) * degree,
    ),
    "triangle": ShapeKind(
        _positions("a", "b", "c"),
        lambda x, a, b, c: _trapezoid(x, a, b, b, c),
        outline=lambda a, b, c: [(a, 0), (b, 1), (c, 0)],
    ),
    "trapezoid": ShapeKind(
        _positions("a", "b", "c", "d"),
        _trapezoid,
        outline=lambda a, b, c, d: [(a, 0), (b, 1), (c, 1), (d, 0)],
    ),
    "singleton": ShapeKind(
        _positions("x"),
        lambda x, at: 1.0 * np.equal(x, at),
        outline=lambda at: [(at, 0), (at, 1), (at, 0)],
    ),
    "points": ShapeKind(
        {"x": "position", "y": "degree"}, _points, _points_fault, outline=_vertices
    ),
    "gaussian": ShapeKind(
        {"centre": "position", "sigma": "width"},
        lambda x, centre, sigma: np.exp(log_gaussian(x, centre, sigma)),
        lambda centre, sigma: _positive(sigma=sigma),
        landmarks=lambda centre, sigma: [centre + k * sigma for k in (-3, -1, 0, 1, 3)],
        log_degree=log_gaussian,
    ),
    "bell": ShapeKind(
        {**_CENTRE_AND_WIDTH, "slope": "exponent"},
        lambda x, *bell: 1.0 / (1.0 + np.exp(_bell_exponent(x, *bell))),
        lambda centre, width, slope: _positive(width=width, slope=slope),
        landmarks=lambda centre, width, slope: [
            centre + k * width * 10 ** (step / max(slope, 1))
            for k, step in ((-1, 1), (-1, 0), (-1, -1), (0, 0), (1, -1), (1, 0), (1, 1))
        ],
        log_degree=lambda x, *bell: -softplus(_bell_exponent(x, *bell)),
    ),
    "sigmoid": ShapeKind(
        _SIGMOID,
        sigmoid,
        lambda centre, slope: _sloping(slope),
        landmarks=curves.sigmoid_landmarks,
        log_degree=log_sigmoid,
        inverse=lambda degree, centre, slope: centre + np.log(degree / (1.0 - degree)) / slope,
    ),
    "s_curve": ShapeKind(
        _positions("a", "b"),
        curves.spline,
        _apart,
        landmarks=_halved,
        inverse=lambda degree, a, b: a + (b - a) * curves.soften(degree),
    ),
    "z_curve": ShapeKind(
        _positions("a", "b"),
        lambda x, a, b: curves.spline(x, b, a),
        _apart,
        landmarks=_halved,
        inverse=lambda degree, a, b: b + (a - b) * curves.soften(degree),
    ),
    "pi_curve": ShapeKind(
        _positions("a", "b", "c", "d"),
        lambda x, a, b, c, d: np.minimum(curves.spline(x, a, b), curves.spline(x, d, c)),
        lambda a, b, c, d: _in_order(a, b, c, d) or _apart(a, b) or _apart(c, d),
        landmarks=lambda a, b, c, d: [*_halved(a, b), *_halved(c, d)],
    ),
    "two_gaussians": ShapeKind(
        {
            "left_centre": "position",
            "left_sigma": "width",
            "right_centre": "position",
            "right_sigma": "width",
        },
        lambda x, *sides: np.exp(curves.log_two_gaussians(x, *sides)),
        lambda _, left, __, right: _positive(sigma=min(left, right)),
        landmarks=curves.two_gaussians_landmarks,
        log_degree=curves.log_two_gaussians,
    ),
    "sigmoid_product": ShapeKind(
        _TWO_SIGMOIDS,
        lambda x, c1, s1, c2, s2: sigmoid(x, c1, s1) * sigmoid(x, c2, s2),
        _both_sloping,
        landmarks=curves.product_landmarks,
        log_degree=lambda x, c1, s1, c2, s2: log_sigmoid(x, c1, s1) + log_sigmoid(x, c2, s2),
    ),
    "sigmoid_difference": ShapeKind(
        _TWO_SIGMOIDS,
        lambda x, *both: np.maximum(curves.difference(x, *both), 0.0),
        _both_sloping,
        landmarks=curves.difference_landmarks,
    ),
    "sigmoid_gap": ShapeKind(
        _TWO_SIGMOIDS,
        lambda x, *both: np.abs(curves.difference(x, *both)),
        _both_sloping,
        landmarks=curves.difference_landmarks,
    ),
    "cosine": ShapeKind(
        _CENTRE_AND_WIDTH,
        curves.cosine,
        lambda centre, width: _positive(width=width),
        landmarks=lambda centre, width: [centre + k * width / 4 for k in range(-2, 3)],
    ),
    "spike": ShapeKind(
        _CENTRE_AND_WIDTH,
        lambda x, centre, width: np.exp(curves.log_spike(x, centre, width)),
        lambda centre, width: _positive(width=width),
        landmarks=lambda centre, width: [centre + k * width / 10 for k in (-6, -2, 0, 2, 6)],
        log_degree=curves.log_spike,
    ),
    "concave": ShapeKind(
        _positions("half", "full"),
        lambda x, half, full: 1.0 / (1.0 + np.maximum((x - full) / (half - full), 0.0)),
        lambda half, full: _apart(*sorted((half, full))),
        landmarks=lambda half, full: [full + k * (half - full) for k in (0, 1, 3)],
        inverse=lambda degree, half, full: full + (half - full) * (1.0 / degree - 1.0),
    ),
}


@dataclass(frozen=True, slots=True)
class Shape(Placed):
    kind: str
    parameters: tuple[float, ...]
    """In the variable's own unit; for `points`, x and y in turn."""
    written: tuple[Quantity | None, ...] = field(
        default=(), compare=False, repr=False, kw_only=True
    )

    @property
    def roles(self) -> tuple[ParameterRole, ...]:
        """One for each parameter."""
        return tuple(islice(cycle(KINDS[self.kind].roles.values()), len(self.parameters)))

    @property
    def quantities(self) -> tuple[Quantity | None, ...]:
        """How each parameter was written with a unit. Once one is changed, none has a unit."""
        pairs = zip(self.parameters, self.written, strict=False)
        is_current = all(quantity.value == value for value, quantity in pairs if quantity)
        if is_current and len(self.written) == len(self.parameters):
            return self.written
        return (None,) * len(self.parameters)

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

    def overlap(self, against: "Shape") -> np.float64 | None:
        """Where the two degrees add up to most, if that is more than 1.

        Two straight-sided shapes sum highest at a corner. Curves are searched, then zoomed in on.
        """
        curved = self.outline is None or against.outline is None
        x = np.union1d(self.samples(64 if curved else 1), against.samples(64 if curved else 1))
        if curved:
            at = int(np.argmax(self.degree(x) + against.degree(x)))
            x = np.union1d(x, np.linspace(x[max(at - 1, 0)], x[min(at + 1, len(x) - 1)], 200))
        sums = self.degree(x) + against.degree(x)
        return x[sums.argmax()] if sums.max() > 1 + 1e-9 else None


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
