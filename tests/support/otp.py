"""A stand-in for OpenTripPlanner. It executes queries under the real schema, with the built-in router."""

import datetime as dt
import json
import threading
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from zoneinfo import ZoneInfo

import graphql
import numpy as np

from wayfolk.core.clock import zero_hour
from wayfolk.core.modes import Mode
from wayfolk.core.settings.sections import Travel
from wayfolk.routing.itineraries import Queries
from wayfolk.routing.router import BuiltInRouter

from support.real import FOLDER

REFERENCE = FOLDER / "reference" / "otp"


@cache
def schema(release):
    data = json.loads((REFERENCE / f"gtfs-{release}.introspection.json").read_text())
    return graphql.build_client_schema(data, assume_valid=True)


@cache
def document(query):
    parsed = graphql.parse(query)
    assert graphql.validate(schema("2.9.0"), parsed) == []
    return parsed


class Planner:
    """`spoil(arguments, connection)` may change a reply, or return a status and a text to send instead."""

    def __init__(self, city, spoil=lambda arguments, connection: None):
        self.timetable, self.router, self.spoil = city.timetable, BuiltInRouter(city, Travel()), spoil
        self.asked, self.instead, self.feed_id = [], threading.local(), "1"

    def respond(self, body):
        self.instead.reply = None
        result = graphql.execute_sync(
            schema("2.9.0"),
            document(body["query"]),
            {"planConnection": self.plan, "feeds": [{"feedId": self.feed_id}]},
            variable_values=body["variables"],
        )
        return self.instead.reply or (200, json.dumps(result.formatted))

    def plan(self, info, **arguments):
        self.asked.append(arguments)
        ((kind, text),) = arguments["dateTime"].items()
        moment, sign = dt.datetime.fromisoformat(text), -1 if kind == "latestArrival" else 1
        date = moment.astimezone(ZoneInfo(self.timetable.timezone)).date()
        zero, window_s = zero_hour(date, self.timetable.timezone), 60 * int(arguments["searchWindow"][2:-1])
        time_s = int(arguments.get("after") or arguments.get("before") or (moment - zero).total_seconds())
        # As the real one does, it repeats each route at its next departure.
        found = self._route(date, arguments, np.array([time_s, time_s + sign * 600]), sign)
        is_within = sign * ((found.depart_s if sign > 0 else found.arrive_s) - time_s) <= window_s
        code = (
            "NO_TRANSIT_CONNECTION_IN_SEARCH_WINDOW" if found.rides.any() and not found.rides[is_within].any()
            else "NO_TRANSIT_CONNECTION" if not len(found)
            else None
        )  # fmt: skip
        connection = {
            "routingErrors": [{"code": code, "description": ""}] if code else [],
            "pageInfo": {"startCursor": str(time_s - window_s), "endCursor": str(time_s + window_s)},
            "edges": [
                {"node": {"legs": self._legs(found[np.array([n])].legs, zero)}}
                for n in np.flatnonzero(is_within)
            ],
        }
        self.instead.reply = self.spoil(arguments, connection)
        return connection

    def _route(self, date, arguments, time_s, sign):
        ends = [
            [np.full(2, arguments[end]["location"]["coordinate"][axis]) for axis in ("longitude", "latitude")]
            for end in ("origin", "destination")
        ]
        modes = arguments["modes"]
        mode = Mode[modes["direct"][0]] if modes["directOnly"] else Mode.TRANSIT
        access = Mode[modes.get("transit", {}).get("access", ["WALK"])[0].removesuffix("_PARKING")]
        return self.router.route(
            date, Queries.between(*ends, time_s, mode=mode, access=access, arrive_by=sign < 0)
        )

    def _legs(self, legs, zero):
        def stop(row):
            return {
                "stop": {"gtfsId": f"1:{self.timetable.stops['stop_id'][int(row)]}"} if row >= 0 else None
            }

        def time(seconds):
            return {"scheduledTime": f"{zero + dt.timedelta(seconds=int(seconds)):%Y-%m-%dT%H:%M:%SZ}"}

        trip_id = self.timetable.trip_ids["trip_id"]
        return [
            {
                "distance": float(legs.distance_m[n]),
                "start": time(legs.start_s[n]),
                "end": time(legs.end_s[n]),
                "from": stop(legs.from_stop[n]),
                "to": stop(legs.to_stop[n]),
                "trip": {"gtfsId": f"1:{trip_id[int(legs.trip[n])]}"}
                if legs.mode[n] == Mode.TRANSIT
                else None,
            }
            for n in range(len(legs))
        ]


@contextmanager
def serving(planner):
    class Handler(BaseHTTPRequestHandler):
        protocol_version, wbufsize = "HTTP/1.1", -1

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status, text = planner.respond(body) if self.path == "/otp/gtfs/v1" else (404, "Not found")
            self.send_response(status)
            self.send_header("Content-Length", str(len(text.encode())))
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *arguments):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
