"""The evidence library: for each situation, the ratio of trips with it to trips without."""

import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import resources
from pathlib import Path

import polars as pl

from wayfolk.core.clock import DAY_TYPES
from wayfolk.core.errors import InputError, suggest
from wayfolk.core.modes import Mode
from wayfolk.core.settings.sections import Evidence
from wayfolk.core.table import Table, read_table
from wayfolk.core.text import Reading
from wayfolk.core.vocabulary import Activity

PURPOSES = {
    "work": (Activity.WORK,),
    "education": (Activity.EDUCATION,),
    "shopping": (Activity.SHOPPING,),
    "leisure": (Activity.DINING, Activity.LEISURE, Activity.VISIT, Activity.TOURISM),
    "errands": (Activity.SERVICES, Activity.ESCORT, Activity.OTHER),
}
AT_HOME = "at_home"
OUTCOMES = (*Mode.labels(), *PURPOSES, AT_HOME)
"""What a finding counts: trips by a mode, trips for a purpose, or people who make none."""

_MOST_SITUATIONS, _LONGEST_MEANING = 60, 120
_SHIPPED = Path(str(resources.files("wayfolk.evidence")))


@dataclass(frozen=True)
class Definition:
    """What a situation is. `situations.toml` explains the fields."""

    name: str
    family: str
    meaning: str
    text: str
    topic: str | None = None
    like: str | None = None
    holiday: bool = False
    closes: bool = False
    stops: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Finding:
    situation: str
    """That in which it was observed, as with `day_type`. Either may have lent it to another."""
    day_type: str
    outcome: str
    ratio: float
    low: float
    high: float
    """The ends of its spread between places, or of its 95% interval if there is one place."""
    places: int
    credit: str

    def at_strength(self, power: float) -> "Finding":
        low, high = sorted((self.low**power, self.high**power))
        return replace(self, ratio=self.ratio**power, low=low, high=high)


@dataclass(frozen=True)
class Library:
    definitions: dict[str, Definition]
    findings: dict[tuple[str, str, str], Finding]
    """By situation, type of day and outcome."""

    def definition(self, name: str) -> Definition:
        if name not in self.definitions:
            raise InputError(f"There is no situation called {name!r}. {suggest(name, self.definitions)}")
        return self.definitions[name]

    def findings_for(self, name: str, day_type: str) -> list[Finding]:
        """A weekday's finding stands in for a weekend's, and then that of the situation which is `like`."""
        it = self.definition(name)
        lenders = [] if it.holiday and day_type == "weekend" else [name, it.like or name]
        each = (
            (self.findings.get((lender, day, outcome)) for lender in lenders for day in (day_type, "weekday"))
            for outcome in OUTCOMES
        )
        return [found for candidates in each if (found := next(filter(None, candidates), None))]


def open_library(settings: Evidence, reading: Reading = Reading()) -> Library:
    """A user's rows replace the shipped ones for the same situation, type of day and outcome."""
    shipped = _shipped(with_findings=settings.built_in)
    return _with_rows_of(settings.file, shipped, reading) if settings.file else shipped


@cache
def _shipped(*, with_findings: bool) -> Library:
    situations = tomllib.loads((_SHIPPED / "situations.toml").read_text("utf-8"))
    library = Library({name: Definition(name, **its) for name, its in situations.items()}, {})
    return _with_rows_of(_SHIPPED / "findings.csv", library, Reading()) if with_findings else library


def _with_rows_of(path: Path, library: Library, reading: Reading) -> Library:
    optional = ["day_type", "low", "high", "places", "credit", "meaning"]
    table = read_table(path, ["situation", "outcome", "ratio"], optional, reading=reading)
    names = _names(table)
    definitions = library.definitions | _new_definitions(table, names, library.definitions)
    findings = {(it.situation, it.day_type, it.outcome): it for it in _findings(table, names)}
    return Library(definitions, library.findings | findings)


def _names(table: Table) -> pl.Series:
    names = table.text("situation", needed=True).str.to_lowercase().str.replace_all(r"[\s-]+", "_")
    table.refuse(~names.str.contains(r"^\w{1,40}$"), "situation", "Give a short name of letters and digits.")
    return names


def _new_definitions(
    table: Table, names: pl.Series, known: Mapping[str, Definition]
) -> dict[str, Definition]:
    meanings = table.text("meaning")
    table.refuse(
        meanings.str.len_chars() > _LONGEST_MEANING, "meaning", f"Cut it to {_LONGEST_MEANING} characters."
    )
    new = {
        name: Definition(name, name, meaning, meaning)
        for name, meaning in zip(names, meanings, strict=True)
        if meaning and name not in known
    }
    for name in names.filter(~names.is_in([*known, *new])).head(1):
        remedy = f"{suggest(name, known)} For a new situation, say what it is in a column called meaning."
        table.refuse(names == name, "situation", remedy)
    if len(known) + len(new) > _MOST_SITUATIONS:
        raise InputError(
            f"{table.path} adds more than {_MOST_SITUATIONS - len(known)} situations. Drop some."
        )
    return new


def _findings(table: Table, names: pl.Series) -> Iterator[Finding]:
    days = table.label("day_type", DAY_TYPES).fill_null("weekday")
    outcomes = table.label("outcome", OUTCOMES, needed=True, synonyms={"bike": "bicycle"})
    is_first = pl.DataFrame([names, days, outcomes]).to_struct().is_first_distinct()
    table.refuse(~is_first, "outcome", "An earlier row has it for the same situation and day. Keep one.")
    ratio = table.number("ratio", 0.001, 20, needed=True)
    low, high = (table.number(end, 0.001, 20).fill_null(ratio) for end in ("low", "high"))
    table.refuse(low > ratio, "low", "It must not be above the ratio.")
    table.refuse(high < ratio, "high", "It must not be below the ratio.")
    places = table.number("places", 0, 999).fill_null(1).cast(pl.Int64)
    credit = table.text("credit").fill_null(table.path.name)
    return (
        Finding(*row) for row in zip(names, days, outcomes, ratio, low, high, places, credit, strict=True)
    )
