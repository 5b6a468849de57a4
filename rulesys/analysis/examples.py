"""Runs the tests that a rulebase carries, and finds the rules that none of them fires."""

from dataclasses import dataclass
from typing import Any

from rulesys.analysis.wording import outcome_text
from rulesys.engine import Engine, Evaluation, Outcome
from rulesys.language.phrases import expectation_text, pair_text
from rulesys.model import Example, Expectation, ExpectBounds, ExpectValue
from rulesys.model.names import STATUSES

TOLERANCE = 1e-9
FIRES = 0.01
"""The least strength at which a test counts as having exercised a rule."""


@dataclass(frozen=True)
class ExampleResult:
    example: Example
    failures: tuple[tuple[Expectation, str], ...]
    """Each expectation that was not met, with what happened instead."""
    notes: tuple[str, ...]


@dataclass(frozen=True)
class ExampleRun:
    results: tuple[ExampleResult, ...]
    fired: tuple[int, ...]
    """The positions of the rules that some test fired."""
    unfired: tuple[int, ...]
    """Those of the others, apart from rejected rules."""

    @property
    def failed(self) -> list[ExampleResult]:
        return [result for result in self.results if result.failures]

    def to_dict(self, engine: Engine) -> dict[str, Any]:
        rulebase = engine.rulebase
        tests = [
            {
                "title": result.example.title,
                "line": result.example.place.line,
                "passed": not result.failures,
                "failures": [message for _, message in result.failures],
            }
            for result in self.results
        ]
        unfired = [
            {"rule": rulebase.rule_name(at), "line": rulebase.rules[at].place.line}
            for at in self.unfired
        ]
        total = len(self.fired) + len(self.unfired)
        return {
            "passed": len(tests) - len(self.failed),
            "failed": len(self.failed),
            "tests": tests,
            "coverage": {"rules": total, "fired": len(self.fired), "unfired": unfired},
        }


def run_examples(engine: Engine, *, coverage: bool = True) -> ExampleRun:
    rulebase = engine.rulebase
    unfired = {at for at, rule in enumerate(rulebase.rules) if not rule.rejected and coverage}
    active = set(unfired)
    results = []
    for example in rulebase.examples:
        evaluation = Evaluation(engine, example.patient)
        failures = tuple(
            (expected, f"expected {expectation_text(expected)}, but {found}")
            for expected in example.expectations
            if (found := _miss(expected, evaluation))
        )
        results.append(ExampleResult(example, failures, tuple(evaluation.notes)))
        for output in rulebase.outputs:
            if not unfired.isdisjoint(rulebase.concluding[output.name]):
                rules = evaluation.trace(output.name).rules
                # The least firing counts: a rule that only might fire has not been tested.
                unfired -= {rule.position for rule in rules if rule.firing.low >= FIRES}
    return ExampleRun(tuple(results), tuple(sorted(active - unfired)), tuple(sorted(unfired)))


def _miss(expected: Expectation, evaluation: Evaluation) -> str:
    """What was found, if it is not what was expected."""
    outcome = evaluation[expected.variable]
    within = TOLERANCE if expected.within is None else expected.within

    def near(found: float | None, wanted: float) -> bool:
        return found is not None and abs(found - wanted) <= within + 1e-15 * abs(wanted)

    if isinstance(expected, ExpectValue):
        met = near(outcome.value, expected.value)
    elif isinstance(expected, ExpectBounds):
        met = near(outcome.low, expected.low) and near(outcome.high, expected.high)
    elif expected.name in STATUSES:
        met = outcome.status == expected.name
    else:
        met = outcome.value == expected.name
        if met and expected.pair:
            _, mu, nu, _ = outcome.classes[expected.name]
            if not (near(mu, expected.pair[0]) and near(nu, expected.pair[1])):
                return f"its pair is {pair_text((round(mu, 10), round(nu, 10)))}"
    return "" if met else _found(outcome, evaluation)


def _found(outcome: Outcome, evaluation: Evaluation) -> str:
    variable = evaluation.engine.rulebase.variables[outcome.name]
    return f"got {outcome_text(outcome, variable, digits=10)}" + " (ok)" * (outcome.status == "ok")
