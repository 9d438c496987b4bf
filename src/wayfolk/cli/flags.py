"""The arguments and flags that several commands share."""

import datetime as dt
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

StudyFile = Annotated[Path, Argument(metavar="STUDY.toml", help="The city and its settings.")]
RunFolder = Annotated[Path, Argument(metavar="RUN", help="The run folder.")]
OUT_FOLDER = Option(metavar="DIR", help="Where to write. The same command again carries on in it.")
MAP = Option(metavar="F", help="The OpenStreetMap extract.")
FEEDS = Option(metavar="F", help="A GTFS feed. Repeat the flag for more.")

AsJson = Annotated[bool, Option("--json", help="Print JSON instead of text.")]
Workers = Annotated[int | None, Option(metavar="N", min=1, max=1024, help="Threads. [default: all cores]")]

ModelName = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="smollm3-3b (the default), smollm2-1.7b (the default with no panel), smollm2-360m, "
        "smollm2-135m, a .gguf file, a Hugging Face repository, or a model at --base-url.",
    ),
]
BaseUrl = Annotated[
    list[str] | None,
    Option(metavar="URL", help="An OpenAI-compatible server. Its key is read from WAYFOLK_API_KEY."),
]
Slots = Annotated[
    int | None,
    Option(metavar="N", min=1, max=1024, help="Requests at a time, for each server. [default: 16]"),
]
Templates = Annotated[Path | None, Option(metavar="DIR", help="Your own, from `wayfolk templates`.")]

MaxCalls = Annotated[int | None, Option(metavar="N", min=0, help="Stop before more model requests.")]
MaxTokens = Annotated[int | None, Option(metavar="N", min=0, help="Stop before more tokens.")]
MaxMinutes = Annotated[float | None, Option(metavar="N", min=0, help="Stop after so long.")]
MaxMoney = Annotated[float | None, Option(metavar="N", min=0, help="Stop before it costs more.")]
DryRun = Annotated[bool, Option("--dry-run", help="Estimate calls, tokens, time and money, and run nothing.")]

SurveyFolder = Annotated[
    Path | None, Option(metavar="DIR", help="Observed diaries. [default: the profile's aggregates]")
]
Judge = Annotated[str | None, Option(metavar="NAME", help="A model that marks days and reasoning.")]
Judged = Annotated[int, Option(metavar="N", min=1, max=10_000, help="How many of each it marks.")]


def date_flag(meaning: str) -> Any:
    def date(text: str) -> dt.date:
        from wayfolk.core.cells import read_date

        try:
            return read_date(text)
        except ValueError as error:
            raise BadParameter(f"{text!r}. {error}") from None

    return Option(parser=date, metavar="DATE", help=meaning)


def _encoding(name: str) -> str:
    from wayfolk.core.text import known_encoding

    try:
        return known_encoding(name)
    except ValueError as error:
        raise BadParameter(f"{name!r}. {error}") from None


Encoding = Annotated[
    str | None,
    Option(
        parser=_encoding,
        metavar="NAME",
        help="That of tables and feeds which are not Unicode, such as windows-1250. [default: guessed]",
    ),
]


def given(**flags: Any) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None}
