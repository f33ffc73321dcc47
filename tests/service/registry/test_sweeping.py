import pytest

from tests.service.inline import InlineServer
from tests.service.servers import ok
from whytree.service.context import Service
from whytree.service.registry.documents import load_model, write_document
from whytree.service.registry.saving import write_rule_set
from whytree.service.registry.sweeping import sweep

pytestmark = pytest.mark.database


def test_what_a_killed_import_wrote_is_swept_in_the_second_round(tmp_path, server, loan):
    document = server.api.get(f"/models/{loan}/versions/1/export", params={"format": "json"}).content
    with InlineServer(tmp_path / "home", worker=False) as own:
        ok(own.api.post("/models/loan/versions", content=document), 201)
        service = Service(own.settings)
        db, tables = service.db, ("rule_sets", "rules", "documents", "document_parts")
        before = list(map(own.count, tables))
        write_rule_set(db, load_model(db, 1), None)
        write_document(db, document, None)
        unused = sweep(db, set())
        assert list(map(own.count, tables)) == [2 * count for count in before]
        assert not sweep(db, unused)
        assert list(map(own.count, tables)) == before
        service.close()
