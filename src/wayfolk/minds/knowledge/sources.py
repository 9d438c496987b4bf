"""Gather the entries that a study asks for."""

import tomllib
from importlib import resources
from pathlib import Path

from wayfolk.core.errors import InputError
from wayfolk.core.settings.models import KnowledgeSettings
from wayfolk.core.table import read_table
from wayfolk.core.text import Reading
from wayfolk.minds.knowledge.base import THEMES, Entry
from wayfolk.minds.knowledge.local import of_the_city, of_the_survey
from wayfolk.minds.knowledge.posts import of_posts
from wayfolk.people.profile import Profile
from wayfolk.people.town import Town

_MOST_ENTRIES, _LONGEST_TEXT = 20_000, 1000


def gather(
    settings: KnowledgeSettings, town: Town, profile: Profile, reading: Reading = Reading()
) -> list[Entry]:
    """`town` is without any scenario, so that both sides of a comparison know the same."""
    return [
        *(_read(settings.file, reading) if settings.file else ()),
        *(of_posts(settings.posts, town.city, reading) if settings.posts else ()),
        *((*of_the_city(town.city), *of_the_survey(profile)) if settings.local else ()),
        *(starter() if settings.general else ()),
    ]


def starter() -> list[Entry]:
    themes = tomllib.loads((resources.files("wayfolk.minds.knowledge") / "starter.toml").read_text("utf-8"))
    return [
        Entry(asked, told, theme, "model-written")
        for theme, its in themes.items()
        for asked, told in its.items()
    ]


def _read(path: Path, reading: Reading) -> list[Entry]:
    table = read_table(path, ["question", "answer"], ["theme", "source"], reading=reading)
    if len(table) > _MOST_ENTRIES:
        raise InputError(
            f"{path} has {len(table):,} entries, and the limit is {_MOST_ENTRIES:,}. Leave some out."
        )
    for column in ("question", "answer"):
        is_long = table.text(column, needed=True).str.len_chars() > _LONGEST_TEXT
        table.refuse(is_long, column, f"Keep it to {_LONGEST_TEXT:,} characters, or split the entry.")
    themes, sources = table.label("theme", THEMES).fill_null(""), table.text("source").fill_null(path.name)
    return list(map(Entry, table.text("question"), table.text("answer"), themes, sources))
