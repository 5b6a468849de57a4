"""Rules that fire strongly together and conclude opposite things.

Points add up and `ordered` gives precedence, so neither has conflicts. Nor does ordinary overlap
make one: where two terms cross, neither rule is strong.
"""

import numpy as np

from rulesys import model
from rulesys.analysis.check.findings import Checkup, Finding, rule_text, rules_text
from rulesys.analysis.check.patients import Truths, evaluate_all
from rulesys.analysis.check.solver.search import Fact, Search
from rulesys.analysis.check.solver.space import Space
from rulesys.engine import Engine, output_set, support
from rulesys.engine.symbolic import Firing
from rulesys.language.printer import conclusion_text
from rulesys.model import Method, walk
from rulesys.model.conditions import parts

STRONG = 0.9
_OF_SPREAD, _OF_RANGE = 0.6, 0.25
"""Numbers are opposite if this much of the rules' spread, and of the range, lies between them."""


def find_conflicts(
    engine: Engine, space: Space, checkup: Checkup, *, any_numbers: bool = False
) -> None:
    """One finding for each rule that has a conflict with an earlier one.

    With `any_numbers`, every two concluded numbers count as opposite.
    """
    rivals = np.tril(opposed(space, any_numbers), -1)
    if not rivals.any():
        return
    positions, firings = list(space.firings), list(space.firings.values())
    facts = [Fact(f.condition.strength, STRONG, rests_on(space, f)) for f in firings]
    search = Search(space, facts, space.expected)
    for low, high in search.hulls.transpose(1, 0, 2):
        rivals &= (low[:, None] <= high) & (high[:, None] >= low)

    met: dict[int, tuple[int, np.ndarray]] = {}
    doubtful, each, floor = np.zeros(len(firings), bool), 1, space.budget.floor(0.8)
    while rivals.any() and (each == 1 or space.budget.left > floor):
        pairs = np.array(np.nonzero(rivals & (rivals.cumsum(axis=1, dtype=np.int32) <= each)))
        answers = search.ask(pairs, share=0.3)
        rivals[*pairs] = False
        doubtful[pairs[0, answers.unsettled]] = True
        for at in np.flatnonzero(answers.found):
            met.setdefault(pairs[0, at], (pairs[1, at], answers.points[:, at]))
        rivals[list(met)] = False
        each = min(4 * each, max(2, 8192 // max(int(rivals.any(axis=1).sum()), 1)))
    doubtful |= rivals.any(axis=1)

    rulebase, name = engine.rulebase, space.output.name
    witnesses = [space.patient(point) for _, point in met.values()]
    truths = Truths(evaluate_all(engine, witnesses)) if met else None
    for column, (later, (earlier, _)) in enumerate(met.items()):
        pair = positions[later], positions[earlier]
        doubtful[later] = not (truths and both_strong(truths, name, pair)[column])
        if not doubtful[later]:
            this, that = (conclusion_text(_leading(firings[at])) for at in (later, earlier))
            message = (
                f"{rule_text(rulebase, pair[0])} concludes `{this}` while "
                f"{rules_text(rulebase, [pair[1]])} concludes `{that}`, and both fire strongly"
            )
            place = rulebase.rules[pair[0]].place
            checkup.findings.append(
                Finding("conflict", message, place, witnesses[column], pair, name)
            )
    if doubtful.any():
        rules = rules_text(rulebase, [positions[at] for at in np.flatnonzero(doubtful)])
        checkup.unsettled.append(f"whether an earlier rule for `{name}` conflicts with {rules}")


def both_strong(truths: Truths, output: str, pair: tuple[int, ...]) -> np.ndarray:
    return np.minimum(*(truths(output, position) for position in pair)) >= STRONG


def rests_on(space: Space, firing: Firing) -> list[model.Condition]:
    if isinstance(firing.rule.condition, model.Otherwise):
        return [other.rule.condition for other in space.firings.values()]
    return [firing.rule.condition]


def opposed(space: Space, any_numbers: bool = False) -> np.ndarray:
    """For each two of the output's rules, whether they would conflict if both fired strongly."""
    firings, output = list(space.firings.values()), space.output
    if space.rulebase.method(output).is_additive or len(firings) < 2:
        return np.zeros((len(firings),) * 2, bool)
    rivals = (_opposite_classes if output.values else _opposite_numbers)(space, firings)
    rivals |= any_numbers
    if output.ordered:
        last = np.array([isinstance(f.rule.condition, model.Otherwise) for f in firings])
        rivals &= np.outer(last, last)
    return rivals


def _leading(firing: Firing) -> model.Conclusion:
    return max(
        firing.conclusions, key=lambda c: support(c) if isinstance(c, model.NamedConclusion) else 0
    )


def _opposite_classes(space: Space, firings: list[Firing]) -> np.ndarray:
    """Both are all but sure of their classes, or so equally sure that they tie."""
    output = space.output
    supports = np.zeros((len(firings), len(output.values)))
    for row, firing in zip(supports, firings, strict=True):
        for conclusion in firing.conclusions:
            if isinstance(conclusion, model.NamedConclusion):
                row[int(output.code(conclusion.name))] = support(conclusion)
    force = supports.max(axis=1) * [firing.rule.weight for firing in firings]
    favours = supports == supports.max(axis=1, keepdims=True)
    sure = force >= STRONG
    rivals = np.outer(sure, sure)
    if space.rulebase.method(output) is Method.STRONGEST:
        rivals |= np.equal.outer(force.round(12), force.round(12)) & (force > 0.5)
    for name, cutoff in output.cutoffs:
        # A cutoff says which class wins.
        settled = favours[:, int(output.code(name))] & (force >= cutoff)
        rivals &= np.outer(~settled, ~settled)
    return rivals & ~(favours @ favours.T)


def _opposite_numbers(space: Space, firings: list[Firing]) -> np.ndarray:
    low, high = _levels(space, firings)
    rivals = np.zeros((len(firings),) * 2, bool)
    if (finite := np.isfinite(high - low)).any():
        enough = _OF_SPREAD * (high[finite].max() - low[finite].min())
        rivals = low[:, None] > high + max(enough, _OF_RANGE * np.ptp(space.output.range or 0.0))
        kinds: dict[object, int] = {}
        same = np.array([kinds.setdefault(f.condition, len(kinds)) for f in firings])
        rivals |= (same[:, None] == same) & (low[:, None] > high)
        rivals |= rivals.T
    named = {
        at: conclusion
        for at, firing in enumerate(firings)
        if isinstance(conclusion := firing.conclusions[0], model.NamedConclusion)
    }
    for at, denial in named.items():
        if _denies(denial):
            stated = [i for i, c in named.items() if c.name == denial.name and not _denies(c)]
            rivals[at, stated] = rivals[stated, at] = True
    lists = [at for at, f in enumerate(firings) if isinstance(f.rule.condition, model.Or)]
    reads = {at: frozenset(walk.reads(firings[at].rule.condition)) for at in lists}
    for a, b in np.array(lists, int)[np.argwhere(rivals[np.ix_(lists, lists)])]:
        # `poor service or bad food` against `good service or good food`: the author has set each
        # input against itself, and means a mixed case to be averaged.
        rivals[a, b] = not (
            reads[a] == reads[b] and len(reads[a]) > 1 and _no_shared_branch(firings[a], firings[b])
        )
    heavy = np.array([firing.rule.weight >= STRONG for firing in firings])
    return rivals & np.outer(heavy, heavy)


def _denies(conclusion: model.NamedConclusion) -> bool:
    return conclusion.modifiers.count("not") % 2 == 1


def _no_shared_branch(first: Firing, second: Firing) -> bool:
    return set(parts(first.rule.condition)).isdisjoint(parts(second.rule.condition))


def _levels(space: Space, firings: list[Firing]) -> np.ndarray:
    """The least and greatest number that each rule can conclude. A term stands at its centroid."""
    levels = np.full((2, len(firings)), np.nan)
    centres: dict[str, float] = {}
    spans, using = {}, space.rulebase.operators(space.output)
    for at, firing in enumerate(firings):
        conclusion = firing.conclusions[0]
        if isinstance(conclusion, model.NumberConclusion):
            spans[at] = space.lowering.conditions.number(conclusion.expression, using).interval
        elif len(firing.conclusions) == 1 and not _denies(conclusion):
            if conclusion.name not in centres:
                profile = output_set(space.output, conclusion)
                y = profile.knots(32)
                centres[conclusion.name] = np.trapezoid(y * profile(y), y) / np.trapezoid(
                    profile(y), y
                )
                if profile.term.shape.kind == "singleton":
                    centres[conclusion.name] = profile.term.shape.parameters[0]
            levels[:, at] = centres[conclusion.name]
    program = space.program(
        [end for span in spans.values() for end in span if end.constant is None]
    )
    values = program.run(space.expected[:, :, None]).values[:, 0]
    for at, span in spans.items():
        levels[:, at] = [values[program.row[e]] if e.constant is None else e.constant for e in span]
    return levels
