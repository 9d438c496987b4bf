"""Find out what a model supports, how fast it is and how well it judges."""

import time
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

from wayfolk.api.models import open_asker, open_model, slots_at
from wayfolk.core.progress import Progress
from wayfolk.core.settings.models import Asking, Budget
from wayfolk.evaluation.probe import DIRECTIONS, can_choose_a_tool, can_fill_in_a_form, try_situations
from wayfolk.evaluation.reading import can_read, cases, try_cases
from wayfolk.llm.budget import Meter
from wayfolk.llm.journal import Journal
from wayfolk.llm.served.model import ServedModel
from wayfolk.llm.speed import fit_speed
from wayfolk.minds.panel.thoughts import Thinker
from wayfolk.minds.prompting import Prompter, read_templates


def probe(name: str, base_url: list[str], asking: Asking, progress: Progress) -> dict[str, Any]:
    """Nothing comes from the cache, so the speed is the model's own."""
    templates, slots = read_templates(asking.templates), slots_at(base_url, asking)
    with (
        open_model(name, base_url, asking, progress) as model,
        closing(Journal(Path(":memory:"))) as journal,
        open_asker(model, Meter(Budget()), slots, journal, is_cached=False) as asker,
    ):
        prompter, ratings = (
            Prompter(asker, templates),
            "log-probabilities" if asker.has_log_odds else "scores from 1 to 5",
        )
        started = time.perf_counter()
        fills_in, calls = can_fill_in_a_form(prompter), can_choose_a_tool(prompter)
        findings = try_situations(prompter, progress)
        is_full = asking.prompts == "full" or (asking.prompts == "auto" and bool(base_url))
        readings = try_cases(prompter, None if is_full else Thinker(prompter), cases(), progress)
        seconds, usage = time.perf_counter() - started, journal.usage()
        # The first request may have waited for the model to load.
        speed, failures = fit_speed(journal.timings(model.name, usage.requests - 1)), journal.failures()

    refused = model.refused if isinstance(model, ServedModel) else {"tools"}
    form = next(form for form in ("schema", "json", "text") if form not in refused)
    directions = [finding for finding in findings if finding.family in DIRECTIONS]
    return {
        "model": model.name,
        "supports": {
            "ratings": ratings,
            "structure": {"schema": "JSON schema", "json": "JSON mode", "text": "plain text"}[form]
            if fills_in
            else None,
            "tools": ("as JSON" if "tools" in refused else "native") if calls else None,
            "reasoning": usage.reasoning_tokens > 0,
        },
        "speed": {"seconds": round(seconds, 1), "slots": slots, **(asdict(speed) if speed else {})},
        "usage": asdict(usage),
        "failures": failures,
        "scores": {
            family: {"right": sum(it.is_right for it in its), "of": len(its)}
            for family in dict.fromkeys(finding.family for finding in findings)
            for its in [[finding for finding in findings if finding.family == family]]
        },
        "directions": {
            "right": sum(it.is_right for it in directions),
            "moved": sum(it.moves for it in directions),
            "of": len(directions),
        },
        "reading": {
            "prompts": "full" if is_full else "short",
            "can_read": can_read(readings),
            **{
                part: {
                    "right": sum(it.is_right for it in its),
                    "moved_by_trivia": sum(not it.is_unmoved for it in its),
                    "of": len(its),
                }
                for part in dict.fromkeys(it.case.part for it in readings)
                for its in [[it for it in readings if it.case.part == part]]
            },
        },
        "wrong": [finding.situation for finding in findings if not finding.is_right],
    }
