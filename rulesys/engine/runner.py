"""Decides whether the kernel runs under NumPy or is worth compiling."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from rulesys.engine import kernel
from rulesys.engine.assembly import Code

# Rough costs under NumPy. They steer only the choice of speed, never a result.
_SECONDS_PER_CALL = 3e-4
_SECONDS_PER_INSTRUCTION = 4e-6
_SECONDS_PER_CELL = 3e-9
_INTERPRETED_CELLS = 1 << 20

_patience = 0.03
_spent = 0.0
_compiled: Callable[..., None] | None = None


@contextmanager
def patience(seconds: float) -> Iterator[None]:
    """Puts off compiling until NumPy has had about this long.

    A library caller soon gains from compiling. A command that runs once, or a person at a prompt,
    would only wait for it.
    """
    global _patience, _spent
    before = _patience, _spent
    _patience, _spent = seconds, 0.0
    try:
        yield
    finally:
        _patience, _spent = before


def warm_up() -> None:
    """Compiles the kernel now, or loads it from numba's cache."""
    global _compiled
    from rulesys.engine.compiled import run

    _compiled = run


def foresee(instructions: int, rows: int) -> None:
    """Compiles ahead of a job that would use up the patience anyway."""
    if _compiled is None and _spent + instructions * rows * _SECONDS_PER_CELL > _patience:
        warm_up()


def execute(code: Code, memory: np.ndarray) -> None:
    global _spent
    instructions, constants, registers = code
    if _compiled is None:
        foresee(len(instructions), memory.shape[1])
    if _compiled is not None:
        _compiled(instructions, constants, registers, memory, kernel.BLOCK)
        return
    per_instruction = _SECONDS_PER_INSTRUCTION + _SECONDS_PER_CELL * memory.shape[1]
    _spent += _SECONDS_PER_CALL + len(instructions) * per_instruction
    block = max(kernel.BLOCK, _INTERPRETED_CELLS // max(registers, 64))
    with np.errstate(all="ignore"):
        kernel.run(instructions.tolist(), constants.tolist(), registers, memory, block)
