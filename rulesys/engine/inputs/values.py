"""What one typed value says about an input."""

import math
import re
from collections.abc import Iterator
from decimal import Decimal
from enum import IntEnum
from functools import cached_property
from numbers import Real
from typing import NamedTuple

import numpy as np

from rulesys.engine.inputs.quantities import (
    LONGEST_VALUE,
    PLAIN_NUMBER,
    TypedQuantity,
    Unreadable,
    parse_quantity,
    widened,
)
from rulesys.engine.lower.conditions import takes_judgement
from rulesys.model import Rulebase, Unit, Variable
from rulesys.model.names import name_key, nearest, number_text
from rulesys.model.units import converted, find_unit, is_unit

_OLDEST_IN_MONTHS = 36
"""Past three years, nobody gives an age in months."""


class State(IntEnum):
    KNOWN = 0
    INTERVAL = 1
    UNKNOWN = 2
    INVALID = 3


class Reading(NamedTuple):
    state: State
    low: float
    """In the input's own unit, or a category's code. Unknown and invalid span the whole domain."""
    high: float
    belief: float = 1.0
    doubt: float = 0.0
    problem: str = ""
    """Why it is invalid, without the value itself, so that a table's rows can share it."""


MISSING = frozenset({"", "?", "na", "n/a", "nan", "null", "unknown"})
NOT_FINITE = "is not a finite number"
NOT_WHOLE = "is not a whole number"

_TRUTH_WORDS = (("yes", "y", "true", "1"), ("no", "n", "false", "0"))
_OPEN_END = 1e-12
"""How far `>1000` starts above 1000, relatively: clear of the allowance for rounding."""
_JUDGEMENT = re.compile(
    r"([^(]*)\(\s*([0-9]*\.?[0-9]+(?:e-?[0-9]+)?)\s*,\s*([0-9]*\.?[0-9]+(?:e-?[0-9]+)?)\s*\)"
)
_DASHES = str.maketrans("‐–—−", "----")
"""A word processor makes `1–2` of `1-2`."""
_PLAIN_NUMBER = re.compile(PLAIN_NUMBER)


def readers_for(rulebase: Rulebase) -> dict[str, "Reader"]:
    """By input. Other tools' files have a `seen` that only spans their plots, and no units."""
    # A flattened copy of a learned file has no `learned` line, but its rules keep their evidence.
    has_evidence, readers = any(rule.evidence for rule in rulebase.rules), {}
    for variable in rulebase.inputs:
        home = rulebase.all_used[variable.used_from].rulebase if variable.used_from else rulebase
        keeps_to_seen = bool(variable.units or has_evidence or home.header.learned)
        readers[variable.name] = Reader(variable, keeps_to_seen)
    return readers


def near_seen(least: float, most: float) -> tuple[float, float]:
    """How far beyond `seen` a value is still an unusual patient, and not a wrong unit or a code.

    Skewed labs reach well past any sample's largest value, so there are two widths to spare. A
    positive quantity is also judged by ratio, and may fall further if its values spread widely.
    """
    spare = 2 * (most - least)
    if least <= 0:
        return least - spare, most + spare
    by_ratio = 0.0 if _starts_next_to_zero(least, most) else least / max(3, math.sqrt(most / least))
    return max(least - spare, by_ratio), most + spare


def _starts_next_to_zero(least: float, most: float) -> bool:
    """Whether a sample may have missed 0 by chance, as one of counts or of a CRP does.

    A bilirubin of 0.2 to 28 is not such a one, nor a troponin of 3 to 50,000 ng/L: near 0 they
    are a code, or in another unit.
    """
    if least > 1:
        return least in (2, 3) and 10 * least <= most < 1000
    return number_text(least).lstrip("0.") == "1" or least <= most / 200


class Reader:
    """Reads values for one input. It never raises: what it cannot use is an invalid reading."""

    def __init__(self, variable: Variable, keeps_to_seen: bool = False) -> None:
        self.variable = variable
        self.unknown = Reading(State.UNKNOWN, *variable.domain)
        self.seen = variable.seen if keeps_to_seen else None
        """The input's `seen`, if values far outside it are invalid."""
        near, domain = near_seen(*self.seen or (-math.inf, math.inf)), variable.domain
        self.limits = max(near[0], domain[0]), min(near[1], domain[1])
        """Of a valid value."""
        self._missing = {word_key(code) for code in variable.missing}
        self.missing_numbers = frozenset(w for w in self._missing if isinstance(w, float))
        self.takes_any_number = not (variable.values or variable.whole or self.missing_numbers)
        """Whether each float within `limits` is read as itself."""
        self._codes = _spellings(variable, self._missing)

    def read(self, value: object, unit: Unit | None = None) -> Reading:
        """`unit` is that of a number which states none; by default, the input's own."""
        try:
            if isinstance(value, bool | np.bool_):
                if self.variable.values or self.variable.units:  # a measurement is never True
                    return self._text(str(value), unit)
                return self._number(float(value), unit)
            if isinstance(value, Real | Decimal):
                exact = widened(value) if type(value) is np.float32 else value
                return self._number(float(exact), unit)
            if isinstance(value, str):
                return self._text(value, unit)
            if value is None or type(value).__name__ in ("NAType", "NaTType"):
                return self.unknown
            raise Unreadable(f"is a {type(value).__name__}, not a number or text")
        except OverflowError:
            return self.invalid("is too large")
        except Unreadable as problem:
            return self.invalid(str(problem))

    def invalid(self, problem: str) -> Reading:
        return Reading(State.INVALID, *self.variable.domain, problem=problem)

    def with_own_unit(self, text: str) -> str:
        """A bare number with the unit that it is read in, so that it means the same elsewhere."""
        quantity, variable = parse_quantity(text), self.variable
        if not quantity or quantity.unit or variable.values or not variable.unit:
            return text
        stated = f"{quantity.numbers} {variable.unit} {quantity.flag}".strip()
        return stated if self.read(stated).state == self.read(text).state else text

    def assumed_unit(self, value: object) -> str:
        """What to say of a bare number that would be valid in another declared unit too."""
        quantity = parse_quantity(number_text(value) if isinstance(value, float) else str(value))
        if not quantity or quantity.unit or self.read(value).state > State.INTERVAL:
            return ""
        if self.variable.unit == "years" and self.read(value).low > _OLDEST_IN_MONTHS:
            return ""
        least, most = self.variable.seen or self.variable.domain
        for unit in self.variable.units:
            other = self.read(value, unit)
            fits = other.state <= State.INTERVAL and other.high >= least and other.low <= most
            if fits and other != self.read(value):
                way_out = f"if it is in {unit.name}, write `{quantity.numbers} {unit.name}`"
                return f"was read as {self.variable.unit}; {way_out}"
        return ""

    def _number(self, number: float, unit: Unit | None) -> Reading:
        if number != number or number in self.missing_numbers:
            return self.unknown
        if self.variable.values:
            return self._category(number)
        if math.isinf(number):
            raise Unreadable(NOT_FINITE)
        number = float(converted(number, unit)) if unit else number
        return self._within(number, number, unit)

    def _text(self, text: str, unit: Unit | None) -> Reading:
        if len(text) > LONGEST_VALUE:
            raise Unreadable("is too long to be a value")
        word = word_key(text)
        if word not in self._codes and (word in self._missing or word in MISSING):
            return self.unknown
        if not self.variable.values:
            if quantity := parse_quantity(text):
                return self._quantity(quantity, unit)
            raise Unreadable("is not a number")
        if word not in self._codes and (judged := _JUDGEMENT.fullmatch(text.strip())):
            return self._judgement(word_key(judged[1]), float(judged[2]), float(judged[3]))
        return self._category(word)

    def _category(self, word: str | float) -> Reading:
        if word in self._codes:
            return Reading(State.KNOWN, self._codes[word], self._codes[word])
        names = self.variable.categories
        close = nearest(word, names) if isinstance(word, str) else None
        listed = ", ".join(names if len(names) <= 12 else [*names[:12], "..."])
        raise Unreadable(f"is not one of {listed}" + (f" (did you mean {close}?)" if close else ""))

    def _judgement(self, word: str | float, belief: float, doubt: float) -> Reading:
        code = self._category(word).low
        if not takes_judgement(self.variable):
            raise Unreadable("has a (belief, doubt) pair, which needs an input with two values")
        if belief + doubt > 1 + 1e-9:
            raise Unreadable("has a belief and a doubt that add up to more than 1")
        if doubt > belief:
            code, belief, doubt = 1 - code, doubt, belief
        return Reading(State.KNOWN, code, code, belief, min(doubt, 1 - belief))

    def _quantity(self, quantity: TypedQuantity, unit: Unit | None) -> Reading:
        low, high = quantity.ends()
        stated = self._stated_unit(quantity)
        if quantity.is_exact and low in self.missing_numbers and not (stated and stated.steps):
            return self.unknown
        below, unit = quantity.sign.startswith("<"), stated or unit
        if unit:
            if sum(op in "*/" and number < 0 for op, number in unit.steps) % 2:
                low, high, below = high, low, not below
            low, high = float(converted(low, unit)), float(converted(high, unit))
        if quantity.sign:
            margin = 0.0 if "=" in quantity.sign else max(abs(low) * _OPEN_END, 1e-300)
            low, high = (-math.inf, high - margin) if below else (low + margin, math.inf)
        return self._within(low, high, unit)

    def _stated_unit(self, quantity: TypedQuantity) -> Unit | None:
        units, text = self.variable.units, quantity.unit
        if not text:
            return self._flag_as_unit(quantity.flag) if quantity.flag else None
        if unit := find_unit(units, f"{text} {quantity.flag}") or find_unit(units, text):
            return unit
        if re.fullmatch(r"[-–]\s*[0-9.,]+", text):
            raise Unreadable("is not a number (a stretch is written 40..60)")
        if re.match(r"or [-+<>=0-9]", text):  # as the table's reader leaves `1.234`
            raise Unreadable("could have a decimal point or a thousands point")
        if not re.search(r"[^\W\d]|[%°]", text) or not (units or is_unit(text)):
            raise Unreadable("is not a number")
        raise Unreadable(self.unit_problem)

    def _flag_as_unit(self, flag: str) -> Unit | None:
        """`2 L` of urine is litres, but a cell volume of `75 L` is low, and `45 H` seconds high."""
        unit = find_unit(self.variable.units, flag)
        if unit is None or unit in self.variable.units:
            return unit
        if not 1e-3 <= converted(1.0, unit) <= 1e3:
            return None
        if flag != "L":
            raise Unreadable(f"ends in {flag}, which could be a flag or a unit; write the unit out")
        return unit

    @property
    def unit_problem(self) -> str:
        """What to say of a number whose unit cannot be used."""
        if not self.variable.units:
            return (
                "states a unit, which the rules cannot confirm (if they were made for that unit, "
                "give the input its `unit`)"
            )
        return f"is not a number in {' or '.join(unit.name for unit in self.variable.units)}"

    def _within(self, low: float, high: float, unit: Unit | None) -> Reading:
        if low > self.limits[1] or high < self.limits[0] or (low == high and math.isinf(low)):
            stated = np.array([low if math.isfinite(low) else high])
            raise Unreadable(self.limit_problems[self.limit_problem(stated, unit)[0]])
        least, most = self.variable.domain
        low, high = max(low, least), min(high, most)
        if self.variable.whole:
            low, high = float(np.ceil(low)), float(np.floor(high))
            if low > high:
                raise Unreadable(NOT_WHOLE)
        return Reading(State.KNOWN if low == high else State.INTERVAL, low, high)

    def limit_problem(self, values: np.ndarray, unit: Unit | None) -> np.ndarray:
        """For numbers beyond `limits` that were stated in `unit`: positions in `limit_problems`."""
        least, most = self.variable.domain
        fits = np.zeros(len(values), np.intp)
        for index, other in reversed(list(enumerate(() if unit else self.variable.units))):
            own = converted(values, other)
            fits[(own >= self.limits[0]) & (own <= self.limits[1])] = index
        in_range = (values >= least) & (values <= most)
        return np.where(np.isinf(values), 0, 1 + 2 * fits + in_range)

    @cached_property
    def limit_problems(self) -> tuple[str, ...]:
        def stretch(ends: tuple[float, float]) -> str:
            return f"{' to '.join(map(number_text, ends))} {self.variable.unit}".rstrip()

        causes = (
            f"is outside {stretch(self.variable.domain)}",
            f"is far outside the {stretch(self.seen or self.limits)} that the rules were made for",
        )
        hints = ["", *(f" (is it in {unit.name}?)" for unit in self.variable.units[1:])]
        return NOT_FINITE, *(cause + hint for hint in hints for cause in causes)


def word_key(text: str) -> str | float:
    """A code or spelling as it is matched: `1`, `1.0` and the number 1 are the same code."""
    word = name_key(text.strip())
    word = word if word.isascii() else word.translate(_DASHES)
    return float(word) if _PLAIN_NUMBER.fullmatch(word) else word


def _spellings(variable: Variable, missing: set[str | float]) -> dict[str | float, float]:
    """Each category's code by every word for it. What the file declares comes first."""
    codes: dict[str | float, float] = {}
    for code, value in enumerate(variable.values):
        codes |= dict.fromkeys(map(word_key, (value.name, *value.spellings)), float(code))
    for word, position in list(_implied_spellings(variable, codes)):
        if word_key(word) not in missing:
            codes.setdefault(word_key(word), position)
    return codes


def _implied_spellings(
    variable: Variable, declared: dict[str | float, float]
) -> Iterator[tuple[str, float]]:
    for code, value in enumerate(variable.values):
        if value.label:
            yield value.label, float(code)
        for words in () if value.spellings else _TRUTH_WORDS:
            if value.name.lower() in (words[0], words[2]):
                yield from ((word, float(code)) for word in words)
    if 0 in declared and 1 in declared and len(variable.values) == 2:
        yield from (("true", declared[1.0]), ("false", declared[0.0]))
