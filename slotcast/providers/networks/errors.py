"""How a network says no. With `OutcomeUnknown`, `RateLimited` and `ProviderDown`, these are what callers tell apart.

After any of them but `OutcomeUnknown`, the request published nothing. After `RateLimited` and `ProviderDown`, wait and
repeat the call. What a person has to mend names the fix in its message. `Refused` and `MissingScope` fail one part, and
leave the connection as it is.
"""

from slotcast.providers.errors import BadKey
from slotcast.providers.networks.seam import Posted
from slotcast.support.errors import PermanentError, TransientError, WaitError


class BadCredential(BadKey):
    """It is wrong, revoked or may not post. A person has to connect the account again."""


class TokenLapsed(BadCredential):
    """It ran out, and cannot be refreshed any more."""


class MissingScope(PermanentError):
    """The token may not do this one thing, such as replying or reading figures. It may still be good for posts."""


class NeedsRefresh(TransientError):
    """Call `refresh`, store what it gives, and repeat the call."""


class WrongServer(PermanentError):
    """The address is not allowed, or what answers there is not this network."""


class AccountBlocked(PermanentError):
    """A person has to deal with the account at the network. The credential may be fine."""


class NoCredit(PermanentError):
    """The network bills requests, and a person has to pay."""


class NotReady(WaitError):
    """Publish the same thing again after `seconds`. Once this has lasted for `patience`, prepare it again."""

    def __init__(self, message: str, seconds: float = 2, patience: float = 120) -> None:
        super().__init__(message, seconds)
        self.patience = patience


class PrepareAgain(TransientError):
    """What was prepared, or was being prepared, is gone. Start afresh, under the same key."""


class Refused(PermanentError):
    """The network will not take this post as it is."""


class Duplicate(Refused):
    """The account has just posted this text. After an attempt of unknown outcome, that was very likely the attempt."""

    def __init__(self, message: str, posted: Posted | None = None) -> None:
        super().__init__(message)
        self.posted = posted  # if the network names it
