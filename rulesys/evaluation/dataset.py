"""A table of patients with known outcomes, read once, and how a rulebase does on it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from rulesys.engine import BatchResult, Engine, Outcomes, Patients, State, Status
from rulesys.evaluation.censoring import FollowUp
from rulesys.evaluation.folds import patient_groups
from rulesys.evaluation.intervals import measure_with_intervals
from rulesys.evaluation.matching import certainty_of, class_meanings, compared_output, in_classes_of
from rulesys.evaluation.measures import Estimate, measure
from rulesys.evaluation.predictions import Observed, Predictions
from rulesys.evaluation.uneven_follow_up import stratified_if_uneven
from rulesys.formats.bind import bind, relabel
from rulesys.formats.schema.missing_codes import refuse_codes
from rulesys.formats.target import (
    Target,
    find_class,
    find_column,
    label_texts,
    positive_class,
    split_target,
)
from rulesys.model import Rulebase, RulesysError, Variable
from rulesys.model.names import header_key, name_key, number_text
from rulesys.model.provenance import rows_fingerprint


@dataclass(frozen=True)
class DataSpec:
    """Which table to set beside a model, and how to read it."""

    table: pd.DataFrame
    name: str
    """What to call the table."""
    target: str | None = None
    output: str | None = None
    positive: str | None = None
    partial: bool = False
    units: Mapping[str, str] | None = None
    columns: Mapping[str, str] | None = None
    id_column: str | None = None
    """The column that says which patient a row is of."""
    time: str | None = None
    """The column of follow-up times. The target is then the event, by `horizon`."""
    horizon: float | None = None
    cutoff: float | None = None
    """From which an output that is a number calls the positive class."""
    as_positive: tuple[str, ...] = ()
    """The output's classes that call the positive class, if its classes are not the target's."""

    def with_follow_up_of(self, rulebase: Rulebase) -> "DataSpec":
        """Rules that were learned for an event by a horizon are judged on the same, by default."""
        header, headers = rulebase.header, {header_key(str(name)) for name in self.table.columns}
        runs = (run for run in (*header.tunings[::-1], header.learned) if run)
        run = next((run for run in runs if _spelt_alike(run.target, self.target)), None)
        if self.time is None and run and run.time and header_key(run.time) in headers:
            horizon = run.horizon if self.horizon is None else self.horizon
            return replace(self, time=run.time, horizon=horizon)
        return self

    def for_rulebase(self, own: Engine, *others: Engine) -> "DataSpec":
        """Without the units and columns that are given for other rulebases' inputs alone."""

        def kept(given: Mapping[str, str] | None) -> dict[str, str]:
            return {
                name: text
                for name, text in (given or {}).items()
                if own.binder.find(name) or not any(other.binder.find(name) for other in others)
            }

        return replace(self, units=kept(self.units), columns=kept(self.columns))


@dataclass(frozen=True, eq=False)
class Dataset:
    """The rows that have an outcome. Their index is their position in the whole table."""

    target: Target
    """Its inputs lack the column of times."""
    positive: int | None
    """A position in the target's classes. None for a quantity, or for means over the classes."""
    follow_up: FollowUp | None
    groups: np.ndarray
    """A number that the rows of one patient share, and duplicates too."""
    notes: list[str]

    @cached_property
    def observed(self) -> Observed:
        target = self.target
        if target.is_quantity:
            return Observed(target.numbers(), groups=self.groups)
        codes = target.codes
        if self.follow_up is not None:
            codes = self.follow_up.outcome if self.positive else 1 - self.follow_up.outcome
        return Observed(
            codes, tuple(target.classes), self.positive, None, self.groups, self.follow_up
        )


def _spelt_alike(*targets: str | None) -> bool:
    return len({"".join(name_key(target or "").split()) for target in targets}) == 1


def read_dataset(spec: DataSpec) -> Dataset:
    assert spec.target is not None
    if (spec.time is None) != (spec.horizon is None):
        raise RulesysError("a time and a horizon go together; give both, or neither")
    table = spec.table.reset_index(drop=True)
    target, notes, follow_up = split_target(table, spec.target), [], None
    if target.unlabelled:
        notes.append(f"Left out {target.unlabelled:,} of the rows: they have no `{target.name}`.")
    if spec.time is not None and spec.horizon is not None:
        times = target.inputs[find_column(target.inputs.columns, spec.time)]
        timed = label_texts(times).notna()
        if not timed.any():
            raise RulesysError(f"no row with an outcome has a value for the time `{times.name}`")
        if untimed := int((~timed).sum()):
            notes.append(f"Left out {untimed:,} of the rows: they have no `{times.name}`.")
        inputs = target.inputs[timed].drop(columns=[times.name])
        target = replace(target, inputs=inputs, labels=target.labels[timed])
        positive: int | None = event_class(target, spec.positive)
        follow_up = follow_up_of(times[timed], target.codes == positive, spec.horizon)
    elif len(target.classes) == 2 or spec.positive is not None:
        positive = positive_class(target.classes, target.codes, spec.positive)
    else:
        positive = None
    rows = table.loc[target.labels.index]
    header = None if spec.id_column is None else find_column(rows.columns, spec.id_column)
    groups, remarks = patient_groups(rows, header)
    return Dataset(target, positive, follow_up, groups, notes + remarks)


def event_class(target: Target, wanted: str | None) -> int:
    """Events are often the commoner class, so rarity is no guide to which class they are."""
    classes = target.require_classes().classes
    if len(classes) > 2:
        raise RulesysError(
            f"with a time, the target must say whether the event happened, but `{target.name}` "
            f"has {len(classes)} classes; name the event, as in `{target.column} = {classes[-1]}`"
        )
    first, second = (positive_class(classes, np.array([0, 1, n]), wanted) for n in (0, 1))
    if first != second:
        raise RulesysError(
            f"cannot tell whether `{classes[0]}` or `{classes[1]}` is the event in "
            f'`{target.name}`; name it, as in `positive="{classes[1]}"`'
        )
    return first


def follow_up_of(time: pd.Series, event: np.ndarray, horizon: float) -> FollowUp:
    """`time` holds cells as they were read, or numbers."""
    called = f"the time `{time.name}`" if time.name else "the time"
    labels = label_texts(time)
    if absent := int(labels.isna().sum()):
        raise RulesysError(f"{called} is missing in {absent:,} of the rows; leave them out")
    numbers = pd.to_numeric(labels, errors="coerce").to_numpy(float)
    if (wrong := ~(np.isfinite(numbers) & (numbers >= 0))).any():
        cell = labels.to_numpy()[wrong][0]
        raise RulesysError(f"{called} holds `{cell}`; it must be a number from 0 up, such as days")
    refuse_codes(numbers, called)
    follow_up = FollowUp(numbers, np.asarray(event, bool), horizon)
    shown, longest = number_text(horizon), number_text(numbers.max())
    if not horizon > 0 or follow_up.outcome[follow_up.known].all():
        raise RulesysError(
            f"no patient was followed to the horizon of {shown} without the event; it must be "
            f"above 0 and in the unit of {called}, which runs to {longest}"
        )
    if not follow_up.outcome.any():
        raise RulesysError(
            f"no patient had the event by the horizon of {shown}; {called} runs to {longest}"
        )
    return follow_up


class Cohort:
    """A data set as a rulebase reads it. It serves every rulebase that reads its inputs and names
    its classes as the first one did.

    `kind` says what the output is compared with: `classes` with classes, an output that `ranks` two
    classes, a number with a `quantity`, or `nothing`.
    """

    def __init__(self, engine: Engine, spec: DataSpec) -> None:
        rulebase, table = engine.rulebase, spec.table.reset_index(drop=True)
        self.spec, self._reading = spec, _reading(rulebase)
        self.kind: Literal["classes", "ranks", "quantity", "nothing"] = "nothing"
        self.observed = Observed(np.zeros(len(table), np.intp))
        self.output = ""
        self.target: Target | None = None
        self.notes: list[str] = []
        if spec.target:
            self.target = self._compare(rulebase)
            table = self.target.inputs
        if not len(table):
            raise RulesysError("there are no patients in it")
        if not rulebase.outputs:
            raise RulesysError("the rulebase has no `output` to work out for these patients")
        self.count = len(table)
        self._ids = spec.id_column and table[find_column(table.columns, spec.id_column)]
        units, columns = spec.units, spec.columns
        self.bound = bind(engine, table, partial=spec.partial, units=units, columns=columns)
        self.patients = self.bound.require_units().patients
        self.table = relabel(table, rulebase, units=units, columns=columns)
        """The inputs, under headers that need no further `units` or `columns`."""
        headers = list(table.columns)
        self.columns = {name: headers.index(header) for name, header in self.bound.headers.items()}
        """By input, a position in `table`."""

    def _compare(self, rulebase: Rulebase) -> Target:
        spec = self.spec
        # The positive class may be named as the rulebase spells it, which the table does not.
        dataset = read_dataset(spec if spec.time else replace(spec, positive=None))
        target, self.notes = dataset.target, dataset.notes
        output = compared_output(rulebase, target, spec.output, bool(spec.as_positive))
        self.output, wanted = output.name, spec.positive
        if output.values and spec.cutoff is not None:
            raise RulesysError(
                f"a cutoff is for a number, and the output `{output.name}` is a class"
            )
        if spec.cutoff is not None and not np.isfinite(spec.cutoff):
            raise RulesysError(f"the cutoff must be a finite number, not {spec.cutoff}")
        if spec.as_positive and not output.values:
            raise RulesysError(f"the output `{output.name}` is a number, so it needs a cutoff")
        if output.values and not spec.as_positive:
            self.kind, self.observed = (
                "classes",
                in_classes_of(output, target, dataset.observed, wanted),
            )
        elif len(target.classes) == 2:
            positive = positive_class(target.classes, target.codes, wanted)
            self.kind, self.observed = "ranks", replace(dataset, positive=positive).observed
        elif spec.as_positive or spec.cutoff is not None:
            raise RulesysError(
                f"a cutoff or a list of positive classes needs a target of two classes, and "
                f"`{target.name}` has {len(target.classes):,}"
            )
        else:
            self.kind, self.observed = "quantity", Observed(target.numbers(), groups=dataset.groups)
        return target

    @property
    def truth(self) -> np.ndarray:
        """Positions in `classes`, or the quantity."""
        return self.observed.values

    @property
    def classes(self) -> tuple[str, ...]:
        return self.observed.classes

    @property
    def positive(self) -> int | None:
        """None where measures are means over three or more classes."""
        return self.observed.positive

    @cached_property
    def _class_by_label(self) -> dict[str, int]:
        assert self.target
        if self.kind != "classes":
            return {label: code for code, label in enumerate(self.target.classes)}
        output = next(variable for variable in self._reading if variable.name == self.output)
        return dict(
            zip(self.target.classes, class_meanings(output, self.target).tolist(), strict=True)
        )

    @property
    def labels(self) -> list[str]:
        """How the table spells each of `classes`; empty for one that it lacks."""
        spellings = {code: label for label, code in self._class_by_label.items()}
        return [spellings.get(code, "") for code in range(len(self.classes))]

    def class_of(self, text: str) -> int:
        """The position of a class, as the table or the rulebase spells it."""
        codes = {name: code for code, name in enumerate(self.classes)} | self._class_by_label
        return codes[find_class(list(codes), text)]

    def column(self, name: str) -> pd.Series:
        """Any of the table's columns, for these rows."""
        table = self.spec.table
        return table[find_column(table.columns, name)].iloc[self.table.index]

    @property
    def absent(self) -> list[str]:
        """The inputs that have no column."""
        return [name for name in self.patients.columns if name not in self.columns]

    @property
    def invalid(self) -> dict[str, int]:
        """How many values cannot be used, for each input that has any."""
        return self.bound.invalid

    def known_values(self, name: str) -> np.ndarray:
        """An input's numbers or category positions, with NaN where it has no one value."""
        column = self.patients.columns[name]
        return np.where(column.states == State.KNOWN, column.low, np.nan)

    @cached_property
    def fingerprint(self) -> str:
        """What the header of a rulebase that was learned from these rows holds."""
        return rows_fingerprint({name: self.known_values(name) for name in self.patients.columns})

    def name_of(self, patient: int) -> str:
        """Rows count from 1, without the header."""
        if (
            isinstance(self._ids, pd.Series)
            and pd.notna(own := self._ids.iloc[patient])
            and own != ""
        ):
            return str(own)
        return f"row {self.table.index[patient] + 1}"

    def cells(self, patient: int) -> dict[str, object]:
        """A patient as `evaluate` takes one."""
        return self.bound.cells(patient)

    def serves(self, rulebase: Rulebase) -> bool:
        return _reading(rulebase) == self._reading

    def watched(self, rulebase: Rulebase) -> tuple[str, ...]:
        """The target's output, then all others but those that are steps on the way to it."""
        steps = {v.name for v in rulebase.upstream(self.output)} if self.output else set()
        others = (v.name for v in rulebase.outputs if v.name not in steps)
        return (self.output, *others) if self.output else tuple(others)


def _reading(rulebase: Rulebase) -> list[Variable]:
    return [replace(v, terms=()) for v in rulebase.variables.values() if v.role != "let"]


class Scored:
    """One rulebase's results on a cohort: the same that `rulesys score` gives."""

    def __init__(
        self,
        engine: Engine,
        cohort: Cohort,
        patients: Patients | None = None,
        watched: tuple[str, ...] = (),
    ) -> None:
        self.engine, self.cohort, self.rulebase = engine, cohort, engine.rulebase
        self.patients = patients or cohort.patients
        self.watched = watched or cohort.watched(self.rulebase)
        self.featured = (cohort.output,) if cohort.output else self.watched
        """The outputs that make up a patient's answer."""

    @cached_property
    def proof(self) -> BatchResult:
        return self.engine.evaluate_batch(self.patients, self.watched)

    @property
    def outcomes(self) -> Outcomes:
        """Those of the output that is compared with the target."""
        return self.proof.outcomes[self.cohort.output]

    @cached_property
    def observed(self) -> Observed:
        """The cohort's outcomes, weighted as the measures need."""
        if self.cohort.observed.follow_up is None:  # and there may be no target to predict
            return self.cohort.observed
        return stratified_if_uneven(self.cohort.observed, self.predictions)

    @cached_property
    def measures(self) -> dict[str, float]:
        """The headline figures. `intervals` has them all."""
        if not self.cohort.output:
            return {}
        names = ("sensitivity", "specificity", "auc", "accuracy")
        wanted = names if self.cohort.classes else ("rmse",)
        return measure(self.observed, self.predictions, wanted)

    @cached_property
    def intervals(self) -> dict[str, Estimate]:
        return measure_with_intervals(self.observed, self.predictions)

    @cached_property
    def predictions(self) -> Predictions:
        """Over the cohort's classes."""
        cohort, output = self.cohort, self.rulebase.variables[self.cohort.output]
        found = Predictions.of_outcomes(self.rulebase, output.name, self.outcomes)
        if cohort.kind != "ranks":
            return found
        positive = cohort.positive or 0
        if not output.values:
            certainty = certainty_of(output, found.value)
            return found.as_ranking(positive, cohort.spec.cutoff, certainty, self.open_bounds)
        calls = [find_class(output.categories, name) for name in cohort.spec.as_positive]
        meanings = np.where(np.isin(output.categories, calls), positive, 1 - positive)
        return found.regrouped(meanings, 2)

    @property
    def open_bounds(self) -> np.ndarray:
        """Rows low and high: a number's bounds where it is undetermined, and otherwise NaN."""
        return np.where(self.outcomes.status == Status.UNDETERMINED, self.outcomes.bounds, np.nan)

    @cached_property
    def mistaken(self) -> np.ndarray:
        """The patients who do not get their true class. Nobody, if there is none to get."""
        if self.cohort.kind != "classes":
            return np.zeros(self.patients.count, bool)
        return self.predictions.codes != self.cohort.truth

    def statuses(self, output: str) -> dict[str, int]:
        counts = np.bincount(self.proof.outcomes[output].status, minlength=len(Status))
        return {status.name.lower(): int(counts[status]) for status in Status if counts[status]}

    def differs(self, other: "Scored", output: str) -> np.ndarray:
        """An estimated class counts as the measures count it."""
        mine, theirs = (scored.proof.outcomes[output] for scored in (self, other))
        same = np.isclose(mine.value, theirs.value, rtol=1e-9, atol=0, equal_nan=True)
        if self.rulebase.variables[output].values:
            same &= ~np.isnan(mine.value) | np.isclose(
                mine.estimate, theirs.estimate, equal_nan=True
            )
        return ~same

    def flip_counts(self, other: "Scored") -> dict[str, int]:
        counts = {name: int(np.count_nonzero(self.differs(other, name))) for name in self.watched}
        return {name: count for name, count in counts.items() if count}

    def flipped(self, other: "Scored") -> np.ndarray:
        """The patients to whom two rulebases that the cohort serves give different answers."""
        return np.logical_or.reduce([self.differs(other, name) for name in self.watched])
