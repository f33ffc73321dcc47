"""The answers about keys and the audit log, typed."""

from typing import Any, Literal, NotRequired, TypedDict

from whytree.service.client.results import Caveat


class Key(TypedDict):
    id: int
    name: str
    roles: list[str]
    models: list[str] | None
    state: Literal["active", "expired", "revoked"]
    rows_per_minute: int | None
    created_at: str
    expires_at: str | None
    revoked_at: str | None


class NewKey(Key):
    key: str
    warnings: NotRequired[list[Caveat]]


class Protection(TypedDict):
    model: str
    protected: bool


class AuditEntry(TypedDict):
    id: int
    created_at: str
    key_id: int | None
    who: str | None
    action: str
    model: str | None
    details: dict[str, Any]
