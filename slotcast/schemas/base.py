"""The base of every model that users fill in."""

from pydantic import BaseModel, ConfigDict


class Model(BaseModel):
    """Immutable, closed to unknown keys, and described by its field docstrings."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, use_attribute_docstrings=True)
