"""What each experiment compares. Every arm is a variant of the user's study, or a source of diaries."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from wayfolk.core.errors import InputError, suggest
from wayfolk.core.settings.models import SUITES
from wayfolk.core.settings.study import Study
from wayfolk.core.text import Reading
from wayfolk.evaluation.diaries import read_activitysim
from wayfolk.evaluation.markov import markov_days
from wayfolk.people.survey.diaries import Survey

_QUALITY = ("mean_ks", "chain_jsd", "trips", "at_home", "judged_days", "objective", "total")
_AGENCY = ("valid", "valid_at_once", "open_places", "valid_calls", "calls")
_HABIT = ("change_rate", "arrival_late_time", "lateness", "unreliable_line", "unreliable_rides")
_SHORT_PICKS = "With short prompts, the model rates options beside the prior, but picks one without it."
_PREFIXES = "An embedded model's prompt tokens leave out the start that a prompt shares with the last."
_VERDICTS = "This model gets verdicts in place of memories, so reflections move no choice. Try smollm3-3b."


class Arm(NamedTuple):
    name: str
    source: Study | Callable[[int], Survey]
    """Diaries are made from a seed."""
    against: str | None = None
    """The arm that it is compared with."""
    is_given: bool = False
    """Its days were made elsewhere, so the time that they took is not known."""
    is_extra: bool = False
    """It runs only if it is asked for by name."""


@dataclass(frozen=True)
class Design:
    name: str
    about: str
    arms: list[Arm]
    measures: tuple[str, ...]
    before_repair: bool = False
    """Days are scored as they were planned, and not as they were lived."""
    notes: Sequence[str] = ()

    def only(self, names: Sequence[str]) -> "Design":
        """Keep these arms, and those that they are compared with. With no names, keep the usual ones."""
        names = names or [arm.name for arm in self.arms if not arm.is_extra]
        against = {arm.name: arm.against for arm in self.arms}
        if strange := [name for name in names if name not in against]:
            raise InputError(f"{self.name} has no arm called {strange[0]!r}. {suggest(strange[0], against)}")
        wanted = set(names)
        for name in reversed(against):
            wanted |= {control} if name in wanted and (control := against[name]) else set()
        arms = [arm for arm in self.arms if arm.name in wanted]
        if not any(isinstance(arm.source, Study) for arm in arms):
            raise InputError(f"{names[0]!r} is not simulated. Give another --arm beside it.")
        return replace(self, arms=arms)


def ablation(study: Study, learnt: Survey | None) -> Design:
    """An agent writes its day with no prior to begin with, so the prior is taken from guided people."""
    agents, guided = study.changed(mind="agent", panel=0), study.changed(mind="guided", panel=0)
    suites = study.agent.suites
    without: dict[str, dict[str, Any]] = {
        f"{suite} tools": {"agent": {"suites": [it for it in suites if it != suite]}}
        for suite in SUITES
        if suite in suites
    }
    without |= {
        "five stages": {"asking": {"stages": False}},
        "general knowledge": {"knowledge": {"general": False, "file": None}},
        "local data": {"knowledge": {"local": False, "posts": None}},
    }
    ignorance = without["general knowledge"]["knowledge"] | without["local data"]["knowledge"]
    arms = [
        Arm("agent", agents),
        *(Arm(f"no {part}", agents.changed(**change), "agent") for part, change in without.items()),
        Arm("no knowledge", agents.changed(knowledge=ignorance), "agent", is_extra=True),
        Arm("guided", guided.changed(preset="survey")),
        Arm("no prior", guided.changed(preset="paper"), "guided"),
    ]
    about = "What each part is worth, after Fig. 7 of Zhang, Hu and Wang (2025)."
    measures, notes = (*_AGENCY, *_QUALITY, "diversity"), [_SHORT_PICKS] * (not study.has_full_prompts)
    return Design("ablation", about, arms + _floor(study, learnt), measures, True, notes)


def models(study: Study, candidates: Sequence[Study], learnt: Survey | None) -> Design:
    """No reply comes from the cache, so that each arm shows its whole cost."""
    are_served = all(it.base_url for it in candidates)
    prompts = study.asking.prompts if study.asking.prompts != "auto" else "full" if are_served else "short"
    common = {
        "mind": study.mind if study.all_think else "guided",
        "panel": 0,
        "learning": {"habits": False},
    }
    arms = [
        Arm(
            f"{name}, {label}",
            candidate.changed(**common, preset=preset, asking={"prompts": prompts, "cache": False}),
            f"{names[0]}, {label}" if name != names[0] else None,
        )
        for names in [_names_of(candidates)]
        for preset, label in (("survey", "prior"), ("paper", "paper"))
        for name, candidate in zip(names, candidates, strict=True)
    ]
    about = (
        "Models side by side, after Table 1 and Fig. 6 of Zhang, Hu and Wang (2025), and Fig. 11 and 12 of "
        "Vu, Gaudou and Oberoi (2025)."
    )
    costs = ("fallbacks", "prompt_tokens", "output_tokens", "seconds", "reply_seconds", "peak_mb")
    measures = (*_AGENCY, *_QUALITY, "judged_reasoning", "diversity", "change_rate", *costs)
    notes = [_PREFIXES] * (not are_served) + [_SHORT_PICKS] * (prompts == "short" and study.mind != "agent")
    return Design("models", about, arms + _floor(study, learnt), measures, True, notes)


def memory(study: Study) -> Design:
    """The habit shortcut and familiarity are off, since they would lower the change rate by construction."""
    study = study.changed(
        mind="guided", panel=0, weekdays_only=True, learning={"habits": False, "familiarity": 0}
    )
    nightly = {
        "experience": True,
        "long_term": True,
        "generalise_every": 0,
        "recall": "transport",
    }
    weekly = nightly | {"generalise_every": 7}
    settings = {
        "no long-term memory": nightly | {"experience": False, "long_term": False},
        "nightly reflection": nightly,
        "generalise every 3 days": nightly | {"generalise_every": 3},
        "generalise every 7 days": weekly,
    }
    weights = {"time and place too": "activity"} | {
        f"{term} alone": {term: 1} for term in ("meaning", "wording", "recency")
    }
    first, *_, last = settings
    arms = [
        Arm(name, study.changed(learning=its), first if name != first else None)
        for name, its in settings.items()
    ]
    arms += [
        Arm(f"recall by {name}", study.changed(learning=weekly | {"recall": its}), last)
        for name, its in weights.items()
    ]
    about = "Memory settings and retrieval weights, after Fig. 13 and 14 of Vu, Gaudou and Oberoi (2025)."
    return Design("memory", about, arms, (*_HABIT, "fallbacks"), notes=[_VERDICTS] * study.has_verdicts)


def baselines(study: Study, learnt: Survey, activitysim: Path | None, *, threads: int) -> Design:
    from wayfolk.training.lstm import lstm_days

    study, count = study.changed(weekdays_only=True, asking={"cache": False}), study.people * study.days
    sources: dict[str, Study | Callable[[int], Survey]] = {
        "rules": study.without_a_model(),
        **({study.mind: study.changed(panel=0)} if study.mind != "rules" else {}),
        "Markov chain": lambda seed: markov_days(learnt, count, seed=seed),
        "LSTM": lambda seed: lstm_days(learnt, count, seed=seed, threads=threads),
    }
    arms = [Arm(name, source, "rules" if name != "rules" else None) for name, source in sources.items()]
    notes: list[str] = []
    if activitysim:
        imported, notes = read_activitysim(activitysim, Reading(study.encoding))
        arms.append(Arm("ActivitySim", partial(imported.drawn, count), "rules", is_given=True))
        notes.append(
            f"Its days are drawn from {imported.persons.height:,} people, whom the intervals take as given."
        )
    about = "Other ways of making days: the comparison that Zhang, Hu and Wang (2025, 4.1.2) propose."
    measures = (*_QUALITY, "presence", "trip_length_ks", "modes_by_distance", "diversity", "seconds")
    return Design("baselines", about, arms + _floor(study, learnt), measures, notes=notes)


def tuning(study: Study, tuned: Path, learnt: Survey | None) -> Design:
    agents = study.changed(mind="agent", panel=0)
    arms = [Arm("before", agents), Arm("after", agents.changed(model=str(tuned)), "before")]
    about = "A model as an agent, before and after fine-tuning."
    return Design("tuning", about, arms + _floor(study, learnt), (*_AGENCY, *_QUALITY), True)


def _floor(study: Study, learnt: Survey | None) -> list[Arm]:
    """As many real days score as well as anything could."""
    return (
        [Arm("real days", partial(learnt.drawn, study.people * study.days), is_given=True)] if learnt else []
    )


def _names_of(candidates: Sequence[Study]) -> list[str]:
    short = [Path(it.model).stem if it.model.lower().endswith(".gguf") else it.model for it in candidates]
    whole = [" at ".join([it.model, *it.base_url[:1]]) for it in candidates]
    if len(set(whole)) < len(whole):
        raise InputError("A model is given twice. Give each --model once; --seeds sets the replicates.")
    return short if len(set(short)) == len(short) else whole
