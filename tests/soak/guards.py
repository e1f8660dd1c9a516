"""Taking a guard out of a worker, to show that the soak notices."""

from sqlalchemy import Text, bindparam, select, update

from slotcast.jobs import leases
from slotcast.lifecycle import twins
from slotcast.providers.networks.client import Client
from slotcast.providers.networks.seam import Absent
from slotcast.publish import lookup, outcomes
from slotcast.store.tables import jobs
from tests.reliability.patches import replace


def without_lookup():
    """No look for a post of unknown outcome finds anything."""
    replace(lookup, "_tie_matches", lambda *_: None)


def without_twin_look():
    """Another install's posts are never recognised."""
    replace(twins, "take_in", lambda *_: False)


def without_reach_check():
    """A post that another workspace's key cannot delete counts as gone."""
    replace(outcomes, "_require_really_gone", lambda *_: None)


def without_lease_token():
    """Whoever once leased a job may go on writing."""
    any_token = jobs.c.id == bindparam("job_id"), bindparam("token", type_=Text) != ""
    replace(leases, "_HOLD", select(jobs.c.id).where(*any_token).with_for_update())
    replace(leases, "_CHANGE", update(jobs).where(*any_token))


def without_network_lookup():
    """A part that got no answer counts as absent, and is prepared and sent again."""
    replace(Client, "find", lambda *_: Absent(prepare_again=True))


def without_network_key():
    """The same, and the networks that take a key get a new one with each request."""
    publish = Client.publish
    without_network_lookup()
    replace(
        Client,
        "publish",
        lambda self, *given, key, reply_to: publish(self, *given, key=self.new_key(), reply_to=reply_to),
    )


GUARDS = {
    "network-lookup": without_network_lookup,
    "network-key": without_network_key,
    "lookup": without_lookup,
    "twin-look": without_twin_look,
    "reach-check": without_reach_check,
    "lease-token": without_lease_token,
}
