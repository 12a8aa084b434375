"""The one executor: a job over many items, in this process, on every core, or on a Dask cluster."""

import errno
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, TextIO

from ..errors import InputError

_WORTH_A_POOL = 2.0  # seconds of remaining work; workers take about one to start
_IN_A_LOG = {"mininterval": 10, "bar_format": "{n} of {total} {unit}s in {elapsed}, {remaining} to go\n"}
_WORKER_DIED = "the worker process died each time it tried this; it may need more memory, so try fewer --workers"


@dataclass(frozen=True)
class Outcome:
    """What became of one item: the job's value, or else one line that says why there is none."""

    item: Any
    value: Any = None
    error: str | None = None


class Executor:
    """Workers that live until `close`, so that a job can keep a model in a module-level cache.

    `workers` defaults to one for each of `gpus` (CUDA device names), or else for each core, and is never above
    `at_most`; one worker means this process. `scheduler` is a Dask scheduler's address, to use instead.
    """

    def __init__(
        self,
        workers: int | None = None,
        scheduler: str | None = None,
        gpus: Sequence[str] = (),
        at_most: int = sys.maxsize,
    ) -> None:
        from .cluster import Cluster
        from .processes import Processes, cores

        if workers is not None and workers < 1:
            raise InputError(f"--workers must be at least 1, not {workers}")
        if workers and scheduler:
            raise InputError("--workers counts local processes, and --scheduler uses a cluster's; give one of them")
        self._pool: Cluster | Processes | None = None
        if scheduler:
            self._pool = Cluster(scheduler)
        elif (count := min(workers or len(gpus) or cores(), at_most)) > 1:
            self._pool = Processes(count, gpus)
        self._local = not scheduler

    @property
    def workers(self) -> int:
        return self._pool.workers if self._pool else 1

    def run(
        self, job: Callable[[Any], Any], items: Sequence[Any], *, start_here: bool = False, unit: str | None = "item"
    ) -> Iterator[Outcome]:
        """Yield `job(item)`'s outcome for every item, in order. No failure but a full disk stops the rest.

        `start_here` works in this process until the rest is worth starting local workers for. `unit` names the items
        in the progress bar; None hides it.
        """
        from tqdm import tqdm

        style: dict[str, Any] = {} if sys.stderr.isatty() else _IN_A_LOG
        waiting, turn = {}, 0
        with tqdm(total=len(items), unit=unit or "", disable=not unit or len(items) < 2, delay=1, **style) as bar:
            for index, result in self._as_finished(partial(_attempt, job), items, start_here and self._local):
                bar.update()
                waiting[index] = result or (None, _WORKER_DIED)
                while turn in waiting:
                    yield Outcome(items[turn], *waiting.pop(turn))
                    turn += 1

    def close(self) -> None:
        if self._pool:
            self._pool.close()

    def _as_finished(
        self, attempt: Callable[[Any], Any], items: Sequence[Any], start_here: bool
    ) -> Iterator[tuple[int, Any]]:
        spent = 0.0
        for done, item in enumerate(items):
            # The first item also pays for loading code, so it predicts nothing unless it was long.
            ahead = spent if done < 2 else spent / (done - 1) * (len(items) - done)
            if self._pool and (not start_here or (ahead > _WORTH_A_POOL and done + 1 < len(items))):
                yield from self._pool.run(attempt, list(enumerate(items))[done:])
                return
            started = time.perf_counter()
            result = attempt(item)
            spent = time.perf_counter() - started + (spent if done > 1 else 0)
            yield done, result


def run_all(
    job: Callable[[Any], Any],
    items: Sequence[Any],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    start_here: bool = False,
    unit: str | None = "item",
) -> Iterator[Outcome]:
    """`Executor.run`, on an executor made for this one call."""
    with closing(Executor(workers, scheduler, at_most=len(items))) as executor:
        yield from executor.run(job, items, start_here=start_here, unit=unit)


def say(line: str, file: TextIO) -> None:
    """Print a line at once, above any progress bar. In a log, redrawing the bar would repeat it after every line."""
    from tqdm import tqdm

    with tqdm.external_write_mode(file) if sys.stderr.isatty() else nullcontext():
        print(line, file=file, flush=True)


def _attempt(job: Callable[[Any], Any], item: Any) -> tuple[Any, str | None]:
    try:
        return job(item), None
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise  # every later item would be worked on, and then lost
        cause = str(error) if isinstance(error, InputError | OSError) else f"{type(error).__name__}: {error}"
        return None, " ".join(cause.splitlines())
