"""The rules that a scorecard may choose from."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from rulesys.learn.core.findings import Finding, InTerm, OneOf, Ramp, Unmeasured, strength
from rulesys.learn.core.glm import ScoreTest
from rulesys.learn.core.naming import readable
from rulesys.learn.core.training import Training

RAMPS = ((25, 75), (2, 98), (10, 90), (2, 75), (25, 98), (2, 50), (50, 98), (75, 98), (2, 25))
"""The percentiles between which a term may run."""
FLAG_RIDGE = 3.0
"""A flag varies about twice as much as a wide ramp, so a point on it is a larger claim."""

_TAILS = ((90, 99), (96, 99), (98, 99), (1, 10), (1, 4), (1, 2))
"""For a small group at either end. Like a list of values, such a term must prove itself."""
_MOVES = (0, -1, 1, -4, 4, -12, 12)
"""In percentiles, for one end of a ramp."""
_FEWEST_CASES = 5
_LONGEST_LIST = 12
_MOST_PAIRED = 80
_MOST_CELLS = 1 << 23
"""Candidates × rows. Beyond it, the variables that rank last are passed over."""


class Candidate(NamedTuple):
    findings: tuple[Finding, ...]
    ridge: float = 1.0
    narrowness: float = 0.0
    """The share of the patients that lie outside a ramp's slope."""
    toll: float = 0.0
    """The gain in log-likelihood that chance alone could give one like it."""

    @property
    def is_plain(self) -> bool:
        """Whether it was listed without a look at the target."""
        return not self.toll

    @property
    def position(self) -> int:
        """Of its first variable."""
        return self.findings[0].position

    @property
    def ramp(self) -> Ramp | None:
        """Its finding, if that is a lone ramp."""
        first = self.findings[0]
        return first if len(self.findings) == 1 and isinstance(first, Ramp) else None

    @property
    def is_group(self) -> bool:
        """Whether it marks out some patients, rather than a trend across them."""
        return self.narrowness > 0.7 or not isinstance(self.findings[0], Ramp | InTerm)

    def having(self, which: int, finding: Finding) -> "Candidate":
        return self._replace(
            findings=(*self.findings[:which], finding, *self.findings[which + 1 :])
        )


class Pool:
    def __init__(self, training: Training) -> None:
        self.training = training
        self._percentiles = cache(self._find_percentiles)
        self._knot = cache(self._find_knot)
        self.candidates: list[Candidate] = []
        for count, at in enumerate(training.ranking or range(len(training.variables))):
            if count < 20 or len(self.candidates) * len(training.target) < _MOST_CELLS:
                self.candidates += self._of_variable(at)
        self.strengths = self.strengths_of(self.candidates)
        self.chance = math.log(1 + len(self.candidates))
        """The gain that the best of so many would have on noise."""

    def strengths_of(self, candidates: Sequence[Candidate]) -> np.ndarray:
        strengths = np.empty((len(candidates), len(self.training.target)))
        for row, candidate in zip(strengths, candidates, strict=True):
            row[:] = strength(candidate.findings, self.training)
        return strengths

    def _find_percentiles(self, position: int) -> list[float]:
        known = np.sort(self.training.known(position))
        return known[(np.arange(101) * (len(known) - 1) + 50) // 100].tolist()

    def _find_knot(self, position: int, percentile: int) -> float:
        values = self._percentiles(position)
        spread = values[75] - values[25] or values[100] - values[0]
        return readable(values[percentile], spread)

    def _of_variable(self, at: int) -> Iterator[Candidate]:
        training = self.training
        variable, absent = training.variables[at], int(training.unknown[:, at].sum())
        if variable.values:
            for code in range(len(variable.values) if len(variable.values) > 2 else 1):
                yield Candidate((OneOf(at, False, (code,)),), FLAG_RIDGE)
            yield from self._lists(at)
        elif variable.terms:
            yield from (Candidate((InTerm(at, False, term),), 1.5) for term in variable.terms)
        else:
            spans = {(self._knot(at, a), self._knot(at, b)): b - a for a, b in RAMPS}
            spans = {ends: width for ends, width in spans.items() if ends[0] < ends[1]}
            if not spans and self._knot(at, 0) < self._knot(at, 100):  # nearly constant
                spans = {(self._knot(at, 0), self._knot(at, 100)): 100}
            for ends, width in spans.items():
                yield Candidate((Ramp(at, False, *ends),), 1.0, 1 - width / 100)
            tails = {(self._knot(at, a), self._knot(at, b)) for a, b in _TAILS} - spans.keys()
            for ends in sorted(ends for ends in tails if ends[0] < ends[1]):
                yield Candidate((Ramp(at, False, *ends),), 0.5, 0.9, toll=1.0)
        if training.missing_indicators and variable.role == "input" and absent >= _FEWEST_CASES:
            yield Candidate((Unmeasured(at, False),), FLAG_RIDGE, toll=8.0)

    def _lists(self, at: int) -> Iterator[Candidate]:
        """The values in which a class is commonest, or rarest, taken together."""
        count = len(self.training.variables[at].values)
        known = ~self.training.unknown[:, at]
        codes, labels = self.training.values[known, at].astype(np.intp), self.training.labels
        weights, lists = self.training.weights[known], set()
        sizes = np.bincount(codes, weights, count) + _FEWEST_CASES
        for label in labels[len(labels) == 2 :, known] if count > 3 and known.any() else ():
            excess = np.bincount(codes, weights * (label - label.mean()), count) / sizes
            order = np.argsort(excess, kind="stable").tolist()
            for length in range(2, min(count // 2, _LONGEST_LIST) + 1):
                lists |= {tuple(sorted(order[:length])), tuple(sorted(order[-length:]))}
        for listed in sorted(lists):
            toll = math.log(math.comb(count, len(listed)))
            yield Candidate((OneOf(at, False, listed),), FLAG_RIDGE, toll=toll)

    def _coarse(self, position: int) -> list[Finding]:
        """A few findings that between them describe a variable."""
        own = [c for c in self.candidates if c.position == position and c.is_plain]
        halves = [c for c in own if abs(c.narrowness - 0.5) < 0.05]
        return [candidate.findings[0] for candidate in (halves or own)[:6]]

    def interactions(self) -> list[Candidate]:
        """Two-clause rules that span the interactions which the screening found."""
        found = []
        for a, b in self.training.interactions:
            both = list(product(self._coarse(a), self._coarse(b)))
            found += [Candidate(pair, 0.1 * len(both)) for pair in both]
        return found

    def nudged(self, candidate: Candidate, which: int) -> list[Candidate]:
        """The same rule with the ends of one ramp moved a little."""
        if not isinstance(ramp := candidate.findings[which], Ramp):
            return []
        percentiles = self._percentiles(ramp.position)

        def near(end: float) -> list[float]:
            middle = sum(np.searchsorted(percentiles, end, side) for side in ("left", "right")) // 2
            moved = (self._knot(ramp.position, min(max(middle + m, 0), 100)) for m in _MOVES)
            return sorted({end, *moved})

        ramps = (
            replace(ramp, start=a, end=b) for a, b in product(near(ramp.start), near(ramp.end))
        )
        return [
            candidate.having(which, moved)
            for moved in ramps
            if moved.start < moved.end and moved != ramp
        ]

    def _sides(self, finding: Finding) -> list[Finding]:
        """Those that mark out a group. "Not lung cancer and not deeply unconscious" does not, and
        the other corner says the same beside a rule for each."""
        if len(self.training.variables[finding.position].values) == 2:
            return [finding, finding.opposite()]
        share = strength([finding], self.training).mean()
        shares = {finding: share, finding.opposite(): 1 - share}
        return [side for side, own in shares.items() if own < 0.7]

    def pairs(self, gains: np.ndarray, test: ScoreTest) -> list[Candidate]:
        """Two-clause rules, where the screening found that two variables interact."""
        joined = {position for pair in self.training.interactions for position in pair}
        if not joined:
            return []
        chosen: dict[tuple, int] = {}
        for at, candidate in enumerate(self.candidates):
            finding = candidate.findings[0]
            # Of a variable's ramps, the middle one and the best.
            if candidate.is_plain and finding.position in joined:
                chosen.setdefault((finding.position if type(finding) is Ramp else finding,), at)
        best = [at for at in np.argsort(-gains)[:3] if self.candidates[at].is_plain]
        paired = sorted({*chosen.values(), *best}, key=lambda at: (-gains[at], at))[:_MOST_PAIRED]
        if len(paired) < 2:
            return []
        findings = [self.candidates[at].findings[0] for at in paired]
        together = test.products(self.strengths[paired])
        positions = np.array([finding.position for finding in findings])
        together[positions[:, None] >= positions] = 0
        toll = math.log(np.count_nonzero(positions[:, None] < positions) + 1) + 1
        found = []
        for flat in np.argsort(-together, axis=None)[:3]:
            a, b = (findings[at] for at in divmod(flat, len(paired)))
            if together.flat[flat] > toll + 2:
                corners = product(self._sides(a), self._sides(b))
                found += [Candidate(corner, 1.0, toll=toll) for corner in corners]
        return found
