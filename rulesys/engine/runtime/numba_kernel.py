"""The kernel under numba. Importing this costs half a second, and seconds the very first time."""

import types as python_types
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
import numpy as np

from rulesys.engine.runtime import kernel, search_steps

_scalar = numba.njit(error_model="numpy", forceinline=True)


def _least_at(values: Any, at: int, value: Any) -> None:
    values[at] = value if value < values[at] else values[at]


def _add_at(values: Any, at: int, value: Any) -> None:
    values[at] += value


# What the helpers mean for one number, where under NumPy they work on a slice.
_HELPERS: dict[str, Any] = {
    "rows": range,
    "lesser": _scalar(lambda a, b: a if a < b else b),
    "greater": _scalar(lambda a, b: a if a > b else b),
    "pick": _scalar(lambda condition, a, b: a if condition else b),
    "as_bits": _scalar(lambda x: np.float64(x).view(np.int64)),
    "from_bits": _scalar(lambda bits: np.int64(bits).view(np.float64)),
    "least_at": _scalar(_least_at),
    "add_at": _scalar(_add_at),
}


def _with_helpers(function: Any) -> Callable[..., Any]:
    names = function.__globals__ | _HELPERS
    return python_types.FunctionType(function.__code__, names, function.__name__)


_HELPERS["exponential"] = _scalar(_with_helpers(kernel.exponential))


def _compiled(function: Callable[..., Any], *types: str) -> Callable[..., Any]:
    """From numba's cache if that works. It is only a saving, so no fault in it is an error."""
    signature = f"({', '.join(types)})"
    cached, uncached = (
        numba.njit(nogil=True, error_model="numpy")(_with_helpers(function)) for _ in range(2)
    )
    with suppress(Exception):
        cached.enable_caching()
        cached.compile(signature)
    if not cached.signatures:
        with suppress(Exception):
            cached.recompile()  # empties a damaged cache, for the next process's sake
            cached.compile(signature)
    chosen = cached if cached.signatures else uncached
    chosen.compile(signature)
    chosen.disable_compile()
    return chosen


_MATRIX, _POSITIONS, _PAIRS = "f8[:, ::1]", "i8[::1]", "i8[:, ::1]"

run = _compiled(kernel.run, "u4[:, ::1]", _MATRIX, "i8", _MATRIX, "i8")
gather = _compiled(search_steps.gather, _MATRIX, _POSITIONS, _POSITIONS, _MATRIX)
scatter = _compiled(search_steps.scatter, _MATRIX, _POSITIONS, _MATRIX)
place_probes = _compiled(search_steps.place_probes, _MATRIX, _MATRIX, _PAIRS, _POSITIONS, _MATRIX)
add_probes = _compiled(search_steps.add_probes, _MATRIX, _POSITIONS, _MATRIX)
settle = _compiled(search_steps.settle, _MATRIX, _MATRIX, _POSITIONS, _MATRIX)
tighten = _compiled(search_steps.tighten, _MATRIX, _MATRIX)
prune = _compiled(search_steps.prune, _MATRIX, _POSITIONS, _MATRIX, _POSITIONS, "b1[::1]")
split = _compiled(search_steps.split, _MATRIX, _MATRIX, _POSITIONS, _PAIRS, _MATRIX, _MATRIX)
