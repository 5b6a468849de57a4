"""Saves reviewers' edits into a `.rules` file that others may be editing too.

The review page and the REPL both write through here. It imports neither Flask nor pandas.
"""

import getpass
import os
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from rulesys.api import System
from rulesys.language import Library
from rulesys.language.files import read_source, replacing, write_text
from rulesys.model import Rulebase, RulesysError
from rulesys.model.names import name_key, suggestion
from rulesys.review.editing.decision_log import DecisionLog
from rulesys.review.editing.edits import Conflict, Edit, Verdict, decide
from rulesys.review.editing.side_files import free_unsaved_path, lock_path, log_path
from rulesys.review.editing.splicing import edited

LOCK_SECONDS = 10


class AppliedEdit(NamedTuple):
    """An edit as it met the file."""

    title: str
    before: System
    after: System


class RulesFile:
    """A file under review.

    An edit is applied to the file as it is on disk at that moment, under a lock that all reviewers'
    processes share. If the file is unusable, edits wait in a copy beside it, and `trouble` says so.
    """

    def __init__(self, system: System) -> None:
        if system.path is None:
            raise RulesysError(
                f"{system.file}: decisions are saved in a .rules file of your own, and this is "
                f"not one; make a copy with `rulesys convert {system.file} NAME.rules`"
            )
        self.path = system.path
        self.system = system
        """The file as last read or written, with any edits that are waiting."""
        self.waiting: list[Edit] = []
        """Edits to be saved once the file is usable again."""
        self.log = DecisionLog(self.path)
        self._fault = self._clashed = self._whereabouts = ""
        self._on_disk = system
        self._spare: Path | None = None
        """The copy that holds the waiting edits."""
        self._lock = FileLock(lock_path(self.path), LOCK_SECONDS, mode=0o666)

    @property
    def trouble(self) -> str:
        """Why the file cannot be used, or why a waiting edit did not go into it."""
        return "\n".join(filter(None, (self._clashed, self._fault, self._whereabouts)))

    def refresh(self) -> bool:
        """Takes in what others wrote, and saves what waits. Returns whether the file is usable."""
        # The file and its log must be read as a pair. Merely looking leaves no lock file behind.
        shared = self.waiting or log_path(self.path).exists()
        try:
            with self._locked() if shared else nullcontext():
                self._read()
                self._save_waiting()
        except RulesysError as error:
            self._fault = str(error)
            return False
        self.system, self._fault = self._on_disk, ""
        return True

    def apply(self, edit: Edit, seen: System | None = None) -> AppliedEdit:
        """Saves an edit, or makes it wait. `seen` is the version that the reviewer looked at.

        An edit that is faulty in itself raises, and leaves everything as it was. One whose subject
        has changed raises `Conflict`, and is kept in a copy beside the file.
        """
        seen = seen or self.system
        intended = edited(seen, edit)
        self._clashed = ""
        with ExitStack() as held:
            try:
                held.enter_context(self._locked())
                self.refresh()
            except RulesysError as error:
                self._fault = str(error)
            before = self.system
            unchanged = (before.text, before.used) == (seen.text, seen.used)
            try:
                after = intended if unchanged else edited(before, edit)
            except RulesysError as error:
                self.log.record(seen.model, intended.model)
                raise Conflict(self._clash(edit, error, intended)) from None
            try:
                if not self._fault:
                    self._write(after)
            except RulesysError as error:
                self._fault = str(error)
            if self._fault:
                self._wait(edit, after)
        return AppliedEdit(edit.title, before, after)

    def dismiss(self, keys: Collection[str]) -> None:
        """Stops reminding anyone of decisions that the file has lost."""
        with self._locked():
            self.log = DecisionLog(self.path)
            self.log.dismiss(keys)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            self._lock.acquire()
        except Timeout:
            raise RulesysError(f"{self.path}: another reviewer's program has it locked") from None
        except OSError as error:
            raise RulesysError(f"{self.path}: cannot write it: {error.strerror}") from None
        try:
            yield
        finally:
            self._lock.release()

    def _read(self) -> None:
        self.log = DecisionLog(self.path)
        text, used = read_source(self.path), self._on_disk.used
        library = Library(self.path.parent)
        if text != self._on_disk.text or any(library.find(n).text != used[n] for n in used):
            self._on_disk = System(text, self.system.file, self.path)

    def _write(self, system: System) -> None:
        before = self._on_disk
        with replacing(self.path) as draft:
            draft.write_text(system.text, encoding="utf-8", newline="")
            if read_source(self.path) != before.text:  # an author's editor takes no lock
                raise Conflict(f"{self.path}: it changed while it was being saved")
        self.system = self._on_disk = system
        self.log.record(before.model, system.model)

    def _save_waiting(self) -> None:
        if not self.waiting:
            return
        merged, mine, clashes = self._on_disk, self.system, []
        for edit in self.waiting:
            try:
                merged = edited(merged, edit)
            except RulesysError as error:
                clashes.append((edit, error))
        self._write(merged)
        self.waiting, self._whereabouts = [], ""
        if clashes:
            self._clashed = self._clash(*clashes[0], mine, self._spare)
        elif self._spare:
            self._spare.unlink(missing_ok=True)
        self._spare = None

    def _wait(self, edit: Edit, after: System) -> None:
        self.log.record(self.system.model, after.model)
        self.system = after
        self.waiting.append(edit)
        self._spare = self._spare or free_unsaved_path(self.path)
        self._whereabouts = f"the latest changes are not in it; {_kept(after, self._spare)}"

    def _clash(
        self, edit: Edit, error: RulesysError, mine: System, spare: Path | None = None
    ) -> str:
        kept = _kept(mine, spare or free_unsaved_path(self.path))
        return (
            f"{self.path} was changed elsewhere: {error}\n"
            f"not saved: {edit.title}, as it stood before; {kept}"
        )


def _kept(mine: System, spare: Path) -> str:
    """Writes the reviewer's version beside the file, and says where."""
    try:
        write_text(spare, mine.text)
    except RulesysError:
        return "no copy could be written beside the file"
    return f"that version is kept in {spare}"


def default_reviewer() -> str:
    """`RULESYS_REVIEWER`, or else the name of the user's account."""
    try:
        return os.environ.get("RULESYS_REVIEWER", "").strip() or getpass.getuser()
    except (KeyError, OSError):
        return ""


def find_rule(rulebase: Rulebase, name: str) -> int:
    """The position of the rule that is called `name`, or `3` or `#3` for the third."""
    for position, rule in enumerate(rulebase.rules):
        if name and name_key(name) in (name_key(rule.name), f"{position + 1}", f"#{position + 1}"):
            return position
    help = suggestion(name, (rule.name for rule in rulebase.rules if rule.name))
    raise RulesysError(f"there is no rule `{name}`" + (f"; {help}" if help else ""))


def record_decision(
    system: System, rule: str, verdict: Verdict | None, by: str, comment: str = ""
) -> System:
    """Accepts or rejects one rule in the system's file, and returns what the file now holds."""
    file = RulesFile(system)
    file.apply(decide(system.model, [find_rule(system.model, rule)], verdict, by, comment))
    if file.trouble:
        raise RulesysError(file.trouble)
    return file.system
