"""Makes a card from a rulebase and some patients, and measures what that lost."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rulesys.analysis.explain.wording import listing, title_of, wrapped
from rulesys.api import System, load
from rulesys.cards.additive import Sum
from rulesys.cards.chart import TOTAL, Chart, additive_outputs, read_chart, total_behind
from rulesys.cards.page import MAKER, card_html, maker_text, points_score, points_text
from rulesys.cards.rounding import link_to_outcomes, round_output
from rulesys.cards.search import MOST_POINTS
from rulesys.cards.writing import Link, kept_rulebase, rounded_rulebase
from rulesys.evaluation.dataset import Cohort, DataSpec, Scored
from rulesys.evaluation.intervals import measure_with_intervals, paired_differences
from rulesys.evaluation.measures import MEASURES, Estimate
from rulesys.evaluation.measures import measure as measure_of
from rulesys.evaluation.predictions import Observed, Predictions
from rulesys.language import checked_text
from rulesys.language.checksum import with_checksum
from rulesys.model import Header, Provenance, Rulebase, RulesysError
from rulesys.model.names import counted, name_key
from rulesys.model.provenance import rows_fingerprint

DEFAULT_ROWS = 10
MOST_ROWS = 30
_NOTABLE_LOSS = 0.01
_BEFORE = "Before rounding: "


@dataclass(frozen=True)
class Card:
    system: System
    """An ordinary rulebase, whose output `points` is the total."""
    chart: Chart
    rounded: bool
    """False if the source was a points score already, and its points were kept."""
    measure: str
    """`auc`, or `r2` for a number."""
    before: Estimate
    after: Estimate
    lost: Estimate
    """The source's figure less the card's, on the patients whom both score."""
    same_rows: bool
    """Whether the source is known to have been fitted to these rows."""
    summary: str
    notes: tuple[str, ...]

    def to_html(self) -> str:
        return card_html(self.system, measured=self.summary)

    def to_text(self) -> str:
        lines = []
        for row in self.chart.rows:
            title = row.title + (row.unit and f" ({row.unit})")
            title += row.only_if and f", only if {row.only_if}"
            cells = (f"{cell.text}: {points_text(cell.points)}" for cell in row.cells)
            lines += [title, f"  {' | '.join(cells)}"]
        return "\n".join([*lines, "", wrapped(self.summary, 80)]).replace("\xa0", " ")

    def to_dict(self) -> dict[str, Any]:
        figures = {"source": self.before, "card": self.after, "lost": self.lost}
        return {
            "rows": len(self.chart.rows),
            "rounded": self.rounded,
            self.measure: {name: figure.to_dict() for name, figure in figures.items()},
            "same_rows": self.same_rows,
            "summary": self.summary,
            "notes": list(self.notes),
            "text": self.system.text,
        }


def make_card(
    rules: System | str | os.PathLike[str],
    table: pd.DataFrame,
    target: str,
    *,
    rows: int = DEFAULT_ROWS,
    keep_points: bool = False,
    output: str | None = None,
    positive: str | None = None,
    time: str | None = None,
    horizon: float | None = None,
    id_column: str | None = None,
    units: Mapping[str, str] | None = None,
    columns: Mapping[str, str] | None = None,
    source: str = "",
) -> Card:
    """Turns one additive output into at most `rows` rows of crisp bands and small whole points.

    A score that is so already keeps its points. With `keep_points`, so does one with more rows,
    or with larger or half points. The other keywords are those of `validate`.
    """
    if not isinstance(table, pd.DataFrame):
        raise RulesysError(f"the table must be a DataFrame, not a {type(table).__name__}")
    if not isinstance(rows, int | np.integer) or not 1 <= rows <= MOST_ROWS:
        raise RulesysError(f"a card has from 1 to {MOST_ROWS} rows, not {rows!r}")
    system = (rules if isinstance(rules, System) else load(rules)).flattened()
    rulebase, wanted = system.model, None if positive is None else str(positive)
    names = additive_outputs(system, output)
    # Inputs that only other outputs read need no column.
    partial = any(len(system.engine.inputs_of(name)) < len(rulebase.inputs) for name in names)
    output = None if names[1:] else names[0]
    spec = DataSpec(
        table, source, target, output, wanted, partial, units, columns, id_column, time, horizon
    ).with_follow_up_of(rulebase)
    cohort = Cohort(system.engine, spec)
    Sum(rulebase, cohort.output)
    _require_free_name(rulebase, cohort)
    for name in system.engine.inputs_of(cohort.output):
        if name in cohort.absent:
            raise RulesysError(
                f'there is no column for `{name}`; name one, as in `columns={{"{name}": "HEADER"}}`'
            )
    scored = Scored(system.engine, cohort, watched=(cohort.output,))
    chart = points_score(rulebase, cohort.output)
    fits = chart and len(chart.rows) <= rows and chart.has_steps_of(1, MOST_POINTS)
    link: Link | None
    if chart and (keep_points or fits):
        link = link_to_outcomes(scored) if cohort.kind == "ranks" else None
        draft, rounded = kept_rulebase(rulebase, chart.total.name, link), False
    else:
        chosen, link = round_output(scored, rows)
        draft, rounded = rounded_rulebase(rulebase, chosen, link), True
    return _measured(system, scored, draft, link, rounded)


def _require_free_name(rulebase: Rulebase, cohort: Cohort) -> None:
    output = cohort.output
    is_total = (
        cohort.kind == "ranks" if output == TOTAL else total_behind(rulebase, output) != output
    )
    is_total |= TOTAL in rulebase.variables and total_behind(rulebase, TOTAL) == output != TOTAL
    for name in rulebase.variables:
        if name_key(name) == TOTAL and not is_total:
            raise RulesysError(
                f"a card calls its total `{TOTAL}`, so give the rulebase's `{name}` another name"
            )


def _measured(
    system: System, scored: Scored, draft: Rulebase, link: Link | None, rounded: bool
) -> Card:
    cohort, source = scored.cohort, system.model
    output = link.output.name if link else cohort.output
    ours, theirs = _predictions(System.of_model(draft), output, cohort), scored.predictions
    measure = "r2" if cohort.kind == "quantity" else "auc"
    both = np.flatnonzero(ours.is_scored & theirs.is_scored)
    if not len(both):
        raise RulesysError(
            f"`{cohort.output}` has no value for any of these patients, so a card cannot be "
            "measured; `rulesys score` shows why"
        )
    observed, ours, theirs = scored.observed[both], ours[both], theirs[both]
    before, after = (
        measure_with_intervals(observed, own, [measure])[measure] for own in (theirs, ours)
    )
    if cohort.kind == "ranks" and before.value < 0.5 < after.value:
        # The source is a score that falls as the risk rises.
        assert theirs.scores is not None
        theirs = replace(theirs, scores=theirs.scores[:, ::-1])
        before = measure_with_intervals(observed, theirs, [measure])[measure]
    lost = paired_differences(observed, theirs, ours, [measure])[measure]
    runs = filter(None, [source.header.learned, *source.header.tunings])
    same_rows = any(run.fingerprint == cohort.fingerprint for run in runs)
    summary = _summary(cohort, len(both), measure, (before, after, lost), rounded, same_rows)
    if link:
        draft = draft.replacing(
            draft.header, _header(source, draft, cohort, link, summary, rounded)
        )
    card = System(with_checksum(checked_text(draft)), system.file)
    chart = read_chart(card.model, output)
    assert chart
    notes = [*cohort.notes, *_notes(source, card.model, cohort, link)]
    if lost.value > _NOTABLE_LOSS:
        notes.append(f"Rounding lost more than {_NOTABLE_LOSS}, so the source may serve better.")
    if rounded and cohort.kind == "classes":
        notes.append(_calls(observed, ours, theirs))
    return Card(
        card, chart, rounded, measure, before, after, lost, same_rows, summary, tuple(notes)
    )


def _calls(observed: Observed, ours: Predictions, theirs: Predictions) -> str:
    card, source = (
        measure_of(observed, own, ["sensitivity", "specificity"]) for own in (ours, theirs)
    )
    told = (f"{name} {card[name]:.2f} (the source's {source[name]:.2f})" for name in card)
    return f"At its cutoff, the card has {' and '.join(told)} on those rows."


def _predictions(card: System, output: str, cohort: Cohort) -> Predictions:
    """The card declares its inputs as the source does, so it can take the same readings."""
    columns = {
        variable.name: cohort.patients.columns[variable.name] for variable in card.model.inputs
    }
    batch = card.engine.evaluate_batch(replace(cohort.patients, columns=columns), [output])
    return Predictions.of_outcomes(card.model, output, batch.outcomes[output])


def _summary(
    cohort: Cohort,
    count: int,
    measure: str,
    figures: tuple[Estimate, Estimate, Estimate],
    rounded: bool,
    same_rows: bool,
) -> str:
    (before, after, lost), entry = figures, MEASURES[measure]
    rows = counted(cohort.count, "row") + (cohort.spec.name and f" of {cohort.spec.name}")
    rows = f"the {rows}" if count == cohort.count else f"{count:,} of the {rows}"
    if not rounded:
        told = f"Its points are unchanged. {entry.title} is {entry.interval_text(after)} on {rows}."
        if cohort.kind == "ranks":
            return f"{told} The risks were fitted to those rows."
        return f"{told} It was fitted to those rows, so that is too good." if same_rows else told
    told = (
        f"Rounding lost {entry.interval_text(lost)} of {entry.title}: from "
        f"{entry.text(before.value)} to {entry.text(after.value)}, on {rows}."
    )
    if same_rows:
        return (
            f"{told} Both the source and the card were fitted to those rows, so expect lower "
            "figures in new patients."
        )
    return f"{told} The bands were chosen on those rows, so they are not held out."


def _header(
    source: Rulebase, card: Rulebase, cohort: Cohort, link: Link, summary: str, rounded: bool
) -> Header:
    """The source's provenance, under fingerprints by which the card recognises the same rows."""
    header, spec = source.header, cohort.spec
    fingerprint = rows_fingerprint({v.name: cohort.known_values(v.name) for v in card.inputs})
    dropped = [variable.name for variable in source.inputs if variable.name not in card.variables]

    def carried(run: Provenance) -> Provenance:
        same = run.fingerprint == cohort.fingerprint
        own = fingerprint if same else "" if dropped else run.fingerprint
        run = replace(run, fingerprint=own, from_about=False)
        if not rounded:
            return run
        validation = run.validation and _BEFORE + run.validation.removeprefix(_BEFORE)
        return replace(run, validation=validation)

    learned = header.learned and carried(header.learned)
    if learned and rounded:
        # The learner alone would not write these rules again, so review must not expect it to.
        learner = learned.learner and f"{MAKER}({learned.learner})"
        learned = replace(learned, learner=learner, unused=(*learned.unused, *dropped))
    run = Provenance(
        cohort.count,
        spec.name,
        spec.target or "",
        maker_text(card),
        validation=summary,
        fingerprint=fingerprint,
        output=TOTAL,
        time=spec.time or "",
        horizon=spec.horizon,
    )
    earlier = (carried(own) for own in header.tunings if own.output in card.variables)
    header = replace(header, learned=learned, tunings=(*earlier, run))
    if not rounded:
        return header
    # What a learner says of its rules is not true of the card, but its cautions are.
    about = [text for text in header.about if not (learned and _tells_of_rules(text))]
    if header.title:
        version = header.version and f", version {header.version},"
        about.insert(0, f"Rounded from “{header.title}”{version} to bands and whole points.")
    title = f"{header.title}, as a card" if header.title and not learned else ""
    title = title or f"Points card for {title_of(link.output)}"
    return replace(header, title=title, version="", about=tuple(about), comments=())


def _tells_of_rules(text: str) -> bool:
    return text.startswith(
        ("It is a scorecard", "Classes:", "A rule gives", "It gives the risk", "The cutoff")
    )


def _notes(source: Rulebase, card: Rulebase, cohort: Cohort, link: Link | None) -> list[str]:
    notes = []
    read = [v.name for v in source.upstream(cohort.output) if v.role == "input"]
    if dropped := [f"`{name}`" for name in read if name not in card.variables]:
        notes.append(f"The card does not read {listing(dropped, 'or')}.")
    if others := [f"`{v.name}`" for v in source.shown_outputs if v.name not in card.variables]:
        notes.append(f"The card does not give {listing(others, 'or')}.")
    if link and link.output.cutoffs and cohort.kind == "classes":
        own, cutoff = source.variables[cohort.output].cutoffs, link.output.cutoffs[0][1]
        if round(cutoff, 9) not in [round(x, 9) for _, c in own or [("", 0.5)] for x in (c, 1 - c)]:
            notes.append(
                f"The card's cutoff is {cutoff}. At the source's, it would part none of its "
                "totals, or find fewer events than the source does."
            )
    if invalid := [f"{count:,} of `{name}`" for name, count in cohort.invalid.items()]:
        notes.append(f"Values that cannot be used: {listing(invalid, 'and')}.")
    if any(rule.reviews for rule in source.rules):
        notes.append("No approval was carried over, and rejected rules were left out.")
    if typical := [f"`{v.name}`" for v in source.inputs if v.typical is not None]:
        notes.append(f"The card assumes no typical value for {listing(typical, 'or')}.")
    return notes
