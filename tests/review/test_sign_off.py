"""An approval is of the text that this reviewer saw, under this reviewer's name."""

import multiprocessing
import random
import re

import pytest

import rulesys
from rulesys.analysis.seals import decision_seal
from rulesys.review.editing.decisions import record_decision
from rulesys.review.editing.side_files import log_path
from rulesys.review.reminders import reminders
from tests.review.pages import Page
from tests.support import clinic

START, INFLAMED, COUGHING = range(3)
MOVE = {"action": "reshape", "variable": "crp", "term": "high", "numbers": [30, 60]}


@pytest.fixture
def path(tmp_path):
    return clinic.write(tmp_path)[0]


def marks(path):
    rules = rulesys.load(path).model.rules
    return [[f"{r.by} {r.verdict}" for r in rule.reviews] for rule in rules]


def change_on_disk(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def the_rest(html):
    return [int(card["data-rule"]) for card in html.having("data-rest")]


def test_a_change_from_disk_is_shown_and_left_out_until_it_is_read(path):
    page = Page(path)
    change_on_disk(path, "cough is yes  then", "cough is no then")
    change_on_disk(path, "test ", "rule extra always verdict is well with 1 points\ntest ")
    shown = page.get("state")
    assert "Was If cough is yes" in shown.text and "Now If cough is no" in shown.text
    assert "Someone else added this rule" in shown.text and the_rest(shown) == [START, INFLAMED]
    assert "read the change first" in page.post("change", action="accept", rules=[COUGHING]).text
    assert the_rest(page.post("read", rule=COUGHING)) == [START, INFLAMED, COUGHING]
    assert the_rest(page.tab("B").get("state")) == [START, INFLAMED]

    change_on_disk(path, "cough is no then", "cough is yes  then")  # as it was at first
    assert the_rest(page.get("state")) == [START, INFLAMED]


def test_ones_own_edit_is_read_and_a_colleagues_is_not(path):
    page = Page(path)
    assert the_rest(page.post("change", **MOVE)) == [START, INFLAMED, COUGHING]
    shown = page.tab("B").get("state")
    assert the_rest(shown) == [START, COUGHING] and "term high changed by A" in shown.text


def test_accepting_the_rest_replaces_no_decision_and_skips_what_changed(path):
    page = Page(path)
    stale = page.tab("A")
    page.post("change", action="reject", rules=[START])
    change_on_disk(path, "2.5 points", "9 points")
    shown = stale.post("change", action="accept_rest", rules=[START, INFLAMED, COUGHING])
    assert marks(path) == [["A rejected"], [], ["A accepted"]] and "the rest: 1 rule" in shown.text


@pytest.mark.parametrize("one_server", [True, False])
def test_undo_takes_back_only_ones_own_step(path, one_server):
    a = Page(path)
    b = a.tab("B") if one_server else Page(path, by="B")
    a.post("change", action="accept", rules=[COUGHING])
    a.post("change", action="comment", rule=COUGHING, comment="mine")
    b.post("change", action="reject", rules=[COUGHING])
    b.post("change", action="comment", rule=COUGHING, comment="theirs")
    a.undo(), a.undo()
    assert marks(path) == [[], [], ["B rejected"]]
    assert "theirs" in path.read_text() and "mine" not in path.read_text()
    assert "nothing of yours" in a.undo().text
    assert "nothing of yours" in a.post("undo", number=b.undoable["number"]).text


def test_an_edit_is_taken_back_unless_a_colleague_has_signed_it(path):
    a = Page(path)
    b = a.tab("B")
    b.post("change", action="accept", rules=[INFLAMED])
    a.get("state"), a.post("change", **MOVE)
    b.post("change", action="reject", rules=[START])
    assert "Changed since B accepted it" in b.get("state").text
    a.undo()
    assert marks(path) == [["B rejected"], ["B accepted"], []] and "rises(20" in path.read_text()

    a.post("change", **MOVE)
    b.get("state"), b.post("read", rule=INFLAMED), b.post("change", action="accept", rules=[1])
    assert "B has since accepted rule inflamed" in a.undo().text
    assert marks(path)[INFLAMED] == ["B accepted"] and "rises(30" in path.read_text()


def _accept_each(path, by, barrier):
    for rule in range(1, 13):
        system = rulesys.load(path)
        barrier.wait(60)
        record_decision(system, str(rule), "accepted", by)


def test_processes_that_save_together_lose_nothing(tmp_path):
    rules = "".join(f"rule if x > {n} then y = {n}\n" for n in range(12))
    path = clinic.write(tmp_path, f"input x\noutput y method sum\n{rules}")[0]
    context = multiprocessing.get_context("spawn")
    barrier = context.Barrier(2)
    workers = [context.Process(target=_accept_each, args=(path, by, barrier)) for by in "AB"]
    for step in ("start", "join"):
        for worker in workers:
            getattr(worker, step)()
    assert [sorted(own) for own in marks(path)] == [["A accepted", "B accepted"]] * 12
    assert reminders(rulesys.load(path)) == []


LIMITS = """\
input alt "ALT" unit "U/L"
input sex values male, female
let limit = by sex (male: 33, female: 25)
let ratio = alt / limit
output plan values refer, repeat ordered
rule severe if ratio > 10 then plan is refer
rule mild if ratio > 1 then plan is repeat
"""


def test_the_page_shows_all_that_is_signed_and_what_changed_since(tmp_path):
    patients = "alt,sex\n400,male\n50,male\n20,female\n"
    path, data = clinic.write(tmp_path, LIMITS, patients)
    page = Page(path, data, None)
    text = page.post("change", action="accept", rules=[1]).text
    assert re.search(r"limit is [^.]*33[^.]*25", text) and "Units: ALT in U/L" in text
    assert "applies only as far as severe does not" in text and "severe takes 1" in text

    change_on_disk(path, "male: 33", "male: 45")
    text = Page(path).get("").text  # on another day, from another server
    assert re.search(r"since A accepted it on \S+ Was limit[^.]*33.* Now limit[^.]*45", text)
    log_path(path).write_text("[{")
    assert "not on record here" in Page(path).get("").text


def test_a_rule_that_moves_in_an_order_must_be_read_again(tmp_path):
    page = Page(path := clinic.write(tmp_path, LIMITS)[0])
    *others, severe, mild = LIMITS.splitlines(keepends=True)
    path.write_text("".join([*others, mild, severe]))
    shown = page.get("state")
    assert the_rest(shown) == [] and "Now It comes after rule mild" in shown.text


def test_what_is_used_is_signed_and_shown_but_not_edited(tmp_path):
    labs = tmp_path / "labs.rules"
    labs.write_text(f"{LIMITS}input crp term high = rises(20, 60)\n")
    text = """use plan, crp from "labs"
        output call values now, later
        rule urgent if plan is refer and crp is high then call is now"""
    page = Page(path := clinic.write(tmp_path, text)[0])
    shown = page.post("change", action="accept", rules=[0])
    assert re.search(r"If ratio is above 10, then plan is refer. \(from \S*labs", shown.text)
    assert the_rest(shown) == [] and not shown.having("data-variable")
    assert "review it there" in page.post("change", action="accept", rules=[1]).text
    assert "review it there" in page.post("change", **MOVE).text

    change_on_disk(labs, "ratio > 10", "ratio > 20")
    assert "Now If ratio is above 20" in page.get("state").text
    added = "rule if plan is repeat then call is later"
    assert "Added a rule" in page.post("change", action="add", text=added).text
    assert marks(path) == [["A accepted"], [], [], []]


def test_decisions_that_an_old_buffer_drops_are_named_and_put_back(path):
    page = Page(path)
    page.post("change", action="accept", rules=[START])
    buffer = path.read_text()
    page.post("change", action="withdraw", rules=[START])
    page.post("change", action="reject", rules=[COUGHING], comment="too common")
    path.write_text(buffer)
    (reminder,) = reminders(rulesys.load(path))
    assert "has lost 2 decisions (A rejected rule coughing" in reminder

    later = Page(path, by="B")
    shown = later.get("state")
    assert "too common" in shown.text and "A withdrew the decision" in shown.text
    assert "does not hold" not in later.post("restore", **shown.body_of("restore")).text
    assert marks(path) == [[], [], ["A rejected"]] and reminders(rulesys.load(path)) == []

    path.write_text(clinic.RULES)
    later.post("dismiss", **later.get("state").body_of("dismiss"))
    assert path.read_text() == clinic.RULES and reminders(rulesys.load(path)) == []


def test_an_unsaved_copy_and_a_reviewed_copy_are_mentioned(path, monkeypatch):
    page = Page(path)
    change_on_disk(path, "2.5 points", "9 points")
    page.post("change", action="reject", rules=[INFLAMED])
    assert "clinic.unsaved.rules holds a reviewer's changes" in Page(path).get("").text
    assert "clinic.unsaved.rules" in reminders(rulesys.load(path))[0]

    monkeypatch.chdir(path.parent)
    assert reminders(rulesys.load("tipper")) == []
    rulesys.load("tipper").save("tipper.rules")
    assert "not tipper.rules" in reminders(rulesys.load("tipper"))[0]


class Reviewer:
    """Knows only what their page shows. Each rule is known by its own threshold and points."""

    def __init__(self, page, read):
        self.page, self.read = page, dict(read)
        self.steps = {}
        self.look(page.get("state"))

    def look(self, shown):
        sentences = re.findall(r'class="sentence">(.*?)</p>', shown.source, re.S)
        numbers = [re.findall(r"\d+", re.sub("<.*?>", "", sentence)) for sentence in sentences]
        self.screen, self.rest = [tuple(map(int, own)) for own in numbers], the_rest(shown)

    def post(self, path, **asked):
        shown = self.page.post(path, **asked)
        taken = self.page.status == 200
        self.look(shown if taken else self.page.get("state"))
        return taken


def rules_in(path):
    """By threshold: the rule's points, and each reviewer's verdict with its seal's soundness."""
    rulebase = rulesys.load(path).model
    return {
        int(rule.condition.right.value): (
            int(rule.conclusions[0].expression.value),
            {r.by: (r.verdict, r.seal == decision_seal(rulebase, rule)) for r in rule.reviews},
        )
        for rule in rulebase.rules
    }


@pytest.mark.parametrize("seed", range(6))
def test_two_reviewers_and_an_author_at_random(tmp_path, seed):
    rng, named = random.Random(seed), seed % 3 == 0

    def rule(limit, points):
        return f"rule {'r' + 'x' * limit if named else ''} if x > {limit} then y = {points}\n"

    first = dict.fromkeys(range(1, 5), 1)
    text = "input x\noutput y method sum\n" + "".join(map(rule, first, first.values()))
    path = clinic.write(tmp_path, text)[0]
    a = Page(path)
    pages = {"A": a, "B": a.tab("B") if seed % 2 else Page(path, by="B")}
    reviewers = {name: Reviewer(page, first) for name, page in pages.items()}
    decided, fresh = {}, iter(range(10, 1000))
    for _ in range(50):
        before, name = rules_in(path), rng.choice("AB")
        own, doing = reviewers[name], rng.choice("aaarrwRsslluuEN")
        position, screen = rng.randrange(len(own.screen)), own.screen
        limit, points = screen[position]
        if doing == "E":
            old = rng.choice(list(before))
            pattern = rf"(x > {old}\s+then y = )\d+"
            path.write_text(re.sub(pattern, rf"\g<1>{next(fresh)}", path.read_text()))
        elif doing == "N":
            change_on_disk(path, "method sum\n", f"method sum\n{rule(next(fresh), 1)}")
        elif doing == "l":
            own.look(own.page.get("state"))
        elif doing == "s":
            own.read[limit] = points
            own.post("read", rule=position)
        elif doing == "u" and own.page.undoable:
            number = own.page.undoable["number"]
            if own.post("undo", number=number):
                decided |= own.steps[number]
        elif doing in "arwR" and (doing != "R" or own.rest):
            action = {"a": "accept", "r": "reject", "w": "withdraw", "R": "accept_rest"}[doing]
            chosen, earlier = own.rest if doing == "R" else [position], own.page.undoable
            if own.post("change", action=action, rules=chosen):
                signed = dict(screen[at] for at in chosen)
                if doing == "R":
                    signed = {
                        at: shown
                        for at, shown in signed.items()
                        if before[at][0] == shown
                        and before[at][1].get(name) != ("accepted", True)
                        and all(verdict != "rejected" for verdict, _ in before[at][1].values())
                    }
                if own.page.undoable != earlier:
                    was = {(name, at): decided.get((name, at)) for at in signed}
                    own.steps[own.page.undoable["number"]] = was
                for at, shown in signed.items():
                    assert doing == "w" or own.read.get(at) == shown, "sealed, but never read"
                    verdict = "rejected" if doing == "r" else "accepted"
                    decided[name, at] = None if doing == "w" else (verdict, shown)

        # The file holds each decision that was saved, and a seal holds only on the text seen.
        now = rules_in(path)
        held = {(by, at): mark for at, (_, own) in now.items() for by, mark in own.items()}
        assert held == {
            (by, at): (mark[0], mark[1] == now[at][0]) for (by, at), mark in decided.items() if mark
        }
    assert len(held) > 1
