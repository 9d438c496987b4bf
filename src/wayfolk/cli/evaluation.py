"""The command that scores days."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from wayfolk.cli.calibration import check_lines
from wayfolk.cli.console import progress_bars, say, say_json
from wayfolk.cli.flags import (
    AsJson,
    BaseUrl,
    Encoding,
    Judge,
    Judged,
    SurveyFolder,
)

if TYPE_CHECKING:
    from wayfolk.evaluation.evaluation import Evaluation

_MEASURES = {
    "change_rate": ("ChangeRate", ".3f"),
    "arrival_late_time": ("|late| min", ".2f"),
    "lateness": ("late min", ".2f"),
    "fixed_lateness": ("at fixed", ".2f"),
    "options_offered": ("routes", ".1f"),
    "tokens": ("tokens", ",.0f"),
    "model_seconds": ("model s", ".0f"),
}
_QUALITIES = {
    "objective": ("Q_obj", "a survey, and places to compare"),
    "diversity": ("Diversity", "more days that differ"),
    "judged_days": ("Days, model-judged", "--judge"),
    "judged_observed_days": ("Observed days, model-judged", "--judge and --survey"),
    "judged_reasoning": ("Reasoning, model-judged", "--judge and a panel"),
    "total": ("Q_total, half model-judged", "Q_obj and --judge"),
}


def evaluate(
    days: Annotated[
        Path, Argument(metavar="RUN", help="A run, a folder of diaries, or ActivitySim's trips table.")
    ],
    survey: SurveyFolder = None,
    points: Annotated[
        Path | None,
        Option(metavar="F", help="Observed lon and lat, or place_id, with hour and count if known."),
    ] = None,
    profile: Annotated[
        str | None, Option(metavar="P", help="A profile to score against. [default: the run's]")
    ] = None,
    day_type: Annotated[str | None, Option(metavar="TYPE", help="weekday (the default) or weekend.")] = None,
    local: Annotated[
        bool, Option("--local", help="Vouch that the reference is from the simulated city.")
    ] = False,
    away_from_home: Annotated[
        bool, Option("--away-from-home", help="The points leave out people who are at home.")
    ] = False,
    no_rules: Annotated[
        bool, Option("--no-rules", help="Do not run the study again for the rules baseline.")
    ] = False,
    judge: Judge = None,
    base_url: BaseUrl = None,
    judged: Judged = 10,
    encoding: Encoding = None,
    study: Annotated[
        Path | None, Option(metavar="F", help="A study whose [observed] data to use. [default: the run's]")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score days against observed behaviour, beside the noise floor and baselines."""
    from pydantic import TypeAdapter

    from wayfolk.api.evaluate import evaluate as evaluate_days

    kind: Any = day_type and day_type.lower()
    with progress_bars() as progress:
        result = evaluate_days(
            days,
            survey=survey,
            points=points,
            profile=profile,
            day_type=kind,
            local=local,
            away_from_home=away_from_home,
            rules_baseline=not no_rules,
            judge=judge,
            base_url=base_url,
            judged=judged,
            encoding=encoding,
            study=study,
            progress=progress,
        )
    if as_json:
        verdicts = {"not_measured": result.not_measured, "no_better_than": result.no_better_than}
        say_json(TypeAdapter(type(result)).dump_python(result) | verdicts)
    else:
        say(
            *_scores(result),
            *check_lines(result.base_year),
            *_modes(result),
            *_paper(result),
            *_by_day(result),
            "",
            *result.notes,
        )


def _scores(result: "Evaluation") -> Iterator[str]:
    from wayfolk.evaluation.evaluation import HEADLINES

    yield f"{result.subject}: {result.days:,} {result.day_type}s, against {result.reference}."
    if result.base_year and not result.locally_validated:
        yield "That reference may be from elsewhere. The data of this city follows below."
    elif not result.locally_validated:
        yield "Not locally validated: nothing shows that the reference is from here. If it is, give --local."
    columns = {"score": result.scores, "floor": result.floor, **result.baselines}
    yield from ("", f"  {'Lower is better':<40}" + "".join(f"{name:>8}" for name in columns))
    for name, (label, needs) in HEADLINES.items():
        digits = 1 if "%" in label or "points" in label else 3
        cells = "".join(
            f"{scores[name]:8.{digits}f}" if name in scores else f"{'-':>8}" for scores in columns.values()
        )
        yield f"  {label:<40}" + (cells if name in result.scores else f"   not measured: needs {needs}")
    for baseline, names in result.no_better_than.items():
        if names:
            labels = "; ".join(HEADLINES[name][0].partition(",")[0].lower() for name in names)
            yield f"It does no better than the {baseline} baseline on: {labels}."


def _modes(result: "Evaluation") -> Iterator[str]:
    if len(result.aggregates) == 2:
        ours, theirs = (result.aggregates[side].modes for side in ("subject", "observed"))
        bands = [band for band in theirs if band in ours]
        yield from (
            "",
            f"  {'% here / observed':<18}"
            + "".join(f"{mode:>14}" for band in bands[:1] for mode in ours[band]),
        )
        for band in bands:
            shares = (
                f"{100 * share:.0f} / {100 * theirs[band][mode]:.0f}" for mode, share in ours[band].items()
            )
            yield f"  {band + ' m' * (band != 'all'):<18}" + "".join(f"{pair:>14}" for pair in shares)


def _by_day(result: "Evaluation") -> Iterator[str]:
    for who, days in result.by_day.items():
        if len(days) > 1 and any(day["lateness"] is not None for day in days):
            yield from (
                "",
                f"  {who.capitalize():<14}" + "".join(f"{label:>12}" for label, _ in _MEASURES.values()),
            )
            for day in days:
                cells = (
                    "-" if day[name] is None else f"{day[name]:{form}}"
                    for name, (_, form) in _MEASURES.items()
                )
                yield f"  {day['date']:%a %Y-%m-%d}" + "".join(f"{cell:>12}" for cell in cells)


def _paper(result: "Evaluation") -> Iterator[str]:
    if result.diversity:
        yield from (
            "",
            f"  {'Diversity, 1 to 10':<20}{'score':>7}{'banded':>8}{'clusters':>10}{'distinct chains':>17}",
        )
    for side, found in result.diversity.items():
        chains = f"{found['chains']:,} in {found['days']:,}"
        scores = f"{found['score']:7.1f}{found['banded_score']:8.1f}{found['clusters']:10}"
        yield f"  {side.replace('subject', 'here'):<20}{scores}{chains:>17}"
    yield from ("", "  Out of 10, as trimmed means of batches")
    for name, (label, needs) in _QUALITIES.items():
        yield f"  {label:<30}" + (
            f"{result.quality[name]:5.1f}" if name in result.quality else f"  not measured: needs {needs}"
        )
