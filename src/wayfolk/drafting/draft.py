"""Draft a scenario from a request, and account for whatever in it was assumed or left out."""

import datetime as dt
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from wayfolk.city.city import City
from wayfolk.city.scenario.apply import apply_changes
from wayfolk.core.errors import InputError
from wayfolk.core.problems import Problems
from wayfolk.core.settings.base import ExplainedError
from wayfolk.core.settings.changes import AddLine, Change, Local, as_change
from wayfolk.core.settings.study_file import as_toml
from wayfolk.drafting.clauses import CANNOT, Clause, clauses_of
from wayfolk.drafting.form import form_of
from wayfolk.drafting.phrases import distance_in, metres_of, minutes_in, multiple_in, numbers_in
from wayfolk.drafting.settings import settings_of
from wayfolk.drafting.times import times_in, vague_times_in, without_times
from wayfolk.drafting.wording import worded
from wayfolk.evidence.library import Library
from wayfolk.llm.forms import as_json
from wayfolk.llm.model import Json
from wayfolk.minds.prompting import Prompter

LONGEST_REQUEST = 600
_NAMES = ("line", "stop", "stops", "between", "road", "near", "place")
"""The entries that must be the request's own words."""
_UNANNOUNCED = re.compile(
    r"(?i)unannounced|sudden|surprise|unexpected|unplanned|(?:no|without) (?:\w+ ){0,2}(?:warning|notice)"
    r"|(?:not|nobody|no one|without) (?:\w+ ){0,2}(?:told|telling|warned|announc)"
)
_SAME_DAY = re.compile(r"(?i)\b(?:that|the same|for the) day\b|at the same time|meanwhile")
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
        changes = [
            it.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude_none=True)
            for it in self.changes
        ]
        return {"changes": changes, "assumed": self.notes, "left_out": self.left_out}

    @property
    def remarks(self) -> list[str]:
        """The comments for a file, each on one line."""
        left_out = (f"Left out: {it}" for it in self.left_out)
        return list(map(_plain, (f"Drafted from: {self.request}", *self.notes, *left_out)))

    def as_file(self) -> str:
        lines = [*(f"# {it}" for it in self.remarks), "version = 1"]
        for change in self.changes:
            given = change.model_dump(by_alias=True, exclude_unset=True, exclude_none=True)
            ordered = sorted(given.items(), key=lambda it: (it[0] != "kind", it[0] in ("from", "until")))
            lines += ["", "[[change]]", *(f"{name} = {as_toml(value)}" for name, value in ordered)]
        return "\n".join(lines) + "\n"


def checked_request(text: str) -> str:
    if not 0 < len(request := _plain(text)) <= LONGEST_REQUEST:
        raise InputError(f"Say what changes in a sentence or two, of up to {LONGEST_REQUEST} characters.")
    return request


def draft(request: str, prompter: Prompter, city: City, library: Library, start: dt.date) -> Draft:
    """Every change in the result has been applied to the city, as a run would apply it."""
    found = Draft(request)
    read = [(it, _entries_in(it, prompter, library)) for it in clauses_of(request, city, found.left_out)]
    entries = [entry for _, its in read for entry in its]
    for clause, entry in ((clause, entry) for clause, its in read for entry in its):
        part = clause.opening + re.sub(re.escape(entry.get("text", "").rstrip(".")), "", clause.text)
        if entry["kind"] == CANNOT:
            found.left_out.append(f"{clause.text!r} is no kind of change that Wayfolk has.")
            continue
        for name in [it for it in _NAMES if it in entry and not _is_copied(entry[it], request)]:
            found.left_out.append(f"The model's {name} = {entry.pop(name)!r} is not in the request.")
        notes = list(_figures_of_its_own(entry, request, settled=_settle_figures(entry, clause.text)))
        if _UNANNOUNCED.search(part) and entry["kind"] not in ("event", "news", "situation", "development"):
            entry["unannounced"] = True
        try:
            plain = {name: _plain(it) if isinstance(it, str) else it for name, it in entry.items()}
            settings = worded(settings_of(plain, city, request, notes), clause.masked, notes) | times_in(
                part, start, notes
            )
            if _SAME_DAY.search(part) and found.changes and (before := found.changes[-1]).since:
                settings |= {"from": before.since, "until": before.until}
                notes = [it for it in notes if "first day" not in it]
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
    found.left_out.extend(
        f"The number {it:g} was not used."
        for it in _unused_numbers(request, [*entries, *found.as_json()["changes"]])
    )
    return found


def _entries_in(clause: Clause, prompter: Prompter, library: Library) -> list[Json]:
    if clause.kinds == [CANNOT]:
        return [{"kind": CANNOT}]
    prompt = prompter.fill("scenario", form_of(clause, library.definitions), request=clause.text)
    return list(
        {as_json(it): it for it in prompter.answer(prompt, max_tokens=300, temperature=0)["changes"]}.values()
    )


def _settle_figures(entry: Json, part: str) -> set[str]:
    """Let code read "double", "free" or "hourly", since a model often gets them wrong. Name what it read."""
    kind, factor, minutes = entry["kind"], multiple_in(part), minutes_in(part)
    if minutes and (name := next((it for it in ("every", "minutes") if it in entry), None)):
        entry[name] = minutes
        return {name}
    if kind == "speed" and (way := re.findall(r"(?i)\b(?:(fast|quick)|slow)", part)) and "percent" in entry:
        entry["percent"] = abs(entry["percent"]) * (1 if way[-1] else -1)
    if kind in ("fare", "parking_price") and re.search(r"(?i)\bfree\b|for nothing|no charge", part):
        factor = 0.0
    if (
        factor is not None
        and kind in ("frequency", "speed", "fare", "parking_price")
        and not {"price", "every"} & {*entry}
    ):
        is_of_the_wait = kind == "frequency" and re.search(r"(?i)headway|wait|interval|gap", part)
        entry["percent"] = 100 * (1 / factor if is_of_the_wait else factor) - 100
        return {"percent"}
    return set()


def _is_copied(copied: str | list[str], request: str) -> bool:
    """Allow for "line 2" in place of "route two", a plural, and the like."""

    def stems(text: str) -> set[str]:
        words = re.findall(r"\d+|[^\W\d]+", text.lower())
        return {str(next(iter(map(float, numbers_in(it))), it[:3])) for it in words if it not in _SMALL_WORDS}

    its = stems(" ".join(copied) if isinstance(copied, list) else copied)
    return bool(its) and its <= stems(request)


def _figures_of_its_own(entry: Json, request: str, *, settled: set[str]) -> Iterator[str]:
    """Words such as "a fifth" leave the figure to the model."""
    written = {it * scale + shift for it in numbers_in(request) for scale, shift in _REWRITTEN}
    for name, value in entry.items():
        if type(value) in (int, float) and abs(value) not in written and name not in settled:
            yield f"The model gave {name} = {value}, which the request has no figure for."


def _defaults(change: Change) -> Iterator[str]:
    if isinstance(change, Local) and change.near and "radius_m" not in change.model_fields_set:
        yield f"The area around {change.near} is taken to reach {change.radius_m:g} m."
    if isinstance(change, AddLine):
        unsaid = [it for it in ("vehicle", "kmh", "hours") if it not in change.model_fields_set]
        yield from (f"{change.name} gets {name} = {getattr(change, name)}." for name in unsaid)


def _unused_numbers(request: str, entries: list[Json]) -> list[float]:
    used = set(numbers_in(as_json(entries)))
    return [
        number
        for number in dict.fromkeys(numbers_in(without_times(request)))
        if not used & {number * scale + shift for scale, shift in _REWRITTEN}
    ]


def _plain(text: str) -> str:
    return " ".join("".join(it if it.isprintable() else " " for it in text).split())
