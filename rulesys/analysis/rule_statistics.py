"""What each rule does on some patients: whom it covers, and how often it is right.

A learned rule's `evidence` and the review page's "Covers" are both counted here.
"""

import datetime
from dataclasses import dataclass, replace
from functools import cached_property
from graphlib import CycleError

import numpy as np

from rulesys.engine import BatchResult, Engine, Outcomes, Patients, constant_value, support
from rulesys.evaluation.dataset import Scored
from rulesys.evaluation.metrics import ratio, wilson
from rulesys.evaluation.predictions import Observed, Predictions
from rulesys.model import Evidence, Method, NamedConclusion, Review, Rule, Rulebase
from rulesys.model.walk import reads

_ROUNDING = 1e-9
COVERS = 0.5 - _ROUNDING
"""The least degree at which a rule applies to a patient, allowing for rounding at a half."""
NEAR = 0.5
"""A number counts as right within this many standard deviations of the target."""

_TRIAL = Review("rejected", "", datetime.date.min)
_CELLS_AT_ONCE = 2_000_000
_ROWS_AT_ONCE = 4096
"""Few enough for their working to stay in the processor's cache."""


@dataclass(frozen=True)
class RuleStatistics:
    covered: np.ndarray
    """The patients to whom it applies, whatever their unknown values are."""
    unsure: int
    """How many more it would cover for some values of what is unknown."""
    by_class: tuple[int, ...]
    """The covered patients' true classes, counted."""
    claim: tuple[int, ...]
    """The classes that it speaks for. None at all, if that depends on the patient."""
    prevalence: float
    """The share of all patients who are in those classes."""
    wrong: np.ndarray
    """The covered patients who are not in a claimed class; with no claim, who are misjudged."""
    precision: float
    """The share of the covered who are not wrong. Like `prevalence`, it allows for censoring."""
    on_target: bool
    """Whether it concludes the output that is compared with the target."""

    @cached_property
    def cases(self) -> int:
        return int(np.count_nonzero(self.covered))

    @cached_property
    def correct(self) -> int:
        return self.cases - int(np.count_nonzero(self.wrong))

    @property
    def interval(self) -> tuple[float, float]:
        return wilson(self.precision * self.cases, self.cases)


class CohortCoverage:
    """Whom each rule covers. A value that is unknown stays open, and is never filled in."""

    def __init__(
        self, engine: Engine, patients: Patients, output: str = "", observed: Observed | None = None
    ) -> None:
        """`observed` is what `output` is compared with."""
        self._rulebase, self._output, self._observed = engine.rulebase, output, observed
        self._engine, rulebase = engine, engine.rulebase
        # An output that others read is proved first, as that tells them more than its bounds do.
        read = set(reads(*rulebase.rules, *rulebase.variables.values()))
        self._patients, self._read = patients, [n for n in rulebase.concluding if n in read]
        self._weights = np.ones(patients.count) if observed is None else observed.row_weights
        self.counted = self._weights > 0
        """Everyone but those whose follow-up ended before their outcome could be known."""
        shape = len(rulebase.rules), patients.count
        self._covered, self._possible = np.zeros(shape, bool), np.zeros(shape, bool)
        self._meeting: dict[str, dict[int, np.ndarray]] = {
            output.name: {at: self.counted.copy() for at in rulebase.concluding[output.name]}
            for output in rulebase.outputs
            if output.ordered
        }
        """For each ordered output's rules: the patients who meet them, before precedence."""
        most = max(map(len, rulebase.concluding.values()), default=0)
        step = min(_CELLS_AT_ONCE // (most + 1) + 1, _ROWS_AT_ONCE)
        for start in range(0, patients.count, step):
            self._add(slice(start, start + step))
        self._covered &= self.counted
        self._possible &= self.counted

    @cached_property
    def batch(self) -> BatchResult:
        return self._engine.evaluate_batch(self._patients, self._read)

    def _add(self, rows: slice) -> None:
        rulebase = self._rulebase
        batch = self._engine.evaluate_batch(self._patients[rows], self._read)
        for output in (v for v in rulebase.outputs if rulebase.concluding[v.name]):
            for at, (low, high) in batch.firings(output.name, "applied").items():
                self._covered[at, rows] |= low >= COVERS
                self._possible[at, rows] |= high >= COVERS
            if rulebase.method(output) in (Method.AVERAGE, Method.VOTE):
                self._add_leaders(batch, output.name, rows)
            if output.ordered:
                for at, (low, _) in batch.firings(output.name, "condition").items():
                    self._meeting[output.name][at][rows] &= low >= COVERS

    def _add_leaders(self, batch: BatchResult, output: str, rows: slice) -> None:
        """In an average only the proportions count, and products of many degrees are all small.

        So the rule with the largest share covers the patient too.
        """
        if not (shares := batch.firings(output, "share")):
            return
        positions, (low, high) = list(shares), np.array(list(shares.values())).swapaxes(0, 1)
        leads = np.arange(len(positions))[:, None] == low.argmax(axis=0)
        best, rival = low.max(axis=0), np.where(leads, 0, high).max(axis=0)
        self._covered[positions, rows] |= leads & (best > 0) & (best >= rival - _ROUNDING)
        self._possible[positions, rows] |= high > best + _ROUNDING
        self._possible[positions, rows] |= leads & (best > 0)

    @staticmethod
    def of(scored: Scored) -> "CohortCoverage":
        cohort = scored.cohort
        observed = cohort.observed if cohort.output else None
        return CohortCoverage(scored.engine, scored.patients, cohort.output, observed)

    def rule(self, position: int) -> RuleStatistics:
        rule, covered = self._rulebase.rules[position], self._covered[position]
        unsure = int(np.count_nonzero(self._possible[position] & ~covered))
        on_target = any(conclusion.output == self._output for conclusion in rule.conclusions)
        counts: list[int] = []
        claim: tuple[int, ...] = ()
        prevalence = 0.0
        if (observed := self._observed) is not None and observed.classes:
            counts = [int(np.count_nonzero(covered & own)) for own in self._in_class]
            claim = claimed_classes(self._rulebase, rule, self._output)
        if claim and observed is not None:
            prevalence = float(self._shares[list(claim)].sum())
            wrong = covered & ~self._in_class[list(claim)].any(axis=0)
        else:
            wrong = covered & self._misjudged
        precision = ratio(
            *(self._weights.compress(own).sum() for own in (covered & ~wrong, covered))
        )
        return RuleStatistics(
            covered, unsure, tuple(counts), claim, prevalence, wrong, precision, on_target
        )

    @cached_property
    def _in_class(self) -> np.ndarray:
        assert self._observed is not None
        return np.arange(len(self._observed.classes))[:, None] == self._observed.values

    @cached_property
    def _shares(self) -> np.ndarray:
        assert self._observed is not None
        return self._observed.shares

    def values(self, name: str) -> np.ndarray:
        """A variable's number or category code for each patient; NaN where it has no one value."""
        is_output = name in self._rulebase.concluding
        return self._outcomes(name).value if is_output else self.batch.values(name)

    def _outcomes(self, output: str) -> Outcomes:
        if output in self.batch.outcomes:
            return self.batch.outcomes[output]
        return self._engine.evaluate_batch(self._patients, [output]).outcomes[output]

    @cached_property
    def _misjudged(self) -> np.ndarray:
        observed, nobody = self._observed, np.zeros(self._patients.count, bool)
        if observed is None:
            return nobody
        outcomes = self._outcomes(self._output)
        value = Predictions.of_outcomes(self._rulebase, self._output, outcomes).value
        if not observed.classes:
            return ~(np.abs(value - observed.values) <= NEAR * observed.values.std())
        return value != observed.values if self._rulebase.variables[self._output].values else nobody

    def taken_by(self, position: int) -> dict[int, int]:
        """Of the patients who meet a rule's condition, how many each earlier rule takes."""
        rulebase, found = self._rulebase, {}
        for output in ordered_outputs(rulebase, rulebase.rules[position]):
            left = self._meeting[output][position] & ~self._covered[position]
            for earlier in (at for at in rulebase.active_rules(output) if at < position):
                if count := int(np.count_nonzero(left & self._meeting[output][earlier])):
                    found[earlier] = count
                    left = left & ~self._meeting[output][earlier]
        return found


def with_evidence(engine: Engine, patients: Patients, output: str, observed: Observed) -> Rulebase:
    """The engine's rulebase, with each rule's `evidence` counted on these patients."""
    coverage, rulebase = CohortCoverage(engine, patients, output, observed), engine.rulebase
    counted = {}
    for position, rule in enumerate(rulebase.rules):
        own = coverage.rule(position)
        counted[id(rule)] = replace(rule, evidence=Evidence(own.cases, own.correct))
    declarations = tuple(counted.get(id(d), d) for d in rulebase.declarations)
    return replace(rulebase, declarations=declarations)


def ordered_outputs(rulebase: Rulebase, rule: Rule) -> list[str]:
    names = dict.fromkeys(conclusion.output for conclusion in rule.conclusions)
    return [name for name in names if rulebase.variables[name].ordered]


def claimed_classes(rulebase: Rulebase, rule: Rule, output: str) -> tuple[int, ...]:
    """The classes of `output` that a rule favours most. Negative points favour all the others."""
    variable = rulebase.variables[output]
    if not variable.values:
        return ()
    favour = np.zeros(len(variable.values))
    for conclusion in rule.conclusions:
        if conclusion.output == output and isinstance(conclusion, NamedConclusion):
            points = conclusion.expression
            if points and any(reads(points)):
                return ()
            amount = constant_value(points) if points else support(conclusion)
            favour[int(variable.code(conclusion.name))] = amount
    best = np.flatnonzero(favour == favour.max())
    return tuple(best.tolist()) if len(best) < len(favour) else ()


def toggled(scored: Scored, position: int) -> Scored | None:
    """The results without a rule; or with it, if it stands rejected and would close no cycle."""
    rule = scored.rulebase.rules[position]
    other = replace(rule, reviews=() if rule.rejected else (_TRIAL,))
    try:
        return Scored(Engine(scored.rulebase.replacing(rule, other)), scored.cohort)
    except CycleError:
        return None
