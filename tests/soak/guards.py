"""Taking a guard out of a worker, to show that the soak notices."""

from slotcast.jobs import leases
from slotcast.providers.postfast import PostFast
from slotcast.store.tables import jobs


def without_lookup():
    """No look for a post of unknown outcome finds anything. Reading a known post by its id still works."""
    posts = PostFast.posts
    PostFast.posts = lambda self, **filters: posts(self, **filters) if filters.get("ids") else []


def without_lease_token():
    """Whoever once leased a job may go on writing."""
    leases._mine = lambda lease: jobs.c.id == lease.id


GUARDS = {"lookup": without_lookup, "lease-token": without_lease_token}
