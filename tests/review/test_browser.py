import io
import re

import pandas as pd
from sklearn.metrics import roc_auc_score

import rulesys
from rulesys.analysis.seals import outdated
from tests.support import chromium, clinic
from tests.support.chromium import shows


def test_learn_review_reload_and_score(page, cli, tmp_path):
    assert cli("learn", "hepatitis", "--target", "outcome", "-o", "learned.rules").code == 0
    path = tmp_path / "learned.rules"
    learned = rulesys.load(path).model
    data = ["--data", "hepatitis", "--target", "outcome", "--by", "A", "--folds", 2]
    with chromium.reviewing(path, *data) as address:
        page.goto(address)
        shows(page, "#optimism", "was learned from these same rows")
        shows(page, ".rule", "of 2 folds")
        first_auc = page.inner_text("[data-measure=auc]")

        rejected = page.locator(".rule").last
        rejected.get_by_placeholder("Comment").fill('not "plausible" <script>alert(1)</script>')
        rejected.get_by_role("button", name="Reject").click()
        shows(page, "#effect", "Rejected rule")

        form = page.locator(".corners").first
        variable, term = form.get_attribute("data-variable"), form.get_attribute("data-term")
        page.locator(".handle").first.hover()
        box = page.locator(".handle").first.bounding_box()
        page.mouse.down()
        page.mouse.move(box["x"] - 30, box["y"], steps=4)
        shows(page, "#effect", "If you save this")
        page.mouse.up()
        shows(page, "#effect h2", "Saved")

        page.get_by_role("button", name="Accept the rest").click()
        shows(page, "#effect", "Accepted")
        page.reload()
        states = page.locator(".rule .state").all_inner_texts()
        shown = {
            measure: page.inner_text(f"[data-measure={measure}]")
            for measure in ("sensitivity", "specificity", "auc", "accuracy")
        }
        shows(page, ".reviews", 'not "plausible" <script>alert(1)</script>')
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

    saved = rulesys.load(path).model
    assert states == ["Accepted"] * (len(learned.rules) - 1) + ["Rejected"]
    assert [rule.reviews[0].verdict for rule in saved.rules] == [state.lower() for state in states]
    assert all(
        r.seal and not outdated(saved, rule, r) for rule in saved.rules for r in rule.reviews
    )
    was, now = (rules.variables[variable].term(term).shape.parameters for rules in (learned, saved))
    assert now[0] < was[0] and now[1:] == was[1:]

    scores = pd.read_csv(io.StringIO(cli("score", path, "hepatitis", "--assume").out))
    # An undetermined patient counts by the estimate, which is the class that `--assume` takes.
    died, right = scores["outcome"] == "die", scores["outcome"] == scores["outcome_result"]
    assert shown == {
        "sensitivity": f"{right[died].mean():.3f}",
        "specificity": f"{right[~died].mean():.3f}",
        "auc": f"{roc_auc_score(died, scores['outcome_is_die']):.3f}",
        "accuracy": f"{right.mean():.3f}",
    }
    assert shown["auc"] != first_auc


def test_a_review_by_keyboard_alone(page, tmp_path):
    path = clinic.write(tmp_path)[0]
    keys = page.keyboard
    with chromium.serving(path) as address:
        page.goto(address)
        keys.type("jajjc")
        keys.type("half typed")
        keys.press("Escape")
        keys.type("kt")
        keys.press("ArrowUp")
        shows(page, "#effect", "If you save this")
        page.locator("#rule-inflamed .accept").click()
        shows(page, ".decision .faults", "Save or cancel your edit first")
        keys.press("Enter")
        shows(page, "#effect h2", "Saved")
        assert "rises(21, 60)" in path.read_text()
        keys.press("Escape")
        keys.type("jr")
        shows(page, "#rule-coughing .reviews", "half typed")

        keys.type("n")
        keys.insert_text("rule calm if cough is nope then verdict is well with 1 points")
        shows(page, "#new-rule mark", "nope")
        keys.press("Control+a")
        keys.insert_text("rule calm if cough is no then verdict is well with 1 points")
        keys.press("Control+Enter")
        shows(page, "#rule-calm", "If cough is no")
        keys.type("u")
        shows(page, "#effect", "Took back: added rule calm")
    verdicts = [[review.verdict for review in r.reviews] for r in rulesys.load(path).model.rules]
    assert verdicts == [["accepted"], [], ["rejected"]]


def test_a_late_answer_leaves_a_corners_preview_standing(page, tmp_path):
    with chromium.serving(clinic.write(tmp_path)[0], delay=1) as address:
        page.goto(address)
        curves = page.locator("#rule-inflamed .curves").first
        saved = curves.inner_html()
        page.keyboard.type("jajt")
        page.keyboard.press("ArrowUp")
        shows(page, ".rule .state", "Accepted")
        shows(page, "#effect", "If you save this")
        assert curves.inner_html() != saved


def test_a_late_answer_does_not_turn_typing_into_shortcuts(page, tmp_path):
    path = clinic.write(tmp_path)[0]
    held = []
    with chromium.serving(path) as address:
        page.route(re.compile(r"/change\b"), lambda route: held.append(route), times=1)
        page.goto(address)
        page.keyboard.type("jajjc")
        for _ in range(3000):
            if held:
                break
            page.wait_for_timeout(10)
        held[0].continue_()
        shows(page, "#effect h2", "Saved")
        page.keyboard.type("rare")
        assert page.input_value("#rule-coughing-comment") == "rare"
