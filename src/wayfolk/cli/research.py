"""The commands that tune a model, and that repeat the papers' experiments."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from wayfolk.cli.console import progress_bars, say, say_json
from wayfolk.cli.flags import (
    OUT_FOLDER,
    AsJson,
    BaseUrl,
    DryRun,
    Encoding,
    Judge,
    Judged,
    MaxCalls,
    MaxMinutes,
    MaxMoney,
    MaxTokens,
    StudyFile,
    SurveyFolder,
    Workers,
    given,
)
from wayfolk.cli.models import estimate_lines

if TYPE_CHECKING:
    from wayfolk.experiments.results import Results
    from wayfolk.training.record import Training

Seeds = Annotated[
    int, Option(metavar="N", min=1, max=1000, help="How many replicates, each with its own seed.")
]
_WIDTH = 110


def train(
    study_file: StudyFile,
    out: Annotated[Path, OUT_FOLDER],
    model: Annotated[
        str,
        Option(metavar="NAME", help="smollm2-135m, -360m or -1.7b, or a chat model's repository or folder."),
    ] = "smollm2-135m",
    survey: Annotated[
        Path | None,
        Option(metavar="DIR", help="Diaries to learn from. [default: days drawn from the profile]"),
    ] = None,
    teacher: Annotated[
        list[Path] | None,
        Option(metavar="RUN", help="A run of agents on a larger model. Repeat the flag for more."),
    ] = None,
    examples: Annotated[
        int,
        Option(metavar="N", min=10, max=100_000, help="Mornings to act out. The other data grows with it."),
    ] = 300,
    learning_rate: Annotated[float, Option(metavar="N", min=1e-7, max=0.1, help="At its highest.")] = 0.0015,
    check: Annotated[
        int,
        Option(metavar="N", min=0, max=100_000, help="Agents for each seed, before and after. 0 for none."),
    ] = 10,
    seeds: Seeds = 5,
    data_only: Annotated[bool, Option("--data-only", help="Write the data sets, and stop.")] = False,
    encoding: Encoding = None,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Fine-tune a small model to plan days in your city."""
    from wayfolk.core.settings.study import Study
    from wayfolk.experiments.runner import run_experiment
    from wayfolk.experiments.train import train_model
    from wayfolk.training.record import ADAPTER, DATA

    with progress_bars() as progress:
        done, weights, setup = train_model(
            Study.read(study_file, **given(encoding=encoding)),
            out,
            None if data_only else model,
            survey=survey,
            teachers=teacher or [],
            examples=examples,
            learning_rate=learning_rate,
            checked_people=check,
            workers=workers,
            progress=progress,
        )
    if data_only:
        if as_json:
            say_json({"data": out / DATA, "left_out": done.left_out})
        else:
            say(f"Wrote the data sets to {out / DATA}.", _left_out(done))
        return
    files = {"adapter": out / ADAPTER, "model": weights}
    say(*_training_lines(done, **files), err=as_json)
    with progress_bars() as progress:
        results = setup and run_experiment(setup, seeds)
    if as_json:
        facts = {"minutes": done.minutes, "losses": {name: it._asdict() for name, it in done.losses.items()}}
        say_json(files | facts | {"left_out": done.left_out, "check": results and _as_json(results)})
    elif results:
        say("", *_result_lines(results))


def experiment(
    name: Annotated[str, Argument(metavar="NAME", help="ablation, models, memory or baselines.")],
    study_file: StudyFile,
    out: Annotated[Path, OUT_FOLDER],
    model: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="As for a run, or a TOML file with its server and prices. Repeat it for `models`.",
        ),
    ] = None,
    base_url: BaseUrl = None,
    seeds: Seeds = 5,
    people: Annotated[
        int | None, Option(metavar="N", min=1, help="For each seed. [default: by experiment]")
    ] = None,
    days: Annotated[
        int | None, Option(metavar="N", min=1, help="For each seed. [default: by experiment]")
    ] = None,
    survey: SurveyFolder = None,
    points: Annotated[
        Path | None, Option(metavar="F", help="Observed lon and lat of people away from home.")
    ] = None,
    activitysim: Annotated[
        Path | None, Option(metavar="F", help="ActivitySim's trips table, as a baseline.")
    ] = None,
    arm: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Run only this arm, and its control. Repeat it for more."),
    ] = None,
    unreliable: Annotated[
        float | None,
        Option(metavar="X", min=1, max=100, help="For `memory`: multiply one well-used line's delays."),
    ] = None,
    judge: Judge = None,
    judged: Judged = 10,
    max_calls: MaxCalls = None,
    max_tokens: MaxTokens = None,
    max_minutes: MaxMinutes = None,
    max_money: MaxMoney = None,
    dry_run: DryRun = False,
    encoding: Encoding = None,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Repeat one of the papers' experiments, with your own city and models."""
    from wayfolk.core.settings.study import Study
    from wayfolk.core.threads import available_cores
    from wayfolk.experiments.runner import estimate_of, run_experiment
    from wayfolk.experiments.setup import Request, set_up

    caps = given(calls=max_calls, tokens=max_tokens, minutes=max_minutes, money=max_money)
    server = given(base_url=base_url, model=model and model[0]) if base_url else {}
    study = Study.read(study_file, **server, **given(encoding=encoding))
    request = Request(
        model or (), people, days, survey, points, activitysim, judge, judged, caps, arm or (), unreliable
    )
    with progress_bars() as progress:
        setup = set_up(
            name.lower(), study, request, out, threads=workers or available_cores(), progress=progress
        )
        found = estimate_of(setup, seeds) if dry_run else run_experiment(setup, seeds)
    if as_json:
        say_json(found if isinstance(found, dict) else _as_json(found))
    elif isinstance(found, dict):
        say(*estimate_lines(found), *["The judge is not counted."] * bool(judge and found["model"]))
    else:
        say(*_result_lines(found), "", f"Table:  {out / 'results.csv'}", f"Report: {out / 'report.html'}")


def _as_json(results: "Results") -> dict[str, Any]:
    tables = {"results": results.table.to_dicts(), "by_day": results.by_day.to_dicts()}
    return tables | {"notes": results.notes, "spent": results.spent._asdict()}


def _left_out(done: "Training") -> str:
    taught = f", and {count:,} of the teachers'" if (count := done.left_out.get("teachers")) else ""
    return f"Left out, as not valid here: {done.left_out.get('diaries', 0):,} days of the diaries{taught}."


def _training_lines(done: "Training", adapter: Path | None, model: Path | None) -> Iterator[str]:
    yield from (f"Trained on {done.device} in {done.minutes:,.1f} minutes.", "")
    yield f"  {'':<16}{'examples':>10}{'steps':>8}   held-out loss"
    for name, loss in done.losses.items():
        change = "" if loss.after is None else f"{loss.before:.2f} to {loss.after:.2f}"
        yield f"  {name:<16}{loss.examples:>10,}{loss.steps:>8,}   {change}"
    yield from ("", _left_out(done), f"For vLLM, with asking.native_tools = false: {adapter}")
    yield (
        f"For --model: {model}"
        if model
        else "It is unlike SmolLM2 and SmolLM3, so it has no GGUF file or check."
    )


def _result_lines(results: "Results") -> Iterator[str]:
    """A table that is too wide goes on below."""
    (_, arms), *columns = results.columns.items()
    lines = margin = [f"  {name:<{max(map(len, arms))}}" for name in ("", *arms)]
    yield results.about
    for label, cells in columns:
        texts = [text if text.endswith("*") else f"{text} " for text in (label, *cells)]
        width = 2 + max(map(len, texts))
        if lines is not margin and len(lines[0]) + width > _WIDTH:
            yield from ("", *lines)
            lines = margin
        lines = [f"{line}{text:>{width}}" for line, text in zip(lines, texts, strict=True)]
    yield from ("", *lines, "", *results.notes)
    money = f" and {results.spent.money:,.2f} in money" if results.spent.money else ""
    yield f"It has spent {results.spent.calls:,} calls, {results.spent.tokens:,} tokens{money}."
