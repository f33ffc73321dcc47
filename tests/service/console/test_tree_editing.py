import html
import re

from tests.service.console.visitors import MARKUP, Visitor, new_key
from tests.service.registry.test_editing import trained
from tests.service.servers import ok


def found(pattern, text):
    return html.unescape(re.search(pattern, text)[1])


def test_edits_pile_up_can_be_undone_and_are_saved_with_a_note(server, visitor):
    version = trained(server)
    home = f"/console/models/{version['model']}/versions/1"
    controls = found(r'hx-get="([^"]*controls[^"]*)"', visitor.page(f"{home}/nodes/1"))
    assert "Move the threshold" in visitor.page(controls)
    refused = visitor.submit(controls, {"do": "move", "threshold": "-5"})
    assert "empty" in refused.text
    first = visitor.submit(controls, {"do": "prune"})
    assert "Pruned node 1" in first.text
    cards = visitor.get(found(r'data-nodes="([^"]*)"', first.text)).json()["cards"]
    assert cards[1]["leaves"] == 1
    assert "controls/1" in visitor.page(f"{first.url.path}/nodes/1")
    condition = found(r'name="condition" value="([^"]*)"', visitor.page(f"{first.url.path}/candidates/1"))
    for typed in (
        {"do": "candidate", "condition": condition},
        {"do": "split", "feature": "kind", "op": "in", "value": "a, b"},
        {"do": "grow", "max_depth": "1"},
    ):
        second = visitor.submit(f"{first.url.path}/controls/1", typed)
        assert found(r'href="([^"]*)">Undo', second.text) == first.url.path
    assert server.api.get(f"/models/{version['model']}/versions/2").status_code == 404
    for _ in range(2):
        saved = visitor.submit(second.url.path, {"note": MARKUP, "once": "a"})
        assert saved.url.path.endswith("/versions/2")
    [record] = ok(server.api.get(f"/models/{version['model']}/versions/2"))["edits"]
    assert (record["note"], len(record["changes"])) == (MARKUP, 2)
    timeline = visitor.page(f"/console/models/{version['model']}")
    assert "Pruned node 1" in timeline
    assert MARKUP not in timeline
    assert visitor.get(f"{home}/edit/nonsense").status_code == 404

    reader = Visitor(server).sign_in(new_key(server, "read")["key"])
    assert "controls" not in reader.page(f"{home}/nodes/1")
    assert reader.get(f"{first.url.path}/nodes").status_code == 403
