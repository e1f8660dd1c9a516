"""An owner's e-mail channel."""

from typing import TYPE_CHECKING

from slotcast.context import Context

if TYPE_CHECKING:
    from slotcast.providers.mail import Mail


def wanted(ctx: Context) -> bool:
    """Half a set-up counts, so that it fails aloud."""
    return bool(ctx.key("SMTP_URL") or ctx.key("ALERT_EMAIL_TO"))


def send(ctx: Context, id_: str, text: str) -> None:
    _mail(ctx).send(id_, "[Slotcast] " + text.partition("\n")[0], text)


def check(ctx: Context) -> str | None:
    """Sign in and try the addresses, sending nothing. A sentence if that works; None if e-mail is not set up."""
    return _mail(ctx).check() if wanted(ctx) else None


def _mail(ctx: Context) -> "Mail":
    from slotcast.providers.mail import Mail

    url = ctx.require_key("SMTP_URL")
    # The operator chose the one in the environment; any signed-in owner can store another.
    trusted = ctx.settings.slotcast_allow_private_urls or url == ctx.environment_key("SMTP_URL")
    return Mail(url, ctx.require_key("ALERT_EMAIL_TO"), ctx.key("ALERT_EMAIL_FROM"), allow_private=trusted)
