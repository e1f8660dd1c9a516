"""Every call, in an order in which each can succeed."""

import json

from benchmarks.reads import daily
from benchmarks.wide.features import FEATURES
from benchmarks.wide.stage import ADA, CHAT, DECK, SECRET
from benchmarks.wide.steps import PAGE, READY, Call, Command, Request, Service

OPERATOR = {"Authorization": f"Bearer {SECRET}"}
BROWSER = {"Cookie": "$cookie", "X-Requested-With": "fetch"}
NEW = daily(3) | {"id": "new"}
POST = {"text": "Hello", "accounts": ["threads:@acme"], "at": "${later}T09:00:00Z"}
PRESS = {
    "id": "1",
    "from": {"id": 42, "is_bot": False, "first_name": "Tester"},
    "chat_instance": "1",
    "message": {"message_id": 1, "date": 1, "chat": {"id": CHAT, "type": "private"}},
    "data": "reject:$run:$version",
}

READING_ROUTES = [
    Request("GET /api/runs?automation=tips-7", r'"id":"(?P<old_run>\w+)"'),
    Request("GET /api/runs", '"posted"'),
    Request("GET /api/runs?status=failed", '"failed"'),
    Request("GET /api/runs/$old_run", '"published"'),
    Request("GET /api/why/tips-7", "is live"),
    Request("GET /api/why/$old_run", "published"),
    Request("GET /api/automations", '"tips-0"'),
    Request("GET /api/automations/tips-7", '"live":true'),
    Request("GET /api/calendar?from=$today&to=$tomorrow", '"scheduled_for"'),
    Request("GET /api/calendar?from=$tomorrow&to=$later", '"planned"'),
    Request("GET /api/calendar/days?from=$tomorrow&days=1", '"planned"'),
    Request("GET /api/calendar/days?from=$today&account=threads:@tips-7", '"planned"'),
    Request("GET /api/accounts", "threads:@tips-7"),
    Request("GET /api/accounts/boards", "Recipes"),
    Request("GET /api/accounts/locations", "Downtown"),
    Request("GET /api/style-sample?style=outline", "image/jpeg"),
    Request("GET /api/status", '"dead_jobs":[1-9]'),
    Request("GET /api/jobs", '"dead"'),
    Request("GET /api/jobs/overview", '"due"'),
    Request("GET /api/alerts", '"alert"'),
    Request("GET /api/feeds", r"\[\]"),
    Request("GET /api/results", "Hook"),
    Request("GET /api/results.csv", "Hook"),
    Request("GET /api/schema.json", "posting_times"),
    Request("GET /api/openapi.json", "/api/runs"),
    Request("GET /api/timezones", "Europe/Rome"),
    Request("GET /healthz", '"ok"'),
    Request("GET /metrics", "slotcast_queue_depth", headers=OPERATOR),
    Request("GET /static/slotcast.css", "text/css"),
    *(Request(f"GET {path}", "tips-") for path in ("/?view=day", "/?automation=tips-7", "/automations?q=tips-7")),
    *(Request(f"GET {path}", "tips-") for path in ("/automations", "/accounts", "/results", "/runs/$old_run")),
    # On the huge install a week or a month is over the limit, and the page asks for a filter.
    *(Request(f"GET {path}", PAGE) for path in ("/", "/?view=month", "/automations/tips-7", "/new-automation")),
    *(Request(f"GET {path}", PAGE) for path in ("/posts/new", "/posts/import", "/jobs", "/settings")),
]

ACCESS_ROUTES = [
    Request("POST /api/tokens/feed", r'"id":"(?P<feed>\w+)".*token=(?P<feed_token>[^"]+)'),
    Request("GET /calendar.ics?token=$feed_token&account=threads:@tips-7", "VEVENT"),
    Request("GET /api/tokens", '"feed"'),
    Request("DELETE /api/tokens/$feed", "Revoked"),
    Request("PUT /api/keys/DEEPL_KEY", "DEEPL_KEY", {"value": "$deepl_key"}),
    Request("GET /api/keys", '"stored"'),
    Request("DELETE /api/keys/DEEPL_KEY", "DEEPL_KEY"),
    Request("GET /login", PAGE, headers={}),
    Request("POST /login", "set-cookie: (?P<cookie>[^;]+)", form={"token": "$token"}, headers={}, status=303),
    Request("GET /linkedin/sign-in", r"location: (?P<consent_page>http://127\S+)", headers=BROWSER, status=303),
    Request("GET /linkedin/callback?$consent", "outcome=connected", headers=BROWSER, status=303, once=True),
    Request("POST /logout", "Max-Age=0", headers=BROWSER),
]

AUTOMATION_ROUTES = [
    Request("POST /api/automations/validate", "is valid", NEW),
    Request("POST /api/automations/slots", '"slot"', NEW),
    Request("POST /api/automations/sample", "image/jpeg", DECK),
    Request("POST /api/automations/sample-slides", "/9j/", DECK),
    Request("POST /api/automations", '"version":1', NEW),
    Request("PUT /api/automations/tips-6", '"version":2', daily(6) | {"name": "Renamed"}),
    Request("POST /api/automations/tips-6/clone", '"id":"twin"', {"id": "twin"}),
    Request("POST /api/automations/tips-6/pause", '"live":false'),
    Request("POST /api/automations/tips-6/resume", '"live":true'),
    Request("POST /api/automations/pause", "notes", {"ids": ["tips-4", "tips-5"]}),
    Request("POST /api/automations/resume", "notes", {"ids": ["tips-4", "tips-5"]}),
    Request("POST /api/automations/tips-6/skip", "Skipped"),
    Request("POST /api/automations/tips-6/reopen", "notes"),
    Request("POST /api/automations/tips-6/plan", "Planned"),
    Request("POST /api/automations/tips-4/move", "notes", {"to": "${later}T13:00:00Z"}),
    Request("POST /api/automations/deck/import", '"added":20', files=[("file", "api-scripts.csv")]),
    Request("DELETE /api/automations/tips-9", "notes"),
    Request("POST /api/accounts/refresh", "threads:@tips-7"),
    Request("POST /api/accounts/threads:@tips-5/pause", "notes"),
    Request("POST /api/accounts/threads:@tips-5/resume", "notes"),
    Request("POST /api/results/refresh", "fresh figures"),
    Request("POST /api/alerts/test", "Telegram"),
]

RUN_ROUTES = [
    Request("POST /api/automations/deck/generate", r'"id":"(?P<run>\w+)".*"9:16":\["(?P<slide>[^"]+)'),
    Request("GET /media/$slide", "image/jpeg"),
    Request("GET /api/review", '"deck"'),
    Request("GET /review", "deck"),
    Request("GET /api/runs/$run/download", "slide-01.jpg"),
    Request("PATCH /api/runs/$run", r'"version":"(?P<version>\w+)".*Edited', {"slides": [{"index": 0, "text": "New"}]}),
    Request(
        "POST /telegram/webhook",
        "^200",
        {"update_id": 1, "callback_query": PRESS},
        headers={"X-Telegram-Bot-Api-Secret-Token": SECRET},
    ),
    Request("GET /api/runs/$run", "Rejected"),  # by that press
    Request("POST /api/runs/$run/reopen", "notes"),
    Request("POST /api/runs/$run/revert", "notes"),
    Request("POST /api/runs/$run/approve", "Approved"),
    Request("POST /api/runs/$run/unapprove", "notes"),
    Request("POST /api/runs/$run/send-back", "notes", {"comment": "Shorter"}),
    Request("POST /api/runs/$draft/reject", "Rejected"),
    Request("POST /api/runs/$draft/skip", "Skipped"),
    Request("POST /api/runs/$draft/regenerate", "Regenerating"),
    Request("POST /api/runs/$draft/approve", "Approved"),
    Request("POST /api/runs/approve", '"ok":true', {"runs": [{"id": "$draft"}]}),
    Request("POST /api/runs/$old_run/mark-published", "Linked", {"url": "https://www.threads.net/@a/post/Cx1abc"}),
    Request("DELETE /api/runs/$old_run/links", "Unlinked"),
    Request("POST /api/runs/$failed_run/retry", "again"),
    Request("POST /api/jobs/$dead_job/retry", "queued again"),
]

POST_ROUTES = [
    Request("POST /api/posts/length", '"length":5', {"text": "Hello", "accounts": ["threads:@acme"]}),
    Request("POST /api/posts", r'"id":"(?P<post>\w+)"', POST),
    Request("POST /api/runs/$post/move", "notes", {"to": "${later}T09:30:00Z"}),
    Request("PATCH /api/posts/$post", "Changed", {"text": "Changed"}),
    Request("PUT /api/posts/$post/media", r'"media":\["', files=[("media", "0.jpg")]),
    Request(
        "POST /api/posts/with-media",
        r'"media":\["',
        form={"post": '{"text": "A photo", "accounts": ["threads:@acme"]}'},
        files=[("media", "0.jpg")],
    ),
    Request("POST /api/posts/import", '"added":20', files=[("file", "api-posts.csv")]),
    *(Request(f"GET {path}", "Changed") for path in ("/api/posts", "/api/posts/$post", "/api/posts/export.csv")),
    *(Request(f"GET {path}", "Changed") for path in ("/posts", "/posts/$post")),
    Request("POST /api/posts/$post/cancel", "Cancelled"),
]

HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "benchmark", "version": "1"}}
INITIALIZE = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO}
SEEN = r'"id":"(?P<asked>\w+)".*"version":"(?P<asked_version>\w+)"'
ASSISTANT = [
    Command("mcp", "serverInfo", stdin=json.dumps(INITIALIZE) + "\n"),
    Request("POST /mcp", "serverInfo", INITIALIZE),  # which loads the SDK
    Call.of("list_accounts", '"limits"'),
    Call.of("get_calendar", '"scheduled_for"'),
    Call.of("why", "is live", id="tips-7"),
    Call.of("get_results", "Hook"),
    Call.of("create_post", SEEN, **POST | {"text": "From an assistant", "draft": True}),
    Call.of("edit_post", SEEN, id="$asked", version="$asked_version", text="Reworded"),
    Call.of("get_post", "Reworded", id="$asked"),
    Call.of("list_waiting", '"version"'),
    Call.of("approve_post", "is scheduled", id="$asked", version="$asked_version"),
    Call.of("get_automation_schema", "scripts", key="content"),
    Call.of("get_automations", '"tips-0"'),
    Call.of("validate_automation", "is valid", automation={"id": "tips-7", "name": "Renamed"}),
    Call.of("save_automation", '"version":1', automation=NEW | {"id": "asked", "status": "paused"}),
    Call.of("preview_slides", "image/jpeg", automation={"id": "deck"}),
]

LIBRARY_ROUTES = [
    Request("POST /api/collections/spare/images", r'"added":\["', files=[("files", "0.jpg"), ("files", "1.jpg")]),
    *(Request(f"GET {path}", "spare") for path in ("/api/collections", "/collections", "/collections/spare")),
    Request("GET /api/collections/spare/images", r'"id":"(?P<image>\w+)"'),
    Request("PATCH /api/collections/spare/images/$image", "notes", {"focus": [0.3, 0.3]}),
    Request("POST /api/collections/found/search", '"added"', {"search": "bedroom", "count": 2}),
    Request("DELETE /api/collections/spare/images/$image", '"removed":1'),
    Request("DELETE /api/collections/spare", '"removed":1'),
    Request("PUT /api/assets/mark", '"logo"', files=[("file", "0.jpg")]),
    Request("GET /api/assets", '"mark"'),
    Request("DELETE /api/assets/mark", '"removed":1'),
]

LINKEDIN = [
    *(Request(f"GET {path}", "Trouble") for path in ("/api/linkedin", "/linkedin")),
    Command("linkedin list", "Trouble"),
    Request("POST /api/linkedin/answers", "published", {"run_id": "$unconfirmed", "account": ADA, "answer": "there"}),
    Command(f"linkedin answer $unconfirmed {ADA} there", "published"),
    Request(f"DELETE /api/linkedin/members/{ADA}", ADA),
    Request("POST /api/linkedin/members", ADA, {"token": "$linkedin_token"}),
    Command(f"linkedin disconnect {ADA}", ADA),
    Command("linkedin connect", ADA, stdin="$linkedin_token"),
]

READING_COMMANDS = [
    Command("--help", "Commands"),
    Command("schema", "posting_times"),
    Command("deploy crontab", "scheduler"),
    Command("gallery gallery", "gallery"),
    Command("demo --once", "Slides"),
    Command("automation list", "tips-0"),
    Command("automation show tips-7", "Europe/Rome"),
    Command("slots tips-7", "07:07"),
    Command("runs list", "tips-"),
    Command("runs list --status failed", "failed"),
    Command("runs list --automation tips-7", "tips-7"),
    Command("runs show $old_run", "published"),
    Command("why tips-7", "is live"),
    Command("jobs list", "dead"),
    Command("alerts", "PostFast"),
    Command("feeds list", "feed"),
    Command("account list", "threads:@tips-7"),
    Command("account boards", "Recipes"),
    Command("account locations", "Downtown"),
    Command("alerts test", "Telegram"),
    Command("doctor", "accounts are connected"),
    Command("results", "Hook"),
    Command("spend", r"\$"),
]

AUTOMATION_COMMANDS = [
    Command("init starter", "starter.yaml"),
    Command("automation validate one.json", "valid"),
    Command("automation apply one.json", "tips-7"),
    Command("automation edit tips-7", "tips-7"),
    Command("automation pause tips-7", "Paused"),
    Command("automation resume tips-7", "tips-7"),
    Command("automation import deck cli-scripts.csv", "20"),
    Command("automation delete tips-8", "Deleted"),
    Command("preview deck", "deck"),
    Command("plan tips-7", "Planned"),
    Command("account pause threads:@tips-7", "threads:@tips-7"),
    Command("account resume threads:@tips-7", "threads:@tips-7"),
]

RUN_COMMANDS = [
    Command("generate deck --json", r'"id": "(?P<run>\w+)"'),
    Command("runs edit $run --caption Edited", "Saved"),
    Command("runs revert $run", "."),
    Command("runs approve $run", "Approved"),
    Command("runs unapprove $run", "."),
    Command("runs send-back $run --comment Shorter", "."),
    Command("runs move tips-3 --to ${later}T13:00Z", "."),
    Command("runs reject $run", "Rejected"),
    Command("runs reopen $run", "."),
    Command("runs retry $failed_run", "again"),
    Command("runs skip $draft", "Skipped"),
    Command("runs regenerate $draft", "Regenerating"),
    Command("runs mark-published $draft", "Marked"),
    Command("jobs retry $dead_job", "queued again"),
    Command("post add --text Hi --account threads:@acme --draft --json", r'"id": "(?P<post>\w+)"'),
    Command("post edit $post --text Altered --json", "Altered"),
    Command("post schedule $post --at ${later}T10:00Z", "10:00"),
    Command("post move $post --at ${later}T11:00Z", "11:00"),
    Command("post import cli-posts.csv", "20"),
    *(Command(line, "Altered") for line in ("post show $post", "post list --coming", "post export")),
    Command("post publish $post", "goes out"),
    Command("post cancel $post", "Cancelled"),
]

SETTING_COMMANDS = [
    Command("collection add spare 0.jpg 1.jpg", "spare"),
    Command("collection list", "spare"),
    Command("collection show spare", "1.jpg"),
    Command("collection focus spare 1.jpg 30 30", "."),
    Command("collection remove spare --yes", "Removed"),
    Command("asset add mark 0.jpg", "mark"),
    Command("asset list", "mark"),
    Command("asset remove mark", "Removed"),
    Command("token create", r"token revoke (?P<token_id>\w+)"),
    Command("token link", "/login"),
    Command("token list", "link"),
    Command("token revoke $token_id", "Revoked"),
    Command("keys set DEEPL_KEY", "DEEPL_KEY", stdin="$deepl_key"),
    Command("keys list", "stored"),
    Command("keys new", "keys rotate"),
    Command("keys rotate", "v1"),
    Command("keys remove DEEPL_KEY", "DEEPL_KEY"),
    Command("telegram digest --at 08:00 --timezone Europe/Rome", "08:00"),
    Command("telegram webhook --off", "is off"),
    Command("owner add guest", "Added"),
    Command("owner list", "guest"),
    Command("owner remove guest --yes", "Removed"),
]

# The worker comes before the scheduler, so that it has the same few jobs on both installs, and all its upkeep.
WHOLE_INSTALL = [
    Command("worker", "worker: [1-9]"),
    Request("POST /cron/worker", "application/json", headers=OPERATOR),
    Command("scheduler", r"\d+ due"),
    Request("POST /cron/scheduler", "application/json", headers=OPERATOR),
    Command("pause-all", "is paused"),
    Request("POST /api/resume-all", "notes"),
    Request("POST /api/pause-all", "notes"),
    Request("GET /api/status", '"paused":true'),
    Command("resume-all", "Resumed"),
    Service("dev --port 0", READY),
]

RECOVERY = [
    Command("backup backup.zip", "Saved"),
    Command("restore $folder/backup.zip", "Restored", restored=True),
    Command("hold show", "tips-7", restored=True),
    Command("hold lift --yes", "is lifted", restored=True),
]

EVERYDAY = [
    Service("web --port 0", READY),
    *READING_ROUTES,
    *READING_COMMANDS,
    *ACCESS_ROUTES,
    *AUTOMATION_ROUTES,
    *RUN_ROUTES,
    *POST_ROUTES,
    *ASSISTANT,
    *LIBRARY_ROUTES,
    *LINKEDIN,
    *AUTOMATION_COMMANDS,
    *RUN_COMMANDS,
    *SETTING_COMMANDS,
    *WHOLE_INSTALL,
]
SCRIPT = [*EVERYDAY, *RECOVERY, *FEATURES]
