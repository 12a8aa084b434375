"""What a sweep's workers do. This is the one part that imports torch."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import torch

from ...errors import InputError
from ...eval import score
from ...models import Adapter, Sampling, load_model
from ...runs.store import Store, hash_files
from ..cases import Case, clip_case, simulated_case
from ..generation import CONTROL, generate
from ..matched import save_and_track
from .estimate import Pace
from .plan import Cell, Pinned, versions

_PROBE_STEPS = (1, 1, 5)  # the first only warms up

_loaded: dict[tuple[Pinned, Pinned | None], Adapter] = {}  # the one model that this process holds


def rehearse(cells: Sequence[Cell], code: dict[str, str], memo: dict[str, str]) -> Pace:
    """Load these cells' model, check that it can continue their cases, and time a few of its steps."""
    if versions() != code:
        raise InputError(f"a worker has {versions()}, and the sweep {code}; give both the same environment")
    adapter, seconds = _adapter(cells[0], memo), []
    with _one_thread():
        for cell in cells:
            case = _case(cell, adapter, memo)
        for steps in _PROBE_STEPS:
            started = time.perf_counter()
            generate(adapter, [case], CONTROL, Sampling(steps=steps))
            seconds.append(time.perf_counter() - started)
    step = max(seconds[2] - seconds[1], 0.1 * seconds[2]) / (_PROBE_STEPS[2] - _PROBE_STEPS[1])
    return Pace(step, max(seconds[1] - step, 0))


def run_cell(cell: Cell, store: Store, memo: dict[str, str]) -> None:
    """Generate the cell's clip, save it, and score the saved file."""
    adapter = _adapter(cell, memo)
    with _one_thread():
        case = _case(cell, adapter, memo)
        (generation,) = generate(adapter, [case], cell.setting.method, Sampling(steps=cell.setting.steps))
    with store.writing(cell.key) as (folder, record):
        sim, trace = save_and_track(generation, case, folder / "clip.mp4"), generation.trace
        record |= {
            "case": cell.case.name,
            "noise_seed": case.seed,
            "settings": cell.setting.values(),
            "score": score(replace(sim, name="the generated clip")).to_dict() | {"video": "clip.mp4"},
            "sha256": hash_files(folder / "clip.mp4"),
            "seconds": generation.seconds,
            "device": adapter.pipe.device.type,
            "denoiser_calls": trace.denoiser_calls,
            "updates": len(trace.updates),
            "idle_reason": trace.idle_reason,
            "audit": trace.audit(),
            "update_frames": [update.frame for update in trace.updates if update.frame is not None],
        }


def release_model() -> None:
    _loaded.clear()


def _adapter(cell: Cell, memo: dict[str, str]) -> Adapter:
    key = cell.model, cell.lora
    if key not in _loaded:
        release_model()
        options: dict[str, Any] = {"lora": cell.lora.path} if cell.lora else {}
        adapter = load_model(str(cell.model.path), **options)
        for pinned in filter(None, key):
            pinned.verify(memo)
        _loaded[key] = adapter
    return _loaded[key]


def _case(cell: Cell, adapter: Adapter, memo: dict[str, str]) -> Case:
    source = cell.case
    for pinned in (source.clip, source.scene):
        if isinstance(pinned, Pinned):
            pinned.verify(memo)
    scene = source.scene.path if isinstance(source.scene, Pinned) else source.scene
    if source.clip:
        case = clip_case(source.clip.path, source.seed, adapter, scene)
    else:
        case = simulated_case(source.seed, adapter, Sampling().frames, scene)
    return replace(case, seed=source.noise_seed(cell.seed))


@contextmanager
def _one_thread() -> Iterator[None]:
    """Sums round differently on several threads, and a result must not depend on who ran it."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
