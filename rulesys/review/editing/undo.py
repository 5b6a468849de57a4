"""Takes back one reviewer's edit, and leaves all that others have done since."""

from dataclasses import replace

from rulesys.analysis.diff import paired_rules
from rulesys.analysis.seals import holds
from rulesys.model import Declaration, Review, Rule, Rulebase, Variable
from rulesys.review.editing.decisions import AppliedEdit
from rulesys.review.editing.edits import Conflict, Edit, is_by, swapped


def undoing(step: AppliedEdit) -> Edit:
    """Raises `Conflict` where someone has since changed, or decided on, what the step made."""
    before, after = step.before.model, step.after.model
    originals = _originals(before, after)

    def apply(now: Rulebase) -> Rulebase:
        reverted: dict[int, Declaration] = {}
        for name, variable in after.variables.items():
            if variable != before.variables[name]:
                back = _variable_back(before.variables[name], variable, now.variables.get(name))
                reverted[id(now.variables[name])] = back
        later = {pair.old: pair.new for pair in paired_rules(after, now)}
        added = None
        for position, (old, new) in enumerate(zip(originals, after.own_rules, strict=True)):
            if old == new and _remarks(old) == _remarks(new):
                continue
            name, at = after.rule_name(position), later[position]
            if at is None:
                raise Conflict(f"rule {name} has gone")
            if old:
                reverted[id(now.rules[at])] = _rule_back(old, new, now.rules[at], name)
            elif (added := now.rules[at]) != new or _remarks(added) != _remarks(new):
                raise Conflict(f"rule {name} has since been changed or reviewed")
        result = swapped(now, reverted)
        _require_later_reviews_hold(after, now, result)
        return replace(result, declarations=tuple(d for d in result.declarations if d is not added))

    return Edit(f"took back: {step.title}", apply, (step.after.text, step.before.text))


def _originals(before: Rulebase, after: Rulebase) -> list[Rule | None]:
    """Each rule as it was before the step, which keeps their order and adds one at most."""
    rules: list[Rule | None] = list(before.own_rules)
    if len(after.own_rules) > len(rules):
        pairs = enumerate(zip(before.own_rules, after.own_rules, strict=False))
        rules.insert(next((at for at, (a, b) in pairs if a != b), len(rules)), None)
    return rules


def _remarks(rule: Rule | None) -> list[str]:
    return [comment.text for comment in rule.comments] if rule else []


def _variable_back(old: Variable, new: Variable, current: Variable | None) -> Variable:
    """A moved term goes back by itself, so a colleague's change to another term stays."""
    if current and current == new:
        return replace(old, comments=current.comments)
    if current and replace(old, terms=new.terms) == new and len(old.terms) == len(new.terms):
        moved = {b: a for a, b in zip(old.terms, new.terms, strict=True) if a != b}
        if current.unit == new.unit and moved.keys() <= set(current.terms):
            return replace(current, terms=tuple(moved.get(term, term) for term in current.terms))
    raise Conflict(f"`{new.name}` has since been changed")


def _rule_back(old: Rule, new: Rule, current: Rule, name: str) -> Rule:
    """`current`, without what the step from `old` to `new` did to it."""
    result = current
    if _statement(old) != _statement(new):
        if _statement(current) != _statement(new):
            raise Conflict(f"rule {name} has since been changed")
        result = old
    made = [review for review in new.reviews if review not in old.reviews]
    if any(review not in current.reviews for review in made):
        raise Conflict(f"that decision on rule {name} has since been replaced")
    kept = [review for review in current.reviews if review not in made]
    dropped = (review for review in old.reviews if review not in new.reviews)
    kept += [review for review in dropped if not any(is_by(other, review.by) for other in kept)]
    comments = [
        c for c in current.comments if c.text in _remarks(old) or c.text not in _remarks(new)
    ]
    comments += [c for c in old.comments if c.text not in _remarks(new) + _remarks(current)]
    evidence = old.evidence if current.evidence == new.evidence else current.evidence
    return replace(result, reviews=tuple(kept), comments=tuple(comments), evidence=evidence)


def _statement(rule: Rule) -> Rule:
    return replace(rule, reviews=(), evidence=None)


def _require_later_reviews_hold(after: Rulebase, now: Rulebase, result: Rulebase) -> None:
    """A decision on the edited text would be void if the text went back."""
    earlier: set[Review] = {review for rule in after.rules for review in rule.reviews}
    for position, (current, back) in enumerate(zip(now.rules, result.rules, strict=True)):
        for review in (review for review in current.reviews if review not in earlier):
            if holds(now, current, review) and not holds(result, back, review):
                rule = now.rule_name(position)
                raise Conflict(f"{review.by} has since {review.verdict} rule {rule} as it is now")
