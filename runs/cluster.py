"""A Dask cluster's workers. They need this package, and the same files at the same absolute paths."""

import sys
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError
from functools import partial
from typing import Any

from ..errors import InputError

_CONNECT_SECONDS = 10
_one_at_a_time = threading.Lock()  # a worker's threads would share one model and its scheduler


def on_cluster(job: Callable[[Any], Any], items: Sequence[Any], address: str) -> Generator[tuple[int, Any], None, None]:
    """Yield (index, `job(item)`) as each item ends, or (index, None) if Dask gave up on it as killing workers."""
    try:
        import distributed
    except ImportError:
        raise InputError("--scheduler needs Dask; install it with: pip install 'physcorr[dask]'") from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address} ({error}); start one, or correct it") from None
    with client:
        if not client.nthreads():
            print(f"Waiting for a worker to join {address}", file=sys.stderr)
        # Inside partials, Dask does not take the items apart in search of its own tasks.
        futures = client.map(_run, [partial(job, item) for item in items], pure=False)
        indices = {future.key: index for index, future in enumerate(futures)}
        for future in distributed.as_completed(futures, loop=client.loop):
            try:
                result = future.result()
            except distributed.KilledWorker:
                result = None
            except CancelledError:
                raise InputError(f"lost the Dask scheduler at {address}; start it, and run this again") from None
            except ImportError as error:
                raise InputError(f"the Dask workers lack a package ({error}); install it on them") from None
            yield indices[future.key], result


def _run(task: Callable[[], Any]) -> Any:
    with _one_at_a_time:
        return task()
