"""A throw-away S3 server, SeaweedFS, which listens on loopback only and reports to nobody."""

import json
import os
import shutil
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import pytest

from tests.support.postgres import free_port

ACCESS_KEY, SECRET_KEY = "tests", "a-secret-for-tests"
_WAIT_SECONDS = 90


class S3:
    """Runs within `with`."""

    def __init__(self):
        self._program = shutil.which("weed") or pytest.skip("SeaweedFS is not installed: weed was not found")
        names = [
            f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
        ]
        ports = set()
        while len(ports) < len(names):
            ports.add(free_port())
        self._ports = dict(zip(names, ports, strict=True))
        self.endpoint = f"http://127.0.0.1:{self._ports['s3.port']}"
        self.process = None

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="whytree-s3-"))
        credentials = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
        identity = {
            "name": "tests",
            "credentials": credentials,
            "actions": ["Admin", "Read", "Write", "List"],
        }
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self.process is not None:
            self.process.kill()
            self.process.wait()
        shutil.rmtree(self.folder)
        for port in self._ports.values():  # No option moves these sockets.
            for socket in Path("/tmp").glob(f"seaweedfs-*-grpc-{port}.sock"):
                socket.unlink()

    def new_storage(self):
        """whytree's settings for an empty place in the store."""
        return {
            "storage_url": f"s3://whytree/{uuid.uuid4().hex}",
            "s3_endpoint": self.endpoint,
            "s3_access_key": ACCESS_KEY,
            "s3_secret_key": SECRET_KEY,
        }

    def _start(self):
        options = {
            "dir": self.folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.raftHashicorp": "true",  # It elects itself sooner.
            "master.electionTimeout": "1s",
            "master.volumeSizeLimitMB": 256,
            "volume.max": 32,
            "volume.minFreeSpace": "100MiB",
            "filer.localSocket": self.folder / "filer.sock",
            "s3": "true",
            "s3.config": self.folder / "s3.json",
            "s3.localSocket": self.folder / "s3.sock",
            "s3.port.iceberg": 0,
            **self._ports,
        }
        log = self.folder / "log"
        with log.open("a") as output:
            self.process = subprocess.Popen(
                [self._program, "server", *(f"-{name}={value}" for name, value in options.items())],
                cwd=self.folder,
                env={"HOME": str(self.folder), "TMPDIR": str(self.folder)},
                stdout=output,
                stderr=output,
            )
        deadline = time.monotonic() + _WAIT_SECONDS
        while True:
            try:
                return self._make_bucket()
            except OSError:
                assert self.process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)

    def _make_bucket(self):
        os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
        from pyarrow import fs

        client = fs.S3FileSystem(
            access_key=ACCESS_KEY,
            secret_key=SECRET_KEY,
            endpoint_override=self.endpoint,
            region="us-east-1",
            allow_bucket_creation=True,
            retry_strategy=fs.AwsStandardS3RetryStrategy(max_attempts=1),
        )
        client.create_dir("whytree")
        with client.open_output_stream("whytree/ready") as file:
            file.write(b"ready" * 1000)
