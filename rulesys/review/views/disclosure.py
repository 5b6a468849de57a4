"""Keeps counts of a few patients out of a report, since they can tell one patient's outcome."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rulesys.analysis.rule_statistics import RuleStatistics
from rulesys.evaluation.curves import FEWEST_SHOWN
from rulesys.evaluation.measures import Coverage
from rulesys.model.names import counted


class ShownSplit(NamedTuple):
    """What may be shown of the patients whom a rule covers."""

    classes: list[bool]
    precision: bool


@dataclass(frozen=True)
class Disclosure:
    least: int
    """The smallest count above 0 that is shown. At 1, nothing is hidden."""

    def hides(self, *counts: float) -> bool:
        return any(0 < abs(count) < self.least for count in counts)

    def count(self, count: int, noun: str = "") -> str:
        if self.hides(count):
            return f"fewer than {counted(self.least, noun)}"
        return counted(count, noun)

    def brief(self, count: int) -> str:
        return "a few" if self.hides(count) else counted(count)

    def rough(self, count: int) -> str:
        """For a hidden cell. The bound is so loose that it narrows no small count beside it."""
        if count < 2 * self.least:
            return f"under {2 * self.least}"
        return f"over {self.floor(count):,}"

    def floor(self, count: int) -> int:
        """The least that `rough` says a count is."""
        return max(count // self.least - 1, 0) * self.least

    def part(self, count: int, whole: int) -> str:
        """A count beside its whole, from which the rest could be worked out."""
        if self.hides(whole - count) and count and not self.hides(count):
            return f"all but {self.count(whole - count)}"
        return self.count(count)

    def hidden_cells(self, table: ArrayLike) -> np.ndarray:
        """The small cells, and those that would give one away beside a row's or column's total."""
        counts = np.asarray(table)
        hidden = (counts > 0) & (counts < self.least)
        lines = [*zip(counts, hidden, strict=True), *zip(counts.T, hidden.T, strict=True)]
        settled = not hidden.any()
        while not settled:
            settled = True
            for line, own in lines:
                exposed = own.sum() == 1 or self.hides(line[own].sum())
                if exposed and not own.all():
                    # Hiding a 0 protects little, so the smallest other count goes first.
                    own[min(np.flatnonzero(~own), key=lambda at: (not line[at], line[at]))] = True
                    settled = False
        return hidden

    def split(self, own: RuleStatistics, class_sizes: np.ndarray) -> ShownSplit:
        covered = np.array(own.by_class)
        hidden = self.hidden_cells([covered, class_sizes - covered])[0]
        if self.hides(own.cases, class_sizes.sum() - own.cases):
            hidden[:] = True
        claimed = np.isin(np.arange(len(covered)), own.claim)
        tells = hidden[claimed].any() and hidden[~claimed].any()
        tells |= self.hides(own.cases, own.correct, own.cases - own.correct) or hidden.all()
        return ShownSplit((~hidden).tolist(), not tells)

    def answered(self, coverage: Coverage) -> str:
        """The sentence on how many patients were answered, without its counts if one is small."""
        sentence, unranked = coverage.sentence(), coverage.unanswered - coverage.unscored
        parts = coverage.answered, coverage.estimated, coverage.unanswered, coverage.unscored
        if coverage.answered == coverage.patients or not self.hides(*parts, unranked):
            return sentence
        opening = "Most" if 2 * coverage.answered > coverage.patients else "At most half"
        rest = re.sub(r"\d[\d,]*", "those", sentence.partition(".")[2])
        return f"{opening} of the {coverage.patients:,} patients were answered.{rest}"


EVERYTHING, NO_SMALL_COUNTS = Disclosure(1), Disclosure(FEWEST_SHOWN)
