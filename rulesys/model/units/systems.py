"""The two systems of laboratory units, for tables that state a unit without naming its column."""

from collections.abc import Sequence

from rulesys.model.names import unit_key
from rulesys.model.units.conversion import find_unit, is_duration, same_unit
from rulesys.model.units.spelling import meanings
from rulesys.model.variables import Unit

SI, CONVENTIONAL = "SI", "conventional"


def system_of(unit: str) -> str:
    """Empty for a unit that both use, such as U/L or mmHg."""
    bases = {factor.base for factor in meanings(unit)[0].factors}
    if unit_key(unit).endswith("/dl") or bases & {"degF", "pound", "inch"}:
        return CONVENTIONAL
    return SI if bases & {"mole", "katal", "pascal"} or same_unit(unit, "g/L") else ""


def speaks_against(stated: str, units: Sequence[Unit]) -> bool:
    """Whether numbers may not be in the first of `units`, given a unit or a system's name."""
    if not units or is_duration(units[0].name):
        return False
    own = system_of(units[0].name)
    if stated in (SI, CONVENTIONAL):
        if own:
            return own != stated
        # An enzyme in U/L is called SI too.
        others = (unit.name for unit in units if unit.steps and "kat" not in unit.name)
        return stated in map(system_of, others)
    if unit := find_unit(units, stated):
        return bool(unit.steps)
    return "/" in stated and "/" in units[0].name and {own, system_of(stated)} == {SI, CONVENTIONAL}
