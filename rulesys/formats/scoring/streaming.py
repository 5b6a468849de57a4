"""Scores a table of any length in bounded memory, here or on a cluster.

The table is read twice. The first reading finds what holds for it as a whole, which is its faults,
its decimal sign and its doubtful units, so that nothing is written that would have to be taken
back. The second scores and encodes each block by itself.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from rulesys.engine import Engine
from rulesys.engine.inputs.batch import Column
from rulesys.formats.bind.binding import Binding, ColumnAt, Survey, needs_survey, survey
from rulesys.formats.bind.headers import match_columns
from rulesys.formats.scoring import excel
from rulesys.formats.scoring.parallel import THREADS, mapped
from rulesys.formats.scoring.result_files import FORMATS, distinct
from rulesys.formats.scoring.results import ResultColumns, score_rows, status_counts
from rulesys.formats.tables.notation import Notation, is_ambiguous
from rulesys.formats.tables.reader import Table, as_series, faults_of, ready
from rulesys.model import RulesysError

EXAMPLES = 3
"""Invalid cells that are named for each column."""

_RESULT_CELLS_IN_BLOCK = (3 << 20) // (max(THREADS, 2) + 1)
"""Memory is the same on any machine: more threads get smaller blocks."""

Progress = Callable[[int, int | None], None]
"""Takes the rows done and the rows in all, which is None during the first reading."""


class InvalidCell(NamedTuple):
    row: int
    """Among the patients, from 1."""
    cell: str
    problem: str


@dataclass
class Summary:
    rows: int = 0
    statuses: dict[str, Counter[str]] = field(default_factory=dict)
    """By output."""
    invalid: Counter[str] = field(default_factory=Counter)
    """By input, as are the `examples`."""
    examples: dict[str, list[InvalidCell]] = field(default_factory=dict)

    def extend(self, later: "Summary") -> None:
        for name, counts in later.statuses.items():
            self.statuses.setdefault(name, Counter()).update(counts)
        for name, cells in later.examples.items():
            moved = [cell._replace(row=cell.row + self.rows) for cell in cells]
            self.examples[name] = (self.examples.get(name, []) + moved)[:EXAMPLES]
        self.invalid += later.invalid
        self.rows += later.rows


@dataclass(frozen=True)
class Plan:
    """All that scoring a block takes, in a form that can be sent to a worker."""

    binding: Binding
    shown: ResultColumns
    notation: Notation
    headers: list[str]
    """Of the result: the table's own, then those of the outputs."""
    kept: list[int]
    """Positions of the table's columns, but for those with no header and nothing in them."""
    ending: str
    rows: int


def plan_for(
    engine: Engine,
    table: Table,
    shown: ResultColumns,
    ending: str,
    progress: Progress,
    *,
    partial: bool = False,
    units: Mapping[str, str] | None = None,
    columns: Mapping[str, Hashable] | None = None,
) -> Plan:
    """The first reading. `ending` is a key of `FORMATS`."""
    with faults_of(table.name):
        match = match_columns(
            engine.rulebase,
            table.headers,
            partial,
            units,
            columns,
            table.labels,
            title_units=table.title_units,
        )
    whole, wanted = Survey(), needs_survey(engine, match)
    rows, unused = 0, {at for at, header in enumerate(table.headers) if not header}
    for block in table.blocks():
        table.notation.learn(block)
        unused = {at for at in unused if as_series(ready(block, at, table.notation)).eq("").all()}
        if wanted:
            whole.add(survey(engine, match, _column_at(block, table.notation)))
        progress(rows := rows + len(block), None)
    kept = [at for at in range(len(table.headers)) if at not in unused]
    headers = result_headers([table.headers[at] for at in kept], shown.names)
    if ending == ".xlsx" and (rows > excel.MOST_PATIENTS or len(headers) > excel.MOST_COLUMNS):
        raise RulesysError(f"{table.name}: it is too large for Excel; write .csv or .parquet")
    with faults_of(table.name):
        binding = Binding.of(engine, match, [whole])
    return Plan(binding, shown, table.notation, headers, kept, ending, rows)


def result_headers(own: list[str], results: Sequence[str]) -> list[str]:
    """The table's own, then the results', with `_result` after any that is taken."""
    headers, taken = list(own), {*own, *results}
    clashing = set(own) & set(results)
    for name in results:
        if name in clashing:
            while name in taken:
                name += "_result"
            taken.add(name)
        headers.append(name)
    return headers


def write_scores(
    engine: Engine,
    plan: Plan,
    table: Table,
    file: IO[bytes],
    progress: Progress,
    client: Any = None,
) -> Summary:
    """The second reading. With a Dask `client`, blocks go to its workers, which need no files."""
    summary = Summary()
    rows = max(_RESULT_CELLS_IN_BLOCK // len(plan.headers), 1)
    blocks = (part for block in table.blocks() for part in _parts(block, rows))
    if not client:
        engine.prepare(plan.rows)
    scored = mapped(_score_block, engine, plan, blocks, client)

    def encoded() -> Iterator[Any]:
        for data, part in scored:
            summary.extend(part)
            if not client and summary.rows < plan.rows:
                engine.prepare(plan.rows, summary.rows)
            yield data
            progress(summary.rows, plan.rows)

    with closing(scored):
        FORMATS[plan.ending].write(file, plan.headers, encoded())
    if summary.rows != plan.rows:
        raise RulesysError(f"{table.name}: it changed while it was being read")
    return summary


def _parts(block: pa.Table, most: int) -> Iterator[pa.Table]:
    if len(block) <= most:
        yield block
        return
    # Copies, as a slice would take all of its block along to a worker.
    for rows in np.array_split(np.arange(len(block)), -(-len(block) // most)):
        yield block.take(rows)


def _column_at(block: pa.Table, notation: Notation) -> ColumnAt:
    return lambda at: as_series(ready(block, at, notation))


def _score_block(engine: Engine, plan: Plan, block: pa.Table) -> tuple[Any, Summary]:
    binding = plan.binding
    cells = binding.cells(_column_at(block, plan.notation))
    read = binding.reader(engine, cells, len(block))
    results, scores = score_rows(engine, read, pd.RangeIndex(len(block)), plan.shown)
    summary = Summary(len(block), status_counts(scores, plan.shown), scores.invalid)
    for name in scores.invalid:
        column = binding.column(engine.readers[name], cells[name])
        typed = block.column(binding.match.sources[name].position)
        summary.examples[name] = list(_invalid_cells(column, cells[name].values, typed))
    columns = [block.column(position) for position in plan.kept]
    columns += [arrow_column(results[name]) for name in results]
    return FORMATS[plan.ending].encode(pa.table(columns, distinct(plan.headers))), summary


def arrow_column(column: pd.Series) -> pa.Array:
    """Of the same type in every block."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return pa.array(column.to_numpy(), from_pandas=True)
    codes = column.array.codes.astype(np.int32)
    words = pa.array(column.array.categories.tolist(), pa.string())
    return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), words)


def _invalid_cells(column: Column, cells: Any, typed: Any) -> Iterator[InvalidCell]:
    assert column.problem is not None
    for row in np.flatnonzero(column.problem)[:EXAMPLES].tolist():
        problem = column.problems[column.problem[row]]
        if is_ambiguous(str(cells[row])):
            problem = "could have a decimal sign or a thousands sign; say which with `decimal=`"
        yield InvalidCell(row + 1, str(typed[row].as_py()).strip()[:60], problem)
