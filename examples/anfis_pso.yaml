format: 1
title: ANFIS beside ANFIS-PSO on BUPA
about: >
  A Sugeno system trained by the hybrid rule, beside one tuned by a particle swarm.
  The published RMSE of ANFIS-PSO is 0.343, on the column `selector`. That column is a
  train/test flag, not a diagnosis, so the second variant predicts drinking from the blood tests.

data: bupa
source: shipped; UCI Liver Disorders, by BUPA Medical Research and R. Forsyth (CC BY 4.0)

models:
  - anfis: {name: ANFIS, rules: 3, max_inputs: all}
  - anfis-pso:
      name: ANFIS-PSO
      rules: 3
      max_inputs: all
      particles: 30
      iterations: 100
      early_stopping: false  # the paper's swarm seeks the least training error
  - logistic
  - scorecard

variants:
  - name: the literature's selector
    target: selector
    positive: 1
  - name: drinks > 5
    target: drinks > 5
    drop: [selector]

protocol: {folds: 10, repeats: 3}
