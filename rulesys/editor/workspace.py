"""The open documents, the files beside them, and what each means."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from weakref import WeakKeyDictionary

from pygls.workspace import PositionCodec

from rulesys.editor.documents import Document
from rulesys.language import Analysis, Library, Mention, analyse
from rulesys.language.excerpts import used_names
from rulesys.language.files import read_source
from rulesys.language.folders import SHIPPED_FOLDER
from rulesys.language.library import ENDING, SourceFile, shipped
from rulesys.model import RulesysError

_Lookups = dict[tuple[str, bool], SourceFile | str]


def _found(library: Library, source: str, shipped_only: bool) -> SourceFile | str:
    """The file, or why there is none."""
    try:
        return Library.find(library, source, shipped_only=shipped_only)
    except RulesysError as error:
        return str(error)


@dataclass(frozen=True)
class _RecordingLibrary(Library):
    lookups: _Lookups = field(default_factory=dict)

    def find(self, source: str, *, shipped_only: bool = False) -> SourceFile:
        found = self.lookups[source, shipped_only] = _found(self, source, shipped_only)
        return super().find(source, shipped_only=shipped_only) if isinstance(found, str) else found


class Workspace:
    """An open document stands in for its file, saved or not."""

    def __init__(self, codec: PositionCodec) -> None:
        self.codec = codec
        self.open: dict[str, Document] = {}
        """By URI."""
        self._analyses = WeakKeyDictionary[Document, tuple[Analysis, _Lookups]]()

    def library(self, document: Document) -> Library:
        folder = document.folder
        beside = [d for d in self.open.values() if folder and d.folder == folder]
        return Library(folder, {d.name: d.text for d in beside if d.name.endswith(ENDING)})

    def analysis(self, document: Document) -> Analysis:
        """Kept until a file that it uses changes, of which not every editor gives notice."""
        library = self.library(document)
        if document in self._analyses:
            analysis, lookups = self._analyses[document]
            if all(_found(library, *asked) == found for asked, found in lookups.items()):
                return analysis
        recording = _RecordingLibrary(library.folder, library.texts)
        analysis = analyse(document.text, document.file, recording)
        self._analyses[document] = analysis, recording.lookups
        return analysis

    def document_of(self, file: str) -> Document:
        """The document that a place's `file` names."""
        path = SHIPPED_FOLDER / (file + ENDING) if file in shipped() else Path(file)
        for document in self.open.values():
            if document.file == file or document.path == path:
                return document
        return Document(path.as_uri(), read_source(path), self.codec)

    def beside(self, folder: Path) -> Iterator[Document]:
        """The rulebases of a folder, but for those that cannot be read."""
        opened = {d.path: d for d in self.open.values() if d.path and d.folder == folder}
        yield from opened.values()
        for path in sorted(folder.glob(f"*{ENDING}")):
            if path not in opened and path.is_file():
                with suppress(RulesysError):
                    yield Document(path.as_uri(), read_source(path), self.codec)

    def users_of(self, path: Path | None) -> list[Document]:
        """The rulebases that use a file, directly or not, even if they have faults."""
        return _users_among(list(self.beside(path.parent)), path) if path else []

    def open_users_of(self, path: Path | None) -> list[Document]:
        others = [d for d in self.open.values() if path and d.folder == path.parent]
        if not any(d.path != path and used_names(d.text) for d in others):
            return []  # which saves reading the folder at each key
        return [d for d in self.users_of(path) if d.uri in self.open]

    def occurrences(self, document: Document, mention: Mention) -> dict[Document, list[Mention]]:
        """Every mention of the same thing, by each rulebase that can see it. The declaring one
        comes first. Of those that use a shipped file, only `document` and its neighbours are known.
        """
        home = self.document_of(mention.variable.place.file)
        users = self.users_of(home.path)
        if home.folder != document.folder:
            users = list(self.beside(document.folder)) if document.folder else [document]
            users = [user for user in users if used_names(user.text)]
        homes = (home.file, mention.variable.place.file)  # a shipped one has a name and a path
        return {
            user: [
                other
                for other in self.analysis(user).mentions
                if subject(other) == subject(mention) and other.variable.place.file in homes
            ]
            for user in (home, *users)
        }


def subject(mention: Mention) -> tuple[str, str]:
    """Within one file, this is the same just for mentions of the same thing."""
    return mention.variable.name, mention.member.name if mention.member else ""


def _users_among(documents: list[Document], path: Path) -> list[Document]:
    waiting = {d: used_names(d.text) for d in documents if d.path != path}
    users: list[Document] = []
    reached = {path.name, path.stem}
    while new := [d for d, names in waiting.items() if reached.intersection(names)]:
        for document in new:
            del waiting[document]
            reached |= {document.name, document.name.removesuffix(ENDING)}
        users += new
    return users
