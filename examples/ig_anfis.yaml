format: 1
title: IG-ANFIS on hepatitis
about: >
  Information gain keeps 8 of the 19 attributes, then a first-order ANFIS is fitted.
  The published accuracy is 95.24%. The label is survival, not diagnosis.

data: hepatitis
source: shipped; UCI Hepatitis, by G. Gong and B. Cestnik (CC BY 4.0)
target: outcome
positive: die

steps:
  - infogain: {keep: 8}

models:
  - anfis: {name: IG-ANFIS, rules: 3, order: 1, max_inputs: all}
  - logistic
  - scorecard: {steps: []}  # it chooses its own inputs

protocol: {folds: 10, repeats: 5}
