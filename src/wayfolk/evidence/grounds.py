"""What a run records of the evidence that it used."""

import datetime as dt
from collections.abc import Sequence

from pydantic import BaseModel

from wayfolk.evidence.causes import Effect
from wayfolk.evidence.library import Finding


class Grounds(BaseModel):
    situation: str
    source: str
    share: float
    """Of all people, whom it concerns."""
    findings: list[Finding]
    dates: list[dt.date]


def with_day(
    earlier: Sequence[Grounds], date: dt.date, effects: Sequence[tuple[Effect, float]]
) -> list[Grounds]:
    """Add a day's effects, each with the share of people that it concerns."""
    found = list(earlier)
    for effect, share in effects:
        cause = effect.cause
        new = Grounds(
            situation=cause.change.name, source=cause.source, share=share, findings=effect.findings, dates=[]
        )
        same = next((it for it in found if it.model_copy(update={"dates": []}) == new), new)
        found = [
            *(it for it in found if it is not same),
            same.model_copy(update={"dates": [*same.dates, date]}),
        ]
    return sorted(found, key=lambda it: it.dates[0])
