"""Which inputs have an effect that chance does not explain."""

from rulesys.learn.core.screening.selection import screened

__all__ = ["screened"]
