"""Renames a variable, a term or a value in every file that can see it, or says why it cannot."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath

from rulesys.analysis.seals import outdated
from rulesys.editor.documents import Document
from rulesys.editor.workspace import Workspace, subject
from rulesys.engine import Engine
from rulesys.language import Analysis, Diagnostic, Library, Mention, analyse
from rulesys.language.folders import SHIPPED_FOLDER
from rulesys.language.library import shipped
from rulesys.language.scanner import scan
from rulesys.model import Category, Rulebase, RulesysError, SourceSpan
from rulesys.model.names import RESERVED, counted, name_key

_MOST_LISTED = 5


@dataclass(frozen=True)
class Renaming:
    places: dict[Document, list[SourceSpan]]
    """Where the new name goes."""
    outdated: str
    """A sentence on the approvals that will no longer hold, if there are any."""
    note: str
    """A sentence on what else will have to use the new name, if anything."""


def renamable(mention: Mention | None) -> Mention:
    """Raises `RulesysError` unless it can be renamed."""
    if mention is None:
        raise RulesysError("put the cursor on the name of a variable, a term or a value")
    name, file = (mention.member or mention.variable).name, mention.declared_at.file
    if not mention.declared_at.line:
        raise RulesysError("the values of a named condition are always `yes` and `no`")
    if file in shipped() or PurePath(file).parent == SHIPPED_FOLDER:
        raise RulesysError(f"`{name}` is declared in a shipped rulebase, which cannot be changed")
    return mention


def rename(workspace: Workspace, document: Document, mention: Mention, new: str) -> Renaming:
    """Nothing is written. The changed files are read back first, and must mean the same."""
    old = (mention.member or mention.variable).name
    _check_name(new)
    before: dict[Document, Analysis] = {}
    places: dict[Document, list[SourceSpan]] = {}
    for user, mentions in workspace.occurrences(document, mention).items():
        analysis = workspace.analysis(user)
        if not analysis.diagnostics:
            before[user] = analysis
            places[user] = [mention.place for mention in mentions]
        elif name_key(old) in name_key(user.text):  # a faulty declaration hides its names
            fault = analysis.diagnostics[0]
            raise RulesysError(f"mend the faults first: {_said(user, fault)}")
    texts = {user: _replaced(user, spans, new) for user, spans in places.items()}
    library = workspace.library(document)
    library = Library(library.folder, {**library.texts, **{d.name: t for d, t in texts.items()}})
    lapsed: list[str] = []
    for user, text in texts.items():
        after = analyse(text, user.file, library)
        if after.diagnostics:
            fault = after.diagnostics[0]
            raise RulesysError(f"`{old}` cannot be called `{new}`: {_said(user, fault)}")
        if _meanings(after) != _meanings(before[user]):
            raise RulesysError(f"`{new}` would mean something else in {user.name}")
        if isinstance(mention.member, Category):
            _check_tests(user, before[user].rulebase, after.rulebase, mention.variable.name)
        where = "" if user is document else f" in {user.name}"
        lapsed += (rule + where for rule in _lapsed(before[user].rulebase, after.rulebase))
    places = {user: spans for user, spans in places.items() if spans}
    return Renaming(places, _outdated_text(lapsed), _note(mention, old, new))


def _check_name(new: str) -> None:
    if new.lower() in RESERVED:
        raise RulesysError(f"`{new}` is a reserved word, and cannot be a name")
    if not new.isidentifier() or [token.type for token in scan(new)] != ["WORD"]:
        raise RulesysError("a name holds letters, digits and `_`, and does not start with a digit")


def _said(document: Document, fault: Diagnostic) -> str:
    name = document.name if fault.file == document.file else PurePath(fault.file).name
    return f"{name}, line {fault.line}: {fault.message}"


def _replaced(document: Document, places: list[SourceSpan], new: str) -> str:
    lines = list(document.lines)
    for place in sorted(places, reverse=True):
        line = lines[place.line - 1]
        lines[place.line - 1] = line[: place.column - 1] + new + line[place.end_column - 1 :]
    return "\n".join(lines)


def _meanings(analysis: Analysis) -> list[int]:
    """For each mention, the first that names the same thing. No renaming may change this."""
    first: dict[tuple[str, str], int] = {}
    return [first.setdefault(subject(mention), at) for at, mention in enumerate(analysis.mentions)]


def _check_tests(document: Document, before: Rulebase, after: Rulebase, name: str) -> None:
    """A test may give a value in a spelling that goes with its name, as `y` goes with `yes`."""
    if name not in before.variables or before.variables[name].role != "input":
        return
    old_reader, new_reader = (Engine(rulebase).readers[name] for rulebase in (before, after))
    for old_test, new_test in zip(before.examples, after.examples, strict=True):
        for old, new in zip(old_test.given, new_test.given, strict=True):
            if old.variable == name:
                was, now = old_reader.read(old.value), new_reader.read(new.value)
                if (was.state, was.low, was.high) != (now.state, now.low, now.high):
                    place = f"{document.name}, line {old.place.line}"
                    raise RulesysError(f"{place}: this test would no longer give the same `{name}`")


def _lapsed(before: Rulebase, after: Rulebase) -> Iterator[str]:
    """Seals are never renewed here: only a reviewer can say that a rule still means the same."""
    for at, (old, new) in enumerate(zip(before.own_rules, after.own_rules, strict=True)):
        approvals = (review for review in old.reviews if review.verdict == "accepted")
        if any(outdated(after, new, r) and not outdated(before, old, r) for r in approvals):
            yield before.rule_name(at)


def _outdated_text(rules: list[str]) -> str:
    if not rules:
        return ""
    listed = ", ".join(rules[:_MOST_LISTED]) + (", ..." if rules[_MOST_LISTED:] else "")
    return (
        f"The new name outdates the approval of {counted(len(rules), 'rule')} ({listed}), "
        "until it is undone or a reviewer accepts again."
    )


def _note(mention: Mention, old: str, new: str) -> str:
    """Tables know inputs and their values by name."""
    if mention.variable.role != "input" or name_key(old) == name_key(new):
        return ""
    if isinstance(mention.member, Category):
        return f'To go on reading tables that say {old}, write `{new} ("{old}")` under `values`.'
    if mention.member is None:
        return f'To go on reading tables with a column {old}, add `column "{old}"` to `{new}`.'
    return ""
