"""An S3 server of the tests' own: SeaweedFS on loopback."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx

from slotcast.store.bucket import BucketMedia
from slotcast.support.errors import SlotcastError
from slotcast.support.settings import Settings

KEY, SECRET = "test-access-key", "test-secret-access-key"


def weed():
    cached = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "slotcast/seaweedfs/bin")
    return shutil.which("weed") or shutil.which("weed", path=cached)


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class S3Server:
    def __init__(self, folder):
        names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
        self.folder, self.ports = folder, dict(zip(names, free_ports(len(names)), strict=True))
        self.url = f"http://127.0.0.1:{self.ports['s3.port']}"
        self.env = {"AWS_ENDPOINT_URL": self.url, "AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET}

    def __enter__(self):
        user = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [user]}))
        options = self.ports | {
            "dir": ".",
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "s3.config": "s3.json",
            "s3.port.iceberg": 0,
            "master.peers": "none",  # skips the election
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 32,
            "volume.max": 20,
        }
        command = [weed(), "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(command, cwd=self.folder, env={}, stdout=log, stderr=log)
        if not self._ready():
            self.__exit__()
            raise RuntimeError((self.folder / "log").read_text()[-3000:])
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        for port in self.ports.values():
            for leftover in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                leftover.unlink()

    def _ready(self):
        settings = Settings.model_construct(**{name.lower(): value for name, value in self.env.items()})
        assert settings.aws_endpoint_url == self.url
        give_up = time.monotonic() + 90
        while self.process.poll() is None and time.monotonic() < give_up:
            with suppress(httpx.HTTPError, SlotcastError):
                filer = f"http://127.0.0.1:{self.ports['filer.port']}"
                httpx.post(f"{filer}/buckets/media/", trust_env=False)  # a folder there is a bucket
                BucketMedia("media", "", settings).put("ready", b"yes")
                return True
            time.sleep(0.2)
        return False
