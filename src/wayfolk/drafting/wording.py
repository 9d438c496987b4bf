"""Settings that a clause's own words settle, with no model: units, lanes, classes of road, and who pays."""

import re
from typing import Any, get_args

from wayfolk.core.errors import InputError
from wayfolk.core.settings.traffic import RoadClass
from wayfolk.drafting.phrases import numbers_in

_STREETS = ["primary", "secondary", "tertiary", "residential"]
_OCCUPATIONS = {
    "pupil": "pupil|schoolchild",
    "student": "student",
    "retired": "retire|pensioner",
    "unemployed": "unemployed|jobseek",
}

_FEWER = r"remov|narrow|\blos[ei]|\bclos(?!e to|e by)|fewer|tak\w+ (?:away|out)|drop|\bcut"


def worded(settings: dict[str, Any], words: str, notes: list[str]) -> dict[str, Any]:
    """`words` have signs in place of the city's names. Add to `notes` whatever is assumed."""
    settings, words = dict(settings), words.lower()
    if settings["kind"] in ("add_road", "cycle_route") and "between" in settings:
        settings["points"] = settings.pop("between")
    match settings["kind"]:
        case "road_speed":
            return _speed_limit(settings, words, notes)
        case "road_lanes":
            count = numbers_in(
                " ".join(re.findall(r"(\w+) (?:more |extra |new |bus |traffic |of the )?lanes?", words))
            )
            is_for_buses, fewer = re.search(r"\bbus(?:es)?\b", words), re.search(_FEWER, words)
            if re.search(rf"(?:{_FEWER}|scrap)\w* (?:the |a )?bus lane", words):
                raise InputError("A bus lane cannot be taken away. Add a lane for all traffic instead.")
            if re.search(r"\bto \w+ lanes?\b", words) and not is_for_buses:
                raise InputError("Say how many lanes are added or removed, and not how many there will be.")
            settings["to_buses" if is_for_buses else "remove" if fewer else "add"] = (
                int(count[0]) if count else 1
            )
        case "add_road":
            is_a_path = re.search(r"foot|cycl|walk|pedestrian|path", words)
            settings |= (
                {"name": "New path", "modes": ["walk", "bicycle"]} if is_a_path else {"name": "New road"}
            )
            notes.append(f"{settings['name']} runs straight between its two ends.")
        case "fare":
            if (
                re.search(r"\bcap|(?:a|per) day\b|day ticket", words)
                and "price" in settings
                and re.search(r"\bda(?:y|ily)", words)
            ):
                settings["day_cap"] = settings.pop("price")
            settings |= _who_pays(words, notes)
    return settings


def _speed_limit(settings: dict[str, Any], words: str, notes: list[str]) -> dict[str, Any]:
    if not (unit := re.search(r"mph|miles|km/?h|kph|kilomet", words)):
        raise InputError("Give the limit's unit, as in 20 mph or 30 km/h.")
    settings["mph" if unit[0].startswith("m") else "kmh"] = settings.pop("limit")
    if classes := [it for it in get_args(RoadClass) if it in words]:
        settings["class"] = classes
    elif not {"road", "near"} & {*settings}:
        settings["class"] = _STREETS
        notes.append("The limit is taken to hold on all streets but motorways and trunk roads.")
    return settings


def _who_pays(words: str, notes: list[str]) -> dict[str, Any]:
    who: dict[str, Any] = {}
    if named := [name for name, its in _OCCUPATIONS.items() if re.search(its, words)]:
        who["occupations"] = named
    if age := re.search(r"(under|over)[ -](?:the age of )?(\d{1,2})(?!\d|\.\d|p\b)", words):
        who["ages"] = [0, int(age[2]) - 1] if age[1] == "under" else [int(age[2]), 120]
    elif not named and re.search(r"child|\bkids", words):
        who["ages"] = [0, 15]
        notes.append("Children are taken to be under 16.")
    return who
