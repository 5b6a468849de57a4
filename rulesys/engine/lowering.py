"""Records the working of a rulebase, variable by variable, on one tape."""

from collections.abc import Collection, Iterable

import numpy as np

from rulesys.engine import classes, mamdani, sugeno
from rulesys.engine.arithmetic import Held, nudged
from rulesys.engine.firing import Firing, fire
from rulesys.engine.spans import Span, hull
from rulesys.engine.tape import Tape, Value
from rulesys.engine.truth import Truth
from rulesys.engine.verdict import Verdict
from rulesys.model import Rulebase, Variable
from rulesys.model.variables import MAMDANI_METHODS

_METHODS = {
    "average": sugeno.average,
    "sum": sugeno.summed,
    "strongest": classes.strongest,
    "vote": classes.vote,
    "points": classes.points,
} | dict.fromkeys(MAMDANI_METHODS, mamdani.defuzzified)


class Lowering:
    """The tape's inputs are keyed (what, variable's name), where `what` is one of:

    low, high                 the ends of an input; in the quick program `low` is its value.
                              For a name in `narrowed`, the cell to which it is confined.
    known low, known high     what is already proved of an output.
    unknown                   1 where `is unknown` holds.
    belief, doubt             a clinician's judgement.
    """

    def __init__(
        self,
        rulebase: Rulebase,
        names: Iterable[str],
        *,
        careful: bool,
        judged: bool = False,
        narrowed: Collection[str] = (),
    ) -> None:
        self.tape = Tape()
        self.held: dict[str, Held] = {}
        self.truth = Truth(rulebase, self.tape, careful, judged, self.held)
        self.firings: dict[str, dict[int, Firing]] = {}
        self.verdicts: dict[str, Verdict] = {}
        self.variables = rulebase.upstream(*names)
        for variable in self.variables:
            name = variable.name
            if variable.role == "input":
                self.held[name] = self._input(variable)
                continue
            verdict = self._let(variable) if variable.expression else self._output(variable)
            self.verdicts[name] = verdict
            if not variable.values:
                self._finish_number(variable, verdict)
            if careful:
                self.held[name] = self._passed_on(variable, verdict, name in narrowed)
            else:
                self.held[name] = self._passed_on_quickly(variable, verdict)

    def _span(self, prefix: str, name: str) -> Span:
        return Span(
            self.tape.input((prefix + "low", name)), self.tape.input((prefix + "high", name))
        )

    def _input(self, variable: Variable) -> Held:
        span = self._span("", variable.name)
        return _held(variable, span if self.truth.careful else Span.at(span.low))

    def _let(self, variable: Variable) -> Verdict:
        assert variable.expression
        span, may_fail, must_fail = self.truth.number(variable.expression)
        zero, one = self.tape.zero, self.tape.one
        return Verdict(span, one, zero, may_fail, [span], must_fail, zero)

    def _output(self, output: Variable) -> Verdict:
        tape, truth = self.tape, self.truth
        firings = fire(truth, output, truth.rulebase.active_rules(output.name))
        self.firings[output.name] = firings
        if firings or output.values or output.method == "sum":
            verdict = _METHODS[truth.rulebase.method(output)](truth, output, firings)
        else:
            nothing, zero = Span.at(tape.zero), tape.zero
            verdict = Verdict(nothing, zero, tape.one, zero, [nothing], zero, zero)
        sides = [side for f in firings.values() for side in truth.compared(f.rule.condition)]
        verdict.must_fail = tape.any([verdict.must_fail, *(side.must_fail for side in sides)])
        verdict.needs_care = tape.any([verdict.needs_care, *(side.may_fail for side in sides)])
        return verdict

    def _finish_number(self, variable: Variable, verdict: Verdict) -> None:
        """Applies the range and the default, which are the same for every method."""
        tape, value, bounds = self.tape, verdict.value, verdict.bounds[0]
        low, high = variable.domain
        mamdani = (
            not variable.expression and self.truth.rulebase.method(variable) in MAMDANI_METHODS
        )
        if not mamdani:
            # No computed number is infinite, so a value beyond the largest float is outside too.
            floor, ceiling = np.nan_to_num([nudged(low, -1), nudged(high, 1)]).tolist()
            ends = value if variable.range or not self.truth.careful else value[::-1]
            within = tape.all([ends[0] >= floor, ends[1] <= ceiling])
            beyond = tape.any([value.high < floor, value.low > ceiling])
            outside = tape.all([verdict.may_fire, 1.0 - within])
            verdict.may_void = tape.any([verdict.may_void, outside])
            verdict.must_fail = tape.any([verdict.must_fail, tape.all([outside, beyond])])
            if variable.range:
                value, bounds = value.clipped(low, high), bounds.clipped(low, high)
        if self.truth.careful:
            value, bounds = (span.unless(verdict.may_void, low, high) for span in (value, bounds))
            value = value.only_if(verdict.may_fire)
        if variable.default is not None:
            # Within the hesitation, every firing can be 0 even though the strengths are not.
            lows = [f.degree.lower.low for f in self.firings[variable.name].values()]
            hesitant = any(
                f.degree.lower != f.degree.upper for f in self.firings[variable.name].values()
            )
            silent = tape.any([verdict.may_idle, tape.any(lows) <= 0.0 if hesitant else tape.zero])
            default = Span.at(tape.value(variable.code(variable.default))).only_if(silent)
            bounds = hull(tape, [bounds.only_if(verdict.may_fire), default])
        elif self.truth.careful:
            bounds = bounds.only_if(verdict.may_fire)
        verdict.value, verdict.bounds = value, [bounds]

    def _passed_on_quickly(self, variable: Variable, verdict: Verdict) -> Held:
        value = verdict.value.low
        if variable.default is not None:
            value = self.tape.select(verdict.may_idle, variable.code(variable.default), value)
        return _held(variable, Span.at(value))

    def _passed_on(self, variable: Variable, verdict: Verdict, narrowed: bool) -> Held:
        tape, valueless = self.tape, self.valueless(variable)
        known, cell = self._span("known ", variable.name), self._span("", variable.name)
        default = None if variable.default is None else variable.code(variable.default)
        if variable.values:
            can_be = []
            for code, chosen in enumerate(verdict.can_be):
                can = tape.any(
                    [chosen, valueless, verdict.may_idle if code == default else tape.zero]
                )
                can = tape.select(known.open, can, known.holds(code))
                can_be.append(tape.all([can, cell.holds(code)]) if narrowed else can)
            return Held(classes.code_span(can_be), tuple(can_be))
        span = verdict.value
        if default is not None:
            span = hull(tape, [span, Span.at(tape.value(default)).only_if(verdict.may_idle)])
        span = span.unless(valueless, *variable.domain)
        if variable.role == "output":
            span = span.clipped(*known)
        if narrowed:
            span = Span(tape.greatest([span.low, cell.low]), tape.least([span.high, cell.high]))
        return Held(span)

    def valueless(self, variable: Variable) -> Value:
        """Whether a derived value may have none, which makes it unknown to its readers."""
        verdict = self.verdicts[variable.name]
        if variable.default is not None:
            return verdict.may_void
        return self.tape.any([verdict.may_void, verdict.may_idle])


def _held(variable: Variable, span: Span) -> Held:
    return Held(span, tuple(span.holds(code) for code in range(len(variable.values))))
