"""The header lines that say which data a rulebase was learned from or tuned on."""

import re
from typing import NamedTuple

from rulesys.model import Rulebase

_LEARNED = re.compile(r"Learned from ([\d,]+) rows(?: of (.+))? as .+, with seed (\d+)\.")
_TUNED = re.compile(r"`.+` was tuned by .+ in ([\d,]+) rows(?: of (.+))?, with seed (\d+)\.")


class Origin(NamedTuple):
    rows: int
    source: str
    """The data's name, if it was known."""
    seed: int

    @property
    def data(self) -> str:
        return f"{self.rows:,} rows" + (self.source and f" of {self.source}")


def origin_line(origin: Origin, description: str) -> str:
    return f"Learned from {origin.data} as {description}, with seed {origin.seed}."


def tuning_line(origin: Origin, output: str, method: str, target: str) -> str:
    aim = f"to predict `{target}` in {origin.data}"
    return f"`{output}` was tuned by {method} {aim}, with seed {origin.seed}."


def origin_of(rulebase: Rulebase) -> Origin | None:
    """None for a rulebase that was not learned."""
    return next(iter(_found(_LEARNED, rulebase)), None)


def tunings_of(rulebase: Rulebase) -> list[Origin]:
    return _found(_TUNED, rulebase)


def _found(pattern: re.Pattern[str], rulebase: Rulebase) -> list[Origin]:
    matches = filter(None, map(pattern.match, rulebase.header.about))
    return [Origin(int(m[1].replace(",", "")), m[2] or "", int(m[3])) for m in matches]
