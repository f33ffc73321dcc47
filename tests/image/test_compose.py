import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("docker-compose"), reason="docker-compose is not installed")

FILE = Path(__file__).parents[2] / "docker-compose.yml"
SECRETS = {"WHYTREE_ADMIN_KEY": "a-key-for-tests", "POSTGRES_PASSWORD": "p@ss/word"}


def config(secrets):
    command = ["docker-compose", "--file", FILE, "--env-file", os.devnull, "config", "--format", "json"]
    return subprocess.run(
        command, env={"PATH": os.environ["PATH"], **secrets}, capture_output=True, text=True
    )


def test_the_api_and_the_worker_share_a_database_and_datasets():
    result = config(SECRETS)
    assert result.returncode == 0, result.stderr
    api, worker, database = map(json.loads(result.stdout)["services"].get, ("api", "worker", "database"))
    assert api["volumes"] == worker["volumes"]
    assert api["environment"] == worker["environment"] | {"WHYTREE_ADMIN_KEY": SECRETS["WHYTREE_ADMIN_KEY"]}
    assert api["environment"]["PGPASSWORD"] == database["environment"]["POSTGRES_PASSWORD"] == "p@ss/word"
    assert [port["host_ip"] for port in api["ports"]] == ["127.0.0.1"]
    assert "ports" not in database


@pytest.mark.parametrize("secret", SECRETS)
def test_no_secret_has_a_default(secret):
    result = config({name: value for name, value in SECRETS.items() if name != secret})
    assert result.returncode != 0
    assert secret in result.stderr
