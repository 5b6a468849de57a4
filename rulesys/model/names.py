"""How names, headers and units are matched, and how numbers are written."""

import difflib
import unicodedata
from collections.abc import Iterable

RESERVED = frozenset({"if", "always", "otherwise", "not", "very", "somewhat", "by", "unknown"})
STATUSES = ("ok", "default", "no_rule", "invalid", "assumed", "undetermined")


def name_key(name: str) -> str:
    """Names match in any letter case and in any Unicode spelling of the same letters."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFKC", name).casefold()


def header_key(header: str) -> str:
    """Headers also match whatever their spaces and punctuation."""
    return "".join(c for c in name_key(header) if unicodedata.category(c)[0] in "LMN")


def unit_key(unit: str) -> str:
    return "".join(name_key(unit).split()).replace("μ", "u")


def nearest(name: str, candidates: Iterable[str]) -> str | None:
    """The candidate that `name` is probably a slip for, if any is close."""
    by_key = {name_key(candidate): candidate for candidate in candidates}
    key = name_key(name)[:100]
    # difflib rates swapped letters in a short name (`atl`) no higher than a different name.
    swapped = [other for other in by_key if len(other) == len(key) and sorted(other) == sorted(key)]
    close = difflib.get_close_matches(key, swapped or by_key, n=1, cutoff=0.4 if swapped else 0.6)
    return by_key[close[0]] if close else None


def suggestion(name: str, candidates: Iterable[str]) -> str:
    """Help for a name that matched nothing: the nearest candidate, or a short list of them."""
    choices = list(candidates)
    if close := nearest(name, choices):
        return f"did you mean `{close}`?"
    if 0 < len(choices) <= 12:
        return "choose from " + ", ".join(f"`{choice}`" for choice in choices)
    return ""


def number_text(number: float) -> str:
    """The shortest text that reads back as exactly this number."""
    return repr(float(number) + 0.0).removesuffix(".0")


def short_number(number: float, digits: int = 4) -> str:
    """A number for people to read. Digits before the point are never rounded away."""
    if 10**digits <= abs(number) < 1e15:
        return f"{number:.0f}"
    return number_text(float(f"{number:.{digits}g}"))


def parse_share(text: str) -> float:
    """`0.1` or `10%`. Raises `ValueError` for any other text."""
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


def counted(count: int, noun: str = "") -> str:
    return f"{count:,} {noun if count == 1 else noun + 's'}" if noun else f"{count:,}"
