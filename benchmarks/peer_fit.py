"""Times one peer learner on tables of numbers, and prints JSON.

The peers need older NumPy and scikit-learn, so this runs in an environment of its own, made from
peers.txt, and imports nothing of rulesys there.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from importlib import import_module
from pathlib import Path

import numpy as np

PEERS = {
    "ex-fuzzy": ("ex_fuzzy.classifiers", "FuzzyRulesClassifier", {}),
    "RuleFit": ("imodels", "RuleFitClassifier", {"random_state": 0}),
    "fuzzytree": ("fuzzytree", "FuzzyDecisionTreeClassifier", {"max_depth": 3}),
    "anfis-toolbox": (
        "anfis_toolbox",
        "ANFISRegressor",
        {"n_mfs": 2, "mf_type": "bell", "optimizer": "hybrid", "epochs": 100, "random_state": 0},
    ),
    "xanfis": (
        "xanfis",
        "BioAnfisRegressor",
        {"num_rules": 8, "optim": "OriginalPSO", "seed": 0, "verbose": False}
        | {"optim_params": {"epoch": 100, "pop_size": 30}},
    ),
}


def peer(name: str, *arrays: np.ndarray) -> tuple[float, float] | str:
    """CPU seconds to fit X and y, and the RMSE on two more arrays; or why there are none."""
    python = os.environ.get("PEERS_PYTHON", sys.executable)
    with tempfile.TemporaryDirectory() as folder:
        np.savez(file := Path(folder, "data.npz"), *arrays)
        run = subprocess.run(
            [python, "-P", __file__, name, file],
            capture_output=True,
            text=True,
            env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
        )
    if run.returncode:
        return run.stderr.strip().splitlines()[-1]
    return tuple(json.loads(run.stdout.splitlines()[-1]))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    module, estimator, options = PEERS[sys.argv[1]]
    X, y, X_scored, y_scored = np.load(sys.argv[2]).values()
    make = getattr(import_module(module), estimator)
    make(**options).fit(
        X[:: len(X) // 60], y[:: len(X) // 60]
    )  # imports and compiling are not timed
    start = time.process_time()
    model = make(**options)
    model.fit(X, y)
    seconds = time.process_time() - start
    errors = np.ravel(model.predict(X_scored)) - y_scored
    print(json.dumps([seconds, float(np.sqrt(np.mean(errors**2)))]))
