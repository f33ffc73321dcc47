"""The comparison and the drift page of a scorecard."""

import html
import re

import pytest

from tests.service.registry.test_scorecard_edits import edit, lines, people
from tests.service.servers import ok
from tests.support.table_files import records_as_csv


def test_a_regression_card_is_compared_challenged_and_watched(server, visitor):
    rows = list(people(300))
    dataset = server.upload(records_as_csv([row | {"decision": risk} for row, risk in rows]))
    card = server.train(dataset, algorithm="scorecard", validation=None)
    model = card["model"]
    ok(edit(server, card, lines(server, card, "debt")[0], -77.7), 201)
    ok(server.api.put(f"/models/{model}/challenger", json={"version": 2}))
    ok(
        server.api.post(
            f"/models/{model}/predict/batch", json={"rows": [{"features": row} for row, _ in rows]}
        )
    )
    assert ok(server.api.get(f"/models/{model}/challenger"))["flips"]["differences"]["lower"] > 0
    page = visitor.page(f"/console/models/{model}/compare")
    assert "Lines changed" in page
    assert "-77.7" in page
    assert "Across the scores" in visitor.page(f"/console/models/{model}/versions/1/drift")
    scores = ok(server.api.get(f"/models/{model}/versions/1/drift"))["scores"]
    assert scores["psi"] == 0


def test_auto_says_what_a_scorecard_would_score_and_offers_one(server, visitor):
    rows = [row | {"decision": "bad" if risk > 10 else "good"} for row, risk in people(300)]
    tree = server.train(server.upload(records_as_csv(rows)), algorithm="auto")
    page = visitor.page(f"/console/models/{tree['model']}/versions/1/scores")
    score, link = re.search(r'id="as-scorecard">.*?score ([\d.]+)\.\s+<a href="(.*?)">Train a', page).groups()
    assert float(score) == pytest.approx(tree["readability"]["scorecard"], abs=0.001)
    assert re.search(r'value="scorecard"[^>]*(selected|checked)', visitor.page(html.unescape(link)))
