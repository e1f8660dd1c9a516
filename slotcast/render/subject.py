"""What a photo is of, and where. A small value to store as JSON, in shares of the photo's width and height."""

import hashlib
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field

Share = Annotated[float, Field(ge=0, le=1)]
Area = tuple[Share, Share, Share, Share]  # left, top, right, bottom

_CROPS_FORMAT = 5  # raise it when crops.py would make other crops of the same photo


class Subject(BaseModel):
    """`interest` is what draws the eye. `focus` is a point that a person chose, and overrides the rest."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    faces: tuple[Area, ...] = ()
    doubtful: tuple[Area, ...] = ()  # perhaps faces: an animal's, one turned away, or only a pizza
    interest: Area = (0.3, 0.3, 0.7, 0.7)
    screenshot: bool = False  # of a phone
    flat: bool = False  # a screen or a graphic of any shape, not a photograph
    focus: tuple[Share, Share] | None = None

    def focused_on(self, point: tuple[float, float] | None) -> Self:
        """With a person's point, across and down. None takes it back."""
        return self.model_validate(self.model_dump() | {"focus": point})

    @property
    def crops_key(self) -> str:
        """Changes whenever a photo's crops would, so a cache that is named after it is never stale."""
        return hashlib.sha256(f"{_CROPS_FORMAT}{self.model_dump_json()}".encode()).hexdigest()[:12]
