"""A run's summary, in words."""

from collections.abc import Iterator
from typing import Any

from wayfolk.core.clock import count_of


def summary_lines(summary: dict[str, Any]) -> Iterator[str]:
    counts, dates, usage = summary["counts"], summary["dates"], summary["model_usage"]
    people = "1 person" if summary["people"] == 1 else f"{summary['people']:,} people"
    yield f"{people} lived {count_of(len(dates), 'day')}, {dates[0]} to {dates[-1]}, in {summary['folder']}."
    yield f"They made {count_of(counts['trips'], 'trip')}, {summary['trips_per_day']} a person a day."
    yield from ("", f"  {'mode':<14}{'share':>7}{'median km':>11}{'minutes':>9}")
    for mode, row in summary["modes"].items():
        yield f"  {mode:<14}{row['share']:>7.1%}{row['median_km']:>11.1f}{row['median_minutes']:>9.0f}"
    yield ""
    yield (
        f"Days:      {counts['person_days'] - counts['invalid_days']:,} of {counts['person_days']:,} valid, "
        f"{counts['repaired_days']:,} after repair; {count_of(counts['fallback_trips'], 'fallback trip')}, "
        f"{counts['cut_trips']:,} cut at 04:00"
    )
    yield (
        f"Mishaps:   {count_of(counts['missed'], 'vehicle')} missed, {counts['cancelled']:,} cancelled, "
        f"{counts['refused']:,} full; "
        f"{count_of(counts['found_closed'], 'place')} found closed, "
        f"{counts['dropped_on_the_way']:,} given up"
    )
    outsiders = "".join(
        f"; {count_of(count, role)}" for role, count in summary["roles"].items() if role != "resident"
    )
    share = summary["outside_share"]
    yield f"Outside:   {share['beyond']:.0%} of trips leave the map or lie beyond it{outsiders}"
    if counts["outside_trips"]:
        rides = counts.get("outside_transit_trips", 0) / max(counts.get("transit_trips", 0), 1)
        yield f"Estimated: {share['distance']:.0%} of the distance, and part of {rides:.0%} of transit trips"
    if gaps := list(summary["traffic"].values()):
        routes, demand = (max(day[name] for day in gaps) for name in ("route_gap", "demand_gap"))
        yield f"Traffic:   from equilibrium by at most {routes:.2%} in routes and {demand:.1%} in demand"
    yield f"Totals:    for {summary['stand_for']}"
    if fitted := ", ".join(summary["calibrated_to"]).replace("_", " "):
        yield f"Behaviour: calibrated to {fitted}; `wayfolk evaluate` scores it"
    elif summary["profile"] in ("montpellier", "us"):
        yield f"Behaviour: borrowed from the profile {summary['profile']}, and not locally validated"
    yield f"Decisions: {', '.join(f'{count:,} {who}' for who, count in summary['decided_by'].items())}"
    if summary["model"]:
        yield (
            f"Model:     {summary['model']}; {count_of(usage['calls'], 'call')} "
            f"({usage['cached_calls']:,} from the cache), "
            f"{usage['prompt_tokens']:,} prompt and {usage['output_tokens']:,} output tokens, "
            f"{usage['seconds']:.0f} s"
            + ("" if summary["money"] is None else f"; cost {summary['money']:,.2f}")
        )
    if usage["repaired_calls"] or usage["failed_calls"]:
        yield (
            f"Failures:  {usage['repaired_calls']:,} calls repaired, {usage['failed_calls']:,} given up; "
            f"{count_of(counts['fallback_decisions'], 'decision')} fell back (`wayfolk ledger` has more)"
        )
    if counts["plans"]:
        yield (
            f"Agents:    {count_of(counts['plans'], 'plan')}: "
            f"{counts['plans_corrected']:,} corrected by the model, "
            f"{counts['plans_repaired']:,} by code, {counts['plans_failed']:,} failed; "
            f"{count_of(counts['tool_calls'], 'tool call')}, {counts['tool_errors']:,} in error"
        )
    if counts["reasons"]:
        yield (
            f"Reasoning: the model thought over {counts.get('reasoned', 0):,} of "
            f"{count_of(counts['reasons'], 'choice')}, "
            f"which changed {counts.get('changed_by_reasoning', 0):,}; "
            f"{count_of(counts['rejected_reflections'], 'reflection')} rejected"
        )
    if summary["warnings"]:
        yield from (
            "",
            "Warnings (`wayfolk check` shows examples):",
            *(f"  {warning}" for warning in summary["warnings"]),
        )
