"""The machinery under every form: it acts once, knows its page, and copes with two tabs."""

import html
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier
from urllib.parse import quote

import pytest

from tests.service.console.visitors import Visitor, new_key
from tests.service.servers import KEY, REFUSED, new_name, ok
from whytree.service import console

pytestmark = pytest.mark.database


def tokens(page):
    return dict(re.findall(r'name="(csrf_token|once)" value="(\w+)"', page))


def at_once(server, visitor, path, fields, times=6):
    """Each sending has a connection of its own, so that both web processes get some."""
    start = Barrier(times)

    def send(_):
        with Visitor(server) as twin:
            twin.cookies = dict(visitor.cookies)
            start.wait()
            return twin.post(path, data=fields, follow_redirects=False)

    with ThreadPoolExecutor(times) as pool:
        return list(pool.map(send, range(times)))


def test_no_posted_form_goes_round_the_machinery():
    checked = 0
    for path in (Path(console.__file__).parent / "templates").rglob("*.html"):
        text = path.read_text(encoding="utf-8")
        assert not re.search(r'name="(csrf_token|once)"', text), path
        for tag, rest in re.findall(r"(<form\b[^>]*>)(?=(.*?)</form>)", text, re.DOTALL):
            if re.search(r'method="post"|hx-post', tag, re.IGNORECASE):
                assert "form_tokens(" in rest, (path, tag)
                checked += 1
        assert path.name in ("parts.html", "try.html") or "acts=false" not in text, path
    assert checked


def test_a_key_is_made_once_and_its_secret_shown_once(real_server, visitor):
    name = new_name()
    fields = tokens(visitor.page("/console/keys/new")) | {"name": name, "roles": "read"}
    answers = at_once(real_server, visitor, "/console/keys/new", fields)
    assert sorted(each.status_code for each in answers) == [200] * 5 + [201]
    assert all(('id="secret"' in each.text) != ("shown only once" in each.text) for each in answers)
    assert [key["name"] for key in real_server.all_items("/keys")].count(name) == 1
    secret = re.search(r'id="secret" value="(.*?)"', "".join(each.text for each in answers))[1]
    assert secret not in str(real_server.sql("select made from claims"))


def test_a_training_a_review_and_a_notice_are_made_once(server, real_server, visitor, loans):
    def sent_to(path, **fields):
        answers = at_once(real_server, visitor, path, tokens(visitor.page("/console/keys/new")) | fields)
        assert {each.status_code for each in answers} == {303}, answers[0].text
        (address,) = {each.headers["Location"] for each in answers}
        return address

    model, before = new_name(), server.count("trainings")
    address = sent_to(
        "/console/train", dataset=loans, model=model, target="decision", adverse="reject", algorithm="cart"
    )
    assert server.count("trainings") == before + 1
    assert server.finish({"id": address.rpartition("/")[2]})["state"] == "succeeded"
    decision = ok(server.predict(model, REFUSED, version="1"))["decision_id"]
    before = server.count("notices"), server.count("reviews")
    sent_to(f"/console/decisions/{decision}/notices?lang=en")
    sent_to(f"/console/decisions/{decision}/reviews", outcome="approve", note="Seen the payslips")
    assert (server.count("notices"), server.count("reviews")) == (before[0] + 1, before[1] + 1)


def test_a_refused_form_can_be_sent_again_and_a_new_page_acts_anew(server, visitor):
    name, first = new_name(), tokens(visitor.page("/console/keys/new"))
    for _ in range(2):
        assert visitor.post("/console/keys/new", data=first | {"name": name}).status_code == 422
    for sent in first, tokens(visitor.page("/console/keys/new")):
        fields = sent | {"name": new_name(), "roles": "read"}
        assert visitor.post("/console/keys/new", data=fields).status_code == 201


def test_a_form_sent_again_after_a_new_sign_in_is_still_a_repeat(server, visitor):
    fields = tokens(visitor.page("/console/keys/new")) | {"name": new_name(), "roles": "read"}
    assert visitor.post("/console/keys/new", data=fields).status_code == 201
    visitor.submit("/console/sign-out")
    fields["csrf_token"] = visitor.sign_in().csrf_token()
    assert "Already done" in visitor.post("/console/keys/new", data=fields).text


def switch_language(visitor, page):
    return visitor.get(html.unescape(re.search(r'<a lang="\w+" href="(.*?)"', page.text)[1]))


def test_the_language_is_switched_on_the_same_page_whatever_the_name(server, visitor, loans):
    model = f"{new_name()} #1 100%? 贷"
    server.finish(ok(server.submit(loans, model=model), 202))
    page = visitor.get(f"/console/models/{quote(model)}", params={"limit": 5})
    switched = switch_language(visitor, page)
    assert (switched.status_code, switched.url) == (200, page.url)
    assert 'lang="zh-Hans"' in switched.text


def test_the_language_is_switched_on_a_refused_form(visitor):
    refused = visitor.submit("/console/keys/new")
    assert switch_language(visitor, refused).url.path == "/console/keys/new"


def test_a_second_tab_can_sign_in_and_out(server):
    visitor = Visitor(server)
    before = {"csrf_token": visitor.csrf_token()}
    visitor.sign_in()
    assert visitor.post("/console/sign-in", data=before | {"key": KEY}).url.path == "/"
    other = visitor.post("/console/sign-in", data=before | {"key": new_key(server, "read")["key"]})
    assert (other.status_code, "out of date" in other.text) == (403, True)
    assert visitor.post("/console/sign-out", data=before).status_code == 403
    assert visitor.get("/").url.path == "/"
    visitor.submit("/console/sign-out")
    assert visitor.post("/console/sign-out", data=before).url.path == "/console/sign-in"
