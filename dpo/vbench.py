"""A model's clips for prompt lists, named as VBench and VBench-2.0 read them."""

import filecmp
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError
from ..runs import atomic_path, refuse_existing
from .generator import Generator, sample_groups
from .settings import Draws
from .sources import Source, prompt_sources

_NAME_CHARACTERS = {"1": None, "2": 180}
_SAMPLES = {"1": 5, "2": 3}
_MORE_SAMPLES = {("2", "Diversity"): 20}
_LONGEST_NAME = 255  # bytes, on common file systems


def write_vbench(
    generator: Generator,
    lists: Sequence[Path],
    version: str,
    out: Path,
    samples: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
) -> list[Path]:
    """Write `out`/videos/DIMENSION/PROMPT-INDEX.mp4, where a list's stem is its dimension; return those folders."""
    plans = {out / "videos" / path.stem: _names(path, version) for path in lists}
    if len(plans) < len(lists):
        raise InputError("two prompt lists have one name, and would share a folder; rename one")
    for folder, names in plans.items():
        draws = Draws(samples or _MORE_SAMPLES.get((version, folder.name), _SAMPLES[version]))
        groups = sample_groups(generator, list(names.values()), draws, out / "samples", workers, scheduler)
        for name, source in names.items():
            for index, clip in enumerate(groups[source.name]):
                target = folder / f"{name}-{index}.mp4"
                if not (target.is_file() and filecmp.cmp(clip.path, target, shallow=False)):
                    refuse_existing([target], overwrite)
                    with atomic_path(target) as draft:
                        shutil.copyfile(clip.path, draft)
    return list(plans)


def _names(path: Path, version: str) -> dict[str, Source]:
    names: dict[str, Source] = {}
    for source in prompt_sources(path):
        name = source.prompt[: _NAME_CHARACTERS[version]]
        if {"/", os.sep, "\0"} & set(name) or len(f"{name}-99.mp4".encode()) > _LONGEST_NAME:
            raise InputError(f"{path}: '{name[:60]}' has a slash or is too long to name a file; reword it")
        if names.setdefault(name, source) is not source:
            raise InputError(f"{path}: two prompts begin alike and would share the name '{name[:60]}...'; reword one")
    return names
