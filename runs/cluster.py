"""A Dask cluster's workers. They need this package, and the same files at the same absolute paths."""

import logging
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from functools import partial
from typing import Any

from ..errors import InputError
from ..extras import require

_CONNECT_SECONDS = 10
_one_at_a_time = threading.Lock()  # a worker's threads would share one model and its scheduler


class Cluster:
    """A connection to a Dask scheduler."""

    def __init__(self, address: str) -> None:
        require("dask", "distributed")
        from distributed import Client

        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address} ({error}); start one, or correct it") from None
        self._address = address
        if not self._client.nthreads():
            print(f"Waiting for a worker to join {address}", file=sys.stderr)

    @property
    def workers(self) -> int:
        return max(len(self._client.nthreads()), 1)

    def run(self, job: Callable[[Any], Any], tasks: Sequence[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
        """Yield (index, `job(item)`) as each (index, item) ends, or (index, None) if it kept killing workers."""
        from distributed import KilledWorker, as_completed

        # Inside partials, Dask does not take the items apart in search of its own tasks.
        futures = self._client.map(_run, [partial(job, item) for _, item in tasks], pure=False)
        indices = {future.key: index for future, (index, _) in zip(futures, tasks, strict=True)}
        for future in as_completed(futures, loop=self._client.loop):
            try:
                result = future.result()
            except KilledWorker:
                result = None
            except CancelledError:
                raise InputError(f"lost the Dask scheduler at {self._address}; start it, and run this again") from None
            except (ImportError, RuntimeError) as error:
                raise InputError(
                    f"Dask cannot run the job ({error}); give all its processes this environment"
                ) from None
            yield indices[future.key], result
            future.release()  # or else a worker's death would have its finished tasks run again

    def close(self) -> None:
        log = logging.getLogger("distributed.client")
        log.disabled = True  # or else a client that is trying to reconnect prints a traceback
        try:
            self._client.close()
        finally:
            log.disabled = False


def _run(task: Callable[[], Any]) -> Any:
    with _one_at_a_time:
        return task()
