"""Reads users' text files, and replaces files without ever leaving half of one."""

import os
import secrets
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from rulesys.language.diagnostics import Diagnostic, RulebaseError
from rulesys.language.limits import LONGEST_TEXT, too_long
from rulesys.model import RulesysError, SourceSpan

_DRAFT = ".rulesys-"
_NEW_SECONDS = 0.05
_STALE_SECONDS = 24 * 3600


def read_source(path: Path) -> str:
    """The text of a rulebase."""
    try:
        with path.open("rb") as file:
            data = file.read(LONGEST_TEXT + 1)
        if len(data) > LONGEST_TEXT:
            raise too_long(str(path))
        return data.decode("utf-8-sig")
    except OSError as error:
        raise RulesysError(f"{path}: cannot read it: {error.strerror}") from None
    except UnicodeDecodeError as error:
        lines = error.object[: error.start].split(b"\n")
        where = SourceSpan.on_line(len(lines), len(lines[-1]) + 1, 1, str(path))
        help = "save it as plain text with the encoding UTF-8, not as UTF-16, ANSI or a document"
        fault = Diagnostic("encoding", "this is not UTF-8 text", where, help=help)
        raise RulebaseError([fault]) from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a path to write to, which takes the place of `path` only if all goes well."""
    if path.exists() and not path.is_file() and not path.is_dir():
        yield path  # /dev/stdout or a pipe
        return
    target = path.resolve()
    try:
        _remove_abandoned_drafts(target.parent)
        with _draft_beside(target) as draft:
            if target.is_file():
                if not os.access(target, os.W_OK):
                    raise RulesysError(f"{path}: cannot write it: the file is read-only")
                shutil.copymode(target, draft)
            yield draft
            with draft.open("r+b") as written:
                os.fsync(written.fileno())
            draft.replace(target)
    except OSError as error:
        raise RulesysError(f"{path}: cannot write it: {error.strerror or error}") from None


@contextmanager
def writing_unseen(path: Path) -> Iterator[IO[bytes]]:
    """Like `replacing`, for patients' data. Where the system allows it, the file has no name until
    it is complete, so that not even a killed process leaves any of it behind."""
    with ExitStack() as held, replacing(path) as draft:
        nameless = None
        if sys.platform == "linux" and draft.is_file() and Path("/proc/self/fd").is_dir():
            with suppress(OSError):  # not every file system has such files
                nameless = os.open(draft.parent, os.O_TMPFILE | os.O_WRONLY, 0o600)
                held.callback(os.close, nameless)
        with draft.open("wb") if nameless is None else os.fdopen(os.dup(nameless), "wb") as file:
            yield file
        if nameless is not None:
            lock_file(nameless)
            os.fchmod(nameless, draft.stat().st_mode)
            draft.unlink()
            # Without a directory's descriptor, Python would link to the link and not to the file.
            os.link(f"/proc/self/fd/{nameless}", draft, src_dir_fd=nameless)


@contextmanager
def _draft_beside(target: Path) -> Iterator[Path]:
    """It is locked for as long as its process lives, which tells it from an abandoned one."""
    draft = target.with_name(f"{_DRAFT}{secrets.token_hex(4)}.{target.name[-60:]}")
    try:
        with draft.open("xb") as file:
            if not lock_file(file.fileno()):
                file.close()  # Windows cannot rename an open file
            yield draft
    finally:
        with suppress(OSError):
            draft.unlink()


def lock_file(descriptor: int, *, wait: bool = False) -> bool:
    """Until it is closed. False if another process holds it, or the system has no such locks."""
    if sys.platform == "win32":
        return False
    import fcntl

    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def _remove_abandoned_drafts(folder: Path) -> None:
    for draft in folder.glob(f"{_DRAFT}????????.*"):
        with suppress(OSError):
            age = time.time() - draft.lstat().st_mtime
            if sys.platform == "win32":  # which has no such locks
                abandoned = age > _STALE_SECONDS
            elif abandoned := draft.is_file() and age > _NEW_SECONDS:  # or not locked yet
                with draft.open("rb") as file:
                    abandoned = lock_file(file.fileno())
            if abandoned:
                draft.unlink()


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")
