"""All that a seal covers, in words: what a reviewer is shown, and signs."""

from collections.abc import Iterator
from typing import NamedTuple

from rulesys import model
from rulesys.analysis.explain.sentences import Words, definition, meaning, sentence
from rulesys.analysis.explain.wording import spoken, title_of
from rulesys.analysis.seals import decision_seal, seal_of, signed_variables
from rulesys.language import format_declaration
from rulesys.language.printer import shape_text
from rulesys.model import Method, Rule, Rulebase, Term, Variable
from rulesys.model.names import number_text
from rulesys.model.walk import Tree, nodes


class SignedText(NamedTuple):
    seals: tuple[str, str]
    """That of a new decision, and that of the rule alone."""
    lines: tuple[str, ...]
    """The rule, then the terms and formulas that it reads, then how its outputs take it in."""


class Definition(NamedTuple):
    words: list[Words]
    editable: Variable | None = None
    """The `let` that it puts into words, if that is in this file."""
    of_record: bool = False
    """Whether it only says how an input is found in a patient's record."""


class TextChange(NamedTuple):
    removed: list[str]
    added: list[str]


def signed_text(rulebase: Rulebase, rule: Rule) -> SignedText:
    outputs = dict.fromkeys(conclusion.output for conclusion in rule.conclusions)
    worded = [sentence(rulebase, rule), *(own.words for own in definitions(rulebase, rule))]
    lines = ["".join(part.text for part in words) for words in worded]
    for output in (rulebase.variables[name] for name in outputs):
        lines += [method_text(rulebase, output), *_settings(rulebase, rule, output)]
    return SignedText((decision_seal(rulebase, rule), seal_of(rulebase, rule)), tuple(lines))


def _settings(rulebase: Rulebase, rule: Rule, output: Variable) -> Iterator[str]:
    title = title_of(output)
    if output.cutoffs:
        cutoffs = (f"{output.label_of(name)} at {number_text(at)}" for name, at in output.cutoffs)
        yield f"{title} has a cutoff for {', then for '.join(cutoffs)}."
    if (default := output.default) is not None:
        value = output.label_of(default) if isinstance(default, str) else number_text(default)
        yield f"If no rule fires, {title} is {value}."
    if output.ordered:
        yield f"It takes place {rulebase.rank(rule, output.name) + 1} among the rules for {title}."


def text_change(before: tuple[str, ...], after: tuple[str, ...]) -> TextChange:
    return TextChange([x for x in before if x not in after], [x for x in after if x not in before])


def definitions(rulebase: Rulebase, rule: Rule) -> list[Definition]:
    """The terms, derived values and used rules that stand behind a rule's sentence."""
    signed, worded = _signed_in_written_order(rulebase, rule), []
    terms = named_terms(rulebase, rule, *_trees_behind(rulebase, signed))
    found = [(variable, Definition(_term_words(variable, term))) for variable, term in terms]
    found += [(variable, own) for variable in signed for own in _defining(rulebase, variable)]
    for variable, own in found:
        if variable.used_from not in ("", rule.used_from):
            own.words.append(Words(f" (from {variable.used_from})"))
        worded.append(own)
    in_formulas = nodes(*rule.conclusions, *(v.expression for v in signed if v.expression))
    numbers = dict.fromkeys(n.variable for n in in_formulas if isinstance(n, model.Reference))
    measured = (rulebase.variables[name] for name in numbers)
    if units := [f"{title_of(v)} in {v.unit}" for v in measured if v.unit]:
        worded.append(Definition([Words(f"Units: {', '.join(units)}")]))
    return worded


def _signed_in_written_order(rulebase: Rulebase, rule: Rule) -> list[Variable]:
    signed = signed_variables(rulebase, rule)
    return sorted(signed, key=lambda variable: (variable.used_from, variable.place.start))


def _trees_behind(rulebase: Rulebase, signed: list[Variable]) -> list[Tree]:
    used = (v.name for v in signed if v.role == "output" and v.used_from)
    return [*signed, *(rule for name in used for rule in rulebase.active_rules(name).values())]


def _defining(rulebase: Rulebase, variable: Variable) -> Iterator[Definition]:
    """Nothing for one of the file's own outputs, whose rules have their own seals."""
    if variable.formula:
        yield Definition(definition(rulebase, variable), None if variable.used_from else variable)
    elif variable.role == "output" and variable.used_from:
        for rule in rulebase.active_rules(variable.name).values():
            yield Definition(sentence(rulebase, rule))
        yield Definition([Words(method_text(rulebase, variable))])
    elif variable.window or variable.since or variable.fresh or variable.codings:
        recorded = Variable(
            "input",
            variable.name,
            window=variable.window,
            since=variable.since,
            fresh=variable.fresh,
            codings=variable.codings,
        )
        how = " ".join(format_declaration(recorded).split()[2:])
        words = [Words(title_of(variable), "variable"), Words(f" in a patient’s record: {how}")]
        yield Definition(words, of_record=not (variable.window or variable.since))


def derived_values(rulebase: Rulebase, rule: Rule) -> list[Variable]:
    """The `let`s that a rule's seal covers."""
    return [variable for variable in _signed_in_written_order(rulebase, rule) if variable.formula]


def named_terms(rulebase: Rulebase, *trees: Tree) -> Iterator[tuple[Variable, Term]]:
    names = []
    for node in nodes(*trees):
        if isinstance(node, model.Is):
            names += [(node.variable, name) for name in node.names]
        elif isinstance(node, model.NamedConclusion):
            names.append((node.output, node.name))
    for name, member in dict.fromkeys(names):
        if not (variable := rulebase.variables[name]).values:
            yield variable, variable.term(member)


def term_text(variable: Variable, term: Term) -> str:
    """A curve's words leave out its steepness, so its numbers follow them."""
    text, numbers = meaning(variable, term.shape), shape_text(term.shape)
    if not term.shape.outline and text != numbers:
        text += f", as {numbers}"
    return f"{text}; against it, {shape_text(term.against)}" if term.against else text


def _term_words(variable: Variable, term: Term) -> list[Words]:
    subject = [Words(title_of(variable), "variable"), Words(" is "), Words(title_of(term), "value")]
    return [*subject, Words(f": {term_text(variable, term)}")]


def is_formula(rulebase: Rulebase, output: Variable) -> bool:
    """Whether one rule gives an output's number for everyone, so that nothing is combined."""
    conditions = [rulebase.rules[at].condition for at in rulebase.concluding[output.name]]
    return rulebase.method(output).is_sugeno and conditions == [model.Always()]


def method_text(rulebase: Rulebase, output: Variable) -> str:
    method, using = rulebase.method(output), rulebase.operators(output)
    operators = [f"“and” is {spoken(using.conjunction)}", f"“or” is {spoken(using.disjunction)}"]
    if method.is_mamdani:
        operators.append(f"“then” is {spoken(using.implication)}")
    text = f"{title_of(output)}: {_combining(method)} ({', '.join(operators)})."
    if method.is_mamdani:
        span = " to ".join(map(number_text, output.domain))
        text += f" They are joined by {spoken(using.aggregation)}, over {span}."
    if output.minimum is not None:
        text += f" A class needs a degree of {number_text(output.minimum)}."
    return text + (" Earlier rules take precedence." if output.ordered else "")


def _combining(method: Method) -> str:
    match method:
        case Method.STRONGEST:
            return "the class with the strongest rule wins"
        case Method.VOTE:
            return "the rules vote, each by how far it holds"
        case Method.POINTS:
            return "each rule gives its points as far as it holds, and the totals become risks"
        case Method.AVERAGE:
            return "it is the average of the rules’ conclusions, weighted by how far each holds"
        case Method.SUM:
            return "it is the sum of the rules’ conclusions, each as far as it holds"
        case _:
            assert method.is_mamdani, method
            return f"it is the {spoken(method)} of the terms that the rules conclude"
