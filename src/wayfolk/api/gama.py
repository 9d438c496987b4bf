"""Run a study with GAMA as its world."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from wayfolk.api.run import run
from wayfolk.core.clock import dates_from
from wayfolk.core.errors import needs_extra
from wayfolk.core.settings.study import Study
from wayfolk.export.gama import count_dates
from wayfolk.people.town import Town
from wayfolk.runs.manifest import Manifest
from wayfolk.runs.run import Run


def serve_gama(
    study: Study, out: Path, *, port: int, gama_port: int, announce: Callable[[str], None], **options: Any
) -> Run:
    """If GAMA is restarted, the day that was under way is lived again. `options` are those of `run`."""
    with needs_extra("gama", "`wayfolk serve gama`"):
        from wayfolk.servers.gama.link import RestartedError, open_link
        from wayfolk.servers.gama.world import GamaWorld

    def world(study: Study, town: Town) -> GamaWorld:
        assert study.start
        count_dates(dates_from(study.start, study.days, weekdays_only=study.weekdays_only))
        return GamaWorld(link, study, town)

    Manifest.check(out)
    with open_link(port, gama_port, announce) as link:
        while True:
            try:
                return run(study, out, world=world, **options)
            except RestartedError:
                announce(
                    "GAMA was restarted. It runs through the finished days, and the run then carries on."
                )
