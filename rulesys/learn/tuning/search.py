"""Searches for better numbers. Every candidate is a whole rulebase, which the engine runs.

A point has one coordinate for each parameter: 0 is the author's number, and ±1 is as far as that
number could plausibly be out. The cost is a negative log posterior for each row, with normal errors
of unknown size and a normal prior on the point. So numbers move only as the data insist.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise, product

import numpy as np

from rulesys.engine import Engine
from rulesys.learn.core.pso import Best, swarm
from rulesys.learn.tuning.parameters import Parameter, ParameterSet
from rulesys.learn.tuning.samples import Sample, candidate_outputs
from rulesys.model import Rulebase, Shape

Values = dict[Parameter, float]

_PRIOR_PRECISION = 4.0
_EXACT = 1e-10
"""A mean squared error below this share of the target's variance counts as none."""
_LEAST_GAP = 0.05
"""Neighbouring positions keep at least this share of the gap between them."""
_FARTHEST_SIZE = 3.0
_NUDGE = 1e-5
_POLISHING_STEPS = 10
_THRESHOLD_STEPS = (0.3, 0.3, 0.15, 0.08, 0.04, 0.02)
_PATIENCE = 20
"""The iterations without a gain after which a swarm stops."""

_overlap = lru_cache(1024)(Shape.overlap)


class ParameterSearch:
    def __init__(self, parameters: ParameterSet, sample: Sample) -> None:
        self._parameters, self._sample = parameters, sample
        self._known: dict[str, np.ndarray] = {}
        self._reach = {
            parameter: reach
            for parameter in parameters.free
            if (reach := self._reach_of(parameter))
        }
        self.moving = list(self._reach)
        """Those that can make a difference to these rows."""
        self._are_coefficients = np.array([p.kind == "coefficient" for p in self.moving], bool)
        variables = parameters.rulebase.variables
        self._whole = [
            p for p in self.moving if p in parameters.thresholds and variables[p.variable].whole
        ]
        """Thresholds on whole numbers, which move in whole steps."""
        self._runs = list(self._runs_of_positions())

    def _values_of(self, name: str) -> np.ndarray:
        """What a variable comes to in each row under the original rulebase."""
        if name not in self._known:
            rulebase = self._parameters.rulebase
            asked = () if rulebase.variables[name].role == "input" else (name,)
            self._known[name] = (
                Engine(rulebase).evaluate_batch(self._sample.patients, asked).values(name)
            )
        return self._known[name]

    def _spread(self, name: str) -> float:
        """A standard deviation that no outlier inflates."""
        known = self._values_of(name)[np.isfinite(self._values_of(name))]
        own = 0.0
        if len(known):
            lower, upper = np.quantile(known, [0.25, 0.75])
            fence = 1.5 * (upper - lower) or math.inf  # Tukey's
            own = float(np.clip(known, lower - fence, upper + fence).std())
        return max(own, self._sample.spread) if name == self._sample.output.name else own

    def _reach_of(self, parameter: Parameter) -> float:
        if parameter.kind == "position":
            return self._spread(parameter.variable)
        if parameter.kind != "coefficient":
            return 1.0 if parameter.kind == "size" else 0.5
        # A coefficient may shift its output by about the output's spread, or its points by 2.
        rulebase, patients = self._parameters.rulebase, self._sample.patients
        start = parameter.start
        nudge = _NUDGE * (abs(start) or 1.0) * (-1 if start == parameter.most else 1)
        nudged = self._parameters.rulebase_with({parameter: start + nudge})
        before, after = (
            candidate_outputs(each, parameter.variable, patients) for each in (rulebase, nudged)
        )
        if before.scores is not None:
            with np.errstate(all="ignore"):
                effects, scale = np.ptp(np.log(after.scores / before.scores), axis=1), 2.0
        else:
            effects, scale = np.abs(after.value - before.value), self._spread(parameter.variable)
        effects = effects[np.isfinite(effects) & (effects > 0)]
        return scale * abs(nudge) / float(np.quantile(effects, 0.95)) if len(effects) else 0.0

    def _runs_of_positions(self) -> Iterator[tuple[float, list[Parameter], float]]:
        """Each variable's positions in rising order, cut into runs between those that stay."""
        positions = defaultdict(list)
        for parameter in sorted(k for k in self.moving if k.kind == "position"):
            positions[parameter.variable].append(parameter)
        for name, run in positions.items():
            fences = {k.start for k in self._parameters.pinned if k[:2] == ("position", name)}
            fences |= set(self._parameters.rulebase.variables[name].domain)
            if run[0].start > 0 and not (self._values_of(name) < 0).any():
                fences.add(0.0)
            for low, high in pairwise(sorted(fences)):
                yield low, [parameter for parameter in run if low < parameter.start < high], high

    def values(self, point: np.ndarray) -> Values:
        values = {}
        for parameter, shift in zip(self.moving, point.tolist(), strict=True):
            value = parameter.start + shift * self._reach[parameter]
            if parameter.kind == "size":
                value = parameter.start * math.exp(min(max(shift, -_FARTHEST_SIZE), _FARTHEST_SIZE))
            values[parameter] = min(max(value, parameter.least), parameter.most)
        for low, run, high in self._runs:
            for parameter, position in zip(run, sorted(values[k] for k in run), strict=True):
                moved = min(max(position, low), high) - parameter.start
                values[parameter] = parameter.start + (1 - _LEAST_GAP) * moved
        for parameter in self._whole:
            values[parameter] = parameter.start + round(values[parameter] - parameter.start)
        return values

    def _is_allowed(self, values: Values, rulebase: Rulebase) -> bool:
        runs = (
            [low, *(values[parameter] for parameter in run), high] for low, run, high in self._runs
        )
        return (
            all(a < b for run in runs for a, b in pairwise(run))
            and all(v * k.start > 0 for k, v in values.items() if k.kind == "size")
            and all(k.least <= v <= k.most for k, v in values.items())
            and not any(
                _overlap(term.shape, term.against) is not None
                for variable in rulebase.variables.values()
                for term in variable.terms
                if isinstance(term.against, Shape)
            )
        )

    def errors(self, values: Values) -> np.ndarray | None:
        """None if the numbers put positions out of order, or μ + ν above 1."""
        rulebase = self._parameters.rulebase_with(values)
        if not self._is_allowed(values, rulebase):
            return None
        return self._sample.errors(self._sample.candidate(rulebase)).ravel()

    @staticmethod
    def _misfit(errors: np.ndarray | None) -> float:
        return math.inf if errors is None else 0.5 * math.log(np.mean(errors**2) + _EXACT)

    def cost(self, point: np.ndarray) -> float:
        prior = 0.5 * _PRIOR_PRECISION * float(point @ point) / len(self._sample)
        return self._misfit(self.errors(self.values(point))) + prior

    def swarm(self, particles: int, iterations: int, rng: np.random.Generator) -> Iterator[Best]:
        start = np.zeros(len(self.moving))
        bound = np.where(self._are_coefficients, 4.0, 2.0)
        found = swarm(
            self.cost,
            start,
            -bound,
            bound,
            particles=particles,
            iterations=iterations,
            rng=rng,
            # The author's numbers are a good guess, and a particle that changes many of them
            # much is nearly always worse.
            scatter=min(0.5, 1 / math.sqrt(len(start))),
        )
        costs, least_gain = [], 0.2 / len(self._sample)
        for best in found:
            costs.append(best.cost)
            settled = len(costs) > _PATIENCE and costs[-1 - _PATIENCE] - best.cost < least_gain
            if settled or len(costs) > iterations:
                # A swarm finds the right valley, but is slow to reach its floor.
                *_, best = self.hybrid(_POLISHING_STEPS, self._thresholds_stepped(best))
                yield best
                return
            yield best

    def _thresholds_stepped(self, best: Best) -> np.ndarray:
        """Thresholds have no gradient, so each in turn is moved, in ever smaller steps."""
        point, cost = best
        axes = [at for at, p in enumerate(self.moving) if p in self._parameters.thresholds]
        for step, at in product(_THRESHOLD_STEPS, axes):
            for shift in (step, -step):
                moved = point + shift * (np.arange(len(point)) == at)
                if (after := self.cost(moved)) < cost:
                    point, cost = moved, after
                    break
        return point

    def hybrid(self, epochs: int, start: np.ndarray | None = None) -> Iterator[Best]:
        """Least squares for the conclusions, while the terms move against the gradient.

        Each derivative takes a run of the engine, so small steps would be dear. The step is
        instead as long as the curvature allows (Levenberg and Marquardt), and conclusions, on
        which the output depends almost linearly, are hardly damped.
        """
        identity, damped = np.eye(len(self.moving)), np.where(self._are_coefficients, 0.01, 1.0)
        point = np.zeros(len(self.moving)) if start is None else start
        damping, prior = 0.1, _PRIOR_PRECISION / len(self._sample)
        yield Best(point, cost := self.cost(point))
        for _ in range(epochs):
            errors = self.errors(self.values(point))
            assert errors is not None
            slopes = np.array([self._slope(point, errors, axis) for axis in identity])
            size = errors @ errors + _EXACT * len(errors)
            curvature = slopes @ slopes.T / size + prior * identity
            gradient = slopes @ errors / size + prior * point
            # A threshold has no slope, and the prior alone would drag it back.
            gradient[~slopes.any(axis=1) & ~self._are_coefficients] = 0
            for _ in range(12):
                brake = np.diag(damping * damped * curvature.diagonal())
                moved = point - np.linalg.solve(curvature + brake, gradient)
                if (saved := cost - self.cost(moved)) > 0:
                    break
                damping *= 5
            else:
                return
            point, cost, damping = moved, cost - saved, damping / 5
            yield Best(point, cost)
            if saved < 0.02 / len(self._sample):
                return

    def _slope(self, point: np.ndarray, errors: np.ndarray, axis: np.ndarray) -> np.ndarray:
        here = self.values(point)
        for nudge in (_NUDGE, -_NUDGE):
            there = self.values(point + nudge * axis)
            if there != here and (nudged := self.errors(there)) is not None:
                # A row that jumps, at a vertical edge or a tie, says nothing about the slope.
                return np.where(np.abs(nudged - errors) < 0.01, (nudged - errors) / nudge, 0.0)
        return np.zeros_like(errors)

    def tidied(self, point: np.ndarray) -> Values:
        """Gives the author's number back wherever that costs little, and shortens the others."""
        values = self.values(point)
        misfit = self._misfit(self.errors(values))
        for at in np.argsort(np.abs(point), kind="stable"):
            parameter = self.moving[at]
            scale = abs(values[parameter]) if parameter.kind == "size" else self._reach[parameter]
            coarsest = -math.floor(math.log10(scale / 2))
            shorter = dict.fromkeys(round(values[parameter], coarsest + more) for more in range(9))
            for value in (parameter.start, *(() if parameter in self._whole else shorter)):
                candidate = values | {parameter: value + 0.0}
                allowance = (0.5 if value == parameter.start else 0.05) / len(self._sample)
                if (after := self._misfit(self.errors(candidate))) <= misfit + allowance:
                    values, misfit = candidate, after
                    break
        better = misfit < self.cost(np.zeros(len(self.moving)))
        return {
            parameter: value
            for parameter, value in values.items()
            if better and value != parameter.start
        }
