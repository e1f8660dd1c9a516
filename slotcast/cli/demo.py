"""`slotcast demo`"""

import tempfile
from pathlib import Path

import click

from slotcast import clock
from slotcast.actions import listings, outputs
from slotcast.cli.common import brief, print_table, when
from slotcast.cli.files import write_files
from slotcast.context import Context
from slotcast.demo.scene import open_demo, set_up
from slotcast.sandbox import Sandbox
from slotcast.scheduler import passes
from slotcast.worker import loop


@click.command()
@click.option("--once", is_flag=True, help="Run the flow once and exit.")
def demo(once: bool) -> None:
    """Run the real scheduler, worker and renderer against local stand-ins for PostFast and Telegram."""
    home = Path(tempfile.mkdtemp(prefix="slotcast-demo-"))
    click.secho("Slotcast demo: nothing leaves this machine.", bold=True)
    with Sandbox() as sandbox:
        click.echo(
            f"A sandbox at {sandbox.url} stands in for every outside service. Your own data and keys are not used."
        )
        ctx = open_demo(home, sandbox)
        set_up(ctx)
        _heading("Scheduler and worker")
        click.echo(passes.summary(passes.run_pass(ctx)))
        counts = loop.Worker(ctx).drain()
        click.echo(loop.summary(counts))
        _report(ctx, sandbox)
    if counts["dead"] or counts["retrying"]:
        raise click.ClickException("The demo did not finish; the jobs above say why.")


def _heading(text: str) -> None:
    click.secho(f"\n{text}", bold=True, fg="cyan")


def _report(ctx: Context, sandbox: Sandbox) -> None:
    runs = listings.list_runs(ctx)[::-1]
    _heading("Slots")
    print_table(
        ["Automation", "Slot", "Run"], [(r["automation_id"], when(r["scheduled_for"]), r["status"]) for r in runs]
    )
    _heading("Jobs")
    jobs = [(job["type"], job["dedupe_key"], job["status"], job["last_error"] or "") for job in listings.list_jobs(ctx)]
    print_table(["Type", "Dedupe key", "Status", ""], jobs[::-1])
    _heading("Scheduled in the PostFast sandbox")
    posts = [
        (f"{post.platform}:@{post.account.username}", clock.show(at), len(post.media_keys), brief(post.content, 50))
        for post in sandbox.postfast.posts
        if (at := post.scheduled_at)
    ]
    print_table(["Account", "Goes out", "Images", "Text"], posts)
    _heading("Sent to the Telegram sandbox")
    for message in sandbox.telegram.messages:
        click.echo(message.text.partition("\n")[0])
    _heading("Slides")
    for run in runs:
        if run["kind"] == "slideshow" and run["status"] != "failed":
            folder = ctx.settings.slotcast_home / "slides" / run["automation_id"]
            write_files(outputs.export(ctx, run["id"]), folder)
            click.echo(folder)
