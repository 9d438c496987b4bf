"""The commands that read one run: explaining, reporting and exporting."""

import datetime as dt
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wayfolk.cli.console import progress_bars, say, say_json
from wayfolk.cli.flags import (
    AsJson,
    RunFolder,
    date_flag,
)
from wayfolk.core.errors import InputError


def explain(
    run: RunFolder,
    person: Annotated[int, Argument(metavar="PERSON", help="A person_id.")],
    date: Annotated[dt.date | None, date_flag("Only this day.")] = None,
    stages: Annotated[
        bool, Option("--stages", help="Show a panel member's five stages for each decision.")
    ] = False,
    ask: Annotated[
        str | None,
        Option(metavar="TEXT", help="Put a question to a panel member. The model answers for them."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Tell a person's days, with the options, the choices and the reasons."""
    from wayfolk.runs.run import open_run
    from wayfolk.runs.story import person_record, tell

    if ask is not None:
        if date or stages:
            raise InputError("--ask is about all their days. Leave out --date and --stages.")
        _ask(run, person, ask, as_json=as_json)
        return
    record = person_record(open_run(run), person, *([date] if date else []))
    if as_json:
        say_json(record)
    else:
        say(*tell(record, stages=stages))


def _ask(folder: Path, person: int, text: str, *, as_json: bool) -> None:
    from wayfolk.api.interview import interview
    from wayfolk.runs.run import open_run

    with progress_bars() as progress:
        found = interview(run := open_run(folder), person, text, run.study, progress)
    if as_json:
        say_json(found)
    else:
        say(f'"{found.answer}"', "", found.caveat, *(f"  {it}" for it in found.memories))


def report(
    run: RunFolder,
    out: Annotated[Path | None, Option(metavar="F", help="The page. [default: RUN/report.html]")] = None,
    date: Annotated[dt.date | None, date_flag("The map's day.")] = None,
) -> None:
    """Write a run's report again, as one HTML file."""
    from wayfolk.api.report import write_report
    from wayfolk.runs.run import open_run

    with progress_bars() as progress:
        path = write_report(open_run(run), out, date=date, progress=progress)
    say(f"Wrote {path}.")


def export(
    run: Annotated[Path, Argument(metavar="RUN", help="The run folder, or for gama a study file.")],
    to: Annotated[
        str,
        Option(
            metavar="FORMAT", help="matsim, sumo, geojson, geoparquet, geopackage, omx, od, diaries or gama."
        ),
    ],
    out: Annotated[Path, Option(metavar="PATH", help="A file, or for matsim, diaries and gama a folder.")],
    date: Annotated[dt.date | None, date_flag("[default: the first; for tables and matrices, all]")] = None,
    crs: Annotated[
        str | None, Option(metavar="EPSG", help="For matsim. [default: the local UTM zone]")
    ] = None,
    cell_m: Annotated[
        float | None, Option(metavar="N", min=50, max=100_000, help="Squares, in place of zones.")
    ] = None,
    base: Annotated[
        Path | None, Option(metavar="RUN", help="For geopackage: the run to compare with.")
    ] = None,
) -> None:
    """Write a run in another tool's format."""
    from wayfolk.api.export import export as export_run

    with progress_bars() as progress:
        done = export_run(run, to, out, date=date, crs=crs, cell_m=cell_m, base=base, progress=progress)
    say(done)
