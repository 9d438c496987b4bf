"""Whole runs against a stand-in server."""

import json

import polars as pl
import pytest

from wayfolk import open_run, run
from wayfolk.core.errors import BudgetError, InputError, ModelError
from wayfolk.llm import asker
from wayfolk.llm.served import endpoints
from wayfolk.runs.run import DAILY_TABLES

from support.agents import diner
from support.servers import PASSING_FAULTS, StandIn, flaky, serving

pytestmark = pytest.mark.usefixtures("hourly_ticks")


def same_tables(one, other):
    return all(one.table(name).equals(other.table(name)) for name in DAILY_TABLES)


@pytest.fixture(scope="module")
def study(town_study):
    return lambda url, model, **settings: town_study(
        **{"people": 20, "mind": "guided", "panel": 0, "base_url": url, "model": model} | settings
    )


@pytest.fixture(scope="module")
def battered(study, tmp_path_factory):
    """A run in which 30% of requests fail, with so few tries that some questions are given up."""
    server = StandIn(flaky(0.3), agent=diner, key="sesame-open")
    with pytest.MonkeyPatch.context() as patch, serving(server) as url:
        patch.setattr(endpoints, "_FIRST_PAUSE_S", 0.001)
        patch.setattr(asker, "TRIES", 2)
        patch.setenv("WAYFOLK_API_KEY", "sesame-open")
        settings = {"people": 50, "days": 2, "panel": 6, "panel_mind": "agent"}
        return run(study(url, "battered", **settings), tmp_path_factory.mktemp("battered")), server


def test_run_outlasts_every_fault_with_every_day_valid_and_every_fallback_counted(battered):
    lived, server = battered
    summary, decisions = lived.summary(), lived.table("decisions")
    assert set(PASSING_FAULTS) <= server.faults.keys()
    assert (summary["counts"]["person_days"], summary["counts"]["invalid_days"]) == (100, 0)
    fallbacks = decisions.filter(decided_by="fallback")
    asked_in_vain = sum(lived.manifest.ledger[purpose]["failed_calls"] for purpose in ("stages", "scores"))
    assert 0 < asked_in_vain <= fallbacks.height == summary["counts"]["fallback_decisions"]
    assert fallbacks["reason"].count() == 0
    assert decisions.filter(decided_by="guided")["reason"].null_count() == 0


def test_ledger_has_every_token_that_the_server_charged_for(battered, wayfolk_command):
    lived, server = battered
    total = json.loads(wayfolk_command("ledger", lived.folder, "--json").out)["by_purpose"]["total"]
    assert total["prompt_tokens"] + total["output_tokens"] == server.tokens
    assert "decisions fell back" in wayfolk_command("ledger", lived.folder).out


def test_key_is_nowhere_in_the_run_folder(battered):
    assert not [
        file for file in battered[0].folder.rglob("*") if file.is_file() and b"sesame" in file.read_bytes()
    ]


def test_finished_run_replays_with_no_server_failures_and_all(battered, wayfolk_command, tmp_path):
    assert wayfolk_command("run", "--replay", battered[0].folder, "--out", tmp_path / "again").code == 0
    assert same_tables(battered[0], open_run(tmp_path / "again"))
    with pytest.raises(ModelError, match="has no reply"):
        run(battered[0].study.changed(seed=1), tmp_path / "other", replay=battered[0])


def test_spent_budget_stops_the_run_and_a_larger_one_finishes_it_as_if_unbroken(study, tmp_path):
    server = StandIn()
    with serving(server) as url:
        with pytest.raises(BudgetError, match="--max-calls"):
            run(study(url, "capped", days=2, budget={"calls": 400}), tmp_path / "capped")
        assert (len(server.bodies), open_run(tmp_path / "capped").manifest.status) == (400, "stopped")
        with pytest.raises(BudgetError):
            run(study(url, "capped", days=2, budget={"calls": 410}), tmp_path / "capped")
        assert len(server.bodies) == 410
    with serving(server) as moved:
        resumed = run(study(moved, "capped", days=2), tmp_path / "capped")
        paid = len(server.bodies)
        assert same_tables(
            resumed, run(study(moved, "whole", days=2, asking={"slots": 1}), tmp_path / "whole")
        )
    assert len(server.bodies) == 2 * paid


def test_time_cap_stops_even_a_run_without_a_model(town_study, tmp_path):
    with pytest.raises(BudgetError, match="minutes"):
        run(town_study(people=5, budget={"minutes": 0}), tmp_path)


def test_full_prompts_give_the_models_own_stages_and_scores_shift_the_prior(study, tmp_path):
    server = StandIn()
    with serving(server) as url:
        decisions = (
            run(study(url, "full", people=10), tmp_path).table("decisions").filter(decided_by="guided")
        )
    assert {stage["by"] for stages in decisions["stages"].to_list() for stage in stages} == {"model"}
    assert decisions["shifts"].list.max().max() >= 1
    asked = [body for body in server.bodies if "The options:" in body["messages"][1]["content"]]
    assert {("Reason in four" in str(body), body["temperature"]) for body in asked} == {
        (True, 0.7),
        (False, 0.1),
    }
    assert len({body["messages"][0]["content"] for body in asked}) == 1


def test_under_the_paper_preset_the_models_pick_is_the_choice(study, tmp_path):
    with serving(StandIn()) as url:
        lived = run(
            study(url, "paper", people=10, days=2, preset="paper", asking={"stages": False}), tmp_path
        )
    decisions = lived.table("decisions").filter(pl.col("decided_by") != "only_option")
    assert set(decisions["decided_by"]) == {"guided"}
    assert decisions.select(pl.col("probabilities").list.get(pl.col("chosen_index")).min()).item() == 1
    assert set(lived.manifest.ledger) - {"reflection"} == {"pick"}


def test_dry_run_asks_nothing_and_comes_near_the_real_cost(study, town_files, wayfolk_command, tmp_path):
    (tmp_path / "study.toml").write_text(
        f"osm = '{town_files.osm}'\ngtfs = '{town_files.gtfs}'\npeople = 30\ndays = 3\n"
        "mind = 'guided'\npanel = 0\n[budget]\nprompt_price = 1\noutput_price = 4\n"
    )
    server = StandIn()
    with serving(server) as url:
        command = ["run", tmp_path / "study.toml", "--model", "dry", "--base-url", url, "--json"]
        guess = json.loads(wayfolk_command(*command, "--dry-run", "--max-calls", 10).out)
        assert (server.bodies, guess["over_budget"]) == ([], ["calls"])
        real = json.loads(wayfolk_command(*command, "--out", tmp_path / "run").out)
    assert guess["calls"] == pytest.approx(real["model_usage"]["requests"], rel=0.3)
    assert real["money"] < guess["money"] < 2.5 * real["money"]


def test_probe_reports_what_the_server_supports(wayfolk_command):
    def refusing(body, nth):
        return "logprobs refused" if "logprobs" in body else None

    with serving(StandIn(refusing, agent=lambda *_: ("read_clock", {"town": "Oslo"}))) as url:
        found = json.loads(wayfolk_command("probe", "--model", "m", "--base-url", url, "--json").out)
        assert "Try a larger model" in wayfolk_command("probe", "--model", "m", "--base-url", url).out
    assert found["supports"] == {
        "ratings": "scores from 1 to 5",
        "structure": "JSON schema",
        "tools": "native",
        "reasoning": False,
    }
    assert sum(family["of"] for family in found["scores"].values()) >= 40
    assert "It is pouring with rain. (walk: less)" not in found["wrong"]


@pytest.mark.parametrize("url", ["localhost:8000", "https://me:sesame@host/v1", "https://host/v1?key=sesame"])
def test_address_that_is_malformed_or_holds_a_secret_is_refused_without_being_quoted(study, url):
    with pytest.raises(InputError, match="base_url cannot be used") as refusal:
        study(url, "m")
    assert "sesame" not in str(refusal.value)
