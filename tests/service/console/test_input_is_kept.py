"""What was said about a table or a training is not lost on the way to the next step."""

import json
import threading
from html.parser import HTMLParser

import pytest
import sqlalchemy as sa

from tests.service.console.test_data_and_training import id_in, send
from tests.service.console.visitors import Visitor, new_key
from tests.service.servers import new_name, ok
from whytree.service.access.caller import Caller
from whytree.service.datasets.tables import datasets
from whytree.service.registry.catalog import list_models
from whytree.service.training.tables import trainings

TABLE = "income,age,job,day,decision\n" + "".join(
    f"{n * 7 % 30},{20 + n % 9},{'FT' if n % 2 else 'PT'},2024-0{1 + n % 9}-01,"
    f"{'no' if n * 7 % 30 < 12 else 'yes'}\n"
    for n in range(60)
)
CORRECTED = b"zip;pay\n1;1,500\n2;2,250\n3;3,125\n6;6,875\n"


class Controls(HTMLParser):
    """What a browser would send for the form with this id."""

    def __init__(self, page, form):
        super().__init__()
        self.sent, self.wanted, self.form, self.open, self.templates = {}, form, None, None, 0
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        has = dict(attributes)
        self.templates += tag == "template"
        if tag == "form":
            self.form = has.get("id")
        elif tag == "option" and self.open and (self.open not in self.sent or "selected" in has):
            self.sent[self.open] = has["value"]
        elif "name" in has and has.get("form", self.form) == self.wanted and not self.templates:
            assert has["name"] not in self.sent
            if tag != "input":
                self.open = has["name"]
            elif has.get("type") != "checkbox" or "checked" in has:
                self.sent[has["name"]] = has.get("value", "")

    def handle_data(self, text):
        if self.open and self.lasttag == "textarea":
            self.sent[self.open] = text.replace("\n", "\r\n")

    def handle_endtag(self, tag):
        self.templates -= tag == "template"
        self.form = None if tag == "form" else self.form
        self.open = None if tag in ("select", "textarea") else self.open


def redrawn(visitor, page, **changes):
    fields = Controls(page, "training").sent | changes
    return visitor.post("/console/train", data=fields, headers={"HX-Request": "true"}).text


def start(visitor, page, **changes):
    return visitor.post("/console/train", data=Controls(page, "training").sent | changes)


def settings_of(service, training_id):
    with service.db.read() as connection:
        return connection.scalar(sa.select(trainings.c.settings).filter_by(id=training_id))


def cancelled(server, service, response):
    assert response.status_code == 200, response.text
    ok(server.api.post(f"/trainings/{id_in(response)}/cancel"))
    return settings_of(service, id_in(response))


@pytest.fixture(scope="module")
def dataset(server):
    return server.upload(TABLE.encode())


@pytest.mark.parametrize("is_from_an_old_release", [False, True])
def test_a_reopened_table_is_corrected_on_top_of_what_was_said(
    server, service, visitor, is_from_an_old_release
):
    said = {"decimal": ".", "delimiter": ";", "missing": "NA", "name": "pay slips"}
    said |= {} if is_from_an_old_release else {"footer_rows": 1}
    first = server.upload(CORRECTED, **said)
    if is_from_an_old_release:
        with service.db.write() as connection:
            connection.execute(datasets.update().filter_by(id=first).values(corrections=sa.null()))
    form = Controls(visitor.page(f"/console/data/{first}"), "reading").sent | {"types.zip": "category"}
    second = id_in(send(visitor, f"/console/data/{first}", CORRECTED, **form))
    before, after = (ok(server.api.get(f"/datasets/{each}/rows"))["items"] for each in (first, second))
    assert after == [{**row, "zip": str(int(row["zip"]))} for row in before]
    assert after[0]["pay"] == 1500
    assert ok(server.api.get(f"/datasets/{second}"))["name"] == "pay slips"


def test_types_survive_paging_and_the_open_page_holds_the_file(server, tab):
    rows = [[f"p{n}" for n in range(30)], ["1"] * 30, ["2"] * 30]
    content, page = "\n".join(map(",".join, rows)).encode(), tab.page
    page.goto("/console/data")
    page.set_input_files("[type=file]", {"name": "w.csv", "mimeType": "text/csv", "buffer": content})
    for column, link in ("p1", "#later"), ("p29", "#earlier"):
        page.get_by_label(f"Type of {column}", exact=True).select_option("category")
        page.click(link)
    assert page.get_by_label("Type of p1", exact=True).input_value() == "category"
    page.locator(".retype:visible").click()
    page.wait_for_selector("#earlier-reading")
    read = ok(server.api.get("/datasets/" + page.url.partition("?")[0].rpartition("/")[2]))
    assert read["read_as"]["types"] == {"p1": "category", "p29": "category"}


def test_a_deleted_dataset_is_named_only_while_a_version_needs_it(server):
    gone = server.upload(TABLE.encode(), name="spring intake")
    model = server.train(gone, algorithm="cart", validation=None)["model"]
    assert server.api.delete(f"/datasets/{gone}", params={"force": True}).is_success
    assert ok(server.api.get(f"/models/{model}/versions/1/card"))["data"]["name"] == "spring intake"
    assert "spring intake" not in json.dumps(server.all_items("/audit"))
    assert server.api.delete(f"/models/{model}/aliases/production").is_success
    assert server.api.delete(f"/models/{model}/versions/1").is_success
    unused = server.upload(TABLE.encode(), name="spring intake")
    assert server.api.delete(f"/datasets/{unused}").is_success
    assert not server.sql("SELECT id FROM deleted_datasets WHERE name = ?", "spring intake")


@pytest.mark.parametrize("validation", [None, {"folds": 3}, {"column": "day", "from": "2024-07-01"}])
def test_train_again_asks_for_the_same_training(server, service, visitor, dataset, validation):
    both = {"en": "Too young", "zh": "年龄太小"}
    rule = {"name": "young", "when": [{"feature": "age", "op": "<", "value": 21}], "action": "refer"}
    asked = {
        **{"algorithm": "cart", "adverse": "no", "validation": validation, "keep": ["age"]},
        "params": {"criterion": "entropy", "monotone": {"income": "decreasing"}},
        **{"search": {"max_depth": [2, None]}, "search_metric": "ks", "derived": {"share": "income / age"}},
        "features": {
            "age": {"label": both, "reason": "Age", "code": "A", "required": True, "min": 18},
            "income": {"special": {"-9": both, "-8": None}},
            "job": {"categories": {"FT": "full-time", "PT": both}},
        },
        "policy": [{**rule, "reason": both}],
        "bands": [
            {"name": "A", "from": 0, "action": "accept"},
            {"name": "B", "from": 0.4, "action": "refuse"},
        ],
        "outcome_words": {"no": {"en": "declined"}},
    }
    with server.holds.on("trainings"):
        job = ok(server.submit(dataset, **asked), 202)
        ended = visitor.submit(f"/console/trainings/{job['id']}/cancel")
        assert f"/console/train?again={job['id']}" in ended.text
        again = cancelled(server, service, start(visitor, visitor.page("/console/train", again=job["id"])))
    assert again == settings_of(service, job["id"])


def test_a_setting_outlasts_a_choice_that_hides_its_control(visitor, dataset):
    page = redrawn(
        visitor, visitor.page("/console/train", dataset=dataset, algorithm="cart"), target="decision"
    )
    typed = {"monotone.income": "decreasing", "inference": "off", "params.ccp_alpha": "0.1", "adverse": "no"}
    typed |= {"validation": "folds", "validation.folds": "4", "bands.0.name": "A", "threshold": "0.3"}
    page = redrawn(visitor, page, **typed)
    for name, away in [("algorithm", "id3"), ("target", "income"), ("target", ""), ("validation", "none")]:
        back = Controls(page, "training").sent[name]
        page = redrawn(visitor, redrawn(visitor, page, **{name: away}), **{name: back})
        assert Controls(page, "training").sent.items() >= typed.items(), (name, away)


def test_the_rows_of_rules_are_worded_in_each_visitors_language(server, dataset):
    for language in "en", "zh":
        page = (
            Visitor(server, language)
            .sign_in()
            .submit("/console/train", {"dataset": dataset, "target": "job"})
        )
        assert (">is below<" in page.text) == (language == "en")


def test_rules_are_typed_inherited_and_removed(server, service, visitor, dataset):
    model = new_name()
    page = visitor.page("/console/train", dataset=dataset, model=model, algorithm="cart")
    rule = {
        "name": "young",
        "action": "refer",
        "when.5.feature": "age",
        "when.5.op": "<",
        "when.5.value": "x",
    }
    typed = {f"policy.77.{key}": text for key, text in rule.items()} | {"adverse": "no", "validation": "none"}
    refused = start(visitor, redrawn(visitor, page, target="decision"), **typed)
    assert 'name="policy.0.when.0.value" aria-invalid' in refused.text
    server.finish({"id": id_in(start(visitor, refused.text, **{"policy.0.when.0.value": "2,100"}))})
    page = visitor.page("/console/train", dataset=dataset, model=model)
    without = {key: text for key, text in Controls(page, "training").sent.items() if "policy." not in key}
    with server.holds.on("trainings"):
        kept = cancelled(server, service, start(visitor, page))
        assert "policy" not in cancelled(server, service, visitor.post("/console/train", data=without))
    assert "policy" in kept["inherited"]
    assert kept["policy"][0]["when"][0]["value"] == 2100


def test_the_first_page_leads_from_nothing_to_a_decision(server):
    model = new_name()
    key = new_key(server, "read", "train", "promote", "predict", models=[model])["key"]
    newcomer = Visitor(server).sign_in(key)

    def next_step():
        return newcomer.page("/").partition('aria-current="step"')[2].partition('href="')[2].partition('"')[0]

    assert next_step() == "/console/data"
    table = id_in(send(newcomer, "/console/data", TABLE))
    assert next_step() == "/console/train"
    server.train(table, model=model, algorithm="cart", validation=None)
    assert next_step() == "/console/desk/new"
    server.predict(model, {"income": 3})
    assert not next_step()
    assert f">{model}</a>" in newcomer.page("/", find=model[2:].upper())
    assert "No model has such a name" in newcomer.page("/", find="%")


def test_listing_models_takes_as_many_queries_for_many_as_for_one(server, service, dataset):
    for _ in range(2):
        server.train(dataset, validation=None)
    admin, statements = Caller(1, "test", frozenset({"read"}), None, None, None, ""), []

    def queries(limit):
        statements.clear()
        assert len(list_models(service.db, admin, limit=limit, cursor=None)["items"]) == limit
        return len(statements)

    def note(_connection, _cursor, statement, *_):
        if threading.current_thread() is threading.main_thread():
            statements.append(statement)

    sa.event.listen(sa.Engine, "before_cursor_execute", note)
    try:
        assert queries(1) == queries(2) > 0
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", note)
