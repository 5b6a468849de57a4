"""Sums, told as parts that add up exactly as they are shown."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from rulesys import model
from rulesys.analysis.explain.data import Part, Section
from rulesys.analysis.explain.findings import Findings, chosen_case
from rulesys.analysis.explain.wording import degree_text
from rulesys.analysis.explain.working import Working, is_point
from rulesys.engine import Bounds, Column, Engine, Patients, RuleTrace
from rulesys.model import Expression, Variable, walk
from rulesys.model.methods import Method
from rulesys.model.names import counted, number_text, short_number

MOST_PARTS = 20
_MOST_ADDENDS = 200
"""`let`s are opened up to this many: each may name another twice, which doubles the count."""
_MINOR_SHARE = 0.1
"""Of the votes and of the total. A rule that is only hesitant needs more for a line of its own."""

Signs = Mapping[str, float]
"""How each class's points count towards a total. The key is empty for an output's number."""
OWN_NUMBER: Signs = {"": 1.0}


class Addend(NamedTuple):
    amount: Bounds[float]
    describe: Callable[[], Part]
    """Called only if it is shown, since a sum may have thousands of them."""
    rank: float | None = None
    """How much it matters, if that is not the size of its amount."""
    is_only_hesitant: bool = False
    """Whether its rule has no membership, and fires only because it is not ruled out."""


def add_up(
    addends: Sequence[Addend],
    decimals: int,
    *,
    most: int = MOST_PARTS,
    effect: Callable[[Bounds[float]], str] | None = None,
) -> Section:
    """The largest parts first, then the rest as one part, then those that are not yet known."""
    effect = effect or signed_text
    known = [a for a in addends if is_point(a.amount) and (a.amount.low or a.rank)]
    least = _MINOR_SHARE * sum(abs(a.amount.low) for a in known)

    def is_minor(own: Addend) -> bool:
        is_small = abs(own.amount.low) <= least and (own.rank or 0) < _MINOR_SHARE
        return own.is_only_hesitant and is_small

    known.sort(key=lambda a: (is_minor(a), -(a.rank or abs(a.amount.low))))
    told = min(most, sum(not is_minor(a) for a in known) or most)
    unknown = [addend for addend in addends if not is_point(addend.amount)]
    known, unknown = _with_rest(known, told), _with_rest(unknown, most)
    shown = [Bounds(x, x) for x in _apportioned([a.amount.low for a in known], decimals)]
    shown += [Bounds(*(round(end, decimals) for end in a.amount)) for a in unknown]
    parts = tuple(
        replace(addend.describe(), effect=effect(amount), amount=amount)
        for addend, amount in zip(known + unknown, shown, strict=True)
    )
    total = Bounds(*(round(end, decimals) for end in _sum(shown)))
    return Section(parts, "total", effect(total).replace("+", ""), total, adds_up=True)


def _sum(amounts: Sequence[Bounds[float]]) -> Bounds[float]:
    return Bounds(sum((a.low for a in amounts), 0.0), sum((a.high for a in amounts), 0.0))


def _with_rest(addends: list[Addend], most: int) -> list[Addend]:
    if len(addends) <= most + 1:
        return addends
    rest = Part(counted(len(addends) - most, "other rule"))
    return [*addends[:most], Addend(_sum([a.amount for a in addends[most:]]), lambda: rest)]


def _apportioned(amounts: list[float], decimals: int) -> list[float]:
    """Each rounded up or down so that they add up to their rounded sum, by largest remainders."""
    scaled = [round(amount * 10.0**decimals, 6) for amount in amounts]
    if not math.isfinite(sum(scaled)):
        return amounts
    units = [math.floor(x) for x in scaled]
    spare = round(round(math.fsum(amounts), decimals) * 10.0**decimals) - sum(units)
    for at in sorted(range(len(units)), key=lambda at: units[at] - scaled[at])[: max(spare, 0)]:
        units[at] += 1
    return [round(unit / 10.0**decimals, decimals) for unit in units]


def decimals_for(addends: Sequence[Addend]) -> int:
    """Enough to show a total to the four digits of a result, even if its parts nearly cancel."""
    known = [addend.amount.low for addend in addends if is_point(addend.amount)]
    if len(known) < len(addends):
        ends = [abs(end) for addend in addends for end in addend.amount if math.isfinite(end)]
        size = max(ends, default=0.0)
    else:
        size = max([abs(sum(known)), *(abs(x) / 1000 for x in known)])
    return min(max(3 - math.floor(math.log10(size)), 0), 300) if 0 < size < math.inf else 0


def signed_text(amount: Bounds[float]) -> str:
    first, last = (f"+{number_text(x)}" if x > 0 else number_text(x) for x in amount)
    if not math.isfinite(amount.low):
        return f"at most {last}" if math.isfinite(amount.high) else "any amount"
    if not math.isfinite(amount.high):
        return f"at least {first}"
    return first if first == last else f"{first} to {last}"


def percentage_text(amount: Bounds[float]) -> str:
    return f"{number_text(amount.low)}%"


def times(a: Bounds[float], b: Bounds[float]) -> Bounds[float]:
    """A rule that does not fire adds nothing, even if its number is infinite or has failed."""
    products = [x * y if x and y else 0.0 for x in a for y in b]
    failed = any(map(math.isnan, products))
    return Bounds(-math.inf, math.inf) if failed else Bounds(min(products), max(products))


def _scaled(bounds: Bounds[float], factor: float) -> Bounds[float]:
    return times(bounds, Bounds(factor, factor))


def _is_sum(expression: Expression | None) -> bool:
    is_chain = isinstance(expression, model.Chain) and expression.steps[0][0] in "+-"
    return is_chain or isinstance(expression, model.Count)


def _resolved(working: Working, expression: Expression) -> Expression:
    """With the formula in place of a `let`'s name."""
    while isinstance(expression, model.Reference) and (
        inner := working.rulebase.variables[expression.variable].expression
    ):
        expression = inner
    return expression


def is_score(working: Working, expression: Expression) -> bool:
    """Whether a formula is told as points that add up. A plain `137 - sodium` is written out."""
    formula = _resolved(working, expression)
    if not (isinstance(formula, model.Chain) and _is_sum(formula)):
        return isinstance(formula, model.Count)
    terms = [_resolved(working, term) for term in (formula.first, *(t for _, t in formula.steps))]
    tables = model.ByBand | model.ByCategory
    return len(terms) > 2 or any(isinstance(term, tables) or _is_sum(term) for term in terms)


def _unknowns(working: Working, names: Sequence[str]) -> str:
    return " and ".join(working.stated(name, brief=True) for name in names)


def formula_addends(
    working: Working, expression: Expression, sign: float = 1.0, rules: tuple[int, ...] = ()
) -> list[Addend]:
    """The terms of a sum, with each `count` and each `let` that is a sum opened."""
    findings, variables = Findings(working, brief=True), working.rulebase.variables
    found: list[Addend] = []

    def describe(term: Expression) -> Part:
        inner = _resolved(working, term)
        sources = working.unsettled_sources(walk.reads(term))
        if sources and not is_point(working.number(term)):
            return Part(_unknowns(working, sources), rules=rules)
        if isinstance(term, model.Number):
            return Part("baseline", rules=rules)
        if isinstance(inner, model.ByBand | model.ByCategory):
            return Part(findings.selectors(inner), rules=rules)
        return Part(findings.formula(term), rules=rules)

    def counted_one(condition: model.Condition, owner: Variable, sign: float) -> Addend:
        traced = working.traced(condition, owner)
        degree, sources = traced.degree, working.unsettled_sources(walk.reads(condition))
        if sources and not is_point(degree):
            return Addend(_scaled(degree, sign), lambda: Part(_unknowns(working, sources)))
        amount = Bounds(sign * degree.middle, sign * degree.middle)
        return Addend(amount, lambda: Part(findings.of_condition(traced), rules=rules))

    waiting = [(expression, sign, working.variable)]
    while waiting:
        term, sign, owner = waiting.pop()
        named = variables[term.variable] if isinstance(term, model.Reference) else None
        room = len(found) + len(waiting) < _MOST_ADDENDS
        if room and named and named.expression and is_score(working, named.expression):
            waiting.append((named.expression, sign, named))
        elif isinstance(term, model.Chain) and _is_sum(term):
            steps = [(term.first, sign, owner)]
            steps += [(step, sign if word == "+" else -sign, owner) for word, step in term.steps]
            waiting += reversed(steps)
        elif isinstance(term, model.Count):
            found += [counted_one(condition, owner, sign) for condition in term.operands]
        elif isinstance(term, model.ByCategory) and _is_sum(case := chosen_case(working, term)):
            assert case
            waiting.append((case, sign, owner))
        else:
            amount = _scaled(working.number(term), sign)
            is_baseline = isinstance(term, model.Number) and term.value != 0
            found.append(Addend(amount, partial(describe, term), math.inf if is_baseline else None))
    return found


def _terms(rule: RuleTrace, signs: Signs) -> Iterator[tuple[Expression, Bounds[float], float]]:
    """Each of a rule's numbers that counts: its formula, its value and its sign."""
    for conclusion, number in rule.conclusions:
        name = conclusion.name if isinstance(conclusion, model.NamedConclusion) else ""
        if name in signs and number and conclusion.expression:
            yield conclusion.expression, number, signs[name]


def rule_addends(working: Working, signs: Signs) -> list[Addend]:
    """What each rule adds. Rules that wait on the same unknowns make one part, with one range."""
    findings = Findings(working, brief=True)
    found: list[Addend] = []
    waiting: dict[tuple[str, ...], list[tuple[RuleTrace, Bounds[float]]]] = defaultdict(list)

    def describe(rule: RuleTrace, number: float) -> Part:
        strength, terms = working.strength(rule).low, list(_terms(rule, signs))
        always = isinstance(rule.rule.condition, model.Always) and rule.rule.weight == 1
        shown = short_number(number)
        if len(terms) == 1 and not isinstance(terms[0][0], model.Number):
            formula = findings.side(terms[0][0])
            how = formula if strength == 1 else f"{degree_text(strength)} × {shown}; {formula}"
        else:
            how = "" if strength == 1 else f"{degree_text(strength)} × {shown}"
        text = "baseline" if always else findings.of_rule(rule)
        return Part(text, working=how, rules=(rule.position,))

    for rule in working.rules:
        if rule.firing.high <= 0 or not (terms := list(_terms(rule, signs))):
            continue
        number = _sum([_scaled(value, sign) for _, value, sign in terms])
        amount = times(working.strength(rule), number)
        if isinstance(rule.rule.condition, model.Always) and rule.firing.low == 1:
            for expression, _, sign in terms:
                found += formula_addends(working, expression, sign, (rule.position,))
        elif is_point(amount):
            found.append(Addend(amount, partial(describe, rule, number.low)))
        else:
            reads = walk.rule_reads(rule.rule, working.variable.name)
            others = working.depends_on_others(rule) and not is_point(rule.firing)
            names = working.rulebase.reads[working.variable.name] if others else reads
            waiting[tuple(sorted(working.unsettled_sources(names)))].append((rule, amount))
    return found + _open_addends(working, signs, waiting)


def _open_addends(
    working: Working,
    signs: Signs,
    waiting: Mapping[tuple[str, ...], list[tuple[RuleTrace, Bounds[float]]]],
) -> list[Addend]:
    """The bands of one input exclude each other, so their ranges must not simply be added."""
    rivals = {
        names: [rule for rule, _ in group]
        for names, group in waiting.items()
        if len(group) > 1 and not any(working.depends_on_others(rule) for rule, _ in group)
    }
    joint = dict(zip(rivals, _subtotals(working, signs, list(rivals.values())), strict=True))

    def describe(names: tuple[str, ...]) -> Part:
        text = _unknowns(working, names) or "a formula that could not be worked out"
        return Part(text, rules=tuple(rule.position for rule, _ in waiting[names]))

    found = []
    for names, group in waiting.items():
        amount = joint.get(names)
        if amount is None or math.isnan(amount.low):
            amount = _sum([own for _, own in group])
        found.append(Addend(amount, partial(describe, names)))
    return found


def _subtotals(
    working: Working, signs: Signs, groups: list[list[RuleTrace]]
) -> list[Bounds[float]]:
    """The engine's bounds on the sum of each group, as if it were an output of its own."""
    if not groups:
        return []
    names = [f"subtotal {at}" for at in range(len(groups))]  # no declared name holds a space
    added: list[Variable | model.Rule] = []
    for name, group in zip(names, groups, strict=True):
        added.append(Variable("output", name, method=Method.SUM, using=working.variable.using))
        for rule in group:
            steps = tuple(("+" if sign > 0 else "-", e) for e, _, sign in _terms(rule, signs))
            conclusion = model.NumberConclusion(name, model.Chain(model.Number(0.0), steps))
            added.append(replace(rule.rule, name="", conclusions=(conclusion,)))
    rulebase = replace(working.rulebase, declarations=(*working.rulebase.declarations, *added))
    readings = working.evaluation.readings
    patient = Patients({name: Column.of_readings([r]) for name, r in readings.items()}, 1)
    outcomes = Engine(rulebase).evaluate_batch(patient, names).outcomes
    return [Bounds(*outcomes[name].bounds[:, 0].tolist()) for name in names]
