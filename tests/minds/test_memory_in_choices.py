"""Five personas on a stand-in model, and a crowd on rules."""

import polars as pl
import pytest

from wayfolk import Reply, evaluate, run
from wayfolk.core.errors import InputError
from wayfolk.runs.story import person_record, tell

from support.models import OPINIONS, OpinionatedModel

pytestmark = pytest.mark.usefixtures("hourly_ticks")

CALM, ROUGH = {"delays": 0, "cancellations": 0}, {"delays": 8}
RIDERS = {"mode_shares": {"transit": 0.5}}


class Liar(OpinionatedModel):
    name = "liar"

    def write(self, prompt, **options):
        is_at_night = not prompt.opening.startswith(("As for", "The "))
        return Reply(text=" loved tram 99") if is_at_night else super().write(prompt, **options)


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
        return run(town_study(**settings), tmp_path / name, model=model or OpinionatedModel())

    return live


def test_panel_forms_concepts_patterns_reflections_and_generalisations_and_recalls_them(live):
    lived = live("week", days=4, learning={"generalise_every": 2, "habits": False}, world=ROUGH, **RIDERS)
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


def test_invented_line_is_rejected_counted_and_never_recalled(live):
    lived = live("liar", Liar(), days=2, learning={"generalise_every": 1})
    assert lived.summary()["counts"]["rejected_reflections"] >= 10
    assert not lived.table("decisions")["recalled"].list.join(" ").str.contains("tram 99").any()


@pytest.mark.parametrize("verdicts", [False, True])
def test_planted_memory_turns_someone_from_a_line(live, tmp_path, verdicts):
    model = OpinionatedModel(OPINIONS | {"unreliable": {"this way": -9}, "broke down": {"experience": -20}})
    model.name, settings = "wary", {"world": CALM, "asking": {"verdicts": verdicts}, **RIDERS}
    usual = live("usual", model, **settings)
    person, line = usual.table("legs").drop_nulls("line").select("person_id", "line").row(0)
    (tmp_path / "planted.csv").write_text(f"person_id,text\n{person},Last week {line} broke down twice.")
    warned = live("warned", model, learning={"planted": tmp_path / "planted.csv"}, **settings)
    before, after = (it.table("legs").filter(person_id=person, line=line).height for it in (usual, warned))
    assert after < before
    story = "\n".join(tell(person_record(warned, person)))
    assert f"Recalls: Last week {line} broke down twice." in story
    assert (f'Thinks: "As for taking {line}, I would avoid it."' in story) != verdicts
    assert f"The {'mind' if verdicts else 'reasoning'} changed the choice, from" in story


def test_carried_memories_are_recalled_and_a_new_one_ends_a_habit(live, tmp_path):
    (tmp_path / "planted.csv").write_text("text\nI like my kettle.")
    first, drives = live("first", world=CALM), {"kind": "mode", "person_id": 3}
    same = live("same", world=CALM, learning={"carried": first.folder})
    told = live("told", world=CALM, learning={"carried": first.folder, "planted": tmp_path / "planted.csv"})
    assert [it.table("decisions").filter(**drives)["decided_by"][0] for it in (same, told)] == [
        "habit",
        "guided",
    ]
    with pytest.raises(InputError, match="has other people"):
        live("strangers", seed=1, learning={"carried": first.folder})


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


def test_rain_in_a_weather_file_reaches_a_guided_person_as_a_fact_to_think_about(town_study, tmp_path):
    hours = (f"2025-06-0{2 + hour // 24}T{hour % 24:02d}:00,3" for hour in range(30))
    (tmp_path / "wet.csv").write_text("\n".join(["time,rain_mm", *hours]))

    wet = {"people": 5, "panel": 0, "mind": "guided", "world": {"weather": str(tmp_path / "wet.csv")}}
    lived = run(town_study(**wet), tmp_path / "run", model=OpinionatedModel())
    walking = lived.table("decisions").filter(kind="mode").explode("options", "shifts", empty_as_null=False)
    assert lived.table("facts").filter(fact="It is pouring with rain today.").height == 5
    assert walking.filter(pl.col("options").is_in(["walk", "bicycle"]))["shifts"].min() < -0.2
    assert "It is pouring with rain today." not in lived.table("ratings")["fact"]
