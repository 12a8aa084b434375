"""Scenes of random look and laws, with planted violations.

The truth shares neither the scorer's engine nor its drawing: pymunk moves the balls, and they are supersampled here.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np
import skimage.data

from physcorr.sim import Laws, simulate

FPS = 30.0
KINDS = (
    "vanished",
    "appeared",
    "recoloured",
    "jumped",
    "turned with no contact",
    "passed through",
    "gained energy",
    "lost energy",
)
PHOTOGRAPHS = ("astronaut", "coffee", "chelsea", "rocket", "brick", "grass", "gravel")
GROUNDS = ("black", "white", "colour", "gradient", "texture", "checks", "photograph")


@dataclass(frozen=True)
class World:
    """Lengths are pixels. `centers` (T, N, 2) is NaN where a ball is not drawn; `colors` is (T, N, 3)."""

    ground: str
    background: np.ndarray
    radii: np.ndarray
    colors: np.ndarray
    laws: Laws
    centers: np.ndarray
    velocities: np.ndarray
    blur: float
    shaded: bool
    caption: bool
    crf: int


def random_world(seed):
    rng = np.random.default_rng(seed)
    width, height = rng.choice([96, 128, 160, 200, 256, 320]), rng.choice([96, 128, 160, 200, 240])
    count = int(rng.integers(1, 9) if rng.random() < 0.85 else rng.integers(9, 65))
    if count > 8:
        width, height = 320, 240
    side, ground = min(width, height), str(rng.choice(GROUNDS))
    radius = rng.uniform(4.5, min(0.12 * side, np.sqrt(0.14 * width * height / np.pi / count)))
    radii = radius * (rng.uniform(0.7, 1.3, count) if rng.random() < 0.4 and width != height else np.ones(count))
    background, border = random_background(rng, ground, width, height), rng.integers(3, 8) * (rng.random() < 0.2)
    palette = [random_color(rng, background) for _ in range(rng.choice([1, 2, count, count]))]
    colors = np.array([palette[n % len(palette)] for n in range(count)])
    walls = np.array([border, border, width - border, height - border], float)
    if border:
        inside = background[border:-border, border:-border]
        background = cv2.copyMakeBorder(inside, *[int(border)] * 4, cv2.BORDER_CONSTANT, value=(110, 80, 50))
    centers = random_places(rng, radii, walls)
    speed, falling = rng.uniform(1.5, min(6.0, 0.8 * radius)) * FPS, rng.random() < 0.5
    if not border and not falling and rng.random() < 0.25:
        walls[[0, 2]] = -np.inf, np.inf
    laws = Laws(
        radii,
        [np.ones(count), radii**2, rng.uniform(1, 4, count)][rng.choice(3, p=[0.4, 0.45, 0.15])],
        tuple(walls),
        gravity=(0.0, falling * rng.uniform(0.08, 0.5) * FPS**2),
        restitution=rng.choice([1.0, rng.uniform(0.7, 1)]),
        wall_restitution=rng.choice([1.0, rng.uniform(0.7, 1)]),
        drag=rng.choice([0.0, 0.0, rng.uniform(0.05, 0.4)]),
    )
    angles = rng.uniform(0, 2 * np.pi, count)
    start = speed * rng.uniform(0.6, 1.2, (count, 1)) * np.stack([np.cos(angles), np.sin(angles)], axis=1)
    start[1:] *= rng.random((count - 1, 1)) > 0.3 * (rng.random() < 0.3)  # some stand still
    frames = int(rng.integers(40, 81))
    centers, velocities = simulate(laws, centers, start, frames, FPS, "pymunk")
    blur, shaded, caption = rng.choice([0, 0, rng.uniform(0.5, 1.3)]), rng.random() < 0.25, rng.random() < 0.2
    colors = np.tile(colors, (frames, 1, 1))
    return World(
        ground, background, radii, colors, laws, centers, velocities, blur, shaded, caption, rng.integers(15, 21)
    )


def random_background(rng, ground, width, height):
    tones = rng.uniform(0, 255, 3) * 0.6 + rng.uniform(0, 100)
    if ground == "photograph":
        photo = getattr(skimage.data, rng.choice(PHOTOGRAPHS))()
        photo = photo if photo.ndim == 3 else np.dstack([photo] * 3)
        return cv2.resize(photo, (width, height), interpolation=cv2.INTER_AREA)
    y, x = np.mgrid[:height, :width]
    if ground == "texture":
        layers = [
            cv2.resize(rng.normal(0, 14, (n, n, 3)), (width, height), interpolation=cv2.INTER_CUBIC)
            for n in (5, 16, 50)
        ]
        picture = tones + sum(layers)
    elif ground == "checks":
        cell = rng.integers(8, 33)
        picture = tones + ((x // cell + y // cell) % 2)[..., None] * rng.uniform(15, 50)
    elif ground == "gradient":
        picture = tones + np.dstack([x / width - 0.5, y / height - 0.5]) @ rng.uniform(-70, 70, (2, 3))
    else:
        picture = (
            np.ones((height, width, 1)) * {"black": np.zeros(3), "white": np.full(3, 255), "colour": tones}[ground]
        )
    return picture.clip(0, 255).astype(np.uint8)


def random_color(rng, background, unlike=()):
    """A colour that stands out from nearly all of the background, and from the colours in `unlike`."""
    ground = background[::6, ::6].reshape(-1, 3)
    for margin in np.linspace(110, 40, 200):
        color = rng.integers(0, 256, 3)
        apart = all(np.linalg.norm(color - other) > margin + 20 for other in unlike)
        if apart and np.quantile(np.linalg.norm(ground - color, axis=1), 0.01) > margin:
            break
    return color


def random_places(rng, radii, walls):
    placed = []
    while len(placed) < len(radii):
        radius = radii[len(placed)]
        center = rng.uniform(walls[:2] + radius, walls[2:] - radius)
        if all(np.linalg.norm(center - other) > radius + size for other, size in zip(placed, radii, strict=False)):
            placed.append(center)
    return np.array(placed)


def render(world):
    """Frames (T, H, W, 3) uint8."""
    height, width, _ = world.background.shape
    frames, fine = np.empty((len(world.centers), height, width, 3), np.uint8), 6
    for t, centers in enumerate(world.centers):
        picture = world.background.astype(np.float32)
        for (cx, cy), radius, color in zip(centers, world.radii, world.colors[t], strict=True):
            if not (-radius < cx < width + radius and -radius < cy < height + radius):
                continue
            pad = int(radius + 3 * world.blur + 2)
            left, top, size = int(cx) - pad, int(cy) - pad, 2 * pad + 1
            dx, dy = (
                (start + (np.arange(size * fine, dtype=np.float32) + 0.5) / fine - c) / radius
                for start, c in ((left, cx), (top, cy))
            )
            cover = cv2.resize(
                (dx**2 + dy[:, None] ** 2 < 1).astype(np.float32), (size, size), interpolation=cv2.INTER_AREA
            )
            cover = cv2.GaussianBlur(cover, (0, 0), world.blur) if world.blur else cover
            paint = np.broadcast_to(color, (size, size, 3))
            if world.shaded:
                from_light = np.hypot(dx[fine // 2 :: fine] + 0.35, dy[fine // 2 :: fine, None] + 0.35)[..., None]
                paint = paint * (1.05 - 0.3 * from_light).clip(0.6, 1) + 90 * np.exp(-((from_light / 0.25) ** 2))
            rows, columns = slice(max(-top, 0), min(height - top, size)), slice(max(-left, 0), min(width - left, size))
            patch = picture[max(top, 0) : top + size, max(left, 0) : left + size]
            patch += cover[rows, columns, None] * (paint[rows, columns] - patch)
        frames[t] = picture.clip(0, 255).round()
        if world.caption:
            ink = (0, 0, 0) if world.background[:16].mean() > 128 else (255, 255, 255)
            cv2.putText(frames[t], f"step {t}", (8, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.35, ink, 1, cv2.LINE_AA)
    return frames


def plant(world, seed):
    """The world with one violation, its kind and its frame. The kinds take turns, as far as the world allows each."""
    rng = np.random.default_rng([seed, 1])
    for turn in range(len(KINDS)):
        kind = KINDS[(seed + turn) % len(KINDS)]
        spots = rng.permutation([(t, n) for t in range(8, len(world.centers) - 6) for n in range(len(world.radii))])
        for frame, ball in spots[:600]:
            if (broken := _break(world, kind, frame, ball, rng)) is not None:
                return broken, kind, int(frame)
    return None


def _room(world, centers, ball, at):
    """The gap from a ball at `at` to the other balls, and to the walls or the picture's border."""
    others = np.delete(np.linalg.norm(centers - at, axis=1) - world.radii, ball)
    low, high = np.maximum(world.laws.walls[:2], 0), np.minimum(world.laws.walls[2:], world.background.shape[1::-1])
    return others.min(initial=np.inf) - world.radii[ball], min(*(at - low), *(high - at)) - world.radii[ball]


def _break(world, kind, frame, ball, rng):
    centers, velocities, colors = world.centers.copy(), world.velocities.copy(), world.colors.copy()
    x, v, radius = centers[frame].copy(), velocities[frame].copy(), world.radii[ball]
    step, (to_balls, to_walls) = np.linalg.norm(v[ball]) / FPS, _room(world, x, ball, x[ball])
    angle = rng.uniform(0.7, 2 * np.pi - 0.7)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    if to_walls < radius:
        return None
    if kind == "recoloured":
        colors[frame:, ball] = random_color(rng, world.background, [colors[0, ball]])
        return replace(world, colors=colors)
    if kind == "appeared":
        at = x[ball] + turn[0] * rng.uniform(2.5, 5) * radius
        if min(_room(world, x, ball, at)) < 0.5 * radius:
            return None
        path = np.full((len(centers), 1, 2), np.nan)
        path[frame : frame + rng.integers(3, 20)] = at
        centers, colors = np.hstack([centers, path]), np.hstack([colors, colors[:, [ball]]])
        return replace(world, centers=centers, radii=np.append(world.radii, radius), colors=colors)
    if kind == "passed through":
        return _pass_through(world, frame, ball)
    if kind == "vanished":
        x[ball] = np.nan
    elif kind == "jumped":
        x[ball] += turn[0] * rng.uniform(1.5, 4) * radius
        if min(_room(world, x, ball, x[ball])) < 0:
            return None
    elif step < 1.5 or min(to_balls, to_walls) < 1.5 * step:
        return None
    else:
        factors = {"gained energy": rng.uniform(1.5, 2.5), "lost energy": rng.uniform(0, 0.5)}
        v[ball] = v[ball] * factors[kind] if kind in factors else turn @ v[ball]
    centers[frame:], _ = simulate(world.laws, x, v, len(centers) - frame, FPS, "pymunk")
    return replace(world, centers=centers)


def _pass_through(world, frame, ball):
    """The ball ignores the others from just before a collision until it is clear of them."""
    x, v, frames = world.centers[frame - 1], world.velocities[frame - 1], len(world.centers) - frame + 1
    if not _room(world, x + v / FPS, ball, x[ball] + v[ball] / FPS)[0] < 0 < _room(world, x, ball, x[ball])[0]:
        return None
    alone = (np.arange(len(x)) == ball)[:, None]
    parts = [simulate(world.laws, np.where(mask, x, np.nan), v, frames, FPS, "pymunk") for mask in (alone, ~alone)]
    xs, vs = np.where(alone, *parts)
    gaps = np.array([_room(world, centers, ball, centers[ball])[0] for centers in xs])
    clear = 2 + np.argmax(np.append(gaps[2:] > 0, True))
    if gaps[1] > 0 or gaps[:clear].min() > -world.radii[ball]:
        return None
    if clear < frames:
        xs[clear:], _ = simulate(world.laws, xs[clear], vs[clear], frames - clear, FPS, "pymunk")
    return replace(world, centers=np.concatenate([world.centers[: frame - 1], xs]))
