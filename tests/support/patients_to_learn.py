"""Made-up patients whose outcome has a known cause."""

import numpy as np
import pandas as pd


def ward(rows=300, seed=0):
    """Death follows high bilirubin, low albumin and ascites. `pulse` and `sex` are noise."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "bilirubin": rng.lognormal(0.2, 0.8, rows).round(1) + 0.1,
            "albumin": rng.normal(3.8, 0.6, rows).round(1),
            "ascites": rng.choice(["no", "yes"], rows, p=[0.75, 0.25]),
            "pulse": rng.normal(80, 12, rows).round(),
            "sex": rng.choice(["female", "male"], rows),
        }
    ).round(1)
    odds = 1.8 * np.log(X.bilirubin) - 2 * (X.albumin - 3.8) + 2 * (X.ascites == "yes") - 2
    y = pd.Series(np.where(rng.logistic(size=rows) < odds, "die", "live"), name="outcome")
    return X, y


def new_drug(hazard_ratio, rows=6000):
    """The hazard is 0.05 a year, or 0.15 with the sign. Nobody on the new drug has been followed
    for more than four years."""
    rng = np.random.default_rng(0)
    sign, is_new = rng.random((2, rows)) < 0.5
    X = pd.DataFrame({"sign": np.where(sign, "yes", "no"), "drug": np.where(is_new, "new", "old")})
    death = rng.exponential(size=rows) / np.where(sign, 0.15, 0.05) / hazard_ratio**is_new
    loss = rng.uniform(0, 4, rows) + 4 * ~is_new
    return X, pd.Series(1 * (death < loss), name="died"), pd.Series(np.minimum(death, loss))
