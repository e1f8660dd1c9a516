"""What is left to do after a restored install's hold is lifted."""

from sqlalchemy import Column, Table, Text

from slotcast.store.tables import Instant, metadata, required

# Paused owners about whom PostFast could not be asked. They cannot resume until it has been.
unchecked_owners = Table(
    "unchecked_owners",
    metadata,
    Column("owner_id", Text, primary_key=True),
    required("backup_at", Instant),
)
