"""The three learners on seven clinical cohorts: accuracy, missing values, censoring, and noise.

Each figure is over `StratifiedKFold(3, shuffle=True, random_state=0)`. With arguments, as in
`python -m benchmarks.cohorts scorecard accuracy`, only those learners and parts are run.
"""

import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits

from benchmarks.clock import seconds
from rulesys.evaluation.censoring import FollowUp
from rulesys.learn import AnfisClassifier, IFTreeClassifier, ScorecardClassifier
from tests.support.cohorts import COHORTS, follow_up, yes_or_no
from tests.support.paths import SHARED

LEARNERS = {
    "scorecard": ScorecardClassifier(),
    "tree": IFTreeClassifier(),
    "anfis": AnfisClassifier(),
}


def folds(X, y):
    return StratifiedKFold(3, shuffle=True, random_state=0).split(X, y)


def table(title, columns, row_of):
    """A row for each cohort, and their mean."""
    print(f"\n{title:<22}" + "".join(f"{column:>12}" for column in columns))
    rows = {name: row_of(name) for name in COHORTS}
    for name, row in (rows | {"mean": np.mean(list(rows.values()), axis=0)}).items():
        print(f"  {name:<20}" + "".join(f"{figure:12.4g}" for figure in row), flush=True)


def standardised(X, train):
    numbers = pd.get_dummies(X, drop_first=True).astype(float)
    numbers = numbers.fillna(numbers.iloc[train].median())
    return ((numbers - numbers.iloc[train].mean()) / numbers.iloc[train].std()).fillna(0).to_numpy()


def slope(y, risk):
    odds = np.log(risk.clip(1e-4, 1 - 1e-4) / (1 - risk.clip(1e-4, 1 - 1e-4)))
    return LogisticRegression(C=1e9).fit(odds[:, None], y).coef_[0, 0]


def accuracy(learner, name):
    X, y = yes_or_no(SHARED, name)
    risk, rows = np.zeros(len(y)), []
    for train, test in folds(X, y):
        model, Z = clone(learner).fit(X.iloc[train], y[train]), standardised(X, train)
        risk[test] = model.predict_proba(X.iloc[test])[:, 1]
        logistic = (
            LogisticRegression(max_iter=300).fit(Z[train], y[train]).decision_function(Z[test])
        )
        areas = [roc_auc_score(y[test], scores) for scores in (risk[test], logistic)]
        rows.append([*areas, len(model.rulebase_.model.rules)])
    return [*np.mean(rows, axis=0), slope(y, risk)]


def hidden(learner, name):
    """30% of the test cells are hidden; and last, 30% of the training cells as well."""
    X, y = yes_or_no(SHARED, name)
    gaps, rows = X.mask(np.random.default_rng(1).random(X.shape) < 0.3), []
    for train, test in folds(X, y):
        model = clone(learner).fit(X.iloc[train], y[train])
        full, part, truth = X.iloc[test], gaps.iloc[test], y[test]
        typical = {
            header: own.median() if own.dtype.kind in "fi" and own.nunique() > 8 else own.mode()[0]
            for header, own in X.iloc[train].items()
        }
        risks = [model.predict_proba(t)[:, 1] for t in (full, part, part.fillna(typical))]
        before, after = (model.rulebase_.score(t) for t in (full, part))
        given = after.target.notna()
        complete = full[[v.name for v in model.rulebase_.model.inputs if v.name in full]].notna()
        trained = clone(learner).fit(gaps.iloc[train], y[train]).predict_proba(part)[:, 1]
        rows.append(
            [
                (after.target[given].astype(object) != before.target[given].astype(object)).sum(),
                risks[1].mean() / risks[0].mean(),
                *(roc_auc_score(truth, risk) for risk in risks[1:]),
                (before.target_status[complete.all(axis=1)] == "invalid").mean(),
                truth.mean() / trained.mean(),
            ]
        )
    return np.mean(rows, axis=0)


def cox_coefficients(Z, event, time):
    """With logistic regression's ridge, since some columns repeat others."""
    from statsmodels.duration.hazard_regression import PHReg

    cox = PHReg(time.to_numpy(), Z, event.to_numpy())
    found = minimize(
        lambda b: b @ b / 2 - cox.loglike(b),
        np.zeros(Z.shape[1]),
        jac=lambda b: b - cox.score(b),
        method="L-BFGS-B",
    )
    return found.x


def censored(learner, name):
    X, event, time, horizon = follow_up(SHARED, name)
    followed, rows = FollowUp(time.to_numpy(float), event.to_numpy() == 1, horizon), []
    for train, test in folds(X, event):
        model = clone(learner).fit(X.iloc[train], event[train], time=time[train], horizon=horizon)
        risk, Z, tested = (
            model.predict_proba(X.iloc[test])[:, 1],
            standardised(X, train),
            followed[test],
        )
        cox = Z[test] @ cox_coefficients(Z[train], event[train], time[train])
        areas = [
            roc_auc_score(tested.outcome, s, sample_weight=tested.weights) for s in (risk, cox)
        ]
        rows.append([*areas, risk.mean() / followed.risk])
    return np.mean(rows, axis=0)


def speed(learner, name):
    X, y = yes_or_no(SHARED, name)
    model, large = clone(learner), X.sample(200_000, replace=True, random_state=0)
    large = large.mask(np.random.default_rng(1).random(large.shape) < 0.3)
    model.fit(X, y).predict_proba(large)  # compiling is not timed
    fitting = seconds(partial(clone(model).fit, X, y), 1)
    return [fitting, len(large) / seconds(partial(model.predict_proba, large), 2) / 1000]


def noise(title, learner, tables=100):
    """Normal inputs, of which every fourth is real until there are enough."""
    print(f"\n{title:<34}{'noise inputs':>14}{'real found':>12}{'any rule':>10}")
    rng = np.random.default_rng(0)
    for rows, width, real, effect, correlation in [
        (300, 20, 0, 0, 0),
        (500, 20, 2, 1.0, 0),
        (600, 20, 5, 0.6, 0),
        (300, 100, 3, 1.0, 0),
        (400, 25, 3, 0.7, 0.5),
        (200, 20, 3, 0.9, 0.5),
    ]:
        causes, counts = {f"x{4 * at}" for at in range(real)}, []
        covariance = correlation ** np.abs(np.subtract.outer(*[np.arange(width)] * 2))
        for _ in range(tables):
            X = rng.multivariate_normal(np.zeros(width), covariance, rows)
            y = rng.logistic(size=rows) < effect * X[:, : 4 * real : 4].sum(axis=1) - 0.7
            read = {v.name for v in clone(learner).fit(X, y).rulebase_.model.inputs}
            counts.append([len(read - causes), len(read & causes) / (real or np.nan), bool(read)])
        design = f"{real} of {width}, {rows} rows, r = {correlation}"
        print("  {:<32}{:14.2f}{:12.2f}{:10.2f}".format(design, *np.mean(counts, axis=0)))


PARTS = {
    "accuracy": (accuracy, ["AUC", "logistic", "rules", "slope"]),
    "hidden": (hidden, ["wrong class", "risk ratio", "AUC", "typical", "withheld", "O/E trained"]),
    "censored": (censored, ["AUC", "Cox", "risk / KM"]),
    "speed": (speed, ["fit, CPU s", "1000 rows/s"]),
}


@threadpool_limits.wrap(limits=1)
def main(chosen=()):
    warnings.simplefilter("ignore")
    parts = [part for part in (*PARTS, "noise") if part in chosen] or [*PARTS, "noise"]
    for name in [name for name in LEARNERS if name in chosen] or LEARNERS:
        for part in parts:
            if part == "noise":
                noise(f"{name}: noise", LEARNERS[name])
            elif SHARED.is_dir():
                table(f"{name}: {part}", PARTS[part][1], partial(PARTS[part][0], LEARNERS[name]))
            else:
                print(f"{name}: {part} is skipped, since it needs ../shared")


if __name__ == "__main__":
    main(sys.argv[1:])
