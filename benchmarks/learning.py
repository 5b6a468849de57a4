"""The scorecard and the tree: accuracy, size, speed beside three rule learners, and growth.

Accuracy is over `StratifiedKFold(5, shuffle=True, random_state=0)`. The peers get the
table ready imputed and one-hot coded, outside the clock.
"""

import time
import tracemalloc
import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.clock import seconds
from benchmarks.features import with_gaps
from benchmarks.peer_fit import peer
from rulesys.evaluation.measures import measure
from rulesys.evaluation.predictions import Observed, Predictions
from rulesys.learn import AnfisClassifier, IFTreeClassifier, ScorecardClassifier
from rulesys.model.conditions import clauses
from tests.support.paths import SHARED

OURS = {"scorecard": ScorecardClassifier(), "tree": IFTreeClassifier()}
SLOWER = {"anfis": AnfisClassifier(), "anfis-pso": AnfisClassifier(optimizer="pso")}
SMALL = {"hepatitis": "outcome", "ilpd": "Dataset", "bupa": "selector", "hcv": "Category"}


def medical(name, target):
    X = pd.read_csv(SHARED / "data" / f"{name}.csv")
    y = X.pop(target)
    if name == "hcv":  # donors against the rest
        X, y = X.iloc[:, 1:], y.str.startswith("0")
    return X, np.unique(y, return_inverse=True)[1]


def others():
    for name in ("iris", "wine", "breast_cancer"):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
        yield name, (X, y.to_numpy())
    X, y = datasets.load_diabetes(return_X_y=True, as_frame=True)
    yield "diabetes > 140", (X, (y > 140).to_numpy(int))
    X, y = datasets.make_classification(600, 20, n_informative=5, random_state=1)
    yield "clusters", (pd.DataFrame(X), y)
    X, y = datasets.make_moons(400, noise=0.25, random_state=0)
    yield "moons", (pd.DataFrame(X), y)


def majority_share(y):
    return np.bincount(y).max() / len(y)


def folds(X, y):
    return list(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y))


def coded(X, train):
    numbers = pd.get_dummies(X).astype(float)
    return numbers.fillna(numbers.iloc[train].median()).to_numpy()


def fit_seconds(model, X, y):
    start = time.process_time()
    model.fit(X, y)
    return time.process_time() - start


def text_seconds(model):
    """The evidence and the text, which a fitted model makes when they are first asked for."""
    start = time.process_time()
    assert model.rulebase_.text
    return time.process_time() - start


def macro_auc(y, chances):
    observed = Observed(y, tuple(map(str, range(chances.shape[1]))))
    return measure(observed, Predictions.of_probabilities(chances), ["auc"])["auc"]


def scores(X, y):
    """For each learner its AUC, accuracy, rules and conditions; then logistic AUC and majority."""
    rows = []
    for train, test in folds(X, y):
        row = []
        for model in OURS.values():
            chances = model.fit(X.iloc[train], y[train]).predict_proba(X.iloc[test])
            rules = model.rulebase_.model.rules
            row += [macro_auc(y[test], chances), np.mean(chances.argmax(axis=1) == y[test])]
            row += [len(rules), sum(len(list(clauses(rule.condition))) for rule in rules)]
        Z, logistic = coded(X, train), make_pipeline(StandardScaler(), LogisticRegression())
        chances = logistic.fit(Z[train], y[train]).predict_proba(Z[test])
        rows.append([*row, macro_auc(y[test], chances), majority_share(y)])
    return np.mean(rows, axis=0)


def show(name, row):
    learners = ("{:9.3f}{:7.3f}{:6.1f}{:6.1f}".format(*row[at : at + 4]) for at in (0, 4))
    print(f"{name:<15}{''.join(learners)}{row[8]:10.3f}{row[9]:10.3f}", flush=True)


def race(title, tables):
    """CPU seconds for a fit to the first fold, as a mean over the tables."""
    tables = [(X, y, folds(X, y)[0][0]) for X, y in tables]
    ours = {}
    for name, model in OURS.items():
        laps = [
            (fit_seconds(model, X.iloc[rows], y[rows]), text_seconds(model))
            for X, y, rows in tables
        ]
        ours[name], ours[f"{name} with text"] = np.mean(laps, axis=0).cumsum()
    print(f"\n{title}: " + ", ".join(f"{name} {s:.3f} s" for name, s in ours.items()))
    for name in ("ex-fuzzy", "RuleFit", "fuzzytree"):
        runs = []
        for X, y, rows in tables:
            # RuleFit takes two classes, so it gets one problem: the commonest against the rest.
            labels = 1 * (y == np.bincount(y).argmax()) if name == "RuleFit" else y
            runs.append(peer(name, *[coded(X, rows)[rows], labels[rows]] * 2))
        if reasons := [run for run in runs if isinstance(run, str)]:
            print(f"  {name:<10} skipped: {reasons[0]}")
            continue
        laps = [lap for lap, _ in runs]
        ratios = ", ".join(f"{own} {np.mean(laps) / s:.1f}×" for own, s in ours.items())
        print(f"  {name:<10}{np.mean(laps):7.2f} s  {ratios}", flush=True)


def growth():
    print(f"\n{'20 numbers':<12}{'rows':>8}{'CPU s':>8}{'peak MB':>9}")
    X, y = datasets.make_classification(200_000, 20, n_informative=8, random_state=0)
    for name, model in (OURS | SLOWER).items():
        for rows in (20_000, 200_000):
            lap = fit_seconds(model, X[:rows], y[:rows])
            tracemalloc.start()
            model.fit(X[:rows], y[:rows])
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            print(f"{name:<12}{rows:8}{lap:8.2f}{peak / 1e6:9.0f}", flush=True)


def prediction(X, y):
    print(f"\n{'30% missing':<12}{'rows/s: predict_proba':>22}{'at 10x':>12}{'score':>12}")
    large = with_gaps(lambda count: X.sample(count, replace=True, random_state=0), 1_000_000)
    for name, model in (OURS | {"anfis": SLOWER["anfis"]}).items():
        model.fit(X, y)
        usual = large[:100_000]
        rates = [len(rows) / seconds(partial(model.predict_proba, rows)) for rows in (usual, large)]
        rates.append(len(usual) / seconds(partial(model.rulebase_.score, usual), 1))
        print("{:<12}{:22,.0f}{:12,.0f}{:12,.0f}".format(name, *rates), flush=True)


@threadpool_limits.wrap(limits=1)
def main():
    warnings.simplefilter("ignore")
    print(f"{'':<15}{'scorecard':>9}{'':>19}{'tree':>9}{'':>19}{'logistic':>10}{'majority':>10}")
    print(f"{'':<15}{'      AUC    acc rules conds' * 2}{'AUC':>10}{'acc':>10}")
    for name, table in others():
        show(name, scores(*table))
    if SHARED.is_dir():
        small = {name: medical(name, target) for name, target in SMALL.items()}
        stroke = medical("ist_diagnosis", "diagnosis")
        rows = {name: scores(*table) for name, table in small.items()}
        rows |= {"mean of four": np.mean(list(rows.values()), axis=0), "IST": scores(*stroke)}
        for name, row in rows.items():
            show(name, row)
        race("The four small sets", small.values())
        race("IST", [stroke])
        for table in (small["ilpd"], stroke):
            prediction(*table)
    else:
        print("the medical sets and the peers are skipped: they need ../shared")
    growth()


if __name__ == "__main__":
    main()
