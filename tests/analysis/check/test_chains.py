"""An output far down a chain is cleared alone, or else gets the full search."""

import pytest

import rulesys
from rulesys.analysis.check import chains, check, checking
from tests.support.random_rulebases import random_rulebase

TERMS = "range 0 to 10 term low = falls(0, 10) term high = rises(0, 10)"
LINKS = {
    "average": "output {y} {terms} rule if {x} is low then {y} = 1 "
    "rule if {x} is high then {y} = 4",
    "terms": "output {y} {terms} rule if {x} is low then {y} is high rule otherwise {y} is low",
    "total": "output {y} range 0 to 10 method sum rule if {x} > 3 then {y} = 3 rule always {y} = 1",
    "classes": "output {y}_is values up, down ordered rule if {x} > 6 then {y}_is is up "
    "rule if {x} <= 6 then {y}_is is down "
    "output {y} range 0 to 10 rule if {y}_is is up then {y} = 2 rule otherwise {y} = 8",
}


def chain(link, count, more=""):
    links = (LINKS[link].format(x=f"y{n}", y=f"y{n + 1}", terms=TERMS) for n in range(count))
    return rulesys.parse("\n".join([f"input y0 {TERMS}", *links, more])).engine


@pytest.mark.parametrize("link", LINKS)
def test_only_the_start_of_a_sound_chain_is_searched_whole(link, monkeypatch):
    searched, space = [], checking.Space
    monkeypatch.setattr(checking, "Space", lambda *given: searched.append(given) or space(*given))
    checkup = check(chain(link, 12))
    assert checkup.complete and {f.code for f in checkup.findings} <= {"unused_term"}
    assert 0 < len(searched) <= 6


@pytest.mark.parametrize(
    ("more", "codes"),
    [
        # From the second link on, every value lies between 1.3 and 2.2.
        ("output z rule if y6 < 5 then z = 1", set()),
        ("output z rule if y6 < 1 then z = 1 rule otherwise z = 0", {"never_fires"}),
        ("output z rule if y6 > 9 or y0 >= 0 then z = 1", {"unreachable"}),
        ("output z rule if y6 < 5 and y0 < 5 then z = 1", {"gap"}),
        (
            "output z method average rule always z = y6 rule if y0 > 1 then z = y6 + 99",
            {"conflict"},
        ),
        ("output z ordered rule if y6 < 5 then z = 1 rule if y0 > 1 then z = 2", {"silenced"}),
        (
            "output z range 0 to 2 method sum rule if y6 > 5 or y0 > 5 then z = 3",
            {"unreachable", "out_of_range"},
        ),
    ],
)
def test_the_end_of_a_chain_is_judged_by_the_values_that_reach_it(more, codes):
    checkup = check(chain("average", 6, more))
    found = {finding.code for finding in checkup.findings} - {"unused_term"}
    assert checkup.complete and found == codes


@pytest.mark.parametrize("seed", range(12))
def test_the_shortcut_changes_no_finding(seed, monkeypatch):
    engine = rulesys.parse(random_rulebase(seed, crisp=True, methods=("sum", "strongest"))).engine
    found = []
    for depth in (0, 99):
        monkeypatch.setattr(chains, "_FAR_DOWN", depth)
        found.append(check(engine))
    assert found[0] == found[1]
