"""Do the tasks on a Ray cluster that is running already.

The travel model goes into the object store once, and what people have learned once for each step of a day.
Workers ask the language model through the driver, so that one journal, one budget and one key serve all.
"""

import datetime as dt
import os
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from wayfolk.core.arrays import Arrays
from wayfolk.core.errors import InputError, WayfolkError, needs_extra
from wayfolk.llm.asker import Asker
from wayfolk.llm.model import NoAnswerError
from wayfolk.llm.remote import RemoteAsker, RequestQueue
from wayfolk.minds.minds import Minds
from wayfolk.planning.situation import Situation
from wayfolk.simulation.travel_model import TravelModel
from wayfolk.simulation.workers import Part, Result, Task

_RETRIES = 5
_OPENED: dict[str, tuple[TravelModel, Minds]] = {}
"""In a worker's process: the parts of the run that it last worked for."""


@dataclass(frozen=True)
class _Job:
    name: str
    parts: Any
    """A reference to the travel model, and to what opens its minds given a way to ask the language model."""
    remote: RemoteAsker | None


class Cluster:
    def __init__(self, ray: Any, job: _Job) -> None:
        self._ray, self._job = ray, job
        self._do = ray.remote(max_retries=_RETRIES)(_do)
        self.count = max(int(ray.cluster_resources().get("CPU", 1)), 1)

    def map(
        self, task: Task[Part, Result], situation: Situation, minds: Minds, parts: Sequence[Part]
    ) -> Iterator[Result]:
        ray = self._ray
        saved, date = ray.put(situation.state.save()), situation.date
        pending = [self._do.remote(self._job, task, saved, date, part) for part in parts]
        try:
            while pending:
                yield ray.get(pending.pop(0))
        except ray.exceptions.RayError as error:
            if isinstance(cause := getattr(error, "cause", None), WayfolkError):
                raise cause from None
            raise WayfolkError(f"The Ray cluster failed: {error}\nThe same command carries on.") from error
        finally:
            for reference in pending:
                ray.cancel(reference)


@contextmanager
def open_cluster(
    address: str, prepared: TravelModel, open_minds: Callable[..., Minds], asker: Asker | None, slots: int
) -> Iterator[Cluster]:
    """Join a cluster. Wayfolk never starts one."""
    if address.strip().lower() in ("", "local"):
        raise InputError("--ray joins a cluster that is running. Give its address, or leave it out.")
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    with needs_extra("ray", "--ray"):
        import ray
    joins = not ray.is_initialized()
    if joins:
        try:
            ray.init(address=address, log_to_driver=False, logging_level="ERROR")
        except (ConnectionError, ValueError, RuntimeError, OSError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"No Ray cluster answers at {address} ({cause}). Check the address.") from error
    try:
        with _answering(ray, asker, slots) as remote:
            yield Cluster(ray, _Job(uuid.uuid4().hex, ray.put((prepared, open_minds)), remote))
    finally:
        if joins:
            ray.shutdown()


@contextmanager
def _answering(ray: Any, asker: Asker | None, slots: int) -> Iterator[RemoteAsker | None]:
    """Answer the workers' questions for as long as this lasts."""
    if asker is None:
        yield None
        return
    # On the driver's node, it cannot be lost with a worker's.
    here = ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy(
        ray.get_runtime_context().get_node_id(), soft=True
    )
    queue = ray.remote(num_cpus=0, max_concurrency=100_000, scheduling_strategy=here)(RequestQueue).remote()
    is_over = threading.Event()

    def answer(number: int, method: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
        try:
            outcome = getattr(asker, method)(*arguments, **options)
        except BaseException as error:
            outcome = error if isinstance(error, NoAnswerError | WayfolkError) else WayfolkError(repr(error))
        queue.answer.remote(number, outcome)

    def listen() -> None:
        with ThreadPoolExecutor(2 * slots) as pool:
            while not is_over.is_set():
                for question in ray.get(queue.questions.remote()):
                    pool.submit(answer, *question)

    listener = threading.Thread(target=listen)
    listener.start()
    try:
        yield RemoteAsker(asker.name, slots, lambda *question: ray.get(queue.ask.remote(*question)))
    except BaseException as error:
        asker.stop(error)
        raise
    finally:
        is_over.set()
        listener.join()
        ray.kill(queue)


def _do(job: _Job, task: Task[Part, Result], saved: dict[str, Arrays], date: dt.date, part: Part) -> Result:
    import ray

    if job.name not in _OPENED:
        _OPENED.clear()
        prepared, open_minds = ray.get(job.parts)
        _OPENED[job.name] = prepared, open_minds(prepared, job.remote)
    prepared, minds = _OPENED[job.name]
    return task(prepared.assess(prepared.first_state().restored(saved), date), minds, part)
