import re

import pytest

from tests.service.console.visitors import Tab, Visitor, new_key
from whytree.service.app import create_app
from whytree.service.settings import Settings

pytestmark = pytest.mark.database

OPEN = {"static", "sign_in.form", "sign_in.by_link", "sign_in.leave", "sign_in.choose_language"}
FOR_ANY_KEY = {"/", "/console/keys/me"}  # As any key may ask the API what it may do.


def guarded_routes(tmp_path):
    for rule in create_app(Settings(home=tmp_path)).url_map.iter_rules():
        if rule.endpoint.startswith("console.") and rule.endpoint.removeprefix("console.") not in OPEN:
            path = re.sub(r"<any\((\w+).*?>", r"\1", rule.rule)
            yield from ((method, re.sub("<.*?>", "1", path)) for method in rule.methods - {"HEAD", "OPTIONS"})


def test_every_page_needs_a_session_and_a_role_and_every_form_its_token(server, visitor, tmp_path):
    stranger, program = Visitor(server), Visitor(server).sign_in(new_key(server, "predict")["key"])
    token = {"X-CSRF-Token": program.csrf_token()}
    for method, path in guarded_routes(tmp_path):
        assert stranger.request(method, path).url.path == "/console/sign-in", path
        assert program.request(method, path, headers=token).status_code == (
            200 if path in FOR_ANY_KEY else 403
        ), path
        if method != "GET":
            assert "another session" in visitor.request(method, path, headers=token).text, path
        assert (
            visitor.request(method, path, headers={"X-CSRF-Token": visitor.csrf_token()}).status_code < 500
        ), path


def test_a_session_ends_with_its_key_or_by_signing_out(server, visitor):
    key = new_key(server, "read")
    reader = Visitor(server).sign_in(key["key"])
    assert server.api.delete(f"/keys/{key['id']}").is_success
    assert reader.get("/").url.path == "/console/sign-in"
    copied = Visitor(server)
    copied.cookies = dict(visitor.cookies)
    assert copied.get("/").url.path == "/"
    visitor.submit("/console/sign-out")
    assert copied.get("/").url.path == "/console/sign-in"


def test_a_wrong_key_is_refused_beside_its_field_and_not_repeated(server):
    refused = Visitor(server, "zh-CN").submit("/console/sign-in", {"key": "not-the-key"})
    assert refused.status_code == 422
    assert 'class="field-error">此密钥不存在' in refused.text
    assert "not-the-key" not in refused.text


@pytest.mark.parametrize("target", ["//elsewhere.invalid/", "https://elsewhere.invalid/console/", "/\\x"])
def test_no_redirect_leaves_the_site(visitor, target):
    moved = visitor.get("/console/language/zh", params={"next": target}, follow_redirects=False)
    assert moved.headers["Location"] == "/"


def test_pages_allow_nothing_inline_and_are_not_cached(visitor):
    for path, status in ("/", 200), ("/console/nowhere", 404):
        response = visitor.get(path)
        assert (response.status_code, response.headers["Cache-Control"]) == (status, "no-store")
        assert "default-src 'none'" in response.headers["Content-Security-Policy"]
        assert "unsafe" not in response.headers["Content-Security-Policy"]


def test_signing_in_works_at_the_width_of_a_phone(browser, server):
    with Tab(browser, server, width=375) as tab:
        tab.page.goto("/")
        tab.check()
        tab.sign_in().check()
        assert tab.page.inner_text("h1") == "Models"


def test_the_cookie_is_secure_when_a_proxy_says_https(real_server):
    for headers, is_secure in ({}, False), ({"X-Forwarded-Proto": "https"}, True):
        cookie = Visitor(real_server).get("/console/sign-in", headers=headers).headers["Set-Cookie"]
        assert ("; Secure" in cookie) is is_secure
