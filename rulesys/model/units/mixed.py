"""Two variables that meet in a comparison or a formula, and are held in units of different size.

A comparison of just the two is converted. Arithmetic is refused instead: nothing says which unit
its result, or a number beside it, was meant to be in.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, product
from typing import TYPE_CHECKING, NamedTuple

from rulesys.model import walk
from rulesys.model.conditions import Comparison
from rulesys.model.expressions import ByBand, Call, Chain, Expression, Negative, Number, Reference
from rulesys.model.names import name_key
from rulesys.model.rules import Rule
from rulesys.model.units.conversion import converted, find_unit, is_size
from rulesys.model.variables import Variable

if TYPE_CHECKING:
    from rulesys.model.rulebase import Rulebase

Variables = Mapping[str, Variable]

_MOST_FACTORS = 16
"""So that a long line of `let`s does not pile them up."""
_QUALIFIERS = re.compile(
    r"base(?:line)?|prev(?:ious)?|prior|last|first|old|new|now|today|current|latest|earlier|before"
    r"|after|pre|post|initial|final|admission|discharge|birth|usual|peak|nadir|lowest|highest"
    r"|ref(?:erence)?|target|upper|limit|uln|day|value|level|result"
    r"|serum|plasma|blood|urine|csf|pleural|ascitic|fluid"
)
"""Words of a name that say when or where something was measured, and not what."""


class MixedUnits(NamedTuple):
    declaration: Rule | Variable
    node: Chain | Call | Comparison
    first: Variable
    second: Variable
    refused: bool
    """False for a ratio of what may be two substances, which a formula may define on these very
    units, as it does milligrams of albumin for each gram of creatinine."""

    @property
    def message(self) -> str:
        a, b = self.first, self.second
        return (
            f"`{a.name}` is in {a.unit} and `{b.name}` in {b.unit}, and arithmetic converts "
            "neither; declare them in one unit, or write the factor"
        )


class _Multiple(NamedTuple):
    """A variable that has a unit, times the constants that are written with it."""

    variable: Variable
    factors: tuple[float, ...] = ()


def _in_unit_of(given: Expression, other: Expression, variables: Variables) -> Expression:
    """`given` itself, unless both are variables and the other's units say how to convert it."""
    if not (isinstance(given, Reference) and isinstance(other, Reference)):
        return given
    own, wanted = variables[given.variable], variables[other.variable]
    unit = find_unit(wanted.units, own.unit) if own.unit else None
    result: Expression = given
    for operator, number in unit.steps if unit else ():
        result = Chain(result, ((operator, Number(number)),))
    return result


def in_one_unit(comparison: Comparison, variables: Variables) -> Comparison:
    """A comparison of two variables is of the quantities, whatever units they are held in."""
    left, right = comparison.left, comparison.right
    if (in_left_unit := _in_unit_of(right, left, variables)) is not right:
        return replace(comparison, right=in_left_unit)
    if (in_right_unit := _in_unit_of(left, right, variables)) is not left:
        return replace(comparison, left=in_right_unit)
    return comparison


def find_mixed_units(rulebase: "Rulebase") -> list[MixedUnits]:
    """The sums, ratios, `min`, `max` and comparisons that lack the factor between two units."""
    if len({variable.unit for variable in rulebase.variables.values()} - {""}) < 2:
        return []
    return list(_Finder(rulebase).find())


class _Finder:
    def __init__(self, rulebase: "Rulebase") -> None:
        self._variables = rulebase.variables
        declarations: list[Rule | Variable] = [*rulebase.rules, *self._variables.values()]
        self._of_variables: dict[str, list[_Multiple]] = {}
        for variable in (self._variables[name] for name in rulebase.order):
            own = [_Multiple(variable)] if variable.units else []
            if variable.expression and not own:
                own = self._multiples(variable.expression)
            self._of_variables[variable.name] = own
        self._nodes = [(own, node) for own in declarations for node in walk.nodes(own)]
        self._readers: dict[str, list[walk.Tree]] = defaultdict(list)
        """By variable, the nodes that it is an operand of."""
        for _, node in self._nodes:
            if isinstance(node, ByBand):
                self._readers[node.variable].append(node)
            for operand in walk.children(node):
                if isinstance(operand, Reference):
                    self._readers[operand.variable].append(node)

    def find(self) -> Iterator[MixedUnits]:
        for declaration, node in self._nodes:
            match node:
                case Chain(steps=(("*" | "/", _), *_)):
                    found = self._in_ratio(declaration, node)
                case Comparison() if in_one_unit(node, self._variables) is not node:
                    continue
                case Chain() | Call(function="min" | "max") | Comparison():
                    found = self._in_sum(declaration, node)
                case _:
                    continue
            if first := next(found, None):
                yield first

    def _multiples(self, tree: walk.Tree) -> list[_Multiple]:
        """The variables whose unit a value is in, each once."""
        match tree:
            case Reference():
                return self._of_variables.get(tree.variable, [])
            case Negative() | Call(function="abs" | "round" | "floor" | "ceil"):
                return self._multiples(walk.children(tree)[0])
            case Call(function="min" | "max") | Chain(steps=(("+" | "-", _), *_)):
                found = (m for child in walk.children(tree) for m in self._multiples(child))
                return list({m.variable.name: m for m in found}.values())
            case Chain():
                above, below, factors = _split_product(tree)
                own = self._multiples(above[0]) if len(above) == 1 and not below else []
                return [_Multiple(m.variable, (*factors, *m.factors)[:_MOST_FACTORS]) for m in own]
        return []

    def _in_sum(
        self, declaration: Rule | Variable, node: Chain | Call | Comparison
    ) -> Iterator[MixedUnits]:
        operands = [self._multiples(child) for child in walk.children(node)]
        if len({m.variable.unit for own in operands for m in own}) < 2:
            return
        for pair in combinations(filter(None, operands), 2):
            for a, b in product(*pair):
                # Terms that all have coefficients are a regression's, whatever their units.
                if a.factors and b.factors and not isinstance(node, Comparison):
                    continue
                if (factor := _factor(b.variable, a.variable)) is None:
                    continue
                written = [*b.factors, *(1 / number for number in a.factors)]
                if not written or (
                    _measure_one_thing(a.variable, b.variable) and not _holds(written, factor)
                ):
                    yield MixedUnits(declaration, node, a.variable, b.variable, True)

    def _in_ratio(self, declaration: Rule | Variable, node: Chain) -> Iterator[MixedUnits]:
        above, below, factors = _split_product(node)
        if len(above) != 1 or len(below) != 1:
            return
        results = self._results(declaration, node)
        if any("/" in variable.unit for variable in results):
            return
        for a, b in product(self._multiples(above[0]), self._multiples(below[0])):
            if (factor := _factor(a.variable, b.variable)) is None:
                continue
            written = [*factors, *a.factors, *(1 / number for number in b.factors)]
            if not _measure_one_thing(a.variable, b.variable):
                if not (written or any(v.units for v in results)):
                    yield MixedUnits(declaration, node, a.variable, b.variable, False)
            elif not self._is_allowed_for(declaration, node, written, factor):
                yield MixedUnits(declaration, node, a.variable, b.variable, True)

    def _results(self, declaration: Rule | Variable, ratio: Chain) -> list[Variable]:
        """The variables whose formula holds the ratio."""
        if isinstance(declaration, Variable):
            return [declaration]
        return [
            self._variables[c.output] for c in declaration.conclusions if ratio in walk.nodes(c)
        ]

    def _is_allowed_for(
        self, declaration: Rule | Variable, ratio: Chain, written: list[float], factor: float
    ) -> bool:
        """Whether the factor is in the ratio, in what reads it, or in its thresholds."""
        results = self._results(declaration, ratio)
        readers = [n for n in walk.nodes(declaration) if ratio in walk.children(n)]
        readers += [node for variable in results for node in self._readers[variable.name]]
        levels = [x for v in results for term in v.terms for x in term.shape.landmarks]
        for reader in readers:
            if isinstance(reader, Comparison):
                levels += [n.value for n in walk.children(reader) if isinstance(n, Number)]
            elif isinstance(reader, ByBand):
                levels += [band.edge.value for band in reader.bands]
            elif isinstance(reader, Chain) and reader.steps[0][0] in "*/":
                written = [*written, *_split_product(reader)[2]]
        scale = math.prod(written)
        if _is_among([*written, scale / 100], factor):  # the second is of a percentage
            return True
        # Two measurements of one thing are alike, so a threshold says what scale is expected.
        if scales := [abs(scale / level) for level in levels if level]:
            return all(_holds([own], factor) for own in scales)
        return _holds([number for number in written if number != 100], factor)


def _split_product(chain: Chain) -> tuple[list[Expression], list[Expression], list[float]]:
    """What is multiplied and what divides, without the constants; then those, as multipliers."""
    above: list[Expression] = []
    below: list[Expression] = []
    factors = []
    for sign, operand in [("*", chain.first), *chain.steps]:
        if (size := _size_of_constant(operand)) is not None:
            factors.append(size if sign == "*" else 1 / size)
        else:
            (above if sign == "*" else below).append(operand)
    return above, below, factors


def _size_of_constant(expression: Expression) -> float | None:
    """Of a number, or of a product of numbers in brackets."""
    if isinstance(expression, Chain) and expression.steps[0][0] in "*/":
        above, below, factors = _split_product(expression)
        size = 0.0 if above or below else math.prod(factors)
    else:
        size = abs(walk.literal(expression) or 0.0)
    return size if 1e-30 < size < 1e30 else None


def _factor(given: Variable, wanted: Variable) -> float | None:
    """What turns a difference in one's unit into the other's, if a conversion is known."""
    for source, target, power in ((given, wanted, 1), (wanted, given, -1)):
        unit = source.unit != target.unit and find_unit(target.units, source.unit)
        if unit and unit.steps:
            slope = abs(float(converted(1.0, unit)) - float(converted(0.0, unit)))
            return slope**power if 1e-30 < slope < 1e30 else None
    return None


def _measure_one_thing(first: Variable, second: Variable) -> bool:
    """Two volumes or lengths do, and so do `creatinine` and `baseline`, or two variables that
    declare the same factor between mass and moles."""
    subjects = _subject(first), _subject(second)
    if is_size(first.unit) or subjects[0] == subjects[1] or not all(subjects):
        return True
    if find_unit(first.units[:1], second.unit):
        return False
    there, back = find_unit(first.units, second.unit), find_unit(second.units, first.unit)
    return bool(there and back and _is_among([converted(converted(1.0, there), back)], 1))


def _subject(variable: Variable) -> set[str]:
    words = re.findall(r"[^\W\d_]+", name_key(variable.name))
    return {word for word in words if not _QUALIFIERS.fullmatch(word)}


def _is_among(written: Sequence[float], factor: float) -> bool:
    """To the two or three digits that such a factor is written with."""
    return any(math.isclose(number, factor, rel_tol=0.03) for number in written)


def _holds(written: Sequence[float], factor: float) -> bool:
    """Whether the constants include the factor, perhaps merged with another: 1.5 / 88.4 = 0.017."""
    size = math.fsum(math.log(number) for number in written if 0 < number < math.inf)
    return _is_among(written, factor) or abs(size - math.log(factor)) < abs(size)
