"""What clips are made from: prompts, context clips or simulated cases, hard and random at 1:2."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..eval.overlap import count_collisions
from ..inference import Simulation, estimate_state
from ..runs.store import hash_files, hash_value
from ..sim import CLIP_FRAMES, Scene, billiards, billiards_path, simulate
from ..video import npz_beside, open_clip
from .listing import list_candidates, read_lines
from .reward.questions import prompt_key

PROMPTS = Path(__file__).with_name("prompts")
SEEDS_PER_CASE = 3  # how many simulated cases are looked at for each one chosen


@dataclass(frozen=True)
class Source:
    """A clip to continue; or else the prompt alone; or else, if `simulated`, the billiards case of `seed`."""

    name: str
    seed: int  # also of its noise
    prompt: str = ""
    clip: Path | None = None
    simulated: bool = False
    hard: bool = False

    @property
    def fingerprint(self) -> str:
        """Equal for two sources that show a model the same thing."""
        shown = hash_files(self.clip) if self.clip else self.seed if self.simulated else prompt_key(self.prompt)
        return hash_value(shown)[:16]


def mix(hard: Sequence[Source], others: Sequence[Source], count: int) -> list[Source]:
    """The first of `hard` and a seeded draw of `others`, at 1:2: `count` in all, or as many as keep that ratio."""
    hards = min(round(count / 3), len(hard), -(-len(others) // 2))
    drawn = min(count - hards, len(others), 2 * hards + 1 if hard else count)
    chosen = np.sort(np.random.default_rng(0).permutation(len(others))[:drawn])
    return [replace(each, hard=True) for each in hard[:hards]] + [others[index] for index in chosen]


def hardest_mixed(sources: Sequence[Source], count: int, scene: str | None = None) -> list[Source]:
    """A third with the most collisions ahead of them, and two thirds from the rest."""
    count = min(count, len(sources))
    ranked = sorted(sources, key=lambda source: -_collisions(source, scene))
    return mix(ranked[: round(count / 3)], ranked[round(count / 3) :], count)


def simulated_sources(first: int, count: int, prompt: str = "") -> list[Source]:
    return [Source(f"seed-{seed}", seed, prompt, simulated=True) for seed in range(first, first + count)]


def prompt_sources(path: Path) -> list[Source]:
    """A prompt on each line. Its noise follows from its text, so that editing the list changes no other's."""
    prompts = dict.fromkeys(read_lines(path))
    if not prompts:
        raise InputError(f"{path} holds no prompts; write one on each line")
    return [Source(prompt, int(hash_value(prompt)[:7], 16), prompt) for prompt in prompts]


def clip_sources(paths: Sequence[Path], prompt: str = "") -> list[Source]:
    """Each distinct clip and prompt that these files, folders and tables name."""
    sources: dict[str, Source] = {}
    for each in list_candidates(paths, prompt):
        digest = hash_value([hash_files(each.path), each.prompt])
        name = f"{each.path.stem}-{digest[:6]}"
        sources.setdefault(digest, Source(name, int(digest[:7], 16), each.prompt, each.path.absolute()))
    return list(sources.values())


def _collisions(source: Source, scene: str | None) -> int:
    if source.clip is None:
        return count_collisions(Simulation.from_centers(billiards_path(source.seed)[0], billiards()))
    context = open_clip(source.clip, max_frames=Scene.context)
    if len(context) < 2:  # one picture shows no motion
        return 0
    sim = Simulation.from_video(context, scene=scene or npz_beside(source.clip))
    ahead, _ = simulate(sim.scene.laws, *estimate_state(sim), CLIP_FRAMES, sim.scene.fps)
    return count_collisions(Simulation.from_centers(ahead, sim.scene))
