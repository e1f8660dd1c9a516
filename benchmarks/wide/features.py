"""Connecting, threads, a long queue, a long import, many accounts with ramps and groups, roles and webhooks.

`python -m benchmarks.wide features` times only these, on SQLite, in about three minutes.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import NamedTuple

from benchmarks import post_queue
from benchmarks.harness import ZONES
from benchmarks.wide.stage import Stage, staged
from benchmarks.wide.steps import PAGE, READY, Call, Command, Request, Service, Step
from slotcast.actions import accounts
from slotcast.lifecycle.account_checks import refresh
from slotcast.providers.networks import NETWORKS
from slotcast.support import clock


class Size(NamedTuple):
    accounts: int
    queued: int
    rows: int  # of the sheet that is imported


SIZES = Size(20, 20, 20), Size(1_000, 5_000, 10_000)
GROUPS = 10
OTHERS = {platform: network for platform, network in NETWORKS.items() if platform != "linkedin"}
LIMITED = {"Authorization": "Bearer $limited"}
MONTH = "/?view=month"


class _Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response_only(204)
        self.end_headers()


@contextmanager
def furnished(new_url: Callable[[], str | None], size: Size) -> Iterator[Stage]:
    with staged(new_url, 10, 1_000) as stage, ThreadingHTTPServer(("127.0.0.1", 0), _Receiver) as receiver:
        Thread(target=receiver.serve_forever, daemon=True).start()
        stage.names["receiver"] = f"http://127.0.0.1:{receiver.server_port}/"
        stage.env["SLOTCAST_ALLOW_PRIVATE_URLS"] = "1"  # the receiver and the networks' servers are on loopback
        for platform in OTHERS:
            answers = stage.sandbox.networks[platform].add_account("founder").answers
            stage.names |= {f"{platform}_{name}": value for name, value in answers.items()}
        post_queue.save(stage.ctx, "09:00", "12:00")
        stage.names["last"] = post_queue.fill(stage.ctx, size.queued)[-1]
        _add_accounts(stage, size)
        yield stage
        receiver.shutdown()


def _add_accounts(stage: Stage, size: Size) -> None:
    """In groups, with a sheet of posts for them. Each gets three slots a day, and the next is soon."""
    names = [f"threads:@shop-{number}" for number in range(size.accounts)]
    for name in names:
        stage.sandbox.postfast.add_account(*name.split(":"))
    refresh(stage.ctx)
    for group in range(GROUPS):
        change = {"accounts": names[group::GROUPS], "add_groups": ["all", f"g{group}"]}
        accounts.change_accounts(stage.ctx, change)
    times = [{"time": f"{clock.now() + timedelta(hours=hours, minutes=28):%H:%M}"} for hours in (0, 7, 15)]
    shops = {
        "id": "shops",
        "kind": "text",
        "status": "live",
        "posting_mode": "review",
        "accounts": ["group:all"],
        "schedule": {"timezone": "UTC", "jitter_minutes": 2, "posting_times": times},
        "content": {"topic": "sleep"},
        "overrides": {f"group:g{group}": {"timezone": ZONES[group % len(ZONES)]} for group in range(2, GROUPS)},
    }
    (stage.folder / "shops.json").write_text(json.dumps(shops))
    rows = (
        f"Offer {number},{clock.iso(clock.now() + timedelta(days=3, minutes=37 * number))},{names[number % len(names)]}"
        for number in range(size.rows)
    )
    (stage.folder / "long.csv").write_text("\n".join(["text,at,account", *rows]))


def _connecting(platform: str) -> list[Step]:
    fields = OTHERS[platform].fields
    options = "".join(f" --{each.name} ${platform}_{each.name}" for each in fields if not each.secret)
    secrets = "\n".join(f"${platform}_{each.name}" for each in fields if each.secret)
    named = rf"(?P<{platform}>{platform}:@[\w.:@-]*\w)"
    return [
        Command(f"{platform} connect{options}", named, stdin=secrets),
        Command(f"{platform} list", "founder"),
        Request(f"DELETE /api/{platform}/members/${platform}", "Disconnected"),
        Request(f"POST /api/{platform}/members", named, {each.name: f"${platform}_{each.name}" for each in fields}),
        Request(f"GET /api/{platform}", "founder"),
    ]


THREAD = {"text": "A thread", "replies": [f"Part {n} " * 20 for n in range(9)], "accounts": ["$bluesky", "$x"]}
THREADS = [
    *(step for platform in OTHERS for step in _connecting(platform)),
    *(Request(f"GET /accounts/connect{way}", PAGE) for way in ("", "/postfast", "/bluesky")),
    Request("GET /posts/new", "shop-7"),
    Request("POST /api/posts/preview", "Part 8", THREAD),
    Request("POST /api/posts/thumbnail", "image/jpeg", files=[("file", "0.jpg")]),
    Request("POST /api/webhooks", r'"id":"(?P<hook>\w+)"', {"url": "$receiver"}),
    Request("POST /api/webhooks/$hook/test", "notes"),
    Request("GET /api/webhooks", "review"),
    Request("DELETE /api/webhooks/$hook", "notes"),
    Command("webhook add $receiver", r"webhook test (?P<hook>\w+)"),
    Command("webhook test $hook", "."),
    Command("webhook list", "review"),
    Request("POST /api/posts", "Part 8", THREAD | {"now": True}),
    Command("post add --text One --text Two --account $mastodon --now --json", "Two"),
    Call.of("create_post", "Part 8", **THREAD | {"text": "Another", "at": "${later}T09:00:00Z"}),
    Command("worker", "worker: [1-9]"),
]

QUEUE = [
    *(Request(f"GET {path}", "daily") for path in ("/api/queues", "/automations")),
    *(Request(f"GET {path}", "Post ") for path in ("/api/queues/daily", "/queues/daily", "/posts")),
    Request(f"GET {MONTH}", PAGE),
    Command("queue list", "daily"),
    Command("queue show daily", "Post 7"),
    Request("POST /api/posts", "Last", {"text": "Last", "next_slot": "daily"}),
    Call.of("create_post", "Asked", text="Asked", next_slot="daily"),
    Request("POST /api/posts/$last/place", "notes", {"to": "up"}),
    Command("queue move $last top", "."),
    Request("POST /api/posts/$last/evergreen", "notes", {"days": 30}),
    Command("queue evergreen $last --off", "."),
    Request("POST /api/posts/cancel", "Cancelled", {"ids": ["$last"]}),
    Request("GET /api/posts/export.zip", "posts.csv"),
]

IMPORT = [
    Request("POST /api/posts/import?preview=true", '"outcome":"new"', files=[("file", "long.csv")]),
    Command("post import long.csv --json", r'"id": "(?P<sheet>\w+)"'),
    Command("post imports", "long.csv"),
    Request("GET /api/posts/imports", "long.csv"),
    Request("POST /api/posts/imports/$sheet/undo", "ancelled"),
    Command("post import cli-posts.csv --json", r'"id": "(?P<sheet>\w+)"'),
    Command("post undo-import $sheet", "ancelled"),
]

ACCOUNTS = [
    Command("automation apply shops.json", "shops"),
    Command("account set group:all --ramp 14", "Changed"),
    Command("scheduler", r"[1-9]\d* due"),
    Request("PATCH /api/accounts", "notes", {"accounts": ["threads:@shop-7"], "daily_cap": 2}),
    *(Request(f"GET {path}", "shop-1") for path in ("/api/accounts", "/accounts")),
    *(Request(f"GET {path}", "shops") for path in ("/?view=day", "/", MONTH, f"{MONTH}&account=threads:@shop-7")),
    *(Request(f"GET {path}", "shops") for path in ("/automations", "/automations/shops", "/api/why/shops")),
    Command("account list", "14-day ramp"),
    Request("POST /api/posts", "Sale", {"text": "Sale", "accounts": ["threads:@shop-7"], "at": "${later}T09:00:00Z"}),
    Request("POST /api/posts", "Later", {"text": "Later", "next_slot": "daily"}),
    Call.of("list_accounts", '"limits"'),
    Call.of("get_calendar", "shops", automation="shops"),
    Call.of("why", "is live", id="shops"),
    Call.of("get_automations", "shops"),
    Call.of("validate_automation", "is valid", automation={"id": "shops", "name": "Renamed"}),
    Call.of("save_automation", '"version":2', automation={"id": "shops", "name": "Renamed"}, version=1),
    Command("worker --concurrency 4", "worker: [1-9]"),
    Call.of("list_waiting", '"version"'),
]

ROLES = [
    Request(
        "POST /api/tokens", '"secret":"(?P<limited>[^"]+)', {"name": "g0", "role": "reviewer", "accounts": ["group:g0"]}
    ),
    *(Request(f"GET {path}", r"shop-\d*0", headers=LIMITED) for path in ("/api/accounts", "/review")),
    *(Request(f"GET {path}", PAGE, headers=LIMITED) for path in ("/?view=week", "/posts", "/results")),
    Request("GET /api/runs", "status", headers=LIMITED),
    Request("GET /api/review?limit=1", r'"id":"(?P<own>\w+)"', headers=LIMITED),
    Request("POST /api/runs/$own/approve", "Approved", headers=LIMITED),
    Request("POST /api/people", r'"id":"(?P<person>\w+)"', {"name": "Kim", "role": "writer"}),
    Request("PUT /api/people/$person", "Saved", {"role": "writer", "accounts": ["group:g1"]}),
    Request("POST /api/people/$person/link", '#(?P<invitation>[^"]+)'),
    Request("GET /join", PAGE, headers={}),
    Request("POST /join", "set-cookie", form={"token": "$invitation"}, headers={}, status=303),
]

FEATURES = [
    Service("web --port 0", READY),
    Call.of("get_automation_schema", "example"),  # which loads the SDK
    *THREADS,
    *QUEUE,
    *IMPORT,
    *ACCOUNTS,
    *ROLES,
    Command("webhook remove $hook", "."),
    *(Command(f"{platform} disconnect ${platform}", "Disconnected") for platform in OTHERS),
]
