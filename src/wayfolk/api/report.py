"""Compare runs, and write reports."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wayfolk.core.errors import InputError
from wayfolk.core.progress import Progress, quiet
from wayfolk.evaluation.access import access_of
from wayfolk.evaluation.base_year import checks_of
from wayfolk.evaluation.comparison import Comparison, compare_runs
from wayfolk.evaluation.own_groups import OwnGroups
from wayfolk.evaluation.pairing import pair_up
from wayfolk.evaluation.standings import with_areas
from wayfolk.evaluation.welfare import GIVE_UP_MINUTES
from wayfolk.runs.run import Run, open_run
from wayfolk.simulation.travel_model import TravelModel

REPORT_FILE = "report.html"
Runs = Run | Path | str | Sequence[Run | Path | str]


def compare(
    base: Runs,
    other: Runs,
    *,
    out: Path | str | None = None,
    give_up_minutes: float = GIVE_UP_MINUTES,
    by: Sequence[str | Path] = (),
    areas: Path | str | None = None,
    prepared: TravelModel | None = None,
    progress: Progress = quiet,
) -> Comparison:
    """Compare a run with its base, person by person. Two lists of runs repeat the comparison over seeds.

    With `out`, the result is also written there as a page. `give_up_minutes` is what it costs someone to
    give up an activity. Each of `by` adds groups: it is a column of the people, or a table with an id of
    theirs and columns of your own. `areas` is a file of wards or the like. A page is quicker with a
    `prepared` travel model of the same city and people.
    """
    bases, others = ([runs] if isinstance(runs, Run | Path | str) else runs for runs in (base, other))
    if not bases or len(bases) != len(others):
        raise InputError("Each base needs one other run. Give them as BASE OTHER, BASE OTHER and so on.")
    pairs = [(open_run(one), open_run(its)) for one, its in zip(bases, others, strict=True)]
    pairing, (base, other) = pair_up(pairs), pairs[0]
    own = OwnGroups.read(by, Path(areas) if areas else None, base)
    found = compare_runs(pairing, give_up_minutes=give_up_minutes, own=own)
    if not out:
        return found
    from wayfolk.report.comparison_page import write_comparison_page

    try:
        after = TravelModel.of_run(other, progress, like=prepared)
        before = TravelModel.of_run(base, progress, like=after) if found.changes else None
    except InputError as error:
        if Path(out).exists():
            found.warnings.append(f"{out} is left alone, since the study's files cannot be read. {error}")
            return found
        found.warnings.append(f"There is no map, since the study's files cannot be read. {error}")
        write_comparison_page(Path(out), found, pairs, None, give_up_minutes=give_up_minutes)
        return found
    if before:
        homes = with_areas(own.of(base.table("people")), base)
        found = replace(found, access=access_of(before, after, pairing.dates[-1], homes))
    write_comparison_page(Path(out), found, pairs, after, give_up_minutes=give_up_minutes)
    return found


def write_report(
    run: Run,
    out: Path | None = None,
    *,
    date: dt.date | None = None,
    prepared: TravelModel | None = None,
    progress: Progress = quiet,
) -> Path:
    """Without `prepared`, the study's files are read again. If they are gone, a new report has no map."""
    from wayfolk.report.run_page import write_run_page

    run.require_dates(*filter(None, [date]))
    note, out = "", out or run.folder / REPORT_FILE
    try:
        prepared = prepared or TravelModel.of_run(run, progress)
        checks = checks_of(run, prepared.study, prepared.town.city, prepared.profile, prepared.problems)
    except InputError as error:
        if out.exists():
            raise InputError(
                f"{error} {out} is left alone. For a report with no map, give a new --out."
            ) from None
        prepared, checks, note = None, [], str(error)
    progress("Writing the report", 0, 1)
    write_run_page(out, run, prepared, checks, date=date, note=note)
    progress("Writing the report", 1, 1)
    return out
