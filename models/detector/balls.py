"""One ball as the detector's training scenes draw it: markings, light, squash, smear and motion blur."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from .clutter import direction
from .paint import clouds, color, log_uniform, photograph

_GOLDEN = (1 + 5**0.5) / 2
# The twelve corners of an icosahedron, where a football has its patches.
_PATCHES = np.array([np.roll((0, a, b * _GOLDEN), n) for n in range(3) for a in (1, -1) for b in (1, -1)]) / 1.902
MARKINGS = ("plain", "stripe", "number", "seams", "patches", "holes", "halves", "print", "mirror", "outline", "ring")
_MARKING_SHARES = np.array([40, 14, 7, 8, 6, 3, 4, 7, 3, 4, 4]) / 100


@dataclass(frozen=True)
class Style:
    """What the balls of one scene share."""

    light: np.ndarray  # (3,) unit vector toward the lamp
    ambient: float  # 1 is a flat drawing
    gloss: float  # levels
    marking: str
    ink: np.ndarray | None  # (3,) for every marking, if it is to be nearly the ground's colour

    @classmethod
    def random(cls, rng: Generator, ground: np.ndarray, drawing: bool) -> Style:
        light, flat = rng.normal(size=3), drawing or rng.random() < 0.28
        light[1:] = -abs(light[1]) if rng.random() < 0.5 else light[1], abs(light[2]) + 0.2
        ambient, gloss = (1.0, 0.0) if flat else (rng.uniform(0.12, 0.95), 300 * rng.random() ** 2.5)
        ink = (ground + rng.normal(0, 16, 3)).clip(0, 255) if rng.random() < 0.25 + 0.35 * drawing else None
        marking = "stripe" if drawing and rng.random() < 0.25 else rng.choice(MARKINGS, p=_MARKING_SHARES)
        return cls(light / np.linalg.norm(light), ambient, gloss, marking, ink)


def _marked(rng: Generator, style: Style, paint: np.ndarray, normals: np.ndarray, radius: float) -> np.ndarray:
    """(S, S, 3) the ball's surface, turned at random."""
    side, skin = len(normals), np.tile(paint, (*normals.shape[:2], 1))
    marking = style.marking
    if marking == "plain" or rng.random() < 0.15:
        return skin
    points = normals @ np.linalg.qr(rng.normal(size=(3, 3)))[0]
    along, across = direction(rng.uniform(0, 7) + np.array([0, np.pi / 2]))
    if rng.random() < (0.7 if style.ambient == 1 else 0.25):  # seen square on, as it is drawn
        points = np.dstack([normals[..., :2] @ along, normals[..., :2] @ across, normals[..., 2]])
    pole, ink = points[..., 0], color(rng) if rng.random() < 0.4 else np.full(3, 240 if paint.mean() < 170 else 25)
    white, ink = (np.full(3, 238), ink) if style.ink is None else (style.ink, style.ink)
    if marking in ("stripe", "number"):
        spot = normals[..., 2] if rng.random() < 0.3 else abs(points[..., 1])
        skin[(abs(pole) > rng.uniform(0.45, 0.65)) & (marking == "stripe")] = white
        numbered = marking == "number" or rng.random() < 0.6
        skin[(spot > rng.uniform(0.84, 0.95)) & numbered] = 238
        skin[(spot > 0.96) & numbered & (clouds(rng, (side // 2 + 2,) * 2, side)[..., 0] > 0)] = 25
    elif marking == "seams":
        curve = points[..., 2] - rng.uniform(0, 1.2) * (pole**2 - points[..., 1] ** 2)
        skin[(abs(curve) < rng.uniform(0.04, 0.13)) | (abs(pole) < rng.uniform(-0.05, 0.05))] = ink
    elif marking == "patches":
        skin[(points @ _PATCHES.T).max(axis=2) > rng.uniform(0.92, 0.96)] = ink
    elif marking == "holes":
        holes = rng.normal((0, 0, 1), 0.4, (3, 3))
        skin[(normals @ (holes.T / np.linalg.norm(holes, axis=1))).max(axis=2) > 0.988] = 12
    elif marking == "halves":
        skin[pole * (points[..., 1] if rng.random() < 0.4 else 1) > rng.uniform(0, 0.5)] = color(rng)
    elif marking == "print":
        skin[clouds(rng, (int(rng.integers(5, 14)),) * 2, side)[..., 0] > rng.uniform(0.2, 1.2)] = ink
    elif marking == "mirror":
        places = (16 + 9 * normals[..., :2] / (0.6 + normals[..., 2:])).astype(np.float32)
        skin = cv2.remap(photograph(rng, 32), places, None, cv2.INTER_LINEAR) * (0.3 + paint / 255)  # type: ignore[call-overload]
    else:
        rim = np.hypot(normals[..., 0], normals[..., 1]) > 1 - rng.uniform(0.8, 2) / radius
        skin[rim] = ink if marking == "outline" else paint
        skin[~rim & (marking == "ring")] = np.nan
    return skin


def draw_ball(
    rng: Generator, style: Style, paint: np.ndarray, radius: float, offset: np.ndarray, blur: float
) -> np.ndarray:
    """(S, S, 4) colour times cover, then cover. The centre is `offset` (2,) pixels from the corner of the middle pixel.

    `blur` is the length of its motion blur, in pixels.
    """
    squash = log_uniform(rng, 1, 1.42 if rng.random() < 0.22 else 1.04)
    half = int(1.1 * radius * squash + blur / 2 + 3)
    side = 2 * half + 1
    places = np.stack(np.meshgrid(*(np.arange(-half, half + 1) + 0.5 - shift for shift in offset)), axis=-1) / radius
    if rng.random() < 0.15:  # a video model's wobbling edge
        places += clouds(rng, (int(rng.integers(3, 7)),) * 2, side, 2) * rng.uniform(0.02, 0.11)
    axis = direction(rng.uniform(0, np.pi))
    places = places / squash + (squash - 1 / squash) * (places @ axis)[..., None] * axis
    aliased = style.ambient == 1 and rng.random() < 0.2  # a game's circle, which is a little pointed when it is small
    out = np.linalg.norm(places, 2 - aliased * rng.uniform(0, min(2.5 / radius, 0.4)), axis=2)
    normals = np.dstack([places / np.maximum(out, 1)[..., None], np.sqrt((1 - out**2).clip(0))])
    skin = _marked(rng, style, paint, normals, radius)
    cover = (out <= 1 if aliased else ((1 - out) * radius + 0.5).clip(0, 1)) * ~(
        np.isnan(skin[..., 0]) & (radius > 4.5)
    )
    skin = np.where(np.isnan(skin), paint, skin)
    if style.ambient < 1:
        halfway = style.light + np.array([0, 0, 1])
        shine = (normals @ (halfway / np.linalg.norm(halfway))).clip(0) ** log_uniform(rng, 6, 150)
        skin = skin * (style.ambient + (1.15 - style.ambient) * (normals @ style.light).clip(0))[..., None]
        skin += style.gloss * shine[..., None]
        if rng.random() < 0.1:  # in something's shadow
            skin[places @ axis > rng.uniform(-0.6, 0.6)] *= rng.uniform(0.25, 0.7)
    ball = np.dstack([skin.clip(0, 255) * cover[..., None], cover]).astype(np.float32)
    if blur > 1:
        ball = _moved(rng, ball, blur)
        if rng.random() < 0.2:  # a video model paints a streak more solid than a shutter would
            ball /= np.maximum(ball[..., 3:], rng.uniform(0.4, 0.8))
    if rng.random() < 0.16:
        cv2.GaussianBlur(ball, (0, 0), rng.uniform(0.3, 0.5 + 0.22 * radius), ball)
    return ball


def _moved(rng: Generator, ball: np.ndarray, length: float) -> np.ndarray:
    """Blurred along a line about its centre, or followed by the faint ghost that a video model leaves."""
    way = direction(rng.uniform(0, 2 * np.pi)) * length / 2
    ghost = rng.uniform(0.1, 0.3)
    shares = np.linspace(-1, 1, int(length) + 2)
    moments = [(0.0, 1 - ghost), (1.0, ghost)] if rng.random() < 0.15 else [(s, 1 / len(shares)) for s in shares]
    reach = int(length / 2) + 1
    kernel = np.zeros((2 * reach + 1,) * 2, np.float32)
    for share, weight in moments:
        kernel[tuple(reach + np.rint(share * way).astype(int))] += weight
    return cv2.filter2D(ball, -1, kernel, borderType=cv2.BORDER_CONSTANT)
