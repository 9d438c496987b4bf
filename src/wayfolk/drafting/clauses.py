"""Cut a request into clauses, and tell from its words which kinds of change each could be.

A small model fills in whatever it is offered. So it gets one clause at a time, and only the kinds that fit.
"""

import re
from dataclasses import dataclass

from wayfolk.city.city import City
from wayfolk.drafting.names import SIGNS, with_signs_for_names
from wayfolk.drafting.times import is_a_time, without_times

CANNOT = "cannot"
EVERY = r"every (?!bus|tram|line|route|service|vehicle|day|week)(?:\S+ ){0,4}?(?:min|hour)|hourly"

_ENDS = (
    r"clos(?:e[sd]?|ing|ure)\b|shut|suspen|withdr|\bax(?:e|ing)|scrap|cancel|remov|seal"
    r"|discontinu|\bdrop|stop\w* (?:run|call|serv|at\b)|no longer|\bcut|\bban|\bbar\w* |block|\boff\b"
    r"|skip|\bnot? |n't|\blos[eit]|ceas|curtail|(?:car|traffic)-free|\bpull|\brid of|delet|abolish"
    r"|out of|unavailable|do(?:es)? without|pedestriani|bypass|miss"
)
_MONEY = r"[£$€]|\dp\b|pound|pence|euro|dollar|free|pric|cost|charg|\bpay|cheap|dear|expensive"
_CUES = {
    "close_line": (_ENDS, r"LINE|\b(?:line|route|service|bus|tram|\d+[A-Z]?\b(?! ?k?m\b|\.\d)|[A-Z]\d*\b)"),
    "close_stop": (_ENDS, r"STOP|\bstop\b|station|\bcall|\bserv(?:e|ing)"),
    "close_road": (_ENDS, r"ROAD|\b(?:road|street|lane|bridge|traffic|cars?|driv|motor|pedestrian)"),
    "close_place": (r"clos(?:e[sd]?|ing|ure)\b|shut|\blos[eit]|\bopen|business|dark|out of use|demolish",),
    "frequency": (
        rf"{EVERY}|often|frequen|headway|as many|(?:more|fewer|extra) "
        r"(?:bus|tram|train|dep)|interval|timetable|the service|of (?:buses|departures)|minute service|wait",
    ),
    "speed": (r"fast|quick|slow|speed(?! limit)|sped|(?:journey|running|travel) time",),
    "delay": (r"\blate\b|delay|behind|h[eo]lds? .*\bup\b|\bsets? .*\bback|later",),
    "add_line": (
        r"\b(?:add|new|introduc|start|launch|creat|open|set up|link|connect|shuttle)"
        r"|\b(?:run|on|trial|try) an?\b",
        r"between|from\b.*\bto\b|\bvia\b|link|connect|calling|serving|stopping|STOP.*STOP",
    ),
    "fare": (
        r"\bfare|ticket|for nothing|(?:bus|tram|rid[ei]|transport|transit|LINE|passenger)",
        r"\bfare|ticket|nothing|" + _MONEY,
    ),
    "parking_price": (r"\bpark(?:ing)?\b",),
    "toll": (
        r"toll|cordon|levy|congestion|ROAD|\b(?:cars?|driv|motor|vehicle|enter)",
        r"toll|levy|fee\b|" + _MONEY,
    ),
    "weather": (r"rain|mm\b|degree|°|\d ?[cf]\b|temperature|freez|celsius",),
    "event": (
        r"\b(?:people|visitors|fans|spectators|supporters|crowd|attend|guests|runners|fair|festival|concert|match|event)",
        r"\d|thousand|hundred|dozen",
    ),
    "news": (
        r"QUOTE|\b(?:hear|tell|told|news|announce\b|rumou?r|warn(?!ing)|learn|inform|word|message|publici|spread)",
    ),
    "situation": (
        r"strike|walk\w* ?out|industrial|lockdown|holiday|demic|virus|outbreak|snow|storm|heat|smog"
        r"|pollut|wind|rain|fuel|petrol|christmas|situation|\bhot\b|\bcold",
    ),
    "road_speed": (
        r"speed limit|\d ?(?:mph|km/h|kph)",
        r"limit|mph|zone|ROAD|\b(?:streets?|roads?|cars?|traffic)\b",
    ),
    "road_lanes": (r"(?<!cycle )(?<!bike )\blanes?\b|\bwiden|\bnarrow",),
    "add_road": (
        r"\b(?:new|build|construct|add|open)\w*(?: an?| new|(?: |-)(?:relief|link|foot|cycle|road|and|walking"
        r"|cycling|pedestrian))* ?(?:road|street|bridge|path|bypass|tunnel)\b",
    ),
    "cycle_route": (r"(?:cycle|bike|cycling) ?(?:track|lane|route|way)|protect\w* (?:for )?(?:cycl|bik)",),
    "development": (
        r"(?:\d|thousand|hundred) (?:[a-z]+ ){0,2}(?:homes|houses|flats|dwellings|apartments|jobs)\b",
    ),
    CANNOT: (r"\b(?:build|construct|plant)",),
}
"""A kind fits a clause that matches all of its patterns."""
_BUILT = ("development", "add_road", "cycle_route", "road_lanes", "road_speed")
_MEANINGS = {sign: word for word, sign in SIGNS.items()}
_BREAK = re.compile(
    r"[;.!?] (?:[Aa]nd |[Aa]lso,? |[Tt]hen )?|,? (?:and|while|but|then|plus|so that) (?:then |also )?|, "
)
_GOES_ON = re.compile(
    r"(?i)^(?:with|only|running|calling|which|its? |nobody|no one|run it"
    r"|(?:cover|put on|lay on).*shuttle)|replac"
)
_DETAIL = re.compile(
    r"(?i)\d|LINE|STOP|ROAD|PLACE|warn|notice|told|announce|cycl|bik|that day|see |what|show"
)


@dataclass(frozen=True)
class Clause:
    text: str
    masked: str
    """With LINE, STOP, ROAD or PLACE for each name that the city has, and QUOTE for what is quoted."""
    opening: str
    """Dates or hours with which the whole request begins."""

    @property
    def kinds(self) -> list[str]:
        """A clause that fits none may be any."""
        return _kinds_in(self.masked) or list(_CUES)


def clauses_of(request: str, city: City, left_out: list[str]) -> list[Clause]:
    """Add to `left_out` whatever is joined on with "and", and is neither a change nor a detail of one."""
    opening, _, rest = request.partition(", ")
    opening, request = (f"{opening}, ", rest) if rest and is_a_time(opening) else ("", request)
    signs = with_signs_for_names(
        re.sub('"[^"]*"|\u201c.*?\u201d', lambda it: SIGNS["QUOTE"] * len(it[0]), request), city
    )

    def masked(start: int, end: int) -> str:
        return re.sub(f"([{''.join(SIGNS.values())}])\\1*", lambda it: _MEANINGS[it[1]], signs[start:end])

    breaks = list(_BREAK.finditer(signs))
    pieces = list(
        zip([0, *(it.end() for it in breaks)], [*(it.start() for it in breaks), len(request)], strict=True)
    )
    spans = [pieces[0]]
    for (start, end), gap in zip(pieces[1:], breaks, strict=True):
        before, words = _kinds_in(masked(*spans[-1])), masked(start, end)
        if _is_another(before, _kinds_in(words), words, gap[0]):
            spans.append((start, end))
            continue
        is_strange = not (_kinds_in(words) or _DETAIL.search(words)) and len(without_times(words).split()) > 3
        if before and is_strange and " and " in gap[0] and "news" not in before:
            left_out.append(f"{request[start:end]!r} was not understood as a change.")
        spans[-1] = (spans[-1][0], end)
    return [Clause(request[start:end], masked(start, end), opening) for start, end in spans]


def _is_another(before: list[str], kinds: list[str], words: str, gap: str) -> bool:
    if not (before and kinds) or _GOES_ON.search(words) or (kinds == [CANNOT] and "while" in gap):
        return False
    if before == kinds == ["development"] and "PLACE" not in words and "STOP" not in words:
        return False
    is_its_timetable = "add_line" in before and "LINE" not in words and {*kinds} <= {"frequency", "speed"}
    is_one_forecast = {*before, *kinds} <= {"weather", "situation"} and "weather" in {*before} & {*kinds}
    return not (
        is_its_timetable or is_one_forecast or (gap == ", " and ({*kinds} <= {*before} or "news" in before))
    )


def _kinds_in(masked: str) -> list[str]:
    text = re.sub(r"\b[A-Z][a-z]+|(?<=\d) ?[CF]\b", lambda it: it[0].lower(), without_times(masked))
    kinds = [kind for kind, cues in _CUES.items() if all(re.search(it, text) for it in cues)]
    # What is built or marked out is said in words that other kinds use too, such as "new" and "remove".
    kinds = [it for it in kinds if it != "road_speed" or "add_line" not in kinds]
    built = [it for it in _BUILT if it in kinds]
    if built and "news" not in kinds:
        return built[:1]
    if "replac" in text.lower():
        kinds = [it for it in kinds if it not in ("add_line", "frequency")]
    # Words such as "cut" and "no" close something only where nothing more particular is meant.
    elif (
        {"fare", "toll", "parking_price", "delay", "speed"} & {*kinds}
        and not re.search("(?i)clos|shut", text)
    ) or ("frequency" in kinds and re.search(rf"{EVERY}|\bby\b|%|hal[fv]", text)):
        kinds = [it for it in kinds if not it.startswith("close")]
    return (
        ["news"]
        if "QUOTE" in text and "news" in kinds and "add_line" not in kinds and "event" not in kinds
        else kinds
    )
