"""The faults that show in the text itself, without a search."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from rulesys import model
from rulesys.analysis.check.findings import Finding, Patient, rule_text, rules_text
from rulesys.analysis.explain.wording import with_unit
from rulesys.analysis.seals import CanonicalWriter, outdated
from rulesys.model import Method, Rulebase, Term, Variable, walk
from rulesys.model.names import number_text, short_number

_MIDDLE = re.compile(
    r"(?<!ab)(?<!sub)normal|^(mid|med|mod|av|ok|zero|ze?$)|middle|medium|moderate|borderline|"
    r"optim|target|therapeutic|ideal|usual|typical|healthy|within|range|intermediate|mild",
    re.IGNORECASE,
)
"""A term with such a name is meant to end on both sides, even if no term lies beyond it."""
_END = {
    0: re.compile(r"low|small|reduced|young", re.IGNORECASE),
    1: re.compile(r"high|large|raised|elevated|severe|extreme|old", re.IGNORECASE),
}


def outdated_seals(rulebase: Rulebase) -> Iterator[Finding]:
    for position, rule in enumerate(rulebase.rules):
        for review in rule.reviews:
            if outdated(rulebase, rule, review):
                message = (
                    f"{rule_text(rulebase, position)}, or something that it reads, has changed "
                    f"since {review.by} {review.verdict} it on {review.on.isoformat()}"
                )
                yield Finding("outdated_seal", message, rule.place, rules=(position,))


def units_that_differ(rulebase: Rulebase) -> Iterator[Finding]:
    """Once for each declaration."""
    for found in {id(own.declaration): own for own in rulebase.mixed_units}.values():
        place = found.declaration.place
        yield Finding("mixed_units", found.message, place, variable=found.first.name)


def unused(rulebase: Rulebase) -> Iterator[Finding]:
    """A rejected rule counts as a use, since the file would not load without what it names."""
    if rulebase.header.title and not rulebase.outputs:
        return  # it holds declarations for other files to use
    variables = rulebase.variables.values()
    read = set(walk.reads(*rulebase.rules, *variables))
    read.update(variable.window.source for variable in variables if variable.window)
    read.update(e.variable for example in rulebase.examples for e in example.expectations)
    terms: set[tuple[str, str]] = set()
    for node in walk.nodes(*rulebase.rules, *variables):
        if isinstance(node, model.Is):
            terms.update((node.variable, name) for name in node.names)
        elif isinstance(node, model.NamedConclusion):
            terms.add((node.output, node.name))
    for name, variable in rulebase.variables.items():
        if name not in read and variable.role != "output":
            kind = "input" if variable.role == "input" else "derived value"
            message = f"nothing reads the {kind} `{name}`"
            yield Finding(f"unused_{variable.role}", message, variable.place, variable=name)
            continue
        for term in () if variable.used_from else variable.terms:
            if (name, term.name) not in terms:
                message = f"no rule uses the term `{term.name}` of `{name}`"
                yield Finding("unused_term", message, term.place, None, (), name, term.name)


def repeats(rulebase: Rulebase, output: Variable) -> Iterator[Finding]:
    """Rules that say what another does or, where only the strongest counts, a part of that."""
    rules, using = rulebase.active_rules(output.name), rulebase.operators(output)
    method = rulebase.method(output)
    writer = CanonicalWriter(rulebase, using, rulebase.reads[output.name])
    by_conclusion: dict[frozenset[str], list[int]] = defaultdict(list)
    for position, rule in rules.items():
        own = (writer.conclusion(c) for c in rule.conclusions if c.output == output.name)
        by_conclusion[frozenset(own)].append(position)
    strongest_only = not output.ordered and (
        method is Method.STRONGEST or (method.is_mamdani and using.aggregation == "max")
    )
    for group in (group for group in by_conclusion.values() if len(group) > 1):
        needs = {at: sorted(map(writer.condition, conjuncts(rules[at].condition))) for at in group}
        firsts: dict[tuple[str, ...], int] = {}
        by_opening = defaultdict(list)
        for at in group:
            by_opening[needs[at][0]].append(at)
        for at in group:
            twin = firsts.setdefault(tuple(needs[at]), at)
            if twin != at:
                message = f"repeats {rules_text(rulebase, [twin])} for `{output.name}`"
                if not (strongest_only or output.ordered):
                    message += ", so it counts twice"
            elif strongest_only and (
                wider := [
                    other
                    for need in needs[at]
                    for other in by_opening[need]
                    if len(set(needs[other])) == len(needs[other])
                    and set(needs[other]) < set(needs[at])
                    and rules[other].weight >= rules[at].weight
                ]
            ):
                twin = min(wider)
                message = (
                    f"adds nothing for `{output.name}`: {rules_text(rulebase, [twin])} "
                    "concludes the same from only part of its condition"
                )
            else:
                continue
            message = f"{rule_text(rulebase, at)} {message}"
            yield Finding("repeats", message, rules[at].place, None, (at, twin), output.name)


def conjuncts(condition: model.Condition) -> Iterator[model.Condition]:
    if isinstance(condition, model.And):
        for operand in condition.operands:
            yield from conjuncts(operand)
    else:
        yield condition


def falling_ends(rulebase: Rulebase) -> Iterator[Finding]:
    """`high = triangle(5, 10, 15)` on a range up to 30 says that 20 is not high."""
    used: dict[str, set[str]] = defaultdict(set)
    compared: set[str] = set()
    for output in rulebase.outputs:
        # In an average only the ratios of firings count, and a curve's tail keeps its lead.
        relative = rulebase.method(output) in (Method.AVERAGE, Method.VOTE)
        rules = rulebase.active_rules(output.name).values()
        for node in walk.nodes(*rules, *rulebase.upstream(output.name)):
            if isinstance(node, model.Comparison | model.ByBand):
                compared.update(walk.reads(node))
            elif isinstance(node, model.Is):
                terms = rulebase.variables[node.variable].terms
                straight = (t.name for t in terms if t.shape.outline or not relative)
                used[node.variable].update(set(node.names).intersection(straight))
    for name, variable in rulebase.variables.items():
        limits = variable.range or variable.seen
        if not (limits and used[name]) or name in compared or variable.role == "output":
            continue
        for side, end in enumerate(limits):
            if (term := _falling_end(variable, side, end)) and term.name in used[name]:
                degree = short_number(float(term.membership(end)), 2)
                message = (
                    f"`{term.name}` is the {('lowest', 'highest')[side]} term of `{name}`, yet it "
                    f"falls to {degree} at {with_unit(number_text(end), variable)}; "
                    f"`{('falls', 'rises')[side]}` would hold to the end"
                )
                witness: Patient | None = {name: end} if variable.role == "input" else None
                yield Finding("end_term", message, term.place, witness, (), name, term.name)


def peak(term: Term, side: int) -> tuple[float, float]:
    """The lowest (side 0) or highest (side 1) landmark at which it is greatest, and its degree."""
    marks = np.array(term.shape.landmarks)
    degrees = term.membership(marks)
    return float(marks[degrees == degrees.max()][-side]), float(degrees.max())


def _falling_end(variable: Variable, side: int, end: float) -> Term | None:
    outward = 1 if side else -1
    term = max(variable.terms, key=lambda term: outward * peak(term, side)[0])
    top, height = peak(term, side)
    is_end = _END[side].search(term.name) or (
        len(variable.terms) > 1 and not _MIDDLE.search(term.name)
    )
    if not is_end or term.shape.kind == "singleton" or outward * (end - top) <= 0:
        return None
    if _END[1 - side].search(term.name) and not _END[side].search(term.name):
        return None  # `low` as the highest term: the author has named only one end
    return term if all(t.membership(end) < height / 2 for t in variable.terms) else None
