"""Whether scores flatter a rulebase, because it was fitted to the patients that it is scored on."""

import re
from pathlib import PurePath

from rulesys.analysis.cohort import Cohort
from rulesys.model import Rulebase

_TUNED = re.compile(r"`.+` was tuned by .+ in ([0-9,]+) rows(?: of (.+))?, with seed")


def optimism(rulebase: Rulebase, cohort: Cohort) -> str:
    """A warning, if the header says that the rules were learned or tuned."""
    if not rulebase.header.about:
        return ""
    from rulesys.learn.provenance import origin_of  # scikit-learn takes a second to load

    fits = [("learned", f"{o.rows:,}", o.source) for o in [origin_of(rulebase)] if o]
    tunings = filter(None, map(_TUNED.match, rulebase.header.about))
    fits += [("tuned", found[1], found[2] or "") for found in tunings]
    for how, rows, source in fits:
        # Tuning holds some of a table's rows out, so its count is never the table's.
        same_name = PurePath(source).stem == PurePath(cohort.question.name).stem
        if same_name and (how == "tuned" or rows == f"{cohort.count:,}"):
            return (
                f"These scores come from the rows that the rules were {how} on. "
                "Expect worse on new patients."
            )
    told = " and ".join(f"{how} on {n} rows{name and f' of {name}'}" for how, n, name in fits)
    return told and (
        f"The rules were {told}. If these patients were among them, expect worse on new ones."
    )
