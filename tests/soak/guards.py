"""Taking a guard out of a worker, to show that the soak notices."""

from sqlalchemy import Text, bindparam, select, update

from slotcast.jobs import leases
from slotcast.providers.postfast import PostFast
from slotcast.store.tables import jobs


def without_lookup():
    """No look for a post of unknown outcome finds anything. Reading a known post by its id still works."""
    posts = PostFast.posts
    PostFast.posts = lambda self, **filters: posts(self, **filters) if filters.get("ids") else []


def without_lease_token():
    """Whoever once leased a job may go on writing."""
    any_token = jobs.c.id == bindparam("job_id"), bindparam("token", type_=Text) != ""
    leases._HOLD = select(jobs.c.id).where(*any_token).with_for_update()
    leases._CHANGE = update(jobs).where(*any_token)


GUARDS = {"lookup": without_lookup, "lease-token": without_lease_token}
