"""The timeline, promotion and rollback, the comparison, and drift."""

import html
import re

import pytest

from tests.service.console.visitors import MARKUP, Visitor, new_key
from tests.service.servers import ok

NAME = f"{MARKUP}income"


def incomes(cut):
    rows = [f"{income},{'approve' if income > cut else 'reject'}\n" for income in range(1, 21)]
    return ('"' + NAME.replace('"', '""') + '",decision\n' + "".join(rows)).encode()


@pytest.fixture(scope="module")
def datasets(server):
    return [server.upload(incomes(cut)) for cut in (8, 12)]


@pytest.fixture
def model(server, datasets):
    """Version 1, in production, approves from 9 up, and version 2 from 13."""
    name = server.train(datasets[0], validation=None)["model"]
    server.train(datasets[1], model=name, validation=None)
    return name


def seen_on(page):
    return html.unescape(re.search(r'name="seen" value="(.*?)"', page)[1])


def production(server, model):
    return ok(server.api.get(f"/models/{model}"))["aliases"]["production"]


def test_a_gate_is_overruled_only_deliberately_and_the_timeline_tells_it(server, visitor, model, datasets):
    home = f"/console/models/{model}"
    gate = {"max_flip_share": 0.1, "dataset": datasets[1]}
    ok(server.api.put(f"/models/{model}/aliases/production/gate", json=gate))
    page = visitor.page(f"{home}/compare")
    assert 'name="force"' not in page

    def promote(**more):
        fields = {"alias": "production", "seen": seen_on(page), **more}
        return visitor.submit(f"{home}/versions/2/promote", fields)

    refused = promote(note="kept", force="staging")
    assert refused.status_code == 409
    assert all(each in refused.text for each in ("4 of 20", 'name="force"', ">kept</textarea>"))
    assert 'class="field-error">Say why' in promote(force="production").text
    assert re.search('id="field-alias-about"[^>]* class="field-error"', promote(alias="7").text)
    assert production(server, model) == 1

    timeline = promote(force="production", note=MARKUP).text
    assert production(server, model) == 2
    assert "Forced" in timeline and MARKUP not in timeline and MARKUP in html.unescape(timeline)
    timeline = visitor.submit(f"{home}/rollback", {"seen": seen_on(visitor.page(f"{home}/rollback"))}).text
    assert production(server, model) == 1
    story = [
        "rolled back from version 2 to 1",
        "in place of 1",
        'id="version-2"',
        "1 was promoted",
        'id="version-1"',
    ]
    assert sorted(story, key=timeline.index) == story
    second = visitor.page(home, limit=2, cursor=2)
    assert [each in second for each in story] == [False, False, True, True, False]


def test_a_stale_page_moves_nothing(server, visitor, model):
    home = f"/console/models/{model}"
    seen = seen_on(visitor.page(f"{home}/versions/2/promote"))
    ok(server.api.put(f"/models/{model}/aliases/production", json={"version": 2}))
    for path in "versions/1/promote", "rollback":
        stale = visitor.submit(f"{home}/{path}", {"alias": "production", "seen": seen})
        assert (stale.status_code, seen_on(stale.text)) == (409, "production=2")
        assert "has moved since" in stale.text
    assert production(server, model) == 2


def test_a_protected_model_needs_a_second_person_and_a_reader_gets_no_controls(server, visitor, model):
    home, fields = f"/console/models/{model}", {"alias": "production", "seen": "production=1"}
    ok(server.api.put(f"/models/{model}/protection", json={"protected": True}))
    own = visitor.submit(f"{home}/versions/2/promote", fields)
    assert own.status_code == 403 and "your key made this version" in own.text
    reader = Visitor(server).sign_in(new_key(server, "read")["key"])
    assert "is protected" in reader.page(home)
    assert "/promote" not in reader.page(home) + reader.page(f"{home}/compare")
    assert reader.submit(f"{home}/versions/2/promote", fields).status_code == 403
    colleague = Visitor(server).sign_in(new_key(server, "promote")["key"])
    assert colleague.submit(f"{home}/versions/2/promote", fields).url.path == home
    assert production(server, model) == 2


def test_the_comparison_and_drift_show_their_findings_and_markup_stays_text(server, visitor, model, loan):
    home = f"/console/models/{model}"
    compared = visitor.page(f"{home}/compare")
    assert "<dt>Flips</dt><dd>4</dd>" in compared and "approve → reject" in compared
    assert "THEN" in compared and "THEN" not in Visitor(server, "zh").sign_in().page(f"{home}/compare")
    assert "no recorded decision" in visitor.page(f"{home}/compare", dataset="")
    assert 'class="field-error">There is no dataset' in visitor.get(f"{home}/compare?dataset=x").text
    assert "Nothing to compare yet" in visitor.page(f"/console/models/{loan}/compare")

    drift = f"{home}/versions/1/drift"
    assert "Too few decisions" in visitor.page(drift)
    for _ in range(100):
        ok(server.predict(model, {NAME: 50}))
    drifted = visitor.page(drift, since="")
    assert "<dt>Features that drifted</dt><dd>1</dd>" in drifted
    assert "Too few decisions" in visitor.page(drift, until="2001-01-01")
    assert 'id="field-since-about" class="field-error"' in visitor.get(f"{drift}?since=soon").text
    for page in compared, drifted:
        assert "<b>" not in page and "&lt;b&gt;" in page
