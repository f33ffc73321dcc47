"""From an empty installation to a printed notice, in a browser, by what a user sees."""

import re

from playwright.sync_api import expect

from tests.service.console.visitors import Tab
from tests.service.servers import REFUSED, Server, ok

REASON = "Your monthly income (4,200) is too low: it is 5,000 or less"
CHANGE = "If your monthly income were 5,001 instead of 4,200"
# Of the loan table's applicants with no house, six earn enough. A tree of one split refuses them too.
FLIPS = "6"


class User:
    """Each page is checked as it is left, when all that was done on it shows."""

    def __init__(self, tab):
        self.tab, self.page = tab, tab.page

    def follow(self, name, role="link"):
        control = self.page.get_by_role(role, name=name, exact=True).first
        control.wait_for()
        self.page.wait_for_load_state()
        self.tab.check()
        with self.page.expect_navigation():
            control.click()

    def submit(self, name):
        self.follow(name, "button")

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def choose_and_wait(self, label, option):
        """For a choice after which the form is drawn again."""
        before = self.field(label).element_handle()
        self.field(label).select_option(label=option)
        before.wait_for_element_state("hidden")

    def sees(self, text):
        self.page.get_by_text(text).filter(visible=True).first.wait_for()


def upload(user, file):
    user.sees("No models yet")
    user.follow("Upload a table")
    user.tab.check()
    user.page.get_by_label("Drop a file here").set_input_files(file)
    user.sees("36 rows, 5 columns")
    expect(user.page.get_by_role("img", name="Histogram of monthly_income")).to_be_visible()


def train_first_version(user):
    user.follow("Train on this table")
    user.field("Model name").fill("loan")
    user.choose_and_wait("Target", "decision")
    user.choose_and_wait("Algorithm", "CART")
    user.field("Adverse class").select_option(label="reject (12 rows)")
    user.page.get_by_text("Columns, labels and locks").click()
    # A letter advises only on what was opened to advice.
    user.field("monthly_income: Advice to change it").select_option(label="Only upwards")
    user.submit("Start training")
    user.follow("Open version 1")
    user.page.get_by_role("treeitem").first.click()
    node = user.page.get_by_role("region", name="The chosen node")
    node.get_by_text("owns_house").filter(visible=True).first.wait_for()


def try_a_case(user):
    user.follow("Try it")
    user.page.get_by_label(re.compile("owns.house", re.IGNORECASE)).select_option(label="no")
    income = user.page.get_by_label(re.compile("monthly.income", re.IGNORECASE))
    income.fill("4200")
    user.sees(REASON)
    lit = user.page.get_by_role("treeitem").filter(has_text="On the path of this case")
    lit.filter(has_text=re.compile("monthly_income (<=|≤) 5,?000")).wait_for()
    user.tab.check()
    user.page.get_by_role("listitem").filter(has_text=CHANGE).get_by_role("button", name="Try this").click()
    user.sees("monthly_income > 5000 THEN approve")
    expect(income).to_have_value("5001")
    user.follow("Decisions")
    user.sees("No decisions yet")


def train_second_version(user):
    user.follow("Models")
    user.follow("loan")
    user.follow("Versions")
    user.follow("Train a new version")
    user.choose_and_wait("Algorithm", "CART")
    user.page.get_by_text("Parameters and search").click()
    user.field("max_depth").fill("1")
    user.submit("Start training")
    user.follow("Open version 2")


def compare_and_promote(user):
    user.follow("Versions")
    user.follow("Compare with production")
    user.field("Rows to try them on").select_option(index=1)
    user.submit("Compare")
    user.sees("approve → reject")
    flips = user.page.get_by_role("term").filter(has_text=re.compile("^Flips$"))
    expect(flips.locator("+ dd")).to_have_text(FLIPS)
    user.field("Why").fill("A simpler rule")
    user.submit("Promote version 2")
    user.sees("Version 2 was promoted to production, in place of 1")
    user.sees("A simpler rule")


def roll_back(user):
    user.follow("Roll back to version 1")
    user.field("Why").fill("It refuses good earners")
    user.submit("Roll back to version 1")
    user.sees("production was rolled back from version 2 to 1")


def review_and_issue_notice(user, reference):
    user.follow("Decisions")
    user.field("Reference or decision number").fill(reference)
    user.submit("Find")
    user.follow(reference)
    user.sees(REASON)
    user.sees("The same answer")
    user.field("Outcome after review").select_option(label="reject")
    user.submit("Record the review")
    user.sees("a reviewer upheld it")
    user.follow("Preview the notice")
    user.submit("Issue this notice")


def print_notice(user):
    page, letter = user.page, user.page.get_by_title("Issued notice").element_handle().content_frame()
    # A headless browser has no print dialog, so the requests for one are counted.
    letter.evaluate("() => { window.prints = 0; window.print = () => window.prints++; }")
    page.get_by_role("button", name="Print").press("Enter")
    page.keyboard.press("Control+p")
    assert letter.evaluate("() => window.prints") == 2
    user.follow("Open the letter alone")
    user.tab.check()
    page.emulate_media(media="print")
    expect(page.locator("body")).to_have_css("max-width", "none")  # Its policy lets its print styles apply.
    user.sees(REASON)
    user.sees(CHANGE)
    assert len(re.findall(rb"/Type /Page\b", page.pdf())) == 1


def test_from_an_empty_installation_to_a_printed_notice(browser, tmp_path, worked):
    with Server(tmp_path / "home", "--workers", "1") as server, Tab(browser, server) as tab:
        user = User(tab.sign_in())
        upload(user, worked / "loan.csv")
        train_first_version(user)
        try_a_case(user)
        train_second_version(user)
        compare_and_promote(user)
        assert ok(server.predict("loan", REFUSED))["version"] == 2
        roll_back(user)
        assert ok(server.predict("loan", REFUSED, "APP-7"))["version"] == 1
        review_and_issue_notice(user, "APP-7")
        print_notice(user)
        assert "Traceback" not in server.output, server.output
