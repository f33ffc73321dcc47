"""What a person reads before approving a version, and what is offered to them."""

import html
import re

import pytest
import sqlalchemy as sa
from flask import Flask

from tests.service.console.visitors import MARKUP, Tab, Visitor
from tests.service.servers import ok
from whytree.core.export import FORMATS
from whytree.core.export.drawing import palette
from whytree.service.console import tree
from whytree.service.console.field_texts import cuts_in
from whytree.service.console.filters import exact_percent
from whytree.service.console.typed_numbers import plain_number

ADVERSE = palette.class_colour(palette.ADVERSE_SLOT)
QUICK = {"algorithm": "cart", "validation": None, "params": {"max_depth": 2}}
REVISION = {
    "bands": [
        {"name": "A", "from": 0, "action": "accept"},
        {"name": "E", "from": 0.4125, "action": "refuse"},
    ],
    "policy": [
        {
            "name": "cap",
            "when": [{"feature": "debt", "op": ">", "value": 5.5}],
            "action": "refer",
            "reason": MARKUP,
        }
    ],
    "features": {"income": {"label": "Yearly income"}},
    "outcome_words": {"bad": "Declined"},
    "threshold": None,
}


def text(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def home(version):
    return f"/console/models/{version['model']}"


def revise(server, version, **changes):
    path = f"/models/{version['model']}/versions/{version['version']}/revise"
    return ok(server.api.post(path, json=changes), 201)


@pytest.fixture(scope="module")
def table(server):
    """A blank income goes with the low ones."""
    rows = [
        f"{n * 1000 if n % 10 else ''},{n % 7},{'fm'[n % 2]},{'good' if n > 50 and n % 10 else 'bad'}\n"
        for n in range(1, 121)
    ]
    return server.upload(("income,debt,sex,decision\n" + "".join(rows)).encode())


@pytest.fixture(scope="module")
def first(server, table):
    return server.train(table, adverse="bad", threshold=0.3, audit=["sex"], **QUICK)


@pytest.fixture(scope="module")
def revised(server, first):
    return revise(server, first, **REVISION)


@pytest.mark.parametrize("page", ["", "/compare?from=1&to=2", "/versions/2/promote"])
def test_all_that_a_revision_changed_is_shown(server, visitor, revised, page):
    shown = visitor.page(home(revised) + page)
    for words in (
        "What version 2 changes from version 1",
        "Cut-off 30% 41.25%",
        "Band · E Not set from a chance of 41.25% Refuse",
        f"Policy rule · cap Not set debt is above 5.5 Refer to a person {MARKUP}",
        "Yearly income (income) · Label Not set Yearly income",
        "Words for the outcome · bad Not set Declined",
    ):
        assert words in text(shown)
    assert "<b>" not in shown
    chinese = Visitor(server, "zh").sign_in().page(home(revised) + page)
    assert "版本 2 相对版本 1 的变更" in chinese and "debt is above 5.5 <span" not in chinese


def test_a_new_order_of_the_policy_rules_is_a_change(server, visitor, table):
    a, b, c = ({**REVISION["policy"][0], "name": name} for name in "abc")
    version = server.train(table, adverse="bad", policy=[a, b], **QUICK)
    for policy, order in ([b, a], "a, b b, a"), ([c, a, b], "a, b c, a, b"), ([b, c], None):
        number = revise(server, version, policy=policy)["version"]
        shown = text(visitor.page(f"{home(version)}/versions/{number}/promote"))
        assert f"Order of the policy rules {order}" in shown if order else "Order of" not in shown


def test_another_target_and_a_constraint_are_shown(server, visitor, table):
    old = server.train(table, **QUICK)
    settings = QUICK | {"params": {"max_depth": 3, "monotone": {"income": "increasing"}}}
    server.train(table, "debt", model=old["model"], task="regression", **settings)
    for page in "", "/compare", "/versions/2/promote":
        shown = text(visitor.page(home(old) + page))
        assert "Target decision debt" in shown and "Parameter · max_depth 2 3" in shown
        assert "Constraint · income Not set Higher income raises the prediction" in shown
    found = ok(server.api.get(f"/models/{old['model']}/compare"))["settings"]
    assert found[0] == {"part": "target", "name": None, "key": None, "from": "decision", "to": "debt"}


def test_a_versions_page_has_its_terms_labels_and_groups(visitor, revised):
    shown = text(visitor.page(f"{home(revised)}/versions/2"))
    for words in "Adverse class bad", "41.25% or more gives “bad”", "income Yearly income", "Groups of sex":
        assert words in shown
    for part in "scores", "rules", "regions", "nodes/1", "nodes/0/why", "drift":
        shown = visitor.page(f"{home(revised)}/versions/2/{part}")
        assert "Yearly income" in shown or (part == "drift" and "income" not in shown), part


def test_the_adverse_class_has_one_colour_whichever_it_is(server, visitor, table, first):
    for version in first, server.train(table, adverse="good", **QUICK):
        here, name = f"{home(version)}/versions/1", version["adverse"]
        assert [ADVERSE, name] in ok(visitor.get(f"{here}/nodes"))["legend"]
        for part in "", "/rules", "/scores":
            keys = re.findall(r'fill="(#\w+)"/></svg>(good|bad)<', visitor.page(here + part))
            assert keys and all((fill == ADVERSE) == (each == name) for fill, each in keys), part
        assert f'stroke="{ADVERSE}"' in visitor.page(f"{here}/regions", y="")
    assert f"--adverse: {ADVERSE}" in visitor.page("/console/static/console.css")


def test_a_split_says_where_blanks_go_and_names_its_measure(server, visitor, table, first):
    why = text(visitor.page(f"{home(first)}/versions/1/nodes/0/why"))
    condition = ok(visitor.get(f"{home(first)}/versions/1/nodes"))["cards"][1]["condition"]
    assert "or missing" in condition and condition in why
    assert why.count("or missing") == 1 and "Fall in impurity" in why
    by_gain = server.train(table, algorithm="id3", validation=None)
    assert "Information gain" in visitor.page(f"{home(by_gain)}/versions/1/nodes/0/why")


@pytest.mark.parametrize(
    ("version", "words"),
    [
        ({"algorithm": "auto", "method": "taught"}, "a whole subtree below each candidate"),
        ({"algorithm": "auto", "method": "pruned"}, "rare categories"),
        ({"algorithm": "auto", "method": "taught", "edits": [{}]}, "edited by hand"),
    ],
)
def test_a_split_that_is_not_the_best_step_is_given_its_own_reason(version, words):
    with Flask(__name__).test_request_context():
        assert words in tree._verdict([{"chosen": False}, {"chosen": True}], version)


def test_no_flips_are_counted_when_every_row_is_left_out(server, visitor, table):
    old = server.train(table, **QUICK)
    revise(server, old, features={"debt": {"max": 6}})
    outside = server.upload(b"income,debt,sex\n1000,50,f\n2000,60,m\n")
    shown = text(visitor.page(f"{home(old)}/compare", dataset=outside))
    assert "the flips are unknown" in shown and "Flips 0" not in shown


def test_a_new_alias_is_made_only_on_purpose_and_no_rollback_leads_to_the_archive(server, visitor, table):
    old = server.train(table, adverse="bad", **QUICK)
    revise(server, old, threshold=0.2)
    api = f"/models/{old['model']}"

    def promote(alias, **more):
        fields = {"alias": alias, "seen": "production=1", **more}
        return visitor.submit(f"{home(old)}/versions/2/promote", fields)

    assert "Did you mean production?" in promote("Production").text
    assert 'name="new_alias" value="trial"' in promote("trial", new_alias="Production").text
    assert ok(server.api.get(api))["aliases"] == {"production": 1}
    promote("trial", new_alias="trial")
    assert "Roll back to version 1" in promote("production").text
    assert "Cut-off 20% Not set" in text(visitor.page(f"{home(old)}/rollback"))
    assert ok(server.api.get(api))["aliases"] == {"production": 2, "trial": 2}
    assert server.api.post(f"{api}/versions/1/archive").is_success
    for page in "", "/rollback":
        shown = visitor.page(home(old) + page)
        assert "Roll back to version" not in shown and "version 1 is archived" in shown


def test_every_download_that_is_offered_works(server, visitor, table, revised):
    blending = server.train(table, algorithm="c45", validation=None)
    for version, absent, words in (
        (blending, set(), "no answer"),
        (revised, {"pmml", "onnx"}, "Not available"),
    ):
        shown = visitor.page(f"{home(version)}/versions/{version['version']}/downloads")
        links = [html.unescape(each) for each in re.findall(r'href="(.*?)"', shown)]
        assert {re.search(r"format=(\w+)", each)[1] for each in links} == set(FORMATS) - absent
        assert len({visitor.page(each) for each in links}) == len(links) == len(FORMATS) + 1 - len(absent)
        assert words in shown and "PostgreSQL" in shown


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        *[
            ("89,634", "89634"),
            ("−1,234.50", "-1234.50"),
            ("８９，６３４", "89634"),
            ("≈ 0.763358", "0.763358"),
        ],
        *[(each, each) for each in ("1,5", "0,634", "12,34,567", "48%", "2024-01-02", "1e3", "")],
    ],
)
def test_a_number_is_read_as_printed_and_never_guessed(typed, plain):
    assert plain_number(typed) == plain


def test_grouped_numbers_in_a_list_are_told_from_its_commas():
    typed = "income = 25,000, 40,500\ndebt = 9,000\nage = 25,62\nterm = 100, 200"
    assert cuts_in(typed) == {"income": [25000, 40500], "debt": [9000], "age": [25, 62], "term": [100, 200]}


def test_a_printed_share_reads_back_exactly():
    for share in 0.48, 0.07, 0.7633587786259542, 1e-9, 1.0:
        assert float(plain_number(exact_percent(share), is_share=True)) == share


def test_no_page_prints_a_float_in_full(server, visitor, table):
    """One split cannot part these rows, so shares and scores have endless digits."""
    version = server.train(table, "sex", adverse="f", params={"max_depth": 1}, validation={"folds": 2})
    server.train(table, "sex", model=version["model"], **QUICK)
    gate = {"metric": "accuracy", "at_least": 0.99, "dataset": table}
    ok(server.api.put(f"/models/{version['model']}/aliases/production/gate", json=gate))
    decision = ok(server.predict(version["model"], {"income": 1000, "debt": 1, "decision": "bad"}))
    parts = ("", "/scores", "/rules", "/nodes/0", "/nodes/0/why", "/try", "/card")
    pages = [visitor.page(f"{home(version)}/versions/1{part}") for part in parts]
    pages += [visitor.page(home(version) + part) for part in ("", f"/compare?dataset={table}")]
    pages.append(visitor.page(f"/console/decisions/{decision['decision_id']}"))
    fields = {"alias": "production", "seen": "production=1"}
    refused = visitor.submit(f"{home(version)}/versions/2/promote", fields).text
    assert "It was not promoted" in refused
    assert re.findall(r".{0,40}\d\.\d{9,}", text(" ".join([*pages, refused]))) == []


def test_forms_take_printed_numbers(server, visitor, table):
    version = server.train(table, adverse="bad", **QUICK)
    here = f"{home(version)}/versions/1"
    assert "<strong>good</strong>" in visitor.submit(f"{here}/try", {"input-0": "89,634"}).text
    visitor.submit(f"{here}/revise", {"adverse": "bad", "threshold": "48%"})
    assert ok(server.api.get(f"/models/{version['model']}/versions/2"))["threshold"] == 0.48
    visitor.submit(f"{home(version)}/gate", {"max_flip_share": "12.5%"})
    gate = ok(server.api.get(f"/models/{version['model']}/aliases/production/gate"))
    assert gate["max_flip_share"] == 0.125


def test_on_a_phone_every_tab_is_in_view_and_a_folded_panel_opens(browser, real_server):
    rows = "".join(f"{n},{'good' if n > 9 else 'bad'}\n" for n in range(30))
    version = real_server.train(
        real_server.upload(f"income,decision\n{rows}".encode()), adverse="bad", **QUICK
    )
    with Tab(browser, real_server, width=360) as tab:
        page = tab.sign_in().page
        page.goto(f"{home(version)}/versions/1")
        assert page.locator(".tabs").evaluate("tabs => tabs.scrollWidth <= tabs.clientWidth")
        page.locator("summary", has_text="Importances").press("Enter")
        page.locator("#scores").scroll_into_view_if_needed()
        page.get_by_role("heading", name="Confusion matrix").wait_for()
        tab.check()


def test_the_timeline_asks_no_more_of_the_database_for_more_versions(server, visitor, table):
    version = server.train(table, adverse="bad", **QUICK)

    def reads_after(*cut_offs):
        for each in cut_offs:
            revise(server, version, threshold=each)
        reads = []

        def note(_connection, _cursor, statement, *_):
            reads.extend(re.findall("FROM versions", statement))

        sa.event.listen(sa.Engine, "before_cursor_execute", note)
        try:
            visitor.page(home(version))
        finally:
            sa.event.remove(sa.Engine, "before_cursor_execute", note)
        return len(reads)

    assert 0 < reads_after(0.1) == reads_after(0.2, 0.3, 0.4)


def test_a_policy_rule_is_worded_in_each_readers_language(server, visitor, revised):
    panel = f"{home(revised)}/versions/2/judgement"
    assert "is above" in visitor.page(panel)
    assert "is above" not in Visitor(server, "zh").sign_in().page(panel)
