"""Open a study's first morning, or the one after a run's last day, for tools to explore."""

from dataclasses import replace

from wayfolk.api.wiring import wire, wire_again
from wayfolk.core.progress import Progress
from wayfolk.core.settings.study import Study
from wayfolk.core.threads import available_cores
from wayfolk.minds.minds import Minds
from wayfolk.minds.remembering import read_banks
from wayfolk.runs.checkpoints import read_checkpoint
from wayfolk.runs.run import Run
from wayfolk.tools.snapshot import Snapshot


def open_morning(source: Study | Run, progress: Progress) -> Snapshot:
    """No model is asked: what people mean to do that day is drawn by the prior."""
    past = source if isinstance(source, Run) and source.dates else None
    if isinstance(source, Run):
        parts = wire_again(source, progress, more_days=1)
    else:
        parts = wire(source.without_a_model().changed(days=1), threads=available_cores(), progress=progress)
    simulation, banks = parts.simulation(Minds(parts.study, parts.town, parts.climate, None, progress)), {}
    if past:
        states = read_checkpoint(past.folder, past.dates[-1])
        simulation.restore(states)
        banks = read_banks(states["words"]) if "words" in states else {}
    return replace(simulation.wake(parts.dates[-1], past), memories=banks)
