"""Printing. Results go to standard output, and progress to standard error."""

import json
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from wayfolk.core.progress import Progress

_SLOW_S = 2.0
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def say(*lines: str, err: bool = False) -> None:
    """Print plain text. Names come from maps and feeds, so nothing in them may steer the terminal."""
    stream = sys.stderr if err else sys.stdout
    text, encoding = _CONTROL.sub(" ", "\n".join(lines)), stream.encoding or "utf-8"
    print(text.encode(encoding, "replace").decode(encoding), file=stream, flush=True)


def say_json(content: object) -> None:
    say(
        json.dumps(
            content, indent=1, default=lambda it: it.model_dump() if hasattr(it, "model_dump") else str(it)
        )
    )


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Draw bars on a terminal. Anywhere else, such as a log, print a line at every fifth of a task.

    A task of one step loses its bar when it is over, and is logged only if it was the first or a slow one.
    """
    from rich import progress as rich
    from rich.console import Console

    console = Console(stderr=True)
    columns = (
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        rich.MofNCompleteColumn(),
        rich.TimeElapsedColumn(),
        rich.TimeRemainingColumn(),
    )
    tasks: dict[str, rich.TaskID] = {}
    logged: set[tuple[str, int]] = set()
    one_at_a_time = threading.Lock()
    with rich.Progress(
        *columns,
        console=console,
        disable=not console.is_terminal,
        refresh_per_second=2,
        speed_estimate_period=86_400,
    ) as bars:

        def report(task: str, done: int, total: int) -> None:
            with one_at_a_time:
                if task not in tasks:
                    tasks[task] = bars.add_task(task, completed=done)
                elif done < bars.tasks[tasks[task]].completed:
                    bars.reset(tasks[task])
                bars.update(tasks[task], completed=done, total=total, visible=(done, total) != (1, 1))
                if not console.is_terminal:
                    log(bars.tasks[tasks[task]], task, done, total)

        def log(bar: Any, task: str, done: int, total: int) -> None:
            if total == 1:
                if len(tasks) == 1 and not done:
                    say(task, err=True)
                elif done and bar.elapsed >= _SLOW_S:
                    say(f"{task}: {bar.elapsed:,.0f} s", err=True)
            elif (step := (task, 5 * done // max(total, 1))) not in logged:
                logged.add(step)
                left_s = bar.time_remaining or 0  # It leaves out the first step, which is the slowest.
                left = f", about {left_s / 60:,.0f} min left" * (left_s >= 60)
                say(f"{task}: {done:,} of {total:,}{left}", err=True)

        yield report
