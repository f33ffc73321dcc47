"""The officer's desk, with a key that is no admin's."""

import csv
import html
import io
import re

import pytest
from playwright.sync_api import expect

from tests.service.console.visitors import MARKUP, Tab, Visitor, new_key
from tests.service.servers import REFUSED, new_name, ok
from whytree.service.console.filters import percent_beside

TO_A_PERSON = {"name": "young", "when": [{"feature": "age", "op": "<", "value": 21}], "action": "refer"}
ADULT, YOUNG = REFUSED | {"age": 40}, REFUSED | {"age": 19, "owns_house": "yes"}
ERASURE = "/console/desk/erasure"


@pytest.fixture(scope="module")
def lender(server, loans):
    settings = {"adverse": "reject", "threshold": 0.3, "policy": [TO_A_PERSON], "validation": {"folds": 2}}
    model = server.train(loans, algorithm="cart", **settings)["model"]
    ok(server.api.put(f"/models/{model}/aliases/production", json={"version": 1}))
    return model


@pytest.fixture(scope="module")
def key(server, lender):
    return new_key(server, "predict", "review", "erase", models=[lender])


@pytest.fixture(scope="module")
def officer(server, key):
    return Visitor(server).sign_in(key["key"])


def decide(server, model, reference, features=ADULT):
    return f"/console/decisions/{ok(server.predict(model, features, reference))['decision_id']}"


def hidden(page, action=""):
    """What the last form whose action ends so would send untouched."""
    forms = re.findall(rf'<form method="post"[^>]*{action}[^>]*>(.*?)</form>', page, re.DOTALL)
    found = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', forms[-1])
    return {name: html.unescape(value) for name, value in found}


def on_record(server, reference):
    return server.all_items("/decisions", reference=reference)


def test_an_officer_decides_writes_rules_overturns_and_erases(browser, real_server, lender, key):
    refused, referred = new_name(), new_name()
    with Tab(browser, real_server) as tab:
        page = tab.sign_in(key["key"]).page

        def press(name, role="button"):
            with page.expect_navigation():
                page.get_by_role(role, name=name, exact=True).first.click()

        def walk_in(reference, age, owns_house):
            press("New case", "link")
            page.get_by_label("Reference").fill(reference)
            page.get_by_label("owns_house").select_option(label=owns_house)
            page.get_by_label("monthly_income").fill("4200")
            page.get_by_label("age", exact=True).fill(age)
            press("Decide and record")

        def rule(outcome, reasons=""):
            page.get_by_label("Outcome after review").select_option(outcome)
            page.get_by_label("Your reasons").fill(reasons)
            press("Record the review")
            expect(page.locator(".verdict strong")).to_have_text(outcome)

        walk_in(refused, "40", "no")
        expect(page.get_by_text("A chance of 30% or more gives “reject”.")).to_be_visible()
        press("Preview the notice", "link")
        page.get_by_label("Recipient's name").fill("Example Applicant")
        press("Issue this notice")
        expect(page.frame_locator("#letter").locator("body")).to_contain_text("4,200")
        page.frame_locator("#letter").locator("body").evaluate(
            "() => { window.print = () => { top.printed = true } }"
        )
        page.get_by_role("button", name="Print").click()
        assert page.evaluate("() => window.printed")

        press("Decisions", "link")
        walk_in(referred, "19", "yes")
        press("Waiting for a person", "link")
        press(referred, "link")
        rule("reject", "We could not confirm your income.")
        press("Waiting for a letter", "link")
        expect(page.get_by_role("link", name=refused)).to_have_count(0)
        page.get_by_label(referred).check()
        tab.check()
        press("Prepare the ticked letters")
        expect(page.get_by_text(referred).first).to_be_visible()

        press("Decisions", "link")
        page.get_by_label("Reference or decision number").fill(f" {refused.upper()} ")
        press("Find")
        press(refused, "link")
        rule("approve")
        expect(page.get_by_text("Superseded")).to_be_visible()
        expect(page.get_by_text(f"Recorded with the key {key['name']}")).to_be_visible()
        page.get_by_text("Place a hold").click()
        press("Hold")
        tab.check()
        press("Erase this reference…", "link")
        expect(page.get_by_role("button", name="Erase for good")).to_have_count(0)
        page.go_back()
        asked = []
        page.once("dialog", lambda dialog: (asked.append(dialog.message), dialog.accept()))
        press("Release")
        assert "can then be erased or purged" in asked[0]
        press("Erase this reference…", "link")
        press("Erase for good")
        expect(page.get_by_text("Decisions erased: 1")).to_be_visible()

        press("New case", "link")
        press("Decide a file", "link")
        rows = b"id,age,owns_house,monthly_income\na,40,no,4200\nb,19,yes,4200\nc,40,no,much\n"
        page.get_by_label("File").set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": rows})
        page.get_by_label("Column of references").fill("id")
        page.get_by_role("button", name="Decide and record").click()
        expect(page.get_by_text("Rows decided: 2")).to_be_visible(timeout=60_000)
        expect(page.get_by_text("Row 3:")).to_be_visible()
    assert not on_record(real_server, refused)
    assert on_record(real_server, referred)[0]["final_outcome"] == "reject"


def test_a_case_sent_twice_is_decided_once_and_a_bad_one_never(server, officer, lender):
    path, reference = f"/console/desk/new/{lender}", new_name()
    page = officer.page(path)
    income = re.search(r'for="field-([\w-]+)">monthly_income', page)[1]
    form = hidden(page) | {"reference": reference, income: "4200"}
    for wrong, status in (
        ({income: "much"}, 422),
        ({income: ""}, 422),
        ({"reference": " "}, 422),
        ({"version": "7"}, 409),
    ):
        assert officer.submit(path, form | wrong).status_code == status
    assert officer.submit(path, form).url == officer.submit(path, form).url
    assert len(on_record(server, reference)) == 1
    assert officer.submit(f"{path}/file").status_code == 422


def test_a_review_acts_once_and_not_from_a_stale_page(server, officer, lender):
    path = decide(server, lender, reference := new_name(), YOUNG)
    mine, theirs = (hidden(officer.page(path), "/reviews") for _ in range(2))
    for _ in range(2):
        page = officer.submit(
            f"{path}/reviews", mine | {"outcome": "reject", "reasons": f"{MARKUP}\r\n\r\nb"}
        )
        assert page.status_code == 200
        assert "<b>" not in page.text
    stale = officer.submit(f"{path}/reviews", theirs | {"outcome": "approve", "note": "Seen the payslips"})
    assert stale.status_code == 409
    assert "Seen the payslips</textarea>" in stale.text
    assert [each["reasons"] for each in on_record(server, reference)[0]["reviews"]] == [[MARKUP, "b"]]
    again = hidden(stale.text, "/reviews") | {"outcome": "approve"}
    assert officer.submit(f"{path}/reviews", again).status_code == 200


def test_counts_filters_and_the_export_go_by_the_outcome_that_stands(server, officer, lender):
    reference = new_name()
    overturned, kept, _ = (decide(server, lender, reference, each) for each in (ADULT, ADULT, YOUNG))
    page = officer.submit(f"{overturned}/reviews", {"outcome": "approve"}).text
    assert "There is a later decision" in page
    assert kept in page
    page = officer.page("/console/decisions", reference=reference, outcome="reject")
    for words in "Any outcome · 3", "approve · 1", "reject · 1", "Waiting for a person · 1", kept:
        assert words in page
    assert overturned not in page
    exported = officer.get(html.unescape(re.search(r'href="([^"]*\.csv[^"]*)"', page)[1]))
    rows = csv.DictReader(io.StringIO(exported.content.decode("utf-8-sig")))
    assert [row["decision_id"] for row in rows] == [kept.rpartition("/")[2]]


def test_an_erasure_removes_only_what_was_shown_and_needs_its_role(server, officer, lender):
    decide(server, lender, reference := new_name())
    missed = officer.page(ERASURE, reference=reference.upper())
    assert "nothing was erased" in missed
    assert f"“{reference}”" in missed
    outdated = hidden(officer.page(ERASURE, reference=reference))
    path = decide(server, lender, reference)
    asked_again = officer.submit(ERASURE, outdated)
    assert asked_again.status_code == 409
    form = hidden(asked_again.text)

    reviewer = Visitor(server).sign_in(new_key(server, "predict", "review")["key"])
    assert reviewer.submit(ERASURE, form).status_code == 403
    held = reviewer.submit(f"{path}/holds", {"covers": "reference", "note": "A court case"}).text
    blocked = officer.submit(ERASURE, form)
    assert blocked.status_code == 409
    assert "A court case" in reviewer.page("/console/desk/holds")
    assert "A court case" not in blocked.text  # The officer's key is for one model.
    assert len(on_record(server, reference)) == 2

    reviewer.submit(re.search(r'action="([^"]*/release[^"]*)"', held)[1])
    assert "Decisions erased: 2" in officer.submit(ERASURE, form).text
    assert "erased already" in officer.submit(ERASURE, form).text


@pytest.mark.parametrize(
    ("share", "limit", "shown"), [(0.31, 0.3, "31.0%"), (0.29996, 0.3, "29.996%"), (0.3004, 0.3002, "30.04%")]
)
def test_a_chance_is_never_rounded_across_the_cut_off(share, limit, shown):
    assert percent_beside(share, [limit]) == shown


def test_a_band_shows_its_limits_and_the_desk_speaks_chinese(server, loans):
    bands = [{"name": "A", "from": 0, "action": "accept"}, {"name": "B", "from": 0.25, "action": "refer"}]
    model = server.train(loans, algorithm="cart", adverse="reject", bands=bands, validation={"folds": 2})[
        "model"
    ]
    decided = ok(server.predict(model, ADULT, version="1"))["decision_id"]
    visitor = Visitor(server, "zh").sign_in()
    assert "(25% ≤ 概率)" in visitor.page(f"/console/decisions/{decided}")
    assert re.search(r"\d+分钟.*等级 B", visitor.page("/console/desk/referred", model=model), re.DOTALL)


def test_the_desk_names_an_outcome_in_its_words_even_later_ones(server, loans):
    model = server.train(loans, algorithm="cart", adverse="reject", validation=None)["model"]
    path = decide(server, model, new_name())
    words = {"reject": {"en": f"declined {MARKUP}", "zh": "未获批准"}}
    ok(server.api.post(f"/models/{model}/versions/1/revise", json={"outcome_words": words}), 201)
    key = new_key(server, "review", models=[model])["key"]
    for lang, shown in words["reject"].items():
        visitor = Visitor(server, lang).sign_in(key)
        batch = visitor.submit("/console/letters", {"decision": path.rpartition("/")[2]}).text
        for page in visitor.page(path), visitor.page("/console/decisions"), batch:
            assert f"{shown} (reject)" in html.unescape(page)
            assert MARKUP not in page


def test_a_key_for_one_model_learns_only_that_a_reference_is_held(server, officer, lender, key):
    path = decide(server, lender, reference := new_name())
    ok(server.api.post("/holds", json={"reference": reference, "note": "A court case"}), 201)
    page = officer.page(path)
    assert "Every decision of the reference" in page and "A court case" not in page
    asked = {"params": {"decision_id": path.rpartition("/")[2]}}
    [hold] = ok(server.api.get("/holds", headers={"Authorization": f"Bearer {key['key']}"}, **asked))["items"]
    assert (hold["reference"], hold["note"]) == (reference, None)
    assert "/release" not in page
