"""Explanations of classes: by the strongest rule, by votes and by points."""

import math
from dataclasses import replace
from functools import partial

from rulesys import model
from rulesys.analysis.explain import totals
from rulesys.analysis.explain.attribution import supplied_degree
from rulesys.analysis.explain.data import Part, Reasoning, Section
from rulesys.analysis.explain.findings import Findings
from rulesys.analysis.explain.misses import by_nearness
from rulesys.analysis.explain.numbers import MOST_RULES, is_worked_out, listed, live_rules
from rulesys.analysis.explain.totals import Addend
from rulesys.analysis.explain.wording import (
    cutoff_text,
    degree_text,
    listing,
    member_title,
    percent_text,
    risk_class,
    told_class,
)
from rulesys.analysis.explain.working import Working, is_point, named_conclusions
from rulesys.engine import Bounds, ConditionTrace, RuleTrace, support
from rulesys.model import walk
from rulesys.model.methods import Method
from rulesys.model.names import counted, short_number
from rulesys.model.variables import DEFAULT_MINIMUM

_MOST_DECIDING = 3
_MOST_CLASSES = 6


def concluding(working: Working, name: str) -> list[RuleTrace]:
    """The rules that conclude a class or a term."""
    return [rule for rule in working.rules if any(c.name == name for c in named_conclusions(rule))]


def degree_of(working: Working, name: str, beside: float | None = None) -> str:
    """A class's degree or probability. It is a range while unknowns leave it open."""
    own = working.outcome.classes[name]
    if working.rulebase.method(working.variable).gives_probabilities:
        text = percent_text(Bounds(own.low, own.high), beside)
        point = text if own.degree is None else percent_text(own.degree, beside)
    else:
        text = degree_text(Bounds(own.low, own.high))
        point = text if own.degree is None else degree_text(own.degree)
    return text if point == text or working.unsettled else f"{point} ({text})"


def _nearest_miss(working: Working, answer: str | None) -> tuple[str, ...]:
    """For an answer that no rule gave: the rule for another answer that came nearest."""
    silent = [
        rule
        for rule in working.rules
        if rule.condition.degree.high <= 0
        and not isinstance(rule.rule.condition, model.Otherwise)
        and not any(conclusion.name == answer for conclusion in named_conclusions(rule))
    ]
    for rule, miss in by_nearness(working, silent)[:1]:
        named = [member_title(working.variable, c.name) for c in named_conclusions(rule)]
        subject = f"nearest to {named[0]}" if len(named) == 1 else "nearest miss"
        return (f"{subject}: {Findings(working).joined(miss.clauses)}",)
    return ()


def without_a_rule(working: Working) -> Reasoning:
    """For a default, or no value at all. Rules for a class may have fired too weakly to count."""
    output = working.variable
    if working.rulebase.method(output) is Method.STRONGEST and (sections := _by_class(working)):
        least = short_number(DEFAULT_MINIMUM if output.minimum is None else output.minimum)
        return Reasoning(sections, (f"a class needs some belief, and a degree of {least}",))
    return Reasoning((), _nearest_miss(working, None))


def _with_other_edge(working: Working, rule: RuleTrace) -> list[ConditionTrace]:
    """In an ordered ladder of thresholds, the rung before a rule's own is half of the reason."""
    own = walk.threshold_of(rule.rule.condition)
    if not (own and working.variable.ordered):
        return [rule.condition]
    rungs = (
        other
        for other in working.rules
        if other.position < rule.position and other.condition.degree.high <= 0
        if (edge := walk.threshold_of(other.rule.condition)) and edge.variable == own.variable
    )
    return [rule.condition, *(other.condition for other, _ in by_nearness(working, rungs)[:1])]


def of_strongest(working: Working) -> Reasoning:
    answer, findings = working.outcome.value, Findings(working)
    deciding = [
        rule
        for rule in (concluding(working, answer) if answer else ())
        if rule.condition.degree.low >= 1
        and rule.firing.high >= 1
        and supplied_degree(working, rule, answer, Bounds(1.0, 1.0)).low >= 1
    ]
    if not deciding:
        return Reasoning(_by_class(working), _choice(working))
    parts = tuple(
        Part(
            findings.joined(_with_other_edge(working, rule)),
            rules=(rule.position,),
            because=rule.rule.because,
        )
        for rule in deciding[:_MOST_DECIDING]
    )
    by_default = isinstance(deciding[0].rule.condition, model.Otherwise)
    steps = _nearest_miss(working, answer) if by_default else cutoff_steps(working, met_only=True)
    return Reasoning((Section(parts, category=answer),), steps)


def _ranked(working: Working) -> list[str]:
    """The answer first, then the other classes from the highest."""
    classes, answer = working.outcome.classes, working.outcome.value
    return sorted(classes, key=lambda c: (c != answer, -classes[c].low - classes[c].high))


def _by_class(working: Working) -> tuple[Section, ...]:
    outcome = working.outcome
    names = [name for name in _ranked(working) if outcome.classes[name].high > 0]
    if outcome.value is None and outcome.possible:
        names = [name for name in names if name in outcome.possible]
    sections = (_class_section(working, name) for name in names[:_MOST_CLASSES])
    return tuple(section for section in sections if section.parts)


def _class_section(working: Working, name: str) -> Section:
    """The rules that give a class its degree."""
    findings, own = Findings(working), working.outcome.classes[name]
    supplied = [(rule, supplied_degree(working, rule, name)) for rule in concluding(working, name)]
    supplied = [(rule, degree) for rule, degree in supplied if degree.high > 0]
    supplied.sort(key=lambda pair: (-pair[1].low, -pair[1].high))
    rules, title = [rule for rule, _ in supplied], member_title(working.variable, name)

    def describe(rule: RuleTrace) -> Part:
        pair = next(c.pair for c in named_conclusions(rule) if c.name == name)
        how = "belief {}, doubt {}".format(*map(short_number, pair)) if pair else ""
        return Part(findings.of_rule(rule), working=how, rules=(rule.position,))

    if not all(is_point(working.strength(rule)) for rule in rules):
        parts = listed(working, rules, lambda rule: describe(rule).working).parts
        return Section(parts, title, category=name)
    together = sum(degree.middle for _, degree in supplied)
    if working.variable.ordered and math.isclose(together, (own.low + own.high) / 2):
        addends = [Addend(Bounds(d.middle, d.middle), partial(describe, r)) for r, d in supplied]
        section = totals.add_up(addends, 2, most=MOST_RULES, effect=degree_text)
        return replace(section, title=title, category=name)
    # Only the rules with the highest μ and the highest 1 − ν count.
    leaders = [*supplied[:1], *sorted(supplied, key=lambda pair: -pair[1].high)[:1]]
    parts = tuple(
        replace(describe(rule), effect=degree_text(degree), amount=degree)
        for rule, degree in {rule.position: (rule, degree) for rule, degree in leaders}.values()
    )
    return Section(parts, title, degree_of(working, name), Bounds(own.low, own.high), category=name)


def cutoff_steps(working: Working, *, met_only: bool = False) -> tuple[str, ...]:
    """Each cutoff in turn, until one is reached."""
    output, outcome, steps = working.variable, working.outcome, []
    as_probability = working.rulebase.method(output).gives_probabilities
    for name, cutoff in output.cutoffs:
        own = outcome.classes[name]
        low, high = own.low, own.high
        if own.degree is not None and not working.unsettled:
            low = high = own.degree
        least = cutoff * (1 - 1e-12)
        verb = "reaches" if low >= least else "is below" if high < least else "may or may not reach"
        subject = f"{member_title(output, name)} at {degree_of(working, name, cutoff)}"
        if not met_only or (low >= least and name == outcome.value and low < 1):
            steps.append(f"{subject} {verb} the cutoff of {cutoff_text(cutoff, as_probability)}")
        if low >= least:
            break
    return tuple(steps)


def _choice(working: Working) -> tuple[str, ...]:
    """How the answer follows from the degrees, where it is not simply the highest."""
    outcome, steps = working.outcome, cutoff_steps(working)
    degrees = {name: own.degree or 0.0 for name, own in outcome.classes.items()}
    cutoff = dict(working.variable.cutoffs).get(outcome.value, math.inf)
    if outcome.estimated:
        return (*steps, _estimate(working))
    if outcome.value is None or working.unsettled or degrees[outcome.value] >= cutoff * (1 - 1e-12):
        return steps
    if degrees[outcome.value] < max(degrees.values()):
        return (*steps, "`otherwise` wins only with more than half")
    if steps and outcome.value in dict(working.variable.cutoffs):
        return (*steps, f"{member_title(working.variable, outcome.value)} is still the highest")
    return steps


def _estimate(working: Working) -> str:
    output, outcome = working.variable, working.outcome
    name = told_class(outcome, working.rulebase)
    mean = outcome.classes[name].degree or 0.0
    degree = degree_text(mean)
    if working.rulebase.method(output).gives_probabilities:
        degree = percent_text(mean, dict(output.cutoffs).get(name))
    step = f"over the likely values of the unknowns, {member_title(output, name)} averages {degree}"
    if outcome.status == "assumed":
        step += f", so {member_title(output, outcome.value)} is assumed"
    return step


def _probabilities(working: Working) -> str:
    names = _ranked(working)
    told = [f"{member_title(working.variable, n)} {degree_of(working, n)}" for n in names]
    shown, rest = ", ".join(told[:_MOST_CLASSES]), len(told[_MOST_CLASSES:])
    return f"{shown} and {counted(rest)} less likely" if rest else shown


def of_votes(working: Working) -> Reasoning:
    output, rules = working.variable, live_rules(working)
    two = len(output.values) == 2
    name = risk_class(working.rulebase, output) if two else _ranked(working)[0]
    title, findings = member_title(output, name), Findings(working)
    steps = _choice(working) if two else (_probabilities(working), *_choice(working))

    def votes(rule: RuleTrace) -> float:
        return sum(map(support, named_conclusions(rule)))

    def rate(rule: RuleTrace) -> float:
        return sum(support(c) for c in named_conclusions(rule) if c.name == name) / votes(rule)

    rules = [rule for rule in rules if votes(rule)]
    if not is_worked_out(working, rules):
        section = listed(working, rules, lambda rule: f"{title} {percent_text(rate(rule))}")
        return Reasoning((section,), steps)
    whole = sum(rule.relative * votes(rule) for rule in rules)

    def describe(rule: RuleTrace, share: float) -> Part:
        cast, risk = (short_number(100 * x, 3) for x in (share, rate(rule)))
        how = f"{cast}% of the votes, at {risk}%" if share < 1 else ""
        return Part(findings.of_rule(rule), working=how, rules=(rule.position,))

    addends = []
    for rule in rules:
        share = rule.relative * votes(rule) / whole
        amount = 100 * share * rate(rule)
        told = partial(describe, rule, share)
        addends.append(Addend(Bounds(amount, amount), told, share, rule.is_only_hesitant))
    section = totals.add_up(addends, 0, most=MOST_RULES, effect=totals.percentage_text)
    return Reasoning((replace(section, title=f"risk of {title}", category=name),), steps)


def of_points(working: Working) -> Reasoning:
    """With two classes only the lead matters, so points for one count against the other."""
    output = working.variable

    def points_for(name: str, signs: totals.Signs) -> Section:
        section = totals.add_up(totals.rule_addends(working, signs), 2)
        return replace(section, title=f"points for {member_title(output, name)}", category=name)

    if len(output.values) == 2:
        name = risk_class(working.rulebase, output)
        section = points_for(name, {c: 1.0 if c == name else -1.0 for c in output.categories})
        risk = degree_of(working, name, dict(output.cutoffs).get(name))
        step = f"as log-odds, that is a risk of {risk}"
        return Reasoning((section,), (step, *_choice(working)))
    sections = [points_for(name, {name: 1.0}) for name in _ranked(working)]
    silent = [member_title(output, s.category) for s in sections if not s.parts]
    others = f", with 0 for {listing(silent, 'and')}," if silent else ""
    step = f"as log-odds, these points{others} give {_probabilities(working)}"
    return Reasoning(tuple(s for s in sections if s.parts), (step, *_choice(working)))
