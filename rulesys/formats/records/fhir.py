"""FHIR R4 resources as results (hl7.org/fhir/R4). No reference is followed out of the files."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import pandas as pd
import pyarrow as pa

from rulesys.engine import Engine, State
from rulesys.formats.records.codes import Code, Match, ResultMatcher
from rulesys.formats.records.fhir_files import Entry, Resource, Resources
from rulesys.formats.records.source import ONGOING, RecordSource, Result, block_of
from rulesys.model import RulesysError

_RESULTS_IN_BLOCK = 50_000
_UCUM = "http://unitsofmeasure.org"
_VOID = "it is cancelled, refuted or entered in error"
_NOT_CURRENT = "it is over, with no date for its end"
_ORDERS = ("order", "original-order", "reflex-order", "filler-order", "instance-order")
_WHOLE_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_DATE = re.compile(r"\d{4}(?:-\d\d(?:-\d\d(?:[T ].+)?)?)?")


class _LeftOut(Exception):
    """Its text says why a resource does not count."""


class Fhir(RecordSource):
    def __init__(self, engine: Engine, name: str, resources: Resources) -> None:
        super().__init__(name)
        self.time_name = "a resource's time"
        self._engine, self._resources, self._matcher = engine, resources, ResultMatcher(engine)
        self._details: dict[str, tuple[str, str]] = {}
        self._addresses: dict[str, str] = {}
        """Each patient's name, by the address that references resolve to."""
        self._owners: dict[str, str] = {}
        """The reverse."""
        self._medicines: dict[str, Any] = {}

    def details(self) -> pd.DataFrame:
        rows = [(name, *own) for name, own in self._details.items()]
        return pd.DataFrame(rows, columns=["patient", "gender", "birth_date"], dtype=object)

    def blocks(self) -> Iterator[pa.Table]:
        for entry in self._resources.of("Patient", "Medication"):
            with entry.faults():
                self._learn(entry)
        results = self._all_results()
        while part := list(islice(results, _RESULTS_IN_BLOCK)):
            yield block_of(part)
        self.patients = pa.array(set(self._addresses.values()), pa.string())

    def _learn(self, entry: Entry) -> None:
        resource, address = entry.resource, entry.address
        if resource["resourceType"] == "Medication":
            self._medicines[address] = resource.get("code")
            return
        name = resource.get("id") or address
        _require_text(name, address)
        if self._owners.setdefault(name, address) != address:
            name = address  # two servers' patients with one id are still two
        born = _date(resource.get("birthDate"))
        if born and not _WHOLE_DATE.match(born):
            self.left_out["a date of birth lacks its day"] += 1
            born = ""
        gender = resource.get("gender")
        details = gender if gender in ("male", "female") else "", born
        if self._details.setdefault(name, details) != details:
            raise RulesysError(f"the patient `{name}` appears twice, with different details")
        self._addresses[address] = name

    def _all_results(self) -> Iterator[Result]:
        readers = {
            "Observation": self._observation,
            "Condition": self._condition,
            "MedicationRequest": self._request,
            "MedicationStatement": self._statement,
        }
        for entry in self._resources.of(*readers):
            with entry.faults():
                try:
                    results = list(readers[entry.resource["resourceType"]](entry))
                    _require_text(*chain(*results))
                    yield from results
                except _LeftOut as reason:
                    self.left_out[str(reason)] += 1

    def _patient(self, entry: Entry) -> str:
        resource = entry.resource
        if resource.get("modifierExtension") or resource.get("implicitRules"):
            raise _LeftOut("it has an extension that changes its meaning")
        reference = resource.get("subject", {}).get("reference", "")
        address = entry.resolve(reference)
        if address in self._addresses:
            return self._addresses[address]
        if not re.search(r"(^|/)Patient/[^/]+$|^urn:", address):
            raise _LeftOut("its subject is not a patient")
        # No Patient came with it. An id alone could be another's, so only a plain one is shortened.
        plain = address.removeprefix("Patient/")
        name = plain if self._owners.setdefault(plain, address) == address else address
        return self._addresses.setdefault(address, name)

    def _matches(self, concept: Resource | None) -> list[Match]:
        codings = (concept or {}).get("coding", [])
        codes = tuple(Code(c.get("system") or "?", c["code"]) for c in codings if c.get("code"))
        names = [
            (concept or {}).get("text"),
            *(c.get(k) for k in ("display", "code") for c in codings),
        ]
        found = self._matcher.find(codes, tuple(filter(None, names)))
        if not found and any(names):
            self.unread[next(filter(None, names))] += 1
        return found

    def _observation(self, entry: Entry) -> Iterator[Result]:
        resource = entry.resource
        parts = [resource, *resource.get("component", [])]
        wanted = [(part, match) for part in parts for match in self._matches(part.get("code"))]
        if not wanted:
            return
        if _status(resource) in ("cancelled", "entered-in-error", "registered"):
            raise _LeftOut(_VOID)
        if resource.get("focus"):
            raise _LeftOut("it is of someone or something other than the patient")
        period = resource.get("effectivePeriod", {})
        times = resource.get("effectiveDateTime"), resource.get("effectiveInstant")
        others = period.get("end"), period.get("start"), resource.get("issued")
        time = _date(next(filter(None, (*times, *others)), ""))
        if time and not _WHOLE_DATE.match(time):
            raise _LeftOut("its date lacks its day")
        patient = self._patient(entry)
        for part, match in wanted:
            if part.get("modifierExtension"):
                raise _LeftOut("it has an extension that changes its meaning")
            value, unit = self._value(part, match.input)
            yield Result(patient, match.input, time, value, unit or match.unit)

    def _value(self, part: Resource, name: str) -> tuple[str, str]:
        """With its unit. It is empty if the value is absent."""
        key = next((key for key in part if key.startswith("value")), None)
        value, reader = part[key] if key else {}, self._engine.readers[name]
        if key == "valueQuantity":
            if value.get("value") is None:
                return "", ""
            return f"{value.get('comparator', '')}{value['value']}", self._unit(value, name)
        if key == "valueRange":
            low, high = (value.get(end, {}) for end in ("low", "high"))
            units = {self._unit(end, name) for end in (low, high) if end}
            ends = low.get("value"), high.get("value")
            if len(units) != 1 or ends == (None, None):
                return "(a range with no one unit)", ""
            if None in ends:
                return (f"<={ends[1]}" if ends[0] is None else f">={ends[0]}"), units.pop()
            return f"{ends[0]}..{ends[1]}", units.pop()
        if key == "valueCodeableConcept":
            spelt = [c.get(k) for c in value.get("coding", []) for k in ("code", "display")]
            texts = list(filter(None, [value.get("text"), *spelt[::-1]])) or [""]
            # The code of a concept is no measurement.
            fitting = (
                t for t in texts if reader.variable.values and reader.read(t).state == State.KNOWN
            )
            return next(fitting, f"({texts[0]})" if texts[0].isdigit() else texts[0]), ""
        if key in ("valueString", "valueInteger", "valueBoolean"):
            return str(value), ""
        return ("", "") if key is None else (f"({key})", "")

    def _unit(self, quantity: Resource, name: str) -> str:
        """The UCUM code if there is one, since the other is only for display."""
        coded = quantity.get("code") if quantity.get("system", _UCUM) == _UCUM else None
        unit = coded or quantity.get("unit") or quantity.get("code") or ""
        # `{score}` and `1` are UCUM's ways to say that a number has no unit.
        is_plain = (
            re.fullmatch(r"\{[^{}]*\}|1", unit) and not self._engine.readers[name].variable.units
        )
        return "" if is_plain else unit

    def _present(
        self, entry: Entry, matches: list[Match], starts: Iterable[Any], end: str
    ) -> Iterator[Result]:
        """From the last of its starts: what was not yet recorded was not yet known."""
        start = max(map(_last_day, map(_date, filter(None, starts))), key=_sortable, default="")
        end = _first_day(_date(end))
        for match in matches:
            yield Result(self._patient(entry), match.input, start, "yes", "", end)

    def _yes_no(self, concept: Resource | None) -> list[Match]:
        variables = self._engine.rulebase.variables
        return [match for match in self._matches(concept) if variables[match.input].is_yes_no]

    def _condition(self, entry: Entry) -> Iterator[Result]:
        resource = entry.resource
        if not (matches := self._yes_no(resource.get("code"))):
            return
        verified, clinical = (
            _codes(resource.get(f"{k}Status")) for k in ("verification", "clinical")
        )
        if verified & {"refuted", "entered-in-error"}:
            raise _LeftOut(_VOID)
        if verified & {"unconfirmed", "provisional", "differential"}:
            raise _LeftOut("the diagnosis is not confirmed")
        period = resource.get("abatementPeriod", {})
        end = resource.get("abatementDateTime") or period.get("start") or period.get("end")
        abated = any(key.startswith("abatement") and resource[key] is not False for key in resource)
        if not end and (abated or clinical & {"inactive", "remission", "resolved"}):
            raise _LeftOut(_NOT_CURRENT)
        starts = resource.get("onsetDateTime"), resource.get("onsetPeriod", {}).get("start")
        yield from self._present(
            entry, matches, [*starts, resource.get("recordedDate")], end or ONGOING
        )

    def _medicine(self, entry: Entry) -> list[Match]:
        resource = entry.resource
        concept = resource.get("medicationCodeableConcept")
        if reference := resource.get("medicationReference", {}).get("reference"):
            contained = (
                own for own in resource.get("contained", []) if f"#{own.get('id')}" == reference
            )
            codes = (own.get("code") for own in contained)
            concept = next(codes, None) or self._medicines.get(entry.resolve(reference))
        return self._yes_no(concept)

    def _request(self, entry: Entry) -> Iterator[Result]:
        resource = entry.resource
        if not (matches := self._medicine(entry)):
            return
        if resource.get("doNotPerform") or resource.get("intent", "order") not in _ORDERS:
            raise _LeftOut("the medicine is not ordered")
        doses = resource.get("dosageInstruction", [])
        periods = [
            dose.get("timing", {}).get("repeat", {}).get("boundsPeriod", {}) for dose in doses
        ]
        ends = [period.get("end") for period in periods]
        end = max(ends, key=_sortable) if ends and all(ends) else None
        start = min((period.get("start", "") for period in periods), key=_sortable, default="")
        yield from self._taken(entry, matches, [resource.get("authoredOn"), start], end)

    def _statement(self, entry: Entry) -> Iterator[Result]:
        resource, period = entry.resource, entry.resource.get("effectivePeriod", {})
        if matches := self._medicine(entry):
            starts = (
                resource.get("effectiveDateTime"),
                period.get("start"),
                resource.get("dateAsserted"),
            )
            yield from self._taken(entry, matches, starts, period.get("end"))

    def _taken(
        self, entry: Entry, matches: list[Match], starts: Iterable[Any], end: str | None
    ) -> Iterator[Result]:
        status = _status(entry.resource)
        if status in ("cancelled", "entered-in-error", "not-taken"):
            raise _LeftOut(_VOID)
        if status != "active" and not (status == "completed" and end):
            raise _LeftOut("the medicine is not being taken")
        # A period includes the whole of its last day.
        if end and _WHOLE_DATE.fullmatch(end):
            end = str((pd.Timestamp(end) + pd.Timedelta(days=1)).date())
        yield from self._present(entry, matches, starts, end or ONGOING)


def _status(resource: Resource) -> str:
    """A result that is `Cancelled` or `entered in error` must not count for its spelling."""
    return "-".join(str(resource.get("status")).lower().replace("_", " ").split())


def _codes(status: Resource | str | None) -> set[str]:
    """Before R4 a status was just its code."""
    if isinstance(status, dict):
        return {own.get("code") for own in status.get("coding", [])} or {
            status.get("text", "").lower()
        }
    return {status or ""}


def _require_text(*fields: str) -> None:
    """Fails here, where the resource is known, on what Arrow would later refuse as text."""
    "".join(fields).encode()


def _date(text: str | None) -> str:
    if text and not _DATE.fullmatch(text):
        raise RulesysError(f"`{text[:60]}` is not a date as FHIR writes it, such as 2024-01-31")
    return text or ""


def _sortable(time: str) -> pd.Timestamp:
    return pd.to_datetime(_date(time) or "1800-01-01", utc=True, format="ISO8601")


def _first_day(date: str) -> str:
    """Of a date that may be just a year or a month."""
    return date + "-01-01"[len(date) - 4 :] if len(date) < 10 else date


def _last_day(date: str) -> str:
    return str(pd.Period(date).end_time.date()) if len(date) < 10 else date
