"""Says, in the author's words, why the parser could not take a token."""

import unicodedata

from lark import Token

from rulesys.language.diagnostics import Faults
from rulesys.language.scanner import place
from rulesys.model.names import nearest

_KINDS = {
    "NAME": "a name",
    "NUMBER": "a number",
    "TEXT": "text in double quotes",
    "DATE": "a date such as 2027-01-31",
    "COMPARE": "a comparison such as `>=`",
}
_DECLARATIONS = ["input", "let", "output", "rule", "test", "rulebase"]
_ARITHMETIC = {"+", "-", "*", "/", "^"}
_STRAY_HELP = {
    "'": 'text goes in double quotes: "like this"',
    "‘": 'text goes in double quotes, not curly single ones: "like this"',
    "’": 'text goes in double quotes, not curly single ones: "like this"',
    "–": "a word processor may have put it for `-`; a range is written `range 1 to 5`",
    "—": "a word processor may have put it for `-`",
    "&": "write `and`",
    "|": "write `or`",
    "!": "write `not`",
    ";": "nothing needs to end a line",
    "%": "a unit goes in double quotes, and a comment starts with `#`",
    "[": "use round brackets",
    "\x00": "the file seems to be UTF-16; save it as UTF-8",
}
_PAIRS_HELP = {
    "* *": "a power is written with `^`",
    "/ /": "a comment starts with `#`",
    "= >": "write `>=` to compare, or `then` to conclude",
    "= <": "write `<=`",
}


def report_unexpected(
    faults: Faults, token: Token | None, before: list[Token], wanted: list[str]
) -> None:
    """`token` is None where a declaration stops short. `wanted` holds words, signs and kinds."""
    quotes = [t for t in before[-1:] if t.type == "TEXT" and "\n" in t]
    if token is not None and token.type == "STRAY" and token in '"“”„':
        quotes.append(token)
    if quotes:
        faults.add("syntax", place(quotes[0]), "this quote is never closed", 'add the closing `"`')
    elif len(before) > 1 and before[-1].column == 1 and before[-1].lower() in _DECLARATIONS:
        # The word that opens the next declaration was taken for a missing name.
        faults.add("syntax", place(before[-2]), f"something is missing after `{before[-2][:40]}`")
    elif token is None:
        message = f"expected {_choices(before, wanted)} after `{before[-1][:40]}`"
        faults.add("syntax", place(before[-1]), message)
    elif token.type == "STRAY":
        name = unicodedata.name(token[0], "a control character").lower()
        shown = f"`{token}` ({name})" if token.isprintable() else name
        faults.add(
            "syntax", place(token), f"{shown} has no meaning here", _STRAY_HELP.get(token, "")
        )
    else:
        found = "quoted text" if token.type == "TEXT" else f"`{token[:40]}`"
        message = f"expected {_choices(before, wanted)}, but found {found}"
        faults.add("syntax", place(token), message, _help(token, before, wanted))


def _choices(before: list[Token], wanted: list[str]) -> str:
    if not before:
        return "a declaration such as `input`, `output` or `rule`"
    types = {t.type for t in before}
    opened = sum(t == "(" for t in before) > sum(t == ")" for t in before)
    if "$END" in wanted and not opened and ("IF" not in types or "THEN" in types):
        opener = before[0].lower()
        return f"more of this `{opener}`, or the next declaration"
    if {"NAME", "NUMBER", "by"} <= set(wanted):
        return "a condition" if "at least" in wanted else "a number, a name or an expression"
    # After a name or a number, LALR lists whatever could follow one anywhere.
    if "^" in wanted or "points" in wanted:
        if "is" in wanted:
            return "`is` or a comparison such as `>=`"
        return "an operator or `)`" if opened else "an operator, `and`, `or` or `then`"
    hidden = _ARITHMETIC | ({"then"} if opened else {")", ","} if "then" in wanted else set())
    words = sorted(_KINDS.get(word, f"`{word}`") for word in wanted if word not in hidden)
    return " or ".join([", ".join(words[:-1]), words[-1]] if len(words) > 1 else words)


def _help(token: Token, before: list[Token], wanted: list[str]) -> str:
    last = before[-1].type if before else ""
    types = [t.type for t in before[-3:]]
    if before and (habit := _habit(token, before, wanted)):
        return habit
    if "TEXT" in wanted and last in ("UNIT", "BECAUSE", "ABOUT", "SOURCE", "COLUMN", "TEST", "BY"):
        return f'put it in double quotes: {before[-1]} "..."'
    if types[-2:] == ["NUMBER", "COMMA"] or (last == "NUMBER" and token == ","):
        return "a decimal is written with a point, and a large number without commas"
    if token.type == "NUMBER" and last == "IS":
        return "`is` takes a term or a value's name; for a number write `=`, `<` or `>`"
    if (
        token.type in ("NUMBER", "TEXT")
        and "NAME" in wanted
        and "VALUES" in [t.type for t in before]
    ):
        return (
            f'give each value a name, with its spelling after it: first ("{token.strip(chr(34))}")'
        )
    if token.type == "TEXT" and last in ("IS", "NOT", "RULE"):
        return "a name has no quotes and no spaces"
    if token.type == "COMPARE" and "COMPARE" in types:
        return "compare twice and join with `and`: `x > 1 and x < 5`"
    if token.lower() == "else":
        return "write a rule of its own: `rule otherwise ...`"
    if token.lower() in ("if", "always", "otherwise") and ("$END" in wanted or not before):
        return "each rule starts with the word `rule`"
    if token.lower() == "then" and last in ("ALWAYS", "OTHERWISE"):
        return "leave out `then`"
    if token.type == "NAME":
        words = [word for word in wanted if word.islower()]
        if close := nearest(token, words + _DECLARATIONS * ("$END" in wanted)):
            return f"did you mean `{close}`?" if close != token.lower() else ""
        if last == "NUMBER" and before[-1].line == token.line:
            return "a number is in its input's own unit; elsewhere a unit goes in double quotes"
        if "is" in wanted:
            return f"did you mean `{before[-1]} is {token}`, or the name `{before[-1]}_{token}`?"
        if last == "NAME" and before[-1].line == token.line:
            return f"a name has no spaces: `{before[-1]}_{token}`"
    return ""


def _habit(token: Token, before: list[Token], wanted: list[str]) -> str:
    """Help for what prose and other notations lead people to type."""
    last, word, types = before[-1], token.lower(), [t.type for t in before]
    testing = before[0].lower() == "test"
    if "between" in (word, last.lower()):
        return "compare twice and join with `and`: `x >= 30 and x < 45`"
    if word == "x" and "*" in wanted and last.line == token.line:
        return "multiply with `*`"
    if (word == "/" and "," in wanted and "*" not in wanted) or (testing and word == "and"):
        return "separate them with commas"
    if word == "-" and "to" in wanted:
        return "a range is written `range 1 to 5`"
    if token.type == "COMPARE" and last.type == "IS":
        return f"leave out `is`: `{before[-2]} {token} ...`"
    if token.type == "NUMBER" and types[-3:] == ["IS", "NAME", "LPAR"] and "THEN" in types:
        return f"a pair follows `with`: `{before[-2]} with (0.8, 0.1)`"
    if testing and token.type == "NAME" and last == "=":
        return f"a class follows `is`: `expect {before[-2]} is {token}`"
    if types[-4:] == ["IS", "NAME", "OR", "NAME"] and word in ("then", "and", "or"):
        return f"write `{before[-5]} is one of ({before[-3]}, {last})`"
    in_condition = "IF" in types and "THEN" not in types and last.line == token.line
    if in_condition and last.type == "NUMBER" and token.type in ("NAME", "TEXT"):
        advice = "leave out the unit, if this is one: a rule's numbers are in the input's own"
        return "" if nearest(token, ["then", "and", "or"]) else advice
    return _PAIRS_HELP.get(f"{last} {token}", "")
