"""One version of a rulebase, with all that the page and the report say of it."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, pairwise
from pathlib import PurePath

import numpy as np

from rulesys.analysis.check import Checkup, Finding, check
from rulesys.analysis.diff import paired_rules
from rulesys.analysis.examples import ExampleRun, run_examples
from rulesys.analysis.rule_statistics import (
    CohortCoverage,
    RuleStatistics,
    ordered_outputs,
    toggled,
)
from rulesys.analysis.seals import outdated, review_state
from rulesys.api import System
from rulesys.evaluation.dataset import Cohort, DataSpec, Scored
from rulesys.evaluation.overlap import overlap_warning
from rulesys.model import Always, Otherwise, Review, Rule, Rulebase, RulesysError, Variable
from rulesys.model.walk import reads
from rulesys.review.editing.edits import is_by
from rulesys.review.recurrence import Refits, profile_of
from rulesys.review.signed_text import Definition, SignedText, definitions, signed_text
from rulesys.review.views.distributions import Distributions
from rulesys.review.views.variable_plots import Plot, plots_of

STATES = ("open", "outdated", "accepted", "rejected")

_rule_keys = count(1)


@dataclass(frozen=True)
class Ablation:
    """What would happen without a rule; or with it, if it stands rejected."""

    measures: dict[str, float]
    flips: dict[str, int]
    """How many patients would get another answer, for each output that would change."""
    mistakes: tuple[int, ...]
    """For each class, how many more of its patients would be misjudged."""


class RulebaseResults:
    """What follows from a rulebase's meaning alone. Approvals and comments do not change it."""

    def __init__(self, system: System, cohort: Cohort | None) -> None:
        self._system = system
        self.scored = Scored(system.engine, cohort) if cohort else None
        self.ablations: dict[int, Ablation | None] = {}
        self.distributions = Distributions(system.model, cohort, lambda: self.coverage)
        self._plots: dict[int, list[Plot]] = {}

    @cached_property
    def coverage(self) -> CohortCoverage | None:
        return CohortCoverage.of(self.scored) if self.scored else None

    @cached_property
    def tests(self) -> ExampleRun:
        return run_examples(self._system.engine, coverage=False)

    def plots(self, position: int) -> list[Plot]:
        if position not in self._plots:
            rulebase = self._system.model
            self._plots[position] = plots_of(
                rulebase, rulebase.rules[position], self.distributions.of
            )
        return self._plots[position]

    def ablation(self, position: int) -> Ablation | None:
        """None without data, or for a rejected rule that the rest can no longer run with."""
        scored = self.scored
        if scored and position not in self.ablations and (other := toggled(scored, position)):
            cohort, moved = scored.cohort, other.mistaken.astype(int) - scored.mistaken
            mistakes = [
                int(moved[cohort.truth == code].sum()) for code in range(len(cohort.classes))
            ]
            flips = other.flip_counts(scored)
            self.ablations[position] = Ablation(other.measures, flips, tuple(mistakes))
        return self.ablations.setdefault(position, None)


@dataclass(frozen=True)
class RuleCard:
    """A rule as it is shown."""

    snapshot: "RulebaseSnapshot"
    position: int
    key: int
    """It stays with the rule from version to version, whatever is added, moved or edited."""

    @property
    def rule(self) -> Rule:
        return self.snapshot.rulebase.rules[self.position]

    @property
    def name(self) -> str:
        return self.snapshot.rulebase.rule_name(self.position)

    @property
    def anchor(self) -> str:
        return f"rule-{self.rule.name or self.position + 1}"

    @property
    def signed(self) -> SignedText:
        texts = self.snapshot.signed_texts
        if self.position not in texts:
            texts[self.position] = signed_text(self.snapshot.rulebase, self.rule)
        return texts[self.position]

    @property
    def definitions(self) -> list[Definition]:
        return definitions(self.snapshot.rulebase, self.rule)

    @cached_property
    def reviews(self) -> list[tuple[Review, bool]]:
        """Each with whether the rule has changed since."""
        return [(r, outdated(self.snapshot.rulebase, self.rule, r)) for r in self.rule.reviews]

    @property
    def state(self) -> str:
        """One of `STATES`, or `used` for a rule that belongs to another file."""
        return "used" if self.rule.used_from else review_state(self.snapshot.rulebase, self.rule)

    def is_marked_by(self, reviewer: str) -> bool:
        return any(is_by(review, reviewer) for review in self.rule.reviews)

    def verdict_of(self, reviewer: str) -> str:
        """This reviewer's standing decision, if any."""
        own = (r for r, stale in self.reviews if is_by(r, reviewer) and not stale)
        return next((review.verdict for review in own), "")

    @cached_property
    def statistics(self) -> RuleStatistics | None:
        coverage = self.snapshot.analysis.coverage
        return coverage.rule(self.position) if coverage else None

    @property
    def is_unconditional(self) -> bool:
        return isinstance(self.rule.condition, Always)

    @property
    def preceding(self) -> dict[tuple[str, ...], list[Variable]]:
        """The names of the rules that are tried before it, with the outputs for which they are."""
        rulebase = self.snapshot.rulebase
        found: dict[tuple[str, ...], list[Variable]] = {}
        if isinstance(self.rule.condition, Otherwise):
            return found
        for output in ordered_outputs(rulebase, self.rule):
            earlier = tuple(
                rulebase.rule_name(at)
                for at, rule in rulebase.active_rules(output).items()
                if at < self.position and not isinstance(rule.condition, Otherwise)
            )
            found.setdefault(earlier, []).append(rulebase.variables[output])
        return found

    @property
    def taken_by(self) -> dict[str, int]:
        """How many of the patients who meet its condition go to each earlier rule."""
        coverage, rulebase = self.snapshot.analysis.coverage, self.snapshot.rulebase
        taken = coverage.taken_by(self.position) if coverage and self.preceding else {}
        return {rulebase.rule_name(at): patients for at, patients in taken.items()}

    @property
    def inputs(self) -> list[str]:
        """Those that its condition reads, directly or not."""
        read = self.snapshot.rulebase.upstream(*reads(self.rule.condition))
        return [variable.name for variable in read if variable.role == "input"]

    @property
    def is_judged(self) -> bool:
        """Whether it can be right or wrong about the target."""
        own, cohort = self.statistics, self.snapshot.cohort
        return bool(own and own.on_target and cohort and cohort.kind == "classes")

    def patients(self, wrong: bool) -> np.ndarray:
        """Those whom it covers or gets wrong; first, those whom the whole rulebase misjudges."""
        statistics, scored = self.statistics, self.snapshot.scored
        if not (statistics and scored) or (wrong and not self.is_judged):
            return np.zeros(0, np.intp)
        chosen = np.flatnonzero(statistics.wrong if wrong else statistics.covered)
        return chosen[np.argsort(~scored.mistaken[chosen], kind="stable")]

    def recurrences(self, refits: Refits) -> int | None:
        statistics, scored = self.statistics, self.snapshot.scored
        if not (statistics and scored and refits.done):
            return None
        return refits.recurrences(profile_of(scored, self.position, statistics))

    @property
    def plots(self) -> list[Plot]:
        return self.snapshot.analysis.plots(self.position)


class RulebaseSnapshot:
    """It never changes, so a slow figure can be worked out while the reviewer carries on."""

    def __init__(
        self, system: System, data: DataSpec | None, earlier: "RulebaseSnapshot | None" = None
    ) -> None:
        self.system, self.rulebase, self.data = system, system.model, data
        self.version = version_of(system)
        self.file = PurePath(system.file).name
        self.title = self.rulebase.header.title or self.file
        self.cohort: Cohort | None = None
        self.misfit = ""
        """Why the data cannot be used with this version, as it could with an earlier one."""
        if earlier and earlier.cohort and earlier.cohort.serves(self.rulebase):
            self.cohort = earlier.cohort
        elif data:
            try:
                self.cohort = Cohort(system.engine, data)
            except RulesysError as error:
                self.misfit = f"{data.name}: {error}"
                if earlier is None:
                    raise RulesysError(self.misfit) from None
        self.signed_texts: dict[int, SignedText] = {}
        """By position. Versions that differ only in reviews and comments share this object."""
        self.analysis: RulebaseResults = RulebaseResults(system, self.cohort)
        keys = [next(_rule_keys) for _ in self.rulebase.rules]
        if earlier and _unreviewed(earlier.rulebase) == _unreviewed(self.rulebase):
            self.signed_texts, keys = earlier.signed_texts, [card.key for card in earlier.cards]
            if _rejections(earlier.rulebase) == _rejections(self.rulebase):
                self.analysis = earlier.analysis
        elif earlier:
            for old, new in paired_rules(earlier.rulebase, self.rulebase):
                if old is not None and new is not None:
                    keys[new] = earlier.cards[old].key
        if earlier and earlier.cohort is self.cohort:
            self.analysis.distributions.take_over(earlier.analysis.distributions)
        self.scored = self.analysis.scored
        self.cards: list[RuleCard] = [RuleCard(self, at, key) for at, key in enumerate(keys)]
        self.by_key = {card.key: card for card in self.cards}

    @cached_property
    def follows(self) -> dict[int, tuple[int, ...]]:
        """By key: the key of the rule just before it, for each ordered output that it concludes."""
        found: dict[int, tuple[int, ...]] = {}
        for output in (output for output in self.rulebase.outputs if output.ordered):
            keys = [self.cards[at].key for at in self.rulebase.concluding[output.name]]
            for earlier, key in pairwise(keys):
                found[key] = (*found.get(key, ()), earlier)
        return found

    @cached_property
    def progress(self) -> dict[str, int]:
        counts = Counter(card.state for card in self.cards)
        return {state: counts[state] for state in STATES}

    @property
    def measures(self) -> dict[str, float]:
        return self.scored.measures if self.scored else {}

    @cached_property
    def counted(self) -> np.ndarray:
        """The patients whose outcome is known, as those lost to follow-up have none."""
        return self.cohort.observed.row_weights > 0 if self.cohort else np.zeros(0, bool)

    @cached_property
    def class_sizes(self) -> np.ndarray:
        if not (self.cohort and self.cohort.classes):
            return np.zeros(0, np.intp)
        return np.bincount(self.cohort.truth[self.counted], minlength=len(self.cohort.classes))

    @cached_property
    def baseline(self) -> float:
        """The accuracy of always answering with the commonest class."""
        return float(self.scored.observed.shares.max()) if self.scored else float("nan")

    @cached_property
    def optimism(self) -> str:
        cohort = self.cohort
        return overlap_warning(self.rulebase, cohort) if cohort and cohort.target else ""

    @cached_property
    def checkup(self) -> Checkup:
        return check(self.system.engine, self.cohort.bound if self.cohort else None)

    @property
    def findings(self) -> list[Finding]:
        """Those that concern patients or rules come before what is merely unused."""
        return sorted(self.checkup.findings, key=lambda f: not (f.witness or f.rules))


def version_of(system: System) -> str:
    return system.fingerprint[:12]


def _unreviewed(rulebase: Rulebase) -> list[object]:
    return [replace(d, reviews=()) if isinstance(d, Rule) else d for d in rulebase.declarations]


def _rejections(rulebase: Rulebase) -> list[bool]:
    return [rule.rejected for rule in rulebase.rules]
