"""The templates' environment. Everything that they print is escaped."""

import math
from collections.abc import Callable, Hashable
from functools import cache, lru_cache, partial

from jinja2 import Environment, PackageLoader, StrictUndefined

from rulesys.analysis.explain import sentences, wording
from rulesys.evaluation.measures import MEASURES, coverage
from rulesys.model import Variable
from rulesys.model.names import counted, number_text, short_number
from rulesys.review import signed_text
from rulesys.review.editing import corners, edits
from rulesys.review.views import charts
from rulesys.review.views.disclosure import EVERYTHING, Disclosure


def shift(before: float, after: float, name: str) -> tuple[str, str]:
    """The change in a measure as text, and `better`, `worse` or nothing."""
    measure = MEASURES[name]
    if measure.higher_is_better:  # so that it agrees with the figures shown
        before, after = round(before, 3), round(after, 3)
    if math.isnan(after - before) or measure.text(before) == measure.text(after):
        return "", ""
    text = ("+" if after > before else "−") + measure.text(abs(after - before))
    return text, "better" if measure.improvement(before, after) > 0 else "worse"


def class_title(name: str, output: Variable | None) -> str:
    """A class that is only a number is put in quotes, or it would read as a count."""
    known = output is not None and name in output.categories
    title = wording.member_title(output, name) if output and known else wording.spoken(name)
    return title if any(letter.isalpha() for letter in title[:1]) else f"“{title}”"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


@lru_cache(1024)
def remembered(macro: Callable[..., str], *arguments: Hashable) -> str:
    """For a macro that reads only its arguments. An edit leaves most pictures as they were."""
    return macro(*arguments)


@cache
def environment(disclosure: Disclosure = EVERYTHING) -> Environment:
    made = Environment(
        loader=PackageLoader("rulesys.review"),
        autoescape=True,
        undefined=StrictUndefined,
        auto_reload=False,
    )
    made.filters |= {
        "capitalised": capitalised,
        "class_title": class_title,
        "counted": counted,
        "exact": number_text,
        "figure": lambda value, name: MEASURES[name].text(value),
        "measure": lambda name: MEASURES[name].title,
        "patients": disclosure.count,
        "percent": wording.percent_text,
        "short": short_number,
        "short_title": wording.short_title,
        "spoken": wording.spoken,
        "titled": wording.title_of,
    }
    made.globals |= {
        "ACROSS": charts.ACROSS,
        "REST": edits.REST,
        "UP": charts.UP,
        "condition_words": sentences.condition_words,
        "corners": corners.corners,
        "coverage_of": coverage,
        "cutoff_text": wording.cutoff_text,
        "definition": sentences.definition,
        "disclosure": disclosure,
        "editable_text": edits.editable_text,
        "is_formula": signed_text.is_formula,
        "method_text": signed_text.method_text,
        "remembered": remembered,
        "sentence": sentences.sentence,
        "shapes_of": corners.shapes_of,
        "shift": shift,
        "term_text": signed_text.term_text,
        "withheld_measures": partial(charts.withheld_measures, disclosure=disclosure),
    }
    return made


def part(template: str, macro: str, *arguments: object) -> str:
    """One macro of the page, for the script to put in place."""
    return str(getattr(environment().get_template(template).module, macro)(*arguments))
