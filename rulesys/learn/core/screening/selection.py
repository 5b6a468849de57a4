"""Forward selection at a false discovery rate.

Inputs enter a plain model one at a time, each tested beside those already in. The k-th of m needs
a p-value below q·k / (m + 1 − k(1 − q)), which keeps the false discovery rate near q (Benjamini and
Gavrilov, 2009). So the bar is high where few inputs matter, and a table of pure noise passes it
about once in 1/q times.

Pairs are tested for an interaction, and for a difference that says more than either. The score test
proposes, and the likelihood ratio decides, since the first overrates a few events in a rare group.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtr

from rulesys.learn.core.glm import (
    INTERCEPT_RIDGE,
    Fit,
    ScoreTest,
    against_first,
    expectation,
    fit_glm,
    starting_intercepts,
)
from rulesys.learn.core.screening.effects import Effect, basis_of, normal_scores
from rulesys.learn.core.screening.small_effects import small_effects
from rulesys.learn.core.training import Training

_MOST_ROWS = 20_000
_MOST_PAIRED = 400
_RIDGE = 0.3
_MANY_KEPT = 12
_MOST_SUSPECTS = 2
_CLOSE = 0.6
"""The correlation from which two inputs go closely together."""
_RIVAL = 1.75
"""In standard errors: an input that alone comes this near to the best cannot be told from it."""
_OVERLAP_ALLOWANCE = 0.6
"""How many overlapping inputs may pass by luck, on average, if they add something together."""
_PAIR_RATES = (0.15, 0.3, 1.0)
"""The share of q that is spent on pairs, by how many of the two are in the model already."""


def _chance_of(effect: np.ndarray, test: ScoreTest) -> float:
    """The one-sided p-value of a given effect, which is fitted classes × rows."""
    scores, covariance = test.information(effect, 1e-9)
    return float(ndtr(-np.trace(scores) / np.einsum("ccc", covariance) ** 0.5))


class _Proposal(NamedTuple):
    p: float
    """Allowing for all the forms that were tried."""
    position: int
    effect: Effect
    allowance: float
    """The ratio of `p` to the p-value of that form alone."""


class _Selection:
    def __init__(self, training: Training, rate: float) -> None:
        self.rate, self.weights, self.forced = rate, training.weights, training.forced
        self.derived = {at for at, v in enumerate(training.variables) if v.role != "input"}
        """An expert's own values, which never give way to their parts."""
        self.bases = [basis_of(training, at) for at in range(len(training.variables))]
        # Ranks keep one extreme target from making a rule of its patient.
        self.labels = training.labels if training.classes else normal_scores(training.target)[None]
        self.freedom = max(len(np.unique(training.target)) - 1, 1) if training.classes else 1
        self.kept: list[int] = []
        self.pairs: list[tuple[int, int]] = []
        self.curved = np.zeros(len(self.bases))
        """What each input gained, if its effect is no trend."""
        self.design = np.ones((1, len(self.weights)))
        self.totals = np.zeros(self.labels.shape)
        self.coefficients = starting_intercepts(self.labels, self.weights)
        self._refit()

    def _refit(self) -> None:
        ridge = np.append(INTERCEPT_RIDGE, np.full(len(self.design) - 1, _RIDGE))
        self.fit = fit_glm(
            self.design, self.labels, ridge, weights=self._precision(), start=self.coefficients
        )
        self.coefficients = self.fit.coefficients
        self.totals = self.coefficients @ self.design
        self._row_weights = self.fit.variances.mean(axis=0)

    def _precision(self) -> np.ndarray:
        """For a number, the weights are divided by the variance that is still unexplained."""
        if len(self.labels) > 1:
            return self.weights
        spare = max(self.weights.sum() - len(self.design), 1)
        return self.weights / (self.weights @ (self.labels - self.totals)[0] ** 2 / spare + 1e-6)

    def _p(self, gain: float | np.ndarray, columns: int | np.ndarray = 1) -> np.ndarray:
        return np.maximum(chdtrc(columns * self.freedom, 2 * np.maximum(gain, 0)), 1e-300)

    def _threshold(self, k: int = 0) -> float:
        """The p-value that the k-th input needs; by default, the next one."""
        k = min(k or len(self.kept) + 1, len(self.bases))
        return self.rate * k / (len(self.bases) + 1 - k * (1 - self.rate))

    def _proposal(self, at: int, test: ScoreTest) -> tuple[float, _Proposal]:
        """With the negative of its gain."""
        basis = self.bases[at]
        scores, covariance = test.information(basis.columns, _RIDGE)
        gains = test.gains(scores, covariance, [own for own, _ in basis.effects])
        sizes = np.array([len(own) for own, _ in basis.effects])
        alone = self._p(gains, sizes)
        # Wilson's harmonic mean p-value. Past its floor, the gains themselves decide.
        shares = np.array([effect.prior for effect in basis.effects]) / alone
        best = max(range(len(gains)), key=lambda i: (shares[i], gains[i] - 2 * sizes[i]))
        p = 1 / shares.sum()
        return -gains[best], _Proposal(p, at, basis.effects[best], p / alone[best])

    def proposals(self, test: ScoreTest) -> list[_Proposal]:
        found = [self._proposal(at, test) for at in range(len(self.bases)) if at not in self.kept]
        return [own for _, own in sorted(found, key=lambda f: (float(f"{f[1].p:.6e}"), f[0]))]

    def _extension(self, columns: np.ndarray) -> Fit:
        """Fits only the part of the columns that the design lacks, which is quick and errs on the
        side of too little gain."""
        weighted = self.design * self._row_weights
        gram = weighted @ self.design.T + 1e-6 * np.eye(len(weighted))
        new = columns - np.linalg.solve(gram, weighted @ columns.T).T @ self.design
        design = np.vstack([self.design[:1], new])
        return fit_glm(
            design,
            self.labels,
            np.full(len(design), _RIDGE),
            weights=self._precision(),
            free=against_first(len(self.labels), len(design)),
            offset=self.totals,
        )

    def _gain(self, fit: Fit) -> float:
        return float(expectation(self.totals, self.labels)[1] @ fit.weights) - fit.loss

    def _take(self, fit: Fit, *positions: int) -> None:
        self.design = np.vstack([self.design, fit.design[1:]])
        self.totals = self.totals + fit.coefficients @ fit.design
        self.coefficients = np.hstack([self.coefficients, fit.coefficients[:, 1:]])
        self.coefficients[:, 0] += fit.coefficients[:, 0]
        self.kept += [at for at in positions if at not in self.kept]

    def force(self) -> None:
        for at in sorted(self.forced):
            self._take(self._extension(self.bases[at].columns[self.bases[at].smooth]), at)
        self._refit()

    def _add_inputs(self, proposals: list[_Proposal]) -> bool:
        before = len(self.kept)
        for p, at, effect, allowance in proposals:
            if p > self._threshold():
                break
            fit = self._extension(self.bases[at].columns[effect.columns])
            gain = self._gain(fit)
            if self._p(gain, len(effect.columns)) * allowance <= self._threshold():
                self.curved[at] = 0 if effect.columns == self.bases[at].smooth[:1] else gain
                self._take(fit, at)
            elif len(self.kept) > before:
                break  # the proposals are out of date
        return len(self.kept) > before

    def _add_pair(self, test: ScoreTest, proposals: list[_Proposal]) -> bool:
        order = [*self.kept, *(proposal.position for proposal in proposals)]
        listed = [(at, own) for at in order for own in self.bases[at].trends][:_MOST_PAIRED]
        owners = np.array([at for at, _ in listed])
        trends = np.array([self.bases[at].columns[own] for at, own in listed])
        trends /= trends.std(axis=1, keepdims=True) + 1e-12
        for a, b, multiplied, bar in self._pair_proposals(test, owners, trends):
            pair = int(owners[a]), int(owners[b])
            if multiplied:
                # Without each one's own curve, that could pass for an interaction.
                smooth = np.vstack([self.bases[at].columns[self.bases[at].smooth] for at in pair])
                fit = self._extension(np.vstack([smooth, trends[a] * trends[b]]))
                p = self._p(self._extension(smooth).loss - fit.loss)
            else:
                fit = self._extension(trends[[a, b]])
                p = self._p(self._gain(fit), 2)
            if p <= bar:
                self.curved[list(pair)] += self._gain(fit)
                self._take(fit, *pair)
                self.pairs += [pair] if multiplied else []
                return True
        return False

    def _pair_proposals(
        self, test: ScoreTest, owners: np.ndarray, trends: np.ndarray
    ) -> Iterator[tuple[int, int, bool, float]]:
        """Two of the trends, whether they are multiplied, and the p-value that they need."""
        open_ = owners[:, None] < owners
        for one, other in self.pairs:
            open_ &= ~((owners[:, None] == one) & (owners == other))
        inside = np.isin(owners, self.kept).astype(int)
        family = inside[:, None] + inside
        bars = self.rate * np.array(_PAIR_RATES) / np.bincount(family[open_], minlength=3).clip(1)
        excess = np.where(open_, self._p(test.products(trends)) / bars[family], np.inf)
        for flat in np.argsort(excess, axis=None, kind="stable")[:3]:
            if excess.flat[flat] <= 1:
                yield *divmod(int(flat), len(owners)), True, bars[family.flat[flat]]
        # Two inputs that go closely together, as a value and its baseline do, may differ tellingly.
        close = open_ & (family == 0) & (np.abs(trends @ trends.T) > _CLOSE * trends.shape[1])
        if close.any():
            scores, covariance = test.information(trends, _RIDGE)
            a, b = np.nonzero(close)
            own, its, shared = covariance[:, a, a], covariance[:, b, b], covariance[:, a, b]
            second = (scores[:, b] - shared / own * scores[:, a]) ** 2 / (its - shared**2 / own)
            best = int((scores[:, a] ** 2 / own + second).sum(axis=0).argmax())
            yield int(a[best]), int(b[best]), False, self.rate * _PAIR_RATES[0] / len(a)

    def _overlapping(
        self, alone: ScoreTest, proposals: list[_Proposal], test: ScoreTest
    ) -> list[int]:
        """Inputs that pass by themselves but overlap with the chosen ones, as liver tests do.

        In a small table it is luck which of them came first. They are not noise, so it is enough
        that some of the same effect is left beside the others.
        """
        bar, strongest = min(3 * self._threshold(), 0.2), 0.0
        effects, bars = {}, []
        for k, (p, at, effect, _) in enumerate(proposals, 1):
            if p > self._threshold(k):
                break
            columns = self.bases[at].columns[effect.columns]
            scores, covariance = alone.information(columns, _RIDGE)
            form = np.linalg.solve(covariance, scores[..., None])[..., 0]
            z = float(np.vdot(scores, form)) ** 0.5
            strongest = max(strongest, z)
            if at not in self.kept:
                effects[at] = form @ columns
                bars.append(0.16 if strongest - z < _RIVAL else bar)
        if not effects:
            return []
        # Where many inputs merely go with a real one, some of them would pass by luck. So they
        # share one allowance, which is small unless they add something together.
        add_something = _chance_of(np.sum(list(effects.values()), axis=0), test) < self.rate / 3
        share = min((_OVERLAP_ALLOWANCE if add_something else self.rate) / sum(bars), 1)
        tested = zip(effects.items(), bars, strict=True)
        return [at for (at, own), most in tested if _chance_of(own, test) < share * most]

    def _small_effects(self, alone: ScoreTest, test: ScoreTest) -> list[int]:
        """Where most inputs matter, one that fails its test is likelier a small effect than not."""
        width = len(self.bases)
        if len(self.kept) == width or 3 * width > len(self.weights):
            return []
        design = np.vstack([self.design[0], *(b.columns[b.smooth[0]] for b in self.bases)])
        passed = np.isin(np.arange(width), self.kept)
        if len(self.kept) < min(_MANY_KEPT, width / 20):
            # A quick test spares most wide tables the fit of every input at once.
            together = test.singles(design[1:][~passed], _RIDGE).sum()
            if self._p(together, width - len(self.kept)) > self.rate / 5:
                return []
        # One Newton step from the chosen inputs alone. A full fit of so many columns would inflate
        # every z-score (Sur and Candès, 2019).
        ridge, weights = np.full(len(design), _RIDGE), self._precision()
        free = self.fit.free[:, :1] & np.append(True, passed)
        before = fit_glm(design, self.labels, ridge, weights=weights, free=free)
        fit = fit_glm(
            design, self.labels, ridge, weights=weights, start=before.coefficients, steps=1
        )
        scored = fit.free.any(axis=1)
        z = np.where(free, before.coefficients, fit.coefficients)[scored]
        z /= np.where(free, before.standard_errors, fit.standard_errors)[scored]
        squares = np.maximum((z**2).mean(axis=0)[1:], 2 * self.curved / self.freedom)
        if not self.kept and self._p(before.loss - fit.loss, width) > self.rate / 10:
            return []
        # A weak effect that runs against the input's own trend makes a rule that nobody believes.
        is_turned = (z[:, 1:] * alone.scores(design[1:])).sum(axis=0) < 0
        is_turned &= alone.singles(design[1:], _RIDGE) > self.freedom / 2  # |z| over 1
        found = small_effects(squares, passed, self.freedom)
        return [at for at in found if not is_turned[at]]

    def _drop_stand_in(self) -> None:
        """Drops an input that only stood in for later ones, as a sum does for its parts.
        Beside them its effect is noise, and as likely as not to point the wrong way."""
        trends = np.array([self.bases[at].columns[self.bases[at].smooth[0]] for at in self.kept])
        trends /= np.linalg.norm(trends, axis=1, keepdims=True) + 1e-12
        later = np.triu(np.abs(trends @ trends.T) > _CLOSE, 1).any(axis=1)
        safe = self.forced | self.derived | {at for pair in self.pairs for at in pair}
        suspects = [at for at in np.compress(later, self.kept).tolist() if at not in safe]
        if len(suspects) > _MOST_SUSPECTS:
            # Each test takes a fit, so only the weakest trends get one.
            design = np.vstack([self.design[0], trends * np.sqrt(len(self.weights))])
            ridge = np.full(len(design), _RIDGE)
            fit = fit_glm(design, self.labels, ridge, weights=self._precision())
            z = fit.coefficients / (fit.standard_errors + 1e-12)
            evidence = dict(zip(self.kept, (z**2).sum(axis=0)[1:].round(6), strict=True))
            suspects = sorted(suspects, key=evidence.__getitem__)[:_MOST_SUSPECTS]
        for at in suspects:
            others = (self.bases[k] for k in self.kept if k != at)
            design = np.vstack([self.design[0], *(b.columns[b.smooth] for b in others)])
            ridge = np.full(len(design), _RIDGE)
            test = ScoreTest(fit_glm(design, self.labels, ridge, weights=self._precision()))
            if self._proposal(at, test)[1].p > 0.1:
                self.kept.remove(at)
                return

    def run(self) -> list[int]:
        """Every input, the most useful first."""
        test = alone = ScoreTest(self.fit)
        proposals = singly = self.proposals(test)
        while len(self.design) <= len(self.weights) / 2:
            more_pairs = len(self.bases) > 1 and len(self.pairs) < 8
            if not (
                self._add_inputs(proposals) or (more_pairs and self._add_pair(test, proposals))
            ):
                break
            self._refit()
            test = ScoreTest(self.fit)
            proposals = self.proposals(test)
        overlapping = []
        if test is not alone:
            self._drop_stand_in()
            overlapping = self._overlapping(alone, singly, test)
        # Neither kind counts as evidence for the other, since both are let in on easy terms.
        self.kept += dict.fromkeys([*overlapping, *self._small_effects(alone, test)])
        return list(dict.fromkeys([*self.kept, *(proposal.position for proposal in proposals)]))


def screened(training: Training, rate: float | None) -> Training:
    """With only the inputs that pass and those that are forced, or with all if `rate` is None.
    Either way it has their `ranking` and `interactions`."""
    if not training.variables:
        return training
    selection = _Selection(training.as_sampled().thinned(_MOST_ROWS), rate or 0.05)
    if training.forced:
        selection.force()
    ranking = selection.run()
    training = replace(training, ranking=tuple(ranking), interactions=tuple(selection.pairs))
    return training if rate is None else training.select(sorted(selection.kept))
