"""A scorecard: a few fuzzy rules whose points add up."""

from rulesys.learn.core.estimator import RuleClassifier, RuleLearner, RuleRegressor
from rulesys.learn.core.training import Learned, Training
from rulesys.learn.scorecard.card import Room
from rulesys.learn.scorecard.search import search
from rulesys.learn.scorecard.writing import written
from rulesys.model import RulesysError


class Scorecard(RuleLearner):
    """A few fuzzy rules whose points add up.

    `max_rules` counts the baseline. By default it is 10, or for more than five classes two a
    class, up to 20; and six more may be added where the data leave no doubt of them. The other
    parameters are `RuleLearner`'s.

    After `fit`, `points_` has a `Points` for each rule and class, with its 95% interval.
    """

    def _learn(self, training: Training) -> Learned:
        forced = len(training.forced)
        if self.max_rules is None:
            usual = max(min(max(10, 2 * training.classes), 20) - 1, forced)
            room = Room(usual, usual + 6)
        elif self.max_rules > forced:
            room = Room(self.max_rules - 1, self.max_rules - 1)
        else:
            raise RulesysError(f"the included inputs and the baseline need {forced + 1} rules")
        learned, self.points_ = written(training, search(training.as_sampled(), room))
        return learned


class ScorecardClassifier(Scorecard, RuleClassifier):
    """Two or more classes. Points are log-odds."""

    __doc__ = f"{__doc__}\n\n    {Scorecard.__doc__}"


class ScorecardRegressor(Scorecard, RuleRegressor):
    """One number. Points are in its own unit."""

    __doc__ = f"{__doc__}\n\n    {Scorecard.__doc__}"
