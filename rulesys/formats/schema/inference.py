"""Declares a table's columns as inputs, and gives their values as a matrix of numbers."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from rulesys.engine import Engine
from rulesys.engine.inputs.batch import Column, Patients
from rulesys.engine.inputs.names import split_header
from rulesys.engine.inputs.values import State
from rulesys.formats.bind import BoundTable, bind
from rulesys.formats.bind.cells import (
    array_of,
    at_limits,
    mentioned_units,
    stated_units,
    unit_texts,
)
from rulesys.formats.bind.headers import (
    column_position,
    input_positions,
    may_hold_units,
    unit_columns,
)
from rulesys.formats.schema.columns import Unusable, as_numbers, declared
from rulesys.formats.schema.missing_codes import has_a_lone_zero
from rulesys.formats.tables.source import labels_of
from rulesys.model import Category, Rulebase, RulesysError, Variable
from rulesys.model.identifiers import Namer
from rulesys.model.names import header_key
from rulesys.model.units import is_unit

EVERY_COLUMN = "*"
MissingCodes = Mapping[str, Sequence[float]]
"""By header, the codes for unknown, in place of those that would be found."""


class Matrix(NamedTuple):
    values: np.ndarray
    """A row for each patient. A category is its position, and an unknown value is NaN."""
    levels: np.ndarray
    """How many categories each column has, and 0 for a number."""

    def rows(self, rows: np.ndarray) -> "Matrix":
        return Matrix(self.values[rows], self.levels)

    def columns(self, columns: np.ndarray) -> "Matrix":
        return Matrix(self.values[:, columns], self.levels[columns])


@dataclass(frozen=True, eq=False)
class Schema:
    rulebase: Rulebase
    """The inputs, and the derived values that the terms work out from them."""
    variables: tuple[Variable, ...]
    """Those that are worth a rule, in an order that owes nothing to the table's."""
    headers: dict[str, str]
    """Each input's column."""
    declared: frozenset[str]
    """The names that the terms gave."""
    notes: tuple[str, ...]
    training: Matrix
    """Of the table that it was inferred from."""

    @cached_property
    def _engine(self) -> Engine:
        return Engine(self.rulebase)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_engine"}

    def bind(self, table: pd.DataFrame) -> BoundTable:
        return _bound(self._engine, self.headers, table)

    def matrix(self, table: pd.DataFrame) -> Matrix:
        """A column for each of `variables`. A censored value stands at its limit."""
        return _matrix(self.bind(table), self.variables)


def infer_schema(
    table: pd.DataFrame,
    terms: Rulebase | None = None,
    *,
    taken: Collection[str] = (),
    missing: MissingCodes | None = None,
) -> Schema:
    """For a table with distinct text headers. No input gets a name that is `taken`.

    `terms` declares the columns that its inputs match, and the rest are told from their cells.
    """
    headers = [str(header) for header in table.columns]
    cells = [column for _, column in table.items()]
    codes = _codes_by_position(headers, missing or {})
    given = _given_inputs(terms, table, codes) if terms else {}
    beside = unit_columns_of(table, given)
    found, notes, errors = {}, [], []
    for at in sorted(range(len(headers)), key=lambda at: _naming_order(headers[at])):
        if at in given or at in beside.values():
            continue
        cells[at] = as_numbers(cells[at])
        try:
            units = cells[beside[at]] if at in beside else None
            found[at] = declared(headers[at], cells[at], units, codes.get(at, codes.get(None)))
        except Unusable as reason:
            notes.append(_left_out(headers[at], reason))
        except RulesysError as error:
            errors.append(str(error))
    errors += _stray_units(table, given | found, beside)
    if errors:
        raise RulesysError("\n".join(errors))
    lets = [v for v in terms.variables.values() if v.role == "let"] if terms else []
    expert = _computable([*given.values(), *(replace(v, used_from="") for v in lets)])
    others = [*taken, *(text for v in expert for text in (v.name, v.label, *v.columns) if text)]
    found = _named(found, headers, others)
    notes += [
        f"In `{headers[at]}`, {' and '.join(v.missing)} lies far from the other values, and was "
        "taken as a code for unknown. The option `missing` can say otherwise."
        for at, v in found.items()
        if v.missing and at not in codes and None not in codes
    ]
    notes += [
        f"`{headers[at]}` holds only {', '.join(value.spellings[0] for value in v.values)}, which "
        "were taken as codes for categories. If they are amounts, declare the input in the terms."
        for at, v in found.items()
        if len(v.values) > 2 and all(_is_code(value) for value in v.values)
        if not isinstance(cells[at].dtype, pd.CategoricalDtype)
    ]
    rulebase = Rulebase((*expert, *found.values()))
    columns = {v.name: headers[at] for at, v in (given | found).items()}
    typed = pd.DataFrame(dict(enumerate(map(array_of, cells))), range(len(table)), copy=False)
    typed.columns, typed.attrs = headers, table.attrs
    bound = _bound(Engine(rulebase), columns, typed)
    notes += _reading_notes(bound)
    offered = [v for v in rulebase.variables.values() if _is_measure(v, rulebase)]
    matrix = _matrix(bound, offered)
    if None not in codes and any("0" in v.missing for v in found.values()):
        inferred = {v.name for at, v in found.items() if at not in codes}
        notes += [
            f"In `{columns[v.name]}`, 0 was taken as a value. If it means unknown there too, "
            "say so with the option `missing`."
            for v, values in zip(offered, matrix.values.T, strict=True)
            if v.name in inferred and has_a_lone_zero(values)
        ]
    kept = _informative(offered, matrix.values, columns, notes)
    return Schema(
        rulebase,
        tuple(offered[at] for at in kept),
        columns,
        frozenset(v.name for v in expert),
        tuple(notes),
        matrix.columns(np.array(kept, np.intp)) if len(kept) < len(offered) else matrix,
    )


def _codes_by_position(
    headers: list[str], missing: MissingCodes
) -> dict[int | None, Sequence[float]]:
    """None stands for all the other columns."""
    return {
        None if key == EVERY_COLUMN else column_position(headers, key): [*map(float, codes)]
        for key, codes in missing.items()
    }


def _given_inputs(
    terms: Rulebase, table: pd.DataFrame, codes: Mapping[int | None, Sequence[float]]
) -> dict[int, Variable]:
    positions = input_positions(terms, [*map(str, table.columns)], labels=labels_of(table))
    if terms.inputs and not positions:
        names = ", ".join(f"`{variable.name}`" for variable in terms.inputs[:8])
        raise RulesysError(
            f"the terms do not fit the table: no header is that of one of their inputs ({names}); "
            "rename a column, or give an input its `column`"
        )
    given = {}
    for variable in (v for v in terms.inputs if v.name in positions):
        own = codes.get(at := positions[variable.name], codes.get(None, ()))
        more = dict.fromkeys((*variable.missing, *(f"{code:.15g}" for code in own)))
        # A table's column stands for itself, whatever record the input could be worked out from.
        given[at] = replace(
            variable, seen=None, missing=tuple(more), used_from="", window=None, inherited=()
        )
    return given


def unit_columns_of(table: pd.DataFrame, given: Mapping[int, Variable]) -> dict[int, int]:
    """By the position of the numbers. `Red cell units` is a column of its own, as is a ward."""
    headers = [str(header) for header in table.columns]
    with_units = {
        at
        for at, header in enumerate(headers)
        if at not in given and may_hold_units(header) and stated_units(table.iloc[:, at])
    }
    plain = Variable("input", "")
    others = {at: given.get(at, plain) for at in range(len(headers)) if at not in with_units}
    return unit_columns(headers, others)[0] if with_units else {}


def _stray_units(
    table: pd.DataFrame, inputs: Mapping[int, Variable], beside: Mapping[int, int]
) -> Iterator[str]:
    """Columns of nothing but units, after bare numbers, under a header that does not say so."""
    for at, variable in sorted(inputs.items()):
        if variable.values or variable.units or at in beside or at + 1 == table.shape[1]:
            continue
        header, cells = str(table.columns[at + 1]), table.iloc[:, at + 1]
        if mentioned_units(cells) and not may_hold_units(header):
            texts = unit_texts(array_of(cells))[1]
            if all(is_unit(text) for text in texts if text):
                yield (
                    f"the column `{header}` holds units; call it after the column that they "
                    f"belong to, as in `{table.columns[at]} unit`, or leave it out"
                )


def _is_code(value: Category) -> bool:
    return bool(value.spellings) and value.spellings[0].lstrip("-").isdecimal()


def _naming_order(header: str) -> tuple[bool, str, str]:
    """Headers that are names already go first, so that no made-up name takes their place."""
    return not header.isidentifier(), header.casefold(), header


def _named(
    found: dict[int, Variable], headers: list[str], taken: Collection[str]
) -> dict[int, Variable]:
    """Each under a name, and any `column`, by which a rulebase finds its column again."""
    namer, named = Namer("column", taken), {}
    stems = Counter(header_key(split_header(text)[0]) for text in (*headers, *taken))
    alike = Counter(header_key(text) for text in (*headers, *taken))
    for at, variable in found.items():
        header = headers[at]
        stem, ending = split_header(header)
        # `glucose (mg/dL)` is `glucose` with a unit, but `stay_days` is a good name as it is.
        apart = variable.units and is_unit(ending) and ("/" in ending or not header.isidentifier())
        if apart and stems[header_key(stem)] == 1 and header_key(stem):
            header, unique = stem, True
        else:
            unique = alike[header_key(header)] == 1 and stems[header_key(stem)] == 1
        name = namer(header)
        columns = () if name == header and unique else (header,)
        named[at] = replace(variable, name=name, columns=columns)
    return named


def _computable(variables: list[Variable]) -> list[Variable]:
    """Without the derived values that read something absent."""
    while True:
        reads = Rulebase(tuple(variables)).reads
        kept = [v for v in variables if set(reads[v.name]) <= reads.keys()]
        if len(kept) == len(variables):
            return kept
        variables = kept


def _is_measure(variable: Variable, rulebase: Rulebase) -> bool:
    """An input, or a derived value such as a ratio; not a constant or a limit by sex."""
    if variable.role == "input" or variable.values:
        return variable.role == "input"
    return any(v.role == "input" and not v.values for v in rulebase.upstream(variable.name))


def _bound(engine: Engine, headers: Mapping[str, str], table: pd.DataFrame) -> BoundTable:
    present = set(table.columns)
    return bind(engine, table, columns={n: h for n, h in headers.items() if h in present})


def _left_out(header: str, reason: object) -> str:
    return f"Left out {f'`{header}`' if header.strip() else 'the column with no header'}: {reason}."


def _reading_notes(table: BoundTable) -> list[str]:
    notes = []
    for name, column in table.require_units().patients.columns.items():
        header = table.headers[name]
        if column.problem is not None and (faulty := np.count_nonzero(column.problem)):
            problem = column.problems[column.problem.max()]
            notes.append(f"In {faulty:,} of the rows `{header}` {problem}: taken as unknown.")
        if vague := np.count_nonzero(column.states == State.INTERVAL):
            notes.append(f"In {vague:,} of the rows `{header}` is censored: taken at its limit.")
    return notes


def _matrix(table: BoundTable, variables: Sequence[Variable]) -> Matrix:
    engine, columns = table.engine, dict(table.patients.columns)
    numbers = {n: at_limits(c, engine.readers[n].variable.domain) for n, c in columns.items()}
    if derived := [variable.name for variable in variables if variable.role == "let"]:
        for name, column in columns.items():
            if column.state is not None and not engine.readers[name].variable.values:
                columns[name] = Column.of_numbers(engine.readers[name], numbers[name])
        batch = engine.evaluate_batch(Patients(columns, table.count), derived)
        numbers |= {name: batch.values(name) for name in derived}
    values = np.empty((table.count, len(variables)), order="F")
    for at, variable in enumerate(variables):
        values[:, at] = numbers[variable.name]
    return Matrix(values, np.array([len(variable.values) for variable in variables], np.intp))


def _informative(
    variables: list[Variable], values: np.ndarray, headers: Mapping[str, str], notes: list[str]
) -> list[int]:
    """The positions of the variables that vary, and repeat no earlier one."""
    kept, firsts = [], dict[int, str]()
    for at, variable in enumerate(variables):
        column, header = values[:, at], headers.get(variable.name, variable.name)
        known = column[~np.isnan(column)]
        if not len(known):
            reason = "it has no values"
        elif known.min() == known.max():
            reason = "it has only one value"
        elif (first := firsts.setdefault(hash(column.tobytes()), header)) != header:
            reason = f"it repeats `{first}`"
        else:
            kept.append(at)
            continue
        notes.append(_left_out(header, reason))
    return kept
