"""Records the working of a rulebase, variable by variable, on one graph."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import assert_never

from rulesys.engine.ir.graph import Graph, Node
from rulesys.engine.ir.intervals import Interval, hull
from rulesys.engine.lower.conditions import Conditions, VariableBounds
from rulesys.engine.lower.firing import Firing, fire
from rulesys.engine.lower.limits import apply_limits
from rulesys.engine.lower.method_result import MethodResult
from rulesys.engine.lower.withholding import explain_mixed_units, ignore_far_tails, withhold
from rulesys.engine.methods import classes, sugeno
from rulesys.engine.methods.mamdani.inference import defuzzified
from rulesys.model import ByCategory, Count, Method, Rulebase, Variable, walk
from rulesys.model.methods import Family

Key = tuple[str, str]


class Lowering:
    """The graph's inputs are keyed (what, variable's name), where `what` is one of:

    low, high                 the ends of an input; in the point program `low` is its value.
                              For a name in `narrowed`, the cell to which it is confined.
    known low, known high     what is already proved of an output's value.
    bound low, bound high     the same of its bounds, for a hesitant number.
    must fail, invalid        1 where an output's arithmetic fails; where it reads a bad value.
    unknown                   1 where `is unknown` holds.
    belief, doubt             a clinician's judgement.

    An output in `given` is not worked out again: its readers see only what is already proved.
    """

    def __init__(
        self,
        rulebase: Rulebase,
        names: Iterable[str],
        *,
        with_bounds: bool = True,
        judged: bool = False,
        in_logarithms: bool = False,
        narrowed: Collection[str] = (),
        given: Collection[str] = (),
        values_only: Collection[str] = (),
    ) -> None:
        self.graph = Graph()
        self.bounds: dict[str, VariableBounds] = {}
        in_logs = in_logarithms or with_bounds
        self.conditions = Conditions(
            rulebase, self.graph, self.bounds, with_bounds, judged, in_logs, values_only=values_only
        )
        self.firings: dict[str, dict[int, Firing]] = {}
        self.results: dict[str, MethodResult] = {}
        self.variables: list[Variable] = []
        """Those recorded so far, each after those that it reads."""
        self._at_values = replace(self.conditions, at_values=True)
        self._hesitant_readers: set[str] = set()
        self._narrowed, self._given = narrowed, given
        self.record(*names)

    def record(self, *names: str) -> None:
        """Records these variables and all that they read, unless that has been done."""
        for variable in upstream(self.conditions.rulebase, names, self._given):
            if variable.name not in self.bounds:
                self.bounds[variable.name] = self._record(variable)
                self.variables.append(variable)
                if result := self.results.get(variable.name):
                    explain_mixed_units(self.conditions.rulebase, variable, result)

    def record_firings(self, output: Variable) -> dict[int, Firing]:
        """Only that far, since an output's own bounds can be most of its working."""
        if output.name not in self.firings:
            rulebase = self.conditions.rulebase
            self.record(*rulebase.reads[output.name])
            if self._reads_hesitation(output):
                self._hesitant_readers.add(output.name)
            rules = rulebase.active_rules(output.name)
            self.firings[output.name] = fire(self.conditions_of(output), output, rules)
        return self.firings[output.name]

    def conditions_of(self, variable: Variable) -> Conditions:
        """Those from which a variable's value is worked out."""
        at_values = variable.name in self._hesitant_readers and not variable.values
        return self._at_values if at_values else self.conditions

    def may_have_no_value(self, variable: Variable) -> Node:
        """Whether a derived value may have none, which makes it unknown to its readers."""
        result = self.results[variable.name]
        silent = result.may_not_fire if variable.default is None else self.graph.zero
        return self.graph.any([result.may_be_undefined, result.may_withhold, silent])

    def _record(self, variable: Variable) -> VariableBounds:
        name, with_bounds = variable.name, self.conditions.with_bounds
        if variable.role == "input":
            interval = self._input("", name)
            return VariableBounds(interval if with_bounds else Interval.at(interval.low))
        if name in self._given:
            return self._as_given(variable)
        if self._reads_hesitation(variable):
            self._hesitant_readers.add(name)
        if variable.condition:
            return self._named_condition(variable)
        result, firings = self._result(self.conditions_of(variable), variable)
        if name in self._hesitant_readers:
            self._pass_on_hesitation(variable, result)
        self.results[name] = result
        if variable.role == "output":
            self.firings[name] = firings
        if variable.values:
            return self._class_as_read(variable, result)
        hesitant = result.bounds != [result.value]
        apply_limits(self.conditions, variable, firings, result)
        return self._number_as_read(variable, result, hesitant)

    def _input(self, prefix: str, name: str) -> Interval:
        return Interval(*(self.graph.input((prefix + side, name)) for side in ("low", "high")))

    def _reads_hesitation(self, variable: Variable) -> bool:
        rulebase = self.conditions.rulebase
        reads = rulebase.reads[variable.name]
        if any(self.bounds[name].hesitant for name in reads):
            return True
        terms = (term for name in reads for term in rulebase.variables[name].terms)
        if not (self.conditions.judged or any(term.against for term in terms)):
            return False
        trees = walk.nodes(variable, *rulebase.active_rules(variable.name).values())
        return any(
            isinstance(node, Count)
            or (isinstance(node, ByCategory) and self.conditions.first_case_degree(node))
            for node in trees
        )

    def _result(
        self, conditions: Conditions, variable: Variable
    ) -> tuple[MethodResult, dict[int, Firing]]:
        graph, rulebase = self.graph, conditions.rulebase
        using = rulebase.operators(variable)
        if variable.expression:
            interval, may_fail, must_fail = conditions.number(variable.expression, using)
            result = MethodResult.of(interval, [interval], Interval.at(graph.one))
            result.may_be_undefined, result.must_fail = may_fail, must_fail
            return result, {}
        firings = fire(conditions, variable, rulebase.active_rules(variable.name))
        result, listed = _by_method(conditions, variable, firings), list(firings.values())
        ignore_far_tails(conditions, variable, listed, result)
        withhold(conditions, variable, listed, result)
        sides = [side for f in listed for side in conditions.compared(f.rule.condition, using)]
        result.must_fail = graph.any([result.must_fail, *(side.must_fail for side in sides)])
        result.needs_bounds = graph.any([result.needs_bounds, *(side.may_fail for side in sides)])
        return result, firings

    def _pass_on_hesitation(self, variable: Variable, result: MethodResult) -> None:
        """Widens a number's bounds, and notices the rows that hesitation leaves open."""
        graph = self.graph
        doubts = [result.value.open, graph.all([result.may_fire, result.may_not_fire])]
        if not variable.values:
            across, _ = self._result(self.conditions, variable)
            wider = across.bounds[0].only_if(across.may_fire)
            result.bounds = [hull(graph, [result.bounds[0], wider])]
            doubts += [across.needs_bounds, across.may_be_undefined]
        result.needs_bounds = graph.any([result.needs_bounds, *doubts])

    def _named_condition(self, variable: Variable) -> VariableBounds:
        assert variable.condition
        graph, conditions = self.graph, self.conditions
        using = conditions.rulebase.operators(variable)
        degree = conditions.degree(variable.condition, using)
        result = self.results[variable.name] = classes.yes_or_no(variable, degree)
        sides = conditions.compared(variable.condition, using)
        result.must_fail = graph.any(side.must_fail for side in sides)
        result.needs_bounds = graph.any(side.may_fail for side in sides)
        possible = (degree.upper.high > 0.0, degree.lower.low < 1.0)
        crisp = conditions.is_crisp(variable.condition)
        if not crisp or degree.hesitant:
            return VariableBounds(classes.code_interval(possible), possible, None, degree, crisp)
        if degree.lower.is_point and not conditions.with_bounds:
            return VariableBounds(Interval.at(1.0 - degree.lower.low))
        return self._category(variable, possible)

    def _category(self, variable: Variable, possible: Iterable[Node]) -> VariableBounds:
        if variable.name in self._narrowed:
            cell = self._input("", variable.name)
            possible = (self.graph.all([can, cell.holds(c)]) for c, can in enumerate(possible))
        listed = tuple(possible)
        return VariableBounds(classes.code_interval(listed), listed)

    def _narrow(self, variable: Variable, interval: Interval) -> Interval:
        if variable.name not in self._narrowed:
            return interval
        graph, cell = self.graph, self._input("", variable.name)
        low, high = (
            graph.greatest([interval.low, cell.low]),
            graph.least([interval.high, cell.high]),
        )
        return Interval(low, high)

    def _as_given(self, variable: Variable) -> VariableBounds:
        known = self._input("known ", variable.name)
        if variable.values:
            return self._category(variable, map(known.holds, range(len(variable.values))))
        value = known.clipped(*variable.domain)
        if not can_hesitate(self.conditions):
            return VariableBounds(self._narrow(variable, value))
        bounds = self._input("bound ", variable.name).clipped(*variable.domain)
        return VariableBounds(self._narrow(variable, bounds), value=value)

    def _at_a_point(self, variable: Variable, result: MethodResult) -> Interval:
        if variable.default is None:
            return Interval.at(result.value.low)
        default = variable.code(variable.default)
        return Interval.at(self.graph.select(result.may_not_fire, default, result.value.low))

    def _class_as_read(self, variable: Variable, result: MethodResult) -> VariableBounds:
        graph = self.graph
        if not self.conditions.with_bounds:
            return VariableBounds(self._at_a_point(variable, result))
        unknown, known = self.may_have_no_value(variable), self._input("known ", variable.name)
        return self._category(
            variable,
            (
                graph.select(known.open, graph.any([can, unknown]), known.holds(code))
                for code, can in enumerate(classes.possible(variable, result))
            ),
        )

    def _number_as_read(
        self, variable: Variable, result: MethodResult, hesitant: bool
    ) -> VariableBounds:
        graph, bounds = self.graph, result.bounds[0]
        if not self.conditions.with_bounds:
            point = self._at_a_point(variable, result)
            return VariableBounds(bounds, value=point) if hesitant else VariableBounds(point)
        value, unknown = result.value, self.may_have_no_value(variable)
        if variable.default is not None:
            default = Interval.at(graph.value(variable.code(variable.default)))
            value = hull(graph, [value, default.only_if(result.may_not_fire)])
        anything = variable.domain_if_undefined
        value, bounds = (own.unless(unknown, *anything) for own in (value, bounds))
        if variable.role == "output":
            value = value.clipped(*self._input("known ", variable.name))
            bounds = bounds.clipped(*self._input("bound ", variable.name))
        if hesitant:
            return VariableBounds(self._narrow(variable, bounds), value=value)
        return VariableBounds(self._narrow(variable, value))


def can_hesitate(conditions: Conditions) -> bool:
    variables = conditions.rulebase.variables.values()
    return conditions.judged or any(term.against for v in variables for term in v.terms)


def upstream(rulebase: Rulebase, names: Iterable[str], given: Collection[str]) -> list[Variable]:
    """As `Rulebase.upstream`, but going no further back than the `given` variables."""
    reached = set(names)
    waiting = list(reached)
    while waiting:
        if (name := waiting.pop()) not in given:
            new = set(rulebase.reads[name]) - reached
            reached |= new
            waiting += new
    return [rulebase.variables[name] for name in rulebase.order if name in reached]


def _by_method(
    conditions: Conditions, output: Variable, firings: dict[int, Firing]
) -> MethodResult:
    method = conditions.rulebase.method(output)
    if not firings and method is not Method.SUM and method.family is not Family.CLASSES:
        nothing = Interval.at(conditions.graph.zero)
        return MethodResult.of(nothing, [nothing], nothing)
    match method:
        case Method.AVERAGE:
            return sugeno.average(conditions, output, firings)
        case Method.SUM:
            return sugeno.summed(conditions, output, firings)
        case Method.STRONGEST:
            return classes.strongest(conditions, output, firings)
        case Method.VOTE:
            return classes.vote(conditions, output, firings)
        case Method.POINTS:
            return classes.points(conditions, output, firings)
        case (
            Method.CENTROID
            | Method.BISECTOR
            | Method.MEAN_OF_MAXIMA
            | Method.MEAN_OF_FIRST_MAXIMA
            | Method.SMALLEST_OF_MAXIMA
            | Method.LARGEST_OF_MAXIMA
            | Method.LEAST_MAGNITUDE_OF_MAXIMA
            | Method.GREATEST_MAGNITUDE_OF_MAXIMA
        ):
            return defuzzified(conditions, output, firings)
        case _:
            assert_never(method)
