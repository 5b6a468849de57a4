"""A plain, slow reading of docs/meaning.md for one patient whose inputs are all known.

It shares only the parsed model with the engine: every formula here is written out again.
"""

import math
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP, Decimal
from functools import reduce
from itertools import pairwise, product
from operator import add, mul, sub, truediv

import numpy as np

from rulesys import model

AND = {
    "min": min,
    "product": lambda a, b: a * b,
    "lukasiewicz": lambda a, b: max(0, a + b - 1),
    "einstein": lambda a, b: a * b / (2 - (a + b - a * b)),
    "hamacher": lambda a, b: a * b / (a + b - a * b) if a + b else 0,
    "drastic": lambda a, b: min(a, b) if max(a, b) == 1 else 0,
}
OR = {
    "max": max,
    "probabilistic": lambda a, b: 1 if 1 in (a, b) else a + b - a * b,
    "lukasiewicz": lambda a, b: min(1, a + b),
    "einstein": lambda a, b: 1 if 1 in (a, b) else (a + b) / (1 + a * b),
    "hamacher": lambda a, b: 1 if 1 in (a, b) else (a + b - 2 * a * b) / (1 - a * b),
    "drastic": lambda a, b: max(a, b) if min(a, b) == 0 else 1,
    "sum": lambda a, b: a + b,
}
ARRAY_OPERATORS = {
    "min": np.minimum,
    "product": np.multiply,
    "max": np.maximum,
    "sum": np.add,
    "probabilistic": lambda a, b: a + b - a * b,
}


def as_written(x, digits, rounding):
    return float(
        Decimal(f"{x:.14g}").scaleb(int(digits)).to_integral(rounding).scaleb(-int(digits))
    )


FUNCTIONS = {
    "round": lambda x, digits=0: as_written(x, digits, ROUND_HALF_UP),
    "floor": lambda x: as_written(x, 0, ROUND_FLOOR),
    "ceil": lambda x: as_written(x, 0, ROUND_CEILING),
    "log10": math.log10,
    "sqrt": math.sqrt,
    "log": math.log,
    "exp": math.exp,
    "abs": abs,
    "min": min,
    "max": max,
}
ARITHMETIC = {"+": add, "-": sub, "*": mul, "/": truediv}
COMPARISONS = {"<": (-1,), "<=": (-1, 0), "=": (0,), "!=": (-1, 1), ">=": (0, 1), ">": (1,)}


class Unsettled(Exception):
    """The patient meets a fault, or a value that is missing upstream, or a matter of rounding.

    Or a class or threshold reads a hesitant number, which calls for a search.
    """


@dataclass
class Answer:
    status: str
    value: float | str | None = None
    bounds: tuple | None = None
    pairs: dict = field(default_factory=dict)
    degrees: dict = field(default_factory=dict)
    hesitant: bool = False


def corners(shape):
    p = shape.parameters
    if shape.kind == "points":
        return list(zip(p[::2], p[1::2], strict=True))
    heights = {"rises": (0, 1), "falls": (1, 0), "triangle": (0, 1, 0), "trapezoid": (0, 1, 1, 0)}
    return list(zip(p, heights[shape.kind], strict=True))


def curve(shape, x):
    p = shape.parameters
    if shape.kind == "gaussian":
        return np.exp(-((x - p[0]) ** 2) / (2 * p[1] ** 2))
    if shape.kind == "bell":
        return 1 / (1 + abs((x - p[0]) / p[1]) ** (2 * p[2]))
    if shape.kind == "sigmoid":
        return 1 / (1 + np.exp(np.minimum(-p[1] * (x - p[0]), 700)))
    return None


def membership(shape, x):
    if (curved := curve(shape, x)) is not None:
        return float(curved)
    points = corners(shape)
    if on := [y for at, y in points if at == x]:
        return max(on)
    for (a, left), (b, right) in pairwise(points):
        if a < x < b:
            return left + (right - left) * (x - a) / (b - a)
    return points[0][1] if x < points[0][0] else points[-1][1]


def term_interval(term, x):
    mu, against = membership(term.shape, x), term.against
    if against is None:
        return mu, mu
    if isinstance(against, model.Shape):
        return mu, 1 - membership(against, x)
    k = against.parameter
    return mu, 1 - ((1 - mu) / (1 + k * mu) if against.kind == "sugeno" else (1 - mu**k) ** (1 / k))


def endwise(operator, intervals):
    return tuple(reduce(operator, ends) for ends in zip(*intervals, strict=True))


class Reference:
    def __init__(self, rulebase, patient):
        """A judged input is given as (value, belief, doubt)."""
        self.rulebase, self.patient = rulebase, patient
        self.hesitations = 0
        """How many times a hesitant number has been read."""

    def value(self, name):
        variable = self.rulebase.variables[name]
        if variable.role == "input":
            given = self.patient[name]
            return given[0] if isinstance(given, tuple) else given
        if variable.expression:
            return self.number(variable.expression, self.rulebase.operators(variable))
        before = self.hesitations
        answer = self.answer(name)
        if answer.value is None:
            raise Unsettled
        self.hesitations = before + answer.hesitant
        return answer.value

    def weight(self, condition, using):
        lo, hi = self.interval(condition, using)
        self.hesitations += hi - lo > 1e-14
        return (lo + hi) / 2

    def holds(self, left, operator, right, using):
        before = self.hesitations
        gap = self.number(left, using) - self.number(right, using)
        if self.hesitations > before or 1e-14 < abs(gap) < 1e-4:
            raise Unsettled
        return np.sign(round(gap, 9)) in COMPARISONS[operator]

    def number(self, e, using):
        try:
            match e:
                case model.Number():
                    return e.value
                case model.Reference():
                    return self.value(e.variable)
                case model.Negative():
                    return -self.number(e.operand, using)
                case model.Power():
                    return math.pow(self.number(e.base, using), self.number(e.exponent, using))
                case model.Call():
                    return FUNCTIONS[e.function](*(self.number(a, using) for a in e.arguments))
                case model.Count():
                    return sum(self.weight(c, using) for c in e.operands)
                case model.ByBand():
                    x = model.Reference(e.variable)
                    first = (b.value for b in e.bands if self.holds(x, b.operator, b.edge, using))
                    return self.number(next(first, e.otherwise), using)
                case model.ByCategory() if self.rulebase.variables[e.variable].condition:
                    yes = self.weight(model.Is(e.variable, ("yes",)), using)
                    weights = {"yes": yes, "no": 1 - yes}
                    return sum(weights[n] * self.number(v, using) for n, v in e.cases if weights[n])
                case model.ByCategory() if isinstance(self.patient.get(e.variable), tuple):
                    weights = {
                        n: self.weight(model.Is(e.variable, (n,)), using) for n, _ in e.cases
                    }
                    return sum(weights[n] * self.number(v, using) for n, v in e.cases if weights[n])
                case model.ByCategory():
                    return self.number(dict(e.cases)[self.value(e.variable)], using)
            a = self.number(e.first, using)
            for sign, operand in e.steps:
                a = ARITHMETIC[sign](a, self.number(operand, using))
            return a
        except (ValueError, ZeroDivisionError, OverflowError):
            raise Unsettled from None

    def interval(self, c, using):
        match c:
            case model.Always():
                return 1, 1
            case model.IsUnknown():
                return (1, 1) if c.negated else (0, 0)
            case model.Not():
                lo, hi = self.interval(c.operand, using)
                return 1 - hi, 1 - lo
            case model.Comparison():
                return (int(self.holds(c.left, c.operator, c.right, using)),) * 2
            case model.Is():
                return self.is_clause(c, using)
        parts = [self.interval(part, using) for part in c.operands]
        if isinstance(c, model.AtLeast):
            return tuple(sorted(ends)[-c.count] for ends in zip(*parts, strict=True))
        return endwise(
            AND[using.conjunction] if isinstance(c, model.And) else OR[using.disjunction], parts
        )

    def is_clause(self, c, using):
        variable = self.rulebase.variables[c.variable]
        x = None if variable.condition else self.value(c.variable)
        if variable.condition:
            before = self.hesitations
            lo, hi = self.interval(variable.condition, self.rulebase.operators(variable))
            if self.hesitations > before:
                raise Unsettled
            lo, hi = {("yes",): (lo, hi), ("no",): (1 - hi, 1 - lo)}.get(c.names, (1, 1))
        elif not variable.values:
            terms = [term_interval(variable.term(name), x) for name in c.names]
            lo, hi = endwise(OR[using.disjunction], terms)
        elif isinstance(given := self.patient.get(c.variable), tuple) and len(c.names) == 1:
            lo, hi = (given[1], 1 - given[2]) if x in c.names else (given[2], 1 - given[1])
        else:
            lo = hi = int(x in c.names)
        for word in reversed(c.modifiers):
            power = {"very": 2, "somewhat": 0.5}.get(word)
            lo, hi = (lo**power, hi**power) if power else (1 - hi, 1 - lo)
        return lo, hi

    def rules(self, output):
        return [
            rule
            for rule in self.rulebase.rules
            if not rule.rejected and any(c.output == output.name for c in rule.conclusions)
        ]

    def firings(self, output, using):
        """Each of the output's conclusions with its rule's (lo, hi), and the rule."""
        stated = {
            id(rule): self.interval(rule.condition, using)
            for rule in self.rules(output)
            if not isinstance(rule.condition, model.Otherwise)
        }

        def left_by(others):
            lo, hi = endwise(OR["sum" if output.ordered else "max"], [(0, 0), *others])
            return max(0, 1 - hi), max(0, 1 - lo)

        earlier = []
        for rule in self.rules(output):
            firing = stated.get(id(rule)) or left_by(stated.values())
            if id(rule) in stated and output.ordered:
                firing = endwise(min, [firing, left_by(earlier)])
                earlier.append(stated[id(rule)])
            if any(0 < end < 1e-12 for end in firing):
                raise Unsettled
            for conclusion in rule.conclusions:
                if conclusion.output == output.name:
                    yield conclusion, firing[0] * rule.weight, firing[1] * rule.weight, rule

    def weakest_clause(self, c, using):
        own = 1 if isinstance(c, model.Otherwise) else self.interval(c, using)[1]
        if not isinstance(c, model.And | model.Or | model.AtLeast):
            return own
        parts = sorted(self.weakest_clause(part, using) for part in c.operands)
        if isinstance(c, model.AtLeast):
            return parts[-c.count]
        return parts[0] if isinstance(c, model.And) else max(own, *parts)

    def is_crisp(self, c):
        if not isinstance(c, model.Is):
            parts = [c.operand] if isinstance(c, model.Not) else getattr(c, "operands", ())
            return all(map(self.is_crisp, parts))
        variable = self.rulebase.variables[c.variable]
        if variable.values:
            return not variable.condition or self.is_crisp(variable.condition)
        terms = [variable.term(name) for name in c.names]
        grid = np.arange(-8, 48) / 4
        return all(term_interval(t, x) in ((0, 0), (1, 1)) for t in terms for x in grid)

    def is_an_unstated_sum(self, output, fired):
        held = [
            rule
            for _, lo, hi, rule in fired
            if not isinstance(rule.condition, model.Otherwise)
            and (lo + hi > 1 and rule.weight == 1 and self.is_crisp(rule.condition))
        ]
        return len(held) > 1 and not (output.method or output.ordered)

    def is_in_a_hole(self, output, using):
        """For sums whose rules each read one input. It tries values on a grid of quarters."""
        bands = {}
        for rule in self.rules(output):
            match rule.condition:
                case model.Comparison(left) | model.And((model.Comparison(left), _)):
                    bands.setdefault(left.variable, []).append(rule)
        for name, rules in bands.items():

            def covered(x, name=name, rules=rules):
                moved = Reference(self.rulebase, self.patient | {name: x})
                return any(moved.interval(rule.condition, using)[0] for rule in rules)

            x, grid = self.patient[name], np.arange(-8, 56) / 4
            has_zero = any(rule.conclusions[0].expression == model.Number(0) for rule in rules)
            sides = grid[grid < x], grid[grid > x]
            if has_zero and not covered(x) and all(any(map(covered, side)) for side in sides):
                return True
        return False

    def answer(self, name):
        output, before = self.rulebase.variables[name], self.hesitations
        method, using = self.rulebase.method(output), self.rulebase.operators(output)
        fired = [firing for firing in self.firings(output, using) if firing[2] > 0]
        in_earnest = any(
            self.weakest_clause(r.condition, using) >= 1e-9 for r in self.rules(output)
        )
        if output.values:
            answer = self.of_classes(output, method, using, fired)
        elif output.label == "Bands" and self.is_in_a_hole(output, using):
            return Answer("no_rule")
        elif method == "sum" and (fired or output.default is None):
            terms = [
                [end * self.number(c.expression, using) for end in (lo, hi)]
                for c, lo, hi, _ in fired
            ]
            bounds = sum(map(min, terms)), sum(map(max, terms))
            answer = Answer("ok", sum(bounds) / 2, bounds)
            in_earnest |= output.default is None
        elif not fired:
            answer = Answer("no_rule")
        elif method == "average":
            values = [self.number(c.expression, using) for c, *_ in fired]
            if self.is_an_unstated_sum(output, fired):
                return Answer("undetermined")
            value = np.average(values, weights=[lo + hi for _, lo, hi, _ in fired])
            answer = Answer("ok", float(value), average_bounds(values, [f[1:3] for f in fired]))
        else:
            value = defuzzified(output, method, using, fired)
            answer = Answer("no_rule") if value is None else Answer("ok", value)
        if not in_earnest:
            answer = Answer("no_rule", pairs=answer.pairs)
        if answer.status == "no_rule" and output.default is not None:
            answer = Answer("default", output.default, None, answer.pairs)
        if answer.bounds and output.default is not None and not any(f[1] for f in fired):
            ends = (*answer.bounds, output.default)
            answer.bounds = min(ends), max(ends)
        if self.hesitations > before:
            if output.values:
                raise Unsettled
            answer.bounds, answer.hesitant = None, True
        answer.hesitant |= not output.values and any(hi - lo > 1e-14 for _, lo, hi, _ in fired)
        return answer

    def class_pairs(self, output, method, using, fired):
        """Each class's (degree, μ, 1 − ν)."""
        ends = dict.fromkeys(output.categories, (0, 0))
        totals = dict.fromkeys(output.categories, 0)
        ballots = {}
        for c, lo, hi, rule in fired:
            belief, doubt = c.pair or (1, 0)
            own = endwise(AND[using.conjunction], [(lo, hi), (belief, 1 - doubt)])
            ends[c.name] = endwise(
                OR["lukasiewicz"] if output.ordered else max, [ends[c.name], own]
            )
            vote = self.number(c.expression, using) if c.expression else (belief + 1 - doubt) / 2
            totals[c.name] += (lo + hi) / 2 * vote
            ballots.setdefault(id(rule), (lo, hi, {}))[2][c.name] = (belief, 1 - doubt)
        if method == "strongest":
            return {name: ((lo + hi) / 2, lo, hi) for name, (lo, hi) in ends.items()}
        if method == "points":
            totals = {name: math.exp(x - max(totals.values())) for name, x in totals.items()}
        degrees = {name: total / (sum(totals.values()) or 1) for name, total in totals.items()}
        if method == "points" or not fired:
            return {name: (degree,) * 3 for name, degree in degrees.items()}
        sizes = [sum(map(np.mean, own.values())) for *_, own in ballots.values()]
        weights = [(lo * n, hi * n) for (lo, hi, _), n in zip(ballots.values(), sizes, strict=True)]

        def bound(name, end):
            votes = [own.get(name, (0, 0))[end] for *_, own in ballots.values()]
            return average_bounds(np.minimum(np.divide(votes, sizes), 1), weights)[end]

        return {name: (degree, bound(name, 0), bound(name, 1)) for name, degree in degrees.items()}

    def of_classes(self, output, method, using, fired):
        found = self.class_pairs(output, method, using, fired)
        answer = Answer(
            "no_rule", pairs={name: (lo, 1 - hi) for name, (_, lo, hi) in found.items()}
        )
        answer.degrees = {name: degree for name, (degree, _, _) in found.items()}
        rivals = dict(found)
        for name in output.categories if output.ordered and method != "points" else ():
            own = [firing for firing in fired if firing[0].name == name]
            stated = [f for f in own if not isinstance(f[3].condition, model.Otherwise)]
            if sum((lo + hi) / 2 / rule.weight for _, lo, hi, rule in own) > 0.5 + 1e-12:
                continue
            if method == "strongest":
                rivals[name] = self.class_pairs(output, method, using, stated)[name]
            elif own:
                rivals[name] = (found[name][0] * votes_of(stated) / votes_of(own), 1, 1)

        def qualifying(pairs):
            if method != "strongest":
                return {name: degree for name, (degree, _, _) in pairs.items() if fired}
            if any(0 < lo < 1e-9 for _, lo, _ in pairs.values()):
                raise Unsettled
            least = (0.1 if output.minimum is None else output.minimum) - 1e-12
            return {name: d for name, (d, lo, _) in pairs.items() if lo > 0 and d >= least}

        best = [
            n for n, cutoff in output.cutoffs if qualifying(found).get(n, -1) >= cutoff - 1e-12
        ][:1]
        if not best:
            degrees = qualifying(rivals)
            gaps = {name: max(degrees.values()) - degree for name, degree in degrees.items()}
            if any(1e-14 < gap < 1e-6 for gap in gaps.values()):
                raise Unsettled
            best = [name for name, gap in gaps.items() if gap <= 1e-14]
        if best:
            answer.status, answer.value = (
                ("ok", *best) if len(best) == 1 else ("undetermined", None)
            )
        return answer


def votes_of(fired):
    return sum(
        (lo + hi) * (1 + (c.pair or (1, 0))[0] - (c.pair or (1, 0))[1]) for c, lo, hi, _ in fired
    )


def average_bounds(values, firings):
    """By trying each weight at each of its ends."""
    extremes = product(*map(set, firings))
    averages = [np.average(values, weights=weights) for weights in extremes if any(weights)]
    return min(averages), max(averages)


def defuzzified(output, method, using, fired, steps=200_000):
    """By brute force on a fine grid of midpoints."""
    low, high = output.range
    y = low + (np.arange(steps) + 0.5) * (high - low) / steps
    height = np.zeros(steps)
    for conclusion, lo, hi, _ in fired:
        shape = output.term(conclusion.name).shape
        degree = curve(shape, y)
        if degree is None:
            degree = np.interp(y, *zip(*corners(shape), strict=True))
        degree = 1 - degree if conclusion.modifiers else degree
        implied = ARRAY_OPERATORS[using.implication]((lo + hi) / 2, degree)
        height = ARRAY_OPERATORS[using.aggregation](height, implied)
    if not height.any():
        return None
    if method == "centroid":
        return float(y @ height / height.sum())
    if method == "bisector":
        running = np.cumsum(height) / height.sum()
        return float(y[np.searchsorted(running, [0.5 - 1e-9, 0.5 + 1e-9])].mean())
    top = y[height >= height.max() * (1 - 1e-12)]
    return float(
        {"mean": np.mean, "smallest": np.min, "largest": np.max}[method.split("_")[0]](top)
    )
