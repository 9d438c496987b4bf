"""The command that drafts a scenario from a sentence."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wayfolk.cli.console import progress_bars, say, say_json
from wayfolk.cli.flags import AsJson, BaseUrl, ModelName, StudyFile, given
from wayfolk.core.errors import InputError


def scenario(
    study_file: StudyFile,
    text: Annotated[str, Argument(metavar="TEXT", help="What changes, in plain English and in quotes.")],
    out: Annotated[Path, Option(metavar="F", help="The scenario file to write.")],
    model: ModelName = None,
    base_url: BaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Turn a sentence into a checked scenario file, and say what was understood and what was not."""
    from wayfolk.api.scenario import draft_scenario
    from wayfolk.core.files import write_text
    from wayfolk.core.settings.study import Study

    if out.exists():
        raise InputError(f"{out} exists already, and is left alone. Give another --out.")
    study = Study.read(study_file, **given(model=model, base_url=base_url or None))
    with progress_bars() as progress:
        found = draft_scenario(study, text, progress)
    if not found.changes:
        raise InputError(
            f"Nothing in the request became a change, so no file was written. {' '.join(found.left_out)} "
            "Put it another way, or write the file by hand."
        )
    write_text(out, found.as_file())
    if as_json:
        say_json(found.as_json() | {"file": out})
        return
    for heading, lines in (
        ("Understood", found.changes),
        ("Assumed", found.notes),
        ("Left out", found.left_out),
    ):
        if lines:
            say(f"{heading}:", *(f"  {line}" for line in lines))
    command = shlex.join(["wayfolk", "run", str(study_file), "--scenario", str(out), "--out", "DIR"])
    say("", f"Wrote {out}. Read it, and then run: {command}")
