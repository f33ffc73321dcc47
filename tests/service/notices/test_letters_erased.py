"""Who can reach an applicant's name and address, and that an erasure leaves them nowhere."""

import subprocess

from tests.service.console.visitors import Visitor, new_key
from tests.service.servers import REFUSED, new_name, ok


def test_fields_stay_from_other_models_keys_and_go_with_an_erasure(server, loans):
    model, other = (server.train(loans, adverse="reject", validation=None)["model"] for _ in range(2))
    reference, name = new_name(), f"Example {new_name()}"
    ids = [ok(server.predict(model, REFUSED, reference))["decision_id"] for _ in range(3)]
    single, body = f"/decisions/{ids[0]}/notices", {"fields": {"name": name, "address": name}}
    first, again = (
        ok(server.api.post(single, json=body, headers={"Idempotency-Key": "a"}), 201) for _ in range(2)
    )
    batch = {"letters": [{"decision_id": ids[1], **body}] * 2}
    done = ok(server.api.post("/notices", json=batch))
    assert (first["id"], done["issued"], done["repeated"]) == (again["id"], 1, 1)
    typed = Visitor(server).sign_in().submit(f"/console/decisions/{ids[2]}/notices", {"fields.name": name})
    assert "/notices/" in typed.url.path

    headers = {"Authorization": f"Bearer {new_key(server, 'review', 'erase', models=[other])['key']}"}
    for method, path, sent in (
        ("GET", single, None),
        ("POST", single, body),
        ("POST", f"/decisions/{ids[0]}/notice", body),
        ("POST", "/notices/print", {"notices": [first["id"]]}),
        ("GET", f"/holds?decision_id={ids[0]}", None),
        ("PUT", f"/models/{model}/letterhead", {}),
    ):
        assert server.api.request(method, path, json=sent, headers=headers).status_code in (403, 404)
    assert ok(server.api.post("/notices", json=batch, headers=headers))["refused"] == 2

    def files_that_name_them():
        # By another process: closing a file here would drop SQLite's locks on it.
        found = subprocess.run(["grep", "-rlF", name, server.home], capture_output=True, text=True)
        assert found.returncode < 2, found.stderr
        return found.stdout.splitlines()

    assert files_that_name_them()
    erased = server.api.post("/erasures", json={"reference": reference})
    assert erased.json()["decisions"] == 3
    assert files_that_name_them() == []
