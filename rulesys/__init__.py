"""A fuzzy-rule expert system that says what it does not know."""

from rulesys.api import Result, System, load, parse, shipped
from rulesys.engine import Outcome
from rulesys.language import Diagnostic, RulebaseError
from rulesys.model import RulesysError

__all__ = [
    "Diagnostic",
    "Outcome",
    "Result",
    "RulebaseError",
    "RulesysError",
    "System",
    "load",
    "parse",
    "shipped",
]
