"""Times one peer on the arrays in a file, and prints JSON. It imports nothing of rulesys, so it
runs in an environment of its own: xanfis needs NumPy 1.26."""

import json
import sys
import time

import numpy as np


def toolbox():
    from anfis_toolbox import ANFISRegressor

    return ANFISRegressor(n_mfs=2, mf_type="bell", optimizer="hybrid", epochs=100, random_state=0)


def xanfis():
    import torch
    from xanfis import BioAnfisRegressor

    torch.set_num_threads(1)
    swarm = {"epoch": 100, "pop_size": 30}
    return BioAnfisRegressor(8, optim="OriginalPSO", optim_params=swarm, seed=0, verbose=False)


if __name__ == "__main__":
    model, data = {"anfis-toolbox": toolbox, "xanfis": xanfis}[sys.argv[1]](), np.load(sys.argv[2])
    start = time.process_time()
    model.fit(data["X"], data["y"])
    seconds = time.process_time() - start
    errors = np.ravel(model.predict(data["X_scored"])) - data["y_scored"]
    print(json.dumps([seconds, float(np.sqrt(np.mean(errors**2)))]))
