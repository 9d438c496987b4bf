"""Entries from geotagged posts or check-ins. No post is quoted, and nothing rests on fewer than ten."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
from scipy.spatial import KDTree

from wayfolk.city.city import City
from wayfolk.city.land_use.places import read_positions
from wayfolk.core.clock import HOUR_S, part_of_day
from wayfolk.core.errors import InputError
from wayfolk.core.geo import to_xyz
from wayfolk.core.table import read_table
from wayfolk.core.text import Reading
from wayfolk.core.vocabulary import Activity
from wayfolk.minds.knowledge.base import Entry
from wayfolk.people.distributions import LEAST_RESPONDENTS

_AT_THE_PLACE_M = 100.0
_NAMED, _WORDS = 3, 3
_TELLING = 2.0
"""A word tells of a place if it is so many times commoner there than in all the posts."""


def of_posts(path: Path, city: City, reading: Reading = Reading()) -> Iterator[Entry]:
    posts = _at_places(path, city, reading)
    counts = posts.group_by("name", "serves").len().filter(pl.col("len") >= LEAST_RESPONDENTS)
    if counts.is_empty():
        raise InputError(
            f"No named place on the map has {LEAST_RESPONDENTS} posts of {path} near it. "
            "Give posts of the same city, longitude first, or leave out knowledge.posts."
        )
    counts, said = counts.sort("len", "name", descending=[True, False]), _words(posts)
    for activity in (Activity.SHOPPING, Activity.DINING, Activity.LEISURE, Activity.TOURISM):
        popular = counts.filter(pl.col("serves") & activity.bit != 0).head(_NAMED)
        told = [_told(name, posts.filter(name=name), said) for name in popular["name"]]
        if told:
            answer = f"People post most from these places for {activity.label}: {'; '.join(told)}."
            yield Entry(
                f"Which places for {activity.label} are popular to go to?", answer, "places", path.name
            )


def _at_places(path: Path, city: City, reading: Reading) -> pl.DataFrame:
    table = read_table(path, ["lon", "lat"], ["hour", "text"], reading=reading)
    lon, lat = read_positions(table, "lon", "lat", city.streets.extent, needed=True)
    named = city.places.table.filter(pl.col("name").is_not_null(), pl.col("draw") > 0)
    posts = pl.DataFrame({"hour": table.number("hour", 0, 24), "text": table.text("text")})
    tree = KDTree(to_xyz(named["lon"].to_numpy(), named["lat"].to_numpy()))
    _, nearest = tree.query(to_xyz(lon.to_numpy(), lat.to_numpy()), distance_upper_bound=_AT_THE_PLACE_M)
    is_near = nearest < named.height
    return posts.filter(is_near).hstack(named.select("name", "serves")[nearest[is_near]])


def _words(posts: pl.DataFrame) -> dict[str, float]:
    """Return the share of the posts that use each word, for those that enough of them use."""
    words = (
        posts["text"]
        .str.to_lowercase()
        .str.extract_all(r"[@#]?\p{L}{4,}")
        .list.unique()
        .explode(empty_as_null=False)
    )
    counts = words.drop_nulls().value_counts(name="posts").filter(pl.col("posts") >= LEAST_RESPONDENTS)
    return {word: count / posts.height for word, count in counts.rows() if not word.startswith("@")}


def _told(name: str, posts: pl.DataFrame, everywhere: dict[str, float]) -> str:
    parts = [f"{posts.height:,} posts"]
    times = pl.Series(
        [part_of_day(round(HOUR_S * hour)) for hour in posts["hour"].drop_nulls()], dtype=pl.String
    )
    if len(times) >= LEAST_RESPONDENTS:
        parts.append(f"most often in the {times.mode().sort()[0]}")
    here = _words(posts)
    telling = [
        word
        for word in sorted(here, key=lambda word: (-here[word], word))
        if here[word] >= _TELLING * everywhere[word]
    ]
    if telling := [word for word in telling if word not in name.lower()][:_WORDS]:
        parts.append(f"often with the words {', '.join(telling)}")
    return f"{name} ({', '.join(parts)})"
