"""A scorecard on the console's pages. What they show is checked against what the API answers."""

import html
import random
import re

import pytest

from tests.service.console.visitors import MARKUP, Tab, Visitor, new_key
from tests.service.servers import new_name, ok

CASE = {"debt": 90, "age": None, "kind": "b"}
BANDS = {
    **{"bands.0.name": "A", "bands.0.from_score": "520", "bands.0.action": "accept"},
    **{"bands.1.name": "B", "bands.1.from_score": "490", "bands.1.action": "refer"},
    **{"bands.2.name": "C", "bands.2.from_score": "", "bands.2.action": "refuse"},
}


@pytest.fixture(scope="module")
def table(server):
    chance, lines = random.Random(0), ["debt,age,kind,loss,decision"]
    for _ in range(600):
        debt, age, kind = chance.randrange(100), chance.randrange(18, 70), chance.randrange(3)
        risk = debt - age + 20 * kind + chance.gauss(0, 20)
        cells = debt, age if chance.random() > 0.1 else "", ["a", "b", "<b>x"][kind], round(risk / 50, 2)
        lines.append(",".join(map(str, cells)) + (",bad" if risk > 35 else ",good"))
    return server.upload("\n".join(lines))


def trained(server, table, **more):
    asked = {"algorithm": "scorecard", "params": {"max_lines": 14}, "ignore": ["loss"], "validation": None}
    return server.train(table, **asked | more)


@pytest.fixture(scope="module")
def card(server, table):
    return trained(server, table, adverse="bad", features={"debt": {"label": MARKUP}})


def home_of(version):
    return f"/console/models/{version['model']}/versions/{version['version']}"


def lines_of(server, version):
    return server.all_items(home_of(version).removeprefix("/console") + "/rules")


def cells(page, kind):
    rows = re.findall(r"<tr.*?</tr>", re.search(f'<table class="{kind}".*?</table>', page, re.S)[0], re.S)
    found = [re.findall(r"<t[hd].*?</t[hd]>", row, re.S) for row in rows[1:] if 'class="group"' not in row]
    return [
        [html.unescape(re.sub("<.*?>", "", each)).strip().replace("−", "-") for each in row] for row in found
    ]


def test_the_form_trains_a_card_on_the_scale_that_was_typed(server, visitor, table):
    fields = {"dataset": table, "model": new_name(), "target": "decision", "algorithm": "scorecard"}
    fields |= {"use.loss": "ignore", "validation": "none", "params.base_score": "700"}
    refused = visitor.submit("/console/train", fields | {"params.max_lines": "1"})
    assert refused.status_code == 422
    assert 'name="params.max_lines" aria-invalid="true"' in refused.text
    started = visitor.submit("/console/train", fields)
    server.finish({"id": started.url.path.rpartition("/")[2]})
    assert "At 700 the odds are 50 to 1" in visitor.page(f"/console/models/{fields['model']}/versions/1")


def test_the_table_has_every_line_with_its_points_share_and_rate(server, visitor, card):
    page = visitor.page(home_of(card))
    assert MARKUP not in page
    assert "<b>x" not in page
    for (text, points, _bar, share, rate), line in zip(
        cells(page, "lines"), lines_of(server, card), strict=True
    ):
        number, _space, conditions = text.partition(" ")
        assert (number, int(points)) == (f"#{line['id']}", line["points"])
        assert f"IF {conditions} THEN" in line["text"]
        assert share == f"{line['support'] / 600:.1%}"
        assert rate == f"{line['class_counts']['bad'] / line['support']:.1%}"


@pytest.mark.parametrize(
    "more",
    [
        {"adverse": "bad", "params": {"max_depth": 2}, "validation": {"holdout": 0.3}},
        {"ignore": ["loss", "age", "kind"]},
        {"target": "loss", "ignore": ["decision"]},
    ],
    ids=["pairs", "one tree and no adverse class", "regression"],
)
def test_no_page_fails_or_speaks_of_a_forest_and_the_waterfall_is_the_answer(server, table, more):
    version = trained(server, table, **more)
    home = home_of(version)
    answer = ok(server.predict(version["model"], CASE, version=1))
    decision = f"/console/decisions/{answer['decision_id']}"
    parts = (
        "",
        "/scores",
        "/judgement",
        "/regions",
        "/regions?y=",
        "/try",
        "/statements",
        "/revise",
        "/drift",
    )
    for language in "zh", "en":
        visitor = Visitor(server, language).sign_in()
        for path in (*(home + each for each in (*parts, "/edit/-/points")), decision, "/"):
            page = visitor.page(path)
            assert path == "/" or not re.search("forest|森林", page, re.I), path
    for part in ("nodes", "nodes/0", "nodes/0/why", "rules", "edit/-/controls/0", "edit/-/candidates/0"):
        assert visitor.get(f"{home}/{part}").status_code == 404
    base, *lines, total = cells(visitor.page(decision), "waterfall")
    given = answer["explanation"]["points"]
    assert float(base[3]) == given["base"]
    assert [float(each[1]) for each in lines] == [each["points"] for each in given["lines"]]
    assert float(total[3]) == answer.get("score", answer["prediction"])


def test_points_are_edited_with_a_preview_and_a_refusal_is_beside_its_line(server, visitor, card):
    best = max(lines_of(server, card), key=lambda line: (line["tree"] == 0, line["points"]))
    control, address = f"points.{best['id']}", f"{home_of(card)}/edit/-/points"
    for typed in ("many", "", "1.5", "1e30", "-999"):
        refused = visitor.submit(address, {control: typed})
        assert refused.status_code == 422
        assert f'id="line-{best["id"]}-about"' in refused.text
        assert f'name="{control}" value="{typed}"' in refused.text
    assert "were changed" in visitor.submit(address, {control: best["points"]}).text
    before = server.count("versions")
    draft = visitor.submit(address, {control: best["points"] + 7})
    assert f"was +{best['points']}" in draft.text
    assert "The outcome changes for" in draft.text
    assert f'value="{best["points"] + 7}"' in visitor.page(f"{draft.url.path}/points")
    assert server.count("versions") == before
    saved = visitor.submit(draft.url.path, {"note": "More for low debt", "once": "a"})
    edited = lines_of(server, {**card, "version": saved.url.path.rpartition("/")[2]})
    assert {each["id"]: each["points"] for each in edited}[best["id"]] == best["points"] + 7
    reader = Visitor(server).sign_in(new_key(server, "read")["key"])
    assert "Edit the points" not in reader.page(home_of(card))
    assert reader.get(address).status_code == 403


def test_a_decisions_page_shows_the_cut_off_or_the_band_in_points(server, visitor, card):
    def decided(version, case):
        answer = ok(server.predict(card["model"], case, version=str(version)))
        return answer, html.unescape(visitor.page(f"/console/decisions/{answer['decision_id']}"))

    banded = visitor.submit(f"{home_of(card)}/revise", {"adverse": "bad", **BANDS}).url.path.rpartition("/")[
        2
    ]
    limits, seen = {"A": "(520 ≤ score)", "B": "(490 ≤ score < 520)", "C": "(score < 490)"}, set()
    for debt in range(0, 100, 10):
        case = {"debt": debt, "age": 40, "kind": "b"}
        answer, page = decided(card["version"], case)
        cut_off = int(re.search(r"Cut-off</dt><dd>\s*A score of (\d+) or less gives “bad”", page)[1])
        assert (answer["score"] <= cut_off) == (answer["prediction"] == "bad")
        assert f"<dd>{answer['score']}</dd>" in page
        seen.add(answer["prediction"])
        answer, page = decided(banded, case)
        assert limits[answer["band"]] in page and "<dt>Cut-off</dt>" not in page
        seen.add(answer["band"])
    assert seen == {"good", "bad", *limits}


def test_bands_are_typed_and_shown_in_points(server, visitor, card):
    address, asked = f"{home_of(card)}/revise", {"adverse": "bad", **BANDS}
    for control, typed in ("bands.2", "400"), ("bands.1", ""), ("bands.1", "530"), ("bands.0", "high"):
        refused = visitor.submit(address, asked | {f"{control}.from_score": typed})
        assert f'name="{control}.from_score" aria-invalid="true"' in refused.text
    saved = visitor.submit(address, asked)
    bands = ok(server.api.get(saved.url.path.removeprefix("/console")))["bands"]
    assert [each.get("from_score") for each in bands] == [520, 490, None]
    assert "A score of 489 or less gives “bad”" in saved.text
    for page in saved.text, visitor.page(f"{saved.url.path}/judgement"):
        assert all(each in page for each in ("520 or more", "490 to 519", "489 or less"))
    assert 'value="490"' in visitor.page(f"{saved.url.path}/revise")
    assert "Nothing differs" in visitor.submit(f"{saved.url.path}/revise", asked).text


def test_on_a_phone_the_waterfall_and_the_marked_lines_follow_the_case(browser, real_server, card):
    with Tab(browser, real_server, width=375) as tab:
        page = tab.sign_in().page
        page.goto(f"{home_of(card)}/try")
        page.fill("[name=input-0]", "99")
        last = [each for each in lines_of(real_server, card) if each["conditions"][0]["feature"] == "debt"][
            -1
        ]
        page.wait_for_selector(f"[data-line='{last['id']}'][aria-current]")
        marked = page.locator("[aria-current] .points").all_inner_texts()
        total = card["scorecard"]["base"] + sum(int(each.replace("−", "-")) for each in marked)
        assert (
            page.inner_text("#score strong")
            == page.inner_text(".waterfall tfoot td:last-child")
            == str(total)
        )
        tab.check()
