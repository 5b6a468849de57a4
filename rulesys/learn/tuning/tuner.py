"""Fits the numbers of an existing rulebase to patients whose outcome is known."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from rulesys.analysis.examples import run_examples
from rulesys.api import System, load
from rulesys.evaluation.dataset import Cohort, DataSpec
from rulesys.evaluation.overlap import overlap_warning
from rulesys.evaluation.uneven_follow_up import stratified_if_uneven, uneven_follow_up_warning
from rulesys.language.checksum import with_checksum
from rulesys.learn.core.training import Progress
from rulesys.learn.tuning.calibration import Recalibrator
from rulesys.learn.tuning.changes import (
    changes,
    other_outputs,
    with_outdated_reasons,
    without_stale_evidence,
)
from rulesys.learn.tuning.parameters import PARTS, ParameterSet
from rulesys.learn.tuning.results import (
    Tuning,
    compared_text,
    held_out_figures,
    how_worse,
    what_slipped,
)
from rulesys.learn.tuning.samples import Sample, for_search, require_answers, split
from rulesys.learn.tuning.search import ParameterSearch
from rulesys.model import Method, Provenance, Rulebase, RulesysError, Variable
from rulesys.model.names import short_number

CALIBRATION = "calibration"
OPTIMIZERS = ("auto", "pso", "hybrid")
METHOD_NAMES = {
    "pso": "a particle swarm",
    "hybrid": "the hybrid rule",
    CALIBRATION: "refitting its level and slope",
}

_MOST_PARAMETERS = 2000


def tune(
    rules: System | str | os.PathLike[str],
    table: pd.DataFrame,
    target: str,
    *,
    output: str | None = None,
    positive: str | None = None,
    time: str | None = None,
    horizon: float | None = None,
    optimizer: str = "auto",
    only: Iterable[str] = PARTS,
    free_signs: bool = False,
    held_out: float = 0.25,
    particles: int = 30,
    iterations: int = 60,
    seed: int = 0,
    keep_worse: bool = False,
    partial: bool = False,
    units: Mapping[str, str] | None = None,
    columns: Mapping[str, str] | None = None,
    source: str = "",
    progress: Progress | None = None,
) -> Tuning:
    """Tunes `rules` so that one output predicts `target`, a column or a condition on one.

    The numbers are fitted without the `held_out` share of the rows. If they do worse there than
    the original's, the result holds the original, unless `keep_worse`. `only` picks among
    `PARTS`, or is `calibration`. `source` is what the header calls the data.
    """
    system = rules if isinstance(rules, System) else load(rules)
    parts = (only,) if isinstance(only, str) else tuple(only)
    _check_options(table, optimizer, parts, held_out, particles, iterations, seed)
    spec = DataSpec(table, source, target, output, positive, partial, units, columns)
    spec = replace(spec, time=time, horizon=horizon).with_follow_up_of(system.model)
    cohort = Cohort(system.engine, spec)
    notes: list[str] = []
    original, convergence = system.model, list[float]()
    training, testing = split(original, cohort, held_out, seed, notes)
    require_answers(original, training)
    name = training.output.name
    if parts == (CALIBRATION,):
        optimizer, fitted = CALIBRATION, _recalibrated(original, training, cohort, notes)
    else:
        rng = np.random.default_rng(seed)
        parameters = ParameterSet(original, name, parts, keep_signs=not free_signs)
        search = _search(parameters, for_search(original, training, rng), parts)
        optimizer = _chosen(optimizer, original.method(training.output), parameters)
        swarms = optimizer == "pso"
        for best in (
            search.swarm(particles, iterations, rng) if swarms else search.hybrid(iterations)
        ):
            if progress and convergence:
                progress(f"{'iteration' if swarms else 'epoch'} {len(convergence)} of {iterations}")
            convergence.append(best.cost)
        values = search.tidied(best.position)
        fitted = parameters.rulebase_with(values)
        if not free_signs and any(p.is_held_at_zero(value) for p, value in values.items()):
            notes.append("A number that is now 0 was kept from changing its sign.")
    tuned = system.edited(fitted)

    before, after, plain = held_out_figures(cohort, training, testing, system, tuned)
    worse, (changed, outdated) = how_worse(before, after), changes(original, tuned.model)
    slipped = "" if worse else what_slipped(before, after)
    overlap = overlap_warning(original, cohort)
    result, broken = system, {}
    if applied := bool(changed) and (keep_worse or not worse):
        told = [
            f"On {len(testing):,} held-out rows: {compared_text(before, after)}.",
            worse and f"It does WORSE there than the original: {worse}.",
            slipped and f"It is WORSE there in {slipped}.",
            overlap,
            "The rest of this header is of the earlier numbers." if original.header.about else "",
        ]
        chosen = "" if optimizer == CALIBRATION else f"optimizer={optimizer!r}, "
        run = Provenance(
            len(training),
            source,
            target,
            f"tune({chosen}only={','.join(parts)!r})",
            seed,
            validation=" ".join(filter(None, told)),
            fingerprint=cohort.fingerprint,
            output=name,
            time=spec.time or "",
            horizon=spec.horizon,
        )
        recorded = _with_tuning(without_stale_evidence(original, tuned.model, name), run)
        result = system.edited(with_checksum(system.edited(recorded).text))
        broken = _broken_tests(system, result)
        notes += _consequences(original, result.model, training.output)
    if training.observed.follow_up is not None:
        said = testing.predictions(result.model)
        uneven = uneven_follow_up_warning(stratified_if_uneven(testing.observed, said), said)
        notes += [uneven] if uneven else []
    return Tuning(
        system=result,
        applied=applied,
        output=name,
        positive=None if cohort.positive is None else cohort.classes[cohort.positive],
        optimizer=optimizer,
        training_rows=len(training),
        held_out_rows=len(testing),
        before=before,
        after=after,
        baseline=plain,
        worse=worse,
        slipped=slipped,
        changes=tuple(changed),
        outdated=tuple(outdated) if applied else (),
        broken_tests=broken,
        notes=(*notes, overlap) if overlap else tuple(notes),
        convergence=tuple(convergence),
    )


def _recalibrated(
    original: Rulebase, training: Sample, cohort: Cohort, notes: list[str]
) -> Rulebase:
    recalibrator = Recalibrator(original, training, cohort.kind == "ranks")
    change = recalibrator.fit()
    levels = (f"{short_number(x, 3)} for `{name}`" for name, x in change.levels.items())
    scale = "" if cohort.kind == "quantity" else "In log odds, "
    sentence = (
        f"{scale}the slope is {short_number(change.slope, 3)} and the level {', '.join(levels)}."
    )
    notes.append(sentence[0].upper() + sentence[1:])
    return recalibrator.rulebase_with(change)


def _search(parameters: ParameterSet, sample: Sample, parts: tuple[str, ...]) -> ParameterSearch:
    name = sample.output.name
    if len(parameters.free) > _MOST_PARAMETERS:
        raise RulesysError(
            f"`{name}` depends on {len(parameters.free):,} numbers, and the most that can be "
            f"tuned is {_MOST_PARAMETERS:,}; tune one part at a time"
        )
    search = ParameterSearch(parameters, sample)
    if not search.moving:
        raise RulesysError(
            f"there is nothing to tune among the {', '.join(parts)} of `{name}`; accepted rules "
            "and their terms, formulas, what `use` brings, and thresholds that other outputs share "
            "stay as they are"
        )
    return search


def _check_options(
    table: object,
    optimizer: str,
    parts: tuple[str, ...],
    held_out: float,
    particles: int,
    iterations: int,
    seed: int,
) -> None:
    if not isinstance(table, pd.DataFrame):
        raise RulesysError(f"the table must be a DataFrame, not a {type(table).__name__}")
    for met, demand, given in (
        (optimizer in OPTIMIZERS, f"the optimizer is one of {', '.join(OPTIMIZERS)}", optimizer),
        (
            parts == (CALIBRATION,) or (parts and set(parts) <= set(PARTS)),
            f"the parts to tune are {', '.join(PARTS)}, or {CALIBRATION} alone",
            ", ".join(parts),
        ),
        (0.05 <= held_out <= 0.9, "the held-out share must be from 0.05 to 0.9", held_out),
        (2 <= particles <= 10_000, "a swarm has 2 to 10,000 particles", particles),
        (iterations >= 1, "there must be at least 1 iteration", iterations),
        (seed >= 0, "the seed must be 0 or more", seed),
    ):
        if not met:
            raise RulesysError(f"{demand}, not `{given}`")


def _chosen(optimizer: str, method: Method, parameters: ParameterSet) -> str:
    is_smooth = method.is_sugeno or method.gives_probabilities
    if optimizer == "hybrid" and not is_smooth:
        raise RulesysError(
            f"the hybrid rule needs conclusions that are numbers, but this output uses `method "
            f"{method}`; use the optimizer pso"
        )
    if optimizer != "auto":
        return optimizer
    return "hybrid" if is_smooth and not parameters.has_thresholds else "pso"


def _with_tuning(rulebase: Rulebase, run: Provenance) -> Rulebase:
    header = rulebase.header
    noted = replace(header, tunings=(*header.tunings, run))
    if any(declaration is header for declaration in rulebase.declarations):
        return rulebase.replacing(header, noted)
    return replace(
        rulebase, declarations=(replace(noted, title="Tuned rules"), *rulebase.declarations)
    )


def _broken_tests(original: System, tuned: System) -> dict[str, list[str]]:
    before, after = (run_examples(s.engine, coverage=False).results for s in (original, tuned))
    broken: dict[str, list[str]] = {}
    for was, now in zip(before, after, strict=True):
        known = [expectation for expectation, _ in was.failures]
        if new := [message for expectation, message in now.failures if expectation not in known]:
            broken.setdefault(now.example.title, []).extend(new)
    return broken


def _consequences(original: Rulebase, tuned: Rulebase, output: Variable) -> list[str]:
    notes = []
    if others := other_outputs(original, tuned, output.name):
        listed = ", ".join(f"`{name}`" for name in others)
        notes.append(f"The changes also reach {listed}, which these scores do not cover.")
    if cited := with_outdated_reasons(original, tuned):
        listed = ", ".join(f"`{name}`" for name in cited)
        notes.append(f"The reasons and sources of {listed} were written for the earlier numbers.")
    if output.cutoffs:
        notes.append("The cutoff is as it was, so its sensitivity may have changed.")
    return notes
