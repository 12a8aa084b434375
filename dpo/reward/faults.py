"""True billiards clips and broken copies of them, to test a reward on."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from ...sim import billiards, billiards_path, draw, simulate
from ...video import write_video

_SCENE = billiards()


def _resumed(path: np.ndarray, frame: int, centers: np.ndarray, velocities: np.ndarray) -> np.ndarray:
    """`path` before `frame`, and from there on what follows lawfully from this state."""
    return np.concatenate([path[:frame], simulate(_SCENE.laws, centers, velocities, len(path) - frame, _SCENE.fps)[0]])


def _frozen(x: np.ndarray, v: np.ndarray, frame: int, ball: int, severity: float) -> np.ndarray:
    frame = len(x) - 2 - round(severity * (len(x) - 2 - frame))
    return _resumed(x, frame, x[frame], 0 * v[frame])


def _slowed(x: np.ndarray, v: np.ndarray, frame: int, ball: int, severity: float) -> np.ndarray:
    return _resumed(x, frame, x[frame], (1 - 0.6 * severity) * v[frame])


def _vanishing(x: np.ndarray, v: np.ndarray, frame: int, ball: int, severity: float) -> np.ndarray:
    x = x.copy()
    x[frame : frame + max(round(severity * (len(x) - frame)), 1), ball] = np.nan
    return x


def _jumping(x: np.ndarray, v: np.ndarray, frame: int, ball: int, severity: float) -> np.ndarray:
    angles, radius = np.linspace(0, 2 * np.pi, 32, endpoint=False), _SCENE.laws.radii[ball]
    places = x[frame, ball] + 4 * severity * np.column_stack([np.cos(angles), np.sin(angles)])
    to_balls = np.linalg.norm(places[:, None] - np.delete(x[frame], ball, axis=0), axis=2).min(axis=1) - 2 * radius
    to_walls = np.minimum(places, _SCENE.world_size - places).min(axis=1) - radius
    moved = x[frame].copy()
    moved[ball] = places[np.minimum(to_balls, to_walls).argmax()]
    return _resumed(x, frame, moved, v[frame])


def _passing(x: np.ndarray, v: np.ndarray, frame: int, ball: int, severity: float) -> np.ndarray:
    """Some balls ignore the others: those that then sink deepest into one."""
    alone = np.eye(_SCENE.balls, dtype=bool)[..., None]
    ghosts = np.stack([_resumed(x, frame, np.where(own, x[frame], np.nan), v[frame]) for own in alone])
    ghosts = np.where(alone[:, None], ghosts, 0).sum(axis=0)
    nearest = (np.linalg.norm(ghosts[:, :, None] - ghosts[:, None], axis=3) + 1e9 * alone[..., 0]).min(axis=(0, 2))
    ghostly = (nearest.argsort().argsort() < max(round(severity * _SCENE.balls), 2))[:, None]
    return np.where(ghostly, ghosts, _resumed(x, frame, np.where(ghostly, np.nan, x[frame]), v[frame]))


FAULTS: dict[str, Callable[..., np.ndarray]] = {
    "frozen": _frozen,
    "slowed": _slowed,
    "vanishing": _vanishing,
    "jumping": _jumping,
    "passing-through": _passing,
}


def broken_path(seed: int, fault: str, severity: float) -> np.ndarray:
    """The centres (T, N, 2) of a billiards case with one fault planted after its context; `severity` is in (0, 1]."""
    rng = np.random.default_rng([seed, 2])
    frame, ball = _SCENE.context + int(rng.integers(1, 16)), int(rng.integers(_SCENE.balls))
    return FAULTS[fault](*billiards_path(seed), frame, ball, severity)


def write_planted(folder: Path, seed: int) -> dict[Path, float]:
    """Write true.mp4 and a copy for each fault. Returns each file's severity: 0, or drawn from 0.25 to 1."""
    severities = np.random.default_rng([seed, 3]).uniform(0.25, 1, len(FAULTS)).tolist()
    written = {}
    for name, severity in (("true", 0.0), *zip(FAULTS, severities, strict=True)):
        centers = broken_path(seed, name, severity) if severity else billiards_path(seed)[0]
        write_video(folder / f"{name}.mp4", draw(_SCENE, centers), _SCENE.fps)
        written[folder / f"{name}.mp4"] = severity
    return written
