"""The commands that serve a city to other programs."""

import threading
import webbrowser
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from wayfolk.cli.console import progress_bars, say
from wayfolk.cli.flags import (
    OUT_FOLDER,
    AsJson,
)
from wayfolk.cli.simulate import run_and_tell
from wayfolk.core.errors import InputError, suggest

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Serve a city to other programs.")


def open_app(
    folder: Annotated[
        Path, Argument(metavar="[FOLDER]", help="Where the study, its scenarios and their runs are kept.")
    ] = Path(),
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 is any that is free.")] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """Ask what-if questions on a map, in your browser."""
    from wayfolk.app.server import serve

    def announce(address: str) -> None:
        say(address)
        say("Open that address in a browser on this computer. Ctrl+C stops the app.", err=True)
        if not no_browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    serve(folder, port, announce=announce)


@app.command()
def mcp(
    source: Annotated[Path, Argument(metavar="STUDY.toml|RUN", help="A study file, or a run folder.")],
    suite: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="temporal, spatial, environment, memory, social or experience. "
            "Repeat the flag for more. [default: all]",
        ),
    ] = None,
    port: Annotated[
        int | None, Option(metavar="N", min=0, max=65535, help="Serve streamable HTTP here, and not stdio.")
    ] = None,
    host: Annotated[
        str, Option(metavar="H", help="Any but loopback needs a token in WAYFOLK_MCP_TOKEN.")
    ] = "127.0.0.1",
    reviews: Annotated[
        Path | None, Option(metavar="F", help="A new CSV file to keep the reviews in.")
    ] = None,
    scenarios: Annotated[
        Path | None, Option(metavar="DIR", help="Let clients draft scenarios, and run them into this folder.")
    ] = None,
) -> None:
    """Serve the tools over MCP: on a study's first morning, or the one after a run's last day."""
    from wayfolk.api.morning import open_morning
    from wayfolk.api.what_if import WhatIf
    from wayfolk.core.settings.models import SUITES
    from wayfolk.core.settings.study import Study
    from wayfolk.runs.run import open_run
    from wayfolk.servers.mcp import explorable, serve_http, token_for

    suites: list[Any] = [name.lower() for name in suite or SUITES]
    if unknown := [name for name in suites if name not in SUITES]:
        raise InputError(f"There is no suite called {unknown[0]!r}. {suggest(unknown[0], SUITES)}")
    if reviews and reviews.exists():
        raise InputError(f"{reviews} exists already, and is left alone. Give another --reviews.")
    if port is not None:
        token_for(host)  # Refuses before the city is read.
    elif host != "127.0.0.1":
        raise InputError("--host is for HTTP. Give --port too, or leave it out.")

    with progress_bars() as progress:
        served = open_run(source) if source.is_dir() else Study.read(source)
        morning = open_morning(served, progress)
    server = explorable(morning, suites, reviews=reviews)
    if scenarios:
        WhatIf(served, scenarios).add_to(server)
    if port is None:
        say(f"Serving the morning of {morning.date} on stdio.", err=True)
        server.run("stdio")
    else:
        serve_http(
            server,
            host,
            port,
            announce=lambda url: say(f"Serving the morning of {morning.date} at {url}", err=True),
        )


@app.command()
def gama(
    study_file: Annotated[
        Path, Argument(metavar="STUDY.toml", help="The study that GAMA's files were exported from.")
    ],
    out: Annotated[Path, OUT_FOLDER],
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="Where GAMA calls Wayfolk.")] = 8002,
    gama_port: Annotated[
        int, Option(metavar="N", min=1, max=65535, help="Where GAMA's WebSocket listens.")
    ] = 3001,
    as_json: AsJson = False,
) -> None:
    """Run a study with GAMA as its world. Start this first, and then GAMA's experiment."""
    from wayfolk.api.gama import serve_gama
    from wayfolk.core.settings.study import Study

    study = Study.read(study_file)
    run_and_tell(
        partial(serve_gama, port=port, gama_port=gama_port, announce=partial(say, err=True)),
        study,
        out,
        as_json=as_json,
    )
