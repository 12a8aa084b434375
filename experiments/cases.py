"""Cases: a context to continue, the scene to judge it under, and the seed of its noise."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ..errors import InputError
from ..guidance import Context
from ..guidance.context import MOVING_FRAMES
from ..inference import estimate_state
from ..models import Adapter, Sampling
from ..sim import Scene, SceneSource, billiards, billiards_path, draw, load_scene
from ..tracking import DetectorSource
from ..video import Clip, npz_beside, open_clip
from .sizing import Size, resized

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

    @property
    def frames(self) -> np.ndarray:
        """What the model is given."""
        return self.context.frames

    @property
    def detector(self) -> DetectorSource:
        return self.context.detector


@dataclass(frozen=True, eq=False)
class OpenCase:
    """A case with one frame or none, which shows no motion: its state is fitted to the model's x0 estimate."""

    name: str
    seed: int
    frames: np.ndarray  # (0 or 1, H, W, 3) uint8
    scene: Scene | None
    source: Path | None = None
    detector: DetectorSource = None


def given_scene(case: Case | OpenCase) -> Scene | None:
    """The scene that the user gave, or the model's own. One that was fitted to a few context frames is only a guess."""
    return case.scene if isinstance(case, OpenCase) or case.context.sim.given else None


def any_case(
    path: Path | None,
    seed: int,
    adapter: Adapter,
    sampling: Sampling,
    scene: SceneSource | None = None,
    detector: DetectorSource = None,
) -> Case | OpenCase:
    """The case of a clip or an image; or, with no path, of a simulated clip or of the prompt alone."""
    known = adapter.context_frames
    if path and known >= MOVING_FRAMES and len(open_clip(path, max_frames=MOVING_FRAMES)) >= MOVING_FRAMES:
        return clip_case(path, seed, adapter, scene, sampling.size, detector)
    if path:
        clip, chosen = _opened(path, 1, adapter, scene, sampling.size)
        return OpenCase(path.stem, seed, clip.read(), load_scene(chosen) if chosen else None, path, detector)
    if known >= MOVING_FRAMES:
        return simulated_case(seed, adapter, sampling.frames, scene, sampling.size, detector)
    frames, world = np.empty((0, 0, 0, 3), np.uint8), adapter.scene
    if known:
        frames, world = _simulated(seed, adapter, 1, sampling.size)
    return OpenCase(f"seed-{seed}", seed, frames, load_scene(scene) if scene else world, detector=detector)


def simulated_case(
    seed: int,
    adapter: Adapter,
    frames: int,
    scene: SceneSource | None = None,
    size: Size | None = None,
    detector: DetectorSource = None,
) -> Case:
    """The case with this seed, which is also the seed of its noise: of the model's own world, or else billiards."""
    truth, world = _simulated(seed, adapter, frames, size)
    given = open_clip(truth[: adapter.context_frames], fps=None if world else adapter.fps)
    context = Context.track(given, scene or world, detector)
    return Case(f"seed-{seed}", seed, context, context.scene, truth)


def clip_case(
    path: Path,
    seed: int,
    adapter: Adapter,
    scene: SceneSource | None = None,
    size: Size | None = None,
    detector: DetectorSource = None,
) -> Case:
    """A case from the first frames of a user's clip. Nothing after them is read; an NPZ gives constants only."""
    context = Context.track(*_opened(path, adapter.context_frames, adapter, scene, size), detector)
    estimate_state(context.sim)  # stops here, before any sampling, if the context cannot be tracked
    return Case(path.stem, seed, context, context.scene, path, source=path)


def _opened(
    path: Path, frames: int, adapter: Adapter, scene: SceneSource | None, size: Size | None
) -> tuple[Clip, SceneSource | None]:
    """The first frames at the model's size, and their scene, unless that is to be inferred."""
    clip = open_clip(path, max_frames=frames)
    if len(clip) < frames:
        raise InputError(f"{path} has {len(clip)} frames, but this model continues {frames}; lower --context")
    own = adapter.scene
    if own and clip.size != own.look.size:
        raise _not_made_for(path, own, "it is {}x{}".format(*clip.size))
    if own and frames > 1 and clip.fps and abs(clip.fps - own.fps) > 0.02 * own.fps:
        raise _not_made_for(path, own, f"it runs at {clip.fps:g} frames a second")
    if own and not _shows(clip, own):
        raise _not_made_for(path, own, "its context cannot be tracked as those balls on that ground")
    return resized(clip, size), scene or npz_beside(path) or own


def _simulated(seed: int, adapter: Adapter, frames: int, size: Size | None) -> tuple[np.ndarray, Scene | None]:
    """The true clip, and its scene if methods may know it. That of a model's own world is for them to infer."""
    if (own := adapter.world_clip(seed, frames)) is not None:
        return own, None
    if size and size[0] != size[1]:
        raise InputError(
            "simulated cases are square, not {}x{}; give a square resolution, a clip or a prompt".format(*size)
        )
    world = billiards().resized(size) if size else billiards()
    return draw(world, billiards_path(seed, frames)[0]), world


def _shows(clip: Clip, scene: Scene) -> bool:
    """Whether most frames are, but for noise and compression, a drawing of the scene."""
    context = Context.track(clip, scene)  # which takes on the clip's own look where that differs
    mismatch = context.frames.astype(np.float32) - draw(scene, context.sim.measured)
    worst = [np.abs(cv2.blur(each, (_BLUR_PIXELS,) * 2)).max() for each in mismatch]
    return bool(np.median(worst) < _GREATEST_MISMATCH)


def _not_made_for(path: Path, scene: Scene, fault: str) -> InputError:
    width, height = scene.look.size
    return InputError(
        f"the model was not made for {path}: {fault}. It draws only {width}x{height} clips at {scene.fps:g} frames a "
        f"second, of {scene.balls} balls as 'physcorr simulate' draws them; choose another with --model"
    )
