"""What every learner shares: from a table to a rulebase, its `.rules` text and its predictions.

A learner subclasses `RuleClassifier` or `RuleRegressor`. It declares its own options, and writes
one method, `_learn`:

    @dataclass(kw_only=True, eq=False, repr=False)
    class Stump(RuleClassifier):
        depth: int = option(1, whole(1, 3))

        def _learn(self, training: Training) -> Learned:
            first = replace(training.variables[0], terms=(Term("high", Shape("rises", (1, 2))),))
            rules = [Rule("raised", Is(first.name, ("high",)), conclusions), ...]
            return Learned(rules, [first], replace(training.output, method="vote"), "a stump")

A classifier's output uses `vote` or `points`, so that its degrees are probabilities. A regressor
is the same without `sensitivity` and `positive`; its `training.target` holds floats and its rules
conclude numbers. Some rule must fire for every row. `_learn` is also called for each fold of the
cross-validation, before the final fit, so fitted attributes that it sets end up right. It must
keep to `max_rules`, and cope with having no variables at all. The core adds the evidence.
"""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from rulesys.api import System
from rulesys.evaluation.folds import Fold
from rulesys.evaluation.predictions import Observed, Predictions
from rulesys.evaluation.uneven_follow_up import uneven_follow_up_warning
from rulesys.learn.core.cautions import giveaway_notes, scale_notes
from rulesys.learn.core.fitted import assemble
from rulesys.learn.core.header import census, output_for
from rulesys.learn.core.inputs import load_terms, with_categories
from rulesys.learn.core.options import (
    FLAG,
    NAMES,
    SEED,
    SHARE,
    SHARE_OR_ALL,
    TEXT,
    Kind,
    check_options,
    option,
    optional,
    whole,
)
from rulesys.learn.core.preparation import Preparation
from rulesys.learn.core.provenance import learner_text
from rulesys.learn.core.rows import by_horizon, observed_classes, observed_numbers, rows_of
from rulesys.learn.core.tables import as_table, has_names, without_repeats
from rulesys.learn.core.training import Learned, Progress, Training
from rulesys.learn.core.validation import RULES, Validation, cutoff_for, validate
from rulesys.model import Header, Provenance, RulesysError
from rulesys.model.names import number_text
from rulesys.model.walk import reads

_RULEBASE = Kind(
    "a rulebase, or the path of one",
    TEXT.parse,
    lambda value: value is None or isinstance(value, str | os.PathLike | System),
)
_SELECTOR = Kind(
    "a feature selector, with `fit` and `get_support`",
    TEXT.parse,
    lambda value: value is None or (hasattr(value, "fit") and hasattr(value, "get_support")),
)


_FOLDS = Kind(
    "a number of folds from 2 up, or a list of training and test rows",
    int,
    lambda value: value is None or isinstance(value, list) or whole(2).accepts(value),
)


def _no_text(text: str) -> None:
    raise ValueError(text)


_CODES = Kind(
    "a mapping from columns to lists of numbers",
    _no_text,
    lambda value: (
        value is None
        or (isinstance(value, Mapping) and all(isinstance(v, list | tuple) for v in value.values()))
    ),
)


@dataclass(kw_only=True, eq=False, repr=False)
class RuleLearner(BaseEstimator):
    """Parameters that every learner takes:

    terms
        An expert's rulebase (a path, a shipped name or a `System`). Its inputs declare their
        columns, with units and terms, and its derived values are offered too.
    max_rules
        The most rules to write.
    false_discovery_rate
        How strictly inputs are screened before learning. None keeps them all.
    include, raises, lowers
        Inputs that the rules must read, and inputs whose effect may only go one way.
    categories
        Columns whose numbers are codes.
    missing
        By column, or for `*`, the numbers that mean unknown, in place of those that would be found.
    missing_indicators
        Whether a rule may ask if a value is unknown.
    selector
        A scikit-learn feature selector, fitted anew on each set of training rows.
    cv
        A number of folds. The header then gives the cross-validated score.
    random_state
        The seed, which the header records.

    After `fit`:

    rulebase_
        The model, as `rulesys.load` would return it. Its text is made when it is first asked for.
    notes_
        What was done to the columns, and any reason to doubt the rules.
    validation_
        A `Validation`, or None without `cv`.
    """

    terms: Any = option(None, _RULEBASE)  # noqa: RUF009
    max_rules: int | None = option(None, optional(whole(1)))
    false_discovery_rate: float | None = option(0.05, optional(SHARE))
    include: Sequence[str] = option((), NAMES)
    raises: Sequence[str] = option((), NAMES)
    lowers: Sequence[str] = option((), NAMES)
    categories: Sequence[str] = option((), NAMES)
    missing: Mapping[str, Sequence[float]] | None = option(None, _CODES)
    missing_indicators: bool = option(False, FLAG)
    selector: Any = option(None, _SELECTOR)  # noqa: RUF009
    cv: int | list[Fold] | None = option(None, _FOLDS)  # noqa: RUF009
    random_state: Any = option(0, SEED)  # noqa: RUF009

    def _learn(self, training: Training) -> Learned:
        raise NotImplementedError

    def _observe(self, labels: np.ndarray, time: pd.Series | None, horizon: float) -> Observed:
        raise NotImplementedError

    def _screening_rate(self) -> float | None:
        return self.false_discovery_rate

    def _folds(self) -> int | list[Fold] | None:
        return self.cv

    def _finished(self, learned: Learned, training: Training) -> tuple[Learned, list[str]]:
        """With whatever follows from the held-out predictions, and header lines that tell of it."""
        return learned, []

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        time: Any = None,
        horizon: float | None = None,
        source: str = "",
        left_out: Sequence[str] = (),
        notes: Sequence[str] = (),
        progress: Progress | None = None,
    ) -> Self:
        """A named Series `y` names the output. Only the ratios of the weights matter.

        With `time` (follow-up times, or their column in `X`), `y` says whether follow-up ended in
        the event, and the rules give the risk by `horizon`. The header calls the data `source`,
        lists the columns that were `left_out` of `X`, and repeats the `notes`.
        """
        check_options(self)
        if y is None:
            name = type(self).__name__
            raise RulesysError(f"{name} requires y to be passed, but the target y is None")
        rows = rows_of(self._remembered(X), y, sample_weight, time, horizon, self._observe)
        table, observed = rows.table, rows.observed
        expert = load_terms(self.terms)
        terms, title = expert.model if expert else None, getattr(y, "name", None)
        title = title if isinstance(title, str) and title.strip() else "target"
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        preparation = Preparation(
            output_for(title, observed, terms, list(table.columns), rows.time),
            terms,
            self.missing,
            self.include,
            self.raises,
            self.lowers,
            self.missing_indicators,
            self.selector,
            self._screening_rate(),
            int(seed),
        )
        tell = progress or (lambda words: None)
        self.validation_: Validation | None = None
        together: list[str] = []
        if folds := self._folds():
            self.validation_, together = validate(self._learn, preparation, rows, folds, tell)
        tell("learning from all rows")
        schema, training, remarks = preparation.prepare(table, observed, tell, final=True)
        learned, told = self._finished(self._learn(training), training)
        read = set(reads(*learned.rules, *(v for v in learned.variables if v.role != "input")))
        self.notes_ = [*notes, *schema.notes, *remarks, *giveaway_notes(schema, observed, title)]
        self.notes_ += [*scale_notes(schema, read), *learned.notes, *together]
        forced = (training.variables[at].name for at in sorted(training.forced))
        self.notes_ += [f"There was no room for a rule on `{n}`." for n in forced if n not in read]
        self.notes_ += self._doubts(title, bool(read & schema.rulebase.variables.keys()))
        origin = Provenance(
            len(table),
            source,
            title,
            learner_text(self),
            int(seed),
            tuple(left_out),
            self.validation_.sentence() if self.validation_ else "It was not cross-validated.",
            time=rows.time,
            horizon=None if horizon is None else float(horizon),
        )
        about = (f"It is {learned.description}.", census(observed, learned.output, rows.time))
        header = Header(
            f"Learned rules for {learned.output.label or learned.output.name}",
            about=tuple(filter(None, [*about, *told, learned.guide, *self.notes_])),
            sources=terms.header.sources if terms else (),
            learned=origin,
        )
        self._fitted = assemble(schema, learned, table, observed, header)
        return self

    @property
    def rulebase_(self) -> System:
        check_is_fitted(self, "_fitted")
        return self._fitted.system

    def _remembered(self, X: Any) -> pd.DataFrame:
        """The training table, whose columns are noted as scikit-learn expects."""
        table = as_table(X, self)
        self.n_features_in_, self._headers = table.shape[1], list(table.columns)
        if has_names(X):
            self.feature_names_in_ = np.array(self._headers, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return with_categories(without_repeats(table), self.categories)

    def _doubts(self, target: str, reads_inputs: bool) -> list[str]:
        if self.max_rules == 1:
            return []
        if not reads_inputs:
            return [
                f"No input predicts `{target}` better than chance, so every patient gets the "
                "same answer."
            ]
        if self.validation_ and not self.validation_.beats_chance():
            return ["On held-out rows these rules did no better than chance. Do not rely on them."]
        return []

    def _table(self, X: Any) -> pd.DataFrame:
        """Named columns go by their names, in any order; others by their positions."""
        check_is_fitted(self, "_fitted")
        table = as_table(X, self)
        if has_names(X) and hasattr(self, "feature_names_in_"):
            return table
        if table.shape[1] != self.n_features_in_:
            raise RulesysError(
                f"X has {table.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        if hasattr(self, "feature_names_in_"):
            message = "X does not have valid feature names, so its columns go by their positions"
            warnings.warn(message, stacklevel=4)
        return table.set_axis(self._headers, axis=1)

    def predictions(self, X: Any, checked: bool = True) -> Predictions:
        """Classes or numbers, with any probabilities, in the form that measures take. Unless
        `checked`, a value that cannot be used is silently unknown."""
        table = self._table(X)
        return self._fitted.predictions(table, checked)

    def _repr_mimebundle_(self, **settings: Any) -> dict[str, str]:
        """In a notebook, a fitted estimator shows its rules."""
        if not hasattr(self, "_fitted"):
            return super()._repr_mimebundle_(**settings)
        from rulesys.analysis.notebook import rulebase_html

        return {"text/plain": repr(self), "text/html": rulebase_html(self.rulebase_.model)}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


@dataclass(kw_only=True, eq=False, repr=False)
class RuleClassifier(ClassifierMixin, RuleLearner):
    """Further parameters:

    sensitivity
        Write the `cutoff` that finds this share of the positive class in held-out predictions.
        It cross-validates, with 5 folds unless `cv` says otherwise.
    positive
        The class of interest; by default `yes`, 1 beside 0, or the rarest.
    """

    sensitivity: float | None = option(None, optional(SHARE_OR_ALL))
    positive: Any = option(None, TEXT)  # noqa: RUF009

    def _observe(self, labels: np.ndarray, time: pd.Series | None, horizon: float) -> Observed:
        observed, self.classes_ = observed_classes(labels, self.positive)
        if time is None:
            return observed
        return by_horizon(observed, time, horizon, self.positive)

    def _folds(self) -> int | list[Fold] | None:
        return self.cv or (5 if self.sensitivity else None)

    def _finished(self, learned: Learned, training: Training) -> tuple[Learned, list[str]]:
        if not (self.sensitivity and self.validation_):
            return learned, []
        tested, positive = self.validation_.tested, training.positive
        degrees, is_positive = self.validation_.held_out[:, positive], tested.values == positive
        cutoff = cutoff_for(self.sensitivity, degrees[is_positive], tested.row_weights[is_positive])
        name, called = training.output.categories[positive], degrees >= cutoff
        found, cleared = (
            np.average(right[rows], weights=tested.row_weights[rows])
            for right, rows in ((called, is_positive), (~called, ~is_positive))
        )
        told = (
            f"The cutoff was chosen to find {number_text(round(100 * self.sensitivity, 6))}% of "
            f"`{name}` in the held-out predictions, where it gave sensitivity {found:.3f} and "
            f"specificity {cleared:.3f}. The cross-validated accuracy is without it."
        )
        notes = list(learned.notes)
        if self.positive is None and name != "yes":
            notes.append(f"The cutoff finds `{name}`; `positive=` names another class.")
        output = replace(learned.output, cutoffs=((name, cutoff),))
        return replace(learned, output=output, notes=notes), [told]

    def _doubts(self, target: str, reads_inputs: bool) -> list[str]:
        doubts = super()._doubts(target, reads_inputs)
        if not self.validation_:
            return doubts
        held_out = self.validation_.run.held_out(RULES)
        if uneven := uneven_follow_up_warning(self.validation_.tested, held_out):
            doubts.append(uneven)
        if self.sensitivity:
            return doubts
        chosen = np.unique(self.validation_.held_out.argmax(axis=1))
        names = enumerate(self.validation_.run.observed.classes)
        if never := ", ".join(f"`{name}`" for at, name in names if at not in chosen):
            doubts.append(
                f"No held-out patient was given {never}. Read the probabilities, or screen for a "
                "class with `sensitivity=` and `positive=`."
            )
        return doubts

    def predict_proba(self, X: Any) -> np.ndarray:
        """Where a value is unknown, the file's estimate from its `population`."""
        scores = self.predictions(X).scores
        assert scores is not None
        return scores

    def predict(self, X: Any) -> np.ndarray:
        """The file's own choice, so with its `cutoff`. A tie goes to the first class."""
        codes = self.predictions(X).codes
        return self.classes_[codes]


@dataclass(kw_only=True, eq=False, repr=False)
class RuleRegressor(RegressorMixin, RuleLearner):
    def _observe(self, labels: np.ndarray, time: pd.Series | None, horizon: float) -> Observed:
        if time is not None:
            raise RulesysError("with a time, the target must be an event, which needs a classifier")
        return observed_numbers(labels)

    def predict(self, X: Any) -> np.ndarray:
        """Where a value is unknown, the file's estimate from its `population`."""
        return self.predictions(X).value
