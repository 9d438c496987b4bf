"""What is announced in a city: events, disruptions and news."""

import datetime as dt
from dataclasses import dataclass
from typing import Literal

from wayfolk.city.scenario.targets import Scenario
from wayfolk.core.settings.base import Dated
from wayfolk.core.settings.sections import is_personal
from wayfolk.core.settings.study import Study

Kind = Literal["event", "emergency", "news"]
_KINDS: dict[str, Kind] = {"event": "event"}
_KINDS |= dict.fromkeys(("close_line", "close_stop", "close_road", "close_place", "delay"), "emergency")


@dataclass(frozen=True)
class Notice:
    kind: Kind
    text: str
    dates: Dated
    position: tuple[float, float] | None = None
    """None where it concerns the whole city."""
    is_announced: bool = True

    def is_known(self, date: dt.date, *, today: dt.date) -> bool:
        """A surprise is known only once its first day is over."""
        return self.dates.holds_on(date) and (self.is_announced or (self.dates.since or dt.date.min) < today)


def notices_of(study: Study, scenario: Scenario) -> list[Notice]:
    return [
        *(
            Notice(
                _KINDS.get(it.change.kind, "news"),
                getattr(it.change, "text", f"{it.change}."),
                it.change,
                it.position,
                it.change.announced,
            )
            for it in scenario.targets
            if it.change.kind != "weather" and getattr(it.change, "share", 1) == 1
        ),
        *(
            Notice("news", fact.text, fact)
            for fact in study.facts
            if fact.share == 1 and not is_personal(fact.text)
        ),
        *(
            Notice("emergency", f"Line {trouble.line} has long delays.", trouble, is_announced=False)
            for trouble in study.world.troubles
            if trouble.factor > 1
        ),
    ]
