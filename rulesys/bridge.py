"""To and from scikit-fuzzy, which is imported only when one of these is called."""

from typing import Any

from rulesys.api import System


def from_skfuzzy(control_system: Any) -> System:
    """A `ControlSystem` as a rulebase. Comments at the top of its text say where it may differ."""
    from rulesys.formats.systems.scikit_fuzzy import from_control_system

    return System.of_model(from_control_system(control_system).model)


def to_skfuzzy(system: System, *, samples: int = 1001) -> Any:
    """A `ControlSystem` whose universes have `samples` even points, and every corner besides.

    Raises `RulebaseError`, naming each thing that scikit-fuzzy cannot express.
    """
    from rulesys.formats.systems.scikit_fuzzy import to_control_system

    return to_control_system(system.model, max(samples, 2), system.file)
