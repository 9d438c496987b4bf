"""Five personas on a stand-in model, and a crowd on rules."""

import polars as pl
import pytest

from wayfolk import Reply, evaluate, run
from wayfolk.core.errors import InputError

from support.models import OPINIONS, OpinionatedModel

pytestmark = pytest.mark.usefixtures("hourly_ticks")

CALM = {"delays": 0, "cancellations": 0}


class Thoughtful(OpinionatedModel):
    name = "thoughtful"

    def __init__(self, thought=" was glad to get home"):
        super().__init__(OPINIONS | {"unreliable": {"this way": -9}, "broke down": {"experience": -20}})
        self.name, self._thought = f"thoughtful{thought}", thought

    def write(self, prompt, **options):
        return (
            super().write(prompt, **options)
            if prompt.opening.startswith("I chose")
            else Reply(text=self._thought)
        )


@pytest.fixture
def live(town_study, tmp_path):
    def live(name, model=None, **settings):
        settings = {
            "people": 5,
            "panel": 5,
            "personas": "example",
            "outside": {"attraction": 0},
            "gain": 3,
        } | settings
        return run(town_study(**settings), tmp_path / name, model=model or Thoughtful())

    return live


def test_panel_forms_concepts_patterns_reflections_and_generalisations_and_recalls_them(live):
    lived = live("week", days=4, learning={"generalise_every": 2, "habits": False})
    memories = lived.table("memories")
    assert set(memories["kind"]) == {
        "observation",
        "event",
        "concept",
        "pattern",
        "reflection",
        "generalisation",
    }
    assert set(memories.filter(kind="generalisation")["date"]) == {lived.dates[1], lived.dates[3]}
    recalled = (
        lived.table("decisions")
        .explode("recalled", empty_as_null=False)
        .select("person_id", "date", text="recalled")
    )
    first_known = memories.group_by("person_id", "text").agg(known=pl.col("date").min())
    assert recalled.height > 20
    assert (
        recalled.join(first_known, on=["person_id", "text"], how="left")
        .select((pl.col("known") < pl.col("date")).all(ignore_nulls=False))
        .item()
    )
    days = evaluate(lived).by_day["panel"]
    assert sum(day["tokens"] for day in days) == sum(
        lived.manifest.model_usage[f"{kind}_tokens"] for kind in ("prompt", "output")
    )


def test_without_long_term_memory_there_are_no_reflections(live):
    assert "reflection" not in live("short", learning={"long_term": False}).table("memories")["kind"]


def test_invented_line_is_rejected_counted_and_never_recalled(live):
    lived = live("liar", Thoughtful(" loved tram 99"), days=2)
    assert lived.summary()["counts"]["rejected_reflections"] == 10
    assert not lived.table("decisions")["recalled"].list.join(" ").str.contains("tram 99").any()


def test_planted_memory_turns_someone_from_a_line_and_can_be_carried_into_another_run(live, tmp_path):
    def rides(lived):
        return lived.table("legs").filter(person_id=person, line=line).height

    def recalled(lived):
        return (
            lived.table("decisions")
            .filter(person_id=person)["recalled"]
            .explode(empty_as_null=False)
            .to_list()
        )

    usual = live("usual", world=CALM, mode_shares={"transit": 0.5})
    person, line = usual.table("legs").drop_nulls("line").select("person_id", "line").row(0)
    (tmp_path / "planted.csv").write_text(f"person_id,text\n{person},Last week {line} broke down twice.")
    warned = live(
        "warned", world=CALM, mode_shares={"transit": 0.5}, learning={"planted": tmp_path / "planted.csv"}
    )
    later = live(
        "later",
        world=CALM,
        mode_shares={"transit": 0.5},
        learning={"carried": warned.folder, "habits": False},
    )
    assert rides(warned) < rides(usual)
    assert f"Last week {line} broke down twice." in recalled(warned)
    # The rides that could not be avoided went well, and that newer memory now wins.
    assert any(text.endswith(f"{line} was on time. It is reliable.") for text in recalled(later))
    assert not any("broke down" in text for text in recalled(later))
    with pytest.raises(InputError, match="has other people"):
        live("strangers", seed=1, learning={"carried": warned.folder})


def test_habit_skips_the_model_until_something_is_a_surprise(live):
    def deciders(lived):
        modes = lived.table("decisions").filter(
            pl.col("decided_by") != "only_option", kind="mode", person_id=3
        )
        return modes["decided_by"].to_list()

    plain = live("plain", days=3, world=CALM)
    news = [{"text": "Sam's sofa is brown.", "from": plain.dates[2]}]
    assert deciders(plain) == ["guided", "habit", "habit"]
    assert deciders(live("news", days=3, world=CALM, facts=news)) == ["guided", "habit", "guided"]
    assert deciders(live("off", days=3, world=CALM, learning={"habits": False})) == ["guided"] * 3


def test_crowd_leaves_an_unreliable_line_and_learns_to_set_off_earlier(town_study, tmp_path):
    def last_day(name, **learning):
        study = town_study(
            people=800, days=4, world={"trouble": [{"line": "M", "factor": 30}]}, learning=learning
        )
        lived = run(study, tmp_path / name)
        fixed = lived.table("trips").filter(date=lived.dates[-1], on_clock=True)
        return lived.table("legs").filter(date=lived.dates[-1], route_id="M").height, (
            fixed["arrive_s"] - fixed["due_s"]
        ).clip(0).mean()

    (riders, late_s), (stubborn_riders, stubborn_late_s) = (
        last_day("learning"),
        last_day("not", experience=False, departure_adjustment=0),
    )
    assert riders < 0.8 * stubborn_riders
    assert late_s < 0.75 * stubborn_late_s


def test_rain_in_a_weather_file_reaches_a_shared_mind_as_a_fact(town_study, tmp_path):
    hours = (f"2025-06-0{2 + hour // 24}T{hour % 24:02d}:00,3" for hour in range(30))
    (tmp_path / "wet.csv").write_text("\n".join(["time,rain_mm", *hours]))

    wet = {"people": 5, "panel": 0, "mind": "shared", "world": {"weather": str(tmp_path / "wet.csv")}}
    lived = run(town_study(**wet), tmp_path / "run", model=OpinionatedModel())
    walking = lived.table("decisions").filter(kind="mode").explode("options", "shifts", empty_as_null=False)
    assert lived.table("facts").filter(fact="It is raining heavily all day.").height == 5
    assert walking.filter(options="walk")["shifts"].max() < -0.2
