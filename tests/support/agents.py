"""What a stand-in server does as an agent, given the brief, its calls and their results, and the offer."""

import json

MEAL = {"activity": "dining", "start": "20:30", "minutes": 45}
THOUGHTS = {"situation": "An ordinary day.", "constraints": "Work.", "options": [MEAL]}
_IDLE = {
    "think": THOUGHTS,
    **{
        tool: {} for tool in ("get_weather", "find_patterns", "list_meetings", "list_reviews", "get_schedule")
    },
    "search_places": {"query": "bread", "activity": "shopping", "open_at": "12:00"},
}


def stop(activity, place, start, minutes=30):
    return {"activity": activity, "place": place, "start": start, "minutes": minutes}


def outline(*stops):
    options = [{name: it[name] for name in it if name != "place"} for it in stops]
    return "think", THOUGHTS | {"options": options}


def plan(*stops, mode="car_passenger"):
    """With no stop, it stays at home. There are modes to spare, since the duties may make more tours."""
    return "submit_plan", {
        "evaluation": "A meal suits.",
        "places": {it["activity"]: it["place"] for it in stops},
        "modes": {f"tour {number}": mode for number in range(1, 6) if stops},
        "reason": "I am hungry.",
    }


def day(*stops):
    return outline(*stops), plan(*stops)


def idle(offered):
    """Do the least that a phase asks."""
    return next(call for call in _IDLE.items() if call[0] in offered)


def diner(brief, made, offered):
    """Goes to any duty, and to a restaurant that it looks up."""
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
    return plan(*(stop("dining", place["name"], "20:30") for places in found for place in places[:1]))


def scripted(*calls):
    """Makes each of these calls when its phase comes, and stays with the last."""

    def agent(brief, made, offered):
        left = list(calls)
        for tool, _ in made:
            if done := next((call for call in left if call[0] == tool), None):
                left.remove(done)
        return next((call for call in left or calls[-1:] if call[0] in offered), None) or idle(offered)

    return agent
