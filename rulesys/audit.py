"""Refuses rules that are not approved, and keeps a log of evaluations that can be read again."""

import datetime
import json
import os
import stat
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from rulesys.analysis.seals import review_state
from rulesys.api import Result, System
from rulesys.language.files import lock_file
from rulesys.model import RulesysError
from rulesys.model.names import counted

__all__ = ["EvaluationLog", "require_accepted"]

_OPENING = b'{"logged": "'
"""How every line of a log begins."""
_OWNER_ONLY = 0o600
_NAMED = 5


def require_accepted(system: System) -> None:
    """Raises unless each rule has an approval that still holds, or is rejected and never runs."""
    rulebase = system.model
    states = {
        rulebase.rule_name(n): review_state(rulebase, r) for n, r in enumerate(rulebase.rules)
    }
    wanting = [
        name if state == "open" else f"{name} (changed since its approval)"
        for name, state in states.items()
        if state in ("open", "outdated")
    ]
    if wanting:
        listed = ", ".join(wanting[:_NAMED]) + (", ..." if wanting[_NAMED:] else "")
        raise RulesysError(
            f"{system.file}: no approval holds for {counted(len(wanting), 'rule')}: {listed}; "
            "`rulesys review` records approvals"
        )
    if "accepted" not in states.values():
        raise RulesysError(f"{system.file}: it has no approved rule")


def identity_text(identity: Mapping[str, Any]) -> str:
    """`System.identity()` in one line, with enough of the hash to tell versions apart."""
    version = f", version {identity['version']}" if identity["version"] else ""
    uses = f" with {', '.join(identity['uses'])}" if identity["uses"] else ""
    approved = f"{identity['approved']:,} of {counted(identity['rules'], 'rule')} approved"
    hashed = f"hash {identity['hash'][:12]}{uses}"
    return f"{identity['title']}{version}; {hashed}; {approved}; rulesys {identity['rulesys']}"


class EvaluationLog:
    """A file with a line of JSON for each evaluation. Only its owner can read it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        self._lock = threading.Lock()

    def prepared(self) -> "EvaluationLog":
        """Raises now if it could not be written to."""
        with self._appending():
            return self

    def append(self, result: Result) -> None:
        """A bare number is logged with its unit, which a later version may declare differently."""
        readers = result.engine.readers
        entry = {
            "logged": datetime.datetime.now().astimezone().isoformat(timespec="milliseconds"),
            "patient": {
                name: readers[name].with_own_unit(str(value))
                for name, value in result.patient.items()
                if value is not None
            },
            "assume": result.assume,
        }
        line = json.dumps(entry | result.to_dict(), allow_nan=False).encode() + b"\n"
        with self._lock, self._appending() as file:
            # Without the lock, a line that another process is writing would look cut short.
            lock_file(file.fileno(), wait=True)
            # A line that a full disk cut short must not swallow the next one.
            if file.seek(0, os.SEEK_END):
                file.seek(-1, os.SEEK_END)
                line = line if file.read(1) == b"\n" else b"\n" + line
            # One write to a file opened for appending, so that processes can share a log.
            if file.write(line) != len(line):
                raise RulesysError(f"{self.path}: cannot write the log: the disk is full")

    @contextmanager
    def _appending(self) -> Iterator[IO[bytes]]:
        """Opened each time, so that the log can be rotated."""
        try:
            if self.path.exists() and not self.path.is_file():
                raise RulesysError(f"{self.path}: a log must be an ordinary file")
            with open(self.path, "a+b", 0, opener=_private) as file:
                file.seek(0)
                if not _OPENING.startswith(file.read(len(_OPENING))):
                    raise RulesysError(f"{self.path}: this file is not a log; name another")
                if stat.S_IMODE(os.fstat(file.fileno()).st_mode) & ~_OWNER_ONLY:
                    self.path.chmod(_OWNER_ONLY)
                yield file
        except OSError as error:
            raise RulesysError(f"{self.path}: cannot write the log: {error.strerror}") from None

    @property
    def exists(self) -> bool:
        """Whether the file is there, and is a log."""
        try:
            if not self.path.is_file():
                return False
            with self.path.open("rb") as file:
                return file.read(len(_OPENING)) == _OPENING
        except OSError:
            return False

    def entries(self) -> Iterator[tuple[int, dict[str, Any] | None]]:
        """Each with its line's number. A damaged line gives None."""
        with self.path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if line.strip():
                    yield number, _entry(line)


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, _OWNER_ONLY)


def _entry(line: bytes) -> dict[str, Any] | None:
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        return None
    match entry:
        case {
            "logged": str(),
            "patient": dict(values),
            "rulebase": {"title": str(), "hash": str()},
        }:
            return entry if all(isinstance(value, str) for value in values.values()) else None
    return None
