"""An estimator's options. One declaration checks a value from Python and reads one from text.

An estimator is a keyword-only dataclass whose fields are made by `option`.
"""

import math
import re
from collections.abc import Callable
from dataclasses import field, fields
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from rulesys.model import RulesysError
from rulesys.model.names import name_key, parse_share


class Kind(NamedTuple):
    """A kind of value."""

    expected: str
    """Completes "it must be ..."."""
    parse: Callable[[str], Any]
    accepts: Callable[[Any], bool] = lambda value: True
    words: tuple[str, ...] = ()

    def read(self, text: str) -> Any:
        """Raises ValueError for text of another kind."""
        if not self.accepts(value := self.parse(text)):
            raise ValueError(text)
        return value

    def require(self, what: str, text: str) -> Any:
        """As `read`, with a message for the user."""
        try:
            return self.read(text)
        except ValueError:
            raise RulesysError(f"{what} must be {self.expected}, not `{text}`") from None


class Option(NamedTuple):
    kind: Kind
    default: Any = None
    alias: str = ""
    """Its name in recipes, which are stored, if that is not the parameter's."""


def option(default: Any, kind: Kind, alias: str = "") -> Any:
    return field(default=default, metadata={"option": Option(kind, default, alias)})


def options_of(estimator: Any) -> dict[str, Option]:
    """Of an estimator or its class, by parameter name."""
    return {entry.name: entry.metadata["option"] for entry in fields(estimator)}


def check_options(estimator: Any) -> None:
    for name, (kind, _, _) in options_of(estimator).items():
        if not kind.accepts(value := getattr(estimator, name)):
            raise RulesysError(
                f"the `{name}` of {type(estimator).__name__} must be {kind.expected}, not {value!r}"
            )


def word_key(word: str) -> str:
    """Keys and choices match in any letter case, and with `-` or a space for `_`."""
    return re.sub("[- ]", "_", name_key(word))


def choice(*words: str) -> Kind:
    return Kind(
        "one of " + ", ".join(f"`{word}`" for word in words),
        lambda text: words[words.index(word_key(text))],
        lambda value: isinstance(value, str) and value in words,
        words,
    )


def _is_a(kind: type, value: Any) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def whole(least: int, most: float = math.inf) -> Kind:
    span = f"from {least:,} to {most:,}" if most < math.inf else f"of at least {least:,}"
    return Kind(f"a whole number {span}", int, lambda v: _is_a(Integral, v) and least <= v <= most)


def number(least: float, most: float = math.inf, above: bool = False) -> Kind:
    """With `above`, `least` itself is refused."""

    def accepts(value: Any) -> bool:
        finite = _is_a(Real, value) and math.isfinite(value)
        return finite and least <= value <= most and not (above and value == least)

    if most == math.inf:
        span = f"above {least:g}" if above else f"of at least {least:g}"
    else:
        span = f"above {least:g} and at most {most:g}" if above else f"from {least:g} to {most:g}"
    return Kind(f"a number {span}", float, accepts)


def optional(kind: Kind, word: str = "none") -> Kind:
    """None as well, which text writes as `word` or `none`."""
    if word in kind.words:
        return kind._replace(accepts=lambda value: value is None or kind.accepts(value))
    return Kind(
        f"{kind.expected}, or `{word}`" if word != "none" else kind.expected,
        lambda text: None if text.lower() in (word, "none", "null") else kind.parse(text),
        lambda value: value is None or kind.accepts(value),
        kind.words,
    )


def _are_names(value: Any) -> bool:
    listed = isinstance(value, list | tuple) and all(isinstance(name, str) for name in value)
    return listed or isinstance(value, str)


TEXT = Kind("some text", lambda text: text)
FLAG = Kind(
    "`true` or `false`",
    lambda text: ("false", "true", "no", "yes").index(text.lower()) % 2 == 1,
    lambda value: isinstance(value, bool | np.bool_),
)
SHARE = Kind(
    "a share between 0 and 1, such as 0.1 or 10%",
    parse_share,
    lambda v: _is_a(Real, v) and 0 < v < 1,
)
SHARE_OR_ALL = Kind(
    "a share above 0 and at most 1, such as 0.9 or 90%",
    parse_share,
    number(0, 1, above=True).accepts,
)
COUNT_OR_SHARE = Kind(
    "a count such as 8, or a share such as 80%",
    lambda text: int(text) if text.isdecimal() else parse_share(text),
    lambda value: whole(1).accepts(value) or SHARE_OR_ALL.accepts(value),
)
NAMES = Kind(
    "a column's name, or a list of them",
    lambda text: tuple(name.strip() for name in text.split(",")),
    _are_names,
)
SEED = Kind(
    "a whole number from 0 to 4,294,967,295, a RandomState or None",
    int,
    lambda v: v is None or isinstance(v, np.random.RandomState) or whole(0, 2**32 - 1).accepts(v),
)
