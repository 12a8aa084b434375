"""What a sweep's workers do. This is the one part that imports torch."""

import time
from collections.abc import Sequence
from dataclasses import replace

from ...errors import InputError
from ...eval import score
from ...models import Adapter, Sampling
from ...runs.store import Store, hash_files
from ..cases import Case, clip_case, simulated_case
from ..generation import CONTROL, generate
from ..matched import save_and_track
from ..pinned import Memo, Pinned, one_thread
from .estimate import Pace
from .plan import Cell, versions

_PROBE_STEPS = (2, 2, 6)  # the first only warms up


def rehearse(cells: Sequence[Cell], memo: Memo) -> Pace:
    """Load these cells' model, check that it can continue their cases, and time a few of its steps."""
    adapter, seconds = cells[0].model.held(memo), []
    with one_thread():
        for cell in cells:
            case, sampling = _inputs(cell, adapter, memo)
        for steps in _PROBE_STEPS:
            started = time.perf_counter()
            generate(adapter, [case], CONTROL, replace(sampling, steps=steps))
            seconds.append(time.perf_counter() - started)
    step = max(seconds[2] - seconds[1], 0.1 * seconds[2]) / (_PROBE_STEPS[2] - _PROBE_STEPS[1])
    return Pace(step, max(seconds[1] - _PROBE_STEPS[1] * step, 0))


def run_cell(cell: Cell, store: Store, memo: Memo) -> None:
    """Generate the cell's clip, save it, and score the saved file."""
    adapter = cell.model.held(memo)
    with one_thread():
        case, sampling = _inputs(cell, adapter, memo)
        (generation,) = generate(adapter, [case], cell.setting.method, sampling)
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


def _inputs(cell: Cell, adapter: Adapter, memo: Memo) -> tuple[Case, Sampling]:
    if versions() != cell.code:  # checked for each cell, because workers can join a cluster at any time
        raise InputError(f"a worker has {versions()}, and the sweep {cell.code}; give both the same environment")
    asked = {key: value for key, value in cell.setting.shared.items() if key not in ("lora", "resolution")}
    if resolution := cell.setting.shared.get("resolution"):
        asked["size"] = tuple(map(int, resolution.split("x")))
    sampling = adapter.sampling(**asked)
    source = cell.case
    for pinned in (source.clip, source.scene):
        if isinstance(pinned, Pinned):
            pinned.verify(memo)
    scene = source.scene.path if isinstance(source.scene, Pinned) else source.scene
    if source.clip:
        case = clip_case(source.clip.path, source.seed, adapter, scene)
    else:
        case = simulated_case(source.seed, adapter, sampling.frames, scene)
    return replace(case, seed=source.noise_seed(cell.seed)), sampling
