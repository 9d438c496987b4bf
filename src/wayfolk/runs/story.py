"""Tell one person's days from a run's tables: what they chose among, what they did, and why."""

import datetime as dt
from collections.abc import Iterator
from typing import Any

import polars as pl

from wayfolk.core.clock import hhmm, in_minutes
from wayfolk.core.errors import InputError
from wayfolk.runs.counts import IS_CHANGED, IS_REASONED
from wayfolk.runs.run import Run

Row = dict[str, Any]

_LOOKED_AT = 10_000
_QUESTIONS = {
    "duty": "Work or study",
    "outline": "What else",
    "place": "Where",
    "mode": "Mode",
    "route": "Route",
    "plan": "Plan",
}
_FAULTS = {
    "closed": "it would have been closed",
    "no_itinerary": "there was no itinerary",
    "past_end_of_day": "the day would have run past 04:00",
    "wrong_place": "there is no such place for it",
    "gap_or_overlap": "its times were out of order",
    "running_late": "the day was running late",
}
_MISHAPS = {
    "missed": "missed a vehicle",
    "cancelled": "a vehicle never came",
    "refused": "a vehicle was full",
}
_REPAIRS = {
    "dropped": "Dropped {}",
    "dropped_on_the_way": "Gave up {}",
    "got_a_lift": "Got a lift to {}",
    None: "Not valid at {}",
}


def person_record(run: Run, person_id: int, *dates: dt.date) -> Row:
    """Gather everything that the run says about a person, on these dates or on all."""

    def rows(table: str) -> pl.DataFrame:
        return run.scan(table, *dates).filter(person_id=person_id).drop("person_id").collect()

    if not 1 <= person_id <= run.people:
        raise InputError(
            f"{run.folder} has no person {person_id}. Its people are numbered from 1 to {run.people}."
        )
    tables = {
        name: rows(name)
        for name in ("facts", "decisions", "faults", "activities", "trips", "legs", "memories", "tool_calls")
    }
    is_theirs = (pl.col("person_id") == person_id) | (pl.col("friend_id") == person_id)
    other = pl.col("person_id") + pl.col("friend_id") - person_id
    tables["meetings"] = (
        run.scan("meetings").filter(is_theirs).with_columns(friend_id=other).drop("person_id").collect()
    )
    days: list[Row] = [
        {"date": day}
        | {name: table.filter(date=day).drop("date").to_dicts() for name, table in tables.items()}
        for day in dates or run.dates
    ]
    for decision in (it for day in days for it in day["decisions"]):
        decision["effect"] = effect_of_shifts(decision)
    return {"person_id": person_id, **rows("people").row(0, named=True), "days": days}


def tell(person: Row, *, stages: bool = False) -> Iterator[str]:
    """Yield the lines of a person's story. With `stages`, the panel's five stages come in full."""
    has = [
        thing
        for thing, key in (("a licence", "licence"), ("a car", "has_car"), ("a bicycle", "has_bicycle"))
        if person[key]
    ]
    yield (
        f"Person {person['person_id']}: {person['age']}, {person['sex']}, {_spaced(person['occupation'])}; "
        f"has {', '.join(has) or 'no licence or vehicle'}. Mind: {person['mind']}."
    )
    if person["description"]:
        yield f"{person['source_id']}: {person['description']}"
    for day in person["days"]:
        yield from ("", f"{day['date']:%A} {day['date']}")
        if day["facts"]:
            yield f"  Facts (everyone is Sam to the model): {' '.join(row['fact'] for row in day['facts'])}"
        for call in day["tool_calls"]:
            if stages or call["tool"] != "think":
                arguments, result = (
                    _shorten(call[part], 10_000 if stages else 160) for part in ("arguments", "result")
                )
                yield from (f"  Calls {call['tool']} {arguments}", f"      {result}")
        for decision in day["decisions"]:
            yield from _tell_decision(decision, stages=stages)
        for fault in day["faults"]:
            what = fault["activity"] + (f" ({fault['place_name']})" if fault["place_name"] else "")
            cause = _FAULTS.get(fault["fault"], _spaced(fault["fault"]))
            yield f"  {_REPAIRS[fault['repair']].format(what)}: {cause}."
        yield ""
        yield from _tell_diary(day)
        for meeting in day["meetings"]:
            outcome = (
                f"Spent {in_minutes(meeting['together_s'])} with"
                if meeting["together_s"]
                else "Failed to meet"
            )
            yield f"  {outcome} person {meeting['friend_id']} at {meeting['place_name']}."
        for memory in day["memories"]:
            if memory["kind"] not in ("observation", "event"):
                yield f"  {memory['kind'].capitalize()}: {memory['text']}"


def tell_a_reasoned_choice(run: Run) -> Iterator[str]:
    """Yield the lines of one choice, if there is any. One that the reasoning changed is preferred."""
    reasoned = run.scan("decisions").filter(IS_REASONED).head(_LOOKED_AT)
    recalls = pl.col("recalled").list.len() > 0
    for it in reasoned.sort(~IS_CHANGED, ~recalls, maintain_order=True).head(1).collect().to_dicts():
        facts = run.scan("facts", it["date"]).filter(person_id=it["person_id"]).collect()["fact"]
        yield from ("", f"Person {it['person_id']}, on {it['date']:%A}. {' '.join(facts)}".strip())
        yield from _tell_decision(it, stages=False)


def effect_of_shifts(decision: Row) -> str:
    """Say whether the mind changed the choice, against the prior with the same noise."""
    if (unshifted := decision["unshifted_index"]) not in (None, decision["chosen_index"]):
        cause = "reasoning" if decision["thoughts"] else "mind"
        return f"The {cause} changed the choice, from {_spaced(decision['options'][unshifted])}."
    return "The reasoning did not change the choice." if decision["thoughts"] else ""


def _tell_decision(decision: Row, *, stages: bool) -> Iterator[str]:
    about = "" if decision["kind"] in ("duty", "outline", "plan") else f" for {decision['about']}"
    yield f"  {_QUESTIONS[decision['kind']]}{about}? Decided by {_spaced(decision['decided_by'])}."
    for n in sorted(range(len(decision["options"])), key=lambda n: -decision["probabilities"][n]):
        minutes, metres, shift = (decision[column][n] for column in ("minutes", "distances_m", "shifts"))
        notes = [
            *([f"{minutes:.0f} min"] if minutes is not None else []),
            *(
                [f"{metres / 1000:.1f} km{' on foot' * (decision['kind'] == 'route')}"]
                if metres is not None
                else []
            ),
            *([f"shift {shift:+.2f}"] if abs(shift) >= 0.05 else []),
            *(
                [f"recalled as {verdict}"]
                if (verdict := decision["verdicts"] and decision["verdicts"][n])
                else []
            ),
        ]
        mark = ">" if n == decision["chosen_index"] else " "
        yield f"    {mark} {decision['probabilities'][n]:4.0%}  {decision['options'][n]}" + (
            f" ({', '.join(notes)})" if notes else ""
        )
    for memory in decision["recalled"][: None if stages else 2]:
        yield f"      Recalls: {memory}"
    yield from (f'      Thinks: "{thought}"' for thought in decision["thoughts"] or ())
    if effect := effect_of_shifts(decision):
        yield f"      {effect}"
    if stages and decision["stages"]:
        yield from (f"      Knows: {answer}" for answer in decision["known"])
        for number, stage in enumerate(decision["stages"], start=1):
            yield f"      {number}. {stage['stage'].capitalize()} ({stage['by']}): {stage['text']}"
    elif decision["reason"] and not any(it in decision["reason"] for it in decision["thoughts"] or ()):
        yield f'      "{decision["reason"]}"' + " (worded by code)" * (decision["reason_by"] == "code")


def _tell_diary(day: Row) -> Iterator[str]:
    trips = {trip["seq"]: trip for trip in day["trips"]}
    for stay in day["activities"]:
        place = "" if stay["activity"] == "home" else f" at {stay['place_name']}"
        yield f"  {hhmm(stay['start_s'])}-{hhmm(stay['end_s'])}  {stay['activity']}{place}" + (
            ", found closed" * stay["found_closed"]
        )
        if trip := trips.get(stay["seq"]):
            took, late_s = in_minutes(trip["arrive_s"] - trip["depart_s"]), trip["arrive_s"] - trip["due_s"]
            yield (
                f"{'':15}  {_spaced(trip['mode'])}, {trip['distance_m'] / 1000:.1f} km, {took}"
                + f", {in_minutes(late_s)} late" * (late_s >= 2 * 60)
                + "".join(f", {words}" for mishap, words in _MISHAPS.items() if trip[mishap])
                + ", cut at 04:00" * trip["cut"]
            )
            for leg in day["legs"]:
                if leg["trip_seq"] == trip["seq"] and leg["line"]:
                    stops = f"from {leg['from_stop_name']} to {leg['to_stop_name']}"
                    yield f"{'':15}    {hhmm(leg['start_s'])} {leg['line']} {stops}"


def _shorten(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 3]}..."


def _spaced(label: str) -> str:
    return label.replace("_", " ")
