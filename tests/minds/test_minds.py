import itertools

import polars as pl
import pytest

from wayfolk import NoAnswerError, run

from support.models import OpinionatedModel

pytestmark = pytest.mark.usefixtures("hourly_ticks")


@pytest.fixture(scope="module")
def live(town_study, tmp_path_factory):
    folder, numbers = tmp_path_factory.mktemp("minds"), itertools.count()

    def live(*facts, model=None, **settings):
        settings = {"people": 2000, "mind": "shared", "panel": 0} | settings
        study = town_study(facts=[{"text": fact} for fact in facts], **settings)
        return run(study, folder / str(next(numbers)), model=model or OpinionatedModel())

    return live


@pytest.fixture(scope="module")
def ordinary(live):
    return live()


def share(lived, mode):
    return (lived.table("trips")["mode"] == mode).mean()


def test_ordinary_day_keeps_the_surveys_level(live, ordinary):
    by_rules = live(mind="rules")
    assert ordinary.summary()["trips_per_day"] == pytest.approx(by_rules.summary()["trips_per_day"], rel=0.03)
    assert share(ordinary, "walk") == pytest.approx(share(by_rules, "walk"), abs=0.015)


def test_facts_move_the_crowd_the_way_the_model_rates_them(live, ordinary):
    assert share(live("There are riots."), "walk") < share(ordinary, "walk") - 0.05
    assert live("Sam has a fever.").table("trips").height < 0.6 * ordinary.table("trips").height


def test_irrelevant_fact_changes_nobodys_day(live, ordinary):
    assert live("Sam's sofa is brown.").table("trips").equals(ordinary.table("trips"))


def test_without_gain_the_model_changes_nothing(live):
    columns = pl.exclude("decided_by")
    silent, by_rules = live("Sam has a fever.", gain=0), live(mind="rules")
    assert silent.table("trips").select(columns).equals(by_rules.table("trips").select(columns))


def test_calls_do_not_grow_with_the_crowd(live, ordinary):
    assert live(people=20).summary()["model_usage"]["calls"] == ordinary.summary()["model_usage"]["calls"]


def test_model_without_judgement_is_warned_of(live):
    deaf = OpinionatedModel({})
    deaf.name = "deaf"
    assert (
        "cannot tell obvious facts from irrelevant ones"
        in live(model=deaf, people=20).summary()["warnings"][-1]
    )


def test_rules_warn_that_facts_have_no_effect(live):
    assert "facts have no effect" in live("It is raining.", mind="rules", people=20).summary()["warnings"][-1]


def test_panel_records_five_stages_and_a_reason_for_each_real_choice(live):
    decisions = live(people=50, panel=5).table("decisions")
    guided = decisions.filter(decided_by="guided")
    assert guided["person_id"].n_unique() == 5
    assert {"duty", "outline", "place", "mode"} <= set(guided["kind"])
    for row in guided.iter_rows(named=True):
        stages = [stage["stage"] for stage in row["stages"]]
        assert stages == ["situation", "constraints", "options", "evaluation", "decision"]
        assert row["reason"].startswith("I chose to")
        assert row["options"][row["chosen_index"]] == row["chosen"]
        assert sum(row["probabilities"]) == pytest.approx(1)
    assert decisions["reason"].count() == guided.height


def test_fact_that_the_model_would_not_rate_makes_fallbacks_of_just_the_choices_that_it_bears_on(live):
    class Tongue(OpinionatedModel):
        name = "tongue-tied"

        def compare(self, prompt, word, rival):
            if "ill." in prompt.user and "cycling" in prompt.opening:
                raise NoAnswerError("no")
            return super().compare(prompt, word, rival)

    lived = live(model=Tongue(), people=600)
    fallbacks = lived.table("decisions").filter(decided_by="fallback")
    assert (
        set()
        < set(fallbacks["person_id"])
        <= set(lived.table("facts").filter(fact="Sam feels ill.")["person_id"])
    )
    assert set(fallbacks["kind"]) <= {"mode", "route"}
