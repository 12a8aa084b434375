"""Local worker processes. Each is a pool of one, so a death costs one item and names it."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from typing import Any

import loky

_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")

_job: Callable[[Any], Any]  # set once in each worker


def cores() -> int:
    """The cores that this process may use, within its affinity and its container's quota."""
    return loky.cpu_count()


def on_processes(
    job: Callable[[Any], Any], tasks: Sequence[tuple[int, Any]], workers: int, gpus: Sequence[str]
) -> Generator[tuple[int, Any], None, None]:
    """Yield (index, `job(item)`) as each (index, item) ends, or (index, None) if two workers died on it."""

    def new_pool(lane: int) -> loky.ProcessPoolExecutor:
        env = dict.fromkeys(_THREAD_LIMITS, "1")
        if gpus:
            env["CUDA_VISIBLE_DEVICES"] = gpus[lane % len(gpus)]
        # Unlike the standard library's workers, loky's do not run the user's script again.
        return loky.ProcessPoolExecutor(1, initializer=_start_worker, initargs=(job, os.getpid()), env=env)

    pools = [new_pool(lane) for lane in range(workers)]
    queue, idle, retried = deque(tasks), list(range(workers)), set()
    running: dict[Future, tuple[int, tuple[int, Any]]] = {}
    ended: list[tuple[int, Any]] = []
    try:
        while queue or running or ended:
            while queue and idle:
                lane, task = idle.pop(), queue.popleft()
                running[_submit(pools[lane], task[1])] = lane, task
            yield from ended
            ended = []
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                lane, task = running.pop(future)
                idle.append(lane)
                if not isinstance(future.exception(), BrokenExecutor):
                    ended.append((task[0], future.result()))
                    continue
                pools[lane].shutdown(kill_workers=True)
                pools[lane] = new_pool(lane)
                if task[0] in retried:
                    ended.append((task[0], None))
                else:
                    retried.add(task[0])
                    queue.appendleft(task)
    finally:
        for pool in pools:
            pool.shutdown(kill_workers=True)


def _submit(pool: loky.ProcessPoolExecutor, item: Any) -> Future:
    try:
        return pool.submit(_run, item)
    except BrokenExecutor as error:  # it died while idle
        future: Future = Future()
        future.set_exception(error)
        return future


def _start_worker(job: Callable[[Any], Any], parent: int) -> None:
    global _job
    _job = job
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    threading.Thread(target=_die_with, args=(parent,), daemon=True).start()


def _die_with(parent: int) -> None:
    """A killed run must leave no worker behind, holding a GPU or writing beside the resumed run."""
    while os.getppid() == parent:
        time.sleep(0.1)
    os._exit(1)


def _run(item: Any) -> Any:
    return _job(item)
