"""Simulated clips as a data set: NAME.mp4, with its true path in NAME.npz."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..sim import Scene, billiards_path, draw, simulate, write_npz
from ..video import write_video

_SPEEDS = (0.3, 0.7)  # at the start, in pictures a second
_PLACEMENT_TRIES = 2000


@dataclass(frozen=True)
class ClipWriter:
    """Writes the case of a seed; a job for the executor."""

    scene: Scene
    folder: Path
    frames: int
    crf: int

    def files(self, seed: int) -> tuple[Path, Path]:
        return self.folder / f"seed-{seed}.mp4", self.folder / f"seed-{seed}.npz"

    def __call__(self, seed: int) -> None:
        video, npz = self.files(seed)
        if self.scene.origin == "billiards":
            centers, velocities = billiards_path(seed, self.frames)
        else:
            centers, velocities = simulate(
                self.scene.laws, *_random_start(self.scene, seed), self.frames, self.scene.fps
            )
        write_video(video, (draw(self.scene, state[None])[0] for state in centers), self.scene.fps, crf=self.crf)
        write_npz(npz, self.scene, centers, velocities)


def _random_start(scene: Scene, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Centres and velocities (N, 2), with the balls apart, and inside both the walls and the picture."""
    rng = np.random.default_rng(seed)
    radii = np.maximum(scene.laws.radii, scene.look.radii / scene.pixels_per_unit)
    low, high = np.maximum(scene.laws.walls[:2], 0), np.minimum(scene.laws.walls[2:], scene.world_size)
    centers = np.full((scene.balls, 2), np.inf)
    for ball in np.argsort(-radii):
        room = np.maximum(high - low - 2 * radii[ball], 0)
        tries = low + np.minimum(radii[ball], (high - low) / 2) + room * rng.random((_PLACEMENT_TRIES, 2))
        free = (np.linalg.norm(tries[:, None] - centers, axis=2) > radii + radii[ball]).all(axis=1)
        if not free.any():
            raise InputError("the scene's balls do not fit apart between its walls; make them fewer or smaller")
        centers[ball] = tries[free.argmax()]
    angles = rng.uniform(0, 2 * np.pi, scene.balls)
    speeds = rng.uniform(*_SPEEDS, (scene.balls, 1)) * min(scene.world_size)
    return centers, speeds * np.column_stack([np.cos(angles), np.sin(angles)])
