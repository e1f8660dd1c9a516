"""`slotcast telegram`"""

import click

from slotcast.cli.common import context, print_lines


@click.group()
def telegram() -> None:
    """Set up the daily digest and the webhook."""


@telegram.command()
@click.option("--at", metavar="TIME", help="The time of day, such as 08:00.")
@click.option("--timezone", metavar="ZONE", help="The zone of that time, such as Europe/Rome.")
@click.option("--off", is_flag=True, help="Send no digest.")
def digest(at: str | None, timezone: str | None, off: bool) -> None:
    """Get a daily message of what went out, what failed and what is waiting. With no option, show the setting."""
    from slotcast.notify import digest as daily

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
