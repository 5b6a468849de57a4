"""Finds the input that a name or a column's header stands for."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable

from rulesys.model import Rulebase, RulesysError
from rulesys.model.names import header_key, name_key, nearest, suggestion


class Binder:
    """The closest match wins, so inputs with columns `CD4+` and `CD4-` are told apart."""

    def __init__(self, rulebase: Rulebase) -> None:
        self._rulebase = rulebase
        self._tiers: list[tuple[Callable[[str], str], dict[str, list[str]]]] = []
        for key in (str, name_key, header_key):
            for headers_of in (lambda v: v.columns, lambda v: (v.name,), lambda v: (v.label,)):
                tier = defaultdict(list)
                for variable in rulebase.inputs:
                    for header in {key(header) for header in headers_of(variable)} - {""}:
                        tier[header].append(variable.name)
                self._tiers.append((key, tier))

    def find(self, header: Hashable) -> str | None:
        for key, tier in self._tiers:
            if names := tier.get(key(str(header))):
                if len(names) > 1:
                    raise RulesysError(
                        f"`{header}` could be the input `{names[0]}` or `{names[1]}`"
                    )
                return names[0]
        return None

    def require(self, name: Hashable) -> str:
        """For a patient's value, where an input's own name comes before any other's column."""
        variable = self._rulebase.variables.get(str(name))
        if variable and variable.role == "input":
            return variable.name
        if found := self.find(name):
            return found
        if any(name_key(str(name)) == name_key(other) for other in self._rulebase.variables):
            raise RulesysError(f"`{name}` is worked out by the rulebase, so it cannot be set")
        help = suggestion(str(name), (variable.name for variable in self._rulebase.inputs))
        raise RulesysError(f"`{name}` is not an input" + (f"; {help}" if help else ""))

    def columns(self, headers: Iterable[Hashable], partial: bool) -> dict[str, int]:
        """Each input's position among the headers. Other columns are passed over."""
        listed = list(headers)
        bound: dict[str, int] = {}
        for position, header in enumerate(listed):
            name = self.find(header)
            if name and bound.setdefault(name, position) != position:
                both = f"`{listed[bound[name]]}` and `{header}`"
                raise RulesysError(f"the columns {both} are both the input `{name}`; rename one")
        absent = [v.name for v in self._rulebase.inputs if v.name not in bound]
        if absent and (not partial or not bound):
            spare = [str(h) for position, h in enumerate(listed) if position not in bound.values()]
            named = ", ".join(
                f"`{name}`" + (f" (is it `{close}`?)" if (close := nearest(name, spare)) else "")
                for name in absent[:20]
            )
            way_out = (
                "name the header with `column` in the rulebase, or take the input as unknown "
                "with --partial (in Python, partial=True)"
                if bound
                else "no header is the name, label or `column` of any input"
            )
            raise RulesysError(f"there is no column for {named}: {way_out}")
        return bound
