"""Refits only the level and the slope of an output, as for a new hospital.

A risk's log odds become level + slope × log odds (Cox, 1958), and so does a number. The engine
runs each candidate, so patients with missing values count as they will in use.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulesys import model
from rulesys.engine import support
from rulesys.evaluation.matching import certainty_of
from rulesys.learn.tuning.samples import Sample
from rulesys.model import Expression, Method, Rule, Rulebase, RulesysError, Variable, walk
from rulesys.model.expressions import signed
from rulesys.model.identifiers import Namer
from rulesys.model.names import short_number

_LEAST_SLOPE = 0.05
"""A slope of 0 or less would erase the rules, or reverse them."""
_LEAST_RISK = 1e-9
_DIGITS = 4

Rounding = Callable[[float], float]


class Recalibration(NamedTuple):
    levels: dict[str, float]
    """What is added to each class's log odds, or to a number under the output's name."""
    slope: float


def _short(number: float) -> float:
    return float(short_number(number, _DIGITS)) if abs(number) > 1e-9 else 0.0


def _affine(expression: Expression, level: float, slope: float, rounded: Rounding) -> Expression:
    """level + slope × expression, with the numbers worked into it where they can be."""
    if slope == 1 and not level:
        return expression
    match expression:
        case model.Number(value):
            return model.Number(rounded(level + slope * value))
        case model.ByCategory() | model.ByBand():
            return walk.map_children(expression, lambda e: _affine(e, level, slope, rounded))
        case model.Chain(first, steps) if steps[0][0] in "+-":
            terms = [("+", first), *steps]
            constants = (at for at, (_, e) in enumerate(terms) if isinstance(e, model.Number))
            if (constant := next(constants, None)) is None and level:
                constant = len(terms)
                terms.append(("+", model.Number(0.0)))
            moved = [
                (sign, _affine(term, _own_level(level, sign, at == constant), slope, rounded))
                for at, (sign, term) in enumerate(terms)
            ]
            return model.Chain(moved[0][1], tuple(signed(*step) for step in moved[1:]))
    scaled = expression if slope == 1 else _times(expression, slope, rounded)
    return model.Chain(scaled, (signed("+", model.Number(rounded(level))),)) if level else scaled


def _own_level(level: float, sign: str, is_constant: bool) -> float:
    return (level if sign == "+" else -level) if is_constant else 0.0


def _times(expression: Expression, slope: float, rounded: Rounding) -> Expression:
    match expression:
        case model.Chain(model.Number(value), _):
            return replace(expression, first=model.Number(rounded(slope * value)))
    return model.Chain(model.Number(rounded(slope)), (("*", expression),))


def _risk(
    expression: Expression, top: float, level: float, slope: float, rounded: Rounding
) -> Expression:
    """A risk from 0 to `top`, recalibrated: a table entry by entry, and a formula as a whole."""
    match expression:
        case model.Number(value):
            if not 0 < value < top:
                return expression
            return model.Number(rounded(top / (1 + math.exp(-level) * (top / value - 1) ** slope)))
        case model.ByCategory() | model.ByBand():
            return walk.map_children(expression, lambda e: _risk(e, top, level, slope, rounded))
    whole, one = model.Number(top), model.Number(1.0)
    against = model.Chain(model.Chain(whole, (("/", expression),)), (("-", one),))
    powered = against if slope == 1 else model.Power(against, model.Number(rounded(slope)))
    odds = _times(powered, math.exp(-level), rounded)
    return model.Chain(whole, (("/", model.Chain(one, (("+", odds),))),))


class Recalibrator:
    def __init__(self, rulebase: Rulebase, training: Sample, is_binary: bool) -> None:
        """`is_binary` says that the target has two classes, even if the output is a number."""
        self._rulebase, self._training = rulebase, training
        self._output = output = training.output
        self._method = rulebase.method(output)
        self._rules = list(rulebase.active_rules(output.name).values())
        given = training.predictions(rulebase)
        self._counted = given.is_scored
        self._top = certainty_of(output, given.value) if is_binary and not output.values else None
        _require_a_scale(output, self._method, is_binary, self._top)
        self._names = self._levelled()
        is_plain = not (output.values or self._top)
        # A number's level is sought about its mean, so that it does not trade with the slope.
        self._centre = float(np.nanmean(given.value)) if is_plain else 0.0
        self._scale = training.spread if is_plain else 1.0

    def _levelled(self) -> tuple[str, ...]:
        """Of two classes one needs no level, and it is the one to which no rule gives points."""
        classes = self._output.categories
        if len(classes) != 2:
            return classes or (self._output.name,)
        named = [c.name for rule in self._rules for c in self._own(rule)]
        positive = classes[self._training.observed.positive or 0]
        return (max(classes, key=lambda name: (named.count(name), name == positive)),)

    def _own(self, rule: Rule) -> list[model.NamedConclusion]:
        own = (c for c in rule.conclusions if c.output == self._output.name)
        return [c for c in own if isinstance(c, model.NamedConclusion)]

    def fit(self) -> Recalibration:
        """The slope stays 1, and with it most rules' approvals, if the data hardly object."""
        from scipy.optimize import minimize

        def best(slopes: tuple[float, float]) -> tuple[float, Recalibration]:
            bounds = [slopes, *[(-20.0, 20.0)] * len(self._names)]
            start = np.append(1.0, np.zeros(len(self._names)))
            found = minimize(self._loss, start, method="L-BFGS-B", bounds=bounds, tol=1e-9)
            return found.fun, self._recalibration(found.x)

        (flat_loss, flat), (loss, sloped) = best((1.0, 1.0)), best((_LEAST_SLOPE, 1e3))
        levels, slope = sloped if (flat_loss - loss) * self._counted.sum() > 0.5 else flat
        return Recalibration({name: _short(x) for name, x in levels.items()}, _short(slope))

    def _recalibration(self, position: np.ndarray) -> Recalibration:
        slope, *levels = position.tolist()
        shifts = (self._scale * level + (1 - slope) * self._centre for level in levels)
        return Recalibration(dict(zip(self._names, shifts, strict=True)), slope)

    def _loss(self, position: np.ndarray) -> float:
        """The negative log-likelihood for each row."""
        training = self._training
        given = training.candidate(self.rulebase_with(self._recalibration(position), float))
        truth, weights = training.observed.values, training.weights * self._counted
        if given.scores is not None:
            chances = given.scores[np.arange(len(truth)), truth]
        elif self._top:
            chances = (
                np.where(truth == truth.max(), given.value, self._top - given.value) / self._top
            )
        else:
            return 0.5 * math.log(np.mean(training.errors(given)[:, self._counted] ** 2) + 1e-12)
        return float(np.average(-np.log(np.fmax(chances, _LEAST_RISK)), weights=weights))

    def rulebase_with(self, change: Recalibration, rounded: Rounding = _short) -> Rulebase:
        added: list[Rule] = []
        if self._method is Method.VOTE:
            new = {id(rule): self._voting(rule, change, rounded) for rule in self._rules}
        else:
            # In a sum one rule that always fires takes the level. In an average, each rule does.
            additive = self._method.is_additive
            always = [r for r in self._rules if r.condition == model.Always() and r.weight == 1]
            base = always[0] if additive and always else None
            unlevelled = change._replace(levels={})
            new = {
                id(r): self._concluding(
                    r, unlevelled if additive and r is not base else change, rounded
                )
                for r in self._rules
            }
            if additive and base is None:
                name = Namer("level", [rule.name for rule in self._rulebase.rules])("level")
                added.append(self._concluding(Rule(name, model.Always(), ()), change, rounded))
        declarations: list[model.Declaration] = []
        for declaration in self._rulebase.declarations:
            declarations.append(new.get(id(declaration), declaration))
            if declaration is self._rules[-1]:
                declarations += (rule for rule in added if rule.conclusions)
        return replace(self._rulebase, declarations=tuple(declarations))

    def _concluding(self, rule: Rule, change: Recalibration, rounded: Rounding) -> Rule:
        output, waiting, conclusions = self._output.name, dict(change.levels), []
        for conclusion in rule.conclusions:
            if conclusion.output == output and (old := conclusion.expression):
                named = conclusion.name if isinstance(conclusion, model.NamedConclusion) else output
                level = waiting.pop(named, 0.0)
                if self._top:
                    new = _risk(old, self._top, level, change.slope, rounded)
                else:
                    new = _affine(old, level, change.slope, rounded)
                conclusion = replace(conclusion, expression=new)
            conclusions.append(conclusion)
        for name, level in waiting.items():
            amount = model.Number(rounded(level))
            if level and self._output.values:
                conclusions.append(model.NamedConclusion(output, name, expression=amount))
            elif level:
                conclusions.append(model.NumberConclusion(output, amount))
        return replace(rule, conclusions=tuple(conclusions))

    def _voting(self, rule: Rule, change: Recalibration, rounded: Rounding) -> Rule:
        """Shares a rule's vote out anew. Each pair keeps its hesitation, as far as that fits."""
        own = self._own(rule)
        if len(own) < 2:
            return rule
        votes = np.array([support(conclusion) for conclusion in own])
        odds = votes**change.slope * np.exp([change.levels.get(c.name, 0.0) for c in own])
        moved = {}
        for conclusion, vote in zip(own, votes.sum() * odds / (odds.sum() or 1), strict=True):
            vote = min(float(vote), 1.0)
            reach = min((1 - sum(conclusion.pair or (1, 0))) / 2, vote, 1 - vote)
            belief = rounded(vote - reach)
            doubt = min(rounded(max(1 - vote - reach, 0.0)), round(1 - belief, 12))
            moved[id(conclusion)] = replace(conclusion, pair=(belief, doubt))
        return replace(rule, conclusions=tuple(moved.get(id(c), c) for c in rule.conclusions))


def _require_a_scale(output: Variable, method: Method, is_binary: bool, top: float | None) -> None:
    if output.used_from:
        reason = f"it belongs to `{output.used_from}`"
    elif not (method.gives_probabilities or method.is_sugeno):
        reason = f"`method {method}` gives neither a probability nor a sum or average of numbers"
    elif method.is_additive and output.ordered:
        reason = "it is `ordered`, so no rule can add a level for every patient"
    elif is_binary and not output.values and not (top and method is Method.AVERAGE):
        reason = "it is a score, and not a risk from 0 to 1 or in %"
    else:
        return
    raise RulesysError(f"`{output.name}` has no calibration to refit: {reason}")
