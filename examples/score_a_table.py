"""A table of invented patients, with censored, missing and mistyped values."""

import pandas as pd

import rulesys

ward = pd.DataFrame(
    {
        "Gender": ["F", "M", "F"],
        "SGPT": [">1000", 28, "twenty"],
        "SGOT": [800, 25, 22],
        "Bilirubin (µmol/L)": [None, 12, 9],
    },
    index=["bed 1", "bed 2", "bed 3"],
)
scores = rulesys.load("liver").score(ward, partial=True)
print(scores[["red_flag", "red_flag_status", "de_ritis_low", "de_ritis_high"]])
