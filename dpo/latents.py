"""Each pair's latents and conditioning, encoded once and kept on disk."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor
from tqdm import tqdm

from ..errors import InputError
from ..experiments.sizing import nearest_size, resized
from ..models import Adapter, to_video
from ..models.checkpoint import saving
from ..runs.store import Store, hash_files, hash_value
from ..video import open_clip
from .generator import Generator
from .local import local_costs, local_speeds, priced_costs
from .pairs import Pair
from .reward import Candidate, RolloutJudge

_LATENTS_FORMAT = 2
_FILE = "pair.safetensors"
LOCAL_TENSORS = {"costs": local_costs, "speeds": local_speeds}


@dataclass(frozen=True)
class CachedPair:
    file: Path  # "latents" and the adapter's conditioning; each holds the winner, the loser, then any others
    weight: float
    costs: np.ndarray | None = None  # (S, N, T), for local preferences


def cache_pairs(
    adapter: Adapter, generator: Generator, pairs: Sequence[Pair], folder: Path, local: RolloutJudge | None
) -> list[CachedPair]:
    """Encode the pairs that `folder` lacks. Weights are scaled to a mean of 1 over these pairs.

    With a judge for `local` preferences, the whole group is encoded, and its costs are priced against all these groups.
    """
    store, cached, mean = Store(folder), [], np.mean([pair.weight for pair in pairs])
    encoder = [
        _LATENTS_FORMAT,
        generator.hashes | {"lora": None},
        generator.dtype,
        generator.resolution,
        generator.frames,
        adapter.given_slices,
    ]
    for pair in tqdm(pairs, "latents", delay=1, mininterval=5):
        key = hash_value(
            [encoder, pair.sha256, pair.prompt, local and local.identity(Candidate(pair.winner, "", pair.scene))]
        )[:24]
        if store.result(key) is None or not _is_whole(folder / key / _FILE):
            with saving(folder), store.writing(key) as (draft, record):
                save_file(_encoded(adapter, generator, pair, local), draft / _FILE)
                record["group"] = pair.group
        cached.append(CachedPair(folder / key / _FILE, float(pair.weight / mean)))
    if not local:
        return cached
    costs, speeds = ([_read(each.file, name) for each in cached] for name in LOCAL_TENSORS)
    return [replace(each, costs=priced) for each, priced in zip(cached, priced_costs(costs, speeds), strict=True)]


def _read(file: Path, name: str) -> np.ndarray:
    with safe_open(file, "np") as tensors:
        return tensors.get_tensor(name)


def _is_whole(file: Path) -> bool:
    try:
        with safe_open(file, "np"):
            return True
    except SafetensorError, FileNotFoundError:
        return False


@torch.no_grad()
def _encoded(adapter: Adapter, generator: Generator, pair: Pair, local: RolloutJudge | None) -> dict[str, Tensor]:
    paths = [pair.winner, pair.loser, *(pair.others if local else ())]
    for path, sha256 in zip(paths, pair.sha256, strict=False):
        if hash_files(path) != sha256:
            raise InputError(f"{path} has changed since it was scored; make the pairs again")
    clips = [open_clip(path, max_frames=generator.frames) for path in paths]
    frames = adapter.frames_in(adapter.slice_of(min(map(len, clips))))  # the most that end on a slice
    if adapter.slices_in(frames) <= adapter.given_slices:
        raise InputError(f"{pair.winner} and its loser are too short: this model is given all {frames} of their frames")
    own = adapter.scene.look.size if adapter.scene else nearest_size(clips[0].size, adapter)
    size = (generator.resolution[0], generator.resolution[1]) if generator.resolution else own
    video = to_video(np.stack([resized(clip, size).read()[:frames] for clip in clips]))
    tensors = {"latents": adapter.encode(video), **adapter.condition(video, [pair.prompt] * len(clips))}
    if local:
        sims = [local.track(Candidate(path, "", pair.scene or "billiards")) for path in paths]
        for name, measure in LOCAL_TENSORS.items():
            tensors[name] = torch.from_numpy(np.stack([measure(sim)[:, adapter.given_slices : frames] for sim in sims]))
    return {name: value.cpu().contiguous() for name, value in tensors.items()}
