"""Reviews of places and routes, which a run keeps as a table for planners."""

from collections.abc import Iterable
from typing import Annotated, Literal

import polars as pl
from pydantic import Field

from wayfolk.city.scenario.lookup import routes_called
from wayfolk.core.modes import Mode
from wayfolk.tools.snapshot import Snapshot
from wayfolk.tools.types import Few, PersonId, Request, Result, Where, Words

Stars = Annotated[int, Field(ge=1, le=5, description="1 is bad, and 5 is good.")]
Remark = Annotated[str, Field(max_length=300)]
_COMMENTS = 2


class Review(Request):
    kind: Literal["place", "route"]
    subject: str
    subject_id: str
    """A place_id, a line's name or a mode."""
    stars: int
    comment: str
    suggestion: str
    """For planners."""


class Standing(Result):
    subject: str
    reviews: int
    mean_stars: float
    comments: list[str]


class Standings(Result):
    subjects: list[Standing]


def rate_place(
    city: Snapshot,
    person_id: PersonId,
    place: Where,
    stars: Stars,
    comment: Remark = "",
    suggestion: Remark = "",
) -> Review:
    """Review a place."""
    row = city.place(place, person_id)
    about = {"subject": city.places.label[row], "subject_id": city.place_id(row)}
    return Review(
        person_id=person_id, kind="place", **about, stars=stars, comment=comment, suggestion=suggestion
    )


def rate_route(
    city: Snapshot,
    person_id: PersonId,
    route: Annotated[Words, Field(description='A line, such as "bus 30", or a mode.')],
    stars: Stars,
    comment: Remark = "",
    suggestion: Remark = "",
) -> Review:
    """Review a transit line, or travel by a mode."""
    city.person(person_id)
    timetable, name = city.town.city.timetable, route.lower().strip()
    if name not in Mode.labels():
        name = timetable.line_names[int(routes_called(route, timetable).argmax())]
    about = {"subject": name, "subject_id": name}
    return Review(
        person_id=person_id, kind="route", **about, stars=stars, comment=comment, suggestion=suggestion
    )


def list_reviews(city: Snapshot, about: Remark = "", limit: Few = 5) -> Standings:
    """What people think of places and routes, the most reviewed first. `about` is part of a name."""
    comment = pl.col("comment")
    table = (
        city.reviews.filter(pl.col("subject").str.to_lowercase().str.contains(about.lower(), literal=True))
        .group_by("subject_id", "subject", maintain_order=True)
        .agg(
            reviews=pl.len(),
            mean_stars=pl.col("stars").mean().round(1),
            comments=comment.filter(comment != "").tail(_COMMENTS),
        )
        .sort("reviews", descending=True, maintain_order=True)
    )
    return Standings(subjects=[Standing(**row) for row in table.drop("subject_id").head(limit).to_dicts()])


def reviews_table(reviews: Iterable[Review], *, by: str) -> pl.DataFrame:
    """`by` is who chose the stars: "code", "agent" or "client"."""
    schema = {
        name: pl.Int64 if field.annotation is int else pl.String
        for name, field in Review.model_fields.items()
    }
    return pl.DataFrame([dict(review) for review in reviews], schema=schema).with_columns(by=pl.lit(by))


TOOLS = (rate_place, rate_route, list_reviews)
