"""An intuitionistic fuzzy decision tree, written as one rule for each leaf."""

import os
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from sklearn.utils.validation import check_is_fitted

from rulesys.learn.core.estimator import RuleClassifier, RuleLearner, RuleRegressor
from rulesys.learn.core.findings import InTerm, all_of, caveat
from rulesys.learn.core.naming import readable
from rulesys.learn.core.options import choice, number, option, optional, whole
from rulesys.learn.core.training import Learned, Training
from rulesys.learn.tree import pruning as tree_pruning
from rulesys.learn.tree.classic import ClassicGrower, with_fixed_terms
from rulesys.learn.tree.distillation import distilled
from rulesys.learn.tree.nodes import Limits, Node
from rulesys.model import (
    Always,
    Conclusion,
    Method,
    NamedConclusion,
    Number,
    NumberConclusion,
    Rule,
    RulesysError,
    Using,
    Variable,
)
from rulesys.model.names import number_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_VOTES = (
    "Each rule is a leaf, and votes as far as its condition holds. A pair is (belief, doubt) in a "
    "class; what they leave of 1 is hesitation, which is larger where the tree knows less."
)
_AVERAGES = "Each rule is a leaf, and counts in the average as far as its condition holds."
_TERMS = (
    "A leaf speaks for a patient who meets its condition fully. Terms such as `high` are relative "
    "to these patients, not to reference ranges."
)


@dataclass(kw_only=True, eq=False, repr=False)
class IFTree(RuleLearner):
    """An intuitionistic fuzzy decision tree.

    max_rules, max_depth
        The most leaves, and the most conditions in a rule.
    min_share
        A node is a leaf if it holds less than this share of the rows.

    After `fit`, `importance_` gives each variable's share of the information in the splits, and
    `feature_importances_` the same by column.
    """

    max_rules: int = option(16, whole(1))
    max_depth: int = option(4, whole(1))
    min_share: float = option(0.02, number(0, 1))

    def _grown(self, training: Training) -> tuple[Node, tuple[Variable, ...]]:
        """The tree, and the variables with their terms."""
        return distilled(training, Limits(1.0, self.min_share, self.max_depth, self.max_rules))

    def _learn(self, training: Training) -> Learned:
        root, variables = self.tree_, self._variables = self._grown(training)
        information = defaultdict[str, float](float)
        for node in root.nodes():
            if node.children:
                information[variables[node.children[0].path[-1].position].name] += node.information
        total = sum(information.values()) or 1
        ordered = sorted(information, key=lambda name: -information[name])
        self.importance_ = {name: information[name] / total for name in ordered}
        ranked = ", ".join(f"{name} {share:.0%}" for name, share in self.importance_.items())

        leaves = root.leaves()
        rules = [_rule(training, variables, number, leaf) for number, leaf in enumerate(leaves, 1)]
        used = {(b.position, b.term) for leaf in leaves for b in leaf.path if isinstance(b, InTerm)}
        guide = f"{_VOTES if training.classes else _AVERAGES} {_TERMS}"
        return Learned(
            rules,
            [
                replace(variable, terms=tuple(t for t in variable.terms if (at, t) in used))
                for at, variable in enumerate(variables)
                if not training.variables[at].terms
            ],
            replace(training.output, method=Method.VOTE if training.classes else Method.AVERAGE),
            f"an intuitionistic fuzzy tree of {len(rules)} {'leaves' if root.children else 'leaf'}",
            Using("product"),
            guide + (f" Shares of the information in the splits: {ranked}." if ranked else ""),
        )

    @property
    def feature_importances_(self) -> np.ndarray:
        """A derived value's share is divided among the columns that it reads."""
        check_is_fitted(self, "rulebase_")
        shares = np.zeros(self.n_features_in_)
        for name, share in self.importance_.items():
            read = [v.name for v in self.rulebase_.model.upstream(name) if v.role == "input"]
            for other in read:
                shares[self._headers.index(self._fitted.headers[other])] += share / len(read)
        return shares

    def plot(self, path: str | os.PathLike[str] | None = None) -> "Figure":
        """The tree beside its variables' importance, saved if a .png, .svg or .pdf is named."""
        from rulesys.analysis.plots.figures import save_figure
        from rulesys.learn.tree.plot import tree_figure

        check_is_fitted(self, "rulebase_")
        output = self.rulebase_.model.outputs[0]
        figure = tree_figure(self.tree_, self._variables, output, self.importance_)
        if path is not None:
            save_figure(figure, Path(path))
        return figure


@dataclass(kw_only=True, eq=False, repr=False)
class IFTreeClassifier(IFTree, RuleClassifier):
    """A tree for classes. Its leaves vote.

    purity
        A node is a leaf once one class has this share of it.
    criterion, pruning
        Any but the defaults grow the classic tree, whose terms are fixed and whose leaves count
        their rows. `gain` is information gain, `mass` is intuitionistic entropy by mass
        assignment, and `printed` is the node's entropy less the vagueness of the terms, which
        takes no account of the class. `error` (C4.5's) and `pessimistic` count errors, and so cut
        a tree on unbalanced classes down to its root.
    """

    __doc__ = f"{__doc__}\n    {IFTree.__doc__}"

    criterion: str = option("gain", choice("gain", "mass", "printed"))
    purity: float = option(0.99, number(0, 1, above=True))
    pruning: str | None = option(
        "likelihood", optional(choice("likelihood", "error", "pessimistic", "none"))
    )

    def _screening_rate(self) -> float | None:
        return self.false_discovery_rate if self.pruning == "likelihood" else None

    def _grown(self, training: Training) -> tuple[Node, tuple[Variable, ...]]:
        limits = Limits(self.purity, self.min_share, self.max_depth, self.max_rules)
        if (self.criterion, self.pruning) == ("gain", "likelihood"):
            return distilled(training, limits)
        if training.forced or training.directions:
            raise RulesysError(
                "the classic tree cannot force an input in or fix its direction; leave "
                "`criterion` and `pruning` at their defaults"
            )
        training = with_fixed_terms(training)
        root = ClassicGrower(training, self.criterion, limits).grow()
        if self.pruning == "likelihood":
            tree_pruning.prune_by_likelihood(root, len(training.variables))
        elif self.pruning == "error":
            tree_pruning.prune_by_error(root)
        elif self.pruning == "pessimistic":
            tree_pruning.prune_pessimistically(root)
        return root, training.variables


@dataclass(kw_only=True, eq=False, repr=False)
class IFTreeRegressor(IFTree, RuleRegressor):
    """A tree for a number. Its leaves are averaged."""

    __doc__ = f"{__doc__}\n\n    {IFTree.__doc__}"


def _pairs(leaf: Node, finely: bool) -> list[tuple[float, float]]:
    """Each class's share is the midpoint of its pair, for that is what votes. The margin lies on
    both sides of it, as far as there is room between 0 and 1."""
    margins = np.broadcast_to(leaf.margins, leaf.shares.shape)
    digits = 3 if finely or min(leaf.shares.min() / 5, margins.min()) < 0.01 else 2
    step, pairs = 10.0**-digits, []
    shares = np.clip(leaf.shares.round(12).round(digits), step, 1 - step)
    if np.count_nonzero(shares == shares.max()) > 1:  # a tie would leave its patients no class
        shares[leaf.shares.round(12).argmax()] += step
    for share, wanted in zip(shares.tolist(), margins.tolist(), strict=True):
        margin = min(max(round(wanted, digits), step), share, 1 - share)
        pairs.append((abs(round(share - margin, digits)), abs(round(1 - share - margin, digits))))
    return pairs


def _rule(training: Training, variables: tuple[Variable, ...], number: int, leaf: Node) -> Rule:
    output, because = training.output, caveat(leaf.path)
    order = np.argsort(-leaf.shares.round(12), kind="stable")
    conclusions: list[Conclusion]
    # Rounding each leaf to its own margin could undo a direction.
    is_directed = bool(training.directions)
    if training.classes:
        pairs = _pairs(leaf, is_directed)
        conclusions = [
            NamedConclusion(output.name, output.categories[at], pair=pairs[at]) for at in order
        ]
    else:
        margin = readable(float(np.max(leaf.margins)), 0.0, 1)
        value = readable(
            float(leaf.shares[0]), training.target.std() / 5 if is_directed else margin
        )
        conclusions = [NumberConclusion(output.name, Number(value))]
        because = f"The mean for such patients may be out by about {number_text(margin)}. {because}"
    clauses = [branch.clause(variables[branch.position]) for branch in leaf.path]
    return Rule(
        f"leaf_{number}",
        all_of(clauses) if clauses else Always(),
        tuple(conclusions),
        because=because.strip(),
    )
