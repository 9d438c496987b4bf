"""A study's settings: everything that decides a run's result."""

import datetime as dt
import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, ValidationError, model_validator

from wayfolk.core.errors import InputError, require_known_format
from wayfolk.core.modes import Mode, ModeName
from wayfolk.core.settings.base import Date, Settings, Share, explain, read_toml
from wayfolk.core.settings.changes import AnyChange, Development, News, SetWeather, read_scenario
from wayfolk.core.settings.models import (
    CANNOT_READ,
    DEFAULT_MODEL,
    REASONING_MODEL,
    Address,
    AgentSettings,
    Asking,
    Budget,
    KnowledgeSettings,
)
from wayfolk.core.settings.sections import (
    Conditions,
    Evidence,
    Fact,
    Learning,
    Noise,
    Observed,
    Outside,
    Prior,
    Travel,
    TripPlanner,
    one_or_more,
)
from wayfolk.core.settings.traffic import Roads
from wayfolk.core.text import known_encoding
from wayfolk.core.vocabulary import MINDS, MindName, ModelUse, PanelMindName

SHIPPED_PROFILES = ("montpellier", "us")


class Study(Settings):
    """What to simulate. The same study gives the same tables."""

    version: Literal[1] = 1
    """The format of the study file."""
    osm: Path
    """The OpenStreetMap extract."""
    gtfs: Annotated[tuple[Path, ...], one_or_more] = Field(min_length=1)
    """The GTFS feeds, as zip files or folders."""
    people: int = Field(1000, ge=1, le=5_000_000)
    """How many people to simulate."""
    population: int | None = Field(None, ge=1)
    """How many real people they stand for. Without it, the zones' total, or an estimate from the map."""
    zones: Path | None = None
    """Zones with totals of people, ages, cars and jobs: a table of points, or a GIS file."""
    places: Path | None = None
    """A table or GIS file of your own places, which join the map's."""
    personas: Literal["example"] | str | None = None
    """A table of personas, or `example`. They are the first of the people, and join the panel first."""
    eqasim: Path | None = None
    """A folder with an eqasim population, from which the people and their weekdays are taken."""
    encoding: Annotated[str, AfterValidator(known_encoding)] | None = None
    """That of tables and feeds which are not Unicode. Without it, each one's is guessed, with a warning."""
    start: Date | None = Field(None, ge=dt.date(1970, 1, 1), le=dt.date(2200, 1, 1))
    """The first date. Without it, the start of the feeds' first week of normal service."""
    days: int = Field(5, ge=1, le=3660)
    """How many days to simulate."""
    weekdays_only: bool = False
    """Skip Saturdays and Sundays, and do not count them in `days`."""
    repeat_week: bool = False
    """Run the feeds' first week of normal service in every week, whatever dates they cover."""
    seed: int = Field(0, ge=0, lt=2**63)
    """Every random draw follows from it."""
    mind: MindName = "shared"
    """How the crowd decides."""
    panel: int | None = Field(None, ge=0)
    """How many people are followed closely. Without it, 1, or 0 under `rules`."""
    panel_mind: PanelMindName = "guided"
    """How they decide."""
    preset: Literal["survey", "paper"] = "survey"
    """With `paper`, guided people have no prior, noise or habits: the model sees all options and picks."""
    model: str = Field(DEFAULT_MODEL, min_length=1)
    """An embedded model, a GGUF file, a Hugging Face repository, or a server's model. With a panel, guided
    people or agents, the default is `smollm3-3b` instead."""
    base_url: Annotated[tuple[Address, ...], one_or_more] = ()
    """An OpenAI-compatible server, or several with the same model. Its key is read from WAYFOLK_API_KEY."""
    gain: float = Field(1.0, ge=0, le=10)
    """Utility of a shift as large as the model gives for the anchor facts."""
    profile: Literal["montpellier", "us"] | str = "montpellier"
    """The behaviour profile: `montpellier`, `us`, or the path of a file from `wayfolk fit`."""
    calibration: Path | None = None
    """A file from `wayfolk calibrate`, which fits the profile's behaviour to this city."""
    nights_away: bool = True
    """People work nights or sleep elsewhere, as often as in the survey. Otherwise every day ends at home."""
    bicycle_share: Share = 0.5
    """The share of people aged 8 to 79 who have a bicycle."""
    familiar_share: Share = 0.7
    """The share of stops for which people return to one of their usual places, and do not try another."""
    meeting_share: Share = 0.5
    """The share of friends who go out together, when both mean to at about the same time and place."""
    report: bool = True
    """Write report.html at the end."""
    mode_shares: dict[ModeName, Share] = Field({})
    """Shares of trips to calibrate to, in place of the survey's. Modes that are left out share the rest."""
    observed: Observed = Observed()
    outside: Outside = Outside()
    world: Conditions = Conditions()
    roads: Roads = Roads()
    evidence: Evidence = Evidence()
    learning: Learning = Learning()
    travel: Travel = Travel()
    prior: Prior = Prior()
    noise: Noise = Noise()
    asking: Asking = Asking()
    budget: Budget = Budget()
    agent: AgentSettings = AgentSettings()
    knowledge: KnowledgeSettings = KnowledgeSettings()
    otp: TripPlanner = TripPlanner()
    facts: tuple[Fact, ...] = Field((), alias="fact", max_length=200)

    changes: tuple[AnyChange, ...] = Field((), alias="change", max_length=200)

    def __init__(self, /, **settings: Any) -> None:
        require_known_format(settings.get("version"), "The study")
        try:
            super().__init__(**settings)
        except ValidationError as error:
            raise InputError(explain(error, Study)) from None

    @model_validator(mode="after")
    def _panel_fits(self) -> Self:
        if self.panel_size > self.people:
            raise ValueError(f"a panel of {self.panel} is more than the {self.people} people: lower --panel")
        return self

    @model_validator(mode="after")
    def _mode_shares_add_up(self) -> Self:
        total, are_all = sum(self.mode_shares.values()), len(self.mode_shares) == len(Mode)
        if total > 1.01 or (are_all and total < 0.99):
            raise ValueError(f"mode_shares add up to {total:.2f}: make that 1, or leave some modes out")
        return self

    @model_validator(mode="after")
    def _paper_has_someone(self) -> Self:
        if self.preset == "paper" and self.model_use < ModelUse.PERSON:
            raise ValueError(
                "the paper preset is for guided people and agents: give --mind guided or --panel"
            )
        return self

    @model_validator(mode="after")
    def _server_has_a_model(self) -> Self:
        if self.base_url and not self.names_its_model:
            raise ValueError("a server needs the name of its model: give --model with --base-url")
        return self

    @model_validator(mode="after")
    def _default_model_suits_the_minds(self) -> Self:
        if not self.names_its_model and self.model_use >= ModelUse.PERSON:
            vars(self)["model"] = REASONING_MODEL
        return self

    @property
    def names_its_model(self) -> bool:
        return "model" in self.model_fields_set

    @property
    def reader(self) -> str:
        """The model that reads news and requests. The default for a crowd alone is only for rating facts."""
        return REASONING_MODEL if self.model == DEFAULT_MODEL and not self.base_url else self.model

    @property
    def panel_size(self) -> int:
        return int(MINDS[self.mind] > ModelUse.NONE) if self.panel is None else self.panel

    @property
    def all_think(self) -> bool:
        """The model thinks for each person of the crowd, as it does for the panel."""
        return MINDS[self.mind] >= ModelUse.PERSON

    @property
    def model_use(self) -> ModelUse:
        return max(MINDS[self.mind], MINDS[self.panel_mind] if self.panel_size else ModelUse.NONE)

    @property
    def needs_model(self) -> bool:
        return self.model_use > ModelUse.NONE

    @property
    def facts_and_news(self) -> list[Fact]:
        news = (change for change in self.changes if isinstance(change, News))
        return [*self.facts, *(Fact(**item.model_dump(include=set(Fact.model_fields))) for item in news)]

    @property
    def developments(self) -> list[Development]:
        return [it for it in self.changes if isinstance(it, Development)]

    @property
    def zone_files(self) -> list[Path]:
        """Those of the zones that observed data and a calibration name."""
        return list(self.observed.zones or filter(None, (self.zones, self.outside.zones)))

    @property
    def has_weather(self) -> bool:
        return self.world.weather != "none" or any(isinstance(change, SetWeather) for change in self.changes)

    @property
    def has_own_rain(self) -> bool:
        """The prior says what rain is worth, in place of the evidence."""
        given, usual = (Mode.column("rain_utility", it) for it in (self.prior, Prior()))
        return MINDS[self.mind] == ModelUse.NONE and bool((given != usual).any())

    @property
    def has_full_prompts(self) -> bool:
        return self.asking.prompts == "full" or (self.asking.prompts == "auto" and bool(self.base_url))

    @property
    def has_verdicts(self) -> bool:
        if self.asking.verdicts is None:
            return self.model.lower() in CANNOT_READ and not self.base_url
        return self.asking.verdicts

    @property
    def guides_by_brief(self) -> bool:
        return self.has_full_prompts or self.preset == "paper"

    @property
    def has_briefs(self) -> bool:
        """The model reads about some people in whole, and does not only rate their facts."""
        return self.model_use >= (ModelUse.PERSON if self.guides_by_brief else ModelUse.TOOLS)

    def changed(self, **settings: Any) -> Self:
        """Return this study with other settings. A section given as a dict changes only what it names."""
        open_to_change = set() if self.names_its_model or settings.get("base_url") else {"model"}
        return type(self)(
            **_merged(self.model_dump(mode="json", by_alias=True, exclude=open_to_change), settings)
        )

    def with_scenario(self, path: Path | str) -> Self:
        """Return this study with the changes of a scenario file added."""
        return self.changed(change=[*self.changes, *read_scenario(Path(path))])

    def without_a_model(self) -> Self:
        return self.changed(mind="rules", panel=0, preset="survey", fact=[], learning={"planted": None})

    def with_absolute_paths(self) -> Self:
        return type(self)(**anchor_paths(self.model_dump(mode="json"), Path.cwd()))

    @classmethod
    def read(cls, path: Path | str, **overrides: Any) -> Self:
        """Read a study file. Its paths count from its own folder; `overrides` replace its settings."""
        path = Path(path)
        settings = read_toml(path, remedy="`wayfolk init` writes a study file.")
        try:
            return cls(**_merged(anchor_paths(settings, path.parent), overrides))
        except InputError as error:
            raise InputError(f"{path}: {error}") from None


def _merged(settings: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(settings)
    for name, value in changes.items():
        field = Study.model_fields.get(name)
        name = (field and field.alias) or name
        is_section = bool(field and isinstance(field.default, Settings))
        if is_section and isinstance(value, dict) and isinstance(merged.get(name), dict):
            value = merged[name] | value
        merged[name] = value
    return merged


# The settings that name files, each with the words that it takes instead.
_FILES = dict.fromkeys(("osm", "gtfs", "zones", "places", "eqasim", "calibration"), ()) | {
    "personas": ("example",),
    "profile": SHIPPED_PROFILES,
    "world.weather": ("none", "generated"),
    "learning.planted": (),
    "learning.carried": (),
    "asking.templates": (),
    "knowledge.file": (),
    "knowledge.posts": (),
    "evidence.file": (),
    "outside.zones": (),
    **{f"observed.{it}": () for it in Observed.model_fields if it not in ("trips_a_person", "held_out")},
}


def map_paths(settings: dict[str, Any], convert: Callable[[str], object]) -> dict[str, Any]:
    """Return the settings with every one that names a file converted."""

    def mapped(name: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: mapped(f"{name}.{key}".lstrip("."), item) for key, item in value.items()}
        if isinstance(value, list):
            return [mapped(name, item) for item in value]
        if not isinstance(value, str):
            return value
        is_weights = name == "model" and value.lower().endswith(".gguf") and not settings.get("base_url")
        is_file = name in _FILES and value.lower() not in _FILES[name]
        return str(convert(value)) if is_weights or is_file else value

    return mapped("", settings)


def anchor_paths(settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    return map_paths(settings, lambda path: folder / os.path.expanduser(path))  # noqa: PTH111
