"""From a stated unit to an input's own.

Powers of ten are worked out here, exactly. Pint gives every other factor, and is imported only
then, since that takes longer than evaluating a patient.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any

import numpy as np

from rulesys.model.units.spelling import ParsedUnit, meanings
from rulesys.model.variables import Unit

Steps = tuple[tuple[str, float], ...]

_OPERATIONS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
_TEMPERATURES = ("degC", "degF", "kelvin")
_QUANTITIES = {
    base: bases[0]
    for bases in (
        ("gram", "pound", "ounce"),
        ("meter", "inch", "foot"),
        ("second", "minute", "hour", "day", "week", "month", "year"),
        ("pascal", "mmHg", "cmH2O"),
        _TEMPERATURES,
    )
    for base in bases
}
"""Units that measure the same thing. Grams, moles and equivalents depend on the substance."""


def find_unit(units: Sequence[Unit], text: str) -> Unit | None:
    """The declared unit that `text` spells; or else a plain multiple of one, with its steps."""
    text = text.strip()
    for unit in units:
        if unit.name == text:
            return unit
    for unit in units:
        if same_unit(unit.name, text):
            return unit
    for stated in meanings(text):
        alike = [unit for unit in units if _kind(meanings(unit.name)[0]) == _kind(stated)]
        # A power of ten away from a declared unit is nearer than pint's way to another one.
        alike.sort(key=lambda unit: meanings(unit.name)[0].factors != stated.factors)
        for unit in alike if stated.factors else ():
            if (steps := _steps(stated, meanings(unit.name)[0])) is not None:
                return Unit(text, steps + unit.steps)
    return None


def same_unit(first: str, second: str) -> bool:
    """Whether they are two spellings of one unit, such as ng/mL and µg/L."""
    return any(meaning in meanings(second) for meaning in meanings(first))


def differ_in_size(first: str, second: str) -> bool:
    """Tells a forgotten conversion from a synonym. False for any unit that is not known here."""
    both = meanings(first)[0], meanings(second)[0]
    # A milliequivalent of sodium is a millimole.
    sure = all(u.is_known and all(f.base != "equivalent" for f in u.factors) for u in both)
    return sure and all(unit.factors for unit in both) and not same_unit(first, second)


def is_duration(text: str) -> bool:
    return _kind(meanings(text)[0]) == [("second", 1)]


def is_size(text: str) -> bool:
    """A length or a volume, which is the same whatever it is of."""
    return _kind(meanings(text)[0]) in ([("meter", 1)], [("liter", 1)])


def to_own_unit(number: float, text: str, units: Sequence[Unit]) -> float | None:
    """A number in the unit `text`, as a patient's value would be read. None if it cannot be."""
    unit = find_unit(units, text)
    return None if unit is None else float(converted(number, unit))


def converted(values: Any, unit: Unit) -> Any:
    """In the file's unit. A result that only rounding keeps from a short decimal becomes that
    decimal, so that 51.3 / 17.1 is 3. Others keep every digit, so that their ratios hold."""
    if not unit.steps:
        return values
    with np.errstate(all="ignore"):
        size = np.abs(values)  # of the terms, whose errors remain if a subtraction cancels them
        for sign, number in unit.steps:
            values = _OPERATIONS[sign](values, number)
            size = size + abs(number) if sign in "+-" else _OPERATIONS[sign](size, abs(number))
        short = significant(values, 12)
        return np.where(np.abs(short - values) <= 2e-15 * size, short, values)[()]


def significant(values: Any, digits: int) -> Any:
    with np.errstate(all="ignore"):
        places = np.clip(np.nan_to_num(digits - 1 - np.floor(np.log10(np.abs(values)))), -300, 300)
        up, down = 10 ** np.maximum(places, 0), 10 ** np.maximum(-places, 0)
        return np.round(values * up / down) * down / up


def _kind(unit: ParsedUnit) -> list[tuple[str, int]]:
    return [(_QUANTITIES.get(base, base), exponent) for base, exponent in unit.factors]


@lru_cache(maxsize=256)
def _steps(stated: ParsedUnit, declared: ParsedUnit) -> Steps | None:
    """For two units of one kind."""
    steps: list[tuple[str, float]] = []
    if shift := stated.power_of_ten - declared.power_of_ten:
        steps.append(("*" if shift > 0 else "/", 10.0 ** min(abs(shift), 300)))
    for (source, exponent), (target, _) in zip(stated.factors, declared.factors, strict=True):
        if source == target:
            continue
        convert = _registry().convert
        if source in _TEMPERATURES:
            if len(stated.factors) > 1 or exponent != 1 or shift:
                return None
            # Pint goes by way of kelvin, which leaves noise in the last digits.
            zero, one = (
                Fraction(convert(t, target, source)).limit_denominator(1000) for t in (0.0, 1.0)
            )
            return ("-", float(zero)), ("/", float(one - zero))
        steps.append(("*", convert(1.0, source, target) ** exponent))
    return tuple(steps)


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()
