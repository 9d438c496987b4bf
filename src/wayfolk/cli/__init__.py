"""The `wayfolk` command: parse, call, print. Commands import what they need when run, so help is quick."""

import logging
import sys
from collections.abc import Sequence
from typing import Annotated, NoReturn

import typer

from wayfolk.cli import (
    calibration,
    comparison,
    evaluation,
    evidence,
    inputs,
    models,
    research,
    results,
    routes,
    scenario,
    serve,
    simulate,
)
from wayfolk.cli.console import say
from wayfolk.core.errors import InputError, WayfolkError

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)
for command in (
    simulate.demo,
    serve.open_app,
    inputs.init,
    inputs.check,
    simulate.run,
    routes.route,
    inputs.fit,
    calibration.calibrate,
    results.explain,
    evaluation.evaluate,
    scenario.scenario,
    comparison.compare,
    comparison.appraise,
    evidence.evidence,
    results.report,
    results.export,
    models.probe,
    models.ledger,
    models.templates,
    research.train,
    research.experiment,
):
    app.command(command.__name__.removeprefix("open_"))(command)
app.add_typer(serve.app, name="serve")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib import metadata

        say(f"wayfolk {metadata.version('wayfolk')}")
        raise typer.Exit


@app.callback()
def wayfolk(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Synthetic people who plan their days with a language model and travel a real city."""


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(f"Warning: {record.getMessage()}", err=True)


_WARNINGS = _Warnings()


def main(arguments: Sequence[str] | None = None) -> None:
    """Exit with 2 for bad input, and with 1 for any other failure that Wayfolk can explain."""
    logging.getLogger("wayfolk").addHandler(_WARNINGS)
    try:
        app(arguments, prog_name="wayfolk")
    except WayfolkError as error:
        _fail(str(error), 2 if isinstance(error, InputError) else 1)
    except OSError as error:
        subject, cause = error.filename or "A file", error.strerror or error
        _fail(f"{subject} cannot be used ({cause}). Check its path, its permissions and the free space.", 1)
    except MemoryError:
        _fail("There is not enough memory. Lower --people or --workers, or cut the map to the study area.", 1)


def _fail(message: str, status: int) -> NoReturn:
    say(f"Error: {message}", err=True)
    sys.exit(status)
