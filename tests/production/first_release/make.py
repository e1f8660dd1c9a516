"""How the files beside this one were made. They stand for what users hold, so never make them with later code.

In a checkout of 71606bd: `PYTHONPATH=. python /path/to/make.py`.
"""

import json
import os
import sqlite3
import tempfile
from contextlib import chdir, closing
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import time_machine

from slotcast.context import open_context
from slotcast.sandbox import Drop, Sandbox
from slotcast.scheduler import passes
from slotcast.worker.loop import Worker
from tests.posts.support import add, picture
from tests.production.support import slotcast
from tests.support import App, automation, moment

HERE = Path(__file__).parent
ADA, PAUSED = "linkedin:@ada-lovelace", "bluesky:@acme"


def tick(app, time):
    app.at(time)
    passes.run_pass(app.ctx)
    Worker(app.ctx).drain(50)


def use(app):
    """Returns what the install's user and the providers would remember."""
    linkedin_token = app.sandbox.linkedin.token()
    slotcast("linkedin", "connect", input=linkedin_token)
    slotcast("keys", "set", "POSTFAST_API_KEY", input=app.sandbox.postfast.key)
    app("collection", "add", "rooms", picture("wide.jpg", (2400, 1600)), picture("tall.jpg", (1080, 1920)))
    shops = [f"threads:@{app.sandbox.postfast.add_account('threads', name).username}" for name in ("north", "south")]
    offers = {"scripts": [{"posts": [f"Offer {number}"]} for number in range(9)]}
    app.apply(
        automation("11:00", "12:00", "13:00", "14:00"),
        automation("11:15", "12:15", id="slides", kind="slideshow", images={"collection": "rooms"}),
        automation("11:20", "12:20", id="shops", accounts=shops, per_account=True, content=offers),
    )
    app("runs", "skip", "tips", "--at", "2027-03-01T12:00:00Z")
    app.sandbox.postfast.fail_publishing("The platform refused the post", "facebook")
    posts = {
        "failed": add(app, text="Never published", at="2027-03-01T10:30:00Z", accounts=["facebook:@acme"]),
        "unanswered": add(app, text="Did this go out?", at="2027-03-01T10:35:00Z", accounts=[ADA]),
        "held": add(app, "--media", "wide.jpg", text="Café at noon ☕", at="2027-03-01T12:00:00Z", accounts=[ADA]),
        "paused": add(app, "--media", "tall.jpg", text="After the pause", at="2027-03-01T13:30:00Z", accounts=[PAUSED]),
        "paused_far": add(app, text="Much later", at="2027-03-20T09:00:00Z", accounts=[PAUSED]),
    }
    tick(app, "10:21")
    app("account", "pause", PAUSED)
    app.sandbox.fail("linkedin.create", Drop())
    for time in ("10:31", "10:35", "10:40", "10:45", "10:51"):
        tick(app, time)
    posts["in_slot"] = add(app, "--next-slot", "tips", text="In a slot", at=None, accounts=())
    tick(app, "10:55")
    return {
        "posts": posts,
        "api_token": app("token", "create", "laptop").split()[0],
        "linkedin": {"sub": app.sandbox.linkedin.member.sub, "token": linkedin_token},
        "postfast": [
            {
                "id": post.id,
                "account": f"{post.platform}:@{post.account.username}",
                "content": post.content,
                "at": post.scheduled_at.isoformat(),
                "media_keys": post.media_keys,
            }
            for post in app.posts
        ],
    }


def main():
    with tempfile.TemporaryDirectory() as folder, chdir(folder), Sandbox() as sandbox:
        os.environ.update(sandbox.env, SLOTCAST_HOME=str(home := Path(folder, "home")))
        with time_machine.travel(moment("10:20")) as traveller:
            app = App(open_context(), sandbox, traveller)
            (HERE / "outside.json").write_text(json.dumps(use(app), indent=2) + "\n")
            (HERE / "backup.zip").unlink(missing_ok=True)
            app("backup", HERE / "backup.zip")
        with closing(sqlite3.connect(home / "slotcast.db")) as conn:
            conn.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        with ZipFile(HERE / "home.zip", "w", ZIP_DEFLATED) as archive:
            for file in sorted(home.rglob("*")):
                if file.is_file() and not file.name.endswith(("-wal", "-shm")):
                    archive.write(file, file.relative_to(home))


if __name__ == "__main__":
    main()
