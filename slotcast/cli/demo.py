"""`slotcast demo`"""

import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

import click

from slotcast.actions import outputs
from slotcast.cli.common import brief, print_table, when
from slotcast.cli.files import write_files
from slotcast.cli.processes import stop_on_signal
from slotcast.cli.web import port_option, run_everything
from slotcast.context import Context
from slotcast.demo.scene import THREAD_NETWORK, approve_thread, fill, open_demo, set_up
from slotcast.providers.networks import NETWORKS
from slotcast.sandbox import Sandbox
from slotcast.scheduler import passes
from slotcast.support import clock
from slotcast.views import listings
from slotcast.web.listener import Listener, listen
from slotcast.worker import loop


@click.command()
@click.option("--once", is_flag=True, help="Run the flow once, print a report and exit, as it does off a terminal.")
@port_option
def demo(once: bool, port: int | None) -> None:
    """Run the real scheduler, worker and dashboard against local stand-ins for every outside service.

    On a terminal or with --port it stays up until Ctrl-C, with posts made by real runs and one dead job to retry. It
    has no past, so Results starts empty.
    """
    stay_up = not once and (port is not None or sys.stdout.isatty())
    with listen(port=port) if stay_up else nullcontext() as listener, Sandbox() as sandbox:
        click.secho("Slotcast demo: nothing leaves this machine.", bold=True)
        click.echo(
            f"A sandbox at {sandbox.url} stands in for every outside service. Your own data and keys are not used."
        )
        ctx = open_demo(Path(tempfile.mkdtemp(prefix="slotcast-demo-")), sandbox)
        set_up(ctx, sandbox)
        approve_thread(ctx)
        if listener:
            _serve(ctx, sandbox, listener)
        else:
            _run_once(ctx, sandbox)


def _serve(ctx: Context, sandbox: Sandbox, listener: Listener) -> None:
    click.echo("Making the first posts. One job is set up to fail, so that you can retry it.")
    fill(ctx, sandbox)
    link = f"slotcast token link --port {listener.port}"
    click.echo(f"For another sign-in link, run `{link}` with SLOTCAST_HOME={ctx.settings.slotcast_home}")
    _heading("Dashboard")
    run_everything(ctx, listener, stop_on_signal(stay_up=False))


def _run_once(ctx: Context, sandbox: Sandbox) -> None:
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
    print_table(["Automation", "Slot", "Run"], [(r.automation_id, when(r.scheduled_for), r.status) for r in runs])
    _heading("Jobs")
    jobs = [(job.type, job.dedupe_key, job.status, job.last_error or "") for job in listings.list_jobs(ctx)]
    print_table(["Type", "Dedupe key", "Status", ""], jobs[::-1])
    _heading("Scheduled in the PostFast sandbox")
    posts = [
        (f"{post.platform}:@{post.account.username}", clock.show(at), len(post.media_keys), brief(post.content, 50))
        for post in sandbox.postfast.posts
        if (at := post.scheduled_at)
    ]
    print_table(["Account", "Goes out", "Images", "Text"], posts)
    _heading(f"A thread, posted straight to the {NETWORKS[THREAD_NETWORK].name} sandbox")
    parts = sandbox.networks[THREAD_NETWORK].published()
    numbers = {part: number for number, part in enumerate(parts, 1)}
    rows = [
        (numbers[part], numbers[part.parent] if part.parent else "", clock.show(part.at), part.text) for part in parts
    ]
    print_table(["Part", "Replies to", "Went out", "Text"], rows)
    _heading("Sent to the Telegram sandbox")
    for message in sandbox.telegram.messages:
        click.echo(message.text.partition("\n")[0])
    _heading("Slides")
    for run in runs:
        if run.kind == "slideshow" and run.status != "failed":
            folder = ctx.settings.slotcast_home / "slides" / (run.automation_id or run.id)
            write_files(outputs.export(ctx, run.id), folder)
            click.echo(folder)
