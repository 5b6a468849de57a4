"""A rulebase, its review and its performance as one HTML file with no script and no links out."""

import datetime
from importlib.resources import files

import numpy as np

from rulesys.model.walk import reads
from rulesys.review.recurrence import Refits
from rulesys.review.snapshot import RulebaseSnapshot
from rulesys.review.views import charts
from rulesys.review.views.disclosure import EVERYTHING, NO_SMALL_COUNTS
from rulesys.review.views.patients import lines
from rulesys.review.views.rendering import environment
from rulesys.review.views.variable_plots import Plot

MOST_PATIENTS = 1000
MOST_TRIED = 100
"""With more rules than this, none is tried out: each try is a run of all the others."""


def report_html(
    snapshot: RulebaseSnapshot, refits: Refits | None = None, *, patients: bool = False
) -> str:
    """`patients` adds the rows of those who do not get their true class, and small counts."""
    scored, rulebase = snapshot.scored, snapshot.rulebase
    classified = scored if scored and scored.cohort.kind == "classes" else None
    tried = len(snapshot.cards) <= MOST_TRIED
    for position in range(len(rulebase.own_rules) if tried else 0):
        snapshot.analysis.ablation(position)
    inputs, mistaken = [], []
    if scored and patients:
        inputs = list(scored.engine.inputs_of(scored.cohort.output))
        mistaken = lines(
            scored, np.flatnonzero(scored.mistaken & snapshot.counted)[:MOST_PATIENTS], inputs
        )
    disclosure = EVERYTHING if patients else NO_SMALL_COUNTS
    template = environment(disclosure).get_template("report.html")
    usable = refits if refits and refits.done and not refits.fault else None
    return template.render(
        snapshot=snapshot,
        refits=usable,
        no_refits=_why_no_refits(refits) if refits and not usable else "",
        today=datetime.date.today(),
        style=files("rulesys.review").joinpath("static/style.css").read_text(encoding="utf-8"),
        confusion=charts.confusion(classified) if classified else None,
        rocs=charts.roc_lines(scored, disclosure) if scored and scored.cohort.classes else [],
        calibrations=charts.calibration_lines(classified, disclosure) if classified else [],
        influences=charts.influences(scored) if scored else [],
        variable_plots=_variable_plots(snapshot),
        tried=tried,
        with_patients=patients,
        mistaken=mistaken,
        inputs=[rulebase.variables[name] for name in inputs],
    ).strip()


def _why_no_refits(refits: Refits) -> str:
    """A learner's own complaint is left out, as it may quote a patient's cell."""
    if refits.fault:
        return "the learner could not be run on these patients"
    return f"only {len(refits.folds)} of {refits.count} folds were done; save the report again"


def _variable_plots(snapshot: RulebaseSnapshot) -> list[Plot]:
    """Each variable with terms, and with data each that a rule tests. Numbers come first."""
    rulebase, plots = snapshot.rulebase, []
    distributions = snapshot.analysis.distributions
    tested = set(reads(*(rule.condition for rule in rulebase.rules)))
    for name, variable in rulebase.variables.items():
        limits = sorted(distributions.limits[name])
        if variable.terms or limits or (name in tested and not variable.condition):
            terms = [term.name for term in variable.terms]
            plots.append(Plot(variable, distributions.of(name), tuple(terms), tuple(limits)))
    drawn = (plot for plot in plots if not plot.is_empty)
    return sorted(drawn, key=lambda plot: bool(plot.variable.values))
