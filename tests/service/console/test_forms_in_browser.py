"""What was typed is kept, and a failure is told, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.service.console.visitors import Tab
from tests.service.servers import KEY, eventually, new_name, ok

NEW_KEY = "/console/keys/new"
SEND = "main button.primary"
STORED = "() => JSON.stringify(sessionStorage)"


@pytest.fixture
def tab(browser, server):
    """Requests fail here on purpose, and the browser logs each. Any other error fails the test."""
    with Tab(browser, server) as opened:
        opened.page.set_default_timeout(30_000)
        yield opened.sign_in()
        expected = ("Failed to load resource", "htmx:", "Response Status Error")
        opened.errors[:] = [each for each in opened.errors if not each.startswith(expected)]
        assert opened.errors == []


def follow(page, selector):
    with page.expect_navigation():
        page.click(selector)


def sign_in(page):
    page.fill("[name=key]", KEY)
    follow(page, SEND)


def test_what_was_typed_survives_until_signing_out(tab):
    page, name = tab.page, new_name()
    page.goto(NEW_KEY)
    page.fill("[name=name]", name)
    page.check("[name=roles][value=read]")
    page.fill("[name=rows_per_minute]", "many")

    def is_kept():
        expect(page.locator("[name=name]")).to_have_value(name)
        expect(page.locator("[name=roles][value=read]")).to_be_checked()

    follow(page, SEND)
    is_kept()
    expect(page.locator("[aria-invalid]")).to_be_focused()
    page.fill("[name=rows_per_minute]", "5")
    expect(page.locator("[aria-invalid], .field-error, main [role=alert]")).to_have_count(0)
    follow(page, ".account a[lang]")
    is_kept()
    follow(page, ".account a[lang]")
    follow(page, ".brand")
    page.go_back()
    is_kept()

    page.context.clear_cookies()
    follow(page, SEND)
    expect(page.locator("main")).to_contain_text("Your session had ended")
    sign_in(page)
    is_kept()
    assert name in page.evaluate(STORED)
    assert KEY not in page.evaluate(STORED)
    follow(page, "#sign-out button")
    assert name not in page.evaluate(STORED)


def test_two_tabs_keep_in_step_and_a_double_click_shows_the_secret(tab, server):
    first, second, name = tab.page, tab.page.context.new_page(), new_name()
    first.goto(NEW_KEY)
    first.fill("[name=name]", "Example Applicant")
    second.goto("/")
    follow(second, "#sign-out button")
    expect(first.locator("#page-stale")).to_be_visible()
    assert "Example Applicant" not in first.evaluate(STORED)

    sign_in(second)
    follow(first, ".brand")
    first.goto(NEW_KEY)
    first.fill("[name=name]", name)
    first.check("[name=roles][value=read]")
    first.context.clear_cookies()
    second.goto("/")
    expect(first.locator("#page-stale")).to_be_visible()
    sign_in(second)
    expect(first.locator("#page-stale")).to_be_hidden()

    asked = []
    first.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))
    first.evaluate("() => document.querySelector('main form').dataset.confirm = 'It will go.'")
    first.click(SEND)
    assert asked == ["It will go."]
    assert name not in [key["name"] for key in server.all_items("/keys")]
    with first.expect_navigation():
        first.evaluate(
            """(send) => {
              const button = document.querySelector(send);
              delete button.form.dataset.confirm;
              button.click();
              setTimeout(() => button.click(), 5);
            }""",
            SEND,
        )
    expect(first.locator("#secret")).to_be_visible()
    assert [key["name"] for key in server.all_items("/keys")].count(name) == 1


def fails_and_is_retried(page, pattern, act, fault=lambda route: route.abort()):
    page.route(pattern, fault)
    act()
    expect(page.locator("#request-failed")).to_contain_text("did not answer", timeout=30_000)
    page.unroute(pattern)
    page.click("#request-failed button")


def test_a_failed_request_says_so_and_can_be_retried(tab, server, loans):
    page, model = tab.page, server.train(loans)["model"]
    version = f"/console/models/{model}/versions/1"

    def open_scores():
        page.goto(version)
        page.get_by_role("heading", name="Importances, scores and charts").click()
        page.locator("#scores").scroll_into_view_if_needed()

    fails_and_is_retried(page, "**/scores*", open_scores)
    expect(page.locator("#scores .pending")).to_have_count(0, timeout=30_000)
    with page.expect_response("**/nodes/*/why*"):
        fails_and_is_retried(page, "**/nodes/*", page.locator("[role=treeitem]").first.click)
    expect(page.locator("#request-failed")).to_be_hidden()

    def promote():
        page.fill("[name=note]", "Looked at.")
        page.click("#move button.primary")

    page.goto(f"{version}/promote")
    page.on("dialog", lambda dialog: dialog.accept())
    page.fill("[name=alias]", "production")
    fails_and_is_retried(page, "**/promote", promote, lambda route: route.fulfill(status=502, body="Gateway"))
    page.wait_for_url(f"**/console/models/{model}")
    assert ok(server.api.get(f"/models/{model}"))["aliases"] == {"production": 1}


def test_a_form_is_held_back_while_offline_and_acts_once_on_a_slow_network(tab, server):
    """The page has a host name of its own, since a service on this computer is in reach even when offline."""
    page, name, held = tab.page, new_name(), []
    page.goto(server.url.replace("127.0.0.1", "console.localhost") + NEW_KEY)
    sign_in(page)
    page.fill("[name=name]", name)
    page.check("[name=roles][value=read]")
    page.context.set_offline(True)
    page.click(SEND)
    expect(page.locator("#request-failed")).to_contain_text("Check your connection")
    expect(page.locator("[name=name]")).to_have_value(name)
    page.context.set_offline(False)
    page.route(f"**{NEW_KEY}", lambda route: held.append(route))
    with page.expect_request(f"**{NEW_KEY}"):
        is_busy = page.evaluate(
            """(send) => new Promise((done) => {
              document.querySelector("#request-failed button").click();
              const button = document.querySelector(send);
              setTimeout(() => done(button.click() ?? button.form.hasAttribute("aria-busy")), 50);
            })""",
            SEND,
        )
    (sending,) = eventually(lambda: page.context.cookies() and held)
    sending.continue_()
    expect(page.locator("#secret")).to_be_visible(timeout=30_000)
    assert is_busy and [key["name"] for key in server.all_items("/keys")].count(name) == 1


def test_the_training_form_outlives_a_cut_network_another_algorithm_and_back(tab, loans):
    page = tab.page

    def choose(name, value):
        with page.expect_response("**/console/train"):
            page.select_option(f"[name={name}]", value)
        expect(page.locator(".htmx-request, .htmx-settling")).to_have_count(0)

    page.goto(f"/console/train?dataset={loans}&algorithm=cart")
    fails_and_is_retried(page, "**/console/train", lambda: page.select_option("[name=target]", "decision"))
    expect(page.locator("[name=adverse]")).to_be_enabled(timeout=30_000)
    page.select_option("[name=adverse]", index=1)
    adverse, monotone = page.input_value("[name=adverse]"), page.locator("select[name^=monotone]").first
    page.evaluate("() => document.querySelectorAll('details').forEach((fold) => fold.open = true)")
    (chosen,) = monotone.select_option(index=1)
    choose("algorithm", "id3")
    choose("algorithm", "cart")
    expect(monotone).to_have_value(chosen)
    follow(page, ".brand")
    page.go_back()
    expect(page.locator("[name=adverse]")).to_have_value(adverse, timeout=30_000)
    expect(monotone).to_have_value(chosen)


def test_rows_that_were_added_or_removed_stay_so_in_another_language(tab, loan):
    page = tab.page
    page.goto(f"/console/models/{loan}/versions/1/revise")
    page.evaluate("() => document.querySelectorAll('details').forEach((fold) => fold.open = true)")
    names = page.locator(".policy-rule [name$='.name']")
    for name in "first", "second":
        page.get_by_role("button", name="Add a rule").click()
        names.last.fill(name)
    page.get_by_role("button", name="Add a condition").last.click()
    page.locator(".condition [name$='.value']").last.fill("18")
    page.get_by_role("button", name="Remove the rule").first.click()
    follow(page, ".account a[lang]")
    expect(names).to_have_value("second")
    expect(page.locator(".condition")).to_have_count(2)
    expect(page.locator(".condition [name$='.value']").last).to_have_value("18")
