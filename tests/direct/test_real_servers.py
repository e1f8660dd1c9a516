"""The engine against others' software: Bluesky's own server, and a bucket that checks its signed links."""

import signal
from datetime import timedelta

import httpx
import pytest

from slotcast.actions import automations, networks
from slotcast.publish import ledger
from slotcast.publish.attachments import link_to
from slotcast.sandbox import Drop, Hold
from slotcast.scheduler import passes
from slotcast.schemas.automation import parse_automation
from slotcast.store.tables import publications
from slotcast.support import clock
from tests.direct.support import THREAD, Founder
from tests.networks.conftest import pds  # noqa: F401
from tests.production.conftest import bucket, no_cloud, s3_server  # noqa: F401
from tests.reliability.processes import Processes, wait_for, write_functions
from tests.support import automation

pytestmark = pytest.mark.slow


@pytest.fixture
def own_server(pds, environment, monkeypatch):  # noqa: F811
    """List it before `ctx`."""
    for name, value in (pds.env | {"SLOTCAST_ALLOW_PRIVATE_URLS": "1"}).items():
        monkeypatch.setenv(name, value)
    pds.relay.faults.clear("*")
    return pds


@pytest.mark.parametrize("trouble", ["reply lost", "request lost", "killed after a part", "killed before a part"])
def test_a_thread_reaches_blueskys_own_server_once_and_in_order(sandbox, own_server, ctx, tmp_path, trouble):
    write_functions(tmp_path, lease_seconds=2, request_timeout_seconds=5, backoff_seconds=1)
    account, after = own_server.add_account(), trouble in {"reply lost", "killed after a part"}
    networks.connect(ctx, "bluesky", account.answers)
    fault = Hold(after=after) if trouble.startswith("killed") else Drop(after=after)
    own_server.relay.faults.add("bluesky.create", Hold(callback=lambda: None), 1, 1, 0)
    own_server.relay.faults.add("bluesky.create", fault, 1, 1, 0)
    soon, name = clock.now().replace(microsecond=0) + timedelta(seconds=3), networks.overview(ctx).members[0].name
    written = automation(f"{soon:%H:%M:%S}", accounts=[name], content={"scripts": [{"posts": THREAD}]})
    automations.apply(ctx, [parse_automation(written)])
    passes.run_pass(ctx)

    def published():
        with ctx.db.connect() as conn:
            rows = conn.execute(publications.select().filter_by(status="published"))
            return [ledger.Publication(*row) for row in rows]

    with Processes(tmp_path) as start:
        first = start("worker", "--watch")
        if isinstance(fault, Hold):
            assert fault.arrived.wait(60)
            first.stop(signal.SIGKILL)
            start("worker", "--watch")
        (pub,) = wait_for(published)
    assert own_server.chains(account) == [THREAD] and pub.code is None and pub.published_at >= soon
    assert pub.platform_post_id == own_server.published(account)[0].id


def test_instagram_fetches_slides_by_links_that_the_bucket_signed(bucket, app):  # noqa: F811
    founder = Founder(app, "instagram")
    founder.shows("One", "Two")
    founder.gets_ready()
    founder.wait()
    (post,) = founder.stand_in.published()
    (keys,) = app.json("runs", "show", app.run()["id"])["slide_files"].values()
    assert [each.data for each in post.media] == [app.ctx.media.get(key) for key in keys]


def test_a_buckets_link_shows_one_file_until_it_expires(bucket, ctx):  # noqa: F811
    for name in ("a", "b"):
        ctx.media.put(f"default/runs/1/{name}.jpg", name.encode())
    link = link_to(ctx, "default/runs/1/a.jpg")
    answer = httpx.get(link)
    assert (answer.content, answer.headers["content-type"]) == (b"a", "image/jpeg")
    for other in (link.replace("a.jpg", "b.jpg"), link.partition("?")[0]):
        assert httpx.get(other).status_code == 403
    brief = ctx.media.signed_link("default/runs/1/a.jpg", timedelta(seconds=1))
    wait_for(lambda: httpx.get(brief).status_code == 403)
