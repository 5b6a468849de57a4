format: 1
title: Every key
about: A recipe that every later release must read.
data: bupa
source: Shipped.
units: {x: mg/dL}
columns: {x: gammagt}
target: drinks > 5
positive: yes
inputs: [mcv, gammagt, sgot]
drop: selector
steps:
  - outliers: 5%
  - impute
  - infogain: {keep: 80%}
  - correlation: {threshold: 0.8, keep: 2}
  - ib2oa: {fitness: auc, population: 4, iterations: 2, folds: 2, preselect: 100%, keep: 2}
models:
  - scorecard: {max_rules: 4, sensitivity: 0.9, terms: further_constructs.rules, steps: []}
  - iftree: {criterion: mass, pruning: error, max_depth: 2, purity: 0.9, min_share: 0.1}
  - anfis: {rules: 2, order: 0, shape: bell, start: grid, terms_per_input: 2, radius: 0.4,
      max_inputs: all, max_conditions: 1, ridge: 1, early_stopping: false, epochs: 2, step: 0.1}
  - anfis-pso: {particles: 3, iterations: 2, search: structure}
  - rules: {name: fixed, file: further_constructs.rules, output: step, positive: [refer],
      partial: true}
  - rules: {file: further_constructs.rules, output: curves, cutoff: 500, partial: true}
  - tree: {criterion: entropy, max_depth: 2, min_leaf: 5, max_leaves: 3, balanced: true}
  - forest: {trees: 5}
  - knn: {k: 3, scale: false}
  - svm: {c: 2, kernel: linear}
  - logistic
  - perceptron
  - naive_bayes
protocol: {holdout: 25%, repeats: 2, seed: 7, group: alkphos}
variants:
  - name: as above
  - name: by classes
    target: group
    classes: {first: selector = 1, second: selector = 2}
    steps: [boa, pso, gwo, ga, woa, salp, sca, bat, aco, random, exhaustive]
    models: [naive_bayes]
