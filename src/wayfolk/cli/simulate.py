"""The commands that run a study."""

import datetime as dt
import shlex
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from wayfolk.cli.console import progress_bars, say, say_json
from wayfolk.cli.evidence import grounds_lines
from wayfolk.cli.flags import (
    FEEDS,
    MAP,
    OUT_FOLDER,
    AsJson,
    BaseUrl,
    DryRun,
    Encoding,
    MaxCalls,
    MaxMinutes,
    MaxMoney,
    MaxTokens,
    ModelName,
    Slots,
    Templates,
    Workers,
    date_flag,
    given,
)
from wayfolk.cli.models import estimate_lines
from wayfolk.cli.summary import summary_lines
from wayfolk.core.errors import InputError

if TYPE_CHECKING:
    from wayfolk.core.settings.study import Study
    from wayfolk.runs.run import Run

DEMO_PANEL = 2

Mind = Annotated[
    str | None, Option(metavar="M", help="The crowd's mind: rules, shared (the default), guided or agent.")
]


def demo(
    city: Annotated[
        str, Option(metavar="NAME", help="quillhaven, which is made up, or newport, which is downloaded.")
    ] = "quillhaven",
    mind: Mind = None,
    model: ModelName = None,
    base_url: BaseUrl = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The run folder. [default: wayfolk-demo/CITY-MIND]")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Let 1,000 people live five days in a sample city."""
    from wayfolk.city.samples import sample_city
    from wayfolk.core.settings.study import Study
    from wayfolk.core.vocabulary import MINDS, ModelUse

    with progress_bars() as progress:
        sample = sample_city(city, progress)
    panel = 0 if MINDS.get(str(mind).lower()) == ModelUse.NONE else DEMO_PANEL
    study = Study(
        osm=sample.osm,
        gtfs=[sample.gtfs],
        start=sample.start,
        panel=panel,
        **given(mind=mind, model=model, base_url=base_url),
    )
    say(sample.about, err=True)
    _run(study, out or Path("wayfolk-demo", f"{city.lower()}-{study.mind}"), workers=None, as_json=as_json)


def run(
    out: Annotated[Path | None, OUT_FOLDER] = None,
    study_file: Annotated[
        Path | None, Argument(metavar="[STUDY.toml]", help="Settings, which flags override.")
    ] = None,
    osm: Annotated[Path | None, MAP] = None,
    gtfs: Annotated[list[Path] | None, FEEDS] = None,
    people: Annotated[int | None, Option(metavar="N", help="How many people. [default: 1000]")] = None,
    start: Annotated[
        dt.date | None, date_flag("The first day, as 2023-06-12. [default: the first with normal service]")
    ] = None,
    days: Annotated[int | None, Option(metavar="N", help="How many days. [default: 5]")] = None,
    seed: Annotated[
        int | None, Option(metavar="N", help="The seed of every random draw. [default: 0]")
    ] = None,
    mind: Mind = None,
    panel: Annotated[
        int | None,
        Option(metavar="N", help="How many people give their reasons. [default: 1, or 0 under rules]"),
    ] = None,
    panel_mind: Annotated[str | None, Option(metavar="M", help="guided (the default) or agent.")] = None,
    preset: Annotated[
        str | None, Option(metavar="P", help="survey (the default), or paper: the model alone picks.")
    ] = None,
    model: ModelName = None,
    base_url: BaseUrl = None,
    slots: Slots = None,
    templates: Templates = None,
    max_calls: MaxCalls = None,
    max_tokens: MaxTokens = None,
    max_minutes: MaxMinutes = None,
    max_money: MaxMoney = None,
    dry_run: DryRun = False,
    replay: Annotated[
        Path | None, Option(metavar="RUN", help="Live that run again from its journal, with no model.")
    ] = None,
    profile: Annotated[
        str | None, Option(metavar="P", help="montpellier (the default), us, or a file from `wayfolk fit`.")
    ] = None,
    calibration: Annotated[Path | None, Option(metavar="F", help="A file from `wayfolk calibrate`.")] = None,
    zones: Annotated[Path | None, Option(metavar="F", help="Zones with totals to fit the people to.")] = None,
    places: Annotated[Path | None, Option(metavar="F", help="Your own places.")] = None,
    personas: Annotated[str | None, Option(metavar="F", help="A file of personas, or example.")] = None,
    eqasim: Annotated[Path | None, Option(metavar="DIR", help="An eqasim population.")] = None,
    encoding: Encoding = None,
    scenario: Annotated[Path | None, Option(metavar="F", help="A file of changes to the city.")] = None,
    branch: Annotated[
        Path | None, Option(metavar="RUN", help="Carry on from that run's last day, for --days more.")
    ] = None,
    no_report: Annotated[bool, Option("--no-report", help="Do not write report.html.")] = False,
    weekdays_only: Annotated[
        bool, Option("--weekdays-only", help="Skip weekends, and count only weekdays.")
    ] = False,
    repeat_week: Annotated[
        bool, Option("--repeat-week", help="Run one normal week of the timetable in every week.")
    ] = False,
    workers: Workers = None,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="A Ray cluster to work on.")] = None,
    otp: Annotated[str | None, Option(metavar="URL", help="An OpenTripPlanner server to route with.")] = None,
    chroma: Annotated[
        str | None, Option(metavar="URL", help="Keep memories in Chroma there, or `embedded`.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Simulate a study, given as a file, as flags, or both."""
    from wayfolk.core.settings.study import Study
    from wayfolk.runs.run import open_run

    flags = given(
        osm=osm,
        gtfs=gtfs or None,
        people=people,
        start=start,
        days=days,
        seed=seed,
        mind=mind,
        panel=panel,
        panel_mind=panel_mind,
        preset=preset,
        model=model,
        base_url=base_url or None,
        asking=given(slots=slots, templates=templates) or None,
        budget=given(calls=max_calls, tokens=max_tokens, minutes=max_minutes, money=max_money) or None,
        otp=given(url=otp) or None,
        learning=given(chroma=chroma) or None,
        profile=profile,
        calibration=calibration,
        zones=zones,
        places=places,
        personas=personas,
        eqasim=eqasim,
        encoding=encoding,
        weekdays_only=weekdays_only or None,
        repeat_week=repeat_week or None,
        report=False if no_report else None,
    )
    if study_file:
        study = Study.read(study_file, **flags)
    else:
        study = open_run(source).study.changed(**flags) if (source := replay or branch) else Study(**flags)
    study = study.with_scenario(scenario) if scenario else study
    if dry_run:
        from wayfolk.api.estimate import estimate

        say("Rehearsing a little of the study, with no model.", err=True)
        found = estimate(study, workers)
        say_json(found) if as_json else say(*estimate_lines(found))
    elif out:
        _run(study, out, workers=workers, as_json=as_json, replay=replay, branch=branch, ray=ray)
    else:
        raise InputError("The run needs a folder. Give --out.")


def _run(study: "Study", out: Path, *, as_json: bool, **options: Any) -> None:
    from wayfolk.api.run import run as run_study

    run_and_tell(partial(run_study, **options), study, out, as_json=as_json)


def run_and_tell(live: Callable[..., "Run"], study: "Study", out: Path, *, as_json: bool) -> None:
    from wayfolk.evaluation.grounds import sized_in
    from wayfolk.runs.story import tell_a_reasoned_choice

    try:
        with progress_bars() as progress:
            summary = (lived := live(study, out, progress=progress)).summary()
    except KeyboardInterrupt:
        say("Stopped. The same command carries on from the last finished day.", err=True)
        raise
    if as_json:
        say_json(summary)
    else:
        person = next(iter(summary["panel"]), 1)
        report = [f"Report:         {out / 'report.html'}"] * study.report
        say(
            *summary_lines(summary),
            *grounds_lines(lived.manifest.news or [], sized_in(lived)),
            *(tell_a_reasoned_choice(lived) if summary["counts"].get("reasoned") else ()),
            "",
            *report,
            f"Follow someone: wayfolk explain {shlex.quote(str(out))} {person}",
        )
