"""Local worker processes. Each is a pool of one, so a death costs one item and names it."""

import os
import shutil
import signal
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager
from multiprocessing import resource_tracker
from typing import Any

import loky
from tqdm import tqdm

from ..startup import spare_the_collector

_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")

_job: Callable[[Any], Any]  # in a worker: the job that it was last sent


def cores() -> int:
    """The cores that this process may use, within its affinity and its container's quota."""
    return loky.cpu_count()


def visible_gpus() -> list[str]:
    """Names for CUDA_VISIBLE_DEVICES, found without importing torch or touching a device."""
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        return [name for name in os.environ["CUDA_VISIBLE_DEVICES"].split(",") if name.strip() not in ("", "-1")]
    if not shutil.which("nvidia-smi"):
        return []
    listing = subprocess.run(
        ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"], capture_output=True, text=True
    )
    return listing.stdout.split() if listing.returncode == 0 else []


class _Worker:
    """One process, started when first needed, and again after it dies."""

    def __init__(self, gpu: str | None) -> None:
        self._env = dict.fromkeys(_THREAD_LIMITS, "1") | ({} if gpu is None else {"CUDA_VISIBLE_DEVICES": gpu})
        self._pool: loky.ProcessPoolExecutor | None = None
        self._job: Callable[[Any], Any] | None = None

    def submit(self, job: Callable[[Any], Any], item: Any) -> Future:
        if self._pool is None:  # unlike the standard library's workers, loky's do not run the user's script again
            self._pool = loky.ProcessPoolExecutor(1, initializer=_start_worker, initargs=(os.getpid(),), env=self._env)
        try:
            with _ctrl_c_held():
                future = self._pool.submit(_run, None if job is self._job else job, item)
        except BrokenExecutor:  # it died while idle
            self.stop()
            return self.submit(job, item)
        self._job = job
        return future

    def stop(self) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)
        self._pool = self._job = None


class Processes:
    """Workers of one thread each, which take the `gpus` in turn."""

    def __init__(self, workers: int, gpus: Sequence[str]) -> None:
        self.workers = workers
        self._all = [_Worker(gpus[index % len(gpus)] if gpus else None) for index in range(workers)]

    def run(self, job: Callable[[Any], Any], tasks: Sequence[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
        """Yield (index, `job(item)`) as each (index, item) ends, or (index, None) if two workers died on it."""
        queue, idle, retried = deque(tasks), deque(self._all), set()
        running: dict[Future, tuple[_Worker, int, Any]] = {}
        ended: list[tuple[int, Any]] = []
        while queue or running or ended:
            while queue and idle:
                worker, (index, item) = idle.popleft(), queue.popleft()
                running[worker.submit(job, item)] = worker, index, item
            yield from ended  # after the workers have their next items
            ended = []
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                worker, index, item = running.pop(future)
                idle.append(worker)
                if not isinstance(future.exception(), BrokenExecutor):
                    ended.append((index, future.result()))
                    continue
                worker.stop()
                if index in retried:
                    ended.append((index, None))
                else:
                    retried.add(index)
                    queue.appendleft((index, item))

    def close(self) -> None:
        for worker in self._all:
            worker.stop()


@contextmanager
def _ctrl_c_held() -> Iterator[None]:
    """A process that starts meanwhile inherits the hold, and so prints no traceback while it loads."""
    if os.name != "posix":
        yield
        return
    resource_tracker.ensure_running()  # starting it would lift the hold
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start_worker(parent: int) -> None:
    spare_the_collector()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    tqdm.set_lock(threading.RLock())  # its own lock is a semaphore, which a stopped worker would leak with a warning
    threading.Thread(target=_die_with, args=(parent,), daemon=True).start()


def _die_with(parent: int) -> None:
    """A killed run must leave no worker behind, holding a GPU or writing beside the resumed run."""
    while os.getppid() == parent:
        time.sleep(0.1)
    os._exit(1)


def _run(job: Callable[[Any], Any] | None, item: Any) -> Any:
    global _job
    _job = job or _job
    return _job(item)
