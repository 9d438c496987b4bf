"""The command that calibrates a study, and the table of how a run compares with its city's data."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from wayfolk.cli.console import progress_bars, say, say_json
from wayfolk.cli.flags import AsJson, StudyFile, Workers, given
from wayfolk.core.errors import InputError

if TYPE_CHECKING:
    from wayfolk.evaluation.base_year import Check

_MOST_FIGURES = 12


def calibrate(
    study_file: StudyFile,
    out: Annotated[Path, Option(metavar="F", help="The calibration file to write.")],
    people: Annotated[
        int | None, Option(metavar="N", min=100, help="How many live each trial day. [default: 12000]")
    ] = None,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Fit a study to the commutes, modes, lengths, boardings and traffic that were observed in its city."""
    from pydantic import TypeAdapter

    from wayfolk.api.calibrate import calibrate as calibrate_study
    from wayfolk.core.settings.study import Study

    if out.exists():
        raise InputError(f"{out} exists already, and runs may depend on it. Give another --out.")
    with progress_bars() as progress:
        found = calibrate_study(
            Study.read(study_file), out, workers=workers, progress=progress, **given(people=people)
        )
    if as_json:
        say_json(TypeAdapter(type(found)).dump_python(found))
        return
    command = shlex.join(["wayfolk", "run", str(study_file), "--calibration", str(out), "--out", "DIR"])
    say(
        "Changed:",
        *(f"  {it}" for it in found.changes or ["Nothing: the data agrees with the study, within chance."]),
        *check_lines(found.after, found.before),
        *(f"Warning: {it}" for it in found.warnings),
        "",
        f"Wrote {out}. Use it in the base and in every scenario: {command}",
    )


def check_lines(checks: Sequence["Check"], before: Sequence["Check"] = ()) -> Iterator[str]:
    earlier = {(it.data, it.use, it.measure): it.score for it in before}
    if checks:
        heading = f"  {'Against the data of this city':<60}{'before' * bool(before):>8}"
        yield from ("", f"{heading}{'score':>8}{'floor':>8}{'naive':>8}")
    for it in checks:
        form = "8.2f" if "CPC" in it.measure else "8.1f"
        was = format(earlier[key], form) if (key := (it.data, it.use, it.measure)) in earlier else " " * 8
        label = f"{it.data.replace('_', ' ').capitalize()}, {it.use}: {it.measure}"
        yield f"  {label:<60}{was}{it.score:{form}}{it.floor:{form}}{it.baseline:{form}}  ({it.naive})"
        for name, (here, there) in list(it.figures.items())[:_MOST_FIGURES]:
            digits = 0 if it.data in ("boardings", "counts") else 1 + (it.data == "trips_a_person")
            yield f"      {name:<24}{here:>10,.{digits}f} here{there:>10,.{digits}f} observed"
