"""Whether a command may write a file. It asks before its work, which may be long."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from rulesys.api import load
from rulesys.model import Rulebase, RulesysError

Force = Annotated[
    bool, typer.Option("--force", help="Replace a file that may hold someone's work.")
]


def require_destination(
    path: Path, endings: Sequence[str], inputs: Iterable[str | Path | None]
) -> None:
    named = (Path(name).expanduser() for name in inputs if name)
    if path.exists() and any(other.is_file() and path.samefile(other) for other in named):
        raise RulesysError(f"{path}: this is an input; write to another file")
    if path.suffix.lower() not in endings:
        listed = " or ".join(filter(None, [", ".join(endings[:-1]), endings[-1]]))
        raise RulesysError(f"{path}: the name must end in {listed}")
    if path.is_dir() or not os.access(path.parent, os.W_OK):
        raise RulesysError(f"{path}: cannot write it: it needs to be a file in a writable folder")


def require_disposable(path: Path, kept: Rulebase | None = None) -> None:
    """Only a fitted rulebase is replaced, and only if all that people added is in `kept` too."""
    from rulesys.analysis.origins import origin_of, tunings_of

    if not path.is_file() or not path.stat().st_size:
        return
    try:
        old = load(path).model
        # A rule that someone added, or changed on the review page, has no evidence.
        learned = origin_of(old) and all(rule.evidence for rule in old.rules)
        fitted = learned or (kept and (old == kept or tunings_of(old)))
        if fitted and _additions(old) <= (_additions(kept) if kept else set()):
            return
    except RulesysError:
        pass  # a file with a slip in it is someone's work too
    raise RulesysError(
        f"{path}: it holds rules, tests or reviews that someone wrote; "
        "write to another file, or replace it with --force"
    )


def _additions(rulebase: Rulebase) -> set[object]:
    comments = (comment.text for d in rulebase.declarations for comment in d.comments)
    reviews = (review for rule in rulebase.rules for review in rule.reviews)
    return {*rulebase.examples, *comments, *reviews}
