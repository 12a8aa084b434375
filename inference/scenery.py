"""Round things that belong to the background: pockets, window buttons, legends, spots in a photograph."""

import numpy as np

from ..sim.scene import OPEN_WALLS, Scene
from ..tracking import Tracks
from ..tracking.background import PLAIN, is_flat
from ..tracking.census import never_moving
from ..tracking.discs import MISFIT
from ..tracking.screening import is_foreign
from .fit import fit_scene
from .gaps import neighbour_gaps


def find_scenery(scene: Scene, tracks: Tracks) -> np.ndarray:
    """(N,) discs that never move, and lie in a wall, or are ragged spots in a picture, or are run over by the others.

    A ball that another passes through is a violation, so the last kind must also differ from the balls in size.
    """
    radii, still = scene.look.radii, never_moving(scene.look, tracks)
    if still.all() or not still.any():
        return np.zeros_like(still)
    fitted, touched = fit_scene(scene, np.where(still[:, None], np.nan, tracks.centers))
    walls = np.where(touched, fitted.laws.walls, OPEN_WALLS) * scene.pixels_per_unit
    places = np.fmax.reduce(tracks.centers)
    outside = np.hstack([places - walls[:2], walls[2:] - places]).min(axis=1) < 0.5 * radii
    plain, discs = is_flat(scene.look.background, PLAIN), tracks.detections.discs
    sightings = (discs[tracks.owners == n] for n in range(len(radii)))
    usual = np.array([np.median(own, axis=0) if len(own) else np.ones(discs.shape[1]) for own in sightings])
    ragged = (usual[:, MISFIT] > 0.1 + 1.3 * np.median(usual[~still, MISFIT])) & (not plain)
    ragged &= ~is_foreign(usual, usual[~still], scene.look.background)
    run_over = neighbour_gaps(tracks.centers, radii)[0].min(axis=0) < -0.6 * radii
    return still & (outside | ragged | (run_over & (radii < (0.4 if plain else 0.8) * radii[~still].min())))
