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
from ..guidance import Method
from ..inference import Simulation
from ..models import Adapter, Sampling, Step
from ..report.audit import plot_audit
from ..report.comparison import Panel, side_by_side
from ..runs import atomic_folder, claim, refuse_existing, write_json
from ..shipped import SMALL_PIPELINES
from ..sim import Scene
from ..video import write_video
from .cases import Case, OpenCase, given_scene
from .generation import CONTROL, Generation, generate, starting_noise
from .pinned import one_thread
from .versions import versions

RUN_FORMAT = 1
_VERDICT = ("verdict", "plausibility", "reason", "error")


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


def _write_clips(
    setup: Setup, case: Case | OpenCase, clips: dict[str, Generation], folder: Path
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Save the clips. Returns their scores under one shared scene, and their verdicts under none."""
    plan, scene = clips["guided"].plan, given_scene(case)
    fps = case.scene.fps if case.scene else setup.adapter.fps
    paths = {arm: folder / f"{arm}.mp4" for arm in clips}
    for arm, clip in clips.items():
        write_video(paths[arm], clip.frames, fps)
    # The laws that steered a clip must not be its only judge.
    alone = {arm: _tracked(path, None, case) for arm, path in paths.items()}
    verdicts = {
        arm: {key: value for key, value in _score(sim, paths[arm]).items() if key in _VERDICT}
        for arm, sim in alone.items()
    }
    fitted = [sim.scene for sim in alone.values() if isinstance(sim, Simulation)]
    shared = plan.scene if plan else scene or next(iter(fitted), None)
    sims = {arm: _tracked(path, shared, case) if shared else alone[arm] for arm, path in paths.items()}
    labels = {"control": "control", "guided": setup.method.name}
    panels = [Panel(labels[arm], clips[arm].frames, sim) for arm, sim in sims.items() if isinstance(sim, Simulation)]
    if shared and len(panels) == len(clips):
        rings = np.full((setup.sampling.frames, shared.balls, 2), np.nan)
        if plan or (scene and isinstance(case, Case)):
            rings = plan.centers if plan else case.context.forecast(len(rings))  # type: ignore[union-attr]
        write_video(folder / "side-by-side.mp4", side_by_side(panels, rings), fps, crf=21, quick=True)
    return {arm: _score(sim, paths[arm]) for arm, sim in sims.items()}, verdicts


def _tracked(path: Path, scene: Scene | None, case: Case | OpenCase) -> Simulation | InputError:
    try:
        return Simulation.from_video(path, scene=scene, detector=case.detector)
    except InputError as error:
        return error


def _write_case(setup: Setup, case: Case | OpenCase, clips: dict[str, Generation], folder: Path) -> dict[str, Any]:
    scores, verdicts = _write_clips(setup, case, clips, folder)
    trace, plan = clips["guided"].trace, clips["guided"].plan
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
        "verdicts": verdicts,
        "plan": plan and plan.reason,
        "seconds": {arm: clip.seconds for arm, clip in clips.items()},
        "denoiser_calls": {arm: clip.trace.denoiser_calls for arm, clip in clips.items()},
        "updates": len(updates),
        "idle_reason": trace.idle_reason,
        "audit": trace.audit(),
        "trace": updates,
    }
    write_json(folder / "run.json", record)
    return record


def _score(sim: Simulation | InputError, path: Path) -> dict[str, Any]:
    try:
        if isinstance(sim, InputError):
            raise sim
        return score(sim).to_dict() | {"video": path.name}
    except InputError as error:  # a clip with no ball left in it is still worth keeping
        return {"video": path.name, "error": str(error).replace(str(path), path.name)}
