"""What a stand-in server does as an agent, given the brief, its calls and their results, and the offer."""

import json
import re

MEAL = {"activity": "dining", "start": "20:30", "end": "21:15"}
THOUGHTS = {"situation": "An ordinary day.", "constraints": "Work.", "options": [MEAL]}
_IDLE = {
    "think": THOUGHTS,
    **{
        tool: {} for tool in ("get_weather", "find_patterns", "list_meetings", "list_reviews", "get_schedule")
    },
    "describe_area": {"near": "home"},
}


def stop(activity, place, start, end, mode="car_passenger"):
    return {"activity": activity, "place": place, "start": start, "end": end, "mode": mode}


def plan(*stops):
    return "submit_plan", {"evaluation": "A meal suits.", "stops": list(stops), "reason": "I am hungry."}


def idle(offered):
    """Do the least that a phase asks."""
    return next(call for call in _IDLE.items() if call[0] in offered)


def diner(brief, made, offered):
    """Goes to any duty, and then to a restaurant that it looks up."""
    found = [json.loads(result)["places"] for tool, result in made if tool == "search_places"]
    if "search_places" in offered and not found:
        return "search_places", {
            "query": "dinner",
            "activity": "dining",
            "open_at": "20:30",
            "radius_m": 9000,
        }
    if "submit_plan" not in offered:
        return idle(offered)
    duties = re.findall(r"due for (\w+) at (.*) from (\S+) to (\S+)\.", brief)[:1]
    meal = [stop("dining", place["place_id"], "20:30", "21:15") for places in found for place in places[:1]]
    return plan(*(stop(*duty) for duty in duties if duty[3] < "19:30"), *meal)


def scripted(*calls):
    """Makes each of these calls when its phase comes, and stays with the last."""

    def agent(brief, made, offered):
        left = list(calls)
        for tool, _ in made:
            if done := next((call for call in left if call[0] == tool), None):
                left.remove(done)
        return next((call for call in left or calls[-1:] if call[0] in offered), None) or idle(offered)

    return agent
