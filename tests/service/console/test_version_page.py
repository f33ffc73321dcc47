import csv
import html
import io
import re

import pytest

from tests.service.console.visitors import MARKUP, Visitor
from tests.service.servers import new_name, ok
from whytree.core.export import FORMATS
from whytree.service.console.version.pixels import pixel_grid

QUICK = {"validation": {"folds": 2}}


def home(version):
    return f"/console/models/{version['model']}/versions/{version['version']}"


def everything(visitor, version):
    parts = ("", "/rules", "/scores", "/regions")
    pages = [visitor.page(home(version) + part) for part in parts]
    return "".join([*pages, visitor.page(home(version) + "/regions", y="")])


@pytest.fixture(scope="module")
def table(server):
    file = io.StringIO()
    rows = [
        (n % 13, [MARKUP, "plain"][n % 2], MARKUP if n % 13 > 4 and n % 2 else "fine", n % 13 * 2 + n % 2 * 9)
        for n in range(130)
    ]
    csv.writer(file).writerows([("size", MARKUP, "decision", "price"), *rows])
    return server.upload(file.getvalue().encode())


@pytest.fixture(scope="module")
def version(server, table):
    settings = {"params": {"prune": "cost_complexity"}, "search": {"max_depth": [1, 3]}}
    return server.train(table, ignore=["price"], adverse=MARKUP, **settings, **QUICK)


def test_every_panel_is_there_and_markup_stays_text(visitor, version):
    shown = everything(visitor, version)
    assert "<b>" not in shown
    assert "&lt;b&gt;" in shown
    for words in "Confusion matrix", "ROC curve", "Pruning curve", "Parameter search", "130 held-out rows":
        assert words in shown


def test_a_region_has_the_exact_conditions_of_its_rule(server, visitor, version):
    rules = server.all_items(f"/models/{version['model']}/versions/1/rules")
    [adverse] = [each for each in rules if each["prediction"] == MARKUP]
    x, y = (each["feature"] for each in adverse["conditions"])
    shown = visitor.page(home(version) + "/regions", x=x, y=y)
    assert f"<title>{adverse['text']}</title>" in html.unescape(shown)


def test_rules_are_sorted_searched_and_in_the_pages_language(server, visitor, version):
    def listed(**options):
        return [
            int(each) for each in re.findall(r">#(\d+)<", visitor.page(home(version) + "/rules", **options))
        ]

    rules = server.all_items(f"/models/{version['model']}/versions/1/rules")
    assert listed(sort="rows") == [each["id"] for each in sorted(rules, key=lambda each: each["support"])]
    assert listed(sort="id", search="PLAIN", page=9) == [
        each["id"] for each in rules if "plain" in each["text"]
    ]
    assert listed(search="nothing-like-it") == []
    assert "no tree 5" in visitor.page(home(version) + "/rules", tree=5)
    assert "且" in Visitor(server, "zh").sign_in().page(home(version) + "/rules")


def test_downloads_are_the_apis(server, visitor, version):
    shown = visitor.page(home(version) + "/downloads")
    for name in FORMATS:
        assert f"/export?format={name}" in shown
        ours = visitor.get(home(version) + "/export", params={"format": name})
        theirs = server.api.get(f"/models/{version['model']}/versions/1/export", params={"format": name})
        assert (ours.status_code, theirs.status_code) == (200, 200), (name, ours.text, theirs.text)
        assert ours.content == theirs.content != b""
        assert ours.headers["Content-Type"] == theirs.headers["Content-Type"] == FORMATS[name].media_type
    assert version["sha256"] in visitor.page(home(version) + "/card")


@pytest.mark.parametrize("algorithm", ["cart", "model_tree"])
def test_a_regression_has_residuals_and_steps(server, visitor, table, algorithm):
    version = server.train(table, "price", algorithm=algorithm, ignore=["decision"], **QUICK)
    assert "Residuals" in everything(visitor, version)
    assert "<polyline" in visitor.page(home(version) + "/regions")
    assert ("<rect x=" in visitor.page(home(version) + "/regions", x="size", y=MARKUP)) == (
        algorithm == "cart"
    )


def test_an_import_opens_with_odd_facts_or_with_none(server, visitor, version):
    document = ok(server.api.get(f"/models/{version['model']}/versions/1/export"))
    document["version"]["facts"] |= {"search": {"cells": [1, {"score": "x"}]}, "pruning": {"curve": 3}}
    odd = ok(server.api.post(f"/models/{new_name()}/versions", json=document), 201)
    assert "ROC curve" in everything(visitor, odd)
    del document["version"]
    bare = ok(server.api.post(f"/models/{new_name()}/versions", json=document), 201)
    assert "came without scores" in everything(visitor, bare)


def test_long_labels_get_room_beside_the_regions(visitor, version):
    assert "long-labels" in visitor.page(home(version) + "/regions", x="size", y=MARKUP)
    assert "long-labels" not in visitor.page(home(version) + "/regions", x=MARKUP, y="size")


def test_the_regions_hold_an_input_where_a_trial_starts_it(visitor, version):
    held = re.search(r">size = (\d+)<", visitor.page(home(version) + "/regions", x=MARKUP, y=""))[1]
    assert re.search(rf'<input[^>]* value="{held}"', visitor.page(home(version) + "/try"))


def test_a_versions_pages_have_one_heading(visitor, version):
    pages = [visitor.page(home(version) + part) for part in ("", "/try", "/drift")]
    assert len({re.search("<h1>.*?</h1>", page, re.DOTALL)[0] for page in pages}) == 1


def test_images_are_told_by_the_count_and_the_names_of_columns():
    assert pixel_grid(["label", *(f"pixel{n}" for n in range(16, 0, -1))])[1] == [
        f"pixel{n}" for n in (5, 6, 7, 8)
    ]
    assert pixel_grid([f"{row}x{column}" for row in range(20) for column in range(30)])[2][29] == "2x29"
    assert pixel_grid([f"q{n}" for n in range(64)]) is None
    assert pixel_grid([f"pixel{n}" for n in range(65)]) is None
    assert pixel_grid([f"pixel{n * 2}" for n in range(64)]) is None


def test_a_version_with_one_answer_says_so_at_the_top(server, visitor):
    flat = server.train(server.upload(b"x,decision\n" + b"1,good\n2,good\n" * 20 + b"1,bad\n2,bad\n"))
    assert "It is in production, so that is what callers get." in visitor.page(home(flat))
    assert "This version gives everyone the same" in visitor.page(f"/console/trainings/{flat['training']}")
