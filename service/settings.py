"""What an operator can set. Each field is read from the variable WHYTREE_<FIELD>."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from whytree.core.problems import InputError

MIB = 1 << 20
_LEAST = {"database_pool_size": 2}  # One connection is kept for predictions and alias moves.


@dataclass(frozen=True)
class Settings:
    home: Path = field(default_factory=lambda: Path.home() / ".whytree")
    database_url: str = field(default="", repr=False)
    database_pool_size: int = 3
    storage_url: str = field(default="", repr=False)
    s3_endpoint: str = ""
    s3_region: str = "us-east-1"
    s3_virtual_hosted: bool = False
    s3_access_key: str = field(default="", repr=False)
    s3_secret_key: str = field(default="", repr=False)
    worker_timeout_seconds: int = 30
    admin_key: str = field(default="", repr=False)
    max_upload_bytes: int = 2048 * MIB
    max_columns: int = 10_000
    max_cells: int = 400_000_000
    max_cell_characters: int = 131_072
    max_reading_seconds: int = 1800
    max_reading_bytes: int = 8192 * MIB
    max_batch_rows: int = 100_000
    max_batch_bytes: int = 64 * MIB
    max_model_bytes: int = 256 * MIB
    max_body_bytes: int = MIB
    max_letters_bytes: int = 4 * MIB
    max_work_seconds: int = 3600
    max_slow_requests: int = 16
    max_stall_seconds: int = 20
    keep_alive_seconds: int = 75
    max_training_seconds: int = 3600
    max_training_bytes: int = 8192 * MIB
    max_queued_trainings: int = 1000
    model_cache_bytes: int = 128 * MIB
    access_log: bool = True
    drain_seconds: int = 0
    notice_contact: str = ""
    notice_templates: str = ""
    monitor_round_seconds: int = 60
    webhook_url: str = field(default="", repr=False)
    webhook_secret: str = field(default="", repr=False)
    webhook_timeout_seconds: int = 15

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> "Settings":
        values: dict[str, Any] = {}
        for setting in fields(cls):
            variable = variable_name(setting.name)
            text = environment.get(variable, "").strip()
            if not text:
                continue
            if setting.type is int:
                least = _LEAST.get(setting.name, 0 if setting.default == 0 else 1)
                if not text.isdecimal() or int(text) < least:
                    raise InputError(f"{variable} must be a whole number from {least} up, not {text!r}.")
                values[setting.name] = int(text)
            elif setting.type is bool:
                if text.lower() not in ("true", "false"):
                    raise InputError(f"{variable} must be true or false, not {text!r}.")
                values[setting.name] = text.lower() == "true"
            elif setting.type is Path:
                values[setting.name] = Path(text).expanduser().resolve()
            else:
                values[setting.name] = text
        return cls(**values)

    @property
    def database(self) -> str:
        return self.database_url or f"sqlite:///{self.database_file}"

    @property
    def database_file(self) -> Path:
        """Where the database is if no URL says otherwise."""
        return self.home / "whytree.db"

    @property
    def storage(self) -> str:
        return self.storage_url or str(self.home / "files")

    @property
    def admin_key_file(self) -> Path:
        return self.home / "admin.key"

    def folder(self, name: str = "") -> Path:
        """A folder of the home, made if need be. A new home is private to its owner."""
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.home / name).mkdir(exist_ok=True)
        return self.home / name


def variable_name(setting: str) -> str:
    return f"WHYTREE_{setting.upper()}"
