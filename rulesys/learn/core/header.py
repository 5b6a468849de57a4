"""The output of a learned file, and what its header says of the training rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rulesys.engine import State
from rulesys.engine.inputs.values import Reader
from rulesys.evaluation.predictions import Observed
from rulesys.formats.bind.headers import input_positions
from rulesys.formats.schema import class_values
from rulesys.model import Rulebase, Variable
from rulesys.model.identifiers import Namer
from rulesys.model.names import header_key, number_text


def output_for(
    title: str, observed: Observed, terms: Rulebase | None, headers: Sequence[str], time: str
) -> Variable:
    """Named for the target, and as yet without a method."""
    taken = []
    if terms:
        taken = [name for name, variable in terms.variables.items() if variable.role == "let"]
        taken += input_positions(terms, headers)
    name = Namer("target", taken, reserved=["notes"])(title)
    values = class_values(observed.classes) if observed.classes else ()
    output = Variable("output", name, "" if name == title else title, values=values)
    output = _as_the_expert_has_it(terms, output) if terms else output
    if observed.follow_up is None:
        return output
    by = f"by {time} {number_text(observed.follow_up.horizon)}"
    return replace(output, label=f"{output.label or output.name} {by}")


def _as_the_expert_has_it(expert: Rulebase, output: Variable) -> Variable:
    """With the name, label and class names that the expert has for the same target, if any."""
    key = header_key(output.label or output.name)
    for theirs in expert.outputs:
        if key not in (header_key(theirs.name), header_key(theirs.label)):
            continue
        labels = [(*value.spellings, value.name)[0] for value in output.values]
        readings = [Reader(theirs).read(label) for label in labels]
        codes = [int(r.low) for r in readings if theirs.values and r.state == State.KNOWN]
        if len(set(codes)) == len(labels) and bool(labels) == bool(theirs.values):
            values = tuple(theirs.values[code] for code in codes)
            return replace(
                output, name=theirs.name, label=theirs.label, units=theirs.units, values=values
            )
    return output


def census(observed: Observed, output: Variable, time: str) -> str:
    """Who the rules were learned from, and so what their evidence is to be compared with."""
    weighted = (
        ""
        if observed.weights is None
        else " The rows were weighted, but evidence counts each once."
    )
    if not observed.classes:
        return weighted.strip()
    counts = np.bincount(observed.values[observed.row_weights > 0], minlength=len(output.values))
    listed = ", ".join(f"{n:,} {name}" for n, name in zip(counts, output.categories, strict=True))
    told = (
        f"Classes: {listed}. A rule's evidence is the rows for which it holds by at least half, "
        f"and those of them in the class that it favours.{weighted}"
    )
    if (follow_up := observed.follow_up) is None:
        return told
    lost = len(observed) - int(counts.sum())
    censored = f"Those censored by then ({lost:,}) count as far as they were followed. "
    return (
        f"It gives the risk of `{output.categories[observed.positive or 0]}` by `{time}` = "
        f"{number_text(follow_up.horizon)}, which was {follow_up.risk:.1%} overall (Kaplan-Meier). "
        f"{censored if lost else ''}{told}"
    )
