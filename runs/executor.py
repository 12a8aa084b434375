"""The one executor: a job over many items, in this process, on every core, or on a Dask cluster."""

import sys
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..errors import InputError

_WORTH_A_POOL = 2.0  # seconds of remaining work; workers take about one to start
_WORKER_DIED = "the worker process died each time it tried this; it may need more memory, so try fewer --workers"


@dataclass(frozen=True)
class Outcome:
    """What became of one item: the job's value, or else one line that says why there is none."""

    item: Any
    value: Any = None
    error: str | None = None


def run_all(
    job: Callable[[Any], Any],
    items: Sequence[Any],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    gpus: Sequence[str] = (),
    start_here: bool = False,
    unit: str | None = "item",
) -> Iterator[Outcome]:
    """Yield `job(item)`'s outcome for every item, in order. No failure, not even a dead worker, stops the rest.

    `workers` defaults to one for each of `gpus` (CUDA device names), or else for each core; one worker means this
    process. `scheduler` is a Dask scheduler's address, to use instead. A worker lives for the whole call, so a job
    can keep a model in a module-level cache. `start_here` works in this process until the rest is worth a pool.
    `unit` names the items in the progress bar; None hides it.
    """
    from tqdm import tqdm

    if workers is not None and workers < 1:
        raise InputError(f"--workers must be at least 1, not {workers}")
    if workers and scheduler:
        raise InputError("--workers counts local processes, and --scheduler uses a cluster's; give one of them")
    attempt = partial(_attempt, job)
    if scheduler:
        from .cluster import on_cluster

        finished = on_cluster(attempt, items, scheduler)
    else:
        finished = _locally(attempt, items, workers or len(gpus), gpus, start_here)
    pace = 0.1 if sys.stderr.isatty() else 5
    bar = tqdm(total=len(items), unit=unit or "", disable=not unit or len(items) < 2, delay=1, mininterval=pace)
    waiting, turn = {}, 0
    with bar, closing(finished):
        for index, result in finished:
            bar.update()
            waiting[index] = result or (None, _WORKER_DIED)
            while turn in waiting:
                yield Outcome(items[turn], *waiting.pop(turn))
                turn += 1


def _attempt(job: Callable[[Any], Any], item: Any) -> tuple[Any, str | None]:
    try:
        return job(item), None
    except Exception as error:
        cause = str(error) if isinstance(error, InputError | OSError) else f"{type(error).__name__}: {error}"
        return None, " ".join(cause.splitlines())


def _locally(
    attempt: Callable[[Any], Any], items: Sequence[Any], workers: int, gpus: Sequence[str], start_here: bool
) -> Generator[tuple[int, Any], None, None]:
    from .processes import cores, on_processes

    workers = workers or cores()
    done, spent = 0, 0.0
    while done < len(items):
        left = len(items) - done
        # The first item also pays for loading code, so it predicts nothing unless it was long.
        ahead = spent if done < 2 else spent / (done - 1) * left
        if min(workers, left) > 1 and (not start_here or ahead > _WORTH_A_POOL):
            yield from on_processes(attempt, list(enumerate(items))[done:], min(workers, left), gpus)
            return
        started = time.perf_counter()
        result = attempt(items[done])
        spent = time.perf_counter() - started + (spent if done > 1 else 0)
        yield done, result
        done += 1
