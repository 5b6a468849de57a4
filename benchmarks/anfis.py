"""ANFIS: speed beside anfis-toolbox and xanfis, accuracy, wide tables, and the swarm's gain."""

import time
import warnings

import numpy as np
from scipy.special import expit
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score, root_mean_squared_error
from sklearn.model_selection import StratifiedKFold, cross_validate
from threadpoolctl import threadpool_limits

from benchmarks.learning import SMALL, majority_share, medical
from benchmarks.peer_fit import peer
from rulesys.engine import compile_now
from rulesys.formats.tables import read_table
from rulesys.learn import AnfisClassifier, AnfisRegressor
from tests.support.mackey_glass import JANG, mackey_glass
from tests.support.paths import SHARED


def race(title: str, model: AnfisRegressor, rival: str, *arrays: np.ndarray) -> None:
    X, y, X_scored, y_scored = arrays
    start = time.process_time()
    model.fit(X, y)
    seconds = time.process_time() - start
    error = root_mean_squared_error(y_scored, model.predict(X_scored))
    print(f"{title}\n  {'rulesys':<14}{seconds:7.2f} s  RMSE {error:.5f}", end="")
    print(f"  ({len(model.rulebase_.model.rules)} rules; training RMSE at the start ", end="")
    print(f"{model.convergence_[0]:.5f})")
    match peer(rival, *arrays):
        case (theirs, their_error):
            print(f"  {rival:<14}{theirs:7.2f} s  RMSE {their_error:.5f}  {theirs / seconds:.1f}×")
        case reason:
            print(f"  {rival:<14}skipped: {reason}")


def accuracy() -> None:
    if not SHARED.is_dir():
        return print("accuracy skipped: needs ../shared")
    print(f"{'defaults':<12}{'AUC':>6}{'accuracy':>10}{'majority':>10}{'s a fit':>9}")
    areas = []
    for name, target in SMALL.items():
        X, y = medical(name, target)
        folds, start = StratifiedKFold(5, shuffle=True, random_state=0), time.process_time()
        found = cross_validate(AnfisClassifier(), X, y, cv=folds, scoring=["roc_auc", "accuracy"])
        areas.append(found["test_roc_auc"].mean())
        print(
            f"{name:<12}{areas[-1]:6.3f}{found['test_accuracy'].mean():10.3f}"
            f"{majority_share(y):10.3f}{(time.process_time() - start) / 5:9.2f}"
        )
    print(f"{'mean':<12}{np.mean(areas):6.3f}")


def wide_tables(tables: int = 3) -> None:
    """Normal inputs with normal effects: the case that suits logistic regression best."""
    print(f"\n{'rows':>6}{'inputs':>8}{'real':>6}{'r':>5}{'ANFIS':>8}{'logistic':>10}")
    rng = np.random.default_rng(0)
    for rows, width, real, correlation in [
        (500, 30, 30, 0.0),
        (500, 30, 15, 0.3),
        (1000, 50, 50, 0.0),
        (2000, 60, 40, 0.2),
        (3000, 100, 100, 0.0),
    ]:
        areas = []
        for _ in range(tables):
            X = rng.normal(size=(rows + 4000, width + 1))
            X = X[:, 1:] * np.sqrt(1 - correlation) + X[:, :1] * np.sqrt(correlation)
            odds = X[:, :real] @ rng.normal(size=real)
            y = rng.random(len(X)) < expit(1.5 * odds / odds.std() - 0.5)
            models = (m.fit(X[:rows], y[:rows]) for m in (AnfisClassifier(), LogisticRegression()))
            areas.append([roc_auc_score(y[rows:], m.predict_proba(X[rows:])[:, 1]) for m in models])
        ours, plain = np.mean(areas, axis=0)
        print(f"{rows:6}{width:8}{real:6}{correlation:5}{ours:8.3f}{plain:10.3f}", flush=True)


def swarm_gain(tables: int = 5) -> None:
    """Test RMSE on Friedman's first function, with 500 rows and a noise of 1."""
    print(f"\n{'max_rules':<10}{'hybrid':>8}{'pso':>8}{'CPU s':>8}{'pso':>8}")
    unseen, truth = make_friedman1(3000, noise=1, random_state=99)
    for most in (6, 8, 10, 12, None):
        errors, laps = np.zeros((2, 2, tables))
        for at, optimizer in enumerate(("hybrid", "pso")):
            for seed in range(tables):
                model, start = (
                    AnfisRegressor(optimizer=optimizer, max_rules=most),
                    time.process_time(),
                )
                model.fit(*make_friedman1(500, noise=1, random_state=seed))
                laps[at, seed] = time.process_time() - start
                errors[at, seed] = root_mean_squared_error(truth, model.predict(unseen))
        figures = [*errors.mean(axis=1), *laps.mean(axis=1)]
        print(f"{most!s:<10}" + "".join(f"{figure:8.2f}" for figure in figures), flush=True)


@threadpool_limits.wrap(limits=1)
def main() -> None:
    warnings.simplefilter("ignore")
    X, y = mackey_glass()
    compile_now()
    AnfisRegressor(epochs=1).fit(X, y)  # the peers' imports are not timed either
    title, arrays = (
        "Mackey-Glass, 16 rules, 100 epochs; test rows",
        (X[:500], y[:500], X[500:], y[500:]),
    )
    race(title, AnfisRegressor(**JANG), "anfis-toolbox", *arrays)
    model = AnfisRegressor().fit(*arrays[:2])
    error = root_mean_squared_error(arrays[3], model.predict(arrays[2]))
    print(f"  at the defaults: RMSE {error:.5f}, {len(model.rulebase_.model.rules)} rules")

    bupa = read_table("bupa").astype(float)
    y = bupa.pop("selector").to_numpy()
    X = ((bupa - bupa.mean()) / bupa.std()).to_numpy()
    swarm = AnfisRegressor(
        optimizer="pso",
        start="fcm",
        n_rules=8,
        max_inputs=None,
        max_conditions=6,
        early_stopping=False,
    )
    race("BUPA, 8 rules, 30 particles, 100 iterations; training rows", swarm, "xanfis", X, y, X, y)
    accuracy()
    wide_tables()
    swarm_gain()


if __name__ == "__main__":
    main()
