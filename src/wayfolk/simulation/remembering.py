"""The night: what a lived day leaves for tomorrow."""

from dataclasses import replace

from wayfolk.minds.decision_log import Record
from wayfolk.minds.mind import Experiences, Reflection
from wayfolk.minds.minds import Minds
from wayfolk.planning.situation import Situation, State
from wayfolk.runs.run import Run
from wayfolk.simulation.learning import encounters, learn, nights_after
from wayfolk.simulation.narration import memories_of, observations_of
from wayfolk.simulation.simulation import FEWEST_IN_A_BATCH, Simulation
from wayfolk.simulation.travel import LivedDay


def remember(
    simulation: Simulation, situation: Situation, lived: LivedDay, record: Record, past: Run | None
) -> tuple[State, list[tuple[int, str, str]]]:
    """Everyone learns in arrays. The panel also puts the day into words, and reflects on it."""
    experience, city, rows = learn(situation, lived, record.lessons), situation.town.city, []
    if len(panel := simulation.minds.panel):
        rides, count = encounters(lived, city), 1 + len(past.dates if past else ())
        days = [
            Experiences(
                person,
                count,
                observations,
                memories_of(person, situation.date, lived, rides[rides.person == person], experience, city),
            )
            for person, observations in observations_of(panel, lived, city).items()
        ]
        batches = [
            days[first : first + FEWEST_IN_A_BATCH] for first in range(0, len(days), FEWEST_IN_A_BATCH)
        ]
        done = [one for batch in simulation.map(_reflect, situation, batches) for one in batch]
        for day, reflection in sorted(done, key=lambda pair: pair[0].person):
            situation.state.store.put(day.person, reflection.memories)
            told = [*(("observation", text) for text in day.observations), *reflection.new]
            rows += [(day.person + 1, kind, text) for kind, text in told]
    experience.fade()
    nights, today = nights_after(lived), situation.date.toordinal()
    return replace(situation.state, experience=experience, nights=nights, yesterday=today), rows


def _reflect(
    situation: Situation, minds: Minds, days: list[Experiences]
) -> list[tuple[Experiences, Reflection]]:
    own = [[day for day in days if minds.of_person[day.person] == n] for n in range(len(minds.all))]
    each = ((its, mind.reflect(its, situation)) for mind, its in zip(minds.all, own, strict=True) if its)
    return [pair for its, reflections in each for pair in zip(its, reflections, strict=True)]
