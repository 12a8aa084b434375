"""Cases: a context to continue, the scene to judge it under, and the seed of its noise."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ..errors import InputError
from ..guidance import Context
from ..models import Adapter
from ..sim import Scene, billiards, billiards_path, draw, estimate_state
from ..sim.setting import SceneSource
from ..video import open_clip

_BLUR_PIXELS = 9
_GREATEST_MISMATCH = 50  # colour levels after the blur: above what compression does, below a tenth more radius


@dataclass(frozen=True, eq=False)
class Case:
    """Methods see `context` only. `truth`, the whole clip or its file, is for the oracle."""

    name: str
    seed: int
    context: Context
    scene: Scene
    truth: np.ndarray | Path
    source: Path | None = None


def simulated_case(seed: int, adapter: Adapter, frames: int, scene: SceneSource | None = None) -> Case:
    """The billiards case with this seed, which is also the seed of its noise."""
    truth = draw(billiards(), billiards_path(seed, frames)[0])
    context = Context.track(truth[: adapter.context_frames], scene or billiards())
    return Case(f"seed-{seed}", seed, context, context.scene, truth)


def clip_case(path: Path, seed: int, adapter: Adapter, scene: SceneSource | None = None) -> Case:
    """A case from the first frames of a user's clip. Nothing after them is read; an NPZ gives constants only."""
    clip = open_clip(path, max_frames=adapter.context_frames)
    if len(clip) < adapter.context_frames:
        raise InputError(f"{path} has {len(clip)} frames, but this model continues {adapter.context_frames}")
    own = adapter.scene
    if own and clip.size != own.look.size:
        raise _not_made_for(path, own, "it is {}x{}".format(*clip.size))
    if own and clip.fps and abs(clip.fps - own.fps) > 0.02 * own.fps:
        raise _not_made_for(path, own, f"it runs at {clip.fps:g} frames a second")
    if own and not _shows(Context.track(clip, own)):
        raise _not_made_for(path, own, "its context cannot be tracked as those balls on that ground")
    beside = path.with_suffix(".npz")
    context = Context.track(clip, scene or (beside if beside.is_file() else own))
    estimate_state(context.sim)  # stops here, before any sampling, if the context cannot be tracked
    return Case(path.stem, seed, context, context.scene, path, source=path)


def _shows(context: Context) -> bool:
    """Whether the frames are, but for noise and compression, a drawing of their tracked scene."""
    mismatch = context.frames.astype(np.float32) - draw(context.scene, context.sim.measured)
    return all(np.abs(cv2.blur(each, (_BLUR_PIXELS,) * 2)).max() < _GREATEST_MISMATCH for each in mismatch)


def _not_made_for(path: Path, scene: Scene, fault: str) -> InputError:
    width, height = scene.look.size
    return InputError(
        f"the model was not made for {path}: {fault}. It draws only {width}x{height} clips at {scene.fps:g} frames a "
        f"second, of {scene.balls} balls as 'physcorr simulate' draws them; choose another with --model"
    )
