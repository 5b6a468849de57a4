"""For commands that take several rulebases: one that cannot be used does not stop the rest."""

from collections.abc import Callable, Iterable

import typer

from rulesys.cli.common import FINDINGS, UNUSABLE, note
from rulesys.model import RulesysError


def for_each(names: Iterable[str], is_clean: Callable[[str], bool]) -> typer.Exit:
    """The exit for the worst that happened."""
    worst = 0
    for name in names:
        try:
            worst = max(worst, 0 if is_clean(name) else FINDINGS)
        except RulesysError as error:
            note(str(error))
            worst = UNUSABLE
    return typer.Exit(worst)
