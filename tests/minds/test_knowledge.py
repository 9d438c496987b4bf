import re

import polars as pl
import pytest

from wayfolk import run
from wayfolk.core.errors import InputError
from wayfolk.core.settings.models import KnowledgeSettings
from wayfolk.llm.embedding import Embedder
from wayfolk.minds.knowledge.base import THEMES, Knowledge
from wayfolk.minds.knowledge.sources import gather, starter
from wayfolk.people.profile import load_profile

from support.agents import diner
from support.servers import StandIn, serving

pytestmark = pytest.mark.usefixtures("hourly_ticks")


@pytest.fixture(scope="module")
def entries(populated):
    town = populated(people=5)
    return lambda **settings: gather(KnowledgeSettings(**settings), town, load_profile("montpellier"))


def test_starter_set_covers_every_theme_and_holds_no_figure():
    assert {(entry.theme, entry.source) for entry in starter()} == {(it, "model-written") for it in THEMES}
    assert [entry for entry in starter() if re.search(r"\d|%|percent", entry.answer)] == []


def test_local_figures_are_the_surveys_and_the_citys(entries):
    answers = {entry.question: entry.answer for entry in entries(general=False)}
    assert (
        "80% of people who work full time went to work"
        in answers["What do people who work full time do on a weekday?"]
    )
    assert "77% on foot, 16% driving" in answers["How do people make a trip of 0 to 0.5 km on a weekday?"]
    assert "8 transit lines" in answers["Which public transport lines are there to take in this town?"]


def test_each_cue_brings_its_own_entry_and_an_idle_one_brings_none(entries):
    knowledge = Knowledge(entries(), Embedder().embed, count=2)
    food, rain = knowledge.recall(["Sam has run out of food.", "It is raining heavily all day."])
    assert ("food shop" in food, "outdoor plans" in rain) == (True, True)
    assert knowledge.recall(["Copper is a metal."]) == []


def test_posts_give_popular_places_with_their_hours_and_words_and_quote_nobody(entries, town, tmp_path):
    cafes = (
        town.places.table.filter(pl.col("name").is_not_null(), category="restaurant")
        .unique("name", maintain_order=True)
        .sort("name")
    )
    said = (
        [(0, 20, "Lovely noodles with @alice")] * 12
        + [(1, 9, "Lovely morning")] * 30
        + [(2, 9, "Secret tryst")] * 9
    )
    rows = [(cafes["lon"][n], cafes["lat"][n], hour, text) for n, hour, text in said]
    pl.DataFrame(rows, ["lon", "lat", "hour", "text"], orient="row").write_csv(tmp_path / "posts.csv")
    (entry,) = entries(general=False, local=False, posts=tmp_path / "posts.csv")
    assert entry.answer.endswith(
        f"{cafes['name'][1]} (30 posts, most often in the morning); "
        f"{cafes['name'][0]} (12 posts, most often in the evening, often with the words noodles, with)."
    )


@pytest.mark.parametrize(
    ("setting", "text", "message"),
    [
        ("file", "question,answer\nWhy?,", "line 2: answer is blank"),
        ("file", "question,answer,theme\nWhy?,So.,mode", "Did you mean 'modes'"),
        ("posts", "lon,lat\n-30,40", "No named place on the map has 10 posts"),
        ("posts", "lon,lat\n", "No named place on the map has 10 posts"),
    ],
)
def test_bad_table_is_explained(entries, tmp_path, setting, text, message):
    (tmp_path / "given.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        entries(**{setting: tmp_path / "given.csv"})


def test_own_entry_reaches_agents_and_full_prompts_as_one_line_and_is_on_record(town_study, tmp_path):
    rows = 'Question;Answer\nWhat do people decide to do today?;"All {shops} shut\nat noon."\nHow?;By punt.'
    (tmp_path / "own.csv").write_text(rows)
    knowledge = {"file": tmp_path / "own.csv", "general": False, "local": False}
    with serving(server := StandIn(agent=diner)) as url:
        settings = {"people": 10, "panel": 1, "model": "knowing", "base_url": url, "knowledge": knowledge}
        lived = [
            run(town_study(panel_mind=mind, **settings), tmp_path / mind) for mind in ("agent", "guided")
        ]
    briefs = {
        "tools" in body: body["messages"][1]["content"] for body in server.bodies if "{shops}" in str(body)
    }
    assert ["\nBackground: All {shops} shut at noon." in briefs[is_agent] for is_agent in (True, False)] == [
        True,
        True,
    ]
    assert all(it.table("decisions")["known"].list.len().sum() for it in lived)
    assert lived[0].table("knowledge")["source"].to_list() == ["own.csv"] * 2
