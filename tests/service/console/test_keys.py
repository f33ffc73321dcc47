import re

import pytest

from tests.service.console.visitors import MARKUP, Visitor, new_key
from tests.service.servers import new_name, ok


def test_a_key_is_shown_once_and_revoked_only_when_confirmed(server, visitor):
    name = new_name() + MARKUP
    typed = {"name": name, "roles": ["read", "review"], "models": "b, c\r\n\r\n a", "rows_per_minute": "60"}
    typed["ahead"] = ["a", "b, c"]
    made = visitor.submit("/console/keys/new", typed | {"expires_at": "2999-01-02"}).text
    secret = re.search(r'id="secret"[^>]* value="(.+?)"', made)[1]
    key = ok(server.api.get("/keys/me", headers={"Authorization": f"Bearer {secret}"}))
    assert (key["roles"], key["models"], key["rows_per_minute"]) == (["read", "review"], ["a", "b, c"], 60)
    assert key["expires_at"].startswith("2999-01-02T00:00")
    holder, revoking = Visitor(server).sign_in(secret), f"/console/keys/{key['id']}/revoke"
    for page in map(visitor.page, ("/console/keys", revoking, "/console/keys/audit?action=key.create")):
        assert "&lt;b&gt;x" in page
        assert "<b>" not in page + made
        assert secret not in page
    assert holder.get("/").url.path == "/"
    assert revoking not in visitor.submit(revoking).text
    assert holder.get("/").url.path == "/console/sign-in"
    actions = re.findall(r'class="badge">([\w.]+)<', visitor.page("/console/keys/audit", who="admin"))
    assert actions[:2] == ["key.revoke", "key.create"]


@pytest.mark.parametrize(
    ("field", "text"),
    [
        ("name", "admin"),
        ("models", "a/b"),
        ("expires_at", "2001-01-01"),
        ("rows_per_minute", "1.5"),
        ("rows_per_minute", "0"),
    ],
)
def test_an_error_is_beside_its_field_and_what_was_typed_stays(visitor, field, text):
    refused = visitor.submit("/console/keys/new", {"name": new_name(), "roles": "read", field: text})
    assert refused.is_client_error
    assert f'id="field-{field}-about" class="field-error"' in refused.text
    assert f'value="{text}"' in refused.text or f">{text}</textarea>" in refused.text
    assert 'value="read" checked' in refused.text


def test_an_admin_of_named_models_gets_their_log_and_no_keys(server):
    admin = Visitor(server).sign_in(new_key(server, "admin", models=[new_name()])["key"])
    assert "No change matches" in admin.page("/console/keys")
    for path in "/console/keys/new", "/console/keys/1/revoke":
        assert admin.get(path).status_code == admin.submit(path).status_code == 403
