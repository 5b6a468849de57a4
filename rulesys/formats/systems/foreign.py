"""A fuzzy system as other tools see it. Readers make one, and writers are given one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, NoReturn, TypeVar

from rulesys.language.diagnostics import Diagnostic, RulebaseError
from rulesys.language.limits import MOST_RULES
from rulesys.model import Condition, Expression, Method, Shape, SourceSpan, Using, Variable
from rulesys.model.names import name_key, suggestion
from rulesys.model.source import NOWHERE

T = TypeVar("T")


class Source:
    """The text that is being read, for messages that point into it."""

    def __init__(self, text: str, file: str) -> None:
        self.text, self.file = text, file
        self.lines = text.split("\n")

    def line_place(self, line: int) -> SourceSpan:
        text = self.lines[line - 1]
        return SourceSpan.on_line(line, len(text) - len(text.lstrip()) + 1, len(text.strip()))

    def fail(
        self, place: SourceSpan, message: str, help: str = "", code: str = "syntax"
    ) -> NoReturn:
        shown = self.lines[place.line - 1] if place.line else ""
        message = message if len(message) < 400 else f"{message[:200]} ... {message[-150:]}"
        place = place._replace(file=self.file)
        raise RulebaseError([Diagnostic(code, message, place, help=help, source=shown)])

    def refuse(self, place: SourceSpan, what: str, help: str = "") -> NoReturn:
        """For what is valid in the other tool, but has no equal in a rulebase."""
        self.fail(place, f"cannot convert {what}", help, "unsupported")

    def limit_rules(self, count: int, place: SourceSpan) -> None:
        if count > MOST_RULES:
            self.fail(place, f"a rulebase may hold {MOST_RULES:,} rules at most", code="limit")

    def key(self, name: str, among: Mapping[str, object], place: SourceSpan, what: str) -> str:
        """The key that a name means: itself, or else one in another letter case."""
        if name in among:
            return name
        for key in among:
            if name_key(key) == name_key(name):
                return key
        help = suggestion(name, list(among)[:1000])
        self.fail(place, f"there is no {what} called `{name}`", help, "unknown-name")

    def choice(self, name: str, table: Mapping[str, T], place: SourceSpan, what: str) -> T:
        """The meaning of one of a format's own words."""
        for word, meaning in table.items():
            if word.lower() == name.lower():
                return meaning
        self.refuse(place, f"the {what} `{name}`", suggestion(name, filter(None, table)))


@dataclass
class ForeignTerm:
    name: str
    definition: Shape | Expression
    """An expression is a degree for an input, and the concluded number for an output."""
    place: SourceSpan = NOWHERE
    ambiguous: bool = False
    """Whether a different term has the same name, in a format whose rules go by names."""


@dataclass
class ForeignVariable:
    name: str
    role: Literal["input", "output"]
    place: SourceSpan = NOWHERE
    label: str = ""
    range: tuple[float, float] | None = None
    clipped: bool = False
    """Whether the other tool moves a value that is out of range to the nearest end."""
    terms: dict[str, ForeignTerm] = field(default_factory=dict)
    """By the key that rules use, which is the name unless they go by numbers."""
    method: Method | None = None
    aggregation: str = ""
    pooled: bool = False
    """Whether an average aggregates the rules that share a term, rather than adding them up."""
    default: float | None = None

    def add(self, term: ForeignTerm) -> None:
        first = self.terms.setdefault(term.name, term)
        first.ambiguous |= first.definition != term.definition


def is_mamdani(variable: ForeignVariable | Variable) -> bool:
    return variable.method is not None and variable.method.is_mamdani


def is_sugeno(variable: ForeignVariable | Variable) -> bool:
    return variable.method is not None and variable.method.is_sugeno


class ForeignConclusion(NamedTuple):
    output: str
    term: str
    modifiers: tuple[str, ...] = ()
    """They reshape the term."""
    hedges: tuple[str, ...] = ()
    """They act on the rule's weighted firing."""
    place: SourceSpan = NOWHERE


@dataclass
class ForeignRule:
    condition: Condition
    conclusions: list[ForeignConclusion]
    weight: float = 1.0
    using: Using = field(default_factory=Using)
    place: SourceSpan = NOWHERE
    name: str = ""


@dataclass
class ForeignSystem:
    title: str = ""
    about: str = ""
    variables: dict[str, ForeignVariable] = field(default_factory=dict)
    rules: list[ForeignRule] = field(default_factory=list)
    reads_firings: bool = False
    """Whether `OUTPUT is TERM` in a condition means how far earlier rules concluded that term."""
    from_fuzzylite: bool = False
    has_defaults: bool = True
    """Whether the format has a place for them."""
    carried: dict[str, str] = field(default_factory=dict)
    """By variable, the rulebase's own declaration, which travels in a comment."""
    notes: dict[str, None] = field(default_factory=dict)

    def note(self, text: str) -> None:
        self.notes[text] = None

    def having(self, role: str) -> list[ForeignVariable]:
        return [variable for variable in self.variables.values() if variable.role == role]
