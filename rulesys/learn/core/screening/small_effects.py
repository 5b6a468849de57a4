"""Which of the inputs that failed their tests are likely to be small effects, not noise."""

import numpy as np
from scipy.special import softmax

_SHARES = np.linspace(0.01, 0.99, 50)
_SPREADS = np.geomspace(2, 2000, 25)
"""Mean squares that the z-scores of real effects may have."""
_NARROW = 20
"""A table with fewer inputs is likelier to hold only those that someone expected to matter."""
_LIKELY, _FALSE_RULE = 0.75, 6.0
"""An input that failed its test must be this likely to be real. And if it is not, that does as
much harm as a real effect with this squared z-score does good."""


def _chances_of_effect(squares: np.ndarray, passed: np.ndarray, freedom: int) -> np.ndarray:
    """For each input, from its squared z-score. Those that `passed` a test are taken as real.

    A share of the inputs have a normal spread of effects, and the rest have none (Efron's two
    groups). A few dozen scores fix neither the share nor the spread, so both are averaged over
    (Scott and Berger, 2006).
    """
    spreads = _SPREADS[:, None, None]
    evidence = freedom * (squares * (1 - 1 / spreads) - np.log(spreads)) / 2
    real = np.log(_SHARES[:, None]) + evidence
    either = np.where(passed, real, np.logaddexp(real, np.log1p(-_SHARES[:, None])))
    prior = (max(_NARROW / len(squares), 1) ** 1.5 - 1) * np.log(_SHARES)  # Beta(a, 1)
    posterior = softmax(either.sum(axis=2) + prior)
    return np.tensordot(posterior, np.exp(real - either))


def small_effects(squares: np.ndarray, passed: np.ndarray, freedom: int) -> list[int]:
    """Those that would add more, if real, than the harm of a false rule if not."""
    real = _chances_of_effect(squares, passed, freedom)
    worthwhile = real * squares * freedom > _FALSE_RULE * (1 - real)
    return np.flatnonzero(worthwhile & (real > _LIKELY) & ~passed).tolist()
