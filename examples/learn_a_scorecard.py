"""Learns four rules for scikit-learn's breast cancer data, and scores them on held-out patients."""

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

from rulesys.learn import ScorecardClassifier

data = load_breast_cancer(as_frame=True)
diagnosis = data.target.map(dict(enumerate(data.target_names))).rename("diagnosis")
X, X_test, y, y_test = train_test_split(data.data, diagnosis, stratify=diagnosis, random_state=0)

model = ScorecardClassifier(max_rules=4).fit(X, y)
print(model.rulebase_.text)
majority = (y_test == y.mode()[0]).mean()
print(f"held-out accuracy {model.score(X_test, y_test):.3f}; majority class {majority:.3f}")
