import datetime
import hashlib
import pickle

import pytest

from rulesys.analysis.seals import canonical_form, decision_seal, outdated, seal_of
from rulesys.language import checked_text, parse_rulebase
from rulesys.model import Review

TEXT = """
input ast unit "U/L" term high = rises(40, 80) term low = falls(10, 20)
input alt unit "U/L"
input sex values male, female
let limit = by sex (male: 33, female: 25)
let ratio = sqrt(alt / limit) ^ 2 - -1
  term raised = sigmoid(2, 3) against sugeno(0.5)
output action values watch, refer
output risk range 0 to 1 term big = triangle(0.5, 1, 1)
rule first
  if ast is very high and (ratio is raised or not sex is male) and ast > 2 * alt
    and at least 1 of (alt is unknown, alt != 7)
  then action is refer with (0.8, 0.1) and risk is big
  weight 0.9
rule second otherwise action is watch
"""


def seal(text):
    rulebase = parse_rulebase(text)
    return seal_of(rulebase, rulebase.rules[0])


def edited(old, new):
    assert old in TEXT
    return TEXT.replace(old, new)


def test_the_canonical_form_is_the_one_derived_by_hand():
    rulebase = parse_rulebase('input X unit "g" output y rule if X > 2 then y = 1')
    one, two = "3ff0000000000000", "4000000000000000"
    form = f"(rule {one} (if (< {two} (input x 67)) (then (output y) average {one})))"
    assert canonical_form(rulebase, rulebase.rules[0]) == form
    assert seal_of(rulebase, rulebase.rules[0]) == hashlib.sha256(form.encode()).hexdigest()[:8]


def test_seals_already_in_users_files_still_hold():
    # If this fails, every approval ever saved would be reported as outdated. Do not update it.
    rulebase = parse_rulebase(TEXT)
    assert [seal_of(rulebase, rule) for rule in rulebase.rules] == ["7a4d887f", "aa452bec"]


def test_formatting_keeps_a_seal():
    assert seal(checked_text(parse_rulebase(TEXT))) == seal(TEXT)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("rule first", "rule renamed # with a comment"),
        ("ast", "AST"),
        ("high", "elevated"),
        ("ratio", "quotient"),
        ("U/L", "u / l"),
        ("input alt", 'input alt "Alanine transaminase" range 0 to 9000 typical 30'),
        ("rises(40, 80)", "rises(40.0, 8e1)"),
        ("falls(10, 20)", "falls(1, 2)"),
        ("male: 33, female: 25", "female: 25, male: 33"),
        ("values male, female", "values female, male"),
        ("ratio is raised or not sex is male", "sex is not male or ratio is raised"),
        ("ast > 2 * alt", "alt * 2 < ast"),
        ("values watch, refer", "values watch, refer cutoff refer = 0.3 using and = min"),
        ("weight 0.9", 'weight 0.9 because "so" rejected by "A" on 2026-01-02'),
        ("otherwise action is watch", "if ast is low then action is watch"),
    ],
)
def test_what_does_not_change_the_meaning_keeps_the_seal(old, new):
    assert seal(edited(old, new)) == seal(TEXT)


def test_each_change_of_meaning_gives_another_seal():
    edits = [
        ("rises(40, 80)", "rises(40, 80.0000001)"),
        ("rises(40, 80)", "falls(40, 80)"),
        ("male: 33", "male: 34"),
        ("alt / limit", "limit / alt"),
        ("sugeno(0.5)", "sugeno(0.6)"),
        ("very high", "somewhat high"),
        ("raised or", "raised and"),
        ("ast > 2", "ast >= 2"),
        ("ast > 2", "ast < 2"),
        ("at least 1", "at least 2"),
        ("is unknown", "is not unknown"),
        ("(0.8, 0.1)", "(0.8, 0.2)"),
        ("action is refer", "action is watch"),
        ("triangle(0.5, 1, 1)", "triangle(0.6, 1, 1)"),
        ("weight 0.9", "weight 0.8"),
        ('alt unit "U/L"', 'alt unit "ukat/L"'),
        ("values watch, refer", "values watch, refer using and = product"),
        ("values watch, refer", "values watch, refer ordered"),
        ("values watch, refer", "values watch, refer method vote"),
    ]
    assert len({seal(TEXT), *(seal(edited(*edit)) for edit in edits)}) == len(edits) + 1


def test_only_a_seal_that_differs_is_outdated():
    rulebase = parse_rulebase(TEXT)
    reviews = [
        Review("accepted", "A", datetime.date(2026, 1, 2), seal=written)
        for written in ("", seal(TEXT), seal(TEXT).upper(), "00000000")
    ]
    assert [outdated(rulebase, rulebase.rules[0], r) for r in reviews] == [False] * 3 + [True]


SCORE = """
input cr  unit "mg/dL", "umol/L" / 88.4  fresh 7 days  code loinc "1", "2"
input low  lowest of earlier cr in 48 hours
input age  years since born
input fever  values yes, no
let frail = age > 80 and cr >= 221 "umol/L"
output y
rule if frail then y = by low (< 1: 2, else: 3) + round(count(fever, age > 1), 1)
"""


def test_the_canonical_form_of_bands_and_counts_is_the_one_derived_by_hand():
    text = (
        "input x input f values yes, no output y rule if f then y = by x (<= 2: 1, else: count(f))"
    )
    rulebase = parse_rulebase(text)
    one, two, f = "3ff0000000000000", "4000000000000000", "(is (input f) yes)"
    bands = f"(bands (input x) (<= {two} {one}) (count {f}))"
    form = f"(rule {one} (if {f} (then (output y) average {bands})))"
    assert canonical_form(rulebase, rulebase.rules[0]) == form


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("frail", "weak"),
        ("if frail", "if frail is yes"),
        ('221 "umol/L"', "2.5"),
        ("48 hours", "2 days"),
        ('"1", "2"', '"2" code loinc "1"'),
        ("fever, age > 1", "age > 1, fever"),
        ("values yes, no", 'values yes "Feverish", no'),
        ("output y", "output y internal population shares fever (yes: 5%, no: 95%)"),
        ("output y", 'output y rulebase "t" learned from 9 rows'),
    ],
)
def test_other_spellings_of_a_score_keep_its_seal(old, new):
    assert old in SCORE and seal(SCORE.replace(old, new)) == seal(SCORE)


def test_each_change_to_a_score_gives_another_seal():
    edits = [
        *(("< 1", "<= 1"), ("< 1", "< 2"), ("2, else: 3", "3, else: 2"), ("), 1)", "), 2)")),
        *(("221", "222"), ("88.4", "88"), ("80 and", "80 or"), ("if frail", "if not frail")),
        *(("lowest", "highest"), ("earlier ", ""), ("48", "47"), ("7 days", "8 days")),
        *(("years", "days"), ("born", "admitted"), ('"2"', '"3"'), ("(fever", "(not fever")),
        ("output y", "using and = product output y"),
    ]
    assert len({seal(SCORE), *(seal(SCORE.replace(*edit)) for edit in edits)}) == len(edits) + 1


def test_a_decisions_seal_is_the_one_derived_by_hand():
    # Such seals are in users' files too, so this form must not change either.
    rulebase = parse_rulebase(
        "input x output y values a, b ordered cutoff b = 1 default a "
        "rule otherwise y is a rule if x > 2 then y is b"
    )
    rule = rulebase.rules[0]
    context = "(y (b 3ff0000000000000) (default a) (rank 1))"
    form = f"(decision {canonical_form(rulebase, rule)} {context})"
    assert decision_seal(rulebase, rule) == hashlib.sha256(form.encode()).hexdigest()[:8]
    copy = pickle.loads(pickle.dumps(rulebase))
    assert decision_seal(copy, copy.rules[0]) == decision_seal(rulebase, rule)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("watch, refer", "watch, refer cutoff refer = 0.3"),
        ("watch, refer", "watch, refer minimum 0.6"),
        ("watch, refer", "watch, refer default watch"),
        ("range 0 to 1", "range 0 to 0.8"),
        ("range 0 to 1", "range 0 to 1 using aggregation = sum"),
    ],
)
def test_an_outputs_settings_outdate_a_new_decision_but_not_a_stored_one(old, new):
    before, after = parse_rulebase(TEXT), parse_rulebase(edited(old, new))
    seals = (sealing(before, before.rules[0]) for sealing in (decision_seal, seal_of))
    reviews = [Review("accepted", "A", datetime.date(2026, 1, 2), seal=own) for own in seals]
    assert [outdated(before, before.rules[0], review) for review in reviews] == [False, False]
    assert [outdated(after, after.rules[0], review) for review in reviews] == [True, False]
