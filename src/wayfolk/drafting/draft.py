"""Draft a scenario from a request, and account for whatever in it was assumed or left out."""

import datetime as dt
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from wayfolk.city.city import City
from wayfolk.city.scenario.apply import apply_changes
from wayfolk.core.errors import InputError
from wayfolk.core.problems import Problems
from wayfolk.core.settings.base import ExplainedError
from wayfolk.core.settings.changes import AddLine, Change, Local, as_change
from wayfolk.core.settings.study_file import as_toml
from wayfolk.drafting.form import CANNOT, form_of
from wayfolk.drafting.names import means_every_line
from wayfolk.drafting.phrases import distance_in, metres_of, numbers_in
from wayfolk.drafting.settings import settings_of
from wayfolk.drafting.times import times_in, vague_times_in, without_times
from wayfolk.evidence.library import Library
from wayfolk.llm.forms import as_json
from wayfolk.llm.model import Json
from wayfolk.minds.prompting import Prompter

LONGEST_REQUEST = 600
_NAMES = ("line", "stop", "stops", "between", "road", "near", "place")
"""The entries that must be the request's own words."""
_SMALL_WORDS = ("the", "a", "an", "all", "line", "route")
_REWRITTEN = ((1, 0), (0.01, 0), (60, 0), (100, -100))
"""A number may stay as it is, or become pounds, minutes, or a percentage."""


@dataclass(frozen=True)
class Draft:
    request: str
    changes: list[Change] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What was assumed."""
    left_out: list[str] = field(default_factory=list)
    """What could not be expressed, and why."""

    def as_json(self) -> Json:
        changes = [it.model_dump(mode="json", by_alias=True, exclude_unset=True) for it in self.changes]
        return {"changes": changes, "assumed": self.notes, "left_out": self.left_out}

    def as_file(self) -> str:
        remarks = [f"Drafted from: {self.request}", *self.notes, *(f"Left out: {it}" for it in self.left_out)]
        lines = [*(f"# {_plain(it)}" for it in remarks), "version = 1"]
        for change in self.changes:
            given = change.model_dump(by_alias=True, exclude_unset=True)
            ordered = sorted(given.items(), key=lambda it: (it[0] != "kind", it[0] in ("from", "until")))
            lines += ["", "[[change]]", *(f"{name} = {as_toml(value)}" for name, value in ordered)]
        return "\n".join(lines) + "\n"


def checked_request(text: str) -> str:
    if not 0 < len(request := _plain(text)) <= LONGEST_REQUEST:
        raise InputError(f"Say what changes in a sentence or two, of up to {LONGEST_REQUEST} characters.")
    return request


def draft(request: str, prompter: Prompter, city: City, library: Library, start: dt.date) -> Draft:
    """Every change in the result has been applied to the city, as a run would apply it."""
    prompt = prompter.fill("scenario", form_of(request, library.definitions), request=request)
    entries, found = prompter.answer(prompt, max_tokens=400, temperature=0)["changes"], Draft(request)
    entries = list({as_json(it | {"words": ""}): it for it in entries}.values())
    for entry, part in zip(entries, _parts(request, [it["words"] for it in entries]), strict=True):
        if entry["kind"] == CANNOT:
            found.left_out.append(f"{part.strip()!r} is no kind of change that Wayfolk has.")
            continue
        if means_every_line(entry.get("line", "")) and not _is_copied(entry["line"], request):
            del entry["line"]
        for name in [it for it in _NAMES if it in entry and not _is_copied(entry[it], request)]:
            found.left_out.append(f"The model's {name} = {entry.pop(name)!r} is not in the request.")
        notes = list(_figures_of_its_own(entry, request))
        try:
            plain = {name: _plain(it) if isinstance(it, str) else it for name, it in entry.items()}
            settings = settings_of(plain, city, request, notes) | times_in(part, start, notes)
            if "near" in settings and (distance := distance_in(part)):
                settings["radius_m"], entry["radius"] = metres_of(distance), distance
            change = as_change(settings)
            city = apply_changes(city, [change], [change.since or start], Problems())
        except (InputError, ExplainedError) as error:
            cause = re.sub(
                r"^Change 1 \(\w+\): |^In a change of kind \w+: | Set it in the file\.$", "", str(error)
            )
            found.left_out.append(f"{entry['kind'].replace('_', ' ').capitalize()}: {cause}")
        else:
            found.changes.append(change)
            found.notes.extend([*notes, *_defaults(change)])
            found.left_out.extend(f"{it!r} gives no dates or hours." for it in vague_times_in(part))
    found.left_out.extend(f"The number {it:g} was not used." for it in _unused_numbers(request, entries))
    return found


def _parts(request: str, beginnings: list[str]) -> list[str]:
    """Each change has the request from its own first words to the next one's, and any lead-in to them all."""

    def start_of(words: str) -> int:
        match = SequenceMatcher(None, request.lower(), words.lower(), autojunk=False).find_longest_match()
        return max(match.a - match.b, 0)

    starts = list(map(start_of, beginnings))
    ends = [min((it for it in starts if it > start), default=len(request)) for start in starts]
    return [request[: min(starts)] + request[start:end] for start, end in zip(starts, ends, strict=True)]


def _is_copied(copied: str | list[str], request: str) -> bool:
    """Allow for "line 2" in place of "route two", a plural, and the like."""

    def stems(text: str) -> set[str]:
        words = re.findall(r"\d+|[^\W\d]+", text.lower())
        return {str(next(iter(map(float, numbers_in(it))), it[:3])) for it in words if it not in _SMALL_WORDS}

    its = stems(" ".join(copied) if isinstance(copied, list) else copied)
    return bool(its) and its <= stems(request)


def _figures_of_its_own(entry: Json, request: str) -> Iterator[str]:
    """Words such as "halve" leave the figure to the model."""
    written = {it * scale + shift for it in numbers_in(request) for scale, shift in _REWRITTEN}
    for name, value in entry.items():
        if type(value) in (int, float) and abs(value) not in written:
            yield f"The model gave {name} = {value}, which the request has no figure for."


def _defaults(change: Change) -> Iterator[str]:
    if isinstance(change, Local) and change.near and "radius_m" not in change.model_fields_set:
        yield f"The area around {change.near} is taken to reach {change.radius_m:g} m."
    if isinstance(change, AddLine):
        unsaid = [it for it in ("vehicle", "kmh", "hours") if it not in change.model_fields_set]
        yield from (f"{change.name} gets {name} = {getattr(change, name)}." for name in unsaid)


def _unused_numbers(request: str, entries: list[Json]) -> list[float]:
    used = set(numbers_in(as_json([it | {"words": ""} for it in entries])))
    return [
        number
        for number in dict.fromkeys(numbers_in(without_times(request)))
        if not used & {number * scale + shift for scale, shift in _REWRITTEN}
    ]


def _plain(text: str) -> str:
    return " ".join("".join(it if it.isprintable() else " " for it in text).split())
