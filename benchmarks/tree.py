"""The tree's hesitation, on simulated patients whose true risk is known.

For each size of training table: the mean hesitation, the mean error, the error of the most hesitant
fifth of new patients over that of the least, and how often the true risk lies within the pair.
"""

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

from rulesys.formats.bind import bind
from rulesys.learn import IFTreeClassifier

LOG_ODDS = {
    "one line": lambda x: x[0] - 0.5,
    "two strong lines": lambda x: 1.2 * x[0] + 0.8 * x[1] - 1,
    "two mild lines": lambda x: 0.8 * x[0] + 0.6 * x[1],
    "three mild lines": lambda x: 0.6 * (x[0] + x[1] - x[2]),
    "four lines": lambda x: x[0] + 0.8 * x[1] + 0.6 * x[2] + 0.5 * x[3] - 1,
    "steps": lambda x: 2 * (x[0] > 0.5) + 1.5 * (x[1] > 0) * (x[2] > 0) - 2,
    "a line and a U": lambda x: 1.2 * x[0] + 0.6 * x[1] ** 2 - 1.5,
    "a product": lambda x: 1.5 * x[0] * x[1] + 0.5 * x[2] - 0.5,
    "a rare event": lambda x: x[0] + 0.7 * x[1] - 3,
}
UNSEEN, TABLES = 2000, 10


def patients(truth, rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(6, rows))
    risk = expit(truth(x))
    return pd.DataFrame(x.T, columns=list("abcdef")), 1 * (rng.random(rows) < risk), risk


def figures(truth, rows, seed):
    model = IFTreeClassifier().fit(*patients(truth, rows, seed)[:2])
    X, _, risk = patients(truth, UNSEEN, 1000 + seed)
    engine = model.rulebase_.engine
    low, high = engine.evaluate_batch(bind(engine, X).patients).outcomes["target"].bounds[2:4]
    errors = np.abs(model.predict_proba(X)[:, 1] - risk)
    least, *_, most = np.split(errors[np.argsort(high - low, kind="stable")], 5)
    covered = (low <= risk) & (risk <= high)
    return np.mean(high - low), errors.mean(), most.mean() / least.mean(), covered.mean()


@threadpool_limits.wrap(limits=1)
def main():
    print(f"{'true risk':<18}{'rows':>6}{'hesitation':>12}{'error':>8}{'ratio':>8}{'covered':>9}")
    for name, truth in LOG_ODDS.items():
        for rows in (300, 1500, 8000):
            means = np.mean([figures(truth, rows, seed) for seed in range(TABLES)], axis=0)
            print("{:<18}{:6}{:12.3f}{:8.3f}{:8.1f}{:9.2f}".format(name, rows, *means), flush=True)


if __name__ == "__main__":
    main()
