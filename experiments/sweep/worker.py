"""What a sweep's workers do. This is the one part that imports torch."""

import time
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...eval import score
from ...eval.scoring import worst_ranking_error
from ...inference import Simulation
from ...models import Adapter, Sampling
from ...runs.store import Store, hash_files
from ...sim import Scene
from ...video import write_video
from ..cases import Case, OpenCase, any_case
from ..generation import CONTROL, generate
from ..pinned import Memo, Pinned, one_thread
from ..sizing import sampling_for, set_context
from ..versions import versions
from .estimate import Pace
from .plan import Cell

_PROBE_STEPS = (2, 2, 6)  # the first only warms up


def rehearse(cells: Sequence[Cell], memo: Memo) -> Pace:
    """Load these cells' model, check that it can continue their cases, and time a few of its steps."""
    seconds = []
    with one_thread():
        for cell in cells:
            adapter = copy(cell.model.held(memo))
            case, _, sampling = _inputs(cell, adapter, memo)
        for steps in _PROBE_STEPS:
            started = time.perf_counter()
            generate(adapter, [case], CONTROL, replace(sampling, steps=steps))
            seconds.append(time.perf_counter() - started)
    step = max(seconds[2] - seconds[1], 0.1 * seconds[2]) / (_PROBE_STEPS[2] - _PROBE_STEPS[1])
    return Pace(step, max(seconds[1] - _PROBE_STEPS[1] * step, 0), adapter.device.type)


def run_cell(cell: Cell, store: Store, memo: Memo) -> None:
    """Generate the cell's clip, save it, and score the saved file."""
    adapter = copy(cell.model.held(memo))  # the same pipeline, but a context length of its own
    with one_thread():
        case, scene, sampling = _inputs(cell, adapter, memo)
        (generation,) = generate(adapter, [case], cell.setting.method, sampling)
    with store.writing(cell.key) as (folder, record):
        trace = generation.trace
        record |= {
            "case": cell.case.name,
            "noise_seed": case.seed,
            "settings": cell.setting.values(),
            "score": _score(generation.frames, scene, folder / "clip.mp4"),
            "sha256": hash_files(folder / "clip.mp4"),
            "seconds": generation.seconds,
            "device": adapter.device.type,
            "denoiser_calls": trace.denoiser_calls,
            "updates": len(trace.updates),
            "idle_reason": trace.idle_reason,
            "audit": trace.audit(),
            "update_frames": [update.frame for update in trace.updates if update.frame is not None],
        }


def _score(frames: np.ndarray, scene: Scene, path: Path) -> dict[str, Any]:
    """The saved clip's score. One with no ball to follow gets the worst, or its setting would escape the mean."""
    write_video(path, frames, scene.fps)
    sim = replace(Simulation.from_video(path, scene=scene), name=path.name)
    try:
        return score(sim).to_dict()
    except InputError as error:
        transitions = (len(sim) - scene.context) * scene.balls
        if transitions <= 0:
            raise
        worst = {"penalised_1": scene.diagonal, "ranking_error": worst_ranking_error(scene), "unscored": str(error)}
        return (
            dict.fromkeys(("rollout_1", "rollout_5", "speed_ratio"))
            | worst
            | {"scorable": 0, "transitions": transitions}
        )


def _inputs(cell: Cell, adapter: Adapter, memo: Memo) -> tuple[Case | OpenCase, Scene, Sampling]:
    if versions() != cell.code:  # checked for each cell, because workers can join a cluster at any time
        raise InputError(f"a worker has {versions()}, and the sweep {cell.code}; give both the same environment")
    source, asked = cell.case, dict(cell.setting.shared)
    for pinned in (source.clip, source.scene):
        if isinstance(pinned, Pinned):
            pinned.verify(memo)
    clip = source.clip.path if source.clip else None
    scene = source.scene.path if isinstance(source.scene, Pinned) else source.scene
    _, resolution, context = (asked.pop(key, None) for key in ("lora", "resolution", "context"))
    clips = [clip] if clip else []
    set_context(adapter, context, clips, asked.get("prompt"))
    size = resolution and tuple(map(int, resolution.split("x")))
    sampling = sampling_for(adapter, clips, size=size, **asked)
    case = any_case(clip, source.seed, adapter, sampling, scene)
    if case.scene is None:
        raise InputError("a prompt or one image shows no laws to judge every run by; give the sweep a scene")
    return replace(case, seed=source.noise_seed(cell.seed)), case.scene, sampling
