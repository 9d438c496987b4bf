"""MCP tools with which a client drafts a scenario, runs it beside its base, and reads the comparison."""

import asyncio
import itertools
import threading
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, TypeVar

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from wayfolk.api.report import compare
from wayfolk.api.run import run
from wayfolk.api.scenario import draft_scenario
from wayfolk.core.errors import InputError, WayfolkError
from wayfolk.core.progress import Progress
from wayfolk.core.settings.changes import KINDS
from wayfolk.core.settings.study import Study
from wayfolk.core.text import Reading
from wayfolk.evidence.library import open_library
from wayfolk.llm.model import Json
from wayfolk.runs.run import Run

Result = TypeVar("Result")
Name = Annotated[
    str, Field(pattern=r"^[a-z0-9][a-z0-9_-]{0,39}$", description="In lower case, such as closure.")
]

_BASE = "base"


class WhatIf:
    """Scenarios of a study, or branches of a run. Each is an ordinary run in `folder`."""

    def __init__(self, source: Study | Run, folder: Path) -> None:
        self._source, self._folder, self._one_at_a_time = source, folder, threading.Lock()

    def add_to(self, server: MCPServer) -> None:
        for tool in (self.list_kinds_of_change, self.draft_scenario, self.run_scenario, self.read_comparison):
            hints = ToolAnnotations(
                read_only_hint=tool != self.run_scenario, destructive_hint=False, open_world_hint=False
            )
            server.add_tool(tool, annotations=hints, meta={"suite": "what-if"})

    def list_kinds_of_change(self) -> Json:
        """The schema of each kind of change, and the names that a situation may have."""
        situations = open_library(self._study.evidence, Reading(self._study.encoding)).definitions
        return {
            "kinds": {name: kind.model_json_schema() for name, kind in KINDS.items()},
            "situations": {name: it.meaning for name, it in situations.items()},
        }

    async def draft_scenario(self, text: str, context: Context) -> Json:
        """Turn a sentence into checked changes, with what was assumed and what was left out."""
        return await self._aside(
            context, lambda progress: draft_scenario(self._study, text, progress).as_json()
        )

    async def run_scenario(self, name: Name, changes: list[Json], context: Context) -> Json:
        """Live the days with these changes, and without. The same call carries on if it was stopped."""
        if name == _BASE or not changes:
            raise ToolError(f"Give at least one change, and another name than {_BASE}.")

        def live(progress: Progress) -> Json:
            trunk, study = self._source if isinstance(self._source, Run) else None, self._study
            changed = study.changed(change=[*study.changes, *changes])
            lived = run(changed, self._folder / name, branch=trunk, progress=progress)
            run(study, self._folder / _BASE, branch=trunk, progress=progress)
            return lived.summary()

        return await self._aside(context, live)

    async def read_comparison(self, name: Name, context: Context) -> Json:
        """What a scenario changed against the base, who wins and loses, and the evidence behind it."""

        def read(progress: Progress) -> Json:
            if not (folder := self._folder / name).is_dir():
                raise InputError(f"No scenario called {name!r} has been run. Call run_scenario first.")
            page = folder / f"against-{_BASE}.html"
            found = compare(self._folder / _BASE, folder, out=page, progress=progress)
            return asdict(found) | {"report": str(page)}

        return await self._aside(context, read)

    @property
    def _study(self) -> Study:
        return self._source.study if isinstance(self._source, Run) else self._source

    async def _aside(self, context: Context, work: Callable[[Progress], Result]) -> Result:
        """Work on a thread, so that the server still answers. MCP's count of progress must only grow."""
        loop, steps = asyncio.get_running_loop(), itertools.count(1)

        def progress(task: str, done: int, total: int) -> None:
            report = context.report_progress(next(steps), message=f"{task}: {done:,} of {total:,}")
            asyncio.run_coroutine_threadsafe(report, loop).result()

        def in_turn() -> Any:
            with self._one_at_a_time:
                return work(progress)

        try:
            return await asyncio.to_thread(in_turn)
        except WayfolkError as error:
            raise ToolError(str(error)) from error
