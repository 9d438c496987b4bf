"""What a model made of a piece of news, or of a study's fact."""

from pydantic import BaseModel, ConfigDict

from wayfolk.core.settings.changes import Change, Fare, Group, InSituation
from wayfolk.core.settings.sections import Fact, is_personal

GUESS_GAIN = 0.85
"""The factor on a model's ratings of news that no evidence covers. `benchmarks/guesses.py` fits it."""


class Interpretation(BaseModel):
    model_config = ConfigDict(frozen=True)

    text: str
    situations: dict[str, float] = {}
    """Each has its strength, as a power on the library's ratios."""
    fare_factor: float | None = None
    who: Group = "everyone"
    may_matter: bool = True
    """It counts only where the text is neither a situation nor a fare."""
    is_unanswered: bool = False

    @property
    def is_sized(self) -> bool:
        return bool(self.situations) or self.fare_factor is not None

    @property
    def gain(self) -> float:
        """The factor on the model's ratings. Facts about Sam are as large as the anchors, which are too."""
        if self.is_sized:
            return 0.0
        return 1.0 if is_personal(self.text) else GUESS_GAIN * self.may_matter

    def changes(self, fact: Fact) -> list[Change]:
        dates = fact.model_dump(include={"since", "until"})
        found: list[Change] = [
            InSituation(kind="situation", name=name, strength=power, share=fact.share, who=self.who, **dates)
            for name, power in self.situations.items()
        ]
        return (
            found
            if self.fare_factor is None
            else [*found, Fare(kind="fare", factor=self.fare_factor, **dates)]
        )

    def __str__(self) -> str:
        parts = [name + f" at strength {it:.2g}" * (it != 1) for name, it in self.situations.items()]
        parts += [] if self.fare_factor is None else [f"fares times {self.fare_factor:g}"]
        if not parts and not self.gain:
            return "nothing that affects travel"
        whom = f", for {self.who}" * (self.who != "everyone")
        return (" and ".join(parts) or "no evidence, so any response is the model's guess") + whom
