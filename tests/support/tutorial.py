"""Follows docs/tutorial.md in a browser, by the page's own words.

`python -m tests.support.tutorial` makes the tutorial's table again, and takes its pictures.
"""

import math
import random
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.service.console.visitors import Tab
from tests.service.inline import InlineServer

DOCS = Path(__file__).parents[2] / "docs"
TEXT = (DOCS / "tutorial.md").read_text(encoding="utf-8")
TABLE = DOCS / "tutorial" / "applications.csv"
# A numbered step, a quotation of what the reader sees, or a picture.
PARTS = re.compile(
    r"^\d+\. (?P<step>.*(?:\n   .*)*)|^> (?P<quote>.+)|^!\[.*\]\((?P<picture>.+)\)", re.MULTILINE
)
ACTIONS = re.compile(
    r"[Cc]lick \*\*(?P<click>[^*]+)\*\*"
    r"|(?:[Uu]nder \*(?P<group>[^*]+)\*, )?(?:[Ss]et|and) \*\*(?P<field>[^*]+)\*\* to `(?P<value>[^`]+)`"
    r"|Drop \[[^]]+\]\((?P<file>[^)]+)\) on \*\*(?P<area>[^*]+)\*\*"
)
# The parts of the page that a picture must hold, where that is not the top of the window.
FRAMES = {"tree.png": "section:has([role=tree])", "decision.png": ".record .card"}


class Reader:
    def __init__(self, page):
        self.page = page

    def follow(self, on_picture):
        for part in PARTS.finditer(TEXT):
            if part["step"]:
                self.take(" ".join(part["step"].split()))
            elif part["quote"]:
                self.see(part["quote"].removeprefix("- "))
            else:
                on_picture(DOCS / part["picture"])

    def take(self, step):
        actions = list(ACTIONS.finditer(step))
        assert len(actions) == step.count("**") / 2 > 0, f"This step is not understood: {step}"
        for action in actions:
            if action["click"]:
                self.click(action["click"])
            elif action["file"]:
                with self.page.expect_navigation():
                    self.page.get_by_label(action["area"]).set_input_files(DOCS / action["file"])
            else:
                self.set(action["group"], action["field"], action["value"])

    def click(self, name):
        words = re.compile(rf"^\s*{re.escape(name)}")
        control = self.page.locator("a, button, summary").filter(has_text=words, visible=True).first
        if control.evaluate("each => each.matches('summary, #print')"):
            control.click()
        else:
            with self.page.expect_navigation():
                control.click()

    def set(self, group, label, value):
        field = self.page.get_by_label(f"{group}: {label}" if group else label, exact=True)
        if group:
            field = field.or_(self.page.get_by_role("group", name=group, exact=True).get_by_label(label))
        control = field.filter(visible=True).element_handle()
        if options := [each.text_content() for each in control.query_selector_all("option")]:
            # An option may end in a count of rows, in brackets.
            control.select_option(index=[each.split(" (")[0].strip() for each in options].index(value))
        else:
            control.fill(value)
            control.evaluate("each => each.blur()")
        if control.get_attribute("data-redraws") is not None:
            control.wait_for_element_state("hidden")

    def see(self, words):
        place = self.page.frame_locator("#letter") if self.page.locator("#letter").count() else self.page
        pattern = re.compile(".*".join(map(re.escape, words.split("…"))))
        place.get_by_text(pattern).filter(visible=True).first.wait_for()

    def printed_letter(self):
        paper = self.page.context.new_page()
        paper.goto(self.page.locator("#letter").get_attribute("src"))
        return paper.pdf(format="A4", prefer_css_page_size=True)


def made_up_table(rows=1000):
    chance = random.Random(1)
    lines = ["application,monthly_income,amount,late_payments,employment,age,outcome"]
    for number in range(1, rows + 1):
        income = int(round(chance.lognormvariate(8.3, 0.4), -1))
        amount = int(round(chance.lognormvariate(9.3, 0.5), -2))
        late = int(chance.expovariate(0.9))
        job = chance.choices(["permanent", "temporary", "self-employed"], [6, 2, 2])[0]
        log_odds = -2.6 + 1.4 * min(late, 3) - 3.5 * math.log(income / 4000) + 1.2 * (job == "temporary")
        log_odds += math.log(amount / 11000)
        outcome = "default" if chance.random() < 1 / (1 + math.exp(-log_odds)) else "repaid"
        lines.append(f"A-{number:04},{income},{amount},{late},{job},{chance.randint(21, 70)},{outcome}")
    return "\n".join(lines) + "\n"


def take_picture(reader, file):
    if file.name == "letter.png":
        command = ["pdftoppm", "-png", "-r", "75", "-singlefile", "-", file.with_suffix("")]
        subprocess.run(command, input=reader.printed_letter(), check=True)
    elif file.name in FRAMES:
        box = reader.page.locator(FRAMES[file.name]).first.bounding_box()
        reader.page.screenshot(path=file, clip=box, full_page=True)
    else:
        reader.page.screenshot(path=file, clip={"x": 0, "y": 0, "width": 1000, "height": 620})


def add_other_models(server):
    """The reader's service has the demo's models too, so the desk asks which one is to decide."""
    table = server.upload((DOCS.parent / "service" / "demo" / "loan.csv").read_bytes(), name="loan")
    server.train(table, model="loan")


def main():
    TABLE.write_text(made_up_table(), encoding="utf-8")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        with InlineServer(Path(folder) / "home") as server, Tab(browser, server, width=1000) as tab:
            add_other_models(server)
            reader = Reader(tab.sign_in().page)
            reader.follow(lambda file: take_picture(reader, file))


if __name__ == "__main__":
    main()
