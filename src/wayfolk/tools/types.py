"""The types that the tools' arguments and results share."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

PersonId = Annotated[int, Field(ge=1, description="A person_id.")]
Time = Annotated[str, Field(pattern="^[0-9]{1,2}:[0-5][0-9]$", description="A time of day, such as 08:30.")]
Where = Annotated[
    str,
    Field(
        min_length=1,
        max_length=120,
        description="home, work, school, a place's name or place_id, a stop's name, or lon,lat.",
    ),
]
Words = Annotated[str, Field(min_length=1, max_length=300)]
Few = Annotated[int, Field(ge=1, le=50, description="The most results to return.")]
Radius = Annotated[int, Field(ge=50, le=20_000, description="In metres, as the crow flies.")]
Minutes = Annotated[int, Field(ge=1, le=1440)]


class Result(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class Request(Result):
    """A result that asks for a change. Whoever owns the snapshot makes it."""

    person_id: int
