"""Two ways to use the console: in a real browser, and by plain requests."""

import re

import httpx
from axe_playwright_python.sync_playwright import Axe

from tests.service.servers import KEY, new_name, ok

MARKUP = "<b>x\"'&<script>"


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
        found = (
            Axe()
            .run(self.page, options={"resultTypes": ["violations"], "preload": False})
            .response["violations"]
        )
        grave = [each for each in found if each["impact"] in ("serious", "critical")]
        assert not [(each["id"], [node["html"] for node in each["nodes"][:3]]) for each in grave]
        assert self.page.evaluate("() => document.documentElement.scrollWidth <= innerWidth")
