"""Text to drafts, one declaration at a time, so that a slip in one hides none in the others."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.util import cache_from_source
from pathlib import Path

from lark import Lark, UnexpectedToken
from lark.parsers.lalr_interactive_parser import InteractiveParser

from rulesys.language.diagnostics import Faults
from rulesys.language.drafter import Drafter
from rulesys.language.drafts import DeclarationDraft
from rulesys.language.folders import GRAMMAR_FILE
from rulesys.language.limits import DEEPEST
from rulesys.language.scanner import OPENERS, PlacedToken, scan
from rulesys.language.syntax_errors import ends_in_an_opener, report_unexpected
from rulesys.model.names import RESERVED

_VARIABLES = ("INPUT", "LET", "OUTPUT")


@dataclass
class Parsed:
    drafts: list[DeclarationDraft] = field(default_factory=list)
    comments: list[PlacedToken] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)
    """The variables whose declarations did not parse. Their uses are no further fault."""


@cache
def _grammar() -> tuple[Lark, dict[str, str]]:
    """The parser, and the terminal for each keyword and sign."""
    text = GRAMMAR_FILE.read_text(encoding="utf-8")
    # Building the tables takes longer than evaluating a patient, so they are kept with the
    # bytecode. Lark builds them again if the file is stale, damaged or cannot be written.
    tables = Path(cache_from_source(__file__)).with_suffix(".tables")
    with suppress(OSError):
        tables.parent.mkdir(parents=True, exist_ok=True)
    lark = Lark(text, parser="lalr", lexer="basic", transformer=Drafter(), cache=str(tables))
    return lark, {terminal.pattern.value: terminal.name for terminal in lark.terminals}


@cache
def keywords() -> frozenset[str]:
    """Every word and phrase of the grammar."""
    return frozenset(word for word in _grammar()[1] if word.islower())


def _fed(tokens: Iterable[PlacedToken]) -> InteractiveParser:
    parser = _grammar()[0].parse_interactive("")
    for token in tokens:
        parser.feed_token(token)
    return parser


class DeclarationParser:
    """One declaration on its way through the parser."""

    def __init__(self, faults: Faults) -> None:
        _, self._terminals = _grammar()
        self._parser = _fed(())
        self._faults = faults
        self.tokens: list[PlacedToken] = []
        self.failed = False
        self._complete = 0
        """How many tokens came before the last word at which it could have ended."""

    def ends_before(self, word: PlacedToken, starts_line: bool) -> bool:
        """Whether a word such as `rule` or `test` opens the next declaration, or is a name."""
        if self.failed:
            return starts_line
        choices = self._parser.choices()
        return "NAME" not in choices and (starts_line or "$END" in choices)

    def feed(self, token: PlacedToken) -> None:
        if self.failed:
            return
        choices = self._parser.choices()
        if token.type == "WORD":
            keyword = self._terminals.get(token.lower())
            token.type = keyword if keyword and keyword in choices else "NAME"
        elif token.type in ("SIGN", "PHRASE"):
            token.type = self._terminals.get(" ".join(token.lower().split()), "STRAY")
            if token == "%" and token.type not in choices:
                token.type = "STRAY"
        try:
            self._parser.feed_token(token)
        except UnexpectedToken:
            self._unexpected(token)
            return
        if "$END" in choices and token.type != "NAME" and token.isidentifier():
            self._complete = len(self.tokens)
        self.tokens.append(token)
        if token.type == "NAME":
            if token.lower() in RESERVED:
                help = "it cannot be a name; is something missing before it?"
                if token.lower() == "if" and self.tokens[0].lower() == "let":
                    help = "to choose by a category, write `by sex (male: 1, female: 2)`"
                elif token.lower() == "otherwise" and self.tokens[-2] == ",":
                    help = "the last band is written `else: ...`"
                self._fail("reserved", token, f"`{token}` is a reserved word", help)
            elif not token.isidentifier():
                help = "a name holds letters, digits and `_`; other text goes in a quoted label"
                self._fail("syntax", token, f"`{token}` cannot be a name", help)
        elif token.type == "NUMBER" and math.isinf(float(token)):
            self._fail("limit", token, "this number is too large")
        elif len(self._parser.parser_state.state_stack) > DEEPEST:
            help = "name a part of it with `let`, or with an output of its own"
            self._fail("limit", token, f"this is nested more than {DEEPEST} deep", help)

    def give_back_opener(self, refused: PlacedToken) -> PlacedToken | None:
        """The first word of the next declaration, if it was taken for a name that is missing."""
        if self.tokens[-1:] and self.tokens[-1] is refused:
            return None
        return self.tokens.pop() if ends_in_an_opener(self.tokens) else None

    def finish(self, parsed: Parsed) -> None:
        if not self.failed:
            try:
                parsed.drafts.append(self._draft())
                return
            except UnexpectedToken:
                self._unexpected(None)
        names = [token.value for token in self.tokens if token.type == "NAME"]
        if self.tokens and self.tokens[0].type == "USE":
            parsed.broken += names
        elif names and self.tokens[0].type in _VARIABLES:
            parsed.broken.append(names[0])
            parsed.drafts.append(self._beginning())

    def _draft(self) -> DeclarationDraft:
        draft: DeclarationDraft = self._parser.feed_eof()
        draft.extent = self.tokens[0].place.through(self.tokens[-1].place)
        return draft

    def _beginning(self) -> DeclarationDraft:
        """A variable with the attributes before its fault, so that an editor can still offer it."""
        keyword, name = self.tokens[:2]
        draft = DeclarationDraft(keyword.lower(), keyword.place, name.value, name.place, [])
        for end in (len(self.tokens), self._complete):
            with suppress(UnexpectedToken):
                draft = _fed(self.tokens[:end]).feed_eof()
                break
        extent = keyword.place.through(self.tokens[-1].place)
        return replace(draft, formula=None, extent=extent, cut_short=True)

    def accepts(self) -> list[str]:
        """The words, signs and kinds of token that could come next. `$END` is the end."""
        # A refused token may already have caused reductions, so this starts again.
        spelling = {terminal: word for word, terminal in self._terminals.items()}
        return [spelling.get(terminal, terminal) for terminal in _fed(self.tokens).accepts()]

    def _unexpected(self, token: PlacedToken | None) -> None:
        self.failed = True
        report_unexpected(self._faults, token, self.tokens, sorted(self.accepts()))

    def _fail(self, code: str, token: PlacedToken, message: str, help: str = "") -> None:
        self.failed = True
        self._faults.add(code, token.place, message, help)


def parse_drafts(text: str, faults: Faults) -> Parsed:
    parsed = Parsed()
    last = parse_up_to_last(scan(text, faults.file), faults, parsed)
    if last.tokens or last.failed:
        last.finish(parsed)
    return parsed


def parse_up_to_last(
    tokens: Iterable[PlacedToken], faults: Faults, parsed: Parsed
) -> DeclarationParser:
    """Adds each declaration to `parsed`, but for the last, which is left open."""
    current = DeclarationParser(faults)
    last_line = 0
    for token in tokens:
        if token.type == "COMMENT":
            parsed.comments.append(token)
            continue
        starts_line = token.line != last_line
        if last_line and token.lower() in OPENERS and current.ends_before(token, starts_line):
            current.finish(parsed)
            current = DeclarationParser(faults)
        kind, had_failed = token.type, current.failed
        current.feed(token)
        if current.failed and not had_failed and (opener := current.give_back_opener(token)):
            current.finish(parsed)
            current = DeclarationParser(faults)
            opener.type, token.type = "WORD", kind
            current.feed(opener)
            current.feed(token)
        last_line = token.place.line
    return current
