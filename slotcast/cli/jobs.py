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
    """Queue a dead job again. It carries on from its saved steps, and sends only what certainly did not go out."""
    from slotcast.actions import decisions

    print_lines(decisions.retry(context(), ref).notes)


@click.group(invoke_without_command=True)
@limit_option
@json_option
def alerts(limit: int | None, as_json: bool) -> None:
    """Show alerts and reminders, the newest last, whether or not Telegram is set up.

    A message that cannot be sent is tried every few minutes in an outage, and every 30 minutes after a refusal. Storing
    a corrected setting, a test message or `doctor` ends that wait. A message that has reached nobody also goes to a
    channel that you set up later. When a channel works again, up to 5 kept alerts and 20 reviews come in full, more
    come as one summary of each, and only the latest digest comes.

    More than 5 alerts or 20 reminders in ten minutes come as summaries, at most one a minute, without slides or
    buttons. A reminder is dropped if its run was decided or rewritten before it could be sent. If its slides cannot be
    sent, it still comes and says so.

    A cause that you can mend raises one alert, however many posts it stops, and a new one if it returns. If it is not
    mended in time, the first lost post is reported, and later ones are listed once a day and when it is mended.

    The scheduler and the worker each report the other after three times the slower one's cron interval, which is 15
    minutes by default. That alert goes to the owner `default`, and to each owner who has a live automation or a post to
    come.

    The owner `default` is warned once a day when the disk of the SQLite file or of the media folder has less than 1 GB
    and less than a tenth free. Slotcast cannot see how full a PostgreSQL server's disk is. Once the database is too
    full for a write, an alert goes straight to the channels. It is not stored, and repeats every six hours, or with
    every call on a host that keeps no files.
    """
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
    """Set up the daily digest and the webhook.

    A button's press takes effect within a second or two under `slotcast dev` or `slotcast worker --watch`, and in the
    next call under cron. Workers take turns at a bot, and ask Telegram only while a button is showing. Telegram drops a
    press that nobody has read for 24 hours. Buttons disappear once their run is decided, wherever that happens, and a
    second press is harmless.
    """


@telegram.command()
@click.option("--at", metavar="TIME", help="The time of day, such as 08:00.")
@click.option("--timezone", metavar="ZONE", help="The zone of that time, such as Europe/Rome.")
@click.option("--off", is_flag=True, help="Send no digest.")
def digest(at: str | None, timezone: str | None, off: bool) -> None:
    """Get a daily message of what went out, what failed and what is waiting. With no option, show the setting.

    It goes to both channels, and lists the latest six of each kind. After an outage, one digest covers the days missed.
    """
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
    """Have Telegram bring presses to the dashboard at URL. Needs TELEGRAM_WEBHOOK_SECRET.

    Make the secret with `openssl rand -hex 32`, and serve the dashboard over HTTPS. Presses then arrive at
    /telegram/webhook and take effect at once, and polling stops. A request without the secret is refused, and so is
    every request while it is unset. Run this again after changing the secret or the token. Owners who share a bot need
    the same secret.
    """
    from slotcast.telegram.webhook import turn_off, turn_on

    if bool(url) == off:
        raise click.UsageError("Give either the dashboard's public URL or --off.")
    print_lines(turn_on(context(), url) if url else turn_off(context()))
