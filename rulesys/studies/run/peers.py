"""scikit-learn's models, on a table with categories and missing values."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn import ensemble, linear_model, naive_bayes, neighbors, svm, tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.utils.validation import has_fit_parameter

from rulesys.evaluation.folds import make_folds
from rulesys.evaluation.predictions import Observed, Predictions
from rulesys.formats.schema import Matrix
from rulesys.learn.core.censoring import follow_up_shares
from rulesys.learn.core.design import design_matrix, design_sources
from rulesys.model import RulesysError
from rulesys.studies.run.fits import ModelFit

_MOST_LEVELS = 255
"""Of a category that boosting takes as one."""


class Peer(NamedTuple):
    classifier: type | None
    regressor: type | None
    defaults: Mapping[str, Any]
    """Spelt out, so that a stored recipe does not change with scikit-learn's."""
    unit: str
    size: Callable[[Any], int]


class Design(NamedTuple):
    training: np.ndarray
    test: np.ndarray
    sources: np.ndarray
    """For each of their columns, the input that it comes from."""


def _coefficients(fitted: Any) -> int:
    return int(np.size(fitted.coef_) + np.size(fitted.intercept_))


_PEERS = {
    "tree": Peer(
        tree.DecisionTreeClassifier,
        tree.DecisionTreeRegressor,
        {},
        "leaves",
        lambda fitted: fitted.get_n_leaves(),
    ),
    "forest": Peer(
        ensemble.RandomForestClassifier,
        ensemble.RandomForestRegressor,
        {"n_estimators": 100},
        "leaves",
        lambda fitted: sum(each.get_n_leaves() for each in fitted.estimators_),
    ),
    "boosting": Peer(
        ensemble.HistGradientBoostingClassifier,
        ensemble.HistGradientBoostingRegressor,
        {
            "max_iter": 200,
            "learning_rate": 0.05,
            "max_depth": 3,
            "min_samples_leaf": 20,
            "early_stopping": False,
        },
        "trees",
        lambda fitted: fitted.n_iter_ * fitted.n_trees_per_iteration_,
    ),
    "perceptron": Peer(linear_model.Perceptron, None, {}, "coefficients", _coefficients),
    "knn": Peer(
        neighbors.KNeighborsClassifier,
        neighbors.KNeighborsRegressor,
        {"n_neighbors": 5},
        "rows",
        lambda fitted: fitted.n_samples_fit_,
    ),
    "svm": Peer(
        svm.SVC, svm.SVR, {"C": 1.0, "kernel": "rbf"}, "support vectors", lambda f: len(f.support_)
    ),
    "naive_bayes": Peer(
        naive_bayes.GaussianNB,
        None,
        {},
        "coefficients",
        lambda fitted: 2 * fitted.theta_.size + len(fitted.classes_),
    ),
    "logistic": Peer(
        linear_model.LogisticRegression,
        None,
        {"C": 1.0, "max_iter": 1000},
        "coefficients",
        _coefficients,
    ),
    "linear": Peer(None, linear_model.Ridge, {"C": 1.0}, "coefficients", _coefficients),
}


class PeerData:
    """One split's rows after some steps. The models that follow them share its design matrices."""

    def __init__(
        self, training: Matrix, observed: Observed, test: Matrix, headers: Sequence[str]
    ) -> None:
        self.training, self.observed, self.test, self.headers = training, observed, test, headers
        self.shares = follow_up_shares(observed, training)
        self._designs: dict[bool, Design] = {}

    def design(self, scale: bool) -> Design:
        if scale not in self._designs:
            encoder = design_matrix(self.training.levels, scale)
            seen = encoder.fit_transform(self.training.values)
            self._designs[scale] = Design(
                seen, encoder.transform(self.test.values), design_sources(encoder)
            )
        return self._designs[scale]

    def as_they_are(self) -> Design:
        """With their blanks and categories, but without a column that is all blank in training."""
        sources = np.flatnonzero(~np.isnan(self.training.values).all(axis=0))
        return Design(self.training.values[:, sources], self.test.values[:, sources], sources)


def fit_peer(kind: str, parameters: dict[str, Any], data: PeerData, seed: int) -> ModelFit:
    peer, observed, scale = _PEERS[kind], data.observed, parameters.pop("scale", True)
    estimator = _estimator(kind, parameters, bool(observed.classes), seed)
    seen, unseen, sources = data.as_they_are() if kind == "boosting" else data.design(scale)
    if kind == "boosting":
        levels = data.training.levels[sources]
        estimator.set_params(categorical_features=(levels > 0) & (levels <= _MOST_LEVELS))
    rows, weighting = _weighted_rows(estimator, data)
    seen, truth = seen[rows], observed.values[rows]
    if estimator.get_params().get("n_neighbors", 0) > len(seen):
        raise RulesysError(f"`k` is more than the {len(seen):,} training rows")
    if observed.classes:
        estimator.fit(seen, truth, **weighting)
        predictions = _classified(estimator, seen, truth, weighting, unseen)
        predictions = predictions.regrouped(estimator.classes_, len(observed.classes))
    else:
        # The SVM's margin and penalty are in the target's unit.
        centre, spread = truth.mean(), truth.std() or 1.0
        estimator.fit(seen, (truth - centre) / spread)
        predictions = Predictions(centre + spread * estimator.predict(unseen))
    read = sources[estimator.feature_importances_ > 0] if kind == "tree" else sources
    used = tuple(data.headers[at] for at in np.unique(read))
    return ModelFit(predictions, {peer.unit: int(peer.size(estimator))}, used)


def _estimator(kind: str, given: dict[str, Any], has_classes: bool, seed: int) -> Any:
    peer = _PEERS[kind]
    if not (make := peer.classifier if has_classes else peer.regressor):
        needed = "numbers; use `logistic`" if has_classes else "classes; use `linear`"
        raise RulesysError(f"`{kind}` needs a target of {needed}")
    for key in () if has_classes else given.keys() & {"balanced", "criterion"}:
        raise RulesysError(f"`{key}` needs a target of classes")
    parameters, known = {**peer.defaults, **given}, make().get_params()
    if parameters.pop("balanced", False):
        parameters["class_weight"] = "balanced"
    if "C" in parameters and "alpha" in known:  # Ridge's name, and others' from scikit-learn 1.10
        parameters["alpha"] = 1 / parameters.pop("C")
    return make(**parameters, **({"random_state": seed} if "random_state" in known else {}))


def _weighted_rows(estimator: Any, data: PeerData) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The rows to fit on, and the keyword that weights them for censoring."""
    weights = data.observed.sample_weights * data.shares
    known = np.flatnonzero(weights > 0)
    if data.observed.follow_up is None:
        return known, {}
    weights = weights[known] / weights[known].mean()
    if has_fit_parameter(estimator, "sample_weight"):
        return known, {"sample_weight": weights}
    # Systematic resampling: each row stands about as often as its weight says.
    return known[np.searchsorted(weights.cumsum(), np.arange(len(known)) + 0.5)], {}


def _classified(
    estimator: Any,
    seen: np.ndarray,
    truth: np.ndarray,
    weighting: dict[str, np.ndarray],
    unseen: np.ndarray,
) -> Predictions:
    """Over the classes that the estimator has seen."""
    called = np.searchsorted(estimator.classes_, estimator.predict(unseen)) * 1.0
    if hasattr(estimator, "predict_proba"):
        return Predictions(called, estimator.predict_proba(unseen))
    # A margin becomes a probability by Platt's sigmoid, fitted on inner folds.
    folds = make_folds(seen, truth, 3, 0)
    if all(len(np.unique(truth[rows])) == len(estimator.classes_) for rows, _ in folds):
        calibrated = CalibratedClassifierCV(estimator, cv=folds, ensemble=False)
        return Predictions(called, calibrated.fit(seen, truth, **weighting).predict_proba(unseen))
    margins = estimator.decision_function(unseen)
    scores = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
    return Predictions(called, scores, are_probabilities=False)
