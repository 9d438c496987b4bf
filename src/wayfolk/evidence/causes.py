"""A situation that holds for a time, and the findings that apply to it on one day."""

from dataclasses import dataclass
from typing import Literal

from wayfolk.core.keyed import text_key
from wayfolk.core.settings.changes import InSituation
from wayfolk.evidence.library import Definition, Finding


@dataclass(frozen=True)
class Cause:
    change: InSituation
    definition: Definition
    source: str
    """How Wayfolk knows of it."""
    text: str
    """What people are told."""

    @property
    def key(self) -> str:
        """It is the same for the same situation on another day."""
        return f"{text_key(f'{self.change.name} {self.change.strength}'):016x}"

    @property
    def is_strike(self) -> bool:
        return bool(self.definition.stops)

    @property
    def changes_the_city(self) -> bool:
        return self.is_strike or self.definition.closes


@dataclass(frozen=True)
class Effect:
    cause: Cause
    findings: list[Finding]
    """At the cause's strength."""

    def ratios(self, end: Literal["low", "middle", "high"]) -> dict[str, float]:
        return {it.outcome: it.ratio if end == "middle" else getattr(it, end) for it in self.findings}
