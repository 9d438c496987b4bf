"""Write a run folder, so that whatever happens the same command can pick it up again."""

import datetime as dt
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from wayfolk.core.arrays import Arrays
from wayfolk.core.errors import InputError
from wayfolk.core.files import replacing
from wayfolk.core.parquet import to_parquet
from wayfolk.runs.checkpoints import drop_other_checkpoints, write_checkpoint
from wayfolk.runs.counts import counts_in
from wayfolk.runs.folders import differences
from wayfolk.runs.manifest import Manifest
from wayfolk.runs.run import DAILY_TABLES

_SO_FAR = (
    *("population_from", "branch", "dates", "counts", "mode_constants", "incidents", "news", "grounds"),
    "traffic",
    "service",
    *("model_usage", "model_usage_by_day", "ledger", "model_failures"),
)


class RunWriter:
    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder, self.manifest = folder, manifest

    def write_table(self, name: str, table: pl.DataFrame | pl.LazyFrame) -> pl.LazyFrame:
        """Return the table as it was written."""
        path = self.folder / f"{name}.parquet"
        path.parent.mkdir(exist_ok=True)
        with replacing(path) as scratch:
            scratch.write_bytes(to_parquet(table))
        return pl.scan_parquet(path, glob=False)

    def write_tables(
        self, date: dt.date, tables: Iterable[tuple[str, pl.DataFrame | pl.LazyFrame]]
    ) -> dict[str, int]:
        """Write a day's tables as they come, and return what there is to count in them."""
        counts: dict[str, int] = {}
        for name, table in tables:
            columns = pl.first(), pl.lit(date).alias("date"), pl.exclude(table.collect_schema().names()[0])
            counts |= counts_in(name, self.write_table(f"{name}/{date}", table.select(*columns)))
            del table  # Or it would stay in memory while the next is made.
        return counts

    def finish_day(
        self, date: dt.date, today: dict[str, int], states: dict[str, Arrays], usage: dict[str, int | float]
    ) -> None:
        """The day counts as done only once the manifest says so, which it does last."""
        write_checkpoint(self.folder, date, states)
        counts = Counter(self.manifest.counts)
        counts.update(today)
        done = {"dates": [*self.manifest.dates, date], "counts": dict(counts)}
        self.manifest = self.manifest.model_copy(
            update=done | {"model_usage_by_day": [*self.manifest.model_usage_by_day, usage]}
        )
        self.manifest.write(self.folder)
        drop_other_checkpoints(self.folder, date)


@contextmanager
def open_writer(folder: Path, wanted: Manifest) -> Iterator[RunWriter]:
    """Start a run in a new or empty folder, or carry on with the same study in its own."""
    with Manifest.claim(folder) as earlier:
        manifest = _carried_on(earlier, wanted, folder) if earlier and not _is_blank(earlier) else wanted
        for name in () if manifest.dates else DAILY_TABLES:  # They may be of a first day on another date.
            shutil.rmtree(folder / name, ignore_errors=True)
        for half_written in folder.rglob(".*.part"):
            half_written.unlink()
        manifest.write(folder)
        writer = RunWriter(folder, manifest)
        try:
            yield writer
            writer.manifest.status = "finished"
        except BaseException:
            writer.manifest.status = "stopped"
            raise
        finally:
            writer.manifest.write(folder)


def _is_blank(manifest: Manifest) -> bool:
    """A run that failed before its first day and its first reply holds nothing that could be lost."""
    return manifest.status == "stopped" and not manifest.dates and not any(manifest.model_usage.values())


def _carried_on(earlier: Manifest, wanted: Manifest, folder: Path) -> Manifest:
    changes = differences(earlier.study, wanted.study)
    gone = earlier.inputs.keys() - wanted.inputs.keys()
    changes += [f"{name} differs" for name in sorted({*gone, *earlier.changed_inputs(wanted.inputs)})]
    # A server may move. Weights that are run here are known by their content.
    for part in ("router", "world", "mind", *["model"] * (not changes and not wanted.study["base_url"])):
        was, now = (manifest.versions.get(part, "built in") for manifest in (earlier, wanted))
        changes += [f"the {part} was {was} and is now {now}"] * (was != now)
    Manifest.refuse(folder, changes)
    if len(earlier.dates) > wanted.study["days"]:
        raise InputError(
            f"{folder} already holds {len(earlier.dates)} days. Ask for as many, or choose another --out."
        )
    return wanted.model_copy(update={name: getattr(earlier, name) for name in _SO_FAR})
