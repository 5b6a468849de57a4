"""Tries a few completions of each box before it is split.

They cost a fraction of a box each. If two differ there is no `ok` to prove, and if together they
reach the box's bounds, there is nothing left to gain by splitting. To choose them, the rules are
run on a sample of invented patients. Each measure gets a probe, in which each input has the value
that drove that measure furthest. The next round's sample lies around those probes.

Those probes seek extremes, so they tend to miss a middle class. A reserve of sampled patients, as
many of each result, is tried on a box whose search is turning out to be long. In a table,
the other rows' values are tried too: they are realistic, where the sample cannot know what is.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import product

import numpy as np

from rulesys.engine.ir.program import Program
from rulesys.engine.lower.rulebase import Lowering
from rulesys.engine.point_program import needing_bounds
from rulesys.engine.runtime.dispatch import DISPATCHER
from rulesys.engine.runtime.search_steps import VALUE_LOW
from rulesys.engine.unknowns.breakpoints import Cuts, cell_start
from rulesys.engine.unknowns.measures import Measures
from rulesys.model import Rulebase, Variable

_MOST_PROBES = 8
_RESERVE = 32
_MOST_CELLS = 8
"""How many of an input's cells are tried, besides values spread over its range."""
_ROUNDS = 3
_SAMPLE_CELLS = 1 << 20
"""Patients × instructions in each round."""


class Probes:
    def __init__(
        self,
        rulebase: Rulebase,
        target: str,
        judged: bool,
        cuts: Mapping[str, Cuts],
        kept: Sequence[int],
    ) -> None:
        """`kept` are the measures that are wanted."""
        lowering = Lowering(rulebase, [target], with_bounds=False, judged=judged)
        graph, flat = lowering.graph, Measures.of(lowering, rulebase.variables[target]).flat()
        usable = 1.0 - needing_bounds(lowering)[target]
        self._program = Program([graph.select(usable, flat[at], np.inf) for at in kept])
        keys = self._program.inputs
        # A flag or a judgement is one number, which is both ends of its own range.
        highs = [("high", name) if what == "low" else (what, name) for what, name in keys]
        self.ends = [*keys, *highs]
        """The keys of the low ends of its inputs, and then of the high ends."""
        self.can_reach = bool(keys) and any(own.crisp for own in cuts.values())
        if not self.can_reach:
            # No probe can reach the bounds of slopes, so three that differ are all that helps.
            rows = [_quartiles(rulebase.variables[n], cuts.get(n, Cuts())) for _, n in keys]
            self.first = self.reserve = np.array(rows, float).reshape(len(keys), 3)
            return
        candidates = [
            _candidates(rulebase.variables[name], cuts.get(name, Cuts()))
            if what == "low"
            else np.array([float(what == "belief")])
            for what, name in keys
        ]
        self.first, self.reserve = (
            np.array([values[own] for values, own in zip(candidates, picks, strict=True)])
            for picks in self._choose(candidates)
        )

    def _choose(self, candidates: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The first probes and the reserve: a column for each, with its pick for every input."""
        count = int(np.clip(_SAMPLE_CELLS // self._program.instructions, 128, 1024))
        noise = _scrambled(_ROUNDS * len(candidates) * count).reshape(_ROUNDS, -1, count)
        sizes = np.array([[len(own)] for own in candidates])
        probes, tried, found = noise[0, :, :0], [], []
        for own in noise:
            picks = own % sizes
            if probes.size:
                near = probes[:, np.arange(count) % probes.shape[1]]
                picks = np.where((own >> 16) % 5 < 2, picks, near)
            sample = [values[pick] for values, pick in zip(candidates, picks, strict=True)]
            tried.append(picks)
            found.append(self._program.run(sample, count))
            probes = _most_telling(np.hstack(tried), np.hstack(found))
        return probes, np.hstack(tried)[:, _in_turn(np.hstack(found)[VALUE_LOW])[:_RESERVE]]

    def add(
        self,
        values: np.ndarray,
        hull: np.ndarray,
        boxes: np.ndarray,
        ends: np.ndarray,
        columns: np.ndarray,
    ) -> None:
        """Adds the measures of the probes in `values` to these columns of the hull. `ends` has the
        rows of `boxes` that hold the inputs' low ends, and below them those of the high ends."""
        steps = DISPATCHER.search_steps
        memory = self._program.allocate(values.shape[1] * len(columns))
        steps.place_probes(values, boxes, ends, columns, memory)
        steps.add_probes(self._program.work(memory), columns, hull)

    def from_rows(self, boxes: np.ndarray, ends: np.ndarray, count: int) -> np.ndarray:
        """So many probes, made of each input's first known values."""
        low, high = boxes[:, : 4 * count][ends]
        order = np.argsort(low != high, axis=1, kind="stable")[:, :count]
        return np.take_along_axis(np.where(low == high, low, self.first[:, :1]), order, axis=1)


def _in_turn(results: np.ndarray) -> np.ndarray:
    """The positions of the first of each result, then of the second of each, and so on."""
    order = np.argsort(results, kind="stable")
    turns = np.arange(len(order)) - np.searchsorted(results[order], results[order])
    return order[np.lexsort((order, turns))]


def _most_telling(picks: np.ndarray, measures: np.ndarray) -> np.ndarray:
    """For each measure, the picks that go most often with its least values."""
    count = picks.shape[1]
    # Ranks, so that no infinite or far-flung value decides.
    ranks = cache(lambda at: np.searchsorted(np.sort(measures[at]), measures[at]))
    probes: dict[tuple[int, ...], None] = {}
    # What drives a measure furthest may be known to be absent, so the best of the rest is next.
    for skipped, at in product((0, count // 3), range(len(measures))):
        own = ranks(at)
        rows = np.flatnonzero(own >= skipped)
        if len(rows) and np.ptp(own[rows]):
            merit = 1 / (own[rows] - own[rows].min() + 8)
            means = (np.bincount(p, merit) / (np.bincount(p) + 1) for p in picks.take(rows, axis=1))
            probes[tuple(int(mean.argmax()) for mean in means)] = None
        if len(probes) == _MOST_PROBES:
            break
    return np.array(list(probes)).T if probes else picks[:, :3]


def _scrambled(count: int) -> np.ndarray:
    """Numbers that look random and are the same everywhere (the finaliser of SplitMix64)."""
    bits = np.arange(1, count + 1, dtype=np.uint64) * 0x9E3779B97F4A7C15
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9
    return ((bits ^ bits >> 27) * 0x94D049BB133111EB >> 33).astype(np.intp)


def _quartiles(variable: Variable, cuts: Cuts) -> list[float]:
    marks = sorted(cuts.fuzzy) or _candidates(variable, cuts).tolist()
    return [marks[quarter * len(marks) // 4] for quarter in (1, 3, 2)]


def _candidates(variable: Variable, cuts: Cuts) -> np.ndarray:
    """Values that the rules are likely to treat differently."""
    marks = sorted(cuts.crisp | cuts.fuzzy)
    cells = [*marks[:1], *(cell_start(cut, variable) for cut in marks)]
    cells = cells[:: -(-len(cells) // _MOST_CELLS) or 1]
    low, high = variable.domain if variable.values or variable.range else (1.0, 100.0)
    # Laboratory ranges span orders of magnitude.
    if low >= 0 and not variable.values:
        spread = [low, *np.geomspace(low or high / 300, high, 8)]
    else:
        spread = [*np.linspace(low, high, 2 if variable.values else 9)]
    spread = [float(f"{x:.0f}" if variable.whole else f"{x:.3g}") for x in spread]
    return np.unique(np.clip([*cells, *spread], *variable.domain))
