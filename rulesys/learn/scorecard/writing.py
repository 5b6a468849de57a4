"""Turns the search's rules into ones that a doctor would write: named, rounded and ordered."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulesys.learn.core.findings import Finding, InTerm, OneOf, Ramp, all_of, caveat, strength
from rulesys.learn.core.glm import INTERCEPT_RIDGE, fit_glm
from rulesys.learn.core.naming import ranks
from rulesys.learn.core.soft_labels import standardised
from rulesys.learn.core.training import Learned, Training
from rulesys.learn.scorecard.directions import required_sign, towards_event
from rulesys.learn.scorecard.search import Found
from rulesys.model import (
    Always,
    Conclusion,
    Is,
    IsUnknown,
    Method,
    NamedConclusion,
    Number,
    NumberConclusion,
    Rule,
    Shape,
    Term,
    Using,
    Variable,
)
from rulesys.model.identifiers import Namer
from rulesys.model.names import counted, number_text
from rulesys.model.rules import POINTS_INTERVAL

_GUIDE = (
    "A rule gives its points as far as its condition holds. {sum} Each rule's points allow for the "
    "other rules, and terms such as `high` are relative to these patients, not to reference ranges."
)
_LOG_ODDS = "Points add up, in log-odds: 0.7 more doubles the odds."
_MIDDLE = 0.15
"""A ramp that crosses a half this near to the median patient is as fairly `low` as `high`."""
_WIDE = 0.85
"""A ramp whose slope holds this share of the patients is a trend, not a group."""
_WEAK_RIDGE = 0.1


class Points(NamedTuple):
    rule: str
    category: str
    """Empty for a numeric target."""
    points: float
    low: float
    high: float


class _Line(NamedTuple):
    findings: tuple[Finding, ...]
    points: np.ndarray
    """For each class, in steps."""

    def turned(self) -> "_Line":
        """The same line, but for a shift in the baseline."""
        return _Line((self.findings[0].opposite(),), -self.points)


def written(weighted: Training, found: Found) -> tuple[Learned, list[Points]]:
    """`found` was fitted to the rows as they were sampled."""
    training = weighted.as_sampled()
    _, mean, spread = standardised(training)
    # Points are whole steps: tenths of the log-odds, or two or three digits of a number's spread.
    digits = 1 if training.classes else 1 - math.floor(math.log10(spread / 2))
    step = 10.0**-digits / spread
    variables, lines = _with_terms(training, _facing(training, _rounded(training, found, step)))
    fired = np.array([strength(line.findings, training) for line in lines])
    fired = fired.reshape(len(lines), len(training.target))
    points = np.array([line.points for line in lines]).reshape(-1, len(found.fit.labels)).T
    low, high = _intervals(training, found, fired, points * step) / step
    namer, output = Namer("rule"), training.output
    base = _baseline(training, found, step * points @ fired) * spread + mean
    if training.classes and weighted.class_weights is not None:
        base = base + np.log(weighted.class_weights)
    rules, table = (
        [Rule(namer("baseline"), Always(), _base_conclusions(training, base, digits))],
        [],
    )
    sway = np.abs(points).max(axis=0) * fired.std(axis=1)
    for at in np.argsort(-sway.round(9), kind="stable"):
        findings, own = lines[at]
        clauses = [finding.clause(variables[finding.position]) for finding in findings]
        name = namer("_and_".join(map(_title, clauses, findings)))
        entries = [
            Points(
                name,
                output.categories[code] if training.classes else "",
                *(round(s * 10.0**-digits, digits) + 0.0 for s in (own[code], *bounds)),
            )
            for code in np.argsort(-own, kind="stable")
            if own[code]
            for bounds in [(math.floor(low[code, at]), math.ceil(high[code, at]))]
        ]
        conclusions = tuple(_conclusion(output, e.category, e.points) for e in entries)
        because = " ".join(filter(None, [_interval_text(entries), caveat(findings)]))
        rules.append(Rule(name, all_of(clauses), conclusions, because=because))
        table += entries
    learned = Learned(
        rules,
        variables,
        replace(output, method=Method.POINTS if training.classes else Method.SUM),
        f"a scorecard of a baseline and {counted(len(lines), 'rule')}",
        Using("product" if any(len(line.findings) > 1 for line in lines) else ""),
        _GUIDE.format(sum=_LOG_ODDS if training.classes else "The points add up.") if lines else "",
    )
    return learned, table


def _rounded(training: Training, found: Found, step: float) -> list[_Line]:
    """Without the rules that round to nothing. Of two classes, only the positive gets points."""
    lines: list[_Line] = []
    for rule, own in zip(found.rules, found.fit.coefficients.T[1:] / step, strict=True):
        steps = own.round()
        if training.classes <= 2:
            lead = float(towards_event(training, own))
            sign = required_sign(training, rule.findings) or (1 if lead >= 0 else -1)
            steps = np.zeros(len(own))
            steps[training.positive] = sign * max(round(sign * lead), 0)
        elif steps.all():  # points for a class read better than points against another
            steps -= steps.min()
        named = {finding.position for line in lines for finding in line.findings}
        if not steps.any() and rule.position in training.forced - named:
            steps[training.positive] = sign if training.classes <= 2 else 1
        if steps.any():
            lines.append(_Line(rule.findings, steps))
    return lines


def _shares_below(training: Training, ramp: Ramp) -> np.ndarray:
    """The shares of the patients below the ramp's start, middle and end."""
    middle = round((ramp.start + ramp.end) / 2, 12)
    return ranks([ramp.start, middle, ramp.end], training.known(ramp.position))


def _facing(training: Training, lines: list[_Line]) -> list[_Line]:
    """Each one-clause line the way round that a person would say it.

    That is the uncommon side of a measurement. A line that could go either way, such as a flag or
    a trend, is turned so that its points are above 0.
    """

    def must_turn(line: _Line) -> bool:
        finding, is_against = line.findings[0], line.points.sum() < 0
        if len(line.findings) > 1:
            return False
        if isinstance(finding, Ramp):
            start, middle, end = _shares_below(training, finding)
            either = abs(middle - 0.5) <= _MIDDLE or end - start >= _WIDE
            alone = sum(f.position == finding.position for o in lines for f in o.findings) == 1
            return bool(is_against if either and alone else middle < 0.5)
        if not isinstance(finding, OneOf):
            return False
        values, share = (
            training.variables[finding.position].values,
            strength([finding], training).mean(),
        )
        if len(values) == 2:
            # "No rare finding" is no risk factor: the finding itself takes points away.
            return bool(is_against if 0.1 < share < 0.9 else share > 0.5)
        return bool(share > 0.5 and (is_against or len(finding.codes) > 1))

    return [line.turned() if must_turn(line) else line for line in lines]


def _with_terms(training: Training, lines: list[_Line]) -> tuple[list[Variable], list[_Line]]:
    """Names the ramps. One that lies above most patients is `high` even if the rule wants its
    other side, for that side would call a raised value `low`. One that slopes across nearly all of
    them marks out no group, and is `higher` or `lower`."""
    ramps: dict[int, dict[tuple[float, float], Ramp]] = defaultdict(dict)
    for finding in (finding for line in lines for finding in line.findings):
        if isinstance(finding, Ramp):
            ramps[finding.position].setdefault((finding.start, finding.end), finding)
    variables, terms = list(training.variables), {}
    for at, own in ramps.items():
        sides: dict[str, list[tuple[float, float]]] = {"low": [], "high": []}
        trends = set()
        for ends, ramp in own.items():
            start, middle, end = _shares_below(training, ramp)
            either = abs(middle - 0.5) <= _MIDDLE or end - start >= _WIDE
            falls = ramp.negated if either and len(own) == 1 else middle < 0.5
            sides["low" if falls else "high"].append(ends)
            # The share of the patients for whom the term holds by more than half.
            if (middle if falls else 1 - middle) > (0.35 if end - start >= _WIDE else 0.55):
                trends.add(ends)
        for side, kind in (("low", "falls"), ("high", "rises")):
            outward = sorted(sides[side], key=sum, reverse=side == "low")
            names = [side, f"very_{side}", f"extremely_{side}"]
            names += [f"{side}_{number + 1}" for number in range(3, len(outward))]
            if len(outward) == 1 and outward[0] in trends:
                names = [f"{side}er"]
            for ends, name in zip(outward, names, strict=False):
                terms[at, *ends] = Term(name, Shape(kind, ends))
        ordered = tuple(terms[at, *ends] for ends in sorted(own, key=sum))
        variables[at] = replace(variables[at], terms=ordered)

    def named(finding: Finding) -> Finding:
        if not isinstance(finding, Ramp):
            return finding
        term = terms[finding.position, finding.start, finding.end]
        return InTerm(finding.position, finding.negated != (term.shape.kind == "falls"), term)

    return variables, [_Line(tuple(map(named, line.findings)), line.points) for line in lines]


def _intervals(
    training: Training, found: Found, fired: np.ndarray, points: np.ndarray
) -> np.ndarray:
    """Wald's 95% intervals from the real outcomes, with next to no shrinkage, and widened where
    they would not hold the points as written. They take the choice of rules as given."""
    design, labels = np.vstack([found.fit.design[:1], fired]), standardised(training)[0].labels
    free = np.column_stack([found.fit.free[:, 0], points != 0])
    if training.classes == 2:
        free[:, 0] = np.arange(2) == training.positive
    ridge = np.append(
        INTERCEPT_RIDGE, np.full(len(fired), _WEAK_RIDGE if training.classes else 1e-6)
    )
    start = np.column_stack([_baseline(training, found, points @ fired), points])
    start[:, 0] -= start[~free[:, 0], 0].sum()
    fit = fit_glm(design, labels, ridge, weights=training.weights, start=start, free=free)
    margins = 1.96 * fit.standard_errors[:, 1:]
    if not training.classes:
        margins *= math.sqrt(2 * fit.loss / max(training.weights.sum() - len(design), 1))
    centres = fit.coefficients[:, 1:]
    return np.array([np.minimum(centres - margins, points), np.maximum(centres + margins, points)])


def _interval_text(entries: Sequence[Points]) -> str:
    spans = [
        f"{number_text(e.low)} to {number_text(e.high)}"
        + (f" for {e.category}" if len(entries) > 1 else "")
        for e in entries
    ]
    return f"{POINTS_INTERVAL} {'; '.join(spans)}."


def _baseline(training: Training, found: Found, totals: np.ndarray) -> np.ndarray:
    """Fitted again beside the other rules as they are written, rounding and all."""
    fit, ridge = found.fit, np.array([INTERCEPT_RIDGE])
    start = (fit.coefficients @ fit.design.mean(axis=1) - totals.mean(axis=1))[:, None]
    if len(start) > 1:
        start -= start[0] if len(start) == 2 else start.mean()
    refitted = fit_glm(
        fit.design[:1], fit.labels, ridge, weights=fit.weights, start=start, offset=totals
    )
    return refitted.coefficients[:, 0]


def _base_conclusions(
    training: Training, points: np.ndarray, digits: int
) -> tuple[Conclusion, ...]:
    output = training.output
    if not training.classes:
        return (_conclusion(output, "", round(float(points[0]), digits)),)
    plain = 1 - training.positive if len(points) == 2 else np.bincount(training.target).argmax()
    hundredths = np.round(100 * (points - points[plain]))
    # Other points are whole tenths, so this keeps two classes from ever tying on flags alone.
    points = (hundredths + (hundredths % 10 == 0)) / 100
    others = (at for at in np.argsort(-points, kind="stable") if at != plain)
    return tuple(_conclusion(output, output.categories[at], points[at]) for at in others)


def _conclusion(output: Variable, category: str, points: float) -> Conclusion:
    if not category:
        return NumberConclusion(output.name, Number(float(points)))
    return NamedConclusion(output.name, category, expression=Number(float(points)))


def _title(clause: Is | IsUnknown, finding: Finding) -> str:
    if isinstance(clause, IsUnknown):
        return f"{'known' if clause.negated else 'unknown'}_{clause.variable}"
    said = [*clause.modifiers, "_or_".join(clause.names) if len(clause.names) < 4 else "listed"]
    is_term = isinstance(finding, InTerm)
    return "_".join([*said, clause.variable] if is_term else [clause.variable, *said])
