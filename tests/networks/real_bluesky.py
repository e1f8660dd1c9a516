"""Bluesky's own server, behind a relay that takes the sandbox's faults and reads like a stand-in."""

import os
import subprocess
from pathlib import Path
from secrets import token_hex

import httpx

from slotcast.sandbox.networks.base import Attachment
from slotcast.sandbox.networks.bluesky import POST, BlueskyStandIn
from slotcast.sandbox.server import Server
from slotcast.sandbox.wire import Reply

HOME = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "slotcast/pds")


def installed():
    return (HOME / "installed.json").exists()


class RealBluesky(BlueskyStandIn):
    def __init__(self, folder):
        self.folder, self.relay = folder, Server(0)
        super().__init__(self.relay.url.replace("127.0.0.1", "localhost"))
        self.relay.routes = [(self, route._replace(act=self._relayed(route.method))) for route in self.routes()]
        self._owners = {}

    @property
    def env(self):
        return {"BLUESKY_LINK_CARDS": "0"}  # with no override, it is reached as any user's own server is

    def __enter__(self):
        script = (Path(__file__).parent / "pds/server.mjs").read_text()
        env = {"FOLDER": str(self.folder), "PUBLIC_PORT": str(self.relay.server_address[1])}
        command = [HOME / "node/bin/node", "--input-type=module", "--eval", script]
        self.process = subprocess.Popen(command, cwd=HOME, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        port = int(self.process.stdout.readline())
        self.http = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60)
        self.relay.start()
        return self

    def __exit__(self, *_):
        self.relay.stop()
        self.http.close()
        self.process.kill()
        self.process.communicate()

    def _relayed(self, method):
        def act(request):
            headers = {
                name: value for name, value in request.headers.items() if name in ("authorization", "content-type")
            }
            answer = self.http.request(
                method, request.path, params=request.pairs, headers=headers, content=request.body
            )
            return Reply(answer.content, answer.status_code)

        return act

    def as_owner(self, account, call, **body):
        headers = {"Authorization": f"Bearer {self._owners[account.id]}"}
        return self.http.post(f"/xrpc/com.atproto.{call}", json=body, headers=headers).raise_for_status()

    def _enrol(self, account):
        name = f"{account.handle}{token_hex(3)}"
        new = {"handle": f"{name}.test", "email": f"{name}@slotcast.test", "password": token_hex(12)}
        made = self.http.post("/xrpc/com.atproto.server.createAccount", json=new).raise_for_status().json()
        account.id, account.handle, self._owners[made["did"]] = made["did"], made["handle"], made["accessJwt"]
        password = self.as_owner(account, "server.createAppPassword", name="slotcast").json()["password"]
        return {"handle": account.handle, "password": password, "server": self.url}

    def published(self, account):
        query = {"repo": account.id, "collection": POST, "limit": 100}
        records = self.http.get("/xrpc/com.atproto.repo.listRecords", params=query).raise_for_status().json()["records"]
        account.posts.clear()
        parents = {each["uri"]: each["value"].get("reply", {}).get("parent", {}).get("uri") for each in records}

        def depth(uri):
            return 1 + depth(parents[uri]) if parents.get(uri) else 0

        # The server lists by key, and a key says nothing of a part's place in its thread.
        for each in sorted(records, key=lambda each: (each["value"]["createdAt"], depth(each["uri"]))):
            record, parent = each["value"], None
            if "reply" in record:
                parent = self._parent(record["reply"])
            media = self._media(account, record.get("embed", {}))
            self._record(each["uri"], account, record["text"], media, parent, cid=each["cid"], record=record)
        return list(account.posts)

    def _media(self, account, embed):
        def read(blob):
            query = {"did": account.id, "cid": blob["ref"]["$link"]}
            return self.http.get("/xrpc/com.atproto.sync.getBlob", params=query).raise_for_status().content

        if "video" in embed:
            return [Attachment("video", read(embed["video"]), embed["alt"])]
        return [
            Attachment("picture", read(each["image"]), each["alt"])
            for each in embed.get("images", embed.get("items", []))
        ]
