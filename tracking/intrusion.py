"""Whether something that is no ball moves against one: a hand, a cue, a bat. Such a push is no fault of the physics."""

import numpy as np

from ..runs.compiled import compiled, inner
from .colors import Color, dot, pixel, plus, squared_distance
from .discs import CERTAIN, INTRUSION, LIKELY, RADIUS, SCORE, SOFTNESS, X, Y
from .network import DUPLICATE

_RINGS, _SPOKES = (1.25, 1.6, 2.0), 36  # radii at which a disc's surroundings are sampled, and the points on each
_RING = np.exp(2j * np.pi * np.arange(_SPOKES) / _SPOKES)
_CHANGE = 30.0  # RGB distance between two frames
_SHADE = 0.6  # a shadow leaves at least this share of the light, in the same colour
_HALO = 1.2  # radii: a change this near to any ball is that ball's own
_STILL = 0.3  # pixels a frame
INTRUDED = 2  # changed points; beside a ball that moves, a single one may be its blur


@compiled
def measure_intrusions(frames: np.ndarray, discs: np.ndarray, starts: np.ndarray, poses: np.ndarray) -> None:
    """Count, for each disc of a block of frames (t, H, W, 3), the points around it that change by the next frame."""
    _, height, width, _ = frames.shape
    for t in range(len(frames) - 1):
        zoom, shift = poses[t, 0] / poses[t + 1, 0], (poses[t, 1] - poses[t + 1, 1]) / poses[t + 1, 0]
        now, later = discs[starts[t] : starts[t + 1]], discs[starts[t + 1] : starts[t + 2]]
        for disc in now:
            # Only a ball that moves takes its shadow along.
            still = _stays(disc, zoom, shift, later)
            disc[INTRUSION], shade = 0, 1.0 if still else _SHADE
            for ring in _RINGS:
                for spoke in _RING:
                    here = complex(disc[X], disc[Y]) + (ring * disc[RADIUS] + 1) * spoke
                    there = zoom * here + shift
                    if (
                        min(here.real, here.imag, there.real, there.imag) >= 0
                        and max(here.real, there.real) < width
                        and max(here.imag, there.imag) < height
                        and _differ(
                            pixel(frames[t], int(here.imag), int(here.real)),
                            pixel(frames[t + 1], int(there.imag), int(there.real)),
                            shade,
                        )
                    ):
                        disc[INTRUSION] += not (_on_a_ball(here, disc, now) or _on_a_ball(there, disc, later))
            disc[INTRUSION] *= INTRUDED if still else 1


@inner
def _stays(disc: np.ndarray, zoom: complex, shift: complex, later: np.ndarray) -> bool:
    place = zoom * complex(disc[X], disc[Y]) + shift
    for other in later:  # noqa: SIM110 (numba has no `any` of a generator)
        if (place.real - other[X]) ** 2 + (place.imag - other[Y]) ** 2 < _STILL**2:
            return True
    return False


@inner
def _differ(a: Color, b: Color, shade: float) -> bool:
    """Whether two colours differ by more than a shadow would make them."""
    bright, dark = (a, b) if dot(a, a) > dot(b, b) else (b, a)
    light = max(dot(dark, bright) / (dot(bright, bright) + 1), shade)
    return squared_distance(dark, plus(bright, bright, light - 1)) > _CHANGE**2


@inner
def _on_a_ball(point: complex, own: np.ndarray, discs: np.ndarray) -> bool:
    for disc in discs:
        reach = _HALO * disc[RADIUS] + disc[SOFTNESS]
        ball = disc[SCORE] > (LIKELY / 2 if DUPLICATE < disc[RADIUS] / own[RADIUS] < 1 / DUPLICATE else CERTAIN)
        if ball and (point.real - disc[X]) ** 2 + (point.imag - disc[Y]) ** 2 < reach**2:
            return True
    return False
