"""Text to drafts, one declaration at a time, so that a slip in one hides none in the others."""

import math
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files

from lark import Lark, Token, UnexpectedToken

from rulesys.language.diagnostics import Faults
from rulesys.language.drafts import Draft, Drafter
from rulesys.language.scanner import place, scan
from rulesys.language.syntax_errors import report_unexpected
from rulesys.model.names import RESERVED, name_key

DEEPEST = 200
"""How many open brackets and pending operators a condition or expression may hold."""

_OPENERS = frozenset({"rulebase", "input", "let", "output", "rule", "test"})


@dataclass
class Parsed:
    drafts: list[Draft] = field(default_factory=list)
    comments: list[Token] = field(default_factory=list)
    broken: dict[str, str] = field(default_factory=dict)
    """By key, the variables whose declarations did not parse. Their uses are no further fault."""


@cache
def _grammar() -> tuple[Lark, dict[str, str]]:
    """The parser, and the terminal for each keyword and sign."""
    text = files("rulesys.grammar").joinpath("rules.lark").read_text(encoding="utf-8")
    lark = Lark(text, parser="lalr", lexer="basic", transformer=Drafter())
    return lark, {terminal.pattern.value: terminal.name for terminal in lark.terminals}


class _Declaration:
    """One declaration on its way through the parser."""

    def __init__(self, faults: Faults) -> None:
        lark, self._terminals = _grammar()
        self._parser = lark.parse_interactive("")
        self._faults = faults
        self.tokens: list[Token] = []
        self.failed = False

    def ends_before(self, word: Token, starts_line: bool) -> bool:
        """Whether a word such as `rule` or `test` opens the next declaration, or is a name."""
        if self.failed:
            return starts_line
        choices = self._parser.choices()
        return "NAME" not in choices and (starts_line or "$END" in choices)

    def feed(self, token: Token) -> None:
        if self.failed:
            return
        choices = self._parser.choices()
        if token.type == "WORD":
            keyword = self._terminals.get(token.lower())
            token.type = keyword if keyword and keyword in choices else "NAME"
        elif token.type in ("SIGN", "PHRASE"):
            token.type = self._terminals.get(" ".join(token.lower().split()), "STRAY")
        try:
            self._parser.feed_token(token)
        except UnexpectedToken:
            self._unexpected(token, choices)
            return
        self.tokens.append(token)
        if token.type == "NAME":
            if token.lower() in RESERVED:
                help = "it cannot be a name; is something missing before it?"
                if token.lower() == "if" and self.tokens[0].lower() == "let":
                    help = "to choose by a category, write `by sex (male: 1, female: 2)`"
                self._fail("reserved", token, f"`{token}` is a reserved word", help)
            elif not token.isidentifier():
                help = "a name holds letters, digits and `_`; other text goes in a quoted label"
                self._fail("syntax", token, f"`{token}` cannot be a name", help)
        elif token.type == "NUMBER" and math.isinf(float(token)):
            self._fail("limit", token, "this number is too large")
        elif len(self._parser.parser_state.state_stack) > DEEPEST:
            help = "name a part of it with `let`, or with an output of its own"
            self._fail("limit", token, f"this is nested more than {DEEPEST} deep", help)

    def finish(self, parsed: Parsed) -> None:
        if not self.failed:
            choices = self._parser.choices()
            try:
                parsed.drafts.append(self._parser.feed_eof())
                return
            except UnexpectedToken:
                self._unexpected(None, choices)
        if len(self.tokens) > 1 and self.tokens[0].type in ("INPUT", "LET", "OUTPUT"):
            parsed.broken[name_key(self.tokens[1])] = self.tokens[1].value

    def _unexpected(self, token: Token | None, choices: dict) -> None:
        self.failed = True
        spelling = {terminal: word for word, terminal in self._terminals.items()}
        wanted = [spelling.get(choice, choice) for choice in choices if choice.isupper()]
        report_unexpected(self._faults, token, self.tokens, wanted)

    def _fail(self, code: str, token: Token, message: str, help: str = "") -> None:
        self.failed = True
        self._faults.add(code, place(token), message, help)


def parse_drafts(text: str, faults: Faults) -> Parsed:
    parsed = Parsed()
    current: _Declaration | None = None
    last_line = 0
    for token in scan(text):
        if token.type == "COMMENT":
            parsed.comments.append(token)
            continue
        if current is None:
            current = _Declaration(faults)
        elif token.lower() in _OPENERS and current.ends_before(token, token.line != last_line):
            current.finish(parsed)
            current = _Declaration(faults)
        current.feed(token)
        last_line = token.line or 0
    if current:
        current.finish(parsed)
    return parsed
