"""Matched runs: a control and a guided clip from the same noise, saved, and scored from the saved files."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from ..errors import InputError
from ..eval import score
from ..guidance import Context, Method
from ..guidance.context import DraftNotReady
from ..inference import Simulation
from ..models import Adapter, Sampling, Step
from ..report.audit import plot_audit
from ..report.comparison import Panel, side_by_side
from ..runs import atomic_folder, claim, refuse_existing, write_json
from ..shipped import SMALL_PIPELINES
from ..sim import Scene
from ..video import write_video
from .cases import Case, OpenCase
from .generation import CONTROL, Generation, generate, starting_noise
from .pinned import one_thread
from .versions import versions

RUN_FORMAT = 1
_NO_SCENE = "no balls can be tracked through the first frames; ask for plain balls and a still camera"


@dataclass(frozen=True)
class Setup:
    """What the cases of one run share. `about` names the model in each record."""

    adapter: Adapter
    method: Method
    sampling: Sampling
    about: dict[str, Any]
    noise: Tensor | None = None
    overwrite: bool = False


def save_and_track(generation: Generation, case: Case, path: Path) -> Simulation:
    """Write the clip, and track the file under the case's scene."""
    write_video(path, generation.frames, case.scene.fps)
    return Simulation.from_video(path, scene=case.scene, detector=case.detector)


def run_matched(
    setup: Setup, cases: Sequence[Case | OpenCase], out: Path, on_step: Callable[[Step], None] | None = None
) -> list[dict[str, Any]]:
    """Run one batch. Each case gets a folder in `out`, which appears whole; returns what each run.json holds."""
    with ExitStack() as held:
        for case in cases:
            held.enter_context(claim(out / case.name))
            refuse_existing([out / case.name], setup.overwrite)
        # Threads that share such small sums wait for each other: on a busy machine, for several times the work.
        if len(cases) == 1 and type(setup.adapter.pipe).__name__ in SMALL_PIPELINES:
            held.enter_context(one_thread())
        # Guided first: it is the one that can refuse a setting, and nothing should be sampled in vain.
        guided, controls = (
            generate(setup.adapter, cases, method, setup.sampling, setup.noise, on_step)
            for method in (setup.method, CONTROL)
        )
        records = []
        for case, control, steered in zip(cases, controls, guided, strict=True):
            with atomic_folder(out / case.name) as folder:
                records.append(_write_case(setup, case, {"control": control, "guided": steered}, folder))
    return records


def _write_clips(setup: Setup, case: Case | OpenCase, clips: dict[str, Generation], folder: Path) -> dict[str, Any]:
    """Save the clips, and return each one's score."""
    if isinstance(case, OpenCase):
        adapter, control = setup.adapter, clips["control"].frames
        try:
            start = control[: adapter.whole_frames(Scene.context)]
            context = clips["guided"].context or Context.of_draft(start, case.scene, adapter.fps, case.detector)
        except DraftNotReady:
            for arm, clip in clips.items():
                write_video(folder / f"{arm}.mp4", clip.frames, adapter.fps)
            return {arm: {"video": f"{arm}.mp4", "error": _NO_SCENE} for arm in clips}
        case = Case(case.name, case.seed, context, context.scene, control)
    sims = {arm: save_and_track(clip, case, folder / f"{arm}.mp4") for arm, clip in clips.items()}
    labels = {"control": "control", "guided": setup.method.name}
    panels = [Panel(labels[arm], clip.frames, sims[arm]) for arm, clip in clips.items()]
    forecast = case.context.forecast(setup.sampling.frames)
    write_video(folder / "side-by-side.mp4", side_by_side(panels, forecast), case.scene.fps, crf=21, quick=True)
    return {arm: _score(sim, f"{arm}.mp4") for arm, sim in sims.items()}


def _write_case(setup: Setup, case: Case | OpenCase, clips: dict[str, Generation], folder: Path) -> dict[str, Any]:
    scores, trace = _write_clips(setup, case, clips, folder), clips["guided"].trace
    shape = setup.adapter.noise_shape(setup.sampling)
    np.save(folder / "noise.npy", starting_noise(case.seed, shape) if setup.noise is None else setup.noise)
    updates = [vars(update) for update in trace.updates]
    if trace.audit()["audited"]:
        plot_audit(updates, folder / "audit.png")
    sampling = asdict(setup.sampling)
    sampling["resolution"] = sampling.pop("size")  # a method has a setting of that name
    record = {
        "format": RUN_FORMAT,
        "case": case.name,
        "input": case.source,
        "method": setup.method.name,
        "settings": setup.method.to_dict() | sampling | setup.about,
        "seeds": {"case": None if case.source else case.seed, "noise": case.seed if setup.noise is None else None},
        "versions": versions(),
        "scores": scores,
        "seconds": {arm: clip.seconds for arm, clip in clips.items()},
        "denoiser_calls": {arm: clip.trace.denoiser_calls for arm, clip in clips.items()},
        "updates": len(updates),
        "idle_reason": trace.idle_reason,
        "audit": trace.audit(),
        "trace": updates,
    }
    write_json(folder / "run.json", record)
    return record


def _score(sim: Simulation, name: str) -> dict[str, Any]:
    try:
        return score(sim).to_dict() | {"video": name}
    except InputError as error:  # a clip with no ball left in it is still worth keeping
        return {"video": name, "error": str(error).replace(sim.name, name)}
