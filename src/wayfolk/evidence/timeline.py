"""Gather the situations of a run from its calendar, weather, scenario and news."""

import datetime as dt
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from wayfolk.city.weather import Weather
from wayfolk.core.clock import is_weekend
from wayfolk.core.settings.changes import InSituation
from wayfolk.core.settings.sections import Fact
from wayfolk.core.settings.study import Study
from wayfolk.evidence.causes import Cause, Effect
from wayfolk.evidence.interpretation import Interpretation
from wayfolk.evidence.library import Library
from wayfolk.evidence.measures import situations_in
from wayfolk.evidence.public_holidays import Holiday


class Heard(NamedTuple):
    fact: Fact
    read_as: Interpretation


@dataclass(frozen=True)
class Timeline:
    library: Library
    causes: Sequence[Cause]

    def causes_on(self, date: dt.date) -> list[Cause]:
        """Each effect enters once: for any group, only the last of a family counts, or a public holiday."""
        holding = sorted(
            (it for it in self.causes if it.change.holds_on(date)), key=lambda it: it.definition.closes
        )
        return list({(it.definition.family, it.change.who): it for it in holding}.values())

    def effects_on(self, date: dt.date) -> list[Effect]:
        day_type = "weekend" if is_weekend(date) else "weekday"
        return [
            Effect(cause, [it.at_strength(cause.change.strength) for it in findings])
            for cause in self.causes_on(date)
            if cause.change.strength and (findings := self.library.findings_for(cause.change.name, day_type))
        ]

    def changes_the_city_on(self, date: dt.date) -> bool:
        return any(it.changes_the_city and it.change.holds_on(date) for it in self.causes)


def causes_of(
    study: Study,
    library: Library,
    holidays: Mapping[dt.date, Holiday],
    weather: Mapping[dt.date, Weather],
    news: Sequence[Heard],
) -> Iterator[Cause]:
    """What the user says comes last, and so overrides what was looked up."""

    def cause(change: InSituation, source: str, text: str | None = None) -> Cause:
        definition = library.definition(change.name)
        return Cause(change, definition, source, text or definition.text)

    def on(date: dt.date, name: str) -> InSituation:
        return InSituation(kind="situation", name=name, since=date, until=date)

    for date, holiday in holidays.items():
        yield cause(on(date, holiday.situation), holiday.title)
    for date, its in weather.items():
        for name in situations_in(its):
            if not (study.has_own_rain and library.definition(name).family == "rain"):
                yield cause(on(date, name), "the weather")
    for fact, read_as in news:
        situations = (it for it in read_as.changes(fact) if isinstance(it, InSituation))
        yield from (cause(it, "the news", fact.text) for it in situations)
    yield from (cause(it, "the scenario") for it in study.changes if isinstance(it, InSituation))
