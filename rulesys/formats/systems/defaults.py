"""Whether an output's `default` can ever apply."""

from collections.abc import Collection
from dataclasses import replace

from rulesys.engine import Engine, Evaluation
from rulesys.formats.systems.outlines import FOREVER
from rulesys.language.limits import LARGEST
from rulesys.model import Rulebase, Shape, Variable
from rulesys.model.shapes import KINDS

_LEVEL = Shape("points", (0.0, 0.5, 1.0, 0.5))
"""Stands in for a curve that never reaches 0."""


def needed_defaults(rulebase: Rulebase) -> list[Variable]:
    """The outputs whose default is not proved idle for every patient."""
    defaulted = [output for output in rulebase.outputs if output.default is not None]
    for output in defaulted:
        rulebase = rulebase.replacing(output, replace(output, default=LARGEST))
    bounds = Evaluation(Engine(rulebase), {})
    return [v for v in defaulted if (high := bounds[v.name].high) is None or high >= LARGEST]


def idle_by_tails(rulebase: Rulebase, outputs: Collection[str]) -> list[Variable]:
    """Those of these outputs for which some rule always fires, if a curve's far tail counts.

    It does in FCL. Here it does not, so their default would stand in for the other tool's value.
    """
    defaulted = [v for v in rulebase.outputs if v.name in outputs and v.default is not None]
    levelled, curved = rulebase, set()
    for variable in rulebase.inputs if defaulted else ():
        terms = tuple(
            replace(term, shape=_LEVEL) if _is_endless(term.shape) else term
            for term in variable.terms
        )
        # With finite inputs, a concluded formula stays apart from the default that is sought.
        span = variable.range or (-FOREVER, FOREVER)
        levelled = levelled.replacing(variable, replace(variable, terms=terms, range=span))
        if terms != variable.terms:
            curved.add(variable.name)
    exposed = [v for v in defaulted if curved.intersection(rulebase.reads[v.name])]
    needed = {output.name for output in needed_defaults(levelled)} if exposed else ()
    return [output for output in exposed if output.name not in needed]


def _is_endless(shape: Shape) -> bool:
    return KINDS[shape.kind].log_degree is not None
