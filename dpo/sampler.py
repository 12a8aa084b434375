"""One source's clips from a loaded model."""

from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..experiments.cases import Case, OpenCase, any_case
from ..experiments.generation import generate, starting_noise
from ..experiments.sizing import resized, sampling_for
from ..guidance import Method
from ..models import Adapter, Sampling
from ..sim import billiards, save_scene
from ..video import open_clip, write_video
from .generator import Generator
from .settings import Draws
from .sources import Source

_BATCH = 4  # for a model that is small enough to have one world


def group_noise(seed: int, shape: tuple[int, ...], draws: Draws) -> Tensor:
    """Starting latents (N, C, F, H, W). Each is standard normal, and any two correlate by `shared_noise`."""
    own = torch.stack([starting_noise(seed, shape, draw) for draw in range(draws.samples)])
    if not draws.shared_noise:
        return own
    return draws.shared_noise**0.5 * starting_noise(seed, shape, draws.samples) + (1 - draws.shared_noise) ** 0.5 * own


def write_samples(adapter: Adapter, generator: Generator, source: Source, draws: Draws, folder: Path) -> dict[str, Any]:
    """Write the clips, and their scene if they have one; return the record that names them."""
    adapter = copy(adapter)
    if not (source.clip or source.simulated):
        adapter.context_frames = 0
    elif generator.context is not None:
        adapter.context_frames = generator.context
    sampling = sampling_for(adapter, [source.clip] if source.clip else [], prompt=source.prompt, **generator.asked)
    sampling = replace(sampling, steps=min(draws.pair_steps or sampling.steps, sampling.steps))
    case = _case(adapter, generator, source, sampling)
    noise = group_noise(source.seed, adapter.noise_shape(sampling), draws)
    clips: list[np.ndarray] = []
    for start in range(0, len(noise), size := _BATCH if adapter.scene else 1):
        some = noise[start : start + size]
        clips.extend(adapter.sample(np.stack([case.frames] * len(some)), some, sampling))
    named = {f"{index}.mp4": frames for index, frames in enumerate(clips)}
    if draws.guided:
        named["guided.mp4"] = generate(adapter, [case], Method.choose("trajectory"), sampling, noise[0])[0].frames
    for name, frames in named.items():
        write_video(folder / name, frames, case.scene.fps if case.scene else adapter.fps)
    scene = None
    if case.scene and generator.tracked:
        standard = adapter.scene and not (generator.scene or source.clip) and case.scene.context == billiards().context
        scene = "billiards" if standard else "scene.toml"
        if not standard:
            save_scene(case.scene, folder / scene)
    return {"case": source.name, "seed": source.seed, "prompt": source.prompt, "scene": scene, "clips": list(named)}


def _case(adapter: Adapter, generator: Generator, source: Source, sampling: Sampling) -> Case | OpenCase:
    if generator.tracked or not source.clip:
        return any_case(source.clip, source.seed, adapter, sampling, generator.scene)
    context = resized(open_clip(source.clip, max_frames=adapter.context_frames), sampling.size)
    return OpenCase(source.name, source.seed, context.read(), None)
