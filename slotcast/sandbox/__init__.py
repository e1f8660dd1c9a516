"""Local stand-ins for the outside services, stricter than the real ones. See docs/sandbox.md."""

from slotcast.sandbox.faults import Delay, Drop, Hold, RateLimit, Status, Trickle
from slotcast.sandbox.openrouter import Completion
from slotcast.sandbox.sandbox import Sandbox

__all__ = ["Completion", "Delay", "Drop", "Hold", "RateLimit", "Sandbox", "Status", "Trickle"]
