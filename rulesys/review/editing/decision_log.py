"""A record of decisions beside the rulebase, which outlives an editor that saves an old buffer.

It holds what each reviewer signed, so the page can show what has changed since. The `.rules` file
alone decides what runs, and the log may be deleted at any time.
"""

import datetime
import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, get_args

from rulesys.analysis.seals import decision_seal, holds
from rulesys.language.files import write_text
from rulesys.model import Review, Rule, Rulebase, RulesysError
from rulesys.model.names import counted
from rulesys.review.editing.edits import Conflict, Edit, Verdict, is_by, reviewer_key
from rulesys.review.editing.side_files import log_path
from rulesys.review.signed_text import signed_text

DecisionState = Literal["standing", "withdrawn", "cleared"]

_STATES: dict[str, DecisionState] = {state: state for state in get_args(DecisionState)}
_VERDICTS: dict[str, Verdict] = {verdict: verdict for verdict in get_args(Verdict)}


@dataclass(frozen=True)
class LoggedDecision:
    review: Review
    rule: str
    """The rule's name, which may be empty."""
    text: tuple[str, ...]
    """What was signed, if that is known."""
    state: DecisionState = "standing"
    """An approval is cleared when an edit on the page changes its rule."""
    successor: str = ""
    """For a cleared approval, the seal of the rule as it was edited."""

    @property
    def key(self) -> str:
        return _key(self.review)

    @property
    def description(self) -> str:
        review, rule = self.review, f"rule {self.rule}" if self.rule else "a rule with no name"
        if self.state == "withdrawn":
            return f"{review.by} withdrew the decision of {review.on} on {rule}"
        return f"{review.by} {review.verdict} {rule} on {review.on}"

    def signed_rule(self, rulebase: Rulebase) -> Rule | None:
        """The rule that still says what was signed."""
        named_first = sorted(rulebase.own_rules, key=lambda rule: rule.name != self.rule)
        return next((r for r in named_first if holds(rulebase, r, self.review)), None)

    def concerns(self, rulebase: Rulebase) -> bool:
        """Whether its rule is still there, changed or not."""
        named = self.rule and any(rule.name == self.rule for rule in rulebase.rules)
        return bool(named or self.signed_rule(rulebase))


def restoring(decisions: Sequence[LoggedDecision]) -> Edit:
    """Puts decisions back with their own names, dates and seals, if their rules are unchanged."""

    def apply(now: Rulebase) -> Rulebase:
        for decision in decisions:
            if (rule := decision.signed_rule(now)) is None:
                raise Conflict(f"{decision.description}, but that rule has changed or gone")
            others = [review for review in rule.reviews if not is_by(review, decision.review.by)]
            own = [decision.review] if decision.state == "standing" else []
            now = now.replacing(rule, replace(rule, reviews=(*others, *own)))
        return now

    return Edit(f"put back {counted(len(decisions), 'decision')}", apply)


class DecisionLog:
    """The log as it is on disk. Those who change it hold the rulebase's lock."""

    def __init__(self, rules: Path) -> None:
        self._path = log_path(rules)
        self.decisions: dict[str, LoggedDecision] = {}
        # A missing or damaged log is an empty one: it must never stop a decision.
        with suppress(OSError, ValueError, TypeError, KeyError):
            read = map(_from_json, json.loads(self._path.read_bytes()))
            self.decisions = {decision.key: decision for decision in read}

    def lost(self, rulebase: Rulebase) -> list[LoggedDecision]:
        """Decisions that the rulebase should hold and does not, and withdrawn ones that it does."""
        held = _reviews(rulebase)
        standing = [d for d in self.decisions.values() if d.state == "standing"]
        gone = [d for d in standing if d.key not in held]
        gone = [
            d for d in gone if not any(_supersedes(rulebase, *later, d) for later in held.values())
        ]
        replaced = {(reviewer_key(d.review.by), d.review.seal) for d in gone}
        back = (d for d in self.decisions.values() if d.state == "withdrawn" and d.key in held)
        return gone + [
            d for d in back if (reviewer_key(d.review.by), d.review.seal) not in replaced
        ]

    def record(self, before: Rulebase, after: Rulebase) -> None:
        """Notes what one edit did to the reviews."""
        old, new = _reviews(before), _reviews(after)
        was = dict(self.decisions)
        cleared = {d.key: d for d in _cleared(before, after) if d.key not in new}
        self.decisions |= cleared
        for key, (rule, review) in old.items():
            if key not in new and key not in cleared:
                self.decisions[key] = LoggedDecision(review, rule.name, (), "withdrawn")
        absent = [d for d in was.values() if d.key not in old and d.state != "withdrawn"]
        for key, (rule, review) in new.items():
            if key not in old:  # a new decision settles this reviewer's lost ones on the rule
                for decision in (d for d in absent if _same_subject(after, rule, review, d)):
                    self.decisions.pop(decision.key, None)
            if key not in old or key not in was or was[key].state == "cleared":
                text = signed_text(after, rule).lines if holds(after, rule, review) else ()
                self.decisions[key] = LoggedDecision(review, rule.name, text)
        if self.decisions != was:
            self._save()

    def dismiss(self, keys: Collection[str]) -> None:
        """Takes the rulebase to be right about these lost decisions."""
        self.decisions = {key: own for key, own in self.decisions.items() if key not in keys}
        self._save()

    def _save(self) -> None:
        entries = ",\n".join(map(_to_json, self.decisions.values()))
        with suppress(RulesysError):  # the decision itself is safe in the rulebase or its copy
            write_text(self._path, f"[\n{entries}\n]\n")


def _key(review: Review) -> str:
    return f"{review.seal} {review.verdict} {review.on} {reviewer_key(review.by)}"


def _reviews(rulebase: Rulebase) -> dict[str, tuple[Rule, Review]]:
    """The sealed ones. Without a seal, nothing ties a review to a text."""
    return {_key(r): (rule, r) for rule in rulebase.own_rules for r in rule.reviews if r.seal}


def _cleared(before: Rulebase, after: Rulebase) -> Iterator[LoggedDecision]:
    """The approvals that an edit drops, each tied to what its rule has become."""
    if len(before.rules) != len(after.rules):
        return
    for old, new in zip(before.rules, after.rules, strict=True):
        if dropped := [review for review in old.reviews if review not in new.reviews]:
            signed, seal = signed_text(before, old), decision_seal(after, new)
            for review in (
                r for r in dropped if holds(before, old, r) and not holds(after, new, r)
            ):
                yield LoggedDecision(review, new.name, signed.lines, "cleared", seal)


def _same_subject(rulebase: Rulebase, rule: Rule, review: Review, decision: LoggedDecision) -> bool:
    if not is_by(review, decision.review.by):
        return False
    same_rule = review.seal == decision.review.seal or (rule.name and rule.name == decision.rule)
    return bool(same_rule) or (not decision.rule and holds(rulebase, rule, decision.review))


def _supersedes(rulebase: Rulebase, rule: Rule, review: Review, decision: LoggedDecision) -> bool:
    return review.on > decision.review.on and _same_subject(rulebase, rule, review, decision)


def _to_json(decision: LoggedDecision) -> str:
    review = decision.review
    fields = {"verdict": review.verdict, "by": review.by, "on": review.on.isoformat()}
    fields |= {"comment": review.comment, "seal": review.seal, "rule": decision.rule}
    fields |= {"state": decision.state, "successor": decision.successor}
    return json.dumps(fields | {"text": "\n".join(decision.text)}, ensure_ascii=False)


def _from_json(fields: dict[str, str]) -> LoggedDecision:
    if not all(isinstance(fields[name], str) for name in fields):
        raise TypeError("every field is text")
    on = datetime.date.fromisoformat(fields["on"])
    review = Review(
        _VERDICTS[fields["verdict"]], fields["by"], on, fields["comment"], fields["seal"]
    )
    text, state = tuple(filter(None, fields["text"].split("\n"))), _STATES[fields["state"]]
    return LoggedDecision(review, fields["rule"], text, state, fields["successor"])
