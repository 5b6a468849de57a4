"""Names for the values of a category or a class."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from rulesys.engine.inputs.values import MISSING, word_key
from rulesys.model import Category
from rulesys.model.identifiers import Namer
from rulesys.model.names import STATUSES, name_key, number_text

_MOST_CODES = 8


def cell_text(cell: object) -> str:
    return number_text(float(cell)) if isinstance(cell, float | np.floating) else str(cell).strip()


def usual_spellings(texts: Iterable[str], counts: Iterable[int]) -> dict[str | float, str]:
    """By `word_key`. `Male` and `male` are one value, and the commoner spelling names it."""
    totals: Counter[str] = Counter()
    for text, count in zip(texts, counts, strict=True):
        if name_key(text) not in MISSING:
            totals[text] += count
    return {word_key(text): text for text in sorted(totals, key=lambda t: (totals[t], t))}


def named_values(texts: Sequence[str], namer: Namer) -> tuple[Category, ...]:
    """Each text as a value, which keeps the text as a spelling if it cannot be the name."""
    # Texts that are names already go first, so that no made-up name takes their place.
    order = sorted(range(len(texts)), key=lambda at: not texts[at].isidentifier())
    names = {at: namer(texts[at]) for at in order}
    claimed = {name_key(name) for name in names.values()}
    values = []
    for at, text in enumerate(texts):
        values.append(Category(names[at], () if name_key(text) in claimed else (text,)))
        claimed.add(name_key(text))
    return tuple(values)


def class_values(labels: Sequence[object]) -> tuple[Category, ...]:
    texts = [cell_text(label) for label in labels]
    if texts == ["0", "1"]:
        return Category("no", ("0",)), Category("yes", ("1",))
    return named_values(texts, Namer("class", reserved=STATUSES))


def coded_values(header: str, distinct: np.ndarray, counts: np.ndarray) -> tuple[Category, ...]:
    """For two whole numbers, or a few at uneven steps such as 3, 6 and 7. Amounts give none."""
    if not 2 <= len(distinct) <= _MOST_CODES or (distinct % 1).any() or abs(distinct).max() >= 1e15:
        return ()
    # A count has gaps between its rare high values, so only the common ones tell.
    common = distinct[counts >= max(3, counts.sum() / 50)]
    if len(distinct) > 2 and any(len(set(np.diff(own))) < 2 for own in (common, distinct)):
        return ()
    if distinct.tolist() == [0, 1] and not re.search("sex|gender", header, re.IGNORECASE):
        return Category("no"), Category("yes")
    return named_values([number_text(code) for code in distinct], Namer("code"))
