import json
from pathlib import Path

import pytest

import rulesys
from rulesys.records import evaluate_record, score_records

pytestmark = pytest.mark.filterwarnings("ignore::rulesys.formats.tables.TableNote")

SYSTEM = rulesys.parse(
    """
    use age, sex, creatinine, systolic, diabetes from "clinical"
    input warfarin values yes, no code rxnorm "11289"
    input pain range 0 to 10 code loinc "72514-3"
    output y rule always y = creatinine
    """
)
AT = "2024-01-15"
PATIENT = {"resourceType": "Patient", "id": "1", "gender": "female", "birthDate": "1950-06-01"}


def concept(code, system="http://loinc.org", **more):
    return {"coding": [{"system": system, "code": code, **more}]}


def resource(kind, **fields):
    fields = {"resourceType": kind, "subject": {"reference": "Patient/1"}} | fields
    return {key: value for key, value in fields.items() if value is not None}


def observation(value=1.2, unit="mg/dL", **fields):
    usual = {
        "status": "final",
        "code": concept("2160-0"),
        "effectiveDateTime": "2024-01-14T08:00:00+01:00",
        "valueQuantity": {"value": value, "code": unit, "system": "http://unitsofmeasure.org"},
    }
    return resource("Observation", **(usual | fields))


def bundle(*resources):
    entries = [own if "resource" in own else {"resource": own} for own in resources]
    return {"resourceType": "Bundle", "type": "collection", "entry": entries}


def values(*resources):
    return evaluate_record(SYSTEM, bundle(PATIENT, *resources), patient="1", at=AT).record.values


OLDER = observation(0.9, effectiveDateTime="2024-01-12")


@pytest.mark.parametrize(
    "fields, value",
    [
        ({}, "1.2"),
        ({"value": 176.8, "unit": "umol/L"}, "2"),
        ({"valueQuantity": {"value": 5, "comparator": ">", "unit": "mg/dl"}}, ">5"),
        ({"valueQuantity": None, "valueString": "<0.2 mg/dL"}, "<0.2"),
        ({"valueQuantity": {"value": 1.2}}, "1.2 (invalid)"),
        ({"effectiveDateTime": None, "effectivePeriod": {"start": "2024-01-13"}}, "1.2"),
        ({"code": {"text": "Serum creatinine"}}, "1.2"),
        ({"valueQuantity": None, "dataAbsentReason": concept("error")}, "0.9"),
        ({"status": "cancelled"}, "0.9"),
        ({"status": "entered-in-error"}, "0.9"),
        ({"modifierExtension": [{"url": "negated"}]}, "0.9"),
        ({"focus": [{"reference": "Patient/2"}]}, "0.9"),
        ({"effectiveDateTime": "2024-01-15T00:00:01+01:00"}, "0.9"),
        (
            {
                "effectiveDateTime": None,
                "effectivePeriod": {"start": "2024-01-14", "end": "2024-01-16"},
            },
            "0.9",
        ),
        ({"code": concept("2161-8", display="Creatinine")}, "0.9"),
        ({"code": concept("2160-0", "http://hospital.example/codes")}, "0.9"),
        ({"subject": {"reference": "Patient/11"}}, "0.9"),
        ({"subject": {"reference": "Group/1"}}, "0.9"),
        ({"subject": {"reference": "https://elsewhere.example/fhir/Patient/1"}}, "0.9"),
        ({"subject": None}, "0.9"),
        ({"subject": {"reference": "Patient/1/_history/3"}}, "1.2"),
    ],
)
def test_an_observation(fields, value):
    assert values(observation(**fields), OLDER)["creatinine"] == value


def test_a_patient_components_and_a_number_with_no_unit():
    part = {"code": concept("8480-6"), "valueQuantity": {"value": 128, "code": "mm[Hg]"}}
    pressure = observation(code=concept("85354-9"), valueQuantity=None, component=[part])
    pain = observation(3, "{score}", code=concept("72514-3"))
    assert values(pressure, pain) == {"age": "73", "sex": "female", "systolic": "128", "pain": "3"}


def status(code):
    return concept(code, "http://terminology.hl7.org/CodeSystem/condition-clinical")


@pytest.mark.parametrize(
    "fields, counts",
    [
        ({}, True),
        ({"code": concept("44054006", "http://snomed.info/sct")}, True),
        ({"verificationStatus": status("refuted")}, False),
        ({"verificationStatus": status("entered-in-error")}, False),
        ({"verificationStatus": status("differential")}, False),
        ({"clinicalStatus": status("resolved")}, False),
        ({"clinicalStatus": status("resolved"), "abatementDateTime": "2024-03-01"}, True),
        ({"abatementDateTime": "2023"}, False),
        ({"onsetDateTime": "2024-02-01"}, False),
        ({"onsetDateTime": "2024"}, False),
        ({"recordedDate": "2024-02-01"}, False),
    ],
)
def test_a_condition(fields, counts):
    code = concept("E11.9", "http://hl7.org/fhir/sid/icd-10-cm")
    usual = {"code": code, "clinicalStatus": status("active"), "onsetDateTime": "2015-03"}
    assert values(resource("Condition", **(usual | fields))).get("diabetes") == (
        "yes" if counts else None
    )


WARFARIN = concept("11289", "http://www.nlm.nih.gov/research/umls/rxnorm")
BY_REFERENCE = {
    "medicationCodeableConcept": None,
    "medicationReference": {"reference": "Medication/w"},
}


@pytest.mark.parametrize(
    "kind, fields, counts",
    [
        ("Request", {}, True),
        ("Request", BY_REFERENCE, True),
        ("Request", {"status": "stopped"}, False),
        ("Request", {"intent": "proposal"}, False),
        ("Request", {"doNotPerform": True}, False),
        ("Request", {"authoredOn": "2024-02-01"}, False),
        ("Statement", {}, True),
        ("Statement", {"status": "not-taken"}, False),
        ("Statement", {"effectivePeriod": {"end": "2024-01-14"}}, False),
        ("Statement", {"status": "completed", "effectivePeriod": {"end": "2024-01-15"}}, True),
    ],
)
def test_a_medicine(kind, fields, counts):
    usual = {"status": "active", "intent": "order", "medicationCodeableConcept": WARFARIN}
    listed = {"resourceType": "Medication", "id": "w", "code": WARFARIN}
    found = values(resource(f"Medication{kind}", **(usual | fields)), listed)
    assert found.get("warfarin") == ("yes" if counts else None)


def test_patients_of_two_servers_with_one_id_stay_apart():
    entries = [
        {"fullUrl": f"https://{host}.example/{own['resourceType']}/1", "resource": own}
        for host, value in (("a", 1), ("b", 2))
        for own in (PATIENT, observation(value, id="1"))
    ]
    assert list(score_records(SYSTEM, bundle(*entries), at=AT)["creatinine"]) == [1, 2]


def test_the_latest_version_of_a_resource_counts():
    first = observation(id="o", meta={"versionId": "9"})
    withdrawn = observation(id="o", meta={"versionId": "10"}, status="entered-in-error")
    assert "creatinine" not in values(first, withdrawn) | values(withdrawn, first)


def test_a_folder_of_bulk_files_reads_as_the_bundle_does(cli):
    people = [PATIENT, PATIENT | {"id": "2", "gender": "male"}]
    results = [OLDER, observation(3, subject={"reference": "Patient/2"})]
    Path("export").mkdir()
    for name, resources in (("Patient", people), ("Observation", results), ("log", [{"a": 1}])):
        Path(f"export/{name}.ndjson").write_text("".join(f"{json.dumps(r)}\n" for r in resources))
    Path("all.json").write_text(json.dumps(bundle(*results, *people), indent=1))
    folder, whole = (cli("score", "ckd", name, "--at", AT) for name in ("export", "all.json"))
    assert folder.code == 0 and folder.out == whole.out and ",73,male,3," in folder.out
    Path("export/Observation.ndjson").write_text(json.dumps(OLDER) + "\n" + json.dumps(OLDER)[:-9])
    assert "Observation.ndjson:2: this is not JSON" in cli("score", "ckd", "export").err


@pytest.mark.parametrize(
    "broken",
    [
        bundle(PATIENT, observation(code="2160-0")),
        bundle(PATIENT, observation(valueQuantity=[1])),
        bundle(PATIENT, observation(effectiveDateTime=5)),
        bundle(PATIENT, PATIENT | {"gender": "male"}),
        bundle(PATIENT) | {"entry": 3},
        bundle({"resource": {"id": "1"}}),
    ],
)
def test_a_resource_of_the_wrong_shape_is_named(broken):
    with pytest.raises(rulesys.RulesysError, match="the bundle"):
        evaluate_record(SYSTEM, broken)


@pytest.mark.parametrize(
    "dated",
    [
        observation(effectiveDateTime="01/14/2024"),
        observation(effectiveDateTime=None, effectivePeriod={"end": "2024/01/14"}),
        PATIENT | {"id": "2", "birthDate": "1.6.1950"},
        resource("Condition", code={"text": "diabetes"}, onsetDateTime="3/4/24"),
        resource("Condition", code={"text": "diabetes"}, abatementDateTime="05/2019"),
    ],
)
def test_a_date_in_another_spelling_is_refused_so_that_no_older_result_stands_in(dated):
    with pytest.raises(rulesys.RulesysError, match=r"entry 2: `.*` is not a date as FHIR writes"):
        values(dated, OLDER)


@pytest.mark.parametrize(
    "broken",
    [PATIENT | {"id": 2}, PATIENT | {"id": "\ud800"}, observation("\ud800"), observation(unit=[1])],
)
def test_a_field_that_should_be_text_is_named(broken):
    with pytest.raises(rulesys.RulesysError, match=r"entry 2: .* is not valid FHIR"):
        values(broken)


@pytest.mark.parametrize("number, at, egfr", [(1, "2019-05-03", 73.04), (2, "2020-01-17", 77.50)])
def test_the_public_bundles_give_their_egfr(number, at, egfr, shared):
    result = evaluate_record(rulesys.load("ckd"), shared / f"data/fhir/bundle_{number}.json", at=at)
    assert result["egfr"].value == pytest.approx(egfr, abs=0.005)


@pytest.mark.parametrize("kind", ["observation", " Observation "])
def test_a_misspelt_kind_of_resource_is_not_passed_over(kind):
    resources = [PATIENT, observation(), observation(resourceType=kind)]
    for source in (bundle(*resources), "\n".join(map(json.dumps, resources)).encode()):
        with pytest.raises(rulesys.RulesysError, match="write `Observation`"):
            evaluate_record(SYSTEM, source, at=AT)


@pytest.mark.parametrize("status", ["Cancelled", "ENTERED_IN_ERROR", "entered in error"])
def test_a_void_result_does_not_count_however_its_status_is_spelt(status):
    later = observation(9, status=status, effectiveDateTime="2024-01-14T20:00:00+01:00")
    assert values(observation(), later) == values(observation())


def test_a_list_of_resources_is_named_as_such(tmp_path):
    (path := tmp_path / "list.json").write_text(json.dumps([PATIENT, observation()]))
    with pytest.raises(rulesys.RulesysError, match="put the resources in a Bundle"):
        score_records(SYSTEM, path, at=AT)
