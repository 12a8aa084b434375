"""Balls that stand still or move so slowly that the median picture holds them."""

import cv2
import numpy as np

from ..sim.look import Look
from .background import (
    PLAIN,
    SAME,
    color_shares,
    colors_at,
    disc_mask,
    ground_color,
    is_flat,
    is_tinted,
    noise_threshold,
)
from .detect import detect
from .discs import CONTRAST, MISFIT, RADIUS, SOFTNESS, STEP, SUPPORT
from .patches import Patches, examine, find_circles
from .screening import resemblances

_FRAMES = 4
_MOST_STAINS = 30
# How far a still disc must stand out: a pattern has many faint round spots, and a plain ground has none.
_PLAIN_CONTRAST, _BUSY_CONTRAST = 35.0, 80.0
_TURNS = np.arange(24) * 2.4
_SPREAD = np.sqrt(np.arange(24) / 27)[:, None] * np.stack([np.cos(_TURNS), np.sin(_TURNS)], axis=1)  # over a disc


def lingering_balls(frames: np.ndarray, median: np.ndarray, movers: np.ndarray) -> np.ndarray:
    """(n, 3) circles in which `median` shows all or part of a ball.

    `movers` are the rows of the discs that were seen to move.
    """
    if is_flat(median, 0.9995):
        return np.empty((0, 3))
    plain = is_flat(median, PLAIN)
    least = _PLAIN_CONTRAST if plain else _BUSY_CONTRAST
    pictures = [*(frames[t] for t in np.unique(np.linspace(0, len(frames) - 1, _FRAMES).astype(int))), median]
    indices, patches = _patches(pictures, 28 if plain else 40, movers)
    circles, colors = patches.circles, patches.colors
    points = circles[:, None, :2] + circles[:, None, 2:] * _SPREAD
    shown = np.concatenate([colors_at(picture, points[indices == n]) for n, picture in enumerate(pictures)])
    changes = np.abs(shown - colors_at(median, points))
    in_median = (changes.max(axis=2) < SAME).mean(axis=1)
    # The hole in a letter or a ring has the colour of the ground, and so has a cell of a pattern.
    if plain:
        hollow = np.abs(colors - ground_color(median)).max(axis=1) < SAME
    else:
        hollow = color_shares(median, colors, SAME) > 0.2 + np.pi * circles[:, 2] ** 2 / median[..., 0].size
    sure = patches.crisp & ~hollow & (patches.contrasts > least)
    # What seems to move may be only the fringe of a large, slow ball.
    fringed = sure & (in_median < 0.98) & (circles[:, 2] > 3.5 * movers[:, RADIUS].max(initial=0))
    if len(movers) and fringed.any():
        sure &= circles[:, 2] > 0.35 * circles[fringed, 2].min()
        movers = movers[:0]
    elif len(movers):  # what stands still must be about the size of what moves
        smallest, largest = max(0.35 * movers[:, RADIUS].min(), 3), 3.5 * movers[:, RADIUS].max()
        sure &= (circles[:, 2] > smallest) & (circles[:, 2] < largest)
    discs = np.zeros((len(circles), movers.shape[1]))
    discs[:, :6], discs[:, CONTRAST] = np.column_stack([circles, colors]), patches.contrasts
    alike = (resemblances(discs, np.vstack([movers, discs[sure]]), 0.15) > 0) & ~hollow
    movers = movers if len(movers) or not plain else discs[sure]
    alike &= patches.contrasts > 0.75 * least
    return np.vstack([circles[(sure | alike) & (in_median > 0.05)], _against_surroundings(median, movers)])


def unstained(background: np.ndarray, discs: np.ndarray, softness: float) -> np.ndarray:
    """The background without the paint that balls, rows of `discs`, left where they lay unseen."""
    points = discs[:, None, :2] + discs[:, None, 2:3] * _SPREAD
    under = colors_at(background, points)
    stained = (np.abs(under - discs[:, None, 3:6]).max(axis=2) < SAME).mean(axis=1) > 0.1
    stained &= is_tinted(discs[:, 3:6])
    holes = np.zeros(background.shape[:2], np.uint8)
    for disc in discs[stained][:_MOST_STAINS]:
        paint = cv2.inRange(background, disc[3:6] - 1.5 * SAME, disc[3:6] + 1.5 * SAME)
        stain = paint & disc_mask(holes.shape, disc[None, :3], 0, 2.5)
        if np.count_nonzero(paint & ~stain) < 0.01 * paint.size:  # or else the picture has that colour
            holes |= stain
    rim = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(1 + softness) + 1,) * 2)
    return cv2.inpaint(background, cv2.dilate(holes, rim), 3, cv2.INPAINT_TELEA) if holes.any() else background


def _against_surroundings(median: np.ndarray, movers: np.ndarray) -> np.ndarray:
    """(n, 3) clean discs of the movers' size, found against a blur of the picture. Shading hides them from edges."""
    if not len(movers):
        return np.empty((0, 3))
    radii, height, width = movers[:, RADIUS], *median.shape[:2]
    cells = max(round(width / radii.max()), 1), max(round(height / radii.max()), 1)
    ground = cv2.resize(cv2.medianBlur(cv2.resize(median, cells, interpolation=cv2.INTER_AREA), 5), (width, height))
    threshold = max(noise_threshold(median[None], ground) / 2, 25)
    look = Look(ground, np.empty((0, 3), np.uint8), np.empty(0), max(np.median(movers[:, SOFTNESS]), 1), threshold)
    discs = detect([median[None]], look, (0.7 * radii.min(), 1.4 * radii.max())).discs
    clean = (discs[:, SUPPORT] > 0.75) & (discs[:, MISFIT] < 0.12 + np.median(movers[:, MISFIT]))
    return discs[clean & (discs[:, STEP] > 0.75 * _BUSY_CONTRAST), :3]


def _patches(pictures: list[np.ndarray], contrast: float, movers: np.ndarray) -> tuple[np.ndarray, Patches]:
    """The roundish patches of all the pictures, and the picture that each is in."""
    shrink = int(
        min(movers[:, RADIUS].min(initial=np.inf) / 5, min(pictures[0].shape[:2]) / (200 if len(movers) else 400))
    )
    if shrink > 1:
        small = (
            cv2.resize(picture, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
            for picture in pictures
        )
        found = [shrink * find_circles(picture, contrast) for picture in small]
    else:
        found = [find_circles(picture, contrast) for picture in pictures]
    indices, circles = np.repeat(np.arange(len(found)), [len(own) for own in found]), np.concatenate(found)
    kept = circles[:, 2] > 0.3 * movers[:, RADIUS].min(initial=np.inf if len(movers) else 0)
    rough = examine(pictures, indices[kept], circles[kept])
    indices = indices[kept][rough.visible > 0.4]
    patches = examine(pictures, indices, rough.circles[rough.visible > 0.4])
    return indices[patches.visible > 0.45], Patches(*(values[patches.visible > 0.45] for values in patches))
