"""Explanations of numbers: formulas, sums, weighted averages and Mamdani outputs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from rulesys import model
from rulesys.analysis.explain import totals
from rulesys.analysis.explain.attribution import shares
from rulesys.analysis.explain.data import Part, Reasoning, Section
from rulesys.analysis.explain.findings import Findings
from rulesys.analysis.explain.sentences import hedged
from rulesys.analysis.explain.totals import Addend
from rulesys.analysis.explain.wording import bounds_text, listing, member_title, span_text, spoken
from rulesys.analysis.explain.working import Working, is_point, named_conclusions
from rulesys.engine import Bounds, RuleTrace
from rulesys.model import Expression, walk
from rulesys.model.methods import Method
from rulesys.model.names import counted, short_number

MOST_RULES = 8
"""How many rules of an average, a vote or a class are told one by one."""
_MOST_OPEN = 3
"""The same, of rules that only may fire."""


def of_formula(working: Working, formula: Expression, rules: tuple[int, ...] = ()) -> Reasoning:
    if totals.is_score(working, formula):
        return _total(working, totals.formula_addends(working, formula, rules=rules))
    findings = Findings(working, brief=True)
    if isinstance(formula, model.Number) or _only_awaits_values(working):
        return Reasoning()
    if working.reads_unsettled(formula):  # a formula full of ranges cannot be read
        read = working.rulebase.upstream(*walk.reads(formula))
        values = (working.stated(v.name, brief=True) for v in read if v.role == "input")
        return Reasoning((Section((Part(f"from {listing(values, 'and')}", rules=rules),)),))
    if isinstance(formula, model.ByBand | model.ByCategory):
        return Reasoning((Section((Part(findings.selectors(formula), rules=rules),)),))
    text, numbers = findings.formula_and_numbers(formula)
    return Reasoning((Section((Part(text, working=numbers and f"= {numbers}", rules=rules),)),))


def _only_awaits_values(working: Working) -> bool:
    """Whether too little is known to bound the number, so that only its needs can be told."""
    outcome = working.outcome
    return (
        bool(working.unsettled)
        and outcome.value is None
        and not bounds_text(outcome, working.variable)
    )


def of_sum(working: Working) -> Reasoning:
    return _total(working, totals.rule_addends(working, totals.OWN_NUMBER))


def _total(working: Working, addends: list[Addend], most: int = totals.MOST_PARTS) -> Reasoning:
    decimals, outcome = totals.decimals_for(addends), working.outcome
    section = totals.add_up(addends, decimals, most=most)
    total = section.amount
    assert total
    if not section.parts:
        section = replace(section, parts=(Part("nothing scores", amount=Bounds(0.0, 0.0)),))
    if is_point(total) and outcome.value is None:  # as for a total outside its range
        return Reasoning((Section(section.parts),))
    if outcome.low is None or outcome.high is None:
        return Reasoning((section,))
    rounding = len(section.parts) * 10.0**-decimals
    if outcome.low > total.low + rounding or outcome.high < total.high - rounding:
        bounds = span_text(outcome.low, outcome.high)
        step = f"the parts add up to {section.total}, but together they can give only {bounds}"
        return Reasoning((section,), (step,))
    return Reasoning((section,))


def live_rules(working: Working) -> list[RuleTrace]:
    """Those that fire or may fire, however faintly."""
    return [rule for rule in working.rules if rule.firing.high > 0 or rule.relative > 0]


def is_worked_out(working: Working, rules: Sequence[RuleTrace]) -> bool:
    """Whether the output has a value, and each of these rules one strength."""
    known = all(is_point(working.strength(rule)) for rule in rules)
    return known and working.outcome.value is not None


def listed(
    working: Working, rules: Sequence[RuleTrace], gives: Callable[[RuleTrace], str]
) -> Section:
    """Rules with what each would give, where no shares can be told. The surest come first."""
    findings = Findings(working)
    ranked = sorted(rules, key=lambda rule: (-rule.firing.low, -rule.firing.high))
    most = len(ranked) if len(ranked) <= _MOST_OPEN + 1 else _MOST_OPEN
    parts = [
        Part(findings.of_rule(rule), working=gives(rule), rules=(rule.position,))
        for rule in ranked[:most]
    ]
    if rest := len(ranked[most:]):
        parts.append(Part(f"and {counted(rest, 'other rule')}"))
    return Section(tuple(parts))


def _number(rule: RuleTrace) -> Bounds[float]:
    return rule.conclusions[0][1] or Bounds(-math.inf, math.inf)


def of_average(working: Working) -> Reasoning:
    rules, findings = live_rules(working), Findings(working)
    if _only_awaits_values(working):
        return Reasoning()
    if len(rules) == 1 and (formula := rules[0].conclusions[0][0].expression):
        return _of_one_rule(working, rules[0], formula)
    if not (is_worked_out(working, rules) and all(is_point(_number(rule)) for rule in rules)):
        return Reasoning((listed(working, rules, lambda r: f"gives {span_text(*_number(r))}"),))
    whole = sum(rule.relative for rule in rules)

    def describe(rule: RuleTrace) -> Part:
        share = short_number(100 * rule.relative / whole, 3)
        how = f"{share}% of {short_number(_number(rule).low)}"
        formula = rule.conclusions[0][0].expression
        if formula and not isinstance(formula, model.Number):
            how += f", which is {findings.formula(formula)}"
        return Part(findings.of_rule(rule), working=how, rules=(rule.position,))

    addends = []
    for rule in rules:
        amount, share = _number(rule).low * rule.relative / whole, rule.relative / whole
        # A rule that gives 0 adds nothing, but its share is what holds the average down.
        told = partial(describe, rule)
        addends.append(Addend(Bounds(amount, amount), told, share, rule.is_only_hesitant))
    return _total(working, addends, MOST_RULES)


def _of_one_rule(working: Working, rule: RuleTrace, formula: Expression) -> Reasoning:
    position, because = (rule.position,), rule.rule.because
    sections, steps = of_formula(working, formula, position)
    if isinstance(rule.rule.condition, model.Always):
        return Reasoning(sections, steps)
    condition = Findings(working).of_condition(rule.condition)
    if sections:
        return Reasoning(sections, (*steps, f"this formula is used because {condition}"))
    return Reasoning((Section((Part(condition, rules=position, because=because),)),))


def of_terms(working: Working, method: Method) -> Reasoning:
    """A centroid is no sum of parts, so each rule is given its share of the area."""
    rules, output = live_rules(working), working.variable

    def terms(rule: RuleTrace) -> str:
        concluded = named_conclusions(rule)
        named = (hedged(member_title(output, c.name), c.modifiers) for c in concluded)
        return f"gives {' and '.join(named)}"

    step = f"the answer is the {spoken(method)} of these terms, each as strong as its rule"
    if method.uses_maxima:  # areas do not count, so there are no shares
        step += "; only the highest parts count"
    if method.uses_maxima or not is_worked_out(working, rules):
        return Reasoning((listed(working, rules, terms),), (step,))
    findings = Findings(working)

    def describe(rule: RuleTrace) -> Part:
        return Part(findings.of_rule(rule), working=terms(rule), rules=(rule.position,))

    owed = shares(working, rules)
    addends = [
        Addend(Bounds(100 * share, 100 * share), partial(describe, rule))
        for rule, share in zip(rules, owed, strict=True)
    ]
    section = totals.add_up(addends, 0, most=MOST_RULES, effect=totals.percentage_text)
    return Reasoning((replace(section, title="of the area"),), (step,))
