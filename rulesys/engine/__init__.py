"""Runs a rulebase on patients. docs/architecture.md follows a patient through these modules.

Other packages use only these names, the readers in `inputs`, and `symbolic`.
"""

from rulesys.engine.batch import BatchResult
from rulesys.engine.engine import Engine
from rulesys.engine.estimates.estimator import Estimates
from rulesys.engine.evaluation import Evaluation
from rulesys.engine.inputs.batch import Column, Patients
from rulesys.engine.inputs.values import Reading, State
from rulesys.engine.lower.conditions import constant_value
from rulesys.engine.methods.bands import BandSet, Overlap, Stretch, find_bands
from rulesys.engine.methods.classes import support
from rulesys.engine.methods.mamdani.inference import output_set
from rulesys.engine.methods.mamdani.output_sets import OutputSet
from rulesys.engine.outcomes import Outcomes, Status
from rulesys.engine.results import ClassDegree, Outcome, json_value
from rulesys.engine.runtime.dispatch import compile_after, compile_now
from rulesys.engine.scoring import OutputScores, Scores, has_probabilities
from rulesys.engine.taps import Bounds
from rulesys.engine.traces import ConditionTrace, RuleTrace, Trace
from rulesys.engine.unknowns.breakpoints import find_cuts
