"""Finds the rulebases that `use` names."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from rulesys.language.files import read_source
from rulesys.language.folders import SHIPPED_FOLDER
from rulesys.model import Rulebase, RulesysError
from rulesys.model.names import nearest

ENDING = ".rules"


class NotFoundError(RulesysError):
    def __init__(self, message: str, help: str = "") -> None:
        super().__init__(message)
        self.help = help


class SourceFile(NamedTuple):
    name: str
    """`labs.rules` for a user's file, or `clinical` for a shipped rulebase."""
    file: str
    """What messages call it."""
    text: str


def shipped() -> list[str]:
    """The names that `load` takes in place of a path."""
    entries = SHIPPED_FOLDER.iterdir()
    return sorted(e.name.removesuffix(ENDING) for e in entries if e.name.endswith(ENDING))


def shipped_text(name: str) -> str:
    return SHIPPED_FOLDER.joinpath(name + ENDING).read_text(encoding="utf-8")


@dataclass(frozen=True)
class Library:
    """The files of one folder, and then the shipped rulebases."""

    folder: Path | None = None
    """With none, no user's file is read."""
    texts: Mapping[str, str] = field(default_factory=dict)
    """By `SourceFile.name`, texts that are taken in place of what is on disk."""

    @staticmethod
    def of(rulebase: Rulebase, folder: Path | None = None) -> "Library":
        """One that gives just the texts with which a rulebase was loaded."""
        return Library(folder, {name: used.text for name, used in rulebase.all_used.items()})

    def find(self, source: str, *, shipped_only: bool = False) -> SourceFile:
        if not source.strip() or re.search(r"[/\\:\x00-\x1f]", source):
            help = 'put the file beside this one, and write its name, as in `from "labs"`'
            raise NotFoundError("`use` takes the name of a rulebase, not a path or address", help)
        own = source if source.endswith(ENDING) else source + ENDING
        if not shipped_only and own in self.texts:
            return SourceFile(own, str((self.folder or Path()) / own), self.texts[own])
        if source in self.texts:
            return SourceFile(source, source, self.texts[source])
        if not shipped_only and self.folder and os.path.lexists(path := self.folder / own):
            return SourceFile(own, str(path), _read(path))
        if source in shipped():
            return SourceFile(source, source, shipped_text(source))
        raise self._absent(source)

    def _absent(self, source: str) -> NotFoundError:
        beside = [path.stem for path in self.folder.glob(f"*{ENDING}")] if self.folder else []
        close = nearest(source.removesuffix(ENDING), [*beside, *shipped()])
        help = f'did you mean "{close}"?' if close else f"shipped: {', '.join(shipped())}"
        if self.folder:
            return NotFoundError(f'"{source}" is neither beside this file nor shipped', help)
        message = f'"{source}" is not a shipped rulebase, and this text has no file to be beside'
        return NotFoundError(message, help)


def _read(path: Path) -> str:
    # Messages quote the lines of a faulty file, so a link must not lead to anything else.
    if not (os.path.realpath(path).endswith(ENDING) and path.is_file()):
        raise NotFoundError(f"`use` reads only rulebases, and {path.name} is not one")
    return read_source(path)
