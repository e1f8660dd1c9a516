"""`slotcast jobs`, `alerts` and `telegram`"""

import click

from slotcast.cli.common import brief, context, json_option, limit_option, print_json, print_lines, print_list, when
from slotcast.notify import channels
from slotcast.notify import digest as daily
from slotcast.store.states import JobStatus
from slotcast.support.advice import with_commands
from slotcast.views import listings


@click.group()
def jobs() -> None:
    """List and retry jobs."""


@jobs.command("list")
@click.option(
    "--status", type=click.Choice([status.value for status in JobStatus], case_sensitive=False), help="Only these."
)
@limit_option
@json_option
def list_jobs(status: str | None, limit: int | None, as_json: bool) -> None:
    """List jobs, the newest first."""
    found = listings.list_jobs(context(), status, limit)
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
    found = listings.list_notices(context(), limit)
    if as_json:
        return print_json(found)
    headed = [
        f"{click.style(when(each.created_at), bold=True)}  {each.kind}\n{with_commands(each.text)}" for each in found
    ]
    return click.echo("\n\n".join(reversed(headed)) or "No alerts.")


@alerts.command("test")
def send_test() -> None:
    """Send a test message to Telegram and by e-mail. Exits with 1 unless every channel that is set up takes it."""
    print_lines(channels.send_test(context()))


@click.group()
def telegram() -> None:
    """Set up the daily digest and the webhook."""


@telegram.command()
@click.option("--at", metavar="TIME", help="The time of day, such as 08:00.")
@click.option("--timezone", metavar="ZONE", help="The zone of that time, such as Europe/Rome.")
@click.option("--off", is_flag=True, help="Send no digest.")
def digest(at: str | None, timezone: str | None, off: bool) -> None:
    """Get a daily message of what went out, what failed and what is waiting. With no option, show the setting."""
    if off and (at or timezone):
        raise click.UsageError("Give --off alone.")
    if at is not None and timezone is not None:
        print_lines(daily.turn_on(context(), at, timezone))
    elif at is not None or timezone is not None:
        raise click.UsageError("Give both --at and --timezone, such as --at 08:00 --timezone Europe/Rome.")
    else:
        print_lines(daily.turn_off(context()) if off else daily.describe(context()))


@telegram.command()
@click.argument("url", required=False)
@click.option("--off", is_flag=True, help="Go back to polling.")
def webhook(url: str | None, off: bool) -> None:
    """Have Telegram bring presses to the dashboard at URL. Needs TELEGRAM_WEBHOOK_SECRET."""
    from slotcast.telegram.webhook import turn_off, turn_on

    if bool(url) == off:
        raise click.UsageError("Give either the dashboard's public URL or --off.")
    print_lines(turn_on(context(), url) if url else turn_off(context()))
