"""Finds FHIR resources in bundles, in files of bulk NDJSON, and in folders of either."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from rulesys.model import RulesysError
from rulesys.model.names import header_key

Resource = dict[str, Any]

LARGEST_DOCUMENT = 256 << 20
"""In bytes: a bundle, or a line of NDJSON."""
_DEEPEST_BUNDLE = 8
_ENDINGS = (".json", ".ndjson", ".jsonl", ".json.gz", ".ndjson.gz", ".jsonl.gz")
_RESTFUL = re.compile(r"(https?://.*/)[A-Za-z]+/[^/]+")


def is_fhir(source: str | Path) -> bool:
    """A folder, or a file that begins as a resource does."""
    path = Path(source).expanduser()
    if not path.is_file():
        return path.is_dir()
    try:
        with _opened(path) as file:
            return starts_as_fhir(file.read(1 << 16))
    except (OSError, EOFError, zlib.error):
        return False  # the reader that is tried instead says what is wrong


def starts_as_fhir(data: bytes) -> bool:
    text = data[: 1 << 16].decode(json.detect_encoding(data), "ignore")
    return text.lstrip().startswith(("{", "[", "//", "```")) and '"resourceType"' in text


def _opened(path: Path) -> IO[bytes]:
    return gzip.open(path) if path.suffix == ".gz" else path.open("rb")  # type: ignore[return-value]


@dataclass(frozen=True)
class Entry:
    resource: Resource
    place: str
    full_url: str = ""
    siblings: dict[str, str] = field(default_factory=dict)
    """The full address of each `Type/id` in its bundle."""

    @property
    def relative(self) -> str:
        return f"{self.resource['resourceType']}/{self.resource.get('id')}"

    @property
    def address(self) -> str:
        return self.full_url or (self.relative if self.resource.get("id") else self.place)

    def resolve(self, reference: str) -> str:
        """As the specification resolves references in a bundle (R4, section 2.36.4.1)."""
        reference = reference.partition("/_history/")[0]
        if ":" in reference:
            return reference
        if base := _RESTFUL.fullmatch(self.full_url):
            return base[1] + reference
        return self.siblings.get(reference, reference)

    @contextmanager
    def faults(self) -> Iterator[None]:
        """JSON may hold anything anywhere, so a resource of the wrong shape fails as it is read."""
        try:
            yield
        except RulesysError as error:
            raise RulesysError(f"{self.place}: {error}") from None
        except (TypeError, AttributeError, KeyError, ValueError):
            kind = f"this {self.resource['resourceType']}"
            what = self.relative if self.resource.get("id") else kind
            raise RulesysError(f"{self.place}: {what} is not valid FHIR R4") from None


class Resources:
    """They can be gone through more than once, and only one document is held at a time."""

    def __init__(self, name: str, source: Path | bytes | Resource) -> None:
        self._name, self._source = name, source
        self._document = lru_cache(1)(_decoded)

    def of(self, *kinds: str) -> Iterator[Entry]:
        by_key = {header_key(kind): kind for kind in (*kinds, "Bundle")}
        key_of = lru_cache(256)(header_key)  # most entries are of a few other kinds
        for place, document in self._documents(kinds):
            for entry in _entries(document, place, 0):
                if (kind := entry.resource["resourceType"]) in kinds:
                    yield entry
                # Passing over it would let an older result stand as the latest.
                elif meant := by_key.get(key_of(str(kind))):
                    raise RulesysError(
                        f"{entry.place}: `resourceType` is `{kind}`; write `{meant}`"
                    )

    def _documents(self, kinds: Iterable[str]) -> Iterator[tuple[str, Any]]:
        source = self._source
        if isinstance(source, dict):
            yield self._name, source
        elif isinstance(source, bytes):
            yield from self._in_file(self._name, io.BytesIO(source), kinds)
        else:
            for path in _files(source):
                try:
                    with _opened(path) as file:
                        yield from self._in_file(str(path), file, kinds)
                except (OSError, EOFError, zlib.error) as error:
                    cause = getattr(error, "strerror", None) or error
                    raise RulesysError(f"{path}: cannot read it: {cause}") from None

    def _in_file(
        self, name: str, file: IO[bytes], kinds: Iterable[str]
    ) -> Iterator[tuple[str, Any]]:
        first = file.readline(LARGEST_DOCUMENT + 1).strip()
        file.seek(0)
        if not first.endswith(b"}"):
            yield name, self._document(file.read(LARGEST_DOCUMENT + 1), name)
            return
        wanted = re.compile(rf'(?i)" ?(?:{"|".join((*kinds, "Bundle"))})[ .]?"'.encode())
        for number, line in enumerate(iter(lambda: file.readline(LARGEST_DOCUMENT + 1), b""), 1):
            # A line that was cut short may have lost the word that says what it is.
            if wanted.search(line) or (line.strip() and not line.rstrip().endswith(b"}")):
                yield f"{name}:{number}", self._document(line, f"{name}:{number}")


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = sorted(own for own in path.iterdir() if own.name.lower().endswith(_ENDINGS))
    # An export's folder also holds its manifest and its log.
    if not (found := [own for own in found if own.is_file() and is_fhir(own)]):
        raise RulesysError(f"{path}: this folder holds no FHIR files, such as Observation.ndjson")
    return found


def _decoded(data: bytes, place: str) -> Any:
    if len(data) > LARGEST_DOCUMENT:
        raise RulesysError(f"{place}: a bundle may be 256 MB at most; export it as NDJSON")
    try:
        return json.loads(data)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise RulesysError(f"{place}: this is not JSON: {error.msg} ({where})") from None
    except (ValueError, RecursionError):
        raise RulesysError(f"{place}: this is not JSON in UTF-8, or is nested too deeply") from None


def _entries(document: Any, place: str, depth: int) -> Iterator[Entry]:
    if isinstance(document, list):
        raise RulesysError(
            f"{place}: this is a list; put the resources in a Bundle, or one on each line"
        )
    if not (isinstance(document, dict) and isinstance(document.get("resourceType"), str)):
        raise RulesysError(f"{place}: this is not a FHIR resource: it has no `resourceType`")
    whole = Entry(document, place)
    if document["resourceType"] != "Bundle":
        yield whole
        return
    if depth > _DEEPEST_BUNDLE:
        raise RulesysError(f"{place}: bundles may be nested {_DEEPEST_BUNDLE} deep at most")
    with whole.faults():
        siblings: dict[str, str] = {}
        latest: dict[str, Entry] = {}
        deleted = set()
        for number, own in enumerate(document.get("entry", []), 1):
            if own.get("request", {}).get("method") == "DELETE":
                deleted.add(own["request"].get("url"))
            elif "resource" in own:
                entry = Entry(
                    own["resource"], f"{place}, entry {number}", own.get("fullUrl", ""), siblings
                )
                # A Patient that is there twice is an error unless both say the same.
                is_version = "meta" in entry.resource and _version(entry) != _version(
                    latest.get(entry.address, entry)
                )
                key = entry.address if is_version or entry.address not in latest else entry.place
                latest[key] = max(latest.get(key, entry), entry, key=_version)
                is_only = siblings.setdefault(entry.relative, entry.address) == entry.address
                siblings[entry.relative] = entry.address if is_only else ""
    for entry in latest.values():
        if entry.resource["resourceType"] == "Bundle":
            yield from _entries(entry.resource, entry.place, depth + 1)
        elif entry.relative not in deleted:
            yield entry


def _version(entry: Entry) -> tuple[int, str]:
    meta = entry.resource.get("meta", {})
    number = str(meta.get("versionId", ""))
    return int(number) if number.isdecimal() else 0, meta.get("lastUpdated", "")
