"""Finds the faults that loading a rulebase cannot. docs/check.md describes each."""

from rulesys.analysis.check.checking import PATIENCE, check
from rulesys.analysis.check.findings import Checkup, Finding
