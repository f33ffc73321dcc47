"""Each kind of page that links lead to, on a phone, in both languages and with the keyboard alone."""

import re
from urllib.parse import urlsplit

import pytest

from tests.service.console.visitors import Tab, Visitor, new_key
from tests.service.servers import Server, eventually, ok
from whytree.service.demo import applicants

_LINK = re.compile(r'<a [^>]*href="(/console/[^"#]*)')
_ID = re.compile(r"[0-9a-f-]{32,36}|(?<=/)\d+|(?<=/versions/)(production|latest)")
_NOT_PAGES = ("/language/", "/export", ".csv", "/result")
_BANDS = [
    {"name": name, "from": start, "action": action}
    for name, start, action in (("A", 0, "accept"), ("B", 0.2, "refer"), ("C", 0.4, "refuse"))
]


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    """A service with a tree, a scorecard, decisions, outcomes, a notice, a challenger and an alert."""
    with Server(tmp_path_factory.mktemp("busy") / "home", "--workers", "1") as server:
        table = server.upload(applicants.made_up_applicants(600), name="applicants")
        settings = {"target": "outcome", "adverse": "default", "validation": {"folds": 2}}
        server.train(
            table, model="tree", params={"max_depth": 3}, audit=["housing"], bands=_BANDS, **settings
        )
        server.train(table, model="tree", params={"max_depth": 2}, **settings)
        server.train(table, model="card", algorithm="scorecard", **settings)
        case = {"monthly_income": 2000, "amount": 30000, "employment": "temporary", "housing": "rent"}
        case |= {"years_in_job": 1, "purpose": "car"}
        rows = [
            {"features": case | {"late_payments": at % 4, "debt_ratio": at % 7 / 10}, "reference": f"A-{at}"}
            for at in range(300)
        ]
        seen = "reference,outcome\n" + "".join(
            f"A-{at},{'repaid' if at % 3 else 'default'}\n" for at in range(300)
        )
        for model in ("card", "tree"):
            results = ok(server.api.post(f"/models/{model}/predict/batch", json={"rows": rows}))["results"]
            assert "decision_id" in results[0], results[0]
            sent = ok(server.api.post(f"/models/{model}/outcomes", content=seen))
            assert sent["attached"], sent
        ok(server.api.put("/models/tree/monitor", json={}))
        assert ok(server.api.post("/models/tree/monitor/check"))["firing"]
        scoring = ok(server.api.post("/scorings", json={"model": "tree", "dataset": table}), 202)
        eventually(lambda: ok(server.api.get(f"/scorings/{scoring['id']}"))["state"] == "succeeded")
        new_key(server, "review")
        ok(server.api.put("/models/tree/aliases/production", json={"version": 2}))
        ok(server.api.put("/models/tree/challenger", json={"version": 1}))
        newest = ok(server.predict("tree", rows[5]["features"] | {"debt_ratio": 0.6}))["decision_id"]
        ok(server.api.post(f"/decisions/{newest}/notices"), 201)
        ok(server.api.post("/holds", json={"decision_id": newest}), 201)
        yield server


@pytest.fixture(scope="module")
def addresses(busy):
    """One address of each kind. Of a model's own pages, the scorecard adds those that show its version."""
    visitor, kinds, waiting, pages = Visitor(busy).sign_in(), set(), ["/", "/console/models/tree"], []
    for address in waiting:
        path = urlsplit(address).path
        kind = _ID.sub(
            "*",
            path if re.search(r"/versions/\w+(/try|/points)?$", path) else path.replace("/card/", "/tree/"),
        )
        if kind in kinds or any(each in path for each in _NOT_PAGES):
            continue
        kinds.add(kind)
        response = visitor.get(address)
        assert response.status_code == 200, address
        if response.headers["Content-Type"].startswith(
            "text/html"
        ) and "attachment" not in response.headers.get("Content-Disposition", ""):
            pages.append(address)
            waiting += [each.replace("&amp;", "&") for each in _LINK.findall(response.text)]
    assert len(pages) > 35
    for part in "/notices/", "/rollback", "/challenger":
        assert any(part in each for each in pages), part
    return pages


@pytest.mark.slow
@pytest.mark.parametrize("language", ["en", "zh"])
def test_every_page_suits_a_phone_and_a_keyboard(browser, busy, addresses, language):
    faults = {}
    with Tab(browser, busy, language, width=375) as tab:
        tab.sign_in()
        for address in addresses:
            tab.page.goto(address)
            tab.unfold()
            try:
                tab.check()
                tab.check_keyboard()
            except AssertionError as fault:
                faults[address] = str(fault)
    assert faults == {}
