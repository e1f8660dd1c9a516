"""`slotcast jobs` and `slotcast alerts`"""

import click

from slotcast.cli.common import (
    brief,
    context,
    json_option,
    limit_option,
    print_json,
    print_lines,
    print_list,
    rows_wanted,
    when,
)
from slotcast.store.states import JobStatus
from slotcast.views import listings


@click.group()
def jobs() -> None:
    """List and retry jobs."""


@jobs.command("list")
@click.option("--status", type=click.Choice([status.value for status in JobStatus], case_sensitive=False))
@limit_option
@json_option
def list_jobs(status: str | None, limit: int | None, as_json: bool) -> None:
    """List jobs, the newest first."""
    found = listings.list_jobs(context(), status, limit := rows_wanted(limit, as_json))
    print_list(found, as_json, ["ID", "Key", "Status", "Attempts", "Starts", "Last error"], _row, "No jobs.", limit)


def _row(job: listings.Job) -> list[object]:
    return [job.id, job.dedupe_key, job.status, job.attempts, when(job.available_at), brief(job.last_error)]


@jobs.command()
@click.argument("ref", metavar="ID")
def retry(ref: str) -> None:
    """Queue a dead job again. It carries on from its saved steps, and sends only what never reached PostFast."""
    from slotcast.actions import decisions

    print_lines(decisions.retry(context(), ref))


@click.group(invoke_without_command=True)
@limit_option
@json_option
def alerts(limit: int | None, as_json: bool) -> None:
    """Show alerts and reminders, the newest last, whether or not Telegram is set up."""
    if click.get_current_context().invoked_subcommand:
        return None
    found = listings.list_notices(context(), rows_wanted(limit, as_json))
    if as_json:
        return print_json(found)
    headed = [f"{click.style(when(each.created_at), bold=True)}  {each.kind}\n{each.text}" for each in found]
    return click.echo("\n\n".join(reversed(headed)) or "No alerts.")


@alerts.command("test")
def send_test() -> None:
    """Send a test message to Telegram and by e-mail. Exits with 1 unless every channel that is set up takes it."""
    from slotcast.notify import channels

    print_lines(channels.send_test(context()))
