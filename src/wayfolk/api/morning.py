"""Open a study's mornings for tools to explore. No model is asked: people's plans are drawn by the prior."""

import datetime as dt

from wayfolk.core.progress import Progress
from wayfolk.core.settings.study import Study
from wayfolk.minds.decision_log import Record
from wayfolk.minds.minds import Minds
from wayfolk.runs.checkpoints import read_checkpoint
from wayfolk.runs.run import Run
from wayfolk.simulation.day import plan_morning
from wayfolk.simulation.response import with_responses
from wayfolk.simulation.simulation import Simulation
from wayfolk.simulation.travel_model import TravelModel
from wayfolk.tools.snapshot import Snapshot


def open_morning(source: Study | Run, progress: Progress) -> Snapshot:
    """Return a study's first morning, or the one after a run's last day."""
    if isinstance(source, Study):
        prepared = TravelModel(source.without_a_model().changed(days=1), progress=progress)
        return morning_of(prepared, prepared.dates[0])
    prepared = TravelModel.of_run(source, progress, more_days=1)
    return morning_of(prepared, prepared.dates[-1], source if source.dates else None)


def morning_of(prepared: TravelModel, date: dt.date, past: Run | None = None) -> Snapshot:
    simulation = Simulation(
        prepared, Minds(prepared.study.without_a_model(), prepared.town), prepared.world()
    )
    state = prepared.first_state()
    if past:
        state = state.restored(saved := read_checkpoint(past.folder, past.dates[-1]))
        simulation.world.restore(saved.get("world", {}))
    if prepared.timeline.effects_on(date):
        state = with_responses(prepared, prepared.calibrated(state, date), date, simulation.minds)
    return plan_morning(simulation, prepared.assess(state, date), past, Record())
