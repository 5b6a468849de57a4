"""The ways in which an output's rules are combined into its value."""

from enum import Enum, StrEnum, auto
from typing import assert_never


class Family(Enum):
    SUGENO = auto()
    """Rules conclude numbers."""
    MAMDANI = auto()
    """Rules conclude terms, whose joint shape is reduced to a number."""
    CLASSES = auto()
    """Rules conclude classes."""


class Method(StrEnum):
    """Each member's value is the word that follows `method`."""

    AVERAGE = auto()
    SUM = auto()
    CENTROID = auto()
    BISECTOR = auto()
    MEAN_OF_MAXIMA = auto()
    MEAN_OF_FIRST_MAXIMA = auto()
    SMALLEST_OF_MAXIMA = auto()
    LARGEST_OF_MAXIMA = auto()
    LEAST_MAGNITUDE_OF_MAXIMA = auto()
    GREATEST_MAGNITUDE_OF_MAXIMA = auto()
    STRONGEST = auto()
    VOTE = auto()
    POINTS = auto()

    @property
    def family(self) -> Family:
        match self:
            case Method.AVERAGE | Method.SUM:
                return Family.SUGENO
            case (
                Method.CENTROID
                | Method.BISECTOR
                | Method.MEAN_OF_MAXIMA
                | Method.MEAN_OF_FIRST_MAXIMA
                | Method.SMALLEST_OF_MAXIMA
                | Method.LARGEST_OF_MAXIMA
                | Method.LEAST_MAGNITUDE_OF_MAXIMA
                | Method.GREATEST_MAGNITUDE_OF_MAXIMA
            ):
                return Family.MAMDANI
            case Method.STRONGEST | Method.VOTE | Method.POINTS:
                return Family.CLASSES
            case _:
                assert_never(self)

    @property
    def is_sugeno(self) -> bool:
        return self.family is Family.SUGENO

    @property
    def is_mamdani(self) -> bool:
        return self.family is Family.MAMDANI

    @property
    def is_for_classes(self) -> bool:
        return self.family is Family.CLASSES

    @property
    def uses_maxima(self) -> bool:
        """Whether only the highest parts of the joint shape count."""
        return self.is_mamdani and self not in (Method.CENTROID, Method.BISECTOR)

    @property
    def is_additive(self) -> bool:
        """Whether each rule adds its part, whatever the others do."""
        return self in (Method.SUM, Method.POINTS)

    @property
    def gives_probabilities(self) -> bool:
        """Whether the classes' degrees add up to 1."""
        return self in (Method.VOTE, Method.POINTS)
