"""The one loop that does all the arithmetic.

This is plain Python that runs in two ways. As it stands, `rows` yields a single slice and each
line is one NumPy call, which needs no compiler. Under numba (see `numba_kernel.py`), `rows` yields
row numbers and each line is a vectorised loop. Neither reorders or fuses operations, so the two
agree to the last bit, apart from the last digit of `log` and `^`.
"""

from typing import Any

import numpy as np

(
    LOAD, STORE, FILL, AFFINE, STANDARDISE, RAMP, MIN4, MUL4, MAX4, WEIGH, WEIGH_ONTO, ADD_SCALED,
    MUL_ADD, MIN, MAX, ADD, SUB, MUL, DIV, LESS, LESS_EQUAL, EQUAL, SELECT, DEFINED, ABS, SQRT,
    EXP, LOG, POW, CLIPPED, FLOOR, WITHIN, CLAMP, OR_ELSE,
) = range(34)  # fmt: skip

OPERANDS = 5
CONSTANTS = 6
BLOCK = 256
"""Rows worked at a time: enough to pay for decoding an instruction, few enough to stay in cache."""

lesser, greater, pick = np.minimum, np.maximum, np.where


def rows(count: int) -> Any:
    return (slice(0, count),)


def as_bits(x: Any) -> Any:
    return x.view(np.int64)


def from_bits(bits: Any) -> Any:
    return bits.view(np.float64)


def exponential(x: Any) -> Any:
    """e^x within two units in the last place. The C library's version does not vectorise.

    x = n ln 2 + r (Cody and Waite, 1980), then Taylor's series for e^r with |r| < 0.35.
    """
    t = lesser(greater(x, -708.0), 709.0)
    shifted = t * 1.4426950408889634 + 6755399441055744.0  # leaves n in the low bits
    n = shifted - 6755399441055744.0
    r = t - n * 0.6931471803691238 - n * 1.9082149292705877e-10
    r2 = r * r
    r4 = r2 * r2
    low = (1 / 2 + r * (1 / 6)) + r2 * (1 / 24 + r * (1 / 120))
    middle = (1 / 720 + r * (1 / 5040)) + r2 * (1 / 40320 + r * (1 / 362880))
    high = (1 / 3628800 + r * (1 / 39916800)) + r2 * (1 / 479001600 + r * (1 / 6227020800))
    series = 1.0 + (r + r2 * (low + r4 * (middle + r4 * high)))
    scaled = series * from_bits((as_bits(shifted) + 1023) << 52)
    return pick(x > 709.0, np.inf, pick(x < -708.0, 0.0, pick(x == x, scaled, x)))


def run(code: Any, constants: Any, registers: int, memory: Any, block: int) -> None:
    """Runs `code` on every column of `memory`.

    An instruction is its operation, the register that it writes, and the registers that it reads.
    LOAD reads a row of `memory` instead, and STORE writes one.
    """
    total = memory.shape[1]
    # Each register starts on a cache line. One line more keeps them off each other's cache sets.
    width = (min(block, total) + 15) // 8 * 8
    space = np.empty(registers * width + 8)
    skipped = -np.int64(space.ctypes.data) // 8 % 8
    r = space[skipped : skipped + registers * width].reshape(registers, width)
    for start in range(0, total, block):
        n = min(block, total - start)
        for step in range(len(code)):
            line, k = code[step], constants[step]
            op, o, a, b, c, d, e = line[0], line[1], line[2], line[3], line[4], line[5], line[6]
            k0, k1, k2, k3, k4, k5 = k[0], k[1], k[2], k[3], k[4], k[5]
            if op == LOAD:
                source = memory[a, start:]
                for i in rows(n):
                    r[o, i] = source[i]
            elif op == STORE:
                target = memory[o, start:]
                for i in rows(n):
                    target[i] = r[a, i]
            elif op == FILL:
                for i in rows(n):
                    r[o, i] = k0
            elif op == AFFINE:
                for i in rows(n):
                    r[o, i] = r[a, i] * k0 + k1
            elif op == STANDARDISE:
                for i in rows(n):
                    r[o, i] = (r[a, i] - k0) / k1
            elif op == RAMP:
                for i in rows(n):
                    r[o, i] = lesser(greater((r[a, i] - k0) / k1, 0.0), 1.0)
            elif op == MIN4:
                for i in rows(n):
                    r[o, i] = lesser(lesser(r[a, i], r[b, i]), lesser(r[c, i], r[d, i]))
            elif op == MUL4:
                for i in rows(n):
                    r[o, i] = r[a, i] * r[b, i] * r[c, i] * r[d, i]
            elif op == MAX4:
                for i in rows(n):
                    r[o, i] = greater(greater(r[a, i], r[b, i]), greater(r[c, i], r[d, i]))
            elif op == WEIGH:
                for i in rows(n):
                    r[o, i] = k4 + k0 * r[a, i] + k1 * r[b, i] + k2 * r[c, i] + k3 * r[d, i]
            elif op == WEIGH_ONTO:
                for i in rows(n):
                    r[o, i] = r[e, i] + k0 * r[a, i] + k1 * r[b, i] + k2 * r[c, i] + k3 * r[d, i]
            elif op == ADD_SCALED:
                for i in rows(n):
                    r[o, i] = r[b, i] + k0 * r[a, i]
            elif op == MUL_ADD:
                for i in rows(n):
                    r[o, i] = r[c, i] + r[a, i] * r[b, i]
            elif op == MIN:
                for i in rows(n):
                    r[o, i] = lesser(r[a, i], r[b, i])
            elif op == MAX:
                for i in rows(n):
                    r[o, i] = greater(r[a, i], r[b, i])
            elif op == ADD:
                for i in rows(n):
                    r[o, i] = r[a, i] + r[b, i]
            elif op == SUB:
                for i in rows(n):
                    r[o, i] = r[a, i] - r[b, i]
            elif op == MUL:
                for i in rows(n):
                    r[o, i] = r[a, i] * r[b, i]
            elif op == DIV:
                for i in rows(n):
                    r[o, i] = r[a, i] / r[b, i]
            elif op == LESS:
                for i in rows(n):
                    r[o, i] = r[a, i] < r[b, i]
            elif op == LESS_EQUAL:
                for i in rows(n):
                    r[o, i] = r[a, i] <= r[b, i]
            elif op == EQUAL:
                for i in rows(n):
                    r[o, i] = r[a, i] == r[b, i]
            elif op == SELECT:
                for i in rows(n):
                    r[o, i] = pick(r[a, i] > 0.0, r[b, i], r[c, i])
            elif op == DEFINED:
                for i in rows(n):
                    r[o, i] = pick(r[a, i] == r[a, i], r[a, i], k0)
            elif op == ABS:
                for i in rows(n):
                    r[o, i] = np.abs(r[a, i])
            elif op == FLOOR:
                for i in rows(n):
                    r[o, i] = np.floor(r[a, i])
            elif op == WITHIN:
                for i in rows(n):
                    r[o, i] = (r[a, i] >= k0) & (r[a, i] <= k1)
            elif op == CLAMP:
                for i in rows(n):
                    r[o, i] = lesser(greater(r[a, i], k0), k1)
            elif op == OR_ELSE:
                for i in rows(n):
                    r[o, i] = pick(r[a, i] > 0.0, r[b, i], k0)
            elif op == SQRT:
                for i in rows(n):
                    r[o, i] = np.sqrt(r[a, i])
            elif op == EXP:
                for i in rows(n):
                    r[o, i] = exponential(r[a, i])
            elif op == LOG:
                for i in rows(n):
                    r[o, i] = np.log(r[a, i])
            elif op == POW:
                for i in rows(n):
                    r[o, i] = np.power(r[a, i], r[b, i])
            elif op == CLIPPED:
                # The area or moment of a sloping side cut off at a height: see `centroid.py`.
                for i in rows(n):
                    h = lesser(r[a, i], k1)
                    t = greater(h - k0, 0.0) * k2
                    r[o, i] = r[b, i] + (k3 * h + t * t * (k4 + k5 * t))
