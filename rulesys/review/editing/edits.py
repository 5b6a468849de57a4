"""What a reviewer can do to a rulebase.

Each function takes the rulebase that the reviewer saw and returns an `Edit`, which can be applied
to that rulebase or to a later version of it. An edit never lands on something that they did not
see: it raises `Conflict` instead.
"""

import datetime
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from rulesys.analysis.seals import decision_seal, holds, outdated, seal_of
from rulesys.language import (
    checked_text,
    format_declaration,
)
from rulesys.language.printer import shape_text
from rulesys.model import (
    Comment,
    Declaration,
    Review,
    Rule,
    Rulebase,
    RulesysError,
    Shape,
    Use,
    Variable,
)
from rulesys.model.names import name_key
from rulesys.review.editing.typed import (
    encodable,
    is_plausible,
    require_plausible,
    typed_formula,
    typed_rule,
)

Verdict = Literal["accepted", "rejected"]

LONGEST_COMMENT = 5_000
REST = "accepted the rest"


class Conflict(RulesysError):
    """What an edit is about is no longer as the reviewer saw it."""


@dataclass(frozen=True)
class Edit:
    title: str
    """In the past tense, such as `accepted rule jaundice`."""
    apply: Callable[[Rulebase], Rulebase]
    exact: tuple[str, str] | None = None
    """A text of the file, and the very text that this edit makes of it."""


def decide(
    seen: Rulebase, positions: Sequence[int], verdict: Verdict | None, by: str, comment: str = ""
) -> Edit:
    """Accepts or rejects rules, in place of this reviewer's earlier decisions. None withdraws."""
    by, comment, today = _signature(by), _remark(comment), datetime.date.today()

    def apply(now: Rulebase) -> Rulebase:
        marked = {}
        for position in positions:
            rule = _same_rule(seen, position, now)
            reviews = [review for review in rule.reviews if not is_by(review, by)]
            if not verdict and len(reviews) == len(rule.reviews):
                raise RulesysError(f"{by} has no decision on rule {seen.rule_name(position)}")
            if verdict:
                repeated = (r for r in rule.reviews if is_by(r, by) and r.verdict == verdict)
                reason = comment or next((review.comment for review in repeated), "")
                seal = _seal_as_seen(seen, position, now, rule)
                reviews.append(Review(verdict, by, today, reason, seal))
            marked[id(rule)] = replace(rule, reviews=tuple(reviews))
        return swapped(now, marked)

    which = f"rule {seen.rule_name(positions[0])}"
    which = which if len(positions) == 1 else f"{len(positions):,} rules"
    return Edit(f"{verdict or 'withdrew the decision on'} {which}", apply)


def accept_rest(seen: Rulebase, positions: Sequence[int], by: str) -> Edit:
    """Accepts those of the rules that are unchanged, unrejected and not yet approved by `by`.

    It never replaces a decision, such as a rejection that was still on its way to the file.
    """
    by, today = _signature(by), datetime.date.today()

    def apply(now: Rulebase) -> Rulebase:
        marked = {}
        for position in positions:
            with suppress(Conflict):
                rule = _same_rule(seen, position, now)
                others = [r for r in rule.reviews if not is_by(r, by)]
                approved = any(is_by(r, by) and not outdated(now, rule, r) for r in rule.reviews)
                if not (rule.rejected or approved):
                    own = Review(
                        "accepted", by, today, "", _seal_as_seen(seen, position, now, rule)
                    )
                    marked[id(rule)] = replace(rule, reviews=(*others, own))
        return swapped(now, marked)

    return Edit(REST, apply)


def reviewer_key(name: str) -> str:
    return name_key(" ".join(name.split()))


def is_by(review: Review, by: str) -> bool:
    return reviewer_key(review.by) == reviewer_key(by)


def comment_on(seen: Rulebase, position: int, by: str, comment: str) -> Edit:
    """A remark with no decision, which the file holds as a `#` comment under the rule."""
    if not (words := " ".join(_remark(comment).split())):
        raise RulesysError("write the comment first")
    line = Comment(f"# {_signature(by)}, {datetime.date.today()}: {words}", "end")

    def apply(now: Rulebase) -> Rulebase:
        rule = _same_rule(seen, position, now)
        return now.replacing(rule, replace(rule, comments=(*rule.comments, line)))

    return Edit(f"commented on rule {seen.rule_name(position)}", apply)


def reshape(
    seen: Rulebase, name: str, term_name: str, numbers: Sequence[float], against: bool = False
) -> Edit:
    """New numbers for a term's shape, or with `against` for its non-membership's."""
    terms = seen.variables[name].terms if name in seen.variables else ()
    old = next((term for term in terms if term.name == term_name), None)
    shape = old and (old.against if against else old.shape)
    if old is None or not isinstance(shape, Shape):
        raise RulesysError(f"`{name}` has no such term as `{term_name}`")
    if len(numbers) != len(shape.parameters) or not all(map(math.isfinite, numbers)):
        raise RulesysError(f"this `{shape.kind}` takes {len(shape.parameters)} numbers")
    _require_own(f"`{name}`", seen.variables[name])
    moved = replace(shape, parameters=tuple(map(float, numbers)))
    for role, was, number in zip(shape.roles, shape.parameters, moved.parameters, strict=True):
        # A term at the edge of a range may have a foot beyond it.
        if role == "position" and is_plausible(seen.variables[name], was):
            require_plausible(seen.variables[name], number)
    new = replace(old, against=moved) if against else replace(old, shape=moved)

    def apply(now: Rulebase) -> Rulebase:
        variable = now.variables.get(name)
        if not variable or old not in variable.terms or variable.unit != seen.variables[name].unit:
            raise Conflict(f"the term `{term_name}` of `{name}` has changed")
        terms = tuple(new if term == old else term for term in variable.terms)
        return _cleared(now, now.replacing(variable, replace(variable, terms=terms)))

    return Edit(f"moved {name} {term_name} to {shape_text(moved)}", apply)


def _require_own(subject: str, declaration: Rule | Variable) -> None:
    if declaration.used_from:
        raise RulesysError(f"{subject} belongs to {declaration.used_from}; review it there")


def editable_text(declaration: Rule | Variable) -> str:
    """As `rewrite` or `redefine` takes it back."""
    return format_declaration(
        replace(declaration, reviews=()) if isinstance(declaration, Rule) else declaration
    )


def redefine(seen: Rulebase, name: str, text: str) -> Edit:
    """A new text for a `let`: a formula, a set of bands or a named condition."""
    if name not in seen.variables or not (old := seen.variables[name]).formula:
        raise RulesysError(f"there is no formula `{name}`")
    _require_own(f"`{name}`", old)

    def apply(now: Rulebase) -> Rulebase:
        current = now.variables.get(name)
        if current is None or current.used_from or editable_text(current) != editable_text(old):
            raise Conflict(f"the formula of `{name}` has changed")
        changed = now.replacing(current, typed_formula(now, text, current))
        checked_text(changed)  # seals can be worked out only if the rules still fit it
        return _cleared(now, changed)

    return Edit(f"edited the formula of {name}", apply)


def rewrite(seen: Rulebase, position: int, text: str) -> Edit:
    def apply(now: Rulebase) -> Rulebase:
        old = _same_rule(seen, position, now)
        if editable_text(old) != editable_text(seen.rules[position]):
            raise Conflict(f"the notes of rule {seen.rule_name(position)} have changed")
        new = replace(typed_rule(now, text, old), reviews=old.reviews)
        return _cleared(now, now.replacing(old, new))

    return Edit(f"edited rule {seen.rule_name(position)}", apply)


def add_rule(seen: Rulebase, text: str, before: int | None = None) -> Edit:
    """After the last rule, or ahead of the rule at `before`."""
    name = typed_rule(seen, text).name

    def apply(now: Rulebase) -> Rulebase:
        listed = list(now.declarations)
        if before is None:
            kinds = Rule | Use | Variable
            at = 1 + max(n for n, d in enumerate(listed) if isinstance(d, kinds))
        else:
            following = _same_rule(seen, before, now)
            at = next(n for n, d in enumerate(listed) if d is following)
        listed.insert(at, typed_rule(now, text))
        return replace(now, declarations=tuple(listed))

    return Edit(f"added rule {name}" if name else "added a rule", apply)


def _signature(by: str) -> str:
    if not (name := " ".join(_remark(by).split())):
        raise RulesysError("a decision needs the reviewer's name")
    return name


def _remark(text: str) -> str:
    if len(text) > LONGEST_COMMENT:
        raise RulesysError(f"a name or comment may be {LONGEST_COMMENT:,} characters long at most")
    return encodable("".join(c for c in text if c >= " " or c in "\n\t")).strip()


def swapped(rulebase: Rulebase, by_id: Mapping[int, Declaration]) -> Rulebase:
    """With new declarations in place of those that have these `id`s."""
    return replace(rulebase, declarations=tuple(by_id.get(id(d), d) for d in rulebase.declarations))


def _same_rule(seen: Rulebase, position: int, now: Rulebase) -> Rule:
    """The rule in `now` that has the name and the meaning of the one that the reviewer saw."""
    rule = seen.rules[position]
    _require_own(f"rule {seen.rule_name(position)}", rule)
    if now is seen:
        return rule
    seal = seal_of(seen, rule)

    def twins(rulebase: Rulebase) -> list[Rule]:
        named = (other for other in rulebase.rules if other.name == rule.name)
        alike = (other for other in named if other.condition == rule.condition)
        return [other for other in alike if seal_of(rulebase, other) == seal]

    before, after = twins(seen), twins(now)
    if len(before) != len(after):
        raise Conflict(f"rule {seen.rule_name(position)} has changed or gone")
    return next(new for old, new in zip(before, after, strict=True) if old is rule)


def _seal_as_seen(seen: Rulebase, position: int, now: Rulebase, rule: Rule) -> str:
    seal = decision_seal(now, rule)
    if now is not seen and seal != decision_seal(seen, seen.rules[position]):
        raise Conflict(f"the place or the output of rule {seen.rule_name(position)} has changed")
    return seal


def _cleared(before: Rulebase, after: Rulebase) -> Rulebase:
    """Drops the approvals, the counts of cases and the intervals that an edit has outdated.

    A rejection stays: lifting it would set a rule firing that nobody has accepted.
    """
    changed = {}
    for old, new in zip(before.rules, after.rules, strict=True):
        plain = new.without_interval() if new.because == old.because else new
        is_marked = new.reviews or new.evidence or plain is not new
        if is_marked and seal_of(after, new) != seal_of(before, old):
            kept = tuple(r for r in new.reviews if r.verdict == "rejected" or holds(after, new, r))
            evidence = None if new.evidence == old.evidence else new.evidence
            if (kept, evidence) != (new.reviews, new.evidence) or plain is not new:
                changed[id(new)] = replace(plain, reviews=kept, evidence=evidence)
    return swapped(after, changed)
