"""Writes a rulebase as a `.fis`, `.fcl` or `.fll` file."""

from typing import NamedTuple

from rulesys.formats.systems.exporting import Refusals, exported, refuse_needed_defaults
from rulesys.formats.systems.fcl.writer import fcl_lines
from rulesys.formats.systems.fis.writer import fis_lines
from rulesys.formats.systems.fll.writer import fll_lines
from rulesys.formats.systems.formulas import coefficients_of
from rulesys.formats.systems.vocabulary import BY_MAGNITUDE, note_differences
from rulesys.language.checksum import checksum_line
from rulesys.model import Method, Rulebase, RulesysError

DIALECTS = {".fis": ("matlab", "octave"), ".fcl": ("fuzzylite", "jfuzzylogic"), ".fll": ()}
_WRITERS = {".fis": (fis_lines, "%"), ".fcl": (fcl_lines, "//"), ".fll": (fll_lines, "#")}

_IN_RULES = """if is then and or with not any very somewhat extremely seldom abs acos acosh asin
    asinh atan atan2 atanh ceil cos cosh eq exp fabs floor fmod ge gt le log log10 log1p lt max min
    neq pi pow round sin sinh sqrt tan tanh inf nan"""
_IN_FCL = """accu act asum bdif bsum coa cog cogf cogs cosine default defuzzify dmax dmin dsigm
    einstein enabled function fuzzify gauss gauss2 gbell hamacher lm ln lock method mm nc nipmax
    nipmin nsum option probor prod range real rm rule ruleblock sigm singletons sum term trape trian
    var xor function_block var_input var_output end_var end_fuzzify end_defuzzify end_ruleblock
    end_function_block"""


class Exported(NamedTuple):
    text: str
    notes: tuple[str, ...]
    """Where the other tool's results may differ from ours, and what it will not see."""


def export_system(
    rulebase: Rulebase, ending: str, *, dialect: str | None = None, file: str = "<text>"
) -> Exported:
    """Raises `RulebaseError`, naming each thing that the format cannot express."""
    if (ending := ending.lower()) not in _WRITERS:
        raise RulesysError(f"`{ending}` is none of the endings {', '.join(_WRITERS)}")
    if dialect and (dialect := dialect.lower()) not in DIALECTS[ending]:
        choices = " or ".join(DIALECTS[ending]) or "none"
        raise RulesysError(f"`{dialect}` is not a dialect of {ending}, which takes {choices}")
    refusals = Refusals(file, f"{ending} for {dialect}" if dialect else ending)
    system = exported(rulebase, refusals, _reserved(rulebase, ending))
    for output in system.having("output"):
        if ending != ".fis" and output.method in BY_MAGNITUDE.values():
            refusals.add(output.place, f"`method {output.method}`", "a .fis file can")
        if output.method in (Method.MEAN_OF_MAXIMA, Method.MEAN_OF_FIRST_MAXIMA):
            for_fuzzylite = ending != ".fis" and dialect != "jfuzzylogic"
            theirs = Method.MEAN_OF_FIRST_MAXIMA if for_fuzzylite else Method.MEAN_OF_MAXIMA
            if output.method != theirs:
                help = f"its tool has `method {theirs}`, which differs where separate peaks tie"
                refusals.add(output.place, f"`method {output.method}`", help)
            output.method = Method.MEAN_OF_MAXIMA
    write, comment = _WRITERS[ending]
    lines = list(write(system, refusals, dialect or ""))
    if ending == ".fis":
        refuse_needed_defaults(rulebase, system, refusals)
    refusals.raise_any()
    note_differences(system, ending)
    head = ["It reads the lines below to restore what this format has no place for."]
    head += [f"rulesys {name} = {text}" for name, text in system.carried.items()]
    text = "\n".join([*(f"{comment} {line}" for line in head), "", *lines, ""])
    return Exported(checksum_line(text, comment) + text, tuple(system.notes))


def _reserved(rulebase: Rulebase, ending: str) -> set[str]:
    words = {*_IN_RULES.split(), *(_IN_FCL.split() if ending == ".fcl" else ())}
    inputs = [variable.name for variable in rulebase.inputs]
    formulas = (c.expression for rule in rulebase.rules for c in rule.conclusions if c.expression)
    if "x" in rulebase.variables and any(coefficients_of(f, inputs) is None for f in formulas):
        words.add("x")  # in a fuzzylite function, that is the rule's firing
    return words
