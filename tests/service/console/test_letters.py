import html
import re

import pytest
from playwright.sync_api import expect

from tests.service.console.visitors import MARKUP, Tab, Visitor, new_key
from tests.service.servers import REFUSED, new_name, ok

ALEX = {"fields.name": "Alex Example", "fields.address": "1 Example Street\r\nSampletown"}
CHANGE = "instead of"


@pytest.fixture(scope="module")
def lender(server, loans):
    features = {"monthly_income": {"direction": "up"}}
    return server.train(loans, adverse="reject", features=features, validation={"folds": 2})["model"]


@pytest.fixture
def officer(server, lender):
    ok(server.api.put(f"/models/{lender}/letterhead", json={"sender": "Example Bank"}))
    return Visitor(server).sign_in(new_key(server, "review")["key"])


def refusal(server, model, reference=None):
    return ok(server.predict(model, REFUSED, reference, version="1"))["decision_id"]


def issued(server, decision):
    return server.all_items(f"/decisions/{decision}/notices")


def review(server, decision, outcome):
    ok(server.api.post(f"/decisions/{decision}/reviews", json={"outcome": outcome}), 201)


def framed(page):
    return html.unescape(re.search(r'srcdoc="([^"]*)"', page)[1])


def values(page, name):
    return re.findall(rf'name="{name}" value="([^"]*)"', page)


def send_file(visitor, decisions, content, **more):
    form = {"csrf_token": visitor.csrf_token(), "decision": decisions, **more}
    return visitor.post("/console/letters", data=form, files={"addressees": ("people.csv", content)})


def test_a_letterhead_is_saved_by_language_and_a_refusal_keeps_what_was_typed(server, officer, lender):
    path = f"/console/models/{lender}/letterhead"
    typed = {"sender.en": MARKUP, "sender.zh": "示例银行", "address.en": "1", "address.zh": "1"}
    typed |= {"template": "us", "added.en": "We keep your data.", "added_name": "privacy"}
    for wrong in {"time_zone": "Mars"}, {"added_name": ""}, {"added_name": "A b"}, {"subject.en": "x" * 201}:
        refused = officer.submit(path, typed | wrong)
        assert refused.status_code == 422
        assert "We keep your data.</textarea>" in refused.text
    page = officer.submit(path, typed | {"time_zone": "Asia/Shanghai"}).text
    assert 'name="paragraphs.privacy.zh"' in page
    assert "<b>" not in page
    kept = ok(server.api.get(path.removeprefix("/console")))
    assert (kept["sender"], kept["address"]) == ({"en": MARKUP, "zh": "示例银行"}, "1")
    assert kept["paragraphs"] == {"privacy": {"en": "We keep your data."}}
    reader = Visitor(server, "zh").sign_in(new_key(server, "read")["key"])
    assert "示例银行" in reader.page(path)
    assert reader.submit(path, typed).status_code == 403


def test_a_preview_keeps_nothing_and_a_double_click_issues_one_letter(server, officer, lender):
    decision = refusal(server, lender)
    path = f"/console/decisions/{decision}/notice"
    first = officer.page(path)
    assert CHANGE in framed(first)
    assert "<code>monthly_income</code>" in officer.page(path, lang="zh")
    typed = ALEX | {
        "fields.name": MARKUP,
        "reasons": "Own reason\r\n",
        "leave_out": values(first, "leave_out"),
    }
    page = officer.submit(path, typed).text
    assert "<b>" not in page + framed(page)
    assert "whytree-mark" in framed(page)
    assert CHANGE not in framed(page)
    assert not issued(server, decision)
    assert officer.submit(f"{path}s", typed).url == officer.submit(f"{path}s", typed).url
    [letter] = issued(server, decision)
    assert letter["fields"] == {"name": MARKUP, "address": "1 Example Street\nSampletown"}
    assert "Own reason" in letter["text"]
    assert CHANGE not in letter["text"]


def test_a_stale_page_issues_nothing_and_shows_the_letter_that_stands(server, officer, lender):
    decision = refusal(server, lender)
    path = f"/console/decisions/{decision}/notice"
    typed = ALEX | {"expected_outcome": values(officer.page(path), "expected_outcome")}
    earlier = officer.submit(f"{path}s", typed).url.path
    review(server, decision, "approve")
    stale = officer.submit(f"{path}s", typed | {"leave_out": "monthly_income"})
    assert stale.status_code == 409
    assert "The outcome that stands is" in stale.text
    assert values(stale.text, "expected_outcome") == ["approve"]
    assert "Alex Example" in framed(stale.text)
    assert len(issued(server, decision)) == 1
    assert "whytree-mark" in officer.page(f"{earlier}/letter")
    assert "Alex Example" in framed(officer.page(path))


def test_a_refusal_with_no_reason_must_be_confirmed(server, officer, lender):
    decision = refusal(server, lender)
    review(server, decision, "approve")
    review(server, decision, "reject")
    path = f"/console/decisions/{decision}/notices"
    refused = officer.submit(path, ALEX)
    assert refused.status_code == 409
    assert "Issue it with no reason" in refused.text
    assert "gives no reason" in officer.submit(path, ALEX | {"without_reasons": "yes"}).text
    assert len(issued(server, decision)) == 1


def test_the_us_template_names_what_is_missing(server, officer, lender):
    ok(server.api.put(f"/models/{lender}/letterhead", json={"template": "us"}))
    decision = refusal(server, lender)
    refused = officer.submit(f"/console/decisions/{decision}/notices", ALEX)
    assert refused.status_code == 409
    missing = re.search(r'id="missing".*?</div>', refused.text, re.DOTALL)[0]
    assert "Federal agency" in missing
    assert "Credit bureau" in missing
    assert "Recipient" not in missing
    batch = officer.submit(
        "/console/letters", {"decision": decision, f"{decision}.fields.name": "A", "issue": "1"}
    )
    assert batch.status_code == 409
    assert f'name="{decision}.fields.bureau" aria-invalid' in batch.text
    assert not issued(server, decision)


def test_a_batch_issues_what_it_can_and_keeps_the_rest_in_the_form(server, officer, lender):
    references = [new_name() for _ in range(3)]
    ready, stale, nameless = decisions = [refusal(server, lender, each) for each in references]
    review(server, stale, "approve")
    rows = f'\ufeffReference;Name;Address;phone\r\n{references[0]};张示例;"a;\r\nb";5\r\n'
    rows += f"{references[1]};B;c;5\r\n"
    expected = {f"{each}.expected_outcome": "reject" for each in decisions}
    page = send_file(officer, decisions, rows.encode(), issue="yes", **expected).text
    assert values(page, "decision") == [stale, nameless]
    assert "The outcome that stands is" in page
    assert [each["fields"] for each in issued(server, ready)] == [{"name": "张示例", "address": "a;\nb"}]
    assert not issued(server, stale) + issued(server, nameless)
    rest = {"decision": nameless, f"{nameless}.fields.name": MARKUP, "notice": values(page, "notice")[0]}
    page = officer.submit("/console/letters", rest | {"issue": "yes"}).text
    printed = officer.submit("/console/letters/print", {"notice": values(page, "notice")}).text
    assert printed.index("张示例") < printed.index("&lt;b&gt;x")


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"", "first row"),
        (b"name,address\nA,B", "first row"),
        (b"reference,name,name\nR,A,B", "two columns"),
        (b"reference,name,address\nR,A,1 Street, Town", "Row 2 has too many"),
        (b"reference,name\nR,A\nR,B", "Two rows differ"),
        (b"reference,name\nother,A", "is that of a decision"),
        (b'reference,name\nR,"A', "no CSV file"),
        ("reference,name\nR,张".encode("gbk"), "UTF-8"),
    ],
)
def test_a_doubtful_file_issues_nothing(server, officer, lender, content, complaint):
    decision = refusal(server, lender, "R")
    refused = send_file(officer, [decision], content, issue="yes", **{f"{decision}.fields.name": "A"})
    assert refused.status_code == 422
    assert complaint in refused.text
    assert not issued(server, decision)


def test_in_a_browser_a_draft_has_its_styles_and_a_batch_prints_a_page_for_each(
    browser, server, lender, officer
):
    decisions = [refusal(server, lender, new_name()) for _ in range(2)]
    with Tab(browser, server) as tab:
        page = tab.sign_in().page
        page.set_default_timeout(30_000)
        # A headless browser has no print dialog, so the requests for one are counted.
        page.add_init_script("window.print = () => { top.prints = (top.prints ?? 0) + 1; }")
        page.goto(f"/console/decisions/{decisions[0]}/notice")
        page.get_by_label("Recipient's name").fill("Alex Example")
        page.get_by_role("button", name="Update the preview").click()
        expect(page.frame_locator("#letter").locator("body")).to_contain_text("Alex Example")
        expect(page.frame_locator("#letter").locator(".whytree-mark")).to_have_css("text-align", "center")
        page.set_viewport_size({"width": 375, "height": 900})
        assert page.frame_locator("#letter").locator(".opening").bounding_box()["height"] < 300
        page.goto(f"/console/desk/unnotified?model={lender}")
        for each in decisions:
            page.locator(f'[name=decision][value="{each}"]').check()
        with page.expect_navigation():
            page.get_by_role("button", name="Prepare the ticked letters").click()
        for each in page.get_by_label("Recipient's name").all():
            each.fill("Alex Example")
        tab.check()
        page.get_by_role("button", name="Issue these letters").click()
        page.wait_for_function("() => document.readyState === 'complete' && document.querySelector('#print')")
        page.get_by_role("button", name="Print all").click()
        page.wait_for_function("() => window.prints === 1")
        with page.context.expect_page() as opened:
            page.get_by_role("button", name="Open as one document").click()
        opened.value.wait_for_load_state()
        assert len(re.findall(rb"/Type /Page\b", opened.value.pdf())) == 2
