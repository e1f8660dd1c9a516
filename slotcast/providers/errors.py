"""The failures of outside services that callers tell apart."""

from slotcast.support.errors import PermanentError, WaitError
from slotcast.support.reasons import Code


class ProviderDown(WaitError):
    """No connection, no answer in time, or a 5xx."""


class OutcomeUnknown(ProviderDown):
    """The post may exist. Look it up before sending it again."""


class RateLimited(WaitError):
    """The service refused for now, or would have."""


class QueueFull(WaitError):
    """The PostFast plan holds no more posts until some have gone out."""


class BadKey(PermanentError):
    """The key is missing, malformed or refused."""


class BadRecipient(PermanentError):
    """The service takes the key, but no message for this chat or with these addresses."""


class AccountDisconnected(PermanentError):
    """A person has to reconnect the account in PostFast."""

    code = Code.ACCOUNT_DOWN


class TimeInPast(PermanentError):
    """PostFast wants a later time."""
