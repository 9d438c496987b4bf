"""The experiments, on a stand-in server."""

import gc
import json
import weakref
from collections import Counter

import polars as pl
import pytest

from wayfolk import open_run, run
from wayfolk.evaluation.intervals import jackknife_margin
from wayfolk.people.profile import load_profile

from support.agents import day, diner, plan, scripted, stop
from support.servers import StandIn, serving
from support.surveys import survey_rows, write_survey

pytestmark = pytest.mark.usefixtures("hourly_ticks")


@pytest.fixture
def experiment(wayfolk_command, town_files, tmp_path):
    def experiment(name, *flags, settings="", code=0):
        study = tmp_path / "study.toml"
        study.write_text(
            f"osm = '{town_files.osm}'\ngtfs = '{town_files.gtfs}'\nstart = {town_files.start}\n{settings}"
        )
        outcome = wayfolk_command(
            "experiment", name, study, "--out", tmp_path / "out", "--workers", 1, *flags
        )
        assert outcome.code == code, outcome.err
        return outcome

    return experiment


def values(tmp_path, measure, column="value"):
    table = pl.read_csv(tmp_path / "out" / "results.csv")
    return dict(table.filter(measure=measure).select("arm", column).rows())


def runs(tmp_path, seed=0):
    return [open_run(folder) for folder in sorted(tmp_path.glob(f"out/trials/*/seed-{seed}"))]


def asked(server, cue):
    return [body for body in server.bodies if cue in body["messages"][0]["content"]]


def test_ablation_takes_away_one_part_at_a_time(experiment, tmp_path):
    with serving(StandIn(agent=scripted(plan()))) as url:
        flags = ["--model", "m", "--base-url", url, "--people", 2, "--seeds", 1]
        said = experiment("ablation", *flags, settings="[agent]\nsuites = ['temporal', 'memory']\n")
    studies = dict(zip(values(tmp_path, "valid"), (it.study for it in runs(tmp_path)), strict=True))
    assert studies["no memory tools"].agent.suites == ("temporal",)
    assert not studies["no five stages"].asking.stages
    assert [studies[f"no {it}"].knowledge.local for it in ("general knowledge", "local data")] == [
        True,
        False,
    ]
    assert (studies["no prior"].mind, studies["no prior"].preset) == ("guided", "paper")
    assert values(tmp_path, "valid", "against") == dict.fromkeys(studies, "agent") | {
        "agent": None, "guided": None, "no prior": "guided"
    }  # fmt: skip
    assert values(tmp_path, "trips")["agent"] == 0
    assert "One seed gives no interval" in said.out


def test_models_get_the_same_people_and_options_and_a_blind_judge(experiment, tmp_path):
    with serving(server := StandIn()) as url:
        flags = ["--model", "alpha", "--model", "<b>beta", "--base-url", url, "--judge", "gamma"]
        experiment("models", *flags, "--people", 2, "--days", 1, "--seeds", 2)
        first = len(server.bodies)
        found = json.loads(
            experiment("models", *flags, "--people", 2, "--days", 1, "--seeds", 2, "--json").out
        )
    assert found["spent"]["calls"] == len(server.bodies) == first

    alpha, beta, alpha_alone, _ = runs(tmp_path)
    assert alpha.table("people").equals(alpha_alone.table("people"))
    assert alpha.table("decisions")["options"].equals(beta.table("decisions")["options"])
    assert not any(it.manifest.model_usage["cached_calls"] for seed in (0, 1) for it in runs(tmp_path, seed))
    assert {body["seed"] for body in server.bodies if body["temperature"]} == {0, 1}
    judged = json.dumps([body["messages"] for body in asked(server, "strict reviewer")])
    assert ("for the night" in judged, "alpha" in judged, "beta" in judged) == (True, False, False)
    assert values(tmp_path, "mean_ks", "change")["<b>beta, prior"] == 0
    assert set(values(tmp_path, "judged_reasoning")) == {
        f"{a}, {b}" for a in ("alpha", "<b>beta") for b in ("prior", "paper")
    }
    assert "<b>beta" not in (tmp_path / "out" / "report.html").read_text()


def test_plans_are_scored_as_written_and_not_as_repaired(experiment, tmp_path):
    lost = scripted(*day(stop("shopping", "Nowhere", "20:00"), stop("dining", "Atlantis", "21:00")))
    with serving(StandIn(agent=lost)) as url:
        flags = ["--model", "m", "--base-url", url, "--people", 3, "--days", 1, "--seeds", 1]
        experiment("models", *flags, settings="mind = 'agent'")
    assert (values(tmp_path, "valid")["m, prior"], values(tmp_path, "open_places")["m, prior"]) == (0, 0)
    lived = runs(tmp_path)[0]
    assert lived.table("plans").filter(activity="dining").height == 3
    assert values(tmp_path, "trips")["m, prior"] > lived.table("trips").height / 3


def test_trial_is_not_charged_for_the_memory_of_those_before_it(experiment, monkeypatch):
    class Leftover:
        pass

    leftovers, met = weakref.WeakSet(), []

    def untidy_run(*arguments, **options):
        met.append(len(leftovers))
        leftovers.add(leftover := Leftover())
        leftover.itself = leftover
        run(*arguments, **options)
        gc.collect()  # It is now among the oldest objects, which Python seldom looks at.

    monkeypatch.setattr("wayfolk.experiments.runner.run", untidy_run)
    with serving(StandIn()) as url:
        experiment("models", "--model", "m", "--base-url", url, "--people", 1, "--days", 1, "--seeds", 1)
    assert met == [0, 0, 0]


def test_one_budget_covers_models_and_judge_and_only_whole_rounds_are_reported(experiment, tmp_path):
    with serving(server := StandIn(agent=diner)) as url:
        (tmp_path / "dear.toml").write_text(
            f"model = 'dear'\nbase_url = '{url}'\n[budget]\nprompt_price = 1e6\noutput_price = 1e6"
        )
        flags = ["--model", "cheap", "--model", tmp_path / "dear.toml", "--base-url", url, "--judge", "wise"]
        flags += ["--people", 1, "--days", 1, "--judged", 1]
        assert "0 of 2 rounds" in experiment("models", *flags, "--seeds", 2, "--max-calls", 300, code=1).err
        assert (len(server.bodies), (tmp_path / "out" / "results.csv").exists()) == (300, False)

        spent = json.loads(experiment("models", *flags, "--seeds", 1, "--json").out)["spent"]
        assert (spent["calls"], spent["tokens"]) == (len(server.bodies), server.tokens)
        assert spent["money"] == sum(it.manifest.money or 0 for it in runs(tmp_path)) > 0
        assert set(Counter(body["model"] for body in server.bodies)) == {"cheap", "dear", "wise"}

        stopped = experiment("models", *flags, "--seeds", 2, "--max-calls", spent["calls"] + 100, code=1)
        assert ("covers 1 of 2 rounds" in stopped.err, len(server.bodies)) == (True, spent["calls"])
        assert set(values(tmp_path, "trips", "seeds").values()) == {1}
        assert "the list of arms differs" in experiment("models", *flags[2:], code=2).err


def test_memory_arms_differ_only_in_what_is_remembered(experiment, tmp_path):
    with serving(StandIn()) as url:
        said = experiment(
            "memory", "--model", "m", "--base-url", url, "--people", 1, "--days", 3, "--seeds", 1
        )
    kinds = [set(it.table("memories")["kind"]) for it in runs(tmp_path)]
    assert ["generalisation" in its for its in kinds[:4]] == [False, False, True, False]
    assert not any(it.study.learning.habits for it in runs(tmp_path))
    assert [it.study.learning.recall for it in runs(tmp_path)[3:6]] == [
        "transport",
        "activity",
        {"meaning": 1},
    ]
    assert pl.read_csv(tmp_path / "out" / "by_day.csv").height == 8 * 3
    assert "Late, min" in said.out


def test_arms_share_one_unreliable_line_and_reflections_on_it_turn_people_away(experiment, tmp_path):
    with serving(StandIn()) as url:
        flags = ["--model", "m", "--base-url", url, "--days", 3, "--seeds", 1, "--unreliable", 40]
        settings = "outside.attraction = 0\nasking.prompts = 'short'"
        experiment("memory", *flags, "--arm", "nightly reflection", settings=settings)
    assert list(values(tmp_path, "unreliable_rides")) == ["no long-term memory", "nightly reflection"]
    [[trouble]] = {it.study.world.troubles for it in runs(tmp_path)}
    reflects = pl.col("recalled").list.join(" ").str.contains(f"Thinking about {trouble.line}")
    forgetful, reflective = (it.table("decisions").filter(reflects, kind="route") for it in runs(tmp_path))
    turned = reflective.filter(pl.col("chosen_index") != pl.col("unshifted_index"))
    assert forgetful.is_empty()
    assert not turned["chosen"].str.contains(trouble.line).all()


def test_baselines_learn_a_plain_survey_and_activitysim_is_scored_beside_them(
    experiment, tmp_path, monkeypatch
):
    monkeypatch.setattr("wayfolk.training.lstm._UPDATES", 200)
    survey, trips = write_survey(tmp_path / "survey", *survey_rows(300, 100)), tmp_path / "final_trips.csv"
    trips.write_text("trip_id,person_id,purpose,depart,trip_mode\n1,1,eatout,19,WALK\n2,1,home,21,WALK\n")
    flags = ["--survey", survey, "--activitysim", trips, "--people", 200, "--seeds", 2]
    experiment("baselines", *flags, settings="mind = 'rules'")
    chains = values(tmp_path, "chain_jsd")
    assert chains.pop("ActivitySim") == 1
    assert list(chains) == ["rules", "Markov chain", "LSTM", "real days"]
    assert max(chains["LSTM"], chains["rules"], chains["real days"]) < 0.05
    assert values(tmp_path, "mean_ks")["LSTM"] < 0.05
    [ruled] = tmp_path.glob("out/trials/*rules/seed-0")
    assert load_profile(open_run(ruled).study.profile).respondents < 350


def test_dry_run_adds_up_the_arms_and_asks_nothing(experiment, tmp_path):
    with serving(server := StandIn()) as url:
        flags = ["--model", "m", "--base-url", url, "--people", 1, "--days", 1, "--dry-run", "--json"]
        one, three = (
            json.loads(experiment("models", *flags, "--seeds", n, "--max-calls", 9).out) for n in (1, 3)
        )
    assert (three["calls"], three["over_budget"]) == (3 * one["calls"], ["calls"])
    assert (server.bodies, (tmp_path / "out").exists()) == ([], False)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("ablaton", "Did you mean 'ablation'"),
        ("baselines", "Give --survey"),
        ("memory --model smollm2-135m --model smollm2-360m", "more than one --model"),
        ("models --model smollm2-135m --model smollm2-135m", "given twice"),
        ("models --model smollm2-135m --model smolm2-360m", "Did you mean 'smollm2-360m'"),
        ("models --model absent.toml", "cannot be read"),
        ("models --model m --base-url http://127.0.0.1:1/v1 --max-money 1", "without the prices of m"),
        ("memory --arm nightly", "has no arm called 'nightly'"),
        ("models --unreliable 5", "Only the experiment `memory`"),
        ("memory --judge smollm2-135m", "scores no diaries"),
    ],
)
def test_faulty_request_is_refused_before_anything_is_written(experiment, tmp_path, words, message):
    assert message in experiment(*words.split(), code=2).err
    assert not (tmp_path / "out").exists()


def test_jackknife_of_a_mean_is_students_interval():
    values = [1.0, 2.0, 6.0]
    less_one = [(sum(values) - value) / 2 for value in values]
    assert jackknife_margin(less_one) == pytest.approx(4.303 * 7**0.5 / 3**0.5, rel=1e-3)
    assert jackknife_margin([1.0]) is jackknife_margin([1.0, None]) is None


def test_rounds_of_different_inputs_are_never_pooled(experiment, tmp_path):
    (known := tmp_path / "known.csv").write_text("question,answer\nWhy?,Because.\n")
    with serving(StandIn()) as url:
        flags = ["--model", "m", "--base-url", url, "--max-calls", 0]
        experiment("models", *flags, settings="knowledge.file = 'known.csv'", code=1)
        assert (
            "gain was 1.0"
            in experiment("models", *flags, settings="gain = 2\nknowledge.file = 'known.csv'", code=2).err
        )
        known.write_text("question,answer\nWhy?,Why not.\n")
        assert (
            "an input file differs"
            in experiment("models", *flags, settings="knowledge.file = 'known.csv'", code=2).err
        )
