import hashlib
import json
import os
import stat
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import nullcontext
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import pytest

import rulesys
from rulesys.analysis.seals import seal_of
from rulesys.audit import EvaluationLog, require_accepted
from rulesys.model import RulesysError
from rulesys.review.editing.edits import Conflict, accept_rest, decide

RULES = """rulebase "Jaundice"
  version "3"

input bilirubin
  unit "mg/dL", "umol/L" / 17.1
  range 0 to 90

output action
  values refer, reassure

rule high if bilirubin >= 3 then action is refer
rule low if bilirubin < 3 then action is reassure
"""


def reviewed(text, *names, verdict="accepted"):
    model = rulesys.parse(text).model
    for rule in (rule for rule in model.rules if rule.name in names):
        (line,) = (line for line in text.splitlines() if line.startswith(f"rule {rule.name} "))
        mark = f'  {verdict} by "test" on 2025-01-01 seal "{seal_of(model, rule)}"'
        text = text.replace(line, f"{line}\n{mark}")
    return text


def logged(path="log.jsonl"):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


@pytest.fixture
def rules(cli):
    Path("j.rules").write_text(RULES)
    return "j.rules"


def test_a_result_and_a_summary_name_their_rulebase(cli, rules):
    text = reviewed(RULES, "high")
    Path(rules).write_text(text)
    Path("t.csv").write_text("bilirubin\n4\n")
    expected = {
        "title": "Jaundice",
        "version": "3",
        "hash": hashlib.sha256(text.encode()).hexdigest(),
        "uses": [],
        "rules": 2,
        "approved": 1,
        "rulesys": version("rulesys"),
    }
    printed = json.loads(cli("eval", rules, "bilirubin=4", "--json").out)
    assert printed["rulebase"] == expected
    assert printed == rulesys.load(rules).evaluate(bilirubin="4").to_dict()
    scored = cli("score", rules, "t.csv", "--json")
    assert json.loads(scored.out)["rulebase"] == expected
    assert f"Jaundice, version 3; hash {expected['hash'][:12]}; 1 of 2 rules approved" in scored.err


def test_the_hash_and_the_approvals_cover_what_is_used(cli, rules):
    text = 'use action from "j"\noutput n\nrule own if action is refer then n = 1\n'
    Path("top.rules").write_text(text)
    before = rulesys.load("top.rules").identity()
    Path(rules).write_text(reviewed(RULES, "high", "low"))
    after = rulesys.load("top.rules").identity()
    assert before["hash"] != after["hash"]
    assert (after["uses"], after["rules"], after["approved"]) == (["j.rules"], 3, 2)


def test_only_approvals_that_hold_are_enough():
    approved = reviewed(RULES, "high", "low")
    require_accepted(rulesys.parse(approved))
    require_accepted(rulesys.parse(reviewed(reviewed(RULES, "high"), "low", verdict="rejected")))
    with pytest.raises(RulesysError, match=r"1 rule: high \(changed since its approval\)"):
        require_accepted(rulesys.parse(approved.replace(">= 3", ">= 30")))
    with pytest.raises(RulesysError, match="1 rule: low;"):
        require_accepted(rulesys.parse(reviewed(RULES, "high")))


@pytest.mark.parametrize("command", [("eval", "bilirubin=4"), ("score", "t.csv"), ("repl",)])
def test_each_command_can_require_approval(cli, rules, command):
    Path("t.csv").write_text("bilirubin\n4\n")
    call = command[0], rules, *command[1:], "--require-accepted"
    run = cli(*call, stdin="bilirubin 4\n")
    assert (run.code, run.out) == (2, "") and "no approval holds for 2 rules" in run.err
    Path(rules).write_text(reviewed(RULES, "high", "low"))
    assert "refer" in cli(*call, stdin="bilirubin 4\n").out


def test_the_repl_cannot_load_its_way_round_approval(cli, rules):
    Path("ok.rules").write_text(reviewed(RULES, "high", "low"))
    run = cli("repl", "ok.rules", "--require-accepted", stdin="load liver\nbilirubin 4\n")
    assert "no approval holds" in run.out and "* action  refer" in run.out


def test_nothing_is_logged_unless_asked(cli, rules):
    cli("eval", rules, "bilirubin=4")
    cli("repl", rules, stdin="bilirubin 4\n")
    assert [path.name for path in Path().iterdir()] == [rules]


def test_eval_and_the_repl_log_alike(cli, rules):
    cli("eval", rules, "bilirubin=4", "--log", "log.jsonl")
    lines = "bilirubin 4\nwhy\nwhat if bilirubin = 1\nbilirubin 17.1 umol/L\nundo\n"
    cli("repl", rules, "--log", "log.jsonl", stdin=lines)
    entries = logged()
    values = [entry["patient"]["bilirubin"] for entry in entries]
    assert values == ["4 mg/dL", "4 mg/dL", "17.1 umol/L", "4 mg/dL"]
    assert [e["outputs"]["action"]["value"] for e in entries[1:3]] == ["refer", "reassure"]
    assert entries[0] | {"logged": ""} == entries[1] | {"logged": ""}


@pytest.mark.skipif(os.name != "posix", reason="file modes")
def test_only_its_owner_can_read_a_log(cli, rules):
    for _ in range(2):
        cli("eval", rules, "bilirubin=4", "--log", "log.jsonl")
        assert stat.S_IMODE(Path("log.jsonl").stat().st_mode) == 0o600
        Path("log.jsonl").chmod(0o644)


@pytest.mark.parametrize("name", ["j.rules", ".", "nowhere/log.jsonl"])
def test_no_answer_is_given_that_could_not_be_logged(cli, rules, name):
    run = cli("eval", rules, "bilirubin=4", "--log", name)
    assert (run.code, run.out) == (2, "") and "log" in run.err
    assert Path(rules).read_text() == RULES


def test_threads_and_a_line_cut_short_lose_no_entry(tmp_path):
    path, system = tmp_path / "log.jsonl", rulesys.parse(RULES)
    path.write_text('{"logged": "2025-')
    log = EvaluationLog(path)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: log.append(system.evaluate(bilirubin=n)), range(40)))
    first, *rest = (entry for _, entry in log.entries())
    assert first is None
    assert {e["patient"]["bilirubin"] for e in rest} == {f"{n} mg/dL" for n in range(40)}


def test_a_line_that_another_process_is_writing_is_not_taken_as_cut_short(tmp_path):
    fcntl = pytest.importorskip("fcntl")
    log, result = EvaluationLog(tmp_path / "log.jsonl"), rulesys.parse(RULES).evaluate(bilirubin=1)
    log.append(result)
    line = log.path.read_bytes()
    with ThreadPoolExecutor(1) as pool, log.path.open("ab", 0) as other:
        fcntl.flock(other, fcntl.LOCK_EX)
        other.write(line[:20])
        wait([pool.submit(log.append, result)], timeout=0.2)
        other.write(line[20:])
    assert len(logged(log.path)) == 3


def test_diff_replays_a_log_in_the_units_that_were_meant(cli, rules):
    for value in ("2", "2.6", "4", "?"):
        cli("eval", rules, f"bilirubin={value}", "--log", "log.jsonl")
    cli("eval", "tipper", "service=3", "--log", "log.jsonl")
    # 43 umol/L is 2.51 mg/dL, so only the patient with 2.6 crosses.
    new = RULES.replace('"mg/dL", "umol/L" / 17.1', '"umol/L", "mg/dL" * 17.1')
    Path("new.rules").write_text(new.replace("= 3 ", "= 43 ").replace("< 3 ", "< 43 "))
    run = cli("diff", rules, "new.rules", "--data", "log.jsonl")
    assert "results change for 1 of 4 patients" in run.out
    assert "line 2 (logged " in run.out and "reassure -> refer" in run.out
    assert "left out 1 evaluation by other rulebases" in run.err


def test_diff_refuses_to_guess_what_another_window_would_pick(cli):
    Path("labs.csv").write_text(
        "patient,time,test,value,unit\nA,2024-01-10,creatinine,1,mg/dL\n"
        "A,2024-01-14,creatinine,2,mg/dL\n"
    )
    cli("eval", "aki", "--patient", "labs.csv", "--at", "latest", "--log", "log.jsonl")
    assert "change for 0 of 1 patient" in cli("diff", "aki", "aki", "--data", "log.jsonl").out
    Path("new.rules").write_text(rulesys.load("aki").text.replace("in 7 days", "in 3 days"))
    run = cli("diff", "aki", "new.rules", "--data", "log.jsonl")
    assert run.code == 2 and "picks `low_7d` differently" in run.err


TRIAGE = """input pulse  output action values refer, repeat, reassure  ordered  cutoff refer = 0.4
rule fast if pulse > 130 then action is refer
rule raised if pulse > 100 then action is repeat
rule rest otherwise action is reassure
"""


@pytest.mark.parametrize(
    ("kept", "cutoff", "lapsed"),
    [
        ([0, 1, 2], 0.4, None),
        ([2, 0, 1], 0.4, None),
        ([1, 0, 2], 0.4, "2 rules: raised .*, fast "),
        ([0, 2], 0.4, "1 rule: rest "),
        ([0, 1, 2], 0.9, "3 rules"),
    ],
)
def test_an_edit_to_the_order_or_a_cutoff_after_sign_off_is_refused(kept, cutoff, lapsed):
    model = rulesys.parse(TRIAGE).model
    signed = decide(model, [0, 1, 2], "accepted", "A reviewer").apply(model)
    pulse, action = signed.variables.values()
    action = replace(action, cutoffs=(("refer", cutoff),))
    edited = replace(signed, declarations=(pulse, action, *(signed.rules[at] for at in kept)))
    system = rulesys.System.of_model(edited)
    with pytest.raises(rulesys.RulesysError, match=lapsed) if lapsed else nullcontext():
        require_accepted(system)


def test_a_decision_is_not_sealed_on_a_cutoff_that_the_reviewer_has_not_seen():
    seen, now = (rulesys.parse(text).model for text in (TRIAGE, TRIAGE.replace("0.4", "0.9")))
    with pytest.raises(Conflict, match="the output of rule fast has changed"):
        decide(seen, [0], "accepted", "A reviewer").apply(now)
    assert accept_rest(seen, [0, 1, 2], "A reviewer").apply(now) == now


def test_new_approvals_hold_where_they_are_used_and_in_a_flat_copy(cli):
    model = rulesys.parse(TRIAGE).model
    signed = decide(model, [0, 1, 2], "accepted", "A reviewer").apply(model)
    rulesys.System.of_model(signed).save("triage.rules")
    Path("top.rules").write_text(
        'use action from "triage" output n rule if action is refer then n = 1'
    )
    top = rulesys.load("top.rules")
    assert [own.identity()["approved"] for own in (top, top.flattened())] == [3, 3]
