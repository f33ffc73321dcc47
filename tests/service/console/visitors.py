"""Two ways to use the console: in a real browser, and by plain requests."""

import re

import httpx
from axe_playwright_python.base import AXE_SCRIPT

from tests.service.servers import KEY, new_name, ok

MARKUP = "<b>x\"'&<script>"
# axe is sent once to a tab, and only its verdict comes back: Playwright is slow to carry large values.
_OFFER_AXE = f"if (window === top) window.loadAxe = function () {{{AXE_SCRIPT}\n}};"
_GRAVE_FAULTS = """async () => {
  if (!window.axe) loadAxe();
  const {violations} = await axe.run({resultTypes: ["violations"], preload: false});
  const grave = violations.filter(each => ["serious", "critical"].includes(each.impact));
  return grave.map(each => [each.id, each.nodes.slice(0, 3).map(node => node.html)]);
}"""
# Gives the page a list of the controls that Tab has yet to reach, and of those that hid their focus.
_WATCH_FOCUS = """() => {
  const controls = document.querySelectorAll("a[href], button, input, select, textarea, summary");
  const spared = ":disabled, [aria-hidden=true]";  // A hidden slider only repeats the field beside it.
  const usable = each => each.checkVisibility({visibilityProperty: true}) && !each.matches(spared);
  window.unreached = new Set([...controls].filter(each => usable(each) && each.type !== "radio"));
  window.unmarked = [];
  const outlined = each => each && getComputedStyle(each).outlineStyle !== "none";
  addEventListener("keyup", () => {
    const at = document.activeElement;
    const shown = [at, at.closest("label"), at.parentElement, at.nextElementSibling];
    if (unreached.delete(at) && !shown.some(outlined)) unmarked.push(at);
  });
  return unreached.size;
}"""


def new_key(server, *roles, **more):
    return ok(server.api.post("/keys", json={"name": new_name(), "roles": roles, **more}), 201)


class Visitor(httpx.Client):
    def __init__(self, server, language="en"):
        headers = {"Accept-Language": language}
        super().__init__(
            base_url=server.url, headers=headers, timeout=120, trust_env=False, follow_redirects=True
        )

    def sign_in(self, key=KEY):
        assert self.submit("/console/sign-in", {"key": key}).url.path == "/"
        return self

    def csrf_token(self):
        return re.search(r'name="csrf_token" value="(\w+)"', self.get("/console/sign-in").text)[1]

    def submit(self, path, fields=None):
        return self.post(path, data={"csrf_token": self.csrf_token(), **(fields or {})})

    def page(self, path, **options):
        response = self.get(path, params=options or None)
        assert response.status_code == 200, response.text
        return response.text


class Tab:
    def __init__(self, browser, server, language="en", width=1280):
        size = {"width": width, "height": 900}
        self.page = browser.new_context(base_url=server.url, locale=language, viewport=size).new_page()
        self.page.context.add_init_script(_OFFER_AXE)
        self.page.set_default_timeout(120_000)
        self.errors = []
        self.page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.page.context.close()
        assert not self.errors

    def sign_in(self, key=KEY):
        self.page.goto("/")
        self.page.fill("[name=key]", key)
        with self.page.expect_navigation():
            self.page.press("[name=key]", "Enter")
        return self

    def check(self):
        """The page has no serious fault of accessibility, and does not scroll sideways."""
        assert self.page.evaluate(_GRAVE_FAULTS) == []
        assert self.page.evaluate("() => document.documentElement.scrollWidth <= innerWidth"), "too wide"

    def unfold(self):
        """Opens what is folded, and waits for the parts that load only once they are in view."""
        self.page.evaluate("""async () => {
          const frame = () => new Promise(done => requestAnimationFrame(() => setTimeout(done)));
          document.querySelectorAll("details").forEach(each => each.open = true);
          for (const part of document.querySelectorAll("[hx-trigger*=intersect], [hx-trigger*=revealed]")) {
            part.scrollIntoView();
            await frame();
          }
          do await frame(); while (document.querySelector(".htmx-request"));
        }""")

    def check_keyboard(self):
        """Tab reaches every control, and each shows that it has the focus."""
        controls = self.page.evaluate(_WATCH_FOCUS)
        # A date takes several presses, and so do regions that scroll.
        for _ in range(controls // 5 + 5):
            for _ in range(10):
                self.page.keyboard.press("Tab")
            if not self.page.evaluate("() => unreached.size"):
                break
        missed = self.page.evaluate("() => [...unreached, ...unmarked].map(each => each.outerHTML)")
        assert not missed, missed[:3]
