"""What a table's headers say: which column holds each input, and where its unit is stated."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from rulesys.engine.inputs.names import Binder, headers_of, split_header
from rulesys.engine.inputs.values import Reader, State, word_key
from rulesys.formats.tables.source import ColumnLabels
from rulesys.model import Rulebase, RulesysError, Unit, Variable
from rulesys.model.names import header_key, name_key, nearest, suggestion
from rulesys.model.units import find_unit, looks_like_unit, names_unit, same_unit
from rulesys.model.units.systems import speaks_against

Given = TypeVar("Given")

ID_HEADER = re.compile(
    r"^\s*$|^(?i:unnamed: \d+|index|row|no\.?)$"
    r"|^(?i:(?:patient|subject|case|record)[\W_]*(?:id|no|number))$"
    r"|(?:^|[\W_])(?i:id|mrn|uuid)$|[a-z](?:ID|Id)$"
)
_UNIT = r"(?:units?(?:ofmeasure(?:ment)?)?|uom|einheit|eenheid|enhet|unit[éà]s?|unidade?)"
_NAMED_UNIT = re.compile(rf"(.+?){_UNIT}[0-9]*|{_UNIT}(?:of)?(.+)")
_BARE_UNIT = re.compile(rf"(?:result|value)?{_UNIT}[0-9]*")
_NO_HEADER = re.compile(r"\s*|Unnamed: [0-9]+")
_NO_TEST = re.compile(
    r"(?i)(?<![a-z])(?:age|year|month|day|visit|bed|room|ward|site|centre|center)$"
)
_REMARK = re.compile(r".*(?:flag|range|comment|date)[0-9]*")
"""Columns that may stand between a value and its unit."""


class Source(NamedTuple):
    """Where an input's values are in a table."""

    position: int
    unit: Unit | None = None
    """As the header or the caller states it."""
    unit_column: int | None = None
    """The position of a column such as `ALT unit`, which states each row's unit."""
    codes: Mapping[str, float | str] | None = None
    """The codes to read in place of a statistics package's value labels."""

    @property
    def states_unit(self) -> bool:
        return self.unit is not None or self.unit_column is not None


class DistantUnits(NamedTuple):
    """A column such as `unit` that follows no input."""

    position: int
    owner: int | None
    """The column before it, whose units they are if it holds measurements."""


class ColumnMatch(NamedTuple):
    headers: tuple[str, ...]
    sources: dict[str, Source]
    """By input."""
    unnamed_units: tuple[int, ...]
    """Columns such as `unit`, which are an input's or nobody's. They may hold wards instead."""
    neighbours: tuple[int, ...] = ()
    """Other columns straight after numbers that state no unit. Their cells may give it away."""
    distant_units: tuple[DistantUnits, ...] = ()

    def header(self, name: str) -> str:
        return self.headers[self.sources[name].position]

    @property
    def positions(self) -> list[int]:
        """Of every column that is read."""
        read = {at for s in self.sources.values() for at in (s.position, s.unit_column)}
        read.update(at for own in self.distant_units for at in own)
        return sorted(at for at in {*read, *self.unnamed_units, *self.neighbours} if at is not None)


def match_columns(
    rulebase: Rulebase,
    headers: Iterable[Hashable],
    partial: bool = False,
    units: Mapping[str, str] | None = None,
    columns: Mapping[str, Hashable] | None = None,
    labels: Mapping[str, ColumnLabels] | None = None,
    binder: Binder | None = None,
    title_units: Sequence[str] = (),
) -> ColumnMatch:
    """`units` and `columns` are the caller's word, by input. An engine has a `binder` ready."""
    binder, listed = binder or Binder(rulebase), tuple(map(str, headers))
    given = _by_input(binder, units, "units")
    positions = input_positions(rulebase, listed, columns, labels, binder)
    _require_columns(rulebase, listed, positions, partial)
    for name in given.keys() - positions.keys():
        raise RulesysError(f"a unit is given for `{name}`, which has no column")
    variables = {at: rulebase.variables[name] for name, at in positions.items()}
    beside, unclaimed = unit_columns(listed, variables)
    sources = {
        v.name: Source(
            at,
            _column_unit(binder, v, listed[at], given.get(v.name)),
            beside.get(at),
            _codes_to_read(v, labels[listed[at]]) if labels and listed[at] in labels else None,
        )
        for at, v in variables.items()
    }
    for at, variable in variables.items():
        if not sources[variable.name].states_unit:
            require_unit_under_title(variable, f"the column `{listed[at]}`", title_units)
    unnamed = [
        at
        for at in beside.values()
        if _BARE_UNIT.fullmatch(header_key(listed[at])) or _NO_HEADER.fullmatch(listed[at])
    ]
    bare = (at + 1 for at, v in variables.items() if v.units and not sources[v.name].states_unit)
    neighbours = [
        at
        for at in bare
        if at < len(listed) and not (at in variables or may_hold_units(listed[at]))
    ]
    taken = {*variables, *beside.values(), *unclaimed}
    distant = (
        _distant_unit_columns(listed, taken) if any(v.units for v in variables.values()) else []
    )
    return ColumnMatch(listed, sources, (*unnamed, *unclaimed), tuple(neighbours), tuple(distant))


def require_unit_under_title(variable: Variable, subject: str, title_units: Sequence[str]) -> None:
    """For numbers that state no unit. Laboratories differ on what is SI, so it is not guessed."""
    against = [text for text in title_units if speaks_against(text, variable.units)]
    if against and not any(same_unit(text, variable.unit) for text in title_units):
        raise RulesysError(
            f"the text above the header says that units are {against[0]}, but {subject} states "
            f"none and would be read in {variable.unit}; state its unit in the table, or with "
            f"{option_text('units', variable.name, 'UNIT')}"
        )


def _distant_unit_columns(headers: Sequence[str], taken: Collection[int]) -> Iterator[DistantUnits]:
    """Those such as `unit` or `lab unit` that no input has, and that name no other column."""
    found = [at for at, header in enumerate(headers) if at not in taken and may_hold_units(header)]
    listed = {_stem_key(split_header(header)[0]) for header in headers} if found else set()
    for at in found:
        named = _NAMED_UNIT.fullmatch(header_key(headers[at]))
        if named and (stem := _stem_key(named[1] or named[2])) and stem in listed:
            continue
        left = at - 1
        while left > 0 and left not in taken and _is_remark(headers[left]):
            left -= 1
        before = headers[left] if left >= 0 else ""
        is_no_test = ID_HEADER.search(before) or _NO_TEST.search(before) or left in taken
        yield DistantUnits(at, None if is_no_test else left)


def input_positions(
    rulebase: Rulebase,
    headers: Sequence[str],
    columns: Mapping[str, Hashable] | None = None,
    labels: Mapping[str, ColumnLabels] | None = None,
    binder: Binder | None = None,
) -> dict[str, int]:
    """For the inputs that have a column."""
    variables, binder = rulebase.variables, binder or Binder(rulebase)
    chosen = _by_input(binder, columns, "columns")
    counts, places = Counter(headers), {header: at for at, header in enumerate(headers)}
    positions = {
        name: places[text] if counts[text := str(header)] == 1 else column_position(headers, text)
        for name, header in chosen.items()
    }
    if len(set(positions.values())) < len(positions):
        raise RulesysError("the same column is given for two inputs")

    def by_title(header: str) -> str | None:
        return binder.input_of(labels[header].title) if labels and header in labels else None

    for match in (binder.find_with_unit, binder.find_loosely, by_title):
        found, taken = defaultdict(list), set(positions.values())
        for at, header in enumerate(headers):
            if at not in taken and (name := match(header)) and name not in positions:
                found[name].append(at)
        positions |= {n: _one_of(variables[n], at, headers) for n, at in found.items()}
    return positions


def _codes_to_read(variable: Variable, labels: ColumnLabels) -> dict[str, float | str]:
    """A label is read as it stands, unless the input is a scale or spells out that code."""
    if not variable.values:  # but `18 to 30` is a band of ages, whatever its code
        return {} if re.search("[0-9]", "".join(labels.codes)) else dict(labels.codes)
    read = Reader(variable).read
    spelt = {word_key(text) for value in variable.values for text in value.spellings}
    return {
        label: code
        for label, code in labels.codes.items()
        if word_key(str(code)) in spelt and read(label).state == State.INVALID
    }


def unit_columns(
    headers: Sequence[str], variables: Mapping[int, Variable]
) -> tuple[dict[int, int], list[int]]:
    """For each of these columns of numbers, the one with its units, all by position.

    Second come the columns that may hold units, but for which no column of numbers is found.
    """
    named: dict[str, int] = {}
    found, unclaimed = {}, []
    for at, header in enumerate(headers):
        if at in variables or not may_hold_units(header):
            continue
        if _NO_HEADER.fullmatch(header):  # as under a header that is merged over two columns
            if at - 1 in variables and not variables[at - 1].values:
                found[at - 1] = at
        elif _BARE_UNIT.fullmatch(key := header_key(header)):
            left = at - 1
            while left > 0 and left not in variables and _is_remark(headers[left]):
                left -= 1
            if left in variables and not variables[left].values:
                found[left] = at
            elif left < 0 or left in variables or ID_HEADER.search(headers[left]):
                unclaimed.append(at)
        elif match := _NAMED_UNIT.fullmatch(key):
            named.setdefault(_stem_key(match[1] or match[2]), at)
    for at, variable in variables.items() if named else ():
        stems = (headers[at], split_header(headers[at])[0], *headers_of(variable))
        keys = [key for key in map(_stem_key, stems) if key in named]
        if keys and not variable.values:
            found[at] = named[keys[0]]
    # `lab unit` or `TB unit` after the bilirubin names no column, and may well be the bilirubin's.
    listed = {_stem_key(split_header(header)[0]) for header in headers} if named else set()
    for stem, at in named.items():
        if (before := at - 1) not in variables or variables[before].values or before in found:
            continue
        if not (stem in listed or at in found.values() or split_header(headers[before])[1]):
            unclaimed.append(at)
    return found, unclaimed


def may_hold_units(header: str) -> bool:
    return bool(_NO_HEADER.fullmatch(header) or re.search(_UNIT, header, re.IGNORECASE))


def _is_remark(header: str) -> bool:
    return bool(_REMARK.fullmatch(header_key(header)))


def _stem_key(header: str) -> str:
    return header_key(header).removesuffix("value").removesuffix("result")


def column_position(headers: Sequence[str], wanted: str) -> int:
    """The column that a user means: as typed, or else whatever its case, punctuation and unit."""
    for key in (str, name_key, header_key, lambda header: header_key(split_header(header)[0])):
        # Only the table's headers lose their ending: `Hb (day 7)` does not ask for `Hb (day 1)`.
        aim = key(wanted) if key in (str, name_key) else header_key(wanted)
        found = [at for at, header in enumerate(headers) if key(header) == aim]
        if found and (aim or key is str):
            if len(found) > 1:
                raise RulesysError(f"`{wanted}` could be any of {len(found)} columns; rename one")
            return found[0]
    help = suggestion(wanted, headers)
    raise RulesysError(f"there is no column `{wanted}`" + (help and f"; {help}"))


def find_column(headers: Iterable[Hashable], name: str) -> Hashable:
    listed = list(headers)
    return listed[column_position([str(header) for header in listed], name)]


def _column_unit(binder: Binder, variable: Variable, header: str, given: str | None) -> Unit | None:
    name, stated = variable.name, binder.unit_in(variable.name, header)
    ending = split_header(header)[1]
    if given is not None:
        unit = find_unit(variable.units, str(given))
        if not unit:
            raise RulesysError(f"`{given}` is not a unit of `{name}`; {_declared(variable)}")
        if stated and stated.steps != unit.steps:
            raise RulesysError(
                f"the header `{header}` says {stated.name}, but the unit is given as "
                f"{unit.name}; correct one of them"
            )
        return unit
    if stated or variable.values or not ending:
        return stated
    # A header that the rulebase itself spells out confirms its own ending.
    own = [split_header(text)[1] for text in headers_of(variable)]
    if any(same_unit(ending, text) for text in own if text) or name_key(header) == name_key(name):
        return None
    if looks_like_unit(ending) if variable.units else names_unit(ending):
        way_out = (
            f"if it is one of those, say so with {option_text('units', name, 'UNIT')}"
            if variable.units
            else f'if the rules were made for {ending}, add `unit "{ending}"` to that input, or '
            f'`column "{header}"`, which keeps its approvals'
        )
        raise RulesysError(
            f"the column `{header}` is in {ending}, which is not a unit of `{name}`; "
            f"{_declared(variable)}; {way_out}"
        )
    return None


def option_text(option: str, name: str, value: str) -> str:
    return f'`{option}={{"{name}": "{value}"}}`'


def _declared(variable: Variable) -> str:
    if not variable.units:
        return "the rulebase declares no `unit` for it, so it cannot confirm one"
    return "the rulebase declares " + ", ".join(f"`{unit.name}`" for unit in variable.units)


def _one_of(variable: Variable, positions: list[int], headers: Sequence[str]) -> int:
    """A rulebase that says `column "CD4+"` does not mean the `CD4-` beside it."""
    if len(positions) == 1:
        return positions[0]
    literal = [at for at in positions if headers[at] in variable.columns]
    stems = {header_key(split_header(headers[at])[0]) for at in positions}
    if len(literal) == len(stems) == 1:
        return literal[0]
    first, second = (headers[at] for at in positions[:2])
    choice = option_text("columns", variable.name, "HEADER")
    choice = f"choose one with {choice}, or " if first != second else ""
    raise RulesysError(
        f"the columns `{first}` and `{second}` are both the input `{variable.name}`; "
        f"{choice}rename one"
    )


def _by_input(binder: Binder, given: Mapping[str, Given] | None, what: str) -> dict[str, Given]:
    if given is not None and not isinstance(given, Mapping):
        raise RulesysError(f"{what} is a mapping from inputs, not a {type(given).__name__}")
    named = {binder.require(name): value for name, value in (given or {}).items()}
    if len(named) < len(given or {}):
        raise RulesysError(f"an input is named twice among the {what}")
    return named


def _require_columns(
    rulebase: Rulebase, headers: Sequence[str], positions: dict[str, int], partial: bool
) -> None:
    absent = [v.name for v in rulebase.inputs if v.name not in positions]
    if not absent or (partial and positions):
        return
    taken = set(positions.values())
    spare = [header for at, header in enumerate(headers) if at not in taken]
    named = ", ".join(
        f"`{name}`" + (f" (is it `{close}`?)" if (close := nearest(name, spare)) else "")
        for name in absent[:20]
    )
    way_out = f"name the header with {option_text('columns', absent[0], 'HEADER')}"
    if positions:
        way_out += ", or take the input as unknown with `partial=True`"
    else:
        seen = ", ".join(f"`{header[:40]}`" for header in headers[:8])
        way_out = f"no header is that of an input (the headers start {seen}); {way_out}"
    raise RulesysError(f"there is no column for {named}: {way_out}")
