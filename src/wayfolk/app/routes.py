"""The addresses that the page calls. Whatever takes long answers at once with a job to watch."""

import datetime as dt
import json
from collections.abc import Callable, Iterator
from functools import partial
from importlib import resources
from typing import Any

from pydantic import BaseModel, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from wayfolk.app import panel, setup
from wayfolk.app.folder import BASE
from wayfolk.app.jobs import Job
from wayfolk.app.session import Session
from wayfolk.core.errors import InputError, WayfolkError
from wayfolk.core.progress import Progress
from wayfolk.core.settings.base import ExplainedError
from wayfolk.core.settings.changes import as_change
from wayfolk.llm.model import Json
from wayfolk.report.page import asset, library, shared_script

_MOST_BODY_BYTES = 100_000
_ASSETS = resources.files("wayfolk.app") / "assets"
_SCRIPTS = ("server.js", "city.js", "actions.js", "scenario.js", "people.js", "app.js")
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_OF_A_REPORT = {"Content-Security-Policy": "frame-ancestors 'self'"}
"""It brings the rest of its policy with it."""


class Call(BaseModel):
    """Whatever a request may give, in its address or its body."""

    name: str = ""
    number: int = 0
    date: dt.date | None = None
    text: str = ""
    accepted: bool = False
    """The user has seen the cost."""
    sample: str = ""
    osm: str = ""
    gtfs: list[str] = []
    settings: dict[str, str | int | float | None] = {}
    change: dict[str, Any] = {}


def routes_of(session: Session) -> list[Route]:
    folder, jobs = session.folder, session.jobs

    def create_study(call: Call, progress: Progress) -> None:
        if call.sample:
            setup.start_from_sample(folder, call.sample, progress)
        else:
            setup.start_from_files(folder, call.osm, call.gtfs, progress)

    def travellers(call: Call) -> Json:
        run = session.run_called(call.name)
        return panel.travellers(run, session.model_of(run), call.date)

    def ask(call: Call) -> Job:
        run = session.run_called(call.name)
        return jobs.start("Asking", partial(session.ask, run, call.number, call.text, call.accepted))

    calls: dict[str, Callable[[Call], Any]] = {
        "GET /state": lambda _: session.state(),
        "GET /jobs/{number:int}": lambda it: jobs.get(it.number),
        "DELETE /jobs": lambda _: jobs.cancel(),
        "POST /study": lambda it: jobs.start("Checking the files", partial(create_study, it)),
        "PATCH /study": lambda it: setup.change_settings(folder, it.settings),
        "POST /study/open": lambda _: jobs.start("Preparing the city", session.open),
        "GET /map": lambda _: session.layers.of_the_city(),
        "GET /map/loads": lambda _: session.layers.loads(session.run_called(BASE)),
        "GET /scenarios/{name}": lambda it: session.scenario(it.name),
        "POST /scenarios/{name}/changes": lambda it: session.add(it.name, [as_change(it.change)]),
        "DELETE /scenarios/{name}/changes/{number:int}": lambda it: session.remove(it.name, it.number),
        "POST /scenarios/{name}/draft": lambda it: jobs.start(
            "Reading your sentence", partial(session.draft, it.name, it.text, it.accepted)
        ),
        "POST /scenarios/{name}/answer": lambda it: jobs.start(
            "Finding the answer", partial(session.answer, it.name, it.accepted)
        ),
        "POST /scenarios/{name}/report": lambda it: jobs.start(
            "Making the report", partial(session.report, it.name, it.accepted)
        ),
        "GET /scenarios/{name}/people": travellers,
        "GET /scenarios/{name}/people/{number:int}": lambda it: panel.member(
            session.run_called(it.name), it.number, it.date
        ),
        "POST /scenarios/{name}/people/{number:int}/questions": ask,
    }

    async def upload(request: Request) -> Response:
        size = int(request.headers.get("content-length", 0))
        return _as_json(await folder.receive(request.path_params["name"], request.stream(), size))

    def report(request: Request) -> Response:
        return FileResponse(
            session.page(request.path_params["name"], request.path_params["page"]), headers=_OF_A_REPORT
        )

    return [
        *_files(),
        *(
            Route(path, partial(_answer, it), methods=[verb])
            for key, it in calls.items()
            for verb, path in [key.split()]
        ),
        Route("/inputs/{name}", upload, methods=["PUT"]),
        Route("/runs/{name}/{page}.html", report),
    ]


def explain(_: Request, error: Exception) -> Response:
    return _as_json({"error": str(error)}, status=400)


FAULTS = dict.fromkeys((WayfolkError, ExplainedError, OSError), explain)


def _files() -> Iterator[Route]:
    def own(*names: str) -> str:
        return "\n".join((_ASSETS / name).read_text("utf-8") for name in names)

    texts: dict[str, Callable[[], str]] = {
        "": lambda: own("app.html"),
        "app.css": lambda: "\n".join((library("maplibre.css"), asset("page.css"), own("app.css"))),
        "app.js": lambda: "\n".join((shared_script(), own(*_SCRIPTS))),
        "maplibre.js": lambda: library("maplibre.js"),
        "plotly.js": lambda: library("plotly.js"),
    }
    for name, text in texts.items():
        kind = _TYPES[name.partition(".")[2] or "html"]
        yield Route(f"/{name}", lambda _, text=text, kind=kind: Response(str(text()), media_type=kind))


async def _answer(work: Callable[[Call], Any], request: Request) -> Response:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _MOST_BODY_BYTES:
            raise InputError(f"The request is over {_MOST_BODY_BYTES:,} bytes. Make it shorter.")
    try:
        given = Call.model_validate_json(body or b"{}").model_dump(exclude_unset=True)
        call = Call.model_validate(given | dict(request.query_params) | request.path_params)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"The request cannot be read at {fault['loc']}: {fault['msg']}.") from None
    return await run_in_threadpool(lambda: _as_json(work(call)))


def _as_json(content: object, status: int = 200) -> Response:
    text = json.dumps(
        content, separators=(",", ":"), default=lambda it: vars(it) if isinstance(it, Job) else str(it)
    )
    return Response(text, status, media_type="application/json")
