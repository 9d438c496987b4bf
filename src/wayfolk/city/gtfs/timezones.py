"""Find the one time zone of all agencies. Zones count as one if their clocks agree while the feeds run."""

import datetime as dt
from zoneinfo import available_timezones

from wayfolk.city.gtfs.archive import Archive
from wayfolk.core.clock import zero_hour
from wayfolk.core.errors import InputError

_NOT_ZONES = {"localtime", "Factory"}
# Some feeds write "always" as 1970 to 9999, and neighbours that agree today have not always done so.
_COMPARED = dt.date(2010, 1, 1), dt.date(2050, 1, 1)


def read_timezones(archive: Archive) -> list[str]:
    """Return the zones that a feed's agencies name, each once."""
    given = archive.table("agency.txt", ["agency_timezone"], needed=True)["agency_timezone"].drop_nulls()
    known = {zone.lower(): zone for zone in available_timezones() - _NOT_ZONES}
    names = given.unique().sort().to_list() or [""]
    if unknown := [name for name in names if name.lower() not in known]:
        raise InputError(
            f"{archive.name('agency.txt')} gives the time zone {unknown[0]!r}, which does not exist. "
            "Set agency_timezone to a name such as Europe/Paris."
        )
    return [known[name.lower()] for name in names]


def shared_timezone(zones: dict[str, list[str]], spans: dict[str, tuple[dt.date, dt.date] | None]) -> str:
    """Return a zone in which every feed's times stay what they are. Both arguments go by feed."""
    named = [(feed, zone) for feed in sorted(zones) for zone in zones[feed]]
    clashes = []
    for _, shared in named:
        dates = [_first_difference(shared, zone, spans[feed]) for feed, zone in named]
        if not any(dates):
            return shared
        clashes += [date for date in dates if date]
    listing = ", ".join(f"{feed} in {zone}" for feed, zone in named)
    raise InputError(
        f"The agencies are in different time zones, whose clocks differ on {min(clashes)}: {listing}. "
        "Correct agency_timezone in agency.txt, or give feeds that share a zone."
    )


def _first_difference(zone: str, other: str, span: tuple[dt.date, dt.date] | None) -> dt.date | None:
    if zone == other or not span:
        return None
    first = min(max(span[0], _COMPARED[0]), span[1])
    last = max(min(span[1], _COMPARED[1]), first)
    dates = (first + dt.timedelta(days) for days in range((last - first).days + 1))
    return next((date for date in dates if zero_hour(date, zone) != zero_hour(date, other)), None)
