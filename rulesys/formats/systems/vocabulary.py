"""What each format calls the shapes, operators and methods. Where several words mean one thing,
the first is the one that is written."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rulesys.formats.systems.foreign import (
    ForeignSystem,
    ForeignVariable,
    Source,
    is_mamdani,
    is_sugeno,
)
from rulesys.formats.systems.outlines import drawn, from_the_left, through
from rulesys.model import Method, Shape, SourceSpan


class Spelling(NamedTuple):
    kind: str
    order: tuple[int, ...]
    """For each of our parameters, its position among theirs. Empty for a list of points."""


def _shapes(**spellings: str) -> dict[str, Spelling]:
    split = {word: spelt.partition(" ") for word, spelt in spellings.items()}
    return {word: Spelling(kind, tuple(map(int, at))) for word, (kind, _, at) in split.items()}


MATLAB_SHAPES = _shapes(
    trimf="triangle 012", trapmf="trapezoid 0123", gaussmf="gaussian 10", gbellmf="bell 201",
    gauss2mf="two_gaussians 1032", sigmf="sigmoid 10", dsigmf="sigmoid_gap 1032",
    psigmf="sigmoid_product 1032", smf="s_curve 01", zmf="z_curve 01", pimf="pi_curve 0123",
    linsmf="rises 01", linzmf="falls 01",
)  # fmt: skip
FIS_SHAPES = MATLAB_SHAPES | _shapes(
    rampmf="ramp 01", rectmf="rectangle 01", discretemf="points", concavemf="concave 01",
    cosinemf="cosine 01", spikemf="spike 01", binarymf="step 01",
)  # fmt: skip
OCTAVE_SHAPES = _shapes(dsigmf="sigmoid_difference 1032")
"""Where its toolkit differs from MATLAB, which takes the size of the difference."""
FUZZYLITE_SHAPES = _shapes(
    Triangle="triangle 012", Trapezoid="trapezoid 0123", Ramp="ramp 01", Binary="step 01",
    Rectangle="rectangle 01", Discrete="points", Gaussian="gaussian 01", Bell="bell 012",
    GaussianProduct="two_gaussians 0123", Sigmoid="sigmoid 01", SShape="s_curve 01",
    SigmoidDifference="sigmoid_gap 0132", SigmoidProduct="sigmoid_product 0132",
    ZShape="z_curve 01", PiShape="pi_curve 0123", Concave="concave 01", Cosine="cosine 01",
    Spike="spike 01",
)  # fmt: skip
JFUZZYLOGIC_SHAPES = _shapes(
    TRIAN="triangle 012", TRAPE="trapezoid 0123", GAUSS="gaussian 01", GBELL="bell 201",
    GAUSS2="two_gaussians 0123", SIGM="sigmoid 10", DSIGM="sigmoid_difference 1032",
    COSINE="cosine 10",
)  # fmt: skip


def spelt_shape(
    source: Source, place: SourceSpan, spelling: Spelling, numbers: Sequence[float], heights: bool
) -> Shape:
    """With `heights`, as in fuzzylite, one more number scales the shape. MATLAB ignores more."""
    count = len(spelling.order) or len(numbers) - (heights and len(numbers) % 2)
    if len(numbers) < count or (heights and len(numbers) > count + 1):
        source.fail(place, f"this shape takes {count} numbers, but has {len(numbers)}")
    ours = [numbers[at] for at in spelling.order] or numbers[:count]
    shape = drawn(source, place, spelling.kind, ours)
    if not heights or len(numbers) == count or numbers[count] == 1:
        return shape
    if shape.outline is None or not 0 <= numbers[count] <= 1:
        source.refuse(place, f"a term of height {numbers[count]:g}", "a curve's height must be 1")
    return through([(x, y * numbers[count]) for x, y in shape.outline])


def fuzzylite_shape(
    source: Source,
    place: SourceSpan,
    spelling: Spelling,
    numbers: Sequence[float],
    variable: ForeignVariable,
) -> Shape:
    """With fuzzylite's degree on a vertical edge, where a patient's value can fall on one."""
    shape = spelt_shape(source, place, spelling, numbers, True)
    if variable.role != "input":
        return shape
    if spelling.kind == "points":
        height = numbers[-1] if len(numbers) % 2 else 1.0
        paired = numbers[: len(numbers) // 2 * 2]
        return from_the_left(
            [n * height if i % 2 else n for i, n in enumerate(paired)], closed=True
        )
    if spelling.kind == "s_curve" and shape.outline:
        return from_the_left([number for vertex in shape.outline for number in vertex], closed=True)
    return shape


def is_fuzzylites(text: str) -> bool:
    return "generated with fuzzylite" in text[:200]


def shape_spelling(shape: Shape, table: Mapping[str, Spelling]) -> tuple[str, list[float]] | None:
    for word, (kind, order) in table.items():
        if kind == shape.kind and order:
            return word, [shape.parameters[order.index(at)] for at in range(len(order))]
    return None


def word_for(meaning: str | None, table: Mapping[str, str | None]) -> str | None:
    return next((word for word, meant in table.items() if meant == meaning), None)


class Words(NamedTuple):
    conjunctions: dict[str, str]
    disjunctions: dict[str, str]
    """These also name the aggregations."""
    methods: dict[str, Method | None]


FIS = Words(
    {
        "min": "min", "prod": "product", "algebraic_product": "product",
        "bounded_difference": "lukasiewicz", "einstein_product": "einstein",
        "hamacher_product": "hamacher", "drastic_product": "drastic",
        "nilpotent_minimum": "nilpotent", "": "",
    },
    {
        "max": "max", "probor": "probabilistic", "algebraic_sum": "probabilistic", "sum": "sum",
        "bounded_sum": "lukasiewicz", "normalized_sum": "lukasiewicz", "einstein_sum": "einstein",
        "hamacher_sum": "hamacher", "drastic_sum": "drastic", "nilpotent_maximum": "nilpotent",
        "": "",
    },
    {
        "centroid": Method.CENTROID,
        "centroid_integral": Method.CENTROID,
        "bisector": Method.BISECTOR,
        "mom": Method.MEAN_OF_MAXIMA,
        "som": Method.SMALLEST_OF_MAXIMA,
        "lom": Method.LARGEST_OF_MAXIMA,
        "wtaver": Method.AVERAGE,
        "wtsum": Method.SUM,
    },
)  # fmt: skip
FLL = Words(
    {
        "Minimum": "min", "AlgebraicProduct": "product", "BoundedDifference": "lukasiewicz",
        "EinsteinProduct": "einstein", "HamacherProduct": "hamacher", "DrasticProduct": "drastic",
        "NilpotentMinimum": "nilpotent", "none": "", "": "",
    },
    {
        "Maximum": "max", "AlgebraicSum": "probabilistic", "UnboundedSum": "sum",
        "BoundedSum": "lukasiewicz", "NormalizedSum": "lukasiewicz", "EinsteinSum": "einstein",
        "HamacherSum": "hamacher", "DrasticSum": "drastic", "NilpotentMaximum": "nilpotent",
        "none": "", "": "",
    },
    {
        "Centroid": Method.CENTROID,
        "Bisector": Method.BISECTOR,
        "MeanOfMaximum": Method.MEAN_OF_MAXIMA,
        "SmallestOfMaximum": Method.SMALLEST_OF_MAXIMA,
        "LargestOfMaximum": Method.LARGEST_OF_MAXIMA,
        "WeightedAverage": Method.AVERAGE,
        "WeightedSum": Method.SUM,
        "none": None,
    },
)  # fmt: skip
FCL = Words(
    {
        "MIN": "min", "PROD": "product", "BDIF": "lukasiewicz", "EPROD": "einstein",
        "HPROD": "hamacher", "HAMACHER": "hamacher", "DPROD": "drastic", "DMIN": "drastic",
        "NMIN": "nilpotent", "NIPMIN": "nilpotent", "NONE": "",
    },
    {
        "MAX": "max", "ASUM": "probabilistic", "PROBOR": "probabilistic", "SUM": "sum",
        "UnboundedSum": "sum", "BSUM": "lukasiewicz", "NSUM": "lukasiewicz", "ESUM": "einstein",
        "EINSTEIN": "einstein", "HSUM": "hamacher", "DSUM": "drastic", "DMAX": "drastic",
        "NMAX": "nilpotent", "NIPMAX": "nilpotent", "NONE": "",
    },
    {
        "COG": Method.CENTROID,
        "COA": Method.BISECTOR,
        "MM": Method.MEAN_OF_MAXIMA,
        "LM": Method.SMALLEST_OF_MAXIMA,
        "RM": Method.LARGEST_OF_MAXIMA,
        "COGS": Method.AVERAGE,
        "COGF": Method.AVERAGE,
        "COGSS": Method.SUM,
        "NONE": None,
    },
)  # fmt: skip

BY_MAGNITUDE = {
    Method.SMALLEST_OF_MAXIMA: Method.LEAST_MAGNITUDE_OF_MAXIMA,
    Method.LARGEST_OF_MAXIMA: Method.GREATEST_MAGNITUDE_OF_MAXIMA,
}
"""What MATLAB means by `som` and `lom`. It differs only where the range goes below 0."""

DUALS = {"min": "max", "product": "probabilistic"} | {
    name: name for name in ("lukasiewicz", "einstein", "hamacher", "drastic", "nilpotent")
}
"""For each `and`, the `or` with which it obeys De Morgan's laws."""


def note_differences(system: ForeignSystem, ending: str) -> None:
    """Says where the tools that own a format differ from us by design."""
    outputs = system.having("output")
    if any(is_mamdani(output) for output in outputs):
        system.note(
            "rulesys finds the exact centroid, bisector or maxima, where other tools sample a "
            "grid, so results differ by that grid's error"
        )
    if ending == ".fis" and outputs:
        system.note(
            "where no rule fires, rulesys gives no value (status no_rule), "
            "not MATLAB's mid-range value"
        )
    averages = (output for output in outputs if is_sugeno(output))
    if ending == ".fll" and any(output.aggregation not in ("", "sum") for output in averages):
        system.note("an average adds every rule up and ignores `aggregation`, as in fuzzylite 6")
    if ending == ".fll" and outputs:
        system.note("rulesys counts every firing, where fuzzylite drops those below 1e-6")
