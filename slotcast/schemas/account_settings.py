"""A change to the settings of some accounts."""

from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from slotcast.schemas.automation import Account
from slotcast.schemas.base import Model, refuse
from slotcast.schemas.fields import listed
from slotcast.schemas.platforms import read_group

Groups = Annotated[list[Annotated[str, AfterValidator(read_group)]], Field(max_length=50), BeforeValidator(listed)]


class AccountChange(Model):
    """What is left out stays as it is."""

    accounts: Annotated[list[Account], Field(min_length=1, max_length=10_000), BeforeValidator(listed)]
    """Each as platform:@name, its id at PostFast, or group:NAME."""
    daily_cap: int | None = Field(default=None, ge=1, le=10_000, strict=True)
    """The most posts in a local day. Null removes the cap."""
    ramp_days: int | None = Field(default=None, ge=1, le=365, strict=True)
    """The days over which one post a day rises to all of them, from when a ramp was first set. Null removes it."""
    restart_ramp: bool = False
    """Make today the ramp's first day."""
    add_groups: Groups = Field(default=[])
    """Groups to join. A group exists while it has an account."""
    remove_groups: Groups = Field(default=[])
    """Groups to leave."""
    clear_groups: bool = False
    """Leave every group but those in `add_groups`."""

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        both = sorted({*self.add_groups} & {*self.remove_groups})
        refuse((("remove_groups",), f"{group} is also to be joined; choose one") for group in both)
        limits = {"daily_cap", "ramp_days"} & self.model_fields_set
        if not (limits or self.restart_ramp or self.add_groups or self.remove_groups or self.clear_groups):
            raise ValueError("nothing to change; give a daily cap, a ramp or a group")
        return self
