"""Rules that cannot fire, and classes and thresholds that no patient can reach."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from rulesys import model
from rulesys.analysis.check.checks.conflicts import STRONG, rests_on
from rulesys.analysis.check.checks.inspection import conjuncts
from rulesys.analysis.check.findings import Checkup, Finding, rule_text, rules_text
from rulesys.analysis.check.patients import Truths, evaluate_all
from rulesys.analysis.check.solver.axes import FAR
from rulesys.analysis.check.solver.extremes import extremes
from rulesys.analysis.check.solver.rewriting import Rewriting
from rulesys.analysis.check.solver.search import AT_ALL, OVER_HALF, Fact, Search
from rulesys.analysis.check.solver.space import Space
from rulesys.analysis.explain.wording import span_text, with_unit
from rulesys.engine import Engine
from rulesys.engine.symbolic import Interval
from rulesys.language.printer import condition_text
from rulesys.model import walk
from rulesys.model.conditions import clauses
from rulesys.model.names import number_text

_JUDGED_SAMPLES = 500


def find_idle_rules(engine: Engine, space: Space, rewriting: Rewriting, checkup: Checkup) -> None:
    rulebase, output = engine.rulebase, space.output
    if not space.firings:
        return
    facts = [Fact(f.condition.strength, AT_ALL, rests_on(space, f)) for f in space.firings.values()]
    answers = Search(space, facts, space.whole, lenient=True).ask()
    # A rule that can fire has shown that every clause which it requires can be true.
    unproved = [
        clause
        for position, found in zip(space.firings, answers.found, strict=True)
        for part in conjuncts(rulebase.rules[position].condition)
        if not (found and isinstance(part, model.Clause))
        for clause in clauses(part)
        if _is_threshold(clause, rulebase)
    ]
    never = _never_true(space, rewriting, list(dict.fromkeys(unproved)), checkup)

    live = []
    for position, impossible in zip(space.firings, answers.impossible, strict=True):
        rule = rulebase.rules[position]
        dead = [clause for clause in clauses(rule.condition) if clause in never]
        if impossible or rule.weight == 0:
            why = "its condition is false for every patient"
            why += _judgements_aside(rulebase, rule.condition)
            if rule.weight == 0:
                why = "its weight is 0"
            elif isinstance(rule.condition, model.Otherwise):
                others = (other.condition for other in rulebase.active_rules(output.name).values())
                why = f"the other rules for `{output.name}` leave nothing over"
                why += _judgements_aside(rulebase, *others)
            elif dead:
                why = _never_true_text(engine, space, dead[0])
            message = f"{rule_text(rulebase, position)} can never fire: {why}"
            checkup.findings.append(
                Finding("never_fires", message, rule.place, None, (position,), output.name)
            )
            continue
        live.append(position)
        for clause in dead:
            message = (
                f"in {rule_text(rulebase, position)}, {_never_true_text(engine, space, clause)}"
            )
            name = next(walk.reads(clause), "")
            checkup.findings.append(
                Finding("unreachable", message, clause.place, None, (position,), name)
            )
    if doubtful := [at for at, open in zip(space.firings, answers.unsettled, strict=True) if open]:
        checkup.unsettled.append(f"whether {rules_text(rulebase, doubtful)} can fire")
    if output.ordered:
        _find_silenced(engine, space, live, checkup)


def is_all_reached(
    rulebase: model.Rulebase, space: Space, rewriting: Rewriting, patients: np.ndarray
) -> bool:
    """Whether these patients, as boxes, show that the searches in this module can find nothing."""
    output, firings = space.output, list(space.firings.values())
    if not (firings and patients.size and all(firing.rule.weight for firing in firings)):
        return False
    conditions = (rule.condition for rule in rulebase.active_rules(output.name).values())
    thresholds = {c for own in conditions for c in clauses(own) if _is_threshold(c, rulebase)}
    degrees = [firing.condition for firing in firings]
    degrees += [space.degree(rewriting.condition(clause)) for clause in thresholds]
    together = [[Fact(degree.strength, AT_ALL)] for degree in degrees]
    if output.ordered:
        stated = [firing for firing in firings if not firing.is_otherwise]
        together += [
            [Fact(firing.condition.strength, OVER_HALF), Fact(firing.room.strength, OVER_HALF)]
            for firing in stated[1:]
        ]
    if output.values:
        together += [[fact] for aim, fact in _class_facts(space) if aim != (output.default, None)]
    program = space.program([fact.measure.high for facts in together for fact in facts])
    bounds = program.run(patients)
    values = bounds.values[:, ~bounds.empty]
    return all(
        np.all([values[program.row[f.measure.high]] >= f.least for f in facts], axis=0).any()
        for facts in together
    )


def _is_threshold(clause: model.Clause, rulebase: model.Rulebase) -> bool:
    if isinstance(clause, model.Is):
        return not rulebase.variables[clause.variable].values and "not" not in clause.modifiers
    return isinstance(clause, model.Comparison)


def _never_true(
    space: Space, rewriting: Rewriting, asked: list[model.Clause], checkup: Checkup
) -> set[model.Clause]:
    if not asked:
        return set()
    restated = map(rewriting.condition, asked)
    facts = [Fact(space.degree(clause).strength, AT_ALL, [clause]) for clause in restated]
    answers = Search(space, facts, space.whole, lenient=True).ask()
    for clause in compress(asked, answers.unsettled):
        checkup.unsettled.append(f"whether `{condition_text(clause)}` can be true")
    return set(compress(asked, answers.impossible))


def _never_true_text(engine: Engine, space: Space, clause: model.Clause) -> str:
    said = f"`{condition_text(clause)}` is never true{_judgements_aside(space.rulebase, clause)}"
    reads, bounds = set(walk.reads(clause)), space.lowering.bounds
    if len(reads) != 1 or (name := reads.pop()) not in bounds:
        return said
    variable = space.rulebase.variables[name]
    (low, high), about = variable.domain, ""
    if variable.role != "input" and name in engine.rulebase.variables:
        least, greatest = extremes(space, bounds[name].interval)
        low, high = least.bound, greatest.bound
        # The bounds of a centroid stay a little wide, so what patients do reach says more.
        corners = [space.patient(corner) for corner in (*least.box, *greatest.box)]
        reached = evaluate_all(engine, corners).values(name)
        if 0 < (high - low) - np.ptp(reached) < 0.02 * (high - low):
            low, high, about = reached.min(), reached.max(), "about "
    if variable.values or not max(abs(low), abs(high)) < FAR:
        return said
    return f"{said} ({name} lies within {about}{with_unit(span_text(low, high), variable)})"


def _judged_inputs(rulebase: model.Rulebase, *trees: walk.Tree) -> list[model.Variable]:
    """The inputs behind them that can be given as a judgement, such as `yes (0.6, 0.3)`."""
    upstream = rulebase.upstream(*walk.reads(*trees))
    return [v for v in upstream if v.role == "input" and len(v.values) == 2]


def _judgements_aside(rulebase: model.Rulebase, *trees: walk.Tree) -> str:
    """The search takes each category whole, so its proofs say nothing of judgements."""
    return ", judgements aside" if _judged_inputs(rulebase, *trees) else ""


def _classes_by_judgement(engine: Engine, space: Space) -> set[str]:
    """Those that some sampled patient gets when two-valued inputs are judged."""
    output, random = space.output, np.random.default_rng(0)
    judged = _judged_inputs(engine.rulebase, *engine.rulebase.active_rules(output.name).values())
    if not judged:
        return set()
    patients = [space.patient(point) for point in space.sample(_JUDGED_SAMPLES).T]
    for variable in judged:
        # Two sorted cuts of 0 to 1 give a belief and a doubt whose sum is at most 1.
        cuts = np.sort(random.integers(0, 11, (len(patients), 2)), axis=1)
        for patient, (belief, upper) in zip(patients, cuts.tolist(), strict=True):
            pair = f"({belief / 10}, {(10 - upper) / 10})"
            patient[variable.name] = f"{variable.categories[0]} {pair}"
    codes = evaluate_all(engine, patients).outcomes[output.name].value
    return {output.categories[int(code)] for code in np.unique(codes[~np.isnan(codes)])}


def _find_silenced(engine: Engine, space: Space, live: list[int], checkup: Checkup) -> None:
    """A rule is silenced if it can be true, yet earlier rules always leave it little or nothing.

    One that an earlier rule takes in still reaches 0.5 on the slope that they share.
    """
    rulebase, name, firings = engine.rulebase, space.output.name, space.firings
    stated = [at for at in firings if not isinstance(firings[at].rule.condition, model.Otherwise)]
    conditions = [firings[at].rule.condition for at in stated]
    asked = [row for row, at in enumerate(stated) if row and at in live]
    facts = []
    for row in asked:
        firing = firings[stated[row]]
        own, earlier = conditions[row : row + 1], conditions[:row]
        facts += [
            Fact(firing.condition.strength, least, own) for least in (OVER_HALF, AT_ALL, STRONG)
        ]
        facts += [Fact(firing.room.strength, least, earlier) for least in (OVER_HALF, AT_ALL)]
    if not facts:
        return
    search, first = Search(space, facts, space.whole, lenient=True), 5 * np.arange(len(asked))
    heard = search.ask(np.array([first, first + 3]))
    doubtful = [stated[asked[at]] for at in np.flatnonzero(heard.unsettled)]
    quiet = np.flatnonzero(heard.impossible)
    if len(quiet):
        first = first[quiet]
        fires = search.ask(np.array([first + 1, first + 4]))
        strong, true = (search.ask(np.array([first + k, first + k])) for k in (2, 1))
        points = np.where(strong.found, strong.points, true.points)
        witnesses = [space.patient(point) for point in points.T]
        truths = Truths(evaluate_all(engine, witnesses))
        rooms = truths.batch.firings(name, "room")
    for column, at in enumerate(quiet):
        position, wholly = stated[asked[at]], fires.impossible[column]
        if not (wholly or strong.found[column]):
            if fires.unsettled[column] or strong.unsettled[column]:
                doubtful.append(position)
            continue
        shown = truths(name, position)[column] > 0 and rooms[position].high[column] < OVER_HALF
        before = {other: truths(name, other)[column] for other in stated[: asked[at]]}
        louder = [max(before, key=before.__getitem__)] if shown else []
        how = "never fires" if wholly else "never fires at more than half strength"
        message = f"{rule_text(rulebase, position)} {how} for `{name}`"
        message += ", because earlier rules take its patients"
        message += f", as {rules_text(rulebase, louder)} does here" if louder else ""
        involved = (rulebase.rules[other].condition for other in stated[: asked[at] + 1])
        message += _judgements_aside(rulebase, *involved)
        place, witness = rulebase.rules[position].place, witnesses[column] if shown else None
        checkup.findings.append(
            Finding("silenced", message, place, witness, (position, *louder), name)
        )
    if doubtful:
        rules = rules_text(rulebase, sorted(doubtful))
        checkup.unsettled.append(f"whether earlier rules for `{name}` silence {rules}")


def find_unreachable_classes(engine: Engine, space: Space, checkup: Checkup) -> None:
    output = space.output
    if not (output.values and space.firings):
        return
    names, facts = zip(*_class_facts(space), strict=True)
    answers = Search(space, facts, space.whole, lenient=True).ask()
    passed = _classes_by_judgement(engine, space) if answers.impossible.any() else set()
    for (name, cutoff), impossible, open in zip(
        names, answers.impossible, answers.unsettled, strict=True
    ):
        if cutoff is None and name == output.default:
            continue
        aim = f"be `{name}`" if cutoff is None else f"reach `cutoff {name} = {number_text(cutoff)}`"
        if open:
            checkup.unsettled.append(f"whether `{output.name}` can {aim}")
        elif impossible and name not in passed:
            passed.add(name)
            message = f"`{output.name}` can never {aim}"
            concluded = (c for f in space.firings.values() for c in f.conclusions)
            if all(getattr(c, "name", "") != name for c in concluded):
                message += ", and no rule concludes it"
            else:
                rules = engine.rulebase.active_rules(output.name).values()
                message += _judgements_aside(engine.rulebase, *rules)
            place = output.values[int(output.code(name))].place
            place = place if place.line else output.place
            checkup.findings.append(Finding("unreachable", message, place, variable=output.name))


def _class_facts(space: Space) -> Iterator[tuple[tuple[str, float | None], Fact]]:
    graph, result, output = space.graph, space.result, space.output
    # A class that can at best tie is let pass: rounding can decide whether it does.
    for name, can, degree in zip(output.categories, result.can_be, result.degrees, strict=True):
        rivals = graph.any(other.high for other in result.degrees if other is not degree)
        # The logarithm tells boxes apart where the least degree is all but 0 in each.
        lead = graph.defined(0.01 * np.log(degree.low + 1e-300) + degree.high - rivals, -9.0)
        yield (name, None), Fact(Interval(lead, can), 1.0)
    for name, cutoff in output.cutoffs:
        yield (name, cutoff), Fact(result.degrees[int(output.code(name))], cutoff * (1 - 1e-12))
