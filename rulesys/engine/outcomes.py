"""One output's results for many patients."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np


class Status(IntEnum):
    """In the order of `model.names.STATUSES`. The first two have a value that is proved."""

    OK = 0
    DEFAULT = 1
    NO_RULE = 2
    INVALID = 3
    ASSUMED = 4
    UNDETERMINED = 5


@dataclass
class Outcomes:
    value: np.ndarray
    """A number or a class's code; NaN for none."""
    status: np.ndarray
    bounds: np.ndarray
    """Rows low and high, NaN for none. For a class output, rows μ and 1 − ν of each class."""
    influence: dict[str, np.ndarray]
    """For inputs that are not all known: above 0 in the rows where each may matter."""
    typical: np.ndarray | None = None
    """The rows in which typical values stood in for the inputs that have influence."""
    typical_bounds: np.ndarray | None = None
    """`bounds` at the typical values, in those rows."""
    failed: np.ndarray | None = None
    """The rows in which arithmetic failed."""

    @property
    def degrees(self) -> np.ndarray:
        """One row for each class: the midpoint of its pair."""
        bounds = self.bounds if self.typical_bounds is None else self.typical_bounds
        return (bounds[0::2] + bounds[1::2]) / 2
