"""The NPZ files that billiards data sets keep beside their clips. Their pickled arrays are never loaded."""

import os
import zipfile
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from tokenize import TokenError

import numpy as np

from ..errors import InputError
from ..runs import atomic_path
from .conditions import box_scene
from .scene import Pendulum, Scene, Surface, check_laws

_CONSTANTS = ("index_to_radius", "index_to_color", "world_size", "fps", "radii_delta")
# The authors' format has no other laws than an elastic box; these arrays are written only for worlds that differ.
_FURTHER_LAWS = (
    "masses", "walls", "gravity", "restitution", "wall_restitution", "drag", "friction", "surfaces", "pendulums",
)  # fmt: skip
_DAMAGE = (ValueError, TypeError, EOFError, OSError, RuntimeError, TokenError, zipfile.BadZipFile, zlib.error)
_NOMINAL_WIDTH = 128  # an NPZ has no pixels; the scene is resized to each clip


@dataclass(frozen=True, eq=False)
class Record:
    """An NPZ's scene and true path, (T, N, 2) in world units, with y pointing whichever way the file has it."""

    scene: Scene
    centers: np.ndarray
    velocities: np.ndarray

    def oriented(self, first_centers: np.ndarray) -> Record:
        """This record with y turned to agree with the centres (N, 2) that were tracked in the clip's first frame."""
        centers = self.centers * (1, -1) + (0, self.scene.world_size[1])
        flipped = Record(self.scene, centers, self.velocities * (1, -1))

        def misfit(record: Record) -> float:
            return np.nansum(np.linalg.norm(first_centers[:, None] - record.centers[0], axis=-1).min(axis=1))

        return min(self, flipped, key=misfit)


def write_npz(path: str | os.PathLike, scene: Scene, centers: np.ndarray, velocities: np.ndarray) -> None:
    """Save a true path (T, N, 2) and its scene's constants, with y pointing down."""
    drawn = scene.look.radii / scene.pixels_per_unit
    values = drawn, scene.look.colors, scene.world_size, [scene.fps], [np.mean(scene.laws.radii - drawn)]
    arrays: dict = dict(zip(_CONSTANTS, values, strict=True), centers=centers, velocities=velocities)
    box = box_scene(drawn, scene.look.colors, scene.world_size, scene.fps, 0.0, _NOMINAL_WIDTH).laws
    for name in _FURTHER_LAWS:
        if not np.array_equal(getattr(scene.laws, name), getattr(box, name)):
            arrays[name] = getattr(scene.laws, name)
    with atomic_path(path) as draft, draft.open("wb") as file:
        np.savez(file, **arrays)


def npz_scene(path: str | os.PathLike) -> Scene:
    """The scene of an NPZ's constants. Its true path is not read."""
    arrays = _load(path, _CONSTANTS, _FURTHER_LAWS)
    try:
        radii, colors, size, fps, delta = (arrays.pop(name) for name in _CONSTANTS)
        width, height = size.ravel()
        scene = box_scene(radii.ravel(), colors, (width, height), fps.item(), delta.item(), _NOMINAL_WIDTH)
        further: dict = {name: value.item() if value.ndim == 0 else tuple(value) for name, value in arrays.items()}
        further["masses"] = arrays.get("masses", scene.laws.masses)
        further["surfaces"] = tuple(Surface(*row) for row in further.get("surfaces", ()))
        further["pendulums"] = tuple(Pendulum(int(ball), *rest) for ball, *rest in further.get("pendulums", ()))
        return replace(scene, laws=check_laws(replace(scene.laws, **further)), origin="npz")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except ValueError, TypeError, OverflowError:
        raise InputError(
            f"{path}: an array has the wrong shape; world_size needs 2 numbers, fps and radii_delta 1"
        ) from None


def read_npz(path: str | os.PathLike) -> Record:
    """An NPZ's scene and true path."""
    scene, arrays = npz_scene(path), _load(path, ("centers", "velocities"), ())
    centers, velocities = arrays["centers"], arrays["velocities"]
    if centers.shape[1:] != (scene.balls, 2) or velocities.shape != centers.shape or not len(centers):
        raise InputError(f"{path}: centers and velocities must both have the shape (frames, {scene.balls}, 2)")
    return Record(scene, centers, velocities)


def _load(path: str | os.PathLike, required: tuple[str, ...], optional: tuple[str, ...]) -> dict[str, np.ndarray]:
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file; check the path")
    try:
        with Path(path).open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as file:
            arrays = {name: np.asarray(file[name], float) for name in (*required, *optional) if name in file}
    except _DAMAGE as error:
        raise InputError(f"{path}: not an NPZ of plain numbers ({error}); save it again with numpy.savez") from None
    if absent := [name for name in required if name not in arrays]:
        raise InputError(f"{path}: lacks the arrays {', '.join(absent)}; add them, or give another scene")
    return arrays
