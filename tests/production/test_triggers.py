"""The two functions as each kind of host calls them."""

import json
import threading
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest
from prometheus_client.parser import text_string_to_metric_families

from slotcast import scheduler, worker
from slotcast.context import open_context, open_media
from slotcast.sandbox import Hold, Status
from slotcast.store.database import REVISION
from slotcast.support import clock, latency, logs
from slotcast.support.errors import InputError
from slotcast.support.settings import load_settings
from tests.production.support import add_photos, finish, serving, slotcast, start
from tests.support import automation
from tests.web import support as web

SECRET = "a-long-cron-secret"
BEARER = {"Authorization": f"Bearer {SECRET}"}
LAMBDA = """
import types
from slotcast.{} import handler
print(handler({{}}, types.SimpleNamespace(get_remaining_time_in_millis=lambda: 300_000)))
"""


def by_command(function):
    finish(start("-m", "slotcast", function))


def by_handler(function):
    finish(start("-c", LAMBDA.format(function)))


def by_http(function):
    with serving() as client:
        answer = client.request("GET" if function == "worker" else "POST", f"/cron/{function}", headers=BEARER)
        assert answer.status_code == 200, answer.text


@pytest.fixture
def own_logs(monkeypatch):
    """A handler in this process must leave pytest's log handlers alone."""
    monkeypatch.setattr(logs, "configure", lambda level: None)


@pytest.fixture
def client(monkeypatch, request):
    monkeypatch.setenv("CRON_SECRET", SECRET)
    request.getfixturevalue("app")
    with web.served(request.getfixturevalue("ctx")) as url, web.client(url) as anonymous:
        yield anonymous


def soon(**changes):
    slot = (clock.now() + timedelta(minutes=10)).replace(second=0, microsecond=0)
    Path("tips.json").write_text(json.dumps(automation(f"{slot:%H:%M}", **changes)))
    slotcast("automation", "apply", "tips.json")
    return slot


@pytest.mark.parametrize("call", [by_command, by_handler, by_http])
def test_the_whole_flow_with_a_new_process_and_folder_for_each_call(call, postgres, bucket, sandbox, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", postgres.new_database())
    monkeypatch.setenv("CRON_SECRET", SECRET)
    monkeypatch.setenv("AWS_LAMBDA_FUNCTION_NAME", "slotcast")
    add_photos()
    slot = soon(kind="slideshow", posting_mode="review", images={"collection": "rooms"})
    call("scheduler")
    call("worker")
    (run,) = json.loads(slotcast("runs", "list", "--json"))
    assert run["status"] == "ready_for_review" and not sandbox.postfast.posts
    slotcast("runs", "approve", run["id"])
    call("worker")  # another machine posts the slides that the first one drew
    (post,) = sandbox.postfast.posts
    assert (post.scheduled_at, post.content, len(post.media_keys)) == (slot, "Caption 0", 2)
    assert not list(Path().glob("**/home"))
    if call is by_http:
        token = {"Authorization": "Bearer " + slotcast("token", "create").split()[0], "Host": "localhost"}
        with serving() as host:
            assert host.get(f"/api/runs/{run['id']}", headers=token).json()["status"] == "posted"
            slide = next(open_media(load_settings()).files_in(f"default/runs/{run['id']}"))
            assert host.get(f"/media/{slide}", headers=token).content in sandbox.postfast.uploads.values()
            assert host.get("/healthz").json() == {"status": "ok"}


@pytest.mark.slow
def test_eight_processes_migrate_an_empty_database_once(each_database, tmp_path):
    for process in [start("-m", "slotcast", "scheduler", home=tmp_path / "home") for _ in range(8)]:
        assert finish(process) == ("scheduler: 0 due, 0 enqueued, 0 missed\n", "")
    ctx = open_context()
    with ctx.db.connect() as conn:
        assert conn.exec_driver_sql("SELECT version_num FROM alembic_version").all() == [(REVISION,)]
        assert conn.exec_driver_sql("SELECT id FROM owners").all() == [("default",)]
    ctx.db.close()


def test_overlapping_calls_in_a_reused_process_post_once(each_database, client, app):
    app.apply(automation())
    answers = []
    for path in ("/cron/scheduler", "/cron/worker") * 2:
        calls = [threading.Thread(target=lambda p=path: answers.append(client.get(p, headers=BEARER))) for _ in "abc"]
        [call.start() for call in calls]
        [call.join() for call in calls]
    assert [answer.status_code for answer in answers] == [200] * 12
    assert len(app.posts) == 1


def test_a_handler_out_of_time_releases_its_job_with_the_steps_saved(app, own_logs):
    app.apply(automation(content={"topic": "sleep"}))
    assert scheduler.handler({}, None)["enqueued"] == 1
    app.sandbox.fail("postfast.accounts", stuck := Hold(), times=None)
    assert worker.handler({}, SimpleNamespace(get_remaining_time_in_millis=lambda: 5000)) == {"waiting": 1}
    assert [(job["status"], job["attempts"]) for job in app.jobs()] == [("queued", 0)]
    asked = len(app.sandbox.openrouter.requests)
    app.sandbox.clear()
    stuck.release()
    worker.handler({}, None)
    assert len(app.posts) == 1 and len(app.sandbox.openrouter.requests) == asked > 0


@pytest.mark.parametrize("variable", ["AWS_LAMBDA_FUNCTION_NAME", "VERCEL", "K_SERVICE", "RAILWAY_ENVIRONMENT_ID"])
def test_a_throwaway_disk_is_refused_before_anything_is_written(variable, monkeypatch, own_logs):
    monkeypatch.setenv(variable, "1")
    with pytest.raises(InputError, match=r"(?s)DATABASE_URL.*SLOTCAST_MEDIA_URL"):
        worker.handler({}, None)
    assert "throws its disk away" in slotcast("scheduler", fails=True)
    assert not Path("home").exists()


def test_a_railway_volume_counts_only_if_the_home_is_on_it(monkeypatch, tmp_path):
    monkeypatch.setenv("RAILWAY_ENVIRONMENT_ID", "1")
    monkeypatch.setenv("RAILWAY_VOLUME_MOUNT_PATH", str(tmp_path / "volume"))
    assert "volume" in slotcast("scheduler", fails=True)
    monkeypatch.setenv("SLOTCAST_HOME", str(tmp_path / "volume/slotcast"))
    slotcast("scheduler")


@pytest.mark.parametrize("path", ["/cron/scheduler", "/cron/worker", "/metrics"])
def test_only_the_secret_opens_an_address(client, ctx, path):
    for header in ["", "Bearer", f"Basic {SECRET}", f"Bearer {SECRET}x", "Bearer é".encode()]:
        assert client.get(path, headers={"Authorization": header}).status_code == 401
    answer = client.get(path, headers=BEARER)
    assert (answer.status_code, answer.headers["cache-control"]) == (200, "no-store")
    ctx.settings.cron_secret = None
    for header in ["Bearer", "Bearer None"]:
        assert client.get(path, headers={"Authorization": header}).status_code == 403


def test_health_follows_the_database_and_a_call_outlives_dead_connections(postgres, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", postgres.new_database())
    monkeypatch.setenv("CRON_SECRET", SECRET)
    ctx = open_context()
    name = ctx.db.engine.url.database

    with (
        web.served(ctx) as url,
        web.client(url) as client,
        psycopg.connect(postgres.url("postgres"), autocommit=True) as admin,
    ):
        cut = f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'"
        admin.execute(cut)
        assert client.get("/cron/scheduler", headers=BEARER).status_code == 200
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        admin.execute(cut)
        answer = client.get("/healthz")
    assert answer.status_code == 503 and name not in answer.text


def test_metrics_come_from_the_database(each_database, client, app):
    def scrape():
        families = text_string_to_metric_families(client.get("/metrics", headers=BEARER).text)
        return {(s.name[9:], *sorted(s.labels.values())): s.value for family in families for s in family.samples}

    latency.take()
    app.apply(automation(), automation(id="broken", accounts=["threads:@nobody"]))
    scheduler_ran = client.get("/cron/scheduler", headers=BEARER)
    assert scheduler_ran.json()["enqueued"] == 2
    app.at("11:05")
    waiting = scrape()
    assert waiting["queue_depth", "default"] == 2
    assert 35 * 60 <= waiting["queue_age_seconds", "default"] < 36 * 60
    assert waiting["last_pass_timestamp_seconds", "worker"] == 0 < waiting["last_pass_timestamp_seconds", "scheduler"]
    app.tick()
    done = scrape()
    assert [done[name, "default"] for name in ("queue_depth", "dead_jobs", "late_posts")] == [0, 1, 1]
    assert 7 * 60 <= done["lateness_seconds", "default"] < 8 * 60
    assert 2 <= done["provider_request_seconds_count", "postfast"] <= len(app.sandbox.calls("postfast.*"))
    assert done["provider_request_seconds_sum", "postfast"] > 0


@pytest.mark.slow
def test_logs_off_a_terminal_are_json_with_ids_and_no_secrets(sandbox, tmp_path):
    key = sandbox.env["POSTFAST_API_KEY"]
    sandbox.fail("postfast.create", Status(400, body={"message": f"bad {key}"}))
    soon()
    slotcast("scheduler")
    _, err = finish(start("-m", "slotcast", "worker", home=tmp_path / "home"))
    (line,) = [line for line in map(json.loads, err.splitlines()) if "dead" in line["message"]]
    (run,) = json.loads(slotcast("runs", "list", "--json"))
    assert (line["level"], line["owner_id"], line["run_id"]) == ("warning", "default", run["id"])
    assert line["job_id"] in slotcast("jobs", "list", "--json")
    assert "bad [hidden]" in line["message"] and key not in err
    _, err = start("-m", "slotcast", "why", "nothing").communicate()
    assert err.startswith("Error: ") and err.count("\n") == 1
