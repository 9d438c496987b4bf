"""An option in words."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from wayfolk.core.clock import count_of
from wayfolk.core.modes import Mode
from wayfolk.minds.panel.aspects import Aspect, aspects_of
from wayfolk.minds.panel.subjects import LONGEST_NAME, Subject
from wayfolk.planning.choices import TOPICS, ChoiceSet, Decision

_MODES = {mode.label: mode.row.words for mode in Mode}
_DUTIES = {"none": "take the day off", "work": "go to work", "education": "go to class"}
_EXTRAS = {"shopping": "some shopping", "outing": "an outing", "errands": "some errands"}


@dataclass(frozen=True)
class Option:
    kind: Decision
    name: str
    action: str
    """Follows "I chose to"."""
    minutes: float = math.nan
    price: float = math.nan
    distance_m: float = math.nan
    aspects: list[Aspect] = field(default_factory=list)

    @classmethod
    def of(cls, choices: ChoiceSet, offer: int, subjects: Mapping[int, Subject]) -> Self:
        offers, topics = choices.offers, int(choices.offers.topics[offer])
        name, action = _words(choices.kind, choices.labels[offer], choices.about[int(offers.choice[offer])])
        aspects = aspects_of(
            (topic for bit, topic in enumerate(TOPICS) if topics >> bit & 1),
            (subjects[identity] for identity in offers.subjects[offer].tolist() if identity in subjects),
        )
        minutes, price, distance_m = offers.minutes[offer], offers.price[offer], offers.distance_m[offer]
        return cls(choices.kind, name, action, minutes, price, distance_m, aspects)

    @property
    def measures(self) -> list[str]:
        how = "away" if self.kind == Decision.PLACE else "on foot"
        texts = {
            count_of(0 if math.isnan(self.minutes) else round(self.minutes), "minute"): self.minutes,
            f"price {self.price:.2f}": self.price or math.nan,
            f"{self.distance_m / 1000:.1f} km {how}": self.distance_m,
        }
        return [text for text, value in texts.items() if not math.isnan(value)]

    @property
    def consequence(self) -> str:
        return f"Expected: {', '.join(self.measures)}." if self.measures else ""

    def __str__(self) -> str:
        return f"{self.name} ({', '.join(measures)})" if (measures := self.measures) else self.name


def _words(kind: Decision, label: str, about: str) -> tuple[str, str]:
    """Return an option's name, and the action of taking it."""
    if kind == Decision.DUTY:
        return _DUTIES[label], _DUTIES[label]
    if kind == Decision.OUTLINE:
        if label == "none":
            action = "stay at home" if about == "a free day" else "do nothing else today"
        else:
            action = "fit in " + " and ".join(_EXTRAS[extra] for extra in label.split("+"))
        return action, action
    if kind == Decision.PLACE:
        return label[:LONGEST_NAME], f"go to {label[:LONGEST_NAME]}"
    if label in _MODES:
        return _MODES[label].noun, _MODES[label].verb
    lines = " and ".join(ride.partition(":")[0][:LONGEST_NAME] for ride in label.split("; "))
    return lines, f"take {lines}"
