import html
import re

import pytest

from tests.service.console.visitors import MARKUP, Visitor, new_key
from tests.service.servers import new_name, ok

QUOTED = '"' + MARKUP.replace('"', '""') + '"'
TABLE = f"income,age,{QUOTED},decision\n" + "".join(
    f"{row * 7 % 30},{20 + row % 9},{QUOTED if row % 2 else 'plain'},{'no' if row * 7 % 30 < 12 else 'yes'}\n"
    for row in range(40)
)
QUICK = {"algorithm": "cart", "validation": "none"}


@pytest.fixture(scope="module")
def dataset(server):
    return server.upload(TABLE.encode(), name=MARKUP)


def send(visitor, path, content, **options):
    headers = {"X-CSRF-Token": visitor.csrf_token(), "HX-Request": "true"}
    return visitor.post(path, params=options, files={"file": ("t.csv", content)}, headers=headers)


def id_in(response):
    return response.url.path.rpartition("/")[2]


def shown_by(page):
    return html.unescape(re.search(r'name="shown" value="(.*?)"', page)[1])


def trained(server, visitor, fields):
    response = visitor.submit("/console/train", {**QUICK, **fields})
    assert response.status_code == 200, re.findall(r'error".*\n?.*', response.text)
    job = server.finish({"id": id_in(response)})
    assert f'/versions/{job["version"]}"' in visitor.page(response.url.path)
    return ok(server.api.get(f"/models/{job['model']}/versions/{job['version']}"))


def test_a_correction_keeps_the_earlier_reading_until_that_is_deleted(server, visitor):
    content = b"zip\tn\n1\t2\n3\t4\n"
    first = send(visitor, "/console/data", content)
    refused = send(visitor, first.url.path, content, header_row="top")
    assert re.search(r'value="top"[^>]*aria-invalid', refused.text)
    second = send(visitor, first.url.path, content, delimiter="tab", **{"types.zip": "category"})
    assert ok(server.api.get(f"/datasets/{id_in(second)}"))["columns"][0]["type"] == "category"
    assert server.api.get(f"/datasets/{id_in(first)}").is_success
    assert f'action="{first.url.path}/delete"' in second.text
    assert visitor.submit(f"{first.url.path}/delete", {"kept": id_in(second)}).url.path == second.url.path
    assert server.api.get(f"/datasets/{id_in(first)}").status_code == 404
    assert "This is another file" in send(visitor, second.url.path, b"another,file\n1,2\n").text
    assert server.api.get(f"/datasets/{id_in(second)}").is_success
    visitor.submit(f"{second.url.path}/delete")
    assert server.api.get(f"/datasets/{id_in(second)}").status_code == 404


def test_a_wide_table_is_paged_and_its_columns_can_be_found(visitor):
    rows = [[f"p{n}" for n in range(200)], ["1"] * 200, ["2"] * 200]
    page = send(visitor, "/console/data", "\n".join(map(",".join, rows)))
    assert "<h3>p199<" not in page.text
    assert "<h3>p199<" in visitor.page(page.url.path, cursor=192)
    fields = {"dataset": id_in(page), "target": "p0", "find": "p199", "use.p150": "ignore"}
    assert re.findall(r'name="use\.(\w+)', visitor.submit("/console/train", fields).text) == ["p150", "p199"]


def test_markup_stays_text_and_a_reader_sees_no_controls(server, visitor, dataset):
    pages = [visitor.page("/console/data"), visitor.page(f"/console/data/{dataset}")]
    for target in ("decision", MARKUP):
        pages.append(visitor.submit("/console/train", {"dataset": dataset, "target": target}).text)
    assert all("&lt;b&gt;x" in page and "<b>x" not in page for page in pages)
    reader = Visitor(server).sign_in(new_key(server, "read")["key"])
    assert 'id="reading"' not in reader.page(f"/console/data/{dataset}")
    assert reader.get("/console/train").status_code == 403


@pytest.mark.parametrize(
    ("field", "text"),
    [("model", "a/b"), ("threshold", "7"), ("params.max_depth", "deep"), ("params.max_depth", "3, NaN")],
)
def test_an_error_is_beside_its_field_which_keeps_its_text(visitor, dataset, field, text):
    fields = {**QUICK, "dataset": dataset, "model": new_name(), "target": "decision", "adverse": "no"}
    refused = visitor.submit("/console/train", {**fields, field: text})
    assert refused.status_code == 422
    assert re.search(f'value="{text}"[^>]*name="{field}" aria-invalid', refused.text)


def test_a_new_version_shows_what_it_inherits_and_changes_only_what_was_changed(server, visitor, dataset):
    income = {"label": {"en": "Income", "zh": "收入"}, "code": "R1"}
    first = server.train(
        dataset,
        adverse="no",
        threshold=0.3,
        ignore=[MARKUP],
        features={"income": income},
        params={"monotone": {"income": "decreasing"}},
        validation=None,
    )
    fields = {"dataset": dataset, "model": first["model"], "target": "decision"}
    unaware = visitor.submit("/console/train", {**fields, "adverse": "", "threshold": ""})
    assert unaware.status_code == 409
    assert 'value="0.3"' in unaware.text
    fields["shown"] = shown_by(unaware.text)
    second = trained(server, visitor, {**fields, "features.income.label": "Pay", "params.max_depth": "2"})
    for name in ("adverse", "threshold", "ignore", "monotone"):
        assert second[name] == first[name]
    assert second["features"] == {"income": {**income, "label": {"en": "Pay", "zh": "收入"}}}
    fields["shown"] = shown_by(visitor.page("/console/train", model=first["model"]))
    third = trained(server, visitor, {**fields, "threshold": "", f"use.{MARKUP}": "", "monotone.income": ""})
    assert (third["adverse"], third["threshold"], third["ignore"], third["monotone"]) == ("no", None, [], {})


def test_a_regression_has_no_adverse_class_and_can_be_cancelled(server, visitor, dataset):
    fields = {"dataset": dataset, "target": "income", "algorithm": "forest", "adverse": "no"}
    assert 'id="field-adverse"' not in visitor.submit("/console/train", fields).text
    search = {"model": new_name(), "params.n_estimators": "5", "params.max_depth": "3, 4, 5, 6"}
    with server.holds.on("trainings"):
        started = visitor.submit("/console/train", fields | search)
        assert "<progress" in started.text
        assert "No version was made." in visitor.submit(f"{started.url.path}/cancel").text
    assert server.job({"id": id_in(started)})["state"] == "cancelled"


def test_directions_are_shown_in_words_and_inference_can_be_turned_off(server, visitor, dataset):
    fields = {"dataset": dataset, "model": new_name(), "target": "decision", "adverse": "no"}
    version = trained(server, visitor, {**fields, "algorithm": "auto"})
    page = visitor.page(f"/console/models/{version['model']}/versions/1/scores")
    assert re.search("Higher income makes “no” less likely.*inferred", page)
    fields["shown"] = shown_by(visitor.page("/console/train", model=version["model"]))
    assert trained(server, visitor, {**fields, "algorithm": "auto", "inference": "off"})["monotone"] == {}
    assert '<option value="off" selected' in visitor.page("/console/train", model=version["model"])
