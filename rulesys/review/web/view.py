"""One version of the rules as one reviewer's page shows it."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from urllib.parse import urlencode

from rulesys.model import Review, Rule, Term, Variable
from rulesys.review.editing.decision_log import LoggedDecision
from rulesys.review.editing.edits import editable_text
from rulesys.review.signed_text import TextChange, text_change
from rulesys.review.snapshot import STATES, RulebaseSnapshot, RuleCard
from rulesys.review.web.reviewers import Reviewer, Undoable
from rulesys.review.web.session import ReviewSession

RULES_ON_A_PAGE = 40
FILTERS = (*STATES, "unread")


class ChangeSince(NamedTuple):
    """A decision on an earlier text of a rule."""

    review: Review
    change: TextChange | None
    """None if that text is not on record."""


@dataclass(frozen=True)
class View:
    session: ReviewSession
    snapshot: RulebaseSnapshot
    name: str
    """The reviewer's. It comes with each request, so that two tabs can have two names."""
    show: str = ""
    asked_page: int = 1
    on_screen: RulebaseSnapshot | None = None
    kept: Collection[int] = ()
    """The keys of the rules on screen. They stay, so that no other rule slides under a click."""

    @cached_property
    def reviewer(self) -> Reviewer:
        return self.session.reviewer(self.name)

    @cached_property
    def unread(self) -> dict[int, RuleCard]:
        own = (card for card in self.snapshot.cards if not card.rule.used_from)
        return {card.key: card for card in own if not self.reviewer.has_read(card)}

    @property
    def tabs(self) -> dict[str, int]:
        return self.snapshot.progress | {"unread": len(self.unread)}

    @cached_property
    def matching(self) -> list[RuleCard]:
        if self.show == "unread":
            return list(self.unread.values())
        return [card for card in self.snapshot.cards if not self.show or card.state == self.show]

    @property
    def pages(self) -> int:
        return max(1, -(-len(self.matching) // RULES_ON_A_PAGE))

    @property
    def page(self) -> int:
        return min(max(self.asked_page, 1), self.pages)

    @cached_property
    def cards(self) -> list[RuleCard]:
        if self.on_screen is None:
            return self.matching[(self.page - 1) * RULES_ON_A_PAGE : self.page * RULES_ON_A_PAGE]
        new = [card.key for card in self.snapshot.cards if card.key not in self.on_screen.by_key]
        wanted = {*self.kept, *new[:RULES_ON_A_PAGE]}
        return [card for card in self.snapshot.cards if card.key in wanted]

    @property
    def more(self) -> int:
        """How many rules pass the filter and are not on this page."""
        shown = {card.key for card in self.cards}
        return sum(card.key not in shown for card in self.matching)

    @property
    def undoable(self) -> Undoable | None:
        return self.reviewer.history[-1] if self.reviewer.history else None

    def link(self, show: str = "", page: int = 1) -> str:
        return "?" + urlencode({"by": self.name, "show": show, "page": page})

    def link_to(self, position: int) -> str:
        card = self.snapshot.cards[position]
        return f"{self.link(page=position // RULES_ON_A_PAGE + 1)}#{card.anchor}"

    def changes_since_reviews(self, card: RuleCard) -> list[ChangeSince]:
        """For reviews that the rule has outgrown, and approvals that an edit has cleared."""
        stale = [review for review, is_stale in card.reviews if is_stale]
        cleared = (
            decision.review
            for decision in self._cleared
            if (decision.rule and decision.rule == card.rule.name)
            or decision.successor in card.signed.seals
        )
        found = []
        for review in [*stale, *(r for r in cleared if not card.is_marked_by(r.by))]:
            signed = self._signed_lines.get(review.seal)
            found.append(
                ChangeSince(review, text_change(signed, card.signed.lines) if signed else None)
            )
        return found

    @cached_property
    def _cleared(self) -> list[LoggedDecision]:
        return [d for d in self.session.file.log.decisions.values() if d.state == "cleared"]

    @cached_property
    def _signed_lines(self) -> dict[str, tuple[str, ...]]:
        """By seal: from the log, and from the rules as they were when the review began."""
        logged = self.session.file.log.decisions.values()
        first = (card.signed for card in self.session.first.cards if card.rule.reviews)
        by_seal = {seal: signed.lines for signed in first for seal in signed.seals}
        return by_seal | {d.review.seal: d.text for d in logged if d.text}

    def basis(self, declaration: Rule | Variable) -> str:
        """Changes when a draft of this text would overwrite someone's work."""
        return _digest(editable_text(declaration))

    def term_basis(self, variable: Variable, term: Term) -> str:
        return _digest(repr((variable.unit, term.shape, term.against)))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
