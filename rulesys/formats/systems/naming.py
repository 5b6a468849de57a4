"""Names that a language can hold, made from names that it cannot."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection

from rulesys.model.names import RESERVED, name_key

_LONGEST = 100
_SIGNS = {"+": "_plus_", "%": "_percent_", "<": "_below_", ">": "_above_"}


class Names:
    """Gives out identifiers that differ from each other, and from `reserved`, in any case."""

    def __init__(self, reserved: Collection[str] = RESERVED, ascii_only: bool = False) -> None:
        self._reserved, self._ascii_only = reserved, ascii_only
        self._taken: set[str] = set()
        self._repeats: Counter[str] = Counter()

    def new(self, wanted: str, kind: str) -> str:
        """`kind` stands in for a name with no letters, and goes before one that is not free."""
        text = unicodedata.normalize("NFKD" if self._ascii_only else "NFKC", wanted[:_LONGEST])
        if self._ascii_only:
            text = text.encode("ascii", "ignore").decode()
        if not (text.isidentifier() and re.fullmatch(r"\w+", text)):
            text = re.sub(r"^-(?=\d)", "minus_", text)
            spelt = (
                c if c.isalnum() and f"a{c}".isidentifier() else _SIGNS.get(c, "_") for c in text
            )
            text = re.sub("_+", "_", "".join(spelt)).strip("_")
        if not text.isidentifier() or text.lower() in self._reserved:
            text = f"{kind}_{text}".rstrip("_")
        name = text
        while name_key(name) in self._taken:
            self._repeats[text] += 1
            name = f"{text}_{self._repeats[text] + 1}"
        self._taken.add(name_key(name))
        return name
