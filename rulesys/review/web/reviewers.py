"""What the page remembers of each reviewer: what they have read, and what they can take back."""

from collections import deque
from itertools import count
from typing import NamedTuple

from rulesys.review.editing.decisions import AppliedEdit
from rulesys.review.signed_text import SignedText, TextChange, text_change
from rulesys.review.snapshot import RulebaseSnapshot, RuleCard

MOST_UNDONE = 200

_step_numbers = count(1)


class Undoable(NamedTuple):
    """A step by its texts, since hundreds of parsed versions would fill the memory."""

    number: int
    title: str
    before: str
    after: str


class RuleVersion(NamedTuple):
    """A seal does not say which rule comes just before, but a reviewer must see that change too."""

    signed: SignedText
    follows: tuple[int, ...]

    @staticmethod
    def of(card: RuleCard) -> "RuleVersion":
        return RuleVersion(card.signed, card.snapshot.follows.get(card.key, ()))


class Reviewer:
    """Everyone starts from the rules as they were when the review began.

    A rule that anyone else has since changed or added takes no seal until it has been read.
    """

    def __init__(self, name: str, first: RulebaseSnapshot) -> None:
        self.name = name
        self.history: deque[Undoable] = deque(maxlen=MOST_UNDONE)
        self.news_read = 0
        """How many of the session's notices of others' changes they have put away."""
        self._first = first
        self._read: dict[int, RuleVersion] = {}
        """By the rule's key, where that is no longer the first version."""

    def _last_read(self, key: int) -> RuleVersion | None:
        if key in self._read:
            return self._read[key]
        card = self._first.by_key.get(key)
        return RuleVersion.of(card) if card else None

    def has_read(self, card: RuleCard) -> bool:
        untouched = card.snapshot.signed_texts is self._first.signed_texts
        if untouched and card.key not in self._read and card.key in self._first.by_key:
            return True  # without putting thousands of rules into words
        return self._last_read(card.key) == RuleVersion.of(card)

    def change_to(self, card: RuleCard) -> TextChange | None:
        """What has changed since they read it. None for a rule that is new to them."""
        last, now = self._last_read(card.key), RuleVersion.of(card)
        if last is None:
            return None
        change = text_change(last.signed.lines, now.signed.lines)
        if last.follows != now.follows:
            names = " and ".join(card.snapshot.by_key[key].name for key in now.follows)
            change.added.append(f"It comes after rule {names}." if names else "It comes first.")
        return change

    def read(self, card: RuleCard) -> None:
        self._read[card.key] = RuleVersion.of(card)

    def follow(
        self, seen: RulebaseSnapshot, before: RulebaseSnapshot, after: RulebaseSnapshot
    ) -> None:
        """Counts their own edit as read, for each rule whose earlier text they had read.

        A rule that they add is theirs only if what it reads is as it was in the version `seen`.
        """
        if after.signed_texts is before.signed_texts:
            return
        for card in after.cards:
            old = before.by_key.get(card.key)
            if old is None:
                if seen.signed_texts is before.signed_texts:
                    self.read(card)
            elif RuleVersion.of(old) != RuleVersion.of(card) and self.has_read(old):
                self.read(card)

    def did(self, step: AppliedEdit) -> None:
        if step.before.text != step.after.text:
            texts = step.before.text, step.after.text
            self.history.append(Undoable(next(_step_numbers), step.title, *texts))
