"""What a change does: to the scores, to patients, to tests and to approvals."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rulesys.analysis.examples import ExampleResult
from rulesys.review.edition import Edition


@dataclass(frozen=True)
class Effect:
    title: str
    before: Edition
    after: Edition

    @property
    def changes_meaning(self) -> bool:
        return self.before.behaviour is not self.after.behaviour

    @cached_property
    def flips(self) -> np.ndarray | None:
        """The patients whose answer changes, if the two versions can be compared."""
        before, after = self.before.scored, self.after.scored
        if not (before and after and before.cohort is after.cohort):
            return None
        return np.flatnonzero(after.flipped(before))

    @cached_property
    def balance(self) -> tuple[int, int]:
        """How many patients become right, and how many become wrong."""
        before, after = self.before.scored, self.after.scored
        if self.flips is None or not (before and after):
            return 0, 0
        was, now = before.mistaken, after.mistaken
        return int(np.count_nonzero(was & ~now)), int(np.count_nonzero(now & ~was))

    @cached_property
    def broken(self) -> list[ExampleResult]:
        return _failing_only_in(self.after, self.before)

    @cached_property
    def mended(self) -> list[ExampleResult]:
        return _failing_only_in(self.before, self.after)

    @cached_property
    def cleared(self) -> list[str]:
        """The rules that lose an approval."""
        old, new = self.before.cards, self.after.cards
        return [
            after.name
            for before, after in zip(old, new, strict=False)
            if len(old) == len(new) and before.state == "accepted" and after.state == "open"
        ]


def _failing_only_in(edition: Edition, other: Edition) -> list[ExampleResult]:
    failing = [result.example for result in other.behaviour.tests.failed]
    return [result for result in edition.behaviour.tests.failed if result.example not in failing]
