"""How two versions of a rulebase differ on a table of patients."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rulesys.engine import Engine, Outcomes, json_value
from rulesys.evaluation.dataset import Cohort, DataSpec, Scored
from rulesys.evaluation.measures import Coverage, coverage
from rulesys.model import Variable
from rulesys.model.names import STATUSES, name_key


class Answer(NamedTuple):
    value: float | str | None
    status: str


class Shift(NamedTuple):
    """Of a number, or of a class's degree, over the patients who have one in both versions."""

    mean_before: float
    mean_after: float
    rose: int
    fell: int
    largest: float
    """With its sign."""


@dataclass(frozen=True)
class _Side:
    output: Variable
    outcomes: Outcomes

    def answer(self, row: int) -> Answer:
        value = json_value(float(self.outcomes.value[row]))
        if value is not None and self.output.values:
            value = self.output.categories[int(value)]
        return Answer(value, STATUSES[self.outcomes.status[row]])

    @cached_property
    def classes(self) -> np.ndarray:
        """Each patient's class as versions are matched; empty for none, or for a number."""
        names = np.array([*map(name_key, self.output.categories), ""])
        codes = np.fmax(self.outcomes.value, -1) if self.output.values else -1
        return names[np.broadcast_to(codes, self.outcomes.value.shape).astype(np.intp)]

    @cached_property
    def scores(self) -> dict[str, np.ndarray]:
        """The value of a number under "", or each class's degree. NaN where there is none."""
        if not self.output.values:
            return {"": self.outcomes.value}
        degrees = self.outcomes.degrees
        return dict(zip(map(name_key, self.output.categories), degrees, strict=True))


def _apart(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The difference, but 0 where it is only rounding, and NaN where either has no value."""
    size = np.nanmax(np.abs([before, after]), initial=0)
    return np.where(np.isclose(before, after, rtol=1e-9, atol=1e-12 * size), 0.0, after - before)


class OutputMovement:
    def __init__(self, before: _Side, after: _Side) -> None:
        self.output, self._sides = after.output, (before, after)
        titles = {"": self.output.name} | {name_key(c): c for c in self.output.categories}
        self.shifts: dict[str, Shift] = {}
        """Under the output's name, or its classes' names; only where something moved."""
        sizes = np.zeros(len(after.classes))
        for key in (key for key in after.scores if key in before.scores):
            old, new = before.scores[key], after.scores[key]
            both = ~np.isnan(moved := _apart(old, new))
            sizes = np.fmax(sizes, abs(moved))
            if (moved := moved[both]).any():
                means = float(old[both].mean()), float(new[both].mean())
                counts = int((moved > 0).sum()), int((moved < 0).sum())
                self.shifts[titles[key]] = Shift(*means, *counts, float(moved[abs(moved).argmax()]))
        self._flipped = before.outcomes.status != after.outcomes.status
        self._flipped |= before.classes != after.classes
        changed = np.flatnonzero(self._flipped | (sizes > 0) & (not self.output.values))
        self.changed: np.ndarray = changed[np.lexsort((-sizes[changed], ~self._flipped[changed]))]
        """The rows whose value or status differs: new classes and statuses first, then by size."""

    def answers(self, row: int) -> tuple[Answer, Answer]:
        return self._sides[0].answer(row), self._sides[1].answer(row)

    @cached_property
    def transitions(self) -> list[tuple[tuple[Answer, ...], int]]:
        """How many went from each class and status to each other, the commonest first."""
        pairs = (self.answers(row) for row in np.flatnonzero(self._flipped).tolist())
        return Counter(
            tuple(a if isinstance(a.value, str) else a._replace(value=None) for a in pair)
            for pair in pairs
        ).most_common()


class Movement:
    """Each version reads the table for itself, since their units and categories may differ."""

    def __init__(self, old: Engine, new: Engine, spec: DataSpec) -> None:
        self.before, self.after = (
            Scored(engine, Cohort(engine, spec.for_rulebase(engine, other)), None, engine.targets)
            for engine, other in ((old, new), (new, old))
        )
        self.cohort = self.after.cohort
        earlier = {name_key(output.name): output for output in old.rulebase.outputs}
        self.outputs = [
            OutputMovement(
                _Side(was, self.before.proof.outcomes[was.name]),
                _Side(output, self.after.proof.outcomes[output.name]),
            )
            for output in new.rulebase.outputs
            if (was := earlier.get(name_key(output.name)))
        ]
        """Those that both versions have."""

    @property
    def measures(self) -> dict[str, tuple[float, float]]:
        """Before and after, if there is a target."""
        before, after = self.before.measures, self.after.measures
        return {name: (before[name], after[name]) for name in after if name in before}

    @property
    def coverage(self) -> dict[str, Coverage]:
        """How many patients each version answered, if there is a target."""
        sides = {"before": self.before, "after": self.after} if self.cohort.output else {}
        return {side: coverage(scored.predictions) for side, scored in sides.items()}

    @property
    def majority(self) -> float | None:
        """The accuracy of always answering with the commonest class."""
        return float(self.after.observed.shares.max()) if self.cohort.kind == "classes" else None

    @property
    def changed(self) -> int:
        """How many patients have some output that changes."""
        return len({row for output in self.outputs for row in output.changed.tolist()})

    def to_dict(self) -> dict[str, Any]:
        measures = {
            name: {"before": json_value(before), "after": json_value(after)}
            for name, (before, after) in self.measures.items()
        }
        return {
            "patients": self.cohort.count,
            "changed": self.changed,
            "outputs": {moved.output.name: dict(self._parts(moved)) for moved in self.outputs},
            "measures": measures,
            "majority": self.majority,
            "coverage": {side: own._asdict() for side, own in self.coverage.items()},
        }

    def _parts(self, moved: OutputMovement) -> Iterator[tuple[str, Any]]:
        def sides(answers: tuple[Answer, ...]) -> dict[str, Any]:
            return {"before": answers[0]._asdict(), "after": answers[1]._asdict()}

        yield "changed", len(moved.changed)
        yield "transitions", [sides(pair) | {"patients": n} for pair, n in moved.transitions]
        shifts = moved.shifts.items()
        yield (
            "shifts",
            {name: dict(zip(s._fields, map(json_value, s), strict=True)) for name, s in shifts},
        )
        rows, cohort = self.cohort.table.index.to_numpy(), self.cohort
        yield (
            "patients",
            [
                {"row": int(rows[at]) + 1, "name": cohort.name_of(at)} | sides(moved.answers(at))
                for at in moved.changed
            ],
        )
