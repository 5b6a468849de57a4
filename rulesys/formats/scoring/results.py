"""The columns of a result."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, assert_never

import numpy as np
import pandas as pd

from rulesys.engine import Engine, OutputScores, Patients, Scores, has_probabilities
from rulesys.formats.scoring.phrases import answers, categorical, chances, named, possible_classes
from rulesys.model import Rulebase, RulesysError, Variable
from rulesys.model.names import STATUSES

Part = Literal["value", "status", "possible", "estimate", "detail", "bound", "answer", "chance"]


class ResultColumn(NamedTuple):
    name: str
    output: str
    part: Part
    row: int = 0
    """In the output's `details` or `bounds`."""


@dataclass(frozen=True)
class ResultColumns:
    """Which results a table gets. `notes` follows them."""

    outputs: tuple[str, ...]
    columns: tuple[ResultColumn, ...]
    assume: bool

    @staticmethod
    def of(
        engine: Engine, outputs: Sequence[str] | None, brief: bool, assume: bool
    ) -> "ResultColumns":
        """By default, for every output that is not internal."""
        rulebase, asked = engine.rulebase, [outputs] if isinstance(outputs, str) else outputs
        shown = rulebase.shown_outputs if asked is None else [engine.derived(n) for n in asked]
        shown = list({variable.name: variable for variable in shown}.values())
        columns = [c for v in shown for c in (_brief if brief else _full)(rulebase, v)]
        counts = Counter([*(column.name for column in columns), "notes"])
        for at, column in enumerate(columns):
            if counts[name := column.name] > 1 and column.part in _YIELDING:
                counts.update({name: -1, f"{name}_result": 1})
                columns[at] = column._replace(name=f"{name}_result")
        for name in (name for name, count in counts.items() if count > 1):
            raise RulesysError(f"two results would share the column `{name}`; rename that output")
        return ResultColumns(tuple(v.name for v in shown), tuple(columns), assume)

    @property
    def names(self) -> list[str]:
        return [*(column.name for column in self.columns), "notes"]

    @property
    def free_texts(self) -> list[str]:
        """The columns whose categories depend on the rows."""
        worded = (c.name for c in self.columns if c.part in ("possible", "answer", "chance"))
        return [*worded, "notes"]


_YIELDING = ("possible", "estimate", "bound", "chance")
"""The parts that give up their name to an output that has it."""


def _full(rulebase: Rulebase, output: Variable) -> Iterator[ResultColumn]:
    def column(ending: str, part: Part, row: int = 0) -> ResultColumn:
        return ResultColumn(f"{output.name}_{ending}", output.name, part, row)

    yield ResultColumn(output.name, output.name, "value")
    if not output.values:
        yield from (column("low", "detail", 0), column("high", "detail", 1))
    yield column("status", "status")
    if output.values:
        yield column("possible", "possible")
    if rulebase.population:
        yield column("estimate", "estimate")
    for code, name in enumerate(output.categories):
        yield column(f"is_{name}", "detail", code)
        if rulebase.population or has_probabilities(rulebase, output):
            yield column(f"is_{name}_low", "bound", 2 * code)
            yield column(f"is_{name}_high", "bound", 2 * code + 1)


def _brief(rulebase: Rulebase, output: Variable) -> Iterator[ResultColumn]:
    yield ResultColumn(output.name, output.name, "answer")
    if has_probabilities(rulebase, output):
        yield ResultColumn(f"{output.name}_probability", output.name, "chance")


def score_rows(
    engine: Engine, read: Callable[[slice], Patients], index: pd.Index, shown: ResultColumns
) -> tuple[pd.DataFrame, Scores]:
    scores = engine.score(len(index), read, assume=shown.assume, names=shown.outputs)
    variables = engine.rulebase.variables
    cells = [_cells(c, variables[c.output], scores.outputs[c.output]) for c in shown.columns]
    cells.append(categorical(scores.note, pd.CategoricalDtype(scores.notes)))
    return pd.DataFrame(dict(zip(shown.names, cells, strict=True)), index, copy=False), scores


def status_counts(scores: Scores, shown: ResultColumns) -> dict[str, Counter[str]]:
    counts = {name: np.bincount(scores.outputs[name].status).tolist() for name in shown.outputs}
    return {name: Counter(dict(zip(STATUSES, own, strict=False))) for name, own in counts.items()}


def _cells(
    column: ResultColumn, output: Variable, scores: OutputScores
) -> np.ndarray | pd.Categorical:
    match column.part:
        case "value":
            return _values(output, scores.value)
        case "estimate":
            assert scores.estimate is not None
            return _values(output, scores.estimate)
        case "status":
            return named(scores.status, STATUSES)
        case "detail":
            return scores.details[column.row]
        case "bound":
            return scores.bounds[column.row]
        case "possible":
            return possible_classes(output, scores)
        case "answer":
            return answers(output, scores)
        case "chance":
            return chances(output, scores)
        case _:
            assert_never(column.part)


def _values(output: Variable, values: np.ndarray) -> np.ndarray | pd.Categorical:
    if not output.values:
        return values
    return named(np.fmax(values, -1).astype(np.int32), output.categories)
